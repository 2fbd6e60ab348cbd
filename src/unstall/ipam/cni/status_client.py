"""Asks a node's agent how many addresses it has idle, by a STATUS call with one more field."""

import socket
from collections.abc import Mapping
from pathlib import Path

import msgspec

from unstall.ipam.cni import wire
from unstall.ipam.errors import UnavailableError
from unstall.ipam.settings import uptime

FIELD = "count_idle"

_TIMEOUT = 2.0  # seconds


class IdleCounts(msgspec.Struct):
    """The agent's answer: its idle addresses, or why it would refuse any ADD."""

    counts: list[int] = []  # for each range, with those that cool
    obstacle: str = ""  # to any ADD


def idle_counts(path: Path, ipam: Mapping[str, object]) -> list[int]:
    """Return each range's idle count, or raise UnavailableError if no ADD would be served."""
    request = {
        "CNI_COMMAND": b"STATUS",
        "called_at": b"%.3f" % uptime(),
        "config": msgspec.json.encode({"cniVersion": "1.1.0", "name": "enquiry", "ipam": ipam}),
        FIELD: b"1",
    }
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_TIMEOUT)
            connection.connect(str(path))
            connection.sendall(wire.request(request))
            with connection.makefile("rb") as stream:
                _, _, output = stream.read(wire.MAX_BYTES).partition(b"\n")
        idle = msgspec.json.decode(output, type=IdleCounts)
    except OSError as error:
        raise UnavailableError(f"no agent answers at {path}: {error.strerror or error}") from None
    except msgspec.DecodeError:
        idle = IdleCounts()
    if not idle.counts:
        raise UnavailableError(idle.obstacle or f"the agent at {path} does not count its addresses")
    return idle.counts
