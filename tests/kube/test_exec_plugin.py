"""Exec credential plugins, against a real API server and beside the real kubectl."""

import json
import os
import pty
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.lab.binaries import binary
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.model.errors import ClusterError

GROUP = "client.authentication.k8s.io"
PODS = "/api/v1/namespaces/default/pods"
UNSTALL = [Path(sys.executable).with_name("unstall"), "why", "-n", "kube-public"]
SCRIPT = """#!/bin/sh
here=$(dirname "$0")
[ -t 0 ] && terminal=true || terminal=false
info=$(printf %s "$KUBERNETES_EXEC_INFO")
printf '[%s,"%s","%s",%s]\\n' "$info" "$*" "$PROFILE" $terminal >>"$here/runs"
echo "Open the login page" >&2
cat "$here/answer"
"""


class Plugin:
    """A script, named relative to its kubeconfig, that notes each run and prints `answer`."""

    def __init__(self, cluster, folder):
        self._cluster, self._folder = cluster, folder
        (folder / "login").write_text(SCRIPT)
        (folder / "login").chmod(0o755)
        self.version = "v1"

    def kubeconfig(self, cluster=None, **fields):
        block = {"apiVersion": f"{GROUP}/{self.version}", "command": "./login", **fields}
        path = self._cluster.write_kubeconfig({"exec": block}, cluster=cluster)
        return str(path.rename(self._folder / "config"))

    def answer(self, **status):
        if "token" not in status:
            certificate, key = (Path(path).read_text() for path in self._cluster.admin.values())
            status |= {"clientCertificateData": certificate, "clientKeyData": key}
        answer = {"apiVersion": f"{GROUP}/{self.version}", "kind": "ExecCredential"}
        (self._folder / "answer").write_text(json.dumps(answer | {"status": status}))

    def fail(self):
        (self._folder / "answer").unlink(missing_ok=True)

    @property
    def runs(self):
        log = self._folder / "runs"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


@pytest.fixture
def plugin(control_plane, tmp_path):
    return Plugin(control_plane, tmp_path)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=time.time())
    stand_in = SimpleNamespace(time=lambda: clock.now, monotonic=lambda: clock.now)
    monkeypatch.setattr("unstall.kube.credentials.time", stand_in)
    monkeypatch.setattr("unstall.kube.login.time", stand_in)
    return clock


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def execute(command, kubeconfig, *, terminal=False):
    ends = pty.openpty()
    try:
        stdin = ends[1] if terminal else subprocess.DEVNULL
        words = [*command, "--kubeconfig", kubeconfig]
        return subprocess.run(words, stdin=stdin, capture_output=True, text=True, timeout=60)
    finally:
        for end in ends:
            os.close(end)


EXTENSIONS = [
    {"name": "other", "extension": {"a": 1}},
    {"name": f"{GROUP}/exec", "extension": {"audience": ["lab"]}},
]


@pytest.mark.parametrize(
    ("version", "fields", "cluster", "terminal"),
    [
        ("v1", {"interactiveMode": "Never", "args": None, "env": None}, {}, True),
        ("v1", {"interactiveMode": "Always", "args": ["a", "b c"]}, {}, True),
        ("v1", {"interactiveMode": "IfAvailable", "provideClusterInfo": True}, {}, False),
        ("v1beta1", {"env": [{"name": "PROFILE", "value": "ops"}]}, {}, True),
        (
            "v1beta1",
            {"provideClusterInfo": True},
            {"extensions": EXTENSIONS, "tls-server-name": "apiserver.lab.invalid", "disable-compression": True},
            False,
        ),
    ],
)  # fmt: skip
def test_a_plugin_gets_what_kubectl_gives_it(plugin, version, fields, cluster, terminal):
    plugin.version = version
    plugin.answer()
    kubeconfig = plugin.kubeconfig(cluster, **fields)
    for command in (UNSTALL, [binary("kubectl"), "get", "--raw", PODS]):
        done = execute(command, kubeconfig, terminal=terminal)
        assert (done.returncode, done.stderr) == (0, "Open the login page\n")
    ours, theirs = plugin.runs
    assert ours == theirs


def test_a_plugin_that_needs_a_terminal_is_not_run_without_one(plugin):
    done = execute(UNSTALL, plugin.kubeconfig(interactiveMode="Always"))
    assert (done.returncode, plugin.runs) == (2, [])
    assert "standard input is not a terminal" in done.stderr


def test_a_failure_on_a_terminal_shows_the_plugins_own_reason(plugin):
    done = execute(UNSTALL, plugin.kubeconfig(), terminal=True)
    *reasons, ours = done.stderr.splitlines()
    assert (done.returncode, "No such file" in reasons[-1]) == (3, True)
    assert ours.endswith("login failed: it returned 1")


def test_output_that_cannot_be_read_is_not_quoted(plugin, tmp_path):
    for output in ('{"status": {"token": "hunter2"', "token: hunter2: [", "hunter2"):
        (tmp_path / "answer").write_text(output)
        with pytest.raises(ClusterError, match="not an ExecCredential") as raised:
            Client(Connection(kubeconfig=plugin.kubeconfig()))
        assert "hunter2" not in str(raised.value)


def test_all_threads_and_clients_share_one_run_at_each_expiry(plugin, clock):
    plugin.answer(expirationTimestamp=stamp(clock.now + 600))
    connection = Connection(kubeconfig=plugin.kubeconfig())
    with Client(connection) as first, Client(connection) as second, first.clone() as third:

        def runs_after(seconds):
            clock.now += seconds
            plugin.answer(expirationTimestamp=stamp(clock.now + 600))
            with ThreadPoolExecutor(6) as pool:
                list(pool.map(lambda client: client.get(PODS), [first, second, third] * 2))
            return len(plugin.runs)

        assert [runs_after(seconds) for seconds in (599, 2, 599, 2)] == [1, 2, 2, 3]


def test_a_failed_renewal_is_shared_and_then_tried_again(plugin, clock):
    plugin.answer(expirationTimestamp=stamp(clock.now + 600))
    with Client(Connection(kubeconfig=plugin.kubeconfig())) as client:
        clock.now += 601
        plugin.fail()
        for _ in range(3):
            with pytest.raises(ClusterError, match="returned 1"):
                client.get(PODS)
        assert len(plugin.runs) == 2
        clock.now += 5
        plugin.answer()
        assert b"PodList" in client.get(PODS).content


def test_an_answer_that_has_expired_by_our_clock_is_still_used(plugin, clock):
    plugin.answer(expirationTimestamp=stamp(clock.now - 600))
    with Client(Connection(kubeconfig=plugin.kubeconfig())) as client:
        assert all(b"PodList" in client.get(PODS).content for _ in range(3))
    assert len(plugin.runs) == 1
