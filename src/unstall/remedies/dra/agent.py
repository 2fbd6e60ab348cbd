"""Restarts a deadlocked kubelet by the operator's command, once the controller grants that."""

import logging
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from prometheus_client import Counter

from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.manager import nodes
from unstall.manager.nodes import LiveNode, NodeWriter
from unstall.manager.reconcile import ReconcileLoop, run_workers
from unstall.manager.runnable import Runnable
from unstall.manager.service import ManagerContext
from unstall.model.errors import UnstallError
from unstall.remedies.dra import restart_lock
from unstall.remedies.dra.node_drivers import is_affected, is_deadlocked
from unstall.remedies.dra.settings import DraAgentSettings

_PERIOD = 5.0  # seconds, while something may come of waiting
_MIN_INTERVAL = 0.25  # in which the informer hears of our own writes
_TAIL = 300  # bytes of a failed command's output
_log = logging.getLogger(__name__)


def build(
    shared: ManagerContext, settings: DraAgentSettings, *, node: str, state_dir: Path
) -> Runnable:
    """Return the agent's `Runnable`, which does nothing without a restart command."""
    if not settings.restart_command:
        return _IdleDraAgent()
    return _DraAgent(shared, node, KubeletRestarter(shared, settings, state_dir))


def undo(shared: ManagerContext, settings: DraAgentSettings, *, node: str) -> None:
    """Withdraw the node's request to restart. The last restart's time stays, for the rate limit."""
    if found := TypedClient(shared.client).get(nodes.KIND, LiveNode, node):
        writer = NodeWriter(shared.client, dry_run=shared.options.dry_run)
        writer.annotate(found, {restart_lock.ASKED: None})


class RestartAttempt(msgspec.Struct, frozen=True):
    """When the restart command was run, and under which grant."""

    at: float  # by the wall clock, since it must outlast a reboot
    grant: str


class RestartHistory:
    """The last restart, in a file that outlasts the agent."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "dra-restart.json"
        self._draft = self._path.with_suffix(".new")

    def last(self) -> RestartAttempt | None:
        """Return the last committed attempt, if there is one."""
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=RestartAttempt)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, RecursionError) as error:
            raise UnstallError(f"no restart while {self._path} is unreadable: {error}") from None

    def draft(self, attempt: RestartAttempt) -> None:
        """Write an attempt that counts only after `commit`, so a lost grant spends no restart."""
        with self._writing():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._draft.open("wb") as file:
                file.write(msgspec.json.encode(attempt))
                file.flush()
                os.fsync(file.fileno())

    def commit(self) -> None:
        """Make the draft the last attempt."""
        with self._writing():
            self._draft.replace(self._path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UnstallError(f"no restart while {self._path} is unwritable: {error}") from None


class KubeletRestarter:
    """The agent's side of `restart_lock`."""

    def __init__(
        self,
        shared: ManagerContext,
        settings: DraAgentSettings,
        state_dir: Path,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self._settings, self._events, self._now = settings, shared.events, wall_clock
        self._dry_run, self._history = shared.options.dry_run, RestartHistory(state_dir)
        self._writer = NodeWriter(shared.client, dry_run=self._dry_run)
        self._last_logged = ""
        about = "Runs of the kubelet restart command."
        self._runs = Counter("unstall_dra_restarts", about, ["result"], registry=shared.registry)
        for result in ("done", "failed"):
            self._runs.labels(result)

    def reconcile(self, node: LiveNode) -> None:
        """Request a restart, carry out a granted one, or withdraw the request."""
        if not is_affected(node):
            self._cancel_request(node, "this kubelet has no DRA idle deadlock, so nothing is done")
        elif not is_deadlocked(node):
            self._cancel_request(node, "")
        elif self._is_too_soon(node):
            self._cancel_request(node, "the kubelet was restarted too recently to restart it again")
        elif self._dry_run:
            self._log_once("would ask for a turn, and then restart the kubelet")
        elif restart_lock.may_start(node, self._now()):
            self._restart(node)
        elif not (restart_lock.has_requested(node) or restart_lock.holds_lock(node)):
            self._writer.annotate(node, {restart_lock.ASKED: restart_lock.timestamp(self._now())})
            self._log_once("waiting for a turn to restart the kubelet")

    def _is_too_soon(self, node: LiveNode) -> bool:
        last = self._history.last()
        return last is not None and (
            self._now() - last.at < self._settings.restart_spacing
            or last.grant == node.metadata.annotations.get(restart_lock.GRANTED)
        )

    def _restart(self, node: LiveNode) -> None:
        """Use the grant and record that first, since the command may well end this process."""
        grant = node.metadata.annotations[restart_lock.GRANTED]

        def still_stands(present: LiveNode) -> bool:
            is_same = present.metadata.annotations.get(restart_lock.GRANTED) == grant
            return (
                is_same and is_deadlocked(present) and restart_lock.may_start(present, self._now())
            )

        self._history.draft(RestartAttempt(self._now(), grant))
        if not self._writer.unannotate(node.name, restart_lock.ASKED, only_if=still_stands):
            return
        self._history.commit()
        settings = self._settings
        failure = run_restart_command(settings.restart_command, settings.restart_timeout)
        self._runs.labels("failed" if failure else "done").inc()
        if failure:
            self._events.warn(node.name, "DRARestartFailed", f"The restart command {failure}")
        else:
            done = "Ran the restart command, to end the kubelet's DRA deadlock."
            self._events.note(node.name, "DRAKubeletRestarted", done)

    def _cancel_request(self, node: LiveNode, why: str) -> None:
        self._writer.annotate(node, {restart_lock.ASKED: None})
        self._log_once(why)

    def _log_once(self, message: str) -> None:
        if message and message != self._last_logged:
            _log.info(message)
        self._last_logged = message


class _DraAgent:
    def __init__(self, shared: ManagerContext, node: str, restarter: KubeletRestarter) -> None:
        self._client, self._name, self._restarter = shared.client, node, restarter
        self._workers: tuple[Informer[LiveNode], ReconcileLoop] | None = None

    def readiness_error(self) -> str:
        if not (workers := self._workers):
            return "starting"
        informer, loop = workers
        unseen = "" if informer.get(self._name) else f"node {self._name} has not been seen"
        return informer.last_error or loop.last_error or unseen

    def run(self, stop: threading.Event) -> None:
        def reconcile() -> float | None:
            if (node := informer.get(self._name)) is None:
                return None
            if not informer.is_current:
                return _PERIOD
            self._restarter.reconcile(node)
            return _PERIOD if is_deadlocked(node) else None

        loop = ReconcileLoop("restarts", reconcile, min_interval=_MIN_INTERVAL)
        with self._client.clone() as client:
            informer = nodes.informer(client, loop.wake, self._name)
            self._workers = informer, loop
            with run_workers(informer, loop):
                stop.wait()


class _IdleDraAgent:
    def readiness_error(self) -> str:
        return ""

    def run(self, stop: threading.Event) -> None:
        _log.info("without --dra-restart-command, the agent has no part in dra")
        stop.wait()


def run_restart_command(command: Sequence[str], timeout: float) -> str:
    """Run the command, and return what went wrong, or ""."""
    try:
        # A pipe would stay open for as long as a daemon that the command starts.
        with tempfile.TemporaryFile() as output:
            status = _exit_status(command, timeout, output.fileno())
            output.seek(max(output.seek(0, os.SEEK_END) - _TAIL, 0))
            said = " ".join(output.read(_TAIL).decode(errors="replace").split())
    except OSError as error:
        return f"could not be run: {error}"
    if status is None:
        return f"did not end within {timeout:g}s"
    return f"exited with status {status}{said and ': '}{said}" if status else ""


def _exit_status(command: Sequence[str], timeout: float, output: int) -> int | None:
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
    ) as process:
        try:
            return process.wait(timeout)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            return None
