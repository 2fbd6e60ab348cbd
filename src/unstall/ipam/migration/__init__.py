"""Moves networks between Whereabouts and unstall-ipam while both give out addresses.

`survey` reads the cluster, with what agents report through `presence`. `agents`, `obstacles` and
`usage` judge it, `pools` writes, and `switch` and `finish` put them in order.
docs/ipam.md#migrate-from-whereabouts says why that order is safe.
"""
