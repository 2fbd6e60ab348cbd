"""Puts an object back together. Its parts' own keys show what they are."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from unstall.sources.paste.describe_pod import PHASES, WAITING_REASONS
from unstall.sources.paste.names import words

Mapping = dict[str, Any]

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


class Piece:
    """An object put back together from the parts of one document."""

    def __init__(self) -> None:
        self.metadata: Mapping = {}
        self.spec: Mapping = {}
        self.status: Mapping = {}
        self.lists: dict[str, list[Mapping]] = defaultdict(list)
        self.messages: list[str] = []
        self.has_private = False

    def take(self, key: str, value: Mapping) -> Mapping:
        """Files what is familiar in a mapping, and returns what must be looked into."""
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

    def _take_top(self, value: Mapping) -> Mapping:
        rest: Mapping = {}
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

    def assemble(self) -> Mapping:
        status, spec = dict(self.status), dict(self.spec)
        for name, entries in self.lists.items():
            home = spec if name == "containers" else status
            listed = home.get(name)
            home[name] = entries + (listed if isinstance(listed, list) else [])
        _restore_types(status)
        _sort_out_init(status)
        return {"metadata": self.metadata, "spec": spec, "status": status}


def _is_condition(value: Mapping) -> bool:
    decided = str(value.get("status")) in ("True", "False", "Unknown")
    implied = str(value.get("reason")) in _FALSE_FOR
    return ("type" in value and decided) or "lastTransitionTime" in value or implied


def _container_status(value: Mapping) -> Mapping | None:
    if value.keys() & {"lastState", "restartCount"} or isinstance(value.get("state"), dict):
        return value
    if value.keys() & {"waiting", "running", "terminated"}:
        return {"state": value}
    if "exitCode" in value:
        return {"lastState": {"terminated": value}}
    return {"state": {"waiting": value}} if str(value.get("reason")) in WAITING_REASONS else None


def _container(value: Mapping) -> Mapping | None:
    if value.keys() & _CONTAINER_KEYS:
        return value
    return {"resources": value} if value.keys() & {"limits", "requests"} else None


def _restore_types(status: Mapping) -> None:
    """A condition's type and status may lie beyond the cut, but these reasons imply both."""
    conditions = status.get("conditions")
    for condition in conditions if isinstance(conditions, list) else ():
        if isinstance(condition, dict) and (type_ := _FALSE_FOR.get(str(condition.get("reason")))):
            condition.setdefault("type", type_)
            condition.setdefault("status", "False")


def _sort_out_init(status: Mapping) -> None:
    """The Initialized condition names init containers whose list was cut off."""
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


def kinds(obj: Mapping) -> Iterator[str]:
    """Guesses at a piece's kind, the best first."""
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
