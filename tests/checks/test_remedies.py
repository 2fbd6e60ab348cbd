"""Predictions name their remedy, and follow what its conditions show."""

import pytest

from tests import builders, plans
from tests.causes.rules.test_dra import DEADLOCK, WANTS
from tests.checks.capacity import clusters as addresses
from tests.checks.test_cpu import EXCLUSIVE, STATIC, fixed
from tests.checks.versions import clusters as versions
from tests.marked_nodes import CANARY, advice, marked
from unstall.model.node import KubeletEvidence
from unstall.model.remedies import DEADLOCK_TAINT, EXHAUSTED_TAINT, KEEP_QUOTA, START_TAINT

OLD = builders.node(version="v1.32.3")
AFFECTED = versions.node(kubelet="v1.34.0")
EXHAUSTED = "network/ip-exhausted"


def pinned(**annotations):
    made = plans.workload("Deployment", "dsp", fixed("2"))
    made["spec"]["template"]["metadata"]["annotations"] = annotations
    return made


def test_the_cpu_finding_clears_once_the_quotas_are_lifted():
    static = KubeletEvidence("n1", config=STATIC)
    [before] = plans.forecast("cpu", OLD, static, planned=[pinned()]).findings
    lasting = advice(before, "lasting")
    assert (before.remedy, lasting.index("1.33") < lasting.index("cpu.enabled")) == ("cpu", True)
    after = plans.forecast("cpu", marked(OLD, "Lifted"), planned=[pinned()])
    assert (after.findings, after.unread, "remedy" in after.passed[0].summary) == ((), (), True)


@pytest.mark.parametrize(
    ("reason", "workload"), [("Lifted", pinned(**{KEEP_QUOTA: "true"})), ("CannotLift", pinned())]
)
def test_the_cpu_finding_stays_where_the_remedy_does_not_act(reason, workload):
    [found] = plans.forecast("cpu", marked(OLD, reason), planned=[workload]).findings
    assert (found.cause, found.active, ".enabled" in advice(found)) == (EXCLUSIVE, True, False)


@pytest.mark.parametrize("runs_there", [True, False])
def test_a_node_without_the_condition_lacks_the_remedy_only_if_such_a_pod_runs_there(runs_there):
    nodes = [marked(OLD, "Lifted"), builders.node("n2", version="v1.32.3")]
    pods = addresses.running(pinned(), ["n2"] * runs_there)
    [found] = plans.forecast("cpu", *nodes, *pods, KubeletEvidence("n2", config=STATIC)).findings
    assert (found.nodes, found.active, ".enabled" in advice(found)) == (
        ("n2",),
        runs_there,
        runs_there,
    )


@pytest.mark.parametrize(
    ("held", "expected"),
    [
        (marked(addresses.node(), "TooFewAddresses", START_TAINT), []),
        (marked(addresses.node(), "Exhausted", EXHAUSTED_TAINT), [EXHAUSTED, f"{EXHAUSTED} note"]),
        (marked(addresses.node(), "Exhausted"), [EXHAUSTED]),
        (marked(addresses.node(), "IdleDeadlock", DEADLOCK_TAINT), [DEADLOCK]),
        (marked(addresses.node(), "Available", EXHAUSTED_TAINT), ["node/uninitialized"]),
        (marked(addresses.node(), "Available", "dedicated"), ["scheduling/untolerated-taint"]),
    ],
)
def test_held_nodes_in_placement(held, expected):
    answer = addresses.forecast(held, planned=[addresses.app(3)])
    assert addresses.causes(answer) == expected
    assert addresses.fits(answer)["app"] == (0 if expected else 3, 3)


def test_a_pod_on_the_host_s_network_needs_no_address_of_an_exhausted_node():
    planned = [addresses.app(1, pod=addresses.HOST)]
    answer = addresses.forecast(marked(addresses.node(), "Exhausted"), planned=planned)
    assert addresses.causes(answer) == [f"{EXHAUSTED} note"]


def test_the_gate_clears_the_race_unless_a_node_pool_lacks_its_taint():
    node, *rest = addresses.eks(1)
    scaler = addresses.running(addresses.app(1, "cluster-autoscaler"), ["n1"])
    [race] = addresses.forecast(node, *rest, *scaler).findings
    assert (race.remedy, "gate.enabled" in advice(race)) == ("gate", True)
    gated = [marked(node, "Available"), *rest]
    assert addresses.forecast(*gated, *scaler).findings == ()
    pool = plans.manifest("karpenter.sh/v1", "NodePool", "all", namespace="", spec={})
    [race] = addresses.forecast(*gated, plans.stored(pool)).findings
    assert ("startupTaints" in advice(race), ".enabled" in advice(race)) == (True, False)


@pytest.mark.parametrize(
    ("reason", "subjects"),
    [(None, ["Component"]), ("NoDeadlock", ["Component"]), ("IdleDeadlock", ["Node", "Component"])],
)
def test_an_affected_kubelet_stays_a_finding_with_the_upgrade_first(reason, subjects):
    found = versions.forecast(marked(AFFECTED, reason), versions.resource_slice()).findings
    assert [each.objects[0].kind for each in found] == subjects
    assert found[-1].fix[0].text.startswith("Upgrade to kubelet 1.34.2")
    for each in found:
        assert (each.cause, each.active, each.remedy) == (DEADLOCK, True, "dra")
        assert "1.34.2" in next(step.text for step in each.fix if step.when == "lasting")
        assert ("dra.enabled" in advice(each)) == (not reason)
        assert ("`dra.drivers`" if not reason else "DRADriverUnprotected") in advice(each)


def test_the_condition_of_an_upgraded_kubelet_is_stale():
    assert versions.forecast(marked(versions.node(), "IdleDeadlock")).findings == ()


@pytest.mark.parametrize(("age", "subjects"), [(3, ["Component"]), (90, ["Node", "Component"])])
def test_only_a_canary_that_hangs_shows_a_deadlock(age, subjects):
    canary = builders.pod(age=age, spec=WANTS, metadata=CANARY)
    found = versions.forecast(AFFECTED, versions.resource_slice(), canary, builders.scheduled(age))
    assert [each.objects[0].kind for each in found.findings] == subjects


def test_a_canary_is_no_workload_to_place():
    job = plans.stored(plans.workload("Job", "canary"))
    job["metadata"] |= CANARY
    answer = addresses.forecast(addresses.node(), job, builders.unscheduled(metadata=CANARY))
    assert (answer.findings, answer.fits) == ((), ())
