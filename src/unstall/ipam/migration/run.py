"""What a switch, a reversal and a finish share: reading, refusing, and taking a step."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from unstall.ipam.migration import preflight, usage
from unstall.ipam.migration.definitions import SHARED, EditableDefinition, MigratedNetwork
from unstall.ipam.migration.outcome import (
    Action,
    MigrationRequest,
    MigrationStep,
    Obstacle,
    RefusedError,
)
from unstall.ipam.migration.pools import PoolWriter, changed_meanwhile
from unstall.ipam.migration.state import (
    DEFINITIONS,
    AffectedPool,
    MigrationState,
    read_migration_state,
    subnets_of,
)
from unstall.ipam.store.whereabouts_sync import POOL_CACHE_SECONDS, EditableIPPool
from unstall.kube.errors import ApiError, ConflictError
from unstall.kube.typed_client import TypedClient
from unstall.model.phrasing import span_of

ObstacleCheck = Callable[[MigrationState], Iterable[Obstacle]]

# A claim or a DEL that is under way looks like a duplicate for a moment.
CHECKS, CHECK_PAUSE = 5, 2.0
_MARGIN = 1.1  # for clocks that run at different rates


@dataclass
class MigrationRun:
    """One execution of `unstall ipam migrate`, with the steps and warnings so far."""

    objects: TypedClient
    request: MigrationRequest
    sleep: Callable[[float], None]
    announce: Callable[[MigrationStep], None]  # before the step is taken
    steps: list[MigrationStep] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.pools = PoolWriter(self.objects)

    def do(self, step: MigrationStep, action: Callable[[], object]) -> None:
        """Take a step. Every write and long wait goes through here, so a dry run makes none."""
        if not self.request.dry_run:
            self.announce(step)
            action()
        self.steps.append(step)

    def read_checked(self, check: ObstacleCheck) -> MigrationState:
        """Read the cluster. Raises RefusedError for an obstacle, or a duplicate that lasts."""
        lasting: set[Obstacle] | None = None
        for _ in range(CHECKS):
            if lasting:
                self.sleep(CHECK_PAUSE)
            state = read_migration_state(self.objects, self.request.networks)
            found, duplicates = (
                [*preflight.sharing_obstacles(state), *check(state)],
                usage.duplicates(state),
            )
            if found:
                raise RefusedError(*dict.fromkeys(found))
            lasting = set(duplicates) if lasting is None else lasting.intersection(duplicates)
            if not lasting:
                return state
        assert lasting
        if self.request.action is not Action.REVERSE:
            raise RefusedError(*sorted(lasting))
        # They may be the very reason for going back.
        self.warnings += [each.detail for each in sorted(lasting)]
        return state

    def recheck(self, first: MigrationState, check: ObstacleCheck) -> MigrationState:
        """Read it again after a wait, which counts only if no network concerned was edited."""
        if self.request.dry_run:
            return first
        state = self.read_checked(check)
        if edited := sorted(name for name, _ in _revisions(first) ^ _revisions(state)):
            raise changed_meanwhile(f"{edited[0]} was edited")
        return state

    def open(self, state: MigrationState, affected: Sequence[AffectedPool]) -> None:
        """Have agents use the pools. A retired one lacks marks, so it is sealed first."""
        exposed = [each for each in affected if each.pool.is_retired and not each.pool.is_sealed]
        for _, pool in exposed:
            self.seal(pool)
        # Whereabouts overlooks a refused write to a pool, if its reservation is then admitted.
        if state.whereabouts_ranges([subnet for subnet, _ in exposed]):
            self.wait("until the ADDs that came before the seal have ended")
        for _, pool in affected:
            self.do(
                MigrationStep("open", f"have agents use IPPool {pool}"),
                partial(self.pools.open, pool),
            )

    def seal(self, pool: EditableIPPool) -> None:
        """Take the step that makes Whereabouts' ADDs fail on a retired pool."""
        step = MigrationStep("seal", f"make Whereabouts' ADDs fail on IPPool {pool}")
        self.do(step, partial(self.pools.set_seal, pool, sealed=True))

    def unseal(self, pool: EditableIPPool, *, if_retired: bool = True) -> None:
        """Take the step that lets Whereabouts read a pool again."""
        step = MigrationStep("unseal", f"let Whereabouts read IPPool {pool}")
        self.do(step, partial(self.pools.set_seal, pool, sealed=False, if_retired=if_retired))

    def has_policy(self, pool: EditableIPPool) -> bool:
        """Whether the admission policy is in force. A dry run that may not ask assumes so."""
        try:
            return self.pools.has_policy(pool)
        except ApiError as error:
            if not (self.request.dry_run and error.code == 403):
                raise
        self.warnings.append(
            "These steps assume the admission policy for Whereabouts. "
            "Testing for it takes the right to patch IPPools."
        )
        return True

    def edit(self, network: MigratedNetwork, *, shared: bool, config: str = "") -> None:
        """Mark a definition as shared or not, with any new `config`, unless it has changed."""
        meta = network.definition.metadata
        changes = {"metadata": {"annotations": {SHARED: "true" if shared else None}}}
        try:
            self.objects.patch(
                DEFINITIONS,
                EditableDefinition,
                meta.name,
                {**changes, "spec": {"config": config}} if config else changes,
                namespace=meta.namespace,
                version=meta.resource_version,
            )
        except ConflictError:
            raise changed_meanwhile(f"{network.name} was edited") from None

    def wait(self, reason: str, at_least: float = 0) -> None:
        """Wait until every agent has read the pools again, and for `at_least` seconds."""
        seconds = max(at_least, POOL_CACHE_SECONDS * _MARGIN)
        self.do(
            MigrationStep("wait", f"{span_of(seconds)}, {reason}"), partial(self.sleep, seconds)
        )


def _revisions(state: MigrationState) -> set[tuple[str, tuple[str, int]]]:
    return {
        (network.name, network.revision)
        for network in state.networks
        if any(each.overlaps(other) for each in subnets_of([network]) for other in state.subnets)
    }
