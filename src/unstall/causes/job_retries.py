"""Decides whether a Job's pod that runs now is only between two failed attempts.

Under `restartPolicy: Never` each attempt is a pod of its own, and is judged as a restart would be.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from unstall.analysis.cluster import ClusterView
from unstall.model.meta import Ref
from unstall.model.pod import Pod, Terminated
from unstall.systems import crash_loops
from unstall.timeline import current_stage

_INDEX_LABEL = "batch.kubernetes.io/job-completion-index"


class JobRetry(NamedTuple):
    """An attempt that is ready, and has yet to outlive those that failed."""

    pod: Pod
    running: float  # seconds
    failures: int


def unproven(view: ClusterView, job: Ref) -> Mapping[Ref, JobRetry]:
    """Return the Job's failed pods whose retry may still fail as they did, each with that retry."""

    def find() -> dict[Ref, JobRetry]:
        by_index: dict[str, list[tuple[datetime, Pod]]] = defaultdict(list)
        for pod in view.snapshot.owned_by(job):
            if isinstance(pod, Pod) and (created := pod.metadata.creation_timestamp):
                by_index[pod.metadata.labels.get(_INDEX_LABEL, "")].append((created, pod))
        return {
            ref: retry for each in by_index.values() for ref, retry in _judge(view, each).items()
        }

    return view.memoize(("unproven retries", job), find) if job.is_a("Job") else {}


def _judge(view: ClusterView, attempts: Sequence[tuple[datetime, Pod]]) -> dict[Ref, JobRetry]:
    """Judge the attempts at one piece of work. Only the failures since the last success count."""
    done = max((time for time, pod in attempts if pod.status.phase == "Succeeded"), default=None)
    failed = [
        (time, pod, crash)
        for time, pod in attempts
        if (crash := _crash(pod)) and (done is None or time >= done)
    ]
    if not failed:
        return {}
    latest = max(time for time, _, _ in failed)
    name, longest = max(
        (each[2] for each in failed), key=lambda each: crash_loops.run_time(each[1])
    )
    retries = (
        JobRetry(pod, view.since(status.state.running.started_at) or 0, len(failed))
        for time, pod in attempts
        if time > latest and current_stage.is_ready(pod)
        for status in pod.status.container_statuses
        if status.name == name and status.state.running
    )
    retry = max(retries, key=lambda each: each.running, default=None)
    if retry and crash_loops.has_yet_to_outlive(longest, len(failed), retry.running, ready=True):
        return {pod.ref: retry for _, pod, _ in failed}
    return {}


def _crash(pod: Pod) -> tuple[str, Terminated] | None:
    """Return the main container by whose own exit the pod failed. An eviction is no crash."""
    if pod.status.phase != "Failed" or pod.status.reason or pod.holds("DisruptionTarget"):
        return None
    ends = ((each.name, each.state.terminated) for each in pod.status.container_statuses)
    return next(((name, end) for name, end in ends if end and end.exit_code), None)
