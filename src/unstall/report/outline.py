"""Decides what a report for people says of each finding: all, a few lines, or only a count."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unstall.analysis import ranking
from unstall.analysis.chains import Chains, runs_pods
from unstall.analysis.trees import Branch
from unstall.model.finding import Finding, Report, Step
from unstall.model.phrasing import join_names, pluralize
from unstall.model.workload import WORKLOAD_KINDS
from unstall.report import branches, words

_MOST_DETAILED = 3
_MOST_NOUNS = 3
_NOUNS = {
    "APIService": ("APIService", ""),
    "HorizontalPodAutoscaler": ("autoscaler", ""),
    "HTTPRoute": ("HTTPRoute", ""),
    "Ingress": ("Ingress", "Ingresses"),
    "MutatingWebhookConfiguration": ("webhook", ""),
    "NetworkPolicy": ("NetworkPolicy", "NetworkPolicies"),
    "PersistentVolume": ("volume", ""),
    "PersistentVolumeClaim": ("claim", ""),
    "PodDisruptionBudget": ("disruption budget", ""),
    "Service": ("Service", ""),
    "ValidatingWebhookConfiguration": ("webhook", ""),
}
_TARGETS = (
    *WORKLOAD_KINDS,
    *("Pod", "Node", "Service", "Ingress", "PersistentVolumeClaim", "Namespace"),
)


class Outline(NamedTuple):
    """The parts of a report, each in the order in which it is shown."""

    active: list[Branch]  # the roots
    ended: list[Branch]
    listed: list[Finding]  # those that are drawn in either
    detailed: list[Finding]
    unlisted: list[Finding]  # neither drawn nor counted in a tree
    fixes: dict[str, tuple[Step, ...]]  # by id, where the list makes some of its steps needless

    @property
    def has_list(self) -> bool:
        """Whether there are several active findings."""
        return len(self.listed) - len(self.ended) > 1

    @property
    def has_many(self) -> bool:
        """Whether there are too many active findings to give the detail of each unasked."""
        return len(self.listed) - len(self.ended) > _MOST_DETAILED

    def fix_of(self, finding: Finding) -> tuple[Step, ...]:
        """Return the steps to show for a finding."""
        return self.fixes.get(finding.id, finding.fix)


def outline_of(report: Report, *, everything: bool = False) -> Outline:
    """Divide up the report's findings. With `everything`, each is listed and detailed."""
    trees = ranking.trees_of(report.findings, everything=everything)
    active = [tree for tree in trees if tree.findings[0].active or tree.below]
    ended = [tree for tree in trees if not (tree.findings[0].active or tree.below)]
    drawn = [branch for tree in trees for branch in tree.flattened()]
    listed = [branch.finding for branch in drawn if branch.finding]
    counted = {*map(id, listed), *(id(each) for tree in trees for each in tree.rest)}
    unlisted = [each for each in report.findings if id(each) not in counted]
    parts = Outline(active, ended, listed, listed, unlisted, _fixes(drawn, listed))
    if everything:
        return parts
    if parts.has_many:
        return parts._replace(detailed=[tree.findings[0] for tree in active[:_MOST_DETAILED]])
    # What is over gets the full treatment only when nothing else competes for the screen.
    return parts._replace(detailed=listed[: len(listed) - len(ended)] or listed[:1])


def count_line(report: Report) -> str:
    """Return a line such as "3 problems hold up 7 workloads and 1 pod". A cycle is one problem."""
    chains = Chains(report.findings)
    roots = [at for at in chains.roots if report.findings[at].active or chains.is_linked(at)]
    # A policy or a Service that holds up others is the problem, and not one of its victims.
    at_fault = {at for at in roots if at in chains.victims}
    groups = {
        group.owner: group
        for at, each in enumerate(report.findings)
        for group in each.groups
        if each.active and (at not in at_fault or runs_pods(group))
    }
    nouns = Counter(
        ("workload", "")
        if runs_pods(group) and owner.kind != "Pod"
        else _NOUNS.get(owner.kind, (owner.kind.lower() or "pod", ""))
        for owner, group in groups.items()
    )
    if len(nouns) > _MOST_NOUNS:
        commonest = Counter(dict(nouns.most_common(_MOST_NOUNS - 1)))
        counts = [*commonest.items(), (("other object", ""), nouns.total() - commonest.total())]
    else:
        counts = nouns.most_common()
    held = join_names(pluralize(count, *noun) for noun, count in counts)
    return f"{pluralize(len(roots), 'problem')} hold{'s' * (len(roots) == 1)} up {held}"


def by_cause(findings: Sequence[Finding]) -> Iterator[str]:
    """Yield a line for each cause of these findings, with their number and the first owners."""
    alike: dict[tuple[str, bool], list[Finding]] = {}
    for finding in findings:
        alike.setdefault((finding.cause, finding.active), []).append(finding)
    for (cause, active), some in alike.items():
        over = "" if active else ", now over"
        yield f"{len(some):,} more of {cause}{over}: {words.first_owners(some)}"


def how_to_ask(outline: Outline, detailed: Sequence[Finding]) -> str:
    """Say how to get the detail of the active findings that are not `detailed`, or return ""."""
    shown = set(map(id, detailed))
    rest = (each for each in outline.listed if each.active and id(each) not in shown)
    if not (outline.unlisted or any(rest)):
        return ""
    # A victim as the target would bring its root's detail again, and not always its own.
    roots = (tree.findings[0] for tree in outline.active)
    owners = (each.groups[0].owner for each in (*roots, *outline.unlisted) if id(each) not in shown)
    owner = next((each for each in owners if each.name and each.is_a(*_TARGETS)), None)
    every = "`unstall why --all` gives the detail of every finding"
    if owner is None:
        return f"{every}."
    namespace = f" -n {owner.namespace}" if owner.namespace else ""
    target = words.name_of(owner, owner.namespace) + namespace
    return f"{every}. For one, add its target, such as `{target}`."


def _fixes(drawn: Sequence[Branch], listed: Sequence[Finding]) -> dict[str, tuple[Step, ...]]:
    by_id = {each.id: each for each in listed}
    fixes = {}
    for branch in drawn:
        if branch.role == "victim" and (victim := branch.finding):
            if blockers := [by_id[each] for each in victim.blocked_by if each in by_id]:
                fixes[victim.id] = branches.fix_after(victim, branches.wait_for(blockers))
        elif branch.role != "mention" and branch.findings[1:]:
            way_out = f"It is part of a cycle. {branches.way_out(branch.findings)}"
            fixes.update({each.id: branches.fix_after(each, way_out) for each in branch.findings})
    return fixes
