"""The `ipam` block of a network that uses Whereabouts."""

import ipaddress
import re
from collections.abc import Mapping
from contextlib import suppress

from unstall.model.meta import Record
from unstall.systems.whereabouts.fields import GoJsonFields, parse_address, parse_cidr
from unstall.systems.whereabouts.ranges import AddressSet, IPAddress, IPNetwork

TYPE = "whereabouts"
# Tried in this order, after the block's own `configuration_path`.
FLAT_FILES = tuple(
    f"{folder}/net.d/whereabouts.d/whereabouts.conf"
    for folder in ("/etc/kubernetes/cni", "/etc/cni", "/host/etc/cni")
)


class RangeConfig(Record):
    """One range of a network. Each attachment gets the lowest free address of every range."""

    network: IPNetwork  # names the pool, and gives results their prefix length
    usable: AddressSet  # within the bounds and without the exclusions. The gateway stays in


class Route(Record):
    """An entry of `routes`, which is copied into the CNI result."""

    dst: IPNetwork
    gw: IPAddress | None = None
    # From CNI 1.1
    mtu: int = 0
    advmss: int = 0
    priority: int = 0
    table: int | None = None
    scope: int | None = None


class Dns(Record):
    """The `dns` block, which is copied into the CNI result."""

    nameservers: tuple[str, ...] = ()
    domain: str = ""
    search: tuple[str, ...] = ()
    options: tuple[str, ...] = ()


class StaticAddress(Record):
    """An entry of `addresses`. It is given to every attachment, and never recorded."""

    address: IPAddress
    network: IPNetwork
    gateway: IPAddress | None = None


class Slices(Record):
    """The first range, cut into one slice per node. Its bounds and exclusions do not apply."""

    network: IPNetwork
    length: int  # of a slice's prefix

    @property
    def count(self) -> int:
        """The number of slices in the network."""
        return 1 << (self.length - self.network.prefixlen)

    @property
    def addresses_each(self) -> int:
        """The usable addresses of one slice."""
        return (1 << (32 - self.length)) - 2


class WhereaboutsConfig(Record, kw_only=True):
    """A parsed `ipam` block."""

    ranges: tuple[RangeConfig, ...] = ()
    gateway: IPAddress | None = None
    routes: tuple[Route, ...] = ()
    dns: Dns = Dns()
    addresses: tuple[StaticAddress, ...] = ()
    network_name: str = ""
    enable_overlapping_ranges: bool = True  # true keeps addresses unique across ranges
    slices: Slices | None = None
    kubeconfig: str = ""
    configuration_path: str = ""
    log_file: str = ""
    log_level: str = ""
    reconciler_cron_expression: str = ""
    leader_lease_duration: int = 1500  # in milliseconds, like the next two
    leader_renew_deadline: int = 1000
    leader_retry_period: int = 500

    def safe_ranges(self) -> tuple[RangeConfig, ...]:
        """Return the ranges less gateways and static addresses, which Whereabouts gives out."""
        static = (a for each in self.addresses for a in (each.address, each.gateway))
        fixed = [a for a in (self.gateway, *static, *(route.gw for route in self.routes)) if a]
        ranges = []
        for each in self.ranges:
            version = each.usable.version
            withheld = ((int(a), int(a)) for a in fixed if a.version == version)
            usable = each.usable - AddressSet.of(version, withheld)
            if not usable:
                raise ValueError(f"range {each.network} has no address left after its exclusions")
            ranges.append(RangeConfig(each.network, usable))
        return tuple(ranges)


def parse(
    ipam: Mapping[str, object], flat_file: Mapping[str, object] | None = None
) -> WhereaboutsConfig:
    """Parse a block, whatever its `type`. Raises ValueError for what would make every ADD fail."""
    own = GoJsonFields(ipam, "ipam")
    fields = own if flat_file is None else own.over(GoJsonFields(flat_file, "the flat file"))
    ranges = [_range(each, top=False) for each in fields.children("ipRanges")]
    if fields.get("range", ""):
        ranges.insert(0, _range(fields, top=True))
    dns, default = fields.child("dns"), WhereaboutsConfig()
    return WhereaboutsConfig(
        ranges=tuple(ranges),
        gateway=fields.address("gateway", sloppy=True),
        routes=tuple(map(_route, fields.children("routes"))),
        dns=Dns(
            dns.texts("nameservers"),
            dns.get("domain", ""),
            dns.texts("search"),
            dns.texts("options"),
        ),
        addresses=tuple(map(_static, fields.children("addresses"))),
        network_name=fields.get("network_name", ""),
        enable_overlapping_ranges=own.get("enable_overlapping_ranges", True),
        slices=_slices(fields.get("node_slice_size", ""), ranges),
        kubeconfig=fields.child("kubernetes").get("kubeconfig", ""),
        configuration_path=fields.get("configuration_path", ""),
        log_file=fields.get("log_file", ""),
        log_level=fields.get("log_level", ""),
        reconciler_cron_expression=fields.get("reconciler_cron_expression", ""),
        leader_lease_duration=fields.get("leader_lease_duration", 0)
        or default.leader_lease_duration,
        leader_renew_deadline=fields.get("leader_renew_deadline", 0)
        or default.leader_renew_deadline,
        leader_retry_period=fields.get("leader_retry_period", 0) or default.leader_retry_period,
    )


def _range(fields: GoJsonFields, *, top: bool) -> RangeConfig:
    text = fields.get("range", "")
    start, end = (_bound(fields, key, top) for key in ("range_start", "range_end"))
    head, dash, tail = text.partition("-")
    written, network = parse_cidr(tail if dash else text, "range", sloppy=True)
    if dash:
        start, end = parse_address(head, "the range's start", sloppy=True), written
        if start not in network:
            raise ValueError(f"the range's start {start} is outside {network}")
    hosts = AddressSet.hosts(network)
    if not hosts:
        raise ValueError(f"range {network} is too small: its first and last address are unusable")
    # A bound outside the span is ignored without a word, and so is an end below the start.
    first, last = hosts.spans[0]
    if start is not None and start in hosts:
        first = int(start)
    if end is not None and end in hosts and int(end) >= first:
        last = int(end)
    excluded = [AddressSet.whole(_excluded(each)) for each in fields.texts("exclude")]
    spans = (each.spans[0] for each in excluded if each.version == network.version)
    bounded = AddressSet.of(network.version, [(first, last)])
    return RangeConfig(network, bounded - AddressSet.of(network.version, spans))


def _bound(fields: GoJsonFields, key: str, top: bool) -> IPAddress | None:
    """Parse a range's bound. A malformed one is dropped at the top level, but not in `ipRanges`."""
    if not top:
        return fields.address(key)
    text = fields.get(key, "")
    with suppress(ValueError):
        return parse_address(text, key, sloppy=True)
    return None


def _excluded(text: str) -> IPNetwork:
    if "/" in text:
        return parse_cidr(text, "exclude")[1]
    return ipaddress.ip_network(parse_address(text, "exclude"))


def _route(fields: GoJsonFields) -> Route:
    table, scope = (None if fields.raw(k) is None else fields.get(k, 0) for k in ("table", "scope"))
    return Route(
        dst=parse_cidr(fields.get("dst", ""), "a route's dst")[1],
        gw=fields.address("gw"),
        mtu=fields.get("mtu", 0),
        advmss=fields.get("advmss", 0),
        priority=fields.get("priority", 0),
        table=table,
        scope=scope,
    )


def _static(fields: GoJsonFields) -> StaticAddress:
    address, network = parse_cidr(fields.get("address", ""), "address", sloppy=True)
    return StaticAddress(address, network, fields.address("gateway"))


def _slices(size: str, ranges: list[RangeConfig]) -> Slices | None:
    if not (size and ranges):
        return None
    network = ranges[0].network
    if network.version != 4:
        raise ValueError("node_slice_size needs an IPv4 range")
    found = re.fullmatch(r"/?([0-9]{1,3})", size)
    if found is None or not network.prefixlen <= int(found[1]) <= 30:
        raise ValueError(f"node_slice_size {size!r} must be from /{network.prefixlen} to /30")
    return Slices(network, int(found[1]))
