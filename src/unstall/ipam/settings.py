"""The settings that an operator can tune, and the clock that IPAM runs on."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

BootClock = Callable[[], float]


@dataclass(frozen=True, kw_only=True)
class IpamSettings:
    """The agent's `--ipam-*` flags. Counts are for each range on each node; times are seconds."""

    warm_target: int = 2  # idle addresses to keep
    minimum_target: int = 10  # addresses to hold, idle or not
    cooldown: float = 30  # before a released address is used again
    valid_for: float = 300  # after the last confirmation, warm ADDs go on for this long
    leak_grace: float = 300  # an attachment whose pod is gone is kept for this long
    patience: float = 4  # an ADD waits this long for other nodes to hand addresses back
    # After an outage no new address is claimed for this long, since etcd may have been restored
    # and other agents need time to write their grants again.
    settle: float = 10
    report_every: float = 30  # at most, and only after a change
    forget_after: float = 600  # a range that has no pod here is not kept warm for longer
    cni_bin_dir: Path = Path("/opt/cni/bin")  # by its path on the node


def uptime() -> float:
    """Return the seconds since boot, suspension included. Never jumps; all processes agree."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
