"""Why a Bundle of Fleet's has not reached a cluster, or is not ready there.

`estate` pairs Bundles with clusters. `unmatched`, `unwritten` and `written` judge a pair by how
far it has come, `repos` judges what lies before it, and `survey` goes through them all.
"""
