"""Checks the scheduler's "Insufficient cpu" and the like against the nodes' own figures."""

from collections.abc import Sequence
from dataclasses import replace

from unstall.analysis import fit
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis
from unstall.analysis.fit.requests import PODS, PORT
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import eligibility
from unstall.model.meta import Ref
from unstall.model.node import Taint
from unstall.model.snapshot import Need
from unstall.systems import resources, selectors
from unstall.systems.scheduler import Filter, FitError
from unstall.systems.taints import TaintCategory, category_of

INSUFFICIENT = "scheduling/insufficient-resources"

# With more nodes than this that could fit, their pods are not worth a list each.
_MOST_CANDIDATES = 20
_MODELLED = (Filter.RESOURCES, Filter.SELECTOR, Filter.TAINT, Filter.CORDON)
_FOR_OTHER_PODS = (TaintCategory.DELIBERATE, TaintCategory.CONTROL_PLANE)


def refine(context: PodContext, refusal: FitError, diagnosis: Diagnosis) -> Diagnosis:
    """Return the diagnosis with the nodes' figures, and no surer than they allow."""
    if diagnosis.cause != INSUFFICIENT or context.pod.spec.node_name:
        return diagnosis
    fits = fit.explain(context.view, context.pod)
    key = ("insufficient", id(fits), refusal, context.is_full_object)
    found = context.view.memoize(key, lambda: _diagnose_from_nodes(context, refusal, fits))
    if found is None:
        return diagnosis
    diagnosis = replace(diagnosis, summary=found.summary, tags=(*diagnosis.tags, *found.tags))
    return diagnosis.at_most(found.confidence).with_evidence(*found.evidence)


def _diagnose_from_nodes(
    context: PodContext, refusal: FitError, fits: Sequence[fit.NodeFit]
) -> Diagnosis | None:
    # A paste may lack the pod's tolerations.
    trusted = context.is_full_object
    meant = [each for each in fits if not (trusted and any(map(_is_for_other_pods, each.taints)))]
    if meant and all(each.too_small for each in meant):
        complete = eligibility.sees_every_node(context, refusal.total)
        return _diagnose_too_large(meant) if complete else None
    candidates = [each for each in meant if not (each.taints or each.too_small)]
    if len(candidates) <= _MOST_CANDIDATES:
        unlisted = (each.node.name for each in candidates if each.incomplete)
        context.view.ask(
            *(Need("pods of the nodes that could fit", Ref("Pod"), n) for n in unlisted)
        )
    if not (context.is_full_object and candidates):
        return None
    roomy = [each for each in candidates if each.fits and _shows_pods(context, each)]
    if roomy and all(reason.filter in _MODELLED for reason in refusal.reasons):
        return _diagnose_stale_refusal(min(roomy, key=lambda each: bool(each.incomplete)))
    if any(each.incomplete or not _is_amount(each.limit) for each in candidates):
        return None
    closest = max(candidates, key=lambda each: each.free / each.requested)
    free = resources.describe(closest.limit, closest.free)
    evidence = f"The node that comes closest, {closest.node.name}, has {free} unreserved."
    return Diagnosis(INSUFFICIENT, CERTAIN, (evidence,))


def _diagnose_too_large(fits: Sequence[fit.NodeFit]) -> Diagnosis:
    largest = max(fits, key=lambda each: each.allocatable / each.requested)
    limit, summary = largest.limit, "No node that the pod may use would hold it, even if empty."
    if _is_amount(limit) and all(each.limit == limit for each in fits):
        summary = (
            f"The pod requests {resources.describe(limit, largest.requested)}, and the largest "
            f"node that it may use has {resources.format_amount(limit, largest.allocatable)} for "
            "pods. It would not fit even an empty one."
        )
    return Diagnosis(INSUFFICIENT, CERTAIN, summary=summary, tags=("larger-than-nodes",))


def _diagnose_stale_refusal(roomy: fit.NodeFit) -> Diagnosis:
    if roomy.incomplete:
        doubt = (
            f"The pods in the evidence leave room for it on {roomy.node.name}. Either the "
            f"evidence lacks {roomy.incomplete}, or the refusal is out of date."
        )
        return Diagnosis(INSUFFICIENT, LIKELY, (doubt,))
    summary = f"The scheduler found no room, but {roomy.node.name} has room for the pod now."
    return Diagnosis(INSUFFICIENT, POSSIBLE, summary=summary, tags=("has-room",))


def _shows_pods(context: PodContext, each: fit.NodeFit) -> bool:
    """Return whether the node's free resources are credible: its pods were listed or dumped."""
    snapshot, node = context.snapshot, each.node
    dumped = not snapshot.live and bool(node.status.allocatable and snapshot.pods_on(node.name))
    return dumped or not each.incomplete


def _is_for_other_pods(taint: Taint) -> bool:
    return taint.key != selectors.CORDON.key and category_of(taint.key) in _FOR_OTHER_PODS


def _is_amount(limit: str) -> bool:
    return limit not in ("", PODS) and not limit.startswith(PORT)
