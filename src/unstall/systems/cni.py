"""Network plugins: their node agents, their configuration, and their use of a node's podCIDR."""

import ipaddress
from collections.abc import Iterator
from ipaddress import IPv4Network
from typing import Any, NamedTuple

import msgspec

from unstall.model.meta import Ref
from unstall.model.node import Node
from unstall.model.pod import Pod

# Each agent's DaemonSet, with the plugins that it serves.
_AGENTS = {
    "antrea-agent": ("antrea",),
    "aws-node": ("aws-cni",),
    "azure-cns": ("azure-vnet",),
    "calico-node": ("calico",),
    "canal": ("calico", "flannel"),
    "cilium": ("cilium",),
    "kindnet": ("kindnet",),
    "kube-flannel": ("flannel",),
    "kube-flannel-ds": ("flannel",),
    "kube-flannel-ds-amd64": ("flannel",),
    "kube-multus-ds": (),
    "kube-ovn-cni": ("kube-ovn",),
    "kube-router": ("kube-router",),
    "multus": (),
    "ovnkube-node": ("ovn-k8s",),
    "rke2-canal": ("calico", "flannel"),
    "weave-net": ("weave",),
}
# What gives a plugin away in its errors, for those that cannot work without their agent.
_ERROR_PHRASES = {
    "calico": ("calico", "clusterinformation"),
    "cilium": ("cilium",),
    "flannel": ("flannel",),
    "weave": ("weave-net", "127.0.0.1:6784"),
    "antrea": ("antrea",),
    "aws-cni": ("aws-cni",),
    "kube-ovn": ("kube-ovn",),
}
PLUGINS = (*_ERROR_PHRASES, "kuberouter", "kindnet", "aws")


class AddressRange(NamedTuple):
    """An inclusive range of IPv4 or IPv6 addresses, as integers."""

    version: int
    first: int
    last: int

    @property
    def size(self) -> int:
        """Its number of addresses, with both ends."""
        return self.last - self.first + 1

    def contains(self, address: str) -> bool:
        """Whether the text is an address within the range."""
        try:
            parsed = ipaddress.ip_address(address)
        except ValueError:
            return False
        return parsed.version == self.version and self.first <= int(parsed) <= self.last


def is_agent(pod: Pod) -> bool:
    """Whether this is a network plugin's pod on a node, going by the name of its DaemonSet."""
    return _daemon_set(pod) in _AGENTS


def names_agent(daemon_set: str) -> bool:
    """Whether this is the name of a network plugin's DaemonSet."""
    return daemon_set in _AGENTS


def plugins_served(agent: Pod) -> tuple[str, ...]:
    """Return the plugins that depend on this node agent."""
    return _AGENTS.get(_daemon_set(agent), ())


def plugin_in(error: str) -> str:
    """Return the plugin that an error comes from, if it is one that needs an agent, or ""."""
    text = error.lower()
    return next(
        (name for name, marks in _ERROR_PHRASES.items() if any(m in text for m in marks)), ""
    )


def _daemon_set(pod: Pod) -> str:
    if owner := pod.metadata.controller:
        return owner.name if owner.kind == "DaemonSet" else ""
    return pod.name.rpartition("-")[0]


def parse_range(text: str) -> AddressRange | None:
    """Return the usable addresses of "10.1.0.1-10.1.0.254" or "10.1.0.0/24", or None."""
    try:
        if "-" in text:
            first, last = (ipaddress.ip_address(end.partition("/")[0]) for end in text.split("-"))
            return AddressRange(first.version, int(first), int(last))
        network = ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None
    return AddressRange(network.version, int(network[0]) + 1, int(network[-1]) - 1)


def networks_of(pod: Pod) -> list[Ref]:
    """Return the NetworkAttachmentDefinitions in Multus' annotation, a list in text or JSON."""
    annotation = pod.metadata.annotations.networks.strip()
    if annotation.startswith("["):
        entries = [(e.get("namespace"), e.get("name")) for e in _objects(_json(annotation))]
    else:
        names = (entry.strip().partition("@")[0].rpartition("/") for entry in annotation.split(","))
        entries = [(namespace, name) for namespace, _, name in names]
    return [
        Ref("NetworkAttachmentDefinition", str(namespace or pod.namespace), str(name))
        for namespace, name in entries
        if name
    ]


def has_broken_networks(pod: Pod) -> bool:
    """Whether Multus takes the annotation for JSON, by a bracket, brace or quote, and it is no
    list.
    """
    annotation = pod.metadata.annotations.networks
    return any(mark in annotation for mark in '[{"') and not isinstance(_json(annotation), list)


def ipam_types(config: str) -> set[str]:
    """Return the IPAM plugins of a CNI configuration or configuration list."""
    plugins = [
        plugin
        for top in _objects([_json(config)])
        for plugin in (top, *_objects(top.get("plugins")))
    ]
    return {
        str(ipam["type"]) for ipam in _objects([p.get("ipam") for p in plugins]) if "type" in ipam
    }


def _json(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None


def _objects(items: object) -> Iterator[dict[str, Any]]:
    return (
        (item for item in items if isinstance(item, dict)) if isinstance(items, list) else iter(())
    )


# By the name of their DaemonSet. K3s, kubenet and a plain bridge use it too, and have none.
_POD_CIDR_USERS = ("antrea-agent", "canal", "kindnet", "kube-flannel", "kube-router", "rke2-canal")
_OWN_ALLOCATORS = (
    "azure-cns",
    "calico-node",
    "cilium",
    "kube-ovn-cni",
    "ovnkube-node",
    "terway",
    "weave-net",
)
HOST_LOCAL_RESERVED = 3  # by host-local: the network's own address, the gateway and the broadcast


def uses_pod_cidr(daemon_set: str) -> bool:
    """Whether the plugin with this DaemonSet takes pods' addresses from the node's podCIDR."""
    return daemon_set.startswith(_POD_CIDR_USERS)


def allocates_itself(daemon_set: str) -> bool:
    """Whether the plugin with this DaemonSet has an allocator of its own."""
    return daemon_set in _OWN_ALLOCATORS


def pod_cidr(node: Node) -> IPv4Network | None:
    """Return a node's IPv4 podCIDR. An IPv6 one is never the smaller."""
    ranges = map(parse_ipv4_network, (node.spec.pod_cidr, *node.spec.pod_cidrs))
    return next(filter(None, ranges), None)


def parse_ipv4_network(text: str) -> IPv4Network | None:
    """Parse an IPv4 CIDR, or return None."""
    try:
        return IPv4Network(text, strict=False) if text else None
    except ValueError:
        return None


def internal_ip(node: Node) -> ipaddress.IPv4Address | None:
    """Return a node's first IPv4 InternalIP."""
    own = (
        parse_ipv4_address(each.address)
        for each in node.status.addresses
        if each.type == "InternalIP"
    )
    return next(filter(None, own), None)


def parse_ipv4_address(text: str) -> ipaddress.IPv4Address | None:
    """Parse an IPv4 address, or return None."""
    try:
        return ipaddress.IPv4Address(text)
    except ValueError:
        return None
