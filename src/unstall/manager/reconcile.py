"""A part's threads: loops that take turns, and the way to run several until a block ends."""

import logging
import random
import threading
from collections import deque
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
    last_error: str  # why it is failing, or nothing

    def run(self) -> None: ...

    def stop(self) -> None: ...


@contextmanager
def run_workers(*workers: Worker) -> Iterator[None]:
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


def first_error(workers: Iterable[Worker]) -> str:
    return next(filter(None, (each.last_error for each in workers)), "")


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
        reconcile: Callable[[], float | None],
        *,
        min_interval: float = 0,
        on_stop: Callable[[], None] = lambda: None,
    ) -> None:
        """`turn` returns the seconds that may pass, or None to sleep until it is woken.

        A `rest` after each turn lets a burst of wakings become one. `finish` follows the last turn.
        """
        self.name = name
        self.last_error = ""  # why the last turn failed
        self._reconcile, self._min_interval, self._on_stop = reconcile, min_interval, on_stop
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
                wait = self._reconcile()
            except Exception as error:
                self._fail(error)
                self._stopped.wait(next(pauses))
                continue
            if self.last_error:
                _log.info("working again", extra={"task": self.name})
                self.last_error, pauses = "", retry.endless_pauses()
            if self._min_interval:
                self._stopped.wait(self._min_interval)
            self._woken.wait(wait)
        try:
            self._on_stop()
        except Exception as error:
            self._report(error)

    def _fail(self, error: Exception) -> None:
        if described(error) != self.last_error and not self._stopped.is_set():
            self._report(error)
        self.last_error = described(error)

    def _report(self, error: Exception) -> None:
        details = {"task": self.name, "error": described(error)}
        _log.error("a task failed", extra=details, exc_info=not isinstance(error, UnstallError))


_MOST_FAILURES = 10  # beyond which the fault is hardly a node's, and more requests would be a storm


def try_all(changes: Iterable[Callable[[], object]]) -> None:
    """Raises the first failure. The order is kept until then."""
    waiting, failures = deque(changes), list[UnstallError]()
    while waiting and len(failures) < _MOST_FAILURES:
        try:
            waiting.popleft()()
        except UnstallError as error:
            if not failures:  # so that the same few cannot keep the rest waiting each time
                waiting = deque(random.sample(list(waiting), len(waiting)))
            failures.append(error)
    if failures:
        raise failures[0]
