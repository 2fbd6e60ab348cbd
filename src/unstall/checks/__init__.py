"""Predicts stalls, for `check`. It does no I/O.

A check is a function from a `ClusterView` to the types of `results`: `capacity` (which users know
as `addresses`), `networks`, `cpu` and `versions`. `demands` tells them which pods each workload
will want. `run` calls them, and joins their predictions into findings.
"""
