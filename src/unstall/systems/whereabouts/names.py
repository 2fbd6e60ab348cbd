"""The names and keys of Whereabouts' objects."""

import re
from collections.abc import Iterator, Mapping
from ipaddress import ip_address
from typing import TypeVar

from unstall.model.ipam import PLUGIN
from unstall.systems.whereabouts.ranges import IPAddress, IPNetwork

T = TypeVar("T")

GROUP = "whereabouts.cni.cncf.io"
API_VERSION = f"{GROUP}/v1alpha1"
# Keys are written unsigned and read as signed, so Whereabouts overlooks those from here upward.
OFFSET_LIMIT = 1 << 63
# A migration puts this before a pool's range, and every ADD from the pool fails with these words.
SEAL = f"moved to {PLUGIN}: "

_OFFSET = re.compile(r"[+-]?[0-9]{1,19}")


def pool(network: IPNetwork, network_name: str = "", node: str = "") -> str:
    """Return the name of an IPPool. With `node`, `network` is that node's slice."""
    return _joined(network_name, node, str(network).replace(":", "-").replace("/", "-"))


def pool_prefix(name: str, network: IPNetwork) -> str | None:
    """Return what precedes the range in a pool's name: the network's name, and a slice's node."""
    bare = pool(network)
    if name == bare:
        return ""
    return name.removesuffix(f"-{bare}") if name.endswith(f"-{bare}") else None


def reserved_address(name: str, network_name: str = "") -> IPAddress | None:
    """Return the address in a reservation's name, if it is of this network.

    A name alone cannot tell "db" and "fd00::1" from "db:fd00::1".
    """
    prefix = f"{network_name}-" if network_name else ""
    try:
        address = ip_address(name.removeprefix(prefix).replace("-", ":"))
    except ValueError:
        return None
    return address if name.startswith(prefix) else None


def slice_pool(network_name: str, cni_name: str) -> str:
    """Return the name of a NodeSlicePool. `cni_name` is the `name` in the network's config."""
    return network_name or cni_name


def offset(address: IPAddress, network: IPNetwork) -> str:
    """Return an address's key in its pool: its distance from the network's, whatever the bounds."""
    return str(int(address) - int(network.network_address))


def by_address(allocations: Mapping[str, T], network: IPNetwork) -> Iterator[tuple[int, T]]:
    """Yield a pool's entries by address, less those that Whereabouts would not see in range."""
    base, limit = int(network.network_address), min(network.num_addresses, OFFSET_LIMIT)
    for key, entry in allocations.items():
        if _OFFSET.fullmatch(key) and 0 <= (distance := int(key)) < limit:
            yield base + distance, entry


def _joined(*parts: str) -> str:
    return "-".join(filter(None, parts))
