"""The queue between the watches and whoever takes their updates."""

import threading
from collections.abc import Sequence

from unstall.model.watch import Update

# A batch is one read from a connection, which is mostly one change, or else one listing.
MOST_BATCHES = 20_000


class UpdateQueue:
    """A bounded, thread-safe queue of updates, with many producers and one consumer."""

    def __init__(self) -> None:
        self._updates: list[Update] = []
        self._batches = 0
        self._closed = False
        self._failure: Exception | None = None
        self._changed = threading.Condition()

    def put(self, batch: Sequence[Update]) -> None:
        """Add a batch. It waits for room, so that the backlog stays with the API server."""
        with self._changed:
            while self._batches >= MOST_BATCHES and not self._closed:
                self._changed.wait()
            if batch and not self._closed:
                self._updates += batch
                self._batches += 1
                self._changed.notify_all()

    def take(self, timeout: float) -> list[Update]:
        """Remove and return all updates, oldest first, waiting up to `timeout` for the first."""
        with self._changed:
            self._changed.wait_for(lambda: self._updates or self._closed or self._failure, timeout)
            if self._failure:
                raise self._failure
            taken, self._updates, self._batches = self._updates, [], 0
            self._changed.notify_all()
        # Threads stamp first and queue later. The sort is stable, so each kind keeps its order.
        taken.sort(key=lambda update: update.time)
        return taken

    def fail(self, error: Exception) -> None:
        """Make `take` raise a watcher's bug, since a dead thread would pass for a quiet cluster."""
        with self._changed:
            self._failure = error
            self._changed.notify_all()

    def close(self, last: Sequence[Update]) -> None:
        """Add the last updates, and drop any that are put later."""
        with self._changed:
            self._updates += last
            self._closed = True
            self._changed.notify_all()
