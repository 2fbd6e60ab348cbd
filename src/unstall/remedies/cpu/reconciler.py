"""Keeps a node's quotas as decided, and examines only the pods that may have changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from unstall.model.errors import InputError
from unstall.remedies.cpu import decision
from unstall.remedies.cpu.cgroupfs import CgroupFs, QuotaWatcher
from unstall.remedies.cpu.checkpoint import QuotaCheckpoint
from unstall.remedies.cpu.decision import PodCgroups, QuotaDecision
from unstall.remedies.cpu.pods import LivePod
from unstall.remedies.cpu.settings import CpuAgentSettings
from unstall.remedies.cpu.state import CpuAssignment, RelayedState, StateFile
from unstall.remedies.cpu.writer import QuotaWriter

# A runtime sets a container up in steps. So a pod is examined until it has been still for so many
# seconds, and only then is an obstacle believed.
SETTLE = 2.0
# A runtime puts a quota back on a container's own cgroup, and systemd's reload on the pod's too, so
# each pass reads both. crun's inner cgroup is read once in so many seconds.
SWEEP = 5.0


@dataclass
class _TrackedPod:
    """One pod, as it was last examined."""

    pod: LivePod | None
    assigned: CpuAssignment
    trees: list[PodCgroups] = field(default_factory=list)
    changed_at: float | None = None
    is_watched: bool = False  # its watched files cover all that matters
    is_dirty: bool = True
    obstacles: list[str] = field(default_factory=list)


class QuotaReconciler:
    """Tracks the pods that have exclusive CPUs or a lifted quota."""

    def __init__(
        self, settings: CpuAgentSettings, checkpoint: QuotaCheckpoint, writer: QuotaWriter
    ) -> None:
        self._settings, self._checkpoint, self._writer = settings, checkpoint, writer
        relay = settings.state_socket
        self._state = RelayedState(relay) if relay else StateFile(settings.kubelet_dir)
        self._quick, self._slow = QuotaWatcher(), QuotaWatcher()
        self._tree: CgroupFs | None = None
        self._tracked: dict[str, _TrackedPod] = {}
        self._pods: Mapping[str, LivePod] | None = None
        self._assigned: Mapping[str, CpuAssignment] | None = None
        self._sweep_at = self._recheck_at = float("-inf")

    def reconcile(self, pods: Mapping[str, LivePod], now: float) -> None:
        """Examine and correct each pod that may have changed. Unreadable input raises InputError.

        `pods` must be the very same object until one of them changes.
        """
        assigned = self._state.read()
        if now >= self._recheck_at:
            self._recheck_at = now + self._settings.recheck_every
            self._tree = self._pods = None
            for tracked in self._tracked.values():
                tracked.is_dirty = True
        if pods is not self._pods or assigned is not self._assigned:
            self._update_tracked(pods, assigned)
        for uid in self._changed(now):
            self._tracked[uid].changed_at, self._tracked[uid].is_dirty = None, True
        if dirty := [uid for uid, tracked in self._tracked.items() if tracked.is_dirty]:
            tree = self._tree = self._tree or CgroupFs(self._settings.cgroup_root)
            paths = tree.pods()
            for uid in dirty:
                self._examine(uid, tree, paths.get(uid, []), now)

    def obstacles(self) -> list[str]:
        """Return why some quotas cannot be changed just now."""
        return sorted(each for tracked in self._tracked.values() for each in tracked.obstacles)

    def close(self) -> None:
        """Close its quota watchers."""
        self._quick.close()
        self._slow.close()

    def _changed(self, now: float) -> set[str]:
        if now < self._sweep_at:
            return self._quick.changed()
        self._sweep_at = now + SWEEP
        return self._quick.changed() | self._slow.changed()

    def _watch(
        self, uid: str, tree: CgroupFs, trees: list[PodCgroups], outcome: QuotaDecision
    ) -> bool:
        own = [member.levels[0] for member in outcome.exclusive]
        inner = [level for member in outcome.exclusive for level in member.levels[1:]]
        own += [each.cgroup for each in trees]
        is_watched = self._quick.watch(uid, map(tree.quota_file, own))
        return self._slow.watch(uid, map(tree.quota_file, inner)) and is_watched

    def _update_tracked(
        self, pods: Mapping[str, LivePod], assigned: Mapping[str, CpuAssignment]
    ) -> None:
        self._pods, self._assigned = pods, assigned
        concerned = (assigned.keys() & pods.keys()) | self._checkpoint.pods()
        for uid in self._tracked.keys() - concerned:
            del self._tracked[uid]
            self._quick.unwatch(uid)
            self._slow.unwatch(uid)
            self._writer.forget(uid)
        for uid in concerned:
            pod, cpus = pods.get(uid), assigned.get(uid, {})
            tracked = self._tracked.setdefault(uid, _TrackedPod(pod, cpus))
            if (tracked.pod, tracked.assigned) != (pod, cpus):
                tracked.pod, tracked.assigned = pod, cpus
                tracked.changed_at, tracked.is_dirty = None, True

    def _examine(self, uid: str, tree: CgroupFs, paths: list[str], now: float) -> None:
        tracked = self._tracked[uid]
        try:
            trees = [found for path in paths if (found := tree.read(path))]
            outcome = self._apply(uid, tracked, tree, trees)
        except InputError as error:  # one pod's error must not hold up the others
            trees, outcome = [], QuotaDecision(obstacles=[str(error)])
        if tracked.changed_at is None or trees != tracked.trees:
            tracked.trees, tracked.changed_at = trees, now
            tracked.is_watched = self._watch(uid, tree, trees, outcome)
        is_settled = now - tracked.changed_at >= SETTLE
        tracked.is_dirty = outcome.awaits_container or not is_settled or not tracked.is_watched
        if is_settled or not outcome.obstacles:
            title = tracked.pod.title if tracked.pod else uid
            tracked.obstacles = [f"{title}: {each}" for each in outcome.obstacles]

    def _apply(
        self, uid: str, tracked: _TrackedPod, tree: CgroupFs, trees: list[PodCgroups]
    ) -> QuotaDecision:
        ours = self._checkpoint.lifted_containers(
            cgroup for each in trees for cgroup in each.cgroups()
        )
        self._checkpoint.forget(lambda path, entry: entry.pod == uid and path not in ours)
        if tracked.pod is None:  # its cgroup is about to go, or a static pod lacks its mirror
            return QuotaDecision()
        if not trees:
            return self._without_cgroup(tracked.pod, tracked.assigned)
        in_use = max(trees, key=lambda each: sum(member.is_populated for member in each.members))
        outcome = decision.decide(tracked.pod, tracked.assigned, in_use, ours)
        outcome.obstacles += self._writer.apply(
            uid, tracked.pod, outcome.changes, tree, self._checkpoint
        )
        return outcome

    @staticmethod
    def _without_cgroup(pod: LivePod, assigned: CpuAssignment) -> QuotaDecision:
        awaits_container = bool(decision.exclusive_containers(pod, assigned))
        is_lost = awaits_container and pod.is_running
        return QuotaDecision(
            awaits_container=awaits_container,
            obstacles=["its cgroup cannot be found"] if is_lost else [],
        )
