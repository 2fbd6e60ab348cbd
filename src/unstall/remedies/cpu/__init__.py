"""Lifts the CFS quota from containers that have exclusive CPUs.

`agent` runs the `reconciler` and reports a node condition. The inputs are the node's `pods`, the
CPU manager's `state` (from its file or the `relay`) and `cgroupfs`. From those, `decision` works
out the changes, with no I/O. `writer` makes them, and records each lifted quota in the `checkpoint`
so that it can be restored.
"""
