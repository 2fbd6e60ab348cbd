"""Tells `wait` how far a rollout has got, and whether a finding is beyond any retry."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView
from unstall.analysis.owners import pods_of
from unstall.causes import job_retries, jobs, restarts, scope
from unstall.causes.pod_context import PodContext
from unstall.model.errors import UsageError
from unstall.model.finding import Confidence, Finding
from unstall.model.kinds import KINDS
from unstall.model.meta import Ref
from unstall.model.pod import Pod
from unstall.model.snapshot import Snapshot
from unstall.model.target import Target
from unstall.model.timeline import Stage
from unstall.model.workload import WORKLOAD_KINDS, Workload
from unstall.systems import rollouts
from unstall.systems.rollouts import GENERATION_LABEL, HASH_LABEL, RolloutStatus
from unstall.timeline import current_stage

# A Job's retry that has run for this long is taken to work.
_RETRY_SECONDS = 10 * 60
# An operator that has not replaced its failed pod after this long is taken not to.
_OPERATOR_SECONDS = 60


class WaitProgress(NamedTuple):
    """A rollout's status, with the evidence and the pods that it still depends on."""

    status: RolloutStatus
    snapshot: Snapshot  # without what the rollout is replacing
    target: Target
    starting: list[PodContext]
    members: frozenset[Ref] = frozenset()  # its own pods and workloads

    @property
    def has_only_restarted(self) -> bool:
        """Whether a pod is ready, and has yet to show that it stays up."""
        return any(_is_ready_or_done(context.pod) for context in self.starting)


def assess(view: ClusterView, target: Target) -> WaitProgress:
    """Return how far the target's rollout has got, leaving out the pods that it replaces."""
    try:
        asked = scope.select(view, target)
    except UsageError:
        gone = RolloutStatus(False, "it has been deleted", failed=True)
        return WaitProgress(
            gone, dataclasses.replace(view.snapshot, objects={}, events={}), Target(), []
        )
    snapshot = view.snapshot
    workloads = [found for ref in asked.workloads if (found := snapshot.get(Workload, ref))]
    tops = [
        w
        for w in workloads
        if asked.names(w.ref) or not (target.kind or _is_incidental(view, w, asked))
    ]
    # The pods that a rollout replaces are often broken, which is why it was begun.
    outdated = {ref for top in tops for ref in _outdated(view, top)}
    current = (pod for pod in asked.pods if pod.ref not in outdated)
    pods = [pod for pod in current if asked.names(pod.ref) or not _is_dispensable(view, pod)]
    unready = [pod for pod in pods if not _is_ready_or_done(pod) or _is_between_crashes(view, pod)]
    objects = {ref: each for ref, each in snapshot.objects.items() if ref not in outdated}
    objects |= {top.ref: _without_borrowed_failure(top) for top in tops if top.kind == "Deployment"}
    silenced = outdated | {top.ref for top in tops if rollouts.is_status_stale(top)}
    events = {ref: each for ref, each in snapshot.events.items() if ref not in silenced}
    return WaitProgress(
        _overall_status(view, asked, tops, pods, unready),
        dataclasses.replace(snapshot, objects=objects, events=events, with_replaced=snapshot),
        target,
        [PodContext.of(view, pod) for pod in unready],
        frozenset((*(pod.ref for pod in asked.pods), *asked.workloads)),
    )


def kinds_needed(target: Target) -> set[str]:
    """Return the kinds that a wait must be able to read.

    Without these, old pods that are ready would pass for a finished rollout.
    """
    if not target.kind:
        return {"Pod", *WORKLOAD_KINDS} - {"CronJob"}
    between = KINDS[target.kind].owns if target.kind in KINDS else ""
    return {"Pod", target.kind, between} - {""}


def _without_borrowed_failure(deployment: Workload) -> Workload:
    """Return the Deployment without its ReplicaFailure condition.

    It repeats the refusal of any of its ReplicaSets, even of one that is being replaced.
    """
    own = tuple(each for each in deployment.status.conditions if each.type != "ReplicaFailure")
    return replace(deployment, status=replace(deployment.status, conditions=own))


def _is_incidental(view: ClusterView, workload: Workload, asked: scope.Scope) -> bool:
    """Return whether the outcome for a selector or a namespace does not hang on it."""
    if workload.kind == "CronJob" or workload.metadata.deletion_timestamp:
        return True
    if workload.kind != "Job":
        return workload.kind == "ReplicaSet" and workload.metadata.controller is not None
    if workload.finished:
        return not jobs.counts_as_failed(view, workload, asked)
    return workload.spec.suspend or _runs_well(view, workload)


def _runs_well(view: ClusterView, job: Workload) -> bool:
    """Return whether a Job has a ready pod, and so need not be waited for.

    A Job may run for hours, so its end is not awaited unless it is retrying after a failure.
    """
    proof = _RETRY_SECONDS if job.status.failed else 0
    return not (job.holds("FailureTarget") or job_retries.unproven(view, job.ref)) and any(
        current_stage.is_ready(pod) and max(view.since(pod.status.start_time) or 0, 0) >= proof
        for pod in pods_of(view, job.ref)
    )


def _is_dispensable(view: ClusterView, pod: Pod) -> bool:
    """Return whether the pod's controller replaces it, or no longer wants it.

    An operator must have replaced it already.
    """
    if pod.metadata.deletion_timestamp:
        return True
    owner = pod.owner
    if pod.status.phase != "Failed" or owner is None:
        return False
    if owner.is_a(*WORKLOAD_KINDS, "ReplicationController"):
        return True
    created = pod.metadata.creation_timestamp
    times = (each.metadata.creation_timestamp for each in view.snapshot.owned_by(owner))
    newest = view.memoize(("newest pod of", owner), lambda: max(filter(None, times), default=None))
    return bool(created and newest and newest > created)


def _has_failed(view: ClusterView, pod: Pod, asked: scope.Scope) -> bool:
    """Return whether it has ended badly, and nothing is about to replace it."""
    if pod.status.phase != "Failed":
        return False
    if asked.names(pod.ref) or pod.metadata.controller is None:
        return True
    changes = filter(None, (each.last_transition_time for each in pod.status.conditions))
    return (view.since(max(changes, default=None)) or 0) >= _OPERATOR_SECONDS


def _is_between_crashes(view: ClusterView, pod: Pod) -> bool:
    """Return whether one of the pod's containers is in a crash loop.

    Without a readiness probe, a container is ready each time that it is restarted.
    """
    restarted = (status for status in pod.statuses if status.restart_count)
    return any(restarts.is_looping(PodContext.of(view, pod), status) for status in restarted)


def _is_ready_or_done(pod: Pod) -> bool:
    ready = current_stage.is_ready(pod) and not pod.metadata.deletion_timestamp
    return ready or pod.status.phase == "Succeeded"


def _overall_status(
    view: ClusterView,
    asked: scope.Scope,
    tops: list[Workload],
    pods: list[Pod],
    unready: list[Pod],
) -> RolloutStatus:
    looping = next((pod for pod in unready if _is_ready_or_done(pod)), None)
    doubt = f", but pod/{looping.name} has only just restarted" if looping else ""
    if asked.target.kind and tops:
        own = rollouts.status_of(tops[0])
        return RolloutStatus(False, own.detail + doubt) if own.done and looping else own
    if not (pods or tops):
        return RolloutStatus(False, "no pod yet")
    statuses = [_prefix_name(top, rollouts.status_of(top)) for top in tops]
    if failure := next((each for each in statuses if each.failed), None):
        return failure
    if dead := next((pod for pod in unready if _has_failed(view, pod, asked)), None):
        return RolloutStatus(False, f"pod/{dead.name} has failed", failed=True)
    ready = len(pods) - len(unready) + sum(map(_is_ready_or_done, unready))
    by_pods = RolloutStatus(not unready, f"{ready} of {len(pods)} pods ready{doubt}")
    return next((each for each in (by_pods, *statuses) if not each.done), by_pods)


def _prefix_name(workload: Workload, status: RolloutStatus) -> RolloutStatus:
    return status._replace(detail=f"{workload.ref.type_and_name}: {status.detail}")


def _outdated(view: ClusterView, top: Workload) -> list[Ref]:
    """Return the ReplicaSets and pods that the workload's rollout replaces.

    All its pods count as old until the controller has seen the latest change.
    """
    children = view.snapshot.owned_by(top.ref)
    if rollouts.is_status_stale(top):
        old = list(children)
    elif top.kind == "Deployment":
        revision = top.metadata.annotations.revision
        old = [each for each in children if each.metadata.annotations.revision != revision]
    elif top.kind == "StatefulSet":
        # An ordered set does not replace a broken pod, so that one still holds up the rollout.
        newest = top.status.update_revision
        replaces = top.spec.pod_management_policy == "Parallel"
        old = [
            p for p in children if replaces and p.metadata.labels.get(HASH_LABEL, newest) != newest
        ]
    elif top.kind == "DaemonSet":
        newest = top.metadata.annotations.template_generation
        old = [
            p
            for p in children
            if newest and p.metadata.labels.get(GENERATION_LABEL, newest) != newest
        ]
    else:
        old = []
    return [ref for each in old for ref in (each.ref, *(p.ref for p in pods_of(view, each.ref)))]


def is_hopeless(findings: Sequence[Finding], goal: WaitProgress, *, since: datetime) -> bool:
    """Return whether one of the target's findings is beyond any retry, or all that holds it up is.

    `since` is when the wait began.
    """
    snapshot = goal.snapshot
    waiting_on: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        for above in finding.blocked_by:
            waiting_on[above].append(finding)

    def is_own(finding: Finding) -> bool:
        return not goal.members.isdisjoint(finding.objects)

    view = ClusterView(snapshot)
    lost = [
        each
        for each in findings
        if is_unrecoverable(each, snapshot, since=since)
        and (is_own(each) or not _is_being_replaced(view, each))
    ]
    ids = {each.id for each in lost}
    for finding in lost:  # which grows
        for below in waiting_on[finding.id]:
            if below.id not in ids and ids.issuperset(below.blocked_by):
                ids.add(below.id)
                lost.append(below)
    return any(map(is_own, lost))


def _is_being_replaced(view: ClusterView, finding: Finding) -> bool:
    """Return whether another's workload has been changed since, or has a pod that may yet start."""
    failing = set(finding.objects)
    for owner in filter(None, (view.get(Workload, group.owner) for group in finding.groups)):
        outdated = set(_outdated(view, owner))
        pods = (pod for pod in pods_of(view, owner.ref) if pod.ref not in outdated)
        starting = (pod.ref for pod in pods if pod.is_unready and not _is_dispensable(view, pod))
        if failing <= outdated or not failing.issuperset(starting):
            return True
    return False


def is_unrecoverable(finding: Finding, snapshot: Snapshot, *, since: datetime) -> bool:
    """Return whether no retry can end the finding, so that a wait may fail now.

    `since` is when the wait began. A plain crash never counts, as an application may crash until
    its database is up.
    """
    after = catalog.causes()[finding.cause].fail_fast_after
    if after is None or not finding.active or finding.confidence is Confidence.POSSIBLE:
        return False
    subject = finding.objects[0]
    pod = snapshot.get(Pod, subject)
    if finding.stage is Stage.SERVICE:
        return finding.confidence is Confidence.CERTAIN
    if pod is None:
        # An earlier refusal may have been lifted, and a controller retries only slowly.
        refusals = (e.last for e in snapshot.events.get(subject, ()) if e.reason == "FailedCreate")
        return not after and any(time and time >= since for time in refusals)
    down = [status.restart_count for status in pod.statuses if not status.state.running]
    return max(down, default=0) >= after
