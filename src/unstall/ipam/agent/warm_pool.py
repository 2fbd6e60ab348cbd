"""Decides how many addresses of each range the node should hold, and gets or returns the rest."""

from dataclasses import dataclass

from unstall.ipam.agent.allocator import Allocator
from unstall.ipam.agent.claims import Census, Claims
from unstall.ipam.agent.grant_sync import GrantSync
from unstall.ipam.agent.node_context import NodeContext
from unstall.ipam.errors import ExhaustedError, UnavailableError
from unstall.ipam.ranges import IPRange, NetworkAddress, slots_in
from unstall.ipam.settings import Clock, Settings
from unstall.ipam.store import holders
from unstall.model.errors import UnstallError
from unstall.model.ipam import BLOCK_SIZE, Extent, Want
from unstall.model.phrasing import counted

_SMALLEST_BATCH = 4
_SCARCE_FOR = 60  # seconds without warming, after a range had nothing to spare
_WANT_FOR = 20  # longer than the kubelet's pause between two attempts
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 1.0
_PAUSE_PER_ADDRESS = 0.5 / 4096  # each look reads the whole range


@dataclass
class _Famine:
    """Pods wait, and the range has no free address."""

    since: float
    next_look: float = 0
    pause: float = _FIRST_PAUSE


class WarmPool:
    def __init__(
        self,
        desk: Allocator,
        tenure: GrantSync,
        claims: Claims,
        around: NodeContext,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._desk, self._stock, self._tenure, self._claims = desk, desk.stock, tenure, claims
        self._around, self._settings, self._clock = around, settings, clock
        self._started = clock()
        self._famines: dict[IPRange, _Famine] = {}
        self._scarce_until: dict[IPRange, float] = {}
        self._wants: dict[Extent, tuple[float, Want]] = {}

    @property
    def wants(self) -> tuple[Want, ...]:
        now = self._clock()
        self._wants = {extent: each for extent, each in self._wants.items() if each[0] > now}
        return tuple(want for _, want in self._wants.values())

    def replenish(self) -> float | None:
        """One claim for each range that needs one. Returns the seconds until another is due."""
        with self._stock.lock:
            self._desk.serve_waiting()
            asked = dict.fromkeys(s for ticket in self._desk.waiting for s in ticket.sources)
            # Warming can wait while pods do.
            sources = list(asked) + [s for s in self._desk.last_asked if s not in asked]
        self._famines = {source: each for source, each in self._famines.items() if source in asked}
        waits = (self._replenish(source) for source in sources)
        return min((wait for wait in waits if wait is not None), default=None)

    def surplus(self) -> list[NetworkAddress]:
        """The idle addresses to give back."""
        with self._stock.lock:
            self._forget_unused()
            ready, cooling = self._stock.idle()
            # Just after a start, the ranges have yet to be learnt from the ADDs.
            learnt = self._clock() - self._started >= self._settings.forget_after
            known = self._desk.last_asked
            spare = {s for s in ready if learnt or any(source.holds(s) for source in known)}
            if self._around.is_draining:
                spare.update(ready + cooling)
            spare.update(s for s in ready + cooling if any(map(s.is_within, self._recalls)))
            for source in known:
                spare.difference_update(self._kept(source))
            return sorted(spare)

    def _replenish(self, source: IPRange) -> float | None:
        with self._stock.lock:
            waiting, needed, wanted = self._shortfall(source)
        if not wanted:
            return None
        famine = self._famines.get(source)
        started = self._clock()
        if famine and started < famine.next_look:
            return famine.next_look - started
        if pause := self._tenure.recovery.pause():
            if obstacle := self._tenure.recovery.obstacle:
                with self._stock.lock:
                    tickets = {need.ticket for need in self._desk.needs(source)}
                    self._desk.fail(tickets, UnavailableError(obstacle))
            return pause
        claimed = self._claims.claim(source, self._tenure.grant, needed=needed, wanted=wanted)
        with self._stock.lock:
            self._stock.receive(claimed.slots)
            self._desk.serve_waiting()
            if claimed.census or not (claimed.slots or needed):
                self._scarce_until[source] = started + _SCARCE_FOR
            if claimed.census and waiting:
                return self._starve(source, claimed.census, started)
        return 0

    def _shortfall(self, source: IPRange) -> tuple[int, int, int]:
        """How many are waited for, how many are needed soon, and how many it would like."""
        needs = self._desk.needs(source)
        waiting = sum(need.earmarked is None for need in needs)
        if self._is_frugal(source) or self._clock() < self._scarce_until.get(source, 0):
            return waiting, waiting, waiting
        spare = set(self._stock.idle(source)[0]).difference(need.earmarked for need in needs)
        short = waiting + self._desk.expected(source) - len(spare)
        needed, warm = max(short, waiting), short + self._settings.warm_target
        held = sum(map(source.holds, self._stock.entries))
        wanted = max(needed, warm, self._settings.minimum_target - held)
        if warm > 0 and self._settings.warm_target:
            wanted = max(wanted, _batch(held))
        return waiting, needed, wanted

    def _kept(self, source: IPRange) -> list[NetworkAddress]:
        ready, cooling = self._stock.idle(source)
        needs = self._desk.needs(source)
        count = len(needs)
        if not self._is_frugal(source):
            held = sum(map(source.holds, self._stock.entries))
            busy = held - len(ready) - len(cooling)
            warm = self._settings.warm_target and self._settings.warm_target + _batch(held)
            count += self._desk.expected(source) + warm
            count = max(count, self._settings.minimum_target - busy)
        earmarked = [need.earmarked for need in needs if need.earmarked]
        return list(dict.fromkeys(earmarked + ready + cooling))[:count]

    def _starve(self, source: IPRange, census: Census, looked: float) -> float:
        """Cooling addresses come first, and then those that lie idle on other nodes."""
        for need in self._desk.needs(source):
            need.ticket.may_take_cooling.add(source)
        self._desk.serve_waiting()
        # One that waits for its other range has what it needs from this one.
        tickets = [need.ticket for need in self._desk.needs(source) if need.earmarked is None]
        famine = self._famines.setdefault(source, _Famine(looked))
        pause = famine.pause + _PAUSE_PER_ADDRESS * min(source.usable.size, 1 << 16)
        famine.next_look = self._clock() + pause
        famine.pause = min(2 * famine.pause, _LONGEST_PAUSE)
        others = any(grant != self._tenure.grant for grant in census.holders)
        if tickets and others and source.extent not in self._wants:
            want = Want(holders.new_id(), source.extent)
            self._wants[source.extent] = self._clock() + _WANT_FOR, want
        patience = self._settings.patience if others else 0
        overdue = {t for t in tickets if looked - max(t.since, famine.since) >= patience}
        self._desk.fail(overdue, self._refusal(source, census, others))
        return pause

    def _refusal(self, source: IPRange, census: Census, others: bool) -> UnstallError:
        node = self._around.name
        here = sum(count for grant, count in census.holders.items() if grant.node == node)
        nodes = len({grant.node for grant in census.holders} - {node})
        shares = [f"{here:,} on this node"]
        if nodes:
            shares.append(f"{census.holders.total() - here:,} on {counted(nodes, 'other node')}")
        if census.whereabouts:
            shares.append(f"{census.whereabouts:,} by Whereabouts")
        message = (
            f"no free address in range {source}: "
            f"all {source.usable.size:,} are taken ({', '.join(shares)})"
        )
        if others and not self._is_recalled(source):
            return UnavailableError(f"{message}, and no controller has asked for idle ones")
        return ExhaustedError(message)

    def _forget_unused(self) -> None:
        """A range stays known while a pod here has one of its addresses, unless it was edited."""
        known, horizon = self._desk.last_asked, self._clock() - self._settings.forget_after
        for source in [source for source, asked in known.items() if asked < horizon]:
            users = (e.attachment for slot, e in self._stock.entries.items() if source.holds(slot))
            networks = {user.network for user in users if user}
            if not any(source in self._desk.latest_sources.get(name, ()) for name in networks):
                del known[source]
                self._scarce_until.pop(source, None)

    @property
    def _recalls(self) -> tuple[Extent, ...]:
        return self._tenure.holder.spec.recalls if self._tenure.holder else ()

    def _is_recalled(self, source: IPRange) -> bool:
        return any(e.space == source.space and slots_in(e) & source.usable for e in self._recalls)

    def _is_frugal(self, source: IPRange) -> bool:
        return self._around.is_draining or self._is_recalled(source)


def _batch(held: int) -> int:
    """A busy node claims more at a time, so that its requests per ADD fall."""
    return min(max(held // 2, _SMALLEST_BATCH), BLOCK_SIZE)
