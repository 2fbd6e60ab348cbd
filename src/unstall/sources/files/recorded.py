"""Holds recordings back, because they are found in any order and must be replayed in time order."""

import io
import json
import os
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from unstall.model.errors import InputError
from unstall.model.watch import RECORDING_MARK
from unstall.sources.files import walk
from unstall.sources.files.walk import InputPath
from unstall.sources.parse import limits, sniff

if TYPE_CHECKING:
    from unstall.sources.recording.format import Header

_GZIP = 16 + zlib.MAX_WBITS
_RECORD = re.compile(rb'^\{"type":"\w+","time":"', re.MULTILINE)


class RecordingFile(NamedTuple):
    """A file of a recording that can be opened again: by name, or from a gzipped copy."""

    name: str
    size: int
    packed: bytes | None  # None for a plain file, which can be opened again
    header: "Header | None"

    def open(self) -> BinaryIO:
        """Open it from its start."""
        if self.packed is None:
            return Path(self.name).open("rb")
        import gzip

        return io.BufferedReader(gzip.GzipFile(fileobj=io.BytesIO(self.packed)))


def is_recording(source: InputPath, stream: io.BufferedReader) -> bool:
    """Whether the stream is a recording, even one that lost its start or follows other text."""
    head = _peek_utf8(stream)
    if head.startswith(RECORDING_MARK):
        return True
    if not _RECORD.search(head):
        return False
    from unstall.sources.recording import format

    return format.first_entry(source.name, head) is not None


def hold_recording(source: InputPath, stream: io.BufferedReader) -> RecordingFile:
    """Keep a recording for replay. Raises InputError for a header that we cannot accept."""
    from unstall.sources.recording import format

    first = format.first_entry(source.name, _peek_utf8(stream))
    header = first if isinstance(first, format.Header) else None
    text = sniff.open_text(source.name, stream) if _marked_encoding(stream) else None
    if source.depth == 0 and stream.seekable() and not text:
        return RecordingFile(source.name, Path(source.name).stat().st_size, None, header)
    packer, packed, size = zlib.compressobj(1, wbits=_GZIP), io.BytesIO(), 0
    while block := text.read(limits.MIB).encode() if text else stream.read(limits.MIB):
        size += len(block)
        packed.write(packer.compress(block))
        if packed.tell() > limits.BUFFERED_ZIP_BYTES:
            raise InputError(source.name, "a recording this large must be a plain file of its own")
    packed.write(packer.flush())
    return RecordingFile(source.name, size, packed.getvalue(), header)


def _marked_encoding(stream: io.BufferedReader) -> str:
    """Return the encoding that a byte order mark names, as after PowerShell's `>`, or "".

    Without a mark, the bytes are taken as they are: a damaged recording may start with zeros.
    """
    encoding = json.detect_encoding(stream.peek(4))
    return encoding if encoding in ("utf-8-sig", "utf-16") else ""


def _peek_utf8(stream: io.BufferedReader) -> bytes:
    head, encoding = stream.peek(limits.BUFFER_BYTES), _marked_encoding(stream)
    return head.decode(encoding, "replace").encode() if encoding else head


def rotated_parts(paths: Sequence[str], recordings: Sequence[RecordingFile]) -> list[RecordingFile]:
    """Return the unread rotated files that lie beside each recording among `paths`.

    One that cannot be read is left out, and shows as a gap when the others are replayed.
    """
    from unstall.sources.recording import retention

    found: list[RecordingFile] = []
    known = {os.path.realpath(each.name) for each in recordings}
    for newest in recordings:
        if newest.header and newest.name in paths:
            collector = _PartCollector(newest.header, found)
            with suppress(OSError):
                for path in retention.numbered_files(Path(os.path.realpath(newest.name)), ".gz"):
                    if str(path) not in known and path.is_file():
                        known.add(str(path))
                        with suppress(InputError):
                            walk.walk_path(str(path), collector)
    return found


class _PartCollector(NamedTuple):
    """A FileVisitor that keeps the files which belong to the recording of `newest`."""

    newest: "Header"
    found: list[RecordingFile]

    def wants(self, _relative_path: str, /) -> bool:
        return False  # a part is no archive

    def read(self, source: InputPath, stream: io.BufferedReader) -> None:
        from unstall.sources.recording import format, retention

        header = format.read_header(source.name, stream.peek(format.LONGEST_HEADER))
        if retention.is_part_of(header, self.newest):
            self.found.append(hold_recording(source, stream))

    def fail(self, source: InputPath, error: InputError) -> None:
        raise error
