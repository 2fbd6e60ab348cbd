"""The controller's part: canaries and detection, each in a thread of its own."""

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
from unstall.remedies.dra.canaries import Canaries
from unstall.remedies.dra.configs import Configs
from unstall.remedies.dra.detection import Detection
from unstall.remedies.dra.jobs import Jobs
from unstall.remedies.dra.metrics import DraMetrics
from unstall.remedies.dra.node_drivers import DriverCache
from unstall.remedies.dra.settings import DraControllerSettings

_PERIOD = 2.0  # seconds
_REST = 0.25  # in which the mirrors hear of our own writes
_log = logging.getLogger(__name__)


def build(shared: ManagerContext, settings: DraControllerSettings) -> Runnable:
    return _Controller(shared, settings)


def undo(shared: ManagerContext, settings: DraControllerSettings) -> None:
    objects, dry_run = TypedClient(shared.client), shared.options.dry_run
    writer = nodes.NodeWriter(shared.client, dry_run=dry_run)
    every, jobs = objects.list(nodes.KIND, nodes.LiveNode).items, Jobs(objects, settings)

    try:
        try_all(partial(node_status.erase, writer, node) for node in every)
    finally:
        for job in jobs.every() if settings.canaries else ():
            if dry_run:
                _log.info("would delete a canary", extra={"job": job.metadata.name})
            else:
                jobs.delete(job)


class _Controller:
    def __init__(self, shared: ManagerContext, settings: DraControllerSettings) -> None:
        self._shared, self._settings, self._metrics = shared, settings, DraMetrics(shared.registry)
        self._term: Term | None = None

    def readiness_error(self) -> str:
        term = self._term
        return term.readiness_error() if term else "starting"

    def run(self, stop: threading.Event) -> None:
        try:
            with self._shared.client.clone() as client:
                dump = partial(goroutine_poller.dump, client)
                term = self._term = Term(client, self._shared, self._settings, self._metrics, dump)
                with run_workers(*term.mirrors, *term.configs.mirrors, *term.loops):
                    stop.wait()
        finally:
            self._term = None
            self._metrics.clear()


class Term:
    """What one time as the leader knows."""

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
        self.survey = DriverCache(client, self._wake, settings.node_selector)
        # Apart from `mirrors`: their failure costs one driver its canaries, and is told as that.
        self.configs = Configs(client, self._wake)
        self.loops: list[ReconcileLoop] = []
        self.mirrors: list[Informer[Any]] = [*self.survey.mirrors]
        self.canaries: Canaries | None = None
        self.detection: Detection | None = None
        if settings.canaries:
            jobs = Jobs(objects, settings)
            self.mirrors.append(seen := jobs.followed(self._wake))
            self.canaries = Canaries(
                jobs,
                seen,
                self.survey,
                self.configs,
                settings,
                events=events,
                metrics=metrics,
                clock=clock,
                dry_run=dry_run,
            )
            self.loops.append(_periodic("canaries", self.canaries.turn))
        if settings.detect:
            self.detection = Detection(
                objects,
                self.survey,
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
            self.loops.append(_periodic("detection", self.detection.turn))

    def readiness_error(self) -> str:
        refusal = self.canaries.refusal if self.canaries else ""
        if trouble := first_error((*self.mirrors, *self.loops)) or refusal:
            return trouble
        return "" if self.survey.is_current() else "the nodes and their devices are not listed yet"

    def _wake(self) -> None:
        for loop in self.loops:
            loop.wake()


def _periodic(name: str, turn: Callable[[], None]) -> ReconcileLoop:
    def timed() -> float:
        turn()
        return _PERIOD

    return ReconcileLoop(name, timed, min_interval=_REST)
