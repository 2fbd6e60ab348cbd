"""What needs no cluster: the schedule, names, the command and the flags."""

import re
from pathlib import Path

import pytest

from tests.command import unstall
from unstall.app import agent, controller
from unstall.model.remedies import EXHAUSTED_TAINT
from unstall.remedies.dra import coverage, jobs
from unstall.remedies.dra.agent import run_restart_command
from unstall.remedies.dra.canaries import CanarySchedule
from unstall.remedies.dra.node_drivers import NodeDriver
from unstall.remedies.dra.settings import DraAgentSettings, DraControllerSettings
from unstall.systems.versions import DRA_IDLE_SECONDS

TARGETS = [NodeDriver(f"node-{number}", "gpu.example") for number in range(200)]


def test_connections_that_began_together_drift_apart_within_the_interval():
    schedule = CanarySchedule(600)
    schedule.track(TARGETS)
    for target in schedule.due(0):
        schedule.record_pass(target, 0)
    counts = [len(schedule.due(now)) for now in (479, 540, 600)]
    assert (counts[0], 60 < counts[1] < 140, counts[2]) == (0, True, 200)


def test_a_failing_connection_is_tried_five_times_before_it_can_deadlock():
    usual, [target] = DraControllerSettings(), TARGETS[:1]
    schedule = CanarySchedule(usual.interval)
    schedule.track([target])
    schedule.record_pass(target, 0)
    tries = []
    for now in range(4 * DRA_IDLE_SECONDS):
        if schedule.due(now):
            tries.append(now)
            schedule.record_failure(target, now + usual.canary_timeout)
    assert sum(now < DRA_IDLE_SECONDS for now in tries) >= 5
    assert tries[-1] - tries[-2] == usual.interval + usual.canary_timeout


def test_failing_connections_wait_for_sound_ones():
    schedule = CanarySchedule(600)
    schedule.track(TARGETS[:2])
    schedule.record_failure(TARGETS[0], 0)
    schedule.record_pass(TARGETS[1], 0)
    assert schedule.due(600) == [TARGETS[1], TARGETS[0]]


@pytest.mark.parametrize(
    ("parameters", "is_harmless"),
    [
        ({"kind": "GpuConfig"}, True),
        ({"kind": "MigDeviceConfig", "sharing": None}, True),
        ({"sharing": {"strategy": "TimeSlicing"}}, True),
        ({"sharing": {"timeSlicingConfig": {"interval": "Default"}}}, True),
        ({"sharing": {"timeSlicingConfig": {"interval": "Short"}}}, False),
        ({"sharing": {"strategy": "MPS"}}, False),
        ({"kind": "VfioDeviceConfig"}, False),
        ({"apiVersion": "resource.nvidia.com/v2"}, False),
        ({"kind": "GpuConfig", "clocks": {}}, False),
        ({"sharing": "Long"}, False),
        ({"kind": ["GpuConfig"]}, False),
        (None, False),
    ],
)
def test_only_a_configuration_that_is_understood_is_harmless(parameters, is_harmless):
    assert (
        coverage.known_drivers()["gpu.nvidia.com"].only_with.admits_config(parameters)
        == is_harmless
    )


def test_the_manual_lists_each_known_driver():
    manual = (Path(__file__).parents[3] / "docs/remedies.md").read_text()
    assert [name for name in coverage.known_drivers() if f"`{name}`" not in manual] == []


def test_names_are_valid_labels_and_distinct():
    nodes = ["a", "a.b", "ip-10-0-0-1.ec2.internal", "x" * 29 + "-y", "x" * 253]
    names = {jobs.canary_name(NodeDriver(node, driver)) for node in nodes for driver in "ab"}
    assert len(names) == 10
    assert all(re.fullmatch(r"[a-z][-a-z0-9]{0,50}[a-z0-9]", name) for name in names)


@pytest.mark.parametrize(
    ("command", "timeout", "failure"),
    [
        (["true"], 60, ""),
        (["false"], 60, "exited with status 1"),
        (["sleep", "60"], 0.1, "did not end within 0.1s"),
        (["/absent"], 60, "could not be run: [Errno 2] No such file or directory: '/absent'"),
    ],
)
def test_a_command_s_failure_is_put_in_words(command, timeout, failure):
    assert run_restart_command(command, timeout) == failure


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--dra-interval=30m", "--dra-interval must be from 1s to 900s"),
        ("--dra-namespace=A", "--dra-namespace takes a namespace's name"),
        ("--dra-image=", "--dra-image takes an image"),
        ("--dra-drivers=a,", "--dra-drivers takes drivers' names"),
        ("--dra-extra-drivers=a/b", "--dra-extra-drivers takes drivers' names"),
        ("--dra-skip-drivers=a b", "--dra-skip-drivers takes drivers' names"),
        ("--dra-taint-key=a:NoSchedule", "--dra-taint-key takes a taint's key"),
        ("--dra-taint-key=node.kubernetes.io/unschedulable", "belongs to Kubernetes"),
        (f"--dra-taint-key={EXHAUSTED_TAINT}", "has another meaning"),
        ("--dra-max-canaries=0", "0 is not in the range"),
        ("--dra-max-tainted=1", "--dra-max-tainted needs --dra-detect"),
        ("--dra-restarts", "--dra-restarts needs --dra-detect"),
        ("--no-dra-canaries", "leaves nothing to do"),
        ("--dra-restart-command=a && b", "no shell runs --dra-restart-command"),
        ("--dra-restart-command=a 'b", "cannot be split into words"),
        ("--dra-restart-spacing=1s", "--dra-restart-spacing must be from 60s"),
    ],
)
def test_a_bad_flag_is_named(flag, said):
    command = ("agent", "--node-name=a") if "restart-" in flag else ("controller",)
    result = unstall(*command, "--enable=dra", flag)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert said in result.err


def test_flags_become_settings(monkeypatch):
    given = []
    for app in (agent, controller):
        monkeypatch.setattr(app, "run", lambda _options, plan, stopped: given.append(plan.dra))
    unstall("controller")
    unstall("controller", "--dra-drivers=a.example, b.example", "--dra-interval=5m")
    unstall("agent", "--node-name=a")
    unstall("agent", "--node-name=a", "--dra-restart-command=sh -c 'a && b'")
    assert given == [
        DraControllerSettings(),
        DraControllerSettings(drivers=("a.example", "b.example"), interval=300),
        DraAgentSettings(),
        DraAgentSettings(restart_command=("sh", "-c", "a && b")),
    ]
