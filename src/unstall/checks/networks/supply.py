"""Compares the addresses needed with each range that all nodes share.

Such a range is Whereabouts' or unstall-ipam's.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import or_

from unstall.analysis.catalog import risks
from unstall.analysis.diagnosis import CERTAIN, LIKELY
from unstall.analysis.ip_reservations import IpReservations, Reservation, ReservationState
from unstall.checks.networks.usage import (
    CHECK,
    NetworkUser,
    Usage,
    UsedNetwork,
    facts_of,
    interface_counts,
    main_user,
    names_of,
    need_lines,
    shares_of,
)
from unstall.checks.results import CheckResult, Prediction
from unstall.model.forecast import Passed
from unstall.model.meta import Ref
from unstall.model.phrasing import pluralize
from unstall.systems import cni
from unstall.systems.whereabouts import names
from unstall.systems.whereabouts.ranges import AddressSet, IPNetwork


@dataclass(frozen=True)
class _RangeBudget:
    """Some addresses of a pool, and the networks that can draw on no others."""

    cidr: IPNetwork
    usable: AddressSet
    networks: list[UsedNetwork]
    counts: Counter[NetworkUser]
    leaked: int
    foreign: int  # held by pods that `counts` does not cover

    @property
    def need(self) -> int:
        return sum(user.demand.wanted * each for user, each in self.counts.items())

    @property
    def free(self) -> int:
        return self.usable.size - self.need - self.leaked - self.foreign


def judge(usage: Usage, reserved: IpReservations) -> Iterator[CheckResult]:
    """Predict ranges that run out, and rolling updates whose surge does not fit."""
    pools: dict[tuple[str, IPNetwork], dict[AddressSet, list[UsedNetwork]]] = defaultdict(dict)
    for network in usage.networks.values():
        if network.ranged and network.need:
            for each in network.shared_ranges:
                pool = pools[network.ranged.network_name, each.network]
                pool.setdefault(each.usable, []).append(network)
    sound = []
    for (name, cidr), members in pools.items():
        budgets = list(_budgets(name, cidr, members, reserved))
        tightest = min(budgets, key=lambda budget: budget.free)
        if tightest.free < 0:
            yield _exhausted(tightest, reserved)
        elif surges := [p for budget in budgets for p in _surges(budget)]:
            yield from {prediction.subject: prediction for prediction in surges}.values()
        else:
            sound.append(tightest)
    if sound and not usage.uncounted:
        fullest = min(sound, key=lambda budget: budget.free / budget.usable.size)
        size = fullest.usable.size
        yield Passed(
            CHECK,
            f"Addresses suffice in {pluralize(len(sound), 'shared range')}; the fullest, "
            f"{fullest.cidr}, needs {size - fullest.free:,} of {size:,}.",
        )


def _budgets(
    name: str,
    cidr: IPNetwork,
    members: dict[AddressSet, list[UsedNetwork]],
    reserved: IpReservations,
) -> Iterator[_RangeBudget]:
    """Yield a budget for each set of bounds among a pool's networks, and for their union."""
    pool = reserved.pools.get(names.pool(cidr, name))
    for usable in dict.fromkeys([*members, reduce(or_, members)]):
        networks = [n for own, group in members.items() if not own - usable for n in group]
        guarded = all(n.whereabouts and n.whereabouts.enable_overlapping_ranges for n in networks)
        claims = reserved.claims.get((name, cidr.version), {}) if guarded else {}
        held = _within(usable, claims) | _within(usable, pool.entries if pool else {})
        if any(network.unstall for network in networks):
            # Its marks have no pod, and stand for addresses that the need already counts.
            held = {number: entry for number, entry in held.items() if entry.podref}
        counts = interface_counts(networks)
        others = Counter(
            entry.state is ReservationState.GONE for entry in _held_by_others(counts, held)
        )
        yield _RangeBudget(cidr, usable, networks, counts, others[True], others[False])


def _within(usable: AddressSet, entries: dict[int, Reservation]) -> dict[int, Reservation]:
    if usable.size < len(entries):
        numbers = (n for first, last in usable.spans for n in range(first, last + 1))
        return {number: entries[number] for number in numbers if number in entries}
    return {number: entry for number, entry in entries.items() if usable.holds(number)}


def _held_by_others(
    users: Counter[NetworkUser], held: dict[int, Reservation]
) -> Iterator[Reservation]:
    """Yield the entries that the users' own need does not already count."""
    if not held:
        return
    pods = {f"{p.namespace}/{p.name}" for user in users for p in user.demand.existing}
    owners = {f"{user.demand.owner.namespace}/{user.demand.owner.name}" for user in users}
    # A pod that comes back under its name gets its entry back.
    returning = {
        f"{owner.namespace}/{owner.name}-{ordinal}"
        for user in users
        if (owner := user.demand.owner).kind == "StatefulSet" and user.starting
        for ordinal in range(min(user.demand.wanted, len(held)))
    } - pods
    for entry in held.values():
        if entry.podref in returning:
            continue
        if entry.state is ReservationState.UNKNOWN:  # only its name can tell whose pod it is
            if owners.isdisjoint(entry.podref.rsplit("-", cuts)[0] for cuts in (0, 1, 2)):
                yield entry
        elif entry.state is ReservationState.GONE or entry.podref not in pods:
            yield entry


def _arithmetic(budget: _RangeBudget) -> list[str]:
    size = budget.usable.size
    lines = [f"{budget.cidr} has {size:,} usable, after its two ends, bounds and exclusions."]
    if len(budget.networks) > 1:
        lines.append(f"{names_of(budget.networks)} share its pool.")
    lines += need_lines(budget.counts)
    if budget.foreign:
        lines.append(f"Other pods hold {budget.foreign:,}.")
    if budget.leaked:
        lines.append(f"Leaked reservations hold {budget.leaked:,}.")
    return lines


def _exhausted(budget: _RangeBudget, reserved: IpReservations) -> Prediction:
    short, size = -budget.free, budget.usable.size
    user = main_user(budget.counts)
    pods = min(-(-short // budget.counts[user]), sum(u.demand.wanted for u in budget.counts))
    by_leaks = budget.leaked >= short
    # Jobs end and give their addresses back, and two CronJobs may never run at once.
    passing = len(budget.counts) > 1 and any(
        u.demand.owner.kind == "CronJob" and not u.demand.existing for u in budget.counts
    )
    assumed = budget.foreign or (budget.leaked and not reserved.proves_absence)
    return Prediction(
        risk=risks(CHECK)["range-leaked" if by_leaks else "range-full"],
        confidence=LIKELY if passing or assumed else CERTAIN,
        active=any(each.starting for each in budget.counts),
        subject=user.demand.owner,
        pods=pods,
        shares=shares_of(pods, budget.counts),
        summary=f"The range {budget.cidr} of {names_of(budget.networks)} is "
        f"{pluralize(short, 'address', 'addresses')} short"
        + (", because reservations have leaked." if by_leaks else "."),
        evidence=(*_arithmetic(budget), f"{size + short:,} - {size:,} = {short:,} short."),
        related=_related(budget),
        facts=facts_of(budget.networks[0].ref) | {"needed": f"{size + short:,}"},
    )


def _related(budget: _RangeBudget) -> tuple[Ref, ...]:
    return (*(n.ref for n in budget.networks), *(u.demand.owner for u in budget.counts))


def _surges(budget: _RangeBudget) -> Iterator[Prediction]:
    """Predict slow or stuck updates. One that can stop an old pod or start a new one moves on."""
    free = budget.free
    for user, each in budget.counts.items():
        demand = user.demand
        if demand.surge * each <= free or _is_new_to(user, budget):
            continue
        room = free // each
        stuck = not (room or demand.unavailable)
        update = "This rolling update" if demand.replaces else "The next rolling update"
        fate = (
            "cannot move: no new pod can get an address, and no old one may stop first"
            if stuck
            else f"will be slow: {pluralize(demand.surge - room, 'new pod')} must wait for the "
            "addresses of old ones"
        )
        yield Prediction(
            risk=risks(CHECK)["surge"],
            confidence=LIKELY if budget.foreign or budget.leaked else CERTAIN,
            active=demand.replaces,
            subject=demand.owner,
            pods=demand.surge - room,
            summary=f"{update} {fate}.",
            evidence=(
                *_arithmetic(budget),
                f"That leaves {free:,}, and the surge needs {pluralize(demand.surge, 'pod')} × "
                f"{each} = {demand.surge * each:,}.",
                f"{pluralize(demand.unavailable, 'old pod')} may stop before a new one is ready.",
            ),
            related=tuple(network.ref for network in budget.networks),
            facts={"room": str(room)},
        )


def _is_new_to(user: NetworkUser, budget: _RangeBudget) -> bool:
    """Whether the pods that it replaces hold none of these addresses."""
    if not user.demand.replaces:
        return False
    before = cni.networks_of(user.demand.existing[0])
    return not any(network.ref in before for network in budget.networks)
