"""The API server loses grants that pods use. No other node may get those addresses."""

import json

import pytest
from prometheus_client import CollectorRegistry

from tests.builders import NETWORK
from tests.command import unstall
from tests.ipam.live.acts import add, delete, edit_node, events, granted, holders
from tests.lab import cni, ipam, wait_for
from tests.lab.cluster import LabError
from unstall.analysis import catalog
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store.blocks import block_name
from unstall.model.ipam import EPOCH_BLOCK, EPOCH_LABEL, EPOCH_SPACE

pytestmark = pytest.mark.cluster

SEVEN = {"range": "10.5.0.0/24", "range_start": "10.5.0.1", "range_end": "10.5.0.7"}
BLOCKS = f"{ipam.API}/addressblocks"
OUT_OF_SERVICE = {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}
QUICK = {"settle": 0.5, "warm_target": 0, "minimum_target": 0, "patience": 0}


def six_in_use(fleet, node="a"):
    """Their agent then stops, and so is as slow as any can be."""
    agent = fleet.agent(node, **QUICK)
    used = {add(agent, f"pod-{number}", SEVEN) for number in range(6)}
    agent.stop()
    return used


def attempt(agent, pod="new"):
    """The address, or the refusal."""
    try:
        return add(agent, pod, SEVEN)
    except cni.CniError as error:
        return str(error)


def await_refusal(agent, used):
    def probe():
        answer = attempt(agent)
        assert answer not in used
        return "grants were lost" in answer and answer

    return wait_for(probe, "claims to wait")


def with_grants(cluster):
    return [each for each in cluster.request("GET", BLOCKS)["items"] if each["spec"].get("grants")]


def delete_all_blocks(cluster, backup):
    for block in cluster.request("GET", BLOCKS)["items"]:
        ipam.allow_deletion(cluster, block["metadata"]["name"])
    cluster.request("DELETE", BLOCKS)


def reinstall(cluster, backup):
    ipam.reinstall(cluster)


def restore(cluster, backup):
    ipam.reinstall(cluster)
    ipam.restore(cluster, backup)


@pytest.mark.parametrize(
    ("lose", "starts_later"),
    [(reinstall, False), (reinstall, True), (restore, True), (delete_all_blocks, False)],
)
def test_nobody_claims_until_a_slow_agent_has_written_back(fleet, cluster, lose, starts_later):
    b = fleet.agent("b", **QUICK)
    backup, used = ipam.backup(cluster), six_in_use(fleet)
    if starts_later:
        b.stop()
    lose(cluster, backup)
    if starts_later:
        b = fleet.agent("b", **QUICK)

    refusal = await_refusal(b, used)
    assert "those of a are yet to be written back" in refusal
    assert (
        catalog.match("FailedCreatePodSandBox", NETWORK + refusal).cause
        == "network/ipam-grants-lost"
    )

    fleet.agent("a", **QUICK)
    last = wait_for(lambda: "/" in (answer := attempt(b))[:10] and answer, "claims to go on")
    assert used | {last} == {f"10.5.0.{n}/24" for n in range(1, 8)}
    assert (granted(cluster, "a"), granted(cluster, "b")) == (6, 1)


def test_a_block_with_grants_can_be_neither_deleted_nor_rolled_back(fleet, cluster):
    six_in_use(fleet)
    [block] = with_grants(cluster)
    path, older = f"{BLOCKS}/{block['metadata']['name']}", {"spec": {"grants": {"1": None}}}
    for method, body in (
        ("DELETE", None),
        ("PATCH", older),
        ("PUT", block | {"spec": block["spec"] | {"grants": {}}}),
    ):
        with pytest.raises(LabError, match="unstall ipam release"):
            cluster.request(method, path, body)
    assert granted(cluster, "a") == 6


def test_a_refused_deletion_of_all_blocks_stops_no_claim(fleet, cluster):
    b, used = fleet.agent("b", **QUICK), six_in_use(fleet)
    with pytest.raises(LabError, match=r"(?s)keeps the epoch.*unstall ipam release"):
        cluster.kubectl("delete", "addressblocks", "--all")
    assert {add(b, "new", SEVEN)} == {f"10.5.0.{n}/24" for n in range(1, 8)} - used


def test_the_epochs_block_is_named_as_any_other():
    assert block_name(NetworkAddress.of(EPOCH_SPACE, "0.0.0.0")) == EPOCH_BLOCK


def test_a_restored_grant_does_not_revive_the_address_of_a_released_machine(fleet, cluster):
    one = SEVEN | {"range_end": "10.5.0.1"}
    controller, b = fleet.controller(), fleet.agent("b", **QUICK, valid_for=1)
    add(b, "old", one)
    b.stop()
    backup = ipam.backup(cluster)
    edit_node(cluster, "b", taints=[OUT_OF_SERVICE])
    wait_for(lambda: not holders(cluster), "the release")
    controller.stop()
    edit_node(cluster, "b", taints=[])
    a = fleet.agent("a", **QUICK)
    add(a, "live", one)
    a.stop()

    restore(cluster, backup)
    b = fleet.agent("b", **QUICK, boot_id="second")
    with pytest.raises(cni.CniError, match="those of a are yet to be written back"):
        add(b, "new", one)


def test_a_node_is_no_longer_awaited_once_it_has_returned_its_last_address(fleet, cluster):
    def label():
        return (
            cluster.request("GET", "/api/v1/nodes/a")["metadata"].get("labels", {}).get(EPOCH_LABEL)
        )

    a = fleet.agent("a", **QUICK, valid_for=3600)
    add(a, "pod", SEVEN)
    assert label()
    edit_node(cluster, "a", unschedulable=True)
    delete(a, "pod", SEVEN)
    wait_for(lambda: not label(), "the label to go")


def test_the_controller_stops_claims_when_one_block_is_deleted_all_the_same(fleet, cluster):
    fleet.controller(registry=(registry := CollectorRegistry()))
    b, used = fleet.agent("b", **QUICK), six_in_use(fleet)
    [name] = (block["metadata"]["name"] for block in with_grants(cluster))
    ipam.allow_deletion(cluster, name)
    cluster.request("DELETE", f"{BLOCKS}/{name}")
    wait_for(lambda: registry.get_sample_value("unstall_ipam_awaited_nodes") == 1, "a new epoch")
    await_refusal(b, used)


def test_an_agent_that_finds_a_grant_lost_stops_claims_for_the_others(fleet, cluster):
    used, c = six_in_use(fleet), fleet.agent("b", **QUICK)
    add(c, "seventh", SEVEN)
    c.stop()
    [name] = (block["metadata"]["name"] for block in with_grants(cluster))
    ipam.allow_deletion(cluster, name)
    cluster.request("DELETE", f"{BLOCKS}/{name}")
    c = fleet.agent_process("b", "--ipam-settle=500ms")
    await_refusal(c, used)
    [said] = wait_for(lambda: events(cluster, "GrantsLost"), "the Event")
    assert said.startswith("The grant of 10.5.0.7 to this node was lost.")


def test_holders_that_are_deleted_by_hand_cost_no_address_and_no_wait(fleet, cluster):
    b, used = fleet.agent("b", **QUICK), six_in_use(fleet)
    cluster.request("DELETE", f"{ipam.API}/addressholders")
    assert add(b, "new", SEVEN) not in used
    fleet.agent("a", **QUICK)
    wait_for(lambda: len(holders(cluster)) == 2, "both to register again")
    assert (granted(cluster, "a"), granted(cluster, "b")) == (6, 1)


@pytest.mark.parametrize("word", ["taint", "delete", "unlabel"])
def test_status_names_the_awaited_node_and_each_way_out_works(fleet, cluster, word):
    b, used = fleet.agent("b", **QUICK), six_in_use(fleet)
    delete_all_blocks(cluster, None)
    await_refusal(b, used)
    status = ("ipam", "status", "--kubeconfig", cluster.kubeconfig)
    shown = unstall(*status)
    assert (shown.status, json.loads(unstall(*status, "-o", "json").out)["awaited"]) == (1, ["a"])

    if word == "taint":
        edit_node(cluster, "a", taints=[OUT_OF_SERVICE])
    elif word == "delete":
        cluster.request("DELETE", "/api/v1/nodes/a")
    else:
        [command] = (line.split() for line in shown.out.splitlines() if "kubectl label" in line)
        cluster.kubectl(*("a" if word == "NODE" else word for word in command[1:]))
    wait_for(lambda: attempt(b).startswith("10.5.0."), "claims to go on")


def test_no_tool_prunes_the_crds(cluster):
    for plural in ("addressblocks", "addressholders"):
        path = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{plural}.ipam.unstall.io"
        notes = cluster.request("GET", path)["metadata"]["annotations"]
        assert notes["helm.sh/resource-policy"] == "keep"
        assert notes["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
        assert set(notes["argocd.argoproj.io/sync-options"].split(",")) == {
            "Prune=false",
            "Delete=false",
        }
