"""How nodes take turns to restart their kubelets. Two annotations, each a time, hold all state.

1. An agent sets ASKED.
2. While no node has GRANTED, the controller sets it on the one that asked first.
3. That agent removes ASKED, provided that GRANTED still stands, and then runs its command.
4. The controller removes GRANTED once the node is back. If it never is, no other gets a turn.
"""

from datetime import UTC, datetime

from unstall.manager.nodes import LiveNode
from unstall.model.remedies import GROUP

ASKED = f"{GROUP}/dra-restart-asked"
GRANTED = f"{GROUP}/dra-restart-granted"

FRESH_FOR = 60.0  # seconds after which the dump behind a grant is too old to act on
BACK_WITHIN = 300.0


def stamp(now: float) -> str:
    return datetime.fromtimestamp(now, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def asks(node: LiveNode) -> bool:
    return ASKED in node.metadata.annotations


def holds_turn(node: LiveNode) -> bool:
    return GRANTED in node.metadata.annotations


def may_start(node: LiveNode, now: float) -> bool:
    return asks(node) and grant_age(node, now) <= FRESH_FOR


def grant_age(node: LiveNode, now: float) -> float:
    """A grant from the future is as doubtful as an old one."""
    try:
        granted = datetime.strptime(node.metadata.annotations[GRANTED], "%Y-%m-%dT%H:%M:%S%z")
    except (KeyError, ValueError):
        return float("inf")
    return abs(now - granted.timestamp())
