"""Reads the entries of one file of a recording, and reports the lines that cannot be read."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import BinaryIO, NamedTuple, Protocol

from unstall.model.errors import InputError
from unstall.sources.recording import format

_TORN = "the last record is torn, so what followed is missing"
_HEADLESS = "its start is missing, and with it every pod that did not change afterwards"


class StoredFile(Protocol):
    """A file that can be opened more than once."""

    @property
    def name(self) -> str:
        """What messages call it."""

    @property
    def size(self) -> int:
        """Its length in bytes."""

    def open(self) -> BinaryIO:
        """Open it from its start."""


class Damage(NamedTuple):
    """A line or a file that cannot be read."""

    time: datetime  # of the last record before it
    why: str
    line: int = 0  # 0 if it concerns the whole file


class RecordingReader:
    """Reads one file, which is open only while its entries are being taken."""

    def __init__(self, file: StoredFile) -> None:
        self.file = file
        self.finished = False
        try:
            with file.open() as stream:
                head = stream.read(format.HEAD_BYTES)
        except OSError as error:
            raise InputError(file.name, error.strerror or str(error)) from None
        first = format.first_entry(file.name, head)
        if first is None:
            raise InputError(file.name, "changed while it was being read")
        self.has_header = isinstance(first, format.Header)
        # The latest that has been played. Without one, the file is a recording of its own.
        self.header = (
            first
            if isinstance(first, format.Header)
            else format.Header(time=first.time, target=f"unknown, in {file.name}")
        )

    def entries(self) -> Iterator[tuple["RecordingReader", format.RecordingEntry | Damage]]:
        """Yield this reader with each entry or damage, starting with a header."""
        yield self, self.header
        name, time = self.file.name, self.header.time
        awaited = self.header if self.has_header else None
        if not self.has_header:
            yield self, Damage(time, _HEADLESS)
        try:
            with self.file.open() as stream:
                lines = enumerate(iter(partial(stream.readline, format.LONGEST_LINE), b""), 1)
                for number, line in lines:
                    try:
                        entry = format.decode(name, line)
                    except format.UnreadableLineError as error:
                        is_torn = not line.endswith(b"\n") and len(line) < format.LONGEST_LINE
                        yield self, Damage(time, _TORN if is_torn else error.why, number)
                        continue
                    if entry is None:
                        continue
                    if awaited is None:
                        time = entry.time
                        yield self, entry
                    elif entry == awaited:
                        awaited = None
                    else:
                        raise OSError("it was rotated while it was being read")
        except OSError as error:
            yield self, Damage(time, error.strerror or str(error))
        self.finished = True
