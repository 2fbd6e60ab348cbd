"""Answers `status`, with what each range's addresses are doing, and `who`, with who has one."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from unstall.ipam.inspect import read
from unstall.ipam.inspect.state import HolderShare, IpamState, shares_of
from unstall.ipam.ranges import IPRange, NetworkAddress
from unstall.ipam.results import (
    RangeStatus,
    Shortage,
    StandingRelease,
    StatusAnswer,
    Stranded,
    WhoAnswer,
    Whose,
    Witness,
)
from unstall.ipam.settings import IpamSettings
from unstall.kube.typed_client import TypedClient
from unstall.model.ipam import Extent, Grant
from unstall.systems.whereabouts.ranges import AddressSet, IPAddress

LAG = IpamSettings().report_every


def release_command(node: str, flags: str) -> str:
    """Return the command line that releases a node."""
    return f"unstall ipam release --node {shlex.quote(node)} {flags}".rstrip()


def status(objects: TypedClient, *, kubectl_flags: str = "") -> StatusAnswer:
    """Read the cluster, and return how full each range is, and what is stranded or short."""
    state, controller = read.read_state(objects), read.has_leader(objects)
    shares = shares_of(state)
    # A dead agent never takes its wants back, and what it last reported is history.
    live = [each.holder for each in shares.values() if each.holder and not each.stranding]
    return StatusAnswer(
        unread=state.all_unread,
        ranges=tuple(
            sorted(_range_statuses(state, shares), key=lambda r: (not r.range, r.free / r.size))
        ),
        stranded=tuple(
            sorted(_stranded(state, shares, kubectl_flags), key=lambda s: (-s.addresses, s.node))
        ),
        releases=tuple(
            StandingRelease(grant.node, grant.holder, len(share.addresses), share.release)
            for grant, share in shares.items()
            if share.release
        ),
        wants=_shortages((want.extent, h.spec.node) for h in live for want in h.status.wants),
        recalls=_shortages((extent, h.spec.node) for h in live for extent in h.spec.recalls),
        contested=sum(use.state == "contested" for h in live for use in h.status.uses),
        awaited=tuple(state.awaited_nodes),
        nodes=len({grant.node for grant in state.grants.values()}),
        controller=controller,
        lag_seconds=LAG,
    )


def who(objects: TypedClient, ip: IPAddress) -> WhoAnswer:
    """Read the cluster, and return what its records say of an address in each space."""
    state = read.read_state(objects, pods=read.SCHEDULED)
    spaces = {network.space for network in state.networks.values()}
    spaces.update(address.space for address in (*state.grants, *state.uses))
    shares = shares_of(state)
    found = (_whose(state, shares, NetworkAddress.of(space, ip)) for space in sorted(spaces))
    return WhoAnswer(
        unread=state.all_unread,
        address=str(ip),
        spaces=tuple(each for each in found if each.ranges or each.holder or each.witnesses),
        lag_seconds=LAG,
    )


def _range_statuses(state: IpamState, shares: Mapping[Grant, HolderShare]) -> Iterator[RangeStatus]:
    states: dict[str, dict[NetworkAddress, str]] = defaultdict(dict)
    for address in state.reservations:
        states[address.space][address] = "whereabouts"
    for address, grant in state.grants.items():
        states[address.space][address] = (
            "stranded" if shares[grant].stranding else _use_state(state, address)
        )
    named: dict[IPRange, list[str]] = defaultdict(list)
    for name, network in state.networks.items():
        for ip_range in network.ranges if network.ours else ():
            named[ip_range].append(name)
    unplaced = set(state.grants)
    for ip_range, names in named.items():
        within = {
            address: label
            for address, label in states[ip_range.space].items()
            if ip_range.contains(address)
        }
        unplaced.difference_update(within)
        yield _range_status(
            ip_range.space, _range_label(ip_range), names, ip_range.usable.size, within.values()
        )
    for space in sorted({address.space for address in unplaced}):
        own = [states[space][address] for address in unplaced if address.space == space]
        yield _range_status(space, None, (), len(own), own)


def _use_state(state: IpamState, address: NetworkAddress) -> str:
    use = state.use(address)
    if use is None:
        return "unreported"
    return "attached" if use.state == "contested" else use.state


def _range_status(
    space: str, label: str | None, networks: Iterable[str], size: int, states: Iterable[str]
) -> RangeStatus:
    counts = Counter(states)
    counts["free"] = size - counts.total()
    return RangeStatus(space=space, range=label, networks=tuple(networks), size=size, **counts)


def _range_label(ip_range: IPRange) -> str:
    """Return a range as Whereabouts writes it. Less a gateway or two, it goes by its subnet."""
    (first, last), spans = AddressSet.hosts(ip_range.network).spans[0], ip_range.usable.spans
    if spans[0][0] - first <= 1 and last - spans[-1][1] <= 1:
        return str(ip_range.network)
    return f"{ip_range.extent.first}-{ip_range.extent.last}/{ip_range.network.prefixlen}"


def _stranded(
    state: IpamState, shares: Mapping[Grant, HolderShare], kubectl_flags: str
) -> Iterator[Stranded]:
    for grant, share in shares.items():
        if share.stranding and share.addresses:
            under_way = share.release and not share.release.heir
            yield Stranded(
                node=grant.node,
                holder=grant.holder,
                why=share.stranding,
                addresses=len(share.addresses),
                attached=sum(
                    _use_state(state, address) == "attached" for address in share.addresses
                ),
                command=""
                if share.refusal or under_way
                else release_command(grant.node, kubectl_flags),
            )


def _shortages(pairs: Iterable[tuple[Extent, str]]) -> tuple[Shortage, ...]:
    nodes = defaultdict(set)
    for extent, node in pairs:
        nodes[extent].add(node)
    return tuple(Shortage(extent, tuple(sorted(own))) for extent, own in sorted(nodes.items()))


def _whose(state: IpamState, shares: Mapping[Grant, HolderShare], address: NetworkAddress) -> Whose:
    ranges = (ip_range for network in state.networks.values() for ip_range in network.ranges)
    labels = tuple(
        dict.fromkeys(_range_label(ip_range) for ip_range in ranges if ip_range.contains(address))
    )
    witnesses = tuple(_witnesses(state, address))
    if grant := state.grants.get(address):
        return Whose(
            space=address.space,
            state="granted",
            ranges=labels,
            node=grant.node,
            holder=grant.holder,
            stranded=shares[grant].stranding,
            witnesses=witnesses,
        )
    label: Literal["whereabouts", "not-granted", "free"] = "free"
    if address in state.reservations:
        label = "whereabouts"
    elif any(each.source == "pod" and each.state != "finished" for each in witnesses):
        label = "not-granted"
    return Whose(space=address.space, state=label, ranges=labels, witnesses=witnesses)


def _witnesses(state: IpamState, address: NetworkAddress) -> Iterator[Witness]:
    for seen in state.pod_addresses:
        if seen.address == address:
            label = "terminating" if seen.pod.metadata.deletion_timestamp else "live"
            yield Witness(
                source="pod",
                state="finished" if seen.pod.has_ended else label,
                node=seen.pod.spec.node_name,
                pod=seen.pod.namespaced_name,
                interface=seen.interface,
                network=seen.network,
            )
    for holder, use in state.uses.get(address, ()):
        yield Witness(
            source="holder",
            state=use.state,
            node=holder.spec.node,
            pod=use.pod,
            interface=use.interface,
            network=use.network,
            reported_at=holder.status.reported_at,
        )
    if entry := state.reservations.get(address):
        yield Witness(
            source="whereabouts", state="reserved", pod=entry.podref, interface=entry.ifname
        )
