"""The least and the most that each of a start's times can be."""

from collections.abc import Iterable, Iterator
from math import inf

from unstall.model.profile import PodStart
from unstall.model.timeline import Bound, Span, Stage, Timeline
from unstall.timeline.current_stage import SETUP_STAGES

TimeRange = tuple[float, float]

_ORDER = tuple(Stage)
# The stages that a pod can be seen in.
POD_STAGES = _ORDER[_ORDER.index(Stage.SCHEDULING) : _ORDER.index(Stage.RUNTIME)]


def of_total(start: PodStart) -> TimeRange:
    """Return the range of a start's whole time. An unfinished one has no upper bound."""
    total = start.timeline.total
    if total is None:
        return 0, inf
    least = total.seconds
    if total.bound is Bound.AT_MOST:  # only the end of the last span is in doubt
        least = max(least - start.timeline.spans[-1].duration.seconds, 0)
    return least, inf if start.outcome.unfinished else total.seconds


def of_sli(start: PodStart) -> TimeRange | None:
    """Return the range of a start's SLI, or None if it has none."""
    if start.sli is None:
        return None
    least = 0 if start.sli_bound is Bound.AT_MOST else start.sli
    return least, inf if start.sli_bound is Bound.AT_LEAST else start.sli


def of_stages(start: PodStart) -> dict[Stage, TimeRange]:
    """Return the range of each stage's time. A stage that is missing took none."""
    ranges: dict[Stage, TimeRange] = {}
    for span in start.timeline.spans:
        for stage in (span.stage, *span.includes):
            least, most = ranges.get(stage, (0, 0))
            sure = least_of(span) if stage is span.stage else 0
            ranges[stage] = least + sure, most + span.duration.seconds
    if start.outcome.unfinished:
        for stage in _stages_ahead(start.timeline):
            ranges[stage] = ranges.get(stage, (0, 0))[0], inf
    return ranges


def least_of(span: Span) -> float:
    """Return the time that a span took for certain."""
    return 0 if span.duration.bound is Bound.AT_MOST else span.duration.seconds


def longest_stage(timelines: Iterable[Timeline], *, excluding: Stage | None = None) -> Stage | None:
    """Return the stage in which these timelines are known to have spent the most time."""
    spent: dict[Stage, float] = {}
    for timeline in timelines:
        for span in timeline.spans:
            if span.stage is not excluding and (seconds := least_of(span)):
                spent[span.stage] = spent.get(span.stage, 0) + seconds
    return max(spent, key=spent.__getitem__, default=None)


def _stages_ahead(timeline: Timeline) -> Iterator[Stage]:
    """Yield the stages in which an unfinished start could still spend time."""
    reached = timeline.stage or (timeline.spans[-1].stage if timeline.spans else Stage.SCHEDULING)
    if reached in SETUP_STAGES:
        yield from SETUP_STAGES  # a retry runs through them again
    if reached is Stage.INIT:
        yield Stage.IMAGE  # the next container's
    yield from (stage for stage in POD_STAGES if _ORDER.index(stage) >= _ORDER.index(reached))
