"""Points networks at the other plugin. Both ways are alike: first each must see the other's use."""

from collections.abc import Iterator, Sequence
from functools import partial

from unstall.ipam.migration import definitions, preflight, usage
from unstall.ipam.migration.definitions import OURS, WHEREABOUTS, MigratedNetwork
from unstall.ipam.migration.outcome import (
    Action,
    MigrationRequest,
    MigrationStep,
    Obstacle,
    RefusedError,
)
from unstall.ipam.migration.pools import changed_meanwhile
from unstall.ipam.migration.run import CHECK_PAUSE, CHECKS, MigrationRun
from unstall.ipam.migration.state import AffectedPool, MigratedRange, MigrationState
from unstall.model.phrasing import join_names, pluralize


def switch(run: MigrationRun) -> None:
    """Mark our grants in the shared pools, and then change each network's IPAM `type`."""
    request = run.request
    back = request.action is Action.REVERSE
    old, new = (OURS, WHEREABOUTS) if back else (WHEREABOUTS, OURS)
    check = partial(_obstacles, request)
    state = run.read_checked(check)
    shared, missing = _shared_pools(state, request), _missing_pools(state, request)
    for subnet in missing:
        namespace = _namespaces(state, request)[0]
        step = MigrationStep("open", f"create IPPool {namespace}/{subnet.pool_name}")
        run.do(step, partial(run.pools.create, subnet, namespace))
    run.open(state, shared)
    if shared or missing:
        run.wait("until every agent knows these pools")
        state = run.recheck(state, check)
        if not request.dry_run and (gone := _missing_pools(state, request)):
            raise changed_meanwhile(f"IPPool {gone[0].pool_name} was deleted")
        shared = _shared_pools(state, request)
        _mark(run, state, shared, missing)
    for _, pool in shared:
        if pool.is_sealed or (request.dry_run and pool.is_retired):
            run.unseal(pool, if_retired=False)
    if back:
        _unseal_other_pools(run, state, shared)
        run.warnings += _idle_warnings(state)
    for network in state.chosen:
        if old in network.plugins:
            step = MigrationStep("switch", f'set "type": "{new}" in {network.name}')
            run.do(step, partial(_retype, run, network, shared, old, new))


def _obstacles(request: MigrationRequest, state: MigrationState) -> Iterator[Obstacle]:
    if request.action is Action.SWITCH:
        yield from preflight.switch_obstacles(state)
        yield from preflight.agent_obstacles(state, request.node_selector)
    namespaces = _namespaces(state, request)
    if (missing := _missing_pools(state, request)) and len(namespaces) != 1:
        lie = f"pools lie in {join_names(namespaces)}" if namespaces else "no pool shows where"
        detail = f"IPPool {missing[0].pool_name} must be created, and {lie}."
        fix = "Give the namespace of Whereabouts' kubeconfig with --whereabouts-namespace."
        yield Obstacle("unknown-namespace", detail, fix)


def _needed_ranges(state: MigrationState, request: MigrationRequest) -> list[MigratedRange]:
    """Return what Whereabouts uses or is about to. A pool that it creates would lack marks."""
    now = [MigratedRange.of(ip_range) for _, ip_range in state.whereabouts_ranges(state.subnets)]
    return list(dict.fromkeys(now + (state.subnets if request.action is Action.REVERSE else [])))


def _shared_pools(state: MigrationState, request: MigrationRequest) -> list[AffectedPool]:
    """Return the pools to keep marks in. A retired one would keep Whereabouts off its range."""
    needed = _needed_ranges(state, request)
    return [p for p in state.pools if any(map(p.subnet.overlaps, needed)) or not p.pool.is_retired]


def _missing_pools(state: MigrationState, request: MigrationRequest) -> list[MigratedRange]:
    present = {
        s for s, pool in state.pools if request.pool_namespace in ("", pool.metadata.namespace)
    }
    return [subnet for subnet in _needed_ranges(state, request) if subnet not in present]


def _namespaces(state: MigrationState, request: MigrationRequest) -> list[str]:
    if request.pool_namespace:
        return [request.pool_namespace]
    return sorted({pool.metadata.namespace for pool in state.all_pools})


def _mark(
    run: MigrationRun,
    state: MigrationState,
    shared: Sequence[AffectedPool],
    created: Sequence[MigratedRange],
) -> None:
    subnets = [*created, *(each.subnet for each in shared)]
    unrecorded = {
        s: n for s, n in usage.unrecorded(state).items() if any(e.contains(s) for e in subnets)
    }
    if unrecorded:
        count = pluralize(len(unrecorded), "address", "addresses")
        step = MigrationStep("import", f"reserve {count} that pods use and no pool lists")
        run.do(step, partial(run.pools.stage, unrecorded, state.grants))
    granted = sum(any(subnet.contains(address) for subnet in subnets) for address in state.grants)
    step = MigrationStep(
        "mark", f"enter what agents hold in these pools, now {pluralize(granted, 'grant')}"
    )
    run.do(step, partial(_mark_all, run, shared))


def _mark_all(run: MigrationRun, shared: Sequence[AffectedPool]) -> None:
    """Mark every pool. A clash that does not last was a claim under way, now marked or gone."""
    for affected in shared:
        clashes = run.pools.mark(affected)
        for _ in range(CHECKS):
            if clashes:
                run.sleep(CHECK_PAUSE)
                clashes &= run.pools.mark(affected)
        if clashes:
            both = f"IPPool {affected.pool} and {OURS}"
            raise RefusedError(*(usage.duplicate(address, both) for address in sorted(clashes)))
    run.pools.hand_over(shared)


def _unseal_other_pools(
    run: MigrationRun, state: MigrationState, shared: Sequence[AffectedPool]
) -> None:
    """Unseal other retired pools, since Whereabouts' reconciler stops at any sealed one.

    A seal stays where it holds off a network, or where no admission policy would take its place.
    """
    marked = {str(pool) for _, pool in shared}
    ranges = [s for each in state.networks if WHEREABOUTS in each.plugins for s in each.ranges]
    wanted = {MigratedRange.of(ip_range).pool_name for ip_range in ranges}
    for pool in state.all_pools:
        if pool.is_retired and pool.is_sealed and str(pool) not in marked:
            if pool.metadata.name not in wanted and run.has_policy(pool):
                run.unseal(pool)
            else:
                run.warnings.append(
                    f"IPPool {pool} stays sealed, which stops Whereabouts' reconciler. "
                    "Reverse its networks too."
                )


def _idle_warnings(state: MigrationState) -> Iterator[str]:
    """Warn of idle addresses, which Whereabouts cannot recall as an agent can."""
    held = [
        address
        for address in state.grants
        if any(subnet.contains(address) for subnet in state.subnets)
    ]
    if idle := len(set(held) - {address for address, _ in state.pod_addresses}):
        yield (
            f"Agents hold {pluralize(idle, 'address', 'addresses')} that no pod shows, and that "
            "Whereabouts cannot use. If the range is tight, run them with "
            "--ipam-warm-target 0 --ipam-minimum-target 0."
        )


def _retype(
    run: MigrationRun, network: MigratedNetwork, shared: Sequence[AffectedPool], old: str, new: str
) -> None:
    for _, pool in shared:
        run.pools.current(pool)
    config = definitions.replace_ipam_type(network.definition.spec.config, old, new)
    run.edit(network, shared=bool(shared), config=config)
