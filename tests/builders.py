"""Builds evidence as the API would print it, around a fixed moment, and explains it."""

import re
from datetime import UTC, datetime, timedelta

from unstall.app.explain import explain
from unstall.model.kinds import KINDS
from unstall.model.snapshot import Coverage
from unstall.sources.decode import from_builtins, to_generic
from unstall.sources.paste import read_text
from unstall.sources.snapshot_builder import SnapshotBuilder

NOW = datetime(2026, 3, 2, 12, 0, tzinfo=UTC)
NAMESPACE = "shop"
IMAGE = "registry.example/shop/app:1"
SANDBOX = "Failed to create pod sandbox: rpc error: code = Unknown desc = "
NETWORK = SANDBOX + 'failed to setup network for sandbox "0a1b": '
CREATING = {"waiting": {"reason": "ContainerCreating"}}


def ago(seconds):
    return (NOW - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def reference(owner, controller=True):
    """An owner reference, from KIND/NAME or, for a custom resource, GROUP/VERSION/KIND/NAME."""
    api_version, kind, name = re.fullmatch(r"(?:([a-z.]+/v\w+)/)?(\w+)/(.*)", owner).groups()
    version = {"apiVersion": api_version} if api_version else {}
    return {**version, "kind": kind, "name": name, "controller": controller}


def thing(kind, name, *, age=600, namespace=NAMESPACE, owner=None, metadata=None, **fields):
    versions = {
        "apps/v1": ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"),
        "networking.k8s.io/v1": ("Ingress", "IngressClass"),
        "gateway.networking.k8s.io/v1": ("HTTPRoute", "Gateway", "GatewayClass"),
        "admissionregistration.k8s.io/v1": ("ValidatingWebhookConfiguration",),
        "batch/v1": ("Job", "CronJob"),
        "resource.k8s.io/v1": ("ResourceClaim",),
        "storage.k8s.io/v1": ("StorageClass", "VolumeAttachment"),
        "k8s.cni.cncf.io/v1": ("NetworkAttachmentDefinition",),
        "whereabouts.cni.cncf.io/v1alpha1": ("IPPool",),
    }
    version = next((version for version, kinds in versions.items() if kind in kinds), "v1")
    meta = {
        "name": name,
        "namespace": namespace,
        "uid": f"uid-{name}",
        "creationTimestamp": ago(age),
    }
    if owner:
        meta["ownerReferences"] = [reference(owner)]
    return {"apiVersion": version, "kind": kind, "metadata": meta | (metadata or {}), **fields}


def condition(type_, holds, age, **fields):
    return {"type": type_, "status": str(holds), "lastTransitionTime": ago(age), **fields}


def running(age):
    return {"running": {"startedAt": ago(age)}}


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def ended(code, reason="Error", *, age=40, ran=2, message=""):
    times = {"startedAt": ago(age + ran), "finishedAt": ago(age)}
    return {"terminated": {"exitCode": code, "reason": reason, "message": message, **times}}


def status_of(state, name="app", *, last=None, restarts=0, ready=False):
    return {
        "name": name,
        "state": state,
        "lastState": last or {},
        "restartCount": restarts,
        "ready": ready,
    }


def pod(
    name="app",
    *,
    age=600,
    node="n1",
    state=CREATING,
    last=None,
    restarts=0,
    ready_after=None,
    container=None,
    spec=None,
    status=None,
    **meta,
):
    """Bound at once. By default it is still being created; `ready_after` makes it ready."""
    ready = ready_after is not None
    if ready and state is CREATING:
        state = running(age - ready_after)
    has_sandbox = state not in (CREATING, waiting("PodInitializing"))
    shown = {
        "phase": "Running" if "running" in state or last else "Pending",
        "startTime": ago(age),
        "conditions": [
            condition("PodScheduled", True, age),
            condition("Ready", ready, age - (ready_after or 0)),
        ],
        "containerStatuses": [status_of(state, last=last, restarts=restarts, ready=ready)],
        **({"podIP": "10.1.0.9"} if has_sandbox else {}),
    }
    wanted = {
        "nodeName": node,
        "containers": [{"name": "app", "image": IMAGE, **(container or {})}],
    }
    return thing(
        "Pod", name, age=age, spec=wanted | (spec or {}), status=shown | (status or {}), **meta
    )


def unscheduled(message=None, name="app", *, age=600, **options):
    refusal = [condition("PodScheduled", False, age, reason="Unschedulable", message=message)]
    made = pod(name, age=age, node="", **options)
    return made | {"status": {"phase": "Pending", "conditions": refusal if message else []}}


def crashing(last, **options):
    return pod(state=waiting("CrashLoopBackOff"), last=last, restarts=4, **options)


def node(
    name="n1",
    *,
    age=86400,
    version="v1.33.4",
    ready=True,
    message="",
    labels=None,
    taints=(),
    allocatable=None,
):
    status = {
        "conditions": [condition("Ready", ready, 900, message=message)],
        "allocatable": {"cpu": "4", "pods": "110", **(allocatable or {})},
        "nodeInfo": {"kubeletVersion": version},
    }
    spec = {"taints": [{"key": key, "effect": "NoSchedule"} for key in taints]}
    metadata = {"labels": labels or {}}
    return thing("Node", name, age=age, namespace="", metadata=metadata, spec=spec, status=status)


def event(reason, message, age, *, about="Pod/app", since=None, count=1, uid=None, container=None):
    kind, _, name = about.partition("/")
    subject = {"kind": kind, "name": name, "namespace": NAMESPACE, "uid": uid or f"uid-{name}"}
    if container:
        subject["fieldPath"] = f"spec.containers{{{container}}}"
    times = {"firstTimestamp": ago(since or age), "lastTimestamp": ago(age), "count": count}
    fields = {"involvedObject": subject, "reason": reason, "message": message, **times}
    return thing("Event", f"{name}.{reason}.{age}", age=age, **fields)


def scheduled(age=600, about="Pod/app"):
    return event(
        "Scheduled", f"Successfully assigned {NAMESPACE}/{about[4:]} to n1", age, about=about
    )


def snapshot(*evidence, covers=()):
    """Evidence is API objects, pasted text, or records such as a kubelet's counters."""
    builder = SnapshotBuilder()
    for piece in evidence:
        if isinstance(piece, str):
            read_text(piece, source="paste", into=builder)
        elif isinstance(piece, dict) and piece.get("kind") in ("ConfigMap", "ControllerRevision"):
            builder.add(to_generic(piece["kind"], KINDS[piece["kind"]].group, piece))
        else:
            for item in from_builtins(piece) if isinstance(piece, dict) else [piece]:
                builder.add(item)
    for kind in covers:
        builder.add(Coverage(kind))
    return builder.snapshot(NOW)


def report(*evidence, covers=(), **options):
    return explain(snapshot(*evidence, covers=covers), **options)


def verdicts(*evidence, **options):
    """Each finding as "cause confidence", with " ended" after one that is not active."""
    findings = report(*evidence, **options).findings
    return [f"{f.cause} {f.confidence}{'' if f.active else ' ended'}" for f in findings]


def finding(*evidence, **options):
    (only,) = report(*evidence, **options).findings
    return only
