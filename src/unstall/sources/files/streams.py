"""Byte streams that keep to a budget, and turn damage into an early end."""

import io
import zlib
from collections.abc import Callable
from typing import Any

from unstall.sources.parse import limits


class OverBudgetError(Exception):
    """Ends the reading of a stored file, from however deep within its archives."""


class ReadBudget:
    """What one stored file has cost so far. Each method raises OverBudgetError past a limit."""

    def __init__(self) -> None:
        self._stored = 0
        self._expanded = 0
        self._members = 0

    def store(self, count: int) -> None:
        """Count bytes of the file as stored."""
        self._stored += count
        check_file_size(self._stored)

    def expand(self, count: int) -> None:
        """Count bytes that came out of decompression."""
        self._expanded += count
        if self._expanded > limits.FILE_BYTES:
            raise OverBudgetError(
                f"expands past the limit of {limits.format_size(limits.FILE_BYTES)}"
            )
        if self._expanded > limits.FREE_EXPANSION_BYTES + limits.EXPANSION_RATIO * self._stored:
            raise OverBudgetError(f"expands past the limit of {limits.EXPANSION_RATIO} to 1")

    def count_member(self) -> None:
        """Count one file in an archive."""
        self._members += 1
        if self._members > limits.MEMBERS:
            raise OverBudgetError(f"holds more than the limit of {limits.MEMBERS:,} files")


def check_file_size(size: int) -> None:
    """Raise OverBudgetError for a stored file that is too large."""
    if size > limits.FILE_BYTES:
        raise OverBudgetError(f"larger than the limit of {limits.format_size(limits.FILE_BYTES)}")


class MeteredStream(io.RawIOBase):
    """Reports the bytes that pass, and fills each read, so that a peek at a pipe is reliable.

    A source that fails ends there and leaves `damage`, so that what came before stays usable.
    """

    def __init__(
        self,
        source: Any,
        charge: Callable[[int], None] | None = None,
        *,
        errors: tuple[type[Exception], ...] = (),
        seekable: bool = False,
    ) -> None:
        self._source = source
        # Unlike `read`, `read1` loses no data that it has gathered when the next block fails.
        self._read = getattr(source, "read1", source.read)
        self._charge = charge
        self._errors: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, *errors)
        self._seekable = seekable
        self.damage = ""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._seekable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._source.seek(offset, whence)) if self._seekable else 0

    def readinto(self, buffer: Any) -> int:
        filled = 0
        while filled < len(buffer) and (data := self._next(len(buffer) - filled)):
            buffer[filled : filled + len(data)] = data
            filled += len(data)
        if self._charge:
            self._charge(filled)
        return filled

    def _next(self, size: int) -> bytes:
        if not self.damage:
            try:
                return bytes(self._read(size))
            except EOFError:
                self.damage = "the compressed data is cut off"
            except self._errors as error:
                self.damage = f"cannot be read to its end: {reason(error)}"
        return b""


class _RejoinedStream:
    def __init__(self, head: bytes, rest: io.BufferedReader) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def read(self, size: int) -> bytes:
        return self._head.read(size) or self._rest.read(size)


def put_back(head: bytes, rest: io.BufferedReader) -> io.BufferedReader:
    """Return the stream as it was before `head` was read from it."""
    return io.BufferedReader(MeteredStream(_RejoinedStream(head, rest)), limits.BUFFER_BYTES)


def reason(error: Exception) -> str:
    """Return an error's own words, without the path and number that the system adds."""
    return error.strerror.lower() if isinstance(error, OSError) and error.strerror else str(error)
