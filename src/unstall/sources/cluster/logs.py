"""Reads the logs of containers that crash, hang in init or are not ready.

One pod stands for all of a revision that fail alike, and the requests, their size and their time
are limited, so that a cluster in trouble gets little more load from being asked why.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from unstall.kube.errors import ApiError
from unstall.model.errors import ClusterError
from unstall.model.kinds import KINDS
from unstall.model.logs import ContainerLog
from unstall.model.meta import Ref, seconds_between
from unstall.model.node import Node
from unstall.model.phrasing import pluralize
from unstall.model.pod import ContainerStatus, Pod
from unstall.model.snapshot import Need
from unstall.sources.cluster.kubelets import fetch_text
from unstall.sources.cluster.reader import Reader, concurrently
from unstall.systems import crash_loops, log_lines, restart_policy, rollouts

MOST_LOGS = 50
MOST_OF_A_WORKLOAD = 10
MOST_BYTES = 512 * 1024  # of one request
LINES = 2000
# The limit on bytes cuts off a log's end, so one that meets it is asked for again, with fewer.
FEWER_LINES = (100, 5)
_TIMEOUT = 3.0  # seconds, for each request and for starting any
_JOB_INDEX = "batch.kubernetes.io/job-completion-index"
_WHAT = "container logs"
# The kubelet sends this in place of a log, and with status 200.
_NO_LOG = "unable to retrieve container logs for "


class _GoneError(ClusterError):
    pass


class _Wanted(NamedTuple):
    pod: Pod
    container: str
    previous: bool
    or_other_run: bool = False  # whether a restart since the status was read may have renumbered it


class LogReader:
    """Adds the logs that may explain some pods to a reader, within one budget for all calls."""

    def __init__(self, reader: Reader, slow: float) -> None:
        self._reader, self._slow = reader, slow
        self._failures: set[object] = set()
        self._per_owner: Counter[object] = Counter()
        self._refused: dict[str, ClusterError] = {}  # by namespace
        self._left, self._skipped = MOST_LOGS, 0

    def read(self, pods: Sequence[Pod], needs: Iterable[Need] = ()) -> bool:
        """Read a log for each new failure of these pods, and each new need. False for none."""
        wanted = self._distinct(pods, self._reader.now)
        for need in (each for each in needs if each.log and each not in self._failures):
            self._failures.add(need)
            if isinstance(pod := self._reader.objects.get(need.ref), Pod):
                wanted.append(_Wanted(pod, need.log, previous=False))
        asked, self._skipped = wanted[: self._left], self._skipped + len(wanted[self._left :])
        self._left -= len(asked)
        deadline = time.monotonic() + _TIMEOUT
        outcomes = concurrently(lambda each: self._fetch(each, deadline), asked)
        for each, outcome in zip(asked, outcomes, strict=True):
            if isinstance(outcome, ClusterError):
                self._reader.missed(_WHAT, f"pod {each.pod.namespace}/{each.pod.name}: {outcome}")
            else:
                self._reader.extras.append(outcome)
        if self._skipped:
            why = f"{pluralize(self._skipped, 'failure')} beyond the first {MOST_LOGS}"
            self._reader.missed("more container logs", f"{why}; name a workload to read its own")
        return bool(asked)

    def _distinct(self, pods: Sequence[Pod], now: datetime) -> list[_Wanted]:
        """Return the logs to read: stuck pods' first, and each owner's first before any second."""
        seen = self._per_owner
        ranked = []
        suspect = (p for p in pods if p.is_unready or any(s.restart_count for s in p.statuses))
        for pod in sorted(suspect, key=lambda pod: (pod.has_ended, -_created(pod), pod.name)):
            owner = (pod.namespace, pod.metadata.controller or pod.name)
            revision = pod.metadata.labels.get(rollouts.HASH_LABEL)
            for status in pod.statuses if self._is_reachable(pod) else ():
                ended = status.last_exit
                how = ended and (ended.exit_code, ended.reason)
                failure = (owner, revision, status.name, how, _has_own_data(pod) and pod.name)
                is_new = failure not in self._failures and seen[owner] < MOST_OF_A_WORKLOAD
                if is_new and (runs := list(self._runs(pod, status, now))):
                    self._failures.add(failure)
                    seen[owner] += 1
                    is_minor = pod.has_ended or not pod.is_unready
                    ranked += [(is_minor, seen[owner], each) for each in runs]
        return [each for *_, each in sorted(ranked, key=lambda entry: entry[:2])]

    def _is_reachable(self, pod: Pod) -> bool:
        node = self._reader.objects.get(Ref("Node", "", pod.spec.node_name))
        ready = node.condition("Ready") if isinstance(node, Node) else None
        return not (pod.metadata.deletion_timestamp or (ready and ready.status == "Unknown"))

    def _runs(self, pod: Pod, status: ContainerStatus, now: datetime) -> Iterator[_Wanted]:
        """Yield the runs of a container whose logs matter."""
        state, last = status.state, status.last_state.terminated
        is_init = status in pod.status.init_container_statuses and not pod.is_sidecar(status.name)
        if ended := state.terminated:
            # A clean exit is a crash too, where the container was meant to keep running.
            restarts = not is_init and restart_policy.restarts(pod, status.name, 0)
            if (ended.exit_code or restarts) and pod.status.phase != "Succeeded":
                yield _Wanted(pod, status.name, previous=False, or_other_run=True)
            return
        if last and not (status.ready and crash_loops.is_long_past(last, now)):
            yield _Wanted(pod, status.name, previous=True, or_other_run=not state.running)
        is_overdue = last or seconds_between(pod.metadata.creation_timestamp, now) >= self._slow
        if state.running and not status.ready and is_overdue:
            yield _Wanted(pod, status.name, previous=False)

    def _fetch(self, wanted: _Wanted, deadline: float) -> ContainerLog | ClusterError:
        pod = wanted.pod
        if refusal := self._refused.get(pod.namespace) or self._reader.lost:
            return refusal
        if time.monotonic() > deadline:
            return ClusterError("the kubelets are too slow to ask for more")
        log = ContainerLog(pod.namespace, pod.name, wanted.container, (), wanted.previous)
        try:
            try:
                return self._fetch_run(log)
            except _GoneError:
                if not wanted.or_other_run:
                    raise
                return self._fetch_run(replace(log, previous=not log.previous))
        except ClusterError as error:
            if isinstance(error, ApiError) and error.code == 403:
                self._refused[pod.namespace] = error
            return error

    def _fetch_run(self, log: ContainerLog) -> ContainerLog:
        path = KINDS["Pod"].path(log.namespace, log.pod) + "/log"
        query = {
            "container": log.container,
            "previous": "true" if log.previous else "",
            "limitBytes": str(MOST_BYTES),
        }
        for lines in (LINES, *FEWER_LINES):
            asked = {**query, "tailLines": str(lines)}
            text = fetch_text(self._reader.client, path, asked, timeout=_TIMEOUT)
            if len(text.encode()) < MOST_BYTES:
                break
        if text.startswith(_NO_LOG):
            raise _GoneError("the node no longer has the log")
        return replace(log, lines=log_lines.last_lines(text))


def _has_own_data(pod: Pod) -> bool:
    """Whether it is a StatefulSet's or an Indexed Job's, which its siblings do not stand for."""
    labels = pod.metadata.labels
    return "statefulset.kubernetes.io/pod-name" in labels or _JOB_INDEX in labels


def _created(pod: Pod) -> float:
    created = pod.metadata.creation_timestamp
    return created.timestamp() if created else 0
