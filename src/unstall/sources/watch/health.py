"""What the failures of one watch amount to: a gap, or a withheld kind."""

from datetime import datetime

from unstall.kube import retry
from unstall.kube.errors import ApiError
from unstall.model.change import Gap, WatchDenied
from unstall.model.errors import UnstallError
from unstall.sources.watch.clock import LATE


class Health:
    def __init__(self, kind: str) -> None:
        self.heard: datetime | None = None  # when the watch was last known to be up to date
        self.why = ""  # it has been out of date since then; empty if it has not
        self.refused = False  # whether the last attempt was
        self._kind = kind
        self._withheld = False
        self._denied_since: datetime | None = None

    def gap(self, now: datetime) -> Gap | None:
        since, why = self.heard, self.why
        return Gap(now, since, self._kind, why) if since and why else None

    def recover(self, now: datetime) -> Gap | None:
        """The watch is up to date. Returns the gap that this ends."""
        gap = self.gap(now)
        self.why, self.heard, self._denied_since = "", now, None
        self.refused = self._withheld = False
        return gap

    def fail(self, error: UnstallError, now: datetime) -> WatchDenied | None:
        expired = isinstance(error, ApiError) and error.code == 410
        # A quiet kind's version ages until it expires. The listing shows if anything was missed.
        if self.heard and (not expired or now - self.heard > LATE):
            self.why = self.why or str(error)
        self.refused = retry.is_refusal(error)
        if self.heard and not self.refused:
            self._denied_since = None
            return None
        self._denied_since = self._denied_since or now
        lasts = (now - self._denied_since).total_seconds() >= retry.LASTING
        sure = lasts or (self.refused and not self.heard)
        if self._withheld or not sure:
            return None
        self._withheld = True
        return WatchDenied(now, self._kind, str(error))
