"""deploy/ipam on a real API server, with the tokens that pods on two nodes would get."""

import contextlib
import json
from functools import partial
from unittest import mock

import pytest

from tests.command import unstall
from tests.ipam.stepped import World, ranges
from tests.lab import accounts, cni, ipam, objects, whereabouts
from tests.lab.agents import Fleet
from tests.lab.cluster import wait_for
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store import blocks, holders, whereabouts_sync
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.holders import HolderStore
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.errors import ApiError
from unstall.kube.typed_client import TypedClient
from unstall.model.ipam import (
    EPOCH_LABEL,
    IMPORTED,
    PAGE_LABEL,
    SPACE_LABEL,
    AddressHolderSpec,
    Grant,
    node_label,
)
from unstall.model.kinds import KINDS
from unstall.model.meta import Record

pytestmark = pytest.mark.cluster

# As long as some clouds' names, which differ only at their end.
A, B = (f"gke-production-europe-west4-gpu-a100-pool-5f6d7c8b.lab-{end}" for end in "ab")
OURS, THEIRS = f"{A}-{'a' * 12}", f"{B}-{'b' * 12}"
TWO = ranges(range="10.2.0.0/30")
ADDRESS = NetworkAddress.of("", "10.9.0.0")
DEFINITION = ("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", "default")
POOL = ("whereabouts.cni.cncf.io/v1alpha1", "IPPool", "default")


@pytest.fixture(scope="module")
def cluster(control_plane):
    control_plane.define(objects.multus_crd())
    ipam.install(control_plane)
    whereabouts.install(control_plane)
    accounts.install(control_plane)
    control_plane.create(objects.node(A), objects.node(B))
    return control_plane


@pytest.fixture(scope="module")
def as_(cluster):
    configs = {
        "admin": cluster.kubeconfig,
        "controller": accounts.kubeconfig(cluster, "unstall-controller"),
        "unbound": accounts.kubeconfig(cluster, "unstall-agent"),
        **{node: accounts.kubeconfig(cluster, "unstall-agent", node) for node in (A, B)},
    }
    with contextlib.ExitStack() as stack:
        yield {
            who: TypedClient(stack.enter_context(Client(Connection(kubeconfig=str(path)))))
            for who, path in configs.items()
        }


def clear(cluster):
    ipam.clear(cluster)
    cluster.request("DELETE", f"/apis/{POOL[0]}/namespaces/default/ippools")


@pytest.fixture
def world(cluster, as_, tmp_path):
    clear(cluster)
    made = World(as_["controller"], tmp_path)
    made.start_controller()
    yield made
    for agent in list(made.agents):
        made.kill(agent)
    cluster.request("PATCH", f"/api/v1/nodes/{A}", {"spec": {"taints": None}})
    clear(cluster)


def agent(world, as_, node):
    with mock.patch.object(world, "objects", as_[node]):
        return world.agent(node)


def granted(as_):
    grants = blocks.grants_of(BlockStore(as_["admin"]).list_all())
    return {str(address.ip): grant.node for address, grant in grants.items()}


def test_a_whole_life_needs_nothing_that_is_withheld(world, as_, cluster, caplog):
    spec = {"range": "10.2.0.0/30", "allocations": {}}
    [pool] = cluster.create(objects.resource(*POOL, "10.2.0.0-30", spec=spec))
    a, b = agent(world, as_, A), agent(world, as_, B)
    world.add(a, "x", TWO), world.add(a, "y", TWO)
    world.delete(a, "y")
    assert world.add(b, "z", TWO) == ["10.2.0.2"]  # by a want and a recall
    cluster.create(objects.pod("default", "x", nodeName=A), objects.pod("default", "z", nodeName=B))

    world.kill(a)  # and its journal is lost
    a = agent(world, as_, A)
    world.wait(800)
    assert granted(as_) == {"10.2.0.1": A, "10.2.0.2": B}
    assert len(HolderStore(as_["admin"]).list_all(A)) == 1

    world.kill(a)
    taint = {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}
    cluster.request("PATCH", f"/api/v1/nodes/{A}", {"spec": {"taints": [taint]}})
    world.delete(b, "z")
    world.wait(1400)
    world.controllers[1].sweep()
    assert (BlockStore(as_["admin"]).list_all(), cluster.get(pool)["spec"]) == ([], spec)
    assert [record.error for record in caplog.records if hasattr(record, "error")] == []


def test_the_real_processes_are_refused_nothing(cluster, as_):
    """From fetching ahead to an operator's release, with the Lease and the Events."""
    clear(cluster)
    admin = ("--kubeconfig", cluster.kubeconfig)
    [node] = cluster.create(objects.node("c"))
    with Fleet(cluster.kubeconfig) as fleet:
        config = accounts.kubeconfig(cluster, "unstall-controller")
        controller = fleet.controller_process(kubeconfig=config, wait=False)
        config = accounts.kubeconfig(cluster, "unstall-agent", "c")
        c = fleet.agent_process("c", "--ipam-valid-for=5s", kubeconfig=config)
        network = cni.network(c.socket, range="10.4.0.0/24")
        cluster.create(objects.resource(*DEFINITION, "net", spec={"config": json.dumps(network)}))
        asks = {"annotations": {"k8s.v1.cni.cncf.io/networks": "net"}}
        cluster.create(objects.pod("default", "early", nodeName="c", metadata=asks))
        wait_for(lambda: granted(as_), "addresses to be fetched ahead")
        assert cni.addresses(cni.call(cni.shim(), "ADD", network, "early")) == ["10.4.0.1/24"]
        wait_for(controller.is_ready, "the controller")
        c.kill(), cluster.delete(node)
        answer = unstall("ipam", "release", "--node=c", "-o", "json", *admin).json
        assert (answer["holders"][0]["outcome"], answer["warnings"]) == ("written", [])
        events = partial(cluster.request, "GET", "/api/v1/namespaces/default/events")
        wait_for(lambda: "AddressesReclaimed" in str(events()), "the controller's Event")
        assert granted(as_) == {}
        assert [line for each in (c, controller) for line in each.logged() if "error" in line] == []


@pytest.mark.parametrize("cidr", ["0.0.0.0/29", "0.0.0.16/29", "0.0.1.0/29", "::/120", "fd00::/32"])
def test_an_agent_can_make_a_block_of_any_name(world, as_, cidr):
    assert world.add(agent(world, as_, A), "x", ranges(range=cidr, network_name="Blue_1"))


def test_an_agent_takes_its_imported_grants(world, as_):
    BlockStore(as_["admin"]).transfer([ADDRESS], [None], Grant(A, IMPORTED))
    a = agent(world, as_, A)
    world.tick()
    assert blocks.grants_of(BlockStore(as_["admin"]).list_all()) == {
        ADDRESS: a.reconciler.grant_sync.grant
    }


def mark(holder):
    return {"id": whereabouts_sync.mark(holder, "").id, "podref": ""}


def grants(**by_key):
    return {"spec": {"grants": {key[1:]: grant for key, grant in by_key.items()}}}


def entries(**by_key):
    return {"spec": {"allocations": {key[1:]: entry for key, entry in by_key.items()}}}


def labels(changes):
    return {"metadata": {"labels": changes}}


BLOCK, THE_POOL = (
    (blocks.KIND, blocks.block_name(ADDRESS), ""),
    (whereabouts_sync.KIND, "pool", "default"),
)
OWN_HOLDER, OTHER_HOLDER = ((holders.KIND, name, "") for name in (OURS, THEIRS))
OWNER = {"apiVersion": "v1", "kind": "Node", "name": "gone", "uid": "1"}
EXTENT = {"space": "", "first": "10.9.0.1", "last": "10.9.0.9"}
REFUSED = {
    "free their grant": (BLOCK, grants(_1=None), "own node's grants"),
    "free all grants": (BLOCK, {"spec": {"grants": None}}, "own node's grants"),
    "take their grant": (BLOCK, grants(_1=Grant(A, OURS)), "own node's grants"),
    "change their holder": (BLOCK, grants(_1=Grant(B, OURS)), "own node's grants"),
    "grant to them": (BLOCK, grants(_2=Grant(B, THEIRS)), "own node's grants"),
    "pass ours to them": (BLOCK, grants(_0=Grant(B, THEIRS)), "own node's grants"),
    "key 16": (BLOCK, grants(_16=Grant(A, OURS)), "key must be"),
    "key 01": (BLOCK, grants(_01=Grant(A, OURS)), "key must be"),
    "drop their label": (BLOCK, labels({node_label(B): None}), "own node's label"),
    "add a label": (BLOCK, labels({node_label("c"): ""}), "own node's label"),
    "hide our grant": (BLOCK, labels({node_label(A): None}), "must have that node's label"),
    "space label": (BLOCK, labels({SPACE_LABEL: "x"}), "own node's label"),
    "page label": (BLOCK, labels({PAGE_LABEL: None}), "own node's label"),
    "space": (BLOCK, {"spec": {"space": "blue"}}, "space cannot change"),
    "first": (BLOCK, {"spec": {"first": "10.9.0.16"}}, "first cannot change"),
    "format": (BLOCK, {"spec": {"format": 2}}, "the format"),
    "owner": (BLOCK, {"metadata": {"ownerReferences": [OWNER]}}, "owners"),
    "finalizer": (BLOCK, {"metadata": {"finalizers": ["a.b/c"]}}, "finalizers"),
    "delete a block": (BLOCK, None, "cannot delete"),
    "release them": (
        OTHER_HOLDER,
        {"spec": {"release": {"id": "1", "reason": "operator"}}},
        "own node's holders",
    ),
    "their status": (OTHER_HOLDER, {"status": {"wants": []}}, "own node's holders"),
    "delete their holder": (OTHER_HOLDER, None, "own node's holders"),
    "adopt their holder": (OTHER_HOLDER, {"spec": {"node": A}}, "node cannot change"),
    "pose as theirs": (OWN_HOLDER, labels({node_label(B): ""}), "own node's label"),
    "own recalls": (OWN_HOLDER, {"spec": {"recalls": [EXTENT]}}, "recalls"),
    "remove their mark": (THE_POOL, entries(_1=None), "own node's marks"),
    "forge their mark": (THE_POOL, entries(_9=mark(THEIRS)), "own node's marks"),
    "remove a pod's entry": (THE_POOL, entries(_2=None), "own node's marks"),
    "mark a pod's entry": (THE_POOL, entries(_2=mark(OURS)), "own node's marks"),
    "add a pod's entry": (THE_POOL, entries(_9={"id": "x", "podref": "a/b"}), "own node's marks"),
    "range": (THE_POOL, {"spec": {"range": "10.8.0.0/20"}}, "own node's marks"),
    "retire a pool": (THE_POOL, labels({"ipam.unstall.io/retired": ""}), "own node's label"),
}


class TestAnAgentBesideAnother:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def shared(cls, cluster, as_):
        clear(cluster)
        for at, (node, name) in enumerate(((A, OURS), (B, THEIRS))):
            HolderStore(as_[node]).create(name, AddressHolderSpec(node=node, valid_seconds=300))
            address = ADDRESS._replace(number=ADDRESS.number + at)
            BlockStore(as_[node]).transfer([address], [None], Grant(node, name))
        held = {"1": mark(THEIRS), "2": {"id": "x", "podref": "default/old"}}
        spec = {"range": "10.9.0.0/20", "allocations": held}
        cluster.create(objects.resource(*POOL, "pool", spec=spec))

    @pytest.mark.parametrize(("target", "patch", "why"), REFUSED.values(), ids=REFUSED)
    def test_is_refused(self, as_, target, patch, why):
        kind, name, namespace = target
        write = partial(as_[A].patch, kind, Record, name, patch)
        write = write if patch else partial(as_[A].delete, kind, name)
        with pytest.raises(ApiError, match=why):
            write(namespace=namespace)

    def test_makes_nothing_for_another_node(self, as_):
        with pytest.raises(ApiError, match="own node's"):
            HolderStore(as_[A]).create("new", AddressHolderSpec(node=B, valid_seconds=1))
        with pytest.raises(ApiError, match="own node's"):
            BlockStore(as_[A]).transfer(
                [NetworkAddress.of("", "10.7.0.1")], [None], Grant(B, THEIRS)
            )

    def test_makes_no_block_that_its_page_would_not_show(self, as_):
        wrong = mock.patch.object(blocks, "_page_id", return_value="elsewhere")
        with wrong, pytest.raises(ApiError, match="must fit its name"):
            BlockStore(as_[A]).transfer([NetworkAddress.of("", "10.7.0.1")], [None], Grant(A, OURS))

    def test_writes_nothing_without_a_node(self, as_):
        with pytest.raises(ApiError, match="must be bound to a node"):
            HolderStore(as_["unbound"]).patch(OURS, {"status": {"wants": []}})

    def test_can_mark_a_full_pool_within_the_policys_budget(self, cluster, as_):
        held = {str(n): {"id": f"{n:064}", "podref": f"ml/pod-{n}"} for n in range(1, 4094)}
        spec = {"range": "10.16.0.0/20", "allocations": held}
        [pool] = cluster.create(objects.resource(*POOL, "10.16.0.0-20", spec=spec))
        last = NetworkAddress.of("", "10.16.15.254")
        whereabouts_sync.WhereaboutsSync(as_[A], lambda: 0).add_marks([last], OURS)
        assert cluster.get(pool)["spec"]["allocations"]["4094"] == mark(OURS)


@pytest.mark.parametrize(
    ("node", "metadata", "refusal"),
    [
        (B, {"labels": {EPOCH_LABEL: "1"}}, "only the Node that its pod runs on"),
        (A, {"labels": {"pool": "1"}}, "may not change labels"),
        (A, {"finalizers": ["example.com/stay"]}, "owners or finalizers"),
    ],
)
def test_an_agent_may_set_no_label_but_its_own_nodes_epoch(as_, node, metadata, refusal):
    changes = {"metadata": metadata}
    with pytest.raises(ApiError, match=refusal):
        as_[A].patch(KINDS["Node"], Record, node, changes, subresource="status")
