"""A Bundle and a cluster, with what Fleet makes of the two."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from unstall.fleet.upstream import targeting
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.targeting import Member, TargetMatch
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
    member: Member
    twin: ManagementCluster | None
    deployments: Mapping[str, BundleDeployment]  # by name
    heard: datetime | None  # the agent's last sign of life

    @property
    def labels_due(self) -> dict[str, str]:
        """Those that Rancher has yet to copy."""
        labels = copied(self.twin.metadata.labels) if self.twin else {}
        return {key: value for key, value in labels.items() if self.member.labels.get(key) != value}


@dataclass(frozen=True, slots=True)
class BundleTarget:
    bundle: TracedBundle
    site: ClusterInfo
    repo: GitRepo | None
    deployment: BundleDeployment | None
    match: TargetMatch | None  # None if the evidence cannot tell

    @property
    def cluster(self) -> TracedCluster:
        return self.site.cluster

    @property
    def is_meant(self) -> bool:
        """Whether the Bundle is to go to the cluster."""
        return self.match.deploys if self.match else self.deployment is not None


def agreed(
    spec: BundleSpec, member: Member, releases: Iterable[FleetRelease]
) -> TargetMatch | None:
    """None if it depends on the release."""
    first, *others = (targeting.match(spec, member, release) for release in releases)
    return first if all(other.outcome is first.outcome for other in others) else None


def uses_groups(spec: BundleSpec) -> bool:
    entries = (*spec.targets, *spec.target_restrictions)
    return any(each.cluster_group or each.cluster_group_selector is not None for each in entries)


def copied(labels: Mapping[str, str]) -> dict[str, str]:
    return {key: labels[key] for key in labels if not any(own in key for own in _RANCHERS_OWN)}
