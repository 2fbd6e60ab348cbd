"""Whether Fleet deploys a Bundle to a cluster, with which of its targets, and if not, why."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from unstall.fleet.upstream import selection
from unstall.fleet.upstream.releases import FleetRelease
from unstall.model.errors import UsageError
from unstall.model.fleet import (
    DISPLAY_NAME_LABEL,
    MANAGEMENT_NAME_LABEL,
    Bundle,
    BundleSpec,
    Cluster,
    ClusterGroup,
    Criteria,
    NamespaceMapping,
)
from unstall.model.meta import LabelSelector
from unstall.model.phrasing import join_names
from unstall.systems import selectors

C = TypeVar("C", bound=Cluster)
LabelMap = Mapping[str, str]
_UNGROUPED: Mapping[str, LabelMap] = {
    "": {}
}  # Fleet tries such a cluster once, with an empty group


class TargetCluster(NamedTuple):
    """All that targeting sees of a cluster."""

    namespace: str
    name: str
    labels: LabelMap
    groups: Mapping[str, LabelMap]  # each with its own labels


class TargetingResult(Enum):
    """What a Bundle's targets decide for one cluster."""

    DEPLOYS = auto()
    VETOED = auto()  # a target selects the cluster, and `doNotDeploy` applies
    UNMATCHED = auto()
    INVALID = auto()  # one bad selector fails the whole Bundle, and Fleet leaves all as it is


class TargetMatch(NamedTuple):
    """A targeting result, with the targets that gave it."""

    outcome: TargetingResult
    # Indexes into `targets`: those whose options apply, in order, or the one that vetoes.
    targets: tuple[int, ...] = ()

    @property
    def deploys(self) -> bool:
        """Whether Fleet deploys the Bundle to the cluster."""
        return self.outcome is TargetingResult.DEPLOYS


def target_cluster(
    cluster: Cluster, groups: Iterable[ClusterGroup], labels: LabelMap | None = None
) -> TargetCluster:
    """Return the cluster with its groups. With `labels`, as it would be if it had those."""
    labels = cluster.metadata.labels if labels is None else labels
    joined = {
        group.name: group.metadata.labels
        for group in groups
        if group.namespace == cluster.namespace and selection.selects(group.spec.selector, labels)
    }
    return TargetCluster(cluster.namespace, cluster.name, labels, joined)


def reaches(
    bundle: Bundle, namespace: str, mappings: Iterable[NamespaceMapping], namespace_labels: LabelMap
) -> bool:
    """Whether the Bundle may target clusters of a namespace: its own, or a mapped one."""
    return bundle.namespace == namespace or any(
        mapping.namespace == bundle.namespace
        and selection.selects(mapping.bundle_selector, bundle.metadata.labels)
        and selection.selects(mapping.namespace_selector, namespace_labels)
        for mapping in mappings
    )


def match(spec: BundleSpec, cluster: TargetCluster, release: FleetRelease) -> TargetMatch:
    """Evaluate a Bundle's targets for a cluster that it `reaches`."""
    if validation_error(spec):
        return TargetMatch(TargetingResult.INVALID)
    allowed = _allowed_groups(spec, cluster, release)
    first = _first_ordinary(spec, release)
    selecting = _matching(spec.targets, range(first, len(spec.targets)), cluster, allowed, release)
    if not selecting:
        return TargetMatch(TargetingResult.UNMATCHED)
    # Restrictions do not bind these. Before 0.16, any target may stand in as one.
    indexes = range(first if release.separates_customizations else len(spec.targets))
    customizing = _matching(spec.targets, indexes, cluster, _groups(cluster), release)
    if release.separates_customizations and spec.target_customization_mode == "AllMatches":
        applied = (selecting[0], *customizing)
    else:
        applied = ((customizing or selecting)[0],)
    consulted = (selecting[0], *applied) if release.separates_customizations else applied
    vetoes = tuple(at for at in consulted if spec.targets[at].do_not_deploy)
    return (
        TargetMatch(TargetingResult.VETOED, vetoes[:1])
        if vetoes
        else TargetMatch(TargetingResult.DEPLOYS, applied)
    )


def partition_of(spec: BundleSpec, cluster: TargetCluster, release: FleetRelease) -> int | None:
    """Return the index of the first listed partition that holds the cluster.

    That is 0 if the Bundle lists none. With None, the cluster gets nothing.
    """
    listed = spec.rollout_strategy.partitions if spec.rollout_strategy else ()
    groups = _groups(cluster) if release.partitions_ungrouped else cluster.groups
    matching = _matching(listed, range(len(listed)), cluster, groups, release)
    return next(iter(matching), None) if listed else 0


def validation_error(spec: BundleSpec) -> str:
    """Return why Fleet rejects the Bundle's targets, or ""."""
    for noun, entries in (("target", spec.targets), ("restriction", spec.target_restrictions)):
        for at, entry in enumerate(entries):
            for selector in (entry.cluster_selector, entry.cluster_group_selector):
                if selector and (why := selection.validation_error(selector)):
                    return f"{entry_title(noun, entry, at)}: {why}"
    return ""


def mismatch_reasons(spec: BundleSpec, cluster: TargetCluster, release: FleetRelease) -> list[str]:
    """Return, for each target that could select an unmatched cluster, what fails."""
    first, groups = _first_ordinary(spec, release), _groups(cluster)
    found = []
    for at, target in enumerate(spec.targets[first:], first):
        failures = [_failure(target, cluster, *group, release) for group in groups.items()]
        why = "holds, but no entry of targetRestrictions allows it"
        if all(failures):
            why = _most_relevant_failure(target, failures, cluster)
        found.append(f"{entry_title('target', target, at)} {why}")
    return found or ["the Bundle has no targets"]


def entry_title(noun: str, entry: Criteria, at: int) -> str:
    """Return a target's or restriction's name for a message, or else its number."""
    return f"{noun} {entry.name or at + 1}"


def _first_ordinary(spec: BundleSpec, release: FleetRelease) -> int:
    """Return the index of the first target that is not a customization.

    A GitRepo's targets come last, and each is also a restriction.
    """
    if not (release.separates_customizations and spec.target_restrictions):
        return 0
    return max(len(spec.targets) - len(spec.target_restrictions), 0)


def _groups(cluster: TargetCluster) -> Mapping[str, LabelMap]:
    return cluster.groups or _UNGROUPED


def _allowed_groups(
    spec: BundleSpec, cluster: TargetCluster, release: FleetRelease
) -> Mapping[str, LabelMap]:
    """Return the groups that a restriction allows. A target must match by the same group."""
    return {
        name: labels
        for name, labels in _groups(cluster).items()
        if not spec.target_restrictions
        or any(
            not _failure(each, cluster, name, labels, release) for each in spec.target_restrictions
        )
    }


def _matching(
    entries: Sequence[Criteria],
    indexes: range,
    cluster: TargetCluster,
    groups: Mapping[str, LabelMap],
    release: FleetRelease,
) -> list[int]:
    return [
        at
        for at in indexes
        if any(not _failure(entries[at], cluster, *group, release) for group in groups.items())
    ]


def _failure(
    criteria: Criteria,
    cluster: TargetCluster,
    group: str,
    group_labels: LabelMap,
    release: FleetRelease,
) -> str:
    return next(_failures(criteria, cluster, group, group_labels, release), "")


def _failures(
    criteria: Criteria,
    cluster: TargetCluster,
    group: str,
    group_labels: LabelMap,
    release: FleetRelease,
) -> Iterator[str]:
    name, by_labels = criteria.cluster_name, criteria.cluster_selector
    wanted_group, by_group_labels = criteria.cluster_group, criteria.cluster_group_selector
    if not (name or wanted_group or by_labels is not None or by_group_labels is not None):
        yield "has no criteria, and so matches nothing"
    if name and name != cluster.name:
        if name != cluster.labels.get(DISPLAY_NAME_LABEL):
            yield f"wants the cluster {name}"
        elif not release.matches_display_name:
            yield f"gives the display name {name}, which Fleet {release} does not match"
    if unmet := _unmet(by_labels, cluster.labels):
        yield f"wants {unmet.wanted}, and the cluster has {unmet.held}"
    if wanted_group and wanted_group != group:
        yield f"wants the group {wanted_group}, which does not hold the cluster"
    if unmet := _unmet(by_group_labels, group_labels):
        fact = f"its group {group} has {unmet.held}" if group else "the cluster is in no group"
        yield f"wants a group with {unmet.wanted}, and {fact}"


class _Unmet(NamedTuple):
    wanted: str
    held: str


def _unmet(selector: LabelSelector | None, labels: LabelMap) -> _Unmet | None:
    if selector is None or (requirement := selection.first_unmet(selector, labels)) is None:
        return None
    key = requirement.key
    held = f"{key}={labels[key]}" if key in labels else f"no label {key}"
    return _Unmet(selectors.format_requirement(requirement), held)


def _most_relevant_failure(
    target: Criteria, failures: Sequence[str], cluster: TargetCluster
) -> str:
    """Given a failure for each group, return that of the group which the target names."""
    return dict(zip(cluster.groups, failures, strict=False)).get(target.cluster_group, failures[0])


def find_cluster(clusters: Sequence[C], name: str, namespace: str = "") -> C:
    """Return the cluster by Fleet's name, Rancher's name or its display name, in that order.

    Raises UsageError unless exactly one fits.
    """
    candidates = [each for each in clusters if namespace in ("", each.namespace)]
    for label in ("", MANAGEMENT_NAME_LABEL, DISPLAY_NAME_LABEL):
        found = [
            c for c in candidates if (c.metadata.labels.get(label) if label else c.name) == name
        ]
        if len(found) == 1:
            return found[0]
        if found:
            which = join_names(each.namespaced_name for each in found)
            raise UsageError(f"{name!r} could be {which}: give Fleet's name, and -n")
    where = f" in {namespace}" if namespace else ""
    known = f"; it has {join_names(sorted(each.name for each in candidates))}" if candidates else ""
    raise UsageError(f"Fleet has no cluster {name!r}{where}{known}")
