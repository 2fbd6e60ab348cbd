"""The trace against Fleet's real controller and agent. UNSTALL_CAPTURE=1 renews `captured/`."""

import contextlib
import http.server
import json
import os
import subprocess
import sys
import threading
import time

import pytest

from tests.command import unstall, why
from tests.fleet.trace import answers, builders
from tests.lab import fleet, fleet_agent, objects
from tests.lab.cluster import LabError, tethered, wait_for

pytestmark = [pytest.mark.soak, pytest.mark.peer("UNSTALL_FLEET", "UNSTALL_FLEET_AGENT")]

HOME = "fleet-default"
EDGE = fleet.cluster(HOME, "edge", {"env": "prod"})
SPARE = fleet.cluster(HOME, "spare", {"env": "test"})  # it has no agent
FROZEN = fleet.cluster(HOME, "frozen", paused=True)
LONE = fleet.cluster(HOME, "lone")  # in no group, and with no agent
GROUPS = [
    fleet.group(HOME, "shops", {"matchLabels": {"env": "none"}}),
    fleet.group(HOME, "staged", {"matchExpressions": [{"key": "env", "operator": "Exists"}]}),
]
_KINDS = "gitrepos,bundles,bundledeployments,clusters.fleet.cattle.io,clustergroups,deployments"


def selecting(**labels):
    return {"clusterSelector": {"matchLabels": labels}}


def bundle(name, manifest=None, **spec):
    if manifest:
        spec["resources"] = [{"name": "manifest.yaml", "content": json.dumps(manifest)}]
    return fleet.bundle(HOME, name, **{"targets": [selecting(env="prod")]} | spec)


def bundles():
    odd = {"matchExpressions": [{"key": "env", "operator": "Is", "values": ["prod"]}]}
    first = {"name": "canary", "maxUnavailable": 0, **selecting(env="test")}
    lone = {"clusterName": "lone"}
    partitions = [first, {"name": "rest", **selecting(env="prod")}]
    return [
        bundle("fine"),
        bundle("nowhere", targets=[selecting(env="staging")]),
        bundle("vetoed", targets=[selecting(env="prod") | {"doNotDeploy": True}]),
        bundle("invalid", targets=[{"clusterSelector": odd}]),
        bundle("paused", paused=True),
        bundle("frozen", targets=[{"clusterName": "frozen"}]),
        bundle(
            "broken", {"apiVersion": "example.org/v1", "kind": "Gadget", "metadata": {"name": "g"}}
        ),
        bundle("template", helm={"values": {"zone": "${ .ClusterLabels.zone }"}}),
        bundle("after-broken", dependsOn=[{"name": "broken"}]),
        bundle("after-nothing", dependsOn=[{"name": "nowhere"}]),
        bundle("after-fine", dependsOn=[{"name": "fine"}]),
        bundle("web", objects.workload("Deployment", "default", "web")),
        bundle("unlisted", rolloutStrategy={"partitions": [first]}),
        bundle(
            "staged",
            targets=[selecting(env="prod"), selecting(env="test")],
            rolloutStrategy={"partitions": partitions},
        ),
        bundle("lone", targets=[lone], rolloutStrategy={"partitions": [lone]}),
        bundle("grouped", targets=[{"clusterGroup": "shops"}]),
        bundle("late", targets=[selecting(tier="late")]),
    ]


@contextlib.contextmanager
def empty_git_server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/gone.git"
        server.shutdown()


def capture(peer, name, text):
    if os.environ.get("UNSTALL_CAPTURE"):
        (answers.CAPTURED / str(peer)).mkdir(parents=True, exist_ok=True)
        (answers.CAPTURED / str(peer) / name).write_text(text)


def dump(lab, kinds):
    listed = json.loads(lab.kubectl("get", kinds, "-A", "-o", "json", "--show-managed-fields"))
    return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in listed["items"])


@pytest.mark.parametrize("peer", fleet.peers(), ids=str)
def test_each_state_is_named(peer, new_control_plane, tmp_path):
    with contextlib.ExitStack() as stack:
        lab = stack.enter_context(new_control_plane())
        edge = stack.enter_context(new_control_plane(controllers=True, scheduler=True))
        fleet.install(lab, peer)
        fleet.announce(lab, peer.release)
        lab.namespace(HOME)
        repo = fleet.thing(
            "GitRepo", HOME, "gone", spec={"repo": stack.enter_context(empty_git_server())}
        )
        lab.create(*map(fleet.home, (EDGE, SPARE, FROZEN, LONE)))
        lab.create(EDGE, SPARE, FROZEN, LONE, *GROUPS, repo, *bundles())
        source = ("--kubeconfig", builders.both(lab, edge))
        wanted = answers.expected(peer)

        def wrong(questions):
            found = {each: answers.causes(each, *source) for each in questions}
            return {each: causes for each, causes in found.items() if causes != wanted[each]}

        with fleet.running(lab, peer), fleet_agent.gitjob(lab, peer):
            with fleet_agent.agent(lab, edge, EDGE):
                with contextlib.suppress(LabError):  # the assertion below says more
                    wait_for(lambda: not wrong(wanted.keys() - {"bundle/grouped"}), "Fleet")
                watch_a_label(lab, peer, source, tmp_path / "label.jsonl")
            # Before 0.13, each check-in of the agent would queue the Bundle.
            time.sleep(3)
            lab.apply([fleet.group(HOME, "shops", {"matchLabels": {"env": "prod"}})])
            time.sleep(3)
            capture(peer, "management.jsonl", dump(lab, _KINDS))
            capture(peer, "edge.jsonl", dump(edge, "deployments,replicasets,pods,events"))
            assert wrong(wanted) == {}
            followed = why("bundle/web", "--downstream-context=edge", "--slow=1s", *source)
            assert followed.causes == ["node/not-ready"]  # that cluster has none

            lab.kubectl("-n", HOME, "annotate", "bundle", "grouped", "unstall.io/requeue=1")
            wait_for(lambda: "grouped" in fleet.deployments(lab, EDGE), "the advice to work")
        fleet.relabel(lab, EDGE, {"env": "staging"})
        assert answers.causes("bundle/nowhere", *source) == ["backlog"]


def watch_a_label(lab, peer, source, path):
    command = [sys.executable, "-m", "unstall", "record", "bundle/late", "-o", path, *source]
    with subprocess.Popen(tethered(*command), stderr=subprocess.PIPE, text=True) as recorder:
        try:
            assert recorder.stderr.readline().startswith("Recording bundle/late")
            time.sleep(1)
            fleet.relabel(lab, EDGE, {"tier": "late"})
            wait_for(lambda: '"ready":true' in path.read_text(), "the Bundle to be ready")
        finally:
            recorder.terminate()
    capture(peer, path.name, path.read_text())
    (delivery,) = why("-f", path).json["deliveries"]
    assert [(leg["hop"], leg["duration"]["bound"]) for leg in delivery["legs"]] == [
        (hop, "measured") for hop in ("queue", "install", "ready")
    ]
    print(unstall("profile", "-f", path).out)
