"""The process of an agent, a controller or a guard: its options, its remedies, and running them."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from time import sleep
from typing import Generic, TypeVar

from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, disable_created_metrics

from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.manager import healthz, logs
from unstall.manager.event_recorder import EventRecorder
from unstall.manager.leader_election import LeaderElector
from unstall.manager.reconcile import ReconcileLoop, run_workers, try_all
from unstall.manager.runnable import POLL, Runnable, RunnableManager
from unstall.model.errors import UsageError

S = TypeVar("S")  # the settings of all remedies of one process
Stopped = Callable[[], bool]
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ManagerOptions:
    """The flags that the agent and the controller share."""

    enable: tuple[str, ...]
    connection: Connection
    dry_run: bool = False
    dry_run_remedies: tuple[str, ...] = ()  # those that are a dry run, though others act
    metrics_address: tuple[str, int] | None = None
    log_level: str = "info"
    undo: bool = False

    def is_dry(self, remedy: str) -> bool:
        """Whether this remedy is a dry run."""
        return self.dry_run or remedy in self.dry_run_remedies


@dataclass(frozen=True)
class ManagerContext:
    """What the remedies of a process share."""

    options: ManagerOptions
    client: Client
    events: EventRecorder
    registry: CollectorRegistry

    def for_remedy(self, name: str) -> "ManagerContext":
        """Return it as one remedy sees it, which may be as a dry run."""
        if not self.options.is_dry(name):
            return self
        options = replace(self.options, dry_run=True)
        return replace(self, options=options, events=self.events.without_events())

    def run(self, runnables: Mapping[str, Runnable], stopped: Stopped) -> None:
        """Run the runnables, the endpoints and the sender of Events until `stopped()`."""
        manager = RunnableManager(runnables, self.registry)
        with self._serving(manager.readiness_errors):
            manager.run(stopped)

    def run_elected(
        self, runnables: Mapping[str, Runnable], elector: LeaderElector, stopped: Stopped
    ) -> None:
        """Do as `run`, but the runnables run only in the leader. A standby is ready."""
        manager = RunnableManager(runnables, self.registry)
        loop = ReconcileLoop("election", elector.try_acquire_or_renew, on_stop=elector.release)
        leader = Gauge("unstall_leader", "1 while it holds the Lease.", registry=self.registry)
        leader.set_function(lambda: elector.is_leader)

        def readiness_errors() -> dict[str, str]:
            return {
                "election": loop.last_error,
                **(manager.readiness_errors() if elector.is_leader else {}),
            }

        with self._serving(readiness_errors), run_workers(loop):
            while not stopped():
                if elector.is_leader:
                    _log.info("leading")
                    manager.run(lambda: stopped() or not elector.is_leader)
                    if not stopped():
                        _log.warning("lost the Lease, and stopped all work")
                sleep(POLL)

    @contextmanager
    def _serving(self, readiness_errors: healthz.ReadinessCheck) -> Iterator[None]:
        with ExitStack() as stack:
            if address := self.options.metrics_address:
                stack.enter_context(healthz.serve(address, self.registry, readiness_errors))
            stack.enter_context(run_workers(self.events.sender))
            options = self.options
            details = {"parts": options.enable, "dryRun": options.dry_run}
            _log.info("started", extra=details | {"dryRunRemedies": options.dry_run_remedies})
            yield
        _log.info("stopped")


@contextmanager
def open_context(component: str, options: ManagerOptions) -> Iterator[ManagerContext]:
    """Set up logs, client, metrics and Events. It makes no request, so it works in an outage."""
    with logs.to_stderr(options.log_level), Client(options.connection) as client:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        writer = None if options.dry_run else client
        events = EventRecorder(writer, component=component, registry=registry)
        yield ManagerContext(options, client, events, registry)


@dataclass(frozen=True)
class Remedy(Generic[S]):
    """How to build and undo one of the names after --enable."""

    build: Callable[[ManagerContext, S], Runnable]  # imports it, so one that is off costs nothing
    no_dry_run: str = ""  # why it cannot honour --dry-run, if it cannot
    undo: Callable[[ManagerContext, S], None] | None = None  # takes back all that it has changed


def select_remedies(
    known: Mapping[str, Remedy[S]], options: ManagerOptions
) -> dict[str, Remedy[S]]:
    """Return the enabled remedies. Raises UsageError if the flags do not suit them."""
    offer = f"--enable takes {', '.join(known)}"
    if not options.enable:
        raise UsageError(f"no remedy is enabled: {offer}")
    for name in options.enable:
        if name not in known:
            raise UsageError(f"there is no remedy {name!r}: {offer}")
        if options.is_dry(name) and (why := known[name].no_dry_run):
            raise UsageError(f"{name} has no --dry-run: {why}")
        if options.undo and known[name].undo is None:
            raise UsageError(f"{name} has no --undo: its manual says how to leave it")
    for name in options.dry_run_remedies:
        if name not in options.enable:
            raise UsageError(f"--dry-run-remedies names {name!r}, which --enable does not")
    return {name: known[name] for name in options.enable}


def build_remedies(
    remedies: Mapping[str, Remedy[S]], shared: ManagerContext, plan: S
) -> dict[str, Runnable]:
    """Return the `Runnable` of each remedy, by name."""
    return {name: each.build(shared.for_remedy(name), plan) for name, each in remedies.items()}


def undo_remedies(remedies: Mapping[str, Remedy[S]], shared: ManagerContext, plan: S) -> None:
    """Undo each remedy, and then raise the first failure."""
    with run_workers(shared.events.sender):
        try_all(
            partial(each.undo, shared.for_remedy(name), plan)
            for name, each in remedies.items()
            if each.undo
        )
