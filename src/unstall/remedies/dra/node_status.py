"""Puts what the dumps show on the Nodes: the condition, and within a cap the taint."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from unstall.kube.errors import ConflictError
from unstall.manager.event_recorder import EventRecorder
from unstall.manager.nodes import DesiredCondition, LiveNode, NodeWriter
from unstall.manager.reconcile import try_all
from unstall.model.node import Taint
from unstall.model.remedies import DEADLOCK, DEADLOCK_TAINT, DEADLOCK_VALUE
from unstall.remedies.dra import restart_lock
from unstall.remedies.dra.goroutine_poller import CLEAR, FOUND, DumpHistory
from unstall.remedies.dra.node_drivers import is_affected, is_deadlocked
from unstall.remedies.dra.settings import DraControllerSettings


def _is_ours(taint: Taint) -> bool:
    """Whether it is our taint. The value shows that, even after the key has been changed."""
    return taint.value == DEADLOCK_VALUE or taint.key == DEADLOCK_TAINT


def our_taints(node: LiveNode) -> list[str]:
    """Return the keys of the node's deadlock taints."""
    return [taint.key for taint in node.spec.taints if _is_ours(taint)]


def untaint(writer: NodeWriter, name: str, key: str) -> None:
    """Remove a deadlock taint, but not another's taint with the same key."""
    writer.untaint(name, key, is_ours=_is_ours)


def remove_marks(writer: NodeWriter, node: LiveNode) -> None:
    """Remove the remedy's taints, annotations and condition from a node."""
    for key in our_taints(node):
        untaint(writer, node.name, key)
    with suppress(ConflictError):  # the node has gone
        writer.annotate(node, {restart_lock.ASKED: None, restart_lock.GRANTED: None})
        writer.remove_condition(node, DEADLOCK)


class DeadlockMarker:
    """Writes the deadlock's condition and taint."""

    def __init__(
        self, writer: NodeWriter, settings: DraControllerSettings, events: EventRecorder
    ) -> None:
        self._writer, self._events = writer, events
        self._key, self._cap = settings.taint_key, settings.max_tainted

    def update(self, node: LiveNode, history: DumpHistory | None, *, has_driver: bool) -> None:
        """Make the condition follow the dumps, and remove a taint that no longer applies.

        The taint goes first, so that a condition which cannot be written does not keep it.
        """
        condition = history.condition() if history else None
        stands = is_affected(node) and (condition is FOUND if condition else is_deadlocked(node))
        with suppress(ConflictError):  # the node has gone
            for key in our_taints(node):
                if key != self._key or not stands:
                    untaint(self._writer, node.name, key)
            if not is_affected(node):
                self._writer.remove_condition(node, DEADLOCK)
            elif condition and (condition is FOUND or has_driver or node.condition(DEADLOCK)):
                self._report(node, condition)

    def taint(
        self,
        found: Sequence[LiveNode],
        known: Sequence[LiveNode],
        relist: Callable[[], Sequence[LiveNode]],
    ) -> None:
        """Taint the deadlocked nodes in `found`, and keep within --dra-max-tainted.

        Nodes that began together deadlock together, and the taint also bars pods without claims.
        """
        carriers = sorted(node.name for node in known if self._key in our_taints(node))
        try_all(partial(untaint, self._writer, name, self._key) for name in carriers[self._cap :])
        bare = sorted(node.name for node in found if not node.has_taint(self._key))
        if not bare or not self._room(known):
            return
        every = relist()  # the informer may have yet to hear of our last taint
        untainted = {node.name for node in every if not node.has_taint(self._key)}
        chosen = [name for name in bare if name in untainted][: self._room(every)]
        try_all(partial(self._writer.taint, n, self._key, value=DEADLOCK_VALUE) for n in chosen)

    def _room(self, every: Sequence[LiveNode]) -> int:
        return max(self._cap - sum(bool(our_taints(node)) for node in every), 0)

    def _report(self, node: LiveNode, condition: DesiredCondition) -> None:
        if not self._writer.set_condition(node, condition):
            return
        if condition is FOUND:
            self._events.warn(node.name, "DRADeadlockFound", condition.message)
        elif condition is not CLEAR:
            self._events.warn(node.name, "DRADumpUnreadable", condition.message)
        elif is_deadlocked(node):
            self._events.note(node.name, "DRADeadlockCleared", condition.message)
