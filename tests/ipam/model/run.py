"""One seed: work and faults at random, and then proof that the cluster has healed."""

import itertools
import logging
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

from tests.ipam.model import episodes, faults, imports, losses, networks, workload
from tests.ipam.model.checker import Violation, require
from tests.ipam.model.machines import Controller
from tests.ipam.model.world import World
from unstall.ipam.agent import gc
from unstall.ipam.migration import presence
from unstall.ipam.store import holders
from unstall.model.ipam import AddressHolderSpec

_FAULTS = faults.SHARES | episodes.SHARES | losses.SHARES | {imports.import_state: 1}
_MEMORY = Path("/dev/shm")  # where a journal's syncs cost nothing


def run(seed, *, rounds=40, often=None):
    """Returns the world as it ended. A failure names the seed, and shows the last steps.

    `often` is a fault that strikes more than its share.
    """
    shares = _FAULTS | ({often: 20} if often else {})
    with _world(seed) as world:
        try:
            for _ in range(rounds):
                _suffer(world, shares)
            _heal(world)
        except Exception as error:
            story = "\n".join([f"{error!s} (seed {seed})", *world.steps])
            raise (Violation if isinstance(error, Violation) else RuntimeError)(story) from error
    return world


@contextmanager
def _world(seed):
    ids = map("id{}".format, itertools.count())
    with (
        tempfile.TemporaryDirectory(dir=_MEMORY if _MEMORY.is_dir() else None) as folder,
        mock.patch.object(holders, "new_id", ids.__next__),
        # The agents' reports to `migrate` need the API server's clock.
        mock.patch.object(
            presence, "read_reports", return_value=presence.AgentReports({}, datetime.now(UTC))
        ),
        mock.patch.object(gc, "netns_inode", lambda at: world.runtime.namespaces.get(at, 0)),
    ):
        world = World(seed, Path(folder))
        logging.disable()
        try:
            yield world
        finally:
            logging.disable(logging.NOTSET)
            for process in (*world.agents, *world.controllers):
                process.kill()


def _suffer(world, shares):
    world.fault_rate = world.pick([0, 0.01, 0.03, 0.1])
    for _ in range(world.pick([0, 10, 40, 80])):
        workload.step(world)
    [fault] = world.rng.choices(list(shares), list(shares.values()))
    machine = world.pick(each for each in world.machines if world.node_of(each))
    world.note(f"{fault.__name__} on {machine.name}")
    fault(world, machine)
    for machine in world.machines:
        if machine.is_on and not machine.agents and world.chance(0.5):
            machine.start_agent()
    if len({machine.clock.rate for machine in world.machines}) > 1:
        world.reached["clocks of different rates"] += 1


def _heal(world):
    """Nothing is restarted that runs, and an operator releases only what the design strands."""
    world.note("healing")
    world.fault_rate = 0
    world.controllers[:] = world.controllers or [Controller(world)]
    _await_reclaims(world)
    for machine in world.machines:
        if world.node_of(machine):
            faults.finish_upgrade(world, machine)
            world.edit_node(machine, spec={"taints": None, "unschedulable": None})
            faults.recover(world, machine)
        else:
            faults.power_off(world, machine)
    world.run(2, tick=1)
    while world.in_flight:
        world.land()
    world.run(2, tick=1)
    boots = {machine.boots[-1] for machine in world.machines if machine.agent}
    for holder in world.holders:
        if holder.spec.boot_id not in boots:
            faults.release(world, holder)
    world.run(4 * world.settings.valid_for, tick=10)
    _release_grants_without_holder(world)
    _fill_around_survivors(world)
    _fill_whole(world)
    for sandbox in world.rng.sample(world.runtime.live, 8):
        world.runtime.remove(sandbox)
    _fill_whole(world)  # from addresses that now lie idle, on whichever node
    _remove_pods(world)
    _empty(world)


def _await_reclaims(world):
    """These need no operator."""
    lost = set()
    for machine in world.machines:
        node = world.node_of(machine)
        is_given_up = node.get("spec", {}).get("taints") if node else world.is_cloud
        if is_given_up and (machine.is_cut_off or not machine.agents):
            lost.add(machine.uid)
    if lost:
        while world.in_flight:
            world.land()
        world.run(6 * world.settings.valid_for, tick=15)
    left = [holder.name for holder in world.holders if holder.spec.node_uid in lost]
    require(not left, "leak", f"{left} are never reclaimed")


def _release_grants_without_holder(world):
    """A write that outlived its journal's release leaves one."""
    known = {holder.name for holder in world.holders}
    known.update(name for agent in world.agents for name in agent.journal.identity.former)
    for node, name in sorted(set(world.checker.grants.values())):
        if name not in known:
            world.reach("a grant outlives its holder")
            made = holders.HolderStore(world.store).create(
                name, AddressHolderSpec(node=node, valid_seconds=0)
            )
            faults.release(world, made)
            world.run(10)


def _add(world, network):
    machine = world.pick(each for each in world.machines if each.agent)
    runtime = world.runtime
    sandbox = runtime.new_sandbox(machine, runtime.new_pod(machine), "last", network)
    runtime.add(sandbox)
    while runtime.calls:
        world.run(0.5, tick=0.5)
    return sandbox


def _fill_around_survivors(world):
    """Any address that was wrongly freed now meets its first user."""
    for network in networks.WHOLE:
        while _add(world, network).addresses:
            pass
    _remove_pods(world)


def _fill_whole(world):
    """Every ADD succeeds at the first attempt, for as long as an address is unused."""
    for network in (networks.NETWORKS["twice"], networks.NETWORKS["dual"], *networks.WHOLE):
        ranges = networks.addresses_of(network)
        while all(len(each - world.checker.users.keys()) >= len(ranges) for each in ranges):
            sandbox = _add(world, network)
            require(sandbox.addresses, "starved", f"{sandbox}: {sandbox.error}")


def _remove_pods(world):
    for sandbox in list(world.runtime.live):
        world.runtime.remove(sandbox)
    # An address can wait out one grace as a leak, and another in quarantine.
    world.run(5 * world.settings.leak_grace, tick=20)


def _empty(world):
    world.run(world.settings.forget_after, tick=15)
    require(not world.checker.grants, "leak", f"no pod is left, but {world.checker.grants}")
    names = [holder.name for holder in world.holders]
    require(len(names) == len(world.agents), "leak", f"{len(world.agents)} agents, but {names}")
    world.store.lag = lambda most: 0  # with no writes for minutes, any cache has caught up
    before = world.requests
    world.run(10, tick=0.5, frozen=world.controllers)
    requests = world.requests - before
    require(requests <= 4 * len(world.agents), "spin", f"{requests} requests in 10 idle seconds")
