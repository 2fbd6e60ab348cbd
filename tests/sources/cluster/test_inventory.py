from urllib.parse import urlsplit

import pytest

from tests.lab import objects
from tests.lab.roles import documented, reading
from tests.lab.stand_in import HANG_UP, page, refusal, stand_in
from unstall.app.check import CHECKS
from unstall.kube.config import Connection
from unstall.model.errors import ClusterError
from unstall.model.meta import Ref
from unstall.model.plan import Plan
from unstall.model.pod import Pod
from unstall.sources.cluster import inventory
from unstall.sources.cluster.inventory import read_inventory


def take(kubeconfig, checks=CHECKS, **options):
    return read_inventory(Connection(kubeconfig=str(kubeconfig)), checks, **options)


def unread(snapshot):
    return {each.what: each.needed for each in snapshot.unread}


def test_the_documented_role_lists_everything_and_nothing_else(control_plane, make, node, ns):
    make(objects.pod(ns, "web-0", owner=make(objects.workload("StatefulSet", ns, "web"))))
    user = control_plane.user(documented("ClusterRole", "unstall-check"))
    with control_plane.audit() as entries:
        snapshot = take(user)
    assert not snapshot.unread
    assert {Ref("Pod", ns, "web-0"), Ref("StatefulSet", ns, "web")} <= snapshot.objects.keys()
    assert snapshot.live
    assert snapshot.node(node["metadata"]["name"])
    assert all(snapshot.covers(kind) for kind in ("Pod", "Node", "Bundle", "NodeSlicePool"))
    assert {entry["verb"] for entry in entries} == {"list"}
    asked = {entry["objectRef"]["resource"] for entry in entries}
    assert not asked & {"secrets", "configmaps", "events"}


def test_a_kind_that_is_not_served_needs_no_right(control_plane):
    snapshot = take(control_plane.user(reading("deployments")), ["fleet"])
    assert not snapshot.unread
    assert snapshot.covers("Bundle")


def test_rights_to_one_namespace_read_that_of_the_plan(control_plane, make, ns):
    make(objects.pod(ns, "web-0"))
    user = control_plane.user(documented("ClusterRole", "unstall-check"), namespace=ns)
    plan = Plan(objects={Ref("Pod", ns, "new"): Pod()})
    snapshot = take(user, ["cpu"], namespace="kube-system", plan=plan)
    assert Ref("Pod", ns, "web-0") in snapshot.objects
    assert snapshot.covers("Pod", namespace=ns)
    assert not snapshot.covers("Pod")
    expected = {"nodes": True, f"pods outside {ns}": True, f"limitranges outside {ns}": False}
    assert unread(snapshot).items() >= expected.items()


def test_a_real_kubelet_gives_its_configuration(node_lab):
    roles = documented("ClusterRole", "unstall-check") + documented("ClusterRole", "unstall-deep")
    snapshot = take(node_lab.user(roles), ["cpu"], deep=True)
    assert snapshot.kubelets[node_lab.NAME].config.cpu_manager_policy == "none"


def serving(**answers):
    return lambda path: answers.get(urlsplit(path).path.rpartition("/")[2], page())


def resources(server):
    return [urlsplit(path).path.rpartition("/")[2] for path in server.paths]


def test_pods_are_read_after_pools_and_only_if_there_are_any(tmp_path):
    with stand_in(tmp_path, serving()) as server:
        take(server.kubeconfig, ["networks"])
    assert "pods" not in resources(server)
    with stand_in(tmp_path, serving(ippools=page({"metadata": {"name": "a"}}))) as server:
        take(server.kubeconfig, ["networks"])
    assert resources(server)[-1] == "pods"


def test_pods_share_equal_parts(tmp_path):
    pods = page(objects.pod("shop", "a"), objects.pod("shop", "b"))
    with stand_in(tmp_path, serving(pods=pods)) as server:
        first, second = take(server.kubeconfig, ["cpu"]).every(Pod)
    assert first.spec.containers is second.spec.containers


def test_a_served_kind_that_is_refused_is_unread(tmp_path):
    with stand_in(tmp_path, serving(bundles=refusal(403), nodepools=refusal(403))) as server:
        snapshot = take(server.kubeconfig)
    assert unread(snapshot) == {"bundles": True, "nodepools": False}


def test_one_kubelet_answers_for_its_kind_of_node(tmp_path, monkeypatch):
    monkeypatch.setattr(inventory, "MOST_KUBELETS", 2)
    versions = {"a": "1", "b": "1", "c": "2", "d": "2", "e": "3"}
    nodes = [objects.node(name, kubelet_version=each) for name, each in versions.items()]
    nodes[0]["status"]["conditions"] = []
    answers = serving(nodes=page(*nodes), configz=(200, {"kubeletconfig": {"maxPods": 9}}))
    with stand_in(tmp_path, answers) as server:
        snapshot = take(server.kubeconfig, ["cpu"], deep=True)
    assert sorted(snapshot.kubelets) == ["b", "c"]
    assert unread(snapshot) == {"kubelets": True}


@pytest.mark.parametrize("answer", [HANG_UP, refusal(401)])
def test_a_cluster_that_gives_nothing_is_an_error(tmp_path, answer):
    with stand_in(tmp_path, lambda _: answer) as server, pytest.raises(ClusterError):
        take(server.kubeconfig)
