from datetime import timedelta

import pytest

from tests.builders import (
    IMAGE,
    NOW,
    ago,
    condition,
    crashing,
    ended,
    event,
    pod,
    report,
    running,
    snapshot,
    thing,
    unscheduled,
    waiting,
)
from unstall.analysis.cluster import ClusterView
from unstall.causes import rollout_status
from unstall.causes.rollout_status import is_unrecoverable
from unstall.model.pod import Pod
from unstall.model.target import Target


def assess(kind, *evidence):
    return rollout_status.assess(
        ClusterView(snapshot(*evidence, covers=["Pod"]), 30), Target(kind=kind, name="web")
    )


def controller(kind, *, generation=1, spec=None, revision="2", **status):
    metadata = {
        "generation": generation,
        "annotations": {"deployment.kubernetes.io/revision": revision},
    }
    return thing(
        kind,
        "web",
        metadata=metadata,
        spec={"replicas": 2, **(spec or {})},
        status={"observedGeneration": 1, **status},
    )


FULL = {"replicas": 2, "updatedReplicas": 2, "availableReplicas": 2, "readyReplicas": 2}


@pytest.mark.parametrize(
    ("workload", "done"),
    [
        (controller("Deployment", **FULL), True),
        (controller("Deployment", generation=2, **FULL), False),
        (controller("Deployment", **FULL | {"replicas": 3}), False),
        (controller("Deployment", **FULL | {"availableReplicas": 1}), False),
        (controller("Deployment", spec={"replicas": 0}), True),
        (controller("StatefulSet", spec={"replicas": 1}, **FULL), False),
        (controller("StatefulSet", **FULL | {"updatedReplicas": 1}), False),
        (
            controller(
                "StatefulSet",
                spec={"updateStrategy": {"rollingUpdate": {"partition": 1}}},
                **FULL | {"updatedReplicas": 1},
            ),
            True,
        ),
        (
            controller(
                "DaemonSet", desiredNumberScheduled=2, updatedNumberScheduled=1, numberAvailable=2
            ),
            False,
        ),
        (
            controller(
                "DaemonSet", desiredNumberScheduled=2, updatedNumberScheduled=2, numberAvailable=2
            ),
            True,
        ),
    ],
)
def test_a_rollout_is_over_when_kubectl_would_say_so(workload, done):
    assert assess(workload["kind"], workload).status.done is done


def test_the_pods_of_an_earlier_revision_are_left_out():
    sets = [
        thing(
            "ReplicaSet",
            f"web-{n}",
            owner="Deployment/web",
            metadata={"annotations": {"deployment.kubernetes.io/revision": n}},
        )
        for n in "12"
    ]
    pods = [pod(f"pod-{n}", owner=f"ReplicaSet/web-{n}") for n in "12"]
    found = assess("Deployment", controller("Deployment"), *sets, *pods)
    assert [each.name for each in found.snapshot.every(Pod)] == ["pod-2"]


def test_a_deleted_target_has_failed():
    assert assess("Deployment").status.failed


@pytest.mark.parametrize(
    ("evidence", "target", "done", "failed"),
    [
        ([pod(ready_after=2)], Target(), True, False),
        ([pod(status={"phase": "Failed"})], Target(), False, True),
        (
            [pod(status={"phase": "Failed"}, owner="Job/j"), thing("Job", "j")],
            Target(),
            False,
            False,
        ),
        (
            [
                pod(status={"phase": "Failed"}, owner="Job/j"),
                thing("Job", "j", status={"conditions": [condition("Failed", True, 5)]}),
            ],
            Target(),
            False,
            True,
        ),
        (
            [pod(ready_after=2, metadata={"deletionTimestamp": ago(-20)})],
            Target(kind="Pod", name="app"),
            False,
            False,
        ),
    ],
)
def test_a_pod_that_has_failed_or_is_leaving_is_not_ready(evidence, target, done, failed):
    status = rollout_status.assess(
        ClusterView(snapshot(*evidence, covers=["Pod"]), 30), target
    ).status
    assert (status.done, status.failed) == (done, failed)


POD_SECURITY = (
    'Error creating: pods "web-1" is forbidden: violates PodSecurity "baseline:latest": privileged'
)


def pull_error(error):
    return [
        pod(state=waiting("ErrImagePull")),
        event("Failed", f'Failed to pull image "{IMAGE}": {error}', 5),
    ]


@pytest.mark.parametrize(
    ("evidence", "hopeless"),
    [
        (
            pull_error(
                f"rpc error: code = NotFound desc = failed to resolve reference: {IMAGE}: not found"
            ),
            True,
        ),
        (pull_error("manifest unknown"), True),
        (pull_error("429 Too Many Requests"), False),
        (pull_error("401 Unauthorized"), False),  # a pull secret may be on its way
        ([crashing(ended(137, "OOMKilled"))], True),
        ([pod(state=running(3), last=ended(137, "OOMKilled"), restarts=2)], False),
        (
            [
                pod(
                    state=waiting(
                        "ErrImagePull", 'Failed to pull image "earlier:1": manifest unknown'
                    )
                )
            ],
            False,
        ),
        ([event("FailedCreate", POD_SECURITY, 5, about="ReplicaSet/web")], True),
        ([event("FailedCreate", POD_SECURITY, 500, about="ReplicaSet/web")], False),
        ([crashing(ended(1))], False),
        ([pod(state=waiting("CreateContainerConfigError", 'secret "db" not found'))], False),
        ([unscheduled("0/3 nodes are available: 3 Insufficient cpu.")], False),
    ],
)
def test_only_a_fault_in_the_spec_is_hopeless(evidence, hopeless):
    (finding,) = report(*evidence).findings
    assert (
        is_unrecoverable(finding, snapshot(*evidence), since=NOW - timedelta(seconds=60))
        is hopeless
    )


SHOP = {"labels": {"release": "shop"}}


def job(name="migrate", *, ending=None, age=900, metadata=SHOP, spec=None, owner=None, **status):
    conditions = [condition(ending, True, age - 20)] if ending else []
    fields = {"spec": spec or {}, "status": {"conditions": conditions, **status}}
    return thing("Job", name, age=age, metadata=metadata, owner=owner, **fields)


def failed_pod(owner, *, age=600):
    return pod("dead", age=age, owner=owner, metadata=SHOP, status={"phase": "Failed"})


def worker(age, owner="Job/migrate"):
    return pod("worker", age=age, ready_after=1, owner=owner, metadata=SHOP)


def restarted(running_for, **options):
    last = ended(1, age=running_for + 20)
    return pod("again", state=running(running_for), last=last, restarts=3, ready_after=1, **options)


LATE = condition("Progressing", False, 5, reason="ProgressDeadlineExceeded")


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        ([], "ready"),
        ([job(ending="Failed"), failed_pod("Job/migrate")], "failed"),
        ([job(ending="Failed")], "failed"),
        ([job(ending="FailureTarget"), worker(30)], "failed"),
        ([job(ending="Failed", metadata={}, spec={"template": {"metadata": SHOP}})], "failed"),
        ([job(ending="Failed", metadata={})], "ready"),
        ([job(ending="Failed", metadata=SHOP | {"deletionTimestamp": ago(1)})], "ready"),
        ([job("migrate-1", ending="Failed"), job("migrate-2", ending="Complete", age=60)], "ready"),
        ([job("migrate-1", ending="Complete"), job("migrate-2", ending="Failed", age=60)], "failed"),
        ([job("migrate-1", ending="Failed"), job("migrate-2", age=1)], "waiting"),
        ([job(ending="Failed"), job("smoke", ending="Complete", age=60)], "failed"),
        ([job("a", ending="Failed", owner="CronJob/c"), job("b", ending="Complete", age=60, owner="CronJob/c")], "ready"),
        ([job(failed=1), failed_pod("Job/migrate")], "waiting"),
        ([job(failed=1), worker(3)], "waiting"),
        ([job(failed=1), worker(800)], "ready"),
        ([job(), worker(3)], "ready"),
        ([job(spec={"suspend": True})], "ready"),
        ([failed_pod("ReplicaSet/web-1")], "ready"),
        ([failed_pod("Workflow/load")], "failed"),
        ([failed_pod("Workflow/load", age=5)], "waiting"),
        ([failed_pod("CloneSet/api"), worker(30, "CloneSet/api")], "ready"),
        ([job(), thing("Deployment", "z", metadata=SHOP, status={"conditions": [LATE]})], "failed"),
        ([restarted(1, metadata=SHOP)], "waiting"),
        ([restarted(300, metadata=SHOP)], "ready"),
    ],
)  # fmt: skip
def test_what_a_selector_picks_beside_a_ready_pod(evidence, expected):
    view = ClusterView(snapshot(pod(ready_after=2, metadata=SHOP), *evidence, covers=["Pod"]), 30)
    status = rollout_status.assess(view, Target(selector="release=shop")).status
    assert ("ready" if status.done else "failed" if status.failed else "waiting") == expected


@pytest.mark.parametrize(("running_for", "done"), [(1, False), (300, True)])
def test_a_workload_is_not_ready_between_two_crashes(running_for, done):
    again = restarted(running_for, owner="StatefulSet/web")
    assert assess("StatefulSet", controller("StatefulSet", **FULL), again).status.done is done
