"""`unstall wait` against an API server on which the test plays the kubelet."""

import contextlib
import json
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests import builders
from tests.command import unstall
from tests.lab.cluster import wait_for
from tests.lab.link import Link
from tests.lab.objects import ago, container, event, node, pod, ready, workload
from tests.lab.stand_in import SILENCE, page, stand_in
from unstall.app.wait import wait as follow
from unstall.cli.status import ExitStatus
from unstall.kube.config import Connection
from unstall.model.target import Target
from unstall.sources.watch import watcher

ROLLED_OUT = {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1}  # fmt: skip
WEB = {"labels": {"app": "web"}}


def wait(cluster, namespace, *arguments):
    return unstall("wait", "--kubeconfig", cluster.kubeconfig, "-n", namespace, *arguments)


def test_a_target_that_does_not_exist_is_bad_usage(control_plane):
    result = wait(control_plane, control_plane.namespace(), "deploy/absent")
    assert (result.status, result.err.count("\n")) == (2, 1)


def test_a_pod_that_is_deleted_ends_the_wait(control_plane):
    namespace = control_plane.namespace()
    deletion = threading.Timer(2, control_plane.delete, control_plane.create(pod(namespace, "app")))
    deletion.start()
    result = wait(control_plane, namespace, "app", "--timeout=60s", "-o=json")
    deletion.join()
    assert (result.status, result.json["detail"]) == (1, "it has been deleted")


def test_a_root_outside_the_target_that_is_beyond_repair_ends_the_wait(control_plane):
    namespace, system = control_plane.namespace(), control_plane.namespace()
    owner, _ = control_plane.create(workload("DaemonSet", system, "calico-node"), node(system))
    invalid = builders.waiting(
        "InvalidImageName", 'couldn\'t parse image name "A": invalid reference format'
    )
    status = {"containerStatuses": [builders.status_of(invalid, "main")]}
    spec = {"nodeName": system, "containers": [container(image="A")]}
    _, app = control_plane.create(
        pod(system, "calico-node-x7k2p", owner=owner, status=status, **spec),
        pod(namespace, "app", nodeName=system),
    )
    control_plane.create(event(app, "NetworkNotReady", "cni plugin not initialized"))
    result = wait(control_plane, namespace, "app", "--timeout=2m", "-o=json")
    assert result.causes == ["image/invalid-reference", "network/cni-not-ready"]
    assert result.json["outcome"] == "hopeless"


def test_an_outage_is_waited_out_and_is_no_verdict_if_it_outlasts_the_time(control_plane):
    cluster = control_plane
    (waiting,) = cluster.create(pod("default", "app"))
    threading.Timer(2, cluster.stop_apiserver).start()
    assert wait(cluster, "default", "app", "--timeout=6s").status == 3
    cluster.start_apiserver()
    # The lab's server ends with the thread that starts it, so the wait gets the other one.
    with ThreadPoolExecutor() as pool:
        result = pool.submit(wait, cluster, "default", "app", "--timeout=90s")
        time.sleep(2)
        cluster.restart()
        cluster.set_status(waiting, ready())
        assert result.result().status == 0


def test_a_workload_that_cannot_be_watched_is_no_verdict(control_plane):
    namespace = control_plane.namespace()
    control_plane.create(workload("Deployment", namespace, "web"))
    rules = [
        {"apiGroups": [""], "resources": ["pods", "events"], "verbs": ["list", "get", "watch"]},
        {
            "apiGroups": ["apps"],
            "resources": ["deployments", "replicasets"],
            "verbs": ["list", "get"],
        },
    ]
    result = unstall(
        "wait",
        "--kubeconfig",
        control_plane.user(rules, namespace=namespace),
        "deploy/web",
        "--timeout=30s",
    )
    assert (result.status, "cannot watch" in result.err) == (3, True)


@contextlib.contextmanager
def running(kubeconfig, *arguments):
    """The command in a process of its own, which can be signalled."""
    command = [Path(sys.executable).with_name("unstall"), "wait", "--kubeconfig", kubeconfig]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *arguments], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def until_it_says(process, words):
    assert any(words in line for line in process.stderr)


def ending(process):
    out, err = process.communicate(timeout=60)
    return process.returncode, out, err


@pytest.mark.parametrize(("target", "timeout"), [("deploy/web", "0"), ("-l=app=web", "0"), ("deploy/web", "4s")])  # fmt: skip
def test_a_rollout_that_gets_ready_behind_dropped_connections_passes(
    control_plane, target, timeout
):
    namespace = control_plane.namespace()
    (web,) = control_plane.create(workload("Deployment", namespace, "web"))
    with (
        Link(control_plane) as link,
        running(link.kubeconfig(), "-n", namespace, target, "--timeout", timeout) as process,
    ):
        until_it_says(process, "yet to see")
        link.fall_silent()
        link.mend()
        control_plane.set_status(web, ROLLED_OUT)
        status, out, _ = ending(process)
    assert (status, out[0]) == (0, "✓")


@pytest.mark.parametrize(("mended", "status", "outcome"), [(False, 3, "no-verdict"), (True, 1, "timed-out")])  # fmt: skip
def test_a_time_out_is_a_failure_only_if_the_cluster_is_heard(
    control_plane, mended, status, outcome
):
    namespace = control_plane.namespace()
    control_plane.create(pod(namespace, "app"))
    with (
        Link(control_plane) as link,
        running(link.kubeconfig(), "-n", namespace, "app", "--timeout=4s", "-o=json") as process,
    ):
        until_it_says(process, "0 of 1")
        link.fall_silent()
        if mended:
            link.mend()
        code, out, err = ending(process)
    answer = json.loads(out)
    assert (code, answer["outcome"]) == (status, outcome)
    assert ["silent" in each["why"] for each in answer["unread"] if each["needed"]] == [True] * (
        not mended
    )
    assert mended or "silent" in err


@pytest.mark.parametrize(
    ("number", "output", "status"),
    [
        (signal.SIGINT, "text", 130),
        (signal.SIGTERM, "json", 143),
        (signal.SIGTERM, "markdown", 143),
    ],
)
def test_an_interrupted_wait_prints_what_it_knows(control_plane, number, output, status):
    namespace = control_plane.namespace()
    message = "0/3 nodes are available: 3 Insufficient cpu."
    refusal = {
        "type": "PodScheduled",
        "status": "False",
        "reason": "Unschedulable",
        "message": message,
    }
    (app,) = control_plane.create(pod(namespace, "app", status={"conditions": [refusal]}))
    control_plane.create(event(app, "FailedScheduling", message))
    with running(control_plane.kubeconfig, "-n", namespace, "app", "-o", output) as process:
        until_it_says(process, "0 of 1")
        process.send_signal(number)
        code, out, _ = ending(process)
    assert code == status
    assert all(words in out for words in ("interrupted", "0 of 1", "insufficient-resources"))


@pytest.fixture(params=["plugin", "listing"])
def hanging(request, control_plane, tmp_path):
    """A kubeconfig with which the start never ends, and a probe of whether it has got stuck."""
    if request.param == "plugin":
        script = f"touch {tmp_path}/ran; sleep 600; echo"
        plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]}  # fmt: skip
        yield control_plane.write_kubeconfig({"exec": plugin}), (tmp_path / "ran").exists
        return
    with stand_in(tmp_path, lambda path: SILENCE if "limit=500" in path else page()) as server:
        yield server.kubeconfig, lambda: any("limit=500" in path for path in server.paths)


def test_the_time_out_holds_before_the_first_listing(hanging):
    with running(hanging[0], "--timeout=1s", "--request-timeout=0") as process:
        status, out, err = ending(process)
    assert (status, out, err.count("\n")) == (3, "", 1)
    assert "the time was up" in err


def test_sigterm_holds_before_the_first_listing(hanging):
    kubeconfig, is_stuck = hanging
    with running(kubeconfig, "--timeout=0", "--request-timeout=0", "-o=json") as process:
        wait_for(is_stuck, "the start")
        process.terminate()
        status, out, _ = ending(process)
    answer = json.loads(out)
    assert (status, answer["outcome"], answer["unread"][0]["needed"]) == (143, "interrupted", True)


def test_a_last_read_that_hangs_does_not_keep_it_from_ending(tmp_path):
    def answer(path):
        if "/nodes" in path:
            return SILENCE
        if "watch=true" in path:
            return 200, (b"" for _ in iter(server.closing.wait, True))
        pods = [pod("default", name, nodeName=name) for name in "ab"]
        return page(*pods * ("/pods" in path), version="1")

    with (
        stand_in(tmp_path, answer) as server,
        running(server.kubeconfig, "--timeout=1s", "--request-timeout=0") as process,
    ):
        assert ending(process)[0] == 3


@pytest.mark.parametrize(("silent", "status"), [(False, 0), (True, 3)])
def test_a_restarted_container_passes_only_on_word_that_it_stayed_up(
    control_plane, monkeypatch, silent, status
):
    namespace = control_plane.namespace()
    crash = {"exitCode": 1, "startedAt": ago(4), "finishedAt": ago(1)}
    container = {
        "name": "app",
        "ready": True,
        "restartCount": 1,
        "state": {"running": {"startedAt": ago(1)}},
        "lastState": {"terminated": crash},
    }
    control_plane.create(pod(namespace, "app", status=ready() | {"containerStatuses": [container]}))
    monkeypatch.setattr(watcher, "_SHORTEST_GRACE", 30.0)  # as if a login held up the watches
    with Link(control_plane) as link:
        connection = Connection(kubeconfig=str(link.kubeconfig()))
        steps = follow(connection, Target(namespace=namespace), timeout=8 if silent else 60)
        assert "only just restarted" in next(steps).detail
        if silent:
            link.fall_silent()
        assert ExitStatus.of([*steps][-1]) == status


@pytest.mark.parametrize(
    ("withheld", "target", "status"),
    [
        ("jobs", "-l=app=web", 3),
        ("deployments", "-l=app=web", 3),
        ("events", "-l=app=web", 0),
        ("cronjobs", "-l=app=web", 0),
        ("jobs", "pod/app", 0),
    ],
)
def test_a_withheld_kind_counts_if_it_could_hide_a_failure(control_plane, withheld, target, status):
    namespace = control_plane.namespace()
    control_plane.create(pod(namespace, "app", metadata=WEB, status=ready()))
    kinds = {"pods", "events", "deployments", "replicasets", "statefulsets", "daemonsets", "jobs", "cronjobs"}  # fmt: skip
    rule = {"apiGroups": ["*"], "resources": sorted(kinds - {withheld}), "verbs": ["get", "list", "watch"]}  # fmt: skip
    result = unstall(
        "wait", "--kubeconfig", control_plane.user([rule], namespace=namespace), target
    )
    assert (result.status, result.out[0]) == (status, "?" if status else "✓")
    assert ("Not read" in result.out) == bool(status)


@pytest.mark.parametrize(
    ("plural", "status"), [("events", 0), ("nodes", 0), ("jobs", 3), ("pods", 3)]
)
def test_an_object_that_cannot_be_decoded_counts_likewise(tmp_path, plural, status):
    def answer(path):
        collection = path.partition("?")[0].rpartition("/")[2]
        if "watch=true" in path:
            return 200, (b"\n" for _ in iter(lambda: server.closing.wait(0.5), True))
        if collection == plural:
            return page({"metadata": {"name": "odd", "labels": 7}, "message": []}, version="1")
        return page(*[pod("default", "app", status=ready())] * (collection == "pods"), version="1")

    with stand_in(tmp_path, answer) as server:
        result = unstall("wait", "--kubeconfig", server.kubeconfig, "--timeout=3s")
    assert result.status == status
    assert status == 0 or "unfamiliar" in result.err


def test_a_selected_job_that_failed_fails_it_until_a_later_one_replaces_it(control_plane):
    namespace = control_plane.namespace()
    verdict = {"status": "True", "reason": "BackoffLimitExceeded", "lastTransitionTime": ago(60)}
    conditions = [verdict | {"type": type_} for type_ in ("FailureTarget", "Failed")]
    failed = {"startTime": ago(90), "failed": 1, "conditions": conditions}
    hook = workload("Job", namespace, "migrate-1", app="web") | {"status": failed}
    control_plane.create(pod(namespace, "app", metadata=WEB, status=ready()), hook)
    result = wait(control_plane, namespace, "-l=app=web", "-o=json")
    assert (result.status, result.json["detail"]) == (1, "job/migrate-1: the Job has failed")
    conditions = [{"type": type_, "status": "True"} for type_ in ("SuccessCriteriaMet", "Complete")]
    complete = {"startTime": ago(2), "completionTime": ago(1), "succeeded": 1, "conditions": conditions}  # fmt: skip
    control_plane.create(workload("Job", namespace, "migrate-2", app="web") | {"status": complete})
    assert wait(control_plane, namespace, "-l=app=web").status == 0
