"""The gate's marks on a Node, as the agent, the controller and a sweep know them."""

from unstall.manager.nodes import LiveNode, NodeWriter
from unstall.model.meta import Condition
from unstall.model.node import Taint
from unstall.model.remedies import ADDRESSES, EXHAUSTED_TAINT, EXHAUSTED_VALUE, Addresses


def is_retaint(taint: Taint) -> bool:
    """It is known by its value.

    So only the controller is told the key, an agent cannot disagree with it, and a key that was
    changed leaves nothing behind.
    """
    return taint.value == EXHAUSTED_VALUE or taint.key == EXHAUSTED_TAINT


def retaints(node: LiveNode) -> list[str]:
    return [taint.key for taint in node.spec.taints if is_retaint(taint)]


def has_start_taint(node: LiveNode, key: str) -> bool:
    return any(taint.key == key and not is_retaint(taint) for taint in node.spec.taints)


def unretaint(writer: NodeWriter, name: str, key: str) -> bool:
    return writer.untaint(name, key, is_ours=is_retaint)


def lift_retaints(writer: NodeWriter, node: LiveNode) -> None:
    for key in retaints(node):
        unretaint(writer, node.name, key)


def lift_start_taint(writer: NodeWriter, node: LiveNode, key: str) -> None:
    if has_start_taint(node, key):
        writer.untaint(node.name, key)


def exhaustion(node: LiveNode) -> Condition | None:
    held = node.condition(ADDRESSES)
    return held if held and (held.status, held.reason) == ("False", Addresses.EXHAUSTED) else None
