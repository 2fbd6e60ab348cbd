"""The chart's policies on a real API server, with the token that an agent's pod would get."""

import json

import pytest

from tests.lab import accounts, chart, ipam, objects, wait_for
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.errors import ApiError
from unstall.model.remedies import ADDRESSES, DEADLOCK, EXHAUSTED_VALUE, QUOTAS
from unstall.remedies.dra.restart_lock import ASKED, GRANTED

pytestmark = pytest.mark.cluster

START = {"key": "example.com/new", "effect": "NoSchedule"}
FULL = {"key": "example.com/full", "value": EXHAUSTED_VALUE, "effect": "NoSchedule"}
POOL = {"key": "pool", "value": "gpu", "effect": "NoSchedule"}


def condition(type_, **fields):
    return {"status": {"conditions": [{"type": type_, "status": "False", **fields}]}}


def taints(*kept):
    return {"spec": {"taints": kept}}


ALLOWED = [
    taints(FULL, POOL),
    taints(START, POOL),
    condition(ADDRESSES),
    {"metadata": {"annotations": {ASKED: "now"}}},
    {"metadata": {"labels": {"ipam.unstall.io/epoch": "1"}}, "status": {}},
]
REFUSED = [
    (taints(START, FULL), "remove only those of the gate"),
    (taints(START, FULL, POOL, POOL | {"effect": "NoExecute"}), "add no taint"),
    ({"spec": {"unschedulable": True}}, "nothing else"),
    ({"spec": {"podCIDR": "10.0.0.0/24"}}, "nothing else"),
    ({"metadata": {"labels": {"pool": "secret"}}}, "labels"),
    ({"metadata": {"labels": {"pool": "secret"}}, "status": {}}, "labels"),
    ({"metadata": {"finalizers": ["example.com/x"]}}, "finalizers"),
    ({"metadata": {"annotations": {GRANTED: "now"}}}, "no annotation"),
    (condition("Ready"), "only the conditions"),
    (condition("Ready", **{"$patch": "delete"}), "only the conditions"),
    (condition(DEADLOCK), "only the conditions"),
    (condition(QUOTAS), "only the conditions"),  # since `cpu` is off
    ({"status": {"allocatable": {"cpu": "64"}}}, "nothing else"),
    ({"status": {"addresses": [{"type": "InternalIP", "address": "10.0.0.1"}]}}, "nothing else"),
]


def refusal(client, node, change):
    """Empty if the change would be made."""
    path = f"/api/v1/nodes/{node}{'/status' * ('status' in change)}?dryRun=All"
    try:
        client.write("PATCH", path, json.dumps(change).encode(), strategic=True)
    except ApiError as error:
        return str(error)
    return ""


@pytest.fixture(scope="module")
def cluster(control_plane):
    control_plane.namespace(chart.NAMESPACE)
    ipam.install(control_plane)
    dra = {"canaries": False, "detect": True}
    values = chart.on("ipam", gate={"taint": START["key"]}, dra=dra)
    control_plane.apply(chart.rendered(values, "--no-hooks"))
    control_plane.create(
        *(objects.node(name, taints=[START, FULL, POOL]) for name in ("own", "other"))
    )
    return control_plane


@pytest.fixture(scope="module")
def agent(cluster):
    with Client(
        Connection(kubeconfig=str(accounts.kubeconfig(cluster, "unstall-agent", "own")))
    ) as client:
        wait_for(lambda: "its pod runs on" in refusal(client, "other", ALLOWED[0]), "the policy")
        yield client


@pytest.mark.parametrize("change", ALLOWED)
def test_its_work_is_allowed_on_its_own_node_alone(agent, change):
    assert refusal(agent, "own", change) == ""
    assert "only the Node that its pod runs on" in refusal(agent, "other", change)


@pytest.mark.parametrize(("change", "said"), REFUSED)
def test_all_else_is_refused_even_there(agent, change, said):
    assert said in refusal(agent, "own", change)


def test_a_token_that_no_pod_has_changes_no_node(cluster, agent):
    with Client(Connection(kubeconfig=str(accounts.kubeconfig(cluster, "unstall-agent")))) as loose:
        assert "only the Node that its pod runs on" in refusal(loose, "own", ALLOWED[0])


def test_the_guard_of_dra_may_change_only_what_is_dras(cluster):
    account = accounts.kubeconfig(cluster, "unstall-dra-guard")
    with Client(Connection(kubeconfig=str(account))) as guard:
        wait_for(lambda: "those of dra" in refusal(guard, "other", ALLOWED[0]), "the policy")
        assert all(refusal(guard, "other", each) for each in (ALLOWED[1], condition(ADDRESSES)))
        assert refusal(guard, "other", condition(DEADLOCK)) == ""


def test_it_cannot_hold_addresses_for_another_node(agent):
    holder = {
        "apiVersion": "ipam.unstall.io/v1alpha1",
        "kind": "AddressHolder",
        "metadata": {"name": "h"},
        "spec": {"format": 1, "node": "other", "validSeconds": 1},
    }

    def said():
        try:
            agent.write(
                "POST", f"{ipam.API}/addressholders?dryRun=All", json.dumps(holder).encode()
            )
        except ApiError as error:
            return str(error)
        return ""

    assert "only its own node's holders" in wait_for(said, "the policy")
