"""The controller's part in a shortage: it asks every holder in the range to keep nothing idle."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from unstall.ipam.ranges import addresses_in
from unstall.ipam.settings import BootClock
from unstall.ipam.store import blocks
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.holders import HolderStore
from unstall.kube.errors import ConflictError
from unstall.kube.typed_client import TypedClient
from unstall.model.ipam import AddressHolder, Extent

# A recall stands for this long after the last want, so that a lasting shortage costs no writes.
STANDS_FOR = 60
_RECOUNT = 2  # seconds between two readings of who holds addresses in a range
_log = logging.getLogger(__name__)


class RecallReconciler:
    """Turns the wants in holders' status into recalls in their specs."""

    def __init__(self, objects: TypedClient, clock: BootClock) -> None:
        self._blocks, self._holders, self._clock = BlockStore(objects), HolderStore(objects), clock
        self._first_seen: dict[str, float] = {}  # by want, since a dead agent never takes one back
        self._wanted_at: dict[Extent, float] = {}
        self._counted: dict[Extent, tuple[float, set[str]]] = {}

    @property
    def active(self) -> list[Extent]:
        """The ranges in which a recall stands."""
        return list(self._wanted_at)

    def reconcile(self, holders: Sequence[AddressHolder]) -> None:
        """Update each holder's recalls. Call it after each change, and every second or two."""
        now = self._clock()
        wants = [(holder, want) for holder in holders for want in holder.status.wants]
        self._first_seen = {want.id: self._first_seen.get(want.id, now) for _, want in wants}
        wanting: dict[Extent, set[str]] = {}
        for holder, want in wants:
            seen = self._first_seen[want.id]
            if now - seen < STANDS_FOR and _is_valid(want.extent):
                self._wanted_at[want.extent] = max(self._wanted_at.get(want.extent, seen), seen)
                wanting.setdefault(want.extent, set()).add(holder.name)
        self._wanted_at = {e: at for e, at in self._wanted_at.items() if now - at < STANDS_FOR}
        self._counted = {e: each for e, each in self._counted.items() if e in wanting}
        asked = {extent: names | self._holders_in(extent) for extent, names in wanting.items()}
        # Those who wait come first: the recall tells them that their want was heard.
        for holder in sorted(holders, key=lambda each: not each.status.wants):
            recalls = {extent for extent in holder.spec.recalls if extent in self._wanted_at}
            recalls.update(extent for extent, names in asked.items() if holder.name in names)
            if recalls != set(holder.spec.recalls):
                with suppress(ConflictError):
                    self._holders.patch(holder.name, {"spec": {"recalls": sorted(recalls)}})

    def _holders_in(self, extent: Extent) -> set[str]:
        until, names = self._counted.get(extent, (0, set()))
        if self._clock() >= until:
            grants = blocks.grants_of(
                self._blocks.list_covering(extent.space, addresses_in(extent))
            )
            names = {grant.holder for address, grant in grants.items() if address.is_within(extent)}
            if extent not in self._counted:
                _log.info("asking for idle addresses", extra={"first": extent.first})
            self._counted[extent] = self._clock() + _RECOUNT, names
        return names


def _is_valid(extent: Extent) -> bool:
    """Whether an extent names any address. One node's bad want must not stop all recalls."""
    try:
        return bool(addresses_in(extent))
    except ValueError:
        return False
