"""`unstall record` as a process, on a real API server."""

import contextlib
import json
import re
import resource
import signal
import socket
import subprocess
import sys

import pytest
import urllib3
from prometheus_client.parser import text_string_to_metric_families

from tests.command import unstall, why
from tests.lab import objects, wait_for
from tests.sources.recording.updates import names, read, started
from unstall.model.meta import Ref

SECRET = "hunter2-planted"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


@contextlib.contextmanager
def recorder(cluster, namespace, path, *flags, until="Recording"):
    """Yields the process once it is recording, with `said` as its lines so far."""
    where = [f"--kubeconfig={cluster.kubeconfig}", "-n", namespace, "-o", path]
    command = [sys.executable, "-m", "unstall", "record", *where, "--duration=5m", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.said = []
            for line in process.stderr:
                process.said.append(line)
                if line.startswith(until):
                    break
            assert process.poll() is None, process.said
            yield process
        finally:
            process.kill()


def stop(process, number=signal.SIGTERM):
    process.send_signal(number)
    said = process.stderr.read()
    assert process.wait() == 0, said
    return said


def await_text(path, text):
    wait_for(lambda: text.encode() in path.read_bytes(), f"{text} to be recorded")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly(control_plane, path, number):
    namespace = control_plane.namespace()
    with recorder(control_plane, namespace, path) as process:
        control_plane.create(objects.pod(namespace, "web"))
        await_text(path, '"web"')
        assert stop(process, number).startswith("Wrote ")
    last = json.loads(path.read_bytes().splitlines()[-1])
    answer = why("-f", path).json
    assert (last["type"], last["time"]) == ("heartbeat", answer["now"])
    assert (answer["pods"], answer["unread"]) == ({"starting": 1}, [])


def test_no_planted_secret_is_written(control_plane, path):
    namespace = control_plane.namespace()
    probe = {"httpGet": {"port": 80, "httpHeaders": [{"name": "Authorization", "value": SECRET}]}}
    container = objects.container(
        script=f"login {SECRET}",
        args=[f"--password={SECRET}"],
        env=[{"name": "PASSWORD", "value": SECRET}],
        readinessProbe=probe,
        livenessProbe={"exec": {"command": ["check", SECRET]}},
    )
    spec = {"containers": [container]}

    def plant(name):
        pod = objects.pod(namespace, name, **spec)
        control_plane.apply([pod, objects.workload("Deployment", namespace, name, template=spec)])
        stored = control_plane.get(pod)
        assert (
            SECRET
            in stored["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"]
        )

    plant("listed")
    with recorder(control_plane, namespace, path, "--max-size=1k", "--keep=99") as process:
        plant("watched")
        wait_for(
            lambda: path.exists() and path.read_bytes().count(b'"name":"watched"') >= 2, "both"
        )
        stop(process)
    assert names(read(path.parent)) == ["listed", "watched"]
    assert not any(SECRET.encode() in file.read_bytes() for file in path.parent.iterdir())


def test_after_kill_9_it_opens_and_goes_on(control_plane, path):
    namespace = control_plane.namespace()
    flags = ("record", "--kubeconfig", control_plane.kubeconfig, "-n", namespace, "-o", path)
    with recorder(control_plane, namespace, path):
        gone, _ = control_plane.create(*(objects.pod(namespace, name) for name in ("gone", "kept")))
        await_text(path, '"gone"')
        await_text(path, '"kept"')
        second = unstall(*flags)
        assert (second.status, second.err.count("\n")) == (2, 1)
        assert "another recorder" in second.err
    assert names(read(path)) == ["gone", "kept"]
    control_plane.delete(gone)
    with recorder(control_plane, namespace, path) as process:
        assert process.said[0].startswith("Gap: ")
        stop(process)
    snapshot = read(path)
    assert (names(snapshot), started(snapshot)) == (["kept"], ["gone", "kept"])
    assert [each.why for each in snapshot.unread] == ["the recorder was not running"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_write_that_fails_ends_it_in_one_line_and_the_rest_opens(control_plane, path):
    namespace = control_plane.namespace()
    with recorder(control_plane, namespace, path) as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (path.stat().st_size + 5000,) * 2)
        control_plane.create(*(objects.pod(namespace, f"p{number}") for number in range(20)))
        assert process.stderr.read() == f"unstall: {path}: cannot be written: file too large\n"
        assert process.wait() == 2
    snapshot = read(path)
    assert 3 < len(names(snapshot)) < 20
    assert ["torn" in each.why for each in snapshot.unread] == [True]


@pytest.mark.parametrize("target", [(), ("deploy/web",)])
def test_it_waits_for_a_target_that_does_not_exist_yet(control_plane, path, target):
    namespace = f"later-{len(target)}"
    with recorder(control_plane, namespace, path, *target, until="There is no") as process:
        control_plane.create(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
        )
        control_plane.create(objects.workload("Deployment", namespace, "web"))
        await_text(path, '"web"')
        stop(process)
    assert Ref("Deployment", namespace, "web") in read(path).objects


def test_a_target_that_never_comes_is_an_error_and_leaves_no_file(control_plane, path):
    flags = ("--kubeconfig", control_plane.kubeconfig, "-n", "misspelt", "--duration=300ms")
    result = unstall("record", *flags, "-o", path)
    assert (result.status, path.exists()) == (2, False)
    assert result.err.endswith("unstall: no Namespace 'misspelt'\n")


def test_sigterm_ends_it_and_a_login_plugin_that_hangs(control_plane, path):
    script = "echo Sign in >&2; exec sleep 600"
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]}  # fmt: skip
    login = f"--kubeconfig={control_plane.write_kubeconfig({'exec': plugin})}"
    with recorder(control_plane, "default", path, login, until="Sign in") as process:
        process.terminate()
        assert (process.wait(60), path.exists()) == (3, False)
        assert "stopped before the login" in process.stderr.read()


def test_it_stops_by_itself_after_the_duration(control_plane, path):
    flags = ("--kubeconfig", control_plane.kubeconfig, "-n", control_plane.namespace())
    result = unstall("record", *flags, "-o", path, "--duration=300ms")
    assert (result.status, result.out) == (0, "")
    assert read(path).covers("Pod", namespace=flags[-1])


def test_metrics_show_watched_starts_and_present_stalls(control_plane, path):
    namespace = control_plane.namespace()
    control_plane.create(objects.pod(namespace, "earlier", status=objects.ready()))
    flags = ("--metrics-address=127.0.0.1:0", "--slow=1s")
    with recorder(control_plane, namespace, path, *flags) as process:
        url = process.said[0].split()[-1]

        def samples(name):
            families = text_string_to_metric_families(urllib3.request("GET", url).data.decode())
            found = (each for family in families for each in family.samples if each.name == name)
            return {"".join(each.labels.values()): each.value for each in found if each.value}

        stuck, _ = control_plane.create(
            objects.pod(namespace, "stuck", schedulerName="nobody"),
            objects.pod(namespace, "quick", nodeName="n1", status=objects.ready()),
        )
        stalled = wait_for(lambda: samples("unstall_stalled_pods"), "a stall")
        assert stalled == {"scheduling/no-scheduler": 1}
        control_plane.delete(stuck)
        wait_for(lambda: not samples("unstall_stalled_pods"), "the stall to clear")
        assert samples("unstall_pod_start_seconds_count") == {"": 1}
        stages = sum(samples("unstall_pod_stage_seconds_sum").values())
        assert stages == pytest.approx(samples("unstall_pod_start_seconds_sum")[""])
        assert samples("unstall_recorder_last_update_timestamp_seconds")
        assert samples("unstall_recorder_blind") == {}
        stop(process)


def test_a_port_in_use_is_one_line_and_leaves_no_file(control_plane, path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"--metrics-address=127.0.0.1:{taken.getsockname()[1]}"
        result = unstall("record", "--kubeconfig", control_plane.kubeconfig, "-o", path, address)
    assert (result.status, result.err.count("\n"), path.exists()) == (2, 1, False)
    assert "address already in use" in result.err


@pytest.mark.parametrize(
    "flag",
    [
        "--max-size=big",
        "--max-size=100m",
        "--keep=-1",
        "--max-folder-size=all",
        "--metrics-address=9464",
        "--duration=x",
        "-o=-",
    ],
)
def test_a_bad_flag_is_named(path, flag):
    result = unstall("record", "-o", path, flag)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert flag.partition("=")[0] in result.err


def test_a_recording_spans_a_restart_of_the_api_server_with_no_pod_missing(control_plane, path):
    cluster = control_plane
    namespace = cluster.namespace()

    def create(prefix):
        pods = (objects.pod(namespace, f"{prefix}-{number}") for number in range(30))
        return [pod["metadata"]["name"] for pod in cluster.create(*pods)]

    with recorder(cluster, namespace, path) as process:
        made = create("before")
        await_text(path, made[-1])
        cluster.stop_apiserver()
        wait_for(lambda: why("-f", path).status == 3, "the open gap to be written")
        cluster.start_apiserver()
        made += create("after")
        cluster.delete(objects.pod(namespace, made[0]))
        wait_for(lambda: names(read(path)) == sorted(made[1:]), "the recorder to catch up")
        said = stop(process)
    snapshot = read(path)
    assert started(snapshot) == sorted(made)
    assert any(re.match(r"Pod\b.* changes from", each.what) for each in snapshot.unread)
    assert "Lost the watch on Pod" in said
    assert " in Pod changes from " in said
