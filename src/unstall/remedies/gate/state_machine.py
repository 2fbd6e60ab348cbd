"""Decides when a node's gate opens and closes. It does no I/O, and is told the time.

HOLDING ──enough, or unreadable too long──▶ OPEN ──none for a while──▶ EXHAUSTED
                                             ▲─enough, or unreadable too long─┘
"""

import math
from datetime import datetime
from enum import Enum, auto
from typing import Literal, NamedTuple

from unstall.manager.nodes import DesiredCondition, LiveNode
from unstall.model.masking import mask
from unstall.model.phrasing import pluralize
from unstall.model.remedies import ADDRESSES, AddressesReason
from unstall.remedies.gate import marks
from unstall.remedies.gate.ip_counters.counts import UNLIMITED, CountResult, FreeIps, NoConfigError
from unstall.remedies.gate.settings import GateAgentSettings

FAST, SLOW = 0.25, 5.0  # seconds between checks, while pods wait and while none does

_OPEN = "The gate opened because pods could get addresses."
_CONFIGURED = "The gate waited only for the CNI configuration."
_FEWER = "The gate opened after --max-hold, with fewer free addresses than --gate-min-free."
_FULL = "The gate is open, since the node's pod limit already keeps further pods away."


class GatePhase(Enum):
    """Whether the gate has yet to open, is open, or has closed again."""

    HOLDING = auto()
    OPEN = auto()
    EXHAUSTED = auto()


class GateEvent(NamedTuple):
    """An Event for the agent to record."""

    reason: str
    message: str
    is_warning: bool = True


def _why_open(count: FreeIps) -> tuple[AddressesReason, str]:
    """Return the condition's reason and message for a count that is enough."""
    if not count.omitted:
        return AddressesReason.AVAILABLE, _OPEN
    if count.free == UNLIMITED:
        return (
            AddressesReason.NOT_COUNTED,
            f"{_CONFIGURED} It cannot count addresses: {count.omitted}.",
        )
    return AddressesReason.AVAILABLE, f"{_OPEN} It cannot count them all: {count.omitted}."


class GateStateMachine:
    """One node's gate. It starts from the Node, so a restart neither closes nor resets it."""

    def __init__(
        self, settings: GateAgentSettings, node: LiveNode, now: float, date: datetime
    ) -> None:
        """`date` is the time of day at `now`, on the clock that stamped the node's conditions."""

        def at(stamp: datetime | None) -> float:  # a stamp is cut to whole seconds
            return now - max((date - stamp).total_seconds() - 1, 0) if stamp else now

        self._settings = settings
        self._saw_taint = self._has_taint(node)
        self.phase = self._phase_of(node)
        self.condition: DesiredCondition | None = None  # None means no condition
        self.since = now if self.phase != GatePhase.OPEN else -math.inf
        self._unreadable_since: float | None = None
        self._empty_since: float | None = None
        self._was_overdue = False
        held, ready = node.condition(ADDRESSES), node.condition("Ready")
        if held is None or (self.phase == GatePhase.OPEN and held.status != "True"):
            return
        if self.phase != GatePhase.HOLDING:
            is_open = self.phase == GatePhase.OPEN
            self._set_condition("True" if is_open else "False", held.reason, held.message)
        if self.phase == GatePhase.OPEN or held.status != "True":
            self.since = at(held.last_transition_time)
        if held.reason == AddressesReason.UNREADABLE:
            self._unreadable_since = self.since
        elif held.reason == AddressesReason.EXHAUSTED:  # no heartbeat is written without a count
            self._unreadable_since = at(held.last_heartbeat_time)
        elif held.reason == AddressesReason.NO_CNI_CONFIG and ready:
            self._unreadable_since = max(
                at(held.last_heartbeat_time), at(ready.last_transition_time)
            )
        elif held.reason == AddressesReason.FAILED_OPEN:
            self._unreadable_since = -math.inf

    @property
    def has_failed_open(self) -> bool:
        """Whether the gate let pods in because it could not read the node's addresses."""
        return self.condition is not None and self.condition.reason == AddressesReason.FAILED_OPEN

    @property
    def interval(self) -> float | None:
        """The seconds until the next count, or None if it needs no more."""
        if self.phase != GatePhase.OPEN:
            return FAST
        if self._settings.retaint:
            return min(SLOW, max(self._settings.retaint_after / 3, FAST))
        return SLOW if self.has_failed_open else None

    def observe_node(self, node: LiveNode, now: float) -> None:
        """Follow the start-up taint, which may come late or be removed by an operator."""
        had, self._saw_taint = self._saw_taint, self._has_taint(node)
        if self._saw_taint and not had:
            self._enter(GatePhase.HOLDING, now)
        elif had and not self._saw_taint and self.phase == GatePhase.HOLDING:
            self._enter(GatePhase.OPEN, now)
            self.condition = None

    def observe_count(
        self, result: CountResult, now: float, *, is_ready: bool, is_full: bool | None
    ) -> GateEvent | None:
        """Advance by one count, and return the Event that this calls for.

        `is_full` says whether the node is at its pod limit, if that is known.
        """
        if isinstance(result, FreeIps):
            self._unreadable_since = None
            return self._count(result, now, is_full) or self._overdue(now)
        self._empty_since = None
        if self.phase == GatePhase.OPEN:
            return None
        is_missing = isinstance(result, NoConfigError)
        # A node that is not Ready takes no pods anyway, so nothing is gained by failing open.
        if is_missing and not is_ready:
            self._unreadable_since = None
        elif self._unreadable_since is None:
            self._unreadable_since = now
        if (
            self._unreadable_since is not None
            and now - self._unreadable_since >= self._settings.max_hold
        ):
            return self._fail_open(f" after {self._settings.max_hold:g}s: {result}", now)
        if self.phase == GatePhase.HOLDING and is_missing:
            self._set_condition("False", AddressesReason.NO_CNI_CONFIG, str(result))
        elif self.phase == GatePhase.HOLDING:
            self._set_condition("Unknown", AddressesReason.UNREADABLE, str(result))
        return self._overdue(now) if self._unreadable_since is None else None

    def _count(self, count: FreeIps, now: float, is_full: bool | None) -> GateEvent | None:
        wanted = pluralize(self._settings.min_free, "free address", "free addresses")
        has_enough = count.free >= self._settings.min_free
        if self.phase == GatePhase.OPEN:
            if has_enough and not count.is_unreadable:
                self._set_condition("True", *_why_open(count))
            if not self._has_run_out(count, now, is_full):
                return None
            self._enter(GatePhase.EXHAUSTED, now)
            message = f"The node has run out of pod addresses, and waits for {wanted}."
            self._set_condition("False", AddressesReason.EXHAUSTED, message)
            return GateEvent("AddressesExhausted", message)
        # A source may prepare no more until pods arrive, as ipamd does with WARM_IP_TARGET=1.
        settles = count.free > 0 and now - self.since >= self._settings.max_hold
        if (has_enough or settles) and count.is_unreadable:
            return self._fail_open(f": {count.omitted}", now)
        if has_enough or settles or (is_full and self.phase == GatePhase.EXHAUSTED):
            event = GateEvent(
                "GateOpened", f"The gate opened after {now - self.since:.1f}s.", False
            )
            self._enter(GatePhase.OPEN, now)
            if has_enough:
                self._set_condition("True", *_why_open(count))
            else:
                self._set_condition("True", AddressesReason.AVAILABLE, _FEWER if settles else _FULL)
            return event
        if self.phase == GatePhase.HOLDING:
            self._set_condition("False", AddressesReason.TOO_FEW, f"The node waits for {wanted}.")
        return None

    def _fail_open(self, why: str, now: float) -> GateEvent:
        self._enter(GatePhase.OPEN, now)
        message = f"The gate opened unchecked{why}"
        self._set_condition("True", AddressesReason.FAILED_OPEN, message)
        return GateEvent("GateFailedOpen", message)

    def _has_run_out(self, count: FreeIps, now: float, is_full: bool | None) -> bool:
        if count.free or is_full is not False or not self._settings.retaint:
            self._empty_since = None
            return False
        if self._empty_since is None:
            self._empty_since = now
        has_lasted = now - self._empty_since >= self._settings.retaint_after + count.grace
        return has_lasted and now - self.since >= self._settings.min_open

    def _overdue(self, now: float) -> GateEvent | None:
        """Warn once of a gate still closed after --max-hold: a count of 0 holds it for good."""
        is_overdue = self.phase != GatePhase.OPEN and now - self.since >= self._settings.max_hold
        if not (is_overdue and self.condition) or self._was_overdue:
            return None
        self._was_overdue = True
        return GateEvent("GateStillClosed", f"The gate stays closed: {self.condition.message}")

    def _has_taint(self, node: LiveNode) -> bool:
        settings = self._settings
        return not settings.condition_only and marks.has_start_taint(node, settings.taint)

    def _phase_of(self, node: LiveNode) -> GatePhase:
        settings = self._settings
        if self._saw_taint:
            return GatePhase.HOLDING
        if marks.exhausted_condition(node) and (settings.retaint or settings.condition_only):
            return GatePhase.EXHAUSTED
        has_opened = node.holds(ADDRESSES)
        return GatePhase.HOLDING if settings.condition_only and not has_opened else GatePhase.OPEN

    def _enter(self, phase: GatePhase, now: float) -> None:
        self.phase, self.since, self._was_overdue = phase, now, False
        self._unreadable_since = self._empty_since = None

    def _set_condition(
        self, status: Literal["True", "False", "Unknown"], reason: str, message: str
    ) -> None:
        self.condition = DesiredCondition(ADDRESSES, status, str(reason), mask(message)[:1024])
