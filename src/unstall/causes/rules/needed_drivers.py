"""Links a missing volume, device or network to the pods that should provide it.

An error that the driver itself returned shows that it runs, and is no link.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from unstall.analysis import catalog, drivers, findings
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Diagnosis, RootKey
from unstall.analysis.drivers import Duty
from unstall.analysis.fit import changes, volumes
from unstall.analysis.fit.eligibility import reach, selected_nodes
from unstall.analysis.fit.node_index import NodeIndex
from unstall.analysis.providers import Provider
from unstall.causes import restarts
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import dra, node
from unstall.causes.rules.fit import words
from unstall.model.event import Event
from unstall.model.meta import Origin, Ref
from unstall.model.node import Node
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod
from unstall.model.workload import Workload
from unstall.systems import quantities, selectors, spelling
from unstall.timeline import current_stage

# What a caller says when the driver's socket is dead, or nobody takes up its request.
_UNANSWERED = (
    r"connection error|error reading from server|transport is closing|dial unix|deadline ?exceeded"
    r"|timed out waiting|attachment timeout|transport endpoint is not connected"
)
# A driver's pod does its work without these.
_SIDE_CONTAINERS = r"snapshot|resizer|liveness|metric|health"
# The DaemonSet controller lets its pods tolerate these.
_ALWAYS_TOLERATED = "node.kubernetes.io/"
_MOST_NODES = 20
_MOST_BLOCKERS = 8


def is_unanswered(error: str) -> bool:
    """Return whether the error says that a driver gave no answer, and so is not the driver's."""
    return bool(re.search(_UNANSWERED, error, re.IGNORECASE))


def refine(view: ClusterView, pod: Pod | None, diagnosis: Diagnosis) -> Diagnosis:
    """Link a diagnosis of a pod or a node whose cause has the trait `has-provider`."""
    facts = catalog.facts_in(diagnosis.message, {k: v for k, v in diagnosis.facts.items() if v})
    duty, name = _WANTED[diagnosis.cause](view, pod, diagnosis, facts)
    if duty is None or not (name or duty is Duty.NETWORK_AGENT):
        return diagnosis
    if not duty.is_on_each_node:
        return _with_controller(view, diagnosis, duty, name)
    if bound := pod.spec.node_name if pod else facts.get("node", ""):
        nodes: Sequence[str] = [bound]
    elif pod and (duty is Duty.DEVICE_PLUGIN or "unscheduled" in diagnosis.tags):
        nodes = _nodes_without(view, pod, name, had=diagnosis.cause == "devices/exhausted")
    else:
        nodes = [facts.get("node", "")]
    return _with_node_pods(view, pod, diagnosis, duty, name, nodes) if nodes else diagnosis


def with_provisioner(
    view: ClusterView, diagnosis: Diagnosis, name: str, events: Sequence[Event]
) -> Diagnosis:
    """Link a claim that has these events to its provisioner, which reports as NAME_POD_ID."""
    reporters = (e.source.split("_")[1] for e in reversed(events) if e.source.count("_") == 2)
    return _with_controller(view, diagnosis, Duty.PROVISIONER, name, next(reporters, ""))


def _with_controller(
    view: ClusterView, diagnosis: Diagnosis, duty: Duty, name: str, reporter: str = ""
) -> Diagnosis:
    """Link to a driver's controller, unless one of its pods works."""
    found = drivers.find(view, duty, name, reporter)
    for each in found:
        view.ask_for_workloads(each.ref.namespace)
    if not found:
        return diagnosis
    working = (pod for each in found for pod in each.pods if _works(view, pod))
    if up := view.memoize(("working", duty, name, reporter), lambda: next(working, None)):
        return replace(diagnosis, tags=(*diagnosis.tags, "provider-runs")).with_evidence(
            f"Its pod {words.pod_name(up.ref)} is ready.",
            provider_pod=up.name,
            provider_namespace=up.namespace,
        )
    if any(each.ready_pods and not each.pods for each in found):
        return diagnosis
    refs = tuple(islice((ref for each in found for ref in each.refs), _MOST_BLOCKERS))
    linked = replace(diagnosis, blocked_by=refs, blockers_are_down=True)
    return linked.with_evidence(f"It is run by {_named(found[0].ref)}.")


def _with_node_pods(
    view: ClusterView,
    pod: Pod | None,
    diagnosis: Diagnosis,
    duty: Duty,
    name: str,
    nodes: Sequence[str],
) -> Diagnosis:
    """Link to the provider's pods on these nodes, or say why it has none there."""
    if len(nodes) == 1 and nodes[0]:
        view.ask_for_pods_on(nodes[0])
    found = drivers.find(view, duty, name)
    if pod and any(pod in each.pods_for(nodes[0]) for each in found):
        return diagnosis  # it is the provider
    key = ("pods of a provider", duty, name, id(nodes) if nodes[1:] else tuple(nodes))
    there, down = view.memoize(key, lambda: _pods_on(view, found, nodes))
    if not there or nodes[1:]:  # its pod may be waiting for the node, or have been refused
        for each in found:
            view.ask_for_workloads(each.ref.namespace)
    if down:
        who = f"The pod {words.pod_name(down[0].ref)}, which provides {name},"
        if name:
            return replace(_blame(diagnosis, who, down), blockers_are_down=True)
        return with_agent(diagnosis, down)
    if there or diagnosis.cause == "devices/exhausted":
        return diagnosis
    return _with_absence(view, diagnosis, found, nodes)


def _pods_on(
    view: ClusterView, found: Sequence[Provider], nodes: Sequence[str]
) -> tuple[bool, list[Pod]]:
    """Return whether the providers have any pod on these nodes, and those that do not work."""
    if list(nodes) == [""]:  # the evidence shows no node, so only a failure on all is this one's
        pods = [pod for each in found for pod in each.pods]
        return True, [] if any(_works(view, pod) for pod in pods) else pods[:_MOST_BLOCKERS]
    pods = [pod for name in nodes for each in found for pod in each.pods_for(name)]
    first = next((pod for each in found for pod in each.pods), None)
    if not pods and first and first.listing and not first.spec.node_name:  # a narrow table
        return _pods_on(view, found, [""])
    down = (pod for pod in pods if (pod.statuses or pod.listing or pod.is_unready))
    return bool(pods), list(islice((p for p in down if not _works(view, p)), _MOST_BLOCKERS))


def with_agent(diagnosis: Diagnosis, down: Sequence[Pod]) -> Diagnosis:
    """Link to network agents that are not ready."""
    agent = down[0]
    linked = replace(diagnosis, related=(*diagnosis.related, agent.ref))
    return _blame(linked, f"The network agent {agent.name}", down).with_evidence(
        cni_pod=agent.name, cni_namespace=agent.namespace
    )


def _blame(diagnosis: Diagnosis, who: str, down: Sequence[Pod]) -> Diagnosis:
    first = down[0]
    reasons = [s.state.waiting.reason for s in first.statuses if s.state.waiting]
    shown = reasons[0] if reasons else first.listing and first.listing.status
    state = f" ({shown})" if shown and shown != "Running" else ""
    linked = replace(diagnosis, blocked_by=tuple(pod.ref for pod in down))
    return linked.with_evidence(f"{who} is not ready{state}.")


def _with_absence(
    view: ClusterView, diagnosis: Diagnosis, found: Sequence[Provider], nodes: Sequence[str]
) -> Diagnosis:
    """Say what keeps the provider's DaemonSet off these nodes."""
    shown = list(filter(None, map(view.snapshot.node, nodes[:_MOST_NODES])))
    sets = [e.workload for e in found if e.workload and e.workload.kind == "DaemonSet"]
    pairs = [(each, there) for each in sets if each.template for there in shown]
    if not pairs or any(there.origin is Origin.TABLE for there in shown):
        return diagnosis
    judged = [(list(_obstacles(view, each, there)), each, there) for each, there in pairs]
    why, daemons, there = min(judged, key=lambda j: (len(j[0]), not j[1].wanted_pods))
    if not why:
        return replace(diagnosis, blocked_by=(daemons.ref,)) if daemons.missing_pods else diagnosis
    who = f"{daemons.ref.type_and_name} in {daemons.namespace}"
    told = f"{who} has no pod on {there.name}: it {', and '.join(why)}."
    stated = {**diagnosis.facts, "which_nodes": f"node {there.name}", "node": there.name}
    facts = catalog.facts_in(diagnosis.message, stated)
    return replace(
        diagnosis,
        summary=f"{findings.summary_with(diagnosis, facts)} {told}",
        root=RootKey(daemons.ref, " ".join(why)),
        tags=(*diagnosis.tags, "kept-off"),
    ).with_evidence(provider=daemons.ref.type_and_name, provider_namespace=daemons.namespace)


def _obstacles(view: ClusterView, daemons: Workload, there: Node) -> Iterator[str]:
    """Yield what keeps a DaemonSet from making a pod for this node."""
    if (template := daemons.template) is None:
        return
    if unmet := changes.unmet(NodeIndex.of(view), template.spec, there):
        yield f"selects nodes with {words.labels(unmet)}"
    taints = selectors.not_tolerated(selectors.barring(there), template.spec.tolerations)
    keys = [
        taint.key
        for taint in taints
        if not taint.key.startswith(_ALWAYS_TOLERATED)
        # Of this one, only the effect NoExecute is tolerated.
        or (taint.key == f"{_ALWAYS_TOLERATED}not-ready" and taint.effect == "NoSchedule")
    ]
    if keys:
        yield f"does not tolerate the taint {join_names(keys)}"


def _works(view: ClusterView, pod: Pod) -> bool:
    """Return whether the containers that matter are ready, and not just between two crashes."""
    if pod.metadata.deletion_timestamp or node.is_dead(view, pod.spec.node_name):
        return False
    main = [s for s in pod.status.container_statuses if not re.search(_SIDE_CONTAINERS, s.name)]
    only_side = 0 < len(main) < len(pod.status.container_statuses) and all(s.ready for s in main)
    if not (current_stage.is_ready(pod) or only_side):
        return False
    restarted = [status for status in main if status.restart_count]
    return not any(restarts.is_looping(PodContext.of(view, pod), s) for s in restarted)


def _named(ref: Ref) -> str:
    return f"{ref.type_and_name}{f' in {ref.namespace}' * bool(ref.namespace)}"


def _nodes_without(view: ClusterView, pod: Pod, resource: str, *, had: bool) -> Sequence[str]:
    """Return the nodes that the pod may use and that lack the resource, or that have lost it."""

    def find() -> list[str]:
        lacking = [
            each
            for each in selected_nodes(view, pod)
            if not quantities.parse(each.status.allocatable.get(resource))
        ]
        lost = [each for each in lacking if resource in each.status.capacity]
        return [each.name for each in (lost if lost or had else lacking)]

    if not (view.nodes or had):
        return [""]
    return view.memoize(("nodes without", resource, had, *reach(view, pod)), find)


# What a diagnosis waits for: the duty and the name of what is provided, or no duty for no link.
_Wanted = tuple[Duty | None, str]
_Facts = Mapping[str, str]


def _of_volume(view: ClusterView, pod: Pod | None, diagnosis: Diagnosis, facts: _Facts) -> _Wanted:
    is_missing = diagnosis.cause == "volumes/csi-driver-missing"
    if not (is_missing or "unanswered" in diagnosis.tags or is_unanswered(diagnosis.message)):
        return None, ""
    attaches = diagnosis.cause == "volumes/attach-failed"
    driver = facts.get("driver") or (_driver_of(view, pod, facts.get("volume", "")) if pod else "")
    return Duty.ATTACHER if attaches else Duty.KUBELET_PLUGIN, driver


def _driver_of(view: ClusterView, pod: Pod, volume_name: str) -> str:
    """Return the CSI driver of the pod's volume of this name, or the one that all of them have."""
    claims = filter(None, (volumes.find_claim(view, pod.namespace, n) for n in pod.volume_claims))
    names = {
        volumes.driver_of(view, claim)
        for claim in claims
        if volume_name in ("", claim.spec.volume_name)
    }
    return names.pop() if len(names) == 1 else ""


def _of_device(view: ClusterView, pod: Pod | None, diagnosis: Diagnosis, facts: _Facts) -> _Wanted:
    if diagnosis.cause == "devices/plugin-allocate-failed" and not is_unanswered(diagnosis.message):
        return None, ""
    limits = (name for c in (pod.spec.containers if pod else ()) for name in c.resources.limits)
    asked = {name for name in limits if "/" in name}
    resource = asked.pop() if len(asked) == 1 else facts.get("resource", "")
    if diagnosis.cause == "devices/not-advertised":
        offered = view.memoize("offered devices", lambda: _offered(view))
        if resource not in offered and spelling.near_miss(resource, offered):
            return None, ""
    return Duty.DEVICE_PLUGIN, resource


def _offered(view: ClusterView) -> dict[str, None]:
    figures = (each for there in view.nodes for each in there.status.allocatable)
    return dict.fromkeys(name for name in figures if "/" in name)


def _of_claim(view: ClusterView, pod: Pod | None, diagnosis: Diagnosis, facts: _Facts) -> _Wanted:
    if diagnosis.cause == "devices/dra-prepare-failed" and not is_unanswered(diagnosis.message):
        return None, ""
    claims = dra.claims_of(PodContext.of(view, pod)) if pod else ()
    names = {driver for claim in claims for driver in claim.drivers}
    return Duty.KUBELET_PLUGIN, facts.get("driver") or (names.pop() if len(names) == 1 else "")


def _of_network(_: ClusterView, __: Pod | None, diagnosis: Diagnosis, facts: _Facts) -> _Wanted:
    return None if "unstall-ipam" in diagnosis.tags else Duty.NETWORK_AGENT, ""


def _of_taint(_: ClusterView, __: Pod | None, ___: Diagnosis, facts: _Facts) -> _Wanted:
    """Read a start-up taint, whose key begins with the name of the agent that lifts it."""
    owner, _slash, state = facts.get("taint", "").partition("/")
    if state != "agent-not-ready":
        return None, ""
    return (Duty.NETWORK_AGENT, "") if "cilium" in owner else (Duty.KUBELET_PLUGIN, owner)


_WANTED: Mapping[str, Callable[[ClusterView, Pod | None, Diagnosis, _Facts], _Wanted]] = {
    "volumes/csi-driver-missing": _of_volume,
    "volumes/attach-failed": _of_volume,
    "volumes/mount-failed": _of_volume,
    "devices/not-advertised": _of_device,
    "devices/exhausted": _of_device,
    "devices/unhealthy": _of_device,
    "devices/plugin-allocate-failed": _of_device,
    "devices/dra-driver-not-registered": _of_claim,
    "devices/dra-prepare-failed": _of_claim,
    "network/cni-not-ready": _of_network,
    "node/uninitialized": _of_taint,
}
