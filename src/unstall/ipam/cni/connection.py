"""One connection from the shim to the agent's socket."""

import io
import os
import select
import socket
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from unstall.ipam.cni import wire
from unstall.ipam.errors import CniCode, CniError

TIMEOUT = 10.0  # seconds, to send a whole request or to take an answer

_CREDENTIALS = struct.Struct("iII")  # process, user, group


class ShimConnection:
    """Reads one request from the shim, and sends one answer."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._watcher: threading.Thread | None = None

    def read(self) -> wire.WireRequest:
        """Read the request. Refuses a peer that is neither root nor the agent's user."""
        raw = self._connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        _, user, _ = _CREDENTIALS.unpack(raw)
        if user not in (0, os.geteuid()):
            raise CniError(CniCode.FORBIDDEN, f"user {user} may not call the agent")
        try:
            return wire.read_request(io.BufferedReader(_DeadlineReader(self._connection)))
        except OSError as error:
            raise CniError(CniCode.IO_FAILURE, f"the request did not arrive: {error}") from None

    def answer(self, code: int, output: bytes) -> bool:
        """Send the answer. Returns False only if the shim cannot have got all of it."""
        try:
            self._connection.settimeout(TIMEOUT)
            self._connection.sendall(wire.answer(code, output), socket.MSG_NOSIGNAL)
        except OSError:
            return False
        return True

    def on_hang_up(self, act: Callable[[], None]) -> None:
        """Run `act` in another thread when either side ends the connection."""

        def watch() -> None:
            poll = select.poll()
            poll.register(self._connection, select.POLLHUP)
            poll.poll()
            act()

        watcher = threading.Thread(target=watch, name="cni-hang-up", daemon=True)
        watcher.start()
        self._watcher = watcher

    def stop_reading(self) -> None:
        """Cut off a request that has not arrived by now. Any thread may call it."""
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RD)

    def close(self) -> None:
        """Close the connection, once any `on_hang_up` action has run."""
        if self._watcher:
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)
            self._watcher.join()
        self._connection.close()


class _DeadlineReader(io.RawIOBase):
    """Reads under one deadline for all reads, so that a trickle of bytes cannot hold a thread."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._deadline = connection, time.monotonic() + TIMEOUT

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._connection.settimeout(max(self._deadline - time.monotonic(), 0))
        try:
            return self._connection.recv_into(buffer)
        except BlockingIOError:
            raise TimeoutError("timed out") from None
