from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest
from msgspec.structs import replace

from tests.sources.paste.reading import NOW, WEB, WEB_META, ago
from unstall.model import pod as p
from unstall.model.event import Event
from unstall.model.meta import Condition, ObjectMeta, Origin, Ref
from unstall.model.node import DraStacks, KubeletEvidence, Node, Throttling
from unstall.model.snapshot import Clock, Coverage
from unstall.sources.paste import read_text
from unstall.sources.snapshot_builder import SnapshotBuilder

WHOLE = p.Pod(metadata=replace(WEB_META, uid="new", creation_timestamp=ago(600)))
FAILED = Event(
    WEB, "Failed", "no such host", "Warning", about_uid="new", first=ago(90), last=ago(90)
)
NAMELESS = "Warning Failed 5s kubelet no"
LISTING = "NAME READY STATUS RESTARTS AGE\n"
KLOG = 'E0302 {}.000000 1 kubelet.go:1] "Failed" pod="shop/web-0"'


def collect(*evidence, now=NOW):
    builder = SnapshotBuilder()
    for each in evidence:
        if isinstance(each, str):
            read_text(each, source="", into=builder)
        else:
            builder.add(each)
    return builder.snapshot(now)


def test_lesser_evidence_fills_only_gaps_in_any_order():
    describe = (
        "Name: web-0\nNamespace: shop\nStatus: Pending\nConditions:\n  Type Status\n  Ready False"
    )
    fragment = 'phase: Running\npodIP: 10.1.0.5\nconditions:\n- {type: Ready, status: "False", reason: Why}'
    row = "web-0 0/1 Pending 0 5m 10.9.9.9 n1"
    expected = p.Pod(
        metadata=replace(WEB_META, creation_timestamp=ago(300)),
        origin=Origin.DESCRIBE,
        spec=p.PodSpec("n1"),
        status=p.PodStatus(
            "Pending", pod_ip="10.1.0.5", conditions=(Condition("Ready", "False", "Why"),)
        ),
        listing=p.PodRow("Pending", 0, 1),
    )
    for order in permutations([describe, fragment, row]):
        assert collect(*order).objects == {WEB: expected}
        assert collect(*order, WHOLE).objects == {WEB: WHOLE}


def test_a_container_is_never_in_two_states():
    waiting = "Name: web-0\nContainers:\n  app:\n    State: Waiting\n      Reason: ErrImagePull"
    (pod,) = collect(waiting, "name: app\nstate:\n  running: {}").objects.values()
    assert [s.state for s in pod.statuses] == [p.ContainerState(p.Waiting("ErrImagePull"))]


def test_the_newer_of_two_whole_copies_stays():
    later = replace(WHOLE, status=p.PodStatus(start_time=ago(5)))
    assert collect(WHOLE, later).objects == collect(later, WHOLE).objects == {WEB: later}


def test_an_event_seen_twice_counts_once_at_its_latest():
    repeated = replace(FAILED, count=2, last=ago(5))
    assert collect(FAILED, repeated, FAILED).events == {WEB: [repeated]}
    assert collect(FAILED, "Warning Failed 5s (x2 over 90s) no such\nho\nst").events == {
        WEB: [repeated]
    }


def test_a_row_that_matches_an_earlier_pods_event_is_that_event():
    earlier = replace(FAILED, about_uid="old")
    snapshot = collect(WHOLE, earlier, "90s Warning Failed pod/web-0 no such host")
    assert (snapshot.events, snapshot.events_about(WHOLE)) == ({WEB: [earlier]}, [])


@pytest.mark.parametrize(
    ("rows", "name"),
    [
        ("a-1 0/1 Pending 0 5m", "a-1"),
        ("a-1 1/1 Running 0 5m", ""),  # a warning is not laid to rest with a healthy pod
        ("a-1 1/1 Running 0 5m\nb-1 0/1 Completed 0 5m\nc-1 0/1 Pending 0 5m", "c-1"),
        ("a-1 0/1 Pending 0 5m\nb-1 0/1 Pending 0 5m", ""),
    ],
)
def test_nameless_evidence_joins_the_pod_it_must_belong_to(rows, name):
    for snapshot in (collect(rows, NAMELESS), collect(f"{NAMELESS}\n{rows}")):
        assert list(snapshot.events) == [Ref("Pod", "", name)]
        assert Ref("Pod", "", name) in snapshot.objects


def test_a_paste_settles_its_own_pod_before_other_files_are_asked():
    snapshot = collect(f"a-1 0/1 Pending 0 5m\n{NAMELESS}", "b-1 0/1 Pending 0 5m")
    assert list(snapshot.events) == [Ref("Pod", "", "a-1")]


def test_a_name_in_two_namespaces_joins_neither():
    twin = p.Pod(metadata=ObjectMeta(name="web-0", namespace="other"))
    assert list(collect(WHOLE, twin, "5s Warning Failed pod/web-0 no").events) == [
        Ref("Pod", "", "web-0")
    ]


@pytest.mark.parametrize(
    ("beside", "gone"),
    [
        ([], False),
        ([Coverage("Pod", "shop")], True),
        ([Coverage("Pod", node="n1")], False),
        ([p.Pod(metadata=ObjectMeta(name="api-1", namespace="shop"))], True),
        ([p.Pod(metadata=ObjectMeta(name="api-1", namespace="other"))], False),
        ([f"$ kubectl get pods -n shop\n{LISTING}api-1 1/1 Running 0 5m"], True),
        ([f"$ kubectl get pods -n shop -l app=api\n{LISTING}api-1 1/1 Running 0 5m"], False),
        (["shop api-1 1/1 Running 0 5m"], False),
    ],
)
@pytest.mark.parametrize("event", [FAILED, "shop 5s Warning Failed pod/web-0 no"])
def test_a_pod_that_only_events_name_exists_unless_a_listing_lacks_it(event, beside, gone):
    expected = None if gone else p.Pod(metadata=WEB_META, origin=Origin.MENTION)
    assert collect(event, *beside).objects.get(WEB) == expected


def test_kubelet_evidence_merges_and_goes_to_the_only_node():
    stacks, counters = DraStacks(1), (Throttling(periods=9),)
    evidence = [KubeletEvidence(dra_stacks=stacks), KubeletEvidence(throttling=counters)]
    one, two = Node(metadata=ObjectMeta(name="n1")), Node(metadata=ObjectMeta(name="n2"))
    assert collect(*evidence, one).kubelets == {
        "n1": KubeletEvidence("n1", stacks, throttling=counters)
    }
    assert list(collect(*evidence, one, two).kubelets) == [""]


def test_now_is_given_or_else_the_newest_time():
    assert (collect(FAILED).now, collect(FAILED).clock) == (NOW, Clock.GIVEN)
    snapshot = collect(WHOLE, FAILED, now=None)
    assert (snapshot.now, snapshot.clock) == (ago(90), Clock.NEWEST)


def test_a_deletion_counts_from_the_start_of_its_grace_period():
    meta = replace(WEB_META, deletion_timestamp=NOW, deletion_grace_period_seconds=30)
    assert collect(p.Pod(metadata=meta), now=None).now == ago(30)


@pytest.mark.parametrize(
    "evidence",
    [
        ["Status: Pending\nStart Time: Mon, 02 Mar 2026 11:58:30 +0000\nEvents:\nNormal Scheduled 90s default-scheduler ok"],
        [FAILED, "90s Warning Failed pod/web-0 no such host"],
        [WHOLE, "web-0 0/1 Pending 0 10m"],
        ["Status: Pending\nStart Time: Mon, 02 Mar 2026 11:50:00 +0000", "web-0 0/1 Pending 0 10m"],
    ],
)  # fmt: skip
def test_an_age_beside_a_date_moves_now_later(evidence):
    snapshot = collect(*evidence, now=None)
    assert (snapshot.now, snapshot.clock) == (NOW, Clock.AGES)


@pytest.mark.parametrize(
    ("text", "clock"),
    [
        (NAMELESS, Clock.AGES),
        ("It hangs.", Clock.NEWEST),
        ("State: Terminated\nStarted: Thu, 01 Jan 1970 09:00:00 +0900", Clock.NEWEST),
    ],
)
def test_without_a_date_the_wall_clock_serves(text, clock):
    before = datetime.now(UTC) - timedelta(seconds=1)
    snapshot = collect(text, now=None)
    assert before <= snapshot.now <= datetime.now(UTC)
    assert snapshot.clock == clock


def test_klog_times_never_move_the_clock_or_pass_it():
    text = KLOG.format("20:00:00") + "\n" + KLOG.format("20:00:10")
    snapshot = collect(WHOLE, text, now=None)
    (event,) = snapshot.events[WEB]
    assert (snapshot.now, event.first, event.last) == (ago(600), ago(610), ago(600))


def test_klog_times_cross_a_new_year():
    text = "\n".join(KLOG.replace("0302 {}", stamp) for stamp in ("1231 23:59:50", "0101 00:00:10"))
    (event,) = collect(text, now=datetime(2027, 1, 2, tzinfo=UTC)).events[WEB]
    assert (event.first.year, event.last - event.first) == (2026, timedelta(seconds=20))
