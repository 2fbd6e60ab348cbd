"""Defines the view of a cluster that `why` and `check` both read, and quotes evidence."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from unstall.model.event import COMBINED, Event
from unstall.model.kinds import KINDS
from unstall.model.meta import Condition, Origin, Ref, Resource
from unstall.model.node import Node
from unstall.model.phrasing import shorten, shorten_ids, span_of
from unstall.model.plan import Plan
from unstall.model.snapshot import Clock, Need, Snapshot
from unstall.model.workload import WORKLOAD_KINDS

if TYPE_CHECKING:
    from unstall.systems.advisories import Advisory


K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
R = TypeVar("R", bound=Resource)

SLOW = 30.0
# Errors in a pod's first seconds are mostly races that the next retry wins.
GRACE = 10.0

_LONGEST_QUOTE = 600


@dataclass(frozen=True)
class ClusterView:
    """A snapshot under examination, with any planned manifests laid over it.

    `snapshot` is what exists. `get`, `every` and `nodes` give what will, once the plan is applied;
    for `why` there is no plan, and the two are the same.
    """

    snapshot: Snapshot
    slow: float = SLOW  # seconds from which a start counts as slow
    grace: float = GRACE  # seconds for which an error does not count yet
    given_advisories: "Sequence[Advisory] | None" = None  # in place of the built-in ones
    plan: Plan = field(default_factory=Plan)
    needs: list[Need] = field(default_factory=list)  # what the rules have asked for
    _known: dict[Hashable, Any] = field(default_factory=dict)
    _moment: datetime | None = None

    @property
    def now(self) -> datetime:
        """The moment that is judged: the snapshot's, unless `at` set another."""
        return self._moment or self.snapshot.now

    @property
    def advisories(self) -> "Sequence[Advisory]":
        """The known bugs. The built-in ones are read on demand, as most pastes never need them."""
        from unstall.systems.advisories import load

        return load() if self.given_advisories is None else self.given_advisories

    @cached_property
    def nodes(self) -> Sequence[Node]:
        """The nodes, without those that evidence merely names."""
        return [node for node in self.every(Node) if node.origin is not Origin.MENTION]

    @property
    def harmless_without_cluster(self) -> str:
        """Why the lack of a cluster's state is harmless. Empty if any of that state was given."""
        has_cluster = self.snapshot.live or bool(self.snapshot.objects)
        return "" if has_cluster else "no cluster was given, so only the manifests are judged"

    def every(self, type_: type[R]) -> Sequence[R]:
        """Return what exists and what is planned. A manifest replaces the object of its name."""
        planned = [each for each in self.plan.objects.values() if isinstance(each, type_)]
        if not planned:
            return self.snapshot.every(type_)
        kept = (each for each in self.snapshot.every(type_) if each.ref not in self.plan.objects)
        return [*kept, *planned]

    def in_namespace(self, type_: type[R], namespace: str) -> Sequence[R]:
        """Return the objects of a namespace. A paste may not show one, and that matches any."""
        if not namespace:
            return self.every(type_)
        found = self.grouped(
            ("by namespace", type_), lambda: ((r.metadata.namespace, r) for r in self.every(type_))
        )
        own, unplaced = found.get(namespace, ()), found.get("")
        return [*own, *unplaced] if unplaced else own

    def get(self, type_: type[R], ref: Ref) -> R | None:
        """Return the object as planned, or else as it exists."""
        planned = self.plan.objects.get(ref)
        return planned if isinstance(planned, type_) else self.snapshot.get(type_, ref)

    def lookup(self, type_: type[R], ref: Ref) -> R | None:
        """Return the object. If it is neither here nor known to be absent, ask for it."""
        found = self.get(type_, ref)
        if found is None and not self.lists(ref.kind, ref.namespace):
            self.ask(Need(KINDS[ref.kind].plural, ref))
        return found

    def ask(self, *needs: Need) -> None:
        """Ask for more evidence. From a live cluster it is read, and the rule then runs again."""
        if self.snapshot.live:
            self.needs.extend(needs)

    def ask_for(self, namespace: str, *kinds: str) -> None:
        """Ask for every object of these kinds in a namespace, or in the cluster for ""."""
        if self.snapshot.live:
            unlisted = (kind for kind in kinds if not self.lists(kind, namespace))
            self.ask(*(Need(KINDS[kind].plural, Ref(kind, namespace)) for kind in unlisted))

    def ask_for_workloads(self, namespace: str) -> None:
        """Ask for the pods and workloads of a namespace, which show why one has no ready pod."""
        self.ask_for(namespace, "Pod", *WORKLOAD_KINDS)

    def ask_for_pods_on(self, node: str) -> None:
        """Ask for the pods of a node, in all namespaces."""
        if not self.snapshot.covers("Pod", node=node):
            self.ask(Need("other pods on the same nodes", Ref("Pod"), node=node))

    def without_asking(self) -> "ClusterView":
        """Return the same view, but with what it asks for going unheard. The cache stays shared."""
        return replace(self, needs=[])

    def lists(self, kind: str, namespace: str = "") -> bool:
        """Return whether the kind was listed in full, so that a missing object does not exist."""
        return self.snapshot.covers(kind, namespace=namespace)

    def at(self, moment: datetime) -> "ClusterView":
        """Return the same view with `now` set to an earlier moment. The cache stays shared."""
        return replace(self, _moment=moment)

    def memoize(self, key: Hashable, work: Callable[[], T]) -> T:
        """Return the result of `work`, computed once for each key.

        Pods share answers this way, so that no rule scans the cluster for each of them.
        """
        if key not in self._known:
            self._known[key] = work()
        answer: T = self._known[key]
        return answer

    def index(self, key: Hashable, work: Callable[[], T]) -> T:
        """Do as `memoize` does, for all views of the snapshot. `work` must ask for nothing."""
        known = self._known if self.plan.objects else self.snapshot.indexes
        if key not in known:
            known[key] = work()
        answer: T = known[key]
        return answer

    def grouped(
        self, key: Hashable, pairs: Callable[[], Iterable[tuple[K, T]]]
    ) -> Mapping[K, Sequence[T]]:
        """Return an `index` of the second of each pair by the first."""

        def group() -> dict[K, list[T]]:
            found: dict[K, list[T]] = {}
            for name, each in pairs():
                found.setdefault(name, []).append(each)
            return found

        return self.index(key, group)

    def since(self, time: datetime | None) -> float | None:
        """Return the seconds from `time` until now, at least 0. None if the time is unknown."""
        return None if time is None else max((self.now - time).total_seconds(), 0)

    def quote(self, event: Event) -> str:
        """Format an event as a line of evidence: "FailedMount ×4, 2m ago: …"."""
        label = f"{event.reason} ×{event.count:,}".lstrip() if event.count > 1 else event.reason
        age = self.since(event.last)
        if age is not None and (age or self.snapshot.clock is not Clock.NEWEST):
            label = ", ".join(filter(None, (label, f"{span_of(age, max(event.precision, 1))} ago")))
        return quote_message(label, event.message)


def quote_condition(node: Node, condition: Condition) -> str:
    """Format a node's condition as a line of evidence."""
    return quote_message(
        f"Node {node.name} has {condition.type}={condition.status}",
        condition.message or condition.reason,
    )


def quote_message(label: str, message: str) -> str:
    """Format "label: message" as a line of evidence.

    A long message loses its middle: the operation comes first and the innermost error last.
    """
    text = " ".join(message.removeprefix(COMBINED).split())
    text = shorten(shorten_ids(text), _LONGEST_QUOTE)
    return ": ".join(filter(None, (label, text)))
