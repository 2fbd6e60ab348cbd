"""`check --only versions` as a script uses it."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.checks.versions.clusters import DEADLOCK, node, resource_slice
from tests.command import unstall

MANUAL = (Path(__file__).parents[3] / "docs" / "check.md").read_text()


def guard(*arguments):
    return unstall("check", "--only", "versions", "-o", "json", *arguments)


@pytest.mark.parametrize("shell_flags", ["-c", "-euc"])
@pytest.mark.parametrize("status", [0, 1, 2, 3, 127])
def test_the_documented_example_recreates_only_an_affected_cluster(tmp_path, status, shell_flags):
    (example,) = (code for code in re.findall(r"(?s)```sh\n(.*?)```", MANUAL) if "delete" in code)
    for name, body in (("unstall", f"exit {status}"), ("kind", 'echo "kind $1"')):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    done = subprocess.run(
        ["/bin/sh", shell_flags, example],
        env=os.environ | {"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert re.findall(r"kind (\w+)", done.stdout) == (["delete", "create"] if status == 1 else [])
    assert done.returncode == (status if status > 1 else 0)


def test_a_script_is_flagged_and_its_mended_twin_is_clean(tmp_path):
    script = tmp_path / "up.sh"
    text = "#!/bin/sh\nTAG={}\nkind create cluster --image kindest/node:$TAG\n"
    script.write_text(text.format("v1.34.0"))
    result = guard("-f", script)
    assert result.status == 1
    assert result.json["findings"][0]["location"] == {"file": str(script), "line": 2}
    assert guard("-f", script, "--ignore", DEADLOCK).status == 0
    script.write_text(text.format("v1.34.8"))
    assert guard("-f", script, "--strict").status == 0


def test_the_documented_advisory_flags_its_image(tmp_path):
    (tmp_path / "own.yaml").write_text(re.search(r"(?s)```yaml\n(.*?)```", MANUAL)[1])
    (tmp_path / "Dockerfile").write_text("FROM registry.example/acme/agent:2.1.2\n")
    result = guard("-f", tmp_path / "Dockerfile", "--advisories", tmp_path / "own.yaml")
    (finding,) = result.json["findings"]
    assert (result.status, finding["advisory"]) == (1, "acme-agent-hang")
    assert "acme-agent 2.1.4" in finding["fix"][-1]["text"]


def test_the_guard_on_a_real_api_server(control_plane):
    cluster = control_plane
    flags = ("--kubeconfig", cluster.kubeconfig)
    made = node("n1", "v1.34.0", "containerd://2.1.3", kind=True)
    (created,) = cluster.create(made | {"metadata": {"name": "n1"}})
    assert (guard(*flags).status, guard(*flags, "--strict").status) == (0, 1)

    cluster.apply([resource_slice()])
    result = guard(*flags)
    assert (result.status, result.causes) == (1, ["devices/dra-idle-deadlock"])
    assert "kindest/node:v1.34.8" in result.out

    cluster.set_status(created, node("n1", "v1.34.8", "containerd://2.3.1")["status"])
    assert guard(*flags, "--strict").status == 0

    assert guard(*flags, "--as", "nobody").status == 3
    assert guard(*flags, "--context", "absent").status == 2
