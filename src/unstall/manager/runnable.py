"""What a remedy must offer, and the supervision that keeps one's failure from the others."""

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
from unstall.model.errors import UnstallError, described

POLL = 0.1  # seconds. A signal handler may take no lock, so the main thread has to look
_STOP_SECONDS = 8.0
_LASTING = 1.0  # a part that has run again for this long counts as working
_log = logging.getLogger(__name__)


class Runnable(Protocol):
    def run(self, stop: threading.Event) -> None:
        """Works until `stop`, through any outage. It may be run again, even after it raised."""

    def readiness_error(self) -> str:
        """Why it cannot do its work just now, or nothing. Any thread may ask, and none waits."""


class WorkerGroup:
    """A part that is no more than its workers. Each run gets new ones, and a client of its own."""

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
    def __init__(self, parts: Mapping[str, Runnable], registry: CollectorRegistry) -> None:
        self._parts = parts
        self._failures: dict[str, Exception] = {}
        self._restarted: dict[str, float] = {}
        self._failed = Counter(
            "unstall_part_failures", "Times that a part stopped.", ["part"], registry=registry
        )
        ready = Gauge(
            "unstall_part_ready", "1 while a part can do its work.", ["part"], registry=registry
        )
        for name in parts:
            self._failed.labels(name)
            ready.labels(name).set_function(partial(self._is_ready, name))

    def readiness_errors(self) -> dict[str, str]:
        """By part. Empty for one that is ready."""
        return {name: self._problem(name) for name in self._parts}

    def run(self, until: Callable[[], bool]) -> None:
        """Restarts a part that fails. If all are down at once, it raises the first one's error."""
        stop = threading.Event()
        self._failures.clear()
        keepers = [
            threading.Thread(target=self._keep_up, args=(name, stop), name=name, daemon=True)
            for name in self._parts
        ]
        for thread in keepers:
            thread.start()
        try:
            while not until():
                errors = [self._failure(name) for name in self._parts]
                if all(errors) and errors[0]:
                    raise errors[0]
                sleep(POLL)
        finally:
            stop.set()
            reconcile.join(keepers, _STOP_SECONDS)

    def _keep_up(self, name: str, stop: threading.Event) -> None:
        for pause in retry.endless_pauses():
            try:
                self._parts[name].run(stop)
                return
            except Exception as error:
                why, earlier = described(error), self._failure(name)
                if earlier is None or described(earlier) != why:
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

    def _problem(self, name: str) -> str:
        error = self._failure(name)
        return described(error) if error else self._parts[name].readiness_error()

    def _is_ready(self, name: str) -> bool:
        return not self._problem(name)
