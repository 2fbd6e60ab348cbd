"""Rotates a recording's FILE to the parts FILE.1, FILE.2 and so on, and deletes old parts."""

import contextlib
import math
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from unstall.model.errors import InputError
from unstall.sources.recording import disk, format
from unstall.sources.recording.format import Header

# A file takes at most this share of the room, so that there is always an old one to delete.
_FILE_SHARE = 1 / 8
# A kubelet counts whole blocks, and evicts a pod whose volume is over its limit by any amount.
_USABLE_SHARE = 15 / 16

_NUMBERED = re.compile(r"(.+)\.([1-9][0-9]*)", re.DOTALL)


class RotatedFile(NamedTuple):
    """A part of a recording, with its first header."""

    path: Path
    header: format.Header


class Retention:
    """Keeps a recording within its limits. Methods raise OSError.

    It deletes only what a rotation left of this target, and no recorder is writing to. With
    `folder_bytes`, every file in the folder counts towards that, and the target's parts are deleted
    under whatever name they were recorded.
    """

    def __init__(
        self,
        path: Path,
        *,
        target: str,
        cluster: str,
        max_bytes: int,
        keep: int,
        folder_bytes: float | None,
    ) -> None:
        self._path = path
        self._target = target
        self._cluster = cluster
        self._keep = keep
        volume = shutil.disk_usage(path.parent).total or math.inf  # some report no size
        self._folder_bytes = folder_bytes and min(folder_bytes, volume)
        self.file_bytes = int(min(max_bytes, (self._folder_bytes or volume) * _FILE_SHARE))

    def rotate(self) -> Path:
        """Rename FILE to FILE.N, with a number above that of any file there. Return that path."""
        taken = [split_name(each.name)[1] for each in numbered_files(self._path)]
        number = max(taken, default=0) + 1
        return self._path.rename(self._path.with_name(f"{self._path.name}.{number}"))

    def rotated(self) -> list[RotatedFile]:
        """Return the parts of this name and target, oldest first, of any recording."""
        found = _read(numbered_files(self._path))
        return [each for each in found if each.header.target == self._target and self._is_own(each)]

    def parts_of(self, newest: format.Header) -> list[RotatedFile]:
        """Return the parts of the recording that has this header, oldest first."""
        found = _read(numbered_files(self._path))
        own = (each for each in found if is_part_of(each.header, newest))
        return sorted(own, key=lambda each: each.header.time)  # logrotate numbers the other way

    def prune(self, newest: format.Header, *, growth: int) -> datetime | None:
        """Delete old parts, so that FILE, whose header is `newest`, has room for `growth` bytes.

        Return the time at which the recording now begins, if that moved.
        """
        own = self.parts_of(newest)
        for each in own[: max(len(own) - self._keep, 0)]:
            _delete(each.path)
        if self._folder_bytes:
            excess = _size_of(self._path.parent) + growth - self._folder_bytes * _USABLE_SHARE
            for each in self._deletable(newest):
                if excess > 0:
                    excess -= _delete(each.path)
        left = [each.header.time for each in own if each.path.exists()]
        return min(left, default=newest.time) if len(left) < len(own) else None

    def delete_oldest(self, newest: format.Header) -> Path | None:
        """Delete and return the oldest part that may go, or return None if none may."""
        return next((each.path for each in self._deletable(newest) if _delete(each.path)), None)

    def _deletable(self, newest: format.Header) -> list[RotatedFile]:
        found = {*self.parts_of(newest), *self.rotated()}
        if self._folder_bytes:
            files = (each for each in self._path.parent.iterdir() if split_name(each.name)[1])
            found |= {
                each
                for each in _read(files)
                if each.header.scope == newest.scope and self._is_own(each)
            }
        return sorted(
            (each for each in found if each.path != self._path),
            key=lambda each: (each.header.time, split_name(each.path.name)[1]),
        )

    def _is_own(self, part: RotatedFile) -> bool:
        """Whether a part is of this cluster, and its number comes from a rotation."""
        recording = part.header.recording
        return not recording or (
            recording.name == split_name(part.path.name)[0]
            and recording.cluster in ("", self._cluster)
        )


def _read(paths: Iterable[Path]) -> Iterator[RotatedFile]:
    """Yield the files that are recordings, and not links to one."""
    for path in paths:
        with contextlib.suppress(OSError, InputError):
            if stat.S_ISREG(path.lstat().st_mode):
                with path.open("rb") as file:
                    head = file.readline(format.LONGEST_HEADER)
                yield RotatedFile(path, format.read_header(str(path), head))


def _delete(path: Path) -> int:
    """Delete a file. Return the bytes freed: 0 if it is in use, or not ours to delete."""
    with contextlib.suppress(FileNotFoundError, PermissionError), path.open("r+b") as file:
        if disk.try_lock(file.fileno()):
            path.unlink()
            return os.fstat(file.fileno()).st_size
    return 0


def _size_of(folder: Path) -> int:
    total = 0
    for each in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += each.lstat().st_size
    return total


def split_name(name: str) -> tuple[str, int]:
    """Return ("run", 2) for "run.2", and ("", 0) for a name without a number."""
    found = _NUMBERED.fullmatch(name)
    return (found[1], int(found[2])) if found else ("", 0)


def numbered_files(path: Path, suffix: str = "") -> list[Path]:
    """Return the files named like a part of this one, with or without `suffix`, by number."""
    stem = path.name.removesuffix(suffix)
    names = {each: split_name(each.name.removesuffix(suffix)) for each in path.parent.iterdir()}
    return sorted((each for each in names if names[each][0] == stem), key=names.__getitem__)


def is_part_of(part: Header, newest: Header) -> bool:
    """Whether two headers are of one recording. If `part` names none, target and time decide."""
    if part.target != newest.target:
        return False
    if part.recording:
        return bool(newest.recording and newest.recording.began == part.recording.began)
    return part.time <= newest.time and (
        not newest.recording or newest.recording.began <= part.time
    )
