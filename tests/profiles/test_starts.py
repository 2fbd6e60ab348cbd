import pytest

from tests import builders
from tests.builders import NETWORK, ago, condition, ended, event, pod, running
from tests.command import CASES, unstall
from tests.profiles.runs import change, no_room, record, started
from unstall.app import evidence
from unstall.app.explain import explain
from unstall.model.target import Target
from unstall.profiles import ranges
from unstall.profiles.starts import starts_of

INF = float("inf")
DAY = 86400


def only(*items):
    (start,) = starts_of(builders.snapshot(*items), Target(), slow=30)
    return start


def recorded(tmp_path, changes, **options):
    path = record(tmp_path / "run.rec", changes, **options)
    return starts_of(evidence.from_files([str(path)]), Target(), slow=30)


def life(name, age, took, **options):
    return [
        change(age - 0.25, pod(name, age=age, **options)),
        change(age - 0.25 - took, pod(name, age=age, ready_after=round(took), **options)),
    ]


def test_a_slow_start_has_its_stages_and_its_cause():
    start = only(*started("app", pull=50, warm=4))
    assert (start.outcome, start.cause) == ("ready", "image/slow-pull")
    assert start.timeline.seconds_by_stage() == {
        "scheduling": 0,
        "sandbox": 1,
        "image": 50,
        "container": 1,
        "readiness": 4,
    }
    assert (start.sli, start.sli_bound) == (2, "measured")


def test_a_readiness_date_without_events_is_only_a_bound():
    start = only(pod(age=9 * DAY, state=running(9 * DAY - 3), ready_after=8 * DAY))
    assert ranges.of_total(start) == (3, 8 * DAY)
    assert (start.cause, start.sli_bound) == ("", "at-most")


def test_a_pod_that_restarted_long_ago_has_no_usable_times():
    start = only(pod(age=9 * DAY, state=running(DAY), restarts=1, ready_after=8 * DAY))
    assert (start.outcome, start.timeline.total, start.sli) == ("untimed", None, None)


def test_readiness_after_a_restart_is_a_bound_even_with_events():
    _, *events = started("app")
    start = only(pod(state=running(100), restarts=1, ready_after=500), *events)
    assert ranges.of_total(start) == (1, 500)
    assert start.sli == 2


def test_a_completed_job_counts_until_its_container_started():
    _, *events = started("app", pull=40)
    done = {
        "phase": "Succeeded",
        "conditions": [condition("PodScheduled", True, 600), condition("Ready", False, 58)],
    }
    start = only(pod(state=ended(0, "Completed", age=58, ran=500), status=done), *events)
    assert (start.outcome, start.cause) == ("ran", "image/slow-pull")
    assert ranges.of_total(start) == (42, 42)


def test_a_pod_refused_by_its_node_never_finishes():
    refused = {
        "phase": "Failed",
        "reason": "OutOfcpu",
        "message": "Pod was rejected: Node didn't have enough resource: cpu",
        "containerStatuses": [],
    }
    start = only(pod(status=refused))
    assert (start.outcome, ranges.of_total(start)[1]) == ("failed", INF)


def test_a_pod_being_deleted_counts_until_its_deletion_began():
    leaving = {"deletionTimestamp": ago(70), "deletionGracePeriodSeconds": 30}
    start = only(pod(metadata=leaving))
    assert (start.outcome, ranges.of_total(start)) == ("deleted", (500, INF))


@pytest.mark.parametrize(
    ("volume", "counts"),
    [
        ({"emptyDir": {}}, True),
        ({"projected": {"sources": []}}, True),
        ({"hostPath": {"path": "/data"}}, False),
        ({"persistentVolumeClaim": {"claimName": "data"}}, False),
    ],
)
def test_only_stateless_pods_count_towards_the_sli(volume, counts):
    start = only(*started("app", spec={"volumes": [{"name": "v", **volume}]}))
    assert start.sli == (2 if counts else None)


def test_the_sli_leaves_out_a_pod_without_room_but_not_one_stuck_on_its_node():
    assert only(no_room("app")).sli is None
    stuck = only(pod())
    assert (stuck.sli, stuck.sli_bound) == (600, "at-least")


def test_a_recording_counts_each_pod_of_a_name_at_its_own_time(tmp_path):
    first = pod(age=900, metadata={"uid": "first"})
    failure = event(
        "FailedCreatePodSandBox",
        NETWORK + "no IP addresses available in range set: 10.1.0.1-10.1.0.254",
        890,
        uid="first",
    )
    changes = [
        change(899.5, first),
        change(890, failure),
        change(799.5, first, deleted=True),
        *life("app", 700, 2.5),
    ]
    gone, again = recorded(tmp_path, changes)
    assert (gone.outcome, ranges.of_total(gone)) == ("deleted", (100, INF))
    assert gone.cause.startswith("network/ip")
    assert "1m30s ago" in gone.evidence[0]
    assert (again.outcome, again.cause, ranges.of_total(again)) == ("ready", "", (2.5, 2.5))


@pytest.mark.parametrize(("down_for", "blamed"), [(950, True), (100, False)])
def test_a_node_is_blamed_only_for_what_it_was_at_the_time(tmp_path, down_for, blamed):
    down = builders.node() | {"status": {"conditions": [condition("Ready", "Unknown", down_for)]}}
    changes = [
        change(down_for, down),
        change(899.5, pod(age=900)),
        change(800, pod(age=900), deleted=True),
    ]
    (start,) = recorded(tmp_path, changes)
    assert (start.cause == "node/not-ready") is blamed


def test_a_later_loss_of_readiness_is_no_part_of_a_recorded_start(tmp_path):
    later = [
        change(300, pod(age=700, state=running(698))),
        change(200, pod(age=700, state=running(698), ready_after=500)),
    ]
    (start,) = recorded(tmp_path, life("app", 700, 2) + later)
    assert ranges.of_total(start) == (2, 2)


def test_a_start_before_the_recording_is_left_out_and_one_in_a_gap_is_not(tmp_path):
    in_gap = change(500, pod("gap", age=600, ready_after=4), listed=True)
    starts = recorded(tmp_path, [in_gap], listing=[pod("old", age=DAY, ready_after=3)])
    assert [(s.timeline.pod.name, s.outcome) for s in starts] == [
        ("old", "earlier"),
        ("gap", "ready"),
    ]


@pytest.mark.parametrize(
    "target", ["cronjob/backup", "job/backup-29540880", "run", "node/n1", "-lrole=backup"]
)
def test_a_target_may_be_gone_by_the_end_of_a_recording(tmp_path, target):
    options = {"owner": "Job/backup-29540880", "metadata": {"labels": {"role": "backup"}}}
    changes = [
        *life("run", 900, 3, **options),
        change(800, pod("run", **options), deleted=True),
        *life("other", 700, 2, node="n2"),
    ]
    result = unstall("profile", target, "-f", record(tmp_path / "run.rec", changes), "-o", "json")
    assert (result.status, result.json["pods"], result.json["total"]["max"]["seconds"]) == (
        0,
        {"ready": 1},
        3,
    )


@pytest.mark.parametrize(
    "path", sorted(CASES.glob("captured/*/objects.json")), ids=lambda path: path.parent.name
)
def test_stuck_pods_have_the_causes_that_why_gives(path):
    snapshot = evidence.from_files([str(path)])
    report = explain(snapshot)
    starting = {t.pod for t in report.timelines if t.state == "starting"}
    expected = {
        ref: f.cause for f in report.findings if f.active for ref in f.objects if ref in starting
    }
    starts = starts_of(snapshot, Target(), slow=30)
    assert len(starts) == sum(report.pods.values())
    assert {s.timeline.pod: s.cause for s in starts if s.outcome == "stuck"} == expected
