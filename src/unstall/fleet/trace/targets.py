"""The pair of a Bundle and a cluster, which the rules judge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from unstall.fleet.upstream import targeting
from unstall.fleet.upstream.options import exported_labels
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


@dataclass(frozen=True, slots=True)
class ClusterInfo:
    """A Cluster, with its groups, its BundleDeployments and Rancher's object for it."""

    cluster: TracedCluster
    groups: Sequence[TracedGroup]  # of its namespace
    targeted_as: TargetCluster
    rancher_cluster: ManagementCluster | None
    deployments: Mapping[str, BundleDeployment]  # by name
    last_seen: datetime | None  # the agent's last sign of life

    @property
    def own_groups(self) -> list[TracedGroup]:
        """The groups that select the cluster."""
        return [group for group in self.groups if group.name in self.targeted_as.groups]

    @property
    def uncopied_labels(self) -> dict[str, str]:
        """The labels that Rancher has yet to copy to Fleet's Cluster."""
        labels = (
            exported_labels(self.rancher_cluster.metadata.labels) if self.rancher_cluster else {}
        )
        return {
            key: value for key, value in labels.items() if self.targeted_as.labels.get(key) != value
        }


@dataclass(frozen=True, slots=True)
class BundleTarget:
    """A Bundle and a cluster, with how they match and their BundleDeployment."""

    bundle: TracedBundle
    cluster_info: ClusterInfo
    repo: GitRepo | None
    deployment: BundleDeployment | None
    match: TargetMatch | None  # None if the evidence cannot tell

    @property
    def cluster(self) -> TracedCluster:
        """The Fleet Cluster of the pair."""
        return self.cluster_info.cluster

    @property
    def is_targeted(self) -> bool:
        """Whether the Bundle is to go to the cluster."""
        return self.match.deploys if self.match else self.deployment is not None


def match_across_releases(
    spec: BundleSpec, cluster: TargetCluster, releases: Iterable[FleetRelease]
) -> TargetMatch | None:
    """Return the match on which the releases agree, or None if they do not."""
    first, *others = (targeting.match(spec, cluster, release) for release in releases)
    return first if all(other.outcome is first.outcome for other in others) else None


def surely_deploys(
    spec: BundleSpec, cluster: TargetCluster, releases: Iterable[FleetRelease]
) -> bool:
    """Whether every one of the releases deploys the Bundle to the cluster."""
    return all(targeting.match(spec, cluster, release).deploys for release in releases)


def uses_groups(spec: BundleSpec) -> bool:
    """Whether any target or restriction refers to a ClusterGroup."""
    entries = (*spec.targets, *spec.target_restrictions)
    return any(each.cluster_group or each.cluster_group_selector is not None for each in entries)
