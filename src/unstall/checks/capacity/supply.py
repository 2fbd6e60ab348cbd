"""Works out how many pod addresses each node has, by its CNI plugin."""

from dataclasses import dataclass, replace
from functools import cache

from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit.eligibility import eligible_nodes
from unstall.checks.demands import Demand, demands_of
from unstall.model.node import Node
from unstall.model.plan import InstanceType
from unstall.model.workload import Workload
from unstall.systems import cni, nodegroups, quantities
from unstall.systems.aws import eks, instances, vpc_cni
from unstall.systems.aws.vpc_cni import CniSettings, EniCapacity

_NEEDS_AGENT = "add the aws-node DaemonSet as YAML or JSON, with its settings written out"
_NEEDS_DAEMONS = "the network plugin is unknown; add the DaemonSets of all namespaces"


@dataclass(frozen=True, slots=True)
class AddressSupply:
    """A node's count of pod addresses, with the arithmetic and any doubt."""

    count: int | None = None  # None if it is unknown, or no limit
    arithmetic: str = ""
    doubt: str = ""  # why it is unknown or merely assumed
    pool: EniCapacity | None = None
    # Where the count is unknown and the VPC CNI may well set it: how many are safe to count on.
    at_least: int | None = None


def aws_agent(cluster: ClusterView) -> Demand | None:
    """Return the aws-node DaemonSet, preferring a planned one."""
    daemons = (each for each in reversed(demands_of(cluster)) if each.is_daemon)
    return next((each for each in daemons if each.owner.name == vpc_cni.AGENT), None)


def aws_mode(cluster: ClusterView, agent: Demand) -> CniSettings | None:
    """Return the VPC CNI's settings, or None if the DaemonSet does not write them out."""
    workload = cluster.get(Workload, agent.owner)
    return vpc_cni.settings_of(workload) if workload else None


def is_parked(cluster: ClusterView, agent: Demand) -> bool:
    """Return whether a selector keeps aws-node off every node, as Cilium's installation does."""
    return bool(cluster.nodes) and not (agent.wanted or agent.existing)


class AddressSupplies:
    """Finds which plugin serves each node, and so its supply of addresses."""

    def __init__(self, cluster: ClusterView) -> None:
        self._cluster = cluster
        self.types = instances.known_types(cluster.plan.instance_types)
        daemons = [each.owner.name for each in demands_of(cluster) if each.is_daemon]
        self._uses_pod_cidr = any(map(cni.uses_pod_cidr, daemons))
        self._allocator = next(filter(cni.allocates_itself, daemons), "")
        # Azure's own Cilium runs beside azure-cns. Calico may be there for policy alone.
        self._replaces_azure = "cilium" in daemons and "azure-cns" not in daemons
        self._mode: CniSettings | None = None
        self._on_vpc_cni: set[str] = set()
        if agent := aws_agent(cluster):
            self._mode = aws_mode(cluster, agent)
            self._on_vpc_cni = {
                node.name for node in eligible_nodes(cluster, agent.pod, daemon=True)
            }
            if not agent.replaces:
                self._on_vpc_cni.update(pod.spec.node_name for pod in agent.existing)

    def of(self, node: Node) -> AddressSupply:
        """Return the node's supply of pod addresses."""
        if node.name in self._on_vpc_cni:
            return self._from_vpc(node)
        if eks.WINDOWS_ADDRESS in node.status.allocatable:
            return AddressSupply(
                arithmetic="On Windows the scheduler counts addresses as a resource."
            )
        if eks.in_auto_mode(node):
            return AddressSupply(doubt="EKS Auto Mode does not show its network settings")
        if nodegroups.on_aks(node) and not (node.spec.pod_cidr or self._replaces_azure):
            return _azure_supply(node)
        if self._allocator and not (self._uses_pod_cidr or nodegroups.on_gke(node)):
            return AddressSupply(doubt=f"{self._allocator} keeps its own pools, which are not read")
        return self._from_pod_cidr(node)

    def _from_vpc(self, node: Node) -> AddressSupply:
        if self._mode is None:
            return self._by_formula(node) or self._unknown(node, _NEEDS_AGENT, otherwise=0)
        if self._mode.ipv6:
            return AddressSupply(arithmetic="With IPv6, addresses are no limit.")
        name = nodegroups.instance_type(node)
        if not name:
            return AddressSupply(doubt="no label gives the instance type", at_least=0)
        if name not in self.types:
            return AddressSupply(
                doubt=f"the type {name} is unknown; {instances.HOW_TO_EXTEND}", at_least=0
            )
        return _eni_supply(self.types[name], self._mode)

    def _unknown(self, node: Node, doubt: str, otherwise: int | None = None) -> AddressSupply:
        """Return an unknown supply that has at least what the VPC CNI's default mode gives.

        An EC2 node's pod limit may exceed what the VPC CNI's default mode serves.
        """
        type_ = self.types.get(nodegroups.instance_type(node))
        return AddressSupply(
            doubt=doubt,
            at_least=EniCapacity(type_, CniSettings()).max_addresses if type_ else otherwise,
        )

    def _by_formula(self, node: Node) -> AddressSupply | None:
        """Return the VPC CNI's default supply, if the node's pod limit follows AWS's formula."""
        type_ = self.types.get(nodegroups.instance_type(node))
        max_pods = quantities.parse(node.status.allocatable.get("pods"))
        if type_ is None or vpc_cni.default_max_pods(type_) != max_pods:
            return None
        return replace(_eni_supply(type_, CniSettings()), doubt=_NEEDS_AGENT)

    def _from_pod_cidr(self, node: Node) -> AddressSupply:
        complete = self._cluster.lists("DaemonSet")
        cidr = cni.pod_cidr(node)
        if cidr is None:
            if complete:
                return AddressSupply(
                    doubt="there is no IPv4 podCIDR, and no network plugin that is known"
                )
            return self._by_formula(node) or self._unknown(node, _NEEDS_DAEMONS)
        pods = self._cluster.snapshot.pods_on(node.name)
        given = (cni.parse_ipv4_address(p.status.pod_ip) for p in pods if not p.spec.host_network)
        sample = next(filter(None, given), None)
        if sample and sample not in cidr:
            return AddressSupply(doubt="pods take their addresses from outside the podCIDR")
        known = complete or bool(sample) or self._uses_pod_cidr or nodegroups.on_gke(node)
        return _host_local_supply(cidr.prefixlen, "" if known else _NEEDS_DAEMONS)


@cache
def _eni_supply(type_: InstanceType, mode: CniSettings) -> AddressSupply:
    pool = EniCapacity(type_, mode)
    return AddressSupply(pool.max_addresses, pool.arithmetic, pool=pool)


@cache
def _host_local_supply(prefix_length: int, doubt: str) -> AddressSupply:
    size = 2 ** (32 - prefix_length)
    count = max(size - cni.HOST_LOCAL_RESERVED, 0)
    arithmetic = (
        f"With host-local, a /{prefix_length} podCIDR gives {size:,} - {cni.HOST_LOCAL_RESERVED} "
        f"(network, gateway, broadcast) = {count:,} pod addresses."
    )
    return AddressSupply(count, arithmetic, doubt)


def _azure_supply(node: Node) -> AddressSupply:
    if nodegroups.has_azure_overlay(node):
        return replace(
            _host_local_supply(24, ""), arithmetic="Azure CNI Overlay gives a node a /24."
        )
    if nodegroups.has_azure_pod_subnet(node):
        return AddressSupply(
            doubt="they come from a pod subnet as needed, and its size is not shown"
        )
    return AddressSupply(
        arithmetic="Azure CNI gives a node an address for each pod that it may run."
    )
