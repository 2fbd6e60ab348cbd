import json
import shutil
import time
from contextlib import closing

import pytest

from tests.ipam.agent.test_journal import free_some_pages, spoil_the_list_of_free_pages
from tests.ipam.live.acts import ROOMY, add, delete, edit_node, granted, holders
from tests.lab import accounts, cni, ipam, objects, wait_for
from tests.lab.link import Link
from unstall.ipam.agent.journal import FILE, Journal
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.settings import uptime
from unstall.ipam.store import blocks

pytestmark = pytest.mark.cluster


def idle(agent):
    pool = agent.part.reconciler.allocator.pool
    with pool.lock:
        return len(pool.idle()[0])


def test_addresses_outlive_a_sigterm_and_a_kill(fleet, cluster):
    rights = accounts.kubeconfig(cluster, "unstall-agent", "a")
    agent = fleet.agent_process("a", kubeconfig=rights)
    first = add(agent, "one")
    assert agent.metric("unstall_ipam_addresses", state="attached") == 1
    assert agent.metric("process_resident_memory_bytes") < 60e6
    assert agent.stop() == 0
    assert {line["level"] for line in map(json.loads, agent.log.read_text().splitlines())} == {
        "info"
    }
    assert not agent.socket.exists()
    with pytest.raises(cni.CniError) as refusal:
        add(agent, "two")
    assert refusal.value.code == 11

    agent = fleet.agent_process("a", kubeconfig=rights)
    second = add(agent, "two")
    agent.kill()
    agent = fleet.agent_process("a", kubeconfig=rights)
    assert [add(agent, "one"), add(agent, "two")] == [first, second]
    assert add(agent, "three") not in (first, second)
    wait_for(
        lambda: agent.metric("unstall_ipam_calls_total", command="ADD", outcome="ok") == 3, "3"
    )
    assert len(holders(cluster)) == 1


def test_a_second_agent_on_one_folder_waits_and_then_takes_over(fleet, cluster):
    old = fleet.agent("a")
    address = add(old, "one")
    new = fleet.agent("a", wait=False)
    wait_for(lambda: "another agent is using" in new.part.readiness_error(), "it to wait")
    assert add(old, "two") != address
    old.stop()
    wait_for(new.is_ready, "it to take over")
    assert (add(new, "one"), len(holders(cluster))) == (address, 1)


def test_an_agent_that_cannot_have_the_socket_says_so_and_registers_nothing(
    fleet, cluster, tmp_path
):
    fleet.agent("a")
    second = fleet.agent_process("a", f"--state-dir={tmp_path}", wait=False)
    assert second.process.wait(60) == 2
    assert second.log.read_text().endswith(f"unstall: another agent is serving {second.socket}\n")
    assert len(holders(cluster)) == 1


def test_missing_rights_and_a_wrong_node_name_are_named(fleet, cluster):
    refused = fleet.agent("a", kubeconfig=cluster.user([]), wait=False)
    wait_for(lambda: 'cannot get resource "addressblocks"' in refused.part.readiness_error(), "why")
    with pytest.raises(cni.CniError, match="cannot get resource"):
        add(refused, "one")
    stray = fleet.agent("typo", wait=False)
    wait_for(lambda: stray.part.readiness_error() == "the cluster has no node typo", "why")


def test_a_token_of_no_node_is_named_and_logged_once(fleet, cluster, caplog):
    fleet.agent("b")  # it makes the epoch, so the first write to be refused is the holder's
    caplog.set_level("INFO")
    agent = fleet.agent("a", kubeconfig=accounts.kubeconfig(cluster, "unstall-agent"), wait=False)
    first = wait_for(
        lambda: agent.part.reconciler and agent.part.reconciler.last_error, "a refusal"
    )
    wait_for(lambda: agent.part.reconciler.last_error != first, "another, under a new name")
    assert "must be bound to a node" in agent.part.readiness_error()
    assert caplog.messages == ["cannot keep the node's addresses"]


def test_a_start_costs_few_requests_and_names_the_nodes_uid(fleet, cluster):
    fleet.agent("b", settle=0).stop()  # the cluster's first agent also makes the epoch
    with cluster.audit() as requests:
        fleet.agent("a", settle=0)
        time.sleep(1)  # for any that would follow
    verbs = [each["verb"] for each in requests]
    assert (verbs.count("watch"), verbs.count("create")) == (4, 1)
    assert len(verbs) <= 16  # twelve, and one more confirmation if the Node was slow to come
    uid = cluster.request("GET", "/api/v1/nodes/a")["metadata"]["uid"]
    assert holders(cluster)[0]["spec"]["nodeUID"] == uid


def define(cluster, name, config):
    spec = {"config": config if isinstance(config, str) else json.dumps(config)}
    kind = "k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition"
    cluster.apply([objects.resource(*kind, "default", name, spec=spec)])


def bind(cluster, name, networks, node="a"):
    metadata = {"annotations": {"k8s.v1.cni.cncf.io/networks": networks}}
    return cluster.create(objects.pod("default", name, metadata=metadata, nodeName=node))[0]


def test_fetching_ahead_makes_the_first_add_warm(fleet, cluster):
    define(cluster, "ours", {"type": "macvlan", "ipam": {"type": "unstall-ipam", **ROOMY}})
    define(cluster, "theirs", {"ipam": {"type": "whereabouts", "range": "10.9.0.0/24"}})
    define(cluster, "broken", {"ipam": {"type": "unstall-ipam", "range": "nonsense"}})
    define(cluster, "garbled", "{")
    with Link(cluster) as link:
        rights = json.loads(accounts.kubeconfig(cluster, "unstall-agent", "a").read_text())[
            "users"
        ][0]["user"]
        agent = fleet.agent(
            "a", kubeconfig=link.kubeconfig(rights), warm_target=0, minimum_target=0
        )
        bind(cluster, "elsewhere", "ours", node="b")
        bind(cluster, "odd", "../x/ours,absent,broken,garbled,theirs")
        bind(cluster, "one", "ours,theirs")
        runs, goes = bind(cluster, "runs", "ours"), bind(cluster, "goes", '[{"name": "ours"}]')
        wait_for(lambda: idle(agent) == 3, "an address for each pod")

        cluster.set_status(runs, objects.ready())
        cluster.delete(goes)
        agent.part.reconciler.request_resync()
        wait_for(lambda: granted(cluster, "a") == idle(agent) == 1, "two pods to be forgotten")
        link.cut()
        assert add(agent, "one").startswith("10.1.0.")


def test_a_network_that_is_newer_than_the_last_listing_is_fetched_ahead_too(fleet, cluster):
    rights = accounts.kubeconfig(cluster, "unstall-agent", "a")
    agent = fleet.agent("a", kubeconfig=rights, warm_target=0, minimum_target=0)
    for count, name in enumerate(("earlier", "later"), 1):
        define(cluster, name, {"ipam": {"type": "unstall-ipam", "range": f"10.{count}.0.0/24"}})
        bind(cluster, name, name)
        wait_for(lambda count=count: idle(agent) == count, f"an address on {name}")


def test_without_the_api_server_dels_go_on_and_warm_adds_until_they_are_invalid(fleet, cluster):
    with Link(cluster) as link:
        way = {"kubeconfig": link.kubeconfig(), "settle": 0}
        agent = fleet.agent("a", **way)
        first = add(agent, "one")
        link.cut()
        wait_for(agent.part.readiness_error, "it to notice")
        agent.stop()

        agent = fleet.agent("a", wait=False, **way)
        wait_for(lambda: "cannot reach" in agent.part.readiness_error(), "a start without it")
        assert add(agent, "two") != first
        delete(agent, "one")
        agent.stop()

        link.mend()
        agent = fleet.agent("a", valid_for=2, **way)
        link.cut()
        pool = agent.part.reconciler.allocator.pool
        wait_for(lambda: uptime() > pool.identity.valid_until, "--ipam-valid-for to pass")
        with pytest.raises(cni.CniError, match="unconfirmed") as refusal:
            add(agent, "three")
        assert (refusal.value.code, idle(agent) > 0) == (11, True)
        delete(agent, "two")
        assert not agent.part.reconciler.allocator.attachments()

        link.mend()
        wait_for(agent.is_ready, "it to recover")
        assert add(agent, "three")


def test_a_broken_watch_brings_a_confirmation(fleet, cluster):
    with Link(cluster) as link:
        agent = fleet.agent("a", kubeconfig=link.kubeconfig(), valid_for=3600)
        add(agent, "one")
        wait_for(lambda: idle(agent) == 9, "its claims to end")
        name = blocks.block_name(NetworkAddress.of("", "10.1.0.1"))
        ipam.allow_deletion(cluster, name)
        cluster.request("DELETE", f"{ipam.API}/addressblocks/{name}")
        link.cut()
        link.mend()
        wait_for(lambda: granted(cluster, "a"), "the grant to be written again")


def test_silence_that_the_reconciler_meets_renews_the_watches(fleet, cluster):
    with Link(cluster) as link:
        agent = fleet.agent("a", kubeconfig=link.kubeconfig(), timeout=1, settle=0)
        add(agent, "one")
        link.fall_silent()
        link.mend()
        agent.part.reconciler.request_resync()
        edit_node(cluster, "a", unschedulable=True)
        wait_for(lambda: granted(cluster, "a") == 1, "it to hear of the drain")


def tainted(key):
    return {"taints": [{"key": key, "effect": "NoSchedule"}]}


@pytest.mark.parametrize(
    "spec",
    [
        {"unschedulable": True},
        tainted("karpenter.sh/disrupted"),
        tainted("karpenter.sh/disruption"),
        tainted("ToBeDeletedByClusterAutoscaler"),
        None,  # the Node is deleted, and a finalizer holds it
    ],
    ids=str,
)
def test_a_draining_node_hands_back_all_that_it_does_not_use(fleet, cluster, spec):
    agent = fleet.agent("a", cooldown=3600)
    add(agent, "one")
    add(agent, "cooling")
    wait_for(lambda: granted(cluster, "a") >= 10, "the minimum")
    delete(agent, "cooling")
    try:
        if spec:
            edit_node(cluster, "a", **spec)
        else:
            cluster.request("PATCH", "/api/v1/nodes/a", {"metadata": {"finalizers": ["a.b/c"]}})
            cluster.request("DELETE", "/api/v1/nodes/a")
        wait_for(lambda: granted(cluster, "a") == 1, "the idle and cooling ones")
        delete(agent, "one")
        wait_for(lambda: granted(cluster, "a") == 0, "the last")
    finally:
        cluster.request("PATCH", "/api/v1/nodes/a", {"metadata": {"finalizers": None}})


def test_a_live_agent_hears_of_a_release_and_refuses_it(fleet, cluster):
    fleet.agent("a", valid_for=3600)
    name = holders(cluster)[0]["metadata"]["name"]
    release = {"spec": {"release": {"id": "x", "reason": "operator"}}}
    cluster.request("PATCH", f"{ipam.API}/addressholders/{name}", release)
    wait_for(lambda: not holders(cluster)[0]["spec"].get("release"), "the refusal")


def test_neither_a_full_range_nor_a_restart_fails_a_runtimes_status(fleet):
    agent, one = fleet.agent("a"), {"range": "10.7.0.1-10.7.0.1/24"}
    add(agent, "first", one)
    with pytest.raises(cni.CniError, match="no free address"):
        add(agent, "second", one)
    config = cni.network(agent.socket, **one)
    assert cni.call(cni.shim(), "STATUS", config) is None
    agent.stop()
    assert cni.call(cni.shim(), "STATUS", config) is None


def test_a_journal_with_damage_that_only_a_write_meets_fails_no_add_and_keeps_its_pods(fleet):
    agent = fleet.agent("a")
    first = add(agent, "first")
    agent.stop()
    with closing(Journal(agent.state_dir)) as journal:
        free_some_pages(journal)
    spoil_the_list_of_free_pages(agent.state_dir / FILE)
    agent = fleet.agent("a")
    later = {add(agent, f"pod-{number}") for number in range(40)}
    assert (add(agent, "first"), len(later - {first})) == (first, 40)


def test_a_state_folder_that_is_put_back_from_a_backup_gives_no_address_twice(fleet, tmp_path):
    agent = fleet.agent("a", settle=0)
    add(agent, "first")
    wait_for(lambda: idle(agent) == 9, "its claims to end")
    agent.stop()
    shutil.copytree(agent.state_dir, tmp_path / "backup")
    agent = fleet.agent("a", settle=0)
    since = {add(agent, f"since-{number}") for number in range(3)}
    agent.stop()
    shutil.copytree(tmp_path / "backup", agent.state_dir, dirs_exist_ok=True)
    agent = fleet.agent("a", settle=0)
    assert since.isdisjoint(add(agent, f"later-{number}") for number in range(12))
