"""Takes over what Whereabouts gave out, so that agents need no longer write to its pools."""

from collections.abc import Mapping, Sequence
from functools import partial

from unstall.ipam.migration import preflight, usage
from unstall.ipam.migration.definitions import SHARED, WHEREABOUTS
from unstall.ipam.migration.outcome import MigrationStep, Obstacle
from unstall.ipam.migration.pools import changed_meanwhile
from unstall.ipam.migration.run import CHECK_PAUSE, CHECKS, MigrationRun
from unstall.ipam.migration.state import (
    AffectedPool,
    MigrationState,
    read_migration_state,
)
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store.whereabouts_sync import EditableIPPool, is_mark
from unstall.model.phrasing import pluralize

_APPLY = "On Kubernetes 1.31 or later, upgrade the chart or apply deploy/whereabouts/policy.yaml."


def finish(run: MigrationRun) -> None:
    """Import Whereabouts' addresses, retire its pools, and keep it out of them."""
    check = partial(_obstacles, run)
    first = state = run.read_checked(check)
    if due := _pools_to_retire(first):
        run.open(first, due)
        run.wait("until no ADD of Whereabouts can be under way", run.request.quiet_period)
        state = run.recheck(first, check)
    for network in state.affected_networks:
        if SHARED in network.definition.metadata.annotations:
            step = MigrationStep(
                "retire", f"let only --reverse take {network.name} back to Whereabouts"
            )
            run.do(step, partial(run.edit, network, shared=False))
    if due:
        _retire(run, first, state)
    staged = [address for address, grant in state.grants.items() if usage.is_staged(grant)]
    if due or any(subnet.contains(address) for address in staged for subnet, _ in state.pools):
        step = MigrationStep("import", "hand the reserved addresses to their nodes' agents")
        run.do(step, partial(run.pools.hand_over, state.pools))
    _seal(
        run,
        state if run.request.dry_run else read_migration_state(run.objects, run.request.networks),
    )


def _obstacles(run: MigrationRun, state: MigrationState) -> list[Obstacle]:
    found = [
        *preflight.agent_obstacles(state, run.request.node_selector),
        *preflight.finish_obstacles(state),
    ]
    exposed = [pool for _, pool in state.pools if not (pool.is_retired and pool.is_sealed)]
    if not found and exposed and _has_other_work(state) and not run.has_policy(exposed[0]):
        detail = (
            f"Nothing would keep Whereabouts out of IPPool {exposed[0]}: it has other ranges, so "
            "the pool cannot be sealed, and no admission policy refuses its entries."
        )
        return [Obstacle("no-policy", detail, f"{_APPLY} Or migrate its other networks first.")]
    return found


def _pools_to_retire(state: MigrationState) -> list[AffectedPool]:
    """Return the pools not yet retired, and those that Whereabouts has been using again."""
    return [p for p in state.pools if not p.pool.is_retired or p.pool.allocated(p.subnet.space)]


def _retire(run: MigrationRun, first: MigrationState, state: MigrationState) -> None:
    nodes, orphans = usage.unrecorded(state), set(usage.orphans(first))
    freed = 0
    for entry in state.pool_entries:
        if pod := state.pods.get(entry.pod) or first.pods.get(entry.pod):
            nodes[entry.address] = pod.spec.node_name
        elif entry in orphans:  # for the whole wait, with every kubelet well before and after
            freed += 1
        else:
            raise changed_meanwhile(f"{entry.pod} got {entry.address} from Whereabouts, and went")
    step = MigrationStep(
        "import", f"reserve {pluralize(len(nodes), 'address', 'addresses')} for running pods"
    )
    run.do(step, partial(_stage, run, nodes, state, _pools_to_retire(state)))
    if freed:
        count = pluralize(freed, "address", "addresses")
        run.do(MigrationStep("import", f"leave out {count} of pods that are gone"), lambda: None)
    for affected in _pools_to_retire(state):
        imported = [address for address in nodes if affected.subnet.contains(address)]
        run.do(
            MigrationStep("retire", f"IPPool {affected.pool}"),
            partial(run.pools.retire, affected, imported),
        )


def _stage(
    run: MigrationRun,
    nodes: Mapping[NetworkAddress, str],
    state: MigrationState,
    due: Sequence[AffectedPool],
) -> None:
    """Stage the imports, and retry those that an agent has claimed since the reading.

    Such a claim is for good if the address's pod went, and otherwise brief.
    """
    for _ in range(CHECKS):
        theirs = {
            s for subnet, pool in due for s in run.pools.current(pool).allocated(subnet.space)
        }
        granted = run.pools.stage(nodes, state.grants) & theirs
        if not granted:
            return
        nodes = {address: nodes[address] for address in granted}
        run.sleep(CHECK_PAUSE)
    raise changed_meanwhile(f"An agent claimed {min(nodes)}")


def _finished(state: MigrationState) -> list[EditableIPPool]:
    """Return the pools that are retired, or are about to be."""
    ours = {str(pool) for _, pool in state.pools}
    return [pool for pool in state.all_pools if pool.is_retired or str(pool) in ours]


def _has_other_work(state: MigrationState) -> bool:
    """Whether Whereabouts has a network or an entry beyond the finished pools."""
    finished = _finished(state)
    rest = [pool for pool in state.all_pools if pool not in finished]
    entries = (entry for pool in rest for entry in pool.spec.allocations.values())
    has_network = any(WHEREABOUTS in each.plugins for each in state.networks)
    return has_network or not all(map(is_mark, entries))


def _seal(run: MigrationRun, state: MigrationState) -> None:
    """Seal the retired pools, which fails Whereabouts' ADDs even with no admission policy.

    A seal stops its reconciler too, so while that has work the policy must do instead.
    """
    has_work = _has_other_work(state)
    for pool in [pool for _, pool in state.pools] if has_work else _finished(state):
        wants_seal = not (has_work and run.has_policy(pool))
        if wants_seal and pool.network and not pool.is_sealed:
            run.seal(pool)
        elif pool.is_sealed and not wants_seal:
            run.unseal(pool)
        if wants_seal and has_work:
            run.warnings.append(
                f"A sealed pool stops Whereabouts' reconciler. {_APPLY} Then run this again."
            )
