"""Deletions, drains and autoscalers, against the real controllers that report on them.

All is planted at once. Where a command is printed, it is run, and the controller must then go on.
"""

import os
import re
import subprocess

import pytest

from tests.command import why
from tests.lab.binaries import binary
from tests.lab.cluster import LabError, wait_for
from tests.lab.objects import container, crd, node, pod, ready, resource, workload
from tests.lab.roles import documented, reading

HOLD = {"finalizers": ["example.com/cleanup"]}
MOUNTS = {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]}
REQUESTING = {"containers": [container(resources={"requests": {"cpu": "10m"}})]}
CPU = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}
PASSWORD = "hunter2-in-a-secret"


@pytest.fixture(scope="module")
def cluster(new_control_plane):
    """Its nodes have no kubelet, so nothing may notice that they are silent."""
    with new_control_plane(controllers="*,-node-lifecycle-controller", scheduler=True) as cluster:
        cluster.reader = cluster.user(documented("ClusterRole"))
        cluster.define(crd("example.com", "v1", "Widget", "widgets"))
        for name in ("held", "guarded", "scaled"):
            cluster.namespace(name)
        _plant_namespaces(cluster)
        _plant_autoscalers(cluster)
        yield cluster


def _plant_namespaces(cluster):
    secret = resource("v1", "Secret", "held", "key", metadata=HOLD, stringData={"key": PASSWORD})
    cluster.apply([secret, resource("example.com/v1", "Widget", "held", "w", metadata=HOLD)])
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
    hook = {
        "name": "guard.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "default", "name": "guard"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "guarded"}},
        "rules": [{**rule, "operations": ["DELETE"]}],
    }
    version, kind = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
    cluster.create(
        resource(version, kind, None, "guard", webhooks=[hook]),
        resource("v1", "ConfigMap", "guarded", "settings"),
    )
    cluster.kubectl("delete", "ns", "held", "guarded", "--wait=false")


def _plant_autoscalers(cluster):
    def scaler(name, target):
        scaled = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}
        metrics = [{"type": "Resource", "resource": CPU}]
        spec = {"scaleTargetRef": scaled, "maxReplicas": 3, "metrics": metrics}
        return resource("autoscaling/v2", "HorizontalPodAutoscaler", "scaled", name, spec=spec)

    placed = {"nodeName": "steady"}
    cluster.create(node("steady", taints=[{"key": "reserved", "effect": "NoSchedule"}]))
    cluster.create(
        workload("Deployment", "scaled", "orders", template=REQUESTING | placed),
        workload("Deployment", "scaled", "bare", template=placed),
        workload("Deployment", "scaled", "idle", replicas=0),
    )
    start(cluster, "scaled", 2)
    cluster.create(*(scaler(n, n) for n in ("orders", "bare", "idle")), scaler("lost", "ordrs"))


def start(cluster, namespace, count):
    """Stand in for the kubelet, once so many pods have a node."""

    def placed():
        pods = [p for p in cluster.list("v1", "Pod") if p["metadata"]["namespace"] == namespace]
        pods = [each for each in pods if each["spec"].get("nodeName")]
        return len(pods) == count and pods

    return [cluster.set_status(each, ready()) for each in wait_for(placed, "the pods' nodes")]


def open_node(cluster, name):
    cluster.create(node(name, labels={"pool": name}))
    cluster.request("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": []}})
    return {"nodeSelector": {"pool": name}}


def budget(namespace, name, app, **spec):
    spec["selector"] = {"matchLabels": {"app": app}}
    return resource("policy/v1", "PodDisruptionBudget", namespace, name, spec=spec)


def answer(cluster, *target, causes, user=None):
    """The active findings, roots first, once they have these causes."""
    seen = []

    def agrees():
        result = why(*target, "--slow=1s", "--kubeconfig", user or cluster.reader)
        seen[:] = [each for each in result.json["findings"] if each["active"]]
        assert PASSWORD not in str(result.json)
        return sorted(each["cause"].partition("/")[2] for each in seen) == sorted(causes)

    try:
        wait_for(agrees, "the findings")
    except LabError:
        pytest.fail(f"{causes} were expected, and not {[each['summary'] for each in seen]}")
    return seen


def follow(cluster, finding, word):
    """Run the finding's command that has this word, as the administrator."""
    (command,) = (step["command"] for step in finding["fix"] if word in (step["command"] or ""))
    command = re.sub(r"--kubeconfig=\S+", f"--kubeconfig={cluster.kubeconfig}", command)
    path = f"{binary('kubectl').parent}:{os.environ['PATH']}"
    subprocess.run(["sh", "-c", command], env={"PATH": path, "HOME": cluster.directory}, check=True)


def is_gone(cluster, *what):
    return not cluster.kubectl("get", *what, "--ignore-not-found", "-o", "name").strip()


def evicts(cluster, victim):
    namespace, name = victim["metadata"]["namespace"], victim["metadata"]["name"]
    path = f"/api/v1/namespaces/{namespace}/pods/{name}/eviction?dryRun=All"
    try:
        return bool(cluster.request("POST", path, resource("policy/v1", "Eviction", None, name)))
    except LabError as error:
        if "disruption" not in str(error).lower():
            raise
        return False


def test_a_finished_pod_holds_its_claim_and_with_it_the_next_pod(cluster):
    ns, pool = cluster.namespace(), open_node(cluster, "storage")
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    cluster.create(resource("v1", "PersistentVolumeClaim", ns, "data", spec=spec))
    cluster.create(pod(ns, "import", nodeName="storage", status={"phase": "Succeeded"}, **MOUNTS))
    cluster.kubectl("-n", ns, "delete", "pvc", "data", "--wait=false")
    cluster.create(pod(ns, "next", **MOUNTS, **pool))
    for target in (["pvc/data"], ["pod/next"], []):
        root, victim = answer(cluster, *target, "-n", ns, causes=["volume-in-use", "pvc-unbound"])
        assert "the finished pod import uses it" in root["summary"]
        assert victim["blockedBy"] == [root["id"]]
    follow(cluster, root, "delete pod")
    wait_for(lambda: is_gone(cluster, "-n", ns, "pvc/data"), "the claim to go")


def test_a_tight_budget_is_a_fault_only_once_its_node_is_cordoned(cluster):
    ns, pool = cluster.namespace(), open_node(cluster, "tight")
    cluster.create(workload("Deployment", ns, "db", template=pool))
    (only,) = start(cluster, ns, 1)
    (made,) = cluster.create(budget(ns, "db", "db", minAvailable=1))
    wait_for(lambda: cluster.get(made)["status"]["currentHealthy"], "the budget's count")
    answer(cluster, "-n", ns, causes=[])
    cluster.kubectl("cordon", "tight")
    for target in (["node/tight"], ["-n", ns], ["pdb/db", "-n", ns]):
        (found,) = answer(cluster, *target, causes=["drain-blocked"])
        assert "can never allow an eviction from the cordoned node tight" in found["summary"]
    assert not evicts(cluster, only)
    follow(cluster, found, "patch pdb")
    wait_for(lambda: evicts(cluster, only), "the eviction")
    answer(cluster, "node/tight", causes=[])

    cluster.create(budget(ns, "second", "db", maxUnavailable=1))
    (found,) = answer(cluster, "node/tight", causes=["drain-blocked"])
    assert "db and second overlap" in found["summary"]
    assert not evicts(cluster, only)


def test_a_replica_that_the_cordon_itself_keeps_pending_is_a_cycle(cluster):
    ns, pool = cluster.namespace(), open_node(cluster, "only")
    cluster.create(workload("Deployment", ns, "web", replicas=2, template=pool))
    first, second = start(cluster, ns, 2)
    cluster.create(budget(ns, "web", "web", minAvailable=1))
    cluster.kubectl("cordon", "only")
    cluster.delete(first)
    one, other = answer(cluster, "node/only", causes=["drain-blocked", "untolerated-taint"])
    assert (one["blockedBy"], other["blockedBy"]) == ([other["id"]], [one["id"]])
    assert not evicts(cluster, second)


def test_a_namespace_s_leftovers_are_found_by_their_metadata(cluster):
    anything = cluster.user(reading("*"))

    def held_by(*names):
        def agrees():
            found = answer(
                cluster, "ns/held", causes=["finalizer", "namespace-stuck"], user=anything
            )
            return {each["name"] for each in found[0]["objects"]} == {*names} and found

        root, namespace = wait_for(agrees, f"the finalizer on {names}")
        assert namespace["blockedBy"] == [root["id"]]
        return root

    root = held_by("key", "w")
    (unread,) = answer(cluster, "ns/held", causes=["finalizer"])
    assert "example.com/cleanup holds secrets or widgets.example.com" in unread["summary"]

    follow(cluster, root, "patch secret/key")
    follow(cluster, held_by("w"), "patch widget.example.com/w")
    assert is_gone(cluster, "-n", "held", "secret/key", "widget/w")


def test_a_webhook_that_is_gone_blocks_the_clean_up(cluster):
    hook, found = answer(cluster, "ns/guarded", causes=["webhook-not-found", "cleanup-refused"])
    assert found["blockedBy"] == [hook["id"]]
    assert "guard in default does not exist. It serves the webhook guard." in found["summary"]


def test_autoscalers_and_a_namespace_wait_for_the_metrics_api(cluster):
    found = answer(cluster, "-n", "scaled", causes=[*["hpa-no-metric"] * 2, "hpa-no-target"])
    said = " ".join(each["summary"] for each in found)
    assert "the cluster has no metrics-server" in said
    assert "the container main of deployment/bare has no cpu request" in said
    assert "deployment/ordrs, which does not exist, but deployment/orders does" in said
    answer(cluster, "hpa/idle", "-n", "scaled", causes=[])

    name, home = "v1beta1.metrics.k8s.io", cluster.namespace()
    spec = {"group": "metrics.k8s.io", "version": "v1beta1", "insecureSkipTLSVerify": True}
    spec |= {"groupPriorityMinimum": 100, "versionPriority": 100}
    spec["service"] = {"namespace": home, "name": "metrics"}
    cluster.create(resource("apiregistration.k8s.io/v1", "APIService", None, name, spec=spec))
    (api,) = answer(cluster, f"apiservice/{name}", causes=["api-unavailable"])
    assert api["summary"].endswith(f"its Service metrics in {home} does not exist.")

    doomed = cluster.namespace()
    cluster.kubectl("delete", "ns", doomed, "--wait=false")
    front = {"selector": {"app": "metrics"}, "ports": [{"port": 443}]}
    cluster.create(
        resource("v1", "Service", home, "metrics", spec=front),
        workload("Deployment", home, "metrics", template={"nodeSelector": {"pool": "none"}}),
    )
    behind = ["node-selector-mismatch", "api-unavailable"]
    for target, cause in (
        ([f"ns/{doomed}"], "namespace-stuck"),
        (["hpa/orders", "-n", "scaled"], "hpa-no-metric"),
    ):
        server, api, victim = answer(cluster, *target, causes=[*behind, cause])
        assert (api["blockedBy"], victim["blockedBy"]) == ([server["id"]], [api["id"]])

    everything = why("-A", "--all", "--slow=1s", "--kubeconfig", cluster.reader).json["findings"]
    owners = {group["owner"]["name"] for each in everything for group in each["groups"]}
    assert owners >= {name, doomed, "orders", "lost"}
