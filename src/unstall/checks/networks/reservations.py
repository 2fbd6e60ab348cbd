"""Faults in Whereabouts' books: entries without a pod, and addresses with two."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from unstall.analysis.catalog import risks
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE
from unstall.analysis.ip_reservations import IpReservations, Reservation, ReservationState
from unstall.checks.networks.usage import CHECK, Usage, UsedNetwork
from unstall.checks.results import CheckResult, Prediction
from unstall.model.forecast import Passed
from unstall.model.meta import Ref
from unstall.model.phrasing import pluralize
from unstall.model.snapshot import Unread
from unstall.systems.whereabouts import names
from unstall.systems.whereabouts.ranges import address_of

_MOST_LINES = 4
_NO_POOLS = "no pool was given, so the verdict is on the networks and workloads alone"
_WHEREABOUTS = Ref("Component", "", "Whereabouts")


def judge(cluster: ClusterView, usage: Usage, reserved: IpReservations) -> Iterator[CheckResult]:
    """Yield the reservations that are duplicated, have leaked, or disagree with each other."""
    found = [*_duplicates(usage, reserved), *_leaks(reserved), *_disagreements(usage, reserved)]
    yield from found
    entries = (entry for pool in reserved.pools.values() for entry in pool.entries.values())
    used = any(network.whereabouts and network.users for network in usage.networks.values())
    if unknown := sum(
        entry.state is ReservationState.UNKNOWN and bool(entry.podref) for entry in entries
    ):
        yield Unread(
            pluralize(unknown, "Whereabouts reservation"),
            "the pods that they name are not in the evidence; add the pods of all namespaces",
            harmless_because="their addresses are counted as taken",
        )
    elif used and not reserved.pools and not cluster.lists("IPPool"):
        yield Unread(
            "addresses that Whereabouts has already given out",
            "its pools were taken to be empty; add a dump of its ippools, or use --live",
            harmless_because="" if cluster.snapshot.live else _NO_POOLS,
        )
    elif reserved.size and not found:
        yield Passed(CHECK, f"No leak or duplicate in {pluralize(reserved.size, 'reservation')}.")


def _some(lines: Sequence[str]) -> tuple[str, ...]:
    more = len(lines) - _MOST_LINES
    return (*lines[:_MOST_LINES], *([f"And {more:,} more."] if more > 0 else []))


def _leaks(reserved: IpReservations) -> Iterator[Prediction]:
    pooled: set[tuple[int, int, Reservation]] = set()
    for pool in reserved.pools.values():
        if gone := _gone(pool.entries):
            pooled.update((pool.cidr.version, *each) for each in gone.items())
            what = f"{len(gone):,} of {pluralize(len(pool.entries), 'entry', 'entries')}"
            yield _leak(pool.ref, f"{what} for {pool.cidr}", pool.cidr.version, gone, reserved)
    for (_, version), claims in reserved.claims.items():
        if gone := {a: e for a, e in _gone(claims).items() if (version, a, e) not in pooled}:
            what = pluralize(len(gone), "OverlappingRangeIPReservation")
            yield _leak(_WHEREABOUTS, what, version, gone, reserved)


def _gone(entries: dict[int, Reservation]) -> dict[int, Reservation]:
    return {
        address: entry for address, entry in entries.items() if entry.state is ReservationState.GONE
    }


def _leak(
    ref: Ref, what: str, version: int, gone: dict[int, Reservation], reserved: IpReservations
) -> Prediction:
    lines = [f"{address_of(version, a)} is kept for {e.podref}." for a, e in sorted(gone.items())]
    assumption = () if reserved.proves_absence else ("This assumes that the dump has every pod.",)
    return Prediction(
        risk=risks(CHECK)["range-leaked"],
        confidence=LIKELY if reserved.proves_absence else POSSIBLE,
        active=False,
        subject=ref,
        summary=f"Leaked: {what}, whose pods are gone or have other addresses.",
        evidence=(*_some(lines), *assumption),
    )


def _by_status_name(usage: Usage) -> dict[str, UsedNetwork]:
    return {f"{ref.namespace}/{ref.name}": network for ref, network in usage.networks.items()}


def _duplicates(usage: Usage, reserved: IpReservations) -> Iterator[Prediction]:
    """Running pods that report the same address in the same space."""
    networks = _by_status_name(usage)
    spaces = {name: space for name, network in networks.items() if (space := _space(network))}
    holders: dict[tuple[object, int, int], str] = {}
    clashes: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
    for podref, interfaces in reserved.in_use.items():
        for name, version, address in interfaces:
            if name in spaces:
                first = holders.setdefault((spaces[name], version, address), podref)
                if first != podref and _stay(reserved, first, podref):
                    clashes[name].append((str(address_of(version, address)), first, podref))
    for name, pairs in clashes.items():
        pods = dict.fromkeys(reserved.pods[podref].ref for _, *both in pairs for podref in both)
        yield Prediction(
            risk=risks(CHECK)["duplicate"],
            confidence=CERTAIN if networks[name].ranged else LIKELY,
            subject=networks[name].ref,
            pods=len(pods),
            summary=f"Running pods have the same address on {networks[name].ref.name}.",
            evidence=_some([f"{a} and {b} both report {address}." for address, a, b in pairs]),
            related=tuple(pods),
        )


def _stay(reserved: IpReservations, *podrefs: str) -> bool:
    """A pod that is being deleted may have given its address back."""
    return not any(reserved.pods[podref].metadata.deletion_timestamp for podref in podrefs)


def _space(network: UsedNetwork) -> object:
    """Within which an address must be unique. None where each node may repeat it."""
    config, delegate = network.ranged, network.delegate
    if config and config.ranges:
        return (config.network_name,) if config.enable_overlapping_ranges else network.ref
    return network.ref if delegate and delegate.spans_nodes else None


def _disagreements(usage: Usage, reserved: IpReservations) -> Iterator[Prediction]:
    """What leads to a duplicate: books that differ from each other, or from a running pod."""
    lines: dict[str, list[str]] = defaultdict(list)
    guarded: dict[str, bool] = {}
    pools_of = defaultdict(list)
    for name, network in _by_status_name(usage).items():
        if config := network.whereabouts:
            for each in network.shared_ranges:
                if pool := reserved.pools.get(names.pool(each.network, config.network_name)):
                    pools_of[name].append((pool, each.usable))
                    on = config.enable_overlapping_ranges
                    guarded[pool.ref.name] = guarded.get(pool.ref.name, True) and on
    for pool in (reserved.pools[name] for name, on in guarded.items() if on):
        claims = reserved.claims.get((pool.prefix, pool.cidr.version), {})
        lines[pool.ref.name] += (
            f"The pool gives {address_of(pool.cidr.version, address)} to {entry.podref}, and its "
            f"OverlappingRangeIPReservation to {claim.podref}."
            for address, entry in pool.entries.items()
            if entry.podref and (claim := claims.get(address)) and claim.podref != entry.podref
        )
    for podref, interfaces in reserved.in_use.items():
        for name, version, address in interfaces:
            for pool, usable in pools_of.get(name, ()):
                missing = address not in pool.entries and version == usable.version
                if missing and usable.holds(address) and _stay(reserved, podref):
                    shown = address_of(version, address)
                    lines[pool.ref.name].append(f"{podref} has {shown}, which the pool lacks.")
    for name, own in lines.items():
        if own:
            yield Prediction(
                risk=risks(CHECK)["books-differ"],
                confidence=POSSIBLE,
                active=False,
                subject=reserved.pools[name].ref,
                summary=f"Whereabouts' records disagree on "
                f"{pluralize(len(own), 'address', 'addresses')}, which can end in a duplicate.",
                evidence=_some(own),
            )
