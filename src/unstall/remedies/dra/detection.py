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
from unstall.remedies.dra.goroutine_poller import GoroutinePoller
from unstall.remedies.dra.metrics import DraMetrics
from unstall.remedies.dra.node_drivers import DriverCache, is_affected, is_deadlocked
from unstall.remedies.dra.node_status import DeadlockMarker
from unstall.remedies.dra.rolling_restart import RollingRestart
from unstall.remedies.dra.settings import DraControllerSettings

_RELIST_PAUSE = 60.0  # seconds while writes fail, or each retry would list every node


class DeadlockReconciler:
    """The loop behind --dra-detect."""

    def __init__(
        self,
        objects: TypedClient,
        drivers: DriverCache,
        poller: GoroutinePoller,
        settings: DraControllerSettings,
        *,
        events: EventRecorder,
        metrics: DraMetrics,
        clock: Callable[[], float],
        wall_clock: Callable[[], float],
        dry_run: bool = False,
    ) -> None:
        self._objects, self._drivers, self._poller = objects, drivers, poller
        self._settings, self._metrics, self._dry_run = settings, metrics, dry_run
        self._clock, self._listed_at = clock, -math.inf
        self._failure = ""  # of the last reconcile
        writer = NodeWriter(objects.client, dry_run=dry_run)
        self._marker = DeadlockMarker(writer, settings, events)
        self._restarts = RollingRestart(
            writer, poller, events, wall_clock=wall_clock, dry_run=dry_run
        )

    def reconcile(self) -> None:
        """Take the dumps that are due, and update conditions, taints and the restart lock."""
        if not self._drivers.is_current():
            return
        with_drivers = {offer.node for offer in self._drivers.node_drivers()}
        self._poller.poll_due(list(filter(is_affected, self._drivers.nodes.items())), with_drivers)
        if not self._drivers.is_current():  # dumps take a while
            return
        known = self._drivers.nodes.items()
        self._metrics.deadlocked.set(sum(map(is_deadlocked, known)))
        found, relist = list(filter(self._is_stuck, known)), cache(self._relist)
        steps = [
            partial(try_all, [partial(self._update, node, with_drivers) for node in known]),
            partial(self._marker.taint, found, known, relist),
            partial(self._advance, found, known, relist),
        ]
        try:
            try_all(steps)
        except UnstallError as error:
            self._failure = str(error)
            raise
        self._failure = ""

    def _update(self, node: LiveNode, with_drivers: Collection[str]) -> None:
        self._marker.update(node, self._poller.history(node), has_driver=node.name in with_drivers)

    def _advance(
        self, found: list[LiveNode], known: list[LiveNode], relist: Callable[[], list[LiveNode]]
    ) -> None:
        if self._settings.restarts:
            self._restarts.advance(found, known, relist)
            self._metrics.halted.set(bool(self._restarts.overdue))

    def _is_stuck(self, node: LiveNode) -> bool:
        history = self._poller.history(node)
        return is_affected(node) and history is not None and history.is_repeated("stuck")

    def _relist(self) -> list[LiveNode]:
        if self._dry_run:  # it has written nothing for the informer to miss
            return self._drivers.nodes.items()
        if self._failure and self._clock() - self._listed_at < _RELIST_PAUSE:
            raise UnstallError(self._failure)
        self._listed_at = self._clock()
        return self._objects.list(nodes.KIND, LiveNode).items
