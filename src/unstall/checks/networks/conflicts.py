"""Configurations that would give one address to two holders."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from unstall.analysis.catalog import risks
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE
from unstall.analysis.ip_reservations import IpReservations, ReservationState
from unstall.checks.networks.usage import CHECK, Usage, UsedNetwork, facts_of, names_of
from unstall.checks.results import CheckResult, Prediction
from unstall.model.phrasing import pluralize
from unstall.systems.multus import HostLink
from unstall.systems.whereabouts import lock, names
from unstall.systems.whereabouts.ranges import AddressSet, IPAddress, IPNetwork

_HOSTNAME = "kubernetes.io/hostname"


@dataclass(eq=False)
class _PoolOnLink:
    """Networks that draw the same addresses from one pool, onto one link."""

    network_name: str
    cidr: IPNetwork
    usable: AddressSet
    guarded: bool
    link: HostLink
    networks: list[UsedNetwork] = field(default_factory=list)

    @property
    def reach(self) -> AddressSet:
        """The addresses that its pods would take, since the lowest go first."""
        return self.usable.lowest(sum(network.need for network in self.networks))

    @property
    def starting(self) -> int:
        return sum(network.starting for network in self.networks)


def judge(cluster: ClusterView, usage: Usage, reserved: IpReservations) -> Iterator[CheckResult]:
    """Predict gateways within a range, overlapping pools and host-local ranges that repeat."""
    sources: dict[object, _PoolOnLink] = {}
    for network in usage.networks.values():
        config, delegate = network.ranged, network.delegate
        if config and delegate:
            for each in config.ranges:
                usable = AddressSet.hosts(each.network) if config.slices else each.usable
                guarded = config.enable_overlapping_ranges
                key = (config.network_name, each.network, usable, guarded, delegate.link)
                sources.setdefault(key, _PoolOnLink(*key)).networks.append(network)
        elif network.host_local and _is_repeated(cluster, network):
            yield _repeated_range(network)
    for source in sources.values():
        yield from _gateways(source, reserved)
    for one, other in _overlapping([each for each in sources.values() if each.usable]):
        if found := _overlap(one, other):
            yield found


def _gateways(source: _PoolOnLink, reserved: IpReservations) -> Iterator[Prediction]:
    """Predict that a pod gets the gateway's address, which Whereabouts does not withhold."""
    gateways: dict[IPAddress, UsedNetwork] = {}
    for network in source.networks:
        if config := network.whereabouts:
            for gateway in (config.gateway, *(route.gw for route in config.routes)):
                if gateway and gateway in source.usable:
                    gateways.setdefault(gateway, network)
    pool = reserved.pools.get(names.pool(source.cidr, source.network_name))
    for gateway, network in gateways.items():
        entry = pool.entries.get(int(gateway)) if pool else None
        if entry and not entry.podref:  # someone has set it aside
            continue
        held = entry is not None and entry.state is ReservationState.LIVE
        sliced = not network.shared_ranges
        place = (source.usable - AddressSet.of(gateway.version, [(int(gateway), 1 << 128)])).size
        need = sum(each.need for each in source.networks)
        due = not entry and source.starting > 0 and place < (min(need, 1) if sliced else need)
        yield Prediction(
            risk=risks(CHECK)["gateway"],
            confidence=CERTAIN if held else LIKELY,
            active=held or due,
            subject=network.ref,
            pods=1,
            summary=f"The gateway {gateway} lies in the range {source.cidr}, and Whereabouts "
            + (f"has given it to {entry.podref}." if entry and held else "can give it to a pod."),
            evidence=(
                f"Addresses go out lowest first, and it is number {place + 1:,}.",
                f"The pods need {need:,}.",
            ),
            related=tuple(user.demand.owner for user in network.users),
            facts={"gateway": f"{gateway}/{gateway.max_prefixlen}"},
            tags=("slices",) * sliced,
        )


def _overlapping(sources: Sequence[_PoolOnLink]) -> Iterator[tuple[_PoolOnLink, _PoolOnLink]]:
    """Yield pairs of pools under one network name or on one link, at most one for each pool."""
    groups: dict[object, list[_PoolOnLink]] = defaultdict(list)
    for source in sorted(sources, key=lambda each: each.usable.spans[0]):
        groups[source.cidr.version, source.network_name].append(source)
        if source.link.parent:
            groups[source.cidr.version, source.link].append(source)
    paired = set()
    for group in groups.values():
        open_: list[_PoolOnLink] = []
        for source in group:
            open_ = [s for s in open_ if s.usable.spans[-1][1] >= source.usable.spans[0][0]]
            rivals = (
                each
                for each in open_
                if (each.network_name, each.cidr) != (source.network_name, source.cidr)
                and each.usable & source.usable
            )
            if (rival := next(rivals, None)) and (rival, source) not in paired:
                paired.add((rival, source))
                yield rival, source
            open_.append(source)


def _overlap(one: _PoolOnLink, other: _PoolOnLink) -> Prediction | None:
    shared = one.usable & other.usable
    guarded = one.network_name == other.network_name and one.guarded and other.guarded
    if not guarded and one.link.vlan != other.link.vlan:
        return None
    has_ours = any(all(n.unstall for n in each.networks) for each in (one, other))
    if has_ours and one.network_name == other.network_name:
        return None  # unstall-ipam repeats no address, and `migration` judges its marks
    both = one.reach & other.reach
    first, second = names_of(one.networks), names_of(other.networks)
    evidence = [
        f"{one.cidr} and {other.cidr} have {pluralize(shared.size, 'address', 'addresses')} in "
        "common, in separate pools.",
        f"Taking the lowest first, both would reach {both.size:,} of them.",
    ]
    if guarded:
        owners = [{u.demand.owner for n in s.networks for u in n.users} for s in (one, other)]
        # A pod passes over no address that it holds itself.
        expected = owners[0] != owners[1] and any(
            late.starting and both and (early.reach & late.usable).size > lock.MOST_SKIPS
            for early, late in ((one, other), (other, one))
        )
        effect = (
            "Whereabouts keeps the addresses apart, but a request times out once it must pass "
            f"over about {lock.MOST_SKIPS} that the other holds."
        )
    else:
        same_link = bool(one.link.parent) and one.link == other.link
        expected = same_link and bool(both)
        effect = "Nothing keeps them from giving one address to two pods."
        evidence.append(
            "Their network_name differs."
            if one.network_name != other.network_name
            else "enable_overlapping_ranges is false."
        )
        evidence.append(
            f"Both attach to {one.link.parent}."
            if same_link
            else "That is harmless if they are separate segments."
        )
    networks = (*one.networks, *other.networks)
    return Prediction(
        risk=risks(CHECK)["overlap"],
        confidence=LIKELY if expected else POSSIBLE,
        active=expected,
        subject=max(networks, key=lambda network: network.starting).ref,
        pods=min(both.size, one.starting + other.starting),
        summary=f"The ranges of {first} and {second} overlap. {effect}",
        evidence=tuple(evidence),
        related=tuple(network.ref for network in networks),
    )


def _is_repeated(cluster: ClusterView, network: UsedNetwork) -> bool:
    """Whether several nodes would hand out one host-local range onto a link that they share."""
    if not (network.delegate and network.delegate.spans_nodes and network.need > 1):
        return False
    specs = [user.demand.pod.spec for user in network.users]
    pinned = {spec.node_name or spec.node_selector.get(_HOSTNAME, "") for spec in specs}
    if all(pinned):
        return len(pinned) > 1
    return len(cluster.nodes) != 1


def _repeated_range(network: UsedNetwork) -> Prediction:
    return Prediction(
        risk=risks(CHECK)["host-local-repeated"],
        confidence=POSSIBLE,
        active=False,
        subject=network.ref,
        summary=f"Every node hands out the same host-local range on {network.ref.name}. If the "
        "nodes share that segment, pods on different nodes get the same address.",
        evidence=(f"Each node starts at the low end of {network.host_local[0]}.",),
        related=tuple(user.demand.owner for user in network.users),
        facts=facts_of(network.ref),
    )
