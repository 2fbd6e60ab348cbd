"""How many pods a workload runs, and when its rollout is over as `kubectl rollout` sees it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from unstall.model.workload import Workload

# The labels by which the pods of a StatefulSet or a DaemonSet show their revision.
HASH_LABEL = "controller-revision-hash"
GENERATION_LABEL = "pod-template-generation"
REVISION_LABELS = ("pod-template-hash", HASH_LABEL, GENERATION_LABEL)  # with a Deployment's
_GENERATED_LABELS = (
    *REVISION_LABELS,
    "/pod-name",
    "/pod-index",
    "controller-uid",
    "completion-index",
)


class RolloutStatus(NamedTuple):
    """Whether a rollout is over, with its progress in words."""

    done: bool
    detail: str
    failed: bool = False  # the controller itself has given up


def status_of(workload: Workload) -> RolloutStatus:
    """Return how far a workload's rollout has come."""
    if workload.kind == "Job":
        return _job(workload)
    if is_status_stale(workload):
        return RolloutStatus(False, "its controller has yet to see the change")
    if workload.kind == "DaemonSet":
        return _daemon_set(workload)
    if workload.kind == "StatefulSet":
        return _stateful_set(workload)
    return _replicas(workload)


def is_status_stale(workload: Workload) -> bool:
    """Whether the status still describes an earlier spec. A Job's does not say."""
    behind = workload.status.observed_generation < workload.metadata.generation
    return behind and workload.kind not in ("Job", "CronJob")


def _job(job: Workload) -> RolloutStatus:
    if job.holds("Failed") or job.holds("FailureTarget"):
        return RolloutStatus(False, "the Job has failed", failed=True)
    return RolloutStatus(job.finished, f"{job.status.succeeded} succeeded")


def _daemon_set(workload: Workload) -> RolloutStatus:
    status = workload.status
    wanted = status.desired_number_scheduled
    updated = wanted if _is_manual(workload) else status.updated_number_scheduled
    detail = f"{updated} of {wanted} updated, {status.number_available} available"
    return RolloutStatus(min(updated, status.number_available) >= wanted, detail)


def _stateful_set(workload: Workload) -> RolloutStatus:
    status, wanted = workload.status, workload.spec.replicas or 0
    held_back = workload.spec.update_strategy.rolling_update.partition
    to_update = 0 if _is_manual(workload) else max(wanted - held_back, 0)
    if (surplus := status.replicas - wanted) > 0:
        return RolloutStatus(False, f"{surplus} still to be removed")
    detail = f"{status.updated_replicas} of {to_update} updated, {status.ready_replicas} ready"
    return RolloutStatus(
        status.ready_replicas >= wanted and status.updated_replicas >= to_update, detail
    )


def _replicas(workload: Workload) -> RolloutStatus:
    status, wanted = workload.status, workload.spec.replicas or 0
    updated = status.updated_replicas if workload.kind == "Deployment" else status.replicas
    old = status.replicas - updated
    detail = f"{updated} of {wanted} updated, {status.available_replicas} available"
    progress = workload.condition("Progressing")
    if progress and progress.reason == "ProgressDeadlineExceeded":
        return RolloutStatus(False, "it has passed its progress deadline", failed=True)
    done = updated >= wanted and old <= 0 and status.available_replicas >= updated
    return RolloutStatus(done, detail + (f", {old} old" if old > 0 else ""))


def _is_manual(workload: Workload) -> bool:
    return workload.spec.update_strategy.type == "OnDelete"


def desired_pods(workload: Workload, present: Workload | None = None) -> int:
    """Return how many pods a workload runs at once. Not for a DaemonSet.

    For a manifest, `present` is the object that it will be applied to.
    """
    spec = workload.spec
    if workload.kind not in ("Job", "CronJob"):
        # A manifest that leaves the count to an autoscaler does not reset it.
        counts = (spec.replicas, present.spec.replicas if present else None, 1)
        return max(next(count for count in counts if count is not None), 0)
    job = spec.job_template.spec if spec.job_template else spec
    state = present or workload
    if spec.suspend or state.finished:
        return 0
    parallelism = 1 if job.parallelism is None else job.parallelism
    if job.completions is None:
        return max(parallelism, 0)
    return max(min(parallelism, job.completions - state.status.succeeded), 0)


def is_gang(workload: Workload) -> bool:
    """Whether a Job's pods are one computation, which makes no progress while some are Pending."""
    spec, template = workload.spec, workload.template
    job = spec.job_template.spec if spec.job_template else spec
    if template is None or (job.parallelism or 1) < 2:
        return False
    grouped = template.spec.scheduling_group or any(
        "pod-group" in key for key in template.metadata.labels
    )
    # A subdomain is there so that the pods can find each other by name.
    one_team = job.completion_mode == "Indexed" or template.spec.subdomain
    return bool(grouped or (one_team and (job.parallelism or 1) >= (job.completions or 0)))


def update_limits(workload: Workload, pods: int) -> tuple[int, int]:
    """Return maxSurge and maxUnavailable, in pods, for a change of the template."""
    if workload.kind == "Deployment":
        if workload.spec.strategy.type == "Recreate":
            return 0, pods
        update = workload.spec.strategy.rolling_update
        surge = _int_or_percent(update.max_surge, "25%", pods, round_up=True)
        unavailable = _int_or_percent(update.max_unavailable, "25%", pods, round_up=False)
    elif workload.kind in ("DaemonSet", "StatefulSet"):
        update = workload.spec.update_strategy.rolling_update
        surge = _int_or_percent(update.max_surge, 0, pods, round_up=True)
        up = workload.kind == "DaemonSet"
        unavailable = _int_or_percent(update.max_unavailable, 1, pods, round_up=up)
    else:
        return 0, pods
    # Each pod is replaced once, and a controller that may do neither stops one.
    return min(surge, pods), min(unavailable or int(not surge), pods)


def _int_or_percent(
    value: int | str | None, default: int | str, pods: int, *, round_up: bool
) -> int:
    found = re.fullmatch(r"([0-9]{1,9})(%?)", str(default if value is None else value))
    if found is None:
        return _int_or_percent(None, default, pods, round_up=round_up)
    if not found[2]:
        return int(found[1])
    return (int(found[1]) * pods + (99 if round_up else 0)) // 100


def lasting_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """Return a pod's labels without those that differ from pod to pod, or with each revision."""
    return {key: value for key, value in labels.items() if not key.endswith(_GENERATED_LABELS)}
