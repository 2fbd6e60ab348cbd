"""Finds free addresses in a range, and has them granted.

A claim reads one page of the range and writes a block or a few, however large the range is. Only
when several pages are full is the whole range read. Reads come from the API server's cache, since
a write that rests on an old one is refused.
"""

import random
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from unstall.ipam.agent.recovery import Recovery
from unstall.ipam.ranges import IPRange, NetworkAddress
from unstall.ipam.store import blocks, freeing
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.whereabouts_sync import WhereaboutsSync
from unstall.kube.errors import ConflictError
from unstall.model.ipam import BLOCK_SIZE, PAGE_SIZE, AddressBlock, Grant
from unstall.systems.whereabouts.ranges import AddressSet

_PAGES_TRIED = 3
_WRITES_PER_LOOK, _CONFLICTS_PER_LOOK = 4, 2
_LOOKS = 20
# Claims keep to the start of a huge range, where Whereabouts too can name every address.
NEAR = 1 << 24
# A range keeps this many for those who need one now, and a node takes a quarter of the rest.
_KEPT_FREE, _SHARE = 16, 4

# The versions of blocks, each named by an address in it, that a write has found to be old.
_Outdated = dict[NetworkAddress, str]


class Census(NamedTuple):
    """Who has the addresses of a range in which none is free."""

    holders: Counter[Grant]
    whereabouts: int


class Claimed(NamedTuple):
    slots: list[NetworkAddress]
    census: Census | None = None  # set if the range is full


class _View(NamedTuple):
    free: AddressSet
    blocks: dict[str, AddressBlock]
    spare: int  # how many a node may take that no pod needs yet


class Claims:
    def __init__(
        self,
        store: BlockStore,
        coexistence: WhereaboutsSync,
        recovery: Recovery,
        rng: random.Random,
    ) -> None:
        self._blocks, self._coexistence = store, coexistence
        self._recovery, self._rng = recovery, rng

    def claim(self, source: IPRange, grant: Grant, *, needed: int, wanted: int) -> Claimed:
        """Up to `wanted` from one page. More than `needed` are taken only where there is room."""
        outdated: _Outdated = {}
        for look in range(_LOOKS):
            view = self._roomiest_page(source, wanted, outdated)
            if not view.free and needed:
                view = self._whole(source, grant, outdated)
                if not view.free:
                    return Claimed([], self._census(source, view))
            count = min(wanted, max(needed, view.spare))
            if not (count and view.free):
                return Claimed([])
            options = self._options(source, view, count, lowest=look == 0)
            granted = self._write(view, options, grant, count, outdated)
            if kept := self._enter(source, granted, grant):
                return Claimed(kept)
        raise ConflictError(f"other nodes keep taking the free addresses of {source}")

    def _roomiest_page(self, source: IPRange, wanted: int, outdated: _Outdated) -> _View:
        unseen, views = source.usable.lowest(NEAR), list[_View]()
        while unseen and len(views) < _PAGES_TRIED:
            first = int(unseen.nth(self._rng.randrange(unseen.size))) // PAGE_SIZE * PAGE_SIZE
            page = AddressSet.of(unseen.version, [(first, first + PAGE_SIZE - 1)])
            views.append(self._view(source, source.usable & page, outdated))
            unseen -= page
            if views[-1].free.size >= min(wanted, BLOCK_SIZE):
                break
        return max(views, key=lambda view: view.free.size)

    def _whole(self, source: IPRange, grant: Grant, outdated: _Outdated) -> _View:
        """A refusal that waits for no other node comes at once, so no cache may cause it."""
        self._coexistence.refresh()
        view = self._view(source, source.usable, outdated)
        if view.free or self._census(source, view).holders.keys() - {grant}:
            return view
        return self._view(source, source.usable, {}, stale=False)

    def _view(
        self, source: IPRange, part: AddressSet, outdated: _Outdated, *, stale: bool = True
    ) -> _View:
        listed = self._blocks.covering(source.space, part, stale=stale)
        found = {block.metadata.name: block for block in listed}
        for slot, version in outdated.items():
            cached = found.get(blocks.name_of(slot)) or blocks.unwritten(slot)
            if part.holds(slot.number) and cached.metadata.resource_version == version:
                found[cached.metadata.name] = self._blocks.at(slot)
        taken = (*blocks.grants_of(found.values()), *self._coexistence.taken(source))
        free = part - _as_set(source, (*taken, *self._recovery.reserved))
        # Pages are chosen by chance, so one stands for the range.
        room = free.size * source.usable.size // part.size
        return _View(free, found, spare=max(room - _KEPT_FREE, 0) // _SHARE)

    def _options(
        self, source: IPRange, view: _View, count: int, *, lowest: bool
    ) -> list[list[NetworkAddress]]:
        """The free addresses of each block, the best block first."""
        spans = view.free.lowest(PAGE_SIZE).spans
        numbers = (number for low, high in spans for number in range(low, high + 1))
        options = blocks.by_block(map(source.slot, numbers))
        # Nodes that chose alike would collide. A small range is seldom fought over, and reads
        # better when it fills from the bottom.
        first = [options.pop(0)] if lowest and source.usable.size <= PAGE_SIZE else []
        self._rng.shuffle(options)
        return first + sorted(options, key=lambda free: -min(len(free), count))

    def _write(
        self,
        view: _View,
        options: list[list[NetworkAddress]],
        grant: Grant,
        count: int,
        outdated: _Outdated,
    ) -> list[NetworkAddress]:
        granted: list[NetworkAddress] = []
        conflicts = 0
        for free in options[:_WRITES_PER_LOOK]:
            slots = free[: count - len(granted)]
            if not slots or conflicts == _CONFLICTS_PER_LOOK:
                break
            block = view.blocks.get(blocks.name_of(slots[0])) or blocks.unwritten(slots[0])
            try:
                self._blocks.change(block, dict.fromkeys(slots, grant))
                granted += slots
            except ConflictError:
                outdated[slots[0]] = block.metadata.resource_version
                conflicts += 1
        return granted

    def _enter(
        self, source: IPRange, slots: list[NetworkAddress], grant: Grant
    ) -> list[NetworkAddress]:
        """Gives up those that turn out to be in use, by Whereabouts or on a node that lost them."""
        kept = self._coexistence.enter(
            self._recovery.admit(slots), grant.holder, source.slice_length
        )
        if refused := [slot for slot in slots if slot not in kept]:
            freeing.free(self._blocks, self._coexistence, refused, grant.holder)
        return kept

    def _census(self, source: IPRange, view: _View) -> Census:
        grants = blocks.grants_of(view.blocks.values())
        theirs = self._coexistence.taken(source) - grants.keys()
        holders = Counter(grant for slot, grant in grants.items() if source.holds(slot))
        return Census(holders, sum(map(source.holds, theirs)))


def _as_set(source: IPRange, slots: Iterable[NetworkAddress]) -> AddressSet:
    numbers = ((slot.number, slot.number) for slot in slots if source.holds(slot))
    return AddressSet.of(source.usable.version, numbers)
