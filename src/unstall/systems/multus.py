"""Parses NetworkAttachmentDefinitions, and the network-status annotation that Multus writes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from ipaddress import ip_interface
from typing import NamedTuple

import msgspec

from unstall.model.networks import NetworkAttachmentDefinition
from unstall.model.pod import Pod
from unstall.systems.whereabouts.fields import GoJsonFields, parse_cidr
from unstall.systems.whereabouts.ranges import AddressSet, IPAddress

HOST_LOCAL = "host-local"
# These put a pod on the segment of one of the node's own interfaces.
_LAYER_2_PLUGINS = frozenset(
    {"macvlan", "ipvlan", "vlan", "sriov", "ib-sriov", "ipoib", "host-device"}
)
_PARENT_KEYS = ("master", "bridge", "device")
_VLAN_KEYS = ("vlan", "vlanId", "pkey")


class HostLink(NamedTuple):
    """What a network attaches pods to on the node."""

    parent: str  # an interface, a bridge or a device resource. Empty if none is named
    vlan: str


class Delegate(NamedTuple):
    """The CNI plugin that Multus calls for a network, with its IPAM settings."""

    name: str
    plugin: str
    link: HostLink
    ipam_type: str
    ipam: Mapping[str, object]

    @property
    def spans_nodes(self) -> bool:
        """Whether pods on different nodes share one segment, so that addresses must differ."""
        return self.plugin in _LAYER_2_PLUGINS


class NetworkStatus(msgspec.Struct, gc=False):
    """An entry of a pod's network-status annotation."""

    name: str = ""  # "namespace/name"
    ips: list[str] | None = None
    default: bool = False
    interface: str = ""


_STATUS = msgspec.json.Decoder(list[NetworkStatus])


def delegate_of(definition: NetworkAttachmentDefinition) -> Delegate:
    """Parse a definition. Of a list of plugins, take the first with IPAM. Raises ValueError."""
    top = GoJsonFields.decode(definition.spec.config, "the config")
    plugins = top.children("plugins") or [top]
    plugin = next((each for each in plugins if each.child("ipam").get("type", "")), plugins[0])
    resource = definition.metadata.annotations.resource_name
    return Delegate(
        name=top.get("name", "") or definition.name,
        plugin=plugin.get("type", ""),
        link=HostLink(_first(plugin, _PARENT_KEYS) or resource, _first(plugin, _VLAN_KEYS)),
        ipam_type=plugin.child("ipam").get("type", ""),
        ipam=plugin.raw("ipam") or {},
    )


def _first(plugin: GoJsonFields, keys: tuple[str, ...]) -> str:
    return next((str(value) for key in keys if (value := plugin.raw(key))), "")


def secondary_networks(pod: Pod) -> list[NetworkStatus]:
    """Return a pod's secondary networks. Multus writes them once all have been added."""
    return [entry for entry in network_statuses(pod) if not entry.default]


def addresses(pod: Pod, *, with_default: bool = False) -> Iterator[tuple[str, str, IPAddress]]:
    """Yield the network ("namespace/name"), the interface and each secondary address of a pod.

    Multus can take the default network from a definition too, and `with_default` includes it.
    """
    for each in network_statuses(pod) if with_default else secondary_networks(pod):
        # Old releases of Multus leave out the namespace.
        network = each.name if "/" in each.name else f"{pod.namespace}/{each.name}"
        for text in each.ips or ():
            with suppress(ValueError):
                yield network, each.interface, ip_interface(text).ip


def network_statuses(pod: Pod) -> list[NetworkStatus]:
    """Return all of a pod's networks, the default too. Empty if the annotation is malformed."""
    try:
        return _STATUS.decode(pod.metadata.annotations.network_status or "[]")
    except (ValueError, RecursionError):
        return []


def host_local_sets(ipam: Mapping[str, object]) -> list[AddressSet]:
    """Return host-local's range sets, of each of which a pod gets one address. Raises ValueError.

    Empty if the node supplies the ranges.
    """
    fields = GoJsonFields(ipam, "ipam")
    listed: list[object] = fields.get("ranges", [])
    groups = [GoJsonFields({"ranges": each}, "").children("ranges") for each in listed]
    if fields.get("subnet", ""):
        groups.insert(0, [fields])
    subnets = (each.get("subnet", "").lower() for group in groups for each in group)
    if any(subnet.startswith("usepodcidr") for subnet in subnets):
        return []
    sets = []
    for group in groups:
        if not group:
            raise ValueError("ranges holds an empty range set")
        whole, *others = map(_host_local_range, group)
        for other in others:
            whole |= other
        sets.append(whole)
    return sets


def _host_local_range(fields: GoJsonFields) -> AddressSet:
    written, network = parse_cidr(fields.get("subnet", ""), "subnet")
    if written != network[0]:
        raise ValueError(f"subnet {written}/{network.prefixlen} has host bits set")
    if network.max_prefixlen - network.prefixlen < 2:
        raise ValueError(f"subnet {network} is too small to allocate from")
    start, end = fields.address("rangeStart"), fields.address("rangeEnd")
    for bound in (start, end):
        if bound is not None and bound not in network:
            raise ValueError(f"the bound {bound} is outside {network}")
    last = int(end) if end else int(network[-1]) - (network.version == 4)
    gateway = int(fields.address("gateway") or network[1])
    bounded = AddressSet.of(network.version, [(int(start or network[1]), last)])
    return bounded - AddressSet.of(network.version, [(gateway, gateway)])
