"""The watch cache behind `unstall wait`, which also knows how up to date it is."""

import dataclasses
from concurrent import futures
from datetime import datetime
from time import monotonic
from typing import Self

from unstall.causes import rollout_status
from unstall.kube.background import in_background
from unstall.kube.config import Connection
from unstall.kube.errors import NoAnswerError
from unstall.model.errors import ClusterError
from unstall.model.kinds import KINDS
from unstall.model.snapshot import Snapshot, Unread
from unstall.model.target import Target
from unstall.model.watch import Gap, Synced, Update, WatchDenied
from unstall.sources.store import Store
from unstall.sources.watch import Feed

# Seconds for which the kinds that only explain a stall may hold up the first verdict.
_SYNC_GRACE = 2.0
_MOST_ATTEMPTS = 3


class TargetCache:
    """A store of the target's objects, which watches keep current.

    Entering it logs in and starts the watches in the background. Only `poll` blocks; call `now`,
    `snapshot` and `why_stale` once it `is_open`. The required kinds are those that decide whether
    the target is ready. The others only explain a stall.
    """

    def __init__(self, connection: Connection, target: Target) -> None:
        self.target = target  # with its namespace, once opened
        self._connection = connection
        self._required_kinds = rollout_status.kinds_needed(target)
        self._store = Store()
        self._feed: Feed | None = None
        self._logged_in = False
        self._required_synced_at: float | None = None
        self._denied: dict[str, Unread] = {}
        self._last_gap: list[Unread] = []

    def __enter__(self) -> Self:
        self._opening = in_background(self._open)
        return self

    def __exit__(self, *_: object) -> None:
        self._opening.add_done_callback(_close)

    @property
    def is_open(self) -> bool:
        """Whether the watches have started."""
        return self._feed is not None

    @property
    def has_synced(self) -> bool:
        """Whether the required kinds are listed, and the others are too or have had their time."""
        if self._feed is None or self._required_synced_at is None:
            return False
        return self._feed.synced or monotonic() - self._required_synced_at >= _SYNC_GRACE

    @property
    def why_unsynced(self) -> str:
        """Why the target has yet to be listed."""
        return "no answer came in time" if self._logged_in else "the login had not finished"

    def now(self) -> datetime:
        """Return the time by the clock that stamps the updates."""
        return self._opening.result().now()

    def poll(self, seconds: float) -> None:
        """Wait up to `seconds` for updates, and store them. Raises if the target is unwatchable."""
        if not futures.wait([self._opening], seconds).done:
            return
        feed = self._feed = self._opening.result()
        self.target = feed.target
        for update in feed.take(seconds):
            self._apply(update)
        if self._required_synced_at is None and not feed.awaited & self._required_kinds:
            self._required_synced_at = monotonic()

    def snapshot(self) -> Snapshot:
        """Return the present state, with the denied kinds and the last gap as unread."""
        snapshot = self._store.snapshot(self.now(), live=True)
        unread = [*snapshot.unread, *self._denied.values(), *self._last_gap]
        return dataclasses.replace(snapshot, unread=unread)

    def why_stale(self) -> str:
        """Return why a required kind is out of date, or "" if none is known to be."""
        gaps = self._opening.result().open_gaps()
        return next((gap.why for gap in gaps if gap.kind in self._required_kinds), "")

    def heard_since(self, moment: datetime) -> bool:
        """Whether the watch of each required kind has shown since then that it is alive."""
        watched = self._required_kinds - self._denied.keys()
        return self.has_synced and self._opening.result().heard_since(moment, watched)

    def reclassify_unread(self, snapshot: Snapshot) -> Snapshot:
        """Return a snapshot that was read for `why`, with only required kinds counted as needed.

        Raises ClusterError if it lacks a required kind that the watches can see.
        """
        kinds = {KINDS[kind].plural: kind for kind in self._required_kinds}
        unread = []
        for each in snapshot.unread:
            kind = kinds.get(each.what, "")
            if kind and kind not in self._denied:
                raise ClusterError(each.why)
            unread.append(self._unread(each.what, each.why, kind))
        return dataclasses.replace(snapshot, unread=unread)

    def _unread(self, what: str, why: str, kind: str) -> Unread:
        """Return an entry that is needed only if the kind is a required one."""
        return Unread(
            what, why, "" if kind in self._required_kinds else "readiness does not depend on it"
        )

    def _apply(self, update: Update) -> None:
        if isinstance(update, WatchDenied):
            kind = update.kind
            # With a selector, what can be seen may still fail. A named target shows nothing.
            if kind in self._required_kinds and (self.target.kind or kind == "Pod"):
                raise ClusterError(f"cannot watch {kind} objects: {update.why}")
            self._denied[kind] = self._unread(f"{kind} objects", update.why, kind)
        elif isinstance(update, Gap):
            caught_up = "the watch caught up afterwards"
            self._last_gap = [Unread("changes as they happened", update.why, caught_up)]
        else:
            if isinstance(update, Synced):
                self._denied.pop(update.kind, None)
            self._store.apply(update)

    def _open(self) -> Feed:
        """Log in and start the feed. Retry if a server that has answered falls silent."""
        attempts = 0
        while True:
            feed = Feed(self._connection, self.target, urgent=self._required_kinds)
            self._logged_in, attempts = True, attempts + 1
            try:
                return feed.__enter__()
            except NoAnswerError:
                if not feed.answered or attempts == _MOST_ATTEMPTS:
                    raise


def _close(opening: futures.Future[Feed]) -> None:
    if not opening.exception():
        opening.result().__exit__()
