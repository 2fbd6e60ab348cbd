"""Sets a recording's files aside, because they are found in any order and must play in time's."""

import io
import os
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from unstall.model.change import RECORDING_MARK
from unstall.model.errors import InputError
from unstall.sources.files import limits, walk
from unstall.sources.files.walk import InputPath

if TYPE_CHECKING:
    from unstall.sources.recording.format import Header

_GZIP = 16 + zlib.MAX_WBITS
_RECORD = re.compile(rb'^\{"type":"\w+","time":"', re.MULTILINE)


class Recorded(NamedTuple):
    name: str
    size: int
    packed: bytes | None  # None for a plain file, which can be opened again
    header: "Header | None"

    def open(self) -> BinaryIO:
        if self.packed is None:
            return Path(self.name).open("rb")
        import gzip

        return io.BufferedReader(gzip.GzipFile(fileobj=io.BytesIO(self.packed)))


def is_recording(place: InputPath, stream: io.BufferedReader) -> bool:
    """Also one that has lost its start, or has other text before it."""
    head = stream.peek(limits.BUFFER_BYTES)
    if head.startswith(RECORDING_MARK):
        return True
    if not _RECORD.search(head):
        return False
    from unstall.sources.recording import format

    return format.first_entry(place.name, head) is not None


def set_aside(place: InputPath, stream: io.BufferedReader) -> Recorded:
    """Raises InputError for a recording whose header this release cannot accept."""
    from unstall.sources.recording import format

    first = format.first_entry(place.name, stream.peek(format.HEAD_BYTES))
    header = first if isinstance(first, format.Header) else None
    if place.depth == 0 and stream.seekable():
        return Recorded(place.name, Path(place.name).stat().st_size, None, header)
    packer, packed, size = zlib.compressobj(1, wbits=_GZIP), io.BytesIO(), 0
    while block := stream.read(limits.MIB):
        size += len(block)
        packed.write(packer.compress(block))
        if packed.tell() > limits.BUFFERED_ZIP_BYTES:
            raise InputError(place.name, "a recording this large must be a plain file of its own")
    packed.write(packer.flush())
    return Recorded(place.name, size, packed.getvalue(), header)


def rotated_parts(paths: Sequence[str], recordings: Sequence[Recorded]) -> list[Recorded]:
    """The parts that lie beside each recording among `paths`, and have not been read yet.

    A part that cannot be read is left out, and shows as a gap when the others are played.
    """
    from unstall.sources.recording import parts

    found: list[Recorded] = []
    known = {os.path.realpath(each.name) for each in recordings}
    for newest in recordings:
        if newest.header and newest.name in paths:
            collector = _PartCollector(newest.header, found)
            with suppress(OSError):
                for path in parts.numbered(Path(os.path.realpath(newest.name)), ".gz"):
                    if str(path) not in known and path.is_file():
                        known.add(str(path))
                        with suppress(InputError):
                            walk.walk_path(str(path), collector)
    return found


class _PartCollector(NamedTuple):
    newest: "Header"
    found: list[Recorded]

    def wants(self, _relative_path: str, /) -> bool:
        return False  # a part is no archive

    def read(self, place: InputPath, stream: io.BufferedReader) -> None:
        from unstall.sources.recording import format, parts

        header = format.read_header(place.name, stream.peek(format.LONGEST_HEADER))
        if parts.is_part_of(header, self.newest):
            self.found.append(set_aside(place, stream))

    def fail(self, place: InputPath, error: InputError) -> None:
        raise error
