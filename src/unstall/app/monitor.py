"""Keeps the Prometheus metrics of `unstall record` up to date."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from time import monotonic

from unstall.analysis.cluster import ClusterView
from unstall.causes import engine, scope
from unstall.model.errors import UsageError
from unstall.model.snapshot import PastPod
from unstall.model.target import Target
from unstall.model.timeline import State
from unstall.model.watch import Gap, Synced, Update, WatchDenied
from unstall.profiles.selection import was_watched
from unstall.report.metrics import RecorderMetrics
from unstall.sources.store import Store
from unstall.timeline import build, current_stage
from unstall.timeline.pod_events import PodEvents

_DIAGNOSIS_SECONDS = 3.0
_REST_PER_WORK = 10  # so that diagnosing a large cluster takes under a tenth of the time


class Monitor:
    """Feeds the metrics from a store of its own: start times, gaps, and stalled pods by cause."""

    def __init__(self, metrics: RecorderMetrics, target: Target, slow: float) -> None:
        self.metrics = metrics
        self._target = target
        self._slow = slow
        self._store = Store()
        self._denied: set[str] = set()
        self._diagnose_at = 0.0

    def apply(self, updates: Sequence[Update]) -> None:
        """Store the updates, and count the starts that they end and the gaps among them."""
        for update in updates:
            if past := self._store.apply(update):
                self._observe_start(past)
            elif isinstance(update, Gap):
                self.metrics.count_gap(update.kind)
            elif isinstance(update, WatchDenied):
                self._denied.add(update.kind)
            elif isinstance(update, Synced):
                self._denied.discard(update.kind)
        if updates:
            self.metrics.note_update()

    def refresh(self, now: datetime, open_gaps: Sequence[Gap]) -> None:
        """Set the gauges of unwatched kinds and, every few seconds, of stalled pods."""
        broken = {gap.kind for gap in open_gaps}
        self.metrics.set_blind(self._denied | broken)
        # While pods are out of sight, each one that was starting would come to look stuck.
        if (began := monotonic()) >= self._diagnose_at and "Pod" not in broken:
            self.metrics.set_stalled(self._count_stalled(now))
            self._diagnose_at = began + max(
                _DIAGNOSIS_SECONDS, _REST_PER_WORK * (monotonic() - began)
            )

    def _observe_start(self, past: PastPod) -> None:
        pod = past.pod
        if past.gone or not was_watched(pod.metadata.creation_timestamp):
            return
        events = self._store.events_about(pod.ref)
        own = [event for event in events if event.about_uid in (pod.metadata.uid, "")]
        timeline = build.build(pod, PodEvents(pod, own), past.time)
        if timeline.state in (State.READY, State.COMPLETED):
            self.metrics.observe_start(timeline)

    def _count_stalled(self, now: datetime) -> Counter[str]:
        """Count the target's unready pods by their active cause. Ready pods are only evidence."""
        view = ClusterView(self._store.snapshot(now, live=True), self._slow)
        try:
            pods = scope.select(view, self._target).pods
        except UsageError:
            return Counter()  # the target has been deleted
        unready = [pod for pod in pods if not current_stage.is_ready(pod)]
        stalls = engine.diagnose_all(view, scope.Scope(self._target, unready, [])).stalls
        return Counter(
            stall.diagnosis.cause
            for stall in stalls
            if stall.diagnosis.active and stall.subject.kind == "Pod"
        )
