import json
import logging

import pytest

from tests.lab import objects, wait_for
from tests.remedies.dra import deployed
from tests.remedies.dra.deployed import DRIVER, NAMESPACE
from tests.remedies.dra.site import LATENT
from unstall.kube.client import Client
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import ClusterError

pytestmark = pytest.mark.cluster


def test_each_driver_of_each_ready_affected_node_gets_one(site):
    site.add("two", drivers=(DRIVER, "gaudi.intel.com"))
    site.add("eks", version="v1.34.1-eks-113cf36")
    site.add("fixed", version="v1.34.2")
    site.add("older", version="v1.33.5")
    site.add("odd", version="unknown")
    site.add("plain", "empty", drivers=())
    site.cluster.create(deployed.offer("empty", devices=()))
    site.add("down")
    site.set_ready("down", "Unknown")
    site.lead()
    site.step(0, 1)
    assert set(site.canaries()) == {("two", DRIVER), ("two", "gaudi.intel.com"), ("eks", DRIVER)}
    owners = {job["metadata"]["uid"] for job in site.canaries().values()}
    claims = deployed.listed(site.cluster, "resourceclaims")
    assert {claim["metadata"]["ownerReferences"][0]["uid"] for claim in claims} == owners
    assert (len(claims), site.metric("connections"), site.dumped) == (3, 3, [])


def test_without_an_affected_node_no_slice_is_even_listed(site):
    site.add("a", version="v1.33.5")
    with site.cluster.audit() as entries, site.writing_nothing():
        site.lead(detect=True)
        site.step(0, 600)
    assert "resourceslices" not in {entry["objectRef"]["resource"] for entry in entries}
    assert site.workers.readiness_error() == ""


def test_the_next_comes_within_the_interval_and_nothing_is_written_between(site):
    site.add("a")
    site.lead()
    for _ in range(3):
        site.step()
        assert site.visited() == ["a"]
        site.complete()
        with site.writing_nothing():
            site.step(479)
        site.now += 121
    assert site.metric("canaries_total", result="passed") == 3


def test_only_so_many_exist_at_once(site):
    site.add("a", "b", "c")
    site.lead(max_canaries=2)
    site.step(0, 1)
    assert site.visited() == ["a", "b"]
    site.complete()
    site.step()
    assert site.visited() == ["c"]


def test_one_that_waits_a_whole_interval_for_room_is_reported(site):
    site.add("a", "b")
    site.lead(max_canaries=1, interval=60)
    site.step(0, 59)
    assert site.unprotected() == {}
    site.step(1)
    [(node, message)] = site.told.of("DRADriverUnprotected")
    assert (node, "raise --dra-max-canaries" in message) == ("b", True)
    site.complete()
    site.step(0, 0)
    assert (site.visited(), site.unprotected()) == (["b"], {})


def test_a_new_leader_goes_at_once_but_never_beside_an_earlier_canary(site):
    site.add("a")
    site.lead()
    site.step()
    site.complete()
    site.lead()
    site.step()
    assert site.visited() == ["a"]
    site.lead()
    with site.writing_nothing():
        site.step(0, 60)


def test_one_that_is_not_scheduled_is_reported_removed_and_tried_again(site):
    site.add("a")
    site.lead()
    site.step()
    template = site.canaries()["a", DRIVER]["spec"]["template"]
    refusal = {"type": "PodScheduled", "status": "False", "message": "1 Too many pods"}
    site.cluster.apply([objects.resource("v1", "ServiceAccount", NAMESPACE, "default")])
    site.cluster.create(
        objects.resource("v1", "Pod", NAMESPACE, "p", **template, status={"conditions": [refusal]})
    )
    site.step(119)
    assert site.told.said == []
    site.step(1)
    [(node, message)] = site.told.of("DRACanaryFailed")
    assert (node, message.endswith("not scheduled: 1 Too many pods")) == ("a", True)
    assert site.metric("canaries_total", result="failed") == site.metric("connections_failing") == 1
    with site.writing_nothing():  # while the old one is still being deleted
        site.step(30)
    site.collect()
    site.step()
    assert site.visited() == ["a"]


def test_one_that_cannot_be_deleted_holds_up_no_other(site):
    site.add("a")
    site.lead()
    site.step()
    site.add("b")
    with site.refusing("DELETE", ""):
        site.step_in_vain(120)
    assert site.visited() == ["a", "b"]
    site.step()
    assert site.visited() == ["b"]


def test_one_is_removed_though_its_pod_cannot_be_read(site, monkeypatch):
    def refuse(objects, kind, *more, **named):
        if kind.plural == "pods":
            raise ClusterError("refused")
        return list_(objects, kind, *more, **named)

    list_ = TypedClient.list
    monkeypatch.setattr(TypedClient, "list", refuse)
    site.add("a")
    site.lead()
    site.step(0, 120)
    [(_, message)] = site.told.of("DRACanaryFailed")
    assert (site.visited(), message.endswith("its pod cannot be read: refused")) == ([], True)


def test_a_namespace_without_the_label_is_named(site):
    def label(value):
        labels = {"resource.kubernetes.io/admin-access": value}
        path = f"/api/v1/namespaces/{NAMESPACE}"
        site.cluster.request("PATCH", path, {"metadata": {"labels": labels}})

    site.add("a")
    site.lead()
    label(None)
    try:
        site.step()
    finally:
        label("true")
    assert (
        "unstall-dra lacks the label resource.kubernetes.io/admin-access"
        in site.workers.readiness_error()
    )
    assert deployed.is_swept(site.cluster)
    site.step(30)
    assert (site.visited(), site.workers.readiness_error()) == (["a"], "")


def test_a_server_that_drops_admin_access_gets_no_claim(site, monkeypatch):
    write = Client.write

    def dropping(client, method, path, body, **more):
        sent = json.loads(body)
        del sent["spec"]["devices"]["requests"][0]["exactly"]["adminAccess"]
        return write(client, method, path, json.dumps(sent).encode(), **more)

    site.add("a")
    site.lead()
    monkeypatch.setattr(Client, "write", dropping)
    site.step()
    assert "DRAAdminAccess" in site.workers.readiness_error()
    assert deployed.is_swept(site.cluster)


def test_a_deadlocked_node_gets_none_until_it_is_clear(site):
    site.add("a")
    sound, site.dumps["a"] = site.dumps["a"], LATENT
    site.lead(canaries=False, detect=True)
    site.step(0, 10)
    site.lead(detect=True)
    site.step()
    assert site.visited() == []
    site.dumps["a"] = sound
    site.step(10, 0)
    assert site.visited() == ["a"]


def test_a_stale_mirror_is_no_ground_to_act(site):
    site.add("a", dump=LATENT)
    site.lead(detect=True)
    wait_for(site.workers.drivers.is_current, "the informers")
    site.workers.drivers.nodes.is_current = False
    with site.writing_nothing():
        site.workers.canaries.reconcile()
        site.workers.detection.reconcile()
    assert site.dumped == []


def test_a_dry_run_says_each_thing_once(site, caplog):
    site.add("a", dump=LATENT)
    site.lead(dry_run=True, detect=True, max_tainted=1)
    with caplog.at_level(logging.INFO), site.writing_nothing():
        site.step(0, 10, 600)
    said = [record.message for record in caplog.records]
    assert said == ["would send canaries", "would change the node", "would change the node"]
