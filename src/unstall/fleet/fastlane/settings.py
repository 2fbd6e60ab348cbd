"""The fast lane's settings, kept apart so that parsing flags imports nothing heavy."""

from dataclasses import dataclass

LONGEST_SETTLE = 30  # seconds


@dataclass(frozen=True, kw_only=True)
class FastLaneSettings:
    """What an operator may set."""

    write: bool = False  # otherwise it shadows
    fleet_namespace: str = "cattle-fleet-system"  # of the Deployment that gives Fleet's version
    version: str = ""  # for an image that does not tell it
    # Seconds for Fleet's cache to learn of a change. Until it has, Fleet deletes what we write.
    settle: float = 0.25
    follow_for: float = 6 * 3600  # 150,000 BundleDeployments keep 0.10.6 busy for two hours
