"""Finds the workloads that Fleet's agent says it installed."""

from collections.abc import Iterator
from typing import NamedTuple

from unstall.model.fleet_status import BundleDeployment, DeployedResource
from unstall.model.meta import Ref, Resource
from unstall.model.workload import WORKLOAD_KINDS

_LOCAL = Ref("Cluster", "fleet-local", "local")


class InstalledWorkload(NamedTuple):
    """A workload or bare pod, with the entries of a BundleDeployment's status about it."""

    ref: Ref
    reports: tuple[DeployedResource, ...]

    def matches(self, found: Resource) -> bool | None:
        """Whether this is the same object, by UID or creation time. None if neither can tell.

        A name is not enough, since many clusters run workloads of the same name.
        """
        meta = found.metadata
        if meta.uid and (uids := {each.uid for each in self.reports} - {""}):
            return meta.uid in uids
        created = {each.created_at for each in self.reports} - {None}
        return meta.creation_timestamp in created if created and meta.creation_timestamp else None


def workloads_of(deployment: BundleDeployment) -> Iterator[InstalledWorkload]:
    """Return a BundleDeployment's workloads and bare pods, the unready ones first."""
    reports: dict[Ref, tuple[DeployedResource, ...]] = {}
    for each in (*deployment.status.non_ready_status, *deployment.status.resources):
        built_in = "." not in each.api_version
        if built_in and each.kind in ("Pod", *WORKLOAD_KINDS) and each.namespace and each.name:
            reports[each.ref] = (*reports.get(each.ref, ()), each)
    return (InstalledWorkload(*each) for each in reports.items())


def is_management_cluster(cluster: Ref) -> bool:
    """Whether this Cluster is the one that Fleet itself runs on."""
    return cluster == _LOCAL
