"""Diagnoses a controller whose pods the API server refuses, unless that refusal is over.

With no pod, the controller's FailedCreate events and its conditions are all the evidence.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from heapq import nlargest

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Backend, Diagnosis, unknown
from unstall.causes import event_errors
from unstall.model.event import Event
from unstall.model.meta import Origin, Ref, Resource, seconds_between
from unstall.model.phrasing import span_of
from unstall.model.pod import Pod
from unstall.model.timeline import Stage
from unstall.model.workload import Workload
from unstall.systems.event_classes import squash

_UNFAMILIAR = "The API server refuses to create the pod."
_WEBHOOK = "admission/webhook-unreachable"
_WEBHOOK_URL = (
    r"https://(?P<name>[\w-]{1,63})\.(?P<namespace>[\w-]{1,63})\.svc(?::(?P<port>\d{1,5}))?"
)
_SUCCESSES = ("SuccessfulCreate", "Completed")
# A controller that is refused tries again within this many seconds.
_LONGEST_BACK_OFF = 1000
# A table has no date, so one that was pasted beside so fresh a refusal may be from before it.
_FRESH = 60
# Releases differ between "to 0 from 2" and "from 2 to 0".
_SCALED = re.compile(
    r"Scaled (up|down) replica set ([\w.-]{1,253})(?: from (\d+))? to (\d+)( from)?"
)


def diagnose(
    view: ClusterView, workload: Workload | None, events: Sequence[Event]
) -> Diagnosis | None:
    """Return why the API server refuses the workload's pods, if it still does.

    `workload` is None where only its events are shown.
    """
    if workload and workload.missing_pods == 0:
        return None
    refusals = [event for event in events if _is_refusal(event)]
    # A paste may end within a row.
    refusals = [event for event in refusals if ":" in event.message] or refusals
    failure = workload.condition("ReplicaFailure") if workload else None
    if failure and failure.status == "True" and failure.reason != "FailedDelete":
        # `describe` prints the condition without its message.
        if refusals and not failure.message:
            return _diagnose_events(view, refusals)
        return diagnose_message(
            failure.message, quote_message(f"ReplicaFailure {failure.reason}", failure.message)
        )
    if not refusals:
        return None
    return _discount_if_over(view, workload, events, refusals[-1], _diagnose_events(view, refusals))


def _is_refusal(event: Event) -> bool:
    """Whether the event says that a pod could not be created. A pasted row may lack its reason."""
    is_worded_so = not event.reason and (
        "Error creating" in event.message or "create Pod" in event.message
    )
    return event.reason == "FailedCreate" or is_worded_so


def _diagnose_events(view: ClusterView, refusals: Sequence[Event]) -> Diagnosis:
    """Diagnose the latest refusal that says why, since a paste may end within the last one."""
    recent = [event for event in refusals[::-1] if event_errors.same_episode(event, refusals[-1])]
    diagnoses = (diagnose_message(event.message, view.quote(event)) for event in recent)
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


def diagnose_message(message: str, evidence: str) -> Diagnosis:
    """Diagnose the API server's refusal to create something."""
    match = catalog.match("FailedCreate", message)
    if match is None:
        return unknown(Stage.ADMISSION, _UNFAMILIAR, evidence, error=message)
    diagnosis = event_errors.to_diagnosis(match, message, evidence)
    if called := diagnosis.cause == _WEBHOOK and re.search(_WEBHOOK_URL, message):
        service = Ref("Service", called["namespace"], called["name"])
        return replace(diagnosis, backends=(Backend(service, int(called["port"] or 443)),))
    return diagnosis


def _discount_if_over(
    view: ClusterView,
    workload: Workload | None,
    events: Sequence[Event],
    latest: Event,
    diagnosis: Diagnosis,
) -> Diagnosis | None:
    """Return the diagnosis of the `latest` refusal with any doubt, or None if that is over."""
    ref = workload.ref if workload else latest.about
    # One round of a controller can both create some pods and be refused the rest.
    if any(e.reason in _SUCCESSES and _is_after(e.last, latest) for e in events):
        return None
    age = view.since(latest.last) or 0
    short = workload is not None and _has_all_pods(workload) is False
    if not short and (_has_later_pod(view, ref, latest) or _is_replaced(view, ref, latest)):
        return None
    if whole := _complete_workload(view, ref, workload):
        doubt = f"{whole.kind} {whole.name} is shown with all of its pods, so this may be over."
        return None if age > _FRESH else diagnosis.at_most(POSSIBLE).with_evidence(doubt)
    if workload is None and _is_unlisted(view, ref):
        doubt = f"The listing of {ref.kind}s does not have {ref.name}, so it may be gone."
        return None if age > _LONGEST_BACK_OFF else diagnosis.at_most(POSSIBLE).with_evidence(doubt)
    if event_errors.has_lapsed(latest, view):
        doubt = f"That has not been reported for {span_of(age)}, though the controller retries."
        return diagnosis.at_most(LIKELY if short else POSSIBLE).with_evidence(doubt)
    return diagnosis


def _is_after(time: datetime | None, refusal: Event) -> bool:
    return seconds_between(refusal.last, time) > refusal.precision


def _has_all_pods(workload: Workload) -> bool | None:
    """Return whether the workload has created all its pods. None where its counts do not tell."""
    if workload.missing_pods is not None:
        return not workload.missing_pods
    wanted, status = workload.wanted_pods, workload.status
    if wanted is None or workload.origin is not Origin.TABLE:
        return None
    if workload.kind == "Deployment":
        return status.updated_replicas >= wanted
    if (status.replicas or status.current_number_scheduled) >= wanted:
        return True
    return None if workload.kind == "StatefulSet" else False  # its row counts only ready pods


def _complete_workload(view: ClusterView, ref: Ref, workload: Workload | None) -> Workload | None:
    """Return the workload, or else a ReplicaSet's Deployment, if it is shown to lack no pod."""
    if workload is None and ref.kind == "ReplicaSet":
        refs = (Ref("Deployment", ns, _stem(ref.name)) for ns in _namespaces(ref))
        workload = next(filter(None, (view.snapshot.get(Workload, each) for each in refs)), None)
    return workload if workload and _has_all_pods(workload) else None


def _is_unlisted(view: ClusterView, ref: Ref) -> bool:
    def listed() -> set[tuple[str, str]]:
        rows = (w for w in view.snapshot.every(Workload) if w.origin is Origin.TABLE)
        return {(row.kind, row.namespace) for row in rows}

    return bool(ref.name) and (ref.kind, ref.namespace) in view.memoize("kinds listed", listed)


def _has_later_pod(view: ClusterView, ref: Ref, refusal: Event) -> bool:
    """Return whether a pod that is named after the controller was created after the refusal."""
    pods = _named_after(view, Pod, ref, ref.name)
    return any(
        _is_after(pod.metadata.creation_timestamp, refusal)
        for pod in pods
        if (owner := pod.metadata.controller) is None or owner.name == ref.name
    )


def _is_replaced(view: ClusterView, ref: Ref, refusal: Event) -> bool:
    """Return whether a ReplicaSet's Deployment has scaled it to 0, or has made a newer one."""
    if ref.kind != "ReplicaSet":
        return False
    key = ("revisions", ref.namespace, _stem(ref.name))
    emptied, newest = view.memoize(key, lambda: _revisions(view, ref))
    return seconds_between(refusal.last, emptied.get(ref.name)) > 0 or any(
        name != ref.name and _is_after(birth, refusal) for birth, name in newest
    )


def _revisions(
    view: ClusterView, ref: Ref
) -> tuple[dict[str, datetime], list[tuple[datetime, str]]]:
    """Return when each ReplicaSet of the Deployment last went to 0, and the two newest."""
    deployment = _stem(ref.name)
    siblings = (w for w in _named_after(view, Workload, ref, deployment) if w.kind == ref.kind)
    births = [(w.metadata.creation_timestamp, w.name) for w in siblings]
    ends = []
    for namespace in _namespaces(ref):
        for event in view.snapshot.events.get(Ref("Deployment", namespace, deployment), ()):
            if found := _SCALED.search(event.message):
                way, name, before, after, old_form = found.groups()
                if after == "0":
                    ends.append((event.last, name))
                elif way == "up" and before in ("0", None) and not old_form:
                    births.append((event.first, name))
    return _latest(ends), nlargest(2, ((time, name) for name, time in _latest(births).items()))


def _latest(moments: Iterable[tuple[datetime | None, str]]) -> dict[str, datetime]:
    return {name: time for time, name in sorted((time, name) for time, name in moments if time)}


def _named_after(view: ClusterView, type_: type[Resource], ref: Ref, stem: str) -> list[Resource]:
    def index() -> dict[tuple[str, str], list[Resource]]:
        found: dict[tuple[str, str], list[Resource]] = {}
        for each in view.snapshot.every(type_):
            found.setdefault((each.namespace, _stem(each.name)), []).append(each)
        return found

    by_stem = view.memoize(("by stem", type_), index)
    return [each for ns in _namespaces(ref) for each in by_stem.get((ns, stem), ())] if stem else []


def _namespaces(ref: Ref) -> set[str]:
    """Return its namespace and "", as a table may not show one."""
    return {ref.namespace, ""}


def _stem(name: str) -> str:
    return name.rpartition("-")[0]
