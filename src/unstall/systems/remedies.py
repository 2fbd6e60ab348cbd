"""Reads the conditions, labels and annotations of Unstall's own remedies."""

from collections.abc import Collection
from datetime import datetime, timedelta

from unstall.model.meta import Condition, Resource
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.model.remedies import ADDRESSES, CANARY_LABEL, DEADLOCK, QUOTAS, AddressesReason

# Tags for advice, so that none says to enable what runs already.
GATE_ON, CPU_ON, DRA_ON = "gate-on", "cpu-on", "dra-on"

# An agent renews "Exhausted" twice a minute, and writes its other reasons only once.
_HEARTBEAT_TIMEOUT = timedelta(minutes=10)


def enabled_on(nodes: Collection[Node]) -> tuple[str, ...]:
    """Return the advice tags of the remedies that run for these nodes.

    `gate` and `cpu` must report on every node. The controller runs `dra` for all, so one node shows
    it.
    """
    tags = [
        tag
        for tag, type_ in ((GATE_ON, ADDRESSES), (CPU_ON, QUOTAS))
        if nodes and all(node.condition(type_) for node in nodes)
    ]
    return (*tags, *[DRA_ON] * any(node.condition(DEADLOCK) for node in nodes))


def condition_with_status(node: Node | None, type_: str, status: str) -> Condition | None:
    """Return the node's condition of this type, if it has this status."""
    condition = node.condition(type_) if node else None
    return condition if condition and condition.status == status else None


def is_exhausted(node: Node) -> bool:
    """Whether `gate` reports that the node has no address left."""
    condition = condition_with_status(node, ADDRESSES, "False")
    return condition is not None and condition.reason == AddressesReason.EXHAUSTED


def is_heartbeat_stale(node: Node, now: datetime) -> bool:
    """Whether the agent has stopped renewing its report that the node is exhausted."""
    condition = node.condition(ADDRESSES)
    renewed = condition.last_heartbeat_time if condition and is_exhausted(node) else None
    return renewed is not None and now - renewed > _HEARTBEAT_TIMEOUT


def shows_static_policy(node: Node | None) -> bool:
    """Whether `cpu` reports on the node, which it does only under the static CPU policy."""
    return bool(
        condition_with_status(node, QUOTAS, "True") or condition_with_status(node, QUOTAS, "False")
    )


def keeps_quota(pod: Pod) -> bool:
    """Whether the pod opts out of having its CPU quota lifted."""
    return pod.metadata.annotations.keep_cpu_quota == "true"


def is_canary(resource: Resource) -> bool:
    """Whether this is a Job or a pod of the `dra` remedy's canaries."""
    return CANARY_LABEL in resource.metadata.labels
