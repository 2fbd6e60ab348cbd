"""A BundleDeployment that waits for others. The agent's message is held against their state."""

import re
from collections.abc import Sequence

from unstall.analysis.diagnosis import CERTAIN, LIKELY, Diagnosis
from unstall.fleet.trace import rules_paused
from unstall.fleet.trace.index import FleetIndex
from unstall.fleet.trace.targets import BundleTarget
from unstall.model.fleet_status import BundleDeployment, FleetCondition, condition
from unstall.model.phrasing import listed
from unstall.model.snapshot import Clock

DEPENDS_ON, NOT_APPLIED = "rollout/fleet-depends-on", "rollout/fleet-not-applied"

_AWAITED = re.compile(r"dependent bundle\(s\) are not ready: \[([\w., -]*+)")
_MISSING = re.compile(r"no bundles matching labels (?:\S{0,999}?bundle-name=([\w.-]{1,253}))?")


def reported(
    pair: BundleTarget, deployment: BundleDeployment, error: FleetCondition
) -> Diagnosis | None:
    """None if the agent's error is about something else."""
    evidence = rules_paused.said("The agent reports", error)
    if found := _AWAITED.search(error.message):
        names = found[1].replace(",", " ").split() or [""]
    elif found := _MISSING.search(error.message):
        names = [found[1] or ""]
        if _is_wanted(deployment, names[0]) and _beside(pair, deployment, names[0]) is None:
            summary = (
                f"It depends on {names[0] or 'a Bundle'}, which has no BundleDeployment there."
            )
            facts = {"dependency": names[0]}
            return Diagnosis(
                DEPENDS_ON, CERTAIN, (evidence,), summary, facts=facts, tags=("missing",)
            )
    else:
        return None
    wanted = [name for name in names if _is_wanted(deployment, name)]
    others = {name: _beside(pair, deployment, name) for name in wanted}
    if unready := [name for name, other in others.items() if other and not _is_ready(other)]:
        return Diagnosis(DEPENDS_ON, CERTAIN, (evidence,), facts={"dependency": unready[0]})
    if unseen := [name for name, other in others.items() if other is None]:
        doubt = "The evidence does not show whether that still holds."
        return Diagnosis(DEPENDS_ON, LIKELY, (evidence, doubt), facts={"dependency": unseen[0]})
    return unreported(pair, deployment) or _not_retried(pair, names, wanted, evidence)


def unreported(pair: BundleTarget, deployment: BundleDeployment) -> Diagnosis | None:
    """A dependency that is not ready, although the agent has not said so."""
    for each in deployment.spec.depends_on:
        other = pair.site.deployments.get(each.name)
        if other and not other.is_ready and not each.accepted_states:
            evidence = f"It has dependsOn {each.name}, which is not ready on the cluster."
            return Diagnosis(DEPENDS_ON, LIKELY, (evidence,), facts={"dependency": each.name})
    return None


def were_just_met(estate: FleetIndex, pair: BundleTarget, deployment: BundleDeployment) -> bool:
    """Whether one became ready so lately that the agent's next try is still to come."""
    if estate.snapshot.clock is not Clock.GIVEN:  # the newest change in a dump only looks recent
        return False
    others = (pair.site.deployments.get(each.name) for each in deployment.spec.depends_on)
    ready = (condition(other.status.conditions, "Ready", "True") for other in others if other)
    ages = (estate.view.since(each.last_update_time) for each in ready if each)
    return any(age is not None and age < estate.view.slow for age in ages)


def _not_retried(
    pair: BundleTarget, names: Sequence[str], ready: Sequence[str], evidence: str
) -> Diagnosis:
    if ready:
        fact = f"{listed(ready)} {'are' if ready[1:] else 'is'} ready on {pair.cluster.name}"
    else:
        fact = f"The Bundle no longer depends on {listed(names)}"
    summary = f"{fact}, and the agent has not tried {pair.bundle.name} again."
    stale = f"That is out of date. {fact}."
    return Diagnosis(NOT_APPLIED, LIKELY, (evidence, stale), summary, tags=("stale",))


def _is_wanted(deployment: BundleDeployment, name: str) -> bool:
    """Whether the spec may still list it. An entry without a name is a selector."""
    names = {each.name for each in deployment.spec.depends_on}
    return not (names and name) or not names.isdisjoint((name, ""))


def _beside(pair: BundleTarget, deployment: BundleDeployment, name: str) -> BundleDeployment | None:
    """The BundleDeployment of that name on the cluster, unless it is another namespace's."""
    other = pair.site.deployments.get(name)
    by_name = any(each.name == name for each in deployment.spec.depends_on)
    is_namesake = by_name and other and other.bundle.namespace != deployment.bundle.namespace
    return None if is_namesake else other


def _is_ready(other: BundleDeployment) -> bool:
    """The agent goes by the condition, which is also false while objects have been modified."""
    return other.is_ready and not condition(other.status.conditions, "Ready", "False")
