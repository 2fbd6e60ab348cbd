"""What an agent asks of the API server must not grow with the cluster."""

import pytest

from tests.ipam.model.store import Store
from tests.ipam.stepped import World, ranges
from unstall.ipam.store import blocks
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.epochs import EpochStore
from unstall.model.ipam import Grant
from unstall.model.kinds import KINDS

LARGE, TWO = ranges(range="10.0.0.0/20"), ranges(range="10.1.0.0/30")


class Counting(Store):
    """`scans` are the listings for which an older API server decodes every object of the kind."""

    def __init__(self):
        super().__init__()
        self.scans, self.listings = [], 0

    def list(self, kind, type_, *, labels="", fields="", stale=False, **options):
        self.listings += kind == blocks.KIND
        is_narrowed = labels or fields.startswith("spec.")
        if is_narrowed and not stale and kind != KINDS["IPPool"]:
            self.scans.append(kind.plural)
        return super().list(kind, type_, labels=labels, fields=fields, stale=stale, **options)


@pytest.fixture
def world(tmp_path):
    made = World(Counting(), tmp_path)
    made.objects.create(KINDS["Node"], dict, {"metadata": {"name": "a", "uid": "a"}})
    yield made
    for agent in list(made.agents):
        made.kill(agent)


def test_starting_claiming_confirming_and_sweeping_scan_nothing(world):
    EpochStore(world.objects).create()  # which scans the Nodes, once in a cluster's life
    world.objects.scans.clear()
    agent = world.agent("a")
    for number in range(30):
        meta = {"name": f"p{number}", "namespace": "default"}
        world.objects.create(KINDS["Pod"], dict, {"metadata": meta, "spec": {"nodeName": "a"}})
        world.add(agent, meta["name"], LARGE)
    agent.reconciler.request_resync()
    world.wait(1000, ticks=20)
    world.kill(agent)
    agent = world.agent("a", folder=agent.folder)
    world.tick()
    assert (world.objects.scans, len(agent.allocator.attachments())) == ([], 30)


def test_a_crowded_range_costs_one_listing_for_a_nodes_first_addresses(world):
    store, [ip_range] = BlockStore(world.objects), LARGE
    addresses = [
        ip_range.address_at(int(ip_range.usable.nth(n))) for n in range(ip_range.usable.size)
    ]
    for group in blocks.group_by_block(addresses):
        store.transfer(group[:12], [None], Grant("b", "b-1"))
    agent = world.agent("a")
    world.tick()
    before = world.objects.listings
    world.add(agent, "x", LARGE)
    assert (world.objects.listings - before, len(agent.pool.entries)) == (1, 10)


def test_a_cache_that_stays_behind_costs_no_address_and_no_refusal(world):
    world.objects.lag = lambda most: most
    agent = world.agent("a")
    given = {world.add(agent, pod, TWO)[0] for pod in "xy"}
    agent.reconciler.request_resync()
    world.tick()
    assert {str(address.ip) for address in agent.pool.entries} == given == {"10.1.0.1", "10.1.0.2"}
    assert not agent.reconciler.grant_sync.has_lost_grants
