"""What a feed watches and reports, on a real API server that has no faults."""

import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.lab import objects, roles, wait_for
from tests.lab.control_plane import free_ports
from tests.sources.watch.follower import Follower
from unstall.kube.config import Connection
from unstall.model.errors import ClusterError, UsageError
from unstall.model.meta import Ref
from unstall.model.target import Target
from unstall.model.watch import Synced, WatchDenied, WatchEvent
from unstall.model.workload import WORKLOAD_KINDS
from unstall.sources.watch import Feed


@pytest.fixture
def watches(control_plane, follow):
    """The watches that the API server saw for a target, each as resource and selectors."""

    def watches(*args, **target):
        with control_plane.audit() as entries:
            watches.seen = follow(*args, **target)
        assert {entry["verb"] for entry in entries} <= {"get", "list", "watch"}
        return {
            entry["objectRef"]["resource"]: _selectors(entry["requestURI"])
            for entry in entries
            if entry["verb"] == "watch"
        }

    return watches


def _selectors(uri):
    query = parse_qs(urlsplit(uri).query)
    return " ".join(query.get("labelSelector", []) + query.get("fieldSelector", []))


def test_a_listing_comes_first_and_then_each_change(control_plane, make, ns, follow):
    old = make(objects.pod(ns, "old"))
    seen = follow()
    assert {each.kind for each in seen.of(Synced)} == {"Pod", "Event", "Node", *WORKLOAD_KINDS}
    [listed], [synced] = seen.changes(old), seen.of(Synced, "Pod")
    assert listed.listed
    assert seen.updates.index(listed) < seen.updates.index(synced)
    assert (synced.namespace, synced.narrowed) == (ns, False)

    before = seen.feed.now()
    new = make(objects.pod(ns, "new"))
    added = seen.sees(new)  # a lone change, with nothing behind it to push it out of a buffer
    assert before < added.time < seen.feed.now()
    assert (added.item.ref, added.listed, added.deleted) == (Ref("Pod", ns, "new"), False, False)

    control_plane.set_status(new, objects.ready())
    event = seen.sees(make(objects.event(new, "Pulled", "it is here")))
    assert (event.item.about, event.item.message) == (Ref("Pod", ns, "new"), "it is here")
    control_plane.delete(new)
    seen.until(lambda: seen.changes(new)[-1].deleted)
    assert seen.changes(new)[1].item.holds("Ready")
    assert seen.names("Pod") == {"old"}
    assert not seen.gaps()


def test_a_line_longer_than_any_read_comes_whole(make, ns, follow):
    seen = follow()
    pod = make(objects.pod(ns, "big", metadata={"annotations": {"filler": "x" * 250_000}}))
    assert seen.sees(pod).item.name == "big"


def test_the_namespace_is_the_contexts_own(control_plane, ns, follow):
    user = control_plane.write_kubeconfig(control_plane.admin, namespace=ns)
    assert follow(user=user, namespace="").feed.target.namespace == ns


def test_a_deployment_is_watched_by_its_selector(make, ns, watches):
    make(objects.workload("Deployment", ns, "web"))
    make(objects.pod(ns, "ours", metadata={"labels": {"app": "web"}}))
    make(objects.pod(ns, "other"))
    assert watches("Deployment", "web") == {
        "deployments": "metadata.name=web",
        "replicasets": "app=web",
        "pods": "app=web",
        "events": "",
        "nodes": "",
    }
    assert watches.seen.names("Pod") == {"ours"}
    assert watches.seen.of(Synced, "Pod")[0].narrowed


def test_a_cronjob_is_watched_with_the_pods_of_jobs(make, ns, watches):
    make(objects.workload("CronJob", ns, "nightly"))
    assert watches("CronJob", "nightly") == {
        "cronjobs": "metadata.name=nightly",
        "jobs": "",
        "pods": "job-name",
        "events": "",
        "nodes": "",
    }


def test_a_pod_is_watched_with_its_own_events_owners_and_node(make, ns, watches):
    deployment = make(objects.workload("Deployment", ns, "web"))
    replicas = make(objects.workload("ReplicaSet", ns, "web-1", owner=deployment))
    make(objects.pod(ns, "web-1-a", owner=replicas, nodeName="n1"))
    assert watches("Pod", "web-1-a") == {
        "pods": "metadata.name=web-1-a",
        "events": "involvedObject.kind=Pod,involvedObject.name=web-1-a",
        "replicasets": "metadata.name=web-1",
        "deployments": "metadata.name=web",
        "nodes": "metadata.name=n1",
    }
    assert {each.item.kind for each in watches.seen.of(WatchEvent)} == {
        "Pod",
        "ReplicaSet",
        "Deployment",
    }


def test_a_node_is_watched_with_its_pods_in_every_namespace(control_plane, make, ns, watches):
    node = make(objects.node(f"{ns}-node"))
    make(objects.pod(ns, "here", nodeName=f"{ns}-node"))
    make(objects.pod(ns, "elsewhere"))
    asked = watches("Node", f"{ns}-node", namespace="")
    control_plane.delete(node)
    assert (asked["nodes"], asked["pods"]) == (
        f"metadata.name={ns}-node",
        f"spec.nodeName={ns}-node",
    )
    assert watches.seen.names("Pod") == {"here"}


@pytest.mark.parametrize("kind", ["Pod", "Node", "Deployment", "CronJob"])
def test_a_target_that_does_not_exist_is_bad_usage(follow, kind):
    with pytest.raises(UsageError, match=f"no {kind} 'nothing'"):
        follow(kind, "nothing")


def test_so_are_a_misspelt_namespace_and_a_bad_selector(follow):
    with pytest.raises(UsageError, match="no Namespace 'nowhere'"):
        follow(namespace="nowhere")
    with pytest.raises(UsageError, match="the selector 'a=,=' is invalid"):
        follow(selector="a=,=")


@pytest.mark.parametrize("target", [{}, {"kind": "Job", "name": "it"}, {"all_namespaces": True}])
def test_an_unreachable_cluster_is_an_error(control_plane, follow, target):
    closed = {"server": f"https://127.0.0.1:{free_ports(1)[0]}"}
    user = control_plane.write_kubeconfig(control_plane.admin, cluster=closed)
    with pytest.raises(ClusterError, match="cannot reach"):
        follow(user=user, **target)


@pytest.mark.parametrize(
    ("rules", "verb"), [(roles.watching("events"), "list"), (roles.reading("pods"), "watch")]
)
def test_pods_that_are_refused_are_an_error(control_plane, ns, follow, rules, verb):
    with pytest.raises(ClusterError, match=f"cannot read pods: .* cannot {verb} resource"):
        follow(user=control_plane.user(rules, namespace=ns))


def test_any_other_refusal_is_withheld_and_the_rest_goes_on(control_plane, make, ns, follow):
    make(objects.workload("Job", ns, "listable"))
    rules = roles.watching("pods") + roles.reading("jobs")
    seen = follow(user=control_plane.user(rules, namespace=ns))
    seen.sees(make(objects.pod(ns, "new")))
    assert sorted(each.kind for each in seen.of(WatchDenied)) == sorted(
        ["Event", "Node", *WORKLOAD_KINDS]
    )
    assert [each.kind for each in seen.of(Synced)] == ["Pod"]
    assert not seen.names("Job")


def test_the_right_to_one_pod_is_enough_for_that_pod(control_plane, make, ns, follow):
    make(objects.pod(ns, "only"))
    rules = [{**roles.watching("pods")[0], "resourceNames": ["only"]}]
    assert follow("Pod", "only", user=control_plane.user(rules, namespace=ns)).names("Pod")


def test_the_documented_roles_are_enough(control_plane, ns, follow):
    seen = follow(user=control_plane.user(roles.documented("Role"), namespace=ns))
    assert [each.kind for each in seen.of(WatchDenied)] == ["Node"]
    seen = follow(user=control_plane.user(roles.documented("ClusterRole")), all_namespaces=True)
    assert not seen.of(WatchDenied)


def test_closing_ends_every_thread_without_waiting_for_the_server(control_plane, ns, link):
    others = set(threading.enumerate())
    with Feed(Connection(kubeconfig=str(link.kubeconfig())), Target(namespace=ns)) as feed:
        seen = Follower(feed).sync()
        ours = [t for t in set(threading.enumerate()) - others if t.name.startswith("watch")]
        link.fall_silent()
    assert len(ours) == 10
    wait_for(lambda: not any(each.is_alive() for each in ours), "the threads", timeout=15)
    seen.take(3600)
    assert not seen.gaps()
