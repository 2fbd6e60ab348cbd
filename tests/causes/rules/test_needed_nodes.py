"""A dead node is one root, above whatever waits only for it."""

import pytest

from tests.builders import ago, condition, event, node, pod, report, scheduled, unscheduled
from tests.causes.rules.test_claims import claim, mounts, volume
from tests.causes.rules.test_providers import attachment

TAINT = "node.kubernetes.io/unreachable"
REFUSED = f"0/2 nodes are available: 1 node(s) had untolerated taint {{{TAINT}: }}, 1 "
LISTED = ("Node", "Pod")


def dead(*taints):
    made = node("n2", taints=[TAINT, *taints], labels={"host": "n2"})
    silent = condition("Ready", "Unknown", 500, message="Kubelet stopped posting node status.")
    made["status"]["conditions"] = [silent]
    return made


def cpus(count):
    return {"resources": {"requests": {"cpu": str(count)}}}


def tree(*evidence):
    """Each finding's cause, with those of its blockers."""
    findings = report(node(), *evidence, covers=LISTED).findings
    causes = {each.id: each.cause for each in findings}
    return [(each.cause, *(causes[id_] for id_ in each.blocked_by)) for each in findings]


DEAD, FULL = "node/not-ready", "scheduling/insufficient-resources"


def test_its_pods_are_one_finding_whatever_their_statuses_say():
    leaving = pod("b", node="n2", ready_after=2, metadata={"deletionTimestamp": ago(100)})
    pods = pod("a", node="n2", ready_after=2), leaving, pod("c", node="n2"), pod(ready_after=2)
    (found,) = report(node(), dead(), *pods).findings
    assert sorted(ref.name for ref in found.objects) == ["a", "b", "c", "n2"]


@pytest.mark.parametrize(
    ("count", "taints", "is_linked"), [(3, [], True), (64, [], False), (3, ["batch"], False)]
)
def test_a_pod_with_no_room_waits_for_it_only_if_it_would_fit_there(count, taints, is_linked):
    waits = unscheduled(f"{REFUSED}Insufficient cpu.", container=cpus(count))
    found = tree(dead(*taints), waits, pod("big", ready_after=2, container=cpus(3)))
    assert found == ([(DEAD,), (FULL, DEAD)] if is_linked else [(FULL,)])


@pytest.mark.parametrize(("owner", "is_linked"), [("Job/etl", True), ("Job/other", False)])
def test_only_its_own_old_pod_is_taken_to_make_room_there(owner, is_linked):
    waits = unscheduled(f"{REFUSED}Insufficient cpu.", container=cpus(3), owner="Job/etl")
    options = {"ready_after": 2, "container": cpus(3)}
    old = pod("old", node="n2", owner=owner, metadata={"deletionTimestamp": ago(100)}, **options)
    assert ((FULL, DEAD) in tree(dead(), waits, old, pod("big", **options))) is is_linked


def test_a_local_volume_leads_to_it():
    term = {"matchExpressions": [{"key": "host", "operator": "In", "values": ["n2"]}]}
    local = volume(phase="Bound", nodeAffinity={"required": {"nodeSelectorTerms": [term]}})
    waits = unscheduled(f"{REFUSED}node(s) had volume node affinity conflict.", spec=mounts("data"))
    found = tree(dead(), waits, local, claim(phase="Bound", volumeName="disk"))
    assert found == [(DEAD,), ("volumes/zone-conflict", DEAD)]


ATTACHMENTS = """\
NAME    ATTACHER           PV     NODE   ATTACHED   AGE
csi-1   disk.example.com   disk   n2     true       9d
"""


@pytest.mark.parametrize("attached", [attachment("n2"), ATTACHMENTS])
@pytest.mark.parametrize("is_dead", [True, False])
def test_a_volume_that_is_still_attached_there_leads_to_it(is_dead, attached):
    held = 'Multi-Attach error for volume "disk" Volume is already exclusively attached to one node'
    waits = pod(spec=mounts("data")), scheduled(), event("FailedAttachVolume", held, 590)
    found = tree(dead() if is_dead else node("n2"), *waits, attached)
    assert found[-1] == ("volumes/multi-attach", *[DEAD] * is_dead)


def test_a_device_that_it_never_offered_does_not_lead_to_it():
    wants = {"resources": {"limits": {"acme.io/fpga": "1"}}}
    waits = unscheduled(f"{REFUSED}Insufficient acme.io/fpga.", container=wants)
    assert tree(dead(), waits) == [("devices/not-advertised",)]
