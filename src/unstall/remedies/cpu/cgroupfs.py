"""Reads, writes and polls Guaranteed pods' cgroups. Paths come from listings, not from the API."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unstall.model.errors import InputError
from unstall.remedies.cpu.decision import Cgroup, ContainerCgroup, PodCgroups
from unstall.systems import cgroups

GONE = (errno.ENOENT, errno.ENODEV)  # the second, if it was removed while its file was open
_V1_MOUNTS = ("cpu", "cpu,cpuacct", "cpuacct,cpu")
_DEEPEST_ROOT = 4  # levels down to `kubepods`, which a kubelet's cgroupRoot moves
_CRUN_LEVEL = "container"
_MOST_WATCHED = 256  # open files in one set, of a process that may be held to 1,024
_QUOTA_BYTES = 64


class CgroupFs:
    """The host's cgroups, v1 or v2. What it cannot read raises InputError, unless just removed."""

    def __init__(self, root: Path) -> None:
        self._parents: list[str] = []
        with _ignore_removed(root):
            self._is_v2 = (root / "cgroup.controllers").exists()
            mounts = (root / name for name in _V1_MOUNTS if (root / name).is_dir())
            self._cpu = root if self._is_v2 else next(mounts, root / "cpu")
            self._parents = list(self._find_parents("", _DEEPEST_ROOT))
        if not self._parents:
            raise InputError(str(root), "holds no kubepods cgroup, so it is not the host's")
        self._cpuset = root if self._is_v2 else root / "cpuset"
        self._pids = root if self._is_v2 else root / "pids"
        for hierarchy in (self._cpuset, self._pids):
            if not hierarchy.is_dir():
                raise InputError(str(hierarchy), "is not mounted")

    def pods(self) -> dict[str, list[str]]:
        """Return the cgroup paths by pod UID. A change of driver leaves a second, empty one."""
        found: dict[str, list[str]] = {}
        for parent in self._parents:
            with _ignore_removed(self._cpu / parent):
                for name in self._children(parent):
                    if uid := cgroups.pod_uid(name):
                        found.setdefault(uid, []).append(f"{parent}/{name}")
        return found

    def read(self, path: str) -> PodCgroups | None:
        """Return a pod's cgroups, or None if they have gone."""
        with _ignore_removed(f"{self._cpu}/{path}"):
            own = self._cgroup(path)
            names = [name for name in self._children(path) if not cgroups.is_conmon(name)]
            members = (self._member(path, name) for name in names)
            return PodCgroups(own, tuple(each for each in members if each))
        return None

    def quota_file(self, cgroup: Cgroup) -> str:
        """Return the path of the file that holds a cgroup's quota."""
        return f"{self._cpu}/{cgroup.path}/{'cpu.max' if self._is_v2 else 'cpu.cfs_quota_us'}"

    @contextmanager
    def open_quota(self, cgroup: Cgroup) -> Iterator[Callable[[int | None], None]]:
        """Yield a function that sets the quota and keeps the period. Both may raise OSError."""

        def write(quota: int | None) -> None:
            text = f"{quota or 'max'} {cgroup.period}" if self._is_v2 else str(quota or -1)
            os.ftruncate(file, 0)
            os.write(file, f"{text}\n".encode())

        file = os.open(self.quota_file(cgroup), os.O_WRONLY | os.O_NOFOLLOW)
        try:
            yield write
        finally:
            os.close(file)

    def _find_parents(self, path: str, depth: int) -> Iterator[str]:
        for name in self._children(path) if depth else ():
            child = f"{path}/{name}".lstrip("/")
            if cgroups.is_kubepods(name):
                yield child
            elif not name.endswith((".scope", ".service")):  # these may hold another cluster
                with _ignore_removed(self._cpu / child):
                    yield from self._find_parents(child, depth - 1)

    def _children(self, path: str) -> list[str]:
        with os.scandir(f"{self._cpu}/{path}") as entries:
            return sorted(each.name for each in entries if each.is_dir(follow_symlinks=False))

    def _member(self, pod: str, name: str) -> ContainerCgroup | None:
        path, levels = f"{pod}/{name}", []
        cpus, is_populated = frozenset[int](), False
        with _ignore_removed(f"{self._cpu}/{path}"):
            levels.append(self._cgroup(path))
            with _ignore_removed(f"{self._cpu}/{path}/{_CRUN_LEVEL}"):
                levels.append(self._cgroup(f"{path}/{_CRUN_LEVEL}"))
            # On v1, `cgroup.procs` hides the processes of other PID namespaces.
            is_populated = int(_text(f"{self._pids}/{path}/pids.current")) > 0
            effective = "cpuset.cpus.effective" if self._is_v2 else "cpuset.effective_cpus"
            cpus = cgroups.parse_cpus(_text(f"{self._cpuset}/{levels[-1].path}/{effective}"))
        id_ = cgroups.container_id(name)
        return (
            ContainerCgroup(id_, tuple(levels), cpus, is_populated and bool(cpus))
            if levels
            else None
        )

    def _cgroup(self, path: str) -> Cgroup:
        folder = f"{self._cpu}/{path}"
        inode = os.lstat(folder).st_ino
        if self._is_v2:
            quota, _, period = _text(f"{folder}/cpu.max").partition(" ")
        else:
            quota, period = (_text(f"{folder}/cpu.cfs_{what}_us") for what in ("quota", "period"))
        return Cgroup(path, inode, None if quota in ("max", "-1") else int(quota), int(period))


def _text(path: str) -> str:
    file = os.open(path, os.O_RDONLY)
    try:
        return os.read(file, 65536).decode().strip()
    finally:
        os.close(file)


@contextmanager
def _ignore_removed(place: Path | str) -> Iterator[None]:
    """Leave the block quietly if a cgroup is gone, and raise InputError for other failures."""
    try:
        yield
    except OSError as error:
        if error.errno not in GONE:
            raise InputError(str(place), error.strerror or "unreadable") from None
    except ValueError as error:
        raise InputError(str(place), f"an unfamiliar cgroup: {error}") from None


class QuotaWatcher:
    """Notices that a quota has come back, or its cgroup has gone, for one system call a file.

    A cgroup file that is kept open reads several times faster than one that is opened by its path.
    """

    def __init__(self) -> None:
        self._files: dict[str, list[tuple[int, bytes]]] = {}

    def watch(self, key: str, paths: Iterable[str]) -> bool:
        """Replace the files watched under `key`. Return False if some cannot be watched."""
        self.unwatch(key)
        room = _MOST_WATCHED - sum(map(len, self._files.values()))
        files = self._files[key] = []
        for path in paths:
            if len(files) >= room:
                return False
            try:
                file = os.open(path, os.O_RDONLY)
            except OSError:
                return False
            files.append((file, _reread(file)))
        return True

    def unwatch(self, key: str) -> None:
        """Close the files watched under `key`."""
        for file, _ in self._files.pop(key, ()):
            os.close(file)

    def changed(self) -> set[str]:
        """Return the keys that have a file which differs from when it was first watched."""
        return {
            key
            for key, files in self._files.items()
            for file, content in files
            if _reread(file) != content
        }

    def close(self) -> None:
        """Stop watching every file."""
        for key in list(self._files):
            self.unwatch(key)


def _reread(file: int) -> bytes:
    try:
        return os.pread(file, _QUOTA_BYTES, 0)
    except OSError:  # its cgroup is gone
        return b""
