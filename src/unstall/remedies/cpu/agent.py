"""Runs the `cpu` remedy on a node, and undoes it."""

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
from unstall.model.remedies import QUOTAS, QuotasReason
from unstall.remedies.cpu import decision
from unstall.remedies.cpu.cgroupfs import CgroupFs
from unstall.remedies.cpu.checkpoint import QuotaCheckpoint, exists_in, open_checkpoint
from unstall.remedies.cpu.pods import LivePod, by_node_uid
from unstall.remedies.cpu.reconciler import QuotaReconciler
from unstall.remedies.cpu.settings import CpuAgentSettings
from unstall.remedies.cpu.state import RelayDownError
from unstall.remedies.cpu.writer import QuotaWriter

TICK = 0.5  # seconds between checks, which bounds the time that a new container is throttled
RELAY_GRACE = 15.0  # seconds for which the relay may be away, as when it starts, unreported
_LIFTED = DesiredCondition(
    QUOTAS, "True", QuotasReason.LIFTED, "Exclusive CPUs run without a CFS quota."
)
_WARNINGS = {"False": "CannotLiftCPUQuota", "Unknown": "CPUStateUnreadable"}


class CpuAgent:
    """The `Runnable`. Quotas and the condition have a loop each, so a slow API delays no lift."""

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
        """Make the workers and the state for the next run."""
        self._lifter = ReconcileLoop("cpu", self._lift)
        self._reporter = ReconcileLoop("cpu report", self._report)
        self._pods = Informer(
            self._shared.client,
            KINDS["Pod"],
            LivePod,
            fields=_on_node(self._name),
            on_change=lambda _before, _after: self._pods_changed.set(),
        )
        self._node = nodes.informer(self._shared.client, self._reporter.wake, self._name)
        self._pods_changed = threading.Event()
        self._by_uid: dict[str, LivePod] = {}
        self._open: tuple[QuotaCheckpoint, QuotaReconciler] | None = None
        self._held = ExitStack()
        self._condition: DesiredCondition | None = None
        self._has_reconciled = False
        self._relay_down_since = math.inf

    def run(self, stop: threading.Event) -> None:
        try:
            with self._held, run_workers(self._pods, self._node, self._lifter, self._reporter):
                stop.wait()
        finally:
            self._prepare()

    def readiness_error(self) -> str:
        condition = self._condition
        if error := first_error((self._pods, self._lifter, self._node, self._reporter)):
            return error
        if condition and condition.status == "Unknown":
            return condition.message
        if self._relay_down_since < math.inf:
            return "the relay of cpu_manager_state does not answer"
        return "" if self._has_reconciled else "it has yet to see the node's pods"

    def _lift(self) -> float:
        checkpoint, reconciler = self._open or self._acquire()
        if not self._pods.is_current:
            return TICK
        if self._pods_changed.is_set():
            self._pods_changed.clear()
            self._by_uid = by_node_uid(self._pods.items())
        try:
            reconciler.reconcile(self._by_uid, monotonic())
            condition = _condition_for(reconciler.obstacles(), is_lifted=bool(checkpoint.entries))
            self._relay_down_since = math.inf
        except InputError as error:
            if isinstance(error, RelayDownError) and self._is_relay_starting():
                return TICK
            condition = DesiredCondition(QUOTAS, "Unknown", QuotasReason.UNREADABLE, str(error))
        self._lifted.set(0 if self._dry_run else len(checkpoint.entries))
        self._blocked.set(len(reconciler.obstacles()))
        self._publish(condition)
        return TICK

    def _is_relay_starting(self) -> bool:
        self._relay_down_since = min(self._relay_down_since, monotonic())
        return monotonic() - self._relay_down_since < RELAY_GRACE

    def _acquire(self) -> tuple[QuotaCheckpoint, QuotaReconciler]:
        hold = self._held.enter_context
        checkpoint = hold(open_checkpoint(self._state_dir, dry_run=self._dry_run))
        reconciler = hold(closing(QuotaReconciler(self._settings, checkpoint, self._writer)))
        self._open = checkpoint, reconciler
        return self._open

    def _publish(self, condition: DesiredCondition | None) -> None:
        if condition == self._condition and self._has_reconciled:
            return
        if condition and condition.status in _WARNINGS:
            self._shared.events.warn(self._name, _WARNINGS[condition.status], condition.message)
        self._condition, self._has_reconciled = condition, True
        self._reporter.wake()

    def _report(self) -> float | None:
        node, condition = self._node.get(self._name), self._condition
        if not self._node.is_current:
            return 1.0  # a watch that comes back to an unchanged node wakes nobody
        if node is not None and self._has_reconciled:
            if condition is None:
                self._node_writer.remove_condition(node, QUOTAS)
            else:
                self._node_writer.set_condition(node, condition)
        return None


def _condition_for(obstacles: list[str], *, is_lifted: bool) -> DesiredCondition | None:
    if obstacles:
        return DesiredCondition(QUOTAS, "False", QuotasReason.FAILED, obstacles[0])
    return _LIFTED if is_lifted else None


def _on_node(node: str) -> str:
    return f"spec.nodeName={node}"


def build(
    shared: ManagerContext, settings: CpuAgentSettings, *, node: str, state_dir: Path
) -> Runnable:
    """Return the agent's `Runnable`."""
    return CpuAgent(shared, settings, node, state_dir)


def undo(shared: ManagerContext, settings: CpuAgentSettings, *, node: str, state_dir: Path) -> None:
    """Restore all quotas and remove the condition. What fails stays in the checkpoint, to retry."""
    dry_run, objects = shared.options.dry_run, TypedClient(shared.client)
    node_now = objects.get(nodes.KIND, LiveNode, node)
    if node_now and _LIFTED.is_on(node_now) and not exists_in(state_dir):
        why = "has no ledger, though the node has lifted quotas: give the agent's --state-dir"
        raise InputError(str(state_dir), why)
    with open_checkpoint(state_dir, dry_run=dry_run) as checkpoint:
        failures = []
        if checkpoint.entries:
            pods = by_node_uid(objects.list(KINDS["Pod"], LivePod, fields=_on_node(node)).items)
            writer = QuotaWriter(node, shared.events, shared.registry, dry_run=dry_run)
            failures = _restore(pods, CgroupFs(settings.cgroup_root), checkpoint, writer)
        if failures:
            raise UnstallError(f"some quotas are still lifted: {'; '.join(failures[:3])}")
        if node_now:
            NodeWriter(shared.client, dry_run=dry_run).remove_condition(node_now, QUOTAS)


def _restore(
    pods: dict[str, LivePod], tree: CgroupFs, checkpoint: QuotaCheckpoint, writer: QuotaWriter
) -> list[str]:
    paths, failures = tree.pods(), dict[str, str]()
    for uid in sorted(checkpoint.pods()):
        pod = pods.get(uid)
        for found in filter(None, map(tree.read, paths.get(uid, []))):
            ours = checkpoint.lifted_containers(found.cgroups())
            if pod is None and ours:
                failures[uid] = f"the API server has no pod with the UID {uid}"
            elif pod and (
                failed := writer.apply(
                    uid, pod, decision.restore_all(pod, found, ours), tree, checkpoint
                )
            ):
                failures[uid] = f"{pod.title}: {failed[0]}"
    checkpoint.forget(lambda _path, entry: entry.pod not in failures)
    return list(failures.values())
