"""The controller's part of IPAM. No ADD needs it unless a range is full.

`runnable` runs its loops over the informers in `cache`. `recalls` asks nodes for their idle
addresses in a shortage, and `reclaims` frees the addresses of nodes that are gone.
"""
