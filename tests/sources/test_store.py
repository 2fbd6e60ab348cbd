from datetime import timedelta

from tests.builders import NOW, ago, event, pod, running
from unstall.app.explain import explain
from unstall.model.watch import Gap, WatchEvent
from unstall.sources.decode import from_builtins
from unstall.sources.store import Store


def at(seconds):
    return NOW + timedelta(seconds=seconds)


def change(seconds, obj, **options):
    (item,) = from_builtins(obj)
    return WatchEvent(at(seconds), item, obj["metadata"]["uid"], **options)


def fed(*updates, keep_history=False):
    store = Store(keep_history=keep_history)
    for update in updates:
        store.apply(update)
    return store


def start(**options):
    """The node's clock is an hour behind, which must not matter."""
    return [
        change(0.25, pod(age=3600) | {"status": {"phase": "Pending"}}, **options),
        change(0.5, pod(age=3600), **options),
        change(2.75, pod(age=3600, state=running(3598)), **options),
        change(4.5, pod(age=3600, state=running(3598), ready_after=4), **options),
    ]


def spans(store):
    (timeline,) = explain(store.snapshot(at(10))).timelines
    return [(str(s.stage), s.duration.seconds, s.duration.precision < 1) for s in timeline.spans]


def test_stages_are_timed_by_arrival():
    assert spans(fed(*start())) == [
        ("scheduling", 0.25, True),
        ("sandbox", 2.25, True),
        ("readiness", 1.75, True),
    ]


def test_what_came_with_a_listing_keeps_the_apis_whole_seconds():
    assert spans(fed(*start(listed=True))) == [
        ("scheduling", 0, False),
        ("sandbox", 2, False),
        ("readiness", 2, False),
    ]


def test_a_start_ends_once():
    store = Store()
    assert [store.apply(update) is not None for update in (*start(), start()[-1])] == [
        False,
        False,
        False,
        True,
        False,
    ]


def test_a_deleted_pod_leaves_nothing_behind_unless_history_is_kept():
    updates = [
        *start()[:2],
        change(1, event("FailedMount", "boom", 1)),
        change(3, pod(), deleted=True),
    ]
    forgotten = fed(*updates).snapshot(at(10))
    kept = fed(*updates, keep_history=True).snapshot(at(10))
    assert (forgotten.objects, forgotten.events, kept.objects) == ({}, {}, {})
    assert [(past.time, past.gone) for past in kept.history] == [(at(3), True)]
    assert len(kept.events) == 1


def test_a_name_that_is_used_again_is_another_pod():
    again = pod(metadata={"uid": "second", "creationTimestamp": ago(0)})
    history = fed(*start(), change(6, again), keep_history=True).snapshot(at(10)).history
    assert [past.pod.metadata.uid for past in history] == ["uid-app", "second"]


def test_the_event_that_explains_a_stuck_pod_outlives_its_expiry():
    error = event("FailedMount", "boom", 1)
    store = fed(*start()[:2], change(1, error), change(5, error, deleted=True))
    assert len(store.snapshot(at(10)).events) == 1


def test_a_gap_is_listed_as_unread():
    (unread,) = fed(Gap(at(9), at(2), "Pod", "the API server was away")).snapshot(at(10)).unread
    assert unread.why == "the API server was away"


def test_the_gaps_of_one_outage_are_listed_once():
    gaps = [
        Gap(at(9), at(2), "Node", "away"),
        Gap(at(8), at(3), "Pod", "away"),
        Gap(at(30), at(20), "Pod", "again"),
    ]
    assert [unread.what.split(" changes")[0] for unread in fed(*gaps).snapshot(at(40)).unread] == [
        "Pod and Node",
        "Pod",
    ]


def test_a_pod_that_enters_the_watch_late_keeps_its_own_dates():
    (pod_seen,) = fed(change(0.5, pod(age=60))).snapshot(at(1)).objects.values()
    assert pod_seen.metadata.creation_timestamp == at(-60)
