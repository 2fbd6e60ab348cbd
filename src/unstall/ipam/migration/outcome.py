"""What a migration is asked to do, and what came of it."""

from enum import StrEnum
from typing import Literal

from unstall.model.meta import Record

# The kubelet gives a sandbox four minutes, and an ADD of Whereabouts gives itself two.
QUIET_PERIOD = 360


class Action(StrEnum):
    """Which part of a migration to carry out."""

    SWITCH = "switch"
    FINISH = "finish"
    REVERSE = "reverse"


class MigrationRequest(Record, kw_only=True):
    """The arguments of `unstall ipam migrate`."""

    networks: tuple[str, ...]  # "namespace/name"
    action: Action = Action.SWITCH
    dry_run: bool = False
    node_selector: str = ""  # the nodes that could run the networks' pods
    pool_namespace: str = ""  # where Whereabouts keeps its pools
    quiet_period: float = QUIET_PERIOD


class MigrationStep(Record):
    """One write or wait of a migration."""

    name: Literal["open", "wait", "mark", "switch", "import", "retire", "seal", "unseal"]
    detail: str


class Obstacle(Record, order=True):
    """A reason to refuse a migration, with its fix."""

    cause: Literal[
        "not-installed",
        "no-agent",
        "no-plugin",
        "grants-lost",
        "unreadable",
        "cni-version",
        "node-slices",
        "uncovered-pool",
        "offset",
        "unknown-namespace",
        "duplicate",
        "still-whereabouts",
        "stale-manifest",
        "no-policy",
        "orphans",
        "changed",
    ]
    detail: str
    fix: str


class RefusedError(Exception):
    """Going on would not be safe. What has been done so far is safe to leave."""

    def __init__(self, *obstacles: Obstacle) -> None:
        self.obstacles = obstacles


class MigrationResult(Record, kw_only=True, omit_defaults=False):
    """The answer of `unstall ipam migrate`."""

    schema_version: int = 1
    action: Action
    dry_run: bool
    networks: tuple[str, ...]
    steps: tuple[MigrationStep, ...]  # taken, or in a dry run, due
    obstacles: tuple[Obstacle, ...]
    warnings: tuple[str, ...]
