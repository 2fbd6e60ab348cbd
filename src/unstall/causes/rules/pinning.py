"""Recognises pods that can run on one node only, such as a DaemonSet's. No new node helps."""

from dataclasses import replace

from unstall.analysis.diagnosis import Diagnosis
from unstall.analysis.fit.eligibility import pinned_node
from unstall.analysis.owners import owners_of
from unstall.causes.pod_context import PodContext
from unstall.model.meta import Origin, Ref
from unstall.systems.scheduler import Filter, FitError

PINNED = "pinned"
_ONE_NODE = "one-node"  # only one node is open to it, and the evidence does not show why


def is_pinned(context: PodContext) -> bool:
    """Return whether the pod belongs to a DaemonSet, or its affinity names one node."""
    pod, owner = context.pod, context.pod.metadata.controller
    if owner is None and not context.is_full_object:  # a table shows no owners
        return (
            Ref("DaemonSet", pod.namespace, pod.name.rpartition("-")[0]) in context.snapshot.objects
        )
    return bool(pinned_node(context.pod)) or (owner is not None and owner.kind == "DaemonSet")


def tag_if_pinned(context: PodContext, refusal: FitError, diagnosis: Diagnosis) -> Diagnosis:
    """Tag the diagnosis, so that its advice fits a pod that cannot go elsewhere."""
    if not diagnosis.known:
        return diagnosis
    if is_pinned(context) or any(reason.filter is Filter.PRE_FILTER for reason in refusal.reasons):
        node = pinned_node(context.pod)
        tied = f"The pod can run only on {node or 'the node that it is tied to'}."
        diagnosis = replace(diagnosis, tags=(*diagnosis.tags, PINNED)).with_evidence(tied)
        return diagnosis.with_evidence(node=node) if node else diagnosis
    unselected = sum(r.nodes or 0 for r in refusal.reasons if r.filter is Filter.SELECTOR)
    owner_unknown = context.pod.origin is not Origin.OBJECT and not owners_of(
        context.view, context.pod
    )
    if owner_unknown and unselected and unselected + 1 == refusal.total:
        return replace(diagnosis, tags=(*diagnosis.tags, _ONE_NODE))
    return diagnosis
