"""Counts for host-local, which keeps a file named after each address that it has given out."""

from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from unstall.remedies.gate.ip_counters import flannel, mounts
from unstall.remedies.gate.ip_counters.counts import Count, UnreadableError, uncounted
from unstall.remedies.gate.ip_counters.networks import FLANNEL, CniNetwork
from unstall.remedies.gate.settings import LEASES_DIR, GateAgentSettings
from unstall.systems import multus
from unstall.systems.whereabouts.fields import GoJsonFields
from unstall.systems.whereabouts.ranges import IPAddress


def count(network: CniNetwork, pod_cidrs: Sequence[str], settings: GateAgentSettings) -> Count:
    """A pod takes an address from each range set, so the emptiest decides."""
    try:
        ipam = _as_delegated(network, pod_cidrs, settings)
        if ipam is None:
            return uncounted(network.name, "gets its ranges at run time")
        sets = multus.host_local_sets(ipam)
        data_dir = GoJsonFields(network.ipam, "ipam").get("dataDir", "") or LEASES_DIR
    except ValueError as error:
        raise UnreadableError(f"the network {network.name} is unfamiliar: {error}") from None
    if not sets:
        raise UnreadableError(f"the network {network.name} has no range for this node")
    taken = _taken(settings.on_host(f"{data_dir}/{network.name}"))
    if taken is None and not mounts.shows(settings, data_dir):  # and no wait would mount it
        why = (
            f"the network {network.name} keeps its leases in {data_dir}, which is not mounted"
            f" at {settings.on_host(data_dir)} (the chart's host.hostLocalDir)"
        )
        return Count(left_out=why, is_blind=True)
    return Count(min(each.size - sum(address in each for address in taken or ()) for each in sets))


def _as_delegated(
    network: CniNetwork, pod_cidrs: Sequence[str], settings: GateAgentSettings
) -> dict[str, Any] | None:
    """Return the block that the main plugin hands to host-local, or None if that is unknowable."""
    if network.plugin == FLANNEL:
        subnets = flannel.subnets(network, settings) or pod_cidrs
        return network.ipam | {"ranges": [[{"subnet": s}] for s in subnets]} if subnets else None
    if network.main.child("capabilities").get("ipRanges", False):
        return None
    # Calico puts the node's own range in place of these words.
    own = {"usepodcidr" + ("ipv6" if ":" in cidr else ""): cidr for cidr in pod_cidrs}
    return {key: _filled(value, own) for key, value in network.ipam.items()}


def _filled(value: Any, subnets: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(each, subnets) for key, each in value.items()}
    if isinstance(value, list):
        return [_filled(each, subnets) for each in value]
    return subnets.get(value.lower(), value) if isinstance(value, str) else value


def _taken(folder: Path) -> list[IPAddress] | None:
    """Return the leased addresses, or None if there is no such folder. The first pod makes it."""
    try:
        names = [each.name for each in folder.iterdir()]
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UnreadableError(f"cannot read {folder}: {error.strerror}") from None
    taken = []
    for name in names:
        with suppress(ValueError):  # its lock and its bookmarks
            taken.append(ip_address(name))
    return taken
