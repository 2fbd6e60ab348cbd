"""On a real API server, without Fleet."""

import subprocess
import sys

import pytest

from tests.command import why
from tests.fleet.trace import builders
from tests.fleet.trace.builders import HOME, bundle, installed
from tests.lab import fleet, objects, roles
from tests.lab.cluster import tethered, wait_for
from unstall.fleet import read

pytestmark = pytest.mark.cluster

NEVER = "--slow=0s"
RANCHERS = {"management.cattle.io/cluster-name": "c-m-1"}
EDGE = builders.cluster(labels={"env": "prod"} | RANCHERS)


@pytest.fixture(scope="module")
def lab(new_control_plane):
    with new_control_plane() as lab:
        rancher = objects.crd("management.cattle.io", "v3", "Cluster", "clusters")
        rancher["spec"]["scope"] = "Cluster"
        lab.create(rancher)
        fleet.install(lab)
        fleet.announce(lab, "0.16.1")
        lab.namespace(HOME)
        lab.create(fleet.home(EDGE))
        secret = {"helm": {"values": {"password": "hunter2"}}}
        fine = installed("fine", spec={"options": secret})
        fine["metadata"]["labels"]["fleet.cattle.io/repo-name"] = "shop"
        # Stamped here and not on import, or a slow run would find the agent offline.
        edge = EDGE | {"status": EDGE["status"] | {"agent": {"lastSeen": objects.ago(0)}}}
        lab.create(
            *(edge, builders.in_rancher("c-m-1", {"tier": "gold"}), builders.repo(), fine),
            bundle("fine", repo="shop", **secret),
            bundle("queued", repo="shop"),
            bundle("gold", targets=[{"clusterSelector": {"matchLabels": {"tier": "gold"}}}]),
        )
        yield lab


@pytest.fixture(scope="module")
def user(lab):
    return "--kubeconfig", lab.user(roles.documented("ClusterRole", "unstall-fleet"))


@pytest.mark.parametrize(
    ("target", "causes"),
    [
        ("bundle/fine", []),
        ("bundle/queued", ["backlog"]),
        ("bundle/gold", ["label-not-copied"]),
        ("gitrepo/shop", ["backlog"]),
        ("cluster.management.cattle.io/c-m-1", ["backlog", "label-not-copied"]),
    ],
)
def test_the_documented_role_is_enough(user, target, causes):
    result = why(target, *user)
    assert sorted(result.causes) == [f"rollout/fleet-{cause}" for cause in causes]
    assert (result.status, result.json["unread"]) == (int(bool(causes)), [])


def test_many_pairs_are_listed_by_label(user, monkeypatch):
    monkeypatch.setattr(read, "MOST_BY_NAME", 0)
    assert why("gitrepo/shop", *user).json["rollouts"] == {"queued": 1, "ready": 1}


def test_a_bundle_s_deployments_are_fetched_by_name_and_a_refusal_is_no_verdict(lab):
    def given(*verbs):
        group = {"apiGroups": ["fleet.cattle.io"]}
        rules = [group | {"resources": ["bundles", "clusters"], "verbs": ["get", "list"]}]
        rules += [group | {"resources": ["bundledeployments"], "verbs": verbs}]
        return why("bundle/queued", "--kubeconfig", lab.user(rules))

    assert given("get").causes == ["rollout/fleet-backlog"]
    refused = given("watch")
    assert (refused.status, refused.causes) == (3, [])


def test_no_target_lists_every_bundle_deployment(lab, user):
    with lab.audit() as entries:
        for target in ("cluster/edge", "bundle/fine", "gitrepo/shop"):
            why(target, *user)
    asked = [each["requestURI"] for each in entries if "bundledeployments" in each["requestURI"]]
    assert len(asked) == 4
    assert all(f"namespaces/{EDGE['status']['namespace']}/" in each for each in asked)


def test_a_missing_object_is_one_line(user):
    assert why("bundle/none", *user)[::2] == (2, "unstall: no Bundle 'none'\n")


def test_the_trace_goes_on_to_the_pods_of_another_context(lab, control_plane):
    namespace = control_plane.namespace()
    (pod,) = control_plane.create(
        objects.pod(namespace, "till", schedulingGates=[{"name": "a.b/c"}])
    )
    named = {"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": "till"}
    status = {"nonReadyStatus": [named | {"uid": pod["metadata"]["uid"]}]}
    made = lab.create(bundle("till"), installed("till", ready=False, **status))
    source = "bundle/till", NEVER, "--kubeconfig", builders.both(lab, control_plane)
    try:
        assert why(*source).causes == ["rollout/fleet-not-ready"]
        followed = why(*source, "--downstream-context=edge")
        assert followed.causes == ["scheduling/gated"]
        assert "--context=edge" in followed.json["findings"][0]["fix"][0]["command"]
        elsewhere = why(*source, "--downstream-context=lab")
        assert (elsewhere.causes, len(elsewhere.json["unread"])) == (["rollout/fleet-not-ready"], 1)
    finally:
        lab.delete(*made)
        control_plane.delete(pod)


@pytest.mark.parametrize("target", ["cluster/edge", "-A --fleet"])
def test_a_recording_times_a_label_and_holds_no_values(lab, user, tmp_path, target):
    path, source = (
        tmp_path / "rollout.jsonl",
        user if "/" in target else ("--kubeconfig", lab.kubeconfig),
    )
    made = lab.create(bundle("late", targets=[{"clusterSelector": {"matchLabels": {"a": "b"}}}]))
    command = [sys.executable, "-m", "unstall", "record", *target.split(), "-o", path, *source]
    with subprocess.Popen(tethered(*command), stderr=subprocess.PIPE, text=True) as recorder:
        try:
            assert any(line.startswith("Recording ") for line in recorder.stderr)
            fleet.relabel(lab, EDGE, {"a": "b"})
            made += lab.create(installed("late"))
            wait_for(lambda: path.read_text().count('"ready":true') == 2, "the recorder")
        finally:
            recorder.terminate()
    fleet.relabel(lab, EDGE, {"a": None})
    lab.delete(*made)
    (delivery,) = why("bundle/late", "-f", path).json["deliveries"]
    assert [leg["hop"] for leg in delivery["legs"]] == ["queue", "install", "ready"]
    assert delivery["legs"][0]["duration"]["precision"] < 1
    assert not any(word in path.read_text() for word in ("hunter2", "ConfigMap"))
