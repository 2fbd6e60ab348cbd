"""The read-only commands use nothing that only Unix has. This runs on Linux, with that removed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.fleet import test_preview as previews
from tests.command import CASES, unstall
from tests.lab.objects import pod

DUMP = CASES / "captured/ip-exhausted"
RECORDING = CASES.parent / "sources/recording/version-1.jsonl"
# Text read with no encoding named would be taken for a Windows code page.
PYTHON = [sys.executable, "-X", "warn_default_encoding", "-W", "error::EncodingWarning"]


def without_unix(*words, stdin=b""):
    done = subprocess.run(
        [*PYTHON, Path(__file__).with_name("without_unix.py"), *words],
        input=stdin,
        capture_output=True,
        env=os.environ | {"UNSTALL_DEBUG": "1", "COLUMNS": "80", "PYTHONIOENCODING": "utf-8"},
    )
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return done.returncode, done.stdout.decode()


@pytest.mark.parametrize("group", [(), ("ipam",), ("fleet",)])
def test_the_help_which_imports_every_command(group):
    status, shown = without_unix(*group, "--help")
    assert (status, "Commands:" in shown) == (0, True)


@pytest.mark.parametrize(
    "words",
    [
        ("demo",),
        ("why", "-f", DUMP, "-o", "html"),
        ("why", "-f", CASES.parent / "fleet/trace/captured/0.10.6"),
        ("profile", "-f", RECORDING),
        ("check", "-f", DUMP, "--instance-type", "t3.medium", "--pods", "9", "-o", "sarif"),
        ("fleet", "preview", "edge", "env=prod", "-f", "-"),
    ],
    ids=lambda words: words[0],
)
def test_files(words):
    stdin = previews.YAML.encode()
    usual = unstall(*words, stdin=stdin)
    assert usual.out
    assert without_unix(*words, stdin=stdin) == usual[:2]


@pytest.mark.parametrize(
    "words", [("why",), ("check",), ("wait", "late", "--timeout=1s"), ("ipam", "status")]
)
def test_a_cluster(words, control_plane):
    namespace = control_plane.namespace()
    control_plane.create(pod(namespace, "late"))
    scope = () if "ipam" in words else ("-n", namespace)
    words = (*words, *scope, "-o", "json", "--kubeconfig", control_plane.kubeconfig)
    status, shown = without_unix(*words)
    usual = unstall(*words)
    assert (status, "schemaVersion" in shown) == (usual.status, "schemaVersion" in usual.out)


@pytest.mark.parametrize("words", [("record", "-o", "out"), ("agent", "--node-name", "a")])
def test_what_cannot_run_on_windows_says_so(words, monkeypatch):
    unstall(*words, "--help")  # imports it while the platform is still the true one
    monkeypatch.setattr(sys, "platform", "win32")
    result = unstall(*words)
    assert result.status == 2
    assert "Windows" in result.err or "Linux" in result.err
