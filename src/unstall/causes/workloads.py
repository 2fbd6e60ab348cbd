"""Diagnoses workloads that fail where no pod says why: refused, held back, or given up on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import Diagnosis, Stall, unknown
from unstall.analysis.owners import probable_pods_of, top_owner
from unstall.causes import ages, jobs
from unstall.causes.rules import admission, completion, rollout
from unstall.causes.scope import Scope
from unstall.model.meta import ObjectMeta, Origin, Ref
from unstall.model.timeline import Duration
from unstall.model.workload import Workload
from unstall.systems import kstatus


def find_stalls(view: ClusterView, scope: Scope, pod_stalls: Sequence[Stall]) -> Iterator[Stall]:
    """Yield at most one stall for each top-level workload, beyond those of its pods."""
    snapshot = view.snapshot
    failing = {stall.subject for stall in pod_stalls if stall.diagnosis.active}
    stuck = {stall.owner for stall in pod_stalls if _is_stuck_starting(stall)}
    explained: set[Ref] = set()
    # Children first: a ReplicaSet's refusal says more than its Deployment's copy of it.
    for ref in sorted(scope.workloads, key=lambda ref: ref.is_a("Deployment", "CronJob")):
        workload = snapshot.get(Workload, ref)
        if workload and workload.missing_pods == 0 and _leaves_it_to_others(workload, scope, stuck):
            continue
        events = snapshot.events_about(workload) if workload else snapshot.events[ref]
        diagnosis = admission.diagnose(view, workload, events)
        if diagnosis and diagnosis.backends:
            from unstall.causes.rules import webhooks

            diagnosis = webhooks.refine_refusal(view, diagnosis)
        elif diagnosis is None and workload:
            diagnosis = _diagnose_controller(view, workload, scope, failing)
        elif diagnosis is None and ref.is_a("Job") and scope.names(ref) and not scope.pods:
            diagnosis = _diagnose_job_from_events(view, ref)
        if diagnosis and (top := top_owner(view, workload) if workload else ref) not in explained:
            explained.add(top)
            if ref == top and ref.is_a("ReplicaSet"):  # a table does not show its owner
                explained.add(Ref("Deployment", ref.namespace, ref.name.rpartition("-")[0]))
            refusals = (event.first for event in events if event.reason == "FailedCreate")
            waited = view.since(min(filter(None, refusals), default=None)) or diagnosis.waited
            yield Stall(ref, top, diagnosis, None if waited is None else Duration(waited))


def _diagnose_job_from_events(view: ClusterView, ref: Ref) -> Diagnosis | None:
    """Diagnose a Job that the evidence lacks, as `cluster-info dump` does, from its events."""
    meta = ObjectMeta(name=ref.name, namespace=ref.namespace)
    job = Workload(kind="Job", metadata=meta, origin=Origin.MENTION)
    failure = jobs.failure_of(view, job)
    if failure is None or view.snapshot.events[ref][-1].reason == "Completed":
        return None
    return rollout.diagnose_failed_job(job, failure, ())


def _is_stuck_starting(stall: Stall) -> bool:
    return stall.diagnosis.active and bool(stall.timeline and stall.timeline.stage)


def _leaves_it_to_others(workload: Workload, scope: Scope, stuck: set[Ref]) -> bool:
    """Return whether a workload that lacks no pod can add nothing to what its pods say."""
    if workload.kind == "ReplicaSet":
        return not _speaks_for_itself(workload, scope)
    return workload.kind == "Deployment" and not workload.spec.paused and workload.ref in stuck


def _speaks_for_itself(workload: Workload, scope: Scope) -> bool:
    is_owned = workload.kind == "ReplicaSet" and workload.metadata.owner_references
    return not is_owned or scope.names(workload.ref)


def _diagnose_controller(
    view: ClusterView, workload: Workload, scope: Scope, failing: set[Ref]
) -> Diagnosis | None:
    pods = probable_pods_of(view, workload)
    pods_say_why = bool(failing) and any(pod.ref in failing for pod in pods)
    if jobs.counts_as_failed(view, workload, scope) and not pods_say_why:
        return rollout.diagnose_failed_job(workload, jobs.failure_of(view, workload), pods)
    # A suspended CronJob is an everyday thing, unless it is what the user asks about.
    asked = scope.names(workload.ref) or (
        len(view.snapshot.objects) == 1 and not view.snapshot.live
    )
    if (workload.kind != "CronJob" or asked) and (
        diagnosis := rollout.diagnose_held(view, workload)
    ):
        return diagnosis
    if workload.kind == "CronJob":
        return completion.diagnose_blocked_schedule(view, workload, failing, asked=asked)
    if not pods_say_why and (diagnosis := rollout.diagnose_deadline(workload)):
        return diagnosis
    if not _speaks_for_itself(workload, scope):
        return None
    return rollout.diagnose_missing_pods(view, workload, pods)


def generic_stalls(view: ClusterView, scope: Scope) -> Iterator[Stall]:
    """Yield a stall for each custom resource in the target that has long reported a failure."""
    for each in scope.generic:
        if (failure := kstatus.failure_of(each)) is None:
            continue
        waited = view.since(failure.since)
        if not ages.is_new(view, failure.since or each.metadata.creation_timestamp):
            said = quote_message(
                f"The {each.kind} {each.name} reports {failure.fact}", failure.message
            )
            summary = f"{said.rstrip('.')}. No pod says why."
            diagnosis = replace(unknown(None, summary), tags=("custom-resource",))
            diagnosis = diagnosis.with_evidence(object=each.ref.type_and_name)
            duration = None if waited is None else Duration(waited)
            yield Stall(each.ref, top_owner(view, each), diagnosis, duration)
