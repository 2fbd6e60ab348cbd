"""Follows a feed from a test."""

import time

from unstall.model.watch import Gap, WatchEvent
from unstall.sources.store import Store


class Follower:
    """Keeps all that it takes, and a store that it feeds."""

    def __init__(self, feed):
        self.feed, self.updates, self.store = feed, [], Store()

    def take(self, timeout=0.05):
        for update in self.feed.take(timeout):
            self.updates.append(update)
            self.store.apply(update)

    def until(self, probe):
        deadline = time.monotonic() + 60
        while not (result := probe()):
            assert time.monotonic() < deadline, self.updates[-20:]
            self.take()
        return result

    def sync(self):
        self.until(lambda: self.feed.synced)
        return self

    def of(self, type_, kind=None):
        found = (each for each in self.updates if isinstance(each, type_))
        return [each for each in found if kind in (None, _kind(each))]

    def changes(self, obj):
        return [each for each in self.of(WatchEvent) if each.uid == obj["metadata"]["uid"]]

    def sees(self, obj):
        """Waits for the first change to an object, and returns it."""
        return self.until(lambda: self.changes(obj))[0]

    def gaps(self, kind=None):
        """Without those that a busy test machine can cause at any time."""
        return [gap for gap in self.of(Gap, kind) if not any(w in gap.why for w in _BUSY)]

    def names(self, kind):
        return {ref.name for ref in self.store.objects if ref.kind == kind}


_BUSY = ("short of CPU", "faster than", "slow to renew")


def _kind(update):
    return getattr(update.item, "kind", "Event") if isinstance(update, WatchEvent) else update.kind
