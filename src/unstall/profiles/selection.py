"""The pods that a profile is about, including those that a recording saw come and go."""

from collections.abc import Sequence
from datetime import datetime

from unstall.analysis.cluster import ClusterView
from unstall.analysis.owners import owners_of
from unstall.causes import scope
from unstall.model.meta import Ref
from unstall.model.pod import Pod
from unstall.model.snapshot import PastPod
from unstall.model.target import Target
from unstall.systems import naming, remedies, selectors


def select(view: ClusterView, target: Target) -> list[PastPod]:
    """Return the target's pods, from the recording's history if there is one."""
    snapshot = view.snapshot
    if not snapshot.history:
        return [PastPod(pod, snapshot.now) for pod in scope.select(view, target).pods]
    requirements = selectors.parse(target.selector)
    namespace = "" if target.all_namespaces else target.namespace
    return [
        past
        for past in snapshot.history
        if namespace in ("", past.pod.namespace)
        and selectors.matches(requirements, past.pod.metadata.labels)
        and _belongs(view, past.pod, target)
        and (scope.wants_canaries(target) or not remedies.is_canary(past.pod))
    ]


def owner_chain(view: ClusterView, pod: Pod) -> list[Ref]:
    """Return the pod and its owners. A deleted Job's CronJob is inferred from the Job's name."""
    chain = [pod.ref, *owners_of(view, pod)]
    top = chain[-1]
    lost = top.is_a("Job") and top not in view.snapshot.objects
    if lost and (cron_job := naming.cron_job_of(top.name)):
        chain.append(Ref("CronJob", top.namespace, cron_job))
    return chain


def watch_start(history: Sequence[PastPod]) -> datetime | None:
    """Return the first moment that a recording is known to have watched."""
    created = (past.pod.metadata.creation_timestamp for past in history)
    watched = min(filter(was_watched, filter(None, created)), default=None)
    return min(filter(None, (watched, *(past.time for past in history))), default=None)


def was_watched(time: datetime | None) -> bool:
    """Whether a time is a watcher's. Those are never whole seconds, and the API's always are."""
    return bool(time and time.microsecond)


def _belongs(view: ClusterView, pod: Pod, target: Target) -> bool:
    if target.kind == "Node":
        return pod.spec.node_name == target.name
    return not target.kind or any(map(target.names, owner_chain(view, pod)))
