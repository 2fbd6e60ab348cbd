"""Serves the kubelet's `cpu_manager_state` on a Unix socket, so that the agent needs no more.

    python3 -m unstall.remedies.cpu.relay KUBELET_DIR SOCKET

The kubelet replaces that file by renaming, so only a mount of its whole folder can follow it, and
the folder also holds the node's secrets. This program is kept apart for that reason: it imports
only the standard library, opens one fixed name, and reads nothing from whoever connects.
"""

import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

STATE_FILE = "cpu_manager_state"
CONTENT, FAILURE = b"+", b"-"  # the first byte of an answer, which says what the rest is
TIMEOUT = 2.0  # seconds, for either side


def serve(kubelet_dir: Path, path: Path) -> NoReturn:
    """Answer each connection with the file as it is at that moment."""
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        while True:
            connection, _ = server.accept()
            with connection, suppress(OSError):  # the agent has given up
                connection.settimeout(TIMEOUT)
                connection.sendall(_answer(kubelet_dir / STATE_FILE))


def _answer(path: Path) -> bytes:
    try:
        return CONTENT + path.read_bytes()
    except OSError as error:
        return FAILURE + f"{path}: {error.strerror}".encode()


def main(arguments: list[str]) -> str:
    """Serve until SIGTERM, or return why that is impossible."""
    if len(arguments) != 2:
        return f"usage: python3 -m {__package__}.relay KUBELET_DIR SOCKET"
    kubelet_dir, path = map(Path, arguments)
    if path.exists() and not path.is_socket():
        return f"{path} exists, and is no socket"
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # PID 1 has no default handler
    try:
        serve(kubelet_dir, path)
    except OSError as error:
        return f"cannot listen on {path}: {error.strerror or error}"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
