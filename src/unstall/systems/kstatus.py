"""How an object of any kind reports its health, by the conventions that kstatus follows."""

import re
from datetime import datetime
from typing import NamedTuple

from unstall.model.meta import GenericResource

# Fields that hold one word for the object's state. The second is Argo CD's.
STATE_FIELDS = ("status.phase", "status.health.status")

_GOOD = "Ready|Available|Healthy"
# By a condition's status, the types with which it reports a failure.
_BAD_WHEN = {
    "False": _GOOD,
    "True": r"NotReady|Stalled|(?!Not?[A-Z])\w*(?:Failed|Failure|Degraded|Error)",
}
_BAD_STATES = ("Pending", "Failed", "Error", "Degraded")
_GOOD_STATES = ("Ready", "Healthy", "Running", "Succeeded", "Completed")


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
    return next((ReportedFailure(state) for state in resource.states if state in _BAD_STATES), None)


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
    return ""


def reports_health(resource: GenericResource) -> bool:
    """Whether a condition, a count or a state says in so many words that it is well."""
    met = (each.type for each in resource.conditions if each.status == "True")
    return (
        any(re.fullmatch(f"{_GOOD}|Succeeded|Completed?", type_) for type_ in met)
        or any(state in _GOOD_STATES for state in resource.states)
        or resource.replicas is not None
    )
