"""Tight ranges that overlap, and cross the border between two bounds."""

from functools import cache
from ipaddress import ip_address

from tests.ipam.stepped import ranges

# By name: the space, and the first and last address of each range.
NETWORKS = {
    "wide": ("", ("10.0.0.1", "10.0.0.30")),  # has room for warm addresses
    "low": ("", ("10.0.0.13", "10.0.0.18")),
    "high": ("", ("10.0.0.17", "10.0.0.20")),
    "dual": ("", ("fd00::e", "fd00::12"), ("10.0.0.15", "10.0.0.17")),
    "twice": ("", ("10.0.0.20", "10.0.0.22"), ("10.0.0.21", "10.0.0.25")),
    "blue": ("blue", ("10.0.0.15", "10.0.0.17")),
}
EDITS = [
    ("", (f"10.0.0.{first}", f"10.0.0.{last}")) for first, last in ((15, 22), (3, 6), (13, 18))
]
# Together they have every address above, once.
WHOLE = [NETWORKS["wide"], ("", NETWORKS["dual"][1]), NETWORKS["blue"]]


@cache
def ranges_of(network):
    space, *bounds = network
    listed = [{"range": f"{first}-{last}/{64 if ':' in first else 24}"} for first, last in bounds]
    return ranges(network_name=space, ipRanges=listed)


@cache
def addresses_of(network):
    """Of each range, worked out without the product."""
    space, *bounds = network
    return [
        {(space, str(ip_address(n))) for n in range(int(ip_address(a)), int(ip_address(z)) + 1)}
        for a, z in bounds
    ]
