"""What an operator may set."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class CpuAgentSettings:
    """The agent's --cpu-* flags."""

    kubelet_dir: Path = Path("/var/lib/kubelet")
    state_socket: Path | None = None  # of the relay, in place of `kubelet_dir`
    cgroup_root: Path = Path("/sys/fs/cgroup")
    recheck_every: float = 120.0  # seconds
