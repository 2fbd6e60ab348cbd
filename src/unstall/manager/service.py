"""One process of parts, from its first log line to its last."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from time import sleep

from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, disable_created_metrics

from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.manager import healthz, logs
from unstall.manager.event_recorder import EventRecorder
from unstall.manager.leader_election import LeaderElector
from unstall.manager.reconcile import ReconcileLoop, running
from unstall.manager.runnable import POLL, Manager, Runnable

Stopped = Callable[[], bool]
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the agent and the controller are both told."""

    enable: tuple[str, ...]
    connection: Connection
    dry_run: bool = False
    dry_run_remedies: tuple[str, ...] = ()  # those that are a dry run, though others act
    metrics_address: tuple[str, int] | None = None
    log_level: str = "info"
    undo: bool = False

    def is_dry(self, remedy: str) -> bool:
        return self.dry_run or remedy in self.dry_run_remedies


@dataclass(frozen=True)
class Service:
    """What the parts of a process share."""

    options: Options
    client: Client
    events: EventRecorder
    registry: CollectorRegistry

    def for_remedy(self, name: str) -> "Service":
        """Return it as one remedy sees it, which may be as a dry run."""
        if not self.options.is_dry(name):
            return self
        options = replace(self.options, dry_run=True)
        return replace(self, options=options, events=self.events.unwritten())

    def run(self, parts: Mapping[str, Runnable], stopped: Stopped) -> None:
        supervisor = Manager(parts, self.registry)
        with self._serving(supervisor.problems):
            supervisor.run(stopped)

    def run_elected(
        self, parts: Mapping[str, Runnable], election: LeaderElector, stopped: Stopped
    ) -> None:
        """The parts run only while this process leads. One that stands by is ready."""
        supervisor = Manager(parts, self.registry)
        campaign = ReconcileLoop("election", election.turn, finish=election.resign)
        leader = Gauge("unstall_leader", "1 while it holds the Lease.", registry=self.registry)
        leader.set_function(lambda: election.leads)

        def problems() -> dict[str, str]:
            return {
                "election": campaign.trouble,
                **(supervisor.problems() if election.leads else {}),
            }

        with self._serving(problems), running(campaign):
            while not stopped():
                if election.leads:
                    _log.info("leading")
                    supervisor.run(lambda: stopped() or not election.leads)
                    if not stopped():
                        _log.warning("lost the Lease, and stopped all work")
                sleep(POLL)

    @contextmanager
    def _serving(self, problems: healthz.Problems) -> Iterator[None]:
        with ExitStack() as stack:
            if address := self.options.metrics_address:
                stack.enter_context(healthz.served(address, self.registry, problems))
            stack.enter_context(running(self.events.sender))
            options = self.options
            details = {"parts": options.enable, "dryRun": options.dry_run}
            _log.info("started", extra=details | {"dryRunRemedies": options.dry_run_remedies})
            yield
        _log.info("stopped")


@contextmanager
def opened(component: str, options: Options) -> Iterator[Service]:
    """It makes no request, so a process starts while the API server is down."""
    with logs.to_stderr(options.log_level), Client(options.connection) as client:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        writer = None if options.dry_run else client
        events = EventRecorder(writer, component=component, registry=registry)
        yield Service(options, client, events, registry)
