"""One record for each pod's start, with the timeline and the cause that `why` would give."""

import dataclasses
from typing import TypeVar

from unstall.analysis import findings
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Diagnosis, Stall, unknown
from unstall.causes import engine, pods, slow_starts, terminated
from unstall.causes.pod_context import PodContext
from unstall.causes.scope import Scope
from unstall.model.meta import Ref
from unstall.model.phrasing import span_of
from unstall.model.pod import Pod
from unstall.model.profile import Outcome, PodStart
from unstall.model.snapshot import PastPod, Snapshot
from unstall.model.target import Target
from unstall.model.timeline import Bound, Timeline
from unstall.profiles import outcomes, ranges, selection, sli
from unstall.timeline import build, current_stage

T = TypeVar("T")


def starts_of(snapshot: Snapshot, target: Target, *, slow: float) -> list[PodStart]:
    """Return the start of every pod in scope. A recording also has deleted and re-created pods."""
    view = ClusterView(snapshot, slow)
    chosen = selection.select(view, target)
    stalls = _present_stalls(view, target, chosen)
    watched_since = selection.watch_start(snapshot.history)
    # That a node or a claim is gone by the end says nothing of an earlier moment.
    lasting = frozenset(each for each in snapshot.coverage if each.kind == "Event")
    earlier = ClusterView(dataclasses.replace(snapshot, coverage=lasting), slow)
    starts = []
    for past in chosen:
        context = outcomes.context_at_end(view if past.time >= snapshot.now else earlier, past)
        outcome = outcomes.outcome_of(context, past, watched_since)
        stall = stalls.pop(past.pod.ref, None) if outcome is Outcome.STARTING else None
        starts.append(_start(context, outcome, stall))
    return starts


def _present_stalls(view: ClusterView, target: Target, chosen: list[PastPod]) -> dict[Ref, Stall]:
    """Diagnose the pods that are starting now together, as one may show what holds up another."""
    starting = [past.pod for past in chosen if not past.gone and _may_be_starting(past.pod)]
    stalls = engine.diagnose_all(view, Scope(target, starting, [])).stalls if starting else []
    return {stall.subject: stall for stall in stalls if stall.timeline}


def _may_be_starting(pod: Pod) -> bool:
    return not (pod.has_ended or current_stage.is_ready(pod))


def _start(context: PodContext, outcome: Outcome, stall: Stall | None) -> PodStart:
    view, pod = context.view, context.pod
    workload = selection.owner_chain(view, pod)[-1]
    timeline = outcomes.timeline_of(context, outcome)
    if stall:
        outcome = Outcome.STUCK if stall.diagnosis.active else outcome
    elif diagnosis := _past_cause(context, outcome, timeline):
        stall = Stall(pod.ref, workload, diagnosis)
    if stall and (stage := stall.diagnosis.stage_reached):
        timeline = build.narrow_stage(timeline, stage)
    seconds, bound = sli.sli_of(context, timeline, unfinished=outcome.unfinished)
    images = (container.image for container in pod.spec.init_containers + pod.spec.containers)
    return PodStart(
        timeline=timeline,
        workload=_shared(view, workload) if workload.kind != "Pod" else timeline.pod,
        outcome=outcome,
        images=_shared(view, tuple(dict.fromkeys(filter(None, images)))),
        cause=stall.diagnosis.cause if stall else "",
        summary=_shared(view, findings.summary_of(view, stall, pod)) if stall else "",
        evidence=stall.diagnosis.evidence if stall else (),
        sli=seconds,
        sli_bound=bound,
    )


def _past_cause(context: PodContext, outcome: Outcome, timeline: Timeline) -> Diagnosis | None:
    """Diagnose a start that is over. Later trouble, such as throttling, is left out."""
    if outcome is Outcome.FAILED:
        return terminated.diagnose_failed(context)
    if outcome is Outcome.DELETED:
        return pods.diagnose(context)
    total = timeline.total
    if outcome.unfinished or total is None or total.seconds <= context.view.slow:
        return None
    diagnosis = slow_starts.diagnose(context)
    if diagnosis or total.bound is not Bound.MEASURED or total.precision > 1:
        return diagnosis
    stage = ranges.longest_stage([timeline])
    if stage is None:
        return unknown(None, f"The start took {span_of(total.seconds)}. Nothing shows why.")
    return slow_starts.unexplained(stage, timeline.seconds_by_stage()[stage])


def _shared(view: ClusterView, value: T) -> T:
    """Intern a value that many pods have in common."""
    return view.memoize(("shared", value), lambda: value)
