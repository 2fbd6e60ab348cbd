"""Rancher Fleet's objects, as far as matching Bundles to clusters needs them.

A Bundle's contents and options are left out. `fleet_status` extends these records.
"""

from unstall.model.meta import LabelSelector, Record, Resource

GROUP = "fleet.cattle.io"
REPO_LABEL = f"{GROUP}/repo-name"
# On a BundleDeployment.
BUNDLE_LABEL, BUNDLE_NAMESPACE_LABEL = f"{GROUP}/bundle-name", f"{GROUP}/bundle-namespace"
CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL = f"{GROUP}/cluster", f"{GROUP}/cluster-namespace"
# On a Cluster that Rancher manages.
DISPLAY_NAME_LABEL = "management.cattle.io/cluster-display-name"
MANAGEMENT_NAME_LABEL = "management.cattle.io/cluster-name"


class Summary(Record):
    """The `status.summary` of a Bundle, a Cluster or a GitRepo."""

    desired_ready: int = 0  # BundleDeployments: one for each match of a Bundle and a cluster


class FleetStatus(Record):
    """What the statuses of a Bundle and a Cluster share."""

    summary: Summary | None = None


class Criteria(Record):
    """The cluster selectors of a target, a customization, a restriction or a partition.

    Those that are present must all match.
    """

    name: str = ""
    cluster_name: str = ""
    cluster_selector: LabelSelector | None = None
    cluster_group: str = ""
    cluster_group_selector: LabelSelector | None = None
    do_not_deploy: bool = False


class RolloutStrategy(Record):
    partitions: tuple[Criteria, ...] = ()


class BundleSpec(Record):
    targets: tuple[Criteria, ...] = ()
    target_restrictions: tuple[Criteria, ...] = ()
    target_customization_mode: str = ""
    paused: bool = False
    rollout_strategy: RolloutStrategy | None = None


class BundleStatus(FleetStatus):
    observed_generation: int = 0


class Bundle(Resource):
    """A Fleet Bundle: resources to deploy, and the clusters that they are for."""

    kind: str = "Bundle"
    status: BundleStatus = BundleStatus()
    spec: BundleSpec = BundleSpec()


class ClusterSpec(Record):
    paused: bool = False


class ClusterStatus(FleetStatus):
    namespace: str = ""  # of its BundleDeployments
    scheduled: bool = False
    active_schedule: bool = False


class Cluster(Resource):
    """A downstream cluster, as it is registered with Fleet."""

    kind: str = "Cluster"
    status: ClusterStatus = ClusterStatus()
    spec: ClusterSpec = ClusterSpec()


class ClusterGroupSpec(Record):
    selector: LabelSelector | None = None


class ClusterGroup(Resource):
    kind: str = "ClusterGroup"
    spec: ClusterGroupSpec = ClusterGroupSpec()


class NamespaceMapping(Resource):
    """A BundleNamespaceMapping, which lets its namespace's Bundles reach clusters in others."""

    kind: str = "BundleNamespaceMapping"
    bundle_selector: LabelSelector | None = None
    namespace_selector: LabelSelector | None = None


class ValuesSecret(Resource):
    """A Secret with Helm values, in base64. No snapshot holds one."""

    data: dict[str, str] = {}
