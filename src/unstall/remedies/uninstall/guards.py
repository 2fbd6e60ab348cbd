"""The chart's guards, which outlive their remedies: neither Helm nor Argo CD removes them.

The gate's guard opens nodes that no agent will, so a rollback, a pruning or a narrower selector
leaves none closed. That of `ipam` says on its own ServiceAccount why `ipam` must stay, for the
chart's admission policy to read. That of `dra` is `cleanup.build_removal_sweeper`.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from time import monotonic

from unstall.kube.client import Client
from unstall.kube.errors import ApiError, ConflictError
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.manager import nodes
from unstall.manager.nodes import DesiredCondition, LiveNode, NodeWriter
from unstall.manager.reconcile import ReconcileLoop, Worker, try_all
from unstall.manager.runnable import Runnable, WorkerGroup
from unstall.manager.service import ManagerContext
from unstall.model.kinds import KINDS, Kind
from unstall.model.meta import Record
from unstall.model.remedies import ADDRESSES, GROUP, AddressesReason
from unstall.remedies.gate import marks
from unstall.remedies.uninstall import agents
from unstall.remedies.uninstall.agents import ChartWorkload
from unstall.remedies.uninstall.preflight import UninstallBlocker

IPAM, DRA = "unstall-ipam-guard", "unstall-dra-guard"
NEEDED = f"{GROUP}/ipam-needed"
ACCOUNTS = Kind("serviceaccounts")

_RBAC, _ADMISSION = "rbac.authorization.k8s.io", "admissionregistration.k8s.io"
_NAMESPACED = (KINDS["Deployment"], ACCOUNTS, Kind("rolebindings", _RBAC), Kind("roles", _RBAC))
_OF_THE_CLUSTER = (Kind("clusterrolebindings", _RBAC), Kind("clusterroles", _RBAC))
_POLICIES = (
    Kind("validatingadmissionpolicybindings", _ADMISSION),
    Kind("validatingadmissionpolicies", _ADMISSION),
)

_GRACE = 3.0  # seconds, in which a new node gets its labels and the gate its next DaemonSet
_MIN_INTERVAL = 0.5
_NO_AGENT = "No agent runs the gate on this node, so it was opened unchecked."
_SILENT = "The node's agent has not started, so the gate was opened unchecked."
# The guard of `ipam` waits so many times as long as a check took, to spare a large cluster.
_WAIT_RATIO, _SHORTEST_WAIT, _LONGEST_WAIT = 50, 3.0, 60.0
_log = logging.getLogger(__name__)

_Preflight = Callable[[TypedClient], Sequence[UninstallBlocker]]


def delete_guard(objects: TypedClient, name: str, namespace: str) -> None:
    """Delete all objects of one guard. Its policy goes last, since that limits its rights."""
    for kind in (*_NAMESPACED, *_OF_THE_CLUSTER, *_POLICIES):
        try:
            with suppress(ConflictError):  # there is none
                objects.delete(kind, name, namespace=namespace if kind in _NAMESPACED else "")
        except ApiError as error:
            if not error.no_such_kind:  # as for policies, before Kubernetes 1.30
                raise


def build_gate_guard(
    shared: ManagerContext, namespace: str, *, taint: str, max_hold: float
) -> Runnable:
    """Return the gate's guard. Without a `taint` it sets the condition in place of lifting one."""
    return WorkerGroup(
        shared.client, lambda client: _GateGuard(shared, client, namespace, taint, max_hold).workers
    )


class _GateGuard:
    def __init__(
        self, shared: ManagerContext, client: Client, namespace: str, taint: str, max_hold: float
    ) -> None:
        self._events, self._writer, self._taint = shared.events, NodeWriter(client), taint
        self._patience = {_NO_AGENT: _GRACE, _SILENT: max_hold}
        loop = ReconcileLoop("gate guard", self._reconcile, min_interval=_MIN_INTERVAL)
        self._nodes = nodes.informer(client, loop.wake)
        self._agents = Informer(
            client,
            agents.KIND,
            ChartWorkload,
            namespace=namespace,
            on_change=lambda *_: loop.wake(),
        )
        self.workers: tuple[Worker, ...] = (loop, self._nodes, self._agents)
        self._due: dict[tuple[str, str], float] = {}  # by a node's UID, and why
        self._opened: set[str] = set()  # UIDs

    def _reconcile(self) -> float | None:
        if not (self._nodes.is_current and self._agents.is_current):
            return _MIN_INTERVAL
        now, before, self._due = monotonic(), self._due, {}
        every, daemon_sets, openings = self._nodes.items(), self._agents.items(), []
        self._opened &= {node.metadata.uid for node in every}
        for node in every:
            gates = [each for each in daemon_sets if each.runs_gate_on(node)]
            if why := self._why_stranded(node, gates):
                key = node.metadata.uid, why
                self._due[key] = before.get(key, now + self._patience[why])
                if self._due[key] <= now:
                    openings.append(partial(self._open, node, why, has_agent=bool(gates)))
        try_all(openings)
        return _MIN_INTERVAL if self._due else None

    def _why_stranded(self, node: LiveNode, gates: Sequence[ChartWorkload]) -> str:
        if not gates and (marks.exhausted_taints(node) or _says_closed(node)):
            return _NO_AGENT
        is_silent = node.condition(ADDRESSES) is None
        if self._taint:
            is_held = marks.has_start_taint(node, self._taint)
        else:  # an agent that lifts a taint withdraws the condition again, and has the last word
            is_held = is_silent and not (gates and node.metadata.uid in self._opened)
        if not is_held:
            return ""
        if all(each.lifts != self._taint for each in gates):
            return _NO_AGENT
        return _SILENT if is_silent and node.is_ready else ""

    def _open(self, node: LiveNode, why: str, *, has_agent: bool) -> None:
        """Open a node. The condition goes first, or a controller could put its taint back."""
        try:
            if not self._taint or (_says_closed(node) and not has_agent):
                self._writer.set_condition(
                    node, DesiredCondition(ADDRESSES, "True", AddressesReason.FAILED_OPEN, why)
                )
        finally:
            if not has_agent:
                marks.lift_exhausted_taints(self._writer, node)
            if self._taint:
                marks.lift_start_taint(self._writer, node, self._taint)
        self._opened.add(node.metadata.uid)
        if why == _SILENT:
            self._events.warn(node.name, "GateFailedOpen", why)
        else:
            self._events.note(node.name, "GateAbsent", why)


def _says_closed(node: LiveNode) -> bool:
    return node.condition(ADDRESSES) is not None and not node.holds(ADDRESSES)


class _GuardAccount(Record):
    metadata: agents.ChartMeta = agents.ChartMeta()


def build_ipam_guard(shared: ManagerContext, namespace: str, check: _Preflight) -> Runnable:
    """Return the guard of `ipam`, which runs `check` over and over."""

    def workers(client: Client) -> list[ReconcileLoop]:
        return [
            ReconcileLoop(
                "ipam guard", partial(_reconcile_ipam, TypedClient(client), namespace, check)
            )
        ]

    return WorkerGroup(shared.client, workers)


def _reconcile_ipam(objects: TypedClient, namespace: str, check: _Preflight) -> float:
    """Write the blockers on the ServiceAccount. A check that fails leaves the last answer."""
    began = monotonic()
    why = " ".join(each.what for each in check(objects)) or None
    account = objects.get(ACCOUNTS, _GuardAccount, IPAM, namespace)
    if account and account.metadata.annotations.get(NEEDED) != why:
        change = {"metadata": {"annotations": {NEEDED: why}}}
        objects.patch(ACCOUNTS, Record, IPAM, change, namespace=namespace)
        _log.info("ipam must stay" if why else "ipam may go", extra={"why": why})
    return min(max(_WAIT_RATIO * (monotonic() - began), _SHORTEST_WAIT), _LONGEST_WAIT)
