"""Follows a target until it is ready, cannot become so, or the time is up."""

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
from unstall.app.following import Following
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
_SECOND_LOOK = 1.0
# Seconds that the first listing gets, however short the time-out.
_SHORTEST_START = 3.0
# Seconds past the time-out for the last read: if nothing else is heard, and if the watches are.
_OVERTIME, _LONGEST_OVERTIME = 3.0, 10.0

_UNLISTED = "the cluster had not listed the target"

_Explain = Callable[..., Report]


def wait(
    connection: Connection,
    target: Target,
    *,
    timeout: float = 0,
    slow: float = SLOW,
    ignore: Collection[str] = (),
    kubectl_flags: str = "",
    stopped: Callable[[], bool] = lambda: False,
) -> Iterator[Progress]:
    """Yields the progress a few times a second, and last its outcome. `timeout` 0 is for ever."""
    if target.kind in ("CronJob", "Node"):
        raise UsageError(f"a {target.kind} has no rollout to wait for; name a workload or a pod")
    judge = partial(explain, slow=slow, ignore=ignore, kubectl_flags=kubectl_flags)
    with Following(connection, target) as following:
        waiter = _Waiter(connection, following, judge, stopped)
        yield from waiter.until(timeout or math.inf)


class _Waiter:
    """Nothing here blocks on the network, so deadlines and signals hold whatever that does."""

    def __init__(
        self,
        connection: Connection,
        following: Following,
        judge: _Explain,
        stopped: Callable[[], bool],
    ) -> None:
        self._connection, self._following = connection, following
        self._judge, self._stopped = judge, stopped
        self._began = time.monotonic()
        self._hopeful_at = 0.0
        self._restart_seen_at: datetime | None = None

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._began

    def until(self, timeout: float) -> Iterator[Progress]:
        following = self._following
        while not following.listed and self._elapsed < max(timeout, _SHORTEST_START):
            if not self._pause(_TICK):
                yield self._interrupted()
                return
        self._hopeful_at = self._elapsed
        while following.listed:
            asked = self._elapsed
            progress = self._look()
            pause = max(_TICK, (self._elapsed - asked) / _BUSY_SHARE)
            yield progress
            if progress.outcome is not WaitOutcome.WAITING:
                return
            if asked >= timeout or not self._pause(min(pause, timeout - self._elapsed)):
                break
        yield self._interrupted() if self._stopped() else self._at_time_out()

    def _pause(self, seconds: float) -> bool:
        """Takes in what the watches report. False if it was told to stop."""
        end = self._elapsed + seconds
        try:
            while not self._stopped() and (left := end - self._elapsed) > 0:
                self._following.absorb(min(left, _TICK))
        except UnstallError:
            if not self._stopped():  # Ctrl-C also ends a login plugin, which is no failure
                raise
        return not self._stopped()

    def _look(self, *, last: bool = False) -> Progress:
        following = self._following
        progress = self._progress(following.snapshot(), last=last)
        if why := following.out_of_touch():
            # What we hold may be out of date, so it can neither pass nor fail the rollout.
            progress = _out_of_touch(progress, why, WaitOutcome.WAITING)
        since = self._restart_seen_at
        if progress.outcome is WaitOutcome.READY and since and not following.heard_since(since):
            # Time alone shows that a container stayed up, so the watches must have been alive.
            progress = replace(progress, outcome=WaitOutcome.WAITING)
        if progress.outcome is not WaitOutcome.HOPELESS:
            self._hopeful_at = progress.elapsed
        elif progress.elapsed - self._hopeful_at < _SECOND_LOOK:
            return replace(progress, outcome=WaitOutcome.WAITING)
        return progress

    def _progress(
        self, snapshot: Snapshot, *, last: bool = False, overdue: bool = False
    ) -> Progress:
        """The `last` look of a wait reports even an error that is young enough to pass."""
        target, elapsed = self._following.target, self._elapsed
        aim = rollout_status.of(ClusterView(snapshot, SLOW), target)
        # A fault in the spec is as final in a pod's first second as later.
        report = self._judge(aim.snapshot, aim.target, grace=0)
        began = snapshot.now - timedelta(seconds=elapsed)
        if aim.has_only_restarted:
            self._restart_seen_at = snapshot.now
        if aim.standing.done:
            hidden = any(unread.needed for unread in snapshot.unread)
            outcome = WaitOutcome.NO_VERDICT if hidden else WaitOutcome.READY
        elif aim.standing.failed or any(
            rollout_status.is_unrecoverable(finding, snapshot, since=began)
            for finding in report.findings
        ):
            outcome = WaitOutcome.HOPELESS
        else:
            outcome = WaitOutcome.TIMED_OUT if overdue else WaitOutcome.WAITING
        if outcome is WaitOutcome.TIMED_OUT:  # whatever is still starting has now taken too long
            report = self._judge(aim.snapshot, aim.target, slow=0, grace=0)
            report = replace(report, findings=tuple(f for f in report.findings if f.active))
        elif outcome is not WaitOutcome.HOPELESS and report.findings and not last:
            report = self._judge(aim.snapshot, aim.target)
        stages = Counter(context.timeline.stage for context in aim.starting)
        return Progress(
            outcome=outcome,
            elapsed=elapsed,
            detail=aim.standing.detail,
            stages={stage: stages[stage] for stage in Stage if stage in stages},
            # What `why` cannot tell about a pod that is not ready is simply waited for.
            report=replace(report, unread=tuple(snapshot.unread)),
        )

    def _interrupted(self) -> Progress:
        if self._following.listed:
            return replace(self._look(last=True), outcome=WaitOutcome.INTERRUPTED)
        nothing = self._judge(Snapshot(now=datetime.now(UTC), live=True))
        return Progress(
            outcome=WaitOutcome.INTERRUPTED,
            elapsed=self._elapsed,
            detail=_UNLISTED,
            stages={},
            report=replace(nothing, unread=(Unread("the target", self._following.delay),)),
        )

    def _at_time_out(self) -> Progress:
        """A silent watch looks like a stuck rollout, so the verdict needs word from after now."""
        following = self._following
        if not following.opened:
            raise ClusterError(f"the time was up, and {_UNLISTED}: {following.delay}")
        due, began = following.now(), self._elapsed
        reading = in_background(self._read_afresh)
        while not reading.done() or reading.exception():
            heard = following.heard_since(due)
            settled = reading.done() and (heard or following.out_of_touch())
            if settled or self._elapsed - began >= (_LONGEST_OVERTIME if heard else _OVERTIME):
                return self._by_the_watches(heard=heard, reading=reading)
            if not self._pause(_TICK / 4):
                return self._interrupted()
        return self._progress(reading.result(), overdue=True)

    def _read_afresh(self) -> Snapshot:
        """Asks as `why` would, on new connections. The watches hold no claims or neighbours."""
        following = self._following
        snapshot, _ = evidence.from_cluster(self._connection, following.target, slow=0)
        return following.weighed(snapshot)

    def _by_the_watches(self, *, heard: bool, reading: futures.Future[Snapshot]) -> Progress:
        following = self._following
        failure = reading.exception() if reading.done() else None
        if failure and not isinstance(failure, UnstallError):
            raise failure
        if not following.listed:
            raise ClusterError(f"the time was up, and {_UNLISTED}: {failure or following.delay}")
        progress = self._progress(following.snapshot(), overdue=heard)
        if heard:
            return progress
        why = following.out_of_touch() or str(
            failure or "the link to the cluster has fallen silent"
        )
        return _out_of_touch(progress, why, WaitOutcome.NO_VERDICT)


def _out_of_touch(progress: Progress, why: str, outcome: WaitOutcome) -> Progress:
    report = progress.report
    return replace(
        progress,
        outcome=outcome,
        detail=f"out of touch with the cluster; last seen: {progress.detail}",
        report=replace(report, unread=(Unread("the latest changes", why), *report.unread)),
    )
