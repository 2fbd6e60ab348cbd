"""Runs the controller's side of `dra`: canaries and detection, each in a loop of its own."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from unstall.kube.client import Client
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.manager import nodes
from unstall.manager.reconcile import ReconcileLoop, first_error, run_workers, try_all
from unstall.manager.runnable import Runnable
from unstall.manager.service import ManagerContext
from unstall.remedies.dra import goroutine_poller, node_status
from unstall.remedies.dra.canaries import CanaryReconciler
from unstall.remedies.dra.configs import DeviceConfigCache
from unstall.remedies.dra.detection import DeadlockReconciler
from unstall.remedies.dra.jobs import CanaryClient
from unstall.remedies.dra.metrics import DraMetrics
from unstall.remedies.dra.node_drivers import DriverCache
from unstall.remedies.dra.settings import DraControllerSettings

_PERIOD = 2.0  # seconds
_MIN_INTERVAL = 0.25  # in which the informers hear of our own writes
_log = logging.getLogger(__name__)


def build(shared: ManagerContext, settings: DraControllerSettings) -> Runnable:
    """Return the controller's `Runnable`."""
    return _DraController(shared, settings)


def undo(shared: ManagerContext, settings: DraControllerSettings) -> None:
    """Remove the remedy's marks from every node, and delete its canaries."""
    objects, dry_run = TypedClient(shared.client), shared.options.dry_run
    writer = nodes.NodeWriter(shared.client, dry_run=dry_run)
    every, jobs = objects.list(nodes.KIND, nodes.LiveNode).items, CanaryClient(objects, settings)

    try:
        try_all(partial(node_status.remove_marks, writer, node) for node in every)
    finally:
        for job in jobs.list_jobs() if settings.canaries else ():
            if dry_run:
                _log.info("would delete a canary", extra={"job": job.metadata.name})
            else:
                jobs.delete(job)


class _DraController:
    def __init__(self, shared: ManagerContext, settings: DraControllerSettings) -> None:
        self._shared, self._settings, self._metrics = shared, settings, DraMetrics(shared.registry)
        self._workers: DraWorkers | None = None

    def readiness_error(self) -> str:
        workers = self._workers
        return workers.readiness_error() if workers else "starting"

    def run(self, stop: threading.Event) -> None:
        try:
            with self._shared.client.clone() as client:
                dump = partial(goroutine_poller.fetch_dump, client)
                workers = self._workers = DraWorkers(
                    client, self._shared, self._settings, self._metrics, dump
                )
                with run_workers(*workers.informers, *workers.configs.informers, *workers.loops):
                    stop.wait()
        finally:
            self._workers = None
            self._metrics.clear()


class DraWorkers:
    """The informers, loops and state of one term as the leader."""

    def __init__(
        self,
        client: Client,
        shared: ManagerContext,
        settings: DraControllerSettings,
        metrics: DraMetrics,
        dump: Callable[[str], str],
        *,
        clock: Callable[[], float] = time.monotonic,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        objects, events, dry_run = TypedClient(client), shared.events, shared.options.dry_run
        self.drivers = DriverCache(client, self._wake, settings.node_selector)
        # Apart from `informers`: their failure costs one driver its canaries, and is reported so.
        self.configs = DeviceConfigCache(client, self._wake)
        self.loops: list[ReconcileLoop] = []
        self.informers: list[Informer[Any]] = [*self.drivers.informers]
        self.canaries: CanaryReconciler | None = None
        self.detection: DeadlockReconciler | None = None
        if settings.canaries:
            jobs = CanaryClient(objects, settings)
            self.informers.append(job_informer := jobs.informer(self._wake))
            self.canaries = CanaryReconciler(
                jobs,
                job_informer,
                self.drivers,
                self.configs,
                settings,
                events=events,
                metrics=metrics,
                clock=clock,
                dry_run=dry_run,
            )
            self.loops.append(_periodic("canaries", self.canaries.reconcile))
        if settings.detect:
            self.detection = DeadlockReconciler(
                objects,
                self.drivers,
                goroutine_poller.GoroutinePoller(
                    dump, settings.detect_interval, metrics=metrics, clock=clock
                ),
                settings,
                events=events,
                metrics=metrics,
                clock=clock,
                wall_clock=wall_clock,
                dry_run=dry_run,
            )
            self.loops.append(_periodic("detection", self.detection.reconcile))

    def readiness_error(self) -> str:
        """Return why it cannot work just now, or ""."""
        create_error = self.canaries.create_error if self.canaries else ""
        if error := first_error((*self.informers, *self.loops)) or create_error:
            return error
        return "" if self.drivers.is_current() else "the nodes and their devices are not listed yet"

    def _wake(self) -> None:
        for loop in self.loops:
            loop.wake()


def _periodic(name: str, reconcile: Callable[[], None]) -> ReconcileLoop:
    def timed() -> float:
        reconcile()
        return _PERIOD

    return ReconcileLoop(name, timed, min_interval=_MIN_INTERVAL)
