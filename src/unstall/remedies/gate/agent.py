"""The agent's part: it counts the node's addresses, and makes the Node follow the latch."""

import math
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic

from prometheus_client import CollectorRegistry, Gauge

from unstall.kube.client import Client
from unstall.kube.typed_client import TypedClient
from unstall.manager import nodes
from unstall.manager.nodes import LiveNode, NodeWriter
from unstall.manager.reconcile import ReconcileLoop, first_error, run_workers
from unstall.manager.runnable import Runnable
from unstall.manager.service import ManagerContext
from unstall.model.errors import UsageError
from unstall.model.remedies import ADDRESSES
from unstall.remedies.gate import marks
from unstall.remedies.gate.ip_counters.counter import FreeIpCounter
from unstall.remedies.gate.ip_counters.counts import (
    UNLIMITED,
    Count,
    NoConfigError,
    UnreadableError,
)
from unstall.remedies.gate.ip_counters.folder import WRITING_TIME
from unstall.remedies.gate.occupancy import Occupancy
from unstall.remedies.gate.settings import HEARTBEAT, GateAgentSettings
from unstall.remedies.gate.state_machine import FAST, GateStateMachine, Phase

_REWRITE_PAUSE = 5.0  # seconds before a reason is written again, as with another message


def build(
    shared: ManagerContext,
    settings: GateAgentSettings,
    *,
    node: str,
    state_dir: Path,
    socket_path: Path,
) -> Runnable:
    """It has no use for `state_dir`: what must outlast a restart is on the Node."""
    return GateAgent(shared, settings, node, socket_path)


def undo(shared: ManagerContext, settings: GateAgentSettings, *, node: str) -> None:
    live = TypedClient(shared.client).get(nodes.KIND, LiveNode, node)
    if live is None:
        raise UsageError(f"the cluster has no node {node}")
    writer = NodeWriter(shared.client, dry_run=shared.options.dry_run)
    try:
        writer.remove_condition(live, ADDRESSES)
    finally:
        _lift(writer, live, Phase.OPEN, settings)


def _lift(writer: NodeWriter, node: LiveNode, phase: Phase, settings: GateAgentSettings) -> None:
    """Removes the taints that have no place in this phase."""
    if settings.condition_only:
        return
    if phase != Phase.EXHAUSTED:
        marks.lift_retaints(writer, node)
    if phase != Phase.HOLDING:
        marks.lift_start_taint(writer, node, settings.taint)


class GateAgent:
    def __init__(
        self, shared: ManagerContext, settings: GateAgentSettings, node: str, socket: Path
    ) -> None:
        self._shared, self._settings, self._node, self._socket = shared, settings, node, socket
        self._gauges = _Gauges(shared.registry)
        self._keeper: _Keeper | None = None

    def readiness_error(self) -> str:
        keeper = self._keeper
        return keeper.readiness_error() if keeper else "starting"

    def run(self, stop: threading.Event) -> None:
        with self._shared.client.clone() as client:
            survey = FreeIpCounter(
                TypedClient(client),
                self._settings,
                node=self._node,
                socket=self._socket,
                clock=monotonic,
            )
            self._keeper = keeper = _Keeper(
                self._shared, client, self._settings, self._node, survey, self._gauges
            )
            with run_workers(*keeper.workers):
                stop.wait()


class _Gauges:
    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, about: str) -> Gauge:
            return Gauge(f"unstall_gate_{name}", about, registry=registry)

        self.closed = gauge("closed_seconds", "How long the gate has been closed. 0 while open.")
        self.failed_open = gauge("failed_open", "1 while the gate is open unchecked.")
        self.free = gauge("free_addresses", "At least so many were free. NaN unless it counts.")
        self.free.set(math.nan)


class _Keeper:
    """The threads and the state of one run."""

    def __init__(
        self,
        shared: ManagerContext,
        client: Client,
        settings: GateAgentSettings,
        name: str,
        survey: FreeIpCounter,
        gauges: _Gauges,
    ) -> None:
        self._events, self._dry_run = shared.events, shared.options.dry_run
        self._settings, self._name, self._survey, self._gauges = settings, name, survey, gauges
        self._writer = NodeWriter(client, dry_run=self._dry_run)
        self._loop = ReconcileLoop("gate", self._turn)
        self._nodes = nodes.informer(client, self._loop.wake, name)
        self._occupancy = Occupancy(client)
        self.workers = (self._loop, self._nodes, self._occupancy.pods)
        self._latches: dict[
            str, GateStateMachine
        ] = {}  # by UID: a Node that registers again starts afresh
        self._written = ""  # the latest reason
        self._written_at: dict[str, float] = {}  # by reason
        self._doubt = "starting" if settings.expects_config else ""
        self._has_warned = False

    def readiness_error(self) -> str:
        if trouble := first_error(self.workers):
            return trouble
        if not self._nodes.is_current:
            return "the watch has yet to start"
        return (
            self._doubt if self._nodes.get(self._name) else f"the cluster has no node {self._name}"
        )

    def _turn(self) -> float | None:
        if not self._nodes.is_current:
            return FAST
        if (node := self._nodes.get(self._name)) is None:
            return None
        if (uid := node.metadata.uid) not in self._latches:
            self._latches = {
                uid: GateStateMachine(self._settings, node, monotonic(), datetime.now(UTC))
            }
        latch = self._latches[uid]
        latch.follow(node, monotonic())
        count = self._look(latch, node) if latch.pause else None
        self._gauges.closed.set(0 if latch.phase == Phase.OPEN else monotonic() - latch.since)
        self._gauges.failed_open.set(latch.has_failed_open)
        is_counting = count is not None and count.free != UNLIMITED and latch.pause
        self._gauges.free.set(count.free if count and is_counting else math.nan)
        # The condition goes first, or the controller could put its taint back. But a condition
        # that cannot be written must not keep the node closed.
        try:
            is_told = self._tell(latch, node, is_sure=count is not None)
        finally:
            _lift(self._writer, node, latch.phase, self._settings)
        if self._settings.expects_config and not self._proves_folder(node):
            return min(latch.pause or WRITING_TIME, WRITING_TIME)
        return latch.pause or (None if is_told else _REWRITE_PAUSE)

    def _proves_folder(self, node: LiveNode) -> bool:
        """Look for a configuration even on an open node, so that a wrong folder fails a rollout."""
        folder = self._survey.folder
        with suppress(NoConfigError, UnreadableError):
            if not folder.is_proven and folder.configured(node) is None and not self._has_warned:
                self._has_warned = True
                self._events.warn(
                    node.name, "CNIFolderEmpty", f"No network is counted: {folder.doubt}."
                )
        self._doubt = folder.doubt
        return folder.is_proven

    def _look(self, latch: GateStateMachine, node: LiveNode) -> Count | None:
        sight = self._survey.look(node)
        count = sight if isinstance(sight, Count) else None
        is_short = count is not None and count.free < self._settings.min_free
        may_close = self._settings.retaint and latch.phase != Phase.HOLDING
        is_full = self._occupancy.is_full(node) if is_short and may_close else None
        news = latch.see(sight, monotonic(), is_ready=node.is_ready, is_full=is_full)
        if news and not self._dry_run:
            tell = self._events.warn if news.is_warning else self._events.note
            tell(node.name, news.reason, news.message)
        return count

    def _tell(self, latch: GateStateMachine, node: LiveNode, *, is_sure: bool) -> bool:
        """Returns whether nothing is left to write."""
        if (reading := latch.reading) is None:
            self._written = ""
            self._writer.remove_condition(node, ADDRESSES)
            return True
        age = monotonic() - self._written_at.get(reading.reason, -math.inf)
        beat = latch.phase == Phase.EXHAUSTED and is_sure and age >= HEARTBEAT
        is_new = self._written not in ("", reading.reason)  # the mirror may lag behind our write
        if reading.is_on(node) and not (beat or is_new):
            return True
        # While it holds, a source that comes and goes could change the reason with each look.
        may_wait = reading.reason == self._written or latch.phase == Phase.HOLDING
        if may_wait and age < _REWRITE_PAUSE:
            return False
        self._writer.set_condition(node, reading, heartbeat=True)
        self._written, self._written_at[reading.reason] = reading.reason, monotonic()
        return self._dry_run
