"""The agent's part."""

import math
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from time import monotonic

from prometheus_client import Gauge

from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.manager import nodes
from unstall.manager.nodes import DesiredCondition, LiveNode, NodeWriter
from unstall.manager.reconcile import ReconcileLoop, first_error, run_workers
from unstall.manager.runnable import Runnable
from unstall.manager.service import ManagerContext
from unstall.model.errors import InputError, UnstallError
from unstall.model.kinds import KINDS
from unstall.model.remedies import QUOTAS, Quotas
from unstall.remedies.cpu import checkpoint, decision
from unstall.remedies.cpu.cgroupfs import CgroupFs
from unstall.remedies.cpu.checkpoint import QuotaCheckpoint
from unstall.remedies.cpu.pods import LivePod, by_node_uid
from unstall.remedies.cpu.reconciler import QuotaReconciler
from unstall.remedies.cpu.settings import CpuAgentSettings
from unstall.remedies.cpu.state import RelayDownError
from unstall.remedies.cpu.writer import QuotaWriter

TICK = 0.5  # seconds between looks, which bounds the time that a new container is throttled
RELAY_GRACE = 15.0  # seconds for which the relay may be away, as when it starts, unreported
_LIFTED = DesiredCondition(QUOTAS, "True", Quotas.LIFTED, "Exclusive CPUs run without a CFS quota.")
_WARNINGS = {"False": "CannotLiftCPUQuota", "Unknown": "CPUStateUnreadable"}


class CpuAgent:
    """Quotas and the condition have a loop each, so a slow API server delays no lifting."""

    def __init__(
        self, shared: ManagerContext, settings: CpuAgentSettings, node: str, state_dir: Path
    ):
        self._shared, self._settings, self._name = shared, settings, node
        self._state_dir, self._dry_run = state_dir, shared.options.dry_run
        self._writer = QuotaWriter(node, shared.events, shared.registry, dry_run=self._dry_run)
        self._node_writer = NodeWriter(shared.client, dry_run=self._dry_run)
        about = "Cgroups of containers and pods whose CFS quota is lifted."
        self._lifted = Gauge("unstall_cpu_lifted_cgroups", about, registry=shared.registry)
        about = "Reasons, just now, why a quota cannot be changed."
        self._blocked = Gauge("unstall_cpu_obstacles", about, registry=shared.registry)
        self._prepare()

    def _prepare(self) -> None:
        """A stopped worker stays so, and each run gets new ones."""
        self._lifter, self._reporter = (
            ReconcileLoop("cpu", self._lift),
            ReconcileLoop("cpu report", self._report),
        )
        self._pods = Informer(
            self._shared.client,
            KINDS["Pod"],
            LivePod,
            fields=_on(self._name),
            on_change=lambda _before, _after: self._pods_changed.set(),
        )
        self._node = nodes.informer(self._shared.client, self._reporter.wake, self._name)
        self._pods_changed = threading.Event()
        self._by_uid: dict[str, LivePod] = {}
        self._open: tuple[QuotaCheckpoint, QuotaReconciler] | None = None
        self._held = ExitStack()
        self._reading: DesiredCondition | None = None
        self._has_looked = False
        self._relay_down_since = math.inf

    def run(self, stop: threading.Event) -> None:
        try:
            with self._held, run_workers(self._pods, self._node, self._lifter, self._reporter):
                stop.wait()
        finally:
            self._prepare()

    def readiness_error(self) -> str:
        reading = self._reading
        if trouble := first_error((self._pods, self._lifter, self._node, self._reporter)):
            return trouble
        if reading and reading.status == "Unknown":
            return reading.message
        if self._relay_down_since < math.inf:
            return "the relay of cpu_manager_state does not answer"
        return "" if self._has_looked else "it has yet to see the node's pods"

    def _lift(self) -> float:
        book, keeper = self._open or self._take_over()
        if not self._pods.is_current:
            return TICK
        if self._pods_changed.is_set():
            self._pods_changed.clear()
            self._by_uid = by_node_uid(self._pods.items())
        try:
            keeper.turn(self._by_uid, monotonic())
            reading = _reading(keeper.obstacles(), is_lifted=bool(book.entries))
            self._relay_down_since = math.inf
        except InputError as error:
            if isinstance(error, RelayDownError) and self._is_relay_starting():
                return TICK
            reading = DesiredCondition(QUOTAS, "Unknown", Quotas.UNREADABLE, str(error))
        self._lifted.set(0 if self._dry_run else len(book.entries))
        self._blocked.set(len(keeper.obstacles()))
        self._publish(reading)
        return TICK

    def _is_relay_starting(self) -> bool:
        self._relay_down_since = min(self._relay_down_since, monotonic())
        return monotonic() - self._relay_down_since < RELAY_GRACE

    def _take_over(self) -> tuple[QuotaCheckpoint, QuotaReconciler]:
        book = self._held.enter_context(checkpoint.opened(self._state_dir, dry_run=self._dry_run))
        keeper = self._held.enter_context(
            closing(QuotaReconciler(self._settings, book, self._writer))
        )
        self._open = book, keeper
        return self._open

    def _publish(self, reading: DesiredCondition | None) -> None:
        if reading == self._reading and self._has_looked:
            return
        if reading and reading.status in _WARNINGS:
            self._shared.events.warn(self._name, _WARNINGS[reading.status], reading.message)
        self._reading, self._has_looked = reading, True
        self._reporter.wake()

    def _report(self) -> float | None:
        node, reading = self._node.get(self._name), self._reading
        if not self._node.is_current:
            return 1.0  # a watch that comes back to an unchanged node wakes nobody
        if node is not None and self._has_looked:
            if reading is None:
                self._node_writer.remove_condition(node, QUOTAS)
            else:
                self._node_writer.set_condition(node, reading)
        return None


def _reading(obstacles: list[str], *, is_lifted: bool) -> DesiredCondition | None:
    if obstacles:
        return DesiredCondition(QUOTAS, "False", Quotas.FAILED, obstacles[0])
    return _LIFTED if is_lifted else None


def _on(node: str) -> str:
    return f"spec.nodeName={node}"


def build(
    shared: ManagerContext, settings: CpuAgentSettings, *, node: str, state_dir: Path
) -> Runnable:
    return CpuAgent(shared, settings, node, state_dir)


def undo(shared: ManagerContext, settings: CpuAgentSettings, *, node: str, state_dir: Path) -> None:
    """What cannot be restored stays in the ledger, for the next attempt."""
    dry_run, objects = shared.options.dry_run, TypedClient(shared.client)
    node_now = objects.get(nodes.KIND, LiveNode, node)
    if node_now and _LIFTED.is_on(node_now) and not checkpoint.is_kept_in(state_dir):
        why = "has no ledger, though the node has lifted quotas: give the agent's --state-dir"
        raise InputError(str(state_dir), why)
    with checkpoint.opened(state_dir, dry_run=dry_run) as book:
        failures = []
        if book.entries:
            pods = by_node_uid(objects.list(KINDS["Pod"], LivePod, fields=_on(node)).items)
            writer = QuotaWriter(node, shared.events, shared.registry, dry_run=dry_run)
            failures = _restore(pods, CgroupFs(settings.cgroup_root), book, writer)
        if failures:
            raise UnstallError(f"some quotas are still lifted: {'; '.join(failures[:3])}")
        if node_now:
            NodeWriter(shared.client, dry_run=dry_run).remove_condition(node_now, QUOTAS)


def _restore(
    pods: dict[str, LivePod], tree: CgroupFs, book: QuotaCheckpoint, writer: QuotaWriter
) -> list[str]:
    paths, failures = tree.pods(), dict[str, str]()
    for uid in sorted(book.pods()):
        pod = pods.get(uid)
        for found in filter(None, map(tree.read, paths.get(uid, []))):
            ours = book.among(found.cgroups())
            if pod is None and ours:
                failures[uid] = f"the API server has no pod with the UID {uid}"
            elif pod and (
                failed := writer.apply(uid, pod, decision.undone(pod, found, ours), tree, book)
            ):
                failures[uid] = f"{pod.title}: {failed[0]}"
    book.forget(lambda _path, entry: entry.pod not in failures)
    return list(failures.values())
