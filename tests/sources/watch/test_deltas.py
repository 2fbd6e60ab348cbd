import json
import tracemalloc
from datetime import UTC, datetime

import pytest

from unstall.kube.reflector import precedes
from unstall.sources.watch.deltas import DeltaTracker

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def test_memory_follows_live_objects():
    tracker = DeltaTracker("Pod")

    def churn(numbers):
        for number in numbers:
            meta = {"name": f"p{number}", "uid": f"u{number}", "resourceVersion": str(number)}
            for type_ in ("ADDED", "DELETED"):
                line = json.dumps({"type": type_, "object": {"metadata": meta}}).encode()
                tracker.read_line(line, NOW, late_until="")

    churn(range(100))
    tracemalloc.start()
    churn(range(100, 5000))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 100_000
    assert tracker.reconcile([], "5000", NOW) == []


@pytest.mark.parametrize(
    ("version", "other", "expected"),
    [("9", "10", True), ("10", "9", False), ("7", "7", False), ("7", "", False), ("a", "b", False)],
)
def test_versions_are_ordered_as_numbers_or_not_at_all(version, other, expected):
    assert precedes(version, other) is expected
