"""The controller's part: canaries and detection, each in a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from unstall.kube.client import Client
from unstall.kube.mirror import Mirror
from unstall.kube.objects import Objects
from unstall.remedies.dra import lookout, marks
from unstall.remedies.dra.canaries import Canaries
from unstall.remedies.dra.configs import Configs
from unstall.remedies.dra.detection import Detection
from unstall.remedies.dra.jobs import Jobs
from unstall.remedies.dra.metrics import Metrics
from unstall.remedies.dra.settings import ControllerSettings
from unstall.remedies.dra.survey import Survey
from unstall.remedies.runtime import nodes
from unstall.remedies.runtime.attempts import try_all
from unstall.remedies.runtime.parts import Part
from unstall.remedies.runtime.service import Service
from unstall.remedies.runtime.threads import Loop, first_trouble, running

_PERIOD = 2.0  # seconds
_REST = 0.25  # in which the mirrors hear of our own writes
_log = logging.getLogger(__name__)


def build(shared: Service, settings: ControllerSettings) -> Part:
    return _Controller(shared, settings)


def undo(shared: Service, settings: ControllerSettings) -> None:
    objects, dry_run = Objects(shared.client), shared.options.dry_run
    writer = nodes.NodeWriter(shared.client, dry_run=dry_run)
    every, jobs = objects.list(nodes.KIND, nodes.LiveNode).items, Jobs(objects, settings)

    try:
        try_all(partial(marks.erase, writer, node) for node in every)
    finally:
        for job in jobs.every() if settings.canaries else ():
            if dry_run:
                _log.info("would delete a canary", extra={"job": job.metadata.name})
            else:
                jobs.delete(job)


class _Controller:
    def __init__(self, shared: Service, settings: ControllerSettings) -> None:
        self._shared, self._settings, self._metrics = shared, settings, Metrics(shared.registry)
        self._term: Term | None = None

    def problem(self) -> str:
        term = self._term
        return term.problem() if term else "starting"

    def run(self, stop: threading.Event) -> None:
        try:
            with self._shared.client.sibling() as client:
                dump = partial(lookout.dump, client)
                term = self._term = Term(client, self._shared, self._settings, self._metrics, dump)
                with running(*term.mirrors, *term.configs.mirrors, *term.loops):
                    stop.wait()
        finally:
            self._term = None
            self._metrics.clear()


class Term:
    """What one time as the leader knows."""

    def __init__(
        self,
        client: Client,
        shared: Service,
        settings: ControllerSettings,
        metrics: Metrics,
        dump: Callable[[str], str],
        *,
        clock: Callable[[], float] = time.monotonic,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        objects, events, dry_run = Objects(client), shared.events, shared.options.dry_run
        self.survey = Survey(client, self._wake, settings.node_selector)
        # Apart from `mirrors`: their failure costs one driver its canaries, and is told as that.
        self.configs = Configs(client, self._wake)
        self.loops: list[Loop] = []
        self.mirrors: list[Mirror[Any]] = [*self.survey.mirrors]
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
                lookout.Lookout(dump, settings.detect_interval, metrics=metrics, clock=clock),
                settings,
                events=events,
                metrics=metrics,
                clock=clock,
                wall_clock=wall_clock,
                dry_run=dry_run,
            )
            self.loops.append(_periodic("detection", self.detection.turn))

    def problem(self) -> str:
        refusal = self.canaries.refusal if self.canaries else ""
        if trouble := first_trouble((*self.mirrors, *self.loops)) or refusal:
            return trouble
        return "" if self.survey.is_current() else "the nodes and their devices are not listed yet"

    def _wake(self) -> None:
        for loop in self.loops:
            loop.wake()


def _periodic(name: str, turn: Callable[[], None]) -> Loop:
    def timed() -> float:
        turn()
        return _PERIOD

    return Loop(name, timed, rest=_REST)
