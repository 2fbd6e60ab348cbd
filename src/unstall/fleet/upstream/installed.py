"""Ties what an agent says it installed to the objects of a cluster."""

from collections.abc import Iterator
from typing import NamedTuple

from unstall.model.fleet_status import BundleDeployment, Installed
from unstall.model.meta import Ref, Resource
from unstall.model.workload import WORKLOAD_KINDS

_LOCAL = Ref("Cluster", "fleet-local", "local")


class InstalledWorkload(NamedTuple):
    ref: Ref
    reports: tuple[Installed, ...]

    def matches(self, found: Resource) -> bool | None:
        """Clusters run workloads of the same name. None if nothing tells them apart."""
        meta = found.metadata
        if meta.uid and (uids := {each.uid for each in self.reports} - {""}):
            return meta.uid in uids
        created = {each.created_at for each in self.reports} - {None}
        return meta.creation_timestamp in created if created and meta.creation_timestamp else None


def workloads_of(deployment: BundleDeployment) -> Iterator[InstalledWorkload]:
    """Its workloads and bare pods, those that are not ready first."""
    reports: dict[Ref, tuple[Installed, ...]] = {}
    for each in (*deployment.status.non_ready_status, *deployment.status.resources):
        built_in = "." not in each.api_version
        if built_in and each.kind in ("Pod", *WORKLOAD_KINDS) and each.namespace and each.name:
            reports[each.ref] = (*reports.get(each.ref, ()), each)
    return (InstalledWorkload(*each) for each in reports.items())


def is_management_cluster(cluster: Ref) -> bool:
    return cluster == _LOCAL
