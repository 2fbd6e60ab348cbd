"""Explains starts that were slow and are over."""

from unstall.analysis.diagnosis import LIKELY, Diagnosis, unknown
from unstall.causes import event_errors
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import (
    autoscaling,
    image,
    ip_exhaustion,
    network,
    readiness,
    sandbox,
    scheduling,
)
from unstall.model.meta import Origin
from unstall.model.phrasing import span_of
from unstall.model.timeline import Bound, PartKind, Stage
from unstall.systems.event_classes import EventClass
from unstall.timeline import parts
from unstall.timeline.current_stage import SETUP_STAGES


def diagnose(context: PodContext) -> Diagnosis | None:
    """Diagnose the stage that took longest, if the start was slow."""
    restarted = any(status.restart_count for status in context.pod.status.container_statuses)
    if restarted and not context.pod_events.of(EventClass.SCHEDULED):
        return None  # a reboot runs init containers again and renews every date
    timeline = context.timeline
    spent = timeline.seconds_by_stage()
    if timeline.spans and timeline.spans[-1].ongoing:
        spent[timeline.spans[-1].stage] -= timeline.spans[-1].duration.seconds
    elif Stage.READINESS in spent and timeline.spans[-1].duration.bound is Bound.AT_MOST:
        # The pod may have been ready long before, so this time counts only if a probe explains it.
        seconds = spent.pop(Stage.READINESS)
        if seconds > context.view.slow and (
            diagnosis := readiness.diagnose_finished(context, seconds)
        ):
            return diagnosis.ended() if diagnosis.cause == readiness.DELAY else None
    rounding = max((span.duration.precision for span in timeline.spans), default=0) - 1
    if sum(spent.values()) - max(rounding, 0) <= context.view.slow:
        return _diagnose_from_events(context)
    # Where rounding hides which stage took longest, an error that was reported is the better guess.
    if max(spent.values()) <= 2 * rounding and (diagnosis := _diagnose_set_up(context)):
        return diagnosis.ended()
    stage = max(spent, key=lambda stage: spent[stage])
    diagnosis = _diagnose_stage(context, stage, spent[stage])
    return (diagnosis or unexplained(stage, spent[stage])).ended()


def unexplained(stage: Stage, seconds: float) -> Diagnosis:
    """Return the diagnosis for a slow stage whose cause is unknown."""
    summary = f"The start spent {span_of(seconds)} in the {stage} stage. Nothing shows why."
    return unknown(stage, summary)


def _diagnose_stage(context: PodContext, stage: Stage, seconds: float) -> Diagnosis | None:
    if stage is Stage.SCHEDULING:
        return autoscaling.overrule(context, scheduling.diagnose_refusal(context))
    if stage in SETUP_STAGES:
        return _diagnose_set_up(context)
    if stage is Stage.IMAGE:
        return _past_error(context, EventClass.PULL_FAILED) or image.diagnose_finished(context)
    if stage is Stage.READINESS:
        return readiness.diagnose_finished(context, seconds)
    failure = _past_error(context, EventClass.CONTAINER_FAILED, EventClass.HOOK_FAILED)
    if stage is Stage.INIT:
        return failure or _diagnose_init(context)
    return failure or readiness.diagnose_probe_kill(context, None)


def _diagnose_set_up(context: PodContext) -> Diagnosis | None:
    found = event_errors.match_events(context.pod_events.of(*sandbox.FAILURES[:-1]))
    diagnosis = event_errors.diagnose(found, context.view)
    if diagnosis is None or all(error.weak for error in found):
        return network.diagnose_contention(context) or diagnosis
    lag = ip_exhaustion.diagnose_lag(context, diagnosis, found)
    return lag or network.refine_branch_eni(context, diagnosis).at_most(LIKELY)


def _past_error(context: PodContext, *classes: EventClass) -> Diagnosis | None:
    diagnosis = event_errors.diagnose(
        event_errors.match_events(context.pod_events.of(*classes)), context.view
    )
    return diagnosis and diagnosis.at_most(LIKELY)


def _diagnose_init(context: PodContext) -> Diagnosis | None:
    """Find the init container that was retried, or ran longest.

    A sidecar's time and restarts go on after the start. `describe` does not mark one.
    """
    runs = [
        part
        for part in context.timeline.parts
        if part.kind is PartKind.INIT_CONTAINER
        and not (part.outcome == parts.RUNNING or context.pod.is_sidecar(part.name))
    ]
    if retried := next((part for part in runs if part.count > 1), None):
        evidence = f"Init container {retried.name} needed {retried.count} runs."
        return Diagnosis("init/crash", LIKELY, (evidence,), facts={"container": retried.name})
    timed = [(part.duration.seconds, part.name) for part in runs if part.duration]
    if not timed or max(timed)[0] < context.timeline.seconds_by_stage()[Stage.INIT] / (
        2 * len(timed)
    ):
        return None
    seconds, name = max(timed)
    evidence = f"Init container {name} ran for {span_of(seconds)}."
    return Diagnosis("init/waiting", LIKELY, (evidence,), facts={"container": name})


def _diagnose_from_events(context: PodContext) -> Diagnosis | None:
    """Diagnose a slow start whose total time the evidence does not show.

    A few pasted rows often lack the start, yet state a long pull or a failure since overcome.
    """
    if context.is_full_object:
        return None
    if delay := readiness.diagnose_long_delay(context):
        return delay.ended()
    if context.pod.origin is Origin.DESCRIBE:
        return None
    pulling = sum(duration.seconds for _, duration in image.timed_pulls(context))
    diagnosis = (
        image.diagnose_finished(context)
        if pulling > context.view.slow
        else _diagnose_set_up(context)
    )
    return diagnosis and diagnosis.ended()
