"""TODO"""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from unstall.model.event import COMBINED, Event
from unstall.model.meta import Condition, Origin, Ref, Resource
from unstall.model.node import Node
from unstall.model.phrasing import span_of
from unstall.model.pod import Pod
from unstall.model.snapshot import Clock, Snapshot
from unstall.model.workload import Workload
from unstall.systems import naming

if TYPE_CHECKING:
    from unstall.systems.advisories import Advisory


T = TypeVar("T")


# Errors in a pod's first seconds are mostly races that the next retry wins.
GRACE = 10.0


_LONGEST_QUOTE = 600


_DEEPEST_OWNER = 4


_LONG_ID = re.compile(r"(?<![\w:])([0-9a-f]{12})[0-9a-f]{52}\b")  # a sandbox's or container's


@dataclass(frozen=True)
class ClusterView:
    """A snapshot under examination, and what has been worked out about it so far."""

    snapshot: Snapshot
    slow: float  # seconds from which a start counts as slow
    grace: float = GRACE  # seconds for which an error does not count yet
    advisories: "Sequence[Advisory] | None" = None  # None for the built-in ones
    _known: dict[Hashable, Any] = field(default_factory=dict)
    _moment: datetime | None = None

    @property
    def now(self) -> datetime:
        return self._moment or self.snapshot.now

    def known_bugs(self) -> "Sequence[Advisory]":
        """The built-in catalogue is imported and read on demand, as most pastes never need it."""
        from unstall.systems.advisories import load

        return load() if self.advisories is None else self.advisories

    def at(self, moment: datetime) -> "ClusterView":
        """For a pod as it was at an earlier moment. What has been worked out stays shared."""
        return replace(self, _moment=moment)

    def memoize(self, key: Hashable, work: Callable[[], T]) -> T:
        """Share an answer between pods, so that no rule scans the cluster for each of them."""
        if key not in self._known:
            self._known[key] = work()
        answer: T = self._known[key]
        return answer

    def since(self, time: datetime | None) -> float | None:
        return None if time is None else max((self.now - time).total_seconds(), 0)

    def quote(self, event: Event) -> str:
        """An event as a line of evidence: "FailedMount ×4, 2m ago: …"."""
        label = " ".join(
            filter(None, (event.reason, f"×{event.count:,}" if event.count > 1 else ""))
        )
        age = self.since(event.last)
        if age is not None and (age or self.snapshot.clock is not Clock.NEWEST):
            label = ", ".join(filter(None, (label, f"{span_of(age, max(event.precision, 1))} ago")))
        return quoted(label, event.message)

    def owners(self, resource: Resource) -> list[Ref]:
        """Its controller, that one's controller, and so on, as far as the evidence names them."""
        chain: list[Ref] = []
        current: Resource | None = resource
        while current and (owner := current.metadata.controller) and len(chain) < _DEEPEST_OWNER:
            chain.append(Ref(owner.kind, resource.namespace, owner.name))
            current = self.snapshot.objects.get(chain[-1])
        linked = resource.origin is Origin.OBJECT and current is not None
        name = naming.deployment_of(resource.name) if resource.kind == "Pod" else ""
        if name and not linked and all(ref.kind == "ReplicaSet" for ref in chain):
            chain.append(Ref("Deployment", resource.namespace, name))
        return [ref for ref in chain if ref.kind != "Node"]  # a static pod's owner is its node

    def pods_of(self, owner: Ref) -> list[Pod]:
        """A workload's pods, through its ReplicaSets or Jobs where it has those."""
        children = self.snapshot.owned_by(owner)
        middle = (child for child in children if isinstance(child, Workload))
        grandchildren = [pod for child in middle for pod in self.snapshot.owned_by(child.ref)]
        return [child for child in (*children, *grandchildren) if isinstance(child, Pod)]


def quote_condition(node: Node, condition: Condition) -> str:
    return quoted(
        f"Node {node.name} has {condition.type}={condition.status}",
        condition.message or condition.reason,
    )


def quoted(label: str, message: str) -> str:
    """A long message loses its middle: the operation comes first and the innermost error last."""
    text = " ".join(message.removeprefix(COMBINED).split())
    text = _LONG_ID.sub(r"\1…", text)
    if len(text) > _LONGEST_QUOTE:
        text = f"{text[: _LONGEST_QUOTE // 3]} … {text[-2 * _LONGEST_QUOTE // 3 :]}"
    return ": ".join(filter(None, (label, text)))
