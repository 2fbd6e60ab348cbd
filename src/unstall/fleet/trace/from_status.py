"""Times a rollout from the objects' own timestamps, most of which give only a bound.

A label has no date, a condition has only its last one, and the agent has a clock of its own.
"""

from collections.abc import Iterator
from datetime import datetime

from unstall.fleet.trace.targets import BundleTarget, uses_groups
from unstall.model.fleet_status import BundleDeployment, find_fleet_condition
from unstall.model.timeline import Bound, Duration, Hop, Leg

_NEGATIVE = ("NotIn", "DoesNotExist")


def legs(pair: BundleTarget, now: datetime) -> list[Leg]:
    """Return the legs of the pair's latest change. One that nothing dates is left out."""
    deployment = pair.deployment
    if deployment is None:
        return list(_queue_leg(pair, now, ongoing=True))
    created = deployment.metadata.creation_timestamp
    if not deployment.is_installed and deployment.status.applied_id not in (
        "",
        deployment.wanted_id,
    ):
        return list(
            _leg(Hop.INSTALL, deployment.metadata.last_edited, now, Bound.AT_LEAST, ongoing=True)
        )
    return [*(_queue_leg(pair, created) if created else ()), *_agent_legs(deployment, now)]


def _queue_leg(pair: BundleTarget, end: datetime, *, ongoing: bool = False) -> Iterator[Leg]:
    """Yield the wait in the queue. The match began between the later creation and last edit."""
    births = [each.metadata.creation_timestamp for each in (pair.bundle, pair.cluster)]
    earliest = max(filter(None, births), default=None)
    latest = _last_edit(pair)
    if latest and latest == earliest:
        return _leg(Hop.QUEUE, latest, end, Bound.MEASURED, ongoing=ongoing)
    if latest and (latest < end or ongoing):
        return _leg(Hop.QUEUE, latest, end, Bound.AT_LEAST, ongoing=ongoing)
    return _leg(Hop.QUEUE, earliest, end, Bound.AT_MOST, ongoing=ongoing)


def _last_edit(pair: BundleTarget) -> datetime | None:
    """Return the last edit that could have made the match, or None if one may be undated.

    A removal, for one, leaves no date.
    """
    bundle, spec = pair.bundle, pair.bundle.spec
    groups = pair.cluster_info.own_groups if uses_groups(spec) else []
    entries = (*spec.targets, *spec.target_restrictions)
    selectors = [
        s for each in entries for s in (each.cluster_selector, each.cluster_group_selector)
    ]
    selectors += (group.spec.selector for group in groups)
    operators = {each.operator for s in selectors if s for each in s.match_expressions}
    vetoes = any(each.do_not_deploy for each in entries)
    if vetoes or operators.intersection(_NEGATIVE) or bundle.namespace != pair.cluster.namespace:
        return None
    metas = [bundle.metadata, pair.cluster.metadata, *(group.metadata for group in groups)]
    edits = [each.last_edited for each in metas]
    return max(filter(None, edits)) if all(edits) else None


def _agent_legs(deployment: BundleDeployment, now: datetime) -> Iterator[Leg]:
    created, conditions = deployment.metadata.creation_timestamp, deployment.status.conditions
    if not deployment.is_installed:
        # A later version may have failed where an earlier one was installed.
        first = deployment.metadata.generation == 1
        since = created if first else deployment.metadata.last_edited
        yield from _leg(
            Hop.INSTALL, since, now, Bound.MEASURED if first else Bound.AT_LEAST, ongoing=True
        )
        return
    done = find_fleet_condition(conditions, "Installed", "True") or find_fleet_condition(
        conditions, "Deployed", "True"
    )
    installed = done.last_update_time if done else None
    yield from _leg(Hop.INSTALL, created, installed, Bound.AT_MOST)
    ready = find_fleet_condition(conditions, "Ready", str(deployment.is_ready))
    changed = ready.last_update_time if ready else None
    if deployment.is_ready:
        yield from _leg(Hop.READY, installed, changed, Bound.AT_MOST)
    else:
        yield from _leg(Hop.READY, changed, now, Bound.AT_LEAST, ongoing=True)


def _leg(
    hop: Hop, start: datetime | None, end: datetime | None, bound: Bound, *, ongoing: bool = False
) -> Iterator[Leg]:
    """Yield the leg, unless a time is missing or two clocks put a finished one's end first."""
    if start and end and (start <= end or ongoing):
        seconds = max((end - start).total_seconds(), 0)
        yield Leg(hop, start, Duration(seconds, bound=bound), ongoing)
