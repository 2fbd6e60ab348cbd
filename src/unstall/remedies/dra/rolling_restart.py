"""The controller's side of `restart_lock`."""

import logging
from collections.abc import Callable, Sequence
from typing import Literal

from unstall.manager.event_recorder import EventRecorder
from unstall.manager.nodes import LiveNode, NodeWriter
from unstall.remedies.dra import restart_lock
from unstall.remedies.dra.goroutine_poller import DumpHistory, GoroutinePoller
from unstall.remedies.dra.node_drivers import is_affected, is_deadlocked
from unstall.remedies.dra.restart_lock import ASKED, GRANTED

_log = logging.getLogger(__name__)


class RollingRestart:
    """Grants restarts to one node at a time, and halts if one does not come back."""

    def __init__(
        self,
        writer: NodeWriter,
        poller: GoroutinePoller,
        events: EventRecorder,
        *,
        wall_clock: Callable[[], float],
        dry_run: bool = False,
    ) -> None:
        self.overdue: set[str] = set()  # nodes that a restart did not bring back
        self._writer, self._poller, self._events = writer, poller, events
        self._now, self._dry_run, self._dry_run_logged = wall_clock, dry_run, ""

    def advance(
        self,
        found: Sequence[LiveNode],
        known: Sequence[LiveNode],
        relist: Callable[[], Sequence[LiveNode]],
    ) -> None:
        """Follow the lock's holder or, with none, grant it to the first of `found` that asked."""
        holders = list(filter(restart_lock.holds_lock, known))
        self.overdue = {node.name for node in holders if self._check_progress(node) == "overdue"}
        waiting = [
            node for node in found if restart_lock.has_requested(node) and is_deadlocked(node)
        ]
        if holders or not waiting:
            return
        first = min(waiting, key=lambda node: (node.metadata.annotations[ASKED], node.name))
        if self._dry_run:
            if self._dry_run_logged != first.name:
                _log.info("would grant a kubelet restart", extra={"node": first.name})
            self._dry_run_logged = first.name
        # The informer may lag behind our last grant, and the last dump may be a minute old.
        elif (
            not any(map(restart_lock.holds_lock, relist())) and self._poller.poll(first) == "stuck"
        ):
            self._writer.annotate(first, {GRANTED: restart_lock.timestamp(self._now())})
            self._events.note(first.name, "DRARestartGranted", "The kubelet may restart now.")

    def _check_progress(self, node: LiveNode) -> str:
        progress = restart_progress(node, self._poller.history(node), self._now())
        if progress == "back":
            self._writer.annotate(node, {ASKED: None, GRANTED: None})
        # The agent may be using its grant just now, and only one of us can remove the request.
        if progress == "unused" and self._writer.unannotate(
            node.name, GRANTED, ASKED, only_if=restart_lock.has_requested
        ):
            why = "The agent did not take its turn: it is down, or the node's clock is wrong."
            self._events.warn(node.name, "DRARestartUnused", why)
        if progress == "overdue" and node.name not in self.overdue:
            why = (
                "A kubelet restart did not bring this node back, so no other is restarted. "
                f"To go on, repair the node or remove its annotation {GRANTED}."
            )
            self._events.warn(node.name, "DRARestartsHalted", why)
        return progress


def restart_progress(
    node: LiveNode, history: DumpHistory | None, now: float
) -> Literal["back", "running", "unused", "overdue"]:
    """Return how far the lock's holder has got.

    It is back only after two clear dumps, since one could come from a kubelet that crashes.
    """
    is_clear = history is not None and history.is_repeated("clear")
    if node.is_ready and (is_clear or not is_affected(node)):
        return "back"
    if restart_lock.grant_age(node, now) <= restart_lock.BACK_WITHIN:
        return "running"
    return "unused" if restart_lock.has_requested(node) else "overdue"
