"""What is a finding, what is no verdict, and the healthy neighbour of each."""

import dataclasses
import json
import random
from collections import Counter

import pytest

from tests.checks.capacity.clusters import (
    TYPE,
    app,
    aws_node,
    daemon,
    eks,
    fits,
    forecast,
    node,
    running,
)
from tests.command import unstall
from tests.plans import EVERYTHING, cluster_view, container, manifest, pods_of, stored, workload
from unstall.app.check import CHECKS, import_checks
from unstall.checks import run
from unstall.checks.capacity.density import nodes_to_hold
from unstall.model.plan import Sizing

GPU = "nvidia.com/gpu"
CLEAR, UNSURE = "clear", "no-verdict"
NO_ADDRESS, NO_ROOM = "network/ip-exhausted", "scheduling/insufficient-resources"
FEW_DEVICES, NO_DEVICE = "devices/exhausted", "devices/not-advertised"
MAX_PODS, NO_MATCH = "scheduling/max-pods", "scheduling/node-selector-mismatch"
CUSTOM = aws_node(AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG="true")
PREFIXES = aws_node(ENABLE_PREFIX_DELEGATION="true")


def verdict(*existing, **options):
    """The cause of the first finding, or else the conclusion."""
    found = forecast(*existing, **options)
    return found.findings[0].cause if found.active else found.conclusion


def sized(type_, *documents, **flags):
    arguments = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    text = "\n---\n".join(map(json.dumps, documents)).encode()
    result = unstall("check", "--instance-type", type_, *arguments, "-ojson", "-f-", stdin=text)
    return result.causes[0] if result.status == 1 else {0: CLEAR, 3: UNSURE}[result.status]


def using(replicas, amount, resource=GPU, name="llm", **pod):
    main = container(requests={resource: amount}, limits={resource: amount})
    return workload("Deployment", name, main, replicas=replicas, pod=pod)


def node_class(name="default", **kubelet):
    return manifest(
        "karpenter.k8s.aws/v1", "EC2NodeClass", name, namespace="", spec={"kubelet": kubelet}
    )


def node_pool(name="general", *, labels=None, requires=(), uses="default", **spec):
    rules = [dict(zip(("key", "operator", "values"), each, strict=True)) for each in requires]
    spec |= {"nodeClassRef": {"kind": "EC2NodeClass", "name": uses}, "requirements": rules}
    template = {"metadata": {"labels": labels or {}}, "spec": spec}
    return manifest("karpenter.sh/v1", "NodePool", name, namespace="", spec={"template": template})


def kubelet_file(**fields):
    return {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", **fields}


@pytest.mark.parametrize(
    ("type_", "planned", "needed", "cause"),
    [
        ("p5.48xlarge", [using(16, 8)], 16, FEW_DEVICES),
        ("g5.12xlarge", [using(9, 1)], 3, FEW_DEVICES),
        ("p4d.24xlarge", [using(4, 5), using(4, 4, name="b")], 6, FEW_DEVICES),
        ("p5.48xlarge", [using(16, 8), app(100)], 16, FEW_DEVICES),
        ("inf2.24xlarge", [using(4, 3, "aws.amazon.com/neuron")], 2, FEW_DEVICES),
        ("p5.48xlarge", [using(3, 32, "vpc.amazonaws.com/efa")], 3, FEW_DEVICES),
        ("t3.medium", [app(10, "big", cpu="1100m"), app(100, cpu="10m")], 10, NO_ROOM),
        (
            "t3.medium",
            [app(3, ports=[{"containerPort": 1, "hostPort": 1}])],
            3,
            "scheduling/host-port-conflict",
        ),
    ],
)
def test_sizing_counts_what_each_pod_takes(type_, planned, needed, cause):
    assert sized(type_, *planned, nodes=needed, max_pods=17) == CLEAR
    assert sized(type_, *planned, nodes=needed - 1, max_pods=17) == cause


@pytest.mark.parametrize(
    ("type_", "planned", "expected"),
    [
        ("m5.large", [using(1, 1)], NO_DEVICE),
        ("g5.xlarge", [using(1, 2), app(9)], FEW_DEVICES),
        ("g5.xlarge", [using(1, 1, "example.com/fpga")], UNSURE),
        ("g5.xlarge", [using(1, "1Gi", "hugepages-2Mi")], UNSURE),
        ("g6f.large", [using(1, 1)], UNSURE),
        ("g5.xlarge", [workload(pod={"resourceClaims": [{"name": "gpu"}]})], UNSURE),
    ],
)
def test_a_device_that_is_lacking_or_uncounted_is_no_pass(type_, planned, expected):
    assert sized(type_, *planned) == expected


def test_a_node_of_the_type_shows_its_devices():
    sliced = node(labels={TYPE: "g5.xlarge"}, pods=58, more={GPU: "4"})
    asked = Sizing(instance_type="g5.xlarge", nodes=1)
    assert verdict(sliced, planned=[using(4, 1)], sizing=asked) == CLEAR
    assert verdict(planned=[using(4, 1)], sizing=asked) == FEW_DEVICES


def test_a_described_type_brings_its_gpus():
    described = {
        "InstanceType": "z9.large",
        "NetworkInfo": {"MaximumNetworkInterfaces": 4, "Ipv4AddressesPerInterface": 15},
        "GpuInfo": {"Gpus": [{"Manufacturer": "NVIDIA", "Count": 2}]},
    }
    documents = ({"InstanceTypes": [described]}, using(4, 1))
    assert [sized("z9.large", *documents, nodes=n) for n in (1, 2)] == [FEW_DEVICES, CLEAR]


def test_packing_agrees_with_placing_one_pod_at_a_time():
    chance = random.Random(7)
    for _ in range(300):
        capacity = chance.randint(1, 20)
        sizes = sorted(chance.choices(range(1, capacity + 1), k=chance.randint(0, 40)))
        left = []
        for size in reversed(sizes):
            room = min((each for each in left if each >= size), default=None)
            if room is not None:
                left.remove(room)
            left.append((room or capacity) - size)
        assert nodes_to_hold(Counter(sizes), capacity) == len(left)


T3 = (TYPE, "In", ["t3.medium"])
NOT_T = ("karpenter.k8s.aws/instance-category", "In", ["c", "m"])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ([], CLEAR),
        ([node_class(maxPods=110), node_pool(requires=[T3])], NO_ADDRESS),
        ([node_class(maxPods=110)], NO_ADDRESS),
        ([node_pool(kubelet={"maxPods": 110})], NO_ADDRESS),
        ([kubelet_file(maxPods=110)], NO_ADDRESS),
        ([node_class(maxPods=17), node_class("dense", maxPods=110)], NO_ADDRESS),
        ([node_class(maxPods=110), node_pool(requires=[NOT_T])], CLEAR),
        ([node_class(maxPods=110), PREFIXES], CLEAR),
        ([node_class(maxPods=110, podsPerCore=8)], CLEAR),
        ([node_class(maxPods=17)], CLEAR),
        ([node_class(maxPods="vcpus * 50")], UNSURE),
    ],
)
def test_a_stated_pod_limit_beats_the_table(settings, expected):
    assert sized("t3.medium", *settings, app(25)) == expected


def test_a_nodes_own_limit_beats_the_table_and_a_manifest_beats_that():
    def limit(*existing, planned=()):
        asked = Sizing(instance_type="t3.medium", pods=25)
        return forecast(*existing, planned=planned, sizing=asked).node_groups[0].max_pods

    assert limit(*eks(pods=8)) == 8
    assert limit(*eks(pods=8), planned=[node_class(maxPods=12)]) == 12
    assert limit(*eks(type_="t3.large", pods=8)) == 17


def test_nodes_without_the_vpc_cni_are_not_held_to_its_addresses():
    asked = Sizing(instance_type="t3.medium", pods=25)
    assert verdict(node(labels={TYPE: "t3.medium"}), sizing=asked) == CLEAR
    assert verdict(*eks(pods=110), sizing=asked) == NO_ADDRESS


@pytest.mark.parametrize(
    ("type_", "planned", "flags", "expected"),
    [
        ("t3.2xlarge", [CUSTOM, app(56)], {}, NO_ADDRESS),
        ("t3.2xlarge", [CUSTOM, app(42)], {}, CLEAR),
        ("t3.2xlarge", [CUSTOM, app(56)], {"max_pods": 44}, CLEAR),
        ("t3.2xlarge", [CUSTOM, app(56)], {"nodes": 2}, CLEAR),  # spread, 28 to a node
        ("t3.2xlarge", [CUSTOM, app(56), node_pool()], {"nodes": 2}, NO_ADDRESS),
        ("t3.2xlarge", [PREFIXES, app(100)], {"nodes": 1}, UNSURE),
        ("t3.2xlarge", [PREFIXES, app(100)], {"nodes": 2}, CLEAR),
        ("t3.2xlarge", [PREFIXES, app(100)], {"nodes": 1, "max_pods": 110}, CLEAR),
        ("t3.2xlarge", [PREFIXES, app(100)], {"nodes": 1, "max_pods": 58}, MAX_PODS),
        ("m5.4xlarge", [app(200)], {"nodes": 1}, UNSURE),
        ("m5.4xlarge", [app(200)], {"nodes": 2}, CLEAR),
    ],
)
def test_an_assumed_pod_limit_hides_no_shortage(type_, planned, flags, expected):
    assert sized(type_, *planned, **flags) == expected


def job(name="train", cpu="900m", kind="Job", pod=None, **spec):
    return workload(kind, name, container(requests={"cpu": cpu}), pod=pod, **spec)


@pytest.mark.parametrize("kind", ["Job", "CronJob"])
@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"completions": 4, "completionMode": "Indexed"}, NO_ROOM),
        ({"pod": {"subdomain": "train"}}, NO_ROOM),
        ({"completions": 9, "pod": {"schedulingGroup": {"podGroupName": "g"}}}, NO_ROOM),
        ({"completions": 100, "completionMode": "Indexed"}, CLEAR),
        ({}, CLEAR),
    ],
)
def test_pods_that_must_run_together_do_not_merely_queue(kind, spec, expected):
    planned = [job(kind=kind, parallelism=4, **spec)]
    assert verdict(node(cpu="2"), planned=planned) == expected
    assert verdict(node(cpu="4"), planned=planned) == CLEAR


@pytest.mark.parametrize(
    ("server", "batch", "expected"), [("1", "900m", CLEAR), ("1800m", "100m", NO_ROOM)]
)
def test_a_job_queues_only_behind_jobs_that_free_enough(server, batch, expected):
    cluster = [
        node(cpu="2"),
        *running(app(1, cpu=server), ["n1"]),
        *running(job("old", batch), ["n1"]),
    ]
    assert verdict(*cluster, planned=[job()]) == expected


SELECTS = app(1, pod={"nodeSelector": {"team": "ml"}})
TAINTS = [{"key": "ml", "effect": "NoSchedule"}]


@pytest.mark.parametrize(
    ("pool", "planned", "expected"),
    [
        (node_pool(labels={"team": "ml"}), SELECTS, CLEAR),
        (node_pool(requires=[("team", "Exists", [])]), SELECTS, CLEAR),
        (node_pool(), app(1, pod={"nodeSelector": {"kubernetes.io/arch": "arm64"}}), CLEAR),
        (node_pool(labels={"team": "web"}), SELECTS, NO_MATCH),
        (node_pool(), SELECTS, NO_MATCH),
        (node_pool(labels={"team": "ml"}, taints=TAINTS), SELECTS, NO_MATCH),
        (node_pool(), using(1, 8), CLEAR),
        (node_pool(requires=[NOT_T]), using(1, 1), NO_DEVICE),
        (node_pool(), using(1, 1, "nvidia.com/gpus"), UNSURE),
        (node_pool(), app(1, cpu="60"), CLEAR),
        (node_pool(requires=[T3]), app(1, cpu="60"), NO_ROOM),
    ],
)
def test_karpenter_is_counted_on_only_for_nodes_that_a_pool_allows(pool, planned, expected):
    assert verdict(node(), stored(pool), planned=[planned]) == expected


@pytest.mark.parametrize(
    ("planned", "expected"),
    [(app(200), CLEAR), (SELECTS, UNSURE), (using(1, 1), UNSURE), (app(1, cpu="60"), NO_ROOM)],
)
def test_a_group_that_may_be_at_zero_is_no_pass(planned, expected):
    scaler = running(app(1, "cluster-autoscaler"), ["n1"])
    assert verdict(node(), *scaler, planned=[planned]) == expected


def test_a_planned_daemon_set_does_not_vouch_for_a_device():
    assert verdict(node(), planned=[using(1, 1), daemon("logs")]) == UNSURE


@pytest.mark.parametrize(
    ("operator", "value", "expected"),
    [("Gt", "900", True), ("Gt", "950", False), ("Lt", "1000", True), ("Lt", "99", False)],
)
def test_a_toleration_compares_numbers(operator, value, expected):
    tainted = node(taints=[{"key": "sla", "value": "950", "effect": "NoSchedule"}])
    tolerant = app(1, pod={"tolerations": [{"key": "sla", "operator": operator, "value": value}]})
    assert verdict(tainted, planned=[tolerant]) == (
        CLEAR if expected else "scheduling/untolerated-taint"
    )


DRIVER = "gpu.nvidia.com"


def dra(kind, name, **fields):
    return stored(manifest("resource.k8s.io/v1", kind, name, namespace="", **fields))


def device_class(test=""):
    selectors = [{"cel": {"expression": f"device.driver == '{DRIVER}'{test}"}}]
    return dra("DeviceClass", "gpu", spec={"extendedResourceName": GPU, "selectors": selectors})


def device_slice(*types, name="s", generation=2, driver=DRIVER, **fields):
    devices = [
        {"name": f"d{n}", "attributes": {"type": {"string": each}}, **fields}
        for n, each in enumerate(types or ["gpu"] * 4)
    ]
    pool = {"name": "n1", "generation": generation}
    spec = {"driver": driver, "nodeName": "n1", "pool": pool, "devices": devices}
    return dra("ResourceSlice", name, spec=spec)


def claim(device):
    results = [{"driver": DRIVER, "pool": "n1", "device": device}]
    return dra("ResourceClaim", device, status={"allocation": {"devices": {"results": results}}})


@pytest.mark.parametrize(
    ("cluster", "free"),
    [
        ([device_class(), device_slice()], 4),
        ([device_class(), device_slice(), device_slice(name="old", generation=1)], 4),
        ([device_class(), device_slice(), device_slice(name="nic", driver="nic")], 4),
        ([device_class(), device_slice(), claim("d0")], 3),
        ([device_class(), device_slice(), claim("d0"), *running(using(1, 1, name="a"), ["n1"])], 3),
        ([device_class(), device_slice(), *running(using(1, 1, name="a"), ["n1"])], 3),
        (
            [
                device_class(f" && device.attributes['{DRIVER}'].type == 'gpu'"),
                device_slice("gpu", "mig"),
            ],
            1,
        ),
    ],
)
def test_devices_that_dra_serves_are_counted(cluster, free):
    assert verdict(node(), *cluster, planned=[using(free, 1)]) == CLEAR
    found = forecast(node(), *cluster, planned=[using(9, 1)])
    assert (found.findings[0].cause, fits(found)["llm"]) == (FEW_DEVICES, (free, 9))


def test_a_class_serves_its_implicit_resource_and_yields_to_a_device_plugin():
    cluster = [device_class(), device_slice()]
    implicit = using(4, 1, "deviceclass.resource.kubernetes.io/gpu")
    assert verdict(node(), *cluster, planned=[implicit]) == CLEAR
    assert verdict(node(more={GPU: "1"}), *cluster, planned=[using(2, 1)]) == FEW_DEVICES


@pytest.mark.parametrize(
    ("cluster", "covers", "expected"),
    [
        (
            [device_class(" && device.capacity['x'].memory.isGreaterThan(y)"), device_slice()],
            EVERYTHING,
            UNSURE,
        ),
        ([device_class(), device_slice(allowMultipleAllocations=True)], EVERYTHING, UNSURE),
        ([device_class()], (), UNSURE),
        ([device_slice()], (), UNSURE),
        ([device_class()], EVERYTHING, NO_DEVICE),
        ([device_slice()], EVERYTHING, NO_DEVICE),
    ],
)
def test_devices_that_cannot_be_counted_are_no_verdict(cluster, covers, expected):
    assert verdict(node(), *cluster, planned=[using(1, 1)], covers=covers) == expected
    assert verdict(node(), *cluster, *running(app(1), ["n1"]), covers=covers) == CLEAR


def test_unknown_addresses_count_once_new_pods_may_outrun_them():
    dense = [node(labels={TYPE: "t3.medium"}), *running(app(1, "old"), ["n1"])]
    assert verdict(*dense, planned=[app(14)], covers=()) == CLEAR
    assert verdict(*dense, planned=[app(15)], covers=()) == UNSURE


def test_missing_nodes_count_only_where_a_pod_needs_one():
    cluster = [node(), *running(app(2, "old"), ["n1", "n2"])]
    assert verdict(*cluster, covers=()) == CLEAR
    assert verdict(*cluster, planned=[app(1)], covers=()) == UNSURE


def test_a_waiting_pod_beside_no_nodes_is_no_verdict():
    (waiting,) = pods_of(app(1), [""])
    dump = json.dumps(waiting | {"status": {"phase": "Pending"}}).encode()
    assert unstall("check", "-f-", stdin=dump).status == 3
    assert unstall("check", "-f-", stdin=json.dumps(app(1)).encode()).status == 0


def eksctl(key="managedNodeGroups", **group):
    return manifest("eksctl.io/v1alpha5", "ClusterConfig", "prod", **{key: [group]})


def nodeadm(**kubelet):
    return {
        "apiVersion": "node.eks.aws/v1alpha1",
        "kind": "NodeConfig",
        "spec": {"kubelet": kubelet},
    }


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (eksctl(instanceType="t3.medium", maxPodsPerNode=110), NO_ADDRESS),
        (eksctl(instanceTypes=["t3.large", "t3.medium"], maxPodsPerNode=110), NO_ADDRESS),
        (eksctl("nodeGroups", kubeletExtraConfig={"maxPods": 110}), NO_ADDRESS),
        (eksctl(instanceType="m5.4xlarge", maxPodsPerNode=110), CLEAR),
        (eksctl(instanceType="t3.medium"), CLEAR),
        (nodeadm(config={"maxPods": 110}), NO_ADDRESS),
        (nodeadm(config={"maxPods": 17}, flags=["--max-pods=110"]), NO_ADDRESS),
        (nodeadm(maxPodsExpression="max_pods * 2"), UNSURE),
        (nodeadm(config={"maxPods": 17}), CLEAR),
    ],
)
def test_a_provisioners_pod_limit_beats_the_table(config, expected):
    assert sized("t3.medium", app(25), config) == expected


@pytest.mark.parametrize(
    ("type_", "selector", "expected"),
    [
        ("m5.large", {"kubernetes.io/arch": "arm64"}, UNSURE),
        ("m7g.large", {"kubernetes.io/arch": "amd64"}, UNSURE),
        ("m5.large", {TYPE: "c5.large"}, UNSURE),
        ("g5g.xlarge", {"kubernetes.io/arch": "arm64"}, CLEAR),
        ("g4dn.xlarge", {"kubernetes.io/arch": "amd64", "team": "shop"}, CLEAR),
    ],
)
def test_pods_that_select_other_nodes_are_not_sized(type_, selector, expected):
    assert sized(type_, app(3, pod={"nodeSelector": selector})) == expected


@pytest.mark.parametrize(("arch", "expected"), [("amd64", MAX_PODS), ("arm64", CLEAR)])
def test_a_daemon_set_that_selects_the_type_takes_a_slot(arch, expected):
    agent = daemon("logs", nodeSelector={"kubernetes.io/arch": arch})
    assert sized("t3.medium", app(15), agent, nodes=1) == expected


def launching(*types):
    return node_pool(requires=[(TYPE, "In", list(types))] if types else [])


@pytest.mark.parametrize(
    ("pool", "max_pods", "others", "expected"),
    [
        (launching("t3.medium"), 110, [app(25)], UNSURE),
        (launching("t3.medium"), 110, [app(25), aws_node()], NO_ADDRESS),
        (launching(), 110, [app(30), aws_node()], NO_ADDRESS),
        (launching("t3.medium"), 110, [app(25), PREFIXES], CLEAR),
        (launching("t3.medium"), 110, [app(25), daemon("cilium")], CLEAR),
        (launching("t3.medium"), 110, [app(10)], CLEAR),
        (launching("t3.medium"), 17, [app(25)], CLEAR),
        (launching("m5.4xlarge"), 110, [app(200)], CLEAR),
        (launching(), 110, [app(25, cpu="2")], CLEAR),
    ],
)
def test_karpenters_pod_limit_counts_without_an_instance_type(pool, max_pods, others, expected):
    planned = [pool, node_class(maxPods=max_pods), *others]
    found = run.forecast(cluster_view(planned=planned), import_checks(CHECKS))
    assert (found.findings[0].cause if found.active else found.conclusion) == expected


@pytest.mark.parametrize(("max_pods", "hangs"), [(110, True), (17, False)])
def test_karpenters_pod_limit_counts_for_the_pods_that_a_cluster_cannot_hold(max_pods, hangs):
    cluster = [*eks(1), stored(launching("t3.medium")), stored(node_class(maxPods=max_pods))]
    found = forecast(*cluster, planned=[app(50)])
    assert (NO_ADDRESS in {each.cause for each in found.findings if each.active}) == hangs


@pytest.mark.parametrize(("withheld", "expected"), [("EC2NodeClass", UNSURE), ("", CLEAR)])
def test_a_withheld_node_class_leaves_the_pod_limit_unknown(withheld, expected):
    seen = cluster_view(
        stored(launching()),
        covers=[kind for kind in EVERYTHING if kind != withheld],
        sizing=Sizing(instance_type="t3.medium", pods=25),
    )
    seen = dataclasses.replace(seen, snapshot=dataclasses.replace(seen.snapshot, live=True))
    assert run.forecast(seen, import_checks(["addresses"])).conclusion == expected
