"""Takes goroutine dumps of affected kubelets, each when it is due.

What a kubelet's successive goroutine dumps add up to.
"""

import logging
import math
from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

from unstall.kube.client import Client
from unstall.manager import nodes
from unstall.manager.nodes import DesiredCondition, LiveNode
from unstall.model.errors import ClusterError
from unstall.model.remedies import DEADLOCK, Deadlock
from unstall.remedies.dra import restart_lock
from unstall.remedies.dra.metrics import DraMetrics
from unstall.sources.cluster.kubelets import fetch_text
from unstall.sources.cluster.reader import concurrently
from unstall.systems.kubelet import parse_goroutines

_SOON = 10.0  # seconds
_RARELY = 10  # intervals
_BATCH = 32  # so that what was found is reported while other kubelets keep silent
_log = logging.getLogger(__name__)


Outcome = Literal["clear", "stuck", "unreadable"]

UNREADABLE_FOR = 300.0  # seconds for which the last finding stands

FOUND = DesiredCondition(
    DEADLOCK,
    "True",
    Deadlock.FOUND,
    "The kubelet is deadlocked on an idle DRA driver connection, so pods with a claim on that "
    "driver hang. Upgrade to kubelet 1.34.2 or later. Until then restart the kubelet, and never "
    "the driver.",
)
CLEAR = DesiredCondition(DEADLOCK, "False", Deadlock.CLEAR, "The goroutine dump shows no deadlock.")
UNREADABLE = DesiredCondition(
    DEADLOCK, "Unknown", Deadlock.UNREADABLE, "The kubelet's goroutine dump cannot be read."
)


class DumpHistory(NamedTuple):
    """The latest dumps of one kubelet that all had the same outcome."""

    outcome: Outcome
    first: float
    last: float

    def is_repeated(self, outcome: Outcome) -> bool:
        return self.outcome == outcome and self.last > self.first

    def reading(self) -> DesiredCondition | None:
        """None leaves the condition as it is."""
        if self.outcome == "stuck":  # a sound connection passes through the same frames
            return FOUND if self.is_repeated("stuck") else None
        if self.outcome == "unreadable":
            return UNREADABLE if self.last - self.first >= UNREADABLE_FOR else None
        return CLEAR


def extended(streak: DumpHistory | None, outcome: Outcome, now: float) -> DumpHistory:
    return DumpHistory(outcome, streak.first if streak and streak.outcome == outcome else now, now)


def dump(client: Client, node: str) -> str:
    """Unlike debug=2, this does not stop the kubelet while every stack is printed."""
    return fetch_text(client, f"{nodes.KIND.path(name=node)}/proxy/debug/pprof/goroutine?debug=1")


class GoroutinePoller:
    def __init__(
        self,
        fetch: Callable[[str], str],
        interval: float,
        *,
        metrics: DraMetrics,
        clock: Callable[[], float],
    ) -> None:
        self._fetch, self._interval, self._metrics, self._clock = fetch, interval, metrics, clock
        self._streaks: dict[str, DumpHistory] = {}  # by UID, since a name may pass to a new machine

    def streak(self, node: LiveNode) -> DumpHistory | None:
        return self._streaks.get(node.metadata.uid)

    def sweep(self, affected: Sequence[LiveNode], with_drivers: Collection[str]) -> None:
        """A node without a driver is read too: restarting a deadlocked one wipes its slices."""
        self._streaks = {n.metadata.uid: s for n in affected if (s := self.streak(n))}
        times = {node.name: self._due(node, node.name in with_drivers) for node in affected}
        now = self._clock()
        due = [node for node in affected if times[node.name] <= now]
        due.sort(key=lambda node: (not self._is_urgent(node), times[node.name]))
        concurrently(self.look, due[:_BATCH])

    def look(self, node: LiveNode) -> Outcome:
        before = self.streak(node)
        try:
            outcome = self._read(node)
        except (ClusterError, ValueError) as error:
            outcome = "unreadable"
            if before is None or before.outcome != outcome:
                details = {"node": node.name, "error": str(error)}
                _log.warning("cannot read the goroutine dump", extra=details)
        self._streaks[node.metadata.uid] = extended(before, outcome, self._clock())
        self._metrics.dumps.labels(outcome).inc()
        return outcome

    def _read(self, node: LiveNode) -> Outcome:
        if not node.is_ready:
            raise ClusterError("the node is not Ready")
        stacks = parse_goroutines(self._fetch(node.name))
        return "stuck" if stacks.deadlocked_connections else "clear"

    def _due(self, node: LiveNode, has_driver: bool) -> float:
        streak = self.streak(node)
        if streak is None:
            return -math.inf
        if self._is_urgent(node):
            return streak.last + min(_SOON, self._interval)
        is_dull = streak.outcome == "clear" and not has_driver
        return streak.last + self._interval * (_RARELY if is_dull else 1)

    def _is_urgent(self, node: LiveNode) -> bool:
        """A sighting to confirm, or a restart to follow, must not wait behind a large cluster."""
        streak = self.streak(node)
        is_unconfirmed = streak and streak.outcome == "stuck" and not streak.is_repeated("stuck")
        return is_unconfirmed or restart_lock.holds_turn(node)
