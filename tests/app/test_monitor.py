import pytest

from tests import builders
from tests.sources.recording.updates import at, change, ready_pod, start, synced
from unstall.app.monitor import Monitor
from unstall.model.target import Target
from unstall.model.watch import Gap, Synced, WatchDenied
from unstall.report.metrics import RecorderMetrics


def monitor_of(updates, target=None):
    monitor = Monitor(RecorderMetrics(), target or Target(), slow=30)
    monitor.apply([*synced(0), *updates])
    return monitor


def values(monitor, name):
    samples = (each for family in monitor.metrics.registry.collect() for each in family.samples)
    return {"".join(s.labels.values()): s.value for s in samples if s.name == name and s.value}


def test_only_a_start_that_was_watched_to_its_end_is_observed():
    monitor = monitor_of(
        [
            change(0, ready_pod("listed", -99), listed=True),
            *start("watched", 1),
            change(9, ready_pod("watched", 1), deleted=True),
            *start("abandoned", 10)[:-1],
            change(20, builders.pod("abandoned", age=-10), deleted=True),
        ]
    )
    assert values(monitor, "unstall_pod_start_seconds_count") == {"": 1}
    assert values(monitor, "unstall_pod_start_seconds_sum") == {"": pytest.approx(2.25)}


@pytest.mark.parametrize(
    ("target", "stalled"),
    [
        (Target(), {"scheduling/no-scheduler": 2}),
        (Target(kind="Pod", name="a"), {"scheduling/no-scheduler": 1}),
        (Target(kind="Deployment", name="deleted"), {}),
    ],
)
def test_the_gauge_counts_the_targets_stalled_pods(target, stalled):
    pods = (builders.unscheduled(name=name, spec={"schedulerName": "nobody"}) for name in "ab")
    monitor = monitor_of([change(0, pod, listed=True) for pod in pods], target)
    monitor.refresh(at(1), [])
    assert values(monitor, "unstall_stalled_pods") == stalled


def test_a_broken_watch_shows_as_such_and_not_as_stalls():
    refusals = [WatchDenied(at(1), kind, "no right") for kind in ("Node", "Job")]
    ended = [Synced(at(2), "Job"), Gap(at(3), at(2), "Event", "lost")]
    monitor = monitor_of([*start("a", 1)[:-1], *refusals, *ended])
    monitor.refresh(at(600), [Gap(at(600), at(3), "Pod", "lost")])
    assert values(monitor, "unstall_recorder_blind") == {"Node": 1, "Pod": 1}
    assert values(monitor, "unstall_recorder_gaps_total") == {"Event": 1}
    assert values(monitor, "unstall_stalled_pods") == {}
