"""Decides when a node's gate opens and closes. It does no I/O, and is told the time.

HOLDING ──enough, or blind too long──▶ OPEN ──none for a while──▶ EXHAUSTED
                                        ▲──enough, or blind too long──┘
"""

import math
from datetime import datetime
from enum import Enum, auto
from typing import Literal, NamedTuple

from unstall.manager.nodes import DesiredCondition, LiveNode
from unstall.model.masking import mask
from unstall.model.phrasing import counted
from unstall.model.remedies import ADDRESSES, Addresses
from unstall.remedies.gate import marks
from unstall.remedies.gate.ip_counters.counts import UNLIMITED, Count, NoConfigError, Sight
from unstall.remedies.gate.settings import GateAgentSettings

FAST, SLOW = 0.25, 5.0  # seconds between looks, while pods wait and while none does

_OPEN = "The gate opened because pods could get addresses."
_CONFIGURED = "The gate waited only for the CNI configuration."
_FEWER = "The gate opened after --max-hold, with fewer free addresses than --gate-min-free."
_FULL = "The gate is open, since the node's pod limit already keeps further pods away."


class Phase(Enum):
    HOLDING = auto()
    OPEN = auto()
    EXHAUSTED = auto()


class News(NamedTuple):
    """An Event."""

    reason: str
    message: str
    is_warning: bool = True


def _why_open(count: Count) -> tuple[Addresses, str]:
    """Return the condition's reason and message for a count that is enough."""
    if not count.left_out:
        return Addresses.AVAILABLE, _OPEN
    if count.free == UNLIMITED:
        return Addresses.NOT_COUNTED, f"{_CONFIGURED} It cannot count addresses: {count.left_out}."
    return Addresses.AVAILABLE, f"{_OPEN} It cannot count them all: {count.left_out}."


class GateStateMachine:
    """It starts from what the Node says, so a restart neither closes it nor resets its times."""

    def __init__(
        self, settings: GateAgentSettings, node: LiveNode, now: float, date: datetime
    ) -> None:
        """`date` is the time of day at `now`, on the clock that stamped the node's conditions."""

        def at(stamp: datetime | None) -> float:  # a stamp is cut to whole seconds
            return now - max((date - stamp).total_seconds() - 1, 0) if stamp else now

        self._settings = settings
        self._saw_taint = self._has_taint(node)
        self.phase = self._phase_of(node)
        self.reading: DesiredCondition | None = None  # None means no condition
        self.since = now if self.phase != Phase.OPEN else -math.inf
        self._blind_since: float | None = None
        self._dry_since: float | None = None
        self._was_overdue = False
        held, ready = node.condition(ADDRESSES), node.condition("Ready")
        if held is None or (self.phase == Phase.OPEN and held.status != "True"):
            return
        if self.phase != Phase.HOLDING:
            is_open = self.phase == Phase.OPEN
            self._say("True" if is_open else "False", held.reason, held.message)
        if self.phase == Phase.OPEN or held.status != "True":
            self.since = at(held.last_transition_time)
        if held.reason == Addresses.UNREADABLE:
            self._blind_since = self.since
        elif held.reason == Addresses.EXHAUSTED:  # no heartbeat is written blind
            self._blind_since = at(held.last_heartbeat_time)
        elif held.reason == Addresses.NO_CNI_CONFIG and ready:
            self._blind_since = max(at(held.last_heartbeat_time), at(ready.last_transition_time))
        elif held.reason == Addresses.FAILED_OPEN:
            self._blind_since = -math.inf

    @property
    def has_failed_open(self) -> bool:
        return self.reading is not None and self.reading.reason == Addresses.FAILED_OPEN

    @property
    def pause(self) -> float | None:
        """The seconds until the next look, or None if it needs no more."""
        if self.phase != Phase.OPEN:
            return FAST
        if self._settings.retaint:
            return min(SLOW, max(self._settings.retaint_after / 3, FAST))
        return SLOW if self.has_failed_open else None

    def follow(self, node: LiveNode, now: float) -> None:
        """The start-up taint may come late, and an operator may remove it."""
        had, self._saw_taint = self._saw_taint, self._has_taint(node)
        if self._saw_taint and not had:
            self._enter(Phase.HOLDING, now)
        elif had and not self._saw_taint and self.phase == Phase.HOLDING:
            self._enter(Phase.OPEN, now)
            self.reading = None

    def see(self, sight: Sight, now: float, *, is_ready: bool, is_full: bool | None) -> News | None:
        """`is_full` says whether the node is at its pod limit, if that is known."""
        if isinstance(sight, Count):
            self._blind_since = None
            return self._count(sight, now, is_full) or self._overdue(now)
        self._dry_since = None
        if self.phase == Phase.OPEN:
            return None
        is_missing = isinstance(sight, NoConfigError)
        # A node that is not Ready takes no pods anyway, so nothing is gained by failing open.
        if is_missing and not is_ready:
            self._blind_since = None
        elif self._blind_since is None:
            self._blind_since = now
        if self._blind_since is not None and now - self._blind_since >= self._settings.max_hold:
            return self._fail_open(f" after {self._settings.max_hold:g}s: {sight}", now)
        if self.phase == Phase.HOLDING and is_missing:
            self._say("False", Addresses.NO_CNI_CONFIG, str(sight))
        elif self.phase == Phase.HOLDING:
            self._say("Unknown", Addresses.UNREADABLE, str(sight))
        return self._overdue(now) if self._blind_since is None else None

    def _count(self, count: Count, now: float, is_full: bool | None) -> News | None:
        wanted = counted(self._settings.min_free, "free address", "free addresses")
        has_enough = count.free >= self._settings.min_free
        if self.phase == Phase.OPEN:
            if has_enough and not count.is_blind:
                self._say("True", *_why_open(count))
            if not self._has_run_out(count, now, is_full):
                return None
            self._enter(Phase.EXHAUSTED, now)
            message = f"The node has run out of pod addresses, and waits for {wanted}."
            self._say("False", Addresses.EXHAUSTED, message)
            return News("AddressesExhausted", message)
        # A source may prepare no more until pods arrive, as ipamd does with WARM_IP_TARGET=1.
        settles = count.free > 0 and now - self.since >= self._settings.max_hold
        if (has_enough or settles) and count.is_blind:
            return self._fail_open(f": {count.left_out}", now)
        if has_enough or settles or (is_full and self.phase == Phase.EXHAUSTED):
            news = News("GateOpened", f"The gate opened after {now - self.since:.1f}s.", False)
            self._enter(Phase.OPEN, now)
            if has_enough:
                self._say("True", *_why_open(count))
            else:
                self._say("True", Addresses.AVAILABLE, _FEWER if settles else _FULL)
            return news
        if self.phase == Phase.HOLDING:
            self._say("False", Addresses.TOO_FEW, f"The node waits for {wanted}.")
        return None

    def _fail_open(self, why: str, now: float) -> News:
        self._enter(Phase.OPEN, now)
        message = f"The gate opened unchecked{why}"
        self._say("True", Addresses.FAILED_OPEN, message)
        return News("GateFailedOpen", message)

    def _has_run_out(self, count: Count, now: float, is_full: bool | None) -> bool:
        if count.free or is_full is not False or not self._settings.retaint:
            self._dry_since = None
            return False
        if self._dry_since is None:
            self._dry_since = now
        has_lasted = now - self._dry_since >= self._settings.retaint_after + count.grace
        return has_lasted and now - self.since >= self._settings.min_open

    def _overdue(self, now: float) -> News | None:
        """A source that says "none" is believed for good, so someone must hear of it."""
        is_overdue = self.phase != Phase.OPEN and now - self.since >= self._settings.max_hold
        if not (is_overdue and self.reading) or self._was_overdue:
            return None
        self._was_overdue = True
        return News("GateStillClosed", f"The gate stays closed: {self.reading.message}")

    def _has_taint(self, node: LiveNode) -> bool:
        settings = self._settings
        return not settings.condition_only and marks.has_start_taint(node, settings.taint)

    def _phase_of(self, node: LiveNode) -> Phase:
        settings = self._settings
        if self._saw_taint:
            return Phase.HOLDING
        if marks.exhaustion(node) and (settings.retaint or settings.condition_only):
            return Phase.EXHAUSTED
        has_opened = node.holds(ADDRESSES)
        return Phase.HOLDING if settings.condition_only and not has_opened else Phase.OPEN

    def _enter(self, phase: Phase, now: float) -> None:
        self.phase, self.since, self._was_overdue = phase, now, False
        self._blind_since = self._dry_since = None

    def _say(self, status: Literal["True", "False", "Unknown"], reason: str, message: str) -> None:
        self.reading = DesiredCondition(ADDRESSES, status, str(reason), mask(message)[:1024])
