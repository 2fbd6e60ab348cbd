"""`unstall wait` on a real node."""

import threading

import pytest

from tests.command import unstall
from tests.lab.objects import container, pod, resource, workload

SLOW_TO_BE_READY = container(
    script="sleep 4; touch /tmp/up; exec sleep inf",
    readinessProbe={"exec": {"command": ["ls", "/tmp/up"]}, "periodSeconds": 1},
)


@pytest.fixture
def namespace(node_lab):
    """It is emptied afterwards, since the probes of its pods would slow every later test."""
    name = node_lab.namespace()
    yield name
    node_lab.kubectl("-n", name, "delete", "deploy,sts,ds,job,pod", "--all", "--wait=false")


def wait(lab, namespace, *arguments, timeout="90s"):
    return unstall(
        "wait", "--kubeconfig", lab.kubeconfig, "-n", namespace, "--timeout", timeout, *arguments
    )


def running(kind, namespace, main, **spec):
    return workload(kind, namespace, "web", template={"containers": [main]}, **spec)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_a_slow_good_rollout_passes(node_lab, namespace, kind):
    node_lab.apply([running(kind, namespace, SLOW_TO_BE_READY)])
    result = wait(node_lab, namespace, f"{kind}/web")
    assert (result.status, result.out.split(" after ")[0]) == (0, f"✓ {kind.lower()}/web is ready")
    assert "starting: readiness 1" in result.err
    assert "\x1b" not in result.err
    assert "1/1" in node_lab.kubectl("get", "pods", "-n", namespace)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"command": ["/absent"]}, "container/bad-command"),
        ({"image": "Not/An:Image!"}, "image/invalid-reference"),
    ],
)
def test_a_bad_rollout_fails_before_its_time_out_and_its_repair_passes(
    node_lab, namespace, fault, cause
):
    node_lab.apply([running("Deployment", namespace, container(**fault))])
    failed = wait(node_lab, namespace, "deploy/web", "-o", "json")
    assert (failed.status, failed.json["outcome"], failed.causes) == (1, "hopeless", [cause])
    # The broken pod is still there while its successor starts.
    node_lab.apply([running("Deployment", namespace, SLOW_TO_BE_READY)])
    assert wait(node_lab, namespace, "deploy/web").status == 0


def test_it_waits_for_a_secret_that_arrives_later(node_lab, namespace):
    node_lab.apply(
        [running("Deployment", namespace, container(envFrom=[{"secretRef": {"name": "db"}}]))]
    )
    late = threading.Timer(6, node_lab.create, [resource("v1", "Secret", namespace, "db")])
    late.start()
    result = wait(node_lab, namespace, "deploy/web", "--slow", "2s")
    late.join()
    assert result.status == 0
    assert "container/env-missing" in result.err


def test_a_time_out_gives_the_diagnosis_and_the_step_summary(
    node_lab, namespace, tmp_path, monkeypatch
):
    summary = tmp_path / "summary.md"
    summary.write_text("earlier step\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    node_lab.apply([pod(namespace, "app", nodeSelector={"disk": "ssd"})])
    result = wait(node_lab, namespace, "app", timeout="3s")
    assert result.status == 1
    assert "scheduling/node-selector-mismatch" in result.out
    assert summary.read_text().startswith("earlier step\n# pod/app is not ready")
    assert "`scheduling/node-selector-mismatch`" in summary.read_text()


@pytest.mark.parametrize(("script", "status"), [("sleep 2", 0), ("exit 3", 1)])
def test_a_job_is_awaited_to_its_end(node_lab, namespace, script, status):
    node_lab.apply([running("Job", namespace, container(script=script), backoffLimit=0)])
    result = wait(node_lab, namespace, "job/web", "-o", "json")
    assert (result.status, result.causes) == (status, ["container/app-crash"] * status)


def test_a_selector_waits_for_its_workloads(node_lab, namespace):
    node_lab.apply([running("Deployment", namespace, SLOW_TO_BE_READY, replicas=2)])
    result = wait(node_lab, namespace, "-l", "app=web", "-o", "json")
    assert (result.status, result.json["pods"]) == (0, {"ready": 2})


def test_a_tag_that_does_not_exist_fails_at_once(node_lab, namespace):
    listening = {"tcpSocket": {"host": "127.0.0.1", "port": 26998}, "periodSeconds": 1}
    empty_registry = container(
        script="exec httpd -f -p 127.0.0.1:26998 -h /tmp", readinessProbe=listening
    )
    (registry,) = node_lab.create(
        pod(namespace, "registry", hostNetwork=True, containers=[empty_registry])
    )
    assert wait(node_lab, namespace, "registry").status == 0
    node_lab.apply([running("Deployment", namespace, container(image="127.0.0.1:26998/web:typo"))])
    failed = wait(node_lab, namespace, "deploy/web", "-o", "json")
    node_lab.delete(registry)
    assert (failed.json["outcome"], failed.causes) == ("hopeless", ["image/not-found"])


def test_a_repair_passes_while_the_old_replica_set_is_still_refused(node_lab, namespace):
    node_lab.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=baseline")
    privileged = container(securityContext={"privileged": True})
    node_lab.apply([running("Deployment", namespace, privileged, replicas=2)])
    assert wait(node_lab, namespace, "deploy/web", "-o", "json").causes == [
        "admission/security-policy"
    ]
    node_lab.apply([running("Deployment", namespace, SLOW_TO_BE_READY, replicas=2)])
    assert wait(node_lab, namespace, "deploy/web").status == 0
