"""The life of an address, against a real API server."""

import pytest

from tests.ipam.stepped import World, ranges
from tests.lab import ipam, objects, whereabouts
from unstall.ipam.errors import ExhaustedError, UnavailableError
from unstall.ipam.store import blocks
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.holders import HolderStore
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient

ROOMY = ranges(range="10.1.0.0/24")
TWO = ranges(range="10.2.0.0/30")
TEN = ranges(range="10.3.0.0/24", range_start="10.3.0.12", range_end="10.3.0.21")
OUT_OF_SERVICE = {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}


@pytest.fixture(scope="module")
def cluster(control_plane):
    ipam.install(control_plane)
    return control_plane


pytestmark = pytest.mark.cluster


@pytest.fixture
def world(cluster, tmp_path):
    ipam.clear(cluster)
    cluster.request("DELETE", "/api/v1/namespaces/default/pods?gracePeriodSeconds=0")
    cluster.request("DELETE", "/api/v1/nodes")
    cluster.create(objects.node("a"), objects.node("b"))
    with Client(Connection(kubeconfig=str(cluster.kubeconfig))) as client:
        made = World(TypedClient(client), tmp_path)
        yield made
        for agent in list(made.agents):
            made.kill(agent)


def granted(world):
    grants = blocks.grants_of(BlockStore(world.objects).list_all())
    return {str(address.ip): grant.node for address, grant in grants.items()}


def edit_node(cluster, name, **spec):
    cluster.request("PATCH", f"/api/v1/nodes/{name}", {"spec": spec})


def test_a_warm_add_makes_no_request_and_a_repeat_gets_the_same(world, cluster):
    a = world.agent("a")
    assert world.add(a, "first", ROOMY) == ["10.1.0.1"]
    with cluster.audit() as requests:
        later = [world.add(a, pod, ROOMY) for pod in ("second", "third", "second")]
    assert (later, requests) == ([["10.1.0.2"], ["10.1.0.3"], ["10.1.0.2"]], [])
    assert len(granted(world)) == 10


def test_a_released_address_cools_unless_the_range_is_otherwise_full(world):
    a = world.agent("a")
    for network, reused in ((ROOMY, False), (TWO, True)):
        first, _ = (world.add(a, f"{pod}-{reused}", network) for pod in "xy")
        world.delete(a, f"x-{reused}")
        assert (world.add(a, f"z-{reused}", network) == first) is reused


def test_ten_addresses_serve_ten_pods_wherever_they_move(world):
    world.start_controller()
    agents = [world.agent(f"n{number}") for number in range(20)]
    before = {world.add(agent, "pod", TEN)[0] for agent in agents[:10]}
    for agent in agents[:10]:
        world.delete(agent, "pod")
    assert {world.add(agent, "pod", TEN)[0] for agent in agents[10:]} == before
    assert len(before) == 10
    with pytest.raises(ExhaustedError, match=r"all 10 are taken \(0 on this node, 10 on 10 other"):
        world.add(agents[0], "one-more", TEN)


def test_without_a_controller_a_shortage_is_not_called_exhaustion(world):
    a, b = world.agent("a"), world.agent("b")
    world.add(a, "x", TWO), world.add(a, "y", TWO)
    with pytest.raises(UnavailableError, match="no controller has asked"):
        world.add(b, "z", TWO)


def test_half_of_a_dual_stack_request_keeps_nothing(world):
    a = world.agent("a")
    both = ranges(ipRanges=[{"range": "fd00::/32"}, {"range": "10.2.0.0/30"}])
    assert [len(world.add(a, pod, both)) for pod in "xy"] == [2, 2]
    with pytest.raises(ExhaustedError, match=r"10\.2\.0\.0/30"):
        world.add(a, "z", both)
    assert len(a.allocator.attachments()) == 2


def test_one_request_gets_two_addresses_from_ranges_that_overlap(world):
    twice = ranges(ipRanges=[{"range": "10.2.0.0/30"}, {"range": "10.2.0.0/29"}])
    assert len(set(world.add(world.agent("a"), "x", twice))) == 2


def test_a_lost_node_keeps_its_addresses_until_the_taint_has_stood(world, cluster):
    world.start_controller()
    a = world.agent("a")
    world.add(a, "x", ROOMY)
    world.kill(a)
    world.wait(3600)
    edit_node(cluster, "a", taints=[OUT_OF_SERVICE])
    world.wait(300)
    assert len(granted(world)) == 10
    world.wait(100)
    assert (granted(world), HolderStore(world.objects).list_all()) == ({}, [])


def test_a_live_agent_refuses_its_release_and_hands_back_only_what_is_idle(world, cluster):
    world.start_controller()
    a = world.agent("a")
    [address] = world.add(a, "x", ROOMY)
    cluster.create(objects.pod("default", "x", nodeName="a"))
    edit_node(cluster, "a", taints=[OUT_OF_SERVICE])
    world.wait(1000, ticks=20)
    assert (granted(world), a.warnings[0][0]) == ({address: "a"}, "ReleaseRefused")


def test_an_agent_that_returns_after_its_release_regains_or_contests_what_is_in_use(world, cluster):
    world.start_controller()
    a, b = world.agent("a"), world.agent("b")
    world.add(a, "x", TWO), world.add(a, "y", TWO)
    world.kill(a)
    edit_node(cluster, "a", taints=[OUT_OF_SERVICE])
    world.wait(500)
    edit_node(cluster, "a", taints=[])
    [taken] = world.add(b, "z", TWO)
    a = world.agent("a", folder=a.folder)
    world.wait(5)
    assert sorted(granted(world).values()) == ["a", "b"]
    assert [(reason, taken in why) for reason, why in a.warnings] == [("AddressContested", True)]


def test_a_lost_journals_addresses_wait_for_the_pods_that_may_have_them(world, cluster):
    a = world.agent("a")
    world.add(a, "x", TWO), world.add(a, "y", TWO)
    [pod] = cluster.create(objects.pod("default", "x", nodeName="a"))
    world.kill(a)
    a = world.agent("a")
    world.wait(2000, ticks=20)
    with pytest.raises(ExhaustedError):
        world.add(a, "z", TWO)
    cluster.delete(pod)
    world.wait(600)
    assert world.add(a, "z", TWO) == ["10.2.0.1"]
    assert len(HolderStore(world.objects).list_all()) == 1


def test_a_leak_returns_and_a_live_pods_address_does_not(world, cluster):
    a = world.agent("a")
    world.add(a, "alive", ROOMY), world.add(a, "gone", ROOMY)
    cluster.create(objects.pod("default", "alive", nodeName="a"))
    world.wait(290)
    assert len(a.allocator.attachments()) == 2
    world.wait(400)
    assert [each.pod for each in a.allocator.attachments()] == ["alive"]


def test_a_reboot_frees_every_attachment_and_keeps_the_grants(world):
    a = world.agent("a")
    world.add(a, "x", TWO), world.add(a, "y", TWO)
    world.kill(a)
    assert world.add(world.agent("a", folder=a.folder, boot_id="next"), "z", TWO) == ["10.2.0.1"]


def test_whereabouts_pool_is_respected_and_marked(world, cluster):
    whereabouts.install(cluster)
    spec = {"range": "10.2.0.0/30", "allocations": {"1": {"id": "old", "podref": "default/old"}}}
    version = "whereabouts.cni.cncf.io/v1alpha1"
    [pool] = cluster.create(
        objects.resource(version, "IPPool", "default", "10.2.0.0-30", spec=spec)
    )
    a = world.agent("a")
    assert world.add(a, "x", TWO) == ["10.2.0.2"]
    assert cluster.get(pool)["spec"]["allocations"]["2"]["podref"] == ""
    with pytest.raises(ExhaustedError, match="1 on this node, 1 by Whereabouts"):
        world.add(a, "y", TWO)
    world.delete(a, "x")
    world.wait(700)
    assert cluster.get(pool)["spec"] == spec
    cluster.delete(pool)
