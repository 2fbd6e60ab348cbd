"""How an object of any kind reports its health, by the conventions that kstatus follows."""

import re
from datetime import datetime
from typing import NamedTuple

from unstall.model.meta import GenericResource

# Fields that hold one word for the object's state. The last three are those of Volcano, Argo CD
# and KubeRay.
STATE_FIELDS = (
    *("status.phase", "status.state"),
    *("status.state.phase", "status.health.status", "status.jobStatus"),
)

_GOOD = "Ready|Available|Healthy|Succeeded|Synced"
# By a condition's status, the types with which it reports a failure.
_BAD_WHEN = {
    "False": _GOOD,
    "True": r"NotReady|Stalled|(?!Not?[A-Z])\w*(?:Failed|Failure|Degraded|Error)",
}
_BAD_STATES = ("pending", "failed", "error", "degraded", "aborted")
_PASSING_STATES = ("progressing", "paused", "suspended", "creating", "updating", "terminating")
_GOOD_STATES = ("ready", "healthy", "running", "succeeded", "completed")


class ReportedFailure(NamedTuple):
    """What an object says is wrong with it."""

    fact: str  # such as "Ready=False"
    message: str = ""
    since: datetime | None = None


def failure_of(resource: GenericResource) -> ReportedFailure | None:
    """Return the first failure that its conditions, its replica counts or its state report."""
    for each in resource.conditions:
        if each.status in _BAD_WHEN and re.fullmatch(_BAD_WHEN[each.status], each.type):
            said = ": ".join(filter(None, (each.reason, each.message)))
            return ReportedFailure(f"{each.type}={each.status}", said, each.last_transition_time)
    wanted, ready = resource.replicas or 0, resource.ready_replicas or 0
    if ready < wanted:
        return ReportedFailure(f"{ready} of {wanted} replicas ready")
    state = _state_among(resource, _BAD_STATES)
    return ReportedFailure(state) if state else None


def progress_of(resource: GenericResource) -> str:
    """Return why its status is not final, or "" if nothing shows that."""
    if resource.metadata.deletion_timestamp:
        return "it is being deleted"
    if resource.observed_generation not in (None, resource.metadata.generation):
        return "its controller has not seen its latest spec"
    for each in resource.conditions:
        is_working = (each.type, each.status) == ("Reconciling", "True")
        if is_working or (each.status == "Unknown" and re.fullmatch(_GOOD, each.type)):
            return f"it reports {each.type}={each.status}"
    state = _state_among(resource, _PASSING_STATES)
    return state and f"it reports {state}"


def reports_health(resource: GenericResource) -> bool:
    """Whether a condition, a count or a state says in so many words that it is well."""
    met = (each.type for each in resource.conditions if each.status == "True")
    return (
        any(re.fullmatch(f"{_GOOD}|Completed?", type_) for type_ in met)
        or bool(_state_among(resource, _GOOD_STATES))
        or resource.replicas is not None
    )


def _state_among(resource: GenericResource, words: tuple[str, ...]) -> str:
    return next((state for state in resource.states if state.lower() in words), "")
