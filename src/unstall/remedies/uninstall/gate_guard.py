"""Opens the nodes that the gate's marks hold, and that no agent will open.

It outlives the gate, so a rollback, a pruning or a narrower selector leaves no node closed.
"""

from collections.abc import Sequence
from functools import partial
from time import monotonic

from unstall.kube.client import Client
from unstall.kube.informer import Informer
from unstall.manager import nodes
from unstall.manager.attempts import try_all
from unstall.manager.nodes import LiveNode, NodeWriter, Reading
from unstall.manager.reconcile import ReconcileLoop, Worker
from unstall.manager.runnable import Runnable, Workers
from unstall.manager.service import Service
from unstall.model.remedies import ADDRESSES, Addresses
from unstall.remedies.gate import marks
from unstall.remedies.uninstall import agents
from unstall.remedies.uninstall.agents import Agents

_GRACE = 3.0  # seconds, in which a new node gets its labels and the gate its next DaemonSet
_REST = 0.5
_NO_AGENT = "No agent runs the gate on this node, so it was opened unchecked."
_SILENT = "The node's agent has not started, so the gate was opened unchecked."


def build(shared: Service, namespace: str, *, taint: str, max_hold: float) -> Runnable:
    """Without a `taint` it sets the condition, for whatever turns that into one."""
    return Workers(
        shared.client, lambda client: _Guard(shared, client, namespace, taint, max_hold).workers
    )


class _Guard:
    def __init__(
        self, shared: Service, client: Client, namespace: str, taint: str, max_hold: float
    ) -> None:
        self._events, self._writer, self._taint = shared.events, NodeWriter(client), taint
        self._patience = {_NO_AGENT: _GRACE, _SILENT: max_hold}
        loop = ReconcileLoop("gate guard", self._turn, rest=_REST)
        self._nodes = nodes.followed(client, loop.wake)
        self._agents = Informer(
            client, agents.KIND, Agents, namespace=namespace, changed=lambda *_: loop.wake()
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

    def _why_stranded(self, node: LiveNode, gates: Sequence[Agents]) -> str:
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
                self._writer.report(node, Reading(ADDRESSES, "True", Addresses.FAILED_OPEN, why))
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
