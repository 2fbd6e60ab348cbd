"""A recorder's Prometheus metrics. Each label comes from a fixed list, and never from a cluster."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server

from unstall.analysis import catalog
from unstall.model.errors import UsageError
from unstall.model.timeline import Stage, Timeline
from unstall.model.workload import WORKLOAD_KINDS

# 5 s is upstream's objective for a start, and 30 s is where ours count as slow.
_BUCKETS = (0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600)
_KINDS = ("Pod", "Event", "Node", *WORKLOAD_KINDS)


class RecorderMetrics:
    """The metrics of `record`. Every series exists from the start, so `rate` sees it rise."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self._starts = Histogram(
            "unstall_pod_start_seconds",
            "Time from a pod's creation until it was ready, for starts that were watched.",
            buckets=_BUCKETS,
            registry=registry,
        )
        self._stages = Histogram(
            "unstall_pod_stage_seconds",
            "Time that a watched start spent in a stage.",
            ["stage"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self._stalled = Gauge(
            "unstall_stalled_pods", "Pods that a cause holds up now.", ["cause"], registry=registry
        )
        self._gaps = Counter(
            "unstall_recorder_gaps",
            "Ended stretches in which changes to a kind may have been missed.",
            ["kind"],
            registry=registry,
        )
        self._blind = Gauge(
            "unstall_recorder_blind",
            "1 while the watch of a kind is broken or refused.",
            ["kind"],
            registry=registry,
        )
        self._last_update = Gauge(
            "unstall_recorder_last_update_timestamp_seconds",
            "When the latest update arrived from the cluster.",
            registry=registry,
        )
        self._last_heartbeat = Gauge(
            "unstall_recorder_last_heartbeat_timestamp_seconds",
            "When the recording was last known to be up to date and on disk.",
            registry=registry,
        )
        for stage in Stage:
            if stage not in (Stage.SERVICE, Stage.TERMINATION):  # no start spends time there
                self._stages.labels(stage)
        for kind in _KINDS:
            self._gaps.labels(kind)
        self.set_stalled({})
        self.set_blind(())

    def observe_start(self, timeline: Timeline) -> None:
        """Add a finished start to the histograms."""
        if timeline.total:
            self._starts.observe(timeline.total.seconds)
            for stage, seconds in timeline.seconds_by_stage().items():
                self._stages.labels(stage).observe(seconds)

    def set_stalled(self, pods_by_cause: Mapping[str, int]) -> None:
        """Set how many pods each cause holds up. A cause that is left out holds none."""
        for cause in catalog.causes():
            self._stalled.labels(cause).set(pods_by_cause.get(cause, 0))

    def set_blind(self, kinds: Collection[str]) -> None:
        """Mark these kinds' watches as broken or refused, and all others as working."""
        for kind in _KINDS:
            self._blind.labels(kind).set(kind in kinds)

    def count_gap(self, kind: str) -> None:
        """Count an ended stretch in which changes to a kind may have been missed."""
        self._gaps.labels(kind).inc()

    def note_update(self) -> None:
        """Record that an update has just arrived."""
        self._last_update.set_to_current_time()

    def note_heartbeat(self) -> None:
        """Record that the recording is up to date and on disk."""
        self._last_heartbeat.set_to_current_time()

    @contextmanager
    def served(self, host: str, port: int) -> Iterator[int]:
        """Serve the metrics over HTTP, and yield the port. The system chooses it if it is 0."""
        try:
            server, _ = start_http_server(port, host, self.registry)
        except (OSError, UnicodeError) as error:
            why = getattr(error, "strerror", None) or str(error)
            raise UsageError(f"cannot serve metrics on {host}:{port}: {why.lower()}") from None
        try:
            yield server.server_port
        finally:
            server.shutdown()
            server.server_close()
