"""The committed schemas are current, and describe what the commands really print."""

import json
from functools import cache
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.cli.fleet import test_preview as previews
from tests.cli.ipam.operated import cluster, site  # noqa: F401
from tests.cli.ipam.test_operations import strand_in_every_way
from tests.cli.tree import COMMANDS
from tests.command import CASES, unstall
from tests.lab.objects import pod
from tools import schemas

# ruff: noqa: F811
FOLDER = Path(__file__).parents[2] / "docs/schemas"
CAPTURED = CASES / "captured"


@cache
def committed(output):
    return json.loads((FOLDER / schemas.file_name(output)).read_text())


def closed(schema):
    def close(part):
        return part | {"additionalProperties": False} if "properties" in part else part

    return close(schema) | {"$defs": {name: close(part) for name, part in schema["$defs"].items()}}


def valid(command, *words, form="json", stdin=b""):
    """The command's answer, every field of which its schema must name."""
    answer = unstall(*command.split(), *words, "-o", form, stdin=stdin).json
    Draft202012Validator(closed(committed(f"{command} -o {form}"))).validate(answer)
    return answer


@pytest.mark.parametrize("output", schemas.OUTPUTS)
def test_the_schema_is_current_and_lets_fields_be_added(output):
    assert committed(output) == json.loads(json.dumps(schemas.schema(output))), "run `make docs`"
    Draft202012Validator.check_schema(committed(output))
    assert '"additionalProperties": false' not in json.dumps(committed(output))


def test_every_json_output_has_a_schema_and_no_schema_is_left_over():
    offered = {
        f"{' '.join(path)} -o {form}"
        for path, command in COMMANDS.items()
        for flag in command.params
        if flag.name == "output_format"
        for form in {"json", "trace"}.intersection(flag.type.choices)
    }
    assert offered == schemas.OUTPUTS.keys()
    assert {path.name for path in FOLDER.iterdir()} == set(map(schemas.file_name, offered))


def test_a_wrong_answer_is_refused():
    answer = valid("why", "-f", CAPTURED / "crash-loop")
    is_valid = Draft202012Validator(committed("why -o json")).is_valid
    assert is_valid(answer | {"later": 1})
    assert not is_valid(answer | {"schemaVersion": 2})
    assert not is_valid(answer | {"findings": [answer["findings"][0] | {"active": "yes"}]})


def test_why():
    for case in ("crash-loop", "dra-idle-deadlock", "ip-leaked", "quota-failed-create"):
        assert valid("why", "-f", CAPTURED / case, "--timelines")["findings"]
    assert valid("why", "-f", CASES / "incident-1-describe.txt")["findings"][0]["echoes"]
    assert valid("why", "-f", CASES.parent / "fleet/trace/captured/0.10.6")["deliveries"]


def test_check():
    assert valid("check", "-f", CAPTURED / "cfs-quota-on-exclusive-cpu")["findings"]
    assert valid("check", "--instance-type", "t3.medium", "--pods", "200")["nodeGroups"]


def test_profile():
    files = ("-f", CAPTURED / "cni-slow", "-f", CAPTURED / "crash-loop")
    more = ("--by", "node", "--slo", "p99<1s", "--compare", CAPTURED / "healthy")
    assert valid("profile", *files, *more)["starts"]
    events = valid("profile", *files, form="trace")["traceEvents"]
    assert {event["ph"] for event in events} == {"M", "X"}


def test_causes_and_demo():
    assert valid("causes")["causes"]
    assert len(valid("demo")["incidents"]) == 5


def test_fleet_preview():
    words = ("edge", "env=prod", "-f", "-")
    assert valid("fleet preview", *words, stdin=previews.YAML.encode()) == previews.ANSWER


@pytest.mark.cluster
def test_wait(site):
    site.cluster.create(pod("default", "late"))
    answer = valid("wait", "late", "--timeout=1s", "--kubeconfig", site.cluster.kubeconfig)
    assert answer["outcome"] == "timed-out"


@pytest.mark.cluster
def test_ipam(site):
    def ipam(command, *words):
        return valid(f"ipam {command}", *words, "--kubeconfig", site.cluster.kubeconfig)

    [address] = site.start("x", "a")
    site.pod("twin", "b", [address])
    strand_in_every_way(site)
    site.network("old", "whereabouts", range="10.2.0.0/24")
    assert ipam("who", address)["spaces"][0]["witnesses"]
    assert ipam("audit", "--settle=0")["findings"]
    assert ipam("release", "--node", "gone")["holders"]
    assert ipam("status")["releases"]
    migration = ipam("migrate", "default/old", "--dry-run")
    assert migration["steps"] or migration["obstacles"]
