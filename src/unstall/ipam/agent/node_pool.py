"""The addresses that a node holds, and every change of their state. It makes no request.

The caller holds `lock` around each use.
"""

import threading
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from unstall.ipam.agent.journal import Attachment, Identity, Journal, JournalEntry
from unstall.ipam.errors import JournalError
from unstall.ipam.ranges import IPRange, NetworkAddress
from unstall.ipam.settings import Clock

Key = tuple[str, str, str]


class NodeAddressPool:
    def __init__(
        self, journal: Journal, *, node: str, boot_id: str, cooldown: float, clock: Clock
    ) -> None:
        self.lock = threading.RLock()
        self._journal, self._cooldown, self._clock = journal, cooldown, clock
        self._idle: set[NetworkAddress] = set()
        self._attached: dict[Key, set[NetworkAddress]] = {}
        for slot, entry in journal.entries.items():
            self._index(slot, entry)
        known = journal.identity
        if known.node not in ("", node):
            raise JournalError(f"the journal belongs to node {known.node}, and not to {node}")
        if known.boot_id != boot_id:
            # No sandbox outlives a reboot, and neither does the clock.
            identity = replace(known, node=node, boot_id=boot_id, valid_until=0)
            kept = {slot: JournalEntry() for slot, entry in self.entries.items() if not entry.lost}
            self._write(kept, self.entries.keys() - kept.keys(), identity)

    @property
    def entries(self) -> Mapping[NetworkAddress, JournalEntry]:
        return self._journal.entries

    @property
    def identity(self) -> Identity:
        return self._journal.identity

    @property
    def is_confirmed(self) -> bool:
        return self._clock() < self.identity.valid_until

    def attached(self, key: Key) -> list[NetworkAddress]:
        """In the order of their ranges."""
        return sorted(self._attached.get(key, ()), key=lambda slot: self.entries[slot].position)

    def idle(
        self, source: IPRange | None = None
    ) -> tuple[list[NetworkAddress], list[NetworkAddress]]:
        """Those that are ready, lowest first, and those that still cool, coolest first."""
        warm_from = self._clock() - self._cooldown
        ready, cooling = [], []
        for slot in self._idle:
            if source is None or source.holds(slot):
                since = self.entries[slot].since
                if since is None or since <= warm_from:
                    ready.append(slot)
                else:
                    cooling.append((since, slot))
        return sorted(ready), [slot for _, slot in sorted(cooling)]

    def attach(
        self, attachment: Attachment, taken: Sequence[tuple[NetworkAddress, IPRange]]
    ) -> None:
        now = self._clock()
        self._write(
            {
                slot: JournalEntry(
                    attachment=attachment, position=at, prefix=source.network.prefixlen, since=now
                )
                for at, (slot, source) in enumerate(taken)
            }
        )

    def renew(self, attachment: Attachment) -> None:
        """A runtime may give a sandbox's id to a new namespace, which is then its sign of life."""
        entries = {slot: self.entries[slot] for slot in self.attached(attachment.key)}
        now = self._clock()
        self._write(
            {
                slot: replace(entry, attachment=attachment, since=now)
                for slot, entry in entries.items()
                if entry.attachment != attachment
            }
        )

    def release(self, slots: Iterable[NetworkAddress]) -> None:
        """They are no longer in use, and start to cool. One that others may use is quarantined."""
        now, put, drop = self._clock(), {}, []
        for slot in filter(self.entries.__contains__, slots):
            entry = self.entries[slot]
            if entry.attachment and entry.suspects is not None:
                put[slot] = JournalEntry(suspects=entry.suspects, since=now, lost=entry.lost)
            elif entry.lost:
                drop.append(slot)
            else:
                put[slot] = JournalEntry(since=now)
        self._write(put, drop)

    def receive(self, slots: Iterable[NetworkAddress]) -> None:
        """The API server has just granted these."""
        entries = self.entries
        self._write(
            {slot: replace(entries.get(slot, JournalEntry()), lost=False) for slot in slots}
        )

    def surrender(self, slots: Iterable[NetworkAddress]) -> list[NetworkAddress]:
        """Forgets those that are still idle, so that their grants may be given up."""
        idle = [slot for slot in slots if slot in self._idle]
        self._write(drop=idle)
        return idle

    def inherit(self, suspects: Mapping[NetworkAddress, tuple[str, ...]], holder: str = "") -> None:
        """Takes on another holder's addresses as if they were in use. Their grants follow later."""
        entries, unknown = {}, JournalEntry(since=self._clock(), lost=True)
        for slot, pods in suspects.items():
            # One that is known already may have gone to other pods since.
            entry = self.entries.get(slot, unknown)
            entries[slot] = replace(entry, suspects=tuple(sorted({*pods, *(entry.suspects or ())})))
        former = (*self.identity.former, holder) if holder else self.identity.former
        self._write(entries, identity=replace(self.identity, former=former))

    def confirm(self, granted: Collection[NetworkAddress], identity: Identity) -> None:
        """Brings the journal in line with all that the API server says is granted to it.

        What is lost stays so until it is received: a grant alone does not keep Whereabouts off.
        """
        entries = self.entries
        gone = [slot for slot in self._idle if slot not in granted]
        lost = {
            slot: replace(entry, lost=True)
            for slot, entry in entries.items()
            if not (entry.is_idle or entry.lost or slot in granted)
        }
        self._write(lost, gone, identity)

    def identify(self, identity: Identity) -> None:
        self._write(identity=identity)

    def _write(
        self,
        put: dict[NetworkAddress, JournalEntry] | None = None,
        drop: Collection[NetworkAddress] = (),
        identity: Identity | None = None,
    ) -> None:
        put = put or {}
        before = {slot: self.entries[slot] for slot in (*put, *drop) if slot in self.entries}
        self._journal.write(put, drop, identity)
        for slot, entry in before.items():
            self._idle.discard(slot)
            if entry.attachment:
                slots = self._attached[entry.attachment.key]
                slots.discard(slot)
                if not slots:
                    del self._attached[entry.attachment.key]
        for slot, entry in put.items():
            self._index(slot, entry)

    def _index(self, slot: NetworkAddress, entry: JournalEntry) -> None:
        if entry.attachment:
            self._attached.setdefault(entry.attachment.key, set()).add(slot)
        elif entry.is_idle:
            self._idle.add(slot)
