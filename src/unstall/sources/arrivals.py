"""Dates what happens to a pod by when it arrives.

The API keeps whole seconds, from the clocks of several machines. A watcher sees each new date
within moments, so its own clock gives the same facts more finely, and from one clock. Such a date
has a fraction of a second, which is how a timeline knows its precision.
"""

from datetime import datetime, timedelta
from sys import intern
from typing import Any, NamedTuple

from msgspec.structs import replace

from unstall.model.event import Event
from unstall.model.meta import Condition
from unstall.model.pod import ContainerState, ContainerStatus, Pod
from unstall.model.timeline import FINE
from unstall.model.watch import WatchEvent

# The API rounds down to a second, and the watcher's clock may be two seconds off.
_NEW = timedelta(seconds=3)

_Dates = dict[tuple[str, datetime], datetime]


class DatedPod(NamedTuple):
    """A pod with the watcher's dates, and the API's date that each of them replaces."""

    pod: Pod
    # Fact, their date, our date, fact, and so on, which takes a third of a dict's memory.
    packed: tuple[Any, ...]

    @classmethod
    def of(cls, pod: Pod, dates: _Dates) -> "DatedPod":
        """Pack a pod with its dates."""
        return cls(pod, tuple([part for key, ours in dates.items() for part in (*key, ours)]))

    @property
    def dates(self) -> _Dates:
        """The watcher's dates, by the fact and the API's date."""
        parts = iter(self.packed)
        return {(fact, theirs): ours for fact, theirs, ours in zip(*[parts] * 3, strict=True)}


def date_change(change: WatchEvent, pod: Pod, before: DatedPod | None) -> DatedPod:
    """Date the pod of a watch event. What happened before the watch keeps the API's dates."""
    if change.arrivals:
        carried = {(fact, theirs): ours for fact, theirs, ours in change.arrivals}
        before = DatedPod.of(pod, carried | (before.dates if before else {}))
    # A pod that enters a watch by a new label or a binding has a past, as a listed one does.
    age = change.time - (pod.metadata.creation_timestamp or change.time)
    has_past = before is None and bool(pod.status.conditions) and age > _NEW
    return date_pod(pod, before, None if change.listed or has_past else change.time)


def date_pod(pod: Pod, before: DatedPod | None, arrival: datetime | None) -> DatedPod:
    """Replace each date that is new since `before` with `arrival`.

    `arrival` is None for a pod from a listing, whose new dates then stay the API's.
    """
    known = before.dates if before else {}
    dates: _Dates = {}
    fresh = arrival and (arrival if arrival.microsecond else arrival.replace(microsecond=1))

    def ours(fact: str, theirs: datetime | None) -> datetime | None:
        if theirs is None or theirs.year <= 1970:
            return theirs
        dates[fact, theirs] = known.get((fact, theirs)) or fresh or theirs
        return dates[fact, theirs]

    def condition(each: Condition) -> Condition:
        time = ours(intern(each.type + each.status), each.last_transition_time)
        return replace(each, last_transition_time=time)

    def state(name: str, each: ContainerState) -> ContainerState:
        if run := each.running:
            return replace(each, running=replace(run, started_at=ours(name, run.started_at)))
        if (end := each.terminated) is None:
            return each
        # A short run is first reported when it is over, and then only the API knows its length.
        seen_running = (name, end.started_at) in known
        finished = ours(intern(f"{name} ended"), end.finished_at)
        began = ours(name, end.started_at)
        if fresh and not seen_running and finished and end.started_at and end.finished_at:
            ran = end.finished_at - end.started_at
            began = dates[name, end.started_at] = (
                finished - ran if began == fresh else end.started_at
            )
        return replace(each, terminated=replace(end, started_at=began, finished_at=finished))

    def container(each: ContainerStatus) -> ContainerStatus:
        name = intern(f"container {each.name}")
        return replace(each, state=state(name, each.state), last_state=state(name, each.last_state))

    status = replace(
        pod.status,
        start_time=ours("accepted", pod.status.start_time),
        conditions=tuple(map(condition, pod.status.conditions)),
        init_container_statuses=tuple(map(container, pod.status.init_container_statuses)),
        container_statuses=tuple(map(container, pod.status.container_statuses)),
    )
    created = ours("created", pod.metadata.creation_timestamp)
    return DatedPod.of(
        replace(pod, metadata=replace(pod.metadata, creation_timestamp=created), status=status),
        dates,
    )


def date_event(event: Event, before: Event | None, arrival: datetime | None) -> Event:
    """Date an event's latest occurrence by its arrival, unless its count is that of `before`."""
    if before and before.count == event.count:
        return before
    if arrival is None:
        return event
    if before:
        return replace(event, first=before.first, last=arrival, precision=before.precision)
    if event.count > 1:
        return replace(event, last=arrival)
    return replace(event, first=arrival, last=arrival, precision=FINE)
