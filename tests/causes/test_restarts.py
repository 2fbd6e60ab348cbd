"""A pod that is caught ready between two crashes."""

import pytest

from tests.builders import ended, event, pod, report, running, status_of, verdicts

CRASH = "container/app-crash"


def caught(*, restarts, ran, up, code=1, reason="Error", age=7200):
    last = ended(code, reason, age=up + 10, ran=ran)
    return pod(age=age, state=running(up), last=last, restarts=restarts, ready_after=age - up)


@pytest.mark.parametrize(
    ("looping", "expected"),
    [
        (caught(restarts=2, ran=20, up=15), f"{CRASH} likely"),
        (caught(restarts=2, ran=20, up=15, code=137, reason="OOMKilled"), "container/oom-killed certain"),
        (caught(restarts=2, ran=1, up=3, age=25), f"{CRASH} likely"),
        (caught(restarts=1, ran=20, up=5), f"{CRASH} possible"),
        (caught(restarts=1, ran=2, up=5), f"{CRASH} possible"),
        (caught(restarts=6, ran=900, up=600), f"{CRASH} likely"),
    ],
)  # fmt: skip
def test_it_is_looping(looping, expected):
    assert verdicts(looping) == [expected]


@pytest.mark.parametrize(
    "settled",
    [
        caught(restarts=2, ran=20, up=120),
        caught(restarts=1, ran=2, up=10),
        caught(restarts=1, ran=20, up=5, code=0, reason="Completed"),
        caught(restarts=1, ran=3000, up=5),
        caught(restarts=9, ran=20, up=5, code=255, reason="Unknown"),
        caught(restarts=9, ran=1800, up=60, code=143),
        caught(restarts=9, ran=86400, up=60, age=10**7),
    ],
)
def test_it_has_outlived_its_crashes_or_was_only_restarted(settled):
    assert not report(settled).active


def test_a_sidecar_loops_too():
    proxy = status_of(running(4), "proxy", last=ended(1, age=20, ran=9), restarts=4, ready=True)
    looping = pod(
        ready_after=596,
        spec={"initContainers": [{"name": "proxy", "restartPolicy": "Always"}]},
        status={"initContainerStatuses": [proxy | {"started": True}]},
    )
    assert verdicts(looping) == [f"{CRASH} likely"]


def test_a_liveness_probe_on_the_wrong_port_is_named():
    probed = {"ports": [{"containerPort": 7000}], "livenessProbe": {"tcpSocket": {"port": 7001}}}
    last = ended(143, age=19, ran=29)
    looping = pod(
        age=80, state=running(18), last=last, restarts=2, ready_after=62, container=probed
    )
    refused = "Liveness probe failed: dial tcp 10.1.0.9:7001: connect: connection refused"
    events = (
        event("Killing", "Container app failed liveness probe, will be restarted", 20),
        event("Unhealthy", refused, 1),
    )
    assert verdicts(looping, *events) == ["readiness/probe-misconfigured possible"]


@pytest.mark.parametrize(
    ("cells", "looping"),
    [
        ("2 (12s ago)   70s", True),
        ("7 (5m2s ago)  19m", True),
        ("212 (40s ago) 31d", True),
        ("6 (15s ago)   3d", True),
        ("14            48m", True),
        ("6             20m", True),
        ("1 (12s ago)   70s", False),
        ("2 (9m ago)    10m", False),
        ("3 (40s ago)   31d", False),
        ("212 (3h ago)  31d", False),
        ("14            31d", False),
    ],
)
def test_a_row_shows_a_loop_by_its_restarts(cells, looping):
    assert report(f"NAME READY STATUS RESTARTS AGE\nweb-0 1/1 Running {cells}").active is looping


@pytest.mark.parametrize(("age", "looping"), [("20s", True), ("40m", False)])
def test_a_row_shows_a_loop_by_a_fresh_back_off(age, looping):
    row = "NAME READY STATUS RESTARTS AGE\nweb-0 1/1 Running 3 3d"
    back_off = f"{age} Warning BackOff pod/web-0 Back-off restarting failed container"
    assert report(f"{row}\n\n{back_off}").active is looping
