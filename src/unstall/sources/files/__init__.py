"""Reads files, folders, archives and standard input, and knows each by its content.

`walk` finds the plain files, `content` sorts the text of each, and `intake` decides what counts.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import BinaryIO, Protocol

from unstall.model.errors import InputError
from unstall.model.snapshot import Snapshot, Unread
from unstall.sources.files import walk
from unstall.sources.files.loader import FileLoader
from unstall.sources.files.recorded import RecordingFile, rotated_parts
from unstall.sources.snapshot_builder import SnapshotBuilder


class PathLoader(walk.FileVisitor, Protocol):
    """Takes the files under one `-f` argument."""

    def finish(self) -> None:
        """Complete the argument, after its last file. Raises InputError."""


def read_files(
    paths: Sequence[str],
    *,
    now: datetime | None = None,
    stdin: BinaryIO | None = None,
    in_front: Callable[[FileLoader], PathLoader] | None = None,
) -> Snapshot:
    """Merges the evidence in `paths`, where "-" is standard input.

    Raises InputError if one of them is of no use at all. Lesser trouble is listed as `unread`.
    """
    builder = SnapshotBuilder()
    recordings: list[RecordingFile] = []
    for path in dict.fromkeys(paths):
        evidence = FileLoader(walk.display_name(path), builder, recordings)
        loader = in_front(evidence) if in_front else evidence
        try:
            walk.walk_path(path, loader, stdin=stdin)
        except InputError as error:
            if isinstance(error, walk.TooLargeError) or not evidence.usable:
                raise
            builder.add(Unread(error.source, error.why))
        loader.finish()
    if recordings:
        from unstall.sources.recording import combine, replay

        recordings += rotated_parts(paths, recordings)
        return combine(replay(recordings, now), builder, now)
    return builder.snapshot(now)
