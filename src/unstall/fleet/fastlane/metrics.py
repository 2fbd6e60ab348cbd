"""The lane's metrics. No label comes from a cluster."""

from prometheus_client import CollectorRegistry, Counter, Gauge

from unstall.fleet.fastlane.installation import Hold, Reason
from unstall.fleet.fastlane.verify import Outcome


class FastLaneMetrics:
    def __init__(self, registry: CollectorRegistry | None) -> None:
        def counter(name: str, about: str, label: str) -> Counter:
            return Counter(f"unstall_fleet_{name}", about, [label], registry=registry)

        def gauge(name: str, about: str, *labels: str) -> Gauge:
            return Gauge(f"unstall_fleet_{name}", about, labels, registry=registry)

        self.matches = counter("matches", "New matches, by what the lane did.", "action")
        self.left = counter("left", "New matches that were left to Fleet.", "reason")
        self.comparisons = counter("comparisons", "What Fleet made of a match.", "outcome")
        self.writing = gauge("writing", "1 while the lane writes.")
        self.halted = gauge("halted", "1 after a mismatch, until the halt is lifted.")
        self.following = gauge("following", "Matches that are still being compared.")
        self._shadowing = gauge("shadowing", "1 while Fleet's version forbids writing.", "reason")
        for outcome in Outcome:
            self.comparisons.labels(outcome)
        self.show_hold(None)

    def show_hold(self, hold: Hold | None) -> None:
        for reason in Reason:
            self._shadowing.labels(reason).set(hold is not None and hold.reason is reason)
