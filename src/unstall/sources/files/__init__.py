"""Reads files, folders, archives and standard input, and knows each by its content.

`walk` finds the plain files, `content` sorts the text of each, and `intake` decides what counts.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import BinaryIO

from unstall.model.errors import InputError
from unstall.model.snapshot import Snapshot, Unread
from unstall.sources.files import walk
from unstall.sources.files.loader import FileLoader
from unstall.sources.files.recorded import Recorded, rotated_parts
from unstall.sources.snapshot_builder import SnapshotBuilder


def read_files(
    paths: Sequence[str],
    *,
    now: datetime | None = None,
    stdin: BinaryIO | None = None,
    new_intake: Callable[[str, SnapshotBuilder, list[Recorded]], FileLoader] = FileLoader,
) -> Snapshot:
    """Merges the evidence in `paths`, where "-" is standard input.

    Raises InputError if one of them is of no use at all. Lesser trouble is listed as `unread`.
    """
    collector = SnapshotBuilder()
    recordings: list[Recorded] = []
    for path in dict.fromkeys(paths):
        intake = new_intake(walk.name_of(path), collector, recordings)
        try:
            walk.walk_path(path, intake, stdin=stdin)
        except InputError as error:
            if isinstance(error, walk.TooLargeError) or not intake.usable:
                raise
            collector.add(Unread(error.source, error.why))
        intake.finish()
    if recordings:
        from unstall.sources.recording import combine, replay

        recordings += rotated_parts(paths, recordings)
        return combine(replay(recordings, now), collector, now)
    return collector.snapshot(now)
