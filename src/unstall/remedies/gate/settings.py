"""What an operator may set. Times are in seconds."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from unstall.model.remedies import EXHAUSTED_TAINT, START_TAINT

SOURCES = ("auto", "aws", "host-local", "unstall", "none")
LEASES_DIR = "/var/lib/cni/networks"  # host-local's default dataDir
HEARTBEAT = 30.0  # between the writes by which an agent stands by "Exhausted"


@dataclass(frozen=True, kw_only=True)
class GateAgentSettings:
    """The agent's flags for the gate."""

    taint: str = START_TAINT
    source: str = "auto"
    networks: tuple[tuple[str, str], ...] = ()  # further ones, by namespace and name
    min_free: int = 1
    max_hold: float = 300  # with a source that cannot be read, or that has some but too few
    condition_only: bool = False
    retaint: bool = False
    retaint_after: float = 30  # without a free address. ipamd needs time to attach an ENI
    min_open: float = 60  # before a gate that has opened may close again
    host_root: Path = Path("/")
    cni_dir: str = "/etc/cni/net.d"
    expects_config: bool = False  # be unready while `cni_dir` cannot be the runtime's
    aws_url: str = "http://127.0.0.1:61679"
    aws_cooldown: float = 30

    def on_host(self, path: str) -> Path:
        """Return where this process finds a path of the host."""
        return self.host_root / path.lstrip("/")


class TaintCap(NamedTuple):
    """The most nodes that may carry the second taint, as a count or a share."""

    amount: int
    is_percent: bool = False

    def resolve(self, nodes: int) -> int:
        """Return the count for so many nodes. A share is rounded down, but not to nothing."""
        if self.is_percent and self.amount:
            return max(nodes * self.amount // 100, 1)
        return self.amount

    def __str__(self) -> str:
        return f"{self.amount}%" if self.is_percent else str(self.amount)


_A_TENTH = TaintCap(10, is_percent=True)


@dataclass(frozen=True, kw_only=True)
class GateControllerSettings:
    """The controller's --gate-* flags."""

    taint: str = EXHAUSTED_TAINT
    cap: TaintCap = _A_TENTH
    silence: float = 4 * HEARTBEAT  # after which an agent's word no longer counts
