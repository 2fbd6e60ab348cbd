"""Reads a cluster's saved output from files, folders, archives and standard input.

- `walk` finds the plain files, and `streams` meters their bytes against the limits.
- `loader` decides what each file adds to the snapshot. `support_bundles` tells it what a path
  means, and `recorded` holds recordings back until all are found.
- `content` splits one file's text by format, for `json_stream` (with `batches`, its fast path),
  `yaml_stream` and `node_output`. What they find collects in an `object_sink`.

The text that is left over goes to `sources.paste`.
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
    """Merge the evidence in `paths` into a snapshot. "-" is standard input.

    Raises InputError if one of them is of no use at all. Lesser trouble is listed as `unread`.
    `in_front` makes a loader that sees each file first, and passes on those that it does not keep.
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
