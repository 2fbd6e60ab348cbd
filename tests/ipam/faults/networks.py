"""Ranges that overlap within a space, and two spaces that have the same addresses."""

import json
from ipaddress import ip_address
from typing import NamedTuple

from tests.lab import cni, objects


class Network(NamedTuple):
    name: str
    space: str
    spans: tuple  # the first and last address of each range

    @property
    def ranges(self):
        """The addresses of each, worked out without the product."""
        return [_Span(self.space, ip_address(a), ip_address(z)) for a, z in self.spans]

    def config(self, socket):
        listed = [{"range": f"{a}-{z}/{64 if ':' in a else 24}"} for a, z in self.spans]
        return cni.network(socket, self.name, network_name=self.space, ipRanges=listed)

    def definition(self):
        """Agents fetch ahead by it, and `audit` reads it."""
        spec = {"config": json.dumps({"type": "macvlan", **self.config("/nonexistent")})}
        kind = "NetworkAttachmentDefinition"
        return objects.resource("k8s.cni.cncf.io/v1", kind, "default", self.name, spec=spec)


class _Span(NamedTuple):
    space: str
    first: object
    last: object

    @property
    def size(self):
        return int(self.last) - int(self.first) + 1

    def __contains__(self, address):
        space, ip = address[0], ip_address(address[1])
        is_alike = space == self.space and ip.version == self.first.version
        return is_alike and self.first <= ip <= self.last


# Each with its share of the pods. The first four run out, so their addresses keep changing nodes.
# The last two have room for warm addresses.
SHARES = {
    Network("wide", "", (("10.0.0.1", "10.0.0.24"),)): 8,
    Network("low", "", (("10.0.0.13", "10.0.0.18"),)): 4,
    Network("high", "", (("10.0.0.17", "10.0.0.22"),)): 4,
    Network("dual", "", (("fd00::d", "fd00::12"), ("10.0.0.3", "10.0.0.10"))): 6,
    Network("blue", "blue", (("10.0.0.1", "10.0.0.160"),)): 44,
    Network("teal", "blue", (("10.0.0.97", "10.0.0.240"),)): 34,
}
# Together they have every address above, once.
WHOLE = [
    Network("all", "", (("10.0.0.1", "10.0.0.24"),)),
    Network("all-six", "", (("fd00::d", "fd00::12"),)),
    Network("all-blue", "blue", (("10.0.0.1", "10.0.0.240"),)),
]
