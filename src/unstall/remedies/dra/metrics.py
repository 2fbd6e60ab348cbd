"""The metrics of the `dra` controller."""

from prometheus_client import CollectorRegistry, Counter, Gauge


class DraMetrics:
    """The `unstall_dra_*` counters and gauges. They outlast a term as the leader."""

    def __init__(self, registry: CollectorRegistry | None = None) -> None:
        def counter(name: str, about: str, *results: str) -> Counter:
            made = Counter(f"unstall_dra_{name}", about, ["result"], registry=registry)
            for result in results:
                made.labels(result)
            return made

        def gauge(name: str, about: str) -> Gauge:
            self._gauges.append(Gauge(f"unstall_dra_{name}", about, registry=registry))
            return self._gauges[-1]

        self._gauges: list[Gauge] = []
        self.canaries = counter("canaries", "Canaries that have ended.", "passed", "failed")
        self.dumps = counter("dumps", "Goroutine dumps.", "clear", "stuck", "unreadable")
        self.connections = gauge("connections", "Pairs of node and driver that get canaries.")
        self.failing = gauge("connections_failing", "Those whose last canary failed.")
        self.unprotected = Gauge(
            "unstall_dra_connections_unprotected",
            "Pairs of node and driver that get no canaries.",
            ["driver", "reason"],
            registry=registry,
        )
        self.deadlocked = gauge("deadlocked_nodes", "Nodes whose condition is True.")
        self.halted = gauge("restarts_halted", "1 while a restarted node has not come back.")

    def clear(self) -> None:
        """Reset the gauges, since a controller that does not lead knows nothing."""
        for each in self._gauges:
            each.set(0)
        self.unprotected.clear()
