"""Single orders of events that could give an address twice, lose it, or leave an ADD waiting."""

import json

import pytest

from tests.ipam.model.store import Store
from tests.ipam.stepped import World, ranges
from unstall.ipam.agent.journal import Attachment
from unstall.ipam.errors import ExhaustedError
from unstall.ipam.store import blocks, holders
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.epochs import EpochStore
from unstall.ipam.store.holders import HolderStore, ReleaseTimer
from unstall.kube.errors import ApiError, BrokenConnectionError
from unstall.model.ipam import IMPORTED, AddressHolderSpec, Grant, Release
from unstall.model.kinds import KINDS

TAINTED = {"spec": {"taints": [{"key": "node.kubernetes.io/out-of-service"}]}}


def span(first, last):
    return {"range": f"10.0.0.{first}-10.0.0.{last}/24"}


ONE, WIDE = ranges(**span(1, 1)), ranges(**span(1, 200))


class Failing(Store):
    """`errors` has what to raise for a verb and a plural."""

    def __init__(self):
        super().__init__()
        self.errors = {}

    def list(self, kind, *args, **options):
        if error := self.errors.get(("list", kind.plural)):
            raise error
        return super().list(kind, *args, **options)

    def create(self, kind, *args):
        if error := self.errors.get(("create", kind.plural)):
            raise error
        return super().create(kind, *args)

    def patch(self, kind, *args, **options):
        if error := self.errors.get(("patch", kind.plural)):
            raise error
        return super().patch(kind, *args, **options)


@pytest.fixture
def world(tmp_path):
    made = World(Failing(), tmp_path)
    for name in "ab":
        made.objects.create(KINDS["Node"], dict, {"metadata": {"name": name, "uid": name}})
    yield made
    for agent in list(made.agents):
        made.kill(agent)


def create_pod(world, name, *networks):
    annotations = {"k8s.v1.cni.cncf.io/network-status": json.dumps(networks)}
    meta = {"name": name, "namespace": "default", "uid": name, "annotations": annotations}
    world.objects.create(KINDS["Pod"], dict, {"metadata": meta, "spec": {"nodeName": "a"}})


def granted(world):
    grants = blocks.grants_of(BlockStore(world.objects).list_all())
    return {str(address.ip): grant.holder for address, grant in grants.items()}


def name_of(agent):
    return agent.pool.identity.holder


def with_lost_journal(world, *networks):
    """The new agent of a node whose pod has the only address."""
    world.add(old := world.agent("a"), "x", ONE)
    create_pod(world, "x", *networks)
    world.kill(old)
    return world.agent("a")


def test_a_release_that_has_begun_cannot_be_undone(world):
    store = HolderStore(world.objects)
    begun = Release("1", "journal-lost", heir="a-2", begun=True)
    holder = store.create("a-1", AddressHolderSpec(node="a", valid_seconds=1, release=begun))
    for release in (Release("2", "operator"), None):
        holder = store.update(holder, {"release": release})
        assert holder.spec.release == Release("2", "operator", begun=True)


def test_a_release_outlasts_validity_on_a_slower_clock(world):
    spec = AddressHolderSpec(node="a", valid_seconds=300, release=Release("1", "operator"))
    holder, vigil = HolderStore(world.objects).create("a-1", spec), ReleaseTimer(world.clock)
    vigil.observe([holder])
    assert vigil.remaining(holder) >= 300 * 1.02 / 0.98


def test_a_taint_on_a_live_node_does_not_free_its_lost_journal(world):
    world.start_controller()
    world.objects.patch(KINDS["Node"], dict, "a", TAINTED)
    a = with_lost_journal(world)
    world.wait(1000, ticks=40)
    assert granted(world) == {"10.0.0.1": name_of(a)}


def test_two_dead_agents_that_are_each_others_heirs_are_reclaimed(world):
    for name, heir in ("xy", "yx"):
        release = Release(name, "journal-lost", heir=heir)
        HolderStore(world.objects).create(
            name, AddressHolderSpec(node="a", valid_seconds=9, release=release)
        )
    world.objects.patch(KINDS["Node"], dict, "a", TAINTED)
    world.start_controller()
    world.wait(30)
    assert HolderStore(world.objects).list_all() == []


def test_an_agent_that_refused_its_release_is_inherited_once_it_ends(world):
    world.add(old := world.agent("a"), "x", ONE)
    new = world.agent("a")
    world.wait(100)
    world.kill(old)
    world.wait(1500, ticks=30)
    assert world.add(new, "y", ONE) == ["10.0.0.1"]


def test_an_inheritance_goes_on_after_a_reboot(world):
    a = with_lost_journal(world)
    world.tick()
    world.kill(a)
    a = world.agent("a", folder=a.folder, boot_id="next")
    world.wait(500)
    assert granted(world) == {"10.0.0.1": name_of(a)}


def test_quarantine_counts_the_default_networks_addresses(world):
    default = {"default": True, "ips": ["fd00::1", "10.0.0.1"]}
    a = with_lost_journal(world, default, {"ips": ["192.0.2.1"]})
    world.wait(2000, ticks=20)
    with pytest.raises(ExhaustedError):
        world.add(a, "y", ONE)


@pytest.mark.parametrize(
    ("asked", "listed", "is_held"),
    [
        ("", ["192.0.2.1"], False),
        ("", ["10.0.0.1"], True),
        ("", [], True),
        ("net", ["192.0.2.1"], True),
    ],
)
def test_a_pod_of_the_default_network_alone_holds_only_what_it_lists(world, asked, listed, is_held):
    a = with_lost_journal(world, {"default": True, "ips": listed})
    changes = {"metadata": {"annotations": {"k8s.v1.cni.cncf.io/networks": asked}}}
    world.objects.patch(KINDS["Pod"], dict, "x", changes)
    world.wait(2000, ticks=20)
    assert any(entry.suspects for entry in a.pool.entries.values()) == is_held


@pytest.mark.parametrize("is_attached", [False, True])
def test_an_inherited_address_that_is_known_already_gains_the_new_suspects(world, is_attached):
    a = world.agent("a")
    address = ONE[0].address_at(ONE[0].usable.spans[0][0])
    world.add(a, "x", ONE) if is_attached else a.pool.quarantine({address: ()})
    a.pool.quarantine({address: ("another-pod",)}, "a-2")
    world.delete(a, "x")
    assert a.pool.entries[address].suspects == ("another-pod",)


def test_failing_to_register_does_not_forget_the_former_holder(world):
    world.add(a := world.agent("a"), "x", ONE)
    world.objects.delete(holders.KIND, name_of(a))
    world.objects.errors["create", "addressholders"] = ApiError(403, b"denied")
    a.reconciler.request_resync()
    world.wait(50, ticks=50)
    world.objects.errors.clear()
    world.wait(10)
    assert granted(world) == {"10.0.0.1": name_of(a)}


def test_an_agent_does_not_resume_a_holder_that_was_deleted_and_made_again(world):
    """A slow controller may still be freeing whatever is granted to that name."""
    world.add(a := world.agent("a"), "x", ONE)
    world.objects.delete(holders.KIND, old := name_of(a))
    spec = AddressHolderSpec(node="a", valid_seconds=300, release=Release("1", "operator"))
    HolderStore(world.objects).create(old, spec)
    world.wait(10)
    assert granted(world) == {"10.0.0.1": name_of(a)} != {"10.0.0.1": old}


def test_an_agent_that_returns_leaves_another_nodes_import_alone(world):
    world.add(a := world.agent("a"), "x", ONE)
    BlockStore(world.objects).transfer(a.pool.entries, [name_of(a)], Grant("b", IMPORTED))
    world.wait(100)
    assert granted(world) == {"10.0.0.1": IMPORTED}
    assert [reason for reason, _ in a.warnings] == ["GrantsLost", "AddressContested"]


def test_a_snapshot_from_within_an_epoch_does_not_vouch_for_later_grants(world):
    """In the snapshot b has written back and a has not, so a alone could complete that epoch."""
    world.start_controller()
    a, b, c = (world.agent(name) for name in "abc")
    world.add(a, "x", ranges(**span(8, 8))), world.add(b, "y", ranges(**span(9, 9)))
    epochs = EpochStore(world.objects)
    epochs.begin(epochs.get())
    world.agents = [b, c]
    world.wait(5)
    snapshot = world.objects.snapshot()
    world.agents = [a, b, c]
    world.add(b, "z", ONE), world.add(a, "w", ranges(**span(7, 7)))

    world.objects.restore(snapshot, ("addressblocks", "addressholders", "nodes"), bump=True)
    world.agents = [a, c]
    a.reconciler.request_resync(), c.reconciler.request_resync()
    world.wait(30)
    assert epochs.get().awaited_nodes(epochs.labelled_nodes()) == ["b"]

    world.agents = [a, b, c]
    b.reconciler.request_resync()
    with pytest.raises(ExhaustedError):
        world.add(c, "v", ONE)


def test_a_regained_address_is_marked_for_whereabouts_though_the_first_try_fails(world):
    spec = {"range": "10.0.0.0/24", "allocations": {}}
    pool = {"metadata": {"name": "10.0.0.0-24", "namespace": "default"}, "spec": spec}
    world.add(a := world.agent("a"), "x", ONE)
    world.objects.create(KINDS["IPPool"], dict, pool, "default")
    BlockStore(world.objects).transfer(a.pool.entries, [name_of(a)], None)
    world.objects.errors["patch", "ippools"] = ApiError(500, b"not now")
    world.wait(100)
    world.objects.errors.clear()
    world.wait(10)
    [pool] = world.objects.list(KINDS["IPPool"], dict).items
    assert list(pool["spec"]["allocations"]) == ["1"]


def test_refusals_after_an_outage_do_not_use_up_the_pause_before_claims(world):
    a = world.agent("a")
    for error in (BrokenConnectionError("refused"), ApiError(429, b"starting")):
        world.objects.errors["list", "addressblocks"] = error
        world.wait(20)
    world.objects.errors.clear()
    back = world.now
    world.add(a, "x", ONE)
    assert world.now - back >= world.settings.settle


def test_a_sweep_that_keeps_failing_does_not_silence_a_want(world):
    world.start_controller()
    a, b = world.agent("a"), world.agent("b")
    world.add(a, "x", ranges(**span(9, 9))), world.add(b, "y", ONE)
    world.objects.errors["list", "pods"] = ApiError(403, b"denied")
    world.wait(200)
    world.delete(b, "y")
    assert world.add(a, "z", ONE) == ["10.0.0.1"]


def test_a_recall_that_comes_with_the_answer_to_a_report_is_acted_on_at_once(world):
    world.add(a := world.agent("a"), "x", WIDE)
    HolderStore(world.objects).patch(name_of(a), {"spec": {"recalls": [WIDE[0].extent]}})
    world.now += world.settings.report_every
    while not a.reconciler.reconcile():
        pass
    assert len(granted(world)) == 1


def test_idle_addresses_are_recalled_from_another_agent_of_the_same_node(world):
    world.start_controller()
    world.add(old := world.agent("a"), "x", ONE)
    world.delete(old, "x")
    assert world.add(world.agent("a"), "y", ONE) == ["10.0.0.1"]


@pytest.mark.parametrize(("idle", "taken"), [((1, 2), (3, 4)), ((2,), (3, 4))])
def test_partly_overlapping_ranges_are_served_whenever_they_can_be(world, idle, taken):
    """The first range could use the only address that the second can."""
    a, b = world.agent("a"), world.agent("b")
    for agent, numbers in ((a, idle), (b, taken)):
        for number in numbers:
            world.add(agent, f"pod-{number}", ranges(**span(5 - number, 5 - number)))
    for number in idle:
        world.delete(a, f"pod-{number}")
    world.wait(40)
    both = ranges(ipRanges=[span(3, 4), span(1, 3)])
    assert world.add(a, "x", both) == ["10.0.0.4", "10.0.0.3"]


def test_an_edited_range_is_not_kept_warm_by_the_pods_of_its_successor(world):
    a = world.agent("a")
    world.add(a, "old", WIDE)
    create_pod(world, "new")
    world.delete(a, "old")
    world.add(a, "new", ranges(**span(150, 150)))
    world.wait(700)
    assert list(granted(world)) == ["10.0.0.150"]


def test_a_repeated_add_moves_the_attachment_to_its_new_namespace(world):
    world.add(a := world.agent("a"), "x", ONE)
    again = Attachment(network="net", sandbox="x", interface="net1", netns="/new", netns_inode=7)
    assert a.allocator.add(again, ONE).addresses
    assert list(a.allocator.attachments()) == [again]
