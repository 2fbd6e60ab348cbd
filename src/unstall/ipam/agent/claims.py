"""Finds free addresses in a range, and has them granted.

A claim reads one page of the range and writes a block or a few, however large the range is. Only
when several pages are full is the whole range read. Reads come from the API server's cache, since
a write that rests on an old one is refused.
"""

import random
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from unstall.ipam.agent.recovery import EpochRecovery
from unstall.ipam.ranges import IPRange, NetworkAddress
from unstall.ipam.store import blocks, whereabouts_sync
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.whereabouts_sync import WhereaboutsSync
from unstall.kube.errors import ConflictError
from unstall.model.ipam import BLOCK_SIZE, PAGE_SIZE, AddressBlock, Grant
from unstall.systems.whereabouts.ranges import AddressSet

_PAGES_TRIED = 3
_WRITES_PER_ATTEMPT, _CONFLICTS_PER_ATTEMPT = 4, 2
_ATTEMPTS = 20
# Claims keep to the start of a huge range, where Whereabouts too can name every address.
CLAIM_WINDOW = 1 << 24
# A range keeps this many for those who need one now, and a node takes a quarter of the rest.
_KEPT_FREE, _SHARE = 16, 4

# The versions of blocks, each named by an address in it, that a write has found to be old.
_Outdated = dict[NetworkAddress, str]


class RangeUsage(NamedTuple):
    """Who has the addresses of a range in which none is free."""

    holders: Counter[Grant]
    whereabouts: int


class ClaimResult(NamedTuple):
    """The addresses that a claim was granted."""

    addresses: list[NetworkAddress]
    usage: RangeUsage | None = None  # set if the range is full


class _RangeView(NamedTuple):
    free: AddressSet
    blocks: dict[str, AddressBlock]
    spare: int  # how many a node may take that no pod needs yet


class AddressClaimer:
    """Claims free addresses for this node, by compare-and-swap on their blocks."""

    def __init__(
        self,
        store: BlockStore,
        whereabouts: WhereaboutsSync,
        recovery: EpochRecovery,
        rng: random.Random,
    ) -> None:
        self._blocks, self._whereabouts = store, whereabouts
        self._recovery, self._rng = recovery, rng

    def claim(self, ip_range: IPRange, grant: Grant, *, needed: int, wanted: int) -> ClaimResult:
        """Claim up to `wanted` from one page. More than `needed` are taken only with room."""
        outdated: _Outdated = {}
        for attempt in range(_ATTEMPTS):
            view = self._roomiest_page(ip_range, wanted, outdated)
            if not view.free and needed:
                view = self._view_whole_range(ip_range, grant, outdated)
                if not view.free:
                    return ClaimResult([], self._usage(ip_range, view))
            count = min(wanted, max(needed, view.spare))
            if not (count and view.free):
                return ClaimResult([])
            candidates = self._candidates(ip_range, view, count, lowest=attempt == 0)
            granted = self._write(view, candidates, grant, count, outdated)
            if kept := self._keep_unused(ip_range, granted, grant):
                return ClaimResult(kept)
        raise ConflictError(f"other nodes keep taking the free addresses of {ip_range}")

    def _roomiest_page(self, ip_range: IPRange, wanted: int, outdated: _Outdated) -> _RangeView:
        unseen, views = ip_range.usable.lowest(CLAIM_WINDOW), list[_RangeView]()
        while unseen and len(views) < _PAGES_TRIED:
            first = int(unseen.nth(self._rng.randrange(unseen.size))) // PAGE_SIZE * PAGE_SIZE
            page = AddressSet.of(unseen.version, [(first, first + PAGE_SIZE - 1)])
            views.append(self._view(ip_range, ip_range.usable & page, outdated))
            unseen -= page
            if views[-1].free.size >= min(wanted, BLOCK_SIZE):
                break
        return max(views, key=lambda view: view.free.size)

    def _view_whole_range(self, ip_range: IPRange, grant: Grant, outdated: _Outdated) -> _RangeView:
        """Read the whole range. A refusal that waits for no other node must not rest on a cache."""
        self._whereabouts.refresh()
        view = self._view(ip_range, ip_range.usable, outdated)
        if view.free or self._usage(ip_range, view).holders.keys() - {grant}:
            return view
        return self._view(ip_range, ip_range.usable, {}, stale=False)

    def _view(
        self, ip_range: IPRange, part: AddressSet, outdated: _Outdated, *, stale: bool = True
    ) -> _RangeView:
        listed = self._blocks.list_covering(ip_range.space, part, stale=stale)
        found = {block.metadata.name: block for block in listed}
        for address, version in outdated.items():
            cached = found.get(blocks.block_name(address)) or blocks.empty_block(address)
            if part.holds(address.number) and cached.metadata.resource_version == version:
                found[cached.metadata.name] = self._blocks.get(address)
        taken = (*blocks.grants_of(found.values()), *self._whereabouts.allocated(ip_range))
        free = part - _as_set(ip_range, (*taken, *self._recovery.reserved))
        # Pages are chosen by chance, so one stands for the range.
        room = free.size * ip_range.usable.size // part.size
        return _RangeView(free, found, spare=max(room - _KEPT_FREE, 0) // _SHARE)

    def _candidates(
        self, ip_range: IPRange, view: _RangeView, count: int, *, lowest: bool
    ) -> list[list[NetworkAddress]]:
        """Return the free addresses of each block, the best block first."""
        spans = view.free.lowest(PAGE_SIZE).spans
        numbers = (number for low, high in spans for number in range(low, high + 1))
        candidates = blocks.group_by_block(map(ip_range.address_at, numbers))
        # Nodes that chose alike would collide. A small range is seldom fought over, and reads
        # better when it fills from the bottom.
        first = [candidates.pop(0)] if lowest and ip_range.usable.size <= PAGE_SIZE else []
        self._rng.shuffle(candidates)
        return first + sorted(candidates, key=lambda free: -min(len(free), count))

    def _write(
        self,
        view: _RangeView,
        candidates: list[list[NetworkAddress]],
        grant: Grant,
        count: int,
        outdated: _Outdated,
    ) -> list[NetworkAddress]:
        granted: list[NetworkAddress] = []
        conflicts = 0
        for free in candidates[:_WRITES_PER_ATTEMPT]:
            addresses = free[: count - len(granted)]
            if not addresses or conflicts == _CONFLICTS_PER_ATTEMPT:
                break
            block = view.blocks.get(blocks.block_name(addresses[0])) or blocks.empty_block(
                addresses[0]
            )
            try:
                self._blocks.update(block, dict.fromkeys(addresses, grant))
                granted += addresses
            except ConflictError:
                outdated[addresses[0]] = block.metadata.resource_version
                conflicts += 1
        return granted

    def _keep_unused(
        self, ip_range: IPRange, addresses: list[NetworkAddress], grant: Grant
    ) -> list[NetworkAddress]:
        """Mark new grants, and give up any in use by Whereabouts or on a node that lost them."""
        kept = self._whereabouts.add_marks(
            self._recovery.admit(addresses), grant.holder, ip_range.slice_length
        )
        if refused := [address for address in addresses if address not in kept]:
            whereabouts_sync.free_addresses(self._blocks, self._whereabouts, refused, grant.holder)
        return kept

    def _usage(self, ip_range: IPRange, view: _RangeView) -> RangeUsage:
        grants = blocks.grants_of(view.blocks.values())
        theirs = self._whereabouts.allocated(ip_range) - grants.keys()
        holders = Counter(grant for address, grant in grants.items() if ip_range.contains(address))
        return RangeUsage(holders, sum(map(ip_range.contains, theirs)))


def _as_set(ip_range: IPRange, addresses: Iterable[NetworkAddress]) -> AddressSet:
    numbers = (
        (address.number, address.number) for address in addresses if ip_range.contains(address)
    )
    return AddressSet.of(ip_range.usable.version, numbers)
