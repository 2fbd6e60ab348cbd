"""`unstall fleet preview`: what Fleet would do if a cluster's labels changed.

`predict` is the entry point. `live` or `files` reads the `inputs`, which bypass the snapshot
because they need each Bundle's whole spec. `relabelling` judges one Bundle, `results` holds the
answer, and `report` prints it.
"""
