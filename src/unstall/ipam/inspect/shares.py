"""Each holder's share of the grants, and whether an agent still looks after it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from unstall.ipam.inspect.state import IpamState
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.results import Stranding
from unstall.ipam.store.holders import is_replaced
from unstall.model.ipam import IMPORTED, AddressHolder, Grant, Release
from unstall.model.node import Node


class HolderShare(NamedTuple):
    grant: Grant
    holder: AddressHolder | None
    addresses: Sequence[NetworkAddress]
    stranding: Stranding | None
    refusal: str  # why an operator may not release it

    @property
    def release(self) -> Release | None:
        return self.holder.spec.release if self.holder else None


def shares_of(state: IpamState) -> dict[Grant, HolderShare]:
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
    ready = node.condition("Ready")
    return ready.status if ready else "Unknown"


def _stranding_of(
    grant: Grant, holder: AddressHolder | None, node: Node | None, boots: set[str]
) -> tuple[Stranding | None, str]:
    """On a Ready node, only proof that a holder has been superseded makes it stranded."""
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
