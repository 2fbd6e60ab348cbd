"""What to read from a live cluster beyond the target, for the pods that are unready or slow."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Stall
from unstall.causes import engine, links, pod_stalls, scope, workloads
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import queues
from unstall.model.errors import UsageError
from unstall.model.meta import Ref, Resource
from unstall.model.pod import Pod
from unstall.model.snapshot import Need
from unstall.model.target import Target
from unstall.model.workload import Workload
from unstall.systems import cni


def is_troubled(pod: Pod, slow: float) -> bool:
    """Whether it is unready, or took over `slow` seconds to start."""
    if pod.is_unready:
        return True
    ready, created = pod.condition("Ready"), pod.metadata.creation_timestamp
    if ready and ready.status == "True":
        times = [ready.last_transition_time]
    else:  # it has finished, and only its containers remember when it started
        exits = (status.state.terminated for status in pod.status.container_statuses)
        times = [each.started_at for each in exits if each]
    return any(time and created and (time - created).total_seconds() > slow for time in times)


def of_specs(troubled: Sequence[Pod]) -> list[Need]:
    """Return the needs that follow from these pods' specs, whatever is wrong with them."""
    return [need for pod in troubled for need in _dependencies(pod)]


def of_siblings(troubled: Sequence[Pod], siblings: Sequence[Pod]) -> list[Need]:
    """Return the nodes of the same workloads, which show whether a failure keeps to one version."""
    failing = {pod.owner for pod in troubled if pod.spec.node_name and not pod.holds("Ready")}
    failing.discard(None)
    names = {pod.spec.node_name for pod in siblings if failing and pod.owner in failing} - {""}
    return [Need("nodes", Ref("Node", "", name), prove_absence=False) for name in names]


def of_queued(objects: Iterable[Resource]) -> list[Need]:
    """Return what says why Kueue keeps these workloads suspended, as they have no pod to ask."""
    suspended = (each for each in objects if isinstance(each, Workload) and each.spec.suspend)
    return [queues.need_of(w) for w in suspended if queues.QUEUE_LABEL in w.metadata.labels]


def ask_rules(view: ClusterView, target: Target, troubled: Sequence[Pod]) -> list[Pod]:
    """Run the rules on these pods and the rest of the target, so that `view.needs` fills.

    Returns the pods to look at again once that is read: those that asked, those that block another,
    and one for each way of failing, from which the chain is followed further.
    """
    try:
        asked = scope.select(view, Target() if target.is_fleet else target)
    except UsageError:
        asked = scope.Scope(target, [], [])
    view.ask(*_silent_nodes(view))
    again: dict[Ref, Pod] = {}
    stalls: dict[object, Stall] = {}
    for pod in troubled:
        before = len(view.needs)
        for stall in pod_stalls.of(PodContext.of(view, pod), asked):
            from unstall.causes.changes import config_maps

            diagnosis = stall.diagnosis
            config_maps.ask_for(view, pod, diagnosis)
            where = pod.spec.node_name if diagnosis.log_error or diagnosis.blocked_by else ""
            stalls.setdefault((stall.owner, *stall.key[1:], diagnosis.root, where), stall)
        if len(view.needs) > before:
            again[pod.ref] = pod
    known = [*stalls.values()]
    shown = ((ref, view.get(Workload, ref)) for ref in asked.workloads)
    short = replace(asked, workloads=[ref for ref, w in shown if not w or w.missing_pods != 0])
    known += (*workloads.find_stalls(view, short, known), *engine.object_stalls(view, asked, known))
    graph = links.Graph(view, replace(asked, pods=[*troubled]), known)
    linked = (stall.subject for stall in graph.link_all() if stall.diagnosis.active)
    for met in filter(None, (view.get(Pod, ref) for ref in linked)):
        again[met.ref] = met
    for met in graph.pods_met:
        again[met.ref] = met
        view.ask(Need("events of blocking pods", met.ref, events=True), *_dependencies(met))
    return list(again.values())


def _silent_nodes(view: ClusterView) -> Iterator[Need]:
    """Yield the nodes that an event calls not ready. Their pods may all still look ready."""
    for ref, events in view.snapshot.events.items():
        is_down = ref.kind == "Node" and any(each.reason == "NodeNotReady" for each in events)
        if is_down and view.snapshot.pods_on(ref.name):
            yield Need("nodes", Ref("Node", "", ref.name), prove_absence=False)


def _dependencies(pod: Pod) -> Iterator[Need]:
    if name := pod.spec.node_name:
        yield Need("nodes", Ref("Node", "", name))
        yield Need("events of nodes", Ref("Node", "", name), events=True)
    elif not pod.has_ended:
        yield Need("nodes", Ref("Node"))
    for claim in pod.device_claims:
        yield Need("resourceclaims", Ref("ResourceClaim", pod.namespace, claim))
    has_sandbox = pod.holds("PodReadyToStartContainers")
    if name and not (pod.has_ended or (pod.status.pod_ip if has_sandbox is None else has_sandbox)):
        # Among a node's pods are its network agent, and whatever holds its addresses.
        yield Need("other pods on the same nodes", Ref("Pod"), node=name)
    for definition in cni.networks_of(pod):
        yield Need("network-attachment-definitions", definition)
