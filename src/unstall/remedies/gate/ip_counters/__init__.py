"""Finds out how many more pods could get their addresses on this node. Nothing here writes.

`counter` asks `networks` which networks a pod joins, and counts each by its allocator: `aws`,
`host_local` or `own_ipam`. `counts` holds the results and errors that they share.
"""
