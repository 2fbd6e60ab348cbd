"""What an operator may set."""

from dataclasses import dataclass

from unstall.model.remedies import DEADLOCK_TAINT


@dataclass(frozen=True, kw_only=True)
class DraAgentSettings:
    """The agent's --dra-* flags. Times are in seconds."""

    restart_command: tuple[str, ...] = ()  # without one, the agent does nothing
    restart_timeout: float = 60
    restart_spacing: float = 3600  # the least time between two restarts of this kubelet


@dataclass(frozen=True, kw_only=True)
class DraControllerSettings:
    """The controller's --dra-* flags. Times are in seconds."""

    node_selector: str = ""  # as in kubectl's -l
    canaries: bool = True
    namespace: str = "unstall-dra"
    image: str = "busybox:1.37"
    interval: float = 600  # which leaves twenty minutes for retries
    canary_timeout: float = 120
    max_canaries: int = 20
    drivers: tuple[str, ...] = ()  # only these, in place of those that are known to be safe
    extra_drivers: tuple[str, ...] = ()  # these too
    skip_drivers: tuple[str, ...] = ()

    detect: bool = False
    detect_interval: float = 60
    max_tainted: int = 0
    taint_key: str = DEADLOCK_TAINT
    restarts: bool = False
