"""What `agent` and `controller` refuse, before they touch a cluster."""

import dataclasses
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import unstall
from unstall.app import agent
from unstall.ipam.settings import IpamSettings


@pytest.fixture
def run_agent(tmp_path):
    places = [f"--state-dir={tmp_path}/state", f"--socket={tmp_path}/s"]
    return lambda *flags: unstall("agent", "--node-name=a", *places, *flags)


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--enable=ipam,gpu", "there is no remedy 'gpu': --enable takes ipam"),
        ("--dry-run", "ipam has no --dry-run: an address is only safe to use once"),
        ("--undo", "ipam has no --undo"),
        ("--node-name=a,b", "--node-name takes a node's name"),
        ("--node-name=", "--node-name takes a node's name"),
        ("--state-dir=", "--state-dir takes a folder"),
        ("--socket=/" + "x" * 107, "--socket takes a path of 1 to 107 bytes"),
        ("--ipam-valid-for=0", "--ipam-valid-for must be at least 1s"),
        ("--ipam-patience=1m", "--ipam-patience must be at most 30s"),
        ("--ipam-cooldown=soon", "--ipam-cooldown takes a duration"),
        ("--ipam-warm-target=-1", "'--ipam-warm-target': -1 is not in the range"),
        ("--metrics-address=9465", "--metrics-address takes HOST:PORT"),
    ],
)
def test_a_bad_flag_is_named_and_nothing_is_made(run_agent, tmp_path, flag, said):
    result = run_agent("--enable=ipam", flag)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert said in result.err
    assert not list(tmp_path.iterdir())


def test_no_remedy_is_on_until_it_is_enabled(run_agent):
    assert run_agent().err == "unstall: no remedy is enabled: --enable takes ipam, gate, cpu, dra\n"


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--enable=gpu", "there is no remedy 'gpu'"),
        ("--dry-run", "ipam has no --dry-run"),
        ("--lease-duration=1s", "--lease-duration must be at least 2s"),
        ("--namespace=a/b", "is not a Kubernetes name"),
    ],
)
def test_a_bad_flag_of_the_controller_is_named(flag, said):
    result = unstall("controller", flag)
    assert result.status == 2
    assert said in result.err


def test_every_setting_has_a_flag_with_its_default(run_agent, monkeypatch):
    given = []
    monkeypatch.setattr(agent, "run", lambda _options, plan, stopped: given.append(plan.ipam))
    values = {field.name: 7 for field in dataclasses.fields(IpamSettings)} | {
        "cni_bin_dir": Path("/7")
    }
    run_agent()
    run_agent(*(f"--ipam-{name.replace('_', '-')}={value}" for name, value in values.items()))
    assert given == [IpamSettings(), IpamSettings(**values)]
    assert "whole path" in run_agent("--ipam-cni-bin-dir=bin").err


def test_listing_the_commands_imports_no_agent():
    script = "import sys, unstall.cli.main as m; m.run(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "unstall.cli.agent" in loaded
    assert "unstall.manager" not in loaded
    assert "unstall.ipam.agent.runnable" not in loaded
