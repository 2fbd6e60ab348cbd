"""Counts for unstall-ipam, which claims an address only when a pod asks for one.

So the count is what that pod would find: addresses idle here, unclaimed, or idle on another node.
"""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from unstall.ipam.agent import claims
from unstall.ipam.cni import status_client
from unstall.ipam.cni.networks import ranges_for
from unstall.ipam.ranges import IPRange, NetworkAddress
from unstall.ipam.settings import BootClock
from unstall.ipam.store import blocks
from unstall.ipam.store.holders import HolderStore
from unstall.ipam.store.whereabouts_sync import WhereaboutsSync
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import UnstallError
from unstall.model.ipam import PAGE_SIZE
from unstall.remedies.gate.ip_counters.counts import Count, UnreadableError
from unstall.remedies.gate.ip_counters.networks import CniNetwork
from unstall.systems.whereabouts.ranges import AddressSet

T = TypeVar("T")

_READS = 4  # in one look: so many new pages, and as many holders
# Seconds between looks. Where many nodes share a full range, each looks less often.
_PAUSE, _PAUSE_PER_NODE, _LONGEST_PAUSE, _WITH_PLENTY = 0.75, 0.25, 60.0, 30.0


class OwnIpam:
    def __init__(
        self, objects: TypedClient, node: str, socket: Path, wanted: int, clock: BootClock
    ) -> None:
        coexistence = WhereaboutsSync(objects, clock)
        self._socket, self._wanted = socket, wanted
        self._new_scout = partial(_Scout, objects, coexistence, node, wanted, clock)
        self._scouts: dict[IPRange, _Scout] = {}

    def count(self, network: CniNetwork) -> Count:
        try:
            sources = ranges_for(network.ipam)
            idle = status_client.idle_counts(self._socket, network.ipam)
            return min(self._with(*each) for each in zip(sources, idle, strict=True))
        except (UnstallError, ValueError) as error:
            raise UnreadableError(f"cannot count the network {network.name}: {error}") from None

    def _with(self, source: IPRange, idle_here: int) -> Count:
        if idle_here >= self._wanted:
            return Count(idle_here)
        if source not in self._scouts:
            self._scouts[source] = self._new_scout(source)
        elsewhere = self._scouts[source].count()
        return elsewhere._replace(free=idle_here + elsewhere.free)


class _Round(Generic[T]):
    """Goes round some places, a few at a time, and returns first to those that had something."""

    def __init__(self, read: Callable[[T], int]) -> None:
        self._read = read
        self._fruitful: list[T] = []
        self._next = random.randrange(claims.CLAIM_WINDOW)

    def gather(self, places: Sequence[T], enough: int) -> int:
        new = [places[(self._next + n) % len(places)] for n in range(min(_READS, len(places)))]
        self._next += _READS
        found: dict[T, int] = {}
        for place in dict.fromkeys(self._fruitful + new):
            if sum(found.values()) < enough:
                found[place] = self._read(place)
        self._fruitful = [place for place, count in found.items() if count]
        return sum(found.values())


class _Scout:
    """What one range has beyond this node. A look costs the same in a cluster of any size."""

    def __init__(
        self,
        objects: TypedClient,
        coexistence: WhereaboutsSync,
        node: str,
        wanted: int,
        clock: BootClock,
        source: IPRange,
    ) -> None:
        self._blocks, self._holders = blocks.BlockStore(objects), HolderStore(objects)
        self._coexistence, self._source, self._node = coexistence, source, node
        self._wanted, self._clock = wanted, clock
        spans = source.usable.lowest(claims.CLAIM_WINDOW).spans
        self._pages = range(spans[0][0] // PAGE_SIZE, spans[-1][1] // PAGE_SIZE + 1)
        self._others: dict[int, set[str]] = {}  # the holders on other nodes, by page
        self._page_round, self._holder_round = _Round(self._unclaimed_in), _Round(self._idle_with)
        self._found: Count | str = ""
        self._good_until = -math.inf

    def count(self) -> Count:
        if self._clock() >= self._good_until:
            try:
                self._found, pause = self._look()
            except UnstallError as error:
                self._found, pause = str(error), 5 * _PAUSE
            self._good_until = self._clock() + pause
        if isinstance(self._found, str):
            raise UnreadableError(self._found)
        return self._found

    def _look(self) -> tuple[Count, float]:
        free = self._page_round.gather(self._pages, self._wanted)
        holders = sorted(set[str]().union(*self._others.values()))
        free += self._holder_round.gather(holders, self._wanted - free)
        if free >= self._wanted:
            return Count(free), _WITH_PLENTY
        pause = min(_PAUSE + _PAUSE_PER_NODE * len(holders), _LONGEST_PAUSE)
        looks = math.ceil(max(len(self._pages), len(holders)) / _READS)  # to see it all
        return Count(free, grace=looks * pause), pause

    def _unclaimed_in(self, page: int) -> int:
        source, first = self._source, page * PAGE_SIZE
        part = source.usable & AddressSet.of(
            source.usable.version, [(first, first + PAGE_SIZE - 1)]
        )
        if not part:
            return 0
        grants = blocks.grants_of(self._blocks.list_covering(source.space, part, stale=True))
        self._others[page] = {
            grant.holder
            for slot, grant in grants.items()
            if source.contains(slot) and grant.node != self._node
        }
        taken = grants.keys() | self._coexistence.allocated(source)
        return part.size - sum(source.contains(slot) and part.holds(slot.number) for slot in taken)

    def _idle_with(self, name: str) -> int:
        uses = (
            use for holder in self._holders.list_by_name(name).items for use in holder.status.uses
        )
        return sum(
            self._source.contains(NetworkAddress.of(u.space, u.address))
            for u in uses
            if u.state == "idle"
        )
