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
from unstall.remedies.gate.ip_counters.counts import FreeIps, UnreadableError
from unstall.remedies.gate.ip_counters.networks import CniNetwork
from unstall.systems.whereabouts.ranges import AddressSet

T = TypeVar("T")

_READS = 4  # in one check: so many new pages, and as many holders
# Seconds between checks. Where many nodes share a full range, each checks less often.
_PAUSE, _PAUSE_PER_NODE, _LONGEST_PAUSE, _WITH_PLENTY = 0.75, 0.25, 60.0, 30.0


class OwnIpamCounter:
    """Asks this node's agent, and samples the cluster if that has too few idle addresses."""

    def __init__(
        self, objects: TypedClient, node: str, socket: Path, wanted: int, clock: BootClock
    ) -> None:
        whereabouts = WhereaboutsSync(objects, clock)
        self._socket, self._wanted = socket, wanted
        self._new_sampler = partial(_RangeSampler, objects, whereabouts, node, wanted, clock)
        self._samplers: dict[IPRange, _RangeSampler] = {}

    def count(self, network: CniNetwork) -> FreeIps:
        """Return the free addresses of the network's fullest range. Raises UnreadableError."""
        try:
            sources = ranges_for(network.ipam)
            idle = status_client.idle_counts(self._socket, network.ipam)
            return min(self._count_range(*each) for each in zip(sources, idle, strict=True))
        except (UnstallError, ValueError) as error:
            raise UnreadableError(f"cannot count the network {network.name}: {error}") from None

    def _count_range(self, source: IPRange, idle_here: int) -> FreeIps:
        if idle_here >= self._wanted:
            return FreeIps(idle_here)
        if source not in self._samplers:
            self._samplers[source] = self._new_sampler(source)
        elsewhere = self._samplers[source].count()
        return elsewhere._replace(free=idle_here + elsewhere.free)


class _RoundRobin(Generic[T]):
    """Reads some places, a few at a time, and returns first to those that had something."""

    def __init__(self, read: Callable[[T], int]) -> None:
        self._read = read
        self._nonempty: list[T] = []
        self._next = random.randrange(claims.CLAIM_WINDOW)

    def gather(self, places: Sequence[T], enough: int) -> int:
        new = [places[(self._next + n) % len(places)] for n in range(min(_READS, len(places)))]
        self._next += _READS
        found: dict[T, int] = {}
        for place in dict.fromkeys(self._nonempty + new):
            if sum(found.values()) < enough:
                found[place] = self._read(place)
        self._nonempty = [place for place, count in found.items() if count]
        return sum(found.values())


class _RangeSampler:
    """Counts what one range has beyond this node, at the same cost in a cluster of any size."""

    def __init__(
        self,
        objects: TypedClient,
        whereabouts: WhereaboutsSync,
        node: str,
        wanted: int,
        clock: BootClock,
        source: IPRange,
    ) -> None:
        self._blocks, self._holders = blocks.BlockStore(objects), HolderStore(objects)
        self._whereabouts, self._source, self._node = whereabouts, source, node
        self._wanted, self._clock = wanted, clock
        spans = source.usable.lowest(claims.CLAIM_WINDOW).spans
        self._pages = range(spans[0][0] // PAGE_SIZE, spans[-1][1] // PAGE_SIZE + 1)
        self._others: dict[int, set[str]] = {}  # the holders on other nodes, by page
        self._page_reader = _RoundRobin(self._unclaimed_in)
        self._holder_reader = _RoundRobin(self._idle_with)
        self._found: FreeIps | str = ""
        self._good_until = -math.inf

    def count(self) -> FreeIps:
        if self._clock() >= self._good_until:
            try:
                self._found, interval = self._measure()
            except UnstallError as error:
                self._found, interval = str(error), 5 * _PAUSE
            self._good_until = self._clock() + interval
        if isinstance(self._found, str):
            raise UnreadableError(self._found)
        return self._found

    def _measure(self) -> tuple[FreeIps, float]:
        free = self._page_reader.gather(self._pages, self._wanted)
        holders = sorted(set[str]().union(*self._others.values()))
        free += self._holder_reader.gather(holders, self._wanted - free)
        if free >= self._wanted:
            return FreeIps(free), _WITH_PLENTY
        interval = min(_PAUSE + _PAUSE_PER_NODE * len(holders), _LONGEST_PAUSE)
        checks = math.ceil(max(len(self._pages), len(holders)) / _READS)  # to see it all
        return FreeIps(free, grace=checks * interval), interval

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
            for address, grant in grants.items()
            if source.contains(address) and grant.node != self._node
        }
        taken = grants.keys() | self._whereabouts.allocated(source)
        return part.size - sum(
            source.contains(address) and part.holds(address.number) for address in taken
        )

    def _idle_with(self, name: str) -> int:
        uses = (
            use for holder in self._holders.list_by_name(name).items for use in holder.status.uses
        )
        return sum(
            self._source.contains(NetworkAddress.of(u.space, u.address))
            for u in uses
            if u.state == "idle"
        )
