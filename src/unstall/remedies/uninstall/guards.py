"""The objects of the chart's guards, which neither Helm nor Argo CD removes."""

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
from unstall.model.remedies import ADDRESSES, GROUP, Addresses
from unstall.remedies.gate import marks
from unstall.remedies.uninstall import agents, guards
from unstall.remedies.uninstall.agents import ChartWorkload
from unstall.remedies.uninstall.preflight import UninstallBlocker

IPAM, DRA = "unstall-ipam-guard", "unstall-dra-guard"
ACCOUNTS = Kind("serviceaccounts")

_RBAC, _ADMISSION = "rbac.authorization.k8s.io", "admissionregistration.k8s.io"
_NAMESPACED = (KINDS["Deployment"], ACCOUNTS, Kind("rolebindings", _RBAC), Kind("roles", _RBAC))
_OF_THE_CLUSTER = (Kind("clusterrolebindings", _RBAC), Kind("clusterroles", _RBAC))
_POLICIES = (
    Kind("validatingadmissionpolicybindings", _ADMISSION),
    Kind("validatingadmissionpolicies", _ADMISSION),
)


def delete_guard(objects: TypedClient, name: str, namespace: str) -> None:
    """Delete all objects of one guard. Its policy goes last, since that limits its rights."""
    for kind in (*_NAMESPACED, *_OF_THE_CLUSTER, *_POLICIES):
        try:
            with suppress(ConflictError):  # there is none
                objects.delete(kind, name, namespace=namespace if kind in _NAMESPACED else "")
        except ApiError as error:
            if not error.no_such_kind:  # as for policies, before Kubernetes 1.30
                raise


_GRACE = 3.0  # seconds, in which a new node gets its labels and the gate its next DaemonSet
_REST = 0.5
_NO_AGENT = "No agent runs the gate on this node, so it was opened unchecked."
_SILENT = "The node's agent has not started, so the gate was opened unchecked."


def build_gate_guard(
    shared: ManagerContext, namespace: str, *, taint: str, max_hold: float
) -> Runnable:
    """Without a `taint` it sets the condition, for whatever turns that into one."""
    return WorkerGroup(
        shared.client, lambda client: _Guard(shared, client, namespace, taint, max_hold).workers
    )


class _Guard:
    def __init__(
        self, shared: ManagerContext, client: Client, namespace: str, taint: str, max_hold: float
    ) -> None:
        self._events, self._writer, self._taint = shared.events, NodeWriter(client), taint
        self._patience = {_NO_AGENT: _GRACE, _SILENT: max_hold}
        loop = ReconcileLoop("gate guard", self._turn, min_interval=_REST)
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

    def _turn(self) -> float | None:
        if not (self._nodes.is_current and self._agents.is_current):
            return _REST
        now, before, self._due = monotonic(), self._due, {}
        every, daemon_sets, openings = self._nodes.items(), self._agents.items(), []
        self._opened &= {node.metadata.uid for node in every}
        for node in every:
            gates = [each for each in daemon_sets if each.gates(node)]
            if why := self._why_stranded(node, gates):
                key = node.metadata.uid, why
                self._due[key] = before.get(key, now + self._patience[why])
                if self._due[key] <= now:
                    openings.append(partial(self._open, node, why, has_agent=bool(gates)))
        try_all(openings)
        return _REST if self._due else None

    def _why_stranded(self, node: LiveNode, gates: Sequence[ChartWorkload]) -> str:
        if not gates and (marks.retaints(node) or _says_closed(node)):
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
        """The condition goes first, or a controller could put its taint back."""
        try:
            if not self._taint or (_says_closed(node) and not has_agent):
                self._writer.set_condition(
                    node, DesiredCondition(ADDRESSES, "True", Addresses.FAILED_OPEN, why)
                )
        finally:
            if not has_agent:
                marks.lift_retaints(self._writer, node)
            if self._taint:
                marks.lift_start_taint(self._writer, node, self._taint)
        self._opened.add(node.metadata.uid)
        if why == _SILENT:
            self._events.warn(node.name, "GateFailedOpen", why)
        else:
            self._events.note(node.name, "GateAbsent", why)


def _says_closed(node: LiveNode) -> bool:
    return node.condition(ADDRESSES) is not None and not node.holds(ADDRESSES)


NEEDED = f"{GROUP}/ipam-needed"

_Preflight = Callable[[TypedClient], Sequence[UninstallBlocker]]

# It rests so many times as long as a look took, so that a large cluster is listed less often.
_REST_RATIO, _SHORTEST_REST, _LONGEST_REST = 50, 3.0, 60.0
_log = logging.getLogger(__name__)


class _Metadata(Record):
    annotations: dict[str, str] = {}


class _Account(Record):
    metadata: _Metadata = _Metadata()


def build_ipam_guard(shared: ManagerContext, namespace: str, check: _Preflight) -> Runnable:
    def workers(client: Client) -> list[ReconcileLoop]:
        return [ReconcileLoop("ipam guard", partial(_look, TypedClient(client), namespace, check))]

    return WorkerGroup(shared.client, workers)


def _look(objects: TypedClient, namespace: str, check: _Preflight) -> float:
    """A check that fails leaves the last answer standing."""
    began = monotonic()
    why = " ".join(each.what for each in check(objects)) or None
    account = objects.get(guards.ACCOUNTS, _Account, guards.IPAM, namespace)
    if account and account.metadata.annotations.get(NEEDED) != why:
        change = {"metadata": {"annotations": {NEEDED: why}}}
        objects.patch(guards.ACCOUNTS, Record, guards.IPAM, change, namespace=namespace)
        _log.info("ipam must stay" if why else "ipam may go", extra={"why": why})
    return min(max(_REST_RATIO * (monotonic() - began), _SHORTEST_REST), _LONGEST_REST)
