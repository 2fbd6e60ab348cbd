"""Keeps a node's quotas as decided, and examines only the pods that may have changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from unstall.model.errors import InputError
from unstall.remedies.cpu import decision
from unstall.remedies.cpu.cgroupfs import CgroupFs
from unstall.remedies.cpu.checkpoint import QuotaCheckpoint
from unstall.remedies.cpu.decision import PodTree, QuotaDecision
from unstall.remedies.cpu.pods import LivePod
from unstall.remedies.cpu.quota_watch import QuotaWatcher
from unstall.remedies.cpu.settings import CpuAgentSettings
from unstall.remedies.cpu.state import Assigned, RelayedState, StateFile
from unstall.remedies.cpu.writer import QuotaWriter

# A runtime sets a container up in steps. So a pod is examined until it has been still for so many
# seconds, and only then is an obstacle believed.
SETTLE = 2.0
# A runtime puts a quota back on a container's own cgroup, and systemd's reload on the pod's too, so
# each turn reads both. crun's inner cgroup is read once in so many seconds.
SWEEP = 5.0


@dataclass
class _Case:
    """One pod, as it was last examined."""

    pod: LivePod | None
    assigned: Assigned
    trees: list[PodTree] = field(default_factory=list)
    changed_at: float | None = None
    is_watched: bool = False  # its tripwires cover all that matters
    is_restless: bool = True
    obstacles: list[str] = field(default_factory=list)


class QuotaReconciler:
    def __init__(
        self, settings: CpuAgentSettings, ledger: QuotaCheckpoint, writer: QuotaWriter
    ) -> None:
        self._settings, self._ledger, self._writer = settings, ledger, writer
        relay = settings.state_socket
        self._state = RelayedState(relay) if relay else StateFile(settings.kubelet_dir)
        self._quick, self._slow = QuotaWatcher(), QuotaWatcher()
        self._tree: CgroupFs | None = None
        self._cases: dict[str, _Case] = {}
        self._pods: Mapping[str, LivePod] | None = None
        self._assigned: Mapping[str, Assigned] | None = None
        self._sweep_at = self._recheck_at = float("-inf")

    def turn(self, pods: Mapping[str, LivePod], now: float) -> None:
        """`pods` is the very same object until one changes. Unreadable input raises InputError."""
        assigned = self._state.read()
        if now >= self._recheck_at:
            self._recheck_at = now + self._settings.recheck_every
            self._tree = self._pods = None
            for case in self._cases.values():
                case.is_restless = True
        if pods is not self._pods or assigned is not self._assigned:
            self._update_cases(pods, assigned)
        for uid in self._tripped(now):
            self._cases[uid].changed_at, self._cases[uid].is_restless = None, True
        if restless := [uid for uid, case in self._cases.items() if case.is_restless]:
            tree = self._tree = self._tree or CgroupFs(self._settings.cgroup_root)
            paths = tree.pods()
            for uid in restless:
                self._examine(uid, tree, paths.get(uid, []), now)

    def obstacles(self) -> list[str]:
        return sorted(each for case in self._cases.values() for each in case.obstacles)

    def close(self) -> None:
        self._quick.close()
        self._slow.close()

    def _tripped(self, now: float) -> set[str]:
        if now < self._sweep_at:
            return self._quick.tripped()
        self._sweep_at = now + SWEEP
        return self._quick.tripped() | self._slow.tripped()

    def _arm(self, uid: str, tree: CgroupFs, trees: list[PodTree], verdict: QuotaDecision) -> bool:
        own = [member.levels[0] for member in verdict.exclusive]
        inner = [level for member in verdict.exclusive for level in member.levels[1:]]
        own += [each.cgroup for each in trees]
        is_armed = self._quick.arm(uid, map(tree.quota_file, own))
        return self._slow.arm(uid, map(tree.quota_file, inner)) and is_armed

    def _update_cases(self, pods: Mapping[str, LivePod], assigned: Mapping[str, Assigned]) -> None:
        self._pods, self._assigned = pods, assigned
        concerned = (assigned.keys() & pods.keys()) | self._ledger.pods()
        for uid in self._cases.keys() - concerned:
            del self._cases[uid]
            self._quick.disarm(uid)
            self._slow.disarm(uid)
            self._writer.forget(uid)
        for uid in concerned:
            pod, cpus = pods.get(uid), assigned.get(uid, {})
            case = self._cases.setdefault(uid, _Case(pod, cpus))
            if (case.pod, case.assigned) != (pod, cpus):
                case.pod, case.assigned, case.changed_at, case.is_restless = pod, cpus, None, True

    def _examine(self, uid: str, tree: CgroupFs, paths: list[str], now: float) -> None:
        case = self._cases[uid]
        try:
            trees = [found for path in paths if (found := tree.read(path))]
            verdict = self._act(uid, case, tree, trees)
        except InputError as error:  # one pod's trouble must not hold up the others
            trees, verdict = [], QuotaDecision(obstacles=[str(error)])
        if case.changed_at is None or trees != case.trees:
            case.trees, case.changed_at = trees, now
            case.is_watched = self._arm(uid, tree, trees, verdict)
        is_settled = now - case.changed_at >= SETTLE
        case.is_restless = verdict.awaits or not is_settled or not case.is_watched
        if is_settled or not verdict.obstacles:
            title = case.pod.title if case.pod else uid
            case.obstacles = [f"{title}: {each}" for each in verdict.obstacles]

    def _act(self, uid: str, case: _Case, tree: CgroupFs, trees: list[PodTree]) -> QuotaDecision:
        ours = self._ledger.among(cgroup for each in trees for cgroup in each.cgroups())
        self._ledger.forget(lambda path, entry: entry.pod == uid and path not in ours)
        if case.pod is None:  # its cgroup is about to go, or a static pod lacks its mirror
            return QuotaDecision()
        if not trees:
            return self._without_cgroup(case.pod, case.assigned)
        in_use = max(trees, key=lambda each: sum(member.is_populated for member in each.members))
        verdict = decision.decide(case.pod, case.assigned, in_use, ours)
        verdict.obstacles += self._writer.apply(uid, case.pod, verdict.changes, tree, self._ledger)
        return verdict

    @staticmethod
    def _without_cgroup(pod: LivePod, assigned: Assigned) -> QuotaDecision:
        awaits = bool(decision.due(pod, assigned))
        is_lost = awaits and pod.is_running
        return QuotaDecision(
            awaits=awaits, obstacles=["its cgroup cannot be found"] if is_lost else []
        )
