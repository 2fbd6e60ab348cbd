"""Runs the fast lane's informers, and the loop that passes their events to the reconciler."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from math import inf
from time import monotonic
from typing import Any, NamedTuple

from prometheus_client import CollectorRegistry

from unstall.fleet.fastlane import installation
from unstall.fleet.fastlane.circuit_breaker import CircuitBreaker
from unstall.fleet.fastlane.installation import ControllerDeployment, FleetInstallation, WriteHold
from unstall.fleet.fastlane.match_index import FleetObject, MatchIndex
from unstall.fleet.fastlane.metrics import FastLaneMetrics
from unstall.fleet.fastlane.reconciler import FastLaneReconciler
from unstall.fleet.fastlane.settings import FastLaneSettings
from unstall.fleet.fastlane.version_pin import PinPendingError, VersionPin
from unstall.kube.client import Client
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.manager.event_recorder import EventRecorder, InvolvedObject
from unstall.manager.reconcile import ReconcileLoop, first_error, run_workers
from unstall.model.fleet import Bundle, Cluster, ClusterGroup
from unstall.model.kinds import KINDS

_BUNDLES_PER_PAGE = 40  # a Bundle's contents may take a megabyte
_WATCH_PAUSE = 0.1
_HOLD_RECHECK = 10.0  # seconds. A right that is granted later wakes nobody
_PINNING = "Fleet's image is being checked against the given version"
_log = logging.getLogger(__name__)


class FastLane:
    """The remedy `fleet`, as the manager runs it on the leader."""

    def __init__(
        self,
        client: Client,
        settings: FastLaneSettings,
        *,
        namespace: str,
        events: EventRecorder | None = None,
        registry: CollectorRegistry | None = None,
        clock: Callable[[], float] = monotonic,
    ) -> None:
        """`namespace` is Unstall's own, which holds the circuit breaker and the version pin."""
        self._client, self._settings, self._namespace = client, settings, namespace
        self._events, self._clock = events or EventRecorder(), clock
        self._metrics = FastLaneMetrics(registry)
        self._term: _FastLaneTerm | None = None
        self._metrics.writing.set_function(lambda: bool((term := self._term) and term.is_writing))
        self._metrics.halted.set_function(lambda: bool((term := self._term) and term.is_halted))

    def readiness_error(self) -> str:
        """Return why the fast lane is not ready, or ""."""
        term = self._term
        return term.readiness_error() if term else "not running"

    def run(self, stop: threading.Event) -> None:
        """Run one term as the leader, until `stop` is set."""
        with self._client.clone() as client:
            self._term = term = _FastLaneTerm(
                client, self._settings, self._namespace, self._events, self._metrics, self._clock
            )
            try:
                with run_workers(term.loop, *term.informers, term.pin.informer):
                    stop.wait()
            finally:
                self._term = None
                self._metrics.following.set(0)
                self._metrics.show_hold(None)


class _FleetEvent(NamedTuple):
    obj: FleetObject
    gone: bool
    is_relabelled: bool
    seen_at: float | None  # None if it comes from a listing, and may be old


class _FastLaneTerm:
    """The informers and state of one term as the leader. Nothing is kept from the last."""

    def __init__(
        self,
        client: Client,
        settings: FastLaneSettings,
        namespace: str,
        events: EventRecorder,
        metrics: FastLaneMetrics,
        clock: Callable[[], float],
    ) -> None:
        self._objects, self._settings, self._clock = TypedClient(client), settings, clock
        self._events, self._metrics, self._namespace = events, metrics, namespace
        self.loop = ReconcileLoop("fleet", self._reconcile)
        self._pending: deque[_FleetEvent] = deque()
        self._index = MatchIndex()
        self._reconciler: FastLaneReconciler | None = None
        self._why_idle = "the watches have yet to start"
        self._breaker = (
            CircuitBreaker(self._objects, namespace, self.loop.wake) if settings.write else None
        )
        self.pin = VersionPin(self._objects, namespace, settings.version, self.loop.wake)
        self._controllers = installation.controller_informer(client, settings, self.loop.wake)
        self._bundles = Informer(
            client, KINDS["Bundle"], Bundle, page_size=_BUNDLES_PER_PAGE, on_change=self._on_event
        )
        self.informers: list[Informer[Any]] = [
            self._bundles,
            Informer(client, KINDS["Cluster"], Cluster, on_change=self._on_event),
            Informer(client, KINDS["ClusterGroup"], ClusterGroup, on_change=self._on_event),
            self._controllers,
            *([self._breaker.informer] if self._breaker else []),
        ]

    @property
    def is_halted(self) -> bool:
        return self._breaker is not None and self._breaker.is_set

    @property
    def is_writing(self) -> bool:
        reconciler = self._reconciler
        return reconciler is not None and not (
            self.readiness_error() or reconciler.why_not_writing()
        )

    def readiness_error(self) -> str:
        """Return why it is not ready, or "".

        A hold does not count, or an upgrade of Fleet would fail every later rollout of ours.
        """
        reconciler = self._reconciler
        if trouble := first_error((*self.informers, self.loop)):
            return trouble
        if reconciler is None or self._why_idle or not self._is_current:
            return self._why_idle or "a watch is starting again"
        return (
            reconciler.why_not_writing()
            if self._settings.write and not reconciler.installation.hold
            else ""
        )

    @property
    def _is_current(self) -> bool:
        return all(each.is_current for each in self.informers)

    def _on_event(self, before: FleetObject | None, after: FleetObject | None) -> None:
        if obj := after or before:
            seen_at = self._clock() if self._is_current else None
            is_relabelled = before is not None and before.metadata.labels != obj.metadata.labels
            self._pending.append(_FleetEvent(obj, after is None, is_relabelled, seen_at))
            self.loop.wake()

    def _reconcile(self) -> float | None:
        """Handle the pending events and one due task. Return the seconds until the next run."""
        is_current = self._is_current  # read first, so that _pending has all that was listed
        reconciler = self._current_reconciler() if is_current else None
        while self._pending:
            obj, gone, is_relabelled, seen_at = self._pending.popleft()
            release = reconciler.release if reconciler and seen_at is not None else None
            pairs = self._index.update(obj, gone=gone, release=release)
            if reconciler and seen_at is not None:
                reconciler.enqueue(pairs, seen_at)
            # Fleet rewrites a Cluster's status all the time, which says nothing of any one Bundle.
            if reconciler and (isinstance(obj, Bundle) or is_relabelled):
                reconciler.verify_soon(obj)
        if reconciler is None:
            return None if is_current and self._why_idle != _PINNING else _WATCH_PAUSE
        wait = min(reconciler.step(), _HOLD_RECHECK if reconciler.installation.hold else inf)
        return None if wait == inf else wait

    def _current_reconciler(self) -> FastLaneReconciler | None:
        """Return the reconciler for the release that runs, or None while there can be none.

        It outlasts a restart of Fleet, since it has verifications to finish.
        """
        controller = installation.pick_controller(
            self._controllers.items(), self._settings.fleet_namespace
        )
        try:
            found = installation.identify(controller, self._settings.version, self._confirm)
        except PinPendingError:
            self._why_idle = _PINNING
            return None
        if isinstance(found, str):
            if found != self._why_idle:
                _log.warning("standing back", extra={"why": found})
            self._why_idle = found
            return None
        if self._reconciler is None or self._reconciler.installation != found:
            self._reconciler = FastLaneReconciler(
                self._objects,
                self._index,
                found,
                self._settings,
                bundles=self._bundles.items,
                breaker=None if found.hold else self._breaker,
                events=self._events,
                metrics=self._metrics,
                clock=self._clock,
            )
            self._announce(found, controller)
        self._why_idle = ""
        return self._reconciler

    def _confirm(self, image: str) -> WriteHold | None:
        """Check the version pin. In shadow mode nothing is written, not even the pin."""
        return self.pin.confirm(image) if self._settings.write else None

    def _announce(self, found: FleetInstallation, controller: ControllerDeployment | None) -> None:
        hold, write = found.hold, self._settings.write
        self._metrics.show_hold(hold)
        _log.info("following Fleet", extra={"fleet": found.release, "write": write and not hold})
        if hold is None:
            return
        _log.warning("only shadowing", extra=hold._asdict())
        if write:
            subject = InvolvedObject("v1", "Namespace", self._namespace)
            if controller:
                name, uid = controller.name, controller.metadata.uid
                subject = InvolvedObject("apps/v1", "Deployment", name, controller.namespace, uid)
            message = f"The fast lane only shadows, since {hold.why}"
            self._events.warn_about(subject, "FastLaneShadowing", message)
