"""Serves ADDs and DELs from the node's pool, and queues the ADDs that must wait for a claim."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from unstall.ipam.agent.journal import Attachment
from unstall.ipam.agent.node_pool import AttachmentKey, NodeAddressPool
from unstall.ipam.errors import JournalError, UnavailableError
from unstall.ipam.ranges import IPRange, NetworkAddress, assign_distinct
from unstall.ipam.settings import BootClock, IpamSettings
from unstall.model.errors import UnstallError

_EXPECTED_FOR = 120  # seconds. A pod that takes longer to ask is stuck on something else


class Allocation(NamedTuple):
    """An attached address, and the prefix length that it was given with."""

    address: NetworkAddress
    prefix: int


@dataclass(eq=False)
class AddRequest:
    """One ADD. Once `done` is set it has its `addresses`, one for each range, or an `error`."""

    attachment: Attachment
    ranges: Sequence[IPRange]
    since: float
    done: threading.Event = field(default_factory=threading.Event)
    addresses: Sequence[Allocation] = ()
    error: UnstallError | None = None
    may_take_cooling: set[IPRange] = field(default_factory=set)  # these were found to be full


class AddressNeed(NamedTuple):
    """One address that a request waits for."""

    request: AddRequest
    ip_range: IPRange
    earmarked: NetworkAddress | None  # an idle one, if the pool has one for it


class Allocator:
    """Attaches idle addresses to sandboxes, with no API request. Any thread may call it."""

    def __init__(
        self,
        pool: NodeAddressPool,
        settings: IpamSettings,
        clock: BootClock,
        wake: Callable[[], None],
    ) -> None:
        """`wake` asks the reconciler to run."""
        self.pool = pool
        self.waiting: list[AddRequest] = []  # the oldest first
        self.last_asked: dict[IPRange, float] = {}
        self.latest_ranges: dict[str, Sequence[IPRange]] = {}  # by network, since it may be edited
        self._expected: dict[tuple[str, str], tuple[float, list[IPRange]]] = {}  # by pod
        self._settings, self._clock, self._wake = settings, clock, wake

    def add(self, attachment: Attachment, ranges: Sequence[IPRange]) -> AddRequest:
        """Serve or queue an ADD. Wait for one that is not done, and cancel it on a timeout."""
        request = AddRequest(attachment, ranges, self._clock())
        with self.pool.lock:
            self.last_asked.update(dict.fromkeys(ranges, request.since))
            self.latest_ranges[attachment.network] = ranges
            self._drop_expected(attachment, ranges)
            # It may overtake: whoever waits could not be served from this pool.
            self._serve(request)
            if not request.done.is_set():
                self.waiting.append(request)
            low = any(len(self.pool.idle(s)[0]) < self._settings.warm_target for s in ranges)
        if low or not request.done.is_set():
            self._wake()
        return request

    def cancel(self, request: AddRequest, error: UnstallError) -> None:
        """Fail a request, unless it has just been served."""
        with self.pool.lock:
            if not request.done.is_set():
                self._finish(request, error)

    def delete(self, key: AttachmentKey) -> None:
        """Detach an attachment's addresses, and fail its ADDs that still wait."""
        with self.pool.lock:
            for request in [each for each in self.waiting if each.attachment.key == key]:
                self._finish(request, UnavailableError("the sandbox was deleted meanwhile"))
            addresses = self.pool.addresses_of(key)
            self.pool.detach(addresses)
        if addresses:
            self._wake()

    def allocations(self, key: AttachmentKey) -> list[Allocation]:
        """Return an attachment's addresses, in the order of their ranges."""
        with self.pool.lock:
            return [
                Allocation(address, self.pool.entries[address].prefix)
                for address in self.pool.addresses_of(key)
            ]

    def attachments(self) -> dict[Attachment, float]:
        """Return every attachment, with the time of its ADD."""
        with self.pool.lock:
            return {e.attachment: e.since or 0 for e in self.pool.entries.values() if e.attachment}

    def expect_pod(self, namespace: str, pod: str, ranges: Sequence[IPRange]) -> None:
        """Note that a pod on this node will ask for these ranges, or with none, no longer will."""
        with self.pool.lock:
            self._expected.pop((namespace, pod), None)
            if not ranges:
                return
            now = self._clock()
            self.last_asked.update(dict.fromkeys(ranges, now))
            self._expected[namespace, pod] = now + _EXPECTED_FOR, list(ranges)
            for attachment in self.attachments():
                if (attachment.namespace, attachment.pod) == (namespace, pod):
                    addresses = self.pool.addresses_of(attachment.key)
                    self._drop_expected(
                        attachment, [s for s in ranges if any(map(s.contains, addresses))]
                    )
        self._wake()

    # What follows is for the reconciler, which holds the pool's lock.

    def serve_waiting(self) -> None:
        """Serve the waiting requests that the pool now has addresses for, oldest first."""
        for request in list(self.waiting):
            self._serve(request)

    def fail(self, requests: Collection[AddRequest], error: UnstallError) -> None:
        """End these requests with an error."""
        for request in list(requests):
            self._finish(request, error)

    def needs(self, ip_range: IPRange) -> list[AddressNeed]:
        """Return what waiting requests need of a range. No two count on the same address."""
        return [need for need in self._earmark(self.waiting) if need.ip_range == ip_range]

    def count_expected(self, ip_range: IPRange) -> int:
        """Count the addresses of a range that announced pods have yet to ask for."""
        now = self._clock()
        self._expected = {pod: each for pod, each in self._expected.items() if each[0] > now}
        return sum(ranges.count(ip_range) for _, ranges in self._expected.values())

    def _drop_expected(self, attachment: Attachment, ranges: Sequence[IPRange]) -> None:
        _, expected = self._expected.get((attachment.namespace, attachment.pod), (0, []))
        for ip_range in ranges:
            if ip_range in expected:
                expected.remove(ip_range)

    def _serve(self, request: AddRequest) -> None:
        pool, key = self.pool, request.attachment.key
        if not pool.is_confirmed:
            return
        try:
            if pool.addresses_of(key):
                pool.renew(request.attachment)
            elif not self._attach(request):
                return
        except JournalError as error:
            self._finish(request, error)
            return
        if lost := [address for address in pool.addresses_of(key) if pool.entries[address].lost]:
            self._finish(request, UnavailableError(f"{lost[0]} is no longer granted to this node"))
            return
        request.addresses = self.allocations(key)
        self._finish(request)

    def _attach(self, request: AddRequest) -> bool:
        """Attach one address from each range, or nothing. Returns whether it did."""
        taken = [
            (address, ip_range) for _, ip_range, address in self._earmark([request]) if address
        ]
        if is_whole := len(taken) == len(request.ranges):
            self.pool.attach(request.attachment, taken)
        return is_whole

    def _earmark(self, requests: Sequence[AddRequest]) -> list[AddressNeed]:
        """Assign distinct idle addresses to the requests' ranges, which may overlap.

        Of one request's ranges, the one left short is the likeliest to have a free address.
        """
        asked = [(request, ip_range) for request in requests for ip_range in request.ranges]
        idle = {
            ip_range: self.pool.idle(ip_range) for ip_range in {ip_range for _, ip_range in asked}
        }
        ranked = []
        for at, (request, ip_range) in enumerate(asked):
            (ready, cooling), is_full = idle[ip_range], ip_range in request.may_take_cooling
            options = ready + cooling if is_full else ready
            ranked.append(((request.since, not is_full, ip_range.usable.size), at, options))
        ranked.sort()
        addresses = assign_distinct([options for _, _, options in ranked])
        found = {at: address for (_, at, _), address in zip(ranked, addresses, strict=True)}
        return [
            AddressNeed(request, ip_range, found[at])
            for at, (request, ip_range) in enumerate(asked)
        ]

    def _finish(self, request: AddRequest, error: UnstallError | None = None) -> None:
        request.error = error
        if request in self.waiting:
            self.waiting.remove(request)
        request.done.set()
