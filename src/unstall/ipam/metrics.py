"""IPAM's Prometheus metrics. Each label comes from a fixed list, and never from a cluster."""

import collections
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from unstall.ipam.agent.reconciler import AddressReconciler
from unstall.ipam.settings import BootClock

_COMMANDS = ("ADD", "DEL", "CHECK", "GC", "STATUS", "VERSION")
_OUTCOMES = {0: "ok", 11: "try-later", 50: "unavailable", 51: "unavailable"}  # by CNI code
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)
_STATES = ("attached", "ready", "cooling", "quarantined", "contested")


class AgentMetrics(Collector):
    """The agent's metrics. The gauges are absent while `reconciler` returns None."""

    def __init__(
        self,
        registry: CollectorRegistry | None,
        reconciler: Callable[[], AddressReconciler | None],
        clock: BootClock,
    ) -> None:
        self._reconciler, self._clock = reconciler, clock
        self._calls = Counter(
            "unstall_ipam_calls", "CNI calls answered.", ["command", "outcome"], registry=registry
        )
        self._seconds = Histogram(
            "unstall_ipam_add_seconds",
            "Time to answer an ADD.",
            buckets=_BUCKETS,
            registry=registry,
        )
        if registry:
            registry.register(self)
            for outcome in (*_OUTCOMES.values(), "error"):  # so that `rate` sees the first
                self._calls.labels("ADD", outcome)
                self._calls.labels("DEL", outcome)

    def observe(self, command: str, code: int, seconds: float) -> None:
        """Count one answered CNI call, and time it if it is an ADD."""
        known = command if command in _COMMANDS else "other"
        self._calls.labels(known, _OUTCOMES.get(code, "error")).inc()
        if command == "ADD":
            self._seconds.observe(seconds)

    def collect(self) -> Iterator[Metric]:
        """Yield the gauges of the agent's present state, or nothing while it is not running."""
        reconciler = self._reconciler()
        if reconciler is None:
            return
        pool = reconciler.allocator.pool
        with pool.lock:
            ready, cooling = pool.idle()
            states = collections.Counter[str](entry.state for entry in pool.entries.values())
            waiting, until = len(reconciler.allocator.waiting), pool.identity.valid_until
        states.update(ready=len(ready), cooling=len(cooling))
        held = GaugeMetricFamily("unstall_ipam_addresses", "Held by this node.", labels=["state"])
        for state in _STATES:
            held.add_metric([state], states[state])
        yield held
        yield GaugeMetricFamily("unstall_ipam_waiting_adds", "ADDs that await a claim.", waiting)
        yield GaugeMetricFamily(
            "unstall_ipam_valid_seconds",
            "How much longer ADDs would go on without the API server.",
            max(until - self._clock(), 0),
        )
        yield CounterMetricFamily(
            "unstall_ipam_leaks_freed", "Addresses freed without a DEL.", reconciler.leaks.freed
        )


class ControllerMetrics:
    """The controller's metrics. The gauges are zero on a controller that stands by."""

    def __init__(self, registry: CollectorRegistry | None) -> None:
        def gauge(name: str, about: str) -> Gauge:
            return Gauge(f"unstall_ipam_{name}", about, registry=registry)

        self.stranded = gauge("stranded_addresses", "Granted, with no agent to look after them.")
        self.contested = gauge("contested_addresses", "In use on a node that has lost the grant.")
        self.awaited = gauge("awaited_nodes", "Yet to write back lost grants, while claims wait.")
        self.recalls = gauge("recalled_ranges", "Ranges in which no node may keep an idle address.")
        self.releases = gauge("pending_releases", "Holders whose addresses are being taken away.")
        self.reclaimed = Counter(
            "unstall_ipam_reclaimed_addresses", "Freed from released holders.", registry=registry
        )

    def clear(self) -> None:
        """Set the gauges to zero."""
        for gauge in (self.stranded, self.contested, self.awaited, self.recalls, self.releases):
            gauge.set(0)
