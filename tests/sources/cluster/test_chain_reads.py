"""What is read to follow a chain on a real API server, and what is said without the rights."""

from itertools import pairwise

import pytest

from tests.builders import running, status_of, waiting
from tests.lab.objects import container, node, pod, ready, resource
from tests.lab.roles import documented
from unstall.app.explain import explain
from unstall.model.answer import Conclusion

# All that a role needed before Services were read.
FOR_PODS = [
    {"apiGroups": [""], "resources": ["pods", "events", "nodes"], "verbs": ["get", "list"]},
    {"apiGroups": [""], "resources": ["namespaces", "pods/log"], "verbs": ["get"]},
    {"apiGroups": ["apps", "batch"], "resources": ["*"], "verbs": ["get", "list"]},
]


@pytest.fixture(scope="module", autouse=True)
def _node(control_plane):
    control_plane.create(node("n1"))


def served(namespace, name, needs="", replicas=range(1)):
    """A Service and its pods, which wait for another Service or else have no image."""
    front = {"selector": {"app": name}, "ports": [{"port": 80}]}
    if replicas.start == 0:
        yield resource("v1", "Service", namespace, name, spec=front)
    spec = {"containers": [container(image="Not/An:Image!")]}
    status = {"containerStatuses": [status_of(waiting("InvalidImageName"), "main")]}
    if needs:
        spec = {"initContainers": [container("wait", f"until nc -z {needs} 80; do :; done")]}
        status = {"initContainerStatuses": [status_of(running(0), "wait")]}
    owner = {
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": {"name": name, "uid": name},
    }
    for number in replicas:
        labels = {"labels": {"app": name}}
        fields = {"owner": owner, "metadata": labels, "nodeName": "n1", "status": status}
        yield pod(namespace, f"{name}-{number}", **fields, **spec)


def chain(read, name, **options):
    report = explain(read("Pod", name, slow=0, logs=False, **options), read.target, slow=0)
    return [each.groups[0].owner.name for each in report.findings]


def test_requests_do_not_grow_with_the_pods_behind_a_link(read, control_plane, ns):
    data, counts = control_plane.namespace(), []
    control_plane.create(*served(ns, "web", f"db.{data}"))
    for replicas in (range(10), range(10, 60)):
        control_plane.create(*served(data, "db", replicas=replicas))
        assert chain(read, "web-0") == ["db", "web"]
        counts.append(len(read.requests))
    assert counts[0] == counts[1]


def test_a_long_chain_takes_no_request_for_each_link(read, control_plane, ns):
    names = [f"s{number}" for number in range(120)]
    control_plane.create(*(x for pair in pairwise([*names, ""]) for x in served(ns, *pair)))
    assert chain(read, "s0-0") == names[::-1]
    assert len(read.requests) < 30


def test_a_chain_through_many_namespaces_is_followed_to_its_end(read, control_plane, ns):
    homes = [ns, *(control_plane.namespace() for _ in range(40))]
    for home, after in pairwise([*homes, ""]):
        control_plane.create(*served(home, "app", after and f"app.{after}"))
    assert len(chain(read, "app-0")) == len(homes)


def test_a_chain_ends_where_the_rights_do(read, control_plane, ns):
    data = control_plane.namespace()
    control_plane.create(
        *served(ns, "web", "api"), *served(ns, "api", f"db.{data}"), *served(data, "db")
    )
    user = control_plane.user(documented("Role"), namespace=ns)
    assert chain(read, "web-0", user=user) == ["api", "web"]
    unread = read("Pod", "web-0", slow=0, user=user).unread
    assert data in {each.what: each.why for each in unread}["services"]


def test_a_role_for_pods_alone_still_gets_a_verdict(read, control_plane, ns):
    front = {"selector": {"app": "typo"}, "ports": [{"port": 80}]}
    control_plane.create(
        pod(ns, "web", status=ready()), resource("v1", "Service", ns, "web", spec=front)
    )
    user = control_plane.user(FOR_PODS)
    for target in [(), ("Pod", "web")]:
        report = explain(read(*target, user=user), read.target)
        assert report.conclusion is Conclusion.CLEAR
        assert "services" in report.unread[0].what
    asked = explain(read("Service", "web", user=user), read.target)
    assert asked.conclusion is Conclusion.NO_VERDICT
