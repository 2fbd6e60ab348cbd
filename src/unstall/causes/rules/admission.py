"""A controller asks for a pod and is refused. With no pod, its own events are all there is."""

from collections.abc import Sequence

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import POSSIBLE, Diagnosis, unknown
from unstall.causes import event_errors
from unstall.causes.rules import superseded
from unstall.model.event import Event
from unstall.model.timeline import Stage
from unstall.model.workload import Workload
from unstall.systems.event_classes import squash

_UNFAMILIAR = "The API server refuses to create the pod, in words that match no known cause."


def diagnose(
    view: ClusterView, workload: Workload | None, events: Sequence[Event]
) -> Diagnosis | None:
    """Return why the API server refuses the workload's pods, if it still does.

    `workload` is None where only its events are shown.
    """
    if workload and workload.missing_pods == 0:
        return None
    refusals = [event for event in events if event.reason == "FailedCreate"]
    # A paste may end within a row.
    refusals = [event for event in refusals if ":" in event.message] or refusals
    failure = workload.condition("ReplicaFailure") if workload else None
    if failure and failure.status == "True" and failure.reason != "FailedDelete":
        # `describe` prints the condition without its message.
        if refusals and not failure.message:
            return _diagnose_events(view, refusals)
        return _diagnose_message(
            failure.message, quote_message(f"ReplicaFailure {failure.reason}", failure.message)
        )
    if not refusals:
        return None
    return superseded._discount_if_over(
        view, workload, events, refusals[-1], _diagnose_events(view, refusals)
    )


def _diagnose_events(view: ClusterView, refusals: Sequence[Event]) -> Diagnosis:
    """Diagnose the latest refusal that says why, since a paste may end within the last one."""
    recent = [event for event in refusals[::-1] if event_errors.same_episode(event, refusals[-1])]
    diagnoses = (_diagnose_message(event.message, view.quote(event)) for event in recent)
    latest = next(diagnoses)
    earlier = None if latest.known else next((each for each in diagnoses if each.known), None)
    if earlier is None:
        return latest
    cut = squash(recent[0].message).rpartition(":")[2] in squash(earlier.message)
    return (
        earlier
        if cut
        else earlier.at_most(POSSIBLE).with_evidence(f"Since then: {latest.evidence[0]}")
    )


def _diagnose_message(message: str, evidence: str) -> Diagnosis:
    match = catalog.match("FailedCreate", message)
    if match is None:
        return unknown(Stage.ADMISSION, _UNFAMILIAR, evidence)
    return event_errors.to_diagnosis(match, message, evidence)
