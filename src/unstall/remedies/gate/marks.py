"""The gate's marks on a Node, as the agent, the controller and a sweep know them."""

from unstall.manager.nodes import LiveNode, NodeWriter
from unstall.model.meta import Condition
from unstall.model.node import Taint
from unstall.model.remedies import ADDRESSES, EXHAUSTED_TAINT, EXHAUSTED_VALUE, AddressesReason


def is_exhausted_taint(taint: Taint) -> bool:
    """Whether it is the second taint, which its value shows.

    So only the controller is told the key, an agent cannot disagree with it, and a key that was
    changed leaves nothing behind.
    """
    return taint.value == EXHAUSTED_VALUE or taint.key == EXHAUSTED_TAINT


def exhausted_taints(node: LiveNode) -> list[str]:
    """Return the keys under which the node carries the second taint."""
    return [taint.key for taint in node.spec.taints if is_exhausted_taint(taint)]


def has_start_taint(node: LiveNode, key: str) -> bool:
    """Whether the node carries the start-up taint."""
    return any(taint.key == key and not is_exhausted_taint(taint) for taint in node.spec.taints)


def remove_exhausted_taint(writer: NodeWriter, name: str, key: str) -> bool:
    """Remove the second taint under one key. Return whether that changed the node."""
    return writer.untaint(name, key, is_ours=is_exhausted_taint)


def lift_exhausted_taints(writer: NodeWriter, node: LiveNode) -> None:
    """Remove the second taint under every key."""
    for key in exhausted_taints(node):
        remove_exhausted_taint(writer, node.name, key)


def lift_start_taint(writer: NodeWriter, node: LiveNode, key: str) -> None:
    """Remove the start-up taint, if `node` has it."""
    if has_start_taint(node, key):
        writer.untaint(node.name, key)


def exhausted_condition(node: LiveNode) -> Condition | None:
    """Return the node's condition, if that says it has run out of addresses."""
    held = node.condition(ADDRESSES)
    return (
        held
        if held and (held.status, held.reason) == ("False", AddressesReason.EXHAUSTED)
        else None
    )
