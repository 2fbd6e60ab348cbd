"""Finds the nodes that our remedies hold among those that the scheduler counts as tainted."""

from collections.abc import Sequence

from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis
from unstall.analysis.fit.eligibility import constraints
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import eligibility
from unstall.model.node import Node
from unstall.systems import remedies, resources
from unstall.systems.scheduler import Filter, FilterReason
from unstall.systems.taints import TaintCategory, category_of

_Held = Sequence[tuple[Node, Diagnosis]]


def held_nodes_among(context: PodContext, reasons: Sequence[FilterReason]) -> _Held:
    """Return the nodes that our remedies hold, among those that the reasons count as tainted.

    From 1.34 the message may name no key, and then any of them can be meant.
    """
    keys = frozenset(reason.detail for reason in reasons if reason.filter is Filter.TAINT)
    held = eligibility._held_nodes(context) if keys else ()
    if not held or "" in keys:
        return held
    return context.view.memoize(
        ("held by", keys, *constraints(context.pod)),
        lambda: [pair for pair in held if any(t.key.lower() in keys for t in pair[0].spec.taints)],
    )


def refine_with_held_nodes(
    context: PodContext, reasons: Sequence[FilterReason], shortage: Diagnosis
) -> Diagnosis:
    """Blame a new node that a remedy still holds, where the open nodes are full."""
    held = held_nodes_among(context, reasons)
    if not held:
        return shortage
    asked = resources.requests(context.pod.spec)
    key = ("roomiest held", tuple(asked.items()), tuple(reasons), *constraints(context.pod))
    best = context.view.memoize(key, lambda: _best_held_node(held, asked))
    if best is None:
        return shortage
    node, diagnosis = best
    if _is_new(node) and diagnosis.confidence is not POSSIBLE:
        return diagnosis.at_most(LIKELY).with_evidence("The other nodes have no room for the pod.")
    # A node that has been open may be full as well.
    return shortage.with_evidence(f"A tainted node may have room. {diagnosis.evidence[0]}")


def _best_held_node(held: _Held, asked: dict[str, int]) -> tuple[Node, Diagnosis] | None:
    large = (pair for pair in held if _is_large_enough(pair[0], asked))
    return max(large, key=lambda pair: _is_new(pair[0]), default=None)


def _is_large_enough(node: Node, asked: dict[str, int]) -> bool:
    offers = resources.amounts(node.status.allocatable)
    return all(offers.get(name, 0) >= amount for name, amount in asked.items())


def _is_new(node: Node) -> bool:
    starting = any(category_of(taint.key) is TaintCategory.START_UP for taint in node.spec.taints)
    return starting and not remedies.is_exhausted(node)
