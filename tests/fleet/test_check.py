import pytest

from tests import plans
from tests.plans import container, manifest, stored, workload


def controller(tag, workers="50"):
    main = container(image=f"rancher/fleet:{tag}", env={"BUNDLE_RECONCILER_WORKERS": workers})
    return workload("Deployment", "fleet-controller", main, namespace="cattle-fleet-system")


def of_fleet(kind, name, matches=None, **metadata):
    status = {} if matches is None else {"summary": {"desiredReady": matches}}
    fields = {"namespace": "fleet-default", "metadata": metadata, "status": status}
    return stored(manifest("fleet.cattle.io/v1alpha1", kind, name, **fields))


def estate(bundles=3000, per_bundle=50, per_cluster=3000):
    return [
        *(of_fleet("Bundle", f"b{number}", per_bundle) for number in range(bundles)),
        *(of_fleet("Cluster", f"edge-{number}", per_cluster) for number in range(50)),
    ]


def test_three_thousand_bundles_delay_a_label_by_minutes():
    [finding] = plans.forecast("fleet", stored(controller("v0.10.6")), *estate()).findings
    assert (finding.cause, finding.active) == ("rollout/fleet-backlog", True)
    assert "Estimate: it waits about 2m30s" in finding.summary
    assert "Upgrade Fleet" in finding.fix[1].text
    assert ("fleet.enabled" in finding.fix[2].text, finding.remedy) == (True, "fleet")


@pytest.mark.parametrize(
    ("tag", "slow"),
    [
        ("v0.10.8", True),
        ("v0.10.9", False),
        ("v0.10.11", True),
        ("v0.11.3", True),
        ("v0.11.5", False),
        ("v0.11.6", True),
        ("v0.12.0", False),
        ("v0.12.1", True),
        ("v0.13.0", False),
        ("v0.16.1", False),
    ],
)
def test_a_planned_upgrade_is_judged_by_what_that_release_spends(tag, slow):
    existing = [stored(controller("v0.10.6")), *estate(1000, 4, 1000)]
    answer = plans.forecast("fleet", *existing, planned=[controller(tag)])
    assert (answer.active, bool(answer.passed)) == (slow, not slow)


def test_only_the_bundles_that_match_one_cluster_queue():
    answer = plans.forecast("fleet", stored(controller("v0.10.6")), *estate(3000, 1, 60))
    assert answer.findings == ()
    assert "queues 60 Bundles: an estimated 3s" in answer.passed[0].summary


def test_without_statuses_every_bundle_counts_and_the_finding_says_so():
    [finding] = plans.forecast("fleet", controller("v0.10.6"), *estate(700, None, None)).findings
    assert (finding.confidence, "up to 700 Bundles" in finding.summary) == ("possible", True)


def test_shards_split_the_queue_of_a_single_worker():
    def answer(shards):
        bundles = (
            of_fleet("Bundle", f"b{n}", 10, labels={"fleet.cattle.io/shard-ref": str(n % shards)})
            for n in range(1000)
        )
        return plans.forecast("fleet", controller("v0.16.1", workers="1"), *bundles)

    assert (answer(1).active, answer(4).active) == (True, False)


@pytest.mark.parametrize(
    "evidence",
    [
        estate(5),
        [controller("v0.10.6")],
        [controller("latest"), *estate(5)],
        [controller("v0.9.5"), *estate(5)],
    ],
)
def test_a_missing_version_or_bundle_count_is_not_passed(evidence):
    answer = plans.forecast("fleet", *evidence, covers=())
    assert (answer.findings, answer.passed, len(answer.unread)) == ((), (), 1)


def test_workers_do_not_make_a_bundle_cheaper_than_was_measured():
    def answer(bundles):
        return plans.forecast("fleet", controller("v0.16.1"), *estate(bundles, 1, bundles))

    assert "an estimated 12s" in answer(3000).passed[0].summary
    [finding] = answer(10_000).findings
    assert (finding.confidence, "about 40s" in finding.summary) == ("possible", True)
