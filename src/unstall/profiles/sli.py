"""The pod start-up SLI of Kubernetes' SIG Scalability, for one pod."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from unstall.causes.pod_context import PodContext
from unstall.model.pod import ContainerStatus, Volume
from unstall.model.timeline import Bound, Span, Stage, State, Timeline
from unstall.systems.event_classes import EventClass
from unstall.timeline import transitions

_EXCLUDED = (Stage.IMAGE, Stage.INIT)


def sli_of(
    context: PodContext, timeline: Timeline, *, unfinished: bool
) -> tuple[float | None, Bound]:
    """Return the seconds from creation until every container started, less pulls and init
    containers.

    They are None for a pod that the SLI does not cover, or whose times are unknown.
    """
    from_creation = timeline.spans and timeline.spans[0].stage is Stage.SCHEDULING
    if not (from_creation and _is_eligible(context)):
        return None, Bound.MEASURED
    statuses = context.pod.status.container_statuses
    runs = [_first_run(context, status) for status in statuses]
    end = max(filter(None, runs)) if runs and all(runs) else None
    ran_unseen = statuses and all(r or s.restart_count for r, s in zip(runs, statuses, strict=True))
    if end is None and (ran_unseen or not unfinished):
        return None, Bound.MEASURED
    # No container starts after its pod is ready, whatever a skewed clock says.
    latest = max(map(_end_of, timeline.spans))
    until = min(end, latest) if end and timeline.state is State.READY else end or latest
    excluded = _before(until, (span for span in timeline.spans if span.stage in _EXCLUDED))
    doubtful = _before(until, (span for span in timeline.spans if Stage.IMAGE in span.includes))
    seconds = max((until - timeline.spans[0].start).total_seconds() - excluded, 0.0)
    if end is None:
        return max(seconds - doubtful, 0.0), Bound.AT_LEAST
    return seconds, Bound.AT_MOST if doubtful else Bound.MEASURED


def _end_of(span: Span) -> datetime:
    return span.start + timedelta(seconds=span.duration.seconds)


def _before(until: datetime, spans: Iterable[Span]) -> float:
    return sum(max((min(_end_of(s), until) - s.start).total_seconds(), 0) for s in spans)


def _is_eligible(context: PodContext) -> bool:
    """Whether the pod is stateless, and was placed without waiting for room."""
    pod = context.pod
    return (
        context.is_full_object
        and all(map(_is_stateless, pod.spec.volumes))
        and pod.holds("PodScheduled") is not False
        and not pod.status.nominated_node_name
        and not context.pod_events.of(EventClass.UNSCHEDULABLE, EventClass.SCALING_UP)
    )


def _is_stateless(volume: Volume) -> bool:
    sources = (volume.secret, volume.config_map, volume.downward_api, volume.empty_dir)
    # Every pod's service account token is a projected volume.
    return any(sources) or volume.projected is not None


def _first_run(context: PodContext, status: ContainerStatus) -> datetime | None:
    events = (entry.event for entry in context.pod_events.of(EventClass.STARTED))
    moment = transitions.started_at(status)
    # While the Scheduled event has not expired, neither has the first Started event.
    if moment is None and context.pod_events.of(EventClass.SCHEDULED):
        moment = transitions.earliest(
            transitions.first_seen(e) for e in events if e.container == status.name
        )
    return moment.time if moment else None
