"""Gives pods their secondary addresses without a cluster-wide lock. docs/ipam.md#design has why.

An agent gives a pod an address only if its journal lists the address, and the API server has
lately confirmed the grant. An address enters the journal after its grant is written, and leaves
it before the grant is given up.
"""
