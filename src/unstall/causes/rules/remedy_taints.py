"""Explains the taints that our own remedies set. Such a taint is a symptom, never to tolerate."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from unstall.analysis.cluster import ClusterView, quote_condition
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis
from unstall.causes.rules import dra, gate
from unstall.causes.rules.ip_exhaustion import EXHAUSTED
from unstall.causes.rules.node import diagnose_conditions
from unstall.model.node import Node, Taint
from unstall.model.phrasing import span_of
from unstall.model.remedies import (
    ADDRESSES,
    DEADLOCK,
    DEADLOCK_TAINT,
    DEADLOCK_VALUE,
    EXHAUSTED_TAINT,
    EXHAUSTED_VALUE,
    START_TAINT,
)
from unstall.systems import remedies, taints
from unstall.systems.remedies import DRA_ON, GATE_ON

HELD = "held"  # the tag of every diagnosis here

# Time for a new node to pull the agent's image and run it.
_AGENT_START = 120
_BY_VALUE = {EXHAUSTED_VALUE: EXHAUSTED_TAINT, DEADLOCK_VALUE: DEADLOCK_TAINT}
# What a taint says without its node. The one that lasts longest comes first.
_BY_KEY = {
    DEADLOCK_TAINT: Diagnosis(
        dra.IDLE_DEADLOCK,
        LIKELY,
        summary="The nodes that could take the pod are tainted, as their kubelet is deadlocked.",
        tags=(HELD, DRA_ON, "confirmed"),
    ),
    EXHAUSTED_TAINT: Diagnosis(
        EXHAUSTED,
        LIKELY,
        summary="The nodes that could take the pod are tainted, as they have no free address.",
        tags=(HELD, GATE_ON),
    ),
    START_TAINT: Diagnosis(
        gate.UNINITIALIZED,
        LIKELY,
        summary="New nodes are held until they have pod addresses. Their condition "
        f"{ADDRESSES} says what is missing; without one, the unstall agent is not running.",
        tags=(HELD, GATE_ON),
    ),
}


def diagnose_keys(keys: Sequence[str]) -> Diagnosis | None:
    """Diagnose from taint keys alone, if one of them is a remedy's."""
    return next((diagnosis for key, diagnosis in _BY_KEY.items() if key in keys), None)


def is_ours(taint: Taint) -> bool:
    """Return whether a remedy set the taint, going by its key or its value."""
    return _default_key(taint) in _BY_KEY


def _default_key(taint: Taint) -> str:
    return _BY_VALUE.get(taint.value, taint.key)


def diagnose_nodes(
    view: ClusterView, closed: Iterable[tuple[Node, Sequence[Taint]]]
) -> Diagnosis | None:
    """Return the surest reason why a remedy holds one of these nodes.

    Each comes with the taints that keep a pod off it.
    """
    found = filter(None, (diagnose_hold(view, node, barring) for node, barring in closed))
    return min(found, key=lambda diagnosis: diagnosis.confidence.doubt, default=None)


def diagnose_hold(view: ClusterView, node: Node, barring: Sequence[Taint]) -> Diagnosis | None:
    """Return why a remedy holds the node, given the taints that keep a pod off it.

    None if the pod would be kept off the node even without the remedy.
    """
    ours = next((taint for key in _BY_KEY for taint in barring if _default_key(taint) == key), None)
    others = [t for t in barring if not (is_ours(t) or taints.is_transient(t.key))]
    if ours:
        diagnosis = None if others else _diagnose_own_taint(view, node, ours)
    else:
        diagnosis = _diagnose_custom_key(view, node, barring, others)
    if diagnosis is None:
        return None
    # A condition outlives the agent that wrote it, so the kubelet's own word goes first.
    fault = diagnose_conditions(node)
    if fault and not (diagnosis.cause == fault.cause == "network/cni-not-ready"):
        return fault
    return replace(diagnosis, tags=(*diagnosis.tags, HELD)).with_evidence(node=node.name)


def diagnose_node(view: ClusterView, node: Node) -> Diagnosis | None:
    """Return why a remedy holds a node that is itself the target.

    A deadlock that its condition shows is reported apart.
    """
    ours = [taint for taint in node.spec.taints if is_ours(taint)]
    diagnosis = diagnose_hold(view, node, ours) or gate.diagnose_node(view, node)
    if diagnosis and diagnosis.cause == dra.IDLE_DEADLOCK and dra.diagnose_node(view, node):
        return None
    return diagnosis


def _diagnose_own_taint(view: ClusterView, node: Node, taint: Taint) -> Diagnosis:
    key = _default_key(taint)
    deadlock = key == DEADLOCK_TAINT
    if diagnosis := (dra.diagnose_node if deadlock else gate.diagnose_node)(view, node):
        return diagnosis.with_evidence(f"The taint {taint.key} keeps pods off it meanwhile.")
    carries = f"Node {node.name} carries the taint {taint.key}."
    condition = node.condition(DEADLOCK if deadlock else ADDRESSES)
    cleared = condition is not None and condition.status == ("False" if deadlock else "True")
    if cleared or (deadlock and dra.is_fixed_on(view, node)):
        return _diagnose_stale_taint(node, key).with_evidence(
            carries,
            quote_condition(node, condition) if condition and cleared else "Its kubelet is fixed.",
        )
    if (
        key == START_TAINT
        and condition is None
        and node.condition("Ready")
        and _shows_all_conditions(node)
    ):
        return _diagnose_missing_agent(view, node).with_evidence(
            carries, f"It has no condition {ADDRESSES}, which the agent would set."
        )
    return _BY_KEY[key].with_evidence(carries)


def _shows_all_conditions(node: Node) -> bool:
    """Return whether all of the node's conditions are shown.

    A row of `kubectl get nodes` gives Ready alone. `describe` prints the capacity after them all.
    """
    return bool(node.status.allocatable or node.status.capacity)


def _diagnose_stale_taint(node: Node, key: str) -> Diagnosis:
    who = "controller" if key == DEADLOCK_TAINT else "agent"
    summary = (
        f"Node {node.name} keeps a taint whose reason has passed. The unstall {who} would lift "
        f"it, so it is probably not running{' there' * (who == 'agent')}."
    )
    return Diagnosis(gate.UNINITIALIZED, LIKELY, summary=summary, tags=(f"no-{who}",))


def _diagnose_missing_agent(view: ClusterView, node: Node) -> Diagnosis:
    age = view.since(node.metadata.creation_timestamp)
    young = age is not None and age < _AGENT_START
    summary = (
        f"The unstall agent is not running `gate` on node {node.name}{' yet' * young}, so nothing "
        "lifts its start-up taint."
    )
    diagnosis = Diagnosis(gate.UNINITIALIZED, LIKELY, summary=summary, tags=("no-agent",))
    return diagnosis.with_evidence(f"The node joined {span_of(age)} ago." if young and age else "")


def _diagnose_custom_key(
    view: ClusterView, node: Node, barring: Sequence[Taint], deliberate: Sequence[Taint]
) -> Diagnosis | None:
    """Diagnose a taint that may be a remedy's under another key.

    The key is the operator's choice, so only a condition beside it hints that it is ours.
    """
    diagnosis = gate.diagnose_node(view, node) or dra.diagnose_node(view, node)
    suspects = [t for t in deliberate or barring if _may_be_ours(view, node, t)]
    if diagnosis is None or len(deliberate) > 1 or not suspects:
        return None
    key = suspects[0].key
    return diagnosis.at_most(LIKELY if taints.is_managed(key) else POSSIBLE).with_evidence(
        f"Its taint {key} may be the one that was configured for this. If not, the pod also "
        "lacks a toleration."
    )


def _may_be_ours(view: ClusterView, node: Node, taint: Taint) -> bool:
    if taints.has_known_owner(taint.key):
        return False
    if taints.is_managed(taint.key):
        return True
    # A pool is set apart by a taint with a value, or one named after its label or its devices.
    sets_apart = taint.value or taint.key in (*node.metadata.labels, *node.status.allocatable)
    return not sets_apart and taint.key not in view.memoize(
        "sound keys", lambda: _keys_on_healthy_nodes(view)
    )


def _keys_on_healthy_nodes(view: ClusterView) -> set[str]:
    """Return the keys on nodes that no remedy has a reason to hold."""
    return {
        taint.key
        for node in view.snapshot.every(Node)
        if not (
            gate.diagnose_node(view, node) or remedies.condition_with_status(node, DEADLOCK, "True")
        )
        for taint in node.spec.taints
    }
