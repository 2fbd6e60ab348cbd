import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.checks.capacity.clusters import (
    HOST,
    app,
    causes,
    daemon,
    eks,
    fits,
    forecast,
    node,
    running,
    unjudged,
)
from tests.plans import container, pods_of, stored, workload

NO_GAP = {"rollingUpdate": {"maxUnavailable": 0}}
APART = {
    "affinity": {
        "podAntiAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": [
                {
                    "topologyKey": "kubernetes.io/hostname",
                    "labelSelector": {"matchLabels": {"app": "app"}},
                }
            ]
        }
    }
}
AUTOSCALER = running(workload("Deployment", "cluster-autoscaler"), ["n1"])


def test_the_pod_limit_counts_what_runs_and_says_how_many_nodes_are_missing():
    result = forecast(*eks(2), *running(app(4, "old"), ["n1"] * 4), planned=[app(60)])
    assert causes(result) == ["scheduling/max-pods"]
    assert fits(result) == {"app": (26, 60)}
    assert result.findings[0].fix[0].text == "Add 3 nodes first."


def test_requests_bind_before_the_pod_limit():
    result = forecast(node(), planned=[app(10, cpu="1500m")])
    assert (causes(result), fits(result)) == (
        ["scheduling/insufficient-resources"],
        {"app": (2, 10)},
    )


def test_no_number_of_nodes_helps_a_pod_that_is_too_large():
    (finding,) = forecast(node(), planned=[app(1, cpu="5")]).findings
    assert "An empty node of these kinds would hold none either." in finding.evidence


def test_planned_daemon_sets_go_first():
    result = forecast(node(pods=5), planned=[app(5), daemon("logs")])
    assert fits(result) == {"logs": (1, 1), "app": (4, 5)}


def test_a_daemon_set_misses_the_full_node():
    result = forecast(node(pods=1), node("n2"), *running(app(1), ["n1"]), planned=[daemon("logs")])
    assert (causes(result), fits(result)) == (["scheduling/max-pods"], {"logs": (1, 2)})


@pytest.mark.parametrize("other", [{"ready": False}, {"unschedulable": True}])
def test_unready_and_cordoned_nodes_take_nothing(other):
    assert fits(forecast(node(pods=3), node("n2", **other), planned=[app(5)])) == {"app": (3, 5)}


def test_ended_and_terminating_pods_hold_no_room():
    done, leaving = pods_of(app(2, "old"), ["n1", "n1"])
    done["status"]["phase"] = "Succeeded"
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    assert fits(forecast(node(pods=2), done, leaving, planned=[app(2)])) == {"app": (2, 2)}


def test_a_pod_that_is_pending_already_is_placed():
    result = forecast(node(pods=2), *running(app(3), ["n1", "n1", ""]))
    assert (causes(result), fits(result)) == (["scheduling/max-pods"], {"app": (2, 3)})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"ports": [{"containerPort": 80, "hostPort": 80}]}, "scheduling/host-port-conflict"),
        ({"ports": [{"containerPort": 80}], "pod": HOST}, "scheduling/host-port-conflict"),
        ({"pod": APART}, "scheduling/pod-placement-rules"),
    ],
)
def test_one_pod_to_a_node(fields, cause):
    before = running(app(1, **fields), ["n1"])
    result = forecast(node(), node("n2"), *before, planned=[app(3, **fields)])
    assert (causes(result), fits(result)) == ([cause], {"app": (2, 3)})


@pytest.mark.parametrize(
    ("slots", "new", "fit"),
    [
        (4, app(4, image="app:2"), 4),
        (4, app(4, image="app:2", strategy=NO_GAP), 0),
        (5, app(4, image="app:2", strategy=NO_GAP), 4),
        (4, app(3, image="app:2", strategy=NO_GAP), 3),
        (4, app(4, cpu="2"), 2),
    ],
)
def test_an_update_stalls_only_if_it_can_neither_surge_nor_stop_a_pod(slots, new, fit):
    result = forecast(node(pods=slots), *running(app(4), ["n1"] * 4), planned=[new])
    assert fits(result)["app"][0] == fit
    assert result.active == (fit < new["spec"]["replicas"])


def test_anti_affinity_blocks_a_surge():
    before = running(app(2, pod=APART), ["n1", "n2"])
    result = forecast(node(), node("n2"), *before, planned=[app(2, image="app:2", pod=APART)])
    assert causes(result) == ["scheduling/pod-placement-rules"]
    assert "maxUnavailable" in result.findings[0].fix[0].text


def test_scaling_one_workload_down_makes_room_for_another():
    before = running(app(4, "old"), ["n1"] * 4)
    assert fits(forecast(node(pods=4), *before, planned=[app(3), app(1, "old")])) == {"app": (3, 3)}


def test_a_job_that_merely_queues_is_a_note():
    def job(cpu):
        return workload("Job", "batch", container(requests={"cpu": cpu}), parallelism=9)

    assert causes(forecast(node(), planned=[job("1")])) == [
        "scheduling/insufficient-resources note"
    ]
    assert causes(forecast(node(), planned=[job("5")])) == ["scheduling/insufficient-resources"]


def test_a_cron_job_between_runs_asks_for_nothing():
    nightly = stored(workload("CronJob", "nightly", pod={"nodeSelector": {"pool": "batch"}}))
    assert causes(forecast(node(), nightly)) == []


@pytest.mark.parametrize(
    ("offered", "cause"), [({"a.io/gpu": "1"}, "devices/exhausted"), ({}, "devices/not-advertised")]
)
def test_devices_have_their_own_causes(offered, cause):
    trainer = workload("Deployment", "app", container(limits={"a.io/gpu": 1}), replicas=2)
    assert causes(forecast(node(more=offered), planned=[trainer])) == [cause]


@pytest.mark.parametrize(
    ("only", "pod", "cause"),
    [
        (node(), {"nodeSelector": {"pool": "gpu"}}, "scheduling/node-selector-mismatch"),
        (node(taints=[{"key": "gpu", "effect": "NoSchedule"}]), {}, "scheduling/untolerated-taint"),
        (node(ready=False), {}, "node/not-ready"),
    ],
)
def test_no_eligible_node_is_only_a_note_beside_an_autoscaler(only, pod, cause):
    assert causes(forecast(only, planned=[app(1, pod=pod)])) == [cause]
    assert causes(forecast(only, *AUTOSCALER, planned=[app(1, pod=pod)])) == [f"{cause} note"]


def test_a_shortfall_mentions_the_autoscaler():
    (finding,) = forecast(node(pods=3), *AUTOSCALER, planned=[app(5)]).findings
    assert "cluster-autoscaler may add nodes" in finding.evidence[-1]


@pytest.mark.parametrize(
    ("pod", "reason"),
    [
        (
            {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}]},
            "volume claims",
        ),
        ({"schedulerName": "volcano"}, "another scheduler"),
    ],
)
def test_rules_that_are_not_modelled_are_not_passed(pod, reason):
    result = forecast(node(), planned=[app(1, pod=pod)])
    assert reason in unjudged(result)
    assert not result.passed


@pytest.mark.parametrize("cluster", [(), (node(),)])
@pytest.mark.parametrize(
    "pod", [{"schedulerName": "volcano"}, {"schedulingGates": [{"name": "quota"}]}]
)
def test_pods_that_another_scheduler_places_get_no_verdict(cluster, pod):
    result = forecast(*cluster, planned=[app(1, "plain"), app(1, pod=pod)])
    assert "the placing of deployment/app" in [each.what for each in result.unread if each.needed]


def test_another_scheduler_counts_only_for_waiting_pods_that_are_asked_about():
    theirs = app(1, "theirs", pod={"schedulerName": "volcano"})
    assert not forecast(node(), *running(theirs, ["n1"])).inconclusive
    assert forecast(node(), *running(theirs, [""]), planned=[]).inconclusive
    assert not forecast(node(), *running(theirs, [""]), planned=[app(1)]).inconclusive


def test_partial_evidence_gives_no_verdict_on_room():
    elsewhere = running(app(1, "old"), ["absent"])
    result = forecast(node(pods=1), *elsewhere, planned=[app(5)], covers=())
    assert not result.findings
    assert "add all nodes" in unjudged(result)
    assert forecast(planned=[app(5)]).inconclusive
    assert "taken to be empty" in unjudged(forecast(node(), planned=[app(5)], covers=()))


def test_a_ready_workload_whose_pods_are_not_in_the_dump_is_no_stall():
    ready = stored(app(5)) | {"status": {"readyReplicas": 5}}
    assert not forecast(node(pods=3), ready, covers=()).active


def test_a_huge_count_takes_no_step_for_each_pod():
    result = forecast(node(pods=10**8), node("n2", pods=10**8), planned=[workload(replicas=10**9)])
    assert fits(result) == {"app": (2 * 10**8, 10**9)}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(1, 8)), min_size=1, max_size=4),
    st.lists(st.integers(1, 20), min_size=1, max_size=3),
)
def test_equal_pods_fill_every_node_and_no_more(sizes, counts):
    nodes = [node(f"n{i}", pods=pods, cpu=str(cpu)) for i, (pods, cpu) in enumerate(sizes)]
    result = forecast(*nodes, planned=[app(n, f"a{i}", cpu="1") for i, n in enumerate(counts)])
    assert sum(each.fit for each in result.fits) == min(sum(counts), sum(map(min, sizes)))


def test_an_unchanged_manifest_places_nothing():
    result = forecast(node(pods=9), *running(app(4), ["n1"] * 4), planned=[app(4)])
    assert (result.findings, result.fits) == ((), ())


def full_node(priority):
    spec = {"priority": priority, "priorityClassName": "filler"}
    filler = workload("Deployment", "filler", replicas=4, pod=spec)
    return node(pods=4), *running(filler, ["n1"] * 4)


def urgent(replicas, name="app", **pod):
    return workload("Deployment", name, replicas=replicas, pod=pod)


@pytest.mark.parametrize(
    ("present", "planned", "stalls"),
    [
        (-10, urgent(4), False),  # placeholders that keep spare nodes warm
        (-10, urgent(5), True),
        (0, urgent(1), True),
        (0, urgent(1, priorityClassName="not-yet-used"), False),
        (0, urgent(1, priorityClassName="not-yet-used", preemptionPolicy="Never"), True),
        (2_000_000_000, urgent(1, priorityClassName="not-yet-used"), True),
        (0, workload("DaemonSet", "app", pod={"priorityClassName": "system-node-critical"}), False),
    ],
)
def test_pods_that_can_preempt_enough_are_no_stall(present, planned, stalls):
    result = forecast(*full_node(present), planned=[planned])
    assert ("scheduling/max-pods" in causes(result)) is stalls
    assert any("preempting" in each.why for each in result.unread) is not stalls


def test_two_workloads_do_not_count_on_the_same_victims():
    result = forecast(*full_node(-10), planned=[urgent(3, "first"), urgent(2, "second")])
    assert fits(result) == {"second": (0, 2)}


@pytest.mark.parametrize(("offered", "fit"), [({}, 0), ({"hugepages-1Gi": "2Gi"}, 2)])
def test_a_node_has_only_the_huge_pages_that_it_lists(offered, fit):
    main = container(limits={"hugepages-1Gi": "1Gi", "memory": "64Mi"})
    planned = [workload("Deployment", "app", main, replicas=3)]
    assert fits(forecast(node(more=offered), planned=planned)) == {"app": (fit, 3)}
