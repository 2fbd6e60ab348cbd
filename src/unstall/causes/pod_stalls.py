"""Makes stalls of a pod's diagnoses, with its workload and how long it has waited."""

from dataclasses import replace

from unstall.analysis.diagnosis import Diagnosis, Stall
from unstall.analysis.owners import top_owner
from unstall.causes import jobs, pods
from unstall.causes.pod_context import PodContext
from unstall.causes.scope import Scope
from unstall.model.timeline import Duration, Stage, State, Timeline
from unstall.timeline import build


def of(context: PodContext, scope: Scope) -> list[Stall]:
    """Diagnose a pod, and return a stall for each of its containers that fails in its own way."""
    diagnosis = pods.diagnose(context)
    return with_others(context, diagnosis, scope) if diagnosis else []


def with_others(context: PodContext, first: Diagnosis, scope: Scope) -> list[Stall]:
    """Return the stall for this diagnosis, and those of the pod's other containers."""
    return [stall(context, each, scope) for each in (first, *pods.diagnose_others(context, first))]


def stall(context: PodContext, diagnosis: Diagnosis, scope: Scope) -> Stall:
    """Return the stall for one diagnosis of a pod."""
    if context.timeline.state is State.FAILED and _still_counts(context, scope):
        diagnosis = replace(diagnosis, active=True)
    top = top_owner(context.view, context.pod)
    late = context.view.since(context.pod.metadata.deletion_timestamp) or diagnosis.waited
    if late or diagnosis.stage_reached is Stage.TERMINATION:
        duration = Duration(late) if late else None
        return Stall(context.pod.ref, top, diagnosis, duration, _without_spans(context.timeline))
    stage = diagnosis.stage_reached
    timeline = build.narrow_stage(context.timeline, stage) if stage else context.timeline
    return Stall(context.pod.ref, top, diagnosis, timeline.total, timeline)


def _without_spans(timeline: Timeline) -> Timeline:
    """Drop the start-up times, which say nothing of why a pod does not end."""
    return Timeline(timeline.pod, timeline.node, timeline.state, None, None)


def _still_counts(context: PodContext, scope: Scope) -> bool:
    """Return whether a failed pod is the target, or belongs to a failed Job that counts."""
    job = context.controller
    return scope.names(context.pod.ref) or (
        job is not None and jobs.counts_as_failed(context.view, job, scope)
    )
