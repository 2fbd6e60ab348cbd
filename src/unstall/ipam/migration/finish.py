"""Takes over what Whereabouts gave out, so that agents need no longer write to its pools."""

from collections.abc import Mapping, Sequence
from functools import partial

from unstall.ipam.migration import agents, preflight, state, usage
from unstall.ipam.migration.definitions import SHARED, WHEREABOUTS
from unstall.ipam.migration.outcome import MigrationStep, Obstacle
from unstall.ipam.migration.pools import changed
from unstall.ipam.migration.run import LOOK_PAUSE, LOOKS, MigrationRun
from unstall.ipam.migration.state import MigrationState, Placed
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store.whereabouts_sync import EditableIPPool, is_mark
from unstall.model.phrasing import counted

_APPLY = "On Kubernetes 1.31 or later, upgrade the chart or apply deploy/whereabouts/policy.yaml."


def finish(run: MigrationRun) -> None:
    judge = partial(_obstacles, run)
    first = seen = run.look(judge)
    if due := _due(first):
        run.open(first, due)
        run.wait("until no ADD of Whereabouts can be under way", run.request.quiet_period)
        seen = run.look_again(first, judge)
    for network in seen.in_reach:
        if SHARED in network.definition.metadata.annotations:
            step = MigrationStep(
                "retire", f"let only --reverse take {network.name} back to Whereabouts"
            )
            run.do(step, partial(run.edit, network, shared=False))
    if due:
        _retire(run, first, seen)
    staged = [slot for slot, grant in seen.grants.items() if usage.is_staged(grant)]
    if due or any(subnet.holds(slot) for slot in staged for subnet, _ in seen.pools):
        step = MigrationStep("import", "hand the reserved addresses to their nodes' agents")
        run.do(step, partial(run.pools.hand_over, seen.pools))
    _seal(run, seen if run.request.dry_run else state.take(run.objects, run.request.networks))


def _obstacles(run: MigrationRun, seen: MigrationState) -> list[Obstacle]:
    found = [*agents.obstacles(seen, run.request.node_selector), *preflight.to_finishing(seen)]
    exposed = [pool for _, pool in seen.pools if not (pool.is_retired and pool.is_sealed)]
    if not found and exposed and _has_other_work(seen) and not run.has_policy(exposed[0]):
        detail = (
            f"Nothing would keep Whereabouts out of IPPool {exposed[0]}: it has other ranges, so "
            "the pool cannot be sealed, and no admission policy refuses its entries."
        )
        return [Obstacle("no-policy", detail, f"{_APPLY} Or migrate its other networks first.")]
    return found


def _due(seen: MigrationState) -> list[Placed]:
    """An entry in a retired pool means that Whereabouts has been using it again."""
    return [p for p in seen.pools if not p.pool.is_retired or p.pool.given(p.subnet.space)]


def _retire(run: MigrationRun, first: MigrationState, seen: MigrationState) -> None:
    nodes, orphans = usage.unrecorded(seen), set(usage.orphans(first))
    freed = 0
    for entry in seen.recorded:
        if pod := seen.pods.get(entry.pod) or first.pods.get(entry.pod):
            nodes[entry.slot] = pod.spec.node_name
        elif entry in orphans:  # for the whole wait, with every kubelet well before and after
            freed += 1
        else:
            raise changed(f"{entry.pod} got {entry.slot} from Whereabouts, and went")
    step = MigrationStep(
        "import", f"reserve {counted(len(nodes), 'address', 'addresses')} for running pods"
    )
    run.do(step, partial(_stage, run, nodes, seen, _due(seen)))
    if freed:
        count = counted(freed, "address", "addresses")
        run.do(MigrationStep("import", f"leave out {count} of pods that are gone"), lambda: None)
    for placed in _due(seen):
        imported = [slot for slot in nodes if placed.subnet.holds(slot)]
        run.do(
            MigrationStep("retire", f"IPPool {placed.pool}"),
            partial(run.pools.retire, placed, imported),
        )


def _stage(
    run: MigrationRun,
    nodes: Mapping[NetworkAddress, str],
    seen: MigrationState,
    due: Sequence[Placed],
) -> None:
    """An agent may have claimed one since the survey: for good if its pod went, else briefly."""
    for _ in range(LOOKS):
        theirs = {s for subnet, pool in due for s in run.pools.current(pool).given(subnet.space)}
        granted = run.pools.stage(nodes, seen.grants) & theirs
        if not granted:
            return
        nodes = {slot: nodes[slot] for slot in granted}
        run.sleep(LOOK_PAUSE)
    raise changed(f"An agent claimed {min(nodes)}")


def _finished(seen: MigrationState) -> list[EditableIPPool]:
    """The pools that are retired, or are about to be."""
    ours = {str(pool) for _, pool in seen.pools}
    return [pool for pool in seen.every_pool if pool.is_retired or str(pool) in ours]


def _has_other_work(seen: MigrationState) -> bool:
    """Whether Whereabouts has a network or an entry beyond the finished pools."""
    finished = _finished(seen)
    rest = [pool for pool in seen.every_pool if pool not in finished]
    entries = (entry for pool in rest for entry in pool.spec.allocations.values())
    has_network = any(WHEREABOUTS in each.plugins for each in seen.networks)
    return has_network or not all(map(is_mark, entries))


def _seal(run: MigrationRun, seen: MigrationState) -> None:
    """Seals the retired pools, which fails Whereabouts' ADDs even with no admission policy.

    A seal stops its reconciler too, so while that has work the policy must do instead.
    """
    has_work = _has_other_work(seen)
    for pool in [pool for _, pool in seen.pools] if has_work else _finished(seen):
        wants_seal = not (has_work and run.has_policy(pool))
        if wants_seal and pool.network and not pool.is_sealed:
            run.seal(pool)
        elif pool.is_sealed and not wants_seal:
            run.unseal(pool)
        if wants_seal and has_work:
            run.warnings.append(
                f"A sealed pool stops Whereabouts' reconciler. {_APPLY} Then run this again."
            )
