"""Services, their endpoints, and the NetworkPolicies that decide who may reach them."""

import msgspec

from unstall.model.masking import mask_fields
from unstall.model.meta import Condition, LabelSelector, Present, Record, Resource

SERVICE_NAME = "kubernetes.io/service-name"  # the label that ties an EndpointSlice to its Service


class ServicePort(Record):
    name: str = ""
    port: int = 0
    target_port: int | str = 0  # 0 where the evidence does not show it
    protocol: str = "TCP"


class ServiceSpec(Record):
    type: str = "ClusterIP"
    selector: dict[str, str] = {}
    ports: tuple[ServicePort, ...] = ()
    cluster_ip: str = msgspec.field(default="", name="clusterIP")  # "None" for a headless one
    cluster_ips: tuple[str, ...] = msgspec.field(default=(), name="clusterIPs")
    external_ips: tuple[str, ...] = msgspec.field(default=(), name="externalIPs")
    external_name: str = ""
    load_balancer_class: str = ""
    publish_not_ready_addresses: bool = False
    internal_traffic_policy: str = "Cluster"

    def __post_init__(self) -> None:
        if self.external_name:
            mask_fields(self, "external_name")


class LoadBalancerAddress(Record):
    ip: str = ""
    hostname: str = ""


class LoadBalancerStatus(Record):
    ingress: tuple[LoadBalancerAddress, ...] = ()


class ServiceStatus(Record):
    """The status of a Service, or of an Ingress."""

    load_balancer: LoadBalancerStatus = LoadBalancerStatus()
    conditions: tuple[Condition, ...] = ()


class Service(Resource):
    """A Service. A row of `kubectl get` shows its selector only with `-o wide`."""

    kind: str = "Service"
    spec: ServiceSpec = ServiceSpec()
    status: ServiceStatus = ServiceStatus()
    # The ready addresses that `kubectl describe` lists, without ports. None if it was not shown.
    described_endpoints: tuple[str, ...] | None = None

    def selects(self, labels: dict[str, str]) -> bool:
        """Whether its selector matches a pod's labels. Without one, it matches none."""
        return bool(self.spec.selector) and self.spec.selector.items() <= labels.items()

    @property
    def is_headless(self) -> bool:
        """Whether its name resolves to the pods themselves, so that its ports do not matter."""
        return self.spec.cluster_ip == "None"


class EndpointConditions(Record):
    ready: bool | None = None  # None counts as ready


class SliceEndpoint(Record):
    conditions: EndpointConditions = EndpointConditions()


class EndpointSlice(Resource):
    kind: str = "EndpointSlice"
    endpoints: tuple[SliceEndpoint, ...] | None = None
    shows_no_port: bool = False  # in kubectl's text. Pods that lack a named port are listed so


class EndpointSubset(Record):
    """Addresses, which are only counted."""

    addresses: tuple[Present, ...] = ()
    not_ready_addresses: tuple[Present, ...] = ()


class Endpoints(Resource):
    """The older form of a Service's endpoints. A row of `kubectl get` shows only ready ones."""

    kind: str = "Endpoints"
    subsets: tuple[EndpointSubset, ...] = ()


class IPBlock(Record):
    cidr: str = ""
    excepted: tuple[str, ...] = msgspec.field(default=(), name="except")


class PolicyPeer(Record):
    pod_selector: LabelSelector | None = None
    namespace_selector: LabelSelector | None = None
    ip_block: IPBlock | None = None


class PolicyPort(Record):
    protocol: str = "TCP"
    port: int | str | None = None  # None for every port
    end_port: int | None = None


class PolicyRule(Record):
    """An entry of `ingress` or `egress`. Without peers or ports, it allows all of them."""

    sources: tuple[PolicyPeer, ...] = msgspec.field(default=(), name="from")
    destinations: tuple[PolicyPeer, ...] = msgspec.field(default=(), name="to")
    ports: tuple[PolicyPort, ...] = ()


class NetworkPolicySpec(Record):
    pod_selector: LabelSelector = LabelSelector()
    policy_types: tuple[str, ...] = ()
    ingress: tuple[PolicyRule, ...] = ()
    egress: tuple[PolicyRule, ...] = ()


class NetworkPolicy(Resource):
    """A NetworkPolicy. A row of `kubectl get` shows none of its rules."""

    kind: str = "NetworkPolicy"
    spec: NetworkPolicySpec = NetworkPolicySpec()
