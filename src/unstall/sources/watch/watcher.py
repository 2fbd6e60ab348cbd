"""Lists and watches one kind through any fault, and reports where changes may be missing."""

from datetime import datetime

from unstall.kube import retry
from unstall.kube.client import Client, Response
from unstall.kube.errors import ApiError
from unstall.kube.reflector import Reflector, precedes
from unstall.kube.transport import Stream
from unstall.model.errors import UnstallError
from unstall.model.kinds import KINDS
from unstall.model.watch import Gap, Synced, Update, WatchDenied
from unstall.sources.cluster.query import Query
from unstall.sources.watch.clock import LATE, ArrivalClock
from unstall.sources.watch.deltas import DeltaTracker, ListedObject
from unstall.sources.watch.queue import UpdateQueue

# The version is too old, or too new, or the line that follows it cannot be read.
_NEEDS_RELIST = (410, 504, 200)

# Only its end shows that a quiet watch is alive, so an urgent one is renewed this often. It counts
# as dead once that end is overdue by a grace, which grows while the server is slow to answer.
_URGENT_SECONDS = 3
_SHORTEST_GRACE, _LONGEST_GRACE = 2.0, 30.0

_EXPIRED = "the watch had expired"
_SLOW_SERVER = "the API server was slow to renew the watch"
_SLOW_READER = "changes came faster than they were handled"
_PAUSED = "this process was suspended or short of CPU"


class WatchHealth:
    """Tracks one watch's failures, and tells whether they amount to a gap or a denial."""

    def __init__(self, kind: str) -> None:
        self.heard: datetime | None = None  # when the watch was last known to be up to date
        self.why = ""  # it has been out of date since then; empty if it has not
        self.refused = False  # whether the last attempt was
        self._kind = kind
        self._is_denied = False
        self._denied_since: datetime | None = None

    def gap(self, now: datetime) -> Gap | None:
        """Return the gap up to now, if the watch is out of date."""
        since, why = self.heard, self.why
        return Gap(now, since, self._kind, why) if since and why else None

    def recover(self, now: datetime) -> Gap | None:
        """Note that the watch is up to date, and return the gap that this ends."""
        gap = self.gap(now)
        self.why, self.heard, self._denied_since = "", now, None
        self.refused = self._is_denied = False
        return gap

    def fail(self, error: UnstallError, now: datetime) -> WatchDenied | None:
        """Note a failed attempt. Return a denial, once, when it is sure that the kind is lost."""
        expired = isinstance(error, ApiError) and error.code == 410
        # A quiet kind's version ages until it expires. The listing shows if anything was missed.
        if self.heard and (not expired or now - self.heard > LATE):
            self.why = self.why or str(error)
        self.refused = retry.is_refusal(error)
        if self.heard and not self.refused:
            self._denied_since = None
            return None
        self._denied_since = self._denied_since or now
        lasts = (now - self._denied_since).total_seconds() >= retry.LASTING
        sure = lasts or (self.refused and not self.heard)
        if self._is_denied or not sure:
            return None
        self._is_denied = True
        return WatchDenied(now, self._kind, str(error))


class Watcher(Reflector):
    """A reflector that queues one kind's changes, its gaps and its denial.

    While one thread runs it, others may only `stop` it or ask its `health` for a gap.
    """

    def __init__(
        self,
        client: Client,
        query: Query,
        clock: ArrivalClock,
        queue: UpdateQueue,
        *,
        urgent: bool = False,
    ) -> None:
        super().__init__(client, KINDS[query.kind].path(query.namespace), optional=True)
        self.query = query
        self.health = WatchHealth(query.kind)
        self._clock, self._queue = clock, queue
        self._deltas = DeltaTracker(query.kind)
        self._urgent, self._grace = urgent, _SHORTEST_GRACE
        self._late_until = ""  # the newest version that is known to arrive late
        self._checked = clock.now()  # when that was last known to be so

    def peek(self) -> Response[None]:
        """Ask for the kind's present resource version and the server's time.

        Only the name is selected, since rights may hang on it. Other selectors cost a scan.
        """
        return self._client.peek(self._path, Query(self.query.kind, name=self.query.name).selectors)

    def _resumable_version(self) -> str:
        return self._deltas.version if self.health.heard else ""

    def _resume(self, version: str) -> Stream:
        health, heard = self.health, self.health.heard
        assert heard  # or no version is resumable
        # A server turns down an old version in the stream itself, so only a line or a clean end
        # shows that an outage is over. A brief watch soon gives one or the other.
        stream = self._watch(version, current_at=heard, brief=bool(health.why))
        if not health.why and self._checked - heard > LATE:
            self._queue.put([Gap(self._checked, heard, self.query.kind, _SLOW_SERVER)])
        return stream

    def _list_and_watch(self) -> Stream:
        """List, open the watch, and only then report the listing, which alone would go stale."""
        if self.health.refused:  # perhaps only the watch is, and a listing would be wasted
            self._client.watch(self._path, self.query.selectors, self.peek().version).close()
        asked = self._clock.now()
        listing = self._client.list(
            self._path, self._deltas.read_page, self.query.selectors, page_size=self.query.page_size
        )
        stream = self._watch(listing.version, current_at=asked)
        self._report_listing(listing)
        return stream

    def _watch(self, version: str, *, current_at: datetime, brief: bool = False) -> Stream:
        if self._urgent:
            stream = self._open_urgently(version, 1 if brief else _URGENT_SECONDS)
        else:
            stream = self._open(self.query.selectors, version, seconds=1 if brief else 0)
        self._checked = self._clock.now()
        if self.health.why or self._checked - current_at > LATE:
            self._mark_backlog(version)
        return stream

    def _open_urgently(self, version: str, seconds: int) -> Stream:
        asked = self._clock.now()
        try:
            return self._open(self.query.selectors, version, seconds=seconds, grace=self._grace)
        finally:
            took = (self._clock.now() - asked).total_seconds()
            self._grace = min(_SHORTEST_GRACE + took, _LONGEST_GRACE)

    def _report_listing(self, listing: Response[list[ListedObject]]) -> None:
        query, health, now = self.query, self.health, self._checked
        changes = self._deltas.reconcile(listing.content, listing.version, now)
        if health.heard and (changes or now - health.heard > LATE):
            health.why = health.why or _EXPIRED
        gap = health.recover(now)
        synced = Synced(now, query.kind, query.namespace, any(query.selectors.values()))
        self._queue.put([*filter(None, [gap]), *changes, synced])

    def _on_open(self) -> None:
        self._report_if_late(self._checked, _SLOW_READER)

    def _on_lines(self, lines: list[bytes]) -> None:
        arrival = self._arrival()
        replaying = self._report(lines, arrival)
        # New changes wait behind a backlog, as they do behind a full queue.
        self._report_if_late(self._checked if replaying else arrival, _SLOW_READER)

    def _on_expiry(self) -> None:
        if gap := self.health.recover(self._arrival()):
            self._queue.put([gap])

    def _arrival(self) -> datetime:
        """Return the time for what was just read, and report a gap if the process had paused."""
        now = self._clock.now()
        since = self._clock.paused_since(now)
        if since is None or self._checked > since + LATE:
            return now
        self._report_if_late(since, _PAUSED)
        return self._clock.now()

    def _report(self, lines: list[bytes], arrival: datetime) -> bool:
        """Queue the changes in these lines, and return whether they end within a backlog."""
        updates: list[Update] = []
        replaying = False
        try:
            for line in lines:
                change = self._deltas.read_line(line, arrival, late_until=self._late_until)
                if gap := self.health.recover(arrival):
                    updates.append(gap)
                if change:
                    updates.append(change)
                    replaying = change.listed
        finally:  # the tracker has moved past the lines before a bad one
            self._queue.put(updates)
        return replaying

    def _report_if_late(self, since: datetime, why: str) -> None:
        """Report a gap and mark the backlog, if changes may have waited long since then."""
        now = self._clock.now()
        if now - since > LATE:
            self._queue.put([Gap(now, since, self.query.kind, why)])
            self._mark_backlog(self._deltas.version)

    def _mark_backlog(self, reached: str) -> None:
        """Count changes up to the present version as late. A watch does not say where they end."""
        self._late_until = self.peek().version
        self._checked = self._clock.now()
        if precedes(self._late_until, reached):
            raise ApiError(410, b"the cluster has gone back to an earlier state")

    def _on_failure(self, error: Exception) -> None:
        if not isinstance(error, UnstallError):  # a briefly missing token file is a UsageError
            self._queue.fail(error)
            self.stop()
            return
        denied = self.health.fail(error, self._clock.now())
        if denied or (isinstance(error, ApiError) and error.code in _NEEDS_RELIST):
            self._deltas.version = ""
        if denied:
            self._queue.put([denied])
