"""Takes goroutine dumps of affected kubelets, and judges what successive dumps add up to."""

import logging
import math
from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

from unstall.kube.client import Client
from unstall.manager import nodes
from unstall.manager.nodes import DesiredCondition, LiveNode
from unstall.model.errors import ClusterError
from unstall.model.remedies import DEADLOCK, DeadlockReason
from unstall.remedies.dra import restart_lock
from unstall.remedies.dra.metrics import DraMetrics
from unstall.sources.cluster.kubelets import fetch_text
from unstall.sources.cluster.reader import concurrently
from unstall.systems.kubelet import parse_goroutines

_SOON = 10.0  # seconds
_RARELY = 10  # intervals
_BATCH = 32  # so that what was found is reported while other kubelets keep silent
_log = logging.getLogger(__name__)


DumpResult = Literal["clear", "stuck", "unreadable"]

UNREADABLE_FOR = 300.0  # seconds for which the last finding stands

FOUND = DesiredCondition(
    DEADLOCK,
    "True",
    DeadlockReason.FOUND,
    "The kubelet is deadlocked on an idle DRA driver connection, so pods with a claim on that "
    "driver hang. Upgrade to kubelet 1.34.2 or later. Until then restart the kubelet, and never "
    "the driver.",
)
CLEAR = DesiredCondition(
    DEADLOCK, "False", DeadlockReason.CLEAR, "The goroutine dump shows no deadlock."
)
UNREADABLE = DesiredCondition(
    DEADLOCK, "Unknown", DeadlockReason.UNREADABLE, "The kubelet's goroutine dump cannot be read."
)


class DumpHistory(NamedTuple):
    """The latest dumps of one kubelet that all had the same outcome."""

    outcome: DumpResult
    first: float
    last: float

    def is_repeated(self, outcome: DumpResult) -> bool:
        """Whether at least the last two dumps had this outcome."""
        return self.outcome == outcome and self.last > self.first

    def condition(self) -> DesiredCondition | None:
        """Return the condition that the dumps justify, or None to leave it as it is."""
        if self.outcome == "stuck":  # a sound connection passes through the same frames
            return FOUND if self.is_repeated("stuck") else None
        if self.outcome == "unreadable":
            return UNREADABLE if self.last - self.first >= UNREADABLE_FOR else None
        return CLEAR


def fetch_dump(client: Client, node: str) -> str:
    """Return a kubelet's goroutine dump. Unlike debug=2, debug=1 does not pause the kubelet."""
    return fetch_text(client, f"{nodes.KIND.path(name=node)}/proxy/debug/pprof/goroutine?debug=1")


class GoroutinePoller:
    """Keeps a `DumpHistory` for each affected node."""

    def __init__(
        self,
        fetch: Callable[[str], str],
        interval: float,
        *,
        metrics: DraMetrics,
        clock: Callable[[], float],
    ) -> None:
        self._fetch, self._interval, self._metrics, self._clock = fetch, interval, metrics, clock
        self._histories: dict[
            str, DumpHistory
        ] = {}  # by UID, since a name may pass to a new machine

    def history(self, node: LiveNode) -> DumpHistory | None:
        """Return a node's latest dumps, or None before the first."""
        return self._histories.get(node.metadata.uid)

    def poll_due(self, affected: Sequence[LiveNode], with_drivers: Collection[str]) -> None:
        """Poll a batch of the nodes that are due, the urgent ones first.

        A node without a driver is read too, since restarting a deadlocked driver wipes its slices.
        """
        self._histories = {n.metadata.uid: s for n in affected if (s := self.history(n))}
        times = {node.name: self._due(node, node.name in with_drivers) for node in affected}
        now = self._clock()
        due = [node for node in affected if times[node.name] <= now]
        due.sort(key=lambda node: (not self._is_urgent(node), times[node.name]))
        concurrently(self.poll, due[:_BATCH])

    def poll(self, node: LiveNode) -> DumpResult:
        """Take one dump now, and record and return its outcome."""
        before = self.history(node)
        try:
            outcome = self._read(node)
        except (ClusterError, ValueError) as error:
            outcome = "unreadable"
            if before is None or before.outcome != outcome:
                details = {"node": node.name, "error": str(error)}
                _log.warning("cannot read the goroutine dump", extra=details)
        now = self._clock()
        first = before.first if before and before.outcome == outcome else now
        self._histories[node.metadata.uid] = DumpHistory(outcome, first, now)
        self._metrics.dumps.labels(outcome).inc()
        return outcome

    def _read(self, node: LiveNode) -> DumpResult:
        if not node.is_ready:
            raise ClusterError("the node is not Ready")
        stacks = parse_goroutines(self._fetch(node.name))
        return "stuck" if stacks.deadlocked_connections else "clear"

    def _due(self, node: LiveNode, has_driver: bool) -> float:
        history = self.history(node)
        if history is None:
            return -math.inf
        if self._is_urgent(node):
            return history.last + min(_SOON, self._interval)
        is_low_risk = history.outcome == "clear" and not has_driver
        return history.last + self._interval * (_RARELY if is_low_risk else 1)

    def _is_urgent(self, node: LiveNode) -> bool:
        """Whether a node has a deadlock to confirm or a restart to follow."""
        history = self.history(node)
        is_unconfirmed = history and history.outcome == "stuck" and not history.is_repeated("stuck")
        return is_unconfirmed or restart_lock.holds_lock(node)
