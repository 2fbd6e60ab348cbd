"""Reads and writes IPAM's objects in the API server, for agents, the controller and commands.

- `blocks`: AddressBlocks, which hold the grants.
- `holders`: AddressHolders, one for each journal, and the releases that take their grants away.
- `epochs`: the epoch, which stops all claims after grants were lost.
- `whereabouts_sync`: our marks in Whereabouts' IPPools, while both plugins share a range.

With `stale=True` a listing comes from the API server's cache.
"""
