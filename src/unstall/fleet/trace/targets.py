"""A Bundle and a cluster, with what Fleet makes of the two."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from unstall.fleet.upstream import targeting
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.targeting import TargetCluster, TargetMatch
from unstall.model.fleet import BundleSpec
from unstall.model.fleet_status import (
    BundleDeployment,
    GitRepo,
    ManagementCluster,
    TracedBundle,
    TracedCluster,
    TracedGroup,
)

_RANCHERS_OWN = ("cattle.io/", "kubectl.kubernetes.io/")  # labels that Rancher does not copy


@dataclass(frozen=True, slots=True)
class ClusterInfo:
    """A cluster, and what goes with it."""

    cluster: TracedCluster
    groups: Sequence[TracedGroup]  # of its namespace
    targeted_as: TargetCluster
    rancher_cluster: ManagementCluster | None
    deployments: Mapping[str, BundleDeployment]  # by name
    last_seen: datetime | None  # the agent's last sign of life

    @property
    def uncopied_labels(self) -> dict[str, str]:
        """Those that Rancher has yet to copy."""
        labels = (
            labels_rancher_copies(self.rancher_cluster.metadata.labels)
            if self.rancher_cluster
            else {}
        )
        return {
            key: value for key, value in labels.items() if self.targeted_as.labels.get(key) != value
        }


@dataclass(frozen=True, slots=True)
class BundleTarget:
    bundle: TracedBundle
    cluster_info: ClusterInfo
    repo: GitRepo | None
    deployment: BundleDeployment | None
    match: TargetMatch | None  # None if the evidence cannot tell

    @property
    def cluster(self) -> TracedCluster:
        return self.cluster_info.cluster

    @property
    def is_targeted(self) -> bool:
        """Whether the Bundle is to go to the cluster."""
        return self.match.deploys if self.match else self.deployment is not None


def match_across_releases(
    spec: BundleSpec, member: TargetCluster, releases: Iterable[FleetRelease]
) -> TargetMatch | None:
    """None if it depends on the release."""
    first, *others = (targeting.match(spec, member, release) for release in releases)
    return first if all(other.outcome is first.outcome for other in others) else None


def uses_groups(spec: BundleSpec) -> bool:
    entries = (*spec.targets, *spec.target_restrictions)
    return any(each.cluster_group or each.cluster_group_selector is not None for each in entries)


def labels_rancher_copies(labels: Mapping[str, str]) -> dict[str, str]:
    return {key: labels[key] for key in labels if not any(own in key for own in _RANCHERS_OWN)}
