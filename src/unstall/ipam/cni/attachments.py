"""Applies calls in the order in which they were made, which need not be that of their arrival."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from unstall.ipam.agent import gc
from unstall.ipam.agent.allocator import Allocator
from unstall.ipam.agent.node_pool import AttachmentKey
from unstall.ipam.settings import BootClock


@dataclass
class PendingAdds:
    """The ADDs under way for one attachment. A retry can overlap the call that it replaces."""

    is_known: bool  # some caller has been told the addresses, and may be using them
    calls: int = 0


class AttachmentTracker:
    """Keeps a late DEL or GC from removing what a newer ADD attached."""

    def __init__(self, allocator: Allocator, young_for: float, clock: BootClock) -> None:
        self._allocator, self._pool, self._young_for, self._clock = (
            allocator,
            allocator.pool,
            young_for,
            clock,
        )
        self._adding: dict[AttachmentKey, PendingAdds] = {}
        self._last_added: dict[
            AttachmentKey, float
        ] = {}  # the journal has only the first of repeated ADDs

    @contextmanager
    def adding(self, key: AttachmentKey, called_at: float) -> Iterator[PendingAdds]:
        """Track an ADD. When the last one ends, delete the attachment unless it `is_known`."""
        with self._pool.lock:
            adding = self._adding.setdefault(key, PendingAdds(bool(self._pool.addresses_of(key))))
            adding.calls += 1
            self._record_add(key, called_at)
        try:
            yield adding
        finally:
            with self._pool.lock:
                adding.calls -= 1
                if not adding.calls:
                    del self._adding[key]
                    if not adding.is_known:
                        self._allocator.delete(key)

    def delete(self, key: AttachmentKey, called_at: float) -> None:
        """Delete an attachment, unless it was added after the call."""
        with self._pool.lock:
            if self._added_at(key) <= called_at:
                self._allocator.delete(key)

    def keys_of(self, sandbox: str, interface: str) -> list[AttachmentKey]:
        """Return the keys of an interface's attachments, on any network."""
        return [
            each.key
            for each in self._allocator.attachments()
            if each.key[1:] == (sandbox, interface)
        ]

    def collect(self, network: str, valid: Collection[tuple[str, str]], called_at: float) -> None:
        """Delete the network's attachments that are not in `valid`, for a CNI GC.

        The runtime made its list before the call, so the list may lack a starting sandbox.
        """
        with self._pool.lock:
            for attachment, since in self._allocator.attachments().items():
                key = attachment.key
                if attachment.network != network or key[1:] in valid or key in self._adding:
                    continue
                is_young = self._clock() - since < self._young_for
                if not (is_young and gc.has_live_netns(attachment)):
                    self.delete(key, called_at)

    def _added_at(self, key: AttachmentKey) -> float:
        if key in self._last_added:
            return self._last_added[key]
        times = (self._pool.entries[address].since or 0 for address in self._pool.addresses_of(key))
        return max(times, default=0)

    def _record_add(self, key: AttachmentKey, called_at: float) -> None:
        self._last_added[key] = max(called_at, self._added_at(key))
        if len(self._last_added) > 2 * (len(self._pool.entries) + len(self._adding)):
            self._last_added = {
                key: at
                for key, at in self._last_added.items()
                if key in self._adding or self._pool.addresses_of(key)
            }
