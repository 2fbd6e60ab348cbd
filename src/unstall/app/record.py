"""Runs `unstall record`: watches a target, and writes the updates to a recording."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from time import monotonic, sleep
from typing import TYPE_CHECKING

from msgspec.structs import replace

from unstall.kube.background import unless_stopped
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.model.errors import ClusterError, NotFoundError
from unstall.model.phrasing import join_names, pluralize, span_of
from unstall.model.target import Target
from unstall.model.watch import Gap, Update, WatchDenied
from unstall.sources.cluster.plan import watches_for
from unstall.sources.cluster.query import Query
from unstall.sources.recording import Writer
from unstall.sources.recording.format import FLEET_TOO
from unstall.sources.watch import Feed

if TYPE_CHECKING:
    from unstall.app.monitor import Monitor

_POLL_SECONDS = 0.2
_HEARTBEAT_SECONDS = 5.0
_PROGRESS_SECONDS = 60.0

Say = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    """The flags of `unstall record`."""

    path: str
    max_bytes: int
    keep: int
    slow: float
    folder_bytes: float | None = None
    duration: float | None = None
    metrics_address: tuple[str, int] | None = None
    with_fleet: bool = False


def record(
    connection: Connection,
    target: Target,
    options: RecordOptions,
    *,
    say: Say,
    stopped: Callable[[], bool],
) -> None:
    """Record until `stopped` is true or the duration is over. `say` gets each line of progress."""
    log_in = partial(
        Feed, connection, target, queries_for=_choose_queries(target, options.with_fleet)
    )
    feed = unless_stopped(log_in, stopped)
    subject = _describe_target(feed.target, with_fleet=options.with_fleet)
    with ExitStack() as stack:
        writer = Writer(
            options.path,
            max_bytes=options.max_bytes,
            keep=options.keep,
            folder_bytes=options.folder_bytes,
            target=subject,
            cluster=sha256(feed.server.encode()).hexdigest()[:16],
            say=say,
        )
        stack.enter_context(closing(writer))
        monitor = _serve_metrics(stack, feed.target, options, say)
        with ExitStack() as watching:
            limit = options.duration or math.inf
            began = monotonic()
            try:
                unless_stopped(feed.__enter__, stopped)
                began = monotonic()
            except NotFoundError as absence:
                say(f"There is {absence} yet, so waiting for it")
                awaiting = partial(_await_target, connection, feed.target, began + limit, stopped)
                unless_stopped(awaiting, stopped)
                feed = unless_stopped(lambda: log_in().__enter__(), stopped)
            watching.push(feed)
            recorder, deadline = _Recorder(feed, writer, monitor, say), began + limit
            if since := writer.resumed_from:
                say(f"Gap: {options.path} ended at {since:%F %T} UTC, and goes on from now")
            announced = False
            while not stopped() and monotonic() < deadline:
                recorder.step()
                if feed.synced and not announced:
                    say(f"Recording {subject} to {options.path}")
                    announced = True
            up_to_date = not feed.open_gaps()
        recorder.take(0)
        if up_to_date:
            writer.heartbeat(feed.now())
    say(f"Wrote {pluralize(writer.records, 'record')} to {options.path}")


def _choose_queries(
    target: Target, with_fleet: bool = False
) -> Callable[[Client, Target], list[Query]]:
    if target.is_fleet or with_fleet:
        from unstall.fleet import watch

        return watch.queries_for
    return watches_for


def _await_target(
    connection: Connection, target: Target, deadline: float, stopped: Callable[[], bool]
) -> None:
    """Poll until the target exists. If time runs out or it is stopped, raise the last error."""
    with Client(connection) as client:
        while True:
            try:
                _choose_queries(target)(client, target)
                return
            except (NotFoundError, ClusterError):
                if stopped() or monotonic() > deadline:
                    raise
            sleep(_POLL_SECONDS)


class _Recorder:
    """Moves updates from the feed to the writer and the monitor, and writes the heartbeats."""

    def __init__(self, feed: Feed, writer: Writer, monitor: "Monitor | None", say: Say) -> None:
        self._feed = feed
        self._writer = writer
        self._monitor = monitor
        self._say = say
        self._broken: set[str] = set()
        self._heartbeat_at = 0.0
        self._progress_at = monotonic() + _PROGRESS_SECONDS

    def step(self) -> None:
        self.take(_POLL_SECONDS)
        gaps = self._feed.open_gaps()
        self._report_breaks(gaps)
        if not self._feed.synced:
            return
        if self._monitor:
            self._monitor.refresh(self._feed.now(), gaps)
        if monotonic() >= self._heartbeat_at:
            self._heartbeat_at = monotonic() + _HEARTBEAT_SECONDS
            self._write_heartbeat(gaps)
        if monotonic() >= self._progress_at:
            self._progress_at = monotonic() + _PROGRESS_SECONDS
            self._say(f"{pluralize(self._writer.records, 'record')} so far")

    def take(self, timeout: float) -> None:
        updates = self._feed.take(timeout)
        self._writer.write(updates)
        if self._monitor:
            self._monitor.apply(updates)
        for line in filter(None, map(_warning, updates)):
            self._say(line)

    def _write_heartbeat(self, gaps: Sequence[Gap]) -> None:
        """Write a heartbeat, and the open gaps for whoever reads the file before they end."""
        now = self._feed.now()
        # A heartbeat moves the recording's `now`, which must not run ahead of its pods.
        if (
            self._feed.primary_kind not in self._broken
            and self._writer.heartbeat(now)
            and self._monitor
        ):
            self._monitor.metrics.note_heartbeat()
        self._writer.write(replace(gap, time=now) for gap in gaps)

    def _report_breaks(self, gaps: Sequence[Gap]) -> None:
        if lost := [gap for gap in gaps if gap.kind not in self._broken]:
            kinds = join_names(gap.kind for gap in lost)
            self._say(f"Lost the watch on {kinds}, and retrying: {lost[0].why}")
        self._broken = {gap.kind for gap in gaps}


def _serve_metrics(
    stack: ExitStack, target: Target, options: RecordOptions, say: Say
) -> "Monitor | None":
    if options.metrics_address is None:
        return None
    from unstall.app.monitor import Monitor
    from unstall.report.metrics import RecorderMetrics

    metrics, (host, port) = RecorderMetrics(), options.metrics_address
    port = stack.enter_context(metrics.served(host, port))
    say(f"Serving http://{f'[{host}]' if ':' in host else host}:{port}/metrics")
    return Monitor(metrics, target, options.slow)


def _warning(update: Update) -> str:
    if isinstance(update, Gap):
        length = span_of((update.time - update.since).total_seconds(), 0.1)
        return f"Gap of {length} in {update.kind} changes from {update.since:%T} UTC: {update.why}"
    if isinstance(update, WatchDenied):
        return f"Not recording {update.kind} objects: {update.why}"
    return ""


def _describe_target(target: Target, *, with_fleet: bool = False) -> str:
    """Return the target in words. Headers store them and appending compares them: never reword."""
    what = target.ref.type_and_name if target.kind else "pods"
    labels = f" with {target.selector}" if target.selector else ""
    cluster = f" on cluster {target.cluster}" if target.cluster else ""
    fleet = FLEET_TOO if with_fleet and not target.is_fleet else ""
    return f"{what}{labels} in {target.namespace or 'all namespaces'}{cluster}{fleet}"
