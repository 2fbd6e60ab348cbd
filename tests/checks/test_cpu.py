import pytest

from tests import builders, plans
from tests.plans import container, workload
from unstall.model.meta import Location
from unstall.model.node import KubeletConfig, KubeletEvidence
from unstall.model.plan import Pin

EXCLUSIVE, LIMIT = "runtime/cpu-throttled-exclusive", "runtime/cpu-throttled-limit"
STATIC = KubeletConfig(cpu_manager_policy="static")
GATE_OFF = KubeletConfig("static", feature_gates={"DisableCPUQuotaWithExclusiveCPUs": False})


def fixed(cpu, name="app", **fields):
    return container(name, limits={"cpu": cpu, "memory": "1Gi"}, **fields)


def forecast(*containers, version="v1.32.3", config=STATIC, pod=None):
    evidence = [KubeletEvidence("n1", config=config)] if config else []
    planned = [workload("Deployment", "dsp", *containers, replicas=3, pod=pod)]
    return plans.forecast("cpu", builders.node(version=version), *evidence, planned=planned)


def verdicts(answer):
    return [(finding.cause, finding.active) for finding in answer.findings]


@pytest.mark.parametrize(
    ("version", "config", "expected"),
    [
        ("v1.32.3", STATIC, [(EXCLUSIVE, True)]),
        ("v1.32.9-eks-113cf36", STATIC, [(EXCLUSIVE, True)]),
        ("v1.33.0", STATIC, []),
        ("v1.34.3", GATE_OFF, [(EXCLUSIVE, True)]),
        ("v1.32.3", KubeletConfig(cpu_manager_policy="none"), []),
        ("v1.32.3", KubeletConfig(), []),
        ("v1.32.3", KubeletConfig("static", cpu_cfs_quota=False), []),
        ("v1.33.0", None, []),
    ],
)
def test_the_kubelet_decides_whether_the_quota_stays(version, config, expected):
    answer = forecast(fixed("2"), version=version, config=config)
    assert verdicts(answer) == expected
    assert (bool(answer.passed), answer.unread) == (not expected, ())


def test_an_unknown_policy_is_a_note_and_is_not_passed():
    answer = forecast(fixed("2000m"), config=None)
    assert (verdicts(answer), answer.passed) == ([(EXCLUSIVE, False)], ())
    assert "--deep" in answer.unread[0].why


def test_a_fractional_sidecar_leaves_the_main_container_exclusive():
    [finding] = forecast(fixed("2"), fixed("100m", "proxy")).findings
    assert (finding.cause, finding.groups[0].pods, finding.nodes) == (EXCLUSIVE, 3, ("n1",))
    assert finding.advisory == "kubelet-exclusive-cpu-quota"


@pytest.mark.parametrize(
    ("containers", "pod", "reason"),
    [
        ([fixed("1500m")], None, "asks for 1500m, which is not whole"),
        ([fixed("2"), container("proxy")], None, "proxy has no cpu limit"),
        ([fixed("2")], {"initContainers": [container("setup")]}, "setup has no cpu limit"),
        ([fixed("2", requests={"memory": "1G"})], None, "requests 1G memory of a limit of 1Gi"),
        ([fixed("2")], {"resources": {"limits": {"cpu": "2"}}}, "sets resources as a whole"),
    ],
)
def test_a_near_miss_names_what_is_in_the_way(containers, pod, reason):
    answer = forecast(*containers, pod=pod, version="v1.34.3")
    assert verdicts(answer) == [(LIMIT, False)]
    assert reason in answer.findings[0].evidence[0]


@pytest.mark.parametrize("shared", [fixed("250m"), fixed("2", requests={"cpu": "1"}), container()])
def test_a_pod_that_means_to_share_cpus_is_left_alone(shared):
    assert forecast(shared).findings == ()


def test_a_limit_range_can_make_a_pod_guaranteed():
    rule = {"type": "Container", "default": {"cpu": "100m", "memory": "64Mi"}}
    limits = plans.manifest("v1", "LimitRange", "defaults", spec={"limits": [rule]})
    planned = [limits, workload("Job", "dsp", fixed("2"), container("proxy"))]
    node, kubelet = builders.node(version="v1.32.3"), KubeletEvidence("n1", config=STATIC)
    assert verdicts(plans.forecast("cpu", node, kubelet, planned=planned)) == [(EXCLUSIVE, True)]


def test_running_pods_are_judged_by_their_own_nodes_and_by_kubelets_like_theirs():
    running = plans.stored(workload("StatefulSet", "dsp", fixed("2"), replicas=2))
    nodes = [builders.node(name, version="v1.32.3") for name in ("asked", "twin")]
    evidence = [*nodes, builders.node("new"), KubeletEvidence("asked", config=STATIC), running]
    [finding] = plans.forecast("cpu", *evidence, *plans.pods_of(running, ["twin", "new"])).findings
    assert (finding.active, finding.nodes, finding.groups[0].pods) == (True, ("twin",), 1)


def test_manifests_alone_are_judged_only_with_a_kubelet_configuration():
    planned = [workload("Job", "dsp", fixed("2"))]
    blind = plans.forecast("cpu", planned=planned)
    assert (blind.findings, blind.passed, len(blind.unread)) == ((), (), 1)
    configs = {Location("kubelet.yaml", 1): GATE_OFF}
    assert plans.forecast("cpu", planned=planned, kubelet_configs=configs).active


@pytest.mark.parametrize(("tag", "expected"), [("v1.32.8", [(EXCLUSIVE, True)]), ("v1.33.4", [])])
def test_a_kind_config_gives_both_the_policy_and_the_version(tag, expected):
    answer = plans.forecast(
        "cpu",
        planned=[workload("Job", "dsp", fixed("2"))],
        kubelet_configs={Location("kind.yaml", 3): STATIC},
        pins=[Pin("kindest/node", tag, Location("kind.yaml", 9))],
    )
    assert (verdicts(answer), answer.unread) == (expected, ())
    assert all("kind.yaml:3" in finding.evidence[1] for finding in answer.findings)
