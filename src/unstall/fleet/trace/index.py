"""Fleet's objects in a snapshot, and how much the absence of one means."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from unstall.analysis.cluster import ClusterView
from unstall.fleet.trace.targets import BundleTarget, ClusterInfo, agreed, uses_groups
from unstall.fleet.upstream import controllers, releases, selection, targeting
from unstall.fleet.upstream.targeting import TargetingResult, TargetMatch
from unstall.model import fleet
from unstall.model.fleet_status import (
    BundleDeployment,
    EditedMeta,
    GitRepo,
    ManagementCluster,
    TracedBundle,
    TracedCluster,
    TracedClusterStatus,
    TracedGroup,
)
from unstall.model.meta import Origin, Ref
from unstall.model.workload import Workload

_NAME_LABEL = "kubernetes.io/metadata.name"  # every namespace has it


class FleetIndex:
    def __init__(self, view: ClusterView) -> None:
        self.view, self.snapshot = view, view.snapshot
        self.controller = controllers.among(self.snapshot.every(Workload))
        self.release = releases.named(self.controller.tag) if self.controller else None
        self.releases = (self.release,) if self.release else releases.DISTINCT
        self._deployments = self.snapshot.every(BundleDeployment)
        self._of_bundle = Counter(each.bundle for each in self._deployments)

    @cached_property
    def bundles(self) -> list[TracedBundle]:
        """With those that only a BundleDeployment names."""
        known = {each.ref: each for each in self.snapshot.every(TracedBundle)}
        gone = self.is_complete("Bundle")
        for each in () if gone else self._deployments:
            if (ref := each.bundle) not in known:
                meta = EditedMeta(ref.name, ref.namespace, labels=each.metadata.labels)
                known[ref] = TracedBundle(metadata=meta, origin=Origin.MENTION)
        return [each for each in known.values() if not each.metadata.deletion_timestamp]

    @cached_property
    def sites(self) -> list[ClusterInfo]:
        """With the clusters that only a BundleDeployment names."""
        homes: dict[str, dict[str, BundleDeployment]] = defaultdict(dict)
        for each in self._deployments:
            homes[each.namespace][each.name] = each
        clusters = list(self.snapshot.every(TracedCluster))
        strays = homes.keys() - {each.status.namespace for each in clusters}
        if not self.is_complete("Cluster"):
            clusters += (_mentioned(home, homes[home]) for home in sorted(strays))
        return [self._site(cluster, homes[cluster.status.namespace]) for cluster in clusters]

    def pair(self, bundle: TracedBundle, site: ClusterInfo) -> BundleTarget:
        deployment = site.deployments.get(bundle.name)
        if deployment and deployment.bundle.namespace not in ("", bundle.namespace):
            deployment = None  # of a namesake
        repo = self.snapshot.get(GitRepo, bundle.repo)
        match = None if self.doubt(bundle, site) else self._match(bundle, site)
        return BundleTarget(bundle, site, repo, deployment, match)

    def doubt(self, bundle: TracedBundle, site: ClusterInfo) -> str:
        """The kind of object that a match depends on, and that the evidence lacks."""
        if Origin.MENTION in (bundle.origin, site.cluster.origin):
            return "Bundle" if bundle.origin is Origin.MENTION else "Cluster"
        reached = self.reaches(bundle, site.cluster.namespace)
        if reached is None:
            return "Namespace"
        known = site.groups or self.is_complete("ClusterGroup", site.cluster.namespace)
        return "ClusterGroup" if reached and not known and uses_groups(bundle.spec) else ""

    def reaches(self, bundle: TracedBundle, namespace: str) -> bool | None:
        """None if it hangs on labels of the namespace that are not known."""
        if bundle.namespace == namespace:
            return True
        mappings = self.snapshot.every(fleet.NamespaceMapping)
        found = self.snapshot.objects.get(Ref("Namespace", "", namespace))
        labels = found.metadata.labels if found else {_NAME_LABEL: namespace}
        if not found and any(key != _NAME_LABEL for key in self._keys_mapping(bundle)):
            return None
        return targeting.reaches(bundle, namespace, mappings, labels)

    def is_complete(self, kind: str, namespace: str = "") -> bool:
        """Whether an object of this kind that bears on the question would be here."""
        if any(each.what == f"{kind} objects" for each in self.snapshot.unread):
            return False
        return self.snapshot.live or self.snapshot.covers(kind, namespace=namespace)

    def shows_all(self, kind: str, namespace: str) -> bool:
        """All Bundles or Clusters that those of a namespace could be paired with."""
        return all(self.is_complete(each, namespace) for each in (kind, "BundleNamespaceMapping"))

    def lacks_deployment(self, pair: BundleTarget) -> bool:
        """A dump promises nothing, but Fleet's own counts can show that it left none out."""
        home, summary = pair.cluster.status.namespace, pair.bundle.status.summary
        if not home or self.is_complete("BundleDeployment", home):
            return True
        if self.snapshot.live:
            return False
        own = pair.cluster.status.summary
        if own and 0 < own.desired_ready <= len(pair.site.deployments):
            return True
        if summary is None:  # Fleet has not dealt with it, unless the status was cut off
            return bool(self._deployments or self.snapshot.milestones)
        return summary.desired_ready - summary.pending <= self._of_bundle[pair.bundle.ref]

    def _match(self, bundle: TracedBundle, site: ClusterInfo) -> TargetMatch | None:
        if not self.reaches(bundle, site.cluster.namespace):
            return TargetMatch(TargetingResult.UNMATCHED)
        return agreed(bundle.spec, site.member, self.releases)

    def _keys_mapping(self, bundle: TracedBundle) -> Iterator[str]:
        for each in self.snapshot.every(fleet.NamespaceMapping):
            beside = each.namespace == bundle.namespace
            picked = beside and selection.picks(each.bundle_selector, bundle.metadata.labels)
            if picked and each.namespace_selector:
                yield from (r.key for r in selection.requirements(each.namespace_selector))

    def _site(
        self, cluster: TracedCluster, deployments: Mapping[str, BundleDeployment]
    ) -> ClusterInfo:
        groups = [g for g in self.snapshot.every(TracedGroup) if g.namespace == cluster.namespace]
        reports = (c.last_update_time for d in deployments.values() for c in d.status.conditions)
        heard = max(filter(None, (cluster.status.agent.last_seen, *reports)), default=None)
        twin = self.snapshot.get(ManagementCluster, cluster.in_rancher)
        return ClusterInfo(
            cluster, groups, targeting.member(cluster, groups), twin, deployments, heard
        )


def _mentioned(home: str, deployments: Mapping[str, BundleDeployment]) -> TracedCluster:
    labels = next(iter(deployments.values())).metadata.labels
    meta = EditedMeta(
        labels.get(fleet.CLUSTER_LABEL, home), labels.get(fleet.CLUSTER_NAMESPACE_LABEL, "")
    )
    status = TracedClusterStatus(namespace=home)
    return TracedCluster(metadata=meta, status=status, origin=Origin.MENTION)
