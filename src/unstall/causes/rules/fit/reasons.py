"""Restates the scheduler's list of reasons with what the pod asks for, where no node is shown."""

import re
from collections.abc import Mapping

from unstall.analysis.fit.requests import PORT, can_be_lowered
from unstall.causes.rules.fit import words
from unstall.causes.rules.fit.summaries import almost_tolerates
from unstall.model.node import Taint
from unstall.model.phrasing import join_names
from unstall.model.pod import PodSpec
from unstall.systems import scheduler, selectors
from unstall.systems.scheduler import Filter, FilterReason, FitError
from unstall.systems.taints import TaintCategory, category_of

_MOST_REASONS = 6
# What one node does. `_PLURALS` has its verb for several.
_CLAUSES: Mapping[Filter | str, str] = {
    Filter.CORDON: "is cordoned",
    Filter.VOLUME_IN_USE: "cannot have its volume, which another pod holds",
    Filter.CSI_DRIVER: "lacks its CSI driver",
    Filter.VOLUME_LIMIT: "has as many volumes as can be attached",
    Filter.VOLUME_ZONE: "is not in the zone or on the node of its volume",
    Filter.VOLUME_BINDING: "has no volume for its claim",
    Filter.PLACEMENT: "breaks its pod affinity or anti-affinity",
    Filter.DEVICE_CLAIMS: "cannot meet its ResourceClaims",
    Filter.FEATURES: "lacks a feature that it uses",
    scheduler.POD_SLOTS: "is at the limit on pods",
    scheduler.POD_AFFINITY: "runs no pod that its affinity requires",
    scheduler.ANTI_AFFINITY: "already runs a pod that its anti-affinity excludes",
    scheduler.OTHERS_ANTI_AFFINITY: "already runs a pod whose anti-affinity excludes it",
    scheduler.SPREAD: "would skew its topology spread",
    scheduler.NO_TOPOLOGY_LABEL: "lacks the label that is its spread's topologyKey",
}
_PLURALS = {
    "is": "are",
    "has": "have",
    "lacks": "lack",
    "breaks": "break",
    "does": "do",
    "runs": "run",
}


def summarize(refusal: FitError, spec: PodSpec, needs: Mapping[str, int], first: Filter) -> str:
    """Return every reason, to follow the pod's name. Those of the `first` filter lead.

    Shortages come next, and of those first the ones that no smaller request would end.
    """
    reasons = [each for each in refusal.reasons if each.filter is not Filter.PRE_FILTER]
    if not reasons or not all(each.nodes for each in reasons):
        return ""

    def order(reason: FilterReason) -> tuple[object, ...]:
        short = reason.filter in (Filter.RESOURCES, Filter.HOST_PORT)
        leads = reason.filter is first or (short and first is Filter.RESOURCES)
        aside = category_of(reason.detail) is TaintCategory.CONTROL_PLANE
        return not leads, not short, can_be_lowered(reason.detail), aside, -(reason.nodes or 0)

    # An old scheduler adds a general reason to each of its particular ones.
    if any(each.filter is Filter.PLACEMENT and each.detail for each in reasons):
        reasons = [each for each in reasons if each.filter is not Filter.PLACEMENT or each.detail]
    reasons.sort(key=order)
    clauses = (_count(each.nodes or 0, _clause(each, spec, needs)) for each in reasons)
    nodes = f"none of the {refusal.total:,} nodes" if (refusal.total or 0) > 1 else "no node"
    text = f"fits {nodes}: {join_names(clauses, _MOST_REASONS)}."
    named = (each.label.partition("=") for each in reasons if each.label)
    missed = (almost_tolerates(spec, Taint(key, value), "the taint") for key, _, value in named)
    return text + next((f" It {each}." for each in missed if each), "")


def _spelt(resource: str) -> str:
    """Restore the capitals that the parser drops."""
    return (
        "CPU" if resource == "cpu" else re.sub(r"(?<=\d)[kmg]i$", lambda m: m[0].title(), resource)
    )


def _count(nodes: int, clause: str) -> str:
    if nodes > 1:
        clause = re.sub(
            r"^(already )?(\w+)", lambda m: (m[1] or "") + _PLURALS.get(m[2], m[2]), clause
        )
    return f"{nodes:,} {clause}"


def _clause(reason: FilterReason, spec: PodSpec, needs: Mapping[str, int]) -> str:
    detail = reason.detail
    match reason.filter:
        case Filter.RESOURCES if detail != scheduler.POD_SLOTS:
            name = next((name for name in needs if name.lower() == detail), "")
            if name:
                asked = words.amount(name, needs[name])
                return f"has less than {asked} free{words.for_init(spec, name)}"
            return f"has too little {_spelt(detail)} free"
        case Filter.NODE_HEALTH:
            return f"has the condition {detail}"
        case Filter.HOST_PORT:
            ports = " or ".join(name.removeprefix(PORT) for name in needs if name.startswith(PORT))
            return f"has {f'host port {ports}' if ports else 'its host port'} in use"
        case Filter.TAINT if detail == selectors.CORDON.key:
            return _CLAUSES[Filter.CORDON]
        case Filter.TAINT if reason.label:
            return f"has the untolerated taint {reason.label}"
        case Filter.TAINT:
            return "has a taint that it does not tolerate"
        case Filter.SELECTOR:
            wanted = selectors.format_labels(spec.node_selector)
            return f"does not match its selector {f'{wanted} ' * bool(wanted)}or node affinity"
    return _CLAUSES.get(detail) or _CLAUSES.get(reason.filter, "is refused")
