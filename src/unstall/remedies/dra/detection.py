"""Finds deadlocks that have formed, marks their nodes and, if asked to, has them restarted."""

import math
from collections.abc import Callable, Collection
from functools import cache, partial

from unstall.kube.typed_client import TypedClient
from unstall.manager import nodes
from unstall.manager.event_recorder import EventRecorder
from unstall.manager.nodes import LiveNode, NodeWriter
from unstall.manager.reconcile import try_all
from unstall.model.errors import UnstallError
from unstall.remedies.dra.affected import is_affected, is_marked
from unstall.remedies.dra.goroutine_poller import GoroutinePoller
from unstall.remedies.dra.metrics import DraMetrics
from unstall.remedies.dra.node_drivers import DriverCache
from unstall.remedies.dra.node_status import Marks
from unstall.remedies.dra.rolling_restart import RollingRestart
from unstall.remedies.dra.settings import DraControllerSettings

_RELIST_PAUSE = 60.0  # seconds while writes fail, or each retry would list every node


class Detection:
    def __init__(
        self,
        objects: TypedClient,
        survey: DriverCache,
        lookout: GoroutinePoller,
        settings: DraControllerSettings,
        *,
        events: EventRecorder,
        metrics: DraMetrics,
        clock: Callable[[], float],
        wall_clock: Callable[[], float],
        dry_run: bool = False,
    ) -> None:
        self._objects, self._survey, self._lookout = objects, survey, lookout
        self._settings, self._metrics, self._dry_run = settings, metrics, dry_run
        self._clock, self._listed_at = clock, -math.inf
        self._failure = ""  # of the last turn
        writer = NodeWriter(objects.client, dry_run=dry_run)
        self._marks = Marks(writer, settings, events)
        self._roll = RollingRestart(writer, lookout, events, wall_clock=wall_clock, dry_run=dry_run)

    def turn(self) -> None:
        if not self._survey.is_current():
            return
        with_drivers = {offer.node for offer in self._survey.offers()}
        self._lookout.sweep(list(filter(is_affected, self._survey.nodes.items())), with_drivers)
        if not self._survey.is_current():  # dumps take a while
            return
        known = self._survey.nodes.items()
        self._metrics.deadlocked.set(sum(map(is_marked, known)))
        found, afresh = list(filter(self._is_stuck, known)), cache(self._afresh)
        steps = [
            partial(try_all, [partial(self._update, node, with_drivers) for node in known]),
            partial(self._marks.taint, found, known, afresh),
            partial(self._advance, found, known, afresh),
        ]
        try:
            try_all(steps)
        except UnstallError as error:
            self._failure = str(error)
            raise
        self._failure = ""

    def _update(self, node: LiveNode, with_drivers: Collection[str]) -> None:
        self._marks.update(node, self._lookout.streak(node), has_driver=node.name in with_drivers)

    def _advance(
        self, found: list[LiveNode], known: list[LiveNode], afresh: Callable[[], list[LiveNode]]
    ) -> None:
        if self._settings.restarts:
            self._roll.advance(found, known, afresh)
            self._metrics.halted.set(bool(self._roll.overdue))

    def _is_stuck(self, node: LiveNode) -> bool:
        streak = self._lookout.streak(node)
        return is_affected(node) and streak is not None and streak.is_repeated("stuck")

    def _afresh(self) -> list[LiveNode]:
        if self._dry_run:  # it has written nothing for the mirror to miss
            return self._survey.nodes.items()
        if self._failure and self._clock() - self._listed_at < _RELIST_PAUSE:
            raise UnstallError(self._failure)
        self._listed_at = self._clock()
        return self._objects.list(nodes.KIND, LiveNode).items
