"""Counts what each range's addresses are doing, and finds who has one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal

from unstall.ipam.agent.node_context import may_have_sandbox
from unstall.ipam.inspect.shares import Share, shares_of
from unstall.ipam.inspect.state import IpamState, podref
from unstall.ipam.ranges import IPRange, NetworkAddress
from unstall.ipam.results import (
    RangeStatus,
    Shortage,
    StandingRelease,
    Status,
    Stranded,
    Who,
    Whose,
    Witness,
)
from unstall.ipam.settings import Settings
from unstall.model.ipam import Extent, Grant
from unstall.systems.whereabouts.ranges import Address, AddressSet

LAG = Settings().report_every


def status(books: IpamState, *, controller: bool | None, releasing: Callable[[str], str]) -> Status:
    """`releasing` gives the command that releases a node."""
    shares = shares_of(books)
    # A dead agent never takes its wants back, and what it last reported is history.
    live = [each.holder for each in shares.values() if each.holder and not each.stranding]
    return Status(
        unread=books.gaps,
        ranges=tuple(sorted(_ranges(books, shares), key=lambda r: (not r.range, r.free / r.size))),
        stranded=tuple(
            sorted(_stranded(books, shares, releasing), key=lambda s: (-s.addresses, s.node))
        ),
        releases=tuple(
            StandingRelease(grant.node, grant.holder, len(share.slots), share.release)
            for grant, share in shares.items()
            if share.release
        ),
        wants=_shortages((want.extent, h.spec.node) for h in live for want in h.status.wants),
        recalls=_shortages((extent, h.spec.node) for h in live for extent in h.spec.recalls),
        contested=sum(use.state == "contested" for h in live for use in h.status.uses),
        awaited=tuple(books.awaited),
        nodes=len({grant.node for grant in books.grants.values()}),
        controller=controller,
        lag_seconds=LAG,
    )


def who(books: IpamState, address: Address) -> Who:
    spaces = {network.space for network in books.networks.values()}
    spaces.update(slot.space for slot in (*books.grants, *books.uses))
    shares = shares_of(books)
    found = (_whose(books, shares, NetworkAddress.of(space, address)) for space in sorted(spaces))
    return Who(
        unread=books.gaps,
        address=str(address),
        spaces=tuple(each for each in found if each.ranges or each.holder or each.witnesses),
        lag_seconds=LAG,
    )


def _ranges(books: IpamState, shares: Mapping[Grant, Share]) -> Iterator[RangeStatus]:
    states: dict[str, dict[NetworkAddress, str]] = defaultdict(dict)
    for slot in books.reservations:
        states[slot.space][slot] = "whereabouts"
    for slot, grant in books.grants.items():
        states[slot.space][slot] = "stranded" if shares[grant].stranding else _state(books, slot)
    named: dict[IPRange, list[str]] = defaultdict(list)
    for name, network in books.networks.items():
        for source in network.sources if network.ours else ():
            named[source].append(name)
    unplaced = set(books.grants)
    for source, names in named.items():
        within = {slot: state for slot, state in states[source.space].items() if source.holds(slot)}
        unplaced.difference_update(within)
        yield _tally(source.space, _label(source), names, source.usable.size, within.values())
    for space in sorted({slot.space for slot in unplaced}):
        own = [states[space][slot] for slot in unplaced if slot.space == space]
        yield _tally(space, None, (), len(own), own)


def _state(books: IpamState, slot: NetworkAddress) -> str:
    use = books.use(slot)
    if use is None:
        return "unreported"
    return "attached" if use.state == "contested" else use.state


def _tally(
    space: str, label: str | None, networks: Iterable[str], size: int, states: Iterable[str]
) -> RangeStatus:
    counts = Counter(states)
    counts["free"] = size - counts.total()
    return RangeStatus(space=space, range=label, networks=tuple(networks), size=size, **counts)


def _label(source: IPRange) -> str:
    """As Whereabouts writes it. One that has lost only a gateway or two goes by its subnet."""
    (first, last), spans = AddressSet.hosts(source.network).spans[0], source.usable.spans
    if spans[0][0] - first <= 1 and last - spans[-1][1] <= 1:
        return str(source.network)
    return f"{source.extent.first}-{source.extent.last}/{source.network.prefixlen}"


def _stranded(
    books: IpamState, shares: Mapping[Grant, Share], releasing: Callable[[str], str]
) -> Iterator[Stranded]:
    for grant, share in shares.items():
        if share.stranding and share.slots:
            under_way = share.release and not share.release.heir
            yield Stranded(
                node=grant.node,
                holder=grant.holder,
                why=share.stranding,
                addresses=len(share.slots),
                attached=sum(_state(books, slot) == "attached" for slot in share.slots),
                command="" if share.refusal or under_way else releasing(grant.node),
            )


def _shortages(pairs: Iterable[tuple[Extent, str]]) -> tuple[Shortage, ...]:
    nodes = defaultdict(set)
    for extent, node in pairs:
        nodes[extent].add(node)
    return tuple(Shortage(extent, tuple(sorted(own))) for extent, own in sorted(nodes.items()))


def _whose(books: IpamState, shares: Mapping[Grant, Share], slot: NetworkAddress) -> Whose:
    sources = (source for network in books.networks.values() for source in network.sources)
    ranges = tuple(dict.fromkeys(_label(source) for source in sources if source.holds(slot)))
    witnesses = tuple(_witnesses(books, slot))
    if grant := books.grants.get(slot):
        return Whose(
            space=slot.space,
            state="granted",
            ranges=ranges,
            node=grant.node,
            holder=grant.holder,
            stranded=shares[grant].stranding,
            witnesses=witnesses,
        )
    state: Literal["whereabouts", "not-granted", "free"] = "free"
    if slot in books.reservations:
        state = "whereabouts"
    elif any(each.source == "pod" and each.state != "finished" for each in witnesses):
        state = "not-granted"
    return Whose(space=slot.space, state=state, ranges=ranges, witnesses=witnesses)


def _witnesses(books: IpamState, slot: NetworkAddress) -> Iterator[Witness]:
    for seen in books.sightings:
        if seen.slot == slot:
            state = "terminating" if seen.pod.metadata.deletion_timestamp else "live"
            yield Witness(
                source="pod",
                state=state if may_have_sandbox(seen.pod) else "finished",
                node=seen.pod.spec.node_name,
                pod=podref(seen.pod),
                interface=seen.interface,
                network=seen.network,
            )
    for holder, use in books.uses.get(slot, ()):
        yield Witness(
            source="holder",
            state=use.state,
            node=holder.spec.node,
            pod=use.pod,
            interface=use.interface,
            network=use.network,
            reported_at=holder.status.reported_at,
        )
    if entry := books.reservations.get(slot):
        yield Witness(
            source="whereabouts", state="reserved", pod=entry.podref, interface=entry.ifname
        )
