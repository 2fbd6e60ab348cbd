"""Reads a node's holder and grants without making etcd scan those of every node.

Before Kubernetes 1.31, or with an older etcd, an up-to-date listing by label decodes every object
of its kind. So the API server's cache says where to look, and what matters is read by name.
"""

from collections.abc import Collection
from typing import NamedTuple

from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store import blocks
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.holders import HolderStore
from unstall.model.ipam import AddressHolder, Grant


class CachedGrants(NamedTuple):
    holder: AddressHolder
    grants: dict[NetworkAddress, Grant]
    version: str  # etcd's present one


def read_cached_grants(
    holders: HolderStore,
    store: BlockStore,
    ours: Grant,
    held: Collection[NetworkAddress],
    *,
    distrust: bool,
) -> CachedGrants | None:
    """None where a release, another holder or an import needs the whole truth.

    With no release on our holder, only we give up its grants, so a cache that agrees with `held`
    is right. A restored etcd is the exception, and `distrust` reads each block to rule it out.
    """
    own, version = holders.list_by_name(ours.holder)
    if not own or own[0].spec.release:
        return None
    if any(each.name != ours.holder for each in holders.list_all(ours.node, stale=True)):
        return None
    cached = {
        block.metadata.name: block for block in store.list_for_node(ours.node, stale=True).items
    }
    shown = {
        address for address, grant in blocks.grants_of(cached.values()).items() if grant == ours
    }
    unsure = shown.union(held) if distrust else shown.symmetric_difference(held)
    cached |= {
        blocks.block_name(address): store.get(address)
        for address, *_ in blocks.group_by_block(unsure)
    }
    grants = blocks.grants_of(cached.values())
    if any(grant.node == ours.node and grant != ours for grant in grants.values()):
        return None
    return CachedGrants(own[0], grants, version)
