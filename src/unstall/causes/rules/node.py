"""Diagnoses faults of a node, and a kubelet's rejection of a pod."""

from collections.abc import Mapping
from dataclasses import replace

from unstall.analysis.cluster import ClusterView, quote_condition
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis
from unstall.causes import event_errors
from unstall.causes.pod_context import PodContext
from unstall.model.meta import Origin
from unstall.model.node import Node
from unstall.systems.event_classes import EventClass
from unstall.systems.taints import TaintCategory, category_of

NOT_READY = "node/not-ready"

_PRESSURES = {
    "DiskPressure": "node/disk-full",
    "PIDPressure": "node/kernel-limit",
    "NetworkUnavailable": "network/cni-not-ready",
}


def diagnose_conditions(node: Node) -> Diagnosis | None:
    """Diagnose what the node's own conditions report as wrong."""
    diagnosis = _diagnose_not_ready(node)
    for type_, cause in _PRESSURES.items():
        condition = node.condition(type_)
        if diagnosis is None and condition and condition.status == "True":
            diagnosis = Diagnosis(cause, LIKELY, (quote_condition(node, condition),))
    return diagnosis and replace(diagnosis, related=(node.ref,)).with_evidence(node=node.name)


def not_ready(view: ClusterView) -> Mapping[str, Node]:
    """Return the nodes that are not ready or have no network, by name."""

    def is_unwell(node: Node) -> bool:
        ready, cut_off = node.condition("Ready"), node.condition("NetworkUnavailable")
        return bool((ready and ready.status != "True") or (cut_off and cut_off.status == "True"))

    return view.memoize("unready nodes", lambda: {n.name: n for n in view.nodes if is_unwell(n)})


def is_dead(view: ClusterView, name: str) -> bool:
    """Return whether the node's kubelet is silent, so that its pods' statuses are out of date."""
    node = not_ready(view).get(name)
    ready = node.condition("Ready") if node else None
    return ready is not None and ready.status == "Unknown"


def diagnose_start_up_taint(node: Node) -> Diagnosis | None:
    """Diagnose a node that still carries a start-up taint."""
    keys = [
        taint.key for taint in node.spec.taints if category_of(taint.key) is TaintCategory.START_UP
    ]
    if not keys:
        return None
    evidence = f"The node carries the start-up taint {keys[0]}."
    return Diagnosis("node/uninitialized", LIKELY, (evidence,), facts={"taint": keys[0]})


def diagnose_down(context: PodContext) -> Diagnosis | None:
    """Diagnose a pod whose node is gone or not ready.

    Without a working kubelet, whatever else the pod's status says is out of date.
    """
    name, node = context.pod.spec.node_name, context.node
    if node is None:
        if name and context.snapshot.covers("Node"):
            gone = f"The pod's node {name} no longer exists."
            return Diagnosis(
                NOT_READY, CERTAIN, (gone,), f"Node {name} no longer exists.", tags=("gone",)
            )
        return _diagnose_not_ready_event(context)
    diagnosis = _diagnose_not_ready(node)
    if diagnosis is None or diagnosis.cause.startswith("network/"):
        return None  # pods on the host's network still start, so the stage's own rules decide
    return diagnose_conditions(node)


def diagnose_rejection(context: PodContext) -> Diagnosis | None:
    """Diagnose a pod that the kubelet rejected or evicted.

    That is final, whatever was reported afterwards.
    """
    status, listing = context.pod.status, context.pod.listing
    reason = status.reason or (listing.status if listing else "")
    final = [
        error
        for error in event_errors.match_events(context.pod_events.of(EventClass.OTHER))
        if error.match.frame and error.match.frame.name in ("admit", "evict")
    ]
    told = (
        event_errors.diagnose_status("Pod status", reason, status.message)
        if status.message
        else None
    )
    if told or (final and (status.phase in ("Failed", "") or not context.is_full_object)):
        return told or event_errors.diagnose(final, context.view)
    if status.phase == "Failed" or (listing and not status.phase):
        return event_errors.diagnose_status("Pod status", reason, "", frame="admit")
    return None


def diagnose_unacknowledged(context: PodContext) -> Diagnosis:
    """Diagnose a bound pod that its kubelet has not reported on.

    A kubelet writes the start time as soon as it sees a pod.
    """
    evidence = (
        f"The kubelet of {context.pod.spec.node_name or 'its node'} has not reported on the pod."
    )
    node = context.node
    return (node and diagnose_conditions(node)) or Diagnosis(NOT_READY, POSSIBLE, (evidence,))


def _diagnose_not_ready(node: Node) -> Diagnosis | None:
    ready = node.condition("Ready")
    if ready is None or ready.status == "True":
        return None
    evidence = (quote_condition(node, ready),)
    if told := event_errors.diagnose_status("", ready.reason, ready.message, frame="node"):
        silent = ("silent",) if ready.status == "Unknown" else ()
        return replace(told, evidence=evidence, tags=(*told.tags, *silent))
    # `kubectl get nodes` shows no reason, and a missing network plugin looks the same there.
    return Diagnosis(NOT_READY, POSSIBLE if node.origin is Origin.TABLE else LIKELY, evidence)


def _diagnose_not_ready_event(context: PodContext) -> Diagnosis | None:
    """Diagnose from the pod's NodeNotReady event, for a user who cannot read nodes."""
    entries = context.pod_events.entries
    if entries and entries[-1].event.reason == "NodeNotReady":
        return Diagnosis(NOT_READY, LIKELY, (context.view.quote(entries[-1].event),))
    return None
