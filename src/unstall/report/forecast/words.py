"""The sentences that a forecast's formats share."""

import re
from collections.abc import Iterable, Sequence

from unstall.checks.run import NETWORK, pods_held, total_held
from unstall.model.answer import Conclusion
from unstall.model.finding import Finding
from unstall.model.forecast import Forecast, Passed
from unstall.model.meta import Ref
from unstall.model.phrasing import join_names, pluralize
from unstall.model.snapshot import Unread
from unstall.model.workload import WORKLOAD_KINDS
from unstall.report import words
from unstall.report.words import and_more

_NOUNS = {
    NETWORK: "network",
    "NodeGroup": "node group",
    "InstanceType": "instance type",
    "Component": "",
    "File": "",
}
_EFFECTS = {
    "runtime/cpu-throttled-exclusive": "be throttled",
    "network/address-conflict": "get addresses that clash",
    "rollout/fleet-backlog": "reach a cluster late",
}
# The API server repeats the resource and the user in each refusal.
_REFUSAL = re.compile(r'\S+ is forbidden: (User ".*") cannot list resource .*')


def name_of(ref: Ref) -> str:
    """Name an object, or one of the things that only `check` reports on, such as a node group."""
    if ref.kind not in _NOUNS:
        return words.name_of(ref)
    name = f"{_NOUNS[ref.kind]} {ref.name}".lstrip()
    return f"{name} in {ref.namespace}" if ref.namespace else name


def headline(finding: Finding) -> str:
    """Return a finding's title: "job/trainer in ml: 2,400 pods would stall in network".

    The pods of further owners are counted apart.
    """
    held = pods_held(finding)
    lead, *other_groups = held
    who = name_of(lead) + (f" and {len(other_groups):,} more" if other_groups else "")
    if not finding.active:
        return f"Note on {who}"
    pods = total_held(finding)
    fate = _EFFECTS.get(finding.cause, f"stall in {finding.stage}")
    if other_groups and held[lead] and lead.kind not in _NOUNS:
        noun = "workload" if all(ref.kind in WORKLOAD_KINDS for ref in other_groups) else "owner"
        rest = f"{pluralize(pods - held[lead], 'pod')} of " * (pods > held[lead])
        return (
            f"{name_of(lead)}: {pluralize(held[lead], 'pod')} would {fate}, "
            f"as would {rest}{pluralize(len(other_groups), f'more {noun}')}"
        )
    bound = "at least " if other_groups and lead.kind == NETWORK else ""
    return f"{who}: {bound + pluralize(pods, 'pod') if pods else 'pods'} would {fate}"


def label(finding: Finding) -> str:
    """Return a finding's cause and confidence, with any advisory and file location."""
    extras = (finding.advisory and f"advisory {finding.advisory}", finding.location)
    return ", ".join([words.label(finding), *(str(extra) for extra in extras if extra)])


def other_groups(finding: Finding, most: int) -> list[str]:
    """Describe up to `most` of a finding's owners after the first."""
    rest = finding.groups[1:]
    lines = [
        name_of(group.owner)
        + (f", {pluralize(group.pods, 'pod')}" if finding.active and group.pods else "")
        + (f": {group.summary}" if group.summary != finding.summary else "")
        for group in rest[:most]
    ]
    hidden = len(rest) - most
    return [*lines, and_more(hidden)] if hidden > 0 else lines


def lead_line(forecast: Forecast, *, sized: bool) -> tuple[str, Sequence[Passed]]:
    """Return the opening sentence, or "" if a stall leads, and the passes that remain to list.

    A question about an instance type is answered by the first pass.
    """
    if forecast.conclusion is Conclusion.NO_VERDICT:
        return "No verdict: what could not be judged may hide a stall.", forecast.passed
    if forecast.conclusion is Conclusion.FAILING:
        if any(finding.active for finding in forecast.findings):
            return "", forecast.passed
        return (
            f"Failed by --strict, on {pluralize(len(forecast.findings), 'note')}.",
            forecast.passed,
        )
    if sized and forecast.passed and not forecast.ignored:
        return forecast.passed[0].summary, forecast.passed[1:]
    scope = " in what could be judged" if forecast.unread else ""
    return f"No stall is expected{scope}.", forecast.passed


def blocking_gaps(forecast: Forecast) -> list[str]:
    """Describe the missing evidence that may hide a stall."""
    return _gaps(each for each in forecast.unread if each.needed)


def harmless_gaps(forecast: Forecast) -> list[str]:
    """Describe the missing evidence that does not affect the verdict."""
    return _gaps(each for each in forecast.unread if not each.needed)


def _gaps(unread: Iterable[Unread]) -> list[str]:
    """Return a line for each gap. RBAC refusals come first, and share a line for each scope."""
    refused: dict[tuple[str, str], list[str]] = {}
    rest = []
    for entry in unread:
        if refusal := _REFUSAL.fullmatch(entry.why):
            kind, outside, namespaces = entry.what.partition(" outside ")
            refused.setdefault((outside + namespaces, refusal[1]), []).append(kind)
        else:
            rest.append(f"{entry.what}: {entry.why}")
    return [
        f"{join_names(kinds, len(kinds))}{scope}: {user} is forbidden to list them (HTTP 403)"
        for (scope, user), kinds in refused.items()
    ] + rest


def ignored_line(forecast: Forecast) -> str:
    """Count what `--ignore` silenced in a sentence, or return ""."""
    silenced = join_names(f"{id_} ×{count:,}" for id_, count in forecast.ignored.items())
    return silenced and f"Ignored: {silenced}."
