"""Names the pod that holds a volume which only one node, or one pod, may use."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Diagnosis, RootKey
from unstall.analysis.fit.volumes import attachments_of, find_claim
from unstall.analysis.owners import top_owner
from unstall.causes.pod_context import PodContext
from unstall.causes.rules.fit import commands
from unstall.causes.rules.node import is_dead
from unstall.model.meta import ObjectMeta, Origin, Ref
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.model.snapshot import Need
from unstall.model.storage import PersistentVolumeClaim

_ONE_POD, _ONE_NODE = "ReadWriteOncePod", "ReadWriteOnce"
_MOST_LOOKED_AT = 20  # claims of a paste, and users of a claim


def refine(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Add the claim that is held, by which pod and where, and whether that will let go."""
    view, pod = context.view, context.pod
    view.ask(Need("other pods of the namespace", Ref("Pod", pod.namespace)))
    said = catalog.facts_in(diagnosis.message)
    for name, mode, holder in _held_claims(context, said.get("volume"), said.get("holder")):
        node = holder.spec.node_name
        state, tags = _state_of(context, holder)
        held = f"claim {name}" if name else f"volume {said.get('volume', '')}".rstrip()
        summary = (
            f"The {held} is {mode}, and pod {holder.name} holds it"
            f"{f' on node {node}' * bool(node)}.{state}"
        )
        found = replace(
            diagnosis,
            summary=summary,
            tags=(*diagnosis.tags, "holder", *tags),
            root=RootKey(Ref("PersistentVolumeClaim", pod.namespace, name), "" if name else held),
            blocked_by=_blockers(holder, is_down="node-down" in tags),
        )
        return found.with_evidence(claim=name, holder=holder.name, holder_node=node)
    return _with_attachment(context, diagnosis, said.get("volume", ""))


def _blockers(holder: Pod, *, is_down: bool) -> tuple[Ref, ...]:
    if holder.metadata.deletion_timestamp:
        return (holder.ref,)
    return (Ref("Node", "", holder.spec.node_name),) if is_down else ()


def _with_attachment(context: PodContext, diagnosis: Diagnosis, volume: str) -> Diagnosis:
    """Name the node that still has the volume, though no pod there is known to use it."""
    view = context.view
    for each in attachments_of(view, volume) if volume else ():
        if each.status.attached and (name := each.spec.node_name) != context.pod.spec.node_name:
            summary = f"The volume {volume} is still attached to node {name}"
            node = view.lookup(Node, Ref("Node", "", name))
            if node is None or not is_dead(view, name):
                return replace(diagnosis, summary=f"{summary}.")
            return replace(
                diagnosis,
                summary=f"{summary}, which is not ready and cannot let go.",
                tags=(*diagnosis.tags, "holder", "node-down"),
                blocked_by=(node.ref,),
            ).with_evidence(holder_node=name)
    return diagnosis


def _held_claims(
    context: PodContext, volume: str | None, named: str | None
) -> Iterator[tuple[str, str, Pod]]:
    """Yield each exclusive claim of the pod with its access mode, and the pod that holds it."""
    view, pod = context.view, context.pod
    shown = () if context.is_full_object else view.every(PersistentVolumeClaim)[:_MOST_LOOKED_AT]
    names = pod.volume_claims or [
        claim.name
        for claim in shown
        if pod.name in claim.used_by or claim.spec.volume_name == volume
    ]
    for name in names or [""]:  # a paste may show only the volume
        claim = find_claim(view, pod.namespace, name)
        modes = set(claim.spec.access_modes) if claim else set()
        bound_to = claim.spec.volume_name if claim else ""
        is_another = volume and bound_to and volume != bound_to
        if is_another or modes - {_ONE_POD, _ONE_NODE} or (not claim and len(names) > 1):
            continue
        one_pod = _ONE_POD in modes or not (pod.spec.node_name or volume or modes)
        listed = (other for other in (*(claim.used_by if claim else ()), named) if other)
        users = (*_users(view, pod.namespace, name), *(_pasted(context, n) for n in listed))
        holders = [
            other
            for other in users
            if other and other.name != pod.name
            if one_pod or not other.spec.node_name or other.spec.node_name != pod.spec.node_name
        ]
        # Those that wait for it as this pod does are Pending.
        holder = min(holders, key=lambda h: (_waits(h), h.name != named), default=None)
        if holder and (holder.name == named or not _waits(holder) or one_pod):
            yield name, _ONE_POD if one_pod else _ONE_NODE, holder


def _waits(pod: Pod) -> bool:
    return pod.status.phase == "Pending" and not pod.status.pod_ip


def _pasted(context: PodContext, name: str) -> Pod | None:
    """Return a pod that text names, unless a full listing shows that it is gone or has ended."""
    namespace = context.pod.namespace
    found = context.view.get(Pod, Ref("Pod", namespace, name))
    if found or context.view.lists("Pod", namespace):
        return found if found and not found.has_ended else None
    return Pod(metadata=ObjectMeta(name=name, namespace=namespace), origin=Origin.MENTION)


def _users(view: ClusterView, namespace: str, claim: str) -> Sequence[Pod]:
    """Return a few of the pods on nodes that use the claim, those that have started first."""

    def index() -> dict[tuple[str, str], list[Pod]]:
        users = defaultdict(list)
        for pod in sorted(view.every(Pod), key=_waits):
            for name in pod.volume_claims if pod.spec.node_name and not pod.has_ended else ():
                users[pod.namespace, name].append(pod)
        return users

    return view.memoize("users of claims", index).get((namespace, claim), [])[:_MOST_LOOKED_AT]


def _state_of(context: PodContext, holder: Pod) -> tuple[str, tuple[str, ...]]:
    view, pod = context.view, context.pod
    name = holder.spec.node_name
    node = view.lookup(Node, Ref("Node", "", name)) if name else None
    if node and node.condition("Ready") and not node.is_ready:
        return " That node is not ready, so it cannot let go.", ("node-down",)
    if holder.metadata.deletion_timestamp:
        return " That pod is terminating.", ()
    owner = top_owner(view, pod)
    if commands.is_replacing(view, pod, holder):
        return " That is its own old pod, which stays until this one is ready.", ("surge",)
    if owner.kind != "Pod" and owner == top_owner(view, holder):
        return f" Both are replicas of {owner.type_and_name}.", ("replicas",)
    return "", ()
