"""Locks a recording's file and appends to it."""

import contextlib
import os
from datetime import datetime
from pathlib import Path

from unstall.model.errors import InputError
from unstall.model.watch import RECORDING_MARK
from unstall.sources.recording import format

_PRIVATE = 0o600


class LockedFile:
    """An exclusively locked file, opened for appending. Methods raise OSError.

    It is unbuffered, so that what was written survives the process.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.created = not path.exists()
        if not (self.created or path.is_file()):
            raise InputError(str(path), "not a regular file")
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, _PRIVATE)
        try:
            # The holder may have rotated this file away just before it let go.
            if not (try_lock(self._descriptor) and self.is_in_place()):
                raise InputError(str(self.path), "another recorder is writing to it")
            self.size = os.fstat(self._descriptor).st_size
            if not self.size:
                os.fchmod(self._descriptor, _PRIVATE)
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        """Whether it has yet to be closed."""
        return self._descriptor >= 0

    def is_in_place(self) -> bool:
        """Whether its path still leads to it."""
        try:
            return os.path.samestat(os.fstat(self._descriptor), self.path.lstat())
        except (FileNotFoundError, NotADirectoryError):
            return False

    def is_as_written(self) -> bool:
        """Whether nobody else has changed its length."""
        return os.fstat(self._descriptor).st_size == self.size

    def header(self) -> format.Header:
        """Return the file's first header. Raises InputError if it is no recording."""
        head = os.pread(self._descriptor, format.LONGEST_HEADER, 0)
        if not head.startswith(RECORDING_MARK):
            raise InputError(str(self.path), "exists and is not a recording, so it is left alone")
        return format.read_header(str(self.path), head)

    def repair_tail(self) -> datetime | None:
        """Cut off a torn last line, and return the time of the last whole record."""
        start = max(self.size - 2 * format.LONGEST_LINE, 0)
        tail = os.pread(self._descriptor, self.size - start, start)
        whole = tail[: tail.rfind(b"\n") + 1]
        if self._time_of(tail[len(whole) :]):  # it lacks only the newline
            with contextlib.suppress(OSError):
                self.append(b"\n")
                whole = tail + b"\n"
        self.truncate(start + len(whole))
        return next(filter(None, map(self._time_of, reversed(whole.splitlines()))), None)

    def append(self, data: bytes | memoryview) -> int:
        """Append bytes and return how many were written, which on a full disk may be fewer."""
        written = os.write(self._descriptor, data)
        self.size += written
        return written

    def truncate(self, size: int) -> None:
        """Cut the file to this size."""
        os.ftruncate(self._descriptor, size)
        self.size = size

    def sync(self) -> None:
        """Flush the file to the disk."""
        os.fsync(self._descriptor)

    def close(self) -> None:
        """Close the file and release the lock, unless that is done already."""
        if self.is_open:
            descriptor, self._descriptor = self._descriptor, -1
            os.close(descriptor)

    def _time_of(self, line: bytes) -> datetime | None:
        with contextlib.suppress(format.UnreadableLineError):
            if entry := format.decode(str(self.path), line):
                return entry.time
        return None


def try_lock(descriptor: int) -> bool:
    """Lock a file without waiting. Return False if a recorder is writing to it."""
    import fcntl  # Windows lacks it, and can still read recordings

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
