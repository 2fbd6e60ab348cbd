"""The addresses that a node holds, and every change of their state."""

import threading
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from unstall.ipam.agent.journal import Attachment, Journal, JournalEntry, JournalIdentity
from unstall.ipam.errors import JournalError
from unstall.ipam.ranges import IPRange, NetworkAddress
from unstall.ipam.settings import BootClock

AttachmentKey = tuple[str, str, str]


class NodeAddressPool:
    """Indexes and changes the journal's entries. The caller holds `lock` around each use."""

    def __init__(
        self, journal: Journal, *, node: str, boot_id: str, cooldown: float, clock: BootClock
    ) -> None:
        self.lock = threading.RLock()
        self._journal, self._cooldown, self._clock = journal, cooldown, clock
        self._idle: set[NetworkAddress] = set()
        self._attached: dict[AttachmentKey, set[NetworkAddress]] = {}
        for address, entry in journal.entries.items():
            self._index(address, entry)
        known = journal.identity
        if known.node not in ("", node):
            raise JournalError(f"the journal belongs to node {known.node}, and not to {node}")
        if known.boot_id != boot_id:
            # No sandbox outlives a reboot, and neither does the clock.
            identity = replace(known, node=node, boot_id=boot_id, valid_until=0)
            kept = {
                address: JournalEntry() for address, entry in self.entries.items() if not entry.lost
            }
            self._write(kept, self.entries.keys() - kept.keys(), identity)

    @property
    def entries(self) -> Mapping[NetworkAddress, JournalEntry]:
        """The journal's entry for each address of this node."""
        return self._journal.entries

    @property
    def identity(self) -> JournalIdentity:
        """The identity that the journal has stored."""
        return self._journal.identity

    @property
    def is_confirmed(self) -> bool:
        """Whether the grants were confirmed recently enough to serve an ADD."""
        return self._clock() < self.identity.valid_until

    def addresses_of(self, key: AttachmentKey) -> list[NetworkAddress]:
        """Return an attachment's addresses, in the order of their ranges."""
        return sorted(
            self._attached.get(key, ()), key=lambda address: self.entries[address].position
        )

    def idle(
        self, ip_range: IPRange | None = None
    ) -> tuple[list[NetworkAddress], list[NetworkAddress]]:
        """Return the idle addresses: the ready, lowest first, and the cooling, oldest first."""
        warm_from = self._clock() - self._cooldown
        ready, cooling = [], []
        for address in self._idle:
            if ip_range is None or ip_range.contains(address):
                since = self.entries[address].since
                if since is None or since <= warm_from:
                    ready.append(address)
                else:
                    cooling.append((since, address))
        return sorted(ready), [address for _, address in sorted(cooling)]

    def attach(
        self, attachment: Attachment, taken: Sequence[tuple[NetworkAddress, IPRange]]
    ) -> None:
        """Attach these addresses, in one write."""
        now = self._clock()
        self._write(
            {
                address: JournalEntry(
                    attachment=attachment, position=at, prefix=ip_range.network.prefixlen, since=now
                )
                for at, (address, ip_range) in enumerate(taken)
            }
        )

    def renew(self, attachment: Attachment) -> None:
        """Update the attachment for a repeated ADD.

        A runtime may give a sandbox's id to a new namespace, which is then its sign of life.
        """
        entries = {address: self.entries[address] for address in self.addresses_of(attachment.key)}
        now = self._clock()
        self._write(
            {
                address: replace(entry, attachment=attachment, since=now)
                for address, entry in entries.items()
                if entry.attachment != attachment
            }
        )

    def detach(self, addresses: Iterable[NetworkAddress]) -> None:
        """Start these cooling. One that others may use is quarantined, and a lost one goes."""
        now, put, drop = self._clock(), {}, []
        for address in filter(self.entries.__contains__, addresses):
            entry = self.entries[address]
            if entry.attachment and entry.suspects is not None:
                put[address] = JournalEntry(suspects=entry.suspects, since=now, lost=entry.lost)
            elif entry.lost:
                drop.append(address)
            else:
                put[address] = JournalEntry(since=now)
        self._write(put, drop)

    def add_granted(self, addresses: Iterable[NetworkAddress]) -> None:
        """Record addresses that the API server has just granted."""
        entries = self.entries
        self._write(
            {
                address: replace(entries.get(address, JournalEntry()), lost=False)
                for address in addresses
            }
        )

    def drop_idle(self, addresses: Iterable[NetworkAddress]) -> list[NetworkAddress]:
        """Forget and return those that are still idle, so that their grants may be given up."""
        idle = [address for address in addresses if address in self._idle]
        self._write(drop=idle)
        return idle

    def quarantine(
        self, suspects: Mapping[NetworkAddress, tuple[str, ...]], holder: str = ""
    ) -> None:
        """Take on another holder's addresses as if they were in use. Their grants follow later."""
        entries, unknown = {}, JournalEntry(since=self._clock(), lost=True)
        for address, pods in suspects.items():
            # One that is known already may have gone to other pods since.
            entry = self.entries.get(address, unknown)
            entries[address] = replace(
                entry, suspects=tuple(sorted({*pods, *(entry.suspects or ())}))
            )
        former = (*self.identity.former, holder) if holder else self.identity.former
        self._write(entries, identity=replace(self.identity, former=former))

    def confirm(self, granted: Collection[NetworkAddress], identity: JournalIdentity) -> None:
        """Bring the journal in line with all that the API server says is granted to it.

        What is lost stays so until `add_granted`: a grant alone does not keep Whereabouts off.
        """
        entries = self.entries
        gone = [address for address in self._idle if address not in granted]
        lost = {
            address: replace(entry, lost=True)
            for address, entry in entries.items()
            if not (entry.is_idle or entry.lost or address in granted)
        }
        self._write(lost, gone, identity)

    def set_identity(self, identity: JournalIdentity) -> None:
        """Write a new identity to the journal."""
        self._write(identity=identity)

    def _write(
        self,
        put: dict[NetworkAddress, JournalEntry] | None = None,
        drop: Collection[NetworkAddress] = (),
        identity: JournalIdentity | None = None,
    ) -> None:
        put = put or {}
        before = {
            address: self.entries[address] for address in (*put, *drop) if address in self.entries
        }
        self._journal.write(put, drop, identity)
        for address, entry in before.items():
            self._idle.discard(address)
            if entry.attachment:
                addresses = self._attached[entry.attachment.key]
                addresses.discard(address)
                if not addresses:
                    del self._attached[entry.attachment.key]
        for address, entry in put.items():
            self._index(address, entry)

    def _index(self, address: NetworkAddress, entry: JournalEntry) -> None:
        if entry.attachment:
            self._attached.setdefault(entry.attachment.key, set()).add(address)
        elif entry.is_idle:
            self._idle.add(address)
