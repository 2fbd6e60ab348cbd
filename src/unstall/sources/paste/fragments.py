"""Recovers records from a parsed document, which may be any piece of an object."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from unstall.model.event import Event
from unstall.model.meta import Origin, Resource
from unstall.model.pod import Pod, PodStatus
from unstall.model.workload import WORKLOAD_KINDS
from unstall.sources.decode import RECORD_TYPES, from_builtins
from unstall.sources.paste.describe_pod import PHASES, WAITING_REASONS
from unstall.sources.paste.names import words
from unstall.sources.paste.paste import Paste

_Json = dict[str, Any]
_STATUS_KEYS = words(
    "phase conditions containerStatuses initContainerStatuses qosClass podIP startTime "
    "nominatedNodeName resourceClaimStatuses allocation nodeInfo allocatable readyReplicas "
    "updatedReplicas"
)
_SPEC_KEYS = words(
    "containers initContainers nodeName nodeSelector tolerations volumes affinity schedulingGates "
    "readinessGates resourceClaims runtimeClassName schedulerName taints unschedulable"
)
# These may hold secrets, or anything that looks like an error.
_PRIVATE_KEYS = words("managedFields env args command annotations labels data stringData")
_CONTAINER_KEYS = frozenset({"resources", "livenessProbe", "readinessProbe", "startupProbe"})
_KIND_BY_CONDITION = {
    **dict.fromkeys(("MemoryPressure", "DiskPressure", "NetworkUnavailable"), "Node"),
    **dict.fromkeys(("Available", "Progressing", "ReplicaFailure"), "Deployment"),
    **dict.fromkeys(("Complete", "Failed", "Suspended"), "Job"),
    **dict.fromkeys(
        ("PodScheduled", "Initialized", "ContainersReady", "PodReadyToStartContainers"), "Pod"
    ),
}
_FALSE_FOR = {
    **dict.fromkeys(("Unschedulable", "SchedulingGated", "SchedulerError"), "PodScheduled"),
    **dict.fromkeys(("ContainersNotReady", "ReadinessGatesNotReady"), "Ready"),
    "ContainersNotInitialized": "Initialized",
}


class _PartialObject:
    """An object put back together from the parts of one document."""

    def __init__(self) -> None:
        self.metadata: _Json = {}
        self.spec: _Json = {}
        self.status: _Json = {}
        self.lists: dict[str, list[_Json]] = defaultdict(list)
        self.messages: list[str] = []
        self.has_private = False

    def take(self, key: str, value: _Json) -> _Json:
        """Keep what is familiar in a mapping, and return what must be searched further."""
        cut_off = {"": value.get("")}
        self.has_private |= not _PRIVATE_KEYS.isdisjoint(value)
        if key in _PRIVATE_KEYS:
            return {}
        if key == "status" and "reason" in value and value.keys() <= {"reason", "message", "podIP"}:
            self.status |= value
            return {}
        if key == "metadata":
            self.metadata = self.metadata or value
            return {}
        if not value.keys().isdisjoint(_STATUS_KEYS | _SPEC_KEYS | {"status", "spec"}) and not (
            _is_condition(value)
        ):
            return self._take_top(value)
        if _is_condition(value):
            self.lists["conditions"].append(value)
        elif status := _container_status(value):
            self.lists["containerStatuses"].append(status)
        elif container := _container(value):
            self.lists["containers"].append(container)
        elif isinstance(value.get("message"), str):
            texts = (each for each in value.values() if isinstance(each, str))
            self.messages.append(": ".join(sorted(texts, key=len)))
            return {name: inner for name, inner in value.items() if not isinstance(inner, str)}
        else:
            return value
        return cut_off

    def _take_top(self, value: _Json) -> _Json:
        rest: _Json = {}
        for name, inner in value.items():
            if name in _STATUS_KEYS or (name in ("reason", "message") and "phase" in value):
                self.status[name] = inner
            elif name in _SPEC_KEYS:
                self.spec[name] = inner
            elif name in _CONTAINER_KEYS:
                rest.setdefault("container", {})[name] = inner
            else:
                rest[name] = inner
        return rest

    def assemble(self) -> _Json:
        status, spec = dict(self.status), dict(self.spec)
        for name, entries in self.lists.items():
            home = spec if name == "containers" else status
            listed = home.get(name)
            home[name] = entries + (listed if isinstance(listed, list) else [])
        _restore_types(status)
        _split_init_statuses(status)
        return {"metadata": self.metadata, "spec": spec, "status": status}


def _is_condition(value: _Json) -> bool:
    decided = str(value.get("status")) in ("True", "False", "Unknown")
    implied = str(value.get("reason")) in _FALSE_FOR
    return ("type" in value and decided) or "lastTransitionTime" in value or implied


def _container_status(value: _Json) -> _Json | None:
    if value.keys() & {"lastState", "restartCount"} or isinstance(value.get("state"), dict):
        return value
    if value.keys() & {"waiting", "running", "terminated"}:
        return {"state": value}
    if "exitCode" in value:
        return {"lastState": {"terminated": value}}
    return {"state": {"waiting": value}} if str(value.get("reason")) in WAITING_REASONS else None


def _container(value: _Json) -> _Json | None:
    if value.keys() & _CONTAINER_KEYS:
        return value
    return {"resources": value} if value.keys() & {"limits", "requests"} else None


def _restore_types(status: _Json) -> None:
    """Fill in a condition's type and status where they were cut off and its reason implies them."""
    conditions = status.get("conditions")
    for condition in conditions if isinstance(conditions, list) else ():
        if isinstance(condition, dict) and (type_ := _FALSE_FOR.get(str(condition.get("reason")))):
            condition.setdefault("type", type_)
            condition.setdefault("status", "False")


def _split_init_statuses(status: _Json) -> None:
    """Set apart the statuses of the init containers that the Initialized condition names."""
    conditions, statuses = status.get("conditions"), status.get("containerStatuses")
    if not isinstance(conditions, list) or not isinstance(statuses, list):
        return
    messages = (str(each.get("message")) for each in conditions if isinstance(each, dict))
    waiting = {
        name
        for message in messages
        if message.startswith("containers with incomplete status: [")
        for name in message.partition("[")[2].rstrip("]").split()
    }
    is_init = [isinstance(each, dict) and str(each.get("name")) in waiting for each in statuses]
    if any(is_init) and "initContainerStatuses" not in status:
        pairs = list(zip(statuses, is_init, strict=True))
        status["initContainerStatuses"] = [each for each, init in pairs if init]
        status["containerStatuses"] = [each for each, init in pairs if not init]


def _guess_kinds(obj: _Json) -> Iterator[str]:
    """Yield the kinds that a partial object may be, the likeliest first."""
    status = obj["status"]
    if status.keys() & {"containerStatuses", "initContainerStatuses", "qosClass", "podIP"}:
        yield "Pod"
    if "allocation" in status:
        yield "ResourceClaim"
    if status.keys() & {"nodeInfo", "allocatable"} or "taints" in obj["spec"]:
        yield "Node"
    listed = status.get("conditions")
    conditions = [c for c in listed if isinstance(c, dict)] if isinstance(listed, list) else []
    for condition in conditions:
        if kind := _KIND_BY_CONDITION.get(str(condition.get("type"))):
            yield kind
    for condition in conditions:
        if "lastHeartbeatTime" in condition:
            yield "Node"
        if "lastProbeTime" in condition or str(condition.get("reason")) in _FALSE_FOR:
            yield "Pod"
    if not conditions and status.get("phase", "Pending") in PHASES:
        yield "Pod"


def recover(paste: Paste, document: object, *, cut: bool) -> bool:
    """Add what a document shows to the paste. Return whether anything in it was familiar."""
    partial = _PartialObject()
    known = False
    pending = [("", document)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, list):
            pending += [(key, item) for item in reversed(value)]
        elif not isinstance(value, dict):
            continue
        elif _is_object(value):
            known = True
            _add_object(paste, value, cut=cut)
        else:
            rest = partial.take(key, value)
            pending += reversed(rest.items())
    return _add_partial(paste, partial) or known


def _is_event(value: _Json) -> bool:
    """Whether a mapping is an event, even one that was cut off before what it is about."""
    warns = value.get("type") == "Warning" and isinstance(value.get("message"), str)
    return warns or "involvedObject" in value or "regarding" in value


def _is_object(value: _Json) -> bool:
    if _is_event(value):
        return True
    # A list that is cut off at the top has lost its `items` key, and kept its kind.
    kind = value.get("kind")
    return isinstance(kind, str) and "metadata" in value and not kind.endswith("List")


def _add_object(paste: Paste, obj: _Json, *, cut: bool) -> None:
    kind = "Event" if _is_event(obj) else obj["kind"]
    status = obj.get("status") if isinstance(obj.get("status"), dict) else None
    if kind in WORKLOAD_KINDS or (kind == "Pod" and not status):
        _add_manifest(paste, obj)
        if not status:
            return
    # kubectl sorts keys, so a pod's phase comes after all that tells why it waits.
    whole = not cut and "apiVersion" in obj
    if kind == "Pod":
        whole &= "spec" in obj and "phase" in (status or ())
    elif kind in ("PersistentVolumeClaim", "Node"):
        whole &= bool(status)
    origin = Origin.OBJECT if whole else Origin.FRAGMENT
    records = list(from_builtins({**obj, "kind": kind}, origin=origin))
    for record in records:
        if isinstance(record, Event):
            paste.events.append(record)
        else:
            paste.objects.append(record)
    if not records and kind == "Pod":  # some field was garbled, but others may serve
        recover(paste, {key: obj[key] for key in obj if key != "kind"}, cut=True)
    elif not records and kind not in ("Secret", "ConfigMap"):
        _note_messages(paste, status if kind not in RECORD_TYPES else obj)


def _add_manifest(paste: Paste, obj: _Json) -> None:
    spec = obj.get("spec")
    for key in ("jobTemplate", "template"):
        if isinstance(spec, dict) and isinstance(spec.get(key), dict):
            spec = spec[key].get("spec")
    pod = _convert("Pod", {"metadata": obj.get("metadata"), "spec": spec})
    if isinstance(pod, Pod):
        paste.manifests.append(pod)


def _convert(kind: str, obj: _Json) -> Resource | None:
    record = next(from_builtins({**obj, "kind": kind}, origin=Origin.FRAGMENT), None)
    return record if isinstance(record, Resource) else None


def _note_messages(paste: Paste, document: object) -> None:
    pending = [document]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += reversed(value)
        elif isinstance(value, dict):
            if isinstance(value.get("message"), str):
                paste.note(value["message"])
            pending += reversed(value.values())


def _add_partial(paste: Paste, partial: _PartialObject) -> bool:
    obj = partial.assemble()
    for message in partial.messages:
        paste.note(message)
    if not obj["spec"] and not obj["status"]:
        return partial.has_private or bool(partial.messages)
    prompted = paste.take_subject()
    kind = prompted.kind if prompted.kind in RECORD_TYPES else next(_guess_kinds(obj), "")
    record = _convert(kind, obj) or _convert(kind, {"status": obj["status"]})
    if record is None:
        _note_messages(paste, obj["status"])
        return bool(obj["spec"])
    name = record.name or prompted.name
    meta = replace(record.metadata, name=name, namespace=record.namespace or prompted.namespace)
    record = replace(record, metadata=meta)
    if isinstance(record, Pod) and record.status == PodStatus():
        paste.manifests.append(record)
    elif obj["status"] or obj["spec"].get("taints"):
        paste.objects.append(record)
    return True
