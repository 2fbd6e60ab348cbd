"""The agent's socket. Idle, it has one thread, asleep in `accept`. Each call gets another."""

import fcntl
import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from unstall.ipam.agent.allocator import Allocator
from unstall.ipam.cni import results
from unstall.ipam.cni.callers import Caller
from unstall.ipam.cni.calls import Call, bad_environment
from unstall.ipam.cni.codes import Code, code_of
from unstall.ipam.cni.commands import Commands
from unstall.ipam.cni.tombstones import Tombstones
from unstall.ipam.errors import UnavailableError
from unstall.ipam.settings import Clock, Settings, uptime
from unstall.model.errors import UnstallError, UsageError, described

MOST_CALLS = 512  # at once. A kubelet makes one for each pod

# Hears of each call: its command, its CNI code or 0 for success, and its seconds.
Observer = Callable[[str, int, float], None]

_log = logging.getLogger(__name__)


class Server:
    def __init__(
        self,
        desk: Allocator,
        socket_path: Path,
        *,
        state_dir: Path,
        settings: Settings,
        clock: Clock = uptime,
        observe: Observer = lambda *_: None,
    ) -> None:
        self.listening = threading.Event()
        self._path, self._observe = Path(socket_path), observe
        self._commands = commands = Commands(desk, state_dir, settings, clock)
        self._tombstones = Tombstones(self._path, commands.delete)
        self._silent = {
            "DEL": commands.delete,
            "CHECK": commands.check,
            "GC": commands.collect,
            "STATUS": commands.status,
        }
        self._busy: dict[Caller, threading.Thread] = {}

    def serve(self, stop: threading.Event) -> None:
        """Returns once `stop` is set and every call has ended.

        Raises UnavailableError while another agent has the socket, and UsageError for a bad path.
        """
        with self._listener() as listener:
            try:
                self._tombstones.drain()
            except UnstallError as error:  # each ADD tries again
                _log.error("cannot apply the tombstones", extra={"error": str(error)})
            acceptor = threading.Thread(
                target=self._accept, args=(listener,), name="cni-accept", daemon=True
            )
            self.listening.set()
            acceptor.start()
            try:
                stop.wait()
            finally:
                self.listening.clear()
                listener.shutdown(socket.SHUT_RDWR)
                acceptor.join()
                self._commands.stop()
                for caller, thread in self._busy.copy().items():
                    caller.stop_reading()
                    thread.join()

    @contextmanager
    def _listener(self) -> Iterator[socket.socket]:
        path = self._path
        with ExitStack() as stack:
            try:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock_path = path.with_name(f"{path.name}.lock")
                lock_path.touch(mode=0o600)
                fcntl.flock(stack.enter_context(lock_path.open()), fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._tombstones.prepare()
                if path.is_socket():  # of an agent that was killed
                    path.unlink()
                listener = stack.enter_context(socket.socket(socket.AF_UNIX))
                listener.bind(str(path))
                stack.callback(path.unlink, missing_ok=True)
                path.chmod(0o600)  # nobody can connect before `listen`
                listener.listen(MOST_CALLS)
            except BlockingIOError:
                raise UnavailableError(f"another agent is serving {path}") from None
            except OSError as error:
                why = f"{error.filename or path}: {error.strerror or error}"
                raise UsageError(f"cannot serve the CNI plugin at {why}") from None
            yield listener

    def _accept(self, listener: socket.socket) -> None:
        while self.listening.is_set():
            try:
                caller = Caller(listener.accept()[0])
            except OSError as error:
                if self.listening.is_set():  # out of descriptors, until some call ends
                    _log.error("cannot accept a CNI call", extra={"error": str(error)})
                    time.sleep(0.5)
                continue
            if not self._start(caller):
                why = "the node's agent has too many calls"
                caller.answer(Code.TRY_LATER, results.failure("", Code.TRY_LATER, why))
                caller.close()
                self._observe("unknown", Code.TRY_LATER, 0)

    def _start(self, caller: Caller) -> bool:
        if len(self._busy) < MOST_CALLS:
            thread = threading.Thread(target=self._attend, args=(caller,), name="cni", daemon=True)
            self._busy[caller] = thread
            with suppress(RuntimeError):  # out of threads
                thread.start()
                return True
            del self._busy[caller]
        return False

    def _attend(self, caller: Caller) -> None:
        started, command, version = time.perf_counter(), "unknown", ""
        try:
            call = Call(caller.read())
            if call.command != "ADD" and call.command not in self._silent:
                raise bad_environment(f"CNI_COMMAND cannot be {call.command!r}")
            command, version = call.command, call.version
            code = self._run(call, caller)
        except Exception as error:
            code, why = int(code_of(error)), described(error)
            if code == Code.INTERNAL:
                _log.exception("a CNI call failed", extra={"command": command})
            else:
                _log.warning("refused a CNI call", extra={"command": command, "error": why})
            caller.answer(code, results.failure(version, Code(code), why))
        caller.close()
        try:
            self._observe(command, code, time.perf_counter() - started)
        finally:
            del self._busy[caller]

    def _run(self, call: Call, caller: Caller) -> int:
        self._tombstones.drain()
        if call.command == "ADD":
            return 0 if self._commands.add(call, caller) else int(Code.TRY_LATER)
        if call.is_enquiry:
            caller.answer(0, msgspec.json.encode(self._commands.count_idle(call)))
            return 0
        self._silent[call.command](call)
        caller.answer(0, b"")
        return 0
