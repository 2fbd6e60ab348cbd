import pytest

from tests.builders import (
    IMAGE,
    ago,
    ended,
    event,
    finding,
    pod,
    report,
    running,
    snapshot,
    status_of,
    thing,
    verdicts,
    waiting,
)
from tests.command import why
from unstall.app.explain import explain
from unstall.model.target import Target

SIDECAR = ["termination/sidecar-running likely"]
HOUR = 3600


def half_done(*others, since=300, **container):
    """A Job's pod whose container `app` has finished, while the others run."""
    containers = [{"name": "app"}, *({"name": n, "image": IMAGE, **container} for n in others)]
    statuses = [status_of(ended(0, "Completed", age=since, ran=HOUR - since))]
    statuses += [status_of(running(HOUR), name, ready=True) for name in others]
    return pod(
        age=HOUR,
        owner="Job/report",
        spec={"restartPolicy": "Never", "containers": containers},
        status={"phase": "Running", "containerStatuses": statuses},
    )


def job_of(*names):
    template = {"spec": {"containers": [{"name": name} for name in names]}}
    return thing("Job", "report", spec={"template": template}, status={"active": 1})


def test_a_known_sidecar_keeps_a_job_alive():
    found = finding(half_done("istio-proxy"), job_of("app", "istio-proxy"))
    assert (found.cause, found.duration.seconds) == ("termination/sidecar-running", 300)
    assert "app has finished, and the sidecar istio-proxy" in found.summary
    assert "quitquitquit" in found.fix[0].command


def test_a_sidecar_is_known_by_its_image_or_by_being_injected():
    assert verdicts(half_done("db", image="gcr.example/x/cloud-sql-proxy:2.8")) == SIDECAR
    assert verdicts(half_done("docker", image="docker:27-dind")) == SIDECAR
    assert verdicts(half_done("agent"), job_of("app")) == SIDECAR


def test_a_container_that_may_be_at_work_is_no_sidecar():
    assert verdicts(half_done("upload"), job_of("app", "upload")) == []
    assert verdicts(half_done("upload", "istio-proxy"), job_of("app", "upload")) == []


def test_a_sidecar_is_given_time_to_exit():
    assert verdicts(half_done("istio-proxy", since=5)) == []


def test_a_sidecar_that_has_finished_is_not_the_work():
    made = half_done("istio-proxy")
    made["status"]["containerStatuses"][0]["name"] = "vault-agent"
    assert verdicts(made) == []


def test_an_unknown_server_is_suspected_after_a_while():
    serves = {"ports": [{"containerPort": 6379}], "readinessProbe": {"tcpSocket": {"port": 6379}}}
    assert verdicts(half_done("cache", **serves)) == []
    assert verdicts(half_done("cache", since=900, **serves)) == [
        "termination/sidecar-running possible"
    ]


def test_a_described_pod_needs_no_clock():
    text = (
        "Name:  report-x7k2p\nStatus:  Running\nControlled By:  Job/report\nContainers:\n"
        "  app:\n    State:  Terminated\n      Reason:  Completed\n      Exit Code:  0\n"
        "      Finished:  Mon, 02 Mar 2026 11:00:00 +0000\n    Ready:  False\n"
        "  linkerd-proxy:\n    State:  Running\n    Ready:  True\n"
    )
    other = "\nNAME  COMPLETIONS  DURATION  AGE\nreport  0/1  3h  3h\nold  1/1  5s  9d\n"
    for paste in (text, text + other):
        result = why("-f", "-", stdin=paste.encode())
        assert (result.causes, result.status) == (["termination/sidecar-running"], 1)
    assert why("-f", "-", stdin=text.replace("linkerd-proxy", "upload").encode()).causes == []


def test_a_row_that_is_part_done_is_a_lead():
    assert verdicts("report-x7k2p 1/2 NotReady 0 3h\n") == ["termination/sidecar-running possible"]
    assert verdicts("web-6d4f8b7c9d-x7k2p 1/2 NotReady 0 3h\n") == ["unknown possible"]


def schedule(age, *earlier, every="*/10 * * * *", **spec):
    """A CronJob whose active run has this age, and whose earlier ones took so many seconds."""
    status = {"active": [{"name": "backup-1"}], "lastScheduleTime": ago(age)}
    spec = {"schedule": every, "concurrencyPolicy": "Forbid", **spec}
    owned = {"owner": "CronJob/backup"}
    past = 9 * 24 * HOUR
    return [
        thing("CronJob", "backup", age=past, spec=spec, status=status),
        thing("Job", "backup-1", age=age, status={"active": 1}, **owned),
        *(
            thing(
                "Job", f"old-{took}", age=past, status={"completionTime": ago(past - took)}, **owned
            )
            for took in earlier
        ),
    ]


def working(age):
    return pod(age=age, ready_after=2, owner="Job/backup-1")


def test_a_run_far_longer_than_the_others_blocks_the_schedule():
    found = finding(*schedule(HOUR, 40, 90), working(HOUR))
    assert (found.cause, found.confidence) == ("termination/cronjob-blocked", "likely")
    assert "backup-1 has not ended after 1h" in found.summary
    assert found.evidence[:2] == (
        "At least 6 runs fell due since, and did not start.",
        "The earlier runs took at most 1m30s.",
    )


@pytest.mark.parametrize(
    "objects",
    [
        schedule(HOUR, 40, 1500),
        schedule(HOUR, 40, every="0 11 * * *"),
        schedule(HOUR, 40, concurrencyPolicy="Allow"),
        schedule(HOUR, 40, suspend=True),
        schedule(HOUR / 3 + 1),
        [
            *schedule(HOUR, 40),
            pod("part", state=ended(0), status={"phase": "Succeeded"}, owner="Job/backup-1"),
        ],
    ],
    ids=["long as ever", "none due", "allowed", "suspended", "first run", "making progress"],
)
def test_a_run_that_is_merely_long_is_no_finding(objects):
    assert [each for each in verdicts(*objects, working(HOUR)) if "ended" not in each] == []


def test_a_first_run_is_suspected_if_asked_about_or_after_three_skipped_runs():
    evidence = snapshot(*schedule(HOUR / 3 + 1), working(HOUR))
    (found,) = explain(evidence, Target(kind="CronJob", name="backup")).findings
    assert (found.cause, found.confidence) == ("termination/cronjob-blocked", "possible")
    assert verdicts(*schedule(HOUR), working(HOUR)) == ["termination/cronjob-blocked possible"]


@pytest.mark.parametrize(("age", "count"), [(HOUR, 0), (7 * HOUR, 1)])
def test_a_run_gets_hours_if_earlier_ones_succeeded_and_are_gone(age, count):
    cron_job, job = schedule(age)
    cron_job["status"]["lastSuccessfulTime"] = ago(age + 60)
    assert len(verdicts(cron_job, job, working(HOUR))) == count


def test_a_run_s_stuck_pod_is_the_root():
    stuck = pod(state=waiting("InvalidImageName"), owner="Job/backup-1")
    root, blocked = report(*schedule(HOUR), stuck).findings
    assert (root.cause, blocked.blocked_by) == ("image/invalid-reference", (root.id,))


def test_the_controller_s_event_stands_in_for_a_schedule_that_is_not_read():
    objects = [*schedule(HOUR, 40, every="@every 10m"), working(HOUR)]
    assert verdicts(*objects) == []
    skipped = event("JobAlreadyActive", "Not starting job", 60, about="CronJob/backup")
    assert verdicts(*objects, skipped) == ["termination/cronjob-blocked likely"]


def test_a_described_cron_job_is_judged():
    text = (
        "Name:                          backup\n"
        "Namespace:                     shop\n"
        "Schedule:                      0 * * * *\n"
        "Concurrency Policy:            Forbid\n"
        "Suspend:                       False\n"
        "Last Schedule Time:  Mon, 02 Mar 2026 09:00:00 +0000\n"
        "Active Jobs:         backup-29540700\n"
    )
    assert "backup-29540700 has not ended after 3h" in finding(text).summary
    skipped = "Events:\n  Normal  JobAlreadyActive  12m  cronjob-controller  Not starting job\n"
    (undated,) = why("-f", "-", stdin=(text + skipped).encode()).json["findings"]
    assert "backup-29540700 has not ended, and" in undated["summary"]
