"""The lock that lets one kubelet restart at a time. Two annotations, each a time, hold all state.

1. An agent sets ASKED.
2. While no node has GRANTED, the controller sets it on the one that asked first.
3. That agent removes ASKED, provided that GRANTED still stands, and then runs its command.
4. The controller removes GRANTED once the node is back. If it never is, no other restarts.
"""

from datetime import UTC, datetime

from unstall.manager.nodes import LiveNode
from unstall.model.remedies import GROUP

ASKED = f"{GROUP}/dra-restart-asked"
GRANTED = f"{GROUP}/dra-restart-granted"

FRESH_FOR = 60.0  # seconds after which the dump behind a grant is too old to act on
BACK_WITHIN = 300.0


def timestamp(now: float) -> str:
    """Format a Unix time as an annotation's value."""
    return datetime.fromtimestamp(now, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def has_requested(node: LiveNode) -> bool:
    """Whether the node's agent asks for a restart."""
    return ASKED in node.metadata.annotations


def holds_lock(node: LiveNode) -> bool:
    """Whether the node has been granted a restart."""
    return GRANTED in node.metadata.annotations


def may_start(node: LiveNode, now: float) -> bool:
    """Whether the node has a grant that is unused and fresh."""
    return has_requested(node) and grant_age(node, now) <= FRESH_FOR


def grant_age(node: LiveNode, now: float) -> float:
    """Return the seconds between now and the grant, even a future one. Infinite without one."""
    try:
        granted = datetime.strptime(node.metadata.annotations[GRANTED], "%Y-%m-%dT%H:%M:%S%z")
    except (KeyError, ValueError):
        return float("inf")
    return abs(now - granted.timestamp())
