"""One reading of the cluster, indexed by address and by holder."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import ip_interface
from typing import NamedTuple

from unstall.ipam.ranges import IPRange, NetworkAddress, ranges_of
from unstall.ipam.results import Stranding
from unstall.ipam.store import blocks
from unstall.ipam.store.epochs import LOST, Epoch
from unstall.ipam.store.holders import is_replaced
from unstall.ipam.store.whereabouts_sync import EditableIPPool
from unstall.model import ipam
from unstall.model.ipam import IMPORTED, AddressBlock, AddressHolder, Grant, Release, Use
from unstall.model.networks import IPAllocation, NetworkAttachmentDefinition
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.model.snapshot import Unread
from unstall.systems import multus
from unstall.systems.whereabouts import config
from unstall.systems.whereabouts.ranges import IPAddress


class IpamNetwork(NamedTuple):
    """A NetworkAttachmentDefinition that uses unstall-ipam or Whereabouts."""

    ours: bool
    space: str
    ranges: Sequence[IPRange] = ()
    fault: str = ""  # why its ranges are unknown


class PodAddress(NamedTuple):
    """An address that a pod shows in its status or its network-status annotation."""

    address: NetworkAddress
    pod: Pod
    interface: str
    network: str
    ours: bool  # and not given by Whereabouts


@dataclass(kw_only=True)
class IpamState:
    """The objects of one reading, with the indexes that the commands need."""

    blocks: Sequence[AddressBlock]
    holders: Sequence[AddressHolder]
    nodes: Mapping[str, Node] | None  # None if they could not be read
    definitions: Sequence[NetworkAttachmentDefinition] = ()
    pools: Sequence[EditableIPPool] = ()  # of Whereabouts, that still serve
    pods: Sequence[Pod] = ()
    epoch: Epoch | None = None
    unread: list[Unread] = field(default_factory=list)

    @cached_property
    def grants(self) -> dict[NetworkAddress, Grant]:
        """The grant of each granted address."""
        return blocks.grants_of(self.blocks)

    @property
    def awaited_nodes(self) -> list[str]:
        """The nodes that have yet to write back what was lost. Without an epoch, all have."""
        return (self.epoch or LOST).awaited_nodes((self.nodes or {}).values())

    @cached_property
    def uses(self) -> dict[NetworkAddress, list[tuple[AddressHolder, Use]]]:
        """What holders last reported of each address, even one that they have since given up."""
        found = defaultdict(list)
        for holder in self.holders:
            for use in holder.status.uses:
                if address := _address(use.address):
                    found[NetworkAddress.of(use.space, address)].append((holder, use))
        return dict(found)

    def use(self, address: NetworkAddress) -> Use | None:
        """Return what the holder that has the address's grant last reported of it."""
        grant = self.grants.get(address)
        return next((use for by, use in self.uses.get(address, ()) if by.grant == grant), None)

    @cached_property
    def networks(self) -> dict[str, IpamNetwork]:
        """The definitions that use either plugin, by "namespace/name"."""
        found = {each.namespaced_name: _network(each) for each in self.definitions}
        return {name: network for name, network in found.items() if network}

    @cached_property
    def reservations(self) -> dict[NetworkAddress, IPAllocation]:
        """What Whereabouts has given out."""
        kinds = {(s.space, s.slice_length) for n in self.networks.values() for s in n.ranges}
        return {
            address: entry
            for space, slice_length in kinds
            for pool in self.pools
            if pool.serves(space, slice_length)
            for address, entry in pool.allocated(space).items()
        }

    @cached_property
    def pod_addresses(self) -> list[PodAddress]:
        """The addresses of all pods that are not on the host's network."""
        return [
            each
            for pod in self.pods
            if not pod.spec.host_network
            for each in self._addresses_of(pod)
        ]

    @property
    def all_unread(self) -> tuple[Unread, ...]:
        """The kinds that could not be read, and the networks whose ranges are unknown."""
        networks = self.networks.items()
        faults = (Unread(f"the ranges of {name}", n.fault) for name, n in networks if n.fault)
        return (*self.unread, *faults)

    @cached_property
    def _reported(self) -> dict[tuple[str, str, IPAddress], list[tuple[NetworkAddress, Use]]]:
        found = defaultdict(list)
        for address, uses in self.uses.items():
            for holder, use in uses:
                found[holder.spec.node, use.pod, address.ip].append((address, use))
        return found

    def _addresses_of(self, pod: Pod) -> Iterator[PodAddress]:
        """Yield a pod's addresses. Its agent knows the space best, as a definition can change."""
        for name, interface, ip in _interfaces(pod):
            reported = self._reported.get((pod.spec.node_name, pod.namespaced_name, ip), ())
            known = next((s for s, use in reported if interface in ("", use.interface)), None)
            if known:
                yield PodAddress(known, pod, interface, name, ours=True)
            elif network := self.networks.get(name):
                address = NetworkAddress.of(network.space, ip)
                # An ip outside the ranges is static, and nobody keeps a record of those.
                if any(ip_range.contains(address) for ip_range in network.ranges):
                    yield PodAddress(address, pod, interface, name, network.ours)


def _interfaces(pod: Pod) -> Iterator[tuple[str, str, IPAddress]]:
    yield from multus.addresses(pod)
    if primary := _address(pod.status.pod_ip):
        yield "", "", primary


def _address(text: str) -> IPAddress | None:
    with suppress(ValueError):
        return ip_interface(text).ip if text else None
    return None


def _network(definition: NetworkAttachmentDefinition) -> IpamNetwork | None:
    ours = False
    try:
        delegate = multus.delegate_of(definition)
        ours = delegate.ipam_type == ipam.PLUGIN
        if not (ours or delegate.ipam_type == config.TYPE):
            return None
        parsed = config.parse(delegate.ipam)
        ranges = ranges_of(parsed)
    except ValueError as error:
        return IpamNetwork(ours, "", fault=str(error)) if ours else None
    fault = "it names none, and the nodes' flat files cannot be read" * (ours and not ranges)
    return IpamNetwork(ours, parsed.network_name, ranges, fault)


class HolderShare(NamedTuple):
    """One holder's grants, and whether an agent still looks after them."""

    grant: Grant
    holder: AddressHolder | None
    addresses: Sequence[NetworkAddress]
    stranding: Stranding | None
    refusal: str  # why an operator may not release it

    @property
    def release(self) -> Release | None:
        """The release that stands on the holder, if there is one."""
        return self.holder.spec.release if self.holder else None


def shares_of(state: IpamState) -> dict[Grant, HolderShare]:
    """Return the share of each holder, and of each that only a grant names."""
    addresses: dict[Grant, list[NetworkAddress]] = {holder.grant: [] for holder in state.holders}
    for address, grant in sorted(state.grants.items()):
        addresses.setdefault(grant, []).append(address)
    holders = {holder.grant: holder for holder in state.holders}
    boots = defaultdict(set)
    for holder in state.holders:
        boots[holder.spec.node].add(holder.spec.boot_id)
    shares = {}
    for grant, own in addresses.items():
        found = holders.get(grant)
        verdict: tuple[Stranding | None, str] = None, "the nodes could not be read"
        if state.nodes is not None:
            verdict = _stranding_of(grant, found, state.nodes.get(grant.node), boots[grant.node])
        shares[grant] = HolderShare(grant, found, own, *verdict)
    return shares


def readiness(node: Node) -> str:
    """Return the status of a node's Ready condition, or "Unknown"."""
    ready = node.condition("Ready")
    return ready.status if ready else "Unknown"


def _stranding_of(
    grant: Grant, holder: AddressHolder | None, node: Node | None, boots: set[str]
) -> tuple[Stranding | None, str]:
    """Return why a holder is stranded, and why it may not be released.

    On a Ready node, only proof that a holder has been superseded makes it stranded.
    """
    if node is None:
        return Stranding.NODE_GONE, ""
    if readiness(node) != "True":
        return Stranding.NODE_NOT_READY, ""
    boot = node.status.node_info.boot_id
    has_successor = bool(boot) and boot in boots
    if grant.holder == IMPORTED:
        return Stranding.NOT_TAKEN, "the node is Ready, and its agent takes these when it runs"
    if holder is None or not holder.spec.boot_id:
        awaited = "the node is Ready, and its agent takes these back when it runs"
        return Stranding.NO_HOLDER, "" if has_successor else awaited
    if is_replaced(holder, node):
        return Stranding.NODE_REPLACED, ""
    if holder.spec.boot_id != boot and has_successor:
        return Stranding.EARLIER_BOOT, ""
    return None, "the node is Ready, and this is its current holder"
