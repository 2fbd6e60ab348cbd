"""Serves attachments from the node's stock, and queues the rest. Any thread may call."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from unstall.ipam.agent.journal import Attachment
from unstall.ipam.agent.node_pool import Key, NodeAddressPool
from unstall.ipam.errors import JournalError, UnavailableError
from unstall.ipam.ranges import IPRange, NetworkAddress, match
from unstall.ipam.settings import Clock, Settings
from unstall.model.errors import UnstallError

_EXPECTED_FOR = 120  # seconds. A pod that takes longer to ask is stuck on something else


class Allocation(NamedTuple):
    slot: NetworkAddress
    prefix: int


@dataclass(eq=False)
class AddRequest:
    """One ADD. Once `done` is set it has its `addresses`, one for each source, or an `error`."""

    attachment: Attachment
    sources: Sequence[IPRange]
    since: float
    done: threading.Event = field(default_factory=threading.Event)
    addresses: Sequence[Allocation] = ()
    error: UnstallError | None = None
    may_take_cooling: set[IPRange] = field(default_factory=set)  # these were found to be full


class Need(NamedTuple):
    """One address that a ticket waits for."""

    ticket: AddRequest
    source: IPRange
    earmarked: NetworkAddress | None  # an idle one, if the stock has one for it


class Allocator:
    def __init__(
        self, stock: NodeAddressPool, settings: Settings, clock: Clock, wake: Callable[[], None]
    ) -> None:
        """`wake` asks for a turn of the keeper."""
        self.stock = stock
        self.waiting: list[AddRequest] = []  # the oldest first
        self.last_asked: dict[IPRange, float] = {}
        self.latest_sources: dict[str, Sequence[IPRange]] = {}  # by network, since it may be edited
        self._expected: dict[tuple[str, str], tuple[float, list[IPRange]]] = {}  # by pod
        self._settings, self._clock, self._wake = settings, clock, wake

    def add(self, attachment: Attachment, sources: Sequence[IPRange]) -> AddRequest:
        """A ticket that is not done at once must be waited for, and withdrawn if that fails."""
        ticket = AddRequest(attachment, sources, self._clock())
        with self.stock.lock:
            self.last_asked.update(dict.fromkeys(sources, ticket.since))
            self.latest_sources[attachment.network] = sources
            self._arrive(attachment, sources)
            # It may overtake: whoever waits could not be served from this stock.
            self._serve(ticket)
            if not ticket.done.is_set():
                self.waiting.append(ticket)
            low = any(len(self.stock.idle(s)[0]) < self._settings.warm_target for s in sources)
        if low or not ticket.done.is_set():
            self._wake()
        return ticket

    def withdraw(self, ticket: AddRequest, error: UnstallError) -> None:
        """Fails it, unless it has just been served."""
        with self.stock.lock:
            if not ticket.done.is_set():
                self._finish(ticket, error)

    def delete(self, key: Key) -> None:
        with self.stock.lock:
            for ticket in [each for each in self.waiting if each.attachment.key == key]:
                self._finish(ticket, UnavailableError("the sandbox was deleted meanwhile"))
            slots = self.stock.attached(key)
            self.stock.release(slots)
        if slots:
            self._wake()

    def held(self, key: Key) -> list[Allocation]:
        with self.stock.lock:
            return [
                Allocation(slot, self.stock.entries[slot].prefix)
                for slot in self.stock.attached(key)
            ]

    def attachments(self) -> dict[Attachment, float]:
        """Each with the time of its ADD."""
        with self.stock.lock:
            return {e.attachment: e.since or 0 for e in self.stock.entries.values() if e.attachment}

    def expect(self, namespace: str, pod: str, sources: Sequence[IPRange]) -> None:
        """A pod was bound to the node, and will ask for these. Without any, it no longer will."""
        with self.stock.lock:
            self._expected.pop((namespace, pod), None)
            if not sources:
                return
            now = self._clock()
            self.last_asked.update(dict.fromkeys(sources, now))
            self._expected[namespace, pod] = now + _EXPECTED_FOR, list(sources)
            for attachment in self.attachments():
                if (attachment.namespace, attachment.pod) == (namespace, pod):
                    slots = self.stock.attached(attachment.key)
                    self._arrive(attachment, [s for s in sources if any(map(s.holds, slots))])
        self._wake()

    # What follows is for the keeper, which holds the stock's lock.

    def serve_waiting(self) -> None:
        for ticket in list(self.waiting):
            self._serve(ticket)

    def fail(self, tickets: Collection[AddRequest], error: UnstallError) -> None:
        for ticket in list(tickets):
            self._finish(ticket, error)

    def needs(self, source: IPRange) -> list[Need]:
        """No two count on the same address, though their ranges may overlap."""
        return [need for need in self._earmark(self.waiting) if need.source == source]

    def expected(self, source: IPRange) -> int:
        now = self._clock()
        self._expected = {pod: each for pod, each in self._expected.items() if each[0] > now}
        return sum(sources.count(source) for _, sources in self._expected.values())

    def _arrive(self, attachment: Attachment, sources: Sequence[IPRange]) -> None:
        _, expected = self._expected.get((attachment.namespace, attachment.pod), (0, []))
        for source in sources:
            if source in expected:
                expected.remove(source)

    def _serve(self, ticket: AddRequest) -> None:
        stock, key = self.stock, ticket.attachment.key
        if not stock.is_confirmed:
            return
        try:
            if stock.attached(key):
                stock.renew(ticket.attachment)
            elif not self._attach(ticket):
                return
        except JournalError as error:
            self._finish(ticket, error)
            return
        if lost := [slot for slot in stock.attached(key) if stock.entries[slot].lost]:
            self._finish(ticket, UnavailableError(f"{lost[0]} is no longer granted to this node"))
            return
        ticket.addresses = self.held(key)
        self._finish(ticket)

    def _attach(self, ticket: AddRequest) -> bool:
        """One address from each source, or nothing."""
        taken = [(slot, source) for _, source, slot in self._earmark([ticket]) if slot]
        if is_whole := len(taken) == len(ticket.sources):
            self.stock.attach(ticket.attachment, taken)
        return is_whole

    def _earmark(self, tickets: Sequence[AddRequest]) -> list[Need]:
        """Of one ticket's ranges, the one left short is the likeliest to have a free address."""
        asked = [(ticket, source) for ticket in tickets for source in ticket.sources]
        idle = {source: self.stock.idle(source) for source in {source for _, source in asked}}
        ranked = []
        for at, (ticket, source) in enumerate(asked):
            (ready, cooling), is_full = idle[source], source in ticket.may_take_cooling
            options = ready + cooling if is_full else ready
            ranked.append(((ticket.since, not is_full, source.usable.size), at, options))
        ranked.sort()
        slots = match([options for _, _, options in ranked])
        found = {at: slot for (_, at, _), slot in zip(ranked, slots, strict=True)}
        return [Need(ticket, source, found[at]) for at, (ticket, source) in enumerate(asked)]

    def _finish(self, ticket: AddRequest, error: UnstallError | None = None) -> None:
        ticket.error = error
        if ticket in self.waiting:
            self.waiting.remove(ticket)
        ticket.done.set()
