"""Counts a node's addresses, and makes its condition and taints follow the state machine."""

import math
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic

import msgspec
from prometheus_client import CollectorRegistry, Gauge

from unstall.kube.client import Client
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.manager import nodes
from unstall.manager.nodes import LiveNode, NodeWriter
from unstall.manager.reconcile import ReconcileLoop, first_error, run_workers
from unstall.manager.runnable import Runnable
from unstall.manager.service import ManagerContext
from unstall.model.errors import UsageError
from unstall.model.kinds import KINDS
from unstall.model.meta import Record
from unstall.model.remedies import ADDRESSES
from unstall.remedies.gate import marks
from unstall.remedies.gate.ip_counters.counter import FreeIpCounter
from unstall.remedies.gate.ip_counters.counts import (
    UNLIMITED,
    FreeIps,
    NoConfigError,
    UnreadableError,
)
from unstall.remedies.gate.ip_counters.networks import WRITING_TIME
from unstall.remedies.gate.settings import HEARTBEAT, GateAgentSettings
from unstall.remedies.gate.state_machine import FAST, GatePhase, GateStateMachine
from unstall.systems import quantities

_REWRITE_PAUSE = 5.0  # seconds before a reason is written again, as with another message


def build(
    shared: ManagerContext,
    settings: GateAgentSettings,
    *,
    node: str,
    state_dir: Path,
    socket_path: Path,
) -> Runnable:
    """Return the agent's `Runnable`. It keeps its state on the Node, and not in `state_dir`."""
    return GateAgent(shared, settings, node, socket_path)


def undo(shared: ManagerContext, settings: GateAgentSettings, *, node: str) -> None:
    """Open the node: remove its condition and, unless it only sets that, the gate's taints."""
    live = TypedClient(shared.client).get(nodes.KIND, LiveNode, node)
    if live is None:
        raise UsageError(f"the cluster has no node {node}")
    writer = NodeWriter(shared.client, dry_run=shared.options.dry_run)
    try:
        writer.remove_condition(live, ADDRESSES)
    finally:
        _lift_taints(writer, live, GatePhase.OPEN, settings)


def _lift_taints(
    writer: NodeWriter, node: LiveNode, phase: GatePhase, settings: GateAgentSettings
) -> None:
    """Remove the taints that have no place in this phase."""
    if settings.condition_only:
        return
    if phase != GatePhase.EXHAUSTED:
        marks.lift_exhausted_taints(writer, node)
    if phase != GatePhase.HOLDING:
        marks.lift_start_taint(writer, node, settings.taint)


class GateAgent:
    """The agent's `Runnable`."""

    def __init__(
        self, shared: ManagerContext, settings: GateAgentSettings, node: str, socket: Path
    ) -> None:
        self._shared, self._settings, self._node, self._socket = shared, settings, node, socket
        self._metrics = _GateMetrics(shared.registry)
        self._reconciler: _GateReconciler | None = None

    def readiness_error(self) -> str:
        reconciler = self._reconciler
        return reconciler.readiness_error() if reconciler else "starting"

    def run(self, stop: threading.Event) -> None:
        with self._shared.client.clone() as client:
            counter = FreeIpCounter(
                TypedClient(client),
                self._settings,
                node=self._node,
                socket=self._socket,
                clock=monotonic,
            )
            self._reconciler = reconciler = _GateReconciler(
                self._shared, client, self._settings, self._node, counter, self._metrics
            )
            with run_workers(*reconciler.workers):
                stop.wait()


class _GateMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, about: str) -> Gauge:
            return Gauge(f"unstall_gate_{name}", about, registry=registry)

        self.closed = gauge("closed_seconds", "How long the gate has been closed. 0 while open.")
        self.failed_open = gauge("failed_open", "1 while the gate is open unchecked.")
        self.free = gauge("free_addresses", "At least so many were free. NaN unless it counts.")
        self.free.set(math.nan)


class _GateReconciler:
    """The threads and the state of one run."""

    def __init__(
        self,
        shared: ManagerContext,
        client: Client,
        settings: GateAgentSettings,
        name: str,
        counter: FreeIpCounter,
        metrics: _GateMetrics,
    ) -> None:
        self._events, self._dry_run = shared.events, shared.options.dry_run
        self._settings, self._name, self._counter, self._metrics = settings, name, counter, metrics
        self._writer = NodeWriter(client, dry_run=self._dry_run)
        self._loop = ReconcileLoop("gate", self._reconcile)
        self._nodes = nodes.informer(client, self._loop.wake, name)
        self._occupancy = Occupancy(client)
        self.workers = (self._loop, self._nodes, self._occupancy.pods)
        self._machines: dict[str, GateStateMachine] = {}  # by UID, so a new Node starts afresh
        self._written = ""  # the latest reason
        self._written_at: dict[str, float] = {}  # by reason
        self._folder_error = "starting" if settings.expects_config else ""
        self._has_warned = False

    def readiness_error(self) -> str:
        if error := first_error(self.workers):
            return error
        if not self._nodes.is_current:
            return "the watch has yet to start"
        return (
            self._folder_error
            if self._nodes.get(self._name)
            else f"the cluster has no node {self._name}"
        )

    def _reconcile(self) -> float | None:
        if not self._nodes.is_current:
            return FAST
        if (node := self._nodes.get(self._name)) is None:
            return None
        if (uid := node.metadata.uid) not in self._machines:
            self._machines = {
                uid: GateStateMachine(self._settings, node, monotonic(), datetime.now(UTC))
            }
        machine = self._machines[uid]
        machine.observe_node(node, monotonic())
        count = self._measure(machine, node) if machine.interval else None
        self._metrics.closed.set(
            0 if machine.phase == GatePhase.OPEN else monotonic() - machine.since
        )
        self._metrics.failed_open.set(machine.has_failed_open)
        is_counting = count is not None and count.free != UNLIMITED and machine.interval
        self._metrics.free.set(count.free if count and is_counting else math.nan)
        # The condition goes first, or the controller could put its taint back. But a condition
        # that cannot be written must not keep the node closed.
        try:
            is_written = self._write_condition(machine, node, is_sure=count is not None)
        finally:
            _lift_taints(self._writer, node, machine.phase, self._settings)
        if self._settings.expects_config and not self._check_folder(node):
            return min(machine.interval or WRITING_TIME, WRITING_TIME)
        return machine.interval or (None if is_written else _REWRITE_PAUSE)

    def _check_folder(self, node: LiveNode) -> bool:
        """Look for a configuration even on an open node, so that a wrong folder fails a rollout."""
        folder = self._counter.folder
        with suppress(NoConfigError, UnreadableError):
            if (
                not folder.has_held_config
                and folder.primary_networks(node) is None
                and not self._has_warned
            ):
                self._has_warned = True
                self._events.warn(
                    node.name, "CNIFolderEmpty", f"No network is counted: {folder.error}."
                )
        self._folder_error = folder.error
        return folder.has_held_config

    def _measure(self, machine: GateStateMachine, node: LiveNode) -> FreeIps | None:
        result = self._counter.count(node)
        count = result if isinstance(result, FreeIps) else None
        is_short = count is not None and count.free < self._settings.min_free
        may_close = self._settings.retaint and machine.phase != GatePhase.HOLDING
        is_full = self._occupancy.is_full(node) if is_short and may_close else None
        event = machine.observe_count(result, monotonic(), is_ready=node.is_ready, is_full=is_full)
        if event and not self._dry_run:
            record = self._events.warn if event.is_warning else self._events.note
            record(node.name, event.reason, event.message)
        return count

    def _write_condition(self, machine: GateStateMachine, node: LiveNode, *, is_sure: bool) -> bool:
        """Write the condition if that is due. Return whether nothing is left to write."""
        if (condition := machine.condition) is None:
            self._written = ""
            self._writer.remove_condition(node, ADDRESSES)
            return True
        age = monotonic() - self._written_at.get(condition.reason, -math.inf)
        beat = machine.phase == GatePhase.EXHAUSTED and is_sure and age >= HEARTBEAT
        is_new = self._written not in (
            "",
            condition.reason,
        )  # the informer may lag behind our write
        if condition.is_on(node) and not (beat or is_new):
            return True
        # While it holds, a source that comes and goes could change the reason with each count.
        may_wait = condition.reason == self._written or machine.phase == GatePhase.HOLDING
        if may_wait and age < _REWRITE_PAUSE:
            return False
        self._writer.set_condition(node, condition, heartbeat=True)
        self._written, self._written_at[condition.reason] = condition.reason, monotonic()
        return self._dry_run


class _OccupantSpec(Record):
    host_network: bool = False


class _OccupantStatus(Record):
    phase: str = ""
    pod_ip: str = msgspec.field(default="", name="podIP")


class _Occupant(Record):
    spec: _OccupantSpec = _OccupantSpec()
    status: _OccupantStatus = _OccupantStatus()

    @property
    def is_served(self) -> bool:
        return self.spec.host_network or bool(self.status.pod_ip) or self.status.phase == "Running"


class Occupancy:
    """Tells whether a node is at its pod limit, where having no address left is normal.

    `pods` must be run, but makes no request before the first question.
    """

    def __init__(self, client: Client) -> None:
        self.pods = Informer(client, KINDS["Pod"], _Occupant, fields=None, stale=True)

    def is_full(self, node: LiveNode) -> bool | None:
        """Whether the node is full, or None if unknown. Pods without an address do not count."""
        self.pods.select(f"spec.nodeName={node.name},status.phase!=Succeeded,status.phase!=Failed")
        if not self.pods.is_current:
            return None
        limit = quantities.parse(node.status.allocatable.get("pods"))
        return limit is not None and sum(pod.is_served for pod in self.pods.items()) >= limit
