"""Orders the findings of `why`, and picks those that a short report has room for."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from unstall.analysis import catalog, trees
from unstall.analysis.chains import Chains, Reach, runs_pods
from unstall.analysis.trees import Branch
from unstall.model.finding import UNKNOWN, Finding, Group
from unstall.model.timeline import Stage

MOST_OTHER_GROUPS = 20  # that a short report describes, beside a finding's first
_MOST_ACTIVE = 40  # roots
# Where not all fit, a cause with more findings than this is a flood. Floods share a few places.
_FLOOD, _PLACES_FOR_FLOODS = 20, 8
_MOST_ENDED, _MOST_ENDED_BESIDE_ACTIVE = 10, 3


def rank(
    findings: Iterable[Finding], ready: Callable[[Group], int | None] = lambda _: None
) -> list[Finding]:
    """Return the roots, those that hold up the most first, each followed by what it holds up.

    A finding comes after all of its blockers, except within a cycle, whose findings stay together.
    `ready` counts a group's ready pods, where its workload's own count is not in the evidence.
    """
    given = list(findings)
    reaches = Chains(given).reaches()

    def importance(at: int) -> tuple[object, ...]:
        finding = given[at]
        groups, doubt = finding.groups, finding.confidence.doubt
        pods = sum([group.pods or 1 for group in groups])
        standing = (
            not finding.active,
            finding.cause == UNKNOWN,
            catalog.has_trait(finding.cause, "deliberate"),
            doubt // 2,
        )
        reach = reaches.get(at) or Reach(len(groups), sum(map(runs_pods, groups)), pods)
        return (
            (0, 0, 0, 0) if at in reaches else standing,
            -max(reach.workloads, 1),
            # Among workloads that fail alone, an outage outranks any number of surplus pods.
            -reach.pods if reach.owners > 1 else 0,
            standing,
            min([_mildness(finding, group, ready) for group in groups]),
            -reach.pods,
            doubt,
            finding.cause,
            groups[0].owner,
        )

    chains = Chains([given[at] for at in sorted(range(len(given)), key=importance)])
    return [each for problem, _ in chains.walk(chains.roots) for each in chains.members(problem)]


def trees_of(findings: Sequence[Finding], *, everything: bool = False) -> list[Branch]:
    """Return the trees of the ranked findings, or as many roots and branches as fit two screens.

    Where some roots must go, the causes take turns, so that none is lost behind another's
    thousands. What a root holds up takes no other root's place.
    """
    chains = Chains(findings)
    if everything:
        return trees.grow(chains, chains.roots, pruned=False)
    active: dict[int, tuple[str, bool]] = {}
    ended: dict[int, tuple[str, bool]] = {}
    for root in chains.roots:
        finding, is_linked = findings[root], chains.is_linked(root)
        (active if finding.active or is_linked else ended)[root] = finding.cause, is_linked
    room = _MOST_ENDED_BESIDE_ACTIVE if active else _MOST_ENDED
    return trees.grow(chains, _in_turns(active, _MOST_ACTIVE) + _in_turns(ended, room), pruned=True)


def shortlist(findings: Sequence[Finding]) -> list[Finding]:
    """Return those of the ranked findings that a short report draws, in its order."""
    branches = (branch for tree in trees_of(findings) for branch in tree.flattened())
    return [branch.finding for branch in branches if branch.finding]


def _in_turns(kinds: Mapping[int, Hashable], room: int) -> list[int]:
    """Return as many of the roots as there is room for. Their kinds take turns."""
    if len(kinds) <= room:
        return list(kinds)
    counts = Counter(kinds.values())
    floods = [kind for kind, count in counts.items() if count > _FLOOD]
    for kind in floods:
        counts[kind] = max(_PLACES_FOR_FLOODS // len(floods), 1)
    seen: Counter[Hashable] = Counter()
    turns = []
    for root, kind in kinds.items():
        if (turn := seen[kind]) < counts[kind]:
            seen[kind] += 1
            turns.append((turn, root))
    return sorted(root for _, root in sorted(turns)[:room])


def _mildness(finding: Finding, group: Group, count_ready: Callable[[Group], int | None]) -> int:
    """Return 0 for the cluster's own parts, 1 for an outage, 2 for a loss and 3 for a surplus."""
    ready = count_ready(group) if group.ready is None else group.ready
    if group.wanted is not None and (ready or 0) >= group.wanted:
        return 3
    namespace = group.owner.namespace
    if namespace.endswith("-system") or namespace.startswith("openshift-"):
        return 0 if ready is not None else 1
    is_down = ready == 0 or group.owner.kind == "Node" or finding.stage is Stage.SERVICE
    return 1 if is_down else 2
