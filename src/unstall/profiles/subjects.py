"""The pods that a profile is about, including those that a recording saw come and go."""

import re
from collections.abc import Sequence
from datetime import datetime

from unstall.analysis.cluster import ClusterView
from unstall.causes import scope
from unstall.model.meta import Ref
from unstall.model.pod import Pod
from unstall.model.snapshot import PastPod
from unstall.model.target import Target
from unstall.systems import remedies, selectors

# A CronJob names each Job after the minute for which it was scheduled.
_SCHEDULED_JOB = re.compile(r"(.{1,253})-\d{8}")


def select(view: ClusterView, target: Target) -> list[PastPod]:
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


def lineage(view: ClusterView, pod: Pod) -> list[Ref]:
    """The pod and its owners. Finished Jobs are deleted, and then only the name tells whose."""
    chain = [pod.ref, *view.owners(pod)]
    top = chain[-1]
    lost = top.kind == "Job" and top not in view.snapshot.objects
    if lost and (found := _SCHEDULED_JOB.fullmatch(top.name)):
        chain.append(Ref("CronJob", top.namespace, found[1]))
    return chain


def beginning(history: Sequence[PastPod]) -> datetime | None:
    """The first moment that a recording is known to have watched."""
    created = (past.pod.metadata.creation_timestamp for past in history)
    watched = min(filter(was_watched, filter(None, created)), default=None)
    return min(filter(None, (watched, *(past.time for past in history))), default=None)


def was_watched(time: datetime | None) -> bool:
    """The API's dates are whole seconds, and a watcher's never are."""
    return bool(time and time.microsecond)


def _belongs(view: ClusterView, pod: Pod, target: Target) -> bool:
    if target.kind == "Node":
        return pod.spec.node_name == target.name
    return not target.kind or any(
        (link.kind, link.name) == (target.kind, target.name) for link in lineage(view, pod)
    )
