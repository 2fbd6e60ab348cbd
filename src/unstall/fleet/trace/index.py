"""Finds Fleet's objects in a snapshot, and those that a target means."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from unstall.analysis.cluster import ClusterView
from unstall.fleet.trace.targets import (
    BundleTarget,
    ClusterInfo,
    match_across_releases,
    uses_groups,
)
from unstall.fleet.upstream import controllers, releases, selection, targeting
from unstall.fleet.upstream.targeting import TargetingResult, TargetMatch
from unstall.model import fleet
from unstall.model.errors import UsageError
from unstall.model.fleet_status import (
    BundleDeployment,
    GitRepo,
    ManagedFieldsMeta,
    ManagementCluster,
    TracedBundle,
    TracedCluster,
    TracedClusterStatus,
    TracedGroup,
)
from unstall.model.meta import Origin, Ref
from unstall.model.phrasing import join_names
from unstall.model.target import Target
from unstall.model.workload import Workload
from unstall.systems import selectors

_NAME_LABEL = "kubernetes.io/metadata.name"  # every namespace has it


class FleetIndex:
    """Fleet's objects in one snapshot, and how much the absence of one proves."""

    def __init__(self, view: ClusterView) -> None:
        self.view, self.snapshot = view, view.snapshot
        self.controller = controllers.find_controller(self.snapshot.every(Workload))
        self.release = releases.parse(self.controller.tag) if self.controller else None
        self.releases = (self.release,) if self.release else releases.DISTINCT
        self._deployments = self.snapshot.every(BundleDeployment)
        self._deployment_counts = Counter(each.bundle for each in self._deployments)

    @cached_property
    def bundles(self) -> list[TracedBundle]:
        """The Bundles that are not being deleted, and those that only a BundleDeployment names."""
        known = {each.ref: each for each in self.snapshot.every(TracedBundle)}
        gone = self.is_complete("Bundle")
        for each in () if gone else self._deployments:
            if (ref := each.bundle) not in known:
                meta = ManagedFieldsMeta(ref.name, ref.namespace, labels=each.metadata.labels)
                known[ref] = TracedBundle(metadata=meta, origin=Origin.MENTION)
        return [each for each in known.values() if not each.metadata.deletion_timestamp]

    @cached_property
    def cluster_infos(self) -> list[ClusterInfo]:
        """The clusters, including those that only a BundleDeployment names."""
        by_namespace: dict[str, dict[str, BundleDeployment]] = defaultdict(dict)
        for each in self._deployments:
            by_namespace[each.namespace][each.name] = each
        clusters = list(self.snapshot.every(TracedCluster))
        strays = by_namespace.keys() - {each.status.namespace for each in clusters}
        if not self.is_complete("Cluster"):
            clusters += (
                _placeholder_cluster(namespace, by_namespace[namespace])
                for namespace in sorted(strays)
            )
        return [
            self._cluster_info(cluster, by_namespace[cluster.status.namespace])
            for cluster in clusters
        ]

    def find_cluster(self, name: str, namespace: str = "") -> ClusterInfo:
        """Return the cluster that goes by this name. Raises UsageError."""
        cluster = targeting.find_cluster(
            [info.cluster for info in self.cluster_infos], name, namespace
        )
        return next(info for info in self.cluster_infos if info.cluster is cluster)

    def pair(self, bundle: TracedBundle, info: ClusterInfo) -> BundleTarget:
        """Return the Bundle's pair with the cluster, with its match and BundleDeployment."""
        deployment = info.deployments.get(bundle.name)
        if deployment and deployment.bundle.namespace not in ("", bundle.namespace):
            deployment = None  # it is of another namespace's Bundle
        repo = self.snapshot.get(GitRepo, bundle.repo)
        match = None if self.missing_kind(bundle, info) else self._match(bundle, info)
        return BundleTarget(bundle, info, repo, deployment, match)

    def missing_kind(self, bundle: TracedBundle, info: ClusterInfo) -> str:
        """Return the kind of object that the match depends on and the evidence lacks, or ""."""
        if Origin.MENTION in (bundle.origin, info.cluster.origin):
            return "Bundle" if bundle.origin is Origin.MENTION else "Cluster"
        reached = self.reaches(bundle, info.cluster.namespace)
        if reached is None:
            return "Namespace"
        known = info.groups or self.is_complete("ClusterGroup", info.cluster.namespace)
        return "ClusterGroup" if reached and not known and uses_groups(bundle.spec) else ""

    def reaches(self, bundle: TracedBundle, namespace: str) -> bool | None:
        """Whether the Bundle may target the namespace. None if that needs its unknown labels."""
        if bundle.namespace == namespace:
            return True
        mappings = self.snapshot.every(fleet.NamespaceMapping)
        found = self.snapshot.generic.get(Ref("Namespace", "", namespace))
        labels = found.metadata.labels if found else {_NAME_LABEL: namespace}
        if not found and any(key != _NAME_LABEL for key in self._mapping_label_keys(bundle)):
            return None
        return targeting.reaches(bundle, namespace, mappings, labels)

    def is_complete(self, kind: str, namespace: str = "") -> bool:
        """Whether an object of this kind that bears on the question would be here."""
        if any(each.what == f"{kind} objects" for each in self.snapshot.unread):
            return False
        return self.snapshot.live or self.snapshot.covers(kind, namespace=namespace)

    def shows_all(self, kind: str, namespace: str) -> bool:
        """Whether every Bundle or Cluster that could pair with this namespace's is here."""
        return all(self.is_complete(each, namespace) for each in (kind, "BundleNamespaceMapping"))

    def lacks_deployment(self, pair: BundleTarget) -> bool:
        """Whether a BundleDeployment that is not in the evidence really does not exist.

        A dump promises nothing, but Fleet's own counts can show that it left none out.
        """
        namespace, summary = pair.cluster.status.namespace, pair.bundle.status.summary
        if not namespace or self.is_complete("BundleDeployment", namespace):
            return True
        if self.snapshot.live:
            return False
        own = pair.cluster.status.summary
        if own and 0 < own.desired_ready <= len(pair.cluster_info.deployments):
            return True
        if summary is None:  # Fleet has not dealt with it, unless the status was cut off
            return bool(self._deployments or self.snapshot.milestones)
        return summary.desired_ready - summary.pending <= self._deployment_counts[pair.bundle.ref]

    def _match(self, bundle: TracedBundle, info: ClusterInfo) -> TargetMatch | None:
        if not self.reaches(bundle, info.cluster.namespace):
            return TargetMatch(TargetingResult.UNMATCHED)
        return match_across_releases(bundle.spec, info.targeted_as, self.releases)

    def _mapping_label_keys(self, bundle: TracedBundle) -> Iterator[str]:
        for each in self.snapshot.every(fleet.NamespaceMapping):
            same_namespace = each.namespace == bundle.namespace
            picked = same_namespace and selection.selects(
                each.bundle_selector, bundle.metadata.labels
            )
            if picked and each.namespace_selector:
                yield from (r.key for r in selectors.requirements(each.namespace_selector))

    def _cluster_info(
        self, cluster: TracedCluster, deployments: Mapping[str, BundleDeployment]
    ) -> ClusterInfo:
        groups = [g for g in self.snapshot.every(TracedGroup) if g.namespace == cluster.namespace]
        reports = (c.last_update_time for d in deployments.values() for c in d.status.conditions)
        last_seen = max(filter(None, (cluster.status.agent.last_seen, *reports)), default=None)
        rancher_cluster = self.snapshot.get(ManagementCluster, cluster.rancher_ref)
        return ClusterInfo(
            cluster,
            groups,
            targeting.target_cluster(cluster, groups),
            rancher_cluster,
            deployments,
            last_seen,
        )


def _placeholder_cluster(
    namespace: str, deployments: Mapping[str, BundleDeployment]
) -> TracedCluster:
    labels = next(iter(deployments.values())).metadata.labels
    meta = ManagedFieldsMeta(
        labels.get(fleet.CLUSTER_LABEL, namespace), labels.get(fleet.CLUSTER_NAMESPACE_LABEL, "")
    )
    status = TracedClusterStatus(namespace=namespace)
    return TracedCluster(metadata=meta, status=status, origin=Origin.MENTION)


class FleetScope(NamedTuple):
    """The Bundles and clusters that a question is about."""

    bundles: Sequence[TracedBundle]
    cluster_infos: Sequence[ClusterInfo]
    repo: Ref | None = None  # if it is the target


def select_scope(index: FleetIndex, target: Target) -> FleetScope:
    """Return what the target means, which is all if it is not Fleet's. Raises UsageError."""
    namespace = "" if target.all_namespaces else target.namespace
    bundles, repo = index.bundles, None
    if target.kind == "Cluster":
        return FleetScope(bundles, [index.find_cluster(target.name, namespace)])
    if target.kind == "Bundle":
        refs = {each.ref for each in bundles}
        meant = _find_ref(refs, target, namespace)
        bundles = [each for each in bundles if each.ref == meant]
    elif target.kind == "GitRepo":
        refs = {each.ref for each in index.snapshot.every(GitRepo)} | {b.repo for b in bundles}
        repo = _find_ref(refs, target, namespace)
        bundles = [each for each in bundles if each.repo == repo]
    cluster_infos = [index.find_cluster(target.cluster)] if target.cluster else index.cluster_infos
    return FleetScope(bundles, cluster_infos, repo)


def _find_ref(refs: set[Ref], target: Target, namespace: str) -> Ref:
    found = sorted(r for r in refs if r.name == target.name and namespace in ("", r.namespace))
    kind = target.kind.lower()
    if not found:
        raise UsageError(f"the evidence holds no {kind} named {target.name}")
    if len(found) > 1:
        where = join_names(ref.namespace for ref in found)
        raise UsageError(f"there is a {target.kind} {target.name!r} in {where}: choose with -n")
    return found[0]
