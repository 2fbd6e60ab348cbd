"""Arranges linked findings as trees: each root, and below it what it holds up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from unstall.analysis.chains import Chains
from unstall.model.finding import Finding

_DEEPEST = 5
_MOST_BRANCHES, _FEWEST_BRANCHES = 12, 2  # of one tree in a short report
_BRANCHES_IN_ALL = 30


@dataclass(eq=False, slots=True)
class Branch:
    """A finding in a tree, or a cycle, whose findings are then the first branches below it."""

    findings: Sequence[Finding]  # several for a cycle
    # What has blockers in several trees is drawn in the last of them, and is a mention in the rest.
    role: Literal["root", "victim", "in cycle", "mention"]
    # The blocker to name: for a mention that of its drawing, else one that is too deep to nest it.
    behind: Finding | None = None
    below: list["Branch"] = field(default_factory=list)
    rest: Sequence[Finding] = ()  # of a root: what it holds up beyond the branches that fit

    @property
    def finding(self) -> Finding | None:
        """The finding that is drawn here. A mention has none, and nor has the head of a cycle."""
        return None if self.role == "mention" or len(self.findings) > 1 else self.findings[0]

    def flattened(self) -> Iterator["Branch"]:
        """Yield it and all below it, from the top down. A tree is only a few levels deep."""
        yield self
        for branch in self.below:
            yield from branch.flattened()


class _Placed(NamedTuple):
    branch: Branch
    parent: Branch | None
    depth: int  # in the chain, which can be more than in the drawing
    root: int


def grow(chains: Chains, roots: Sequence[int], *, pruned: bool) -> list[Branch]:
    """Return the tree of each root. A `pruned` one keeps the branches nearest to its root."""
    placed: dict[int, _Placed] = {}
    branches: dict[int, list[_Placed]] = {root: [] for root in roots}

    def hang(branch: Branch, above: _Placed) -> _Placed:
        parent = above.branch
        if above.parent and above.depth >= _DEEPEST:
            parent, branch.behind = above.parent, branch.behind or above.branch.findings[0]
        branches[above.root].append(new := _Placed(branch, parent, above.depth + 1, above.root))
        return new

    for problem, blocker in chains.walk(roots):
        members = chains.members(problem)
        if blocker is None:
            placed[problem] = here = _Placed(Branch(members, "root"), None, 0, problem)
        else:
            placed[problem] = here = hang(Branch(members, "victim"), placed[blocker])
            others = {placed[b].root: placed[b] for b in chains.blockers[problem] if b in placed}
            for other in (each for root, each in others.items() if root != here.root):
                hang(Branch(members, "mention", chains.findings[blocker]), other)
        for member in members if members[1:] else ():
            hang(Branch([member], "in cycle"), here)

    most = _share([len(each) for each in branches.values() if each]) if pruned else None
    return [_tree(placed[root].branch, branches[root], most) for root in roots]


def _share(sizes: Sequence[int]) -> int:
    """Return how many branches each of the trees of these sizes may keep."""
    shares = range(_MOST_BRANCHES, _FEWEST_BRANCHES, -1)
    fitting = (n for n in shares if sum(min(n, size) for size in sizes) <= _BRANCHES_IN_ALL)
    return next(fitting, _FEWEST_BRANCHES)


def _tree(root: Branch, branches: list[_Placed], most: int | None) -> Branch:
    # To count a single one would take the line that shows it.
    if most is not None and len(branches) > most + 1:
        cut = {each.branch for each in sorted(branches, key=lambda each: each.depth)[most:]}
        gone = (each.branch for each in branches if each.branch in cut)
        root.rest = [
            f for each in gone if each.finding or each.role == "mention" for f in each.findings
        ]
        branches = [each for each in branches if each.branch not in cut]
    for each in branches:
        (each.parent or root).below.append(each.branch)
    return root
