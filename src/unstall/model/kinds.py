"""Where the API serves each kind that we read. No other kind has a path."""

from dataclasses import dataclass
from urllib.parse import quote

from unstall.model.errors import UsageError


@dataclass(frozen=True)
class Kind:
    plural: str
    group: str = ""
    versions: tuple[str, ...] = ("v1",)  # the preferred one first
    custom: bool = False  # many clusters lack it

    def path(self, namespace: str = "", name: str = "", *, version: str = "") -> str:
        root = f"/apis/{self.group}" if self.group else "/api"
        scope = f"/namespaces/{_segment(namespace)}" if namespace else ""
        collection = f"{root}/{version or self.versions[0]}{scope}/{self.plural}"
        return f"{collection}/{_segment(name)}" if name else collection


_DRA = ("resource.k8s.io", ("v1", "v1beta2", "v1beta1"))
_WHEREABOUTS = ("whereabouts.cni.cncf.io", ("v1alpha1",))
_FLEET = ("fleet.cattle.io", ("v1alpha1",))

KINDS = {
    "Pod": Kind("pods"),
    "Event": Kind("events"),
    "Node": Kind("nodes"),
    "Namespace": Kind("namespaces"),
    "PersistentVolumeClaim": Kind("persistentvolumeclaims"),
    "Deployment": Kind("deployments", "apps"),
    "ReplicaSet": Kind("replicasets", "apps"),
    "StatefulSet": Kind("statefulsets", "apps"),
    "DaemonSet": Kind("daemonsets", "apps"),
    "Job": Kind("jobs", "batch"),
    "CronJob": Kind("cronjobs", "batch"),
    "StorageClass": Kind("storageclasses", "storage.k8s.io"),
    "ResourceClaim": Kind("resourceclaims", *_DRA),
    "ResourceSlice": Kind("resourceslices", *_DRA, custom=True),
    "DeviceClass": Kind("deviceclasses", *_DRA, custom=True),
    "LimitRange": Kind("limitranges"),
    "NetworkAttachmentDefinition": Kind(
        "network-attachment-definitions", "k8s.cni.cncf.io", custom=True
    ),
    "IPPool": Kind("ippools", *_WHEREABOUTS, custom=True),
    "OverlappingRangeIPReservation": Kind(
        "overlappingrangeipreservations", *_WHEREABOUTS, custom=True
    ),
    "NodeSlicePool": Kind("nodeslicepools", *_WHEREABOUTS, custom=True),
    "NodePool": Kind("nodepools", "karpenter.sh", ("v1", "v1beta1"), custom=True),
    "EC2NodeClass": Kind("ec2nodeclasses", "karpenter.k8s.aws", ("v1", "v1beta1"), custom=True),
    "Bundle": Kind("bundles", *_FLEET, custom=True),
    "Cluster": Kind("clusters", *_FLEET, custom=True),
    "ClusterGroup": Kind("clustergroups", *_FLEET, custom=True),
    "BundleNamespaceMapping": Kind("bundlenamespacemappings", *_FLEET, custom=True),
    "BundleDeployment": Kind("bundledeployments", *_FLEET, custom=True),
    "GitRepo": Kind("gitrepos", *_FLEET, custom=True),
    "ManagementCluster": Kind("clusters", "management.cattle.io", ("v3",), custom=True),
}
# Apart, so that nothing which walks KINDS can come to read one.
SECRETS = Kind("secrets")


def is_name(text: str) -> bool:
    """Whether it can stand in a path. Names also come from annotations, which anyone writes."""
    return text not in ("", ".", "..") and text.isprintable() and not {"/", "%"} & set(text)


def _segment(name: str) -> str:
    if not is_name(name):
        raise UsageError(f"{name!r} is not a valid name")
    return quote(name, safe="")
