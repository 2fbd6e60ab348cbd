"""Asks the VPC CNI's ipamd, on its introspection port."""

import socket
import threading
from contextlib import closing, suppress
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPException
from time import monotonic
from urllib.parse import urlsplit

from unstall.remedies.gate.ip_counters.counts import FreeIps, UnreadableError
from unstall.systems.aws import ipamd

PATIENCE = 1.0  # seconds, to connect and again for the whole answer
MOST_BYTES = 4 << 20  # a pod adds about 400


def count(url: str, cooldown: float) -> FreeIps:
    """Return the free addresses in ipamd's pool. Raises UnreadableError."""
    try:
        answer = _fetch(url)
    except (OSError, HTTPException) as error:
        why = getattr(error, "strerror", None) or "no whole answer in time"
        raise UnreadableError(f"cannot read ipamd at {url}: {why}") from None
    try:
        pool = ipamd.pool_of(answer, datetime.now(UTC), cooldown)
    except ValueError as error:
        raise UnreadableError(f"ipamd at {url} gives an unfamiliar answer: {error}") from None
    return FreeIps(pool.free, grace=cooldown if pool.cooling else 0)


def _fetch(url: str) -> bytes:
    """Get ipamd's answer by `http.client`, which knows no proxy and follows no redirect."""
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE)) as connection:
        connection.request("GET", ipamd.PATH)
        # The socket's own timeout starts anew with each byte.
        asked, cutter = monotonic(), threading.Timer(PATIENCE, _cut, [connection.sock])
        cutter.start()
        try:
            with connection.getresponse() as response:
                if response.status != 200:
                    raise UnreadableError(f"ipamd at {url} answers with status {response.status}")
                answer = response.read(MOST_BYTES + 1)
        finally:
            cutter.cancel()
            # Our cut shows as an early end or as a reset, and neither is ipamd's doing.
            if monotonic() - asked >= PATIENCE:
                raise TimeoutError
    if len(answer) > MOST_BYTES:
        raise UnreadableError(f"ipamd at {url} answers with over {MOST_BYTES >> 20} MiB")
    return answer


def _cut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
