"""Format 1 as users have it on their nodes and in their clusters. Every release must read it."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from tests.lab import ipam
from tests.lab.cluster import LabError
from unstall.ipam.agent.journal import Attachment, Journal, JournalEntry, JournalIdentity
from unstall.ipam.errors import JournalError
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store import blocks, whereabouts_sync
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.holders import HolderStore
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import ClusterError
from unstall.model.ipam import (
    IMPORTED,
    AddressHolderSpec,
    AddressHolderStatus,
    Extent,
    Grant,
    Release,
    Use,
    Want,
)
from unstall.model.networks import IPAllocation
from unstall.systems.whereabouts.ranges import AddressSet

PINNED = Path(__file__).parent / "format-1"
OBJECTS = yaml.safe_load((PINNED / "objects.yaml").read_text())
BLOCK, _, HOLDER = OBJECTS
OWN = Grant("gpu-1", "gpu-1-0123456789ab")
GRANTS = {
    NetworkAddress.of("blue", "10.1.0.17"): OWN,
    NetworkAddress.of("blue", "10.1.0.31"): Grant("gpu-2", IMPORTED),
    NetworkAddress.of("", "fd00::11"): OWN,
}


def test_the_journal_opens_with_all_that_it_held(tmp_path):
    shutil.copy(PINNED / "ipam.db", tmp_path)
    user = Attachment(
        network="ib0",
        sandbox="5ca1ab1e",
        interface="net1",
        namespace="ml",
        pod="trainer-0",
        pod_uid="uid-0",
        netns="/var/run/netns/cni-1",
        netns_inode=4026532000,
    )
    with closing(Journal(tmp_path)) as journal:
        assert journal.identity == JournalIdentity(
            node="gpu-1",
            boot_id="boot-1",
            holder=OWN.holder,
            former=("gpu-1-ba9876543210",),
            valid_until=400.5,
            seen_version=77,
        )
        assert journal.entries == {
            NetworkAddress.of("blue", "10.1.0.17"): JournalEntry(
                attachment=user, prefix=24, since=100.5
            ),
            NetworkAddress.of("blue", "fd00::11"): JournalEntry(
                attachment=user, position=1, prefix=64, since=100.5
            ),
            NetworkAddress.of("blue", "10.1.0.18"): JournalEntry(),
            NetworkAddress.of("", "10.1.0.19"): JournalEntry(
                suspects=("uid-1",), since=90, lost=True
            ),
            NetworkAddress.of("", "10.1.0.20"): JournalEntry(suspects=()),
        }
        journal.write(drop=[NetworkAddress.of("blue", "10.1.0.18")])
    with closing(Journal(tmp_path)) as journal:
        assert len(journal.entries) == 4


def test_a_journal_of_a_later_format_is_refused_and_left_alone(tmp_path):
    path = Path(shutil.copy(PINNED / "ipam.db", tmp_path))
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(JournalError, match="upgrade unstall"):
        Journal(tmp_path)
    assert path.read_bytes() == before


def test_a_mark_in_a_whereabouts_pool_keeps_its_form():
    pinned = IPAllocation(podref="", id="unstall:gpu-1-0123456789ab:blue")
    assert (whereabouts_sync.mark(OWN.holder, "blue"), whereabouts_sync.is_mark(pinned)) == (
        pinned,
        True,
    )


@pytest.fixture(scope="module")
def cluster(control_plane):
    ipam.install(control_plane)
    return control_plane


@pytest.fixture
def objects(cluster):
    ipam.clear(cluster)
    for each in OBJECTS:
        cluster.request("POST", f"{collection(each)}?fieldValidation=Strict", each)
    with Client(Connection(kubeconfig=str(cluster.kubeconfig))) as client:
        yield TypedClient(client)


def collection(obj):
    return f"{ipam.API}/{obj['kind'].lower()}s"


def patch(cluster, obj, **spec):
    cluster.request("PATCH", f"{collection(obj)}/{obj['metadata']['name']}", {"spec": spec})


@pytest.mark.cluster
class TestObjects:
    def test_blocks_are_found_by_name_by_page_and_by_node(self, objects):
        store = BlockStore(objects)
        assert blocks.grants_of(store.list_for_node("gpu-1").items) == GRANTS
        for address, grant in GRANTS.items():
            one = AddressSet.of(address.version, [(address.number, address.number)])
            wide = AddressSet.of(address.version, [(address.number, address.number + (1 << 20))])
            for found in (
                [store.get(address)],
                *(store.list_covering(address.space, s) for s in (one, wide)),
            ):
                assert blocks.grants_of(found)[address] == grant

    def test_blocks_are_written_as_they_were(self, cluster, objects):
        """An older release, running beside this one, must find them."""
        ipam.clear(cluster)
        for address, grant in GRANTS.items():
            BlockStore(objects).transfer([address], [None], grant)
        for pinned in OBJECTS[:2]:
            written = cluster.get(pinned)
            assert written["spec"] == pinned["spec"]
            assert written["metadata"]["labels"] == pinned["metadata"]["labels"]

    def test_a_holder_is_read_whole(self, objects):
        [holder] = HolderStore(objects).list_all("gpu-1")
        extent = Extent("blue", "10.1.0.1", "10.1.0.254")
        assert holder.spec == AddressHolderSpec(
            node="gpu-1",
            node_uid="uid-of-gpu-1",
            boot_id="boot-1",
            valid_seconds=120.5,
            release=Release("c0ffee", "journal-lost", "gpu-1-ffffffffffff", begun=True),
            recalls=(extent,),
            format=1,
        )
        assert holder.status == AddressHolderStatus(
            wants=(Want("01", extent),),
            uses=(Use("blue", "10.1.0.17", "attached", "ib0", "ml/trainer-0", "net1"),),
            reported_at=datetime(2026, 3, 2, 9, 12, tzinfo=UTC),
        )

    @pytest.mark.parametrize(("obj", "store"), [(BLOCK, BlockStore), (HOLDER, HolderStore)])
    def test_a_later_format_is_refused_and_cannot_be_lowered(self, cluster, objects, obj, store):
        patch(cluster, obj, format=99)
        with pytest.raises(ClusterError, match="upgrade unstall"):
            store(objects).list_all()
        with pytest.raises(LabError, match="format cannot fall"):
            patch(cluster, obj, format=1)

    @pytest.mark.parametrize(
        "first", ["10.1.0.17", "10.1.0", "010.1.0.0", "300.1.0.0", "fd00::1", "fd00:::0", "x:", ""]
    )
    def test_no_block_starts_where_none_can(self, cluster, first):
        body = BLOCK | {"metadata": {"name": "odd"}, "spec": BLOCK["spec"] | {"first": first}}
        with pytest.raises(LabError, match=r"422.*spec\.first"):
            cluster.request("POST", collection(BLOCK), body)

    @pytest.mark.usefixtures("objects")
    def test_a_release_that_is_freeing_cannot_be_taken_back(self, cluster):
        patch(cluster, HOLDER, release={"heir": "", "reason": "operator"})
        for release in (None, {"begun": False}):
            with pytest.raises(LabError, match="cannot be taken back"):
                patch(cluster, HOLDER, release=release)
