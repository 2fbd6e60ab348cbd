"""The one retry policy."""

import random
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from unstall.kube.errors import ApiError, ConflictError

T = TypeVar("T")

# A server that has just started refuses everyone until it has read the roles, and a sick one may
# accept each watch and then drop it. So neither counts until it has lasted for this many seconds.
LASTING = 30.0
REFUSED_PAUSE = 30.0  # at most, between attempts at a watch that is refused for good

_RETRIES = 5
_FIRST_PAUSE = 0.1  # seconds, doubling
_MAX_TOTAL_PAUSE = 30.0  # seconds of pauses for one request
_LONGEST_PAUSE = 5.0  # of a watch, which never gives up
_LONGEST_ASKED_PAUSE = 60.0  # of a watch


def is_transient(status: int) -> bool:
    """Whether a request that got this HTTP status is worth repeating."""
    return status == 429 or status >= 500


def is_refusal(error: Exception) -> bool:
    """Whether the server forbids the request, or does not serve it."""
    return isinstance(error, ApiError) and error.code in (403, 404, 405)


def parse_retry_after(retry_after: str) -> float:
    """Return Retry-After in seconds, or 0. Kubernetes never sends the date that HTTP allows."""
    return float(retry_after) if retry_after.isdecimal() else 0.0


def endless_pauses() -> Iterator[float]:
    """Yield growing pauses, jittered so that clients do not all return together."""
    pause = _FIRST_PAUSE
    while True:
        yield pause * random.uniform(0.5, 1.0)
        pause = min(2 * pause, _LONGEST_PAUSE)


def on_conflict(attempt: Callable[[], T], *, attempts: int, failure: Callable[[], Exception]) -> T:
    """Repeat a compare-and-swap, which must read afresh each time, and at last raise `failure`.

    There is no pause, since a conflict means that another writer got through. Any other error ends
    it, since the write may have been made.
    """
    for _ in range(attempts):
        with suppress(ConflictError):
            return attempt()
    raise failure()


@dataclass
class Backoff:
    """The pauses between the attempts at one request."""

    retries: int = 0
    paused: float = 0.0

    def next_pause(self, retry_after: str = "") -> float | None:
        """Return the seconds to wait, at least as many as the server asks, or None to give up."""
        pause = max(parse_retry_after(retry_after), _FIRST_PAUSE * 2.0**self.retries)
        self.retries += 1
        self.paused += pause
        return pause if self.retries <= _RETRIES and self.paused <= _MAX_TOTAL_PAUSE else None


class WatchBackoff:
    """The pauses between the attempts at one watch. `now` is in seconds, by any steady clock."""

    def __init__(self, *, optional: bool = False) -> None:
        """An `optional` watch believes a refusal at once, unless it has ever been served."""
        self._patient = not optional
        self._pauses = endless_pauses()
        self._working_since: float | None = None
        self._refused_since: float | None = None

    def opened(self, now: float) -> None:
        """Record that the server has accepted the watch."""
        self._patient, self._refused_since = True, None
        if self._working_since is None:
            self._working_since = now

    def next_pause(self, error: Exception, now: float) -> float:
        """Return the seconds to wait after a failure: many, once a refusal has lasted."""
        if self._working_since is not None and now - self._working_since > LASTING:
            self._pauses = endless_pauses()
        self._working_since = None
        if not is_refusal(error):
            self._refused_since = None
        elif self._refused_since is None:
            self._refused_since = now
        since = self._refused_since
        if since is not None and (now - since >= LASTING or not self._patient):
            return REFUSED_PAUSE * random.uniform(0.5, 1.0)
        asked = parse_retry_after(error.retry_after) if isinstance(error, ApiError) else 0.0
        return max(min(asked, _LONGEST_ASKED_PAUSE), next(self._pauses))
