"""The agent's Unix socket, and the DELs that the shim left beside it while no agent answered."""

import fcntl
import logging
import os
import socket
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from unstall.ipam.agent.allocator import Allocator
from unstall.ipam.cni import results, wire
from unstall.ipam.cni.calls import CniCall, bad_environment
from unstall.ipam.cni.commands import CniCommands
from unstall.ipam.cni.connection import ShimConnection
from unstall.ipam.errors import CniCode, CniError, UnavailableError, code_of
from unstall.ipam.settings import BootClock, IpamSettings, uptime
from unstall.model.errors import UnstallError, UsageError, describe_error

MAX_CALLS = 512  # at once. A kubelet makes one for each pod

# Called after each call with its command, its CNI code or 0 for success, and its seconds.
CallObserver = Callable[[str, int, float], None]

_log = logging.getLogger(__name__)


class CniServer:
    """Serves CNI calls. Idle, it has one thread, asleep in `accept`. Each call gets another."""

    def __init__(
        self,
        allocator: Allocator,
        socket_path: Path,
        *,
        state_dir: Path,
        settings: IpamSettings,
        clock: BootClock = uptime,
        observe: CallObserver = lambda *_: None,
    ) -> None:
        self.listening = threading.Event()
        self._path, self._observe = Path(socket_path), observe
        self._commands = commands = CniCommands(allocator, state_dir, settings, clock)
        self._tombstones = Tombstones(self._path, commands.delete)
        self._without_output = {
            "DEL": commands.delete,
            "CHECK": commands.check,
            "GC": commands.collect,
            "STATUS": commands.status,
        }
        self._threads: dict[ShimConnection, threading.Thread] = {}

    def serve(self, stop: threading.Event) -> None:
        """Serve until `stop` is set and every call has ended.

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
                for shim, thread in self._threads.copy().items():
                    shim.stop_reading()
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
                listener.listen(MAX_CALLS)
            except BlockingIOError:
                raise UnavailableError(f"another agent is serving {path}") from None
            except OSError as error:
                why = f"{error.filename or path}: {error.strerror or error}"
                raise UsageError(f"cannot serve the CNI plugin at {why}") from None
            yield listener

    def _accept(self, listener: socket.socket) -> None:
        while self.listening.is_set():
            try:
                shim = ShimConnection(listener.accept()[0])
            except OSError as error:
                if self.listening.is_set():  # out of descriptors, until some call ends
                    _log.error("cannot accept a CNI call", extra={"error": str(error)})
                    time.sleep(0.5)
                continue
            if not self._start(shim):
                why = "the node's agent has too many calls"
                shim.answer(CniCode.TRY_LATER, results.failure("", CniCode.TRY_LATER, why))
                shim.close()
                self._observe("unknown", CniCode.TRY_LATER, 0)

    def _start(self, shim: ShimConnection) -> bool:
        if len(self._threads) < MAX_CALLS:
            thread = threading.Thread(target=self._handle, args=(shim,), name="cni", daemon=True)
            self._threads[shim] = thread
            with suppress(RuntimeError):  # out of threads
                thread.start()
                return True
            del self._threads[shim]
        return False

    def _handle(self, shim: ShimConnection) -> None:
        started, command, version = time.perf_counter(), "unknown", ""
        try:
            call = CniCall(shim.read())
            if call.command != "ADD" and call.command not in self._without_output:
                raise bad_environment(f"CNI_COMMAND cannot be {call.command!r}")
            command, version = call.command, call.version
            code = self._run(call, shim)
        except Exception as error:
            code, why = int(code_of(error)), describe_error(error)
            if code == CniCode.INTERNAL:
                _log.exception("a CNI call failed", extra={"command": command})
            else:
                _log.warning("refused a CNI call", extra={"command": command, "error": why})
            shim.answer(code, results.failure(version, CniCode(code), why))
        shim.close()
        try:
            self._observe(command, code, time.perf_counter() - started)
        finally:
            del self._threads[shim]

    def _run(self, call: CniCall, shim: ShimConnection) -> int:
        self._tombstones.drain()
        if call.command == "ADD":
            return 0 if self._commands.add(call, shim) else int(CniCode.TRY_LATER)
        if call.is_idle_query:
            shim.answer(0, msgspec.json.encode(self._commands.count_idle(call)))
            return 0
        self._without_output[call.command](call)
        shim.answer(0, b"")
        return 0


class Tombstones:
    """The folder in which the shim leaves a DEL that no agent answered."""

    def __init__(self, socket_path: Path, delete: Callable[[CniCall], None]) -> None:
        self._folder = socket_path.with_name(f"{socket_path.name}.deleted")
        self._delete = delete
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Create the folder for our user alone: whoever can write there can free any address."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        found = self._folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
            raise PermissionError(0, "it is not a folder of the agent's user", str(self._folder))
        self._folder.chmod(0o700)

    def drain(self) -> None:
        """Apply every DEL that the shim has finished writing and delete its file, or else raise."""
        with self._lock:
            try:
                for name in self._names():
                    self._apply(self._folder / name)
                    (self._folder / name).unlink(missing_ok=True)
            except OSError as error:
                why = f"cannot clear {error.filename}: {error.strerror}"
                raise CniError(CniCode.IO_FAILURE, why) from None

    def _names(self) -> list[str]:
        try:
            with os.scandir(self._folder) as entries:
                return [e.name for e in entries if e.name.endswith(".del") and e.is_file()]
        except FileNotFoundError:
            return []

    def _apply(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                call = CniCall(wire.read_request(file))
            if call.command == "DEL":
                self._delete(call)
        except CniError as error:  # its address, if any, is found as a leak
            _log.warning("dropped an unreadable tombstone", extra={"error": str(error)})
