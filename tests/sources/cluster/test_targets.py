import pytest

from tests.lab import objects
from tests.lab.objects import event, pod, ready, workload
from unstall.model.errors import UsageError
from unstall.model.meta import Ref
from unstall.model.snapshot import Coverage
from unstall.model.target import Target
from unstall.model.workload import WORKLOAD_KINDS


def held(snapshot):
    return sorted(f"{ref.kind}/{ref.name}" for ref in snapshot.objects)


def reasons(snapshot):
    return sorted(each.reason for events in snapshot.events.values() for each in events)


@pytest.fixture
def chain(make, ns):
    """Makes workloads that own one another, then healthy pods, each with one event."""

    def chain(*kinds, name="web", pods=1, **spec):
        owner = None
        for kind in kinds:
            owner = make(workload(kind, ns, name, owner=owner))
            make(event(owner, f"{name} {kind}"))
        metadata = {"labels": owner["spec"]["template"]["metadata"]["labels"]}
        for n in range(pods):
            made = make(
                pod(ns, f"{name}-{n}", owner=owner, metadata=metadata, status=ready(), **spec)
            )
            make(event(made, f"{name} Pod"))

    return chain


def test_a_healthy_pod_costs_only_itself_its_owners_their_events_and_services(read, chain, node):
    chain("Deployment", "ReplicaSet", pods=2, nodeName=node["metadata"]["name"])
    snapshot = read("Pod", "web-0")
    assert held(snapshot) == ["Deployment/web", "Pod/web-0", "ReplicaSet/web"]
    assert reasons(snapshot) == ["web Deployment", "web Pod", "web ReplicaSet"]
    assert read.requests == [
        "deployments/web",
        "events?kind=Deployment,name=web",
        "events?kind=Pod,name=web-0",
        "events?kind=ReplicaSet,name=web",
        "pods/web-0",
        "replicasets/web",
        "services",
    ]
    assert ([each.kind for each in snapshot.coverage], list(snapshot.unread)) == (["Service"], [])


@pytest.mark.parametrize(
    ("target", "kinds"),
    [
        ("Deployment", ("Deployment", "ReplicaSet")),
        ("ReplicaSet", ("Deployment", "ReplicaSet")),
        ("CronJob", ("CronJob", "Job")),
        ("Job", ("CronJob", "Job")),
        ("StatefulSet", ("StatefulSet",)),
        ("DaemonSet", ("DaemonSet",)),
    ],
)
def test_a_workload_brings_its_own_family_and_no_other_pod(read, chain, target, kinds):
    chain(*kinds)
    chain(*kinds, name="other")
    snapshot = read(target, "web")
    ours = [name for name in held(snapshot) if name != "Job/other"]  # Jobs cannot be selected
    assert ours == sorted([*(f"{kind}/web" for kind in kinds), "Pod/web-0"])
    assert reasons(snapshot) == sorted(f"web {kind}" for kind in (*kinds, "Pod"))


def test_a_selector_may_have_expressions(read, make, ns):
    terms = [
        {"key": "app", "operator": "In", "values": ["web", "api"]},
        {"key": "app", "operator": "NotIn", "values": ["db"]},
        {"key": "app", "operator": "Exists"},
        {"key": "canary", "operator": "DoesNotExist"},
    ]
    owner = make(workload("ReplicaSet", ns, "web", selector={"matchExpressions": terms}))
    for name, labels in {"in": {"app": "api"}, "out": {"app": "api", "canary": "y"}}.items():
        make(pod(ns, name, owner=owner, metadata={"labels": labels}, status=ready()))
    assert held(read("ReplicaSet", "web")) == ["Pod/in", "ReplicaSet/web"]


def test_a_deployment_without_pods_still_has_its_replica_sets_events(read, chain):
    chain("Deployment", "ReplicaSet", pods=0)
    assert reasons(read("Deployment", "web")) == ["web Deployment", "web ReplicaSet"]


def test_many_objects_share_one_list_of_events_which_invents_no_pod(read, chain, ns):
    chain("StatefulSet", pods=9)
    chain("StatefulSet", name="other")
    snapshot = read("StatefulSet", "web")
    assert read.requests == ["events", "pods?app=web", "services", "statefulsets/web"]
    assert snapshot.coverage == {Coverage("Event", ns), Coverage("Service", ns)}
    assert reasons(snapshot).count("web Pod") == 9
    assert "Pod/other-0" not in held(snapshot)


def test_a_namespace_is_listed_once_per_kind(read, chain, ns):
    chain("Deployment", "ReplicaSet")
    snapshot = read()
    assert held(snapshot) == ["Deployment/web", f"Namespace/{ns}", "Pod/web-0", "ReplicaSet/web"]
    kinds = ("Pod", "Event", "Service", *WORKLOAD_KINDS)
    assert snapshot.coverage >= {Coverage(kind, ns) for kind in kinds}
    assert len(read.requests) == len(set(read.requests))


def test_a_selector_narrows_the_pods_and_promises_no_full_listing(read, chain, ns):
    chain("DaemonSet")
    chain("DaemonSet", name="other")
    snapshot = read(selector="app in (web)")
    assert held(snapshot) == ["DaemonSet/other", "DaemonSet/web", "Pod/web-0"]
    assert not snapshot.covers("Pod", namespace=ns)


def test_all_namespaces(read, chain, make, control_plane, ns):
    chain("Job")
    other = control_plane.namespace()
    make(pod(other, "far", status=ready()))
    snapshot = read(all_namespaces=True)
    assert {Ref("Pod", ns, "web-0"), Ref("Pod", other, "far")} <= set(snapshot.objects)
    assert snapshot.covers("Pod")
    assert read.target == Target(all_namespaces=True)


def test_a_node_brings_its_pods_from_every_namespace(read, make, node, control_plane, ns):
    name = node["metadata"]["name"]
    make(event(node, "Rebooted"))
    owner = make(workload("StatefulSet", ns, "db"))
    make(pod(ns, "db-0", nodeName=name, owner=owner))
    make(event(make(pod(control_plane.namespace(), "far", nodeName=name, status=ready())), "Far"))
    make(pod(ns, "elsewhere", nodeName="another"))
    snapshot = read("Node", name, namespace="")
    assert held(snapshot) == [f"Node/{name}", "Pod/db-0", "Pod/far", "StatefulSet/db"]
    assert reasons(snapshot) == ["Far", "Rebooted"]
    assert snapshot.coverage == {Coverage("Pod", node=name)}
    assert len(set(read.requests)) == len(read.requests)
    assert read.target == Target(kind="Node", name=name, all_namespaces=True)


def test_the_namespace_defaults_to_the_contexts(read, make, control_plane, ns):
    make(objects.pod(ns, "web", status=ready()))
    user = control_plane.write_kubeconfig(control_plane.admin, namespace=ns)
    assert held(read("Pod", "web", namespace="", user=user)) == ["Pod/web"]
    assert read.target == Target(kind="Pod", name="web", namespace=ns)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"kind": "Pod", "name": "gone"}, "no Pod 'gone' in the namespace 'test-"),
        ({"kind": "CronJob", "name": "gone"}, "no CronJob 'gone' in the namespace"),
        ({"kind": "Node", "name": "gone"}, "no Node 'gone'$"),
        ({"namespace": "misspelt"}, "no Namespace 'misspelt'$"),
        ({"selector": "a in b"}, "the selector 'a in b' is invalid"),
        ({"kind": "Pod", "name": "a/log"}, "not a valid name"),
        ({"namespace": ".."}, "not a valid name"),
        ({"kind": "Pod", "name": "web", "all_namespaces": True}, "use -n"),
    ],
)
def test_a_target_that_cannot_exist_is_a_usage_error(read, target, message):
    with pytest.raises(UsageError, match=message):
        read(**target)
