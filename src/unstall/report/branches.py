"""Words the branches of a tree, for every format: what is held up, a cycle, and the rest."""

import re
from collections.abc import Sequence

from unstall.analysis.trees import Branch
from unstall.model.finding import Finding, Step
from unstall.model.timeline import Stage
from unstall.report import short_summaries, words

IN_CYCLE = "↻"
_LINE = 110  # for a format that wraps by itself
_LOST_TO_WRAPPING = 12

# By the stage of one of its findings. The first that applies is the easiest place to break it.
_WAYS_OUT = {
    Stage.ADMISSION: "exempt what the webhook itself needs from it, by a namespaceSelector or an "
    "objectSelector",
    Stage.SCHEDULING: "add a node that can take {name}, or uncordon the one that could",
    Stage.INIT: "take the wait out of the init container of {name}",
    Stage.READINESS: "keep the dependency out of the readiness probe of {name}",
    Stage.CONTAINER: "let {name} start without its dependency, and connect later",
}
_ONLY_READS = re.compile(r"(?<!\S)(?:get|describe|logs|unstall why)(?!\S)")
_ONLY_SEEKS = re.compile(r"(?:See|Check|Compare|Find|Look|Read|Its log|If it began with)\b")


def line(branch: Branch, above: Branch, room: int = _LINE) -> str:
    """Describe a branch in one line of `room`, or two: "deployment/web, 0 of 2: waits for db"."""
    namespace = above.findings[0].groups[0].owner.namespace
    if branch.findings[1:]:
        who = f"the cycle of {_names(branch.findings)}"
    else:
        who = words.who(branch.findings[0], within=namespace)
    behind = words.name_of(branch.behind.groups[0].owner, namespace) if branch.behind else ""
    if branch.role == "mention":
        return f"{who}: also held up by {behind}"
    if branch.finding is None:
        return cycle(branch.findings)
    start = f"{IN_CYCLE} " * (branch.role == "in cycle") + who + (behind and f", behind {behind}")
    left = room - len(start) - len(": ")
    most = room + max(left, 0) - _LOST_TO_WRAPPING
    return f"{start}: {short_summaries.first_sentence(branch.finding, left, most)}"


def cycle(findings: Sequence[Finding]) -> str:
    """Say that these findings are a cycle, and how to break it."""
    return f"A cycle: {_names(findings)} hold each other up. {way_out(findings)}"


def rest(tree: Branch) -> str:
    """Count what a tree has no room for, or return ""."""
    return f"and {len(tree.rest):,} more: {words.first_owners(tree.rest)}" if tree.rest else ""


def wait_for(blockers: Sequence[Finding]) -> str:
    """Return the first step for a finding that these hold up."""
    return f"First fix what holds it up: {_names(blockers)}."


def way_out(findings: Sequence[Finding]) -> str:
    """Say how to break the cycle of these findings."""
    by_stage = {each.stage: each for each in reversed(findings)}
    for stage, way in _WAYS_OUT.items():
        if member := by_stage.get(stage):
            return f"To break it, {way.format(name=member.groups[0].owner.type_and_name)}."
    return "To break it, let one of them go ahead without the others."


def fix_after(finding: Finding, first: str) -> tuple[Step, ...]:
    """Return a finding's fix with the step `first` in place of those that only seek its root."""
    return (Step("now", first), *(step for step in finding.fix if not _seeks_the_root(step)))


def _seeks_the_root(step: Step) -> bool:
    if step.when != "now":
        return False
    return bool(_ONLY_READS.search(step.command) if step.command else _ONLY_SEEKS.match(step.text))


def _names(findings: Sequence[Finding]) -> str:
    return words.names_of([each.groups[0].owner for each in findings])
