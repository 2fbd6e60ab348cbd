"""Decides which object is meant by evidence that lacks a name or a namespace."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from unstall.model.event import Event
from unstall.model.meta import ObjectMeta, Origin, Ref, Resource
from unstall.model.pod import Pod

# A name that was wrapped has a space in it.
_NAME = r"[\w.-]{1,253}+(?: (?!to )[\w.-]{1,253}+)?"
_ASSIGNED = rf"Successfully assigned (?:({_NAME}) ?/ ?)?({_NAME}) to ({_NAME}$|[\w.-]{{1,253}})"


def parse_assignment(message: str) -> tuple[Ref, str] | None:
    """Return the pod and the node in the scheduler's "Successfully assigned" message."""
    found = re.match(_ASSIGNED, message)
    if not found:
        return None
    namespace, name, node = (part.replace(" ", "") for part in found.groups(""))
    return Ref("Pod", namespace, name), node.rstrip(".")


def with_ref(resource: Resource, ref: Ref) -> Resource:
    """Return a copy of an object with this namespace and name."""
    meta = replace(resource.metadata, namespace=ref.namespace, name=ref.name)
    return replace(resource, metadata=meta)


def mentioned_pod(ref: Ref) -> Pod:
    """Return a pod of which only the name is known."""
    return Pod(metadata=ObjectMeta(name=ref.name, namespace=ref.namespace), origin=Origin.MENTION)


def full_names(partial: Iterable[Ref], known: Iterable[Ref]) -> dict[Ref, Ref]:
    """Map each ref with no namespace to the known ref of its name, if there is just one."""
    wanted = {ref.name for ref in partial if ref.name and not ref.namespace}
    if not wanted:
        return {}
    namesakes = defaultdict(set)
    for ref in known:
        if ref.namespace and ref.name in wanted:
            namesakes[replace(ref, namespace="")].add(ref)
    return {short: refs.pop() for short, refs in namesakes.items() if len(refs) == 1}


def implied_pod(pods: Collection[Pod], namespace: str = "") -> Ref | None:
    """Return the only pod, or the only one that is not ready. One merely named comes last."""
    named = [p for p in pods if p.name and (not namespace or p.namespace in ("", namespace))]
    shown = [pod for pod in named if pod.origin is not Origin.MENTION]
    unready = [pod for pod in shown if not is_healthy(pod)]
    candidates = unready or [pod for pod in named if pod.origin is Origin.MENTION] or shown
    return candidates[0].ref if len(candidates) == 1 else None


def is_healthy(pod: Pod) -> bool:
    """Whether a pod is ready or has completed, and is not being deleted."""
    if pod.metadata.deletion_timestamp:
        return False
    if pod.status.phase == "Succeeded" or pod.holds("Ready"):
        return True
    row = pod.listing
    if row is None:
        return False
    return (row.status == "Completed" and not row.ready) or (
        row.status == "Running" and row.ready == row.total
    )


def fill_node_names(objects: dict[Ref, Resource], events: Mapping[Ref, Sequence[Event]]) -> None:
    """Give each partly shown pod in `objects` the node that its events name."""
    for ref, told in events.items():
        pod = objects.get(ref)
        if not isinstance(pod, Pod) or pod.origin is Origin.OBJECT or pod.spec.node_name:
            continue
        if pod.holds("PodScheduled") is not False and (node := _node_in(told)):
            objects[ref] = replace(pod, spec=replace(pod.spec, node_name=node))


def _node_in(events: Sequence[Event]) -> str:
    for event in reversed(events):
        if event.reason == "FailedScheduling" and event is events[-1]:
            break  # any node before this was an earlier pod's
        if found := parse_assignment(event.message):
            return found[1]
        if event.host and event.source == "kubelet":
            return event.host
    return ""
