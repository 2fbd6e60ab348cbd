"""The entry point of `unstall ipam migrate`."""

import time
from collections.abc import Callable

from unstall.ipam.migration.finish import finish
from unstall.ipam.migration.outcome import (
    Action,
    MigrationRequest,
    MigrationResult,
    MigrationStep,
    Obstacle,
    RefusedError,
)
from unstall.ipam.migration.run import MigrationRun
from unstall.ipam.migration.switch import switch
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient


def migrate(
    connection: Connection, request: MigrationRequest, announce: Callable[[MigrationStep], None]
) -> MigrationResult:
    """Connect to the cluster and run a migration. `announce` is called as each step begins."""
    with Client(connection) as client:
        return run_migration(MigrationRun(TypedClient(client), request, time.sleep, announce))


def run_migration(run: MigrationRun) -> MigrationResult:
    """Run the requested action, and return its steps and whatever stopped it."""
    request = run.request
    obstacles: tuple[Obstacle, ...] = ()
    try:
        (finish if request.action is Action.FINISH else switch)(run)
    except RefusedError as refusal:
        obstacles = refusal.obstacles
    return MigrationResult(
        action=request.action,
        dry_run=request.dry_run,
        networks=request.networks,
        steps=tuple(run.steps),
        obstacles=obstacles,
        warnings=tuple(dict.fromkeys(run.warnings)),
    )
