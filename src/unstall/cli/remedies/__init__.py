"""Each remedy's flags, as decorators that gather them into its settings.

There is one module a remedy, and `names` validates what several take. None imports more of a remedy
than its settings, so that --help stays fast.
"""
