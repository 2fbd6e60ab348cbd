"""Decides which failed Jobs still count: those that no later run has replaced."""

from datetime import datetime

from unstall.analysis.cluster import ClusterView
from unstall.causes.scope import Scope
from unstall.model.meta import Condition, Origin, Ref
from unstall.model.workload import Workload
from unstall.systems import naming

_GIVING_UP = (
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "PodFailurePolicy",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
)


def counts_as_failed(view: ClusterView, job: Workload, scope: Scope) -> bool:
    """Return whether the Job has failed, and is the target or in scope with no successor."""
    if (failure := failure_of(view, job)) is None:
        return False
    if scope.names(job.ref):
        return True
    return scope.holds(job.ref) and not (
        job.metadata.deletion_timestamp or _is_replaced(view, job, failure)
    )


def failure_of(view: ClusterView, job: Workload) -> Condition | None:
    """Return the Job's Failed condition. `describe` prints none, so there an event stands in."""
    if job.holds("Failed"):
        return job.condition("Failed")
    if job.kind != "Job" or job.origin is Origin.OBJECT or job.finished:
        return None
    for event in view.snapshot.events_about(job):
        if event.reason in _GIVING_UP:
            return Condition("Failed", "True", event.reason, event.message, event.last)
    return None


def _is_replaced(view: ClusterView, job: Workload, failure: Condition) -> bool:
    """Return whether a later run has replaced the failed Job.

    Any later run replaces a CronJob's. Another Job needs a namesake made after it failed, as one
    that was made earlier is another part of the same work, such as a shard.
    """
    series = _series(job)
    since = job.metadata.creation_timestamp
    if series.kind != "CronJob":
        # The controller's clock may lag the API server's, and a Job must not replace itself.
        failed = failure.last_transition_time
        since = max(failed, since or failed) if failed else None
    newest = view.memoize("newest Jobs", lambda: _newest_runs(view)).get(series)
    return bool(since and newest and newest > (since, naming.scheduled_minute(job.name)))


def _series(job: Workload) -> Ref:
    """Return what its runs have in common.

    A table shows no owner, but a CronJob's names give it away.
    """
    owner = job.owner
    cron_job = owner.name if owner and owner.is_a("CronJob") else naming.cron_job_of(job.name)
    if cron_job:
        return Ref("CronJob", job.namespace, cron_job)
    return Ref("Job", job.namespace, naming.without_run_id(job.name))


def _newest_runs(view: ClusterView) -> dict[Ref, tuple[datetime, int]]:
    newest: dict[Ref, tuple[datetime, int]] = {}
    for each in view.snapshot.every(Workload):
        # A CronJob may keep its failed runs and none of the others.
        time = each.status.last_successful_time
        series = each.ref
        if each.kind == "Job":
            time, series = each.metadata.creation_timestamp, _series(each)
        if time:
            run = (time, naming.scheduled_minute(each.name))
            newest[series] = max(run, newest.get(series, run))
    return newest
