"""The agent's part: it restarts a deadlocked kubelet, when the controller gives it the turn."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from prometheus_client import Counter

from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.manager import nodes
from unstall.manager.nodes import LiveNode, NodeWriter
from unstall.manager.reconcile import ReconcileLoop, run_workers
from unstall.manager.runnable import Runnable
from unstall.manager.service import ManagerContext
from unstall.remedies.dra import restart, restart_lock
from unstall.remedies.dra.affected import is_affected, is_marked
from unstall.remedies.dra.settings import DraAgentSettings

_PERIOD = 5.0  # seconds, while something may come of waiting
_REST = 0.25  # in which the mirror hears of our own writes
_log = logging.getLogger(__name__)


def build(
    shared: ManagerContext, settings: DraAgentSettings, *, node: str, state_dir: Path
) -> Runnable:
    if not settings.restart_command:
        return _Idle()
    return _Agent(shared, node, Restarter(shared, settings, state_dir))


def undo(shared: ManagerContext, settings: DraAgentSettings, *, node: str) -> None:
    """The time of the last restart stays, so that the rate limit holds."""
    if found := TypedClient(shared.client).get(nodes.KIND, LiveNode, node):
        writer = NodeWriter(shared.client, dry_run=shared.options.dry_run)
        writer.annotate(found, {restart_lock.ASKED: None})


class Restarter:
    def __init__(
        self,
        shared: ManagerContext,
        settings: DraAgentSettings,
        state_dir: Path,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self._settings, self._events, self._now = settings, shared.events, wall_clock
        self._dry_run, self._logbook = shared.options.dry_run, restart.RestartHistory(state_dir)
        self._writer = NodeWriter(shared.client, dry_run=self._dry_run)
        self._said = ""
        about = "Runs of the kubelet restart command."
        self._runs = Counter("unstall_dra_restarts", about, ["result"], registry=shared.registry)
        for result in ("done", "failed"):
            self._runs.labels(result)

    def consider(self, node: LiveNode) -> None:
        if not is_affected(node):
            self._stand_back(node, "this kubelet has no DRA idle deadlock, so nothing is done")
        elif not is_marked(node):
            self._stand_back(node, "")
        elif self._is_too_soon(node):
            self._stand_back(node, "the kubelet was restarted too recently to restart it again")
        elif self._dry_run:
            self._say("would ask for a turn, and then restart the kubelet")
        elif restart_lock.may_start(node, self._now()):
            self._restart(node)
        elif not (restart_lock.asks(node) or restart_lock.holds_turn(node)):
            self._writer.annotate(node, {restart_lock.ASKED: restart_lock.stamp(self._now())})
            self._say("waiting for a turn to restart the kubelet")

    def _is_too_soon(self, node: LiveNode) -> bool:
        last = self._logbook.last()
        return last is not None and (
            self._now() - last.at < self._settings.restart_spacing
            or last.grant == node.metadata.annotations.get(restart_lock.GRANTED)
        )

    def _restart(self, node: LiveNode) -> None:
        """Both records come first, since the command may well end this process."""
        grant = node.metadata.annotations[restart_lock.GRANTED]

        def still_stands(present: LiveNode) -> bool:
            is_same = present.metadata.annotations.get(restart_lock.GRANTED) == grant
            return is_same and is_marked(present) and restart_lock.may_start(present, self._now())

        self._logbook.draft(restart.Attempt(self._now(), grant))
        if not self._writer.unannotate(node.name, restart_lock.ASKED, only_if=still_stands):
            return
        self._logbook.commit()
        settings = self._settings
        failure = restart.failure_of(settings.restart_command, settings.restart_timeout)
        self._runs.labels("failed" if failure else "done").inc()
        if failure:
            self._events.warn(node.name, "DRARestartFailed", f"The restart command {failure}")
        else:
            done = "Ran the restart command, to end the kubelet's DRA deadlock."
            self._events.note(node.name, "DRAKubeletRestarted", done)

    def _stand_back(self, node: LiveNode, why: str) -> None:
        self._writer.annotate(node, {restart_lock.ASKED: None})
        self._say(why)

    def _say(self, message: str) -> None:
        if message and message != self._said:
            _log.info(message)
        self._said = message


class _Agent:
    def __init__(self, shared: ManagerContext, node: str, restarter: Restarter) -> None:
        self._client, self._name, self._restarter = shared.client, node, restarter
        self._workers: tuple[Informer[LiveNode], ReconcileLoop] | None = None

    def readiness_error(self) -> str:
        if not (workers := self._workers):
            return "starting"
        mirror, loop = workers
        unseen = "" if mirror.get(self._name) else f"node {self._name} has not been seen"
        return mirror.last_error or loop.last_error or unseen

    def run(self, stop: threading.Event) -> None:
        def turn() -> float | None:
            if (node := mirror.get(self._name)) is None:
                return None
            if not mirror.is_current:
                return _PERIOD
            self._restarter.consider(node)
            return _PERIOD if is_marked(node) else None

        loop = ReconcileLoop("restarts", turn, min_interval=_REST)
        with self._client.clone() as client:
            mirror = nodes.informer(client, loop.wake, self._name)
            self._workers = mirror, loop
            with run_workers(mirror, loop):
                stop.wait()


class _Idle:
    def readiness_error(self) -> str:
        return ""

    def run(self, stop: threading.Event) -> None:
        _log.info("without --dra-restart-command, the agent has no part in dra")
        stop.wait()
