"""The graph of which finding holds up which, walked in linear time and without recursion."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unstall.model.finding import Finding, Group
from unstall.model.meta import Ref
from unstall.model.workload import WORKLOAD_KINDS


class Reach(NamedTuple):
    """What a problem holds up, directly or through others, with its own groups."""

    owners: int  # of any kind
    workloads: int
    pods: int


class Visit(NamedTuple):
    """A problem's place in a walk."""

    problem: int
    above: int | None  # the last of its blockers to be visited; None for a root


class Chains:
    """The problems among some findings, and the links between them.

    A problem is one finding, or all of a cycle, so the links between problems form no cycle. It
    goes by the index of its first finding. Nothing holds up a finding that is over.
    """

    def __init__(self, findings: Sequence[Finding]) -> None:
        self.findings = findings
        held = [(at, each) for at, each in enumerate(findings) if each.blocked_by and each.active]
        index = {each.id: at for at, each in enumerate(findings)} if held else {}
        links = [(index[id_], at) for at, each in held for id_ in each.blocked_by if id_ in index]
        self._cycles = {cycle[0]: cycle for cycle in _cycles(links)}
        problem = {at: first for first, cycle in self._cycles.items() for at in cycle}
        self.victims: dict[int, list[int]] = {}
        self.blockers: dict[int, list[int]] = {}
        for above, below in sorted({(problem.get(a, a), problem.get(b, b)) for a, b in links}):
            if above != below:
                self.victims.setdefault(above, []).append(below)
                self.blockers.setdefault(below, []).append(above)
        free = (at for at in range(len(findings)) if at not in self.blockers)
        self.roots = [at for at in free if problem.get(at, at) == at]

    def members(self, problem: int) -> list[Finding]:
        """Return a problem's findings: one, unless it is a cycle."""
        return [self.findings[at] for at in self._cycles.get(problem, (problem,))]

    def is_linked(self, problem: int) -> bool:
        """Whether it holds up another finding, which each finding of a cycle does."""
        return problem in self.victims or problem in self._cycles

    def walk(self, roots: Sequence[int]) -> Iterator[Visit]:
        """Visit these roots and what they hold up, depth first, each after all of its blockers."""
        waiting: dict[int, int] = {}
        reached = list(roots)
        for problem in reached:
            for victim in self.victims.get(problem, ()):
                if victim not in waiting:
                    reached.append(victim)
                waiting[victim] = waiting.get(victim, 0) + 1
        stack = [Visit(root, None) for root in reversed(roots)]
        while stack:
            yield (visit := stack.pop())
            for victim in reversed(self.victims.get(visit.problem, ())):
                waiting[victim] -= 1
                if not waiting[victim]:
                    stack.append(Visit(victim, visit.problem))

    def reaches(self) -> dict[int, Reach]:
        """Return the reach of each finding that holds up another, by the finding's index.

        Sets of owners and of pods are integers, so what is held up by two ways counts once.
        """
        owner_bits: dict[Ref, int] = {}
        workloads = pods_seen = 0
        below: dict[int, tuple[int, int]] = {}
        reaches = {}
        visits = list(self.walk([root for root in self.roots if self.is_linked(root)]))
        for problem, _ in reversed(visits):
            owners, pods = below.pop(problem, (0, 0))
            for group in (group for each in self.members(problem) for group in each.groups):
                bit = 1 << owner_bits.setdefault(group.owner, len(owner_bits))
                owners, workloads = owners | bit, workloads | bit * runs_pods(group)
                pods |= ((1 << (group.pods or 1)) - 1) << pods_seen
                pods_seen += group.pods or 1
            if self.is_linked(problem):
                counts = (each.bit_count() for each in (owners, owners & workloads, pods))
                reaches.update(dict.fromkeys(self._cycles.get(problem, (problem,)), Reach(*counts)))
            for blocker in self.blockers.get(problem, ()):
                their_owners, their_pods = below.get(blocker, (0, 0))
                below[blocker] = their_owners | owners, their_pods | pods
        return reaches


def runs_pods(group: Group) -> bool:
    """Whether its owner is a workload or a pod, and not a Service, a claim or the like."""
    return group.pods > 0 or group.owner.kind in WORKLOAD_KINDS


def _cycles(links: Sequence[tuple[int, int]]) -> Iterator[list[int]]:
    """Yield each set of several nodes that all reach each other, sorted. This is Kosaraju's way."""
    onward: dict[int, list[int]] = {}
    back: dict[int, list[int]] = {}
    for start, end in links:
        onward.setdefault(start, []).append(end)
        back.setdefault(end, []).append(start)
    seen: set[int] = set()
    finished = [node for start in onward for node in _post_order(start, onward, seen)]
    seen.clear()
    for start in reversed(finished):
        if len(component := sorted(_post_order(start, back, seen))) > 1:
            yield component


def _post_order(start: int, edges: dict[int, list[int]], seen: set[int]) -> Iterator[int]:
    """Yield the unseen nodes that `start` reaches, each after those that it leads to."""
    stack = [] if start in seen else [(start, iter(edges.get(start, ())))]
    seen.add(start)
    while stack:
        node = next((each for each in stack[-1][1] if each not in seen), None)
        if node is None:
            yield stack.pop()[0]
        else:
            seen.add(node)
            stack.append((node, iter(edges.get(node, ()))))
