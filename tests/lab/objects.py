"""Small valid API objects for `Cluster.create` and `Cluster.apply`."""

import uuid
from datetime import UTC, datetime, timedelta

from tests.lab.node import NodeLab

UNBOUND_CLAIM = "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims."
RANGE_FULL = (
    "Failed to create pod sandbox: error at storage engine: Could not allocate IP in range: "
    "ip: 10.1.0.1 / - 10.1.0.2 / range: 10.1.0.0/30 / excludeRanges: []"
)


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def resource(api_version, kind, namespace, name, *, owner=None, metadata=None, **fields):
    """`owner` is an object as the API server returned it."""
    meta = {"name": name, **({"namespace": namespace} if namespace else {}), **(metadata or {})}
    if owner:
        meta["ownerReferences"] = [{**_reference(owner), "controller": True}]
    fields = {key: value for key, value in fields.items() if value is not None}
    return {"apiVersion": api_version, "kind": kind, "metadata": meta, **fields}


def container(name="main", script="exec sleep inf", **fields):
    return {"name": name, "image": NodeLab.IMAGE, "command": ["sh", "-c", script], **fields}


def pod_spec(**fields):
    return {"containers": [container()], "terminationGracePeriodSeconds": 0, **fields}


def pod(namespace, name, *, owner=None, metadata=None, status=None, **spec):
    """Other keywords are fields of the spec, such as `nodeName`."""
    fields = {"spec": pod_spec(**spec), "status": status}
    return resource("v1", "Pod", namespace, name, owner=owner, metadata=metadata, **fields)


def workload(kind, namespace, name, *, owner=None, app=None, template=None, **spec):
    """Any of the six kinds. Its pods carry the label `app`, by default its name."""
    labels = {"app": app or name}
    batch = kind in ("Job", "CronJob")
    policy = {"restartPolicy": "Never"} if batch else {}
    pods = {"metadata": {"labels": labels}, "spec": pod_spec(**{**policy, **(template or {})})}
    if kind == "CronJob":
        spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": pods}}, **spec}
    else:
        spec = {
            "template": pods,
            **({} if batch else {"selector": {"matchLabels": labels}}),
            **spec,
        }
    version = "batch/v1" if batch else "apps/v1"
    metadata = {"labels": labels}
    return resource(version, kind, namespace, name, owner=owner, metadata=metadata, spec=spec)


def node(name, *, labels=None, kubelet_version="v1.34.3", **spec):
    room = {"cpu": "4", "memory": "16Gi", "pods": "110"}
    status = {
        "capacity": room,
        "allocatable": room,
        "conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": ago(0)}],
        "nodeInfo": {"kubeletVersion": kubelet_version},
    }
    metadata = {"labels": labels or {}}
    return resource("v1", "Node", None, name, metadata=metadata, spec=spec, status=status)


def event(about, reason, message="", *, type="Warning", source="kubelet", age=0, **fields):
    """`about` is an object as the API server returned it."""
    namespace = about["metadata"].get("namespace", "")
    name = f"{about['metadata']['name']}.{uuid.uuid4().hex[:16]}"
    fields = {
        "involvedObject": {**_reference(about), "namespace": namespace},
        "reason": reason,
        "message": message,
        "type": type,
        "source": {"component": source},
        "count": 1,
        "firstTimestamp": ago(age),
        "lastTimestamp": ago(age),
        **fields,
    }
    return resource("v1", "Event", namespace or "default", name, **fields)


def _reference(obj):
    meta = obj["metadata"]
    return {
        "apiVersion": obj["apiVersion"],
        "kind": obj["kind"],
        "name": meta["name"],
        "uid": meta["uid"],
    }


def ready(after=0):
    """The status of a pod that became ready so many seconds from now."""
    conditions = [
        {"type": type_, "status": "True", "lastTransitionTime": ago(-after)}
        for type_ in ("PodScheduled", "PodReadyToStartContainers", "Initialized", "Ready")
    ]
    return {"phase": "Running", "conditions": conditions}


def unschedulable(message):
    """The status of a pod that the scheduler has refused."""
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    return {"conditions": [refusal | {"message": message, "lastTransitionTime": ago(0)}]}


def crd(group, version, kind, plural, *, scope="Namespaced"):
    """A custom resource that accepts any fields."""
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True}
    spec = {
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": [{**served, "schema": {"openAPIV3Schema": schema}}],
    }
    name = f"{plural}.{group}"
    return resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, name, spec=spec)


def multus_crd():
    kind, plural = "NetworkAttachmentDefinition", "network-attachment-definitions"
    return crd("k8s.cni.cncf.io", "v1", kind, plural)
