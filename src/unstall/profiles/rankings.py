"""What stands out among many starts: causes, pods, nodes and groups."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import median

from unstall.model.profile import Breakdown, Loss, Outlier, PodStart
from unstall.model.timeline import Stage
from unstall.profiles import percentiles, ranges

GroupKeys = Callable[[PodStart], Iterable[str]]

GROUPINGS: dict[str, GroupKeys] = {
    "node": lambda start: [start.timeline.node],
    "workload": lambda start: [f"{start.workload.namespace}/{start.workload.type_and_name}"],
    "image": lambda start: start.images or [""],
    "namespace": lambda start: [start.timeline.pod.namespace],
}

_SLOWEST = 10
_FEWEST_PODS, _FEWEST_NODES = 5, 3
# A modified z-score of 3.5, in median absolute deviations.
_DEVIATIONS = 3.5 / 0.6745
# Alike nodes have next to no deviation, and then any difference would stand out.
_LEAST_FACTOR, _LEAST_EXCESS = 1.5, 2.0


def losses(starts: Sequence[PodStart]) -> list[Loss]:
    """Rank the causes by time lost. A pod loses what it took beyond the median healthy start."""
    well = [ranges.of_total(s)[0] for s in starts if not (s.cause or s.outcome.unfinished)]
    usual = median(well) if well else 0
    found = [
        Loss(
            cause,
            len(members),
            sum(start.outcome.unfinished for start in members),
            round(sum(max(ranges.of_total(start)[0] - usual, 0.0) for start in members), 3),
        )
        for cause, members in _group_by(starts, lambda s: [s.cause] if s.cause else []).items()
    ]
    return sorted(found, key=lambda loss: (-loss.pod_seconds, loss.cause))


def slowest(starts: Sequence[PodStart]) -> list[PodStart]:
    """Return the slowest starts, the slowest first."""
    return heapq.nlargest(_SLOWEST, starts, key=lambda start: ranges.of_total(start)[0])


def groups(starts: Sequence[PodStart], by: str) -> list[Breakdown]:
    """Return percentiles for each group of one of `GROUPINGS`, the slowest first."""
    found = [
        Breakdown(
            name,
            sum(start.outcome.unfinished for start in members),
            percentiles.of_total(members),
            {stage: each for stage, each in percentiles.of_stages(members).items() if each.pods},
            ranges.longest_stage(start.timeline for start in members),
        )
        for name, members in _group_by(starts, GROUPINGS[by]).items()
    ]
    return sorted(found, key=lambda g: (-g.total.p90.seconds, -g.total.max.seconds, g.name))


def outliers(starts: Sequence[PodStart]) -> list[Outlier]:
    """Return the nodes whose median start is far slower than that of the other nodes."""
    by_node = _group_by(starts, GROUPINGS["node"])
    medians = {
        node: median(map(_on_node, members))
        for node, members in by_node.items()
        if node and len(members) >= _FEWEST_PODS
    }
    if len(medians) < _FEWEST_NODES:
        return []
    usual = median(medians.values())
    deviation = median(abs(each - usual) for each in medians.values())
    limit = max(usual + _DEVIATIONS * deviation, usual * _LEAST_FACTOR, usual + _LEAST_EXCESS)
    found = [
        Outlier(node, len(by_node[node]), round(each, 3), round(usual, 3), _blamed(by_node[node]))
        for node, each in medians.items()
        if each > limit
    ]
    return sorted(found, key=lambda outlier: (-outlier.median, outlier.node))


def _on_node(start: PodStart) -> float:
    """Return a start's time without scheduling, which is no fault of the node."""
    spans = start.timeline.spans
    return sum(ranges.least_of(span) for span in spans if span.stage is not Stage.SCHEDULING)


def _blamed(starts: Sequence[PodStart]) -> Stage | None:
    return ranges.longest_stage((start.timeline for start in starts), excluding=Stage.SCHEDULING)


def _group_by(starts: Iterable[PodStart], keys: GroupKeys) -> dict[str, list[PodStart]]:
    members = defaultdict(list)
    for start in starts:
        for key in keys(start):
            members[key].append(start)
    return members
