"""The interface of a remedy, and the manager that keeps one's failure from the others."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from time import monotonic, sleep
from typing import Protocol

from prometheus_client import CollectorRegistry, Counter, Gauge

from unstall.kube import retry
from unstall.kube.client import Client
from unstall.manager import reconcile
from unstall.model.errors import UnstallError, describe_error

POLL = 0.1  # seconds. A signal handler may take no lock, so the main thread has to look
_STOP_SECONDS = 8.0
_LASTING = 1.0  # a runnable that has run again for this long counts as working
_log = logging.getLogger(__name__)


class Runnable(Protocol):
    """One remedy's share of a process. The manager gives it a thread."""

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set, through any outage of the API server.

        - If it raises, it is called again after a backoff, and is unready meanwhile.
        - If it returns before `stop`, it is not restarted.
        - Once `stop` is set it must make no more changes, since another process may soon lead. The
          manager waits 8 s for it to return.
        - It is also called again whenever this process regains the Lease. So make workers here, and
          register metrics in the constructor.
        """

    def readiness_error(self) -> str:
        """Return why it cannot work just now, or "" if it can.

        /readyz and /metrics call this from other threads, even before `run`. It must not block.
        """


class WorkerGroup:
    """A `Runnable` that is only its workers. Each run gets new ones, and a client of its own."""

    def __init__(
        self, client: Client, make: Callable[[Client], Sequence[reconcile.Worker]]
    ) -> None:
        self._client, self._make = client, make
        self._workers: Sequence[reconcile.Worker] = ()

    def run(self, stop: threading.Event) -> None:
        with self._client.clone() as client:
            self._workers = self._make(client)
            with reconcile.run_workers(*self._workers):
                stop.wait()

    def readiness_error(self) -> str:
        return reconcile.first_error(self._workers) if self._workers else "starting"


class RunnableManager:
    """Runs each `Runnable` in a thread, restarts those that fail, and reports their readiness."""

    def __init__(self, runnables: Mapping[str, Runnable], registry: CollectorRegistry) -> None:
        self._runnables = runnables
        self._failures: dict[str, Exception] = {}
        self._restarted: dict[str, float] = {}
        self._failed = Counter(
            "unstall_part_failures", "Times that a part stopped.", ["part"], registry=registry
        )
        ready = Gauge(
            "unstall_part_ready", "1 while a part can do its work.", ["part"], registry=registry
        )
        for name in runnables:
            self._failed.labels(name)
            ready.labels(name).set_function(partial(self._is_ready, name))

    def readiness_errors(self) -> dict[str, str]:
        """Return each runnable's readiness error, by name."""
        return {name: self._readiness_error(name) for name in self._runnables}

    def run(self, until: Callable[[], bool]) -> None:
        """Run them all until `until()` is true, and then stop them. It may be called again.

        If all are failing at once, it stops them and raises the first one's error.
        """
        stop = threading.Event()
        self._failures.clear()
        threads = [
            threading.Thread(target=self._supervise, args=(name, stop), name=name, daemon=True)
            for name in self._runnables
        ]
        for thread in threads:
            thread.start()
        try:
            while not until():
                errors = [self._failure(name) for name in self._runnables]
                if all(errors) and errors[0]:
                    raise errors[0]
                sleep(POLL)
        finally:
            stop.set()
            reconcile.join(threads, _STOP_SECONDS)

    def _supervise(self, name: str, stop: threading.Event) -> None:
        for pause in retry.endless_pauses():
            try:
                self._runnables[name].run(stop)
                return
            except Exception as error:
                why, earlier = describe_error(error), self._failure(name)
                if earlier is None or describe_error(earlier) != why:
                    is_bug = not isinstance(error, UnstallError)
                    _log.error("a part failed", extra={"part": name, "error": why}, exc_info=is_bug)
                self._restarted[name], self._failures[name] = float("inf"), error
                self._failed.labels(name).inc()
            if stop.wait(pause):
                return
            self._restarted[name] = monotonic()

    def _failure(self, name: str) -> Exception | None:
        error = self._failures.get(name)
        return error if error and monotonic() - self._restarted[name] < _LASTING else None

    def _readiness_error(self, name: str) -> str:
        error = self._failure(name)
        return describe_error(error) if error else self._runnables[name].readiness_error()

    def _is_ready(self, name: str) -> bool:
        return not self._readiness_error(name)
