"""Reconcile loops, and the threads in which they and their informers run."""

import logging
import random
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Protocol

from unstall.kube import retry
from unstall.model.errors import UnstallError, describe_error

# A thread that waits on a silent server cannot be interrupted, and must not hold up a shutdown.
_STOP_SECONDS = 2.0
_MOST_FAILURES = 10  # beyond which the fault is hardly a node's, and more requests would be a storm
_log = logging.getLogger(__name__)


class Worker(Protocol):
    """Something that needs a thread of its own, such as an informer or a `ReconcileLoop`."""

    name: str
    last_error: str  # why it is failing, or nothing

    def run(self) -> None:
        """Work until `stop`. Failures are retried and shown in `last_error`, not raised."""

    def stop(self) -> None:
        """Make `run` return, without waiting for it. A stopped worker cannot be run again."""


@contextmanager
def run_workers(*workers: Worker) -> Iterator[None]:
    """Run each worker in a thread until the block ends.

    One may outlive the block while it waits for the server, so close their client afterwards.
    """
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
    """Return the error of the first worker that is failing, or ""."""
    return next(filter(None, (each.last_error for each in workers)), "")


def join(threads: list[threading.Thread], seconds: float) -> None:
    """Wait for threads to end, for at most `seconds` in all."""
    deadline = monotonic() + seconds
    for thread in threads:
        if thread.is_alive():
            thread.join(max(deadline - monotonic(), 0))


class ReconcileLoop:
    """A `Worker` that calls `reconcile` at the start, when woken, and when it asked to be.

    `reconcile` is not told what changed. It reads the present state and moves that towards the
    desired one, so it must be safe to repeat. Calls never overlap, and all wakings during one call
    cause a single further call. How it ends decides when that comes:

    - It returns seconds: after that long, like RequeueAfter, or sooner if the loop is woken.
    - It returns None: when the loop is next woken.
    - It raises: after a backoff that grows to 5 s, and that no waking shortens. The error is logged
      once, and stands in `last_error` until a call succeeds.
    """

    def __init__(
        self,
        name: str,
        reconcile: Callable[[], float | None],
        *,
        min_interval: float = 0,
        on_stop: Callable[[], None] = lambda: None,
    ) -> None:
        """`min_interval` is a pause after each success, on top of the seconds returned.

        It turns a burst of wakings into one. `on_stop` runs in the loop's thread, after the last
        call.
        """
        self.name = name
        self.last_error = ""  # why the last reconcile failed
        self._reconcile, self._min_interval, self._on_stop = reconcile, min_interval, on_stop
        self._woken, self._stopped = threading.Event(), threading.Event()

    def wake(self) -> None:
        """Ask for a reconcile. Any thread may, and none waits."""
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
        if describe_error(error) != self.last_error and not self._stopped.is_set():
            self._report(error)
        self.last_error = describe_error(error)

    def _report(self, error: Exception) -> None:
        details = {"task": self.name, "error": describe_error(error)}
        _log.error("a task failed", extra=details, exc_info=not isinstance(error, UnstallError))


def try_all(changes: Iterable[Callable[[], object]]) -> None:
    """Make independent changes, so that one which fails holds up no other.

    They are made in order until one raises an UnstallError, and then at random until ten have. The
    first error is raised at the end. Any other exception is raised at once.
    """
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
