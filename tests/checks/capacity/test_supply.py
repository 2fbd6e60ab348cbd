import pytest

from tests.checks.capacity.clusters import (
    HOST,
    TYPE,
    app,
    aws_node,
    causes,
    daemon,
    eks,
    fits,
    forecast,
    node,
    running,
    unjudged,
)
from tests.plans import manifest, pods_of, stored, workload
from unstall.model.plan import InstanceType, Sizing, Subnet

EXHAUSTED = "network/ip-exhausted"
AUTOSCALER = running(workload("Deployment", "cluster-autoscaler"), ["n1"])


def pool(*keys):
    template = {"spec": {"startupTaints": [{"key": key, "effect": "NoSchedule"} for key in keys]}}
    return stored(
        manifest(
            "karpenter.sh/v1", "NodePool", "default", namespace="", spec={"template": template}
        )
    )


def subnets(available):
    return [Subnet(id="subnet-a", cidr="10.0.0.0/24", available=available)]


def test_a_healthy_eks_cluster_is_clean():
    result = forecast(
        *eks(3), *running(app(6), ["n1", "n2", "n3"] * 2), planned=[app(9)], subnets=subnets(200)
    )
    assert (result.findings, result.unread, result.inconclusive) == ((), (), False)


def test_incident_2_is_flagged_before_any_pod_exists():
    result = forecast(*eks(2), *AUTOSCALER, planned=[app(40)])
    assert causes(result) == ["scheduling/max-pods", "network/cni-not-ready note"]
    (group,) = result.node_groups
    assert (group.limit, group.limits["max pods"], group.addresses) == ("max pods", 15, 15)
    assert group.stranded_millicores > 1000
    changes = {each.what: (each.pods_per_node, each.nodes) for each in group.changes}
    assert changes["t3.large"] == (33, 2)


def test_the_mended_twin_of_incident_2_is_clean():
    cluster = eks(2, pods=110, ENABLE_PREFIX_DELEGATION="true")
    gate = daemon(
        "gate", tolerations=[{"key": "startup-taint.cluster-autoscaler.kubernetes.io/cni"}]
    )
    assert causes(forecast(*cluster, *AUTOSCALER, planned=[app(40), gate])) == []


def test_slots_that_are_nearly_full_beside_idle_cpu_are_a_note():
    assert causes(forecast(*eks(1), planned=[app(14)])) == ["scheduling/max-pods note"]
    assert causes(forecast(*eks(1), planned=[app(14, cpu="125m")])) == []


def test_max_pods_above_the_addresses():
    assert causes(forecast(*eks(1, pods=110))) == [f"{EXHAUSTED} note"]
    result = forecast(*eks(1, pods=110), planned=[app(20)])
    assert (causes(result), fits(result)) == ([EXHAUSTED], {"app": (15, 20)})


def test_pods_are_spread_evenly_over_the_addresses():
    assert fits(forecast(*eks(3, pods=110), planned=[app(45)])) == {"app": (45, 45)}
    assert fits(forecast(*eks(3, pods=110), planned=[app(50)])) == {"app": (45, 50)}


def test_a_planned_agent_changes_the_answer():
    mended = aws_node(ENABLE_PREFIX_DELEGATION="true")
    assert causes(forecast(*eks(1, pods=110), planned=[app(20), mended])) == []


def test_host_network_pods_take_no_address():
    assert not forecast(*eks(1, pods=110), planned=[app(20, pod=HOST)]).active


def test_a_further_host_network_daemon_set_allows_one_more_pod():
    assert causes(forecast(*eks(1, pods=18), planned=[daemon("metrics", **HOST)])) == []


def test_pods_that_are_bound_beyond_the_addresses_are_a_stall():
    pods = pods_of(app(17), ["n1"] * 17)
    for pod in pods[15:]:
        pod["status"]["phase"] = "Pending"
    (finding,) = forecast(*eks(1, pods=110), *pods).findings
    assert (finding.cause, finding.active, finding.groups[0].pods) == (EXHAUSTED, True, 2)


def test_running_pods_overrule_the_arithmetic():
    result = forecast(*eks(1, pods=110), *running(app(20), ["n1"] * 20))
    assert not result.findings
    assert "more pods run than" in unjudged(result)


def test_a_surge_pod_without_an_address_stalls_the_update():
    new = app(15, image="app:2", strategy={"rollingUpdate": {"maxUnavailable": 0}})
    result = forecast(*eks(1, pods=110), *running(app(15), ["n1"] * 15), planned=[new])
    assert (causes(result), fits(result)) == ([EXHAUSTED], {"app": (0, 15)})


def test_ipv6_has_no_limit():
    assert causes(forecast(*eks(1, pods=110, ENABLE_IPv6="true"), planned=[app(30)])) == []


def test_a_setting_from_a_config_map_is_not_guessed():
    agent = aws_node()
    setting = {"name": "ENABLE_PREFIX_DELEGATION", "valueFrom": {"configMapKeyRef": {}}}
    agent["spec"]["template"]["spec"]["containers"][0]["env"] = [setting]
    result = forecast(*eks(1, pods=110), planned=[agent])
    assert not result.findings
    assert "settings written out" in unjudged(result)


def test_an_unknown_type_is_unjudged_until_it_is_described():
    cluster = eks(1, type_="z9.large")
    assert "describe-instance-types" in unjudged(forecast(*cluster))
    described = [InstanceType(name="z9.large", enis=2, addresses_per_eni=4)]
    assert causes(forecast(*cluster, instance_types=described)) == [f"{EXHAUSTED} note"]


@pytest.mark.parametrize(
    ("available", "expected"), [(100, []), (20, [f"{EXHAUSTED} note"]), (5, [EXHAUSTED])]
)
def test_subnet_space(available, expected):
    assert causes(forecast(*eks(1), planned=[app(10)], subnets=subnets(available))) == expected


@pytest.mark.parametrize(("given", "confidence"), [(2, "likely"), (1, "possible")])
def test_new_nodes_may_find_room_in_a_subnet_that_was_not_given(given, confidence):
    halves = [Subnet(id=f"subnet-{n}", cidr=f"10.0.0.{10 + n}/32", available=30) for n in range(2)]
    result = forecast(*eks(2), *AUTOSCALER, planned=[app(200)], subnets=halves[:given])
    cramped = [each for each in result.findings if "there are addresses for" in each.summary]
    assert {each.confidence for each in cramped} == {confidence}


def test_subnet_space_is_unjudged_without_the_subnets():
    assert "describe-subnets" in unjudged(forecast(*eks(1)))


@pytest.mark.parametrize(
    ("agent", "fit"), [("kube-flannel-ds", 13), ("other", 13), ("calico-node", 20), ("cilium", 20)]
)
def test_the_pod_cidr_limits_only_plugins_that_use_it(agent, fit):
    result = forecast(
        node(podCIDR="10.1.0.0/28"), *running(daemon(agent, **HOST), ["n1"]), planned=[app(20)]
    )
    assert fits(result) == {"app": (fit, 20)}


def test_a_pod_outside_the_pod_cidr_shows_that_it_is_unused():
    (pod,) = pods_of(app(1, "old"), ["n1"])
    pod["status"]["podIP"] = "192.168.0.9"
    assert causes(forecast(node(podCIDR="10.1.0.0/28"), pod, planned=[app(20)])) == []


def test_a_gke_pod_range_caps_the_nodes():
    labels = {"cloud.google.com/gke-nodepool": "default"}
    nodes = [node(f"n{i}", labels=labels, podCIDR=f"10.4.{i}.0/24") for i in range(2)]
    assert "--pod-range" in unjudged(forecast(*nodes))
    assert causes(forecast(*nodes, sizing=Sizing(pod_range="10.4.0.0/22"))) == []
    full = Sizing(pod_range="10.4.0.0/23")
    assert causes(forecast(*nodes, sizing=full)) == [f"{EXHAUSTED} note"]
    assert EXHAUSTED in causes(forecast(*nodes, sizing=full, planned=[app(9, cpu="1")]))


def test_a_flat_aks_subnet_gives_each_node_all_its_addresses_at_once():
    labels = {"kubernetes.azure.com/agentpool": "system"}
    nodes = [node(f"n{i}", pods=30, labels=labels, ip=f"10.2.0.{4 + 31 * i}") for i in range(3)]
    (finding,) = forecast(*nodes, sizing=Sizing(pod_range="10.2.0.0/25")).findings
    assert finding.evidence[-1] == "123 - 93 for 3 nodes = 30 free."


@pytest.mark.parametrize(
    ("taints", "expected"),
    [
        ((), ["network/cni-not-ready note"]),
        (("ebs.csi.aws.com/agent-not-ready",), ["network/cni-not-ready note"]),
        (("example.com/no-addresses",), []),
    ],
)
def test_a_start_up_taint_clears_the_note_on_new_nodes(taints, expected):
    assert causes(forecast(*eks(1), pool(*taints))) == expected


def test_other_plugins_get_no_note_on_new_nodes():
    assert causes(forecast(node(), pool())) == []


def test_a_group_of_mixed_types_is_split():
    def member(name, type_):
        return node(name, labels={"karpenter.sh/nodepool": "default", TYPE: type_})

    result = forecast(
        member("a", "m5.large"), member("b", "m5.large"), member("c", "c5.large"), node()
    )
    assert [(group.name, group.nodes) for group in result.node_groups] == [
        ("default (m5.large)", 2),
        ("4 CPU, 16 GiB", 1),
        ("default (c5.large)", 1),
    ]


def test_nodes_whose_pods_would_hang_are_not_passed():
    without_proxy = [node(pods=17, labels={TYPE: "t3.medium"}), *running(aws_node(), ["n1"])]
    result = forecast(*without_proxy, planned=[app(16)])
    assert (causes(result), result.passed) == ([EXHAUSTED], ())


def test_a_dump_of_nodes_alone_leaves_two_slots_for_the_agents():
    result = forecast(*eks(2)[:2], planned=[app(60)], covers=())
    assert (causes(result), fits(result)) == (["scheduling/max-pods"], {"app": (30, 60)})


def test_a_pass_beside_a_stall_names_its_workload():
    result = forecast(node(), planned=[app(2, "small"), app(1, "huge", cpu="9")])
    assert result.passed[0].summary == "The nodes have room for 2 new pods of small."
