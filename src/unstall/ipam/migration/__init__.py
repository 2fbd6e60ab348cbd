"""Moves networks between Whereabouts and unstall-ipam while both give out addresses.

`command` starts a `run` for a request from `outcome`. `switch` and `finish` put its steps in order;
docs/ipam.md#migrate-from-whereabouts says why that order is safe. `state` reads the cluster, with
the networks from `definitions` and what agents report through `presence`. `preflight` and `usage`
find the obstacles in it, and `pools` writes the IPPools and grants.
"""
