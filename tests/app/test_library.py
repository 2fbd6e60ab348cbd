import doctest
import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest

import unstall
from tests import command
from tests.command import CASES
from tests.lab.objects import pod, workload

ROOT = Path(__file__).parents[2]
MANUAL = ROOT / "docs/library.md"
DUMP = CASES / "captured/ip-exhausted"
PASTE = CASES / "pasted/04.txt"
MANIFEST = json.dumps(workload("Deployment", "default", "web", replicas=3))


def test_the_manuals_examples(control_plane, monkeypatch):
    control_plane.kubectl("create", "namespace", "quiet")
    monkeypatch.setenv("KUBECONFIG", str(control_plane.kubeconfig))
    monkeypatch.chdir(ROOT)
    failed, attempted = doctest.testfile(str(MANUAL), module_relative=False, encoding="utf-8")
    assert (failed, attempted > 10) == (0, True)


@pytest.mark.parametrize("name", unstall.__all__)
def test_each_name_is_there_and_documented(name):
    assert getattr(unstall, name).__name__ == name
    assert name in dir(unstall)
    assert f"`{name}" in MANUAL.read_text(encoding="utf-8")


def test_explain_answers_as_the_command_does():
    now = datetime(2030, 1, 1, 2, tzinfo=timezone(timedelta(hours=2)))
    report = unstall.explain(unstall.load_files(DUMP, now=now), slow=5, timelines=True)
    flags = ("--now", now.isoformat(), "--slow=5", "--timelines")
    assert unstall.to_json(report) == command.why("-f", DUMP, *flags).out


@pytest.mark.parametrize("text", [PASTE.read_bytes(), PASTE.read_text(encoding="utf-8")], ids=type)
def test_text_is_read_as_standard_input_is(text):
    now = datetime(2030, 1, 1, tzinfo=UTC)  # the paste has no date, and the clock may tick
    evidence = unstall.load_text(text, target="deploy/loan-reminder", namespace="library", now=now)
    flags = ("-n=library", "-f-", "--now", now.isoformat())
    answer = command.why("deploy/loan-reminder", *flags, stdin=PASTE.read_bytes())
    assert unstall.to_json(unstall.explain(evidence)) == answer.out


def test_check_answers_as_the_command_does():
    forecast = unstall.check(DUMP, text=MANIFEST, only="addresses")
    flags = ("-f", DUMP, "-f-", "--only=addresses", "-o=json")
    assert (
        unstall.to_json(forecast) == command.unstall("check", *flags, stdin=MANIFEST.encode()).out
    )


def test_a_cluster_is_read_and_suggested_commands_lead_back_to_it(control_plane):
    namespace = control_plane.namespace()
    control_plane.create(pod(namespace, "held", schedulingGates=[{"name": "example.com/wait"}]))
    connection = unstall.Connection(kubeconfig=str(control_plane.kubeconfig))
    evidence = unstall.load_cluster("held", namespace=namespace, slow=0, connection=connection)
    [finding] = unstall.explain(evidence).findings
    assert finding.objects[0].name == "held"
    assert any(connection.kubeconfig in step.command for step in finding.fix)
    forecast = unstall.check(text=MANIFEST, live=True, only=["networks"], connection=connection)
    flags = ("-f-", "--live", "--only=networks", "-o=json", "--kubeconfig", connection.kubeconfig)
    assert (
        unstall.to_json(forecast) == command.unstall("check", *flags, stdin=MANIFEST.encode()).out
    )


@pytest.mark.parametrize(
    ("call", "error", "named"),
    [
        (lambda: unstall.load_files(), "UsageError", "path"),
        (lambda: unstall.load_files(DUMP, target="configmap/web"), "UsageError", "configmap"),
        (lambda: unstall.load_files(DUMP, now=datetime.fromisoformat("2030-01-01")), "UsageError", "zone"),
        (lambda: unstall.explain(unstall.load_text("hello")), "InputError", "standard input"),
        (lambda: unstall.load_text(""), "InputError", "standard input"),
        (lambda: unstall.explain(unstall.load_files(DUMP, target="absent")), "UsageError", "absent"),
        (lambda: unstall.explain(unstall.load_files(DUMP), ignore="nope"), "UsageError", "'nope'"),
        (lambda: unstall.load_cluster(), "UsageError", "kubeconfig"),
        (lambda: unstall.check(), "UsageError", "live=True"),
        (lambda: unstall.check(DUMP, only=["nope"]), "UsageError", "'nope'"),
    ],
)  # fmt: skip
def test_bad_input_raises_the_documented_error(call, error, named):
    with pytest.raises(getattr(unstall, error), match=named):
        call()


def test_an_unreachable_cluster_raises_cluster_error(tmp_path):
    config = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}],
    }
    (tmp_path / "config").write_text(json.dumps(config))
    with pytest.raises(unstall.ClusterError):
        unstall.load_cluster(connection=unstall.Connection(kubeconfig=str(tmp_path / "config")))


def test_the_import_loads_nothing_until_a_name_is_used_and_never_the_command_line():
    program = """
import sys, unstall
print([name for name in sys.modules if name.startswith(("unstall.", "msgspec"))])
unstall.explain
print({"click", "urllib3"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\nset()\n"
