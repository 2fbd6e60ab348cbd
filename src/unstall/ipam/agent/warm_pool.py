"""Decides how many addresses of each range the node should hold, and gets or returns the rest."""

from dataclasses import dataclass

from unstall.ipam.agent.allocator import Allocator
from unstall.ipam.agent.claims import AddressClaimer, RangeUsage
from unstall.ipam.agent.grant_sync import GrantSync
from unstall.ipam.agent.node_context import NodeContext
from unstall.ipam.errors import ExhaustedError, UnavailableError
from unstall.ipam.ranges import IPRange, NetworkAddress, addresses_in
from unstall.ipam.settings import BootClock, IpamSettings
from unstall.ipam.store import holders
from unstall.model.errors import UnstallError
from unstall.model.ipam import BLOCK_SIZE, Extent, Want
from unstall.model.phrasing import pluralize

_SMALLEST_BATCH = 4
_SCARCE_FOR = 60  # seconds without warming, after a range had nothing to spare
_WANT_FOR = 20  # longer than the kubelet's pause between two attempts
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 1.0
_PAUSE_PER_ADDRESS = 0.5 / 4096  # each attempt reads the whole range


@dataclass
class _Exhaustion:
    """The backoff for a range that pods wait for, and that has no free address."""

    since: float
    next_attempt: float = 0
    pause: float = _FIRST_PAUSE


class WarmPool:
    """Keeps enough addresses for the waiting ADDs and the warm targets, and no more."""

    def __init__(
        self,
        allocator: Allocator,
        grant_sync: GrantSync,
        claimer: AddressClaimer,
        context: NodeContext,
        settings: IpamSettings,
        clock: BootClock,
    ) -> None:
        self._allocator, self._pool, self._grant_sync, self._claimer = (
            allocator,
            allocator.pool,
            grant_sync,
            claimer,
        )
        self._context, self._settings, self._clock = context, settings, clock
        self._started = clock()
        self._exhaustions: dict[IPRange, _Exhaustion] = {}
        self._scarce_until: dict[IPRange, float] = {}
        self._wants: dict[Extent, tuple[float, Want]] = {}

    @property
    def wants(self) -> tuple[Want, ...]:
        """The requests for other nodes' idle addresses that have not run out."""
        now = self._clock()
        self._wants = {extent: each for extent, each in self._wants.items() if each[0] > now}
        return tuple(want for _, want in self._wants.values())

    def replenish(self) -> float | None:
        """Make one claim for each range that needs one. Returns the seconds to the next."""
        with self._pool.lock:
            self._allocator.serve_waiting()
            asked = dict.fromkeys(s for request in self._allocator.waiting for s in request.ranges)
            # Warming can wait while pods do.
            ranges = list(asked) + [s for s in self._allocator.last_asked if s not in asked]
        self._exhaustions = {
            ip_range: each for ip_range, each in self._exhaustions.items() if ip_range in asked
        }
        waits = (self._replenish(ip_range) for ip_range in ranges)
        return min((wait for wait in waits if wait is not None), default=None)

    def surplus(self) -> list[NetworkAddress]:
        """Return the idle addresses to give back."""
        with self._pool.lock:
            self._forget_unused()
            ready, cooling = self._pool.idle()
            # Just after a start, the ranges have yet to be learnt from the ADDs.
            learnt = self._clock() - self._started >= self._settings.forget_after
            known = self._allocator.last_asked
            spare = {s for s in ready if learnt or any(ip_range.contains(s) for ip_range in known)}
            if self._context.is_draining:
                spare.update(ready + cooling)
            spare.update(s for s in ready + cooling if any(map(s.is_within, self._recalls)))
            for ip_range in known:
                spare.difference_update(self._to_keep(ip_range))
            return sorted(spare)

    def _replenish(self, ip_range: IPRange) -> float | None:
        with self._pool.lock:
            waiting, needed, wanted = self._shortfall(ip_range)
        if not wanted:
            return None
        exhaustion = self._exhaustions.get(ip_range)
        started = self._clock()
        if exhaustion and started < exhaustion.next_attempt:
            return exhaustion.next_attempt - started
        if pause := self._grant_sync.recovery.claim_delay():
            if obstacle := self._grant_sync.recovery.obstacle:
                with self._pool.lock:
                    requests = {need.request for need in self._allocator.needs(ip_range)}
                    self._allocator.fail(requests, UnavailableError(obstacle))
            return pause
        claimed = self._claimer.claim(
            ip_range, self._grant_sync.grant, needed=needed, wanted=wanted
        )
        with self._pool.lock:
            self._pool.add_granted(claimed.addresses)
            self._allocator.serve_waiting()
            if claimed.usage or not (claimed.addresses or needed):
                self._scarce_until[ip_range] = started + _SCARCE_FOR
            if claimed.usage and waiting:
                return self._handle_exhaustion(ip_range, claimed.usage, started)
        return 0

    def _shortfall(self, ip_range: IPRange) -> tuple[int, int, int]:
        """Count the addresses that ADDs wait for, those needed soon, and those worth having."""
        needs = self._allocator.needs(ip_range)
        waiting = sum(need.earmarked is None for need in needs)
        if self._keeps_no_spare(ip_range) or self._clock() < self._scarce_until.get(ip_range, 0):
            return waiting, waiting, waiting
        spare = set(self._pool.idle(ip_range)[0]).difference(need.earmarked for need in needs)
        short = waiting + self._allocator.count_expected(ip_range) - len(spare)
        needed, warm = max(short, waiting), short + self._settings.warm_target
        held = sum(map(ip_range.contains, self._pool.entries))
        wanted = max(needed, warm, self._settings.minimum_target - held)
        if warm > 0 and self._settings.warm_target:
            wanted = max(wanted, _batch_size(held))
        return waiting, needed, wanted

    def _to_keep(self, ip_range: IPRange) -> list[NetworkAddress]:
        ready, cooling = self._pool.idle(ip_range)
        needs = self._allocator.needs(ip_range)
        count = len(needs)
        if not self._keeps_no_spare(ip_range):
            held = sum(map(ip_range.contains, self._pool.entries))
            busy = held - len(ready) - len(cooling)
            warm = self._settings.warm_target and self._settings.warm_target + _batch_size(held)
            count += self._allocator.count_expected(ip_range) + warm
            count = max(count, self._settings.minimum_target - busy)
        earmarked = [need.earmarked for need in needs if need.earmarked]
        return list(dict.fromkeys(earmarked + ready + cooling))[:count]

    def _handle_exhaustion(self, ip_range: IPRange, usage: RangeUsage, checked_at: float) -> float:
        """Use cooling addresses, then ask for other nodes' idle ones, then fail overdue ADDs."""
        for need in self._allocator.needs(ip_range):
            need.request.may_take_cooling.add(ip_range)
        self._allocator.serve_waiting()
        # One that waits for its other range has what it needs from this one.
        requests = [
            need.request for need in self._allocator.needs(ip_range) if need.earmarked is None
        ]
        exhaustion = self._exhaustions.setdefault(ip_range, _Exhaustion(checked_at))
        pause = exhaustion.pause + _PAUSE_PER_ADDRESS * min(ip_range.usable.size, 1 << 16)
        exhaustion.next_attempt = self._clock() + pause
        exhaustion.pause = min(2 * exhaustion.pause, _LONGEST_PAUSE)
        others = any(grant != self._grant_sync.grant for grant in usage.holders)
        if requests and others and ip_range.extent not in self._wants:
            want = Want(holders.new_id(), ip_range.extent)
            self._wants[ip_range.extent] = self._clock() + _WANT_FOR, want
        patience = self._settings.patience if others else 0
        overdue = {t for t in requests if checked_at - max(t.since, exhaustion.since) >= patience}
        self._allocator.fail(overdue, self._exhaustion_error(ip_range, usage, others))
        return pause

    def _exhaustion_error(self, ip_range: IPRange, usage: RangeUsage, others: bool) -> UnstallError:
        node = self._context.name
        here = sum(count for grant, count in usage.holders.items() if grant.node == node)
        nodes = len({grant.node for grant in usage.holders} - {node})
        shares = [f"{here:,} on this node"]
        if nodes:
            shares.append(f"{usage.holders.total() - here:,} on {pluralize(nodes, 'other node')}")
        if usage.whereabouts:
            shares.append(f"{usage.whereabouts:,} by Whereabouts")
        message = (
            f"no free address in range {ip_range}: "
            f"all {ip_range.usable.size:,} are taken ({', '.join(shares)})"
        )
        if others and not self._is_recalled(ip_range):
            return UnavailableError(f"{message}, and no controller has asked for idle ones")
        return ExhaustedError(message)

    def _forget_unused(self) -> None:
        """Forget old ranges. One stays while a pod here has an address of it, unless edited."""
        known, horizon = self._allocator.last_asked, self._clock() - self._settings.forget_after
        for ip_range in [ip_range for ip_range, asked in known.items() if asked < horizon]:
            users = (
                e.attachment
                for address, e in self._pool.entries.items()
                if ip_range.contains(address)
            )
            networks = {user.network for user in users if user}
            if not any(
                ip_range in self._allocator.latest_ranges.get(name, ()) for name in networks
            ):
                del known[ip_range]
                self._scarce_until.pop(ip_range, None)

    @property
    def _recalls(self) -> tuple[Extent, ...]:
        return self._grant_sync.holder.spec.recalls if self._grant_sync.holder else ()

    def _is_recalled(self, ip_range: IPRange) -> bool:
        return any(
            e.space == ip_range.space and addresses_in(e) & ip_range.usable for e in self._recalls
        )

    def _keeps_no_spare(self, ip_range: IPRange) -> bool:
        return self._context.is_draining or self._is_recalled(ip_range)


def _batch_size(held: int) -> int:
    """Return how many to claim at once: more on a busy node, so that its requests per ADD fall."""
    return min(max(held // 2, _SMALLEST_BATCH), BLOCK_SIZE)
