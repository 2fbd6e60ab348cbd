"""The one order in which a holder's addresses become free."""

from collections.abc import Collection

from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.whereabouts_sync import WhereaboutsSync


def free(
    store: BlockStore, coexistence: WhereaboutsSync, slots: Collection[NetworkAddress], holder: str
) -> None:
    """The marks go first. If this stops halfway, only a grant leads anyone back to its mark."""
    coexistence.withdraw(slots, holder)
    store.transfer(slots, [holder], None)
