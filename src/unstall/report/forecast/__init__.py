"""Renders a forecast, the answer of `check`.

`terminal`, `markdown` and `sarif` are the formats. They share the sentences in `words`, and the
first two the table of node groups in `capacity`.
"""
