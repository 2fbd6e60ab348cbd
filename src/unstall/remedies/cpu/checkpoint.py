"""The cgroups whose quota we lifted. Nothing else tells them from those that never had one."""

import fcntl
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from unstall.manager import nodes
from unstall.model.errors import InputError
from unstall.model.meta import Record
from unstall.remedies.cpu.decision import Cgroup

_FOLDER = "cpu"


class LiftedQuota(Record):
    """Whose cgroup it is that we lifted a quota from."""

    pod: str  # its UID
    container: str
    inode: int


class QuotaCheckpoint:
    """The lifted quotas, on disk. Cgroups end with the boot, so it is per boot and never synced."""

    def __init__(self, file: Path, *, dry_run: bool) -> None:
        self._file, self._dry_run = file, dry_run
        self.entries: dict[str, LiftedQuota] = {}  # by path. Replaced whole, so thread-safe
        try:
            self.entries = msgspec.json.decode(file.read_bytes(), type=dict[str, LiftedQuota])
        except FileNotFoundError:
            pass
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(str(file), f"cannot be read, so remove it: {error}") from None

    def pods(self) -> set[str]:
        """Return the UIDs of the pods that have a lifted quota."""
        return {entry.pod for entry in self.entries.values()}

    def lifted_containers(self, cgroups: Iterable[Cgroup]) -> dict[str, str]:
        """Return the container's name, by path, for each of these cgroups that we lifted."""
        return {
            cgroup.path: entry.container
            for cgroup in cgroups
            if (entry := self.entries.get(cgroup.path)) and entry.inode == cgroup.inode
        }

    def add(self, cgroup: Cgroup, pod: str, container: str) -> None:
        """Record that a cgroup's quota is about to be lifted."""
        self._store(self.entries | {cgroup.path: LiftedQuota(pod, container, cgroup.inode)})

    def forget(self, is_over: Callable[[str, LiftedQuota], bool]) -> None:
        """Drop the entries for which `is_over(path, entry)` is true."""
        self._store({path: each for path, each in self.entries.items() if not is_over(path, each)})

    def _store(self, entries: dict[str, LiftedQuota]) -> None:
        if entries != self.entries and not self._dry_run:
            try:
                self._write(entries)
            except OSError as error:
                raise InputError(str(self._file.parent), error.strerror or "unwritable") from None
        self.entries = entries

    def _write(self, entries: dict[str, LiftedQuota]) -> None:
        if entries:
            draft = self._file.with_suffix(".new")
            draft.write_bytes(msgspec.json.encode(entries))
            draft.replace(self._file)
        else:
            self._file.unlink(missing_ok=True)


def exists_in(state_dir: Path) -> bool:
    """Whether an agent has ever run with this folder. True if that cannot be told."""
    with suppress(OSError):
        return (state_dir / _FOLDER).is_dir()
    return True


@contextmanager
def open_checkpoint(state_dir: Path, *, dry_run: bool) -> Iterator[QuotaCheckpoint]:
    """Yield this boot's checkpoint under an exclusive lock. A dry run only reads, so takes none."""
    folder = state_dir / _FOLDER
    file = folder / f"lifted-{nodes.boot_id()}.json"
    if dry_run:
        yield QuotaCheckpoint(file, dry_run=True)
        return
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for earlier in set(folder.glob("lifted-*.json")) - {file}:
            earlier.unlink(missing_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(str(folder), error.strerror or "unwritable") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(str(folder), "another agent runs `cpu` here: stop it first") from None
        yield QuotaCheckpoint(file, dry_run=False)
    finally:
        os.close(lock)
