"""Computes percentiles of Fleet's deliveries. Each change that a recording saw counts as one."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from unstall.analysis.cluster import ClusterView
from unstall.fleet.trace import downstream, engine
from unstall.fleet.trace.index import FleetIndex
from unstall.model.meta import Ref
from unstall.model.profile import TOTAL, Spread
from unstall.model.snapshot import Snapshot
from unstall.model.target import Target
from unstall.model.timeline import Bound, Hop, Leg
from unstall.profiles import percentiles
from unstall.profiles.ranges import TimeRange


class RolloutProfile(NamedTuple):
    """How long each hop of the deliveries took."""

    hops: dict[str, Spread]  # and their TOTAL
    stage: Spread | None  # until the install, from which on the pods' own stages run
    precision: float
    workloads: frozenset[Ref]  # those that the snapshot holds


def profile_rollouts(snapshot: Snapshot, target: Target, *, slow: float) -> RolloutProfile:
    """Return the percentiles of the target's deliveries."""
    view = ClusterView(snapshot, slow)
    rollouts = engine.trace_rollouts(FleetIndex(view), target).rollouts
    deliveries = [each.legs for each in rollouts]
    if snapshot.milestones:
        deliveries = [each.legs for rollout in rollouts for each in rollout.changes]
    deliveries = list(filter(None, deliveries))
    samples: dict[Hop, list[TimeRange]] = defaultdict(list)
    for leg in (leg for legs in deliveries for leg in legs):
        samples[leg.hop].append(_range(leg))
    hops = {hop.value: percentiles.of_ranges(samples[hop]) for hop in Hop if hop in samples}
    stage = None
    if deliveries:
        hops[TOTAL] = percentiles.of_ranges([_sum(legs, Hop.READY) for legs in deliveries])
        stage = percentiles.of_ranges([_sum(legs, Hop.INSTALL) for legs in deliveries])
    precision = max((leg.duration.precision for legs in deliveries for leg in legs), default=1.0)
    workloads = (
        ref for each in rollouts for ref in downstream.find_workloads(view, each, trusted=False)
    )
    return RolloutProfile(hops, stage, precision, frozenset(workloads))


def _range(leg: Leg) -> TimeRange:
    seconds, bound = leg.duration.seconds, leg.duration.bound
    open_ended = leg.ongoing or bound is Bound.AT_LEAST
    return 0 if bound is Bound.AT_MOST else seconds, inf if open_ended else seconds


def _sum(legs: Sequence[Leg], last: Hop) -> TimeRange:
    """Add up the hops through `last`. If a mandatory hop is untimed, there is no upper bound."""
    order = list(Hop)
    counted = order[: order.index(last) + 1]
    ranges = [_range(leg) for leg in legs if leg.hop in counted]
    untimed = set(counted) - {Hop.GIT, Hop.LABEL} - {leg.hop for leg in legs}
    return sum(each[0] for each in ranges), inf if untimed else sum(each[1] for each in ranges)
