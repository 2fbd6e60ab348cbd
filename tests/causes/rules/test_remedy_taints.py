"""Pods that a remedy's taint keeps Pending."""

import pytest

from tests.builders import ago, event, finding, node, report, unscheduled, verdicts
from tests.marked_nodes import advice, marked
from unstall.model.remedies import (
    DEADLOCK_TAINT,
    DEADLOCK_VALUE,
    EXHAUSTED_TAINT,
    EXHAUSTED_VALUE,
    START_TAINT,
)
from unstall.model.target import Target

EXHAUSTED, DEADLOCK = "network/ip-exhausted", "devices/dra-idle-deadlock"
UNINITIALIZED, TAINTED = "node/uninitialized", "scheduling/untolerated-taint"
UNNAMED = "0/1 nodes are available: 1 node(s) had untolerated taint(s)."
FULL = "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s)."
AFFECTED = node(version="v1.34.0")
NO_CNI = "container runtime network not ready: cni plugin not initialized"


def named(key):
    return f"0/1 nodes are available: 1 node(s) had untolerated taint {{{key}: }}."


def described(taint, row):
    dates = "Mon, 02 Mar 2026 11:55:00 +0000   " * 2
    return f"""\
Name:               n1
Roles:              <none>
CreationTimestamp:  Mon, 02 Mar 2026 11:00:00 +0000
Taints:             {taint}:NoSchedule
Unschedulable:      false
Conditions:
  Type   Status  LastHeartbeatTime   LastTransitionTime   Reason   Message
  ----   ------  -----------------   ------------------   ------   -------
  {row.format(dates)}
  Ready   True    {dates}KubeletReady   kubelet is posting ready status
Allocatable:
  cpu:   4
System Info:
  Kubelet Version:  v1.34.1
"""


@pytest.mark.parametrize(
    ("held", "expected"),
    [
        (marked(node(), "NoCNIConfig", START_TAINT), "network/cni-not-ready certain"),
        (marked(node(), "TooFewAddresses", START_TAINT, age=20), "network/ip-assign-lag likely"),
        (marked(node(), "TooFewAddresses", START_TAINT), f"{EXHAUSTED} likely"),
        (marked(node(), "SourceUnreadable", START_TAINT), f"{UNINITIALIZED} likely"),
        (marked(node(), "Exhausted", EXHAUSTED_TAINT), f"{EXHAUSTED} likely"),
        (marked(node(), "Available", EXHAUSTED_TAINT), f"{UNINITIALIZED} likely"),
        (marked(AFFECTED, "IdleDeadlock", DEADLOCK_TAINT), f"{DEADLOCK} likely"),
        (marked(AFFECTED, "NoDeadlock", DEADLOCK_TAINT), f"{UNINITIALIZED} likely"),
        (
            marked(node(version="v1.34.2"), "IdleDeadlock", DEADLOCK_TAINT),
            f"{UNINITIALIZED} likely",
        ),
        (marked(node(), "Exhausted", "readiness.k8s.io/addresses"), f"{EXHAUSTED} likely"),
        (marked(node(), "Exhausted", "example.com/full"), f"{EXHAUSTED} possible"),
        (
            marked(node(ready=False, message=NO_CNI), "NoCNIConfig", START_TAINT),
            "network/cni-not-ready certain",
        ),
    ],
)
@pytest.mark.parametrize("names_the_key", [True, False])
def test_the_condition_gives_the_cause_behind_the_taint(held, expected, names_the_key):
    message = named(held["spec"]["taints"][0]["key"]) if names_the_key else UNNAMED
    found = report(unscheduled(message), held).findings
    assert [f"{each.cause} {each.confidence}" for each in found] == [expected]
    assert "Add a toleration" not in advice(found[0])
    assert ".enabled" not in advice(found[0])


@pytest.mark.parametrize(
    ("held", "expected"),
    [
        (marked(node(), "Exhausted", EXHAUSTED_TAINT, "dedicated"), TAINTED),
        (marked(node(), "Exhausted", "node.kubernetes.io/unschedulable"), TAINTED),
        (marked(node(labels={"pool": "db"}), "Exhausted", "pool"), TAINTED),
        (marked(node(allocatable={"a.io/gpu": "1"}), "Exhausted", "a.io/gpu"), TAINTED),
        (marked(node(), "Exhausted", "one", "two"), TAINTED),
        (marked(node(), "Available", "example.com/full"), TAINTED),
        (marked(node(), "TooFewAddresses", "ebs.csi.aws.com/agent-not-ready"), UNINITIALIZED),
        (marked(node(ready=False), "Exhausted", EXHAUSTED_TAINT), "node/not-ready"),
    ],
)
def test_a_node_that_is_closed_anyway_keeps_its_own_cause(held, expected):
    assert finding(unscheduled(UNNAMED), held).cause == expected


def test_the_gate_s_value_tells_its_taint_under_any_key():
    held = marked(node(), "Exhausted", "example.com/full")
    held["spec"]["taints"][0]["value"] = EXHAUSTED_VALUE
    assert verdicts(unscheduled(UNNAMED), held) == [f"{EXHAUSTED} likely"]
    held["spec"]["taints"][0]["value"] = "db"
    assert finding(unscheduled(UNNAMED), held).cause == TAINTED


def test_the_deadlock_s_value_tells_its_taint_under_any_key():
    taint = {"key": "example.com/dra", "value": DEADLOCK_VALUE, "effect": "NoSchedule"}
    held = node(version="v1.34.0") | {"spec": {"taints": [taint]}}
    assert finding(unscheduled(UNNAMED), held).cause == "devices/dra-idle-deadlock"


@pytest.mark.parametrize(("silence", "confidence"), [(30, "likely"), (3000, "possible")])
def test_exhaustion_that_the_agent_no_longer_renews_is_only_a_lead(silence, confidence):
    held = marked(node(), "Exhausted", EXHAUSTED_TAINT, age=4000)
    held["status"]["conditions"][-1]["lastHeartbeatTime"] = ago(silence)
    assert verdicts(unscheduled(UNNAMED), held) == [f"{EXHAUSTED} {confidence}"]


def test_a_key_that_sound_nodes_carry_too_is_not_ours():
    nodes = [marked(node(), "Exhausted", "batch"), marked(node("n2"), "Available", "batch")]
    assert finding(unscheduled(UNNAMED.replace("1", "2")), *nodes).cause == TAINTED


@pytest.mark.parametrize("reason", [None, "Available", "FailedOpen"])
def test_a_start_up_taint_that_nothing_explains_means_that_no_agent_runs(reason):
    found = finding(unscheduled(UNNAMED), marked(node(), reason, START_TAINT))
    assert found.cause == UNINITIALIZED
    assert "not running" in found.summary
    assert "unstall agent's pod" in advice(found, "now")


@pytest.mark.parametrize(
    ("key", "expected"),
    [(START_TAINT, UNINITIALIZED), (EXHAUSTED_TAINT, EXHAUSTED), (DEADLOCK_TAINT, DEADLOCK)],
)
def test_our_keys_speak_without_their_node(key, expected):
    found = finding(unscheduled(named(key)))
    assert (found.cause, found.confidence) == (expected, "likely")
    assert "Do not tolerate" in advice(found, "avoid")


def test_a_new_node_that_is_held_is_the_cause_where_the_others_are_full():
    new = marked(node("n2"), "NoCNIConfig", START_TAINT)
    asked = event("TriggeredScaleUp", "pod triggered scale-up: [{workers 1->2 (max: 5)}]", 300)
    assert verdicts(unscheduled(FULL), asked, node(), new) == ["network/cni-not-ready likely"]
    large = unscheduled(FULL, container={"resources": {"requests": {"cpu": "8"}}})
    assert finding(large, node(), new).cause == "scheduling/insufficient-resources"


def test_an_exhausted_node_beside_full_ones_is_only_evidence():
    found = finding(unscheduled(FULL), node(), marked(node("n2"), "Exhausted", EXHAUSTED_TAINT))
    assert found.cause == "scheduling/insufficient-resources"
    assert "AddressesAvailable=False" in " ".join(found.evidence)


def test_nodes_that_offer_the_device_may_be_deadlocked():
    offering = node("n2", version="v1.34.0", allocatable={"a.io/gpu": "1"})
    wanting = unscheduled(FULL.replace("cpu", "a.io/gpu"))
    nodes = [node(), marked(offering, "IdleDeadlock", DEADLOCK_TAINT)]
    assert finding(wanting, *nodes).cause == DEADLOCK


@pytest.mark.parametrize(
    ("taint", "row", "expected"),
    [
        (
            START_TAINT,
            "unstall.io/AddressesAvailable  False  {}NoCNIConfig  No file.",
            "network/cni-not-ready",
        ),
        (EXHAUSTED_TAINT, "unstall.io/AddressesAvailable  False  {}Exhausted  0 free.", EXHAUSTED),
        (DEADLOCK_TAINT, "unstall.io/DRADeadlocked  True  {}IdleDeadlock  1 stuck.", DEADLOCK),
    ],
)
def test_a_pasted_describe_of_the_node_is_read(taint, row, expected):
    events = f"LAST SEEN  TYPE     REASON            OBJECT   MESSAGE\n2m         Warning  FailedScheduling  pod/app  {UNNAMED}\n"
    for evidence in ([], [events]):
        found = finding(described(taint, row), *evidence)
        assert found.cause == expected
        assert row.rpartition("  ")[2] in " ".join(found.evidence)


@pytest.mark.parametrize(
    ("held", "expected"),
    [
        (marked(node(), "Exhausted"), [f"{EXHAUSTED} likely"]),
        (marked(node(), None, START_TAINT), [f"{UNINITIALIZED} likely"]),
        (marked(AFFECTED, "IdleDeadlock", DEADLOCK_TAINT), [f"{DEADLOCK} likely"]),
        (marked(node(), "Available"), []),
        (marked(node(), "FailedOpen"), []),
    ],
)
def test_a_node_that_is_the_target_reports_its_hold(held, expected):
    assert verdicts(held, target=Target(kind="Node", name="n1")) == expected
