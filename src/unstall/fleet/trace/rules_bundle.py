"""A Bundle that matches a cluster, and has no BundleDeployment there."""

from dataclasses import replace

from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis
from unstall.fleet.trace import rules_paused
from unstall.fleet.trace.index import FleetIndex
from unstall.fleet.trace.targets import BundleTarget, agreed
from unstall.fleet.upstream import targeting
from unstall.model.delivery import Leg
from unstall.model.fleet_status import TracedGroup
from unstall.model.meta import Resource
from unstall.model.phrasing import counted
from unstall.model.timeline import Bound

_INDIRECT = "An edit of a ClusterGroup or a mapping queues no Bundle."


def diagnose(
    estate: FleetIndex, pair: BundleTarget, wait: Leg | None, trigger: Resource | None
) -> Diagnosis | None:
    """`trigger` is the change that made the match, if a recording saw it."""
    view, bundle, cluster = estate.view, pair.bundle, pair.cluster
    if not cluster.status.namespace:
        summary = f"Cluster {cluster.name} is not registered, so nothing can be deployed to it."
        evidence = "The Cluster has no status.namespace."
        return Diagnosis(rules_paused.OFFLINE, LIKELY, (evidence,), summary)
    if held := rules_paused.paused(pair) or rules_paused.behind_partition(estate, pair):
        return held
    evidence = f"Bundle {bundle.name} matches {cluster.name}, and has no BundleDeployment there."
    diagnosis = rules_paused.with_controller(estate, bundle, evidence)
    if diagnosis.cause != rules_paused.BACKLOG:
        return diagnosis
    if _is_new(estate, pair, wait, watched=trigger is not None):
        return None
    if group := _edited_last(estate, pair, trigger):
        why = f"It matches by way of the group {group.name}, which was edited last. {_INDIRECT}"
        return Diagnosis(rules_paused.NOT_QUEUED, LIKELY, (evidence, why), related=(group.ref,))
    if trigger is None and (bundle.namespace != cluster.namespace or _is_undated(estate, pair)):
        doubt = f"The match may have come of a group or a mapping. {_INDIRECT}"
        return replace(
            diagnosis.with_evidence(doubt), confidence=POSSIBLE, tags=(*diagnosis.tags, "indirect")
        )
    if others := len(pair.site.deployments) or _counted_by(pair):
        diagnosis = diagnosis.with_evidence(
            f"A change of the cluster queues {counted(others, 'other Bundle')}."
        )
    brief = wait is not None and wait.duration.seconds < view.slow
    return diagnosis.at_most(POSSIBLE) if brief else diagnosis


def _counted_by(pair: BundleTarget) -> int:
    summary = pair.cluster.status.summary
    return summary.desired_ready if summary else 0


def _is_new(estate: FleetIndex, pair: BundleTarget, wait: Leg | None, *, watched: bool) -> bool:
    """Whether the wait is known to be short. A label's date gives only the least that it can be."""
    if wait is None or wait.duration.bound is Bound.AT_LEAST:
        return False
    unseen = not pair.bundle.status.observed_generation
    return (watched or unseen) and wait.duration.seconds < estate.view.slow


def _groups_needed(estate: FleetIndex, pair: BundleTarget) -> list[TracedGroup]:
    """The cluster's groups, if it would not match without them."""
    alone = agreed(pair.bundle.spec, targeting.member(pair.cluster, ()), estate.releases)
    joined = [group for group in pair.site.groups if group.name in pair.site.member.groups]
    if alone and alone.deploys:
        return []
    return [
        group
        for group in joined
        if (
            match := agreed(
                pair.bundle.spec, targeting.member(pair.cluster, [group]), estate.releases
            )
        )
        and match.deploys
    ]


def _is_undated(estate: FleetIndex, pair: BundleTarget) -> bool:
    return any(group.metadata.edited is None for group in _groups_needed(estate, pair))


def _edited_last(
    estate: FleetIndex, pair: BundleTarget, trigger: Resource | None
) -> TracedGroup | None:
    """The group that made the match, if neither the cluster nor the Bundle has changed since."""
    groups = _groups_needed(estate, pair)
    if trigger is not None:
        return trigger if isinstance(trigger, TracedGroup) else None
    edits = [pair.bundle.metadata.edited, pair.cluster.metadata.edited]
    last = max(filter(None, edits)) if all(edits) else None
    later = last and all((group.metadata.edited or last) > last for group in groups)
    return groups[0] if groups and later else None
