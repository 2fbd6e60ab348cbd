"""The sentences about a report that the terminal, Markdown and HTML share."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unstall.model.finding import UNKNOWN, Finding, Group, Report
from unstall.model.kinds import KINDS
from unstall.model.meta import Ref
from unstall.model.phrasing import duration_of, join_names, pluralize
from unstall.model.snapshot import Clock
from unstall.model.timeline import (
    Bound,
    Delivery,
    Duration,
    Hop,
    Part,
    PartKind,
    Stage,
    State,
    Timeline,
)
from unstall.report import deliveries

STEP_LABELS = {"now": "Now", "lasting": "For good", "avoid": "Careful"}

_MOST_PARTS = 8
_KNOWN_BY_SHORT_NAME = ("HorizontalPodAutoscaler", "PersistentVolumeClaim", "PodDisruptionBudget")
# What an object has done in place of being "stuck in" a stage, by its kind or by that of any.
_FAILURES = {
    ("", "service"): "with traffic that does not get through",
    ("Service", "service"): "not passing traffic",
    ("Ingress", "service"): "not passing traffic",
    ("HTTPRoute", "service"): "not passing traffic",
    ("NetworkPolicy", "service"): "denying traffic",
    ("Node", "service"): "cutting its pods off from Services",
    ("Service", "admission"): "refused",
    ("PersistentVolumeClaim", "admission"): "refused",
    ("PersistentVolumeClaim", "volumes"): "without a usable volume",
    ("APIService", ""): "unavailable",
    ("HorizontalPodAutoscaler", ""): "unable to scale",
    ("PodDisruptionBudget", ""): "blocking evictions",
}


class StageRow(NamedTuple):
    """One bar of a chart: a pod's time in one stage, or a delivery's in one hop."""

    stage: Stage | Hop
    duration: Duration
    remark: str
    ongoing: bool


def name_of(ref: Ref, within: str = "") -> str:
    """Return a name such as "deployment/web in shop". The namespace `within` goes unsaid."""
    if not ref.name:
        return f"the {ref.kind.lower() or 'pod'} in the input"
    name = ref.type_and_name
    if ref.is_a(*_KNOWN_BY_SHORT_NAME):
        name = f"{KINDS[ref.kind].short_names[0]}/{ref.name}"
    return name if ref.namespace in ("", within) else f"{name} in {ref.namespace}"


def names_of(owners: Sequence[Ref], within: str = "") -> str:
    """Name the first few and count the rest. A namespace that they share is said once."""
    namespace, *elsewhere = {owner.namespace for owner in owners}
    if elsewhere or not namespace or len(owners) == 1:
        return join_names((name_of(each, within) for each in owners), 3 if len(owners) == 3 else 2)
    names = join_names(name_of(owner, namespace) for owner in owners)
    return names if namespace == within else f"{names} in {namespace}"


def first_owners(findings: Sequence[Finding]) -> str:
    """Name the owners of one or two findings, or that of the first of more."""
    first, *others = (name_of(each.groups[0].owner) for each in findings[:2])
    return f"{first}, …" if findings[2:] else join_names([first, *others])


def headline(finding: Finding) -> str:
    """Return a finding's title: "deployment/web in ml: 24 pods stuck in network for 4m"."""
    lead, *others = finding.groups
    pods = sum(group.pods for group in finding.groups)
    who = name_of(lead.owner) + (f" and {len(others):,} more" if others else "")
    if pods > 1 or (pods and lead.owner.kind != "Pod"):
        where = f" on {pluralize(len(finding.nodes), 'node')}" if len(finding.nodes) > 1 else ""
        who += f": {pluralize(pods, 'pod')}{where}"
    took = duration_of(finding.duration) if finding.duration and finding.duration.seconds else ""
    if finding.stage is Stage.RUNTIME:
        return f"{who} throttled"
    stage = f" in {finding.stage}" if finding.stage else ""
    if not finding.active:
        return f"{who} {'were' if pods > 1 else 'was'} held up{stage}" + (
            f", {took} in all" if took else ""
        )
    kind, reached = lead.owner.kind, finding.stage or ""
    known = (_FAILURES.get(key) for key in ((kind, reached), (kind, ""), ("", reached)))
    failure = next(filter(None, known), "")
    if kind == "Node" and not failure:
        return f"{who} holds up pods{stage}"
    return f"{who} {failure or f'stuck{stage}'}" + (f" for {took}" if took else "")


def label(finding: Finding) -> str:
    """Return a finding's cause, with its confidence unless the cause is unknown."""
    return finding.cause if finding.cause == UNKNOWN else f"{finding.cause} ({finding.confidence})"


def label_and_age(finding: Finding) -> str:
    """Return a finding's label, and roughly how long it has lasted if that is known."""
    age = finding.duration
    if age is None or not age.seconds or finding.stage is Stage.RUNTIME:
        return label(finding)
    in_one_unit = re.sub(r"(?<=[a-z])\d+[a-z]$", "", duration_of(age))
    return f"{label(finding)}, {in_one_unit}"


def who(finding: Finding, within: str | None = None) -> str:
    """Say whom a finding holds up: "deployment/web in shop, 0 of 2 ready".

    Below a finding in the namespace `within`, it is shorter: "deployment/web, 0 of 2".
    """
    lead, *others = finding.groups
    pods = sum(group.pods for group in finding.groups)
    names = names_of([group.owner for group in finding.groups], within or "")
    if others or lead.wanted is None or lead.ready is None:
        return names + (f", {pods:,} pods" if pods > len(finding.groups) else "")
    return f"{names}, {lead.ready:,} of {lead.wanted:,}{' ready' * (within is None)}"


def mark(finding: Finding) -> str:
    """Return the sign for a finding: failing, unexplained or over."""
    return "●" if not finding.active else "?" if finding.cause == UNKNOWN else "✗"


def other_groups(finding: Finding, most: int | None) -> list[str]:
    """Describe the further owners of a finding, and count those beyond the first `most`."""
    lines = [other_group(group, finding) for group in finding.groups[1:][:most]]
    if hidden := len(finding.groups) - 1 - len(lines):
        lines.append(f"and {hidden:,} more, which `unstall why --all` lists")
    return lines


def other_group(group: Group, finding: Finding) -> str:
    """Describe a further owner of a finding, with only what differs from the first."""
    pods = f", {pluralize(group.pods, 'pod')}" if group.pods > 1 else ""
    unsure = f" ({group.confidence})" if group.confidence is not finding.confidence else ""
    differs = f": {group.summary}" if group.summary != finding.summary else ""
    return f"{name_of(group.owner)}{pods}{unsure}{differs}"


def and_more(count: int) -> str:
    """Return the line that ends a list which was cut short."""
    return f"and {count:,} more, which -o json lists"


def echoes(finding: Finding) -> str:
    """Return a sentence about the errors that only follow from a finding."""
    names = (f"{echo.what} ×{echo.count:,}" for echo in finding.echoes)
    return f"{join_names(names, 5)} only follow{'s' * (len(finding.echoes) == 1)} from this."


def stage_rows(timeline: Timeline) -> list[StageRow]:
    """Return one row for each stage of a timeline, summing its spans."""
    result = []
    for stage, seconds in timeline.seconds_by_stage().items():
        spans = [span for span in timeline.spans if span.stage is stage]
        bounds = (s.duration.bound for s in spans if s.duration.bound is not Bound.MEASURED)
        precision = max(span.duration.precision for span in spans)
        includes = [hidden for span in spans for hidden in span.includes]
        others = join_names(includes) if len(includes) <= 3 else "other stages"
        remark = f"with {others}" if includes and seconds > precision else ""
        duration = Duration(seconds, precision, next(bounds, Bound.MEASURED))
        result.append(StageRow(stage, duration, remark, spans[-1].ongoing))
    return result


def hop_rows(delivery: Delivery) -> list[StageRow]:
    """Return one row for each hop of a Fleet delivery."""
    return [
        StageRow(leg.hop, leg.duration, deliveries.HOP_REMARKS[leg.hop], leg.ongoing)
        for leg in delivery.legs
    ]


def part_lines(timeline: Timeline) -> Iterator[str]:
    """Describe the latest pulls, sandbox attempts and the like. Cached images are left out."""
    shown = [p for p in timeline.parts if p.kind is not PartKind.PULL or p.duration or p.start]
    if len(shown) > _MOST_PARTS:
        yield f"… {pluralize(len(shown) - _MOST_PARTS, 'earlier step')}"
    yield from map(_part, shown[-_MOST_PARTS:])


def tally(report: Report) -> str:
    """Count what was looked at, so that an empty answer is not mistaken for a blind one."""
    total = sum(report.pods.values())
    states = (f"{report.pods[state]:,} {state}" for state in State if state in report.pods)
    pods = f"{pluralize(total, 'pod')}: {', '.join(states)}." if total else ""
    text = " ".join(filter(None, (deliveries.tally(report), pods))) or "No pods."
    if report.ignored:
        text += f" Ignored: {join_names(f'{id_} ×{n:,}' for id_, n in report.ignored.items())}."
    return text


def clock_caveat(report: Report) -> str:
    """Warn that ages count up to the input's newest time, if that could hide a stall. Else ""."""
    if report.clock is Clock.NEWEST and _is_under_way(report) and not report.active:
        return (
            f"Ages count up to {report.now:%Y-%m-%d %H:%M:%S} UTC, the newest time in the input. "
            "If it was taken later, pass --now."
        )
    return ""


def all_clear(report: Report) -> str:
    """Return the headline of a report that has no active finding."""
    if report.inconclusive:
        return "No verdict: evidence that it needs could not be read."
    return (
        "Nothing is stuck yet."
        if _is_under_way(report) and not report.ignored
        else "Nothing is stuck."
    )


def _is_under_way(report: Report) -> bool:
    return State.STARTING in report.pods or deliveries.is_under_way(report)


def _part(part: Part) -> str:
    subject = {PartKind.SANDBOX_ATTEMPT: "sandbox", PartKind.INIT_CONTAINER: f"init {part.name}"}
    repeats = f" ×{part.count:,}" if part.count > 1 else ""
    took = f", {duration_of(part.duration)}" if part.duration else ""
    return f"{subject.get(part.kind, part.name)}: {part.outcome}{repeats}{took}"
