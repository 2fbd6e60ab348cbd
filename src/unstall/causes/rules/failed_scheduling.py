"""Picks the cause out of the scheduler's list of reasons. The biggest count is often not it."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum, auto

from unstall.analysis.cluster import quote_message
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis, unknown
from unstall.analysis.fit.volumes import UNBOUND
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import (
    devices,
    eligibility,
    pinning,
    remedy_taints,
)
from unstall.model.node import Node
from unstall.model.phrasing import join_names, pluralize
from unstall.model.timeline import Stage
from unstall.systems.scheduler import (
    BY_VOLUME,
    POD_AFFINITY,
    POD_SLOTS,
    Filter,
    FilterReason,
    FitError,
)
from unstall.systems.selectors import CORDON
from unstall.systems.taints import TaintCategory, category_of

_CAUSES = {
    Filter.HOST_PORT: "scheduling/host-port-conflict",
    Filter.VOLUME_IN_USE: "volumes/multi-attach",
    Filter.CSI_DRIVER: "volumes/csi-driver-missing",
    Filter.VOLUME_LIMIT: "volumes/attach-failed",
    Filter.VOLUME_ZONE: "volumes/zone-conflict",
    Filter.VOLUME_BINDING: UNBOUND,
    Filter.PLACEMENT: "scheduling/pod-placement-rules",
    Filter.DEVICE_CLAIMS: "devices/dra-unallocatable",
    Filter.FEATURES: "scheduling/node-features-missing",
    Filter.UNBOUND_CLAIM: UNBOUND,
}
_SUMMARIES = {
    Filter.VOLUME_LIMIT: "The nodes that fit the pod have as many volumes as they can attach.",
}
# A control plane rarely has more nodes, so a larger count of taints includes workers.
_CONTROL_PLANE_SIZE = 3
_MOST_QUOTED = 3


def diagnose(context: PodContext, refusal: FitError, message: str, evidence: str) -> Diagnosis:
    """Diagnose the scheduler's list of reasons.

    The confidence drops where the reasons that we understand do not cover every node.
    """
    universal = any(reason.nodes and reason.nodes == refusal.total for reason in refusal.reasons)
    # Only the last item can be a known wording that was cut short.
    foreign = refusal.unfamiliar[:-1] if refusal.cut_off else refusal.unfamiliar
    if not refusal.reasons or (foreign and not universal):
        return replace(_diagnose_unfamiliar(refusal, evidence), message=message)
    diagnosis = _diagnose_reasons(context, refusal, message, evidence)
    if universal:
        if foreign:
            return diagnosis.at_most(LIKELY).with_evidence(_quote_unfamiliar(refusal))
        return diagnosis
    missing = max(refusal.unaccounted, sum(clause.nodes or 0 for clause in refusal.unfamiliar))
    if not missing:
        cut = "The message is cut off, and may leave out nodes."
        return diagnosis.at_most(LIKELY).with_evidence(cut) if refusal.may_omit_nodes else diagnosis
    # Some releases do not count the nodes that a pod's own choice of node rules out.
    single = not refusal.cut_off and all(reason.nodes == 1 for reason in refusal.reasons)
    if single and pinning.is_pinned(context):
        return diagnosis
    gap = f"The message gives no reason for {_describe_share(missing, refusal)}"
    gap += ", as it is cut off." if refusal.cut_off else "."
    telling = sum(r.nodes or 0 for r in refusal.reasons if not _is_irrelevant(context, r))
    if telling >= missing or (single and telling):
        return diagnosis.at_most(POSSIBLE).with_evidence(gap)
    return replace(unknown(Stage.SCHEDULING, gap, evidence), message=message)


def _diagnose_unfamiliar(refusal: FitError, evidence: str) -> Diagnosis:
    """Report reasons that match no known cause.

    Extenders and added plugins run last, so the nodes that they refuse came closest.
    """
    if refusal.cut_off and len(refusal.unfamiliar) == 1:
        summary = "The scheduler's message is cut off, or in words that match no known cause."
        return unknown(Stage.SCHEDULING, summary, evidence)
    return unknown(Stage.SCHEDULING, _quote_unfamiliar(refusal), evidence)


def _quote_unfamiliar(refusal: FitError) -> str:
    clauses = sorted(refusal.unfamiliar, key=lambda clause: -(clause.nodes or 0))
    nodes = sum(clause.nodes or 0 for clause in clauses)
    words = "; ".join(f'"{clause.text}"' for clause in clauses[:_MOST_QUOTED])
    share = _describe_share(nodes, refusal)
    label = f"The scheduler refuses {share} in words that match no known cause"
    return f"{quote_message(label, words)}."


def _describe_share(nodes: int, refusal: FitError) -> str:
    total = refusal.total
    if total and nodes < total:
        return f"{nodes:,} of {pluralize(total, 'node')}"
    return pluralize(total or nodes, "node")


class _Shortage(IntEnum):
    """The later, the less a smaller request would help."""

    CAPACITY = auto()
    POD_SLOTS = auto()
    DEVICES = auto()


def _diagnose_reasons(
    context: PodContext, refusal: FitError, message: str, evidence: str
) -> Diagnosis:
    """Diagnose the filter that stops the nodes which came closest to fitting the pod."""
    tested = [reason for reason in refusal.reasons if reason.filter is not Filter.PRE_FILTER]
    if not tested:
        return replace(
            _diagnose_pre_filter(context, refusal), evidence=(evidence,), message=message
        )
    reasons = [reason for reason in tested if not _is_irrelevant(context, reason)] or tested
    # An old scheduler lists for each node every test that it fails. One that all fail decides.
    if universal := [r.filter for r in reasons if r.nodes and r.nodes == refusal.total]:
        reasons = [reason for reason in reasons if reason.filter is min(universal)]
    # The peer that the pod must join is on none of those nodes, so probably on a full one.
    peerless = sum(reason.nodes or 0 for reason in reasons if reason.detail == POD_AFFINITY)
    full = max((r.nodes or 0 for r in reasons if r.filter is Filter.RESOURCES), default=0)
    if 0 < full < peerless:
        diagnosis = _diagnose_resources(context, reasons).at_most(POSSIBLE)
        return replace(diagnosis, evidence=(evidence, *diagnosis.evidence), message=message)
    closest = max(reason.filter for reason in reasons)
    if closest is Filter.RESOURCES:
        diagnosis = _diagnose_resources(context, reasons)
        diagnosis = eligibility.refine_with_held_nodes(context, reasons, diagnosis)
        if remedy_taints.HELD in diagnosis.tags:
            return replace(diagnosis, evidence=(evidence, *diagnosis.evidence), message=message)
    elif closest is Filter.CSI_DRIVER:
        diagnosis = _diagnose_missing_driver(reasons)
    elif closest is Filter.NO_NODES:
        diagnosis = _diagnose_no_nodes(context)
    elif closest in _CAUSES:
        diagnosis = Diagnosis(_CAUSES[closest], CERTAIN, summary=_SUMMARIES.get(closest, ""))
    else:
        from_nodes = eligibility.diagnose_from_nodes(context, refusal)
        diagnosis = from_nodes or _diagnose_from_message(context, refusal, reasons)
        return replace(diagnosis, evidence=(evidence, *diagnosis.evidence), message=message)
    # Nodes that were ruled out earlier might have fitted too, unless the pod itself rules them out.
    if _overlap(refusal) or any(r.filter not in (closest, Filter.SELECTOR) for r in reasons):
        diagnosis = diagnosis.at_most(LIKELY)
    notes = filter(None, (evidence, _why_this_reason(closest, refusal)))
    return replace(diagnosis, evidence=(*notes, *diagnosis.evidence), message=message)


def _diagnose_pre_filter(context: PodContext, refusal: FitError) -> Diagnosis:
    """Diagnose a pod, or its local volume, that asks for a node name which no node has."""
    if any(reason.detail == BY_VOLUME for reason in refusal.reasons):
        return Diagnosis(_CAUSES[Filter.VOLUME_ZONE], CERTAIN)
    return eligibility.selector_mismatch(context, CERTAIN)


def _diagnose_no_nodes(context: PodContext) -> Diagnosis:
    summary = "The cluster has no node to run the pod on."
    diagnosis = Diagnosis("node/not-ready", CERTAIN, summary=summary, tags=("no-nodes",))
    nodes = context.snapshot.every(Node)
    if nodes and not context.pod.spec.node_name:
        shown = f"Yet the evidence shows the node {nodes[0].name}, so that may be out of date."
        return diagnosis.at_most(POSSIBLE).with_evidence(shown)
    return diagnosis


def _diagnose_missing_driver(reasons: Sequence[FilterReason]) -> Diagnosis:
    driver = next(reason.detail for reason in reasons if reason.filter is Filter.CSI_DRIVER)
    summary = f"The nodes that fit the pod lack the CSI driver {driver or 'of its volume'}."
    found = Diagnosis(_CAUSES[Filter.CSI_DRIVER], CERTAIN, summary=summary, tags=("unscheduled",))
    return found.with_evidence(driver=driver)


def _is_irrelevant(context: PodContext, reason: FilterReason) -> bool:
    """Return whether it counts control-plane or departing nodes that the pod does not select."""
    aside = (TaintCategory.CONTROL_PLANE, TaintCategory.LEAVING)
    if reason.filter is not Filter.TAINT or category_of(reason.detail) not in aside:
        return False
    return not _names_the_same_nodes(reason.detail, context)


def _overlap(refusal: FitError) -> bool:
    """Return whether some node is counted under two filters."""
    largest: dict[Filter, int] = {}
    for reason in refusal.reasons:
        largest[reason.filter] = max(reason.nodes or 0, largest.get(reason.filter, 0))
    return sum(largest.values()) > (refusal.total or sum(largest.values()))


def _why_this_reason(closest: Filter, refusal: FitError) -> str:
    near = max(reason.nodes or 0 for reason in refusal.reasons if reason.filter is closest)
    if not near or all((reason.nodes or 0) <= near for reason in refusal.reasons):
        return ""
    return (
        f"The larger counts are nodes that an earlier test ruled out; this is what stops the "
        f"{pluralize(near, 'node')} that came closest."
    )


def _diagnose_resources(context: PodContext, reasons: Sequence[FilterReason]) -> Diagnosis:
    """Diagnose the resource that most nodes lack, as a node lists every one that it lacks."""
    short = [reason for reason in reasons if reason.filter is Filter.RESOURCES]
    limit = max(short, key=lambda reason: (reason.nodes or 0, _shortage(reason)))
    match _shortage(limit):
        case _Shortage.DEVICES:
            diagnosis = devices.diagnose_shortage(context, limit.detail, reasons)
        case _Shortage.POD_SLOTS:
            diagnosis = Diagnosis("scheduling/max-pods", CERTAIN)
        case _Shortage.CAPACITY:
            names = join_names(r.detail for r in short if _shortage(r) is _Shortage.CAPACITY)
            diagnosis = Diagnosis("scheduling/insufficient-resources", CERTAIN)
            diagnosis = diagnosis.with_evidence(resource=names)
    return diagnosis.at_most(LIKELY) if len(set(map(_shortage, short))) > 1 else diagnosis


def _shortage(reason: FilterReason) -> _Shortage:
    if "/" in reason.detail or "gpu" in reason.detail:
        return _Shortage.DEVICES
    return _Shortage.POD_SLOTS if reason.detail == POD_SLOTS else _Shortage.CAPACITY


def _diagnose_from_message(
    context: PodContext, refusal: FitError, reasons: Sequence[FilterReason]
) -> Diagnosis:
    """Diagnose cordons, taints and selectors from the message, where the nodes cannot tell.

    A cordon is tested first, so a few cordoned nodes say nothing of why the rest refuse.
    """
    cordoned = [reason for reason in reasons if _is_cordon(reason)]
    others = [reason for reason in reasons if not _is_cordon(reason)]
    if cordoned and _count(cordoned) < _count(others):
        aside = (
            f"The scheduler did not test the {pluralize(_count(cordoned), 'cordoned node')} any "
            "further. The pod may fit there."
        )
        diagnosis = _taints_or_selector(context, others).at_most(LIKELY).with_evidence(aside)
    else:
        diagnosis = _taints_or_selector(context, reasons)
    if diagnosis.cause == eligibility.MISMATCH and any(
        r.filter is Filter.TAINT for r in refusal.reasons
    ):
        diagnosis = diagnosis.at_most(LIKELY)  # the tainted nodes' labels were never looked at
    if opened := eligibility.find_open_node(context, refusal):
        changed = f"Node {opened.name} is open to the pod, so that refusal is out of date."
        return diagnosis.at_most(POSSIBLE).with_evidence(changed)
    return diagnosis


def _is_cordon(reason: FilterReason) -> bool:
    return reason.filter is not Filter.SELECTOR and _taint_key(reason) == CORDON.key


def _taints_or_selector(context: PodContext, reasons: Sequence[FilterReason]) -> Diagnosis:
    """Choose between the taints and the selector as the cause.

    Taints are tested first, so the message does not say whether those nodes match the pod.
    """
    unselected = sum(r.nodes or 1 for r in reasons if r.filter is Filter.SELECTOR)
    closed = [reason for reason in reasons if reason.filter is not Filter.SELECTOR]
    if not closed:
        return eligibility.selector_mismatch(context, CERTAIN if len(reasons) == 1 else LIKELY)
    closed.sort(key=lambda reason: -(reason.nodes or 0))
    keys = [_taint_key(reason) for reason in closed]
    if held := eligibility.held_nodes_among(context, closed):
        return held[0][1].at_most(LIKELY if any(keys) or len(held) >= _count(closed) else POSSIBLE)
    if not any(keys) and not unselected and (shown := eligibility.diagnose_shown_nodes(context)):
        return shown
    wanted = [key for key in keys if _names_the_same_nodes(key, context)]
    if not any(keys) and _count(closed) <= min(unselected, _CONTROL_PLANE_SIZE):
        return eligibility.selector_mismatch(context, POSSIBLE).with_evidence(
            "The message does not name the taints; so few are often the control plane's."
        )
    diagnosis = eligibility.diagnose_taints(wanted or keys, {r.detail: r.label for r in closed})
    if unselected and not wanted:
        return diagnosis.at_most(POSSIBLE).with_evidence(
            "The other nodes do not match the pod's selector. Whether these would is not shown."
        )
    return diagnosis.at_most(LIKELY) if unselected else diagnosis


def _count(reasons: Sequence[FilterReason]) -> int:
    return sum(reason.nodes or 1 for reason in reasons)


def _taint_key(reason: FilterReason) -> str:
    if reason.filter is Filter.TAINT:
        return reason.detail
    return f"node.kubernetes.io/{reason.detail or 'unschedulable'}"


def _names_the_same_nodes(taint_key: str, context: PodContext) -> bool:
    return any(taint_key == key.lower() for key in context.pod.spec.node_selector)
