"""Our changes to a Node, on a real API server."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.errors import ConflictError
from unstall.kube.typed_client import TypedClient
from unstall.manager.nodes import KIND, DesiredCondition, LiveNode, NodeWriter

OTHER = {
    "key": "a.example/b",
    "value": "c",
    "effect": "NoExecute",
    "timeAdded": "2026-01-01T00:00:00Z",
}
READY = {"type": "Ready", "status": "True"}
OURS = DesiredCondition("unstall.io/Test", "False", "Because", "Words.")
_serial = itertools.count()


class Site:
    def __init__(self, cluster, client):
        self.cluster, self.client, self.name = cluster, client, f"written-{next(_serial)}"
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": self.name}}
        [self.made] = cluster.create(
            node | {"spec": {"taints": [OTHER]}, "status": {"conditions": [READY]}}
        )

    def raw(self):
        return self.cluster.get(self.made)

    def live(self):
        return TypedClient(self.client).get(KIND, LiveNode, self.name)


@pytest.fixture
def site(control_plane):
    with Client(Connection(kubeconfig=str(control_plane.kubeconfig))) as client:
        site = Site(control_plane, client)
        yield site
        control_plane.delete(site.made)


def test_a_taint_comes_and_goes_once_and_leaves_the_others_whole(site):
    writer, before = NodeWriter(site.client), site.raw()["spec"]
    assert [writer.taint(site.name, "ours") for _ in range(2)] == [True, False]
    assert site.live().has_taint("ours")
    assert [writer.untaint(site.name, "ours") for _ in range(2)] == [True, False]
    assert site.raw()["spec"] == before
    assert OTHER in before["taints"]


def test_anothers_taint_with_our_key_stays(site):
    theirs = {"key": "shared", "value": "theirs", "effect": "NoExecute"}
    ours = {"key": "shared", "value": "ours", "effect": "NoSchedule"}
    site.cluster.request(
        "PATCH", f"/api/v1/nodes/{site.name}", {"spec": {"taints": [theirs, ours]}}
    )
    untaint = NodeWriter(site.client).untaint
    assert untaint(site.name, "shared", is_ours=lambda taint: taint.value == "ours")
    assert site.raw()["spec"]["taints"] == [theirs]


def test_concurrent_writers_lose_none_of_each_others_taints(site):
    def toggle(key):
        writer = NodeWriter(site.client)
        for change in (writer.taint, writer.untaint) * 4 + (writer.taint,):
            for _ in range(50):
                try:
                    assert change(site.name, key)  # false if another writer had undone our last
                    break
                except ConflictError:
                    continue

    keys = [f"key-{n}" for n in range(4)]
    with ThreadPoolExecutor(len(keys)) as pool:
        list(pool.map(toggle, keys))
    assert {taint.key for taint in site.live().spec.taints} >= {*keys, OTHER["key"]}


def test_a_condition_is_written_on_change_alone_and_beside_the_kubelets(site):
    writer = NodeWriter(site.client)
    assert [writer.set_condition(site.live(), OURS) for _ in range(2)] == [True, False]
    assert site.live().is_ready
    assert writer.set_condition(site.live(), OURS, heartbeat=True)
    assert [writer.remove_condition(site.live(), OURS.type) for _ in range(2)] == [True, False]
    assert [each.type for each in site.live().status.conditions] == ["Ready"]


def test_a_condition_is_masked_and_still_written_once(site):
    writer, reading = NodeWriter(site.client), OURS._replace(message="GET /x?token=" + "sword")
    assert [writer.set_condition(site.live(), reading) for _ in range(2)] == [True, False]
    messages = [each.get("message") for each in site.raw()["status"]["conditions"]]
    assert "GET /x?token=***" in messages


def test_a_dry_run_logs_each_change_once_and_makes_none(site, caplog):
    caplog.set_level("INFO", "unstall")
    writer, before = NodeWriter(site.client, dry_run=True), site.raw()
    for _ in range(2):
        assert not writer.untaint(site.name, OTHER["key"])
        assert not writer.set_condition(site.live(), OURS)
        assert not writer.annotate(site.live(), {"a": "b"})
    assert site.raw() == before
    assert [record.what for record in caplog.records] == [OTHER["key"], OURS.type, "a"]
