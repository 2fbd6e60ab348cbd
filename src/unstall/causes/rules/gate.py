"""Reads the node condition in which the `gate` remedy reports on pod addresses."""

from dataclasses import replace

from unstall.analysis.cluster import ClusterView, quote_condition
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis
from unstall.causes.pod_context import PodContext
from unstall.causes.rules.ip_exhaustion import CLOUD_LAG, EXHAUSTED, LAG, LEAKED
from unstall.causes.rules.network import NOT_READY
from unstall.model.node import Node
from unstall.model.phrasing import span_of
from unstall.model.remedies import ADDRESSES, AddressesReason
from unstall.systems.remedies import GATE_ON, is_heartbeat_stale

UNINITIALIZED = "node/uninitialized"

_REMARKS: dict[str, str] = {
    AddressesReason.FAILED_OPEN: "The gate could not read the node's addresses, and let pods in.",
    AddressesReason.EXHAUSTED: "",
    AddressesReason.NO_CNI_CONFIG: "",
    AddressesReason.TOO_FEW: "",
}


def diagnose_node(view: ClusterView, node: Node) -> Diagnosis | None:
    """Return why the node has no address to give, if the gate says that it has none."""
    condition = node.condition(ADDRESSES)
    if condition is None or condition.status == "True":
        return None
    evidence = (quote_condition(node, condition),)
    waited = view.since(condition.last_transition_time)
    match condition.reason:
        case AddressesReason.NO_CNI_CONFIG:
            summary = f"Node {node.name} has no CNI configuration yet."
            diagnosis = Diagnosis(NOT_READY, CERTAIN, evidence, summary)
        case AddressesReason.EXHAUSTED:
            # Not certain: leaked reservations fill a range just as well.
            summary = f"Node {node.name} has run out of pod addresses."
            diagnosis = Diagnosis(EXHAUSTED, LIKELY, evidence, summary)
        case AddressesReason.TOO_FEW if waited is not None and waited < CLOUD_LAG:
            summary = f"Node {node.name} is new, and still waits for its first pod addresses."
            diagnosis = Diagnosis(LAG, LIKELY, evidence, summary)
        case AddressesReason.TOO_FEW:
            since = f" in {span_of(waited)}" if waited else ""
            summary = f"Node {node.name} has not got enough pod addresses to open{since}."
            diagnosis = Diagnosis(EXHAUSTED, LIKELY, evidence, summary)
        case AddressesReason.UNREADABLE:
            summary = f"The unstall agent cannot read how many addresses node {node.name} has."
            diagnosis = Diagnosis(UNINITIALIZED, LIKELY, evidence, summary, tags=("unreadable",))
        case _:
            return None
    if is_heartbeat_stale(node, view.now):
        doubt = "The unstall agent has stopped renewing that, so it may no longer be so."
        diagnosis = diagnosis.at_most(POSSIBLE).with_evidence(doubt)
    return replace(diagnosis, tags=(*diagnosis.tags, GATE_ON)).with_evidence(node=node.name)


def add_condition(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Quote the gate's condition as more evidence for a network diagnosis.

    The gate knows nothing of Whereabouts' ranges.
    """
    node = context.node
    condition = node.condition(ADDRESSES) if node else None
    fits = diagnosis.cause in (EXHAUSTED, LEAKED, LAG, NOT_READY)
    if node is None or condition is None or not fits or "whereabouts" in diagnosis.tags:
        return diagnosis
    if condition.reason not in _REMARKS or is_heartbeat_stale(node, context.view.now):
        return diagnosis
    return diagnosis.with_evidence(quote_condition(node, condition), _REMARKS[condition.reason])
