"""Addresses needed against each range that all nodes share, of Whereabouts or unstall-ipam."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import or_

from unstall.checks.networks.ledger import IpReservations
from unstall.checks.networks.usage import (
    CHECK,
    NetworkUser,
    Usage,
    UsedNetwork,
    facts_of,
    foremost,
    interfaces,
    names_of,
    need_lines,
    shares_of,
)
from unstall.checks.results import CERTAIN, LIKELY, CheckResult, Prediction, risks
from unstall.model.forecast import Passed
from unstall.model.meta import Ref
from unstall.model.phrasing import counted
from unstall.systems import cni
from unstall.systems.whereabouts import names
from unstall.systems.whereabouts.ranges import AddressSet
from unstall.systems.whereabouts.ranges import IPNetwork as Cidr
from unstall.systems.whereabouts.reservations import Reservation, ReservationState


@dataclass(frozen=True)
class _Account:
    """Some addresses of a pool, and the networks that can draw on no others."""

    cidr: Cidr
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


def judge(usage: Usage, ledger: IpReservations) -> Iterator[CheckResult]:
    pools: dict[tuple[str, Cidr], dict[AddressSet, list[UsedNetwork]]] = defaultdict(dict)
    for network in usage.networks.values():
        if network.ranged and network.need:
            for each in network.shared_ranges:
                pool = pools[network.ranged.network_name, each.network]
                pool.setdefault(each.usable, []).append(network)
    sound = []
    for (name, cidr), members in pools.items():
        accounts = list(_accounts(name, cidr, members, ledger))
        tightest = min(accounts, key=lambda account: account.free)
        if tightest.free < 0:
            yield _exhausted(tightest, ledger)
        elif surges := [p for account in accounts for p in _surges(account)]:
            yield from {prediction.subject: prediction for prediction in surges}.values()
        else:
            sound.append(tightest)
    if sound and not usage.uncounted:
        fullest = min(sound, key=lambda account: account.free / account.usable.size)
        size = fullest.usable.size
        yield Passed(
            CHECK,
            f"Addresses suffice in {counted(len(sound), 'shared range')}; the fullest, "
            f"{fullest.cidr}, needs {size - fullest.free:,} of {size:,}.",
        )


def _accounts(
    name: str, cidr: Cidr, members: dict[AddressSet, list[UsedNetwork]], ledger: IpReservations
) -> Iterator[_Account]:
    """Networks that share a pool may have different bounds, so each set and their union."""
    pool = ledger.pools.get(names.pool(cidr, name))
    for usable in dict.fromkeys([*members, reduce(or_, members)]):
        networks = [n for own, group in members.items() if not own - usable for n in group]
        guarded = all(n.whereabouts and n.whereabouts.enable_overlapping_ranges for n in networks)
        claims = ledger.claims.get((name, cidr.version), {}) if guarded else {}
        held = _within(usable, claims) | _within(usable, pool.entries if pool else {})
        if any(network.unstall for network in networks):
            # Its marks have no pod, and stand for addresses that the need already counts.
            held = {number: entry for number, entry in held.items() if entry.podref}
        counts = interfaces(networks)
        others = Counter(entry.holder is ReservationState.GONE for entry in _not_of(counts, held))
        yield _Account(cidr, usable, networks, counts, others[True], others[False])


def _within(usable: AddressSet, entries: dict[int, Reservation]) -> dict[int, Reservation]:
    if usable.size < len(entries):
        numbers = (n for first, last in usable.spans for n in range(first, last + 1))
        return {number: entries[number] for number in numbers if number in entries}
    return {number: entry for number, entry in entries.items() if usable.holds(number)}


def _not_of(users: Counter[NetworkUser], held: dict[int, Reservation]) -> Iterator[Reservation]:
    """The entries that the users' own need does not already count."""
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
        if entry.holder is ReservationState.UNKNOWN:  # only its name can tell whose pod it is
            if owners.isdisjoint(entry.podref.rsplit("-", cuts)[0] for cuts in (0, 1, 2)):
                yield entry
        elif entry.holder is ReservationState.GONE or entry.podref not in pods:
            yield entry


def _arithmetic(account: _Account) -> list[str]:
    size = account.usable.size
    lines = [f"{account.cidr} has {size:,} usable, after its two ends, bounds and exclusions."]
    if len(account.networks) > 1:
        lines.append(f"{names_of(account.networks)} share its pool.")
    lines += need_lines(account.counts)
    if account.foreign:
        lines.append(f"Other pods hold {account.foreign:,}.")
    if account.leaked:
        lines.append(f"Leaked reservations hold {account.leaked:,}.")
    return lines


def _exhausted(account: _Account, ledger: IpReservations) -> Prediction:
    short, size = -account.free, account.usable.size
    user = foremost(account.counts)
    pods = min(-(-short // account.counts[user]), sum(u.demand.wanted for u in account.counts))
    by_leaks = account.leaked >= short
    # Jobs end and give their addresses back, and two CronJobs may never run at once.
    passing = len(account.counts) > 1 and any(
        u.demand.owner.kind == "CronJob" and not u.demand.existing for u in account.counts
    )
    assumed = account.foreign or (account.leaked and not ledger.proves_absence)
    return Prediction(
        risk=risks(CHECK)["range-leaked" if by_leaks else "range-full"],
        confidence=LIKELY if passing or assumed else CERTAIN,
        active=any(each.starting for each in account.counts),
        subject=user.demand.owner,
        pods=pods,
        shares=shares_of(pods, account.counts),
        summary=f"The range {account.cidr} of {names_of(account.networks)} is "
        f"{counted(short, 'address', 'addresses')} short"
        + (", because reservations have leaked." if by_leaks else "."),
        evidence=(*_arithmetic(account), f"{size + short:,} - {size:,} = {short:,} short."),
        related=_related(account),
        facts=facts_of(account.networks[0].ref) | {"needed": f"{size + short:,}"},
    )


def _related(account: _Account) -> tuple[Ref, ...]:
    return (*(n.ref for n in account.networks), *(u.demand.owner for u in account.counts))


def _surges(account: _Account) -> Iterator[Prediction]:
    """An update that can stop an old pod, or start one new pod, always moves on."""
    free = account.free
    for user, each in account.counts.items():
        demand = user.demand
        if demand.surge * each <= free or _is_new_to(user, account):
            continue
        room = free // each
        stuck = not (room or demand.unavailable)
        update = "This rolling update" if demand.replaces else "The next rolling update"
        fate = (
            "cannot move: no new pod can get an address, and no old one may stop first"
            if stuck
            else f"will be slow: {counted(demand.surge - room, 'new pod')} must wait for the "
            "addresses of old ones"
        )
        yield Prediction(
            risk=risks(CHECK)["surge"],
            confidence=LIKELY if account.foreign or account.leaked else CERTAIN,
            active=demand.replaces,
            subject=demand.owner,
            pods=demand.surge - room,
            summary=f"{update} {fate}.",
            evidence=(
                *_arithmetic(account),
                f"That leaves {free:,}, and the surge needs {counted(demand.surge, 'pod')} × "
                f"{each} = {demand.surge * each:,}.",
                f"{counted(demand.unavailable, 'old pod')} may stop before a new one is ready.",
            ),
            related=tuple(network.ref for network in account.networks),
            facts={"room": str(room)},
        )


def _is_new_to(user: NetworkUser, account: _Account) -> bool:
    """Whether the pods that it replaces hold none of these addresses."""
    if not user.demand.replaces:
        return False
    before = cni.networks_of(user.demand.existing[0])
    return not any(network.ref in before for network in account.networks)
