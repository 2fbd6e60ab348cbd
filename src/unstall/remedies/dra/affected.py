"""Which kubelets have the bug, by the same advisory that `check` reads."""

from functools import lru_cache

from unstall.manager.nodes import LiveNode
from unstall.model.remedies import DEADLOCK
from unstall.systems import advisories

_ADVISORY = "kubelet-dra-idle-deadlock"


def is_affected(node: LiveNode) -> bool:
    return _has_the_bug(node.status.node_info.kubelet_version)


def is_marked(node: LiveNode) -> bool:
    """Whether its condition says that it is deadlocked."""
    return node.holds(DEADLOCK)


@lru_cache(maxsize=64)
def _has_the_bug(version: str) -> bool:
    return any(each.id == _ADVISORY and each.range_of(version) for each in advisories.load())
