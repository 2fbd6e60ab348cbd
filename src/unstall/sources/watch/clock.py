"""The clock that stamps updates with their time of arrival."""

import threading
import time
from datetime import UTC, datetime, timedelta
from functools import partial

# A change that may have waited for longer than this is not dated by its arrival.
LATE = timedelta(seconds=0.5)

_BEAT = timedelta(seconds=0.2)
_MOST_SKEW = timedelta(seconds=2)
_HALF_SECOND = timedelta(seconds=0.5)

# Linux's monotonic clock stands still while the machine sleeps. Its boot-time clock does not.
_BOOT_TIME = getattr(time, "CLOCK_BOOTTIME", None)
_ticks = time.monotonic if _BOOT_TIME is None else partial(time.clock_gettime, _BOOT_TIME)


class ArrivalClock:
    """A UTC clock that ignores changes to the system's, and notices when the process pauses."""

    def __init__(self) -> None:
        self._zero = datetime.now(UTC) - timedelta(seconds=_ticks())
        self._last_beat: datetime | None = None
        self._pause: tuple[datetime, datetime] | None = None  # the latest

    def now(self) -> datetime:
        """Return the present time."""
        return self._zero + timedelta(seconds=_ticks())

    def correct(self, date: datetime) -> None:
        """Adopt the time of a Date header that has just arrived, if ours is over 2 s off."""
        skew = date + _HALF_SECOND - self.now()  # the header drops the fraction
        if abs(skew) > _MOST_SKEW:
            self._zero += skew

    def detect_pauses(self, stopped: threading.Event) -> None:
        """Tick in a thread until `stopped`. A late tick shows a suspended or starved process."""
        self._last_beat = self.now()
        while not stopped.wait(_BEAT.total_seconds()):
            now = self.now()
            if now - self._last_beat > _BEAT + LATE:
                self._pause = (self._last_beat, now)
            self._last_beat = now

    def paused_since(self, now: datetime) -> datetime | None:
        """Return when the process stopped running, if it has only just resumed."""
        beat = self._last_beat
        if beat and now - beat > _BEAT + LATE:  # the asker woke first
            return beat
        pause = self._pause
        return pause[0] if pause and now - pause[1] <= LATE else None
