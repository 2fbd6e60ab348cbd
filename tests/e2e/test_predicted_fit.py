"""On a real node, as many pods start as `check` said beforehand."""

import json

import pytest

from tests.command import unstall
from tests.lab import wait_for
from tests.lab.objects import pod, workload

pytestmark = pytest.mark.node

WANTED = 8


def predict_then_apply(lab, directory, refusal):
    """The causes, how many pods were to fit, and how many did. Two others run already."""
    namespace = lab.namespace()

    def listed(kind):
        return lab.request("GET", f"/api/v1/namespaces/{namespace}/{kind}")["items"]

    def started():
        return {p["metadata"]["name"] for p in listed("pods") if p["status"]["phase"] == "Running"}

    def settled():
        refused = {e["involvedObject"]["name"] for e in listed("events") if refusal in e["message"]}
        return len(started() | refused) == WANTED + 2

    lab.create(pod(namespace, "plain"), pod(namespace, "on-host", hostNetwork=True))
    wait_for(lambda: len(started()) == 2, "the first pods")
    deployment = workload("Deployment", namespace, "app", replicas=WANTED)
    manifest = directory / "app.json"
    manifest.write_text(json.dumps(deployment))
    result = unstall(
        "check", "-f", manifest, "--live", "-o", "json", "--kubeconfig", lab.kubeconfig
    )
    (fit,) = result.json["fits"]
    lab.apply([deployment])
    wait_for(settled, "every pod to start or be refused")
    return result.causes, fit["fit"], len(started()) - 2


def test_a_small_max_pods(new_node_lab, tmp_path):
    with new_node_lab(max_pods=5) as lab:
        outcome = predict_then_apply(lab, tmp_path, "Too many pods")
    assert outcome == (["scheduling/max-pods"], 3, 3)


def test_a_small_address_range(new_node_lab, tmp_path):
    cidr = "10.244.0.0/29"
    ipam = {"type": "host-local", "ranges": [[{"subnet": cidr}]]}
    plugins = [{"type": "bridge", "bridge": "cni0", "isGateway": True, "ipam": ipam}]
    with new_node_lab() as lab, lab.cni(plugins):
        lab.request("PATCH", f"/api/v1/nodes/{lab.NAME}", {"spec": {"podCIDR": cidr}})
        outcome = predict_then_apply(lab, tmp_path, "no IP addresses available")
    assert outcome == (["network/ip-exhausted"], 4, 4)
