"""The API server loses grants. Agents may be slow, down or cut off meanwhile, for any time."""

from contextlib import contextmanager

from tests.ipam.model import faults, workload
from tests.ipam.model.checker import require
from unstall.ipam.store import blocks, holders
from unstall.ipam.store.epochs import LOST, EpochStore
from unstall.kube.errors import ApiError, BrokenConnectionError
from unstall.model.ipam import EPOCH_BLOCK, IMPORTED

_BLOCKS, _HOLDERS = blocks.KIND.plural, holders.KIND.plural
# None destroys a journal, or says of a running machine that it is off.
_MEANWHILE = (faults.crash, faults.partition, faults.stall, faults.reboot, faults.recover)


def delete_crds(world, machine):
    with _loss(world, "the CRDs are deleted") as is_due:
        if is_due:
            _drop(world, _BLOCKS, _HOLDERS)
            if world.chance(0.5):
                _go_without_api(world, ApiError(404, b"404 page not found"), 2)


def restore_backup(world, machine):
    """As Velero does, it makes the objects again, one by one and with new UIDs."""
    _, tables = world.store.snapshot()
    releases = world.releases
    if world.chance(0.5) and world.node_of(machine):
        world.pick([faults.reboot, faults.drain, _release, _release])(world, machine)
    for _ in range(world.pick([50, 200])):
        workload.step(world)
    with _loss(world, "a backup is restored") as is_due:
        if not is_due:
            return
        if world.releases != releases:
            world.reach("a backup is older than a release")
        _drop(world, _BLOCKS, _HOLDERS)
        saved = [
            (kind, each)
            for kind in (blocks.KIND, holders.KIND)
            for each in tables.get(kind.plural, {}).values()
        ]
        for kind, each in world.rng.sample(saved, len(saved)):
            name, labels = each["metadata"]["name"], each["metadata"]["labels"]
            if ("", name) not in world.store.tables[kind.plural] and not each["spec"].get(
                "release"
            ):
                metadata = {
                    "name": name,
                    "labels": labels,
                    "annotations": each["metadata"].get("annotations", {}),
                }
                world.store.create(kind, dict, each | {"metadata": metadata})
            for _ in range(world.pick([0, 5])):
                workload.step(world)


def _release(world, machine):
    """The machine keeps its journal, and may come back at any time."""
    faults.power_off(world, machine)
    for holder in world.holders_of(machine):
        faults.release(world, holder)
    world.run(2 * world.settings.valid_for, tick=10)


def delete_blocks(world, machine):
    """By hand, without the admission policy. For a single one, the controller must be prompt."""
    with _loss(world, "blocks are deleted by hand") as is_due:
        if is_due and world.chance(0.5):
            _drop(world, _BLOCKS)
        elif is_due and (
            name := world.pick(
                n for _, n in sorted(world.store.tables[_BLOCKS]) if n != EPOCH_BLOCK
            )
        ):
            world.store.delete(blocks.KIND, name)
            epochs = EpochStore(world.store)
            epochs.begin(epochs.get())


def delete_holders(world, machine):
    """The grants stay, so this needs no epoch. A lost journal's holder is its only record."""
    if _has_one_journal_each(world):
        world.reach("holders are deleted by hand")
        for holder in world.holders:
            if not holder.spec.release and any(
                holder.name == a.journal.identity.holder for a in world.agents
            ):
                world.store.delete(holders.KIND, holder.name)
        with world.sound_requests():
            _recover(world)


def restore_etcd(world, machine):
    """Since the snapshot no agent has started or been cut off, and at most one node was released.

    Agents may be away for the restore only if one that is not has lost a grant, and so says so.
    """
    while world.in_flight:
        world.land()
    if not EpochStore(world.store).get():  # a snapshot from before the install has no CRDs either
        return
    if _is_importing(world) or any(holder.spec.release for holder in world.holders):
        return
    if world.chance(0.3):
        world.reach("a snapshot is taken while an epoch is incomplete")
        EpochStore(world.store).begin(EpochStore(world.store).get())
        world.run(1, tick=1, frozen=[agent for agent in world.agents if world.chance(0.5)])
    snapshot, before, world.may_kill = world.store.snapshot(), world.checker.grants, False
    if world.chance(0.3) and _has_one_journal_each(world):
        _release(world, machine)
    releases = world.releases
    for _ in range(world.pick([50, 200])):
        workload.step(world)
    world.may_kill = True
    if world.releases != releases:
        return
    with world.sound_requests():
        _go_without_api(world, BrokenConnectionError("connection refused"), 3)
        world.in_flight.clear()
        world.checker.minds_grants, world.has_lost_grants = False, True
        world.store.restore(snapshot, (_BLOCKS, _HOLDERS, "nodes"), bump=world.chance(0.5))
        world.checker.restored(world.store.tables[_BLOCKS].values())
        if world.chance(0.5):
            _go_without_api(world, ApiError(429, b"the cache is not ready"), 12)
        losers = {
            s.machine
            for a, s in world.checker.users.items()
            if before.get(a, [""])[0] != s.machine.name
        }
        if losers:
            world.reach("an etcd restore loses a grant that is in use")
        _return_from_restore(world, world.pick(m for m in world.machines if m in losers))
        _await_write_back(world)


def _return_from_restore(world, loser):
    """Agents come back one by one. If `loser` has lost a grant, others may stay away or start."""
    away = []
    if loser and _has_one_journal_each(world):
        # One that is said to be off is not awaited, and only its agent can take that word back.
        others = [a for a in world.agents if a.machine is not loser and not a.machine.is_condemned]
        away = [a for a in others if _is_labelled(world, a.machine) and world.chance(0.5)]
        if len(world.machines) < 6 and loser.agent and not loser.agent.is_stalled:
            world.reach("an agent starts just after a restore")
            older, newcomer = world.agents, world.add_machine(world.unique("n"))
            for _ in range(3):
                workload.start(world, newcomer, "wide")
                world.run(0.25, tick=0.25, frozen=older)
            world.run(0.5, tick=0.25, frozen=away)
    for _ in range(12):
        for agent in world.rng.sample(world.agents, len(world.agents)):
            world.run(0.25, tick=0.25, frozen=[a for a in world.agents if a is not agent] + away)
            workload.churn(world)
    for _ in range(10 if away else 0):
        world.reach("an agent is away for a restore")
        world.run(3, tick=1, frozen=away)
        workload.churn(world)


@contextmanager
def _loss(world, case):
    """Says whether the loss is within the design's limits, and then has the cluster live with it."""
    with world.sound_requests():
        while world.in_flight:
            world.land()
        world.run(1, tick=1)
    if not _has_one_journal_each(world):
        yield False
        return
    for machine in world.machines:
        if machine.is_on and (machine.is_condemned or not world.node_of(machine)):
            faults.power_off(world, machine)
    world.reach(case)
    world.checker.minds_grants, world.has_lost_grants = False, True
    yield True
    for _ in range(world.pick([1, 4])):
        if len(world.machines) < 6 and world.chance(0.3):
            world.add_machine(world.unique("n"))
        machine = world.pick(each for each in world.machines if world.node_of(each))
        world.pick(_MEANWHILE)(world, machine)
        slow = [agent for agent in world.agents if world.chance(0.4)]
        for _ in range(world.pick([2, 8])):
            world.run(2, tick=1, frozen=slow)
            workload.start(world)
        if any(s.machine.name in awaited_nodes(world) for s in world.runtime.running):
            world.reach("claims wait for a node with pods")
        for _ in range(world.pick([0, 40])):
            workload.step(world)
    with world.sound_requests():
        _recover(world)
        _await_write_back(world)


def _recover(world):
    for machine in world.machines:
        if not machine.is_condemned:
            faults.recover(world, machine)
    while world.in_flight:
        world.land()
    world.run(3, tick=1)


def _await_write_back(world):
    """A restored grant to a holder that is gone keeps its address from its user for a while."""
    world.run(15, tick=1)
    checker = world.checker
    for address, user in list(checker.users.items()):
        if checker.grants.get(address, [""])[0] != user.machine.name:
            require(address in checker.grants, "unprotected", f"{user} has free {address}")
            world.reach("a restored grant is in the way")
            checker.contested[address] = user
    checker.minds_grants = True


def awaited_nodes(world):
    epochs = EpochStore(world.store)
    return (epochs.get() or LOST).awaited_nodes(epochs.labelled_nodes())


def _is_labelled(world, machine):
    return any(node.name == machine.name for node in EpochStore(world.store).labelled_nodes())


def _is_importing(world):
    return any(holder == IMPORTED for _, holder in world.checker.grants.values())


def _has_one_journal_each(world):
    """Whether each address in use is in the one journal of its node, beside the API server."""
    names = [holder.spec.boot_id for holder in world.holders]
    return (
        len(names) == len(set(names))
        and not _is_importing(world)
        and all(len(machine.agents) < 2 for machine in world.machines)
        and all(machine.knows_its_addresses for machine in world.machines)
    )


def _drop(world, *plurals):
    for kind in (blocks.KIND, holders.KIND):
        for _, name in sorted(world.store.tables[kind.plural]) if kind.plural in plurals else ():
            world.store.delete(kind, name)


def _go_without_api(world, error, seconds):
    world.note(f"the API server is away: {error}")
    world.outage = error
    for controller in world.controllers:
        controller.seen_at = float("-inf")
    for agent in world.agents:
        agent.reconciler.request_resync()
    for _ in range(seconds):
        world.run(1, tick=1)
        workload.churn(world)
    world.outage = None


SHARES = {restore_etcd: 2, delete_crds: 1, restore_backup: 1, delete_blocks: 1, delete_holders: 0.5}
