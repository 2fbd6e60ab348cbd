"""Taints nodes that have run out of addresses. No agent does, which makes the cap exact."""

import threading
from datetime import UTC, datetime
from functools import partial
from time import monotonic

from prometheus_client import Gauge

from unstall.kube.client import Client
from unstall.kube.typed_client import TypedClient
from unstall.manager import nodes
from unstall.manager.nodes import LiveNode, NodeWriter
from unstall.manager.reconcile import ReconcileLoop, first_error, run_workers, try_all
from unstall.manager.runnable import Runnable
from unstall.manager.service import ManagerContext
from unstall.model.remedies import EXHAUSTED_VALUE
from unstall.remedies.gate import marks, taint_budget
from unstall.remedies.gate.settings import GateControllerSettings

_MIN_INTERVAL, _LONGEST_PAUSE = 0.25, 5.0  # seconds


def build(shared: ManagerContext, settings: GateControllerSettings) -> Runnable:
    """Return the controller's `Runnable`."""
    return GateController(shared, settings)


def undo(shared: ManagerContext, settings: GateControllerSettings) -> None:
    """Remove the second taint from all nodes. Each agent undoes the rest."""
    writer = NodeWriter(shared.client, dry_run=shared.options.dry_run)
    every = TypedClient(shared.client).list(nodes.KIND, LiveNode).items
    try_all(
        partial(marks.remove_exhausted_taint, writer, n.name, key)
        for n in every
        for key in marks.exhausted_taints(n)
    )


class GateController:
    """The controller's `Runnable`."""

    def __init__(self, shared: ManagerContext, settings: GateControllerSettings) -> None:
        self._shared, self._settings = shared, settings
        self._reconciler: _TaintReconciler | None = None
        about = "Nodes whose agents say that they have run out of addresses."
        exhausted = Gauge("unstall_gate_exhausted_nodes", about, registry=shared.registry)
        exhausted.set_function(
            lambda: reconciler.exhausted if (reconciler := self._reconciler) else 0
        )
        about = "Nodes that carry the second taint."
        tainted = Gauge("unstall_gate_tainted_nodes", about, registry=shared.registry)
        tainted.set_function(lambda: reconciler.tainted if (reconciler := self._reconciler) else 0)

    def readiness_error(self) -> str:
        reconciler = self._reconciler
        return reconciler.readiness_error() if reconciler else "starting"

    def run(self, stop: threading.Event) -> None:
        with self._shared.client.clone() as client:
            self._reconciler = reconciler = _TaintReconciler(self._shared, client, self._settings)
            try:
                with run_workers(*reconciler.workers):
                    stop.wait()
            finally:
                self._reconciler = None


class _TaintReconciler:
    """The threads and the state of one time as the leader."""

    def __init__(
        self, shared: ManagerContext, client: Client, settings: GateControllerSettings
    ) -> None:
        self._events, self._dry_run = shared.events, shared.options.dry_run
        self._settings, self._writer = settings, NodeWriter(client, dry_run=self._dry_run)
        self._loop = ReconcileLoop("gate", self._reconcile, min_interval=_MIN_INTERVAL)
        self._nodes = nodes.informer(client, self._loop.wake)
        self.workers = (self._loop, self._nodes)
        self.exhausted = self.tainted = 0
        self._heartbeats = taint_budget.HeartbeatTracker(settings.silence)
        # They count as tainted from before the request, whatever the informer shows so far.
        self._sent: set[str] = set()
        self._refused: set[str] = set()

    def readiness_error(self) -> str:
        error = first_error(self.workers)
        return error or ("" if self._nodes.is_current else "the watch has yet to start")

    def _reconcile(self) -> float | None:
        if not self._nodes.is_current:
            return _MIN_INTERVAL
        every, key = self._nodes.items(), self._settings.taint
        carried = {node.name: keys for node in every if (keys := marks.exhausted_taints(node))}
        exhausted = self._heartbeats.exhausted(every, monotonic(), datetime.now(UTC))
        self.exhausted, self.tainted = len(exhausted), len(carried)
        self._sent -= {name for name, keys in carried.items() if key in keys}
        placed = self._sent.union(carried)
        # Someone else's taint with our key closes the node already, and is not ours to replace.
        in_need = [n for n in exhausted if n.name in carried or not n.has_taint(key)]
        chosen = (
            taint_budget.select_nodes_to_taint(every, in_need, placed, self._settings.cap)
            if in_need
            else []
        )
        # A failure to make room ends the reconcile, so nothing is added over the cap.
        try_all(
            partial(self._untaint, name, each)
            for name in placed
            for each in carried.get(name, [key])
            if name not in chosen or each != key
        )
        try_all(partial(self._taint, name) for name in chosen if key not in carried.get(name, ()))
        self._warn_untainted({node.name for node in in_need}.difference(chosen))
        return min(self._settings.silence / 4, _LONGEST_PAUSE) if exhausted else None

    def _taint(self, name: str) -> None:
        """Taint a node only while it says Exhausted, or this could undo the agent's removal."""
        key = self._settings.taint
        self._sent.add(name)
        if self._writer.taint(name, key, value=EXHAUSTED_VALUE, only_if=marks.exhausted_condition):
            self._events.warn(name, "GateClosed", f"Tainted with {key}, for want of addresses.")

    def _untaint(self, name: str, key: str) -> None:
        if marks.remove_exhausted_taint(self._writer, name, key):
            node = self._nodes.get(name)
            if node and marks.exhausted_condition(node):  # else the agent has recorded an Event
                why = "its agent is silent, it takes no pods, or the cap or the key has changed"
                self._events.warn(name, "GateReleased", f"Removed {key} from the node: {why}.")
        self._sent.discard(name)

    def _warn_untainted(self, refused: set[str]) -> None:
        for name in () if self._dry_run else sorted(refused - self._refused):
            message = (
                f"The node has no addresses, but stays untainted: the cap of {self._settings.cap}"
                " is reached, no other node could take its pods, or it takes none itself."
            )
            self._events.warn(name, "GateLeftOpen", message)
        self._refused = refused
