"""A Bundle that does not go to a cluster. That is usual, so it counts only if someone asks."""

from collections.abc import Sequence

from unstall.analysis.diagnosis import CERTAIN, LIKELY, Diagnosis
from unstall.fleet.trace.index import FleetIndex
from unstall.fleet.trace.targets import BundleTarget, agreed, uses_groups
from unstall.fleet.upstream import targeting
from unstall.fleet.upstream.targeting import TargetingResult
from unstall.model.fleet_status import TracedBundle
from unstall.model.phrasing import counted, listed

NO_MATCH, UNCOPIED = "rollout/fleet-no-match", "rollout/fleet-label-not-copied"

_MOST_REASONS = 5


def invalid(bundle: TracedBundle) -> Diagnosis | None:
    if not (fault := targeting.fault(bundle.spec)):
        return None
    summary = f"Bundle {bundle.name} has an invalid selector, so Fleet deploys it nowhere."
    return Diagnosis(NO_MATCH, CERTAIN, (f"In {fault}.",), summary, tags=("invalid",))


def uncopied(estate: FleetIndex, pair: BundleTarget) -> Diagnosis | None:
    """It would match, if Fleet's Cluster had the labels of Rancher's."""
    site = pair.site
    if not (site.twin and (due := site.labels_due)):
        return None
    member = targeting.member(site.cluster, site.groups, {**site.member.labels, **due})
    match = agreed(pair.bundle.spec, member, estate.releases)
    if not (match and match.deploys and estate.reaches(pair.bundle, site.cluster.namespace)):
        return None
    labels = listed(f"{key}={value}" for key, value in due.items())
    evidence = (
        f"Rancher's Cluster {site.twin.name} has {labels}, and Fleet's does not.",
        f"With {'it' if len(due) == 1 else 'those'}, Bundle {pair.bundle.name} would match.",
    )
    return Diagnosis(UNCOPIED, LIKELY, evidence, related=(site.twin.ref,))


def of_pair(estate: FleetIndex, pair: BundleTarget) -> Diagnosis:
    reasons = [f"{reason[0].upper()}{reason[1:]}." for reason in _reasons(estate, pair)]
    tags = ("vetoed",) * _is_vetoed(pair)
    summary = f"Bundle {pair.bundle.name} does not match cluster {pair.cluster.name}."
    diagnosis = Diagnosis(NO_MATCH, CERTAIN, tuple(reasons[:_MOST_REASONS]), summary, tags=tags)
    return _as_sure_as(diagnosis, estate, [pair])


def of_bundle(estate: FleetIndex, bundle: TracedBundle, pairs: Sequence[BundleTarget]) -> Diagnosis:
    """For one that matches no cluster. Clusters that fail alike share a line."""
    alike: dict[str, list[str]] = {}
    near = [pair for pair in pairs if estate.reaches(bundle, pair.cluster.namespace)]
    for pair in near:
        for reason in _reasons(estate, pair):
            alike.setdefault(reason, []).append(pair.cluster.name)
    evidence = [f"For {listed(names)}, {reason}." for reason, names in alike.items()]
    if not near:
        evidence = [f"The namespace {bundle.namespace} has no Cluster, and is mapped to none."]
    among = f"none of {counted(len(near), 'cluster')}" if len(near) > 1 else "no cluster"
    summary = f"Bundle {bundle.name} matches {among}, so it deploys nowhere."
    tags = ("vetoed",) * (bool(near) and all(map(_is_vetoed, near)))
    diagnosis = Diagnosis(NO_MATCH, CERTAIN, tuple(evidence[:_MOST_REASONS]), summary, tags=tags)
    whole = estate.shows_all("Cluster", bundle.namespace)
    return _as_sure_as(diagnosis if whole else diagnosis.at_most(LIKELY), estate, pairs)


def _reasons(estate: FleetIndex, pair: BundleTarget) -> list[str]:
    bundle, namespace = pair.bundle, pair.cluster.namespace
    if not estate.reaches(bundle, namespace):
        return [
            f"the cluster is in {namespace}, and no mapping leads there from {bundle.namespace}"
        ]
    if pair.match and _is_vetoed(pair):
        (at,) = pair.match.targets
        return [f"{targeting.titled('target', bundle.spec.targets[at], at)} has doNotDeploy"]
    return targeting.misses(bundle.spec, pair.site.member, estate.releases[0])


def _is_vetoed(pair: BundleTarget) -> bool:
    return pair.match is not None and pair.match.outcome is TargetingResult.VETOED


def _as_sure_as(
    diagnosis: Diagnosis, estate: FleetIndex, pairs: Sequence[BundleTarget]
) -> Diagnosis:
    """A dump may hold only some of the groups or mappings."""
    for pair in pairs:
        bundle, namespace = pair.bundle, pair.cluster.namespace
        if uses_groups(bundle.spec) and not estate.is_complete("ClusterGroup", namespace):
            return diagnosis.at_most(LIKELY)
        mapped = estate.is_complete("BundleNamespaceMapping", bundle.namespace)
        if bundle.namespace != namespace and not mapped:
            return diagnosis.at_most(LIKELY)
    return diagnosis
