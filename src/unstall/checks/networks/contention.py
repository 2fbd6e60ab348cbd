"""Estimates whether Whereabouts' one lease can serve the pods that start together."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from unstall.analysis.catalog import risks
from unstall.analysis.diagnosis import LIKELY, POSSIBLE
from unstall.analysis.ip_reservations import IpReservations
from unstall.checks.networks.usage import CHECK, NetworkUser, Usage, UsedNetwork, interface_counts
from unstall.checks.results import CheckResult, Prediction
from unstall.model.forecast import Passed
from unstall.model.meta import Ref
from unstall.model.phrasing import pluralize, span_of
from unstall.systems.whereabouts import lock

_SANDBOX_LIMIT = 240  # seconds: twice the kubelet's default runtimeRequestTimeout
_MOST_LINES = 3


@dataclass(frozen=True)
class _Burst:
    """Pods that ask Whereabouts for addresses at the same time."""

    pods: Counter[NetworkUser]  # that start at once
    each: Mapping[NetworkUser, int]  # ADDs for one pod
    releases: int  # DELs of the pods that they replace, which take the same lease
    before: int  # entries in all pools
    after: int  # once every wave has started

    @property
    def adds(self) -> int:
        return sum(pods * self.each[user] for user, pods in self.pods.items())

    @property
    def entries(self) -> int:
        """The entries in all pools, on average while they fill."""
        return min(self.before + (self.adds - self.releases) // 2, self.after)

    @property
    def limit(self) -> int:
        """The seconds until a pod times out. Waiters are served in no order, so any may be last."""
        return min(_SANDBOX_LIMIT, lock.ADD_LIMIT * min(self.each[user] for user in self.pods))

    def seconds(self, slowdown: float) -> float:
        """Estimate how long the lock takes to serve every ADD and DEL."""
        return (self.adds + self.releases) * lock.seconds_alone(self.entries) * slowdown

    @property
    def wave(self) -> int:
        """How many pods the slowest measured rate serves in time, when the pools are fullest."""
        calls = max(self.each[user] for user in self.pods) * (2 if self.releases else 1)
        each = calls * lock.seconds_alone(self.after) * lock.WORST_SLOWDOWN
        return max(int(self.limit / each), 1)

    def overruns(self, slowdown: float) -> bool:
        """Whether a pod would time out. One that is alone waits for no one."""
        return self.pods.total() > 1 and self.seconds(slowdown) > self.limit


def judge(usage: Usage, reserved: IpReservations) -> Iterator[CheckResult]:
    """Predict time-outs on the lock, for the pods about to start and for later updates."""
    networks = usage.networks.values()
    locked = {network.ref: network for network in networks if network.is_locked}
    each = interface_counts(locked.values())
    if not each:
        used = [network for network in networks if network.users]
        if used and not usage.undefined and all(n.delegate and _is_unlocked(n) for n in used):
            yield Passed(CHECK, "No pod waits for Whereabouts' cluster-wide lock.")
        return
    running = added = 0
    for network in networks:
        ranges = len(network.whereabouts.ranges) if network.whereabouts else 0
        for user in network.users:
            running += user.started * user.networks[network.ref] * ranges
            added += max(user.demand.wanted - user.started, 0) * user.networks[network.ref] * ranges
    before = max(running, reserved.size)

    def burst(pods: Counter[NetworkUser], *, update: bool = False) -> _Burst:
        releases = sum(
            min(count, user.demand.unavailable, user.started) * each[user]
            for user, count in pods.items()
            if update or user.demand.replaces
        )
        return _Burst(pods, each, releases, before, before + added)

    # CronJobs keep their own hours, so each is a burst of its own.
    timed = {user for user in each if user.demand.owner.kind == "CronJob"}
    groups = [[user for user in each if user not in timed], *([u] for u in each if u in timed)]
    waves = (+Counter({user: _pods_at_once(user) for user in group}) for group in groups)
    bursts = [burst(pods) for pods in waves if pods]
    found = [_prediction(b, locked, coming=True) for b in bursts if b.overruns(lock.WORST_SLOWDOWN)]
    for user in each:
        if not user.starting and (pods := _pods_per_update(user)):
            later = burst(Counter({user: pods}), update=True)
            if later.overruns(lock.BEST_SLOWDOWN):
                found.append(_prediction(later, locked, coming=False))
    yield from found
    if not (found or usage.undefined or usage.uncounted):
        most = max((b.pods.total() for b in bursts), default=0)
        served = f"the {pluralize(most, 'pod')} starting at once" if most else "any one update"
        yield Passed(CHECK, f"By estimate, Whereabouts' lock serves {served} in time.")


def _is_unlocked(network: UsedNetwork) -> bool:
    """Whether it surely avoids the lock. A block with no range may get one from the flat file."""
    return network.whereabouts is None or network.whereabouts.slices is not None


def _pods_per_update(user: NetworkUser) -> int:
    demand = user.demand
    return min(
        demand.surge + demand.unavailable, demand.wanted, 1 if user.ordered else demand.wanted
    )


def _pods_at_once(user: NetworkUser) -> int:
    demand = user.demand
    pods = max(demand.wanted - user.started, 0)
    if demand.replaces:
        pods = min(pods + _pods_per_update(user), demand.wanted)
    elif not demand.planned:  # pods that found no node start one by one, as room appears
        pods -= sum(pod.holds("PodScheduled") is False for pod in demand.existing)
    return min(pods, 1) if user.ordered else pods


def _prediction(burst: _Burst, locked: Collection[Ref], *, coming: bool) -> Prediction:
    expected = burst.overruns(lock.BEST_SLOWDOWN)
    ranked = burst.pods.most_common()
    network = next(ref for ref in ranked[0][0].networks if ref in locked)
    pods, calls = burst.pods.total(), burst.adds + burst.releases
    best, worst = (burst.seconds(each) for each in (lock.BEST_SLOWDOWN, lock.WORST_SLOWDOWN))
    evidence = [
        f"{user.name}: {pluralize(count, 'pod')} at once "
        f"× {pluralize(burst.each[user], 'network')} "
        f"= {pluralize(count * burst.each[user], 'request')}."
        for user, count in ranked[:_MOST_LINES]
    ]
    if len(ranked) > _MOST_LINES:
        evidence.append(f"All {len(ranked):,} workloads together make {burst.adds:,}.")
    if burst.releases:
        evidence.append(f"The pods that they replace add {pluralize(burst.releases, 'release')}.")
    limit = "the sandbox" if burst.limit == _SANDBOX_LIMIT else "Whereabouts"
    evidence += [
        f"Each holds the lock for an estimated {best / calls:.2f} to {worst / calls:.2f} s, with "
        f"{burst.entries:,} entries in all pools on average.",
        f"{calls:,} of them take {span_of(best)} to {span_of(worst)}, and {limit} times out "
        f"after {span_of(burst.limit)}. Each retry joins the queue again.",
        "The rates were measured on a small API server; yours may be faster.",
    ]
    shares: Counter[Ref] = Counter()
    for user, count in ranked:
        shares[user.demand.owner] += count
    when = "" if coming else "When its pods are next replaced, "
    verb = "cannot" if expected else "may not"
    return Prediction(
        risk=risks(CHECK)["lock"],
        confidence=LIKELY if expected else POSSIBLE,
        active=coming and expected,
        subject=ranked[0][0].demand.owner,
        pods=pods,
        shares=shares,
        summary=f"{when}Whereabouts' one lock {verb} serve {pods:,} pods at once before they "
        f"time out, by estimate. Waves of {pluralize(burst.wave, 'pod')} would be safe.",
        evidence=tuple(evidence),
        related=tuple(user.demand.owner for user, _ in ranked[1:]),
        facts={"wave": str(burst.wave), "definition": f"{network.namespace}/{network.name}"},
    )
