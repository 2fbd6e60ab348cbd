"""When each connection gets its next canary."""

import math
import zlib
from collections.abc import Collection
from typing import NamedTuple

from unstall.remedies.dra.node_drivers import NodeDriver

_FIRST_RETRY = 30.0  # seconds
_SPREAD = 0.2  # of the interval


class _Entry(NamedTuple):
    failures: int = 0  # in a row
    due: float = -math.inf  # nothing tells how long a new connection has been idle


class CanarySchedule:
    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._entries: dict[NodeDriver, _Entry] = {}

    def follow(self, targets: Collection[NodeDriver]) -> None:
        """One that leaves and comes back is due at once."""
        self._entries = {each: self._entries.get(each, _Entry()) for each in targets}

    def due(self, now: float) -> list[NodeDriver]:
        """Those that failed come last, so that broken nodes cannot starve the sound ones."""
        ready = ((entry, each) for each, entry in self._entries.items() if entry.due <= now)
        return [each for _, each in sorted(ready)]

    def failing(self) -> int:
        return sum(entry.failures > 0 for entry in self._entries.values())

    def passed(self, target: NodeDriver, now: float) -> None:
        """Each has a period of its own, so those that began together drift apart."""
        share = zlib.crc32("/".join(target).encode()) / 2**32
        self._entries[target] = _Entry(0, now + self._interval * (1 - _SPREAD * share))

    def failed(self, target: NodeDriver, now: float) -> None:
        failures = self._entries.get(target, _Entry()).failures
        pause = min(_FIRST_RETRY * 2 ** min(failures, 10), self._interval)
        self._entries[target] = _Entry(failures + 1, now + pause)
