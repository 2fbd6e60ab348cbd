"""Keeps each affected kubelet's driver connections in use."""

import logging
import math
import zlib
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from typing import NamedTuple

from unstall.kube.errors import ConflictError
from unstall.kube.informer import Informer
from unstall.manager.event_recorder import EventRecorder
from unstall.manager.nodes import LiveNode
from unstall.manager.reconcile import try_all
from unstall.model.errors import ClusterError
from unstall.remedies.dra import coverage
from unstall.remedies.dra.configs import DeviceConfigCache
from unstall.remedies.dra.coverage import CoverageGap, GapReporter
from unstall.remedies.dra.jobs import CanaryClient, CanaryJob, canary_name
from unstall.remedies.dra.metrics import DraMetrics
from unstall.remedies.dra.node_drivers import DriverCache, NodeDriver, is_affected, is_deadlocked
from unstall.remedies.dra.settings import DraControllerSettings

_FIRST_RETRY = 30.0  # seconds
_SPREAD = 0.2  # of the interval
_log = logging.getLogger(__name__)


class _NextCanary(NamedTuple):
    failures: int = 0  # in a row
    due: float = -math.inf  # nothing tells how long a new connection has been idle


class CanarySchedule:
    """When each connection gets its next canary."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._entries: dict[NodeDriver, _NextCanary] = {}

    def track(self, targets: Collection[NodeDriver]) -> None:
        """Schedule just these connections. One that is new, or has come back, is due at once."""
        self._entries = {each: self._entries.get(each, _NextCanary()) for each in targets}

    def due(self, now: float) -> list[NodeDriver]:
        """Return those that are due, the failing ones last so that they starve no others."""
        ready = ((entry, each) for each, entry in self._entries.items() if entry.due <= now)
        return [each for _, each in sorted(ready)]

    def count_failing(self) -> int:
        """Return the number of connections whose last canary failed."""
        return sum(entry.failures > 0 for entry in self._entries.values())

    def record_pass(self, target: NodeDriver, now: float) -> None:
        """Schedule the next canary. Periods differ, so that connections drift apart."""
        share = zlib.crc32("/".join(target).encode()) / 2**32
        self._entries[target] = _NextCanary(0, now + self._interval * (1 - _SPREAD * share))

    def record_failure(self, target: NodeDriver, now: float) -> None:
        """Schedule a retry, with a backoff that grows to the interval."""
        failures = self._entries.get(target, _NextCanary()).failures
        pause = min(_FIRST_RETRY * 2 ** min(failures, 10), self._interval)
        self._entries[target] = _NextCanary(failures + 1, now + pause)


class _RunningCanary(NamedTuple):
    target: NodeDriver
    job: CanaryJob
    since: float


class CanaryReconciler:
    """Sends canaries to the connections at risk, within --dra-max-canaries."""

    def __init__(
        self,
        jobs: CanaryClient,
        job_informer: Informer[CanaryJob],
        drivers: DriverCache,
        configs: DeviceConfigCache,
        settings: DraControllerSettings,
        *,
        events: EventRecorder,
        metrics: DraMetrics,
        clock: Callable[[], float],
        dry_run: bool = False,
    ) -> None:
        self.create_error = ""  # why the last canary could not be created
        self._jobs, self._job_informer = jobs, job_informer
        self._drivers, self._settings = drivers, settings
        self._events, self._metrics, self._clock, self._dry_run = events, metrics, clock, dry_run
        self._configs, self._reporter = configs, GapReporter(events, metrics, clock)
        self._schedule = CanarySchedule(settings.interval)
        self._running: dict[str, _RunningCanary] = {}  # by name
        self._dry_run_logged: set[NodeDriver] = set()
        self._queued: dict[NodeDriver, float] = {}  # since when each has waited for room

    def reconcile(self) -> None:
        """Withdraw unsafe canaries, collect finished ones, and send those that are due."""

        @cache
        def gap_of(driver: str) -> CoverageGap | None:
            return coverage.find_gap(driver, self._settings, self._drivers, self._configs)

        try:
            try_all(self._withdrawals(gap_of))
        finally:  # one that cannot be cleared away must not let the other connections idle
            if self._drivers.is_current() and self._job_informer.is_current:
                self._protect(self._targets(gap_of))

    def _withdrawals(
        self, gap_of: Callable[[str], CoverageGap | None]
    ) -> Iterator[Callable[[], None]]:
        """Yield a withdrawal for each running canary, of any leader, that is no longer allowed."""
        ours = (self._latest(canary.job) for canary in self._running.values())
        jobs = {job.metadata.uid: job for job in (*ours, *self._job_informer.items())}
        for job in () if self._dry_run else jobs.values():
            is_running = not (job.has_ended or job.metadata.deletion_timestamp)
            gap = gap_of(job.target.driver) if is_running else None
            if gap and gap is not coverage.LISTING:
                yield partial(self._withdraw, job, gap)

    def _targets(self, gap_of: Callable[[str], CoverageGap | None]) -> set[NodeDriver]:
        """Return the connections that get canaries, and report the others."""
        exposed = {node.name for node in self._drivers.nodes.items() if self._is_exposed(node)}
        offers = self._drivers.node_drivers()
        at_risk = {each for each in offers if each.node in exposed}
        gaps = {each: gap for each in at_risk if (gap := gap_of(each.driver))}
        targets = at_risk - gaps.keys()
        nodeless = {each.driver for each in offers} - {each.driver for each in offers if each.node}
        gaps |= {
            NodeDriver(node, driver): coverage.NO_NODE for node in exposed for driver in nodeless
        }
        too_early = self._clock() - self._settings.interval
        starved = {each for each, since in self._queued.items() if since <= too_early}
        self._reporter.report(gaps | dict.fromkeys(starved & targets, coverage.QUEUED))
        return targets

    def _protect(self, targets: set[NodeDriver]) -> None:
        self._metrics.connections.set(len(targets))
        if self._dry_run:
            for target in sorted(targets - self._dry_run_logged):
                _log.info("would send canaries", extra=target._asdict())
            self._dry_run_logged = targets
            return
        try:
            try_all(partial(self._finish_if_done, canary) for canary in self._running.values())
        finally:
            self._schedule.track(targets)
            self._send_due()
            self._metrics.failing.set(self._schedule.count_failing())
        if not targets:
            self.create_error = ""

    def _is_exposed(self, node: LiveNode) -> bool:
        """Whether a node needs canaries. Without detection, its condition is stale and ignored."""
        is_stuck = self._settings.detect and is_deadlocked(node)
        return is_affected(node) and node.is_ready and not is_stuck

    def _send_due(self) -> None:
        """Send what fits. An earlier leader's canary takes room until its deadline."""
        present = {job.metadata.name for job in self._job_informer.items()} | self._running.keys()
        room = max(self._settings.max_canaries - len(present), 0)
        now = self._clock()
        due = [each for each in self._schedule.due(now) if canary_name(each) not in present]
        self._queued = {each: self._queued.get(each, now) for each in due[room:]}
        for target in due[:room]:
            try:
                job = self._jobs.start(target)
            except ConflictError:
                continue  # the informer has yet to hear of one
            except ClusterError as error:
                self.create_error = f"cannot create a canary: {error}"
                self._fail(target, str(error))
            else:
                self.create_error = ""
                self._running[job.metadata.name] = _RunningCanary(target, job, self._clock())

    def _latest(self, job: CanaryJob) -> CanaryJob:
        cached = self._job_informer.get(job.metadata.name, self._settings.namespace)
        return cached if cached and cached.metadata.uid == job.metadata.uid else job

    def _withdraw(self, job: CanaryJob, gap: CoverageGap) -> None:
        """Delete a canary. The driver releases its device in any case, and sooner is safer."""
        self._jobs.delete(job)
        self._running.pop(job.metadata.name, None)
        message = f"The canary for DRA driver {job.target.driver} was withdrawn: {gap.why}"
        if gap.reason is coverage.CoverageGapReason.CONFIGURED:
            message += ". If a pod that depends on that has just started here, restart it"
        self._events.warn(job.target.node, "DRACanaryWithdrawn", message)

    def _finish_if_done(self, canary: _RunningCanary) -> None:
        target, job, since = canary.target, self._latest(canary.job), canary.since
        is_late = self._clock() - since >= self._settings.canary_timeout
        if not (job.has_ended or is_late):
            return
        failure = "" if job.holds("Complete") else self._jobs.failure_reason(job)
        self._jobs.delete(job)
        del self._running[job.metadata.name]
        if failure:
            self._fail(target, failure)
        else:
            self._schedule.record_pass(target, since)
            self._metrics.canaries.labels("passed").inc()
            _log.debug("a canary passed", extra=target._asdict())

    def _fail(self, target: NodeDriver, why: str) -> None:
        self._schedule.record_failure(target, self._clock())
        self._metrics.canaries.labels("failed").inc()
        message = f"The canary for DRA driver {target.driver} failed: {why}"
        self._events.warn(target.node, "DRACanaryFailed", message)
