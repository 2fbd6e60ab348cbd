"""Joins a recording with other evidence. Its dates are finer, so it wins unless it is outdated."""

import dataclasses
from collections.abc import Iterator, Sequence
from datetime import datetime

from unstall.model.event import Event
from unstall.model.meta import Origin, Ref, Resource
from unstall.model.pod import Pod
from unstall.model.snapshot import PastPod, Snapshot
from unstall.sources import merge, namesakes, timestamps
from unstall.sources.snapshot_builder import SnapshotBuilder


def combine(recorded: Snapshot, others: SnapshotBuilder, now: datetime | None) -> Snapshot:
    """Return the replayed snapshot with the evidence of the other files merged in."""
    if others.is_empty:
        return recorded
    newer = {
        ref
        for ref, resource in others.whole_objects.items()
        if (timestamps.newest(timestamps.moments_in(resource)) or recorded.now) > recorded.now
    }
    seen = {past.pod.metadata.uid for past in recorded.history}
    for ref in recorded.objects.keys() & others.whole_objects.keys():
        copies = [recorded.objects[ref], others.whole_objects[ref]]
        # What the recording saw of the dump's own object shows how the two are related.
        if (uid := copies[1].metadata.uid) != copies[0].metadata.uid and uid not in seen:
            for unread in namesakes.hidden_failure(copies[ref in newer], copies):
                others.add(unread)
    # The builder needs these to tell which pod a paste is about.
    for ref, resource in recorded.objects.items():
        if ref not in newer:
            others.whole_objects[ref] = resource
    for coverage in recorded.coverage:
        others.add(coverage)
    for unread in recorded.unread:
        others.add(unread)
    others.witnessed.append(recorded.now)
    joined = others.snapshot(now)

    objects = {
        ref: resource
        for ref, resource in joined.objects.items()
        if ref in recorded.objects or ref in newer or resource.metadata.uid not in seen
    }
    events = dict(joined.events)
    for ref, own in recorded.events.items():
        events[ref] = _joined_events(own, events.get(ref, ()))
    history = list(_history(recorded, objects, joined.now))
    return dataclasses.replace(
        joined,
        objects=objects,
        events=events,
        history=history,
        history_gaps=recorded.history_gaps,
        milestones=recorded.milestones,
    )


def _history(recorded: Snapshot, objects: dict[Ref, Resource], now: datetime) -> Iterator[PastPod]:
    """Yield the recorded starts, and those that the other evidence adds or continues."""
    pods = {
        pod.metadata.uid or ref: pod
        for ref, pod in objects.items()
        if isinstance(pod, Pod) and pod.origin is not Origin.MENTION
    }
    for past in recorded.history:
        latest = pods.pop(past.pod.metadata.uid, None)
        unfinished = past.time == recorded.now and not past.gone
        yield PastPod(latest, now) if latest and unfinished else past
    yield from (PastPod(pod, now) for pod in pods.values())


def _joined_events(recorded: Sequence[Event], others: Sequence[Event]) -> Sequence[Event]:
    """Merge two lists of events by their wording, since the two date an event differently."""
    if not others:
        return recorded

    def wording(event: Event) -> tuple[str, str]:
        return event.reason, " ".join(event.message.split())

    counts = {wording(event): event.count for event in sorted(recorded, key=lambda e: e.count)}
    news = [event for event in others if event.count > counts.get(wording(event), 0)]
    outdated = set(map(wording, news))
    return merge.in_time_order([*(e for e in recorded if wording(e) not in outdated), *news])
