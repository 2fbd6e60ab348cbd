"""Renderers: each formats a finished answer, reads no input and judges nothing.

- `text` makes text from a cluster safe to print, and wraps it. Every format goes through it.
- `layout` has the terminal's building blocks: titles, labelled sections and tables.
- `outline` chooses the findings of `why` to list and to detail. `words` has the sentences that the
  formats share, `branches` those of a root's tree, `changes` those about a revision, and
  `deliveries` those about Fleet. `short_summaries` fits a summary into a list.
- `terminal`, `markdown`, `html` and `json` render the report of `why`. `terminal_list` draws the
  list that the first begins with.
- `progress` renders `wait`, `causes` the catalogue, `forecast` `check`, and `profile` `profile`.
- `metrics` has the Prometheus metrics of `record`.
"""
