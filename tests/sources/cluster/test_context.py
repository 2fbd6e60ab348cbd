import pytest

from tests.builders import status_of, waiting
from tests.lab import objects
from tests.lab.objects import (
    RANGE_FULL,
    UNBOUND_CLAIM,
    container,
    crd,
    event,
    multus_crd,
    pod,
    ready,
    resource,
    unschedulable,
    workload,
)
from unstall.app.explain import explain
from unstall.model.meta import Ref
from unstall.sources.cluster import reader

NETWORKS = "k8s.v1.cni.cncf.io/networks"
HAS_SANDBOX = {"conditions": [{"type": "PodReadyToStartContainers", "status": "True"}]}


def names(snapshot, kind):
    return sorted(ref.name for ref in snapshot.objects if ref.kind == kind)


@pytest.fixture
def on_node(make, node, ns):
    def on_node(name, namespace=ns, **fields):
        return make(pod(namespace, name, nodeName=node["metadata"]["name"], **fields))

    return on_node


def test_an_unready_pod_brings_its_node_and_no_more(read, make, node, on_node, ns):
    make(event(node, "Rebooted"))
    on_node("web", status=HAS_SANDBOX)
    snapshot = read("Pod", "web")
    assert [e.reason for e in snapshot.events_about(snapshot.node(f"{ns}-node"))] == ["Rebooted"]
    assert read.requests == [
        f"*/nodes/{ns}-node",
        f"default/events?kind=Node,name={ns}-node",
        "events?kind=Pod,name=web",
        "pods/web",
        "services",
    ]


def test_a_ready_pod_brings_its_node_only_if_it_was_slow(read, on_node, ns):
    on_node("web", status=ready(after=100))
    assert names(read("Pod", "web", slow=30), "Node") == [f"{ns}-node"]
    assert names(read("Pod", "web", slow=300), "Node") == []


def test_a_finished_pod_brings_nothing(read, on_node):
    on_node("done", status={"phase": "Succeeded"})
    read("Pod", "done")
    assert read.requests == ["events?kind=Pod,name=done", "pods/done"]


def test_an_unscheduled_pod_brings_every_node(read, make, node, ns):
    make(pod(ns, "web"))
    snapshot = read("Pod", "web")
    assert snapshot.covers("Node")
    assert f"{ns}-node" in names(snapshot, "Node")


def test_a_vanished_node_is_shown_to_be_gone(read, make, ns):
    make(pod(ns, "web", nodeName="vanished", status=HAS_SANDBOX))
    snapshot = read("Pod", "web")
    assert snapshot.covers("Node")
    assert not snapshot.unread


def test_a_pod_without_a_sandbox_brings_its_neighbours(read, on_node, control_plane, ns):
    on_node("web")
    on_node("cni-agent", control_plane.namespace(), status=ready())
    snapshot = read("Pod", "web")
    assert names(snapshot, "Pod") == ["cni-agent", "web"]
    assert snapshot.covers("Pod", node=f"{ns}-node")


def test_many_nodes_take_a_bounded_number_of_requests(read, control_plane, ns):
    count = reader.MOST_NODES_LISTED + 5
    control_plane.create(*(pod(ns, f"p{n}", nodeName=f"{ns}-{n}") for n in range(count)))
    snapshot = read()
    assert sum(each.startswith("*/pods?") for each in read.requests) == reader.MOST_NODES_LISTED
    assert [each for each in read.requests if "ode" in each and "pods" not in each] == [
        "*/nodes",
        "default/events?kind=Node",
    ]
    [unread] = snapshot.unread
    assert (unread.why, unread.needed) == ("only 20 of 25 nodes were read; -A reads all", False)


def test_claims_their_events_and_classes_are_read_only_where_they_hold_a_pod_up(
    read, make, on_node, ns
):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec["storageClassName"] = ns
    claim = make(resource("v1", "PersistentVolumeClaim", ns, "data", spec=spec))
    make(resource("v1", "PersistentVolumeClaim", ns, "unrelated", spec=spec))
    make(resource("storage.k8s.io/v1", "StorageClass", None, ns, provisioner="lab.invalid/disk"))
    make(event(claim, "ProvisioningFailed"))
    for name in ("data", "absent"):
        volumes = [
            {"name": "a", "persistentVolumeClaim": {"claimName": name}},
            {"name": "b", "secret": {"secretName": "password"}},
            {"name": "c", "configMap": {"name": "settings"}},
        ]
        make(pod(ns, name, volumes=volumes, status=unschedulable(UNBOUND_CLAIM)))
    on_node("started", volumes=volumes, status=HAS_SANDBOX)

    read("Pod", "started")
    assert not [each for each in read.requests if "claims" in each or "classes" in each]
    snapshot = read("Pod", "data")
    assert names(snapshot, "PersistentVolumeClaim") == ["data"]
    assert ns in names(snapshot, "StorageClass")
    [said] = snapshot.events[Ref("PersistentVolumeClaim", ns, "data")]
    assert said.reason == "ProvisioningFailed"
    assert read("Pod", "absent").covers("PersistentVolumeClaim", namespace=ns)


def test_device_claims(read, make, on_node, ns):
    spec = {"devices": {"requests": [{"name": "a", "exactly": {"deviceClassName": "gpu"}}]}}
    make(resource("resource.k8s.io/v1", "ResourceClaim", ns, "gpu", spec=spec))
    on_node("web", resourceClaims=[{"name": "a", "resourceClaimName": "gpu"}])
    assert names(read("Pod", "web"), "ResourceClaim") == ["gpu"]


@pytest.fixture
def multus(control_plane):
    control_plane.define(
        multus_crd(),
        crd("whereabouts.cni.cncf.io", "v1alpha1", "IPPool", "ippools"),
    )
    yield
    control_plane.remove_crds()


def test_a_cluster_without_multus_leaves_nothing_unread(read, make, on_node):
    web = on_node("web", metadata={"annotations": {NETWORKS: "fast"}})
    make(event(web, "FailedCreatePodSandBox", RANGE_FULL))
    assert not read("Pod", "web").unread
    assert "*/ippools" in read.requests


@pytest.mark.usefixtures("multus")
def test_a_pools_holders_are_read_only_once_it_is_reported_full(
    read, make, on_node, control_plane, ns
):
    far, idle = control_plane.namespace(), control_plane.namespace()
    make(resource("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", far, "fast", spec={}))
    pools = {"10.1.0.0/30": [f"{far}/alive", f"{far}/dead", ""], "10.2.0.0/30": [f"{idle}/other"]}
    for cidr, holders in pools.items():
        allocations = {str(n): {"podref": holder} for n, holder in enumerate(holders, 1)}
        spec = {"range": cidr, "allocations": allocations}
        name = cidr.replace("/", "-")
        make(resource("whereabouts.cni.cncf.io/v1alpha1", "IPPool", far, name, spec=spec))
    control_plane.create(pod(far, "alive"), pod(idle, "other"))
    web = on_node("web", metadata={"annotations": {NETWORKS: f"{far}/fast@net1, ../secrets/x"}})

    snapshot = read("Pod", "web")
    assert names(snapshot, "NetworkAttachmentDefinition") == ["fast"]
    assert (names(snapshot, "IPPool"), names(snapshot, "Pod")) == ([], ["web"])

    make(event(web, "FailedCreatePodSandBox", RANGE_FULL))
    snapshot = read("Pod", "web")
    assert names(snapshot, "IPPool") == ["10.1.0.0-30", "10.2.0.0-30"]
    assert names(snapshot, "Pod") == ["alive", "web"]
    assert snapshot.covers("Pod", namespace=far)
    assert not snapshot.unread

    # It asks for the same pools as the first pod, and only then for other holders.
    make(event(on_node("zeta"), "FailedCreatePodSandBox", RANGE_FULL.replace("10.1.", "10.2.")))
    assert names(read(), "Pod") == ["alive", "other", "web", "zeta"]


def test_the_pods_of_only_so_many_nodes_are_read_for_a_refused_pod(read, make, control_plane, ns):
    names = [f"{ns}-{number:02}" for number in range(30)]
    pool = control_plane.create(*(objects.node(name, labels={"pool": ns}) for name in names))
    status = unschedulable("0/30 nodes are available: 30 Insufficient cpu.")
    for name, cpu in (("fits-alone", "3"), ("too-large", "8")):
        asking = container(resources={"requests": {"cpu": cpu}})
        wants = {"nodeSelector": {"pool": ns}, "tolerations": [{"operator": "Exists"}]}
        make(pod(ns, name, containers=[asking], status=status, **wants))
    snapshots = read("Pod", "fits-alone"), read("Pod", "too-large")
    control_plane.delete(*pool)
    assert [sum(each.covers("Pod", node=name) for name in names) for each in snapshots] == [20, 1]


def test_a_blocker_in_another_namespace_is_read_and_explained(
    read, make, on_node, control_plane, ns
):
    system = control_plane.namespace()
    owner = make(workload("DaemonSet", system, "calico-node"))
    image = container()["image"]
    backing_off = status_of(
        waiting("ImagePullBackOff", f'Back-off pulling image "{image}"'), "main"
    )
    status = {"containerStatuses": [backing_off]}
    agent = on_node("calico-node-x7k2p", system, owner=owner, hostNetwork=True, status=status)
    missing = f'Failed to pull image "{image}": failed to resolve reference "{image}": not found'
    make(event(agent, "Failed", missing))
    make(
        event(on_node("web"), "NetworkNotReady", "network is not ready: cni plugin not initialized")
    )

    root, victim = explain(read("Pod", "web", slow=0), read.target, slow=0).findings
    assert (root.cause, victim.cause) == ("image/not-found", "network/cni-not-ready")
    assert victim.blocked_by == (root.id,)
