"""Reads the output of `kubectl describe`: which kind it shows, and the kinds other than pods."""

import re
from collections.abc import Sequence

from unstall.model import dra, node, workload
from unstall.model.meta import ObjectMeta, Origin, Quantity, Ref, Resource
from unstall.model.pod import Pod, PodStatus
from unstall.sources import identity, namesakes
from unstall.sources.paste import (
    describe_fields,
    describe_pod,
    names,
    object_rows,
    storage,
    times,
    values,
)
from unstall.sources.paste.describe_fields import DescribeField, FieldIndex
from unstall.sources.paste.paste import Paste
from unstall.systems import naming

opens = describe_fields.opens

_OTHER = "Object"  # a kind that we do not know
_AMOUNT = r"\d[\d.]*+[A-Za-z]{0,2}"
_SHARE = r"\s++\(\d++%\)\s++"
_ALLOCATED = rf"([a-z][\w./-]*+)\s++({_AMOUNT})\s"
_POD_ROW = (
    rf"({names.NAMESPACE})\s++({names.NAME})\s++({_AMOUNT}){_SHARE}{_AMOUNT}{_SHARE}({_AMOUNT})\s"
)
# A describe does not print its kind. The first of these that shares a key with it gives it away.
_KEYS_BY_KIND = (
    ("Deployment", {"StrategyType", "NewReplicaSet"}),
    ("DaemonSet", {"Desired Number of Nodes Scheduled"}),
    ("CronJob", {"Schedule"}),
    ("HorizontalPodAutoscaler", {"Min replicas"}),
    ("Job", {"Parallelism", "Pods Statuses"}),
    ("ReplicaSet", {"Replicas", "Pod Template", "Pods Status"}),
    ("Node", {"Roles", "Taints", "Unschedulable", "Allocatable", "System Info", "PodCIDR"}),
    ("Pod", {"Node", "Containers", "Init Containers", "State", "Container ID", "QoS Class"}),
    ("PersistentVolume", {"Claim", "Reclaim Policy"}),
    ("StorageClass", {"Provisioner", "IsDefaultClass"}),
    ("PersistentVolumeClaim", {"StorageClass", "Used By", "Mounted By", "Access Modes"}),
    ("Service", {"Endpoints", "Selector"}),
    ("ResourceClaim", {"Allocation"}),
    (_OTHER, {"API Version", "Last Transition Time", "Spec"}),
)


def read(paste: Paste) -> None:
    """Consume one object's description, as far as its events."""
    all_fields = describe_fields.read_fields(paste)
    fields = FieldIndex(all_fields)
    prompted = paste.take_subject()
    # The last of several descriptions may be cut off above what shows its kind.
    usual = paste.described_kind if paste.described_kind in object_rows.KINDS else ""
    kind = _kind(fields, prompted.kind or usual * (all_fields[0].key == "Name"))
    name = fields.text("Name") if all_fields[0].key == "Name" else ""
    ref = names.ref_of(
        kind,
        fields.text("Namespace") or prompted.namespace,
        name or (prompted.name if prompted.kind == kind else ""),
    )
    # Its events follow, unless this is a headless piece that may be anything's.
    paste.subject = ref if ref.name or kind != "Pod" else prompted
    paste.table = None
    resource = (
        _pod_record(paste, all_fields, ref)
        if kind == "Pod"
        else _other_record(paste, all_fields, ref)
    )
    if isinstance(resource, Pod) and name and _is_another(paste, resource):
        paste.subject = paste.another(ref)
        resource = identity.with_ref(resource, paste.subject)
    if resource:
        paste.objects.append(resource)
    else:
        for each in all_fields:
            if each.key == "Message":
                paste.note(" ".join(each.items))


def _is_another(paste: Paste, pod: Pod) -> bool:
    """Whether a pod of this name has been described, and cannot be this one or its predecessor."""
    first = paste.described.setdefault(pod.ref, pod)
    return first != pod and (naming.is_placeholder(pod.name) or namesakes.coexisted(first, pod))


def _kind(fields: FieldIndex, prompted: str) -> str:
    if "API Version" in fields.keys and fields.text("Kind"):
        return fields.text("Kind")
    kind = next((kind for kind, keys in _KEYS_BY_KIND if not keys.isdisjoint(fields.keys)), "")
    if kind == "ReplicaSet" and "|" in fields.text("Replicas"):
        return "Deployment" if "updated" in fields.text("Replicas") else "StatefulSet"
    types = {condition.type for condition in fields.conditions()}
    if types & {"MemoryPressure", "DiskPressure", "NetworkUnavailable"}:
        return "Node"
    if not kind and types & {"Available", "Progressing", "ReplicaFailure"}:
        return prompted or "Deployment"
    if not kind and "Capacity" in fields.keys:
        return prompted or "Node"
    return kind or prompted or "Pod"


def _pod_record(paste: Paste, all_fields: Sequence[DescribeField], ref: Ref) -> Pod | None:
    pod = describe_pod.build(all_fields, ref)
    if pod.status == PodStatus(message=pod.status.message) and not ref.name:
        paste.manifests.append(pod)
        return None
    if not pod.status.phase and not pod.statuses:
        paste.note(pod.status.message)  # nothing shows that this message is a pod's
    return pod


def _other_record(paste: Paste, all_fields: Sequence[DescribeField], ref: Ref) -> Resource | None:
    fields = FieldIndex(all_fields)
    keys = [each.key for each in all_fields]
    head = keys.index("Pod Template") if "Pod Template" in keys else len(keys)
    meta = FieldIndex(all_fields[:head]).meta(ref.namespace, ref.name)
    if ref.kind in workload.WORKLOAD_KINDS:
        if head < len(keys):
            paste.manifests.append(describe_pod.build(all_fields[head:], ref))
        return _workload(ref.kind, meta, fields, FieldIndex(all_fields[head:]).pairs("Labels"))
    if ref.kind in storage.KINDS:
        return storage.from_description(ref.kind, meta, fields)
    match ref.kind:
        case "Node":
            return _node(meta, fields)
        case "ResourceClaim":
            return _device_claim(meta, all_fields)
    return None


def _node(meta: ObjectMeta, fields: FieldIndex) -> node.Node:
    spec = node.NodeSpec(
        unschedulable=fields.text("Unschedulable") == "true",
        taints=tuple(map(_taint, fields.field("Taints").items)),
        pod_cidr=fields.text("PodCIDR"),
        provider_id=fields.text("ProviderID"),
    )
    status = node.NodeStatus(
        capacity=fields.quantities("Capacity"),
        allocatable=fields.quantities("Allocatable"),
        conditions=fields.conditions(),
        node_info=node.NodeInfo(
            kubelet_version=fields.text("Kubelet Version"),
            container_runtime_version=fields.text("Container Runtime Version"),
            architecture=fields.text("Architecture"),
            os_image=fields.text("OS Image"),
        ),
    )
    rows = (re.match(_POD_ROW, line) for line in fields.field("Non-terminated Pods").body)
    return node.Node(
        metadata=meta,
        origin=Origin.DESCRIBE,
        spec=spec,
        status=status,
        allocated=_allocated(fields),
        non_terminated_pods=tuple(
            node.NonTerminatedPod(row[1], row[2], {"cpu": row[3], "memory": row[4]})
            for row in rows
            if row
        ),
    )


def _allocated(fields: FieldIndex) -> dict[str, Quantity] | None:
    """Return the requests under "Allocated resources", with the number of pods."""
    rows = (re.match(_ALLOCATED, line) for line in fields.field("Allocated resources").body)
    taken: dict[str, Quantity] = {row[1]: row[2] for row in rows if row}
    count = re.search(r"(\d{1,6}) in total", fields.text("Non-terminated Pods"))
    return (taken | ({"pods": count[1]} if count else {})) if taken else None


def _taint(line: str) -> node.Taint:
    pair, _, effect = line.partition(":")
    key, _, value = pair.partition("=")
    return node.Taint(key, value, effect)


def _device_claim(meta: ObjectMeta, all_fields: Sequence[DescribeField]) -> dra.ResourceClaim:
    devices = [each.value for each in all_fields if each.key == "Device"]
    drivers = [each.value for each in all_fields if each.key == "Driver"]
    results = tuple(map(dra.AllocatedDevice, drivers, devices + [""] * len(drivers)))
    allocated = any(each.key == "Allocation" for each in all_fields)
    allocation = dra.AllocationResult(dra.AllocatedDevices(results))
    status = dra.ResourceClaimStatus(allocation if allocated else None)
    return dra.ResourceClaim(metadata=meta, origin=Origin.DESCRIBE, status=status)


def _workload(
    kind: str, meta: ObjectMeta, fields: FieldIndex, pod_labels: dict[str, str]
) -> workload.Workload:
    def count(key: str, *labels: str) -> int:
        return next(filter(None, (fields.number(key, label) for label in labels or [""])), 0)

    # Other kinds do not print how many pods are ready. Running ones are the nearest thing.
    running = count("Pods Status", "Running") if kind in ("ReplicaSet", "StatefulSet") else 0
    spec = workload.WorkloadSpec(
        strategy=workload.Strategy(fields.text("StrategyType")),
        selector=values.label_selector(fields.text("Selector")),
        described_labels=pod_labels or None,
        parallelism=fields.number("Parallelism"),
        active_deadline_seconds=fields.number("Active Deadline Seconds"),
        backoff_limit=fields.number("Backoff Limit"),
        replicas=fields.number("Replicas", "desired"),
        suspend=fields.text("Suspend").lower() == "true",
        schedule=fields.text("Schedule"),
        concurrency_policy=fields.text("Concurrency Policy"),
    )
    runs = tuple(
        {"name": name} for each in fields.field("Active Jobs").items for name in each.split(", ")
    )
    status = workload.WorkloadStatus(
        replicas=count("Replicas", "total", "current"),
        ready_replicas=count("Replicas", "available") or running,
        number_ready=count("Number of Nodes Scheduled with Available Pods"),
        updated_replicas=count("Replicas", "updated"),
        desired_number_scheduled=count("Desired Number of Nodes Scheduled"),
        current_number_scheduled=count("Current Number of Nodes Scheduled"),
        active=runs or count("Pods Statuses", "Active", "Running"),
        succeeded=count("Pods Statuses", "Succeeded"),
        failed=count("Pods Statuses", "Failed"),
        completion_time=times.parse_date(fields.text("Completed At")),
        conditions=fields.conditions(),
        last_schedule_time=times.parse_date(fields.text("Last Schedule Time")) if runs else None,
    )
    return workload.Workload(
        kind=kind, metadata=meta, origin=Origin.DESCRIBE, spec=spec, status=status
    )
