"""Rules for a Bundle that does not match a cluster. That is usual, so it counts only if asked."""

from collections.abc import Sequence

from unstall.analysis.diagnosis import CERTAIN, LIKELY, Diagnosis
from unstall.fleet.trace.index import FleetIndex
from unstall.fleet.trace.targets import BundleTarget, surely_deploys, uses_groups
from unstall.fleet.upstream import targeting
from unstall.fleet.upstream.targeting import TargetingResult
from unstall.model.fleet_status import TracedBundle
from unstall.model.phrasing import join_names, pluralize

NO_MATCH, UNCOPIED = "rollout/fleet-no-match", "rollout/fleet-label-not-copied"

_MOST_REASONS = 5


def diagnose_invalid(bundle: TracedBundle) -> Diagnosis | None:
    """Diagnose a Bundle with an invalid selector."""
    if not (fault := targeting.validation_error(bundle.spec)):
        return None
    summary = f"Bundle {bundle.name} has an invalid selector, so Fleet deploys it nowhere."
    return Diagnosis(NO_MATCH, CERTAIN, (f"In {fault}.",), summary, tags=("invalid",))


def diagnose_uncopied_labels(index: FleetIndex, pair: BundleTarget) -> Diagnosis | None:
    """Diagnose a pair that would match if Fleet's Cluster had the labels of Rancher's."""
    info = pair.cluster_info
    if not (info.rancher_cluster and (due := info.uncopied_labels)):
        return None
    relabelled = targeting.target_cluster(
        info.cluster, info.groups, {**info.targeted_as.labels, **due}
    )
    deploys = surely_deploys(pair.bundle.spec, relabelled, index.releases)
    if not (deploys and index.reaches(pair.bundle, info.cluster.namespace)):
        return None
    labels = join_names(f"{key}={value}" for key, value in due.items())
    evidence = (
        f"Rancher's Cluster {info.rancher_cluster.name} has {labels}, and Fleet's does not.",
        f"With {'it' if len(due) == 1 else 'those'}, Bundle {pair.bundle.name} would match.",
    )
    return Diagnosis(UNCOPIED, LIKELY, evidence, related=(info.rancher_cluster.ref,))


def diagnose_pair(index: FleetIndex, pair: BundleTarget) -> Diagnosis:
    """Say why the Bundle does not match this cluster."""
    reasons = [f"{reason[0].upper()}{reason[1:]}." for reason in _mismatch_reasons(index, pair)]
    tags = ("vetoed",) * _is_vetoed(pair)
    summary = f"Bundle {pair.bundle.name} does not match cluster {pair.cluster.name}."
    diagnosis = Diagnosis(NO_MATCH, CERTAIN, tuple(reasons[:_MOST_REASONS]), summary, tags=tags)
    return _cap_confidence(diagnosis, index, [pair])


def diagnose_bundle(
    index: FleetIndex, bundle: TracedBundle, pairs: Sequence[BundleTarget]
) -> Diagnosis:
    """Say why the Bundle matches no cluster. Clusters that fail alike share a line."""
    alike: dict[str, list[str]] = {}
    near = [pair for pair in pairs if index.reaches(bundle, pair.cluster.namespace)]
    for pair in near:
        for reason in _mismatch_reasons(index, pair):
            alike.setdefault(reason, []).append(pair.cluster.name)
    evidence = [f"For {join_names(names)}, {reason}." for reason, names in alike.items()]
    if not near:
        evidence = [f"The namespace {bundle.namespace} has no Cluster, and is mapped to none."]
    among = f"none of {pluralize(len(near), 'cluster')}" if len(near) > 1 else "no cluster"
    summary = f"Bundle {bundle.name} matches {among}, so it deploys nowhere."
    tags = ("vetoed",) * (bool(near) and all(map(_is_vetoed, near)))
    diagnosis = Diagnosis(NO_MATCH, CERTAIN, tuple(evidence[:_MOST_REASONS]), summary, tags=tags)
    whole = index.shows_all("Cluster", bundle.namespace)
    return _cap_confidence(diagnosis if whole else diagnosis.at_most(LIKELY), index, pairs)


def _mismatch_reasons(index: FleetIndex, pair: BundleTarget) -> list[str]:
    bundle, namespace = pair.bundle, pair.cluster.namespace
    if not index.reaches(bundle, namespace):
        return [
            f"the cluster is in {namespace}, and no mapping leads there from {bundle.namespace}"
        ]
    if pair.match and _is_vetoed(pair):
        (at,) = pair.match.targets
        return [f"{targeting.entry_title('target', bundle.spec.targets[at], at)} has doNotDeploy"]
    return targeting.mismatch_reasons(bundle.spec, pair.cluster_info.targeted_as, index.releases[0])


def _is_vetoed(pair: BundleTarget) -> bool:
    return pair.match is not None and pair.match.outcome is TargetingResult.VETOED


def _cap_confidence(
    diagnosis: Diagnosis, index: FleetIndex, pairs: Sequence[BundleTarget]
) -> Diagnosis:
    """Lower the confidence if groups or mappings matter, and the dump may lack some."""
    for pair in pairs:
        bundle, namespace = pair.bundle, pair.cluster.namespace
        if uses_groups(bundle.spec) and not index.is_complete("ClusterGroup", namespace):
            return diagnosis.at_most(LIKELY)
        mapped = index.is_complete("BundleNamespaceMapping", bundle.namespace)
        if bundle.namespace != namespace and not mapped:
            return diagnosis.at_most(LIKELY)
    return diagnosis
