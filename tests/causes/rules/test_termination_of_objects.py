"""Namespaces, claims, budgets and autoscalers in files, beside their healthy look-alikes."""

import json

import pytest

from tests.builders import (
    NAMESPACE,
    NOW,
    ago,
    condition,
    crashing,
    ended,
    finding,
    node,
    pod,
    report,
    thing,
    unscheduled,
    verdicts,
)
from tests.command import why
from unstall.model.kinds import KINDS
from unstall.model.target import Target

MOUNTS = {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]}
WEB = {"labels": {"app": "web"}}
NO_ROOM = "0/3 nodes are available: 3 Insufficient cpu."


def made(kind, name, **fields):
    row = KINDS[kind]
    fields.setdefault("namespace", NAMESPACE if row.namespaced else "")
    return thing(kind, name, **fields) | {
        "apiVersion": f"{row.group}/{row.versions[0]}".lstrip("/")
    }


def deleted(*finalizers, late=400, **more):
    return {"deletionTimestamp": ago(late), "finalizers": list(finalizers), **more}


def claim(late=400):
    metadata = deleted("kubernetes.io/pvc-protection", late=late)
    fields = {"spec": {"volumeName": "pv-1"}, "status": {"phase": "Bound"}}
    return made("PersistentVolumeClaim", "data", metadata=metadata, **fields)


def namespace(late=400, **said):
    conditions = [condition(f"Namespace{key}", True, late, message=m) for key, m in said.items()]
    status = {"phase": "Terminating", "conditions": conditions}
    return made("Namespace", NAMESPACE, metadata=deleted(late=late), status=status)


def deployment(name, ready, replicas=1):
    status = {"replicas": replicas, "updatedReplicas": replicas, "readyReplicas": ready}
    return thing("Deployment", name, spec={"replicas": replicas}, status=status)


def chain(*evidence, **options):
    """The causes, each of which must be held up by the one before it."""
    findings = report(*evidence, **options).findings
    assert [each.blocked_by for each in findings] == [(), *((each.id,) for each in findings[:-1])]
    return [each.cause.partition("/")[2] for each in findings]


def commands(found):
    return " ".join(step.command for step in found.fix)


def test_a_claim_in_use_warns_that_its_data_goes_with_the_pod():
    found = finding(claim(), pod(ready_after=2, spec=MOUNTS))
    assert "the pod app uses it" in found.summary
    assert "patch pv pv-1" in found.fix[0].command
    assert "delete pod" not in commands(found)


def test_a_pod_with_no_node_holds_no_claim():
    waiting = unscheduled('persistentvolumeclaim "data" is being deleted', spec=MOUNTS)
    assert chain(claim(), waiting, covers=["Pod"]) == ["finalizer", "pvc-unbound"]


def test_a_namespace_waits_for_its_claim_and_that_for_its_pod():
    held = deleted("example.com/hold", deletionGracePeriodSeconds=0)
    root, *rest = report(namespace(), claim(), pod(spec=MOUNTS, metadata=held)).findings
    by_cause = {each.cause.partition("/")[2]: each for each in rest}
    assert (root.cause, root.blocked_by) == ("termination/finalizer", ())
    assert by_cause["volume-in-use"].blocked_by == (root.id,)
    assert set(by_cause["namespace-stuck"].blocked_by) == {root.id, by_cause["volume-in-use"].id}


def test_a_deletion_that_waits_out_a_grace_period_is_not_stuck():
    leaving = pod(ready_after=2, spec=MOUNTS, metadata=deleted(late=-200))
    remaining = "Some resources are remaining: pods. has 1 resource instances"
    failure = (
        "Failed to delete all resource types, 1 remaining: unexpected items still remain in "
        "namespace: shop for gvr: /v1, Resource=pods"
    )
    going = namespace(ContentRemaining=remaining, DeletionContentFailure=failure)
    assert verdicts(going, claim(), leaving) == []
    assert verdicts(namespace(late=5), claim(late=5)) == []


@pytest.mark.parametrize(("late", "count"), [(120, 0), (900, 1)])
def test_a_load_balancer_is_given_time_and_forcing_it_leaks(late, count):
    metadata = deleted("service.kubernetes.io/load-balancer-cleanup", late=late)
    service = made("Service", "front", metadata=metadata, spec={"type": "LoadBalancer"})
    findings = report(service).findings
    assert ["still billed" in each.fix[-1].text for each in findings] == [True] * count


def test_a_deleted_volume_names_its_claim():
    spec = {"claimRef": {"namespace": NAMESPACE, "name": "data"}}
    metadata = deleted("kubernetes.io/pv-protection")
    volume = made(
        "PersistentVolume", "pv-1", metadata=metadata, spec=spec, status={"phase": "Bound"}
    )
    assert "the claim data in shop is bound to it" in finding(volume).summary


@pytest.mark.parametrize(
    ("finalizer", "labels", "controller", "is_linked"),
    [
        ("finalizer.keda.sh", {}, "keda-operator", True),
        ("example.com/x", {"app.kubernetes.io/managed-by": "keeper"}, "keeper", True),
        ("backup-operator.example.com/x", {}, "backup-operator", True),
        ("backups.example.com/x", {}, "backup-operator", False),
        ("example.com/cleanup", {}, "cleanup-controller", False),
    ],
)
def test_a_controller_is_linked_only_where_it_is_named(finalizer, labels, controller, is_linked):
    held = thing("ConfigMap", "x", metadata=deleted(finalizer, labels=labels))
    down = crashing(ended(137, "OOMKilled"), owner=f"Deployment/{controller}")
    findings = report(held, deployment(controller, 0), down).findings
    assert sorted(len(each.blocked_by) for each in findings) == [0, int(is_linked)]


def test_a_controller_that_is_scaled_to_zero_is_named():
    held = thing("ConfigMap", "x", metadata=deleted("finalizer.keda.sh"))
    found = finding(held, deployment("keda-operator", 0, replicas=0))
    assert found.summary.endswith("its controller deployment/keda-operator is scaled to zero.")
    assert "scale deployment/keda-operator --replicas=1" in commands(found)


def test_a_deleted_workload_is_judged_as_the_target():
    held = deployment("web", 1)
    held["metadata"] |= deleted("example.com/hold")
    found = finding(held, target=Target(kind="Deployment", name="web"))
    assert "holds the deleted deployment/web" in found.summary


def test_an_available_api_passes_as_the_target():
    status = {"conditions": [condition("Available", True, 400)]}
    evidence = [made("APIService", "v1.apps", status=status), deployment("web", 0)]
    answer = report(*evidence, target=Target(kind="APIService", name="v1.apps"))
    assert not answer.findings
    assert not any(each.needed for each in answer.unread)


def test_a_webhook_s_denial_is_quoted():
    failure = (
        "Failed to delete all resource types, 1 remaining: admission webhook "
        '"keep.example.com" denied the request: ledgers may not be deleted'
    )
    found = finding(namespace(DeletionContentFailure=failure))
    assert "keep.example.com refuses: ledgers may not be deleted" in found.summary


def budget(healthy, desired, expected, allowed=0, **spec):
    spec = {"selector": {"matchLabels": WEB["labels"]}, "minAvailable": desired, **spec}
    status = {"currentHealthy": healthy, "desiredHealthy": desired, "expectedPods": expected}
    status["disruptionsAllowed"] = allowed
    return made("PodDisruptionBudget", "web", spec=spec, status=status)


CORDONED = node() | {"spec": {"unschedulable": True}}
READY = pod("web-0", ready_after=2, metadata=WEB)
PENDING = unscheduled(NO_ROOM, "web-1", metadata=WEB)


@pytest.mark.parametrize(
    "leaving",
    [
        CORDONED,
        node(taints=["karpenter.sh/disrupted"]),
        node(taints=["ToBeDeletedByClusterAutoscaler"]),
    ],
)
def test_a_drain_is_held_up_by_the_pending_replica(leaving):
    assert chain(leaving, budget(1, 1, 2), READY, PENDING) == [
        "insufficient-resources",
        "drain-blocked",
    ]


@pytest.mark.parametrize(
    "evidence",
    [
        [node(), budget(1, 1, 1), READY],
        [node(taints=["DeletionCandidateOfClusterAutoscaler"]), budget(1, 1, 1), READY],
        [CORDONED, budget(2, 1, 2, allowed=1), READY],
        [CORDONED, budget(1, 1, 2), READY, pod("web-1", age=5, node="n2", metadata=WEB)],
        [CORDONED, budget(1, 1, 1), pod(ready_after=2, metadata=WEB, owner="DaemonSet/agent")],
        [CORDONED, budget(1, 1, 1, selector=None), READY],
    ],
    ids=["no drain", "only a candidate", "allowed", "replacement starts", "daemon", "no selector"],
)
def test_a_budget_that_holds_up_no_drain(evidence):
    assert verdicts(*evidence) == []


@pytest.mark.parametrize(("policy", "blocks"), [("IfHealthyBudget", True), ("AlwaysAllow", False)])
def test_a_crashing_pod_blocks_its_own_eviction(policy, blocks):
    strict = budget(0, 1, 2, unhealthyPodEvictionPolicy=policy)
    findings = report(CORDONED, strict, crashing(ended(1), metadata=WEB)).findings
    assert ["AlwaysAllow" in commands(each) for each in findings[1:]] == [True] * blocks


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("", "can never allow an eviction from the cordoned node n1"),
        ("db-1   0/1     Pending   0          9m    <none>     <none>\n", "db-1 is Pending"),
    ],
)
def test_tables_tie_a_budget_to_the_pods_of_its_name(more, said):
    transcript = (
        "$ kubectl get nodes\n"
        "NAME   STATUS                     ROLES    AGE   VERSION\n"
        "n1     Ready,SchedulingDisabled   <none>   9d    v1.34.3\n"
        "$ kubectl get pdb\n"
        "NAME     MIN AVAILABLE   MAX UNAVAILABLE   ALLOWED DISRUPTIONS   AGE\n"
        "db-pdb   1               N/A               0                     9d\n"
        "$ kubectl get pods -o wide\n"
        "NAME   READY   STATUS    RESTARTS   AGE   IP         NODE\n"
        f"db-0   1/1     Running   0          9d    10.1.0.9   n1\n{more}"
    )
    (found,) = (f for f in report(transcript).findings if f.cause == "termination/drain-blocked")
    assert said in found.summary
    assert found.confidence == "likely"


def scaler(reason, message="", age=400):
    active = condition("ScalingActive", False, age, reason=reason, message=message)
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 3}
    return made("HorizontalPodAutoscaler", "web", spec=spec, status={"conditions": [active]})


NO_SAMPLES = "unable to get metrics for resource cpu: no metrics returned from resource metrics API"


@pytest.mark.parametrize(
    ("reason", "message", "said"),
    [
        (
            "FailedGetResourceMetric",
            "failed to get cpu utilization: missing request for cpu in container log of Pod web-0",
            "the container log of deployment/web has no cpu request",
        ),
        (
            "FailedGetPodsMetric",
            "unable to get metric hits: unable to fetch metrics from custom metrics API: the "
            "server could not find the metric hits for pods",
            "custom.metrics.k8s.io has no metric hits ",
        ),
        (
            "FailedGetExternalMetric",
            "unable to get external metric shop/depth/nil: no metrics returned from external "
            "metrics API",
            "external.metrics.k8s.io has no metric depth ",
        ),
        (
            "FailedGetObjectMetric",
            "unable to get metric hits: no custom metrics API (custom.metrics.k8s.io) registered",
            "has no metrics adapter",
        ),
        ("FailedGetResourceMetric", NO_SAMPLES, "metrics-server has no samples"),
        ("AmbiguousSelector", "pods are controlled by multiple HPAs", "controlled by multiple"),
    ],
)
def test_an_autoscaler_says_what_its_metric_lacks(reason, message, said):
    assert said in finding(scaler(reason, message), deployment("web", 1), READY).summary


def test_an_autoscaler_is_held_up_by_its_failing_pods():
    down = [deployment("web", 0), crashing(ended(137, "OOMKilled"), owner="Deployment/web")]
    blind = scaler("FailedGetResourceMetric", NO_SAMPLES)
    assert chain(blind, *down) == ["oom-killed", "hpa-no-metric"]


@pytest.mark.parametrize(
    "resting",
    [
        scaler("ScalingDisabled"),
        scaler("FailedGetResourceMetric", NO_SAMPLES, age=70),
        scaler("FailedGetResourceMetric", "missing request for cpu", age=5),
    ],
)
def test_an_autoscaler_that_rests_or_is_new(resting):
    assert verdicts(resting, deployment("web", 1), READY) == []


@pytest.mark.parametrize(
    ("age", "expected"), [("50s", []), ("9m", ["termination/hpa-no-metric likely"])]
)
def test_a_table_s_unknown_metric_counts_once_the_autoscaler_is_not_new(age, expected):
    table = (
        "NAME   REFERENCE        TARGETS              MINPODS   MAXPODS   REPLICAS   AGE\n"
        f"web    Deployment/web   cpu: <unknown>/50%   1         3         1          {age}\n"
    )
    assert verdicts(table) == expected


def test_a_support_bundle_shows_a_namespace_and_a_drain(tmp_path):
    left = namespace(
        ContentRemaining="Some resources are remaining: kafkatopics.kafka.strimzi.io has 1 "
        "resource instances",
        FinalizersRemaining="Some content in the namespace has finalizers remaining: "
        "strimzi.io/topic-operator in 1 resource instances",
    )
    for name, item in {
        "namespaces.json": left,
        "nodes.json": CORDONED,
        "pods/shop.json": READY,
        "pod-disruption-budgets/shop.json": budget(1, 1, 1),
    }.items():
        path = tmp_path / "cluster-resources" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        head = {"apiVersion": item["apiVersion"], "kind": f"{item['kind']}List"}
        path.write_text(json.dumps({**head, "items": [item]}))
    findings = why("-f", tmp_path, "--now", NOW.isoformat()).json["findings"]
    said = {each["cause"]: each["summary"] for each in findings}
    assert said.keys() == {"termination/finalizer", "termination/drain-blocked"}
    assert "kafkatopics.kafka.strimzi.io in it: Strimzi's" in said["termination/finalizer"]


@pytest.mark.parametrize(("late", "count"), [(40, 0), (400, 1)])
def test_a_cloud_s_finalizer_gets_its_time_even_if_its_object_is_unread(late, count):
    left = "Some content in the namespace has finalizers remaining: elbv2.k8s.aws/resources in 1 resource instances"
    assert len(report(namespace(late, FinalizersRemaining=left)).findings) == count


def test_each_finalizer_s_patch_names_it_and_not_its_place():
    held = made("ConfigMap", "x", metadata=deleted("a.example/one", "b.example/two"))
    patches = [
        c
        for f in report(held, namespace()).findings
        for c in commands(f).split("\n")
        if " patch " in c
    ]
    assert len(patches) == 2
    assert not any("/finalizers/" in each for each in patches)
