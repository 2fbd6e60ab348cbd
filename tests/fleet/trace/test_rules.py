"""Each state of a Bundle on a cluster, beside the neighbour that it must not be taken for."""

import pytest

from tests.command import unstall
from tests.fleet.trace.builders import (
    HOME,
    PROD,
    ago,
    ask,
    bundle,
    cluster,
    condition,
    controller,
    dated,
    deployment,
    dump,
    in_rancher,
    installed,
    repo,
)
from tests.lab import fleet

WEB = bundle(counted=1)
TEST = {"env": "test"}
BY_GROUP = [{"clusterGroup": "shops"}]
RANCHERS = {"management.cattle.io/cluster-name": "c-m-1"}
SHOWN_AS = {"management.cattle.io/cluster-display-name": "Leeds"}
STAGED = {"stagedDeploymentID": "s-2:a"}
UPDATE = STAGED | {"deploymentID": "s-2:a"}
AWAITS = [condition("Deployed", "False", "dependent bundle(s) are not ready: [db]")]
REFUSED = [condition("Deployed", "False", "no matches for kind Gadget")]
INVALID = {"clusterSelector": {"matchExpressions": [{"key": "env", "operator": "Is"}]}}


def shops(edited):
    return dated(fleet.group(HOME, "shops", PROD["clusterSelector"]), edited=edited)


def staged(unavailable, *, own_first=False, **status):
    order = [{"clusterName": "canary"}, PROD][:: -1 if own_first else 1]
    partitions = [{"name": "first", "count": 1, "unavailable": unavailable}, {"count": 1}]
    return bundle(rolloutStrategy={"partitions": order}, status={"partitions": partitions} | status)


def edited_bundle(seconds):
    made = bundle(counted=1, edited=seconds)
    made["metadata"]["generation"] = 2
    return made


CASES = {
    "ready": (None, cluster(), WEB, installed()),
    "queued": ("backlog", cluster(edited=200), bundle(edited=9000), controller()),
    "just created": (None, cluster(), bundle(age=5, status={"observedGeneration": 0})),
    "created long ago": ("backlog", cluster(), bundle(age=99, status={"observedGeneration": 0})),
    "an edit is queued": ("backlog", cluster(), edited_bundle(200), installed()),
    "an edit was just made": (None, cluster(), edited_bundle(2), installed()),
    "controller down": ("controller-down", cluster(), bundle(), controller(ready=0)),
    "controller down, and nothing waits": (None, cluster(), WEB, installed(), controller(ready=0)),
    "group edited last": (
        "not-queued",
        cluster(edited=900),
        shops(100),
        bundle(targets=BY_GROUP, edited=900),
    ),
    "cluster edited last": (
        "backlog",
        cluster(edited=100),
        shops(900),
        bundle(targets=BY_GROUP, edited=900),
    ),
    "an unused group edited last": ("backlog", cluster(edited=900), shops(100), bundle(edited=900)),
    "controller's error": (
        "bundle-error",
        cluster(),
        bundle(status={"conditions": [condition("Ready", "False", "bad", reason="Error")]}),
    ),
    "merely not ready": (
        "backlog",
        cluster(),
        bundle(status={"conditions": [condition("Ready", "False", "Pending")]}),
    ),
    "no match": ("no-match", cluster(labels=TEST), bundle()),
    "one match of two": (None, cluster("other", TEST), cluster(), WEB, installed()),
    "vetoed": ("no-match", cluster(), bundle(targets=[PROD | {"doNotDeploy": True}])),
    "invalid": ("no-match", cluster(), bundle(targets=[PROD, INVALID])),
    "label only in Rancher": (
        "label-not-copied",
        cluster(labels=RANCHERS),
        in_rancher("c-m-1", {"env": "prod"}),
        bundle(),
    ),
    "another label only in Rancher": (
        "no-match",
        cluster(labels=RANCHERS),
        in_rancher("c-m-1", TEST),
        bundle(),
    ),
    "paused Bundle": ("paused", cluster(), bundle(counted=1, paused=True), installed(spec=STAGED)),
    "paused cluster": ("paused", cluster(paused=True), WEB, deployment(spec={"deploymentID": ""})),
    "paused, with nothing new": (None, cluster(paused=True), WEB, installed()),
    "off schedule": ("paused", cluster(status={"scheduled": True}), WEB, deployment()),
    "on schedule": (
        "not-applied",
        cluster(status={"scheduled": True, "activeSchedule": True}),
        WEB,
        deployment(),
    ),
    "resumed, and queued": ("backlog", cluster(), WEB, deployment(spec={"paused": True})),
    "behind a partition": ("partition", cluster(), staged(1)),
    "behind a sound partition": ("backlog", cluster(), staged(0)),
    "behind a tolerated partition": ("backlog", cluster(), staged(1, maxUnavailablePartitions=1)),
    "in the unavailable partition": ("backlog", cluster(), staged(1, own_first=True)),
    "an update behind a partition": (
        "partition",
        cluster(),
        staged(1, resourcesSha256Sum="2"),
        installed(),
    ),
    "up to date behind a partition": (
        None,
        cluster(),
        staged(1, resourcesSha256Sum="1"),
        installed(),
    ),
    "in no partition": (
        "partition",
        cluster(),
        bundle(rolloutStrategy={"partitions": [{"clusterName": "x"}]}),
    ),
    "staged only": ("partition", cluster(), WEB, installed(spec=STAGED)),
    "dependency": ("depends-on", cluster(), WEB, deployment(conditions=AWAITS)),
    "dependency, just now": (None, cluster(), WEB, deployment(age=5, conditions=AWAITS)),
    "dependency of what is installed": (None, cluster(), WEB, installed(conditions=AWAITS)),
    "unreported dependency": (
        "depends-on",
        *(cluster(), WEB, bundle("db", counted=1), installed("db", ready=False)),
        deployment(spec={"dependsOn": [{"name": "db"}]}),
    ),
    "ready dependency": (
        "not-applied",
        *(cluster(), WEB, bundle("db", counted=1), installed("db")),
        deployment(spec={"dependsOn": [{"name": "db"}]}),
    ),
    "offline": ("agent-offline", cluster(seen=3600), WEB, deployment()),
    "never seen": ("agent-offline", cluster(seen=None), WEB, deployment()),
    "between check-ins": ("not-applied", cluster(seen=14 * 60), WEB, deployment()),
    "heard by way of another Bundle": (
        "not-applied",
        *(cluster(seen=3600), WEB, deployment()),
        installed("db", conditions=[condition("Ready", "True", age=60)]),
    ),
    "offline, and nothing waits": (None, cluster(seen=3600), WEB, installed()),
    "just written": (None, cluster(), WEB, deployment(age=5)),
    "refused": ("install-failed", cluster(), WEB, deployment(age=5, conditions=REFUSED)),
    "refused for good": (
        "install-failed",
        *(cluster(), WEB),
        installed(ready=False, conditions=[condition("Installed", "False", "not installed")]),
    ),
    "an earlier version was refused": (
        "not-applied",
        *(cluster(), WEB),
        installed(ready=False, spec=UPDATE, conditions=[condition("Installed", "False", "old")]),
    ),
    "not ready": ("not-ready", cluster(), WEB, installed(ready=False)),
    "just installed": (None, cluster(), WEB, installed(ready=False, age=5)),
}


def causes(result):
    return [cause.removeprefix("rollout/fleet-") for cause in result.causes]


def evidence(result):
    return " ".join(result.json["findings"][0]["evidence"])


@pytest.mark.parametrize("name", CASES)
def test_a_state_gets_its_own_cause(name):
    cause, *objects = CASES[name]
    result = ask("bundle/web", *objects)
    assert (causes(result), result.status) == (([cause], 1) if cause else ([], 0))
    for form in (
        ("text", "markdown", "html") if cause in ("backlog", "not-ready", None) else ("text",)
    ):
        shown = unstall(
            "why", "bundle/web", "-f", "-", "--now", ago(0), "-o", form, stdin=dump(objects)
        )
        assert shown.status == result.status
        assert not cause or cause in shown.out


def waiting(message="dependent bundle(s) are not ready: [db]", *, on=("db",)):
    spec = {"dependsOn": [{"name": name} for name in on]}
    return deployment(spec=spec, conditions=[condition("Deployed", "False", message, age=3000)])


def dependency(name="db", *, ready=True, since=600):
    state = [condition("Ready", str(ready), age=since)]
    return bundle(name, counted=1), installed(name, ready=ready, conditions=state)


ABSENT = "no bundles matching labels fleet.cattle.io/bundle-name=db in namespace fleet-default"
BOTH = waiting("dependent bundle(s) are not ready: [db dns]", on=("db", "dns"))


@pytest.mark.parametrize(
    ("objects", "cause", "confidence", "words"),
    [
        ((waiting(), *dependency(ready=False)), "depends-on", "certain", "until db"),
        ((waiting(),), "depends-on", "likely", "until db"),
        ((waiting(), *dependency()), "not-applied", "likely", "db is ready on edge"),
        ((waiting(on=["dns"]), *dependency("dns")), "not-applied", "likely", "no longer depends"),
        ((BOTH, *dependency(), *dependency("dns", ready=False)), "depends-on", "certain", "until dns"),
        ((waiting(ABSENT),), "depends-on", "certain", "has no BundleDeployment"),
        ((waiting(ABSENT), *dependency(ready=False)), "depends-on", "certain", "until db"),
        ((waiting(ABSENT), *dependency()), "not-applied", "likely", "db is ready on edge"),
    ],
)  # fmt: skip
def test_the_agents_word_on_a_dependency_is_held_against_it(objects, cause, confidence, words):
    result = ask("bundle/web", cluster(), WEB, *objects)
    [finding] = result.json["findings"]
    assert (causes(result), finding["confidence"]) == ([cause], confidence)
    assert words in finding["summary"]
    assert ("Force an update" in finding["fix"][0]["text"]) is (cause == "not-applied")


def test_the_agent_gets_time_to_try_again_and_must_be_there_to_do_so():
    assert ask("bundle/web", cluster(), WEB, waiting(), *dependency(since=5)).status == 0
    silent = ask("bundle/web", cluster(seen=3000), WEB, waiting(), *dependency(since=2900))
    assert causes(silent) == ["agent-offline"]


def test_an_error_from_before_the_last_change_is_not_certain():
    def confidence(edited):
        refused = dated(deployment(conditions=REFUSED), edited=edited)
        return ask("bundle/web", cluster(), WEB, refused).json["findings"][0]["confidence"]

    assert (confidence(900), confidence(100)) == ("certain", "likely")


@pytest.mark.parametrize(("ready", "confidence"), [(2, "likely"), (1, "certain")])
def test_a_workload_that_is_ready_outdates_the_agents_report(ready, confidence):
    name = {"apiVersion": "apps/v1", "kind": "Deployment"}
    meta = {"namespace": "shop", "name": "web", "uid": "u"}
    status = {"replicas": 2, "updatedReplicas": 2, "readyReplicas": ready}
    workload = name | {"metadata": meta, "spec": {"replicas": 2}, "status": status}
    reported = installed(ready=False, nonReadyStatus=[name | meta])
    [finding] = ask("bundle/web", cluster(), WEB, reported, workload).json["findings"]
    assert (finding["confidence"], "all pods ready" in finding["summary"]) == (
        confidence,
        ready == 2,
    )


def test_the_failing_criterion_is_named_for_the_pair_that_is_asked_about():
    result = ask("bundle/web --cluster other", cluster("other", TEST), cluster(), WEB, installed())
    assert evidence(result) == "Target 1 wants env=prod, and the cluster has env=test."


def test_a_backlog_puts_upgrading_before_the_lane_and_its_wait_is_a_bound():
    (finding,) = ask("bundle/web", *CASES["queued"][1:]).json["findings"]
    assert finding["duration"] == {"seconds": 200, "precision": 1, "bound": "at-least"}
    texts = [step["text"] for step in finding["fix"]]
    assert texts[0].startswith("Upgrade Fleet if a newer release exists")
    assert "fleet.enabled" in texts[2]
    assert finding["remedy"] == "fleet"


@pytest.mark.parametrize(
    "objects",
    [
        (cluster(), bundle()),
        (  # removing a label leaves no date
            cluster(edited=5000),
            bundle(
                edited=9000,
                targets=[
                    {
                        "clusterSelector": {
                            "matchExpressions": [{"key": "off", "operator": "DoesNotExist"}]
                        }
                    }
                ],
            ),
        ),
    ],
)
def test_an_undated_match_claims_no_wait(objects):
    assert ask("bundle/web", *objects).json["findings"][0]["duration"] is None


@pytest.mark.parametrize(
    ("objects", "lacking"),
    [
        ((cluster(), WEB), "BundleDeployments"),
        ((bundle(),), "Clusters"),
        ((WEB, installed()), "Clusters"),
        ((cluster(), bundle(counted=2), installed()), "Clusters"),
        ((cluster(), installed()), "Bundles"),
        ((cluster(), bundle(targets=BY_GROUP)), "ClusterGroups"),
        ((cluster(labels=SHOWN_AS), bundle(targets=[{"clusterName": "Leeds"}])), "Fleet's version"),
    ],
)
def test_what_a_dump_lacks_is_no_verdict(objects, lacking):
    result = ask("bundle/web", *objects)
    assert (result.status, [each["what"] for each in result.json["unread"]]) == (3, [lacking])


@pytest.mark.parametrize(("version", "cause"), [("0.10.6", "no-match"), ("0.16.1", "backlog")])
def test_the_version_decides_where_releases_differ(version, cause):
    objects = cluster(labels=SHOWN_AS), bundle(targets=[{"clusterName": "Leeds"}])
    assert causes(ask("bundle/web", *objects, controller(version))) == [cause]


@pytest.mark.parametrize(
    "name",
    [
        "cluster/edge",
        "clusters.fleet.cattle.io/edge",
        "cluster.management.cattle.io/c-m-1",
        "cluster/Leeds",
    ],
)
def test_a_cluster_hears_only_of_its_own_bundles_under_any_name(name):
    others = [
        bundle(f"other-{n}", targets=[{"clusterName": "x"}, INVALID][: n + 1]) for n in (0, 1)
    ]
    edge = cluster(labels={"env": "prod"} | RANCHERS | SHOWN_AS)
    result = ask(name, edge, WEB, installed(), bundle("new"), *others)
    assert causes(result) == ["backlog"]
    assert result.json["rollouts"] == {"queued": 1, "ready": 1}


def test_a_silent_agent_is_one_finding_on_its_cluster_even_if_all_looks_ready():
    assert causes(ask("cluster/edge", cluster(seen=3600), WEB, installed())) == ["agent-offline"]
    waiting = [each for n in range(9) for each in (bundle(f"b{n}"), deployment(f"b{n}"))]
    (finding,) = ask("cluster/edge", cluster(seen=3600), *waiting).json["findings"]
    assert len(finding["groups"]) == 1
    assert "9 Bundles" in finding["evidence"][-1]


def test_a_gitrepo_may_hold_a_bundle_for_nobody_but_not_only_those():
    idle = bundle("idle", repo="shop", targets=[{"clusterName": "x"}])
    assert causes(ask("gitrepo/shop", repo(), cluster(), idle)) == ["no-match"]
    used = bundle(counted=1, repo="shop")
    assert ask("gitrepo/shop", repo(), cluster(), idle, used, installed()).status == 0


def test_a_paused_gitrepo_is_blamed_before_its_bundle():
    objects = repo(paused=True), cluster(), bundle(repo="shop", paused=True)
    (finding,) = ask("gitrepo/shop", *objects).json["findings"]
    assert "patch gitrepo shop" in finding["fix"][0]["command"]


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (
            {"conditions": [condition("Stalled", "True", "clone https://me:hunter2@git/x")]},
            ["git-failed"],
        ),
        ({"conditions": [condition("Stalled", "False")], "gitJobStatus": "Current"}, []),
        (
            {"conditions": [condition("Reconciling", "True")], "gitJobStatus": "InProgress"},
            ["git-pending"],
        ),
        (
            {"conditions": [condition("Reconciling", "True", age=5)], "gitJobStatus": "InProgress"},
            [],
        ),
    ],
)
def test_a_gitrepo_s_job(status, expected):
    result = ask(
        "gitrepo/shop", repo(**status), cluster(), bundle(counted=1, repo="shop"), installed()
    )
    assert causes(result) == expected
    assert "hunter2" not in result.out


def test_a_mapping_reaches_another_namespace():
    mapped = bundle()
    mapped["metadata"]["namespace"] = "team"

    def mapping(label):
        selector = {"matchLabels": {label: HOME}}
        return fleet.thing(
            "BundleNamespaceMapping", "team", "m", bundleSelector={}, namespaceSelector=selector
        )

    question = "bundle/web --cluster edge"
    assert causes(ask(question, cluster(), mapped)) == ["no-match"]
    assert causes(ask(question, cluster(), mapped, mapping("kubernetes.io/metadata.name"))) == [
        "backlog"
    ]
    assert ask(question, cluster(), mapped, mapping("workspace")).status == 3


@pytest.mark.parametrize(
    ("question", "complaint"),
    [
        ("bundle/web", "choose with -n"),
        ("bundle/none", "holds no bundle named none"),
        ("cluster/none", "Fleet has no cluster 'none'"),
        ("cluster/edge --cluster edge", "--cluster goes with"),
        ("pod/web --downstream-context edge", "--downstream-context takes"),
    ],
)
def test_an_unclear_question_is_refused(question, complaint):
    twin = bundle()
    twin["metadata"]["namespace"] = "fleet-local"
    result = ask(question, cluster(), WEB, twin)
    assert result.status == 2
    assert complaint in result.err


def test_wait_refuses_a_fleet_target():
    assert unstall("wait", "bundle/web").status == 2


@pytest.mark.parametrize(("version", "cause"), [("0.12.19", "partition"), ("0.13.0", "backlog")])
def test_older_releases_partition_only_clusters_of_a_group(version, cause):
    partitioned = bundle(rolloutStrategy={"partitions": [PROD]})
    assert causes(ask("bundle/web", cluster(), partitioned, controller(version))) == [cause]
