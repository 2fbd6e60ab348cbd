"""Parses a kubelet's endpoints and state files. Unfamiliar text raises ValueError."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from unstall.model.meta import Record
from unstall.model.node import DraStacks, KubeletConfig, Node, Throttling

# With debug=2 each goroutine has its own header. With debug=1 equal stacks share one, with a count.
_STACK_HEADER = r"goroutine \d{1,20} [^\n\[]{0,80}\[|^[ \t]{0,8}(\d{1,9}) @ 0x"
_DRA_CALLS = ("NodePrepareResources", "NodeUnprepareResources")

_PERIODS = "container_cpu_cfs_periods_total"
_THROTTLED = "container_cpu_cfs_throttled_periods_total"
# These come after the CFS series. With both there, no cut or grep explains the others' absence.
_LATER_SERIES = ("container_cpu_usage_seconds_total", "container_spec_cpu_period")
_CFS_SAMPLE = rf"(?m)^({_PERIODS}|{_THROTTLED})\{{(.*)\}} +(\d[\d.]{{0,24}}(?:e\+\d\d)?)(?!\S)"
_LABEL = r'(?:^|,) ?(\w+)="([^"]*)"'
_POD_CGROUP = r"pod[0-9a-f_-]{32,36}(?:\.slice)?$"


class _Configz(Record):
    kubeletconfig: KubeletConfig


class _CpuManagerState(Record):
    policy_name: str
    default_cpu_set: str
    # Version 1 maps a container ID straight to its CPUs, and so names no pod.
    entries: dict[str, dict[str, str] | str] | None = None


class CpuCheckpoint(NamedTuple):
    """The CPU manager's state. `entries` maps a pod's UID, then a container's name, to its CPUs."""

    policy: str
    shared: str  # the CPUs of every container that has no entry
    entries: dict[str, dict[str, str]]


def config_key(node: Node) -> tuple[object, ...]:
    """Return a key that is equal for nodes whose kubelets are probably configured alike."""
    status = node.status
    return (
        status.node_info.kubelet_version,
        node.metadata.labels.get("node.kubernetes.io/instance-type"),
        status.capacity.get("cpu"),
        status.capacity.get("pods"),
        status.allocatable.get("cpu"),  # the static CPU policy needs a reservation
    )


def parse_goroutines(text: str) -> DraStacks:
    """Count the stacks of the DRA idle deadlock in `/debug/pprof/goroutine`."""
    stacks = list(_stacks(text))
    if not stacks:
        raise ValueError("not a goroutine dump")
    waiting = [(count, stack) for count, stack in stacks if "ExitIdleMode" in stack]
    return DraStacks(
        deadlocked_connections=sum(
            count for count, stack in waiting if "monitoredPlugin).HandleConn" in stack
        ),
        blocked_calls=sum(
            count
            for count, stack in waiting
            if "OnCallBegin" in stack and any(call in stack for call in _DRA_CALLS)
        ),
    )


def _stacks(text: str) -> Iterator[tuple[int, str]]:
    parts = re.split(_STACK_HEADER, text, flags=re.MULTILINE)
    for count, stack in zip(parts[1::2], parts[2::2], strict=True):
        yield int(count or 1), stack


def parse_configz(text: str) -> KubeletConfig:
    """Parse the running configuration in `/configz`."""
    try:
        return msgspec.json.decode(text, type=_Configz).kubeletconfig
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"not a kubelet's /configz: {error}") from error


def parse_cpu_checkpoint(text: str) -> CpuCheckpoint:
    """Parse `cpu_manager_state`. Versions 3 and 4 keep the fields of version 2."""
    try:
        found = msgspec.json.decode(text, type=_CpuManagerState)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"not a cpu_manager_state: {error}") from error
    entries = found.entries or {}
    by_pod = {uid: cpus for uid, cpus in entries.items() if isinstance(cpus, dict)}
    if len(by_pod) < len(entries):
        raise ValueError("a version 1 cpu_manager_state, which names no pods")
    return CpuCheckpoint(found.policy_name, found.default_cpu_set, by_pod)


def parse_cadvisor(text: str) -> tuple[Throttling, ...]:
    """Parse the CFS counters in `/metrics/cadvisor`. A cgroup without a quota has none."""
    counters: dict[str, dict[str, int]] = defaultdict(dict)
    for metric, labels, value in re.findall(_CFS_SAMPLE, text):
        counters[labels][metric] = int(float(value))
    whole = {labels: pair for labels, pair in counters.items() if len(pair) == 2}
    if counters and not whole:
        raise ValueError(f"throttling takes both {_PERIODS} and {_THROTTLED}")
    if not counters and not all(series in text for series in _LATER_SERIES):
        raise ValueError("not cAdvisor's CPU metrics")
    latest = {
        owner: Throttling(*owner, pair[_PERIODS], pair[_THROTTLED])
        for labels, pair in whole.items()
        if (owner := _cgroup_owner(dict(re.findall(_LABEL, labels))))
    }
    return tuple(latest.values())


def _cgroup_owner(labels: dict[str, str]) -> tuple[str, str, str] | None:
    """Return namespace, pod and container, or None for the cgroup of a sandbox or of the system."""
    pod = labels.get("pod") or labels.get("pod_name", "")
    container = labels.get("container") or labels.get("container_name", "")
    if not pod or container == "POD":
        return None
    # The pause container and CRI-O's conmon have no container label either.
    if not container and "id" in labels and not re.search(_POD_CGROUP, labels["id"]):
        return None
    return labels.get("namespace", ""), pod, container
