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


def assignment(message: str) -> tuple[Ref, str] | None:
    """The pod and the node that a scheduler's message names."""
    found = re.match(_ASSIGNED, message)
    if not found:
        return None
    namespace, name, node = (part.replace(" ", "") for part in found.groups(""))
    return Ref("Pod", namespace, name), node.rstrip(".")


def renamed(resource: Resource, ref: Ref) -> Resource:
    meta = replace(resource.metadata, namespace=ref.namespace, name=ref.name)
    return replace(resource, metadata=meta)


def mention(ref: Ref) -> Pod:
    return Pod(metadata=ObjectMeta(name=ref.name, namespace=ref.namespace), origin=Origin.MENTION)


def full_names(partial: Iterable[Ref], known: Iterable[Ref]) -> dict[Ref, Ref]:
    """Maps each ref with no namespace to the one known ref that has its name, if there is one."""
    wanted = {ref.name for ref in partial if ref.name and not ref.namespace}
    if not wanted:
        return {}
    namesakes = defaultdict(set)
    for ref in known:
        if ref.namespace and ref.name in wanted:
            namesakes[Ref(ref.kind, "", ref.name)].add(ref)
    return {short: refs.pop() for short, refs in namesakes.items() if len(refs) == 1}


def pod_meant(pods: Collection[Pod], namespace: str = "") -> Ref | None:
    """The only pod, or the only one that is not ready. One that is merely named comes last."""
    named = [p for p in pods if p.name and (not namespace or p.namespace in ("", namespace))]
    shown = [pod for pod in named if pod.origin is not Origin.MENTION]
    unready = [pod for pod in shown if not is_fine(pod)]
    candidates = unready or [pod for pod in named if pod.origin is Origin.MENTION] or shown
    return candidates[0].ref if len(candidates) == 1 else None


def is_fine(pod: Pod) -> bool:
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


def locate(objects: dict[Ref, Resource], events: Mapping[Ref, Sequence[Event]]) -> None:
    """Gives each partly shown pod the node that its events name."""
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
        if found := assignment(event.message):
            return found[1]
        if event.host and event.source == "kubelet":
            return event.host
    return ""
