"""Decides whether a pod is in trouble, and asks the rules of the stage that it is in."""

import re
from collections.abc import Callable

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import POSSIBLE, Diagnosis, unknown
from unstall.causes import blockers, event_errors, restarts, slow_starts, terminated
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import (
    completion,
    container,
    container_exit,
    deletion,
    devices,
    image,
    node,
    readiness,
    runtime,
    sandbox,
    scheduling,
)
from unstall.model.meta import Origin, seconds_between
from unstall.model.phrasing import pluralize
from unstall.model.pod import Pod
from unstall.model.snapshot import Clock
from unstall.model.timeline import Bound, Stage, State
from unstall.systems.event_classes import EventClass
from unstall.timeline import current_stage

# A pod this far in the future shows that `now` is wrong, and so its age is unknown.
_WRONG_CLOCK = 60
_STAGES_WITH_LOG = (Stage.INIT, Stage.CONTAINER, Stage.READINESS)
_READY_FOR_NOW = "It is ready for now, but has not run long enough to show that this is over."
_ROW_WITHOUT_ERROR = r"|Pending|ContainerCreating|PodInitializing|Running|NotReady|Init:\d+/\d+"


def is_plainly_fine(pod: Pod, view: ClusterView) -> bool:
    """Return whether the pod has succeeded, or started quickly and is ready.

    Most pods of a large cluster are settled here, without a look at their events.
    """
    if pod.metadata.deletion_timestamp:
        return False
    if pod.status.phase == "Succeeded":
        return True
    ready, created = pod.condition("Ready"), pod.metadata.creation_timestamp
    if ready is None or ready.status != "True" or node.is_dead(view, pod.spec.node_name):
        return False
    took = seconds_between(created, ready.last_transition_time)
    quick = created is not None and took <= view.slow
    restarted = any(status.restart_count for status in pod.statuses)
    return quick and not (restarted or view.snapshot.kubelets) and current_stage.is_ready(pod)


def diagnose(context: PodContext) -> Diagnosis | None:
    """Return why the pod is stuck, has failed or was slow. None if it is fine, or too young."""
    diagnosis = _diagnose_state(context)
    return diagnosis and _with_log(context, blockers.add(context.view, context.pod, diagnosis))


def diagnose_others(context: PodContext, first: Diagnosis) -> list[Diagnosis]:
    """Return why the pod's other containers fail, beside the one that `first` is about."""
    name = first.facts.get("container")
    several = len(context.pod.statuses) > 1 and first.stage_reached in _STAGES_WITH_LOG
    if not (name and several and first.active):
        return []
    return [_with_log(context, each) for each in container.diagnose_others(context, name)]


def _with_log(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Add what the log of the container at fault says, if the evidence holds it."""
    if diagnosis.stage_reached not in _STAGES_WITH_LOG:
        return diagnosis
    exits = (status.last_exit for status in context.pod.statuses)
    if not (context.snapshot.logs or any(e and e.message for e in exits)):
        return diagnosis
    from unstall.causes.rules import logs

    return logs.refine(context, diagnosis)


def _diagnose_state(context: PodContext) -> Diagnosis | None:
    state = context.timeline.state
    if state in (State.COMPLETED, State.TERMINATING):
        return deletion.diagnose(context)
    if state is State.FAILED:
        return deletion.diagnose(context) or terminated.diagnose_failed(context)
    if state is State.READY:
        if node.is_dead(context.view, context.pod.spec.node_name):
            stale = "The pod shows as ready only because no kubelet updates its status."
            return (down := node.diagnose_down(context)) and down.with_evidence(stale)
        return (
            _diagnose_crash_loop(context)
            or runtime.diagnose(context)
            or slow_starts.diagnose(context)
        )
    if refusal := node.diagnose_rejection(context):
        return devices.refine_rejection(context, refusal)
    if state is State.STARTING:
        diagnosis = node.diagnose_down(context) or _diagnose_stage(context)
        if not diagnosis.known or diagnosis.cause == container_exit.OOM_KILLED:
            diagnosis = sandbox.diagnose_memory_limit(context) or diagnosis
        if not diagnosis.known:
            diagnosis = completion.diagnose_row(context) or diagnosis
        if not diagnosis.known and _ends_on_good_news(context):
            diagnosis = slow_starts.diagnose(context) or diagnosis
        if _has_gone_quiet(context):
            diagnosis = diagnosis.at_most(POSSIBLE)
        if terminated.was_retried(context):
            return diagnosis.ended()
        return None if _is_too_early(context, diagnosis) else diagnosis
    return _diagnose_without_stage(context)


def _diagnose_stage(context: PodContext) -> Diagnosis:
    stage = context.timeline.stage
    if stage is Stage.SCHEDULING:
        diagnosis = scheduling.diagnose(context)
        if diagnosis.cause in ("scheduling/no-scheduler", "unknown"):
            return scheduling.diagnose_from_objects(context, diagnosis) or diagnosis
        return diagnosis
    if stage is Stage.READINESS and (crashing := _diagnose_crash_loop(context)):
        return crashing
    row = context.pod.listing
    if stage is Stage.SANDBOX and row and row.status.startswith("Init:") and context.log(""):
        stage = Stage.INIT  # its log shows that an init container has begun
    rules: dict[Stage | None, Callable[[PodContext], Diagnosis]] = {
        Stage.NODE: node.diagnose_unacknowledged,
        Stage.IMAGE: image.diagnose,
        Stage.INIT: container.diagnose,
        Stage.CONTAINER: container.diagnose,
        Stage.READINESS: readiness.diagnose,
    }
    return rules.get(stage, sandbox.diagnose)(context)


def _has_gone_quiet(context: PodContext) -> bool:
    """Return whether the pod is known only from events that stopped long ago.

    It may since have recovered, or gone.
    """
    latest = context.pod_events.entries[-1] if context.pod_events else None
    repeats = (
        EventClass.PROBE_FAILED,
        EventClass.PROBE_KILL,
        EventClass.CRASH_BACK_OFF,
        EventClass.PULL_BACK_OFF,
    )
    if (
        context.pod.origin is not Origin.MENTION
        or latest is None
        or latest.event_class not in repeats
    ):
        return False
    return event_errors.has_lapsed(latest.event, context.view)


def _ends_on_good_news(context: PodContext) -> bool:
    """Return whether a pod that is known only from events was last seen making progress.

    Pasted events are often cut after the row that the writer found surprising.
    """
    latest = context.pod_events.entries[-1].event_class if context.pod_events else None
    progress = (EventClass.PULLED, EventClass.CREATED)
    return context.pod.origin is Origin.MENTION and latest in progress


def _diagnose_crash_loop(context: PodContext) -> Diagnosis | None:
    """Diagnose a container that is failing, even if it runs at this moment.

    A crash-looping container runs for a moment, and without a probe is even ready.
    """
    pod = context.pod
    sidecars = (each for each in pod.status.init_container_statuses if each.state.running)
    for status in (*pod.status.container_statuses, *sidecars):
        if container_exit.is_failing(context, status):
            diagnosis = container_exit.diagnose(context, status).with_evidence(
                container=status.name
            )
            if not status.ready:
                return diagnosis
            confidence = POSSIBLE if status.restart_count == 1 else diagnosis.confidence
            return diagnosis.at_most(confidence).with_evidence(_READY_FOR_NOW)
    row = None if pod.statuses else pod.listing
    if row and restarts.is_looping_row(context, row):
        shown = f"It shows {row.status}, and has had {pluralize(row.restarts, 'restart')}."
        told = readiness.diagnose_probe_kill(context, None) or container_exit.diagnose_row(context)
        return (told or unknown(Stage.CONTAINER, container_exit.NO_LAST_STATE)).with_evidence(shown)
    return None


def _diagnose_without_stage(context: PodContext) -> Diagnosis | None:
    """Diagnose a pod whose stage the evidence does not show, from any error that it holds."""
    classes = (EventClass.OTHER, EventClass.NOISE, EventClass.STOP_FAILED)
    loose = event_errors.diagnose(event_errors.current_errors(context, *classes), context.view)
    diagnosis = (
        node.diagnose_down(context)
        or loose
        or _diagnose_crash_loop(context)
        or completion.diagnose_sidecar(context)
        or runtime.diagnose(context)
    )
    if not diagnosis and context.pod.status.conditions:
        diagnosis = readiness.diagnose_gate(context)
    started = context.pod_events.last(EventClass.STARTED)
    if not diagnosis and started and context.mentions("Init:0/", "Init:1/", "Init:2/"):
        evidence = (
            context.view.quote(started.event),
            "The text says that the pod is still in Init.",
        )
        diagnosis = Diagnosis(container.WAITING, POSSIBLE, evidence)
    if diagnosis or context.timeline.state is State.STARTED:
        return diagnosis or slow_starts.diagnose(context)
    warnings = [e for e in context.pod_events if e.event.type == "Warning" and e.event.reason]
    if warnings and context.pod.origin is not Origin.OBJECT:
        last = warnings[-1].event
        summary = (
            f"The evidence does not show where the pod is stuck, only the warning {last.reason}."
        )
        return unknown(None, summary, context.view.quote(last), error=last.message)
    return None


def _is_too_early(context: PodContext, diagnosis: Diagnosis) -> bool:
    """Return whether the pod is too young for this to count.

    An error that a retry may overcome gets a few seconds, if the present moment is really known.
    One that the kubelet has put in a container's status gets none.
    """
    total = context.timeline.total
    if _shows_error(context):
        return False
    if total is None or total.bound is Bound.AT_LEAST or context.pod.origin is Origin.LOG:
        return False
    created = context.pod.metadata.creation_timestamp
    if seconds_between(context.snapshot.now, created) > _WRONG_CLOCK:
        return False
    has_error = not catalog.has_trait(diagnosis.cause, "wait") or _reports_failure(context)
    slow = context.view.slow
    if total.seconds >= (min(context.view.grace, slow) if has_error else slow):
        return False
    if has_error:
        # Whoever pastes one pod with an error is asking about that error.
        alone = not context.is_full_object and len(context.snapshot.every(Pod)) == 1
        return context.snapshot.clock is Clock.GIVEN and not alone
    # Where the pod's own record is the newest thing in the files, its age is not really known.
    return (
        context.snapshot.clock is not Clock.NEWEST
        or _is_in_larger_dump(context)
        or bool(context.pod_events)
    )


def _shows_error(context: PodContext) -> bool:
    """Return whether a container's state, or the row that sums them up, is an error."""
    pod = context.pod
    if not pod.statuses:
        shown = pod.listing.status if pod.listing else ""
        return shown != "SchedulingGated" and not re.fullmatch(_ROW_WITHOUT_ERROR, shown)
    return any(
        each.state.waiting.reason not in current_stage.NOT_STARTED_REASONS
        if each.state.waiting
        else container_exit.is_failing(context, each)
        for each in pod.statuses
    )


def _reports_failure(context: PodContext) -> bool:
    failures = (
        EventClass.UNSCHEDULABLE,
        EventClass.VOLUME_FAILED,
        EventClass.SANDBOX_FAILED,
        EventClass.PULL_FAILED,
        EventClass.PULL_BACK_OFF,
        EventClass.CONTAINER_FAILED,
        EventClass.CRASH_BACK_OFF,
    )
    return context.pod.holds("PodScheduled") is False or any(
        event_errors.is_current(entry, context.pod_events)
        for entry in context.pod_events.of(*failures)
    )


def _is_in_larger_dump(context: PodContext) -> bool:
    """Return whether other pods were dumped with it, so that the newest time is the cluster's."""
    return context.is_full_object and len(context.snapshot.every(Pod)) > 1
