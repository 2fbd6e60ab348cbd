"""Renders a profile.

`terminal` prints its tables, with the sentences and figures of `words`, which the HTML page uses
too. `exports` streams it as JSON, CSV or a trace.
"""
