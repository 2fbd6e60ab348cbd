import pytest

from tests.lab.objects import (
    RANGE_FULL,
    UNBOUND_CLAIM,
    event,
    pod,
    ready,
    resource,
    unschedulable,
    workload,
)
from tests.lab.roles import documented, reading
from unstall.model.errors import ClusterError
from unstall.model.meta import Ref


def unread(snapshot):
    assert len({each.what for each in snapshot.unread}) == len(snapshot.unread)
    return {each.what: each.needed for each in snapshot.unread}


@pytest.fixture
def stuck(make, node, ns):
    """A Deployment whose two pods want a little of everything."""
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    make(resource("v1", "PersistentVolumeClaim", ns, "data", spec=spec | {"storageClassName": "a"}))
    owner = make(workload("ReplicaSet", ns, "web", owner=make(workload("Deployment", ns, "web"))))
    wants = {
        "metadata": {"labels": {"app": "web"}, "annotations": {"k8s.v1.cni.cncf.io/networks": "a"}},
        "volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": "data"}}],
        "resourceClaims": [{"name": "a", "resourceClaimName": "gpu"}],
    }
    bound = make(pod(ns, "web-0", owner=owner, nodeName=node["metadata"]["name"], **wants))
    make(event(bound, "FailedCreatePodSandBox", RANGE_FULL))
    make(pod(ns, "web-1", owner=owner, status=unschedulable(UNBOUND_CLAIM), **wants))
    return owner


@pytest.mark.usefixtures("stuck")
def test_the_documented_cluster_role_reads_everything(read, control_plane, ns):
    user = control_plane.user(documented("ClusterRole"))
    for target in [(), ("Pod", "web-0"), ("Deployment", "web"), ("Node", f"{ns}-node")]:
        assert unread(read(*target, user=user)) == {}
    assert unread(read(all_namespaces=True, user=user)) == {}
    assert unread(read(selector="app=none", user=user)) == {}


@pytest.mark.usefixtures("stuck")
def test_the_documented_role_misses_only_what_lies_outside_the_namespace(read, control_plane, ns):
    user = control_plane.user(documented("Role"), namespace=ns)
    outside = ["nodes", "events of nodes", "other pods on the same nodes"]
    outside += ["storageclasses", "persistentvolumes"]
    for target in [(), ("Deployment", "web")]:
        snapshot = read(*target, user=user)
        assert unread(snapshot) == dict.fromkeys(outside, False)
        assert all("forbidden" in each.why for each in snapshot.unread)
    assert unread(read(selector="app=none", user=user)) == {}


@pytest.mark.usefixtures("stuck")
def test_a_node_falls_back_on_the_contexts_namespace(read, control_plane, ns):
    user = control_plane.user(documented("Role"), namespace=ns)
    snapshot = read("Node", f"{ns}-node", namespace="", user=user)
    assert Ref("Pod", ns, "web-0") in snapshot.objects
    assert unread(snapshot)[f"pods outside the namespace {ns}"] is True


@pytest.mark.usefixtures("stuck")
def test_with_pods_alone_the_targets_events_and_workloads_are_needed(read, control_plane, ns):
    user = control_plane.user(reading("pods"), namespace=ns)

    def needed(*target):
        snapshot = read(*target, user=user)
        assert Ref("Pod", ns, "web-0") in snapshot.objects
        assert not snapshot.covers("Event", namespace=ns)
        return {what for what, is_needed in unread(snapshot).items() if is_needed}

    assert needed("Pod", "web-0") == {"events"}
    assert needed("Deployment", "web") == {"events", "deployments", "replicasets"}


def test_a_namespaces_unread_workloads_are_needed(read, make, control_plane, ns):
    """A failed Job or a refused Deployment may have no pod, and its events expire."""
    user = control_plane.user(reading("pods", "events"), namespace=ns)
    make(pod(ns, "fine", status=ready()))
    missed = unread(read(user=user))
    assert missed["deployments"] is missed["jobs"] is True


@pytest.mark.parametrize(
    "target", [{}, {"kind": "Pod", "name": "web"}, {"kind": "Job", "name": "web"}]
)
def test_without_pods_there_is_no_answer(read, control_plane, ns, target):
    user = control_plane.user(reading("events"), namespace=ns)
    with pytest.raises(ClusterError, match=r"^cannot read pods: .*forbidden.*\(HTTP 403\)$"):
        read(user=user, **target)
