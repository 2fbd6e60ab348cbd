"""Points networks at the other plugin. Both ways are alike: first each must see the other's use."""

from collections.abc import Iterator, Sequence
from functools import partial

from unstall.ipam.migration import agents, definitions, preflight, usage
from unstall.ipam.migration.definitions import OURS, WHEREABOUTS, MigratedNetwork
from unstall.ipam.migration.outcome import Action, MigrationStep, Obstacle, RefusedError, Request
from unstall.ipam.migration.pools import changed
from unstall.ipam.migration.run import LOOK_PAUSE, LOOKS, MigrationRun
from unstall.ipam.migration.state import MigratedRange, MigrationState, Placed
from unstall.model.phrasing import counted, listed


def switch(run: MigrationRun) -> None:
    request = run.request
    back = request.action is Action.REVERSE
    old, new = (OURS, WHEREABOUTS) if back else (WHEREABOUTS, OURS)
    judge = partial(_obstacles, request)
    seen = run.look(judge)
    shared, missing = _shared(seen, request), _missing(seen, request)
    for subnet in missing:
        namespace = _namespaces(seen, request)[0]
        step = MigrationStep("open", f"create IPPool {namespace}/{subnet.pool_name}")
        run.do(step, partial(run.pools.create, subnet, namespace))
    run.open(seen, shared)
    if shared or missing:
        run.wait("until every agent knows these pools")
        seen = run.look_again(seen, judge)
        if not request.dry_run and (gone := _missing(seen, request)):
            raise changed(f"IPPool {gone[0].pool_name} was deleted")
        shared = _shared(seen, request)
        _mark(run, seen, shared, missing)
    for _, pool in shared:
        if pool.is_sealed or (request.dry_run and pool.is_retired):
            run.unseal(pool, if_retired=False)
    if back:
        _free_reconciler(run, seen, shared)
        run.warnings += _hoarding(seen)
    for network in seen.chosen:
        if old in network.plugins:
            step = MigrationStep("switch", f'set "type": "{new}" in {network.name}')
            run.do(step, partial(_retype, run, network, shared, old, new))


def _obstacles(request: Request, seen: MigrationState) -> Iterator[Obstacle]:
    if request.action is Action.SWITCH:
        yield from preflight.to_switching(seen)
        yield from agents.obstacles(seen, request.node_selector)
    namespaces = _namespaces(seen, request)
    if (missing := _missing(seen, request)) and len(namespaces) != 1:
        lie = f"pools lie in {listed(namespaces)}" if namespaces else "no pool shows where"
        detail = f"IPPool {missing[0].pool_name} must be created, and {lie}."
        fix = "Give the namespace of Whereabouts' kubeconfig with --whereabouts-namespace."
        yield Obstacle("unknown-namespace", detail, fix)


def _needed(seen: MigrationState, request: Request) -> list[MigratedRange]:
    """All that Whereabouts uses or is about to. It would create a missing pool without marks."""
    now = [MigratedRange.of(source) for _, source in seen.on_whereabouts(seen.subnets)]
    return list(dict.fromkeys(now + (seen.subnets if request.action is Action.REVERSE else [])))


def _shared(seen: MigrationState, request: Request) -> list[Placed]:
    """The pools to keep marks in. A retired one would keep Whereabouts from all of its range."""
    needed = _needed(seen, request)
    return [p for p in seen.pools if any(map(p.subnet.meets, needed)) or not p.pool.is_retired]


def _missing(seen: MigrationState, request: Request) -> list[MigratedRange]:
    present = {
        s for s, pool in seen.pools if request.pool_namespace in ("", pool.metadata.namespace)
    }
    return [subnet for subnet in _needed(seen, request) if subnet not in present]


def _namespaces(seen: MigrationState, request: Request) -> list[str]:
    if request.pool_namespace:
        return [request.pool_namespace]
    return sorted({pool.metadata.namespace for pool in seen.every_pool})


def _mark(
    run: MigrationRun,
    seen: MigrationState,
    shared: Sequence[Placed],
    created: Sequence[MigratedRange],
) -> None:
    subnets = [*created, *(each.subnet for each in shared)]
    unrecorded = {
        s: n for s, n in usage.unrecorded(seen).items() if any(e.holds(s) for e in subnets)
    }
    if unrecorded:
        count = counted(len(unrecorded), "address", "addresses")
        step = MigrationStep("import", f"reserve {count} that pods use and no pool lists")
        run.do(step, partial(run.pools.stage, unrecorded, seen.grants))
    granted = sum(any(subnet.holds(slot) for subnet in subnets) for slot in seen.grants)
    step = MigrationStep(
        "mark", f"enter what agents hold in these pools, now {counted(granted, 'grant')}"
    )
    run.do(step, partial(_mark_all, run, shared))


def _mark_all(run: MigrationRun, shared: Sequence[Placed]) -> None:
    """A clash that a later pass no longer finds was a claim under way, and is marked or gone."""
    for placed in shared:
        clashes = run.pools.mark(placed)
        for _ in range(LOOKS):
            if clashes:
                run.sleep(LOOK_PAUSE)
                clashes &= run.pools.mark(placed)
        if clashes:
            both = f"IPPool {placed.pool} and {OURS}"
            raise RefusedError(*(usage.duplicate(slot, both) for slot in sorted(clashes)))
    run.pools.hand_over(shared)


def _free_reconciler(run: MigrationRun, seen: MigrationState, shared: Sequence[Placed]) -> None:
    """Unseals other retired pools, since Whereabouts' reconciler stops at any sealed one.

    A seal stays where it holds off a network, or where no admission policy would take its place.
    """
    marked = {str(pool) for _, pool in shared}
    sources = [s for each in seen.networks if WHEREABOUTS in each.plugins for s in each.sources]
    wanted = {MigratedRange.of(source).pool_name for source in sources}
    for pool in seen.every_pool:
        if pool.is_retired and pool.is_sealed and str(pool) not in marked:
            if pool.metadata.name not in wanted and run.has_policy(pool):
                run.unseal(pool)
            else:
                run.warnings.append(
                    f"IPPool {pool} stays sealed, which stops Whereabouts' reconciler. "
                    "Reverse its networks too."
                )


def _hoarding(seen: MigrationState) -> Iterator[str]:
    """Whereabouts cannot recall idle addresses, as an agent can."""
    held = [slot for slot in seen.grants if any(subnet.holds(slot) for subnet in seen.subnets)]
    if idle := len(set(held) - {slot for slot, _ in seen.shown}):
        yield (
            f"Agents hold {counted(idle, 'address', 'addresses')} that no pod shows, and that "
            "Whereabouts cannot use. If the range is tight, run them with "
            "--ipam-warm-target 0 --ipam-minimum-target 0."
        )


def _retype(
    run: MigrationRun, network: MigratedNetwork, shared: Sequence[Placed], old: str, new: str
) -> None:
    for _, pool in shared:
        run.pools.current(pool)
    config = definitions.retyped(network.definition.spec.config, old, new)
    run.edit(network, shared=bool(shared), config=config)
