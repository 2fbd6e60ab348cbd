"""Why a claim has no volume, and who holds one, from dumps and pastes."""

import pytest

from tests.builders import event, finding, node, pod, report, scheduled, thing, unscheduled
from unstall.causes.rules import claims as claim_rules
from unstall.model.target import Target
from unstall.sources.decode import to_generic

UNBOUND = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims."
LISTED = ("PersistentVolume", "PersistentVolumeClaim", "StorageClass")


def mounts(*claims):
    return {"volumes": [{"name": c, "persistentVolumeClaim": {"claimName": c}} for c in claims]}


def claim(name="data", phase="Pending", mode="ReadWriteOnce", **spec):
    spec |= {"accessModes": [mode], "resources": {"requests": {"storage": "5Gi"}}}
    return thing("PersistentVolumeClaim", name, spec=spec, status={"phase": phase})


def volume(name="disk", phase="Available", size="5Gi", **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": size}}
    return thing("PersistentVolume", name, namespace="", spec=spec, status={"phase": phase})


def storage_class(name, provisioner="disk.example.com", **fields):
    return thing("StorageClass", name, namespace="", provisioner=provisioner, **fields)


def said(reason, message, name="data"):
    return event(reason, message, 20, about=f"PersistentVolumeClaim/{name}") | {"type": "Warning"}


WAITS = unscheduled(UNBOUND, spec=mounts("data"))
OTHERS = {"namespace": "pay", "name": "ledger"}
BY_HAND = storage_class("local", "kubernetes.io/no-provisioner")


@pytest.mark.parametrize(
    ("evidence", "summary"),
    [
        ([claim("Data", "Bound")], "The PersistentVolumeClaim data does not exist, but Data does."),
        ([claim(phase="Bound") | {"metadata": {"name": "data", "namespace": "pay"}}], "The PersistentVolumeClaim data does not exist in shop, but does in pay."),
        ([claim(storageClassName="fast"), storage_class("gp3")], "StorageClass fast does not exist; the cluster has gp3."),
        ([claim()], "The claim data names no StorageClass, and the cluster has none at all."),
        ([claim(storageClassName="")], 'The claim data has storageClassName "", which turns provisioning off, and no volume without a class is free.'),
        ([claim(storageClassName="local"), BY_HAND], "StorageClass local has no provisioner, and no PersistentVolume of that class exists."),
        ([claim(storageClassName="local"), BY_HAND, volume(storageClassName="Local")], "No volume fits the claim data: disk has the class Local where the claim has the class local."),
        ([claim(storageClassName="m"), volume(phase="Bound", storageClassName="m", claimRef=OTHERS)], "No volume fits the claim data: disk is already bound to the claim pay/ledger."),
        ([claim(storageClassName="m"), volume("a", "Bound", storageClassName="m", claimRef=OTHERS), volume(size="1Gi", storageClassName="m")], "No volume fits the claim data: disk has 1Gi where the claim asks for 5Gi."),
        ([claim(volumeName="disk"), volume(claimRef=OTHERS)], "The claim data names the volume disk, which is kept for the claim pay/ledger."),
        ([claim(volumeName="gone")], "The claim data names the volume gone, which does not exist."),
        ([claim(storageClassName="gp3"), storage_class("gp3"), volume(size="1Gi", storageClassName="gp3"), said("ProvisioningFailed", 'failed to provision volume with StorageClass "gp3": rpc error: code = Internal desc = quota of disks exceeded')], "The provisioner disk.example.com of the class gp3 fails: quota of disks exceeded."),
    ],
)  # fmt: skip
def test_the_summary_says_why_no_volume_binds(evidence, summary):
    found = finding(WAITS, *evidence, covers=LISTED)
    assert (found.summary, found.confidence) == (summary, "certain")


def test_volumes_made_by_hand_need_no_class_object():
    missing = said("ProvisioningFailed", 'storageclass.storage.k8s.io "manual" not found')
    small = volume(size="1Gi", storageClassName="manual")
    found = finding(WAITS, claim(storageClassName="manual"), small, missing)
    assert ("disk has 1Gi" in found.summary, found.confidence) == (True, "likely")


NO_CLASS = said("ProvisioningFailed", 'storageclass.storage.k8s.io "manual" not found')
NO_DEFAULT = said(
    "FailedBinding", "no persistent volumes available for this claim and no storage class is set"
)


@pytest.mark.parametrize(
    ("evidence", "covers"),
    [
        ([claim(storageClassName="manual"), NO_CLASS], ()),
        ([claim(storageClassName="manual")], ("StorageClass",)),
        ([claim(), NO_DEFAULT], ()),
        ([claim(storageClassName="")], ()),
    ],
)
def test_a_class_is_not_surely_at_fault_while_the_volumes_are_unread(evidence, covers):
    found = finding(WAITS, *evidence, covers=covers)
    assert ("was read" in str(found.evidence), found.confidence) == (True, "likely")
    assert "was read" not in found.summary
    assert "kubectl get persistentvolumes" in [step.command for step in found.fix]
    found = finding(WAITS, *evidence, covers=LISTED)
    assert ("was read" in str(found.evidence), found.confidence) == (False, "certain")


def test_the_claims_event_is_believed_beside_volumes_of_which_none_is_meant():
    evidence = WAITS, claim(storageClassName="manual"), volume(storageClassName="gp3")
    assert finding(*evidence, NO_CLASS).confidence == "certain"
    assert finding(*evidence, covers=("StorageClass",)).confidence == "likely"
    assert finding(NO_CLASS["message"]).confidence == "likely"


def test_of_two_claims_the_one_that_only_waits_for_the_pod_is_passed_over():
    late = storage_class("late", volumeBindingMode="WaitForFirstConsumer")
    claims = claim("a", storageClassName="late"), claim("b", storageClassName="gone")
    found = finding(unscheduled(UNBOUND, spec=mounts("a", "b")), *claims, late, covers=LISTED)
    assert found.summary.startswith("StorageClass gone does not exist")


def test_a_missing_class_is_one_root_and_a_volume_that_is_too_small_is_not():
    def findings(*more):
        stuck = [unscheduled(UNBOUND, n, owner=f"StatefulSet/{n}", spec=mounts(f"of-{n[::-1]}")) for n in ("db", "mq")]  # fmt: skip
        claims = [claim(f"of-{n}", storageClassName="fast") for n in ("bd", "qm")]
        return len(report(*stuck, *claims, *more, covers=LISTED).findings)

    assert (findings(), findings(volume(size="1Gi", storageClassName="fast"))) == (1, 2)


def test_a_binding_that_timed_out_names_the_node_and_the_claim():
    message = 'running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded'
    stuck = unscheduled(message, spec=mounts("data"))
    stuck["status"]["nominatedNodeName"] = "w1"
    assert finding(stuck).summary == (
        "The scheduler chose w1 and gave up waiting: the provisioner has made no volume there for the claim data."
    )


TABLES = """\
$ kubectl get pv,pvc,sc
NAME                  CAPACITY   ACCESS MODES   RECLAIM POLICY   STATUS      CLAIM   STORAGECLASS   REASON   AGE
persistentvolume/pv1  10Gi       RWO            Retain           Available           manual                  5m

NAME                         STATUS    VOLUME   CAPACITY   ACCESS MODES   STORAGECLASS   AGE
persistentvolumeclaim/data   Pending                                      manual         4m
"""
MANIFEST = """\
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  storageClassName: manual
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 3Gi
"""


def test_tables_that_hide_what_a_claim_asks_for_say_what_the_volume_offers():
    assert "more than 10Gi, for another access mode than ReadWriteOnce" in finding(TABLES).summary


def test_a_quoted_manifest_fills_in_what_the_tables_hide():
    found = finding(f"My claim:\n```\n{MANIFEST}```\n```\n{TABLES}```\n")
    assert "pv1 offers ReadWriteOnce where the claim asks for ReadWriteMany" in found.summary


def test_a_described_volume_says_where_it_is_though_no_node_is_shown():
    described = (
        "Name:  disk\nStorageClass:  local\nStatus:  Available\nClaim:\nReclaim Policy:  Retain\n"
        "Node Affinity:\n  Required Terms:\n    Term 0:  kubernetes.io/hostname in [master]\nMessage:\n"
    )
    refusal = "0/2 nodes are available: 2 node(s) didn't find available persistent volumes to bind."
    stuck = unscheduled(refusal, spec=mounts("data"))
    found = finding(stuck, claim(storageClassName="local"), BY_HAND, described)
    assert (
        "volume disk to nodes with kubernetes.io/hostname=master, and no node there"
        in found.summary
    )


FIRST_CONSUMER = said("WaitForFirstConsumer", "waiting for first consumer to be created")


def test_a_claim_that_waits_for_a_pod_is_no_fault():
    assert report(claim(storageClassName="local"), BY_HAND, FIRST_CONSUMER).findings == ()


def test_a_pod_that_names_its_node_never_gets_a_volume_that_waits_for_the_scheduler():
    unbound = event("FailedMount", "error processing PVC shop/data: PVC is not bound", 20)
    found = finding(
        pod(spec=mounts("data")), unbound, claim(storageClassName="late"), FIRST_CONSUMER
    )
    assert found.summary.endswith("the pod's nodeName bypasses the scheduler.")


CONFLICT = 'Multi-Attach error for volume "disk" Volume is already used by pod(s) old'


@pytest.mark.parametrize(
    ("is_ready", "more", "command"),
    [
        (True, "", None),
        (False, " That node is not ready, so it cannot let go.", "kubectl taint node n2 node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"),
    ],
)  # fmt: skip
def test_the_holder_of_a_volume_is_named_with_its_node(is_ready, more, command):
    found = report(
        pod(spec=mounts("data")),
        scheduled(),
        event("FailedAttachVolume", CONFLICT, 590),
        pod("old", node="n2", ready_after=2, spec=mounts("data")),
        claim(phase="Bound", volumeName="disk"),
        node("n2", ready=is_ready),
    ).findings[-1]
    assert bool(found.blocked_by) is not is_ready
    assert (
        found.summary == f"The claim data is ReadWriteOnce, and pod old holds it on node n2.{more}"
    )
    assert next((step.command for step in found.fix if step.command), None) == command


def test_a_pasted_rollout_that_waits_for_its_own_volume_gets_the_patch():
    text = (
        "boards-59c6d8f7b4-6tkpw 1/1 Running 0 6d\nboards-7f8b5c64d9-xr4jn 0/1 ContainerCreating 0 11m\n\n"
        "Warning  FailedAttachVolume  11m  attachdetach-controller  "
        + CONFLICT.replace("old", "boards-59c6d8f7b4-6tkpw")
    )
    found = finding(text)
    assert "its own old pod" in found.summary
    assert found.fix[0].command.startswith("kubectl patch deployment/boards -p")


def test_kueues_workload_says_why_a_job_is_suspended():
    queued = {"labels": {"kueue.x-k8s.io/queue-name": "team-a"}}
    job = thing("Job", "train", metadata=queued, spec={"suspend": True})
    reason = {"type": "QuotaReserved", "status": "False", "message": "4 more needed"}
    held = thing(
        "Workload", "job-train-1", owner="batch/v1/Job/train", status={"conditions": [reason]}
    )
    found = finding(job, to_generic("Workload", "kueue.x-k8s.io", held))
    assert found.summary == "Kueue has not admitted job/train: 4 more needed."


@pytest.mark.parametrize(
    ("error", "summary"),
    [
        ("driver name disk.example.com not found in the list of registered CSI drivers", "The CSI driver disk.example.com is not registered on node w7."),
        ("hostPath type check failed: /srv/in is not a directory", "On node w7, the hostPath /srv/in is not a directory."),
    ],
)  # fmt: skip
def test_a_mount_that_the_node_is_not_set_up_for_names_the_node(error, summary):
    failed = event("FailedMount", f'MountVolume.SetUp failed for volume "data" : {error}', 5)
    assert finding(pod(node="w7"), failed).summary == summary


def test_a_namespaces_claims_are_listed_once_for_all_pods_that_lack_theirs(monkeypatch):
    joined, join = [], claim_rules.join_names
    monkeypatch.setattr(
        claim_rules, "join_names", lambda *given: joined.append(given) or join(*given)
    )
    stuck = [unscheduled(UNBOUND, f"db-{n}", spec=mounts(f"lost-{n}")) for n in range(20)]
    found = report(*stuck, *(claim(f"kept-{n}", "Bound") for n in range(6)), covers=LISTED).findings
    listed = "The namespace has the claims kept-0, kept-1, kept-2, kept-3, kept-4 and 1 more."
    assert [listed in each.evidence for each in found] == [True] * 20
    assert len(joined) == 1


WELL = pod("well", ready_after=2)
LAZY = storage_class("lazy", volumeBindingMode="WaitForFirstConsumer")


@pytest.mark.parametrize(
    ("evidence", "is_broken"),
    [
        ([claim(storageClassName="fast")], True),
        ([claim(phase="Lost", volumeName="gone")], True),
        ([claim(storageClassName="lazy"), LAZY, said("ProvisioningFailed", "no")], True),
        ([claim(storageClassName="lazy"), LAZY], False),
        ([claim(storageClassName="local"), BY_HAND, FIRST_CONSUMER], False),
        ([claim(storageClassName="fast") | thing("PersistentVolumeClaim", "new", age=3)], False),
    ],
)
def test_a_claim_that_no_pod_uses_is_judged_unless_it_is_idle_or_new(evidence, is_broken):
    findings = report(WELL, *evidence, covers=LISTED).findings
    assert [each.objects[0].name for each in findings] == ["data"] * is_broken


@pytest.mark.parametrize(
    "target", [Target(), Target(kind="PersistentVolumeClaim", name="data", namespace="shop")]
)
def test_a_claim_and_its_pods_are_one_finding(target):
    found = finding(WAITS, claim(storageClassName="fast"), NO_CLASS, covers=LISTED, target=target)
    assert [group.owner.kind for group in found.groups] == ["Pod"]


def test_a_quota_that_refuses_an_ephemeral_volume_s_claim():
    waits = (
        "0/1 nodes are available: waiting for ephemeral volume controller to create the "
        'persistentvolumeclaim "app-cache". not found'
    )
    refusal = (
        'ephemeral volume cache: create PVC app-cache: persistentvolumeclaims "app-cache" is '
        "forbidden: exceeded quota: disks, requested: requests.storage=9Gi, used: "
        "requests.storage=0, limited: requests.storage=5Gi"
    )
    pending = unscheduled(waits, spec={"volumes": [{"name": "cache", "ephemeral": {}}]})
    found = finding(pending, event("FailedBinding", refusal, 20))
    assert found.cause == "admission/quota-exceeded"
    assert found.summary.startswith("The ResourceQuota disks refuses the claim app-cache")
