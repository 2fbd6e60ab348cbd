"""The fast lane's Prometheus metrics. No label comes from a cluster."""

from prometheus_client import CollectorRegistry, Counter, Gauge

from unstall.fleet.fastlane.installation import HoldReason, WriteHold
from unstall.fleet.fastlane.verify import VerifyOutcome


class FastLaneMetrics:
    """The `unstall_fleet_*` counters and gauges."""

    def __init__(self, registry: CollectorRegistry | None) -> None:
        def counter(name: str, help_text: str, label: str) -> Counter:
            return Counter(f"unstall_fleet_{name}", help_text, [label], registry=registry)

        def gauge(name: str, help_text: str, *labels: str) -> Gauge:
            return Gauge(f"unstall_fleet_{name}", help_text, labels, registry=registry)

        self.matches = counter("matches", "New matches, by what the lane did.", "action")
        self.left = counter("left", "New matches that were left to Fleet.", "reason")
        self.comparisons = counter("comparisons", "What Fleet made of a match.", "outcome")
        self.writing = gauge("writing", "1 while the lane writes.")
        self.halted = gauge("halted", "1 after a mismatch, until the halt is lifted.")
        self.following = gauge("following", "Matches that are still being compared.")
        self._shadowing = gauge("shadowing", "1 while Fleet's version forbids writing.", "reason")
        for outcome in VerifyOutcome:
            self.comparisons.labels(outcome)
        self.show_hold(None)

    def show_hold(self, hold: WriteHold | None) -> None:
        """Set the `shadowing` gauge for the hold's reason, and clear it for the others."""
        for reason in HoldReason:
            self._shadowing.labels(reason).set(hold is not None and hold.reason is reason)
