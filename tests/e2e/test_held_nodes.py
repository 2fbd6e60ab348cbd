"""`why` and `check` read a remedy's marks from a real scheduler, API server and kubectl."""

import json

import pytest

from tests.command import unstall
from tests.lab import wait_for
from tests.lab.objects import ago, pod
from unstall.model.remedies import ADDRESSES, EXHAUSTED_TAINT, AddressesReason

pytestmark = pytest.mark.node

EXHAUSTED = "network/ip-exhausted"


@pytest.fixture
def exhausted(node_lab):
    def patch(condition):
        body = json.dumps({"status": {"conditions": [{"type": ADDRESSES, **condition}]}})
        node_lab.kubectl("patch", "node", node_lab.NAME, "--subresource=status", "-p", body)

    dates = dict.fromkeys(("lastHeartbeatTime", "lastTransitionTime"), ago(0))
    patch(
        {
            "status": "False",
            "reason": AddressesReason.EXHAUSTED,
            "message": "None is free.",
            **dates,
        }
    )
    node_lab.kubectl("taint", "node", node_lab.NAME, f"{EXHAUSTED_TAINT}:NoSchedule")
    yield node_lab
    node_lab.kubectl("taint", "node", node_lab.NAME, f"{EXHAUSTED_TAINT}-")
    patch({"$patch": "delete"})


def test_a_pod_behind_the_gate_s_taint_gets_the_real_cause(exhausted):
    lab, namespace = exhausted, exhausted.namespace()
    waiting = pod(namespace, "app")
    lab.create(waiting)
    try:
        wait_for(lambda: lab.get(waiting)["status"].get("conditions"), "the scheduler's refusal")
        cluster = ("-n", namespace, "--kubeconfig", lab.kubeconfig, "-o", "json")
        live = unstall("why", "--slow", "0s", *cluster)
        forecast = unstall("check", "--only", "addresses", *cluster)
        text = lab.kubectl("describe", "pod", "-n", namespace) + lab.kubectl("describe", "node")
    finally:
        lab.delete(waiting)
    pasted = unstall("why", "-f", "-", "--slow", "0s", "-o", "json", stdin=text.encode())
    for answer in (live, pasted, forecast):
        first = answer.json["findings"][0]
        assert (first["cause"], first["remedy"], first["active"]) == (EXHAUSTED, "gate", True)
        assert "None is free." in " ".join(first["evidence"])
