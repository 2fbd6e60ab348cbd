"""Diagnoses time lost before any pod exists: a controller that holds back, or Fleet's queue."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis, unknown
from unstall.analysis.owners import pods_of
from unstall.causes.rules import queues
from unstall.model.event import WatchLogLine
from unstall.model.meta import Condition, Origin, Ref
from unstall.model.phrasing import pluralize, quoted, span_of
from unstall.model.pod import Pod
from unstall.model.timeline import Duration, Stage
from unstall.model.workload import Workload
from unstall.systems import rollouts
from unstall.timeline import current_stage

HELD = "rollout/held-by-controller"

_NOT_CREATED = "The controller has not created its pods, and no event says that it was refused."


def diagnose_held(view: ClusterView, workload: Workload) -> Diagnosis | None:
    """Diagnose a workload that is suspended, is paused, or waits for one of its pods."""
    spec, status = workload.spec, workload.status
    if workload.finished:
        return None
    if spec.suspend or workload.holds("Suspended"):
        return _diagnose_suspended(view, workload)
    progress = workload.condition("Progressing")
    paused = spec.paused or (progress is not None and progress.reason == "DeploymentPaused")
    if paused and (workload.missing_pods or status.updated_replicas < (spec.replicas or 0)):
        evidence = f"It is paused with {status.updated_replicas} of {spec.replicas} pods updated."
        return Diagnosis(
            HELD, CERTAIN, (evidence,), f"The rollout of {workload.ref.type_and_name} is paused."
        )
    if workload.missing_pods and (blocker := _blocker(view, workload)):
        verb = "to be gone" if blocker.metadata.deletion_timestamp else "to be ready"
        summary = f"The {workload.kind} waits for {blocker.name} {verb} before it goes on."
        evidence = f"{pluralize(workload.missing_pods, 'pod')} of {spec.replicas} not yet created."
        refs = (blocker.ref,)
        diagnosis = Diagnosis(HELD, LIKELY, (evidence,), summary, related=refs, blocked_by=refs)
        return diagnosis.with_evidence(pod=blocker.name)
    return None


def diagnose_stopped(workload: Workload) -> Diagnosis | None:
    """Diagnose a workload that something waits for, if it is scaled to zero."""
    is_stopped = workload.spec.replicas == 0
    return Diagnosis("rollout/scaled-to-zero", CERTAIN) if is_stopped else None


def diagnose_missing_pods(
    view: ClusterView, workload: Workload, pods: Sequence[Pod]
) -> Diagnosis | None:
    """Report a workload that is short of ready pods, with no unready pod or event to say why."""
    if (view.since(workload.metadata.creation_timestamp) or 0) < view.slow:
        return None
    whole = workload.origin is Origin.OBJECT
    if workload.kind == "Job":
        status = workload.status
        begun = pods or workload.finished or status.active or status.succeeded or status.failed
        idle = whole and not begun and workload.spec.parallelism != 0
        return unknown(Stage.ROLLOUT, _NOT_CREATED) if idle else None
    wanted, ready = workload.wanted_pods or 0, workload.ready_pods or 0
    if ready >= wanted or len(pods) >= wanted or not all(map(current_stage.is_ready, pods)):
        return None
    counts = f"{ready} of {pluralize(wanted, 'pod')} ready."
    overdue = _lack_of_progress(workload)
    if whole and workload.missing_pods:
        return unknown(Stage.ROLLOUT, _NOT_CREATED, counts, overdue)
    summary = f"The {workload.kind} is not ready, and the evidence lacks its unready pods."
    return replace(unknown(None, summary, counts, overdue), tags=("rollout",))


def diagnose_deadline(workload: Workload) -> Diagnosis | None:
    """Report a Deployment whose present spec has passed its progress deadline."""
    progress = workload.condition("Progressing")
    if progress is None or progress.reason != "ProgressDeadlineExceeded":
        return None
    if rollouts.is_status_stale(workload) or workload.metadata.deletion_timestamp:
        return None
    status = workload.status
    counts = f"{status.updated_replicas} updated and {status.ready_replicas} ready"
    summary = (
        "The Deployment has passed its progress deadline. Its new pods would say why, and the "
        "evidence shows none that is failing."
    )
    evidence = f"Of {pluralize(status.replicas, 'pod')}, {counts}." if status.replicas else ""
    diagnosis = unknown(Stage.ROLLOUT, summary, _lack_of_progress(workload), evidence)
    return replace(diagnosis, tags=("deadline",))


def diagnose_failed_job(job: Workload, failure: Condition | None, pods: Sequence[Pod]) -> Diagnosis:
    """Report a Job that has failed, where none of its pods says why."""
    evidence = quote_message(failure.reason, failure.message) if failure else ""
    lack = "none of its pods says why" if pods else "the evidence holds none of its pods"
    reason, spec = failure.reason if failure else "", job.spec
    tags: tuple[str, ...] = ("failed-job",)
    if reason == "DeadlineExceeded":
        limit = _setting("activeDeadlineSeconds", spec.active_deadline_seconds)
        summary = f"The Job has failed because it ran past its {limit}, so its pods were stopped."
        tags += ("job-deadline",)
    elif reason == "BackoffLimitExceeded":
        limit = _setting("backoffLimit", spec.backoff_limit)
        summary = f"The Job has failed because it used up its {limit}, and {lack}."
        template = job.template
        if not pods and template and template.spec.restart_policy == "OnFailure":
            tags += ("job-pods-deleted",)
    elif failure and failure.message:
        summary = f"The Job has failed, and {lack}. Its controller says: {quoted(failure.message)}"
    else:
        summary = f"The Job has failed, and {lack}."
    return replace(unknown(None, summary, evidence), tags=tags).with_evidence(job=job.name)


def _setting(name: str, value: int | None) -> str:
    return name if value is None else f"{name} of {value}"


def _lack_of_progress(workload: Workload) -> str:
    progress = workload.condition("Progressing")
    stopped = progress and progress.status == "False"
    return quote_message(progress.reason, progress.message) if progress and stopped else ""


def fleet_backlogs(view: ClusterView) -> Iterator[tuple[Ref, Diagnosis, Duration]]:
    """Yield each Bundle in a watch log that noticed a cluster's new label only much later."""
    lines = sorted(view.snapshot.watch_log, key=lambda line: line.time)
    labelled: dict[str, WatchLogLine] = {}
    for line in lines:
        if line.state == "labeled":
            labelled[line.about.name] = line
        elif label := labelled.pop(line.cluster, None) or _only_label(labelled, line):
            wait = (line.time - label.time).total_seconds()
            if wait >= view.slow:
                yield line.about, _backlog(label, line, wait), Duration(wait)


def _only_label(labelled: dict[str, WatchLogLine], line: WatchLogLine) -> WatchLogLine | None:
    """Take the one label event that is still unmatched, if a waiting Bundle may be about it.

    Rancher's own name for a cluster differs from Fleet's.
    """
    waiting = line.state in ("Pending", "WaitApplied")
    return labelled.popitem()[1] if waiting and len(labelled) == 1 else None


def _backlog(label: WatchLogLine, noticed: WatchLogLine, wait: float) -> Diagnosis:
    cluster, bundle = label.about.name, noticed.about.name
    evidence = (
        f"Cluster {cluster} was labelled at {label.time:%H:%M:%S}. {bundle} first showed "
        f"{noticed.state} for it {span_of(wait)} later."
    )
    confidence = LIKELY if noticed.cluster == cluster else POSSIBLE
    facts = {"cluster": cluster, "bundle": bundle}
    return Diagnosis("rollout/fleet-backlog", confidence, (evidence,), facts=facts).ended()


def _diagnose_suspended(view: ClusterView, workload: Workload) -> Diagnosis:
    if queue := workload.metadata.labels.get(queues.QUEUE_LABEL):
        evidence = f"The {workload.kind} is suspended until Kueue admits it from the queue {queue}."
        return queues.diagnose(view, workload, evidence)
    summary = f"The {workload.kind} is suspended, so it creates nothing."
    return Diagnosis(HELD, CERTAIN, ("It is marked as suspended.",), summary)


def _blocker(view: ClusterView, workload: Workload) -> Pod | None:
    """Return the pod that an ordered StatefulSet, or a Recreate Deployment, has long awaited."""
    if workload.kind == "StatefulSet" and workload.spec.pod_management_policy != "Parallel":
        owned = view.snapshot.owned_by(workload.ref)
        pods = [pod for pod in owned if isinstance(pod, Pod) and not current_stage.is_ready(pod)]
        since = [(pod.metadata.creation_timestamp, pod) for pod in pods]
    elif workload.spec.strategy.type == "Recreate":
        pods = pods_of(view, workload.ref)
        since = [(pod.metadata.deletion_timestamp, pod) for pod in pods]
    else:
        return None
    return next((pod for time, pod in since if (view.since(time) or 0) >= view.slow), None)
