"""How the kubelet and the runtimes name a pod's cgroups, and the CFS quota that they give one."""

import re

CpuSet = frozenset[int]

_LEAST_QUOTA = 1000  # microseconds
_MOST_CPUS = 8192  # that Linux can be built for
# systemd spells a slice's parents into its name, and so has underscores for a UID's dashes.
_GUARANTEED = re.compile(r"(?:.+-)?kubepods\.slice|kubepods")
_POD = re.compile(r"(?:.+-)?kubepods-pod([0-9a-f_]{32,36})\.slice|pod([0-9a-f-]{32,36})")
_CONTAINER = re.compile(r"(?:cri-containerd-|crio-|docker-)?([0-9a-f]{64})(?:\.scope)?")
_CPU_RANGE = re.compile(r"([0-9]{1,4})(?:-([0-9]{1,4}))?")


def is_kubepods(name: str) -> bool:
    """Whether this cgroup is the parent of Guaranteed pods'. Other classes lie a level deeper."""
    return bool(_GUARANTEED.fullmatch(name))


def pod_uid(name: str) -> str:
    """Return the UID in the name of a pod's cgroup, or ""."""
    found = _POD.fullmatch(name)
    return (found[1] or found[2]).replace("_", "-") if found else ""


def container_id(name: str) -> str:
    """Return the ID in the name of a container's or a sandbox's cgroup, or ""."""
    found = _CONTAINER.fullmatch(name)
    return found[1] if found else ""


def is_conmon(name: str) -> bool:
    """Whether this is the cgroup of CRI-O's conmon, which runs beside a container with no quota."""
    return name.startswith(("crio-conmon-", "conmon"))


def parse_cpus(text: str) -> CpuSet:
    """Parse a list such as "0,4-7". Raises ValueError."""
    cpus: set[int] = set()
    for part in text.strip().split(",") if text.strip() else ():
        found = _CPU_RANGE.fullmatch(part)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (1, 0)
        if not first <= last < _MOST_CPUS:
            raise ValueError(f"not a list of CPUs: {text[:40]!r}")
        cpus.update(range(first, last + 1))
    return frozenset(cpus)


def quota(millicores: int, period: int) -> int:
    """Return the quota that the kubelet writes for a limit. Both times are in microseconds."""
    return max(millicores * period // 1000, _LEAST_QUOTA)


def quota_matches_limit(found: int, millicores: int, period: int) -> bool:
    """Whether a quota is this limit's. Through systemd it may be rounded up to a whole percent."""
    return 0 <= found - quota(millicores, period) <= period // 100
