"""Chooses the exhausted nodes that carry the second taint. It does no I/O, and is told the time."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from unstall.manager.nodes import LiveNode
from unstall.model.node import Taint
from unstall.remedies.gate import marks
from unstall.remedies.gate.settings import TaintCap


class HeartbeatTracker:
    """Tells whose agents still say "Exhausted", by when we saw each heartbeat change."""

    def __init__(self, silence: float) -> None:
        self._silence = silence
        self._heard: dict[str, tuple[datetime | None, float]] = {}  # by node

    def exhausted(self, nodes: Iterable[LiveNode], now: float, date: datetime) -> list[LiveNode]:
        """Return the nodes that say "Exhausted", and whose heartbeat has changed lately."""
        before, self._heard, found = self._heard, {}, []
        for node in nodes:
            if (held := marks.exhausted_condition(node)) is None:
                continue
            stamp = held.last_heartbeat_time
            if node.name in before:
                known, heard = before[node.name]
                heard = heard if stamp == known else now
            else:
                # A dead agent's last word must not taint its node whenever a controller starts.
                # If it is only the node's clock that is behind, the next heartbeat shows that.
                is_old = stamp is not None and (date - stamp).total_seconds() >= self._silence
                heard = -math.inf if is_old and not marks.exhausted_taints(node) else now
            self._heard[node.name] = stamp, heard
            if now - heard < self._silence:
                found.append(node)
        return found


def select_nodes_to_taint(
    nodes: Sequence[LiveNode], exhausted: Iterable[LiveNode], placed: Collection[str], cap: TaintCap
) -> list[str]:
    """Return the nodes to taint. Those `placed` already come first, so taints do not wander.

    A node is chosen only while another stays open whose taints keep out no pod that its own admit.
    So the last worker is never closed for want of counting control planes, or nodes that start up.
    """
    still_open = Counter(_blocking_taints(node) for node in nodes if _takes_pods(node))
    most = cap.resolve(still_open.total())
    names: list[str] = []
    for node in sorted(
        filter(_takes_pods, exhausted), key=lambda n: (n.name not in placed, n.name)
    ):
        if len(names) >= most:
            break
        own = _blocking_taints(node)
        if sum(count for barriers, count in still_open.items() if barriers <= own) > 1:
            still_open[own] -= 1
            names.append(node.name)
    return names


def _takes_pods(node: LiveNode) -> bool:
    return node.is_ready and not (node.spec.unschedulable or node.metadata.deletion_timestamp)


def _blocking_taints(node: LiveNode) -> frozenset[Taint]:
    taints = node.spec.taints
    return frozenset(
        t for t in taints if t.effect != "PreferNoSchedule" and not marks.is_exhausted_taint(t)
    )
