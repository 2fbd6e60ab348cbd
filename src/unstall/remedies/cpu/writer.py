"""Carries out changes to quotas."""

import logging

from prometheus_client import CollectorRegistry, Counter

from unstall.manager.event_recorder import EventRecorder
from unstall.model.errors import InputError
from unstall.remedies.cpu.cgroupfs import GONE, CgroupFs
from unstall.remedies.cpu.checkpoint import QuotaCheckpoint
from unstall.remedies.cpu.decision import QuotaChange, describe_target
from unstall.remedies.cpu.pods import LivePod

_log = logging.getLogger(__name__)


class QuotaWriter:
    """Writes quotas, and records that in the checkpoint, a metric and an Event."""

    def __init__(
        self, node: str, events: EventRecorder, registry: CollectorRegistry, *, dry_run: bool
    ) -> None:
        self._node, self._events, self._dry_run = node, events, dry_run
        about = "Writes to a cgroup's CFS quota."
        self._writes = Counter("unstall_cpu_quota_writes", about, ["outcome"], registry=registry)
        for outcome in ("lifted", "restored", "failed"):
            self._writes.labels(outcome)
        self._dry_run_logged: dict[str, set[QuotaChange]] = {}

    def apply(
        self,
        uid: str,
        pod: LivePod,
        changes: list[QuotaChange],
        tree: CgroupFs,
        checkpoint: QuotaCheckpoint,
    ) -> list[str]:
        """Make the changes, and return the failures. After one it lifts no more, but restores."""
        if self._dry_run:
            self._log_dry_run(uid, pod, changes, checkpoint)
            return []
        done, failures = list[QuotaChange](), list[str]()
        for change in changes:
            if failures and change.quota is None:
                continue
            try:
                with tree.open_quota(change.cgroup) as write:
                    if change.quota is None:  # first, so that no crash can hide it from an undo
                        checkpoint.add(change.cgroup, uid, change.container)
                    write(change.quota)
            except (OSError, InputError) as error:
                if isinstance(error, InputError) or error.errno not in GONE:
                    self._writes.labels("failed").inc()
                    failures.append(f"{describe_target(change.container)} is unchanged: {error}")
                continue
            self._writes.labels("restored" if change.quota else "lifted").inc()
            done.append(change)
        self._record_event(
            pod, "CPUQuotaLifted", "Lifted", [each for each in done if not each.quota]
        )
        self._record_event(
            pod, "CPUQuotaRestored", "Restored", [each for each in done if each.quota]
        )
        restored = {change.cgroup.path for change in done if change.quota}
        if restored:
            checkpoint.forget(lambda path, _entry: path in restored)
        return failures

    def forget(self, uid: str) -> None:
        """Drop what a dry run remembers of a pod."""
        self._dry_run_logged.pop(uid, None)

    def _log_dry_run(
        self, uid: str, pod: LivePod, changes: list[QuotaChange], checkpoint: QuotaCheckpoint
    ) -> None:
        logged, self._dry_run_logged[uid] = self._dry_run_logged.get(uid, set()), set(changes)
        for change in (each for each in changes if each not in logged):
            details = {"pod": pod.title, "what": describe_target(change.container)}
            _log.info("would change a quota", extra=details | {"to": change.quota or "none"})
            if change.quota is None:
                checkpoint.add(change.cgroup, uid, change.container)

    def _record_event(
        self, pod: LivePod, reason: str, verb: str, changes: list[QuotaChange]
    ) -> None:
        if what := " and ".join(dict.fromkeys(describe_target(each.container) for each in changes)):
            self._events.note(self._node, reason, f"{pod.title}: {verb} the CFS quota of {what}.")
