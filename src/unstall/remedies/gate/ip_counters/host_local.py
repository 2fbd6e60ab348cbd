"""Counts for host-local, which keeps a file named after each address that it has given out."""

from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from posixpath import dirname
from typing import Any

from unstall.remedies.gate.ip_counters.counts import (
    FreeIps,
    NoConfigError,
    UnreadableError,
    uncounted,
)
from unstall.remedies.gate.ip_counters.networks import FLANNEL, CniNetwork
from unstall.remedies.gate.settings import LEASES_DIR, GateAgentSettings
from unstall.systems import multus
from unstall.systems.whereabouts.fields import GoJsonFields, parse_cidr
from unstall.systems.whereabouts.ranges import IPAddress

_SUBNET_FILE = "/run/flannel/subnet.env"
_SUBNET_KEYS = ("FLANNEL_SUBNET", "FLANNEL_IPV6_SUBNET")
_ROOT = Path("/")


def count(network: CniNetwork, pod_cidrs: Sequence[str], settings: GateAgentSettings) -> FreeIps:
    """Return the free addresses of the fullest range set, since a pod takes one from each."""
    try:
        ipam = _delegated_ipam(network, pod_cidrs, settings)
        if ipam is None:
            return uncounted(network.name, "gets its ranges at run time")
        sets = multus.host_local_sets(ipam)
        data_dir = GoJsonFields(network.ipam, "ipam").get("dataDir", "") or LEASES_DIR
    except ValueError as error:
        raise UnreadableError(f"the network {network.name} is unfamiliar: {error}") from None
    if not sets:
        raise UnreadableError(f"the network {network.name} has no range for this node")
    taken = _leased_addresses(settings.on_host(f"{data_dir}/{network.name}"))
    if taken is None and not _is_visible(settings, data_dir):  # and no wait would mount it
        why = (
            f"the network {network.name} keeps its leases in {data_dir}, which is not mounted"
            f" at {settings.on_host(data_dir)} (the chart's host.hostLocalDir)"
        )
        return FreeIps(omitted=why, is_unreadable=True)
    return FreeIps(
        min(each.size - sum(address in each for address in taken or ()) for each in sets)
    )


def _delegated_ipam(
    network: CniNetwork, pod_cidrs: Sequence[str], settings: GateAgentSettings
) -> dict[str, Any] | None:
    """Return the block that the main plugin hands to host-local, or None if that is unknowable."""
    if network.plugin == FLANNEL:
        subnets = _flannel_subnets(network, settings) or pod_cidrs
        return network.ipam | {"ranges": [[{"subnet": s}] for s in subnets]} if subnets else None
    if network.main.child("capabilities").get("ipRanges", False):
        return None
    # Calico puts the node's own range in place of these words.
    own = {"usepodcidr" + ("ipv6" if ":" in cidr else ""): cidr for cidr in pod_cidrs}
    return {key: _substitute_subnets(value, own) for key, value in network.ipam.items()}


def _substitute_subnets(value: Any, subnets: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _substitute_subnets(each, subnets) for key, each in value.items()}
    if isinstance(value, list):
        return [_substitute_subnets(each, subnets) for each in value]
    return subnets.get(value.lower(), value) if isinstance(value, str) else value


def _leased_addresses(folder: Path) -> list[IPAddress] | None:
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


def _flannel_subnets(network: CniNetwork, settings: GateAgentSettings) -> list[str]:
    """Return the subnets in flanneld's file, or none if its folder is not mounted.

    The plugin's configuration is installed before flanneld starts, and every ADD fails until this
    file is there too. Raises ValueError for a subnet that cannot be read.
    """
    named = network.main.get("subnetFile", "") or _SUBNET_FILE
    path = settings.on_host(named)
    if not (path.parent.is_dir() and _is_visible(settings, dirname(named))):
        return []
    try:
        lines = path.read_text("utf-8").splitlines()
    except FileNotFoundError:
        lines = []
    except OSError as error:
        raise UnreadableError(f"cannot read {path}: {error.strerror}") from None
    entries = (line.partition("=") for line in lines)
    # It names the gateway, as in 10.244.1.1/24.
    found = [str(parse_cidr(value, key)[1]) for key, _, value in entries if key in _SUBNET_KEYS]
    if not found:
        raise NoConfigError(f"flanneld has yet to write the node's subnet to {path}")
    return found


def _is_visible(settings: GateAgentSettings, folder: str) -> bool:
    """Return whether the agent would see what the host puts into this folder, once it exists."""
    root = settings.host_root.resolve()
    wanted, cni = (settings.on_host(each).resolve() for each in (folder, settings.cni_dir))
    if not wanted.is_relative_to(root):  # a link of the host's, which leads elsewhere in here
        return False
    if _is_on_a_mount(wanted, root):
        return True
    if root == _ROOT:  # the host itself, unless its folders are mounted under their own names
        return not cni.is_mount()
    if _is_on_a_mount(cni, root):  # the host's folders are mounted one by one, and this one is not
        return False
    # No mount shows, as when they are bound from the file system that holds the container.
    return wanted.is_dir() or Path(folder) == Path(LEASES_DIR)


def _is_on_a_mount(path: Path, root: Path) -> bool:
    """Return whether it, or a folder above it that is the host's, is a mount point."""
    above = (each for each in (path, *path.parents) if each.is_relative_to(root))
    return any(each.is_mount() for each in above if each != _ROOT)
