"""Keeps what a watch or a recording reports, and offers it as a snapshot like any other."""

from datetime import UTC, datetime
from typing import NamedTuple

from unstall.model.event import Event
from unstall.model.fleet_status import (
    BundleDeployment,
    GitRepo,
    ManagementCluster,
    Milestone,
    TracedBundle,
    TracedCluster,
    TracedGroup,
)
from unstall.model.meta import Ref, Resource
from unstall.model.pod import Pod
from unstall.model.snapshot import Coverage, PastPod, Snapshot, Unread
from unstall.model.watch import Synced, Update, WatchDenied, WatchEvent
from unstall.sources import arrivals
from unstall.sources.arrivals import DatedPod
from unstall.sources.interning import PodInterner
from unstall.sources.watch_gaps import WatchGaps

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class _TrackedStart(NamedTuple):
    dated: DatedPod
    over: bool


class Store:
    """Applies updates to a cache of objects and events, and makes snapshots of it.

    With `keep_history` it also keeps every pod's start and Fleet's milestones. Without, a deleted
    pod takes its events along, so memory follows the live pods.
    """

    def __init__(self, *, keep_history: bool = False) -> None:
        self.objects: dict[Ref, Resource] = {}
        self.latest: datetime | None = None
        self.gaps = WatchGaps(keep_all=keep_history)
        self._keep_history = keep_history
        self._events: dict[Ref, dict[str, Event]] = {}
        self._starts: dict[Ref, _TrackedStart] = {}
        self._history: dict[str, PastPod] = {}
        self._coverage: set[Coverage] = set()
        self._denied: dict[str, str] = {}
        self._interner = PodInterner()
        self._milestones = RolloutMilestones()

    def apply(self, update: Update) -> PastPod | None:
        """Apply an update. Return the pod whose start it ends, as ready, finished or deleted."""
        self.latest = max(update.time, self.latest or update.time)
        self.gaps.apply(update)
        match update:
            case WatchEvent(item=Pod() as pod):
                return self._change_pod(update, pod)
            case WatchEvent(item=Event() as event):
                self._change_event(update, event)
            case WatchEvent(item=Resource() as resource):
                self._change_other(update, resource)
            case Synced():
                self._denied.pop(update.kind, None)
                if not update.narrowed:
                    self._coverage.add(Coverage(update.kind, update.namespace))
            case WatchDenied():
                self._denied[update.kind] = update.why
        return None

    def events_about(self, ref: Ref) -> list[Event]:
        """Return the events about any object of this name, oldest first."""
        return sorted(self._events.get(ref, {}).values(), key=lambda e: e.last or _LONG_AGO)

    def snapshot(self, now: datetime, *, live: bool = False) -> Snapshot:
        """Return the present state, with the gaps and the denied kinds as unread."""
        starting = (start.dated.pod for start in self._starts.values() if not start.over)
        history = [*self._history.values(), *(PastPod(pod, now) for pod in starting)]
        denied = (
            Unread(f"{kind} objects", why, self.gaps.why_optional(kind))
            for kind, why in self._denied.items()
        )
        return Snapshot(
            now=now,
            live=live,
            objects=dict(self.objects),
            events={ref: self.events_about(ref) for ref in self._events},
            coverage=frozenset(self._coverage),
            unread=[*denied, *self.gaps.unread_for_present(live=live)],
            history=history if self._keep_history else (),
            history_gaps=self.gaps.unread_for_history() if self._keep_history else (),
            milestones=dict(self._milestones.by_ref),
        )

    def _change_pod(self, change: WatchEvent, pod: Pod) -> PastPod | None:
        ref = pod.ref
        before = self._starts.get(ref)
        if before and before.dated.pod.metadata.uid != pod.metadata.uid:
            if change.deleted:
                return None  # of an earlier pod of this name
            self._end(before, change.time, gone=True)
            before = None
        if change.deleted:
            self._starts.pop(ref, None)
            self._forget(ref)
            return self._end(before, change.time, gone=True) if before else None
        if self._keep_history:
            self._interner.apply(pod)
        dated = arrivals.date_change(change, pod, before and before.dated)
        self.objects[ref] = dated.pod
        over = before is not None and before.over
        leaving = pod.metadata.deletion_timestamp is not None
        through = pod.holds("Ready") or pod.has_ended
        self._starts[ref] = _TrackedStart(dated, over or leaving or bool(through))
        if over or not (leaving or through):
            return None
        # Once deletion begins, the status shows the stop and no longer the start.
        last = before if leaving and before else _TrackedStart(dated, over=False)
        return self._end(last, change.time, gone=leaving and not (through and before is None))

    def _end(self, start: _TrackedStart, time: datetime, *, gone: bool) -> PastPod | None:
        if start.over:
            return None
        past = PastPod(start.dated.pod, time, gone)
        if self._keep_history:
            self._history.setdefault(past.pod.metadata.uid, past)
        return past

    def _change_event(self, change: WatchEvent, event: Event) -> None:
        known = self._events.setdefault(event.about, {})
        if not change.deleted:
            arrival = None if change.listed else change.time
            known[change.uid] = arrivals.date_event(event, known.get(change.uid), arrival)
        elif not (self._keep_history or self._is_starting(event.about)):
            known.pop(change.uid, None)
        if not known:
            del self._events[event.about]

    def _change_other(self, change: WatchEvent, resource: Resource) -> None:
        if self._keep_history:
            self._milestones.apply(change, resource)
        if not change.deleted:
            self.objects[resource.ref] = resource
        else:
            self._forget(resource.ref)

    def _is_starting(self, ref: Ref) -> bool:
        """Whether it is a starting pod, whose expired events may be all that explains it."""
        return ref in self._starts and not self._starts[ref].over

    def _forget(self, ref: Ref) -> None:
        self.objects.pop(ref, None)
        if not self._keep_history:
            self._events.pop(ref, None)


class RolloutMilestones:
    """The versions of each Fleet object that differ in something which times a rollout."""

    def __init__(self) -> None:
        self.by_ref: dict[Ref, list[Milestone]] = {}

    def apply(self, change: WatchEvent, resource: Resource) -> None:
        """Keep a change if it is a deletion or alters the object's rollout state."""
        if (state := _rollout_state(resource)) is None and resource.ref not in self.by_ref:
            return
        earlier = self.by_ref.setdefault(resource.ref, [])
        if change.deleted:
            earlier.append(Milestone(change.time, None, change.listed))
        elif not earlier or _rollout_state(earlier[-1].item) != state:
            earlier.append(Milestone(change.time, resource, change.listed))


def _rollout_state(resource: Resource | None) -> object:
    match resource:
        case BundleDeployment():
            return resource.wanted_id, resource.is_installed, resource.is_ready
        case TracedBundle():
            return resource.metadata.generation, resource.metadata.labels, resource.spec
        case TracedGroup():
            return resource.metadata.labels, resource.spec
        case TracedCluster() | ManagementCluster():
            return resource.metadata.labels
        case GitRepo():
            return resource.status.commit
    return None
