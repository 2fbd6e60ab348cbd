import pytest

from tests.builders import ago, event, finding, node, pod, report, scheduled, thing, verdicts
from unstall.model.node import DraStacks, KubeletEvidence

DEADLOCK = "devices/dra-idle-deadlock"
WANTS = {"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]}
ALLOCATION = {"allocation": {"devices": {"results": [{"driver": "gpu.example", "device": "d0"}]}}}
HUNG = [pod(spec=WANTS), scheduled(), thing("ResourceClaim", "gpu", status=ALLOCATION)]
UNREGISTERED = "Failed to prepare dynamic resources: DRA driver gpu.example is not registered"


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ([node(version="v1.34.0")], f"{DEADLOCK} likely"),
        ([node(version="v1.34.1-eks-113cf36")], f"{DEADLOCK} likely"),
        ([node(version="v1.34.2")], "unknown possible"),
        ([node(version="v1.34.10")], "unknown possible"),
        ([node(version="v1.33.1")], "unknown possible"),
        ([node(version="v1.34.0", age=900)], "unknown possible"),  # never idle for 30 minutes
        ([], "unknown possible"),
        ([node(version="v1.34.0"), KubeletEvidence("n1", DraStacks(1, 1))], f"{DEADLOCK} certain"),
        ([node(version="v1.34.0"), KubeletEvidence("n1", DraStacks(0, 0))], "unknown possible"),
    ],
)
def test_silence_after_allocation_is_the_deadlock_only_on_an_affected_kubelet(evidence, expected):
    assert verdicts(*HUNG, *evidence) == [expected]


def test_a_pod_without_a_claim_is_not_affected():
    assert verdicts(pod(), scheduled(), node(version="v1.34.0")) == ["unknown possible"]


def test_the_advice_warns_against_restarting_the_driver():
    found = finding(*HUNG, node(version="v1.34.0"))
    assert any(s.when == "avoid" and "restart the DRA driver" in s.text for s in found.fix)


def test_an_unregistered_driver_is_the_deadlock_only_beside_a_pod_that_hangs_on_it():
    later = [
        pod("later", spec=WANTS),
        event("FailedPrepareDynamicResources", UNREGISTERED, 5, about="Pod/later"),
    ]
    assert finding(*later, node(version="v1.34.0")).cause == "devices/dra-driver-not-registered"
    assert finding(*later, *HUNG, node(version="v1.34.0")).cause == DEADLOCK


def test_a_deletion_hangs_on_it_too():
    deleted = pod(spec=WANTS, ready_after=2, metadata={"deletionTimestamp": ago(90)})
    assert finding(deleted, node(version="v1.34.0")).cause == DEADLOCK


def test_the_dump_shows_it_before_any_pod_does():
    found = finding(pod(ready_after=2), node(), KubeletEvidence("n1", DraStacks(1, 0)))
    assert (found.cause, found.confidence, found.objects[0].kind) == (DEADLOCK, "certain", "Node")


def test_a_dump_that_names_no_node_may_be_another_nodes():
    dump = [node("n2", version="v1.34.0"), KubeletEvidence("", DraStacks(1, 1))]
    assert verdicts(*HUNG, node(version="v1.34.0"), *dump) == [f"{DEADLOCK} likely"]
    findings = report(*HUNG, node(version="v1.34.2"), *dump).findings
    assert [(f.cause, f.objects[0].kind) for f in findings] == [
        (DEADLOCK, "Node"),
        ("unknown", "Pod"),
    ]


def test_a_version_is_said_to_have_the_bug_only_if_it_is_known_to():
    found = finding(*HUNG, node(version="v1.34.2"), KubeletEvidence("n1", DraStacks(1, 1)))
    assert found.cause == DEADLOCK
    assert "has this bug" not in " ".join(found.evidence)
