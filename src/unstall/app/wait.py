"""Runs `unstall wait`: watches a target until it is ready, cannot become so, or time is up."""

import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from concurrent import futures
from datetime import UTC, datetime, timedelta
from functools import partial

from msgspec.structs import replace

from unstall.analysis.cluster import SLOW, ClusterView
from unstall.app import evidence
from unstall.app.explain import explain
from unstall.app.target_cache import TargetCache
from unstall.causes import rollout_status
from unstall.kube.background import in_background
from unstall.kube.config import Connection
from unstall.model.errors import ClusterError, UnstallError, UsageError
from unstall.model.finding import Report
from unstall.model.progress import Progress, WaitOutcome
from unstall.model.snapshot import Snapshot, Unread
from unstall.model.target import Target
from unstall.model.timeline import Stage

_TICK = 0.2
# On a large target, judging takes at most this share of the time.
_BUSY_SHARE = 0.25
# Each kind has its own watch, so for a moment a repair can be seen in one and not in another.
_CONFIRM_SECONDS = 1.0
# Seconds that the first listing gets, however short the time-out.
_SHORTEST_START = 3.0
# Seconds past the time-out for the last read: if nothing else is heard, and if the watches are.
_OVERTIME, _LONGEST_OVERTIME = 3.0, 10.0
# Seconds until what holds the target up is first read, and the most between two such reads.
_FIRST_READ, _READ_PERIOD = 3.0, 30.0

_UNLISTED = "the cluster had not listed the target"

_Explain = Callable[..., Report]


def wait(
    connection: Connection,
    target: Target,
    *,
    timeout: float = 0,
    logs: bool = True,
    slow: float = SLOW,
    ignore: Collection[str] = (),
    kubectl_flags: str = "",
    stopped: Callable[[], bool] = lambda: False,
) -> Iterator[Progress]:
    """Yield the progress a few times a second, and last the outcome. `timeout` 0 waits for ever."""
    if target.kind in ("CronJob", "Node"):
        raise UsageError(f"a {target.kind} has no rollout to wait for; name a workload or a pod")
    explain_snapshot = partial(explain, slow=slow, ignore=ignore, kubectl_flags=kubectl_flags)
    with TargetCache(connection, target) as cache:
        read = partial(evidence.from_cluster, connection, logs=logs, slow=0)
        waiter = _Waiter(read, cache, explain_snapshot, stopped)
        yield from waiter.run(timeout or math.inf)


class _Waiter:
    """The loop of a wait. It never blocks on the network, so deadlines and signals always hold."""

    def __init__(
        self,
        read: Callable[[Target], tuple[Snapshot, Target]],
        cache: TargetCache,
        explain_snapshot: _Explain,
        stopped: Callable[[], bool],
    ) -> None:
        self._read, self._cache = read, cache
        self._explain, self._stopped = explain_snapshot, stopped
        self._began = time.monotonic()
        self._hopeful_at = 0.0
        self._restart_seen_at: datetime | None = None
        self._reading: futures.Future[Snapshot] | None = None  # of what holds the target up
        self._read_at = _FIRST_READ  # when that began, or when the next is due
        self._was_hopeless = False  # by the last such read

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._began

    def run(self, timeout: float) -> Iterator[Progress]:
        cache = self._cache
        while not cache.has_synced and self._elapsed < max(timeout, _SHORTEST_START):
            if not self._pause(_TICK):
                yield self._on_interrupt()
                return
        self._hopeful_at = self._elapsed
        while cache.has_synced:
            asked = self._elapsed
            progress = self._evaluate()
            pause = max(_TICK, (self._elapsed - asked) / _BUSY_SHARE)
            if progress.outcome is WaitOutcome.HOPELESS:
                progress = self._explained(progress)
            elif progress.outcome is WaitOutcome.WAITING and progress.report.active:
                progress = self._with_roots(progress)
            yield progress
            if progress.outcome is not WaitOutcome.WAITING:
                return
            if asked >= timeout or not self._pause(min(pause, timeout - self._elapsed)):
                break
        yield self._on_interrupt() if self._stopped() else self._on_timeout()

    def _pause(self, seconds: float) -> bool:
        """Poll the cache for this long. Return False if the wait was told to stop."""
        end = self._elapsed + seconds
        try:
            while not self._stopped() and (left := end - self._elapsed) > 0:
                self._cache.poll(min(left, _TICK))
        except UnstallError:
            if not self._stopped():  # Ctrl-C also ends a login plugin, which is no failure
                raise
        return not self._stopped()

    def _evaluate(self, *, last: bool = False) -> Progress:
        """Judge the cache. A stale cache decides nothing, and a hopeless state must last."""
        cache = self._cache
        progress = self._progress(cache.snapshot(), last=last)
        if why := cache.why_stale():
            # What we hold may be out of date, so it can neither pass nor fail the rollout.
            progress = _mark_stale(progress, why, WaitOutcome.WAITING)
        since = self._restart_seen_at
        if progress.outcome is WaitOutcome.READY and since and not cache.heard_since(since):
            # Time alone shows that a container stayed up, so the watches must have been alive.
            progress = replace(progress, outcome=WaitOutcome.WAITING)
        if progress.outcome is not WaitOutcome.HOPELESS:
            self._hopeful_at = progress.elapsed
        elif progress.elapsed - self._hopeful_at < _CONFIRM_SECONDS:
            return replace(progress, outcome=WaitOutcome.WAITING)
        return progress

    def _progress(
        self, snapshot: Snapshot, *, last: bool = False, overdue: bool = False
    ) -> Progress:
        """Judge a snapshot. With `last`, report even an error that is young enough to pass."""
        target, elapsed = self._cache.target, self._elapsed
        goal = rollout_status.assess(ClusterView(snapshot, SLOW), target)
        # A fault in the spec is as final in a pod's first second as later.
        report = self._explain(goal.snapshot, goal.target, grace=0)
        began = snapshot.now - timedelta(seconds=elapsed)
        if goal.has_only_restarted:
            self._restart_seen_at = snapshot.now
        if goal.status.done:
            hidden = any(unread.needed for unread in snapshot.unread)
            outcome = WaitOutcome.NO_VERDICT if hidden else WaitOutcome.READY
        elif goal.status.failed or rollout_status.is_hopeless(report.findings, goal, since=began):
            outcome = WaitOutcome.HOPELESS
        else:
            outcome = WaitOutcome.TIMED_OUT if overdue else WaitOutcome.WAITING
        if outcome is WaitOutcome.TIMED_OUT:  # whatever is still starting has now taken too long
            report = self._explain(goal.snapshot, goal.target, slow=0, grace=0)
            report = replace(report, findings=tuple(f for f in report.findings if f.active))
        elif outcome is not WaitOutcome.HOPELESS and report.findings and not last:
            report = self._explain(goal.snapshot, goal.target)
        stages = Counter(context.timeline.stage for context in goal.starting)
        return Progress(
            outcome=outcome,
            elapsed=elapsed,
            detail=goal.status.detail,
            stages={stage: stages[stage] for stage in Stage if stage in stages},
            # What `why` cannot tell about a pod that is not ready is simply waited for.
            report=replace(report, unread=tuple(snapshot.unread)),
        )

    def _with_roots(self, progress: Progress) -> Progress:
        """Now and then, read what holds the target up, which the watches do not show.

        Returns the progress from such a read once one has come in. It is hopeless only if the read
        before it was too.
        """
        reading = self._reading
        if reading is None and self._elapsed >= self._read_at:
            self._reading, self._read_at = in_background(self._read_afresh), self._elapsed
        if reading is None or not reading.done():
            return progress
        took, self._reading = self._elapsed - self._read_at, None
        failed = isinstance(reading.exception(), UnstallError)
        fresh = progress if failed else self._progress(reading.result())
        was_hopeless, self._was_hopeless = self._was_hopeless, fresh.outcome is WaitOutcome.HOPELESS
        pause = _FIRST_READ if self._was_hopeless else min(self._elapsed / 2, _READ_PERIOD)
        self._read_at = self._elapsed + max(pause, took / _BUSY_SHARE)
        if was_hopeless and self._was_hopeless:
            return fresh
        return replace(progress, report=replace(fresh.report, unread=progress.report.unread))

    def _explained(self, hopeless: Progress) -> Progress:
        """Return the same outcome from a fresh read, which has the logs, if that comes in time."""
        reading, began = in_background(self._read_afresh), self._elapsed
        while not (reading.done() or self._stopped()) and self._elapsed - began < _OVERTIME:
            futures.wait([reading], _TICK / 4)
        if not reading.done() or isinstance(reading.exception(), UnstallError):
            return hopeless
        fresh = self._progress(reading.result())
        return fresh if fresh.outcome is WaitOutcome.HOPELESS else hopeless

    def _on_interrupt(self) -> Progress:
        if self._cache.has_synced:
            return replace(self._evaluate(last=True), outcome=WaitOutcome.INTERRUPTED)
        nothing = self._explain(Snapshot(now=datetime.now(UTC), live=True))
        return Progress(
            outcome=WaitOutcome.INTERRUPTED,
            elapsed=self._elapsed,
            detail=_UNLISTED,
            stages={},
            report=replace(nothing, unread=(Unread("the target", self._cache.why_unsynced),)),
        )

    def _on_timeout(self) -> Progress:
        """Return the final progress, from a fresh read or else from watches that prove alive.

        A silent watch looks like a stuck rollout, so the verdict needs word from after the
        deadline.
        """
        cache = self._cache
        if not cache.is_open:
            raise ClusterError(f"the time was up, and {_UNLISTED}: {cache.why_unsynced}")
        due, began = cache.now(), self._elapsed
        reading = in_background(self._read_afresh)
        while not reading.done() or reading.exception():
            heard = cache.heard_since(due)
            settled = reading.done() and (heard or cache.why_stale())
            if settled or self._elapsed - began >= (_LONGEST_OVERTIME if heard else _OVERTIME):
                return self._progress_from_cache(heard=heard, reading=reading)
            if not self._pause(_TICK / 4):
                return self._on_interrupt()
        return self._progress(reading.result(), overdue=True)

    def _read_afresh(self) -> Snapshot:
        """Read as `why` would, on new connections. The watches hold no logs or neighbours."""
        cache = self._cache
        snapshot, _ = self._read(cache.target)
        return cache.reclassify_unread(snapshot)

    def _progress_from_cache(self, *, heard: bool, reading: futures.Future[Snapshot]) -> Progress:
        """Return the final progress when the fresh read has failed or is late."""
        cache = self._cache
        failure = reading.exception() if reading.done() else None
        if failure and not isinstance(failure, UnstallError):
            raise failure
        if not cache.has_synced:
            raise ClusterError(f"the time was up, and {_UNLISTED}: {failure or cache.why_unsynced}")
        progress = self._progress(cache.snapshot(), overdue=heard)
        if heard:
            return progress
        why = cache.why_stale() or str(failure or "the link to the cluster has fallen silent")
        return _mark_stale(progress, why, WaitOutcome.NO_VERDICT)


def _mark_stale(progress: Progress, why: str, outcome: WaitOutcome) -> Progress:
    report = progress.report
    return replace(
        progress,
        outcome=outcome,
        detail=f"out of touch with the cluster; last seen: {progress.detail}",
        report=replace(report, unread=(Unread("the latest changes", why), *report.unread)),
    )
