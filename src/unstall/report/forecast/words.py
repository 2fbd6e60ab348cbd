"""The sentences that a forecast's formats share."""

import re
from collections.abc import Iterable, Sequence

from unstall.checks.run import NETWORK, pods_held, total_held
from unstall.model.answer import Conclusion
from unstall.model.finding import Finding
from unstall.model.forecast import Forecast, Passed
from unstall.model.meta import Ref
from unstall.model.phrasing import counted, listed
from unstall.model.snapshot import Unread
from unstall.model.workload import WORKLOAD_KINDS
from unstall.report import words
from unstall.report.words import more

_NOUNS = {
    NETWORK: "network",
    "NodeGroup": "node group",
    "InstanceType": "instance type",
    "Component": "",
    "File": "",
}
_FATES = {
    "runtime/cpu-throttled-exclusive": "be throttled",
    "network/address-conflict": "get addresses that clash",
    "rollout/fleet-backlog": "reach a cluster late",
}
# The API server repeats the resource and the user in each refusal.
_REFUSAL = re.compile(r'\S+ is forbidden: (User ".*") cannot list resource .*')


def name_of(ref: Ref) -> str:
    if ref.kind not in _NOUNS:
        return words.name_of(ref)
    name = f"{_NOUNS[ref.kind]} {ref.name}".lstrip()
    return f"{name} in {ref.namespace}" if ref.namespace else name


def headline(finding: Finding) -> str:
    """ "job/trainer in ml: 2,400 pods would stall in network". Others' pods are counted apart."""
    held = pods_held(finding)
    lead, *others = held
    who = name_of(lead) + (f" and {len(others):,} more" if others else "")
    if not finding.active:
        return f"Note on {who}"
    pods = total_held(finding)
    fate = _FATES.get(finding.cause, f"stall in {finding.stage}")
    if others and held[lead] and lead.kind not in _NOUNS:
        noun = "workload" if all(ref.kind in WORKLOAD_KINDS for ref in others) else "owner"
        rest = f"{counted(pods - held[lead], 'pod')} of " * (pods > held[lead])
        return (
            f"{name_of(lead)}: {counted(held[lead], 'pod')} would {fate}, "
            f"as would {rest}{counted(len(others), f'more {noun}')}"
        )
    bound = "at least " if others and lead.kind == NETWORK else ""
    return f"{who}: {bound + counted(pods, 'pod') if pods else 'pods'} would {fate}"


def label(finding: Finding) -> str:
    extras = (finding.advisory and f"advisory {finding.advisory}", finding.location)
    return ", ".join([words.label(finding), *(str(extra) for extra in extras if extra)])


def others(finding: Finding, most: int) -> list[str]:
    rest = finding.groups[1:]
    lines = [
        name_of(group.owner)
        + (f", {counted(group.pods, 'pod')}" if finding.active and group.pods else "")
        + (f": {group.summary}" if group.summary != finding.summary else "")
        for group in rest[:most]
    ]
    hidden = len(rest) - most
    return [*lines, more(hidden)] if hidden > 0 else lines


def answer(forecast: Forecast, *, sized: bool) -> tuple[str, Sequence[Passed]]:
    """What leads where no stall does, and the passes that it leaves to list.

    A question about an instance type is answered by the first pass.
    """
    if forecast.conclusion is Conclusion.NO_VERDICT:
        return "No verdict: what could not be judged may hide a stall.", forecast.passed
    if forecast.conclusion is Conclusion.FAILING:
        if any(finding.active for finding in forecast.findings):
            return "", forecast.passed
        return f"Failed by --strict, on {counted(len(forecast.findings), 'note')}.", forecast.passed
    if sized and forecast.passed and not forecast.ignored:
        return forecast.passed[0].summary, forecast.passed[1:]
    scope = " in what could be judged" if forecast.unread else ""
    return f"No stall is expected{scope}.", forecast.passed


def blocking(forecast: Forecast) -> list[str]:
    """The gaps that may hide a stall."""
    return _gaps(each for each in forecast.unread if each.needed)


def harmless(forecast: Forecast) -> list[str]:
    return _gaps(each for each in forecast.unread if not each.needed)


def _gaps(unread: Iterable[Unread]) -> list[str]:
    """Refusals come first, and share a line for each scope."""
    refused: dict[tuple[str, str], list[str]] = {}
    rest = []
    for entry in unread:
        if refusal := _REFUSAL.fullmatch(entry.why):
            kind, outside, namespaces = entry.what.partition(" outside ")
            refused.setdefault((outside + namespaces, refusal[1]), []).append(kind)
        else:
            rest.append(f"{entry.what}: {entry.why}")
    return [
        f"{listed(kinds, len(kinds))}{scope}: {user} is forbidden to list them (HTTP 403)"
        for (scope, user), kinds in refused.items()
    ] + rest


def ignored(forecast: Forecast) -> str:
    silenced = listed(f"{id_} ×{count:,}" for id_, count in forecast.ignored.items())
    return silenced and f"Ignored: {silenced}."
