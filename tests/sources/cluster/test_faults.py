"""Servers that are old, ill or not Kubernetes at all."""

import threading
from datetime import UTC, datetime

import pytest

from tests.lab.objects import pod
from tests.lab.stand_in import SILENCE, page, refusal, stand_in
from unstall.app.live import read_cluster
from unstall.kube import client
from unstall.kube.config import Connection
from unstall.model.errors import ClusterError
from unstall.model.meta import Ref
from unstall.model.target import Target

POD = Target(kind="Pod", name="web")
POD_PATH = "/api/v1/namespaces/default/pods/web"
WEB = pod("default", "web", resourceClaims=[{"name": "a", "resourceClaimName": "gpu"}])


@pytest.fixture
def read(tmp_path, monkeypatch):
    """`answers` are by path, and `otherwise` is for every other path."""
    monkeypatch.setattr(client, "sleep", lambda _: None)

    def read(target, answers, otherwise=None, timeout=None):
        def answer(path):
            return answers.get(path.partition("?")[0], otherwise or page())

        with stand_in(tmp_path, answer) as server:
            read.paths = server.paths
            connection = Connection(kubeconfig=str(server.kubeconfig), request_timeout=timeout)
            return read_cluster(connection, target)[0]

    return read


def claim_path(version):
    return f"/apis/resource.k8s.io/{version}/namespaces/default/resourceclaims/gpu"


def test_now_is_the_servers_time_when_it_served_the_pods(read):
    snapshot = read(POD, {POD_PATH: (200, pod("default", "web"), {"Date": "2 Jan 2001 03:04 GMT"})})
    assert snapshot.now == datetime(2001, 1, 2, 3, 4, tzinfo=UTC)


def test_pods_events_and_workloads_are_listed_side_by_side_and_once(tmp_path):
    awaited, together = {"pods", "events", "deployments"}, threading.Barrier(3, timeout=60)

    def answer(path):
        if path.partition("?")[0].rpartition("/")[2] in awaited:
            together.wait()
        return page()

    with stand_in(tmp_path, answer) as server:
        connection = Connection(kubeconfig=str(server.kubeconfig))
        snapshot, _ = read_cluster(connection, Target(all_namespaces=True))
    assert not snapshot.unread
    assert all(map(snapshot.covers, ("Pod", "Event", "Deployment", "CronJob")))
    assert len(server.paths) == len(set(server.paths))


def test_device_claims_come_from_an_older_api(read):
    answers = {
        POD_PATH: (200, WEB),
        claim_path("v1"): (404, b"404 page not found"),
        claim_path("v1beta2"): refusal(404, details={}),
        claim_path("v1beta1"): (200, {"metadata": {"namespace": "default", "name": "gpu"}}),
    }
    assert Ref("ResourceClaim", "default", "gpu") in read(POD, answers).objects


def test_failing_requests_are_unread_and_promise_no_coverage(read):
    snapshot = read(POD, {POD_PATH: (200, WEB)}, refusal(503, "etcd is down"))
    why = "etcd is down (HTTP 503)"
    assert {(each.what, each.why, each.needed) for each in snapshot.unread} == {
        ("events", why, True),
        ("services", why, False),
        ("nodes", why, False),
        ("resourceclaims", why, False),
    }
    assert not snapshot.coverage


def test_a_server_that_falls_silent_is_waited_for_once(read):
    snapshot = read(POD, {POD_PATH: (200, WEB)}, SILENCE, timeout=1)
    assert len(read.paths) == 2
    assert {each.what for each in snapshot.unread} == {
        "events",
        "services",
        "nodes",
        "resourceclaims",
    }


@pytest.mark.parametrize("kind", ["Pod", "Deployment", "CronJob", "Node"])
def test_a_silent_server_is_an_error_for_every_target(read, kind):
    with pytest.raises(ClusterError, match=r"^cannot reach .*no answer in time"):
        read(Target(kind=kind, name="web"), {}, SILENCE, timeout=0.3)
    assert len(read.paths) == 1


@pytest.mark.parametrize(
    "answer",
    [(200, b"<html>"), (200, b""), (200, {}), (200, [1]), (200, {"spec": 3}), (404, b"Not Found")],
)
@pytest.mark.parametrize("target", [POD, Target(), Target(kind="Job", name="web")])
def test_another_kind_of_server_is_an_error(read, target, answer):
    with pytest.raises(ClusterError, match="cannot read pods"):
        read(target, {}, answer)


def test_a_null_in_one_pod_does_not_cost_the_listing(read):
    pods = page(pod("default", "odd", volumes=None), pod("default", "web"))
    snapshot = read(Target(), {"/api/v1/namespaces/default/pods": pods})
    assert [ref.name for ref in snapshot.objects] == ["odd", "web"]
