"""Which of a pod's quotas to lift, and which to put back.

A container loses its quota only while its cpuset confines it to as many CPUs as its limit, and its
pod only while every other container has a quota. So none gets more CPU than its limit.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from unstall.model.meta import Record
from unstall.remedies.cpu.pods import LivePod
from unstall.remedies.cpu.state import CpuAssignment
from unstall.systems import cgroups
from unstall.systems.cgroups import CpuSet

WHOLE_POD = ""  # in place of a container's name


class Cgroup(Record):
    """One cgroup and its CFS bandwidth, in microseconds."""

    path: str  # within the hierarchy
    inode: int  # tells it from an earlier cgroup of the same path
    quota: int | None
    period: int


class ContainerCgroup(Record):
    """A cgroup in a pod's: that of a container, or of the sandbox."""

    id: str
    levels: tuple[Cgroup, ...]  # its own, and the one that crun makes inside that
    cpus: CpuSet
    is_populated: bool

    @property
    def has_quota(self) -> bool:
        """Whether any of its levels has a CFS quota."""
        return any(level.quota is not None for level in self.levels)


class PodCgroups(Record):
    """A pod's cgroup, and those inside it."""

    cgroup: Cgroup
    members: tuple[ContainerCgroup, ...]

    def cgroups(self) -> list[Cgroup]:
        """Return them all, the pod's first."""
        return [self.cgroup, *(level for member in self.members for level in member.levels)]


class QuotaChange(Record):
    """One write to a cgroup's quota."""

    cgroup: Cgroup
    container: str
    quota: int | None  # None lifts it


@dataclass
class QuotaDecision:
    """What to do about one pod, and what stands in the way."""

    changes: list[QuotaChange] = field(default_factory=list)  # containers first
    obstacles: list[str] = field(default_factory=list)
    exclusive: list[ContainerCgroup] = field(default_factory=list)
    awaits_container: bool = False  # a container with CPUs of its own has yet to start


def exclusive_containers(pod: LivePod, assigned: CpuAssignment) -> CpuAssignment:
    """Return the containers that are to run on their own CPUs, less the finished ones."""
    limits = pod.limits() if pod.may_be_lifted else {}
    return {
        name: cpus
        for name, cpus in assigned.items()
        if limits.get(name) == 1000 * len(cpus) and not pod.has_finished(name)
    }


def decide(
    pod: LivePod, assigned: CpuAssignment, tree: PodCgroups, ours: Mapping[str, str]
) -> QuotaDecision:
    """Return the changes that a pod's quotas need.

    `ours` maps each path whose quota we lifted to its container. No other is given a quota.
    """
    wanted, names = exclusive_containers(pod, assigned), pod.container_names()
    outcome = QuotaDecision()
    others = []
    # An empty cgroup is being made or removed, or its container runs inside a sandbox's process.
    for member in (each for each in tree.members if each.is_populated):
        if name := _exclusive_container_name(member, wanted, names):
            outcome.exclusive.append(member)
            for level in member.levels:
                _lift(outcome, level, name, 1000 * len(member.cpus))
        else:
            others.append(member)
            outcome.changes += _restore_container(pod, member, ours)
    outcome.awaits_container = not {each.cpus for each in outcome.exclusive}.issuperset(
        wanted.values()
    )

    regained = {change.cgroup for change in outcome.changes}
    unbounded = [each for each in others if not each.has_quota and regained.isdisjoint(each.levels)]
    # Without a container to run, as when a Job ends, putting the quota back would be mere noise.
    runs_only_shared = not wanted and len(others) > len(unbounded)
    if not pod.may_be_lifted or runs_only_shared or any(each.id in names for each in unbounded):
        outcome.changes += _restore_pod(pod, tree, ours)
    elif outcome.exclusive and not pod.has_overhead:
        if len(unbounded) <= 1:  # the sandbox
            _lift(outcome, tree.cgroup, WHOLE_POD, pod.total_limit())
        elif tree.cgroup.quota is not None:
            outcome.obstacles.append("an unknown cgroup in the pod has no quota of its own")
    return outcome


def restore_all(pod: LivePod, tree: PodCgroups, ours: Mapping[str, str]) -> list[QuotaChange]:
    """Return the changes that put back every quota that we lifted from a pod."""
    containers = [each for member in tree.members for each in _restore_container(pod, member, ours)]
    return containers + _restore_pod(pod, tree, ours)


def _exclusive_container_name(
    member: ContainerCgroup, wanted: CpuAssignment, names: Mapping[str, str]
) -> str:
    """Return the container that a cgroup's cpuset shows it to be, even before its ID is known.

    An init container hands its CPUs on, so two may fit. Their limits are then the same.
    """
    fitting = [name for name, cpus in wanted.items() if member.id and cpus == member.cpus]
    return next((name for name in fitting if names.get(member.id, name) == name), "")


def _lift(outcome: QuotaDecision, cgroup: Cgroup, container: str, millicores: int) -> None:
    if cgroup.quota is None:
        return
    if cgroups.quota_matches_limit(cgroup.quota, millicores, cgroup.period):
        outcome.changes.append(QuotaChange(cgroup, container, None))
    else:
        outcome.obstacles.append(
            f"{describe_target(container)} has a quota that is not its limit's"
        )


def _restore_container(
    pod: LivePod, member: ContainerCgroup, ours: Mapping[str, str]
) -> list[QuotaChange]:
    return [
        _restore(level, ours[level.path], limit)
        for level in member.levels
        if level.quota is None and (limit := pod.limits().get(ours.get(level.path, WHOLE_POD)))
    ]


def _restore_pod(pod: LivePod, tree: PodCgroups, ours: Mapping[str, str]) -> list[QuotaChange]:
    is_lifted = tree.cgroup.quota is None and tree.cgroup.path in ours
    return [_restore(tree.cgroup, WHOLE_POD, pod.total_limit())] if is_lifted else []


def _restore(cgroup: Cgroup, container: str, millicores: int) -> QuotaChange:
    return QuotaChange(cgroup, container, cgroups.quota(millicores, cgroup.period))


def describe_target(container: str) -> str:
    """Name a container, or the whole pod, for a message."""
    return f"container {container}" if container else "the pod's cgroup"
