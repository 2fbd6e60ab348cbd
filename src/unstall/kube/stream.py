"""The body of one watch: a line of JSON for each change."""

from collections.abc import Iterator
from contextlib import suppress
from time import monotonic

import urllib3

from unstall.kube.errors import BrokenConnectionError, EarlyEndError, NoAnswerError
from unstall.kube.transport import Transport

_MOST_BYTES = 64 * 1024  # of one read


class Stream:
    """One thread reads and closes it. Any thread may interrupt it."""

    def __init__(
        self, response: urllib3.BaseHTTPResponse, transport: Transport, *, due: float
    ) -> None:
        self._response = response
        self._transport = transport
        self._due = due  # by `monotonic`: the server should not end it sooner

    def __iter__(self) -> Iterator[list[bytes]]:
        """The lines that each read completes, at once. Any end but the agreed one is an error."""
        begun: list[bytes] = []
        while data := self._read():
            *lines, rest = data.split(b"\n")
            if lines:
                lines[0] = b"".join([*begun, lines[0]])
                begun.clear()
                yield lines
            if rest:
                begun.append(rest)
        # A server that shuts down, or finds us too slow, ends a watch early and without a word.
        if begun or monotonic() < self._due:
            raise EarlyEndError(f"{self._transport.server} ended the watch early")

    def interrupt(self) -> None:
        """Ends a read that waits in another thread."""
        with suppress(OSError, RuntimeError, ValueError):  # it has ended already
            self._response.shutdown()

    def close(self) -> None:
        self._response.close()

    def _read(self) -> bytes:
        try:
            # Unlike `read`, it does not wait for a buffer to fill.
            return self._response.read1(_MOST_BYTES, decode_content=True)
        except urllib3.exceptions.HTTPError as error:
            failure = self._transport.failure(error)
        server = self._transport.server
        if isinstance(failure, NoAnswerError):
            raise NoAnswerError(f"the connection to {server} fell silent")
        raise BrokenConnectionError(f"the connection to {server} was cut")
