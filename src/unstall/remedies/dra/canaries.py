"""Keeps each affected kubelet's driver connections in use."""

import logging
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from unstall.kube.errors import ConflictError
from unstall.kube.informer import Informer
from unstall.manager.event_recorder import EventRecorder
from unstall.manager.nodes import LiveNode
from unstall.manager.reconcile import try_all
from unstall.model.errors import ClusterError
from unstall.remedies.dra import coverage, manifests
from unstall.remedies.dra.affected import is_affected, is_marked
from unstall.remedies.dra.canary_schedule import CanarySchedule
from unstall.remedies.dra.configs import Configs
from unstall.remedies.dra.coverage import CoverageGap, GapReporter
from unstall.remedies.dra.jobs import Job, Jobs
from unstall.remedies.dra.metrics import DraMetrics
from unstall.remedies.dra.node_drivers import DriverCache, NodeDriver
from unstall.remedies.dra.settings import DraControllerSettings

_log = logging.getLogger(__name__)


class _Flight(NamedTuple):
    target: NodeDriver
    job: Job
    since: float


class Canaries:
    def __init__(
        self,
        jobs: Jobs,
        seen: Informer[Job],
        survey: DriverCache,
        configs: Configs,
        settings: DraControllerSettings,
        *,
        events: EventRecorder,
        metrics: DraMetrics,
        clock: Callable[[], float],
        dry_run: bool = False,
    ) -> None:
        self.refusal = ""  # why the last canary could not be created
        self._jobs, self._seen, self._survey, self._settings = jobs, seen, survey, settings
        self._events, self._metrics, self._clock, self._dry_run = events, metrics, clock, dry_run
        self._configs, self._reporter = configs, GapReporter(events, metrics, clock)
        self._rota = CanarySchedule(settings.interval)
        self._flights: dict[str, _Flight] = {}  # by name
        self._pretended: set[NodeDriver] = set()
        self._queued: dict[NodeDriver, float] = {}  # since when each has waited for room

    def turn(self) -> None:
        @cache
        def gap_of(driver: str) -> CoverageGap | None:
            return coverage.gap_of(driver, self._settings, self._survey, self._configs)

        try:
            try_all(self._withdrawals(gap_of))
        finally:  # one that cannot be cleared away must not let the other connections idle
            if self._survey.is_current() and self._seen.is_current:
                self._protect(self._targets(gap_of))

    def _withdrawals(
        self, gap_of: Callable[[str], CoverageGap | None]
    ) -> Iterator[Callable[[], None]]:
        """For each running canary that would not be sent now, even if an earlier leader sent it."""
        ours = (self._latest(flight.job) for flight in self._flights.values())
        jobs = {job.metadata.uid: job for job in (*ours, *self._seen.items())}
        for job in () if self._dry_run else jobs.values():
            is_running = not (job.has_ended or job.metadata.deletion_timestamp)
            gap = gap_of(job.target.driver) if is_running else None
            if gap and gap is not coverage.LISTING:
                yield partial(self._withdraw, job, gap)

    def _targets(self, gap_of: Callable[[str], CoverageGap | None]) -> set[NodeDriver]:
        """Returns the connections that get canaries, and reports the others."""
        exposed = {node.name for node in self._survey.nodes.items() if self._is_exposed(node)}
        offers = self._survey.offers()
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
            for target in sorted(targets - self._pretended):
                _log.info("would send canaries", extra=target._asdict())
            self._pretended = targets
            return
        try:
            try_all(partial(self._judge, flight) for flight in self._flights.values())
        finally:
            self._rota.follow(targets)
            self._send_due()
            self._metrics.failing.set(self._rota.failing())
        if not targets:
            self.refusal = ""

    def _is_exposed(self, node: LiveNode) -> bool:
        """Without detection, a condition is left over from an earlier time, and proves nothing."""
        is_deadlocked = self._settings.detect and is_marked(node)
        return is_affected(node) and node.is_ready and not is_deadlocked

    def _send_due(self) -> None:
        """An earlier leader's canary keeps its place until its own deadline clears it away."""
        present = {job.metadata.name for job in self._seen.items()} | self._flights.keys()
        room = max(self._settings.max_canaries - len(present), 0)
        now = self._clock()
        due = [each for each in self._rota.due(now) if manifests.name_of(each) not in present]
        self._queued = {each: self._queued.get(each, now) for each in due[room:]}
        for target in due[:room]:
            try:
                job = self._jobs.start(target)
            except ConflictError:
                continue  # the mirror has yet to hear of one
            except ClusterError as error:
                self.refusal = f"cannot create a canary: {error}"
                self._fail(target, str(error))
            else:
                self.refusal = ""
                self._flights[job.metadata.name] = _Flight(target, job, self._clock())

    def _latest(self, job: Job) -> Job:
        seen = self._seen.get(job.metadata.name, self._settings.namespace)
        return seen if seen and seen.metadata.uid == job.metadata.uid else job

    def _withdraw(self, job: Job, gap: CoverageGap) -> None:
        """The driver releases a canary's device in any case, and the sooner the safer."""
        self._jobs.delete(job)
        self._flights.pop(job.metadata.name, None)
        message = f"The canary for DRA driver {job.target.driver} was withdrawn: {gap.why}"
        if gap.reason is coverage.CoverageGapReason.CONFIGURED:
            message += ". If a pod that depends on that has just started here, restart it"
        self._events.warn(job.target.node, "DRACanaryWithdrawn", message)

    def _judge(self, flight: _Flight) -> None:
        target, job, since = flight.target, self._latest(flight.job), flight.since
        is_late = self._clock() - since >= self._settings.canary_timeout
        if not (job.has_ended or is_late):
            return
        obstacle = "" if job.has("Complete") else self._jobs.obstacle(job)
        self._jobs.delete(job)
        del self._flights[job.metadata.name]
        if obstacle:
            self._fail(target, obstacle)
        else:
            self._rota.passed(target, since)
            self._metrics.canaries.labels("passed").inc()
            _log.debug("a canary passed", extra=target._asdict())

    def _fail(self, target: NodeDriver, why: str) -> None:
        self._rota.failed(target, self._clock())
        self._metrics.canaries.labels("failed").inc()
        message = f"The canary for DRA driver {target.driver} failed: {why}"
        self._events.warn(target.node, "DRACanaryFailed", message)
