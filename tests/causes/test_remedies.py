"""Findings name their remedy, and take its conditions as evidence."""

import pytest

from tests.builders import (
    NETWORK,
    event,
    finding,
    node,
    pod,
    report,
    snapshot,
    thing,
    verdicts,
    waiting,
)
from tests.causes.rules.test_dra import ALLOCATION, DEADLOCK, HUNG, WANTS
from tests.marked_nodes import CANARY, advice, marked
from unstall.model.node import DraStacks, KubeletConfig, KubeletEvidence, Throttling
from unstall.model.pod import Pod
from unstall.model.remedies import KEEP_QUOTA
from unstall.model.target import Target
from unstall.profiles.starts import starts_of

AWS = 'plugin type="aws-cni" failed (add): add cmd: failed to assign an IP address to container'
HOST_LOCAL = "no IP addresses available in range set: 10.8.3.1-10.8.3.14"
WHEREABOUTS = "error at storage engine: Could not allocate IP in range: ip: 10.9.0.1 / - 10.9.0.14"
LOCK = "error at storage engine: time limit exceeded while waiting to become leader"
AFFECTED = node(version="v1.34.0")
FINE = pod("fine", ready_after=2)


def failing(error):
    return pod(), event("FailedCreatePodSandBox", NETWORK + error, 5, since=500, count=30)


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (AWS, "gate"),
        (HOST_LOCAL, "gate"),
        ("cni plugin not initialized", "gate"),
        (f'plugin type="flannel" failed (add): {HOST_LOCAL}', "gate"),
        (f'plugin type="calico" failed (add): {HOST_LOCAL}', "gate"),
        (f'plugin type="antrea" failed (add): {HOST_LOCAL}', None),
        ('plugin type="ovn-k8s-cni-overlay" failed (add): failed to send CNI request: EOF', None),
        ('plugin type="multus-shim" failed (add): failed to send CNI request: EOF', "gate"),
        (WHEREABOUTS, None),
        ("unable to connect to Cilium daemon", None),
        ('plugin type="calico" failed (add): no IPs available in pools', None),
        (LOCK, "ipam"),
    ],
)
def test_a_remedy_is_named_only_where_it_applies(error, remedy):
    found = finding(*failing(error), node())
    assert found.remedy == remedy
    assert ("gate.enabled" in advice(found)) == (remedy == "gate")


@pytest.mark.parametrize(
    ("error", "beyond"),
    [
        ("cni plugin not initialized", node(taints=["node.cilium.io/agent-not-ready"])),
        (HOST_LOCAL, node(labels={"kubernetes.io/os": "windows"})),
        ("no IPs available in pools", marked(node(), "NotCounted")),
    ],
)
def test_the_node_may_show_that_the_gate_cannot_help(error, beyond):
    found = finding(*failing(error), beyond)
    assert (found.remedy, "gate" in advice(found)) == (None, False)


@pytest.mark.parametrize(
    ("error", "reason", "quoted"),
    [
        (AWS, "Exhausted", True),
        (AWS, "FailedOpen", True),
        (AWS, "Available", False),
        (WHEREABOUTS, "Exhausted", False),
    ],
)
def test_the_gate_s_condition_adds_to_a_sandbox_error(error, reason, quoted):
    found = finding(*failing(error), marked(node(), reason))
    assert ("AddressesAvailable" in " ".join(found.evidence)) == quoted
    assert "gate.enabled" not in advice(found)


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ([marked(AFFECTED, "IdleDeadlock")], f"{DEADLOCK} certain"),
        ([marked(AFFECTED, "NoDeadlock")], f"{DEADLOCK} likely"),
        ([marked(AFFECTED, "IdleDeadlock", age=2000)], f"{DEADLOCK} likely"),  # Ready since
        ([marked(node(version="v1.34.2"), "IdleDeadlock")], "unknown possible"),
        (
            [marked(AFFECTED, "IdleDeadlock"), KubeletEvidence("n1", DraStacks(0, 0))],
            "unknown possible",
        ),
    ],
)
def test_the_deadlock_s_condition_confirms_and_never_rules_out(evidence, expected):
    assert verdicts(*HUNG, *evidence) == [expected]


def test_a_deadlocked_node_is_no_finding_about_other_pods():
    evidence = [FINE, pod(), marked(AFFECTED, "IdleDeadlock")]
    assert verdicts(*evidence) == [f"{DEADLOCK} likely", "unknown possible"]
    assert verdicts(*evidence, target=Target(kind="Pod", name="fine")) == []


@pytest.mark.parametrize("reason", [None, "IdleDeadlock"])
def test_the_upgrade_comes_before_the_dra_remedy(reason):
    found = finding(*HUNG, marked(AFFECTED, reason))
    assert advice(found, "lasting").startswith("Upgrade the kubelet to 1.34.2")
    assert found.remedy == "dra"
    assert ("dra.enabled" in advice(found)) == ("--deep" in advice(found)) == (not reason)
    assert ("DRADriverUnprotected" if reason else "`dra.drivers`") in advice(found)


def test_a_canary_counts_only_if_it_hangs_or_is_asked_about():
    broken = pod("canary", state=waiting("ImagePullBackOff"), metadata=CANARY)
    job = thing("Job", "other", metadata=CANARY, spec={}, status={})
    refused = event("FailedCreate", "pods is forbidden: exceeded quota: q", 5, about="Job/other")
    answer = report(FINE, broken, job, refused, AFFECTED)
    assert (answer.findings, answer.pods) == ((), {"ready": 1})
    assert len(starts_of(snapshot(FINE, broken), Target(), slow=30)) == 1
    assert (
        verdicts(FINE, broken, target=Target(kind="Pod", name="canary")) == verdicts(broken) != []
    )
    hung = [pod(spec=WANTS, metadata=CANARY), thing("ResourceClaim", "gpu", status=ALLOCATION)]
    found = finding(FINE, *hung, AFFECTED)
    assert (found.cause, ".enabled" in advice(found)) == (DEADLOCK, False)


def throttled(reason, *, config=KubeletConfig("static"), cpu="2", **options):  # noqa: B008
    limits = {"resources": {"limits": {"cpu": cpu, "memory": "1Gi"}}}
    pinned = pod(ready_after=2, container=limits, status={"qosClass": "Guaranteed"}, **options)
    counters = (Throttling("shop", "app", "", 1000, 500),)
    kubelet = KubeletEvidence("n1", config=config, throttling=counters)
    return finding(pinned, marked(node(version="v1.32.3"), reason), kubelet)


def test_the_cpu_remedy_comes_after_the_upgrade():
    lasting = advice(throttled(None), "lasting")
    assert lasting.index("1.33") < lasting.index("cpu.enabled")


@pytest.mark.parametrize(
    ("reason", "opts_out", "confidence", "says"),
    [
        ("Lifted", "", "possible", "Read the counters again"),
        ("Lifted", "false", "possible", "Read the counters again"),
        ("Lifted", "true", "likely", "remove the annotation"),
        ("CannotLift", "", "likely", "is not lifting"),
    ],
)
def test_the_quotas_condition_weighs_the_counters(reason, opts_out, confidence, says):
    found = throttled(reason, config=None, metadata={"annotations": {KEEP_QUOTA: opts_out}})
    assert (found.cause, found.confidence) == ("runtime/cpu-throttled-exclusive", confidence)
    assert (found.remedy, says in advice(found), ".enabled" in advice(found)) == (
        "cpu",
        True,
        False,
    )


def test_a_fractional_pod_keeps_its_limit_under_the_remedy():
    found = throttled("Lifted", cpu="1500m")
    assert (found.cause, found.confidence, found.remedy) == (
        "runtime/cpu-throttled-limit",
        "likely",
        None,
    )


def test_a_describe_shows_the_opt_out():
    text = f"Name:  app\nNamespace:  shop\nNode:  n1\nAnnotations:  {KEEP_QUOTA}: true\nStatus:  Running\n"
    (read,) = snapshot(text).every(Pod)
    assert read.metadata.annotations.keep_cpu_quota == "true"
