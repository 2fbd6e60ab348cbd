import pytest

from tests.builders import (
    IMAGE,
    ago,
    ended,
    event,
    finding,
    node,
    pod,
    report,
    running,
    scheduled,
    status_of,
    unscheduled,
    verdicts,
    waiting,
)

NO_CPU = "0/3 nodes are available: 3 Insufficient cpu."


def pull(took, total):
    done = f'Successfully pulled image "{IMAGE}" in {took} ({total} including waiting). Image size: 9 bytes.'
    return [
        scheduled(),
        event("Pulling", f'Pulling image "{IMAGE}"', 599),
        event("Pulled", done, 481),
    ]


def test_a_quick_start_raises_nothing_whatever_it_overcame():
    assert verdicts(pod(ready_after=20), event("FailedScheduling", NO_CPU, 600), scheduled()) == []


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (pull("1m58s", "1m58s"), "image/slow-pull certain ended"),
        (pull("912ms", "1m58s"), "image/pull-queued certain ended"),
        ([], "unknown possible ended"),
    ],
)
def test_a_slow_start_that_is_over_is_not_active(events, expected):
    assert verdicts(pod(ready_after=120), *events) == [expected]


def test_slow_is_the_users_to_set():
    assert verdicts(pod(ready_after=120), slow=180) == []


def test_a_slow_init_container_is_named_without_events():
    init = {"initContainerStatuses": [status_of(ended(0, "Completed", age=482, ran=116), "setup")]}
    slow = pod(ready_after=120, spec={"initContainers": [{"name": "setup"}]}, status=init)
    assert verdicts(slow) == ["init/waiting likely ended"]


def test_a_probe_delay_is_named_where_it_accounts_for_the_time():
    delayed = {"readinessProbe": {"initialDelaySeconds": 110}}
    assert verdicts(pod(state=running(598), ready_after=120, container=delayed)) == [
        "readiness/probe-delay likely ended"
    ]


def test_a_pod_that_became_ready_again_days_later_was_not_slow_to_start():
    probed = {"readinessProbe": {"initialDelaySeconds": 5}}
    assert (
        verdicts(pod(age=300_000, state=running(299_998), ready_after=250_000, container=probed))
        == []
    )


@pytest.mark.parametrize(
    ("young", "expected"),
    [
        (pod(age=3), []),
        (pod(age=25), []),
        (pod(age=35), ["unknown possible"]),
        (unscheduled(NO_CPU, age=3), []),
        (unscheduled(NO_CPU, age=15), ["scheduling/insufficient-resources certain"]),
        (
            pod(age=4, state=waiting("CreateContainerConfigError", 'secret "db" not found')),
            ["container/env-missing certain"],
        ),
    ],
)
def test_a_status_error_counts_at_once_a_retried_one_soon_and_silence_when_slow(young, expected):
    assert verdicts(young) == expected


@pytest.mark.parametrize("restarts", [0, 1])
def test_a_sidecar_is_not_blamed_for_running_on(restarts):
    sidecar = status_of(running(599), "proxy", restarts=restarts, ready=True) | {"started": True}
    setup = status_of(ended(0, "Completed", age=482, ran=116), "setup")
    slow = pod(
        ready_after=120,
        spec={"initContainers": [{"name": "proxy", "restartPolicy": "Always"}, {"name": "setup"}]},
        status={"initContainerStatuses": [sidecar, setup]},
    )
    assert finding(slow).evidence == ("Init container setup ran for 1m56s.",)


@pytest.mark.parametrize("later", [[], [event("Started", "Started container app", 480)]])
def test_a_pull_whose_end_went_unreported_does_not_last_until_now(later):
    found = report(pod(ready_after=120), *pull("", "")[:2], *later)
    (part,) = found.timelines[0].parts
    assert (part.outcome, part.duration.seconds, part.duration.bound) == ("pulled", 119, "at-most")
    assert found.findings[0].evidence == (f"The pull of {IMAGE} took ≤1m59s.",)


def test_a_pull_that_failed_and_then_went_unreported_does_not_last_until_now():
    failure = event("Failed", f'Failed to pull image "{IMAGE}": an odd error', 590)
    found = report(pod(ready_after=120), *pull("", "")[:2], failure)
    assert [part.duration.seconds for part in found.timelines[0].parts] == [119]
    assert found.findings[0].cause == "unknown"


def bound_late(reasons):
    late = pod(ready_after=120)
    late["status"] |= {"startTime": ago(482)}
    late["status"]["conditions"][0]["lastTransitionTime"] = ago(482)
    return late, event("FailedScheduling", f"0/1 nodes are available: 1 {reasons}.", 590)


def test_a_taint_that_came_later_does_not_explain_an_earlier_wait():
    waited = bound_late("node(s) had untolerated taint {node.cilium.io/agent-not-ready: true}")
    assert verdicts(*waited, node(taints=["maintenance"]), covers=["Node"]) == [
        "node/uninitialized certain ended"
    ]


def test_devices_that_are_offered_now_may_not_have_been_then():
    offering = node(allocatable={"nvidia.com/gpu": "4"})
    assert verdicts(*bound_late("Insufficient nvidia.com/gpu"), offering, covers=["Node"]) == [
        "devices/exhausted likely ended"
    ]
