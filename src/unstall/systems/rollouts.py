"""When a workload's rollout is over, by the tests that `kubectl rollout status` applies."""

from typing import NamedTuple

from unstall.model.workload import Workload


class RolloutStatus(NamedTuple):
    done: bool
    detail: str
    failed: bool = False  # the controller itself has given up


def standing(workload: Workload) -> RolloutStatus:
    if workload.kind == "Job":
        return _job(workload)
    if is_unseen(workload):
        return RolloutStatus(False, "its controller has yet to see the change")
    if workload.kind == "DaemonSet":
        return _daemon_set(workload)
    if workload.kind == "StatefulSet":
        return _stateful_set(workload)
    return _replicas(workload)


def is_unseen(workload: Workload) -> bool:
    """Whether its status still describes an earlier spec. A Job's does not say."""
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
