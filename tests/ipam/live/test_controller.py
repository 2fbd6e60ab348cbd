import random
import shutil

import pytest
from prometheus_client import CollectorRegistry

from tests.ipam.live.acts import add, delete, edit_node, events, granted, holders
from tests.lab import accounts, cni, ipam, objects, wait_for
from tests.lab.link import Link
from unstall.ipam.controller.cache import HolderCache
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient
from unstall.manager.reconcile import run_workers

pytestmark = pytest.mark.cluster

TEN = {"range": "10.3.0.0/24", "range_start": "10.3.0.12", "range_end": "10.3.0.21"}
ONE = {"range": "10.4.0.0/24", "range_start": "10.4.0.5", "range_end": "10.4.0.5"}
OUT_OF_SERVICE = [{"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}]


def test_ten_addresses_serve_ten_pods_on_any_ten_of_fifty_nodes(fleet, cluster):
    names = [f"n{number}" for number in range(50)]
    cluster.create(*map(objects.node, names))
    fleet.controller()
    agents, rng = fleet.agents(names, patience=10), random.Random(1)
    for round_ in range(3):
        chosen = rng.sample(agents, 10)
        given = {add(agent, f"pod-{round_}", TEN) for agent in chosen}
        assert given == {f"10.3.0.{last}/24" for last in range(12, 22)}
        for agent in chosen:
            delete(agent, f"pod-{round_}", TEN)


def test_true_exhaustion_is_told_with_its_counts(fleet, cluster):
    controller = fleet.controller_process(
        kubeconfig=accounts.kubeconfig(cluster, "unstall-controller")
    )
    controller.await_log("leading")
    a, b = fleet.agents(["a", "b"], patience=1)
    add(a, "one", ONE)

    def refusal():
        with pytest.raises(cni.CniError) as raised:
            add(b, "two", ONE)
        return "no controller" not in str(raised.value) and str(raised.value)

    assert "all 1 are taken (0 on this node, 1 on 1 other node)" in wait_for(refusal, "a recall")
    assert (
        "from 10.4.0.5 to 10.4.0.5"
        in wait_for(lambda: events(cluster, "AddressesRecalled"), "it")[0]
    )
    assert controller.metric("unstall_ipam_recalled_ranges") == 1


def lose(fleet, cluster, node):
    agent = fleet.agent(node, valid_for=1)
    add(agent, "pod")
    wait_for(lambda: granted(cluster, node) == 10, "its minimum")
    agent.stop()


def test_a_lost_node_is_stranded_until_it_is_out_of_service(fleet, cluster):
    controller = fleet.controller_process(
        "--no-reclaim-on-node-deletion",
        kubeconfig=accounts.kubeconfig(cluster, "unstall-controller"),
    )
    lose(fleet, cluster, "a")
    lose(fleet, cluster, "b")
    cluster.request("DELETE", "/api/v1/nodes/b")
    edit_node(cluster, "a", taints=OUT_OF_SERVICE)

    [freed] = wait_for(lambda: events(cluster, "AddressesReclaimed"), "the reclaim")
    [stranded] = wait_for(lambda: events(cluster, "AddressesStranded"), "the warning")
    assert freed.startswith("Freed 10 addresses of a-")
    assert stranded.endswith("unstall ipam release --node b")
    assert (granted(cluster, "a"), granted(cluster, "b")) == (0, 10)
    assert controller.metric("unstall_ipam_reclaimed_addresses_total") == 10
    wait_for(lambda: controller.metric("unstall_ipam_stranded_addresses") == 10, "the gauge")


def test_a_deleted_node_is_reclaimed_by_default_and_empty_blocks_are_swept(fleet, cluster):
    lose(fleet, cluster, "a")
    cluster.request("DELETE", "/api/v1/nodes/a")
    first = fleet.controller_process()
    wait_for(lambda: not holders(cluster), "the reclaim")
    first.stop()
    fleet.controller()
    wait_for(
        lambda: len(cluster.request("GET", f"{ipam.API}/addressblocks")["items"]) == 1, "the sweep"
    )


def test_a_machine_that_registers_again_without_a_reboot_keeps_its_addresses(fleet, cluster):
    for name, boot in (("a", "boot-of-a"), ("b", "another")):
        lose(fleet, cluster, name)
        cluster.request("DELETE", f"/api/v1/nodes/{name}")
        cluster.set_status(cluster.create(objects.node(name))[0], {"nodeInfo": {"bootID": boot}})
    fleet.controller()
    wait_for(lambda: not granted(cluster, "b"), "the reclaim from the machine that was replaced")
    assert [(each["spec"]["node"], each["spec"].get("release")) for each in holders(cluster)] == [
        ("a", None)
    ]


def test_a_deleted_nodes_grants_are_released_though_their_holder_is_gone(fleet, cluster):
    lose(fleet, cluster, "a")
    [name] = (each["metadata"]["name"] for each in holders(cluster))
    cluster.request("DELETE", f"{ipam.API}/addressholders")
    cluster.request("DELETE", "/api/v1/nodes/a")
    fleet.controller_process(kubeconfig=accounts.kubeconfig(cluster, "unstall-controller"))
    [made] = wait_for(lambda: holders(cluster), "a holder that stands in")
    found = (
        made["metadata"]["name"],
        made["spec"]["release"]["reason"],
        made["spec"]["validSeconds"],
    )
    assert (found, granted(cluster, "a")) == ((name, "node-deleted", 300), 10)


def test_the_holder_of_an_earlier_boot_is_stranded_and_never_reclaimed_unasked(fleet, cluster):
    lose(fleet, cluster, "a")
    shutil.rmtree(fleet.places("a")["state_dir"])
    cluster.set_status(objects.node("a"), {"nodeInfo": {"bootID": "next"}})
    fleet.agent("a", boot_id="next")
    fleet.controller(registry=(registry := CollectorRegistry()))
    wait_for(lambda: registry.get_sample_value("unstall_ipam_stranded_addresses") == 10, "it")
    assert [each["spec"].get("release") for each in holders(cluster)] == [None, None]


def test_a_node_that_is_not_ready_counts_as_stranded_until_it_is_back(fleet, cluster):
    lose(fleet, cluster, "a")
    fleet.controller(registry=(registry := CollectorRegistry()))

    def stranded():
        return registry.get_sample_value("unstall_ipam_stranded_addresses")

    cluster.set_status(objects.node("a"), {"conditions": [{"type": "Ready", "status": "Unknown"}]})
    wait_for(lambda: stranded() == 10, "the gauge to rise")
    cluster.set_status(objects.node("a"), objects.node("a")["status"])
    wait_for(lambda: stranded() == 0, "the gauge to fall")


def test_a_watch_that_lags_condemns_no_node(fleet, cluster):
    with Client(Connection(kubeconfig=str(cluster.kubeconfig))) as client:
        cache = HolderCache(TypedClient(client), lambda: 0, lambda: None)
        of_holders, of_nodes, _ = cache.informers
        edit_node(cluster, "a", taints=OUT_OF_SERVICE)
        with run_workers(of_nodes):
            wait_for(lambda: of_nodes.is_current, "the nodes")
        edit_node(cluster, "a", taints=None)
        cluster.create(objects.node("new"))
        fleet.agents(["a", "new"])
        with run_workers(of_holders):
            wait_for(lambda: cache.has_synced_holders, "the holders")
            assert not cache.has_synced
        nodes = cache.nodes_of(cache.holders(), on_node_deletion=True)
    assert {name: node.spec.taints for name, node in nodes.items()} == {"a": (), "new": ()}


def test_contested_addresses_are_counted_and_a_newer_holder_is_left_alone(fleet, cluster):
    lose(fleet, cluster, "a")
    use = {"space": "", "address": "10.1.0.1", "state": "contested"}
    path = f"{ipam.API}/addressholders/{holders(cluster)[0]['metadata']['name']}"
    cluster.request("PATCH", path, {"spec": {"format": 2}, "status": {"uses": [use]}})
    edit_node(cluster, "a", taints=OUT_OF_SERVICE)
    registry = CollectorRegistry()
    controller = fleet.controller(registry=registry, wait=False)
    wait_for(lambda: registry.get_sample_value("unstall_ipam_contested_addresses") == 1, "it")
    assert controller.part.readiness_error().endswith("has a newer format: upgrade unstall")
    assert not holders(cluster)[0]["spec"].get("release")


def test_the_lease_passes_on_at_a_partition_and_at_a_sigterm(fleet, cluster):
    where = f"--namespace={cluster.namespace()}"
    with Link(cluster) as link:
        first = fleet.controller_process(where, "--lease-duration=3s", kubeconfig=link.kubeconfig())
        first.await_log("leading")
        second = fleet.controller_process(where, "--lease-duration=10m")
        second.await_log("standing by")
        assert (second.metric("unstall_leader"), second.is_ready()) == (0, True)
        link.cut()
        first.await_log("lost the Lease, and stopped all work")
        assert (first.metric("unstall_leader"), first.is_ready()) == (0, False)
        second.await_log("leading")

        link.mend()
        first.await_log("standing by")
        assert second.stop() == 0
        wait_for(lambda: first.get("/readyz") == (200, "election: ok\nipam: ok\n"), "the hand-over")
