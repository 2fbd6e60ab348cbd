"""Generated set-ups before the real controller. They run only where UNSTALL_FLEET names one."""

import os
import subprocess
import sys
from collections import Counter

import pytest

from tests.command import unstall
from tests.fleet.upstream import answers, setups, trial
from tests.lab import fleet
from tests.lab.agents import Fleet
from tests.lab.cluster import tethered, wait_for
from unstall.fleet.fastlane.desired import DeploymentReader
from unstall.fleet.fastlane.match_index import Pair
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient

SETUPS = int(os.environ.get("UNSTALL_FLEET_SETUPS", 500))
_BATCH = 100  # each on a fresh API server, since Fleet slows down as objects add up

pytestmark = [pytest.mark.soak, pytest.mark.peer("UNSTALL_FLEET")]


@pytest.fixture(params=fleet.peers(), ids=str)
def peer(request):
    return request.param


def batches(peer, new_control_plane, first, count):
    for start in range(first, first + count, _BATCH):
        made = [
            setups.generated(seed, peer.release)
            for seed in range(start, min(start + _BATCH, first + count))
        ]
        with new_control_plane() as lab:
            fleet.install(lab, peer)
            fleet.announce(lab, peer.release)
            trial.create(lab, made)
            with fleet.running(lab, peer) as controller:
                trial.settle(lab)
                yield lab, made, controller


def test_preview_and_blueprints_agree_with_fleet(peer, new_control_plane):
    tally, faults, records = Counter(), [], []
    for lab, made, controller in batches(peer, new_control_plane, 0, SETUPS):
        before = trial.written(lab)
        previews = [answers.preview(setup, "--kubeconfig", lab.kubeconfig) for setup in made]
        statuses = trial.bundles(lab)
        for setup in made:
            fleet.relabel(lab, setup.subject, setup.change)
        trial.settle(lab)
        assert controller.poll() is None
        after = trial.written(lab)
        for setup, preview in zip(made, previews, strict=True):
            record = answers.record(setup, statuses, before, after)
            records.append(record)
            truth = answers.fleets_own(record)
            tally.update({effect: len(names) for effect, names in truth.items()}, setups=1)
            if {effect: preview[effect] for effect in truth} != truth or "unread" in preview:
                faults.append((setup.name, preview, truth))
            faults += answers.blueprint_faults(record, peer.release, tally)
    print(f"Fleet {peer}: {dict(tally)}, {len(faults)} faults", *faults, sep="\n")
    if folder := os.environ.get("UNSTALL_FLEET_KEEP"):
        answers.keep(records, folder, peer.release)
    assert faults == []
    assert all(tally[each] for each in ("added", "removed", "changed", "drawn"))


def test_all_that_the_lane_writes_is_adopted_unchanged(peer, new_control_plane):
    """Fleet is stopped while the lane writes, so the lane is always first."""
    adopted = 0
    for lab, made, controller in batches(peer, new_control_plane, 10_000, SETUPS):
        controller.kill()
        with Fleet(lab.kubeconfig) as processes:
            lane = processes.controller_process("--enable=fleet", "--write")
            lane.await_log("the self-check passed")
            for setup in made:
                fleet.relabel(lab, setup.subject, setup.change)
            trial.settle(lab)
            ours = {
                (home, name): each
                for setup in made
                for home in [setup.subject["status"]["namespace"]]
                for name, each in fleet.deployments(lab, setup.subject).items()
                if each["metadata"].get("annotations")
            }
            before = trial.written(lab)
            assert len(ours) == lane.metric("unstall_fleet_matches_total", action="written")
            with fleet.running(lab, peer) as controller:
                trial.settle(lab)
                assert controller.poll() is None
            after = trial.written(lab)
            for (home, name), written in ours.items():
                assert after[home][name] == before[home][name]
                now = lab.get(written)["metadata"]
                assert (now["uid"], now["generation"]) == (written["metadata"]["uid"], 1)
            for outcome in ("mismatch", "removed"):
                assert lane.metric("unstall_fleet_comparisons_total", outcome=outcome) == 0
            assert lane.metric("unstall_fleet_comparisons_total", outcome="agreed") == len(ours)
            adopted += len(ours)
    print(f"Fleet {peer}: {adopted} written ahead, and adopted unchanged")
    assert adopted


def test_a_bundle_that_the_preview_calls_broken_reaches_no_cluster(peer, new_control_plane):
    sound, lacking = (
        fleet.cluster("broken", name, labels)
        for name, labels in (("a", {"zone": "1"}), ("b", {"x": "y"}))
    )
    values = {"zone": "${ .ClusterLabels.zone }"}
    bundle = fleet.bundle(
        "broken",
        "b",
        targets=[{"clusterSelector": {"matchLabels": {"on": "y"}}}],
        helm={"values": values},
    )
    with new_control_plane() as lab:
        fleet.install(lab, peer)
        lab.namespace("broken")
        lab.create(fleet.home(sound), fleet.home(lacking), sound, lacking, bundle)
        flags = ("-o=json", f"--kubeconfig={lab.kubeconfig}")
        assert unstall("fleet", "preview", "b", "on=y", *flags).json["broken"] == ["b"]
        for each in (lacking, sound):
            fleet.relabel(lab, each, {"on": "y"})
        with fleet.running(lab, peer):
            trial.settle(lab)
            assert trial.written(lab) == {}
            fleet.relabel(lab, lacking, {"zone": "2"})
            wait_for(lambda: fleet.deployments(lab, sound), "Fleet")


_DIES = """
import os, sys
from unstall.cli.main import main
from unstall.kube.client import Client

write, left = Client.write, int(sys.argv.pop(1))

def counted(self, method, path, *rest, **options):
    global left
    answer = write(self, method, path, *rest, **options)
    left -= "/leases" not in path and "/configmaps" not in path
    if not left:
        os.kill(os.getpid(), 9)
    return answer

Client.write = counted
main()
"""


def test_fleet_finishes_whatever_a_killed_lane_leaves(peer, new_control_plane):
    writes = range(1, 5 if peer.release.keeps_values_in_secrets else 3)
    cluster = fleet.cluster("killed", "edge", {"old": "y"})
    names = ["old", *(f"after-{count}" for count in writes)]
    bundles = [
        fleet.bundle(
            "killed",
            name,
            targets=[{"clusterSelector": {"matchLabels": {name: "y"}}}],
            helm={"values": {"a": name}},
        )
        for name in names
    ]
    with new_control_plane() as lab:
        fleet.install(lab, peer)
        lab.namespace("killed")
        lab.create(fleet.home(cluster), cluster, *bundles)
        with fleet.running(lab, peer):
            trial.settle(lab)
        for count in writes:
            flags = [
                "--enable=fleet",
                "--write",
                f"--fleet-version={peer}",
                f"--kubeconfig={lab.kubeconfig}",
            ]
            command = tethered(sys.executable, "-c", _DIES, count, "controller", *flags)
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as lane:
                next(line for line in lane.stderr if "the self-check passed" in line)
                fleet.relabel(lab, cluster, {f"after-{count}": "y"})
                assert lane.wait(60) == -9
            lab.kubectl("delete", "lease", "unstall-fleet")
        assert 1 < len(fleet.deployments(lab, cluster)) < len(names)
        with fleet.running(lab, peer):
            trial.settle(lab)
        finished = trial.written(lab)[cluster["status"]["namespace"]]
        assert sorted(finished) == sorted(names)
        with Client(Connection(kubeconfig=str(lab.kubeconfig))) as client:
            for name in names:
                drawn = DeploymentReader(TypedClient(client)).read_desired(
                    Pair("killed", name, "edge"), peer.release
                )
                assert finished[name] == answers.as_written(drawn.rendered)
        assert [
            each["status"]["summary"]["desiredReady"] for each in trial.bundles(lab)["killed"]
        ] == [1] * len(names)
