"""Diagnoses probes and readiness gates."""

from collections import Counter

from unstall.analysis.cluster import quote_message
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis, unknown
from unstall.causes import event_errors
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import probes, runtime
from unstall.causes.rules.probes import KILLED, NOT_READY
from unstall.model.container import Container
from unstall.model.event import Event
from unstall.model.meta import seconds_between
from unstall.model.phrasing import join_names, span_of
from unstall.model.pod import ContainerStatus
from unstall.model.timeline import Stage
from unstall.systems.event_classes import EventClass, squash

DELAY = "readiness/probe-delay"
GATE_PENDING = "readiness/gate-pending"

_GATES = ("target-health.", "cloud.google.com/load-balancer")
_GRACE_PERIOD = 30
# The kubelet spreads probes over their period, and reports a moment later.
_SLACK = 5


def diagnose(context: PodContext) -> Diagnosis:
    """Return why a pod whose containers all run is not ready."""
    statuses = context.pod.status.container_statuses
    unready = [status for status in statuses if not status.ready]
    if not unready and (pending := diagnose_gate(context)):
        return pending
    for status in unready:
        diagnosis = diagnose_probe_failure(context, status.name)
        diagnosis = diagnosis or _diagnose_awaited_probe(context, status)
        if diagnosis:
            return runtime.refine_probe_failure(context, diagnosis).with_evidence(
                container=status.name
            )
    diagnosis = (
        diagnose_probe_kill(context, None)
        or diagnose_probe_failure(context, "")
        or diagnose_gate(context)
    )
    summary = "The pod's containers run and it is not ready. The evidence shows no failing probe."
    if context.pod.listing and context.pod.listing.status in ("NotReady", "Completed"):
        summary = "One of the pod's containers has ended while another runs, so it is not ready."
    return runtime.refine_probe_failure(
        context, diagnosis or _diagnose_row_delay(context) or unknown(Stage.READINESS, summary)
    )


def _diagnose_row_delay(context: PodContext) -> Diagnosis | None:
    """Diagnose a late first probe from a table's row, which shows no container's start."""
    age = context.view.since(context.pod.metadata.creation_timestamp)
    diagnosis = None if context.pod.statuses else diagnose_long_delay(context)
    latest = max(
        (_first_probe(container)[1] for container in context.pod.spec.containers), default=0
    )
    return diagnosis if (age or 0) <= latest + context.view.slow else None


def diagnose_long_delay(context: PodContext) -> Diagnosis | None:
    """Diagnose a first probe so late that the start is slow whatever the application does."""
    for container in context.pod.spec.containers:
        if (first := _first_probe(container)[0]) > context.view.slow and not _failures(context, ""):
            evidence = f"The container is first probed {span_of(first)} after it starts."
            return Diagnosis(DELAY, POSSIBLE, (evidence,), facts={"container": container.name})
    return None


def diagnose_probe_failure(context: PodContext, container: str) -> Diagnosis | None:
    """Diagnose the container's latest failed probe. An empty name means any container."""
    failures = _failures(context, container)
    if not failures:
        return None
    event = failures[-1]
    if event_errors.has_lapsed(event, context.view) and container:
        return None
    if "readinessprobe" not in squash(event.message) and _was_restarted(context, container):
        found = probes.diagnose(context, event, container, KILLED)
        return found.at_most(POSSIBLE) if found.cause == KILLED else found
    return probes.diagnose(context, event, container, NOT_READY)


def diagnose_probe_kill(context: PodContext, status: ContainerStatus | None) -> Diagnosis | None:
    """Diagnose a liveness or startup probe that has the container restarted."""
    name = status.name if status else ""
    kills = [
        e.event
        for e in context.pod_events.of(EventClass.PROBE_KILL)
        if _concerns(context, e.event, name)
    ]
    failures = [e for e in _failures(context, name) if squash(e.message).find("readinessprobe") < 0]
    last = status.last_exit if status else None
    if last and last.finished_at:
        # Events are rate-limited, so the one for the latest kill may be missing.
        stale = 2 * event_errors.EPISODE if last.exit_code in (137, 143) else event_errors.EPISODE
        kills = [e for e in kills if seconds_between(e.last, last.finished_at) < stale]
    if not kills and not (failures and _ended_by_signal(context, status)):
        return None
    killing = [context.view.quote(event) for event in kills[-1:]]
    if failures:
        diagnosis = probes.diagnose(context, failures[-1], name, KILLED).with_evidence(*killing)
    else:
        diagnosis = Diagnosis(KILLED, LIKELY, tuple(killing))
        diagnosis = diagnosis.with_evidence(_allowance(context.pod.container(name)))
    unsure = diagnosis.cause == KILLED and not (kills or last)
    return runtime.refine_probe_failure(context, diagnosis.at_most(POSSIBLE if unsure else LIKELY))


def infer_probe_kill(context: PodContext, status: ContainerStatus) -> Diagnosis | None:
    """Infer a probe's kill, with the events gone, from a run as long as the probe allows."""
    container, last = context.pod.container(status.name), status.last_exit
    _, probe = probes.limiting_probe(container)
    if not probe or not last or not last.started_at or not last.finished_at:
        return None
    ran = seconds_between(last.started_at, last.finished_at)
    allowed = probes.budget(probe)
    if not allowed - probe.period_seconds <= ran <= allowed + _GRACE_PERIOD + _SLACK:
        return None
    return Diagnosis(
        KILLED, POSSIBLE, (f"{_allowance(container)} The run lasted about that long.",)
    )


def diagnose_finished(context: PodContext, seconds: float) -> Diagnosis | None:
    """Return where the time went between running and ready, for a start that is over."""
    for container in context.pod.spec.containers:
        first, latest = _first_probe(container)
        if first and first - _SLACK <= seconds <= latest + _SLACK and not _failures(context, ""):
            evidence = (
                f"Container {container.name} is first probed {span_of(first)} after it starts, "
                f"and was ready after {span_of(seconds)}."
            )
            return Diagnosis(DELAY, LIKELY, (evidence,), facts={"container": container.name})
    if failures := _failures(context, ""):
        not_ready = Diagnosis(NOT_READY, LIKELY, (context.view.quote(failures[-1]),))
        return diagnose_probe_kill(context, None) or not_ready
    return _diagnose_late_gate(context)


def _failures(context: PodContext, container: str) -> list[Event]:
    entries = context.pod_events.of(EventClass.PROBE_FAILED)
    return [entry.event for entry in entries if _concerns(context, entry.event, container)]


def _concerns(context: PodContext, event: Event, container: str) -> bool:
    if not container or event.container:
        return event.container == container or not container
    others = {status.name for status in context.pod.statuses} - {container}
    return not any(f"Container {other} failed" in event.message for other in others)


def _was_restarted(context: PodContext, container: str) -> bool:
    """Return whether the container has restarted.

    Each container of a pod reports a start, so only a repeat of the same one counts.
    """
    if statuses := [status for status in context.pod.statuses if container in ("", status.name)]:
        return any(status.restart_count for status in statuses)
    starts: Counter[tuple[str, str]] = Counter()
    for _, _, event in context.pod_events.of(EventClass.STARTED):
        starts[event.container, event.message] += event.count
    return max(starts.values(), default=0) > 1


def _ended_by_signal(context: PodContext, status: ContainerStatus | None) -> bool:
    if status is None:
        row = context.pod.listing
        ends = context.pod_events.of(EventClass.CRASH_BACK_OFF, EventClass.STOPPING)
        return bool(ends or (row and row.restarts))
    return status.last_exit is None or status.last_exit.exit_code in (0, 137, 143)


def _diagnose_awaited_probe(context: PodContext, status: ContainerStatus) -> Diagnosis | None:
    container = context.pod.container(status.name)
    running = status.state.running
    if container is None or running is None:
        return None
    first, latest = _first_probe(container)
    since = context.view.since(running.started_at)
    if first and since is not None and since <= latest:
        evidence = (
            f"Container {status.name} has run for {span_of(since)}, and is first probed after "
            f"{span_of(first)}."
        )
        return Diagnosis(DELAY, LIKELY, (evidence,))
    if container.readiness_probe or container.startup_probe:
        evidence = f"Container {status.name} runs and its probe has not passed. No event says why."
        return Diagnosis(NOT_READY, POSSIBLE, (evidence,))
    return None


def _first_probe(container: Container) -> tuple[int, int]:
    """Return the earliest and the latest second at which a healthy container is found ready."""
    both = list(filter(None, (container.startup_probe, container.readiness_probe)))
    delay = max((probe.initial_delay_seconds for probe in both), default=0)
    periods = sum(probe.period_seconds * probe.success_threshold for probe in both)
    longest_period = max((probe.period_seconds for probe in both), default=0)
    return delay or (longest_period if longest_period >= _GRACE_PERIOD else 0), delay + periods


def _allowance(container: Container | None) -> str:
    kind, probe = probes.limiting_probe(container)
    if probe is None:
        return ""
    return (
        f"The {kind} probe allows the container about {span_of(probes.budget(probe))} to come up."
    )


def diagnose_gate(context: PodContext) -> Diagnosis | None:
    """Diagnose a readiness gate that is not true."""
    pod = context.pod
    ready = pod.condition("Ready")
    unmet = [g.condition_type for g in pod.spec.readiness_gates if not pod.holds(g.condition_type)]
    if not context.is_full_object:  # a fragment may show the gate's condition, and not the gate
        unmet += [
            c.type
            for c in pod.status.conditions
            if c.status == "False" and c.type.startswith(_GATES)
        ]
    if ready and ready.reason == "ReadinessGatesNotReady":
        evidence = quote_message(ready.reason, ready.message)
        return Diagnosis(GATE_PENDING, CERTAIN, (evidence,), message=ready.message).with_evidence(
            **({"gate": unmet[0]} if unmet else {})
        )
    row = pod.listing
    if row and row.gates_pending and row.ready == row.total:
        return Diagnosis(
            GATE_PENDING, CERTAIN, ("Its containers are ready, and a readiness gate is not.",)
        )
    if unmet:
        evidence = f"The readiness gate {join_names(unmet)} is not true."
        sure = pod.holds("ContainersReady") is True
        return Diagnosis(
            GATE_PENDING, CERTAIN if sure else LIKELY, (evidence,), facts={"gate": unmet[0]}
        )
    return None


def _diagnose_late_gate(context: PodContext) -> Diagnosis | None:
    containers, ready = context.pod.condition("ContainersReady"), context.pod.condition("Ready")
    gates = [each.condition_type for each in context.pod.spec.readiness_gates]
    if not gates or not containers or not ready or not context.pod_events.of(EventClass.STARTED):
        return None
    gap = seconds_between(containers.last_transition_time, ready.last_transition_time)
    evidence = f"The pod became ready {span_of(gap)} after its containers."
    found = Diagnosis(GATE_PENDING, LIKELY, (evidence,), facts={"gate": gates[0]})
    return found if gap >= context.view.slow / 2 else None
