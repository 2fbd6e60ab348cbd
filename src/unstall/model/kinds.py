"""The registry of kinds. Each kind that Unstall knows is declared here, once.

A row says where the API serves the kind, how people name it, and which record holds it. The
readers, the targets and the recording's format all derive from these rows. Any other kind is read
into a `GenericResource`, and needs no row.
"""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any
from urllib.parse import quote

from unstall.model.errors import UsageError


@dataclass(frozen=True)
class Kind:
    """A kind of API object."""

    plural: str
    group: str = ""  # empty for the core group
    versions: tuple[str, ...] = ("v1",)  # the preferred one first
    custom: bool = False  # many clusters lack it
    _: KW_ONLY
    name: str = ""  # its key in `KINDS`, and its records' `kind`
    api_name: str = ""  # what the API calls it, if another row has that name
    short_names: tuple[str, ...] = ()
    other_groups: tuple[str, ...] = ()  # that serve or served the same objects
    namespaced: bool = True
    record: str = ""  # "module:Class" in `unstall.model`; without one it is read generically
    # Whether rules or checks judge its status. If not, an object in a file that reports a failure
    # stands in the way of a pass, as one of an unknown kind does.
    judged: bool = False
    # Its type of line in a recording. Leave it out for a kind whose record can hold a secret.
    tag: str = ""
    # The items of a typed list name no kind. Each of these sets of fields gives this one away.
    shapes: tuple[str, ...] = ()
    target: bool = False  # whether `why` takes it as TYPE/NAME without its group
    owns: str = ""  # for a built-in workload: the kind between it and its pods, if any

    @cached_property
    def record_type(self) -> type[Any]:
        """The record that holds it. It is imported on use, as the records import this module."""
        found: type[Any] = resolve_name(f"unstall.model.{self.record or 'meta:GenericResource'}")
        return found

    def path(self, namespace: str = "", name: str = "", *, version: str = "") -> str:
        """Return the API path of the collection, or of one object. Refuses an invalid name."""
        root = f"/apis/{self.group}" if self.group else "/api"
        scope = f"/namespaces/{_segment(namespace)}" if namespace else ""
        collection = f"{root}/{version or self.versions[0]}{scope}/{self.plural}"
        return f"{collection}/{_segment(name)}" if name else collection

    def is_in(self, group: str) -> bool:
        """Whether this API group serves it. Volcano has a Job, and Longhorn a Node."""
        return group == self.group or group in self.other_groups

    def is_called(self, word: str) -> bool:
        """Whether kubectl takes this lower-case word for it."""
        return word in ((self.api_name or self.name).lower(), self.plural, *self.short_names)


_judged = partial(Kind, judged=True)
_workload = partial(_judged, record="workload:Workload", tag="workload", target=True)
_apps = partial(_workload, group="apps", other_groups=("extensions",))
_dra = partial(_judged, group="resource.k8s.io", versions=("v1", "v1beta2", "v1beta1"))
_networking = partial(_judged, group="networking.k8s.io")
_gateway = partial(_judged, group="gateway.networking.k8s.io", custom=True)
_webhooks = partial(
    _judged,
    group="admissionregistration.k8s.io",
    namespaced=False,
    record="extensions:WebhookConfiguration",
)
_whereabouts = partial(
    _judged, group="whereabouts.cni.cncf.io", versions=("v1alpha1",), custom=True
)
_karpenter = partial(_judged, versions=("v1", "v1beta1"), custom=True, namespaced=False)
_fleet = partial(_judged, group="fleet.cattle.io", versions=("v1alpha1",), custom=True)

# Where an object has the shapes of two kinds, the earlier row wins.
_ROWS = {
    "Event": _judged(
        "events",
        short_names=("ev",),
        other_groups=("events.k8s.io",),
        record="event:Event",
        tag="event",
        shapes=("involvedObject", "regarding"),
    ),
    "Pod": _judged(
        "pods",
        short_names=("po",),
        record="pod:Pod",
        tag="pod",
        shapes=("spec.containers", "status.containerStatuses", "status.qosClass"),
        target=True,
    ),
    "Node": _judged(
        "nodes",
        short_names=("no",),
        namespaced=False,
        record="node:Node",
        tag="node",
        shapes=("status.nodeInfo",),
        target=True,
    ),
    "Namespace": _judged(
        "namespaces",
        short_names=("ns",),
        namespaced=False,
        record="namespaces:Namespace",
        shapes=("spec.finalizers status.phase",),
        target=True,
    ),
    "LimitRange": Kind("limitranges", record="provisioning:LimitRange"),
    "ResourceQuota": Kind(
        "resourcequotas",
        short_names=("quota",),
        record="provisioning:ResourceQuota",
        shapes=("spec.hard",),
    ),
    # Workloads
    "CronJob": _workload(
        "cronjobs", "batch", short_names=("cj",), shapes=("spec.jobTemplate",), owns="Job"
    ),
    "Job": _workload("jobs", "batch", shapes=("spec.template spec.parallelism",)),
    "StatefulSet": _apps(
        "statefulsets", short_names=("sts",), shapes=("spec.template spec.podManagementPolicy",)
    ),
    "DaemonSet": _apps(
        "daemonsets", short_names=("ds",), shapes=("spec.template status.desiredNumberScheduled",)
    ),
    "Deployment": _apps(
        "deployments",
        short_names=("deploy",),
        shapes=("spec.template spec.progressDeadlineSeconds",),
        owns="ReplicaSet",
    ),
    "ReplicaSet": _apps(
        "replicasets",
        short_names=("rs",),
        shapes=("spec.template spec.replicas spec.selector.matchLabels metadata.uid",),
    ),
    "ControllerRevision": Kind("controllerrevisions", "apps"),
    "ReplicationController": Kind("replicationcontrollers", short_names=("rc",), target=True),
    "HorizontalPodAutoscaler": _judged(
        "horizontalpodautoscalers",
        "autoscaling",
        ("v2",),
        short_names=("hpa",),
        record="scaling:HorizontalPodAutoscaler",
        shapes=("spec.scaleTargetRef spec.maxReplicas",),
        target=True,
    ),
    "ScaledObject": Kind(
        "scaledobjects", "keda.sh", ("v1alpha1",), custom=True, record="scaling:ScaledObject"
    ),
    "PodDisruptionBudget": _judged(
        "poddisruptionbudgets",
        "policy",
        short_names=("pdb",),
        record="scaling:PodDisruptionBudget",
        shapes=("status.disruptionsAllowed",),
        target=True,
    ),
    # Services, and what calls them
    "Service": _judged(
        "services",
        short_names=("svc",),
        record="services:Service",
        shapes=("spec.sessionAffinity",),
        target=True,
    ),
    "EndpointSlice": _judged(
        "endpointslices",
        "discovery.k8s.io",
        record="services:EndpointSlice",
        shapes=("addressType",),
    ),
    "Endpoints": _judged(
        "endpoints", short_names=("ep",), record="services:Endpoints", shapes=("subsets",)
    ),
    "NetworkPolicy": _networking(
        "networkpolicies",
        short_names=("netpol",),
        record="services:NetworkPolicy",
        shapes=("spec.policyTypes",),
    ),
    "Ingress": _networking(
        "ingresses",
        short_names=("ing",),
        record="routes:Ingress",
        shapes=("spec.rules status.loadBalancer", "spec.defaultBackend"),
        target=True,
    ),
    "IngressClass": _networking("ingressclasses", namespaced=False, record="routes:IngressClass"),
    "HTTPRoute": _gateway("httproutes", record="routes:HTTPRoute", target=True),
    "Gateway": _gateway("gateways", short_names=("gtw",), record="routes:Gateway", target=True),
    "GatewayClass": _gateway(
        "gatewayclasses", short_names=("gc",), namespaced=False, record="routes:GatewayClass"
    ),
    "APIService": _judged(
        "apiservices",
        "apiregistration.k8s.io",
        namespaced=False,
        record="extensions:APIService",
        shapes=("spec.groupPriorityMinimum",),
        target=True,
    ),
    "MutatingWebhookConfiguration": _webhooks("mutatingwebhookconfigurations"),
    "ValidatingWebhookConfiguration": _webhooks("validatingwebhookconfigurations"),
    # Storage and devices
    "PersistentVolumeClaim": _judged(
        "persistentvolumeclaims",
        short_names=("pvc",),
        record="storage:PersistentVolumeClaim",
        tag="volumeClaim",
        shapes=("spec.accessModes spec.resources",),
        target=True,
    ),
    "PersistentVolume": Kind(
        "persistentvolumes",
        short_names=("pv",),
        namespaced=False,
        record="storage:PersistentVolume",
        shapes=("spec.accessModes spec.capacity",),
        target=True,
    ),
    "StorageClass": Kind(
        "storageclasses",
        "storage.k8s.io",
        short_names=("sc",),
        namespaced=False,
        record="storage:StorageClass",
        tag="storageClass",
        shapes=("provisioner",),
    ),
    "VolumeAttachment": Kind(
        "volumeattachments",
        "storage.k8s.io",
        namespaced=False,
        record="storage:VolumeAttachment",
        shapes=("spec.attacher",),
    ),
    "ResourceClaim": _dra(
        "resourceclaims",
        record="dra:ResourceClaim",
        tag="resourceClaim",
        shapes=("spec.devices.requests",),
    ),
    "ResourceSlice": _dra(
        "resourceslices", custom=True, namespaced=False, record="dra:ResourceSlice"
    ),
    "DeviceClass": _dra("deviceclasses", custom=True, namespaced=False, record="dra:DeviceClass"),
    # Multus and Whereabouts. A definition's config can hold passwords, so it has no tag.
    "NetworkAttachmentDefinition": Kind(
        "network-attachment-definitions",
        "k8s.cni.cncf.io",
        custom=True,
        record="networks:NetworkAttachmentDefinition",
    ),
    "IPPool": _whereabouts("ippools", record="networks:IPPool"),
    "OverlappingRangeIPReservation": _whereabouts(
        "overlappingrangeipreservations", record="networks:OverlappingRangeIPReservation"
    ),
    "NodeSlicePool": _whereabouts("nodeslicepools", record="networks:NodeSlicePool"),
    # Karpenter
    "NodePool": _karpenter("nodepools", "karpenter.sh", record="provisioning:NodePool"),
    "EC2NodeClass": _karpenter(
        "ec2nodeclasses", "karpenter.k8s.aws", record="provisioning:NodeClass"
    ),
    # Kueue
    "Workload": Kind("workloads", "kueue.x-k8s.io", ("v1beta2", "v1beta1"), custom=True),
    # Fleet and Rancher
    "GitRepo": _fleet("gitrepos", record="fleet_status:GitRepo", tag="gitRepo", target=True),
    "Bundle": _fleet("bundles", record="fleet_status:TracedBundle", tag="bundle", target=True),
    "BundleDeployment": _fleet(
        "bundledeployments", record="fleet_status:BundleDeployment", tag="bundleDeployment"
    ),
    "Cluster": _fleet("clusters", record="fleet_status:TracedCluster", tag="cluster", target=True),
    "ClusterGroup": _fleet("clustergroups", record="fleet_status:TracedGroup", tag="clusterGroup"),
    "BundleNamespaceMapping": _fleet(
        "bundlenamespacemappings", record="fleet:NamespaceMapping", tag="bundleNamespaceMapping"
    ),
    "ManagementCluster": _judged(
        "clusters",
        "management.cattle.io",
        ("v3",),
        custom=True,
        api_name="Cluster",
        namespaced=False,
        record="fleet_status:ManagementCluster",
        tag="managementCluster",
    ),
    # Only named, by events, errors and pasted text
    "ConfigMap": Kind("configmaps", short_names=("cm",)),
    "PriorityClass": Kind("priorityclasses", "scheduling.k8s.io", namespaced=False),
    "RuntimeClass": Kind("runtimeclasses", "node.k8s.io", namespaced=False),
}

KINDS = {name: replace(kind, name=name) for name, kind in _ROWS.items()}
# The kinds that have a record of their own.
TYPED = {name: kind for name, kind in KINDS.items() if kind.record}
# Apart, so that nothing which walks KINDS can come to read one.
SECRETS = Kind("secrets")


def group_of(api_version: str) -> str:
    """Return the group in an `apiVersion`, which is empty for the core group."""
    return api_version.rpartition("/")[0]


def is_namespaced(name: str) -> bool:
    """Whether objects of this kind lie in a namespace. Those of an unknown kind are taken to."""
    return name not in KINDS or KINDS[name].namespaced


def find(type_: str) -> Kind | None:
    """Return the row that kubectl's TYPE names, as in `deploy` or `deployments.v1.apps`."""
    word, group = split_type(type_)
    named = (kind for kind in KINDS.values() if kind.is_called(word))
    return next((kind for kind in named if not group or kind.is_in(group)), None)


def split_type(type_: str) -> tuple[str, str]:
    """Split kubectl's `RESOURCE[.VERSION][.GROUP]` into the resource and the group."""
    word, *rest = type_.lower().split(".")
    has_version = bool(rest) and rest[0][:1] == "v" and rest[0][1:2].isdigit()
    return word, ".".join(rest[has_version:])


def guessed_names(kind: str) -> Iterator[str]:
    """Yield what kubectl probably takes for a kind, where no API server can be asked."""
    singular = kind.lower()
    yield from (singular, f"{singular}s", f"{singular}es", f"{singular.removesuffix('y')}ies")


def is_name(text: str) -> bool:
    """Whether it can stand in a path. Names also come from annotations, which anyone writes."""
    return text not in ("", ".", "..") and text.isprintable() and not {"/", "%"} & set(text)


def _segment(name: str) -> str:
    if not is_name(name):
        raise UsageError(f"{name!r} is not a valid name")
    return quote(name, safe="")
