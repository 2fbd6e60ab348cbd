"""Notices that a quota has come back, or that its cgroup has gone, for one system call a file.

A cgroup file that is kept open reads several times faster than one that is opened by its path.
"""

import os
from collections.abc import Iterable

_MOST = 256  # open files in one set, of a process that may be held to 1,024
_LONGEST = 64


class QuotaWatcher:
    def __init__(self) -> None:
        self._wires: dict[str, list[tuple[int, bytes]]] = {}

    def arm(self, key: str, paths: Iterable[str]) -> bool:
        """False if some file cannot be watched."""
        self.disarm(key)
        room = _MOST - sum(map(len, self._wires.values()))
        wires = self._wires[key] = []
        for path in paths:
            if len(wires) >= room:
                return False
            try:
                file = os.open(path, os.O_RDONLY)
            except OSError:
                return False
            wires.append((file, _read(file)))
        return True

    def disarm(self, key: str) -> None:
        for file, _ in self._wires.pop(key, ()):
            os.close(file)

    def tripped(self) -> set[str]:
        return {
            key
            for key, wires in self._wires.items()
            for file, content in wires
            if _read(file) != content
        }

    def close(self) -> None:
        for key in list(self._wires):
            self.disarm(key)


def _read(file: int) -> bytes:
    try:
        return os.pread(file, _LONGEST, 0)
    except OSError:  # its cgroup is gone
        return b""
