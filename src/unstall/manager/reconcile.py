"""A part's threads: loops that take turns, and the way to run several until a block ends."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Protocol

from unstall.kube import retry
from unstall.model.errors import UnstallError, described

# A thread that waits on a silent server cannot be interrupted, and must not hold up a shutdown.
_STOP_SECONDS = 2.0
_log = logging.getLogger(__name__)


class Worker(Protocol):
    name: str
    trouble: str  # why it is failing, or nothing

    def run(self) -> None: ...

    def stop(self) -> None: ...


@contextmanager
def running(*workers: Worker) -> Iterator[None]:
    """Gives each a thread. Close their client afterwards, so that a straggler can do no more."""
    threads = [threading.Thread(target=w.run, name=w.name, daemon=True) for w in workers]
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        for worker in workers:
            worker.stop()
        join(threads, _STOP_SECONDS)


def first_trouble(workers: Iterable[Worker]) -> str:
    return next(filter(None, (each.trouble for each in workers)), "")


def join(threads: list[threading.Thread], seconds: float) -> None:
    deadline = monotonic() + seconds
    for thread in threads:
        if thread.is_alive():
            thread.join(max(deadline - monotonic(), 0))


class ReconcileLoop:
    """Takes a turn when woken, or when the last one said. A failed turn is tried again."""

    def __init__(
        self,
        name: str,
        turn: Callable[[], float | None],
        *,
        rest: float = 0,
        finish: Callable[[], None] = lambda: None,
    ) -> None:
        """`turn` returns the seconds that may pass, or None to sleep until it is woken.

        A `rest` after each turn lets a burst of wakings become one. `finish` follows the last turn.
        """
        self.name = name
        self.trouble = ""  # why the last turn failed
        self._turn, self._rest, self._finish = turn, rest, finish
        self._woken, self._stopped = threading.Event(), threading.Event()

    def wake(self) -> None:
        if not self._woken.is_set():
            self._woken.set()

    def stop(self) -> None:
        self._stopped.set()
        self._woken.set()

    def run(self) -> None:
        pauses = retry.endless_pauses()
        while True:
            self._woken.clear()
            if self._stopped.is_set():
                break
            try:
                wait = self._turn()
            except Exception as error:
                self._fail(error)
                self._stopped.wait(next(pauses))
                continue
            if self.trouble:
                _log.info("working again", extra={"task": self.name})
                self.trouble, pauses = "", retry.endless_pauses()
            if self._rest:
                self._stopped.wait(self._rest)
            self._woken.wait(wait)
        try:
            self._finish()
        except Exception as error:
            self._report(error)

    def _fail(self, error: Exception) -> None:
        if described(error) != self.trouble and not self._stopped.is_set():
            self._report(error)
        self.trouble = described(error)

    def _report(self, error: Exception) -> None:
        details = {"task": self.name, "error": described(error)}
        _log.error("a task failed", extra=details, exc_info=not isinstance(error, UnstallError))
