"""The legs and percentiles that a recording gives."""

from datetime import timedelta

import pytest

from tests.command import unstall, why
from tests.fleet.trace.builders import NOW, bundle, cluster, deployment, in_rancher, installed, repo
from unstall.model.watch import Synced, WatchEvent
from unstall.sources import decode
from unstall.sources.recording import Writer

RANCHERS = {"management.cattle.io/cluster-name": "c-m-1"}
PROD = {"env": "prod"}
SECOND = {"deploymentID": "s-2:a", "stagedDeploymentID": "s-2:a"}


@pytest.fixture
def record(tmp_path):
    def write(listed, *steps, end=500):
        def change(seconds, obj, **flags):
            (item,) = decode.from_builtins(obj)
            return WatchEvent(NOW + timedelta(seconds=seconds), item, item.name, **flags)

        path = tmp_path / "rollout.jsonl"
        writer = Writer(path, max_bytes=2**20, keep=0, target="cluster/edge in all namespaces")
        writer.write(change(0, each, listed=True) for each in listed)
        writer.write(Synced(NOW, kind) for kind in ("Bundle", "BundleDeployment", "Cluster"))
        writer.write(change(*step) for step in steps)
        writer.heartbeat(NOW + timedelta(seconds=end))
        writer.close()
        return path

    return write


def legs(path, *arguments):
    (delivery,) = why("-f", path, *arguments).json["deliveries"]
    return [
        (leg["hop"], round(leg["duration"]["seconds"], 2), leg["duration"]["bound"])
        for leg in delivery["legs"]
    ]


def at_commit(commit, generation):
    made = bundle(repo="shop")
    made["metadata"]["labels"]["fleet.cattle.io/commit"] = commit
    made["metadata"]["generation"] = made["status"]["observedGeneration"] = generation
    return made


def labelled(record):
    return record(
        [cluster(labels=RANCHERS), in_rancher("c-m-1", {}), bundle()],
        (10, in_rancher("c-m-1", PROD)),
        (10.25, cluster(labels=RANCHERS | PROD)),
        (70, cluster(labels=RANCHERS | PROD | {"unrelated": "label"})),
        (160.5, deployment()),
        (162, installed(ready=False)),
        (169.75, installed()),
    )


def test_a_label_is_followed_from_rancher_to_readiness(record):
    path = labelled(record)
    assert legs(path) == [
        ("label", 0.25, "measured"),
        ("queue", 150.25, "measured"),
        ("install", 1.5, "measured"),
        ("ready", 7.75, "measured"),
    ]
    result = why("-f", path)
    (finding,) = result.json["findings"]
    assert (result.status, finding["cause"]) == (0, "rollout/fleet-backlog")


@pytest.mark.parametrize(
    ("now", "causes"), [("09:00:20", []), ("09:02:00", ["rollout/fleet-backlog"])]
)
def test_at_an_earlier_moment_it_is_still_queued(record, now, causes):
    result = why("bundle/web", "-f", labelled(record), "--now", f"2026-03-02T{now}Z")
    assert (result.causes, result.json["rollouts"]) == (causes, {"queued": 1})


def test_a_commit_is_followed_from_the_gitrepo(record):
    path = record(
        [cluster(), repo(commit="a"), at_commit("a", 1), installed()],
        (5, repo(commit="b")),
        (12.5, at_commit("b", 2)),
        (12.75, installed(spec=SECOND)),
        (14, installed(spec=SECOND, appliedDeploymentID="s-2:a")),
    )
    assert [leg[:2] for leg in legs(path)] == [
        ("git", 7.5),
        ("queue", 0.25),
        ("install", 1.25),
        ("ready", 0),
    ]
    assert why("-f", path).json["findings"] == []


def test_a_wait_that_began_before_the_recording_is_a_bound(record):
    assert legs(record([cluster(), bundle()], (9, installed())))[0] == ("queue", 9, "at-least")


def test_an_effect_that_overtakes_its_cause_took_no_time(record):
    path = record([cluster(labels={}), bundle()], (9, installed()), (9.01, cluster()))
    assert legs(path)[0] == ("queue", 0, "measured")


def test_profile_gives_percentiles_and_judges_the_stage(record):
    names = [f"b{n}" for n in range(1, 11)]
    steps = [(1 + 2 * n, installed(name)) for n, name in enumerate(names, 1)]
    old = [bundle("old", targets=[{"clusterName": "edge"}]), installed("old")]
    path = record([cluster(labels={}), *old, *map(bundle, names)], (1, cluster()), *steps)
    figures = unstall("profile", "-f", path, "-o", "json").json
    stage = figures["stages"]["rollout"]
    assert (stage["pods"], stage["p50"]["atMost"], stage["p90"]["seconds"]) == (10, 10, 18)
    assert list(figures["rollout"]) == ["queue", "install", "ready", "total"]
    verdicts = [unstall("profile", "-f", path, "--slo", f"rollout:p90<{n}s") for n in (19, 17)]
    assert [each.status for each in verdicts] == [0, 1]
    assert 'id="rollout"' in unstall("profile", "-f", path, "-o", "html").out


def test_a_delivery_that_is_under_way_leaves_the_figure_open(record):
    path = record([cluster(labels={}), bundle()], (1, cluster()), end=9)
    assert unstall("profile", "-f", path, "--slo", "rollout:max<60s").status == 3
