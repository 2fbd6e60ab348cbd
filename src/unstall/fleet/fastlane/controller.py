"""The controller's part: the watches, and the loop that hands their news to the lane."""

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
from unstall.fleet.fastlane.installation import Controller, Hold, Installation
from unstall.fleet.fastlane.lane import Lane
from unstall.fleet.fastlane.match_index import MatchIndex, Watched
from unstall.fleet.fastlane.metrics import FastLaneMetrics
from unstall.fleet.fastlane.pin import PendingError, Pin
from unstall.fleet.fastlane.settings import FastLaneSettings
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
        """`namespace` is our own, where a halt is kept."""
        self._client, self._settings, self._namespace = client, settings, namespace
        self._events, self._metrics, self._clock = (
            events or EventRecorder(),
            FastLaneMetrics(registry),
            clock,
        )
        self._term: _Term | None = None
        self._metrics.writing.set_function(lambda: bool((term := self._term) and term.is_writing))
        self._metrics.halted.set_function(lambda: bool((term := self._term) and term.is_halted))

    def readiness_error(self) -> str:
        term = self._term
        return term.readiness_error() if term else "not running"

    def run(self, stop: threading.Event) -> None:
        with self._client.clone() as client:
            self._term = term = _Term(
                client, self._settings, self._namespace, self._events, self._metrics, self._clock
            )
            try:
                with run_workers(term.loop, *term.mirrors, term.pin.mirror):
                    stop.wait()
            finally:
                self._term = None
                self._metrics.following.set(0)
                self._metrics.show_hold(None)


class _News(NamedTuple):
    about: Watched
    gone: bool
    is_relabelled: bool
    seen_at: float | None  # None if it comes from a listing, and may be old


class _Term:
    """The threads of one time in the lead. Nothing is remembered from an earlier one."""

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
        self.loop = ReconcileLoop("fleet", self._turn)
        self._news: deque[_News] = deque()
        self._roster = MatchIndex()
        self._lane: Lane | None = None
        self._no_lane_because = "the watches have yet to start"
        self._halt = (
            CircuitBreaker(self._objects, namespace, self.loop.wake) if settings.write else None
        )
        self.pin = Pin(self._objects, namespace, settings.version, self.loop.wake)
        self._fleet = installation.followed(client, settings, self.loop.wake)
        self._bundles = Informer(
            client, KINDS["Bundle"], Bundle, page_size=_BUNDLES_PER_PAGE, on_change=self._hear
        )
        self.mirrors: list[Informer[Any]] = [
            self._bundles,
            Informer(client, KINDS["Cluster"], Cluster, on_change=self._hear),
            Informer(client, KINDS["ClusterGroup"], ClusterGroup, on_change=self._hear),
            self._fleet,
            *([self._halt.mirror] if self._halt else []),
        ]

    @property
    def is_halted(self) -> bool:
        return self._halt is not None and self._halt.is_set

    @property
    def is_writing(self) -> bool:
        lane = self._lane
        return lane is not None and not (self.readiness_error() or lane.why_not_writing())

    def readiness_error(self) -> str:
        """A hold is none, or an upgrade of Fleet would fail every later rollout of ours."""
        lane = self._lane
        if trouble := first_error((*self.mirrors, self.loop)):
            return trouble
        if lane is None or self._no_lane_because or not self._is_current:
            return self._no_lane_because or "a watch is starting again"
        return lane.why_not_writing() if self._settings.write and not lane.installation.hold else ""

    @property
    def _is_current(self) -> bool:
        return all(each.is_current for each in self.mirrors)

    def _hear(self, before: Watched | None, after: Watched | None) -> None:
        if about := after or before:
            seen_at = self._clock() if self._is_current else None
            is_relabelled = before is not None and before.metadata.labels != about.metadata.labels
            self._news.append(_News(about, after is None, is_relabelled, seen_at))
            self.loop.wake()

    def _turn(self) -> float | None:
        is_current = self._is_current  # before the news, which then has all that the listings held
        lane = self._present_lane() if is_current else None
        while self._news:
            about, gone, is_relabelled, seen_at = self._news.popleft()
            release = lane.release if lane and seen_at is not None else None
            pairs = self._roster.learn(about, gone=gone, release=release)
            if lane and seen_at is not None:
                lane.offer(pairs, seen_at)
            # Fleet rewrites a Cluster's status all the time, which says nothing of any one Bundle.
            if lane and (isinstance(about, Bundle) or is_relabelled):
                lane.hurry(about)
        if lane is None:
            return None if is_current and self._no_lane_because != _PINNING else _WATCH_PAUSE
        wait = min(lane.step(), _HOLD_RECHECK if lane.installation.hold else inf)
        return None if wait == inf else wait

    def _present_lane(self) -> Lane | None:
        """A lane outlasts Fleet's restart, since it has comparisons to finish."""
        controller = installation.chosen(self._fleet.items(), self._settings.fleet_namespace)
        try:
            found = installation.examine(controller, self._settings.version, self._confirm)
        except PendingError:
            self._no_lane_because = _PINNING
            return None
        if isinstance(found, str):
            if found != self._no_lane_because:
                _log.warning("standing back", extra={"why": found})
            self._no_lane_because = found
            return None
        if self._lane is None or self._lane.installation != found:
            self._lane = Lane(
                self._objects,
                self._roster,
                found,
                self._settings,
                bundles=self._bundles.items,
                halt=None if found.hold else self._halt,
                events=self._events,
                metrics=self._metrics,
                clock=self._clock,
            )
            self._announce(found, controller)
        self._no_lane_because = ""
        return self._lane

    def _confirm(self, image: str) -> Hold | None:
        """A shadow writes nothing, not even the pin."""
        return self.pin.confirm(image) if self._settings.write else None

    def _announce(self, found: Installation, controller: Controller | None) -> None:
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
