"""The one order in which a holder's addresses become free."""

from collections.abc import Collection

from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.whereabouts_sync import WhereaboutsSync


def free_addresses(
    store: BlockStore,
    whereabouts: WhereaboutsSync,
    addresses: Collection[NetworkAddress],
    holder: str,
) -> None:
    """The marks go first. If this stops halfway, only a grant leads anyone back to its mark."""
    whereabouts.remove_marks(addresses, holder)
    store.transfer(addresses, [holder], None)
