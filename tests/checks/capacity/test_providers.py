"""What is routine on a provider is no stall, and what it hides is no pass."""

import pytest

from tests.checks.capacity import providers
from tests.checks.capacity.clusters import app, causes, fits, forecast, node, running, unjudged
from tests.plans import EVERYTHING

SHORT = "scheduling/insufficient-resources"
ON_WINDOWS = {"nodeSelector": {providers.OS: "windows"}, **providers.ANYWHERE}


def passes(result):
    return " ".join(each.summary for each in result.passed)


@pytest.mark.parametrize("covers", [EVERYTHING, ()], ids=["live", "dump"])
@pytest.mark.parametrize("cluster", providers.HEALTHY)
def test_a_healthy_cluster_is_clean_before_and_after_a_small_rollout(cluster, covers):
    for planned in ([], [app(2)], [app(3, "web", image="app:2")]):
        result = forecast(*cluster(), planned=planned, covers=covers)
        assert (causes(result), result.inconclusive) == ([], False)


@pytest.mark.parametrize(
    ("cluster", "cpu", "cause", "confidence"),
    [
        (providers.eks, "1", SHORT, "likely"),
        (providers.openshift, "1", SHORT, "likely"),
        (providers.gke, "1", SHORT, "possible"),
        (providers.gke, "8", SHORT, "likely"),
        (providers.eks_cilium, "1", f"{SHORT} note", "likely"),
        (providers.eks_cilium, "8", SHORT, "likely"),
        (providers.eks_karpenter, "8", f"{SHORT} note", "likely"),
        (providers.gke_autopilot, "8", f"{SHORT} note", "likely"),
    ],
)
def test_a_shortfall_that_an_autoscaler_can_mend_is_a_note(cluster, cpu, cause, confidence):
    result = forecast(*cluster(), planned=[app(40, cpu=cpu)])
    assert (causes(result), result.findings[0].confidence) == ([cause], confidence)


def test_karpenter_does_not_grow_a_managed_group():
    tied = app(40, cpu="1", pod={"nodeSelector": {"eks.amazonaws.com/nodegroup": "workers"}})
    assert causes(forecast(*providers.eks_karpenter(), planned=[tied])) == [SHORT]


def test_a_pod_that_waits_for_the_autoscaler_already_is_a_stall():
    owner, pod = running(app(1, cpu="8"), [""])
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    pod["status"] = {"phase": "Pending", "conditions": [refusal]}
    assert causes(forecast(*providers.eks_karpenter(), owner, pod)) == [SHORT]


def test_a_hidden_autoscaler_shows_by_its_taint():
    mark = [{"key": "DeletionCandidateOfClusterAutoscaler", "effect": "PreferNoSchedule"}]
    assert causes(forecast(node(taints=mark), planned=[app(9, cpu="1")])) == [f"{SHORT} note"]


@pytest.mark.parametrize("name", ["api", "new"])
def test_pods_bound_for_fargate_are_not_placed_on_machines(name):
    planned = app(30, name, cpu="1", namespace="serverless")
    result = forecast(*providers.eks_fargate(), planned=[planned])
    assert (causes(result), fits(result)) == ([], {})
    assert "Fargate" in unjudged(result)


def test_windows_nodes_on_eks_hold_as_many_pods_as_they_offer_addresses():
    result = forecast(*providers.eks_windows(), planned=[app(20, pod=ON_WINDOWS)])
    assert (result.active, fits(result)) == (True, {"app": (8, 20)})
    assert (result.node_groups[1].limit, result.node_groups[1].addresses) == ("addresses", 9)
    assert "on 3 of 4 nodes" in passes(result)


@pytest.mark.parametrize(
    "cluster", [providers.aks_pod_subnet, providers.aks_own_plugin, providers.eks_auto_mode]
)
def test_addresses_that_do_not_show_are_not_passed(cluster):
    result = forecast(*cluster())
    assert "pod addresses of 3 nodes" in unjudged(result)
    assert "Addresses cover" not in passes(result)


def test_no_change_fills_more_than_half_a_pod_cidr():
    (group,) = forecast(*providers.gke_autopilot()).node_groups
    assert not any(change.what.startswith("maxPods") for change in group.changes)
