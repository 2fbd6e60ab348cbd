"""The inputs of `check` other than the cluster's state: manifests, pins, AWS data and flags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from unstall.model.masking import mask_fields
from unstall.model.meta import Location, Record, Ref, Resource
from unstall.model.node import KubeletConfig
from unstall.model.provisioning import PodLimits
from unstall.model.snapshot import Unread


class InstanceType(Record, kw_only=True):
    """An EC2 instance type, as far as it limits the pods of a node."""

    name: str
    enis: int  # on the default network card
    addresses_per_eni: int  # IPv4
    vcpus: int | None = None
    memory_mib: int | None = None
    nitro: bool = True  # only these take prefixes
    # Its extended resources, with their counts. None if they are unknown.
    devices: tuple[tuple[str, int], ...] | None = None


class Subnet(Record, kw_only=True):
    """A VPC subnet, with its number of free addresses."""

    id: str
    cidr: str
    available: int


class Sizing(Record, kw_only=True):
    """The sizing flags of `check`, which describe nodes and pods that do not exist yet."""

    instance_type: str = ""
    pods: int | None = None
    cpu: int | None = None  # each pod's request, in millicores
    memory: int | None = None  # in bytes
    nodes: int | None = None  # the most that there will be
    daemonsets: int | None = None  # on the pod network, so beside aws-node and kube-proxy
    max_pods: int | None = None  # the kubelet's limit
    prefix_delegation: bool = False
    pod_range: str = ""  # the range that nodes take their pods' addresses from, outside AWS


class Pin(Record):
    """A version that a script or a configuration file asks for."""

    name: str  # an image's repository, such as "kindest/node", or a component
    version: str  # as written
    location: Location

    def __post_init__(self) -> None:
        mask_fields(self, "name", "version")


@dataclass(frozen=True)
class NodeGroupLimits:
    """The pod limit that a provisioner's file gives a group of nodes."""

    location: Location
    instance_types: Sequence[str]  # empty if it may be any
    limits: PodLimits


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Everything that the files and flags of `check` say is about to be applied."""

    objects: Mapping[Ref, Resource] = field(default_factory=dict)  # about to be applied
    locations: Mapping[Ref, Location] = field(default_factory=dict)  # of `objects`
    pins: Sequence[Pin] = ()
    scanned: Sequence[str] = ()  # the files that were searched for pins
    kubelet_configs: Mapping[Location, KubeletConfig] = field(default_factory=dict)
    pod_limits: Sequence[NodeGroupLimits] = ()
    instance_types: Sequence[InstanceType] = ()
    subnets: Sequence[Subnet] = ()
    sizing: Sizing | None = None
    unread: Sequence[Unread] = ()
    # Workloads that the files hold or lead to, and that are not among `objects` as they will run.
    unjudged: Sequence[Unread] = ()
    # The arguments of `-f` that held no manifest and no state, each with the pins found in it.
    without_manifests: Mapping[str, Sequence[Pin]] = field(default_factory=dict)
