"""Rules for a Bundle that matches a cluster, and has no BundleDeployment there."""

from dataclasses import replace

from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis
from unstall.fleet.trace import rules_blocked
from unstall.fleet.trace.index import FleetIndex
from unstall.fleet.trace.targets import BundleTarget, surely_deploys
from unstall.fleet.upstream import targeting
from unstall.model.fleet_status import TracedGroup
from unstall.model.meta import Resource
from unstall.model.phrasing import pluralize
from unstall.model.timeline import Bound, Leg

_INDIRECT = "An edit of a ClusterGroup or a mapping queues no Bundle."


def diagnose(
    index: FleetIndex, pair: BundleTarget, wait: Leg | None, trigger: Resource | None
) -> Diagnosis | None:
    """Say why the BundleDeployment is missing, or return None if the wait has just begun.

    `trigger` is the change that made the match, if a recording saw it.
    """
    view, bundle, cluster = index.view, pair.bundle, pair.cluster
    if not cluster.status.namespace:
        summary = f"Cluster {cluster.name} is not registered, so nothing can be deployed to it."
        evidence = "The Cluster has no status.namespace."
        return Diagnosis(rules_blocked.OFFLINE, LIKELY, (evidence,), summary)
    if held := rules_blocked.diagnose_pause(pair) or rules_blocked.diagnose_partition(index, pair):
        return held
    evidence = f"Bundle {bundle.name} matches {cluster.name}, and has no BundleDeployment there."
    diagnosis = rules_blocked.diagnose_controller(index, bundle, evidence)
    if diagnosis.cause != rules_blocked.BACKLOG:
        return diagnosis
    if _is_brief(index, pair, wait, watched=trigger is not None):
        return None
    if group := _triggering_group(index, pair, trigger):
        why = f"It matches by way of the group {group.name}, which was edited last. {_INDIRECT}"
        return Diagnosis(rules_blocked.NOT_QUEUED, LIKELY, (evidence, why), related=(group.ref,))
    if trigger is None and (
        bundle.namespace != cluster.namespace or _needs_undated_group(index, pair)
    ):
        doubt = f"The match may have come of a group or a mapping. {_INDIRECT}"
        return replace(
            diagnosis.with_evidence(doubt), confidence=POSSIBLE, tags=(*diagnosis.tags, "indirect")
        )
    if others := len(pair.cluster_info.deployments) or _bundle_count(pair):
        diagnosis = diagnosis.with_evidence(
            f"A change of the cluster queues {pluralize(others, 'other Bundle')}."
        )
    brief = wait is not None and wait.duration.seconds < view.slow
    return diagnosis.at_most(POSSIBLE) if brief else diagnosis


def _bundle_count(pair: BundleTarget) -> int:
    summary = pair.cluster.status.summary
    return summary.desired_ready if summary else 0


def _is_brief(index: FleetIndex, pair: BundleTarget, wait: Leg | None, *, watched: bool) -> bool:
    """Whether the wait is known to be short. A label's date gives only the least that it can be."""
    if wait is None or wait.duration.bound is Bound.AT_LEAST:
        return False
    unseen = not pair.bundle.status.observed_generation
    return (watched or unseen) and wait.duration.seconds < index.view.slow


def _groups_needed(index: FleetIndex, pair: BundleTarget) -> list[TracedGroup]:
    """Return the cluster's groups that make the match, if it needs one."""

    def deploys_with(*groups: TracedGroup) -> bool:
        cluster = targeting.target_cluster(pair.cluster, groups)
        return surely_deploys(pair.bundle.spec, cluster, index.releases)

    return [] if deploys_with() else list(filter(deploys_with, pair.cluster_info.own_groups))


def _needs_undated_group(index: FleetIndex, pair: BundleTarget) -> bool:
    return any(group.metadata.last_edited is None for group in _groups_needed(index, pair))


def _triggering_group(
    index: FleetIndex, pair: BundleTarget, trigger: Resource | None
) -> TracedGroup | None:
    """Return the group that made the match, if the cluster and Bundle are unchanged since."""
    groups = _groups_needed(index, pair)
    if trigger is not None:
        return trigger if isinstance(trigger, TracedGroup) else None
    edits = [pair.bundle.metadata.last_edited, pair.cluster.metadata.last_edited]
    last = max(filter(None, edits)) if all(edits) else None
    later = last and all((group.metadata.last_edited or last) > last for group in groups)
    return groups[0] if groups and later else None
