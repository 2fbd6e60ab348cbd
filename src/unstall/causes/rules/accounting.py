"""Whether the reasons that we understand cover every node that the scheduler counts."""

from dataclasses import replace

from unstall.analysis.cluster import quote_message
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis, unknown
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import failed_scheduling, pinning
from unstall.model.phrasing import counted
from unstall.model.timeline import Stage
from unstall.systems.scheduler import FitError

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
    diagnosis = failed_scheduling._diagnose_reasons(context, refusal, message, evidence)
    if universal:
        return (
            diagnosis.at_most(LIKELY).with_evidence(_quote_unfamiliar(refusal))
            if foreign
            else diagnosis
        )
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
    telling = sum(
        r.nodes or 0 for r in refusal.reasons if not failed_scheduling._is_irrelevant(context, r)
    )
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
        return f"{nodes:,} of {counted(total, 'node')}"
    return counted(total or nodes, "node")
