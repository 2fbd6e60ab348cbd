"""What befalls machines and processes, within what docs/ipam.md#design promises to survive."""

import pytest

from tests.ipam.model import workload
from tests.ipam.model.machines import Controller
from unstall.ipam.agent import journal
from unstall.ipam.errors import UnavailableError
from unstall.ipam.store import holders
from unstall.model.ipam import IMPORTED, Release
from unstall.model.kinds import KINDS

TAINT = {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}


def kill_agents(machine):
    for agent in list(machine.agents):
        agent.kill()


def release(world, holder):
    """As an operator does."""
    order = Release(world.unique("release"), "operator")
    holders.HolderStore(world.store).update(holder, {"release": order})


def crash(world, machine):
    kill_agents(machine)


def lose_journal(world, machine):
    kill_agents(machine)
    path = machine.folder / journal.FILE
    how = world.pick(["lost", "damaged"]) if path.exists() else "lost"
    if how == "damaged":
        whole = path.read_bytes()
        path.write_bytes(
            world.pick([bytes(64) + whole[64:], whole.replace(b'"attachment"', b'"attachmenu"')])
        )
    # A new name tells the runtime that this is not the journal that it knew.
    folder, machine.folder = machine.folder, machine.new_folder()
    if how == "damaged":
        folder.rename(machine.folder)
    if any(each.machine is machine for each in world.runtime.running):
        world.reach(f"a {how} journal")


def upgrade(world, machine):
    """The new agent starts before the old one ends."""
    if len(machine.agents) != 1:
        return
    if machine.agent.folder == machine.folder and world.chance(0.3):
        with pytest.raises(UnavailableError, match="another agent"):
            machine.start_agent()
        world.reach("two agents with one journal")
        return
    machine.folder = machine.new_folder()
    machine.start_agent()
    if len(machine.agents) == 2:
        world.reach("two agents with a journal each")


def finish_upgrade(world, machine):
    """Or it is rolled back."""
    if len(machine.agents) == 2:
        world.pick(machine.agents).kill()
        machine.folder = machine.agent.folder


def power_off(world, machine):
    kill_agents(machine)
    world.runtime.stop_all(machine)
    world.set_ready(machine, False)
    machine.is_on = False


def reboot(world, machine):
    if any(each.machine is machine for each in world.runtime.running):
        world.reach("a reboot")
    power_off(world, machine)
    world.edit_node(machine, spec={"taints": None})
    machine.boot()
    machine.start_agent()
    world.set_ready(machine, not machine.is_cut_off)


def partition(world, machine):
    machine.cut(True)
    world.set_ready(machine, False)
    if world.chance(0.5):
        world.runtime.evict(machine)
    if world.chance(0.5):
        world.run(2 * world.settings.valid_for, tick=15)
        if any(each.machine is machine for each in world.runtime.running):
            world.reach("a partitioned node looks dead")
        workload.start(world, machine)


def recover(world, machine):
    if not world.node_of(machine):
        return  # its name may be another's by now
    if machine.is_cut_off:
        machine.cut(False)
        world.runtime.kubelet_returns(machine)
    if not machine.is_on:
        reboot(world, machine)
    world.set_ready(machine, True)
    if not machine.agents:
        machine.start_agent()


def drain(world, machine):
    is_cordoned = world.chance(0.5)
    world.edit_node(machine, spec={"unschedulable": is_cordoned})
    for sandbox in [each for each in world.runtime.running if each.machine is machine]:
        if is_cordoned:
            world.reach("a drain")
            world.runtime.remove(sandbox)


def condemn(world, machine):
    """Its agent may live on, cut off, and be asked for addresses before and after the release."""
    power_off(world, machine) if world.chance(0.4) else partition(world, machine)
    machine.is_condemned = True
    if world.chance(0.5):
        world.edit_node(machine, spec={"taints": [TAINT]})
    else:
        for holder in world.holders_of(machine):
            release(world, holder)
    for _ in range(world.pick([0, 20, 30])):
        world.run(3, tick=3)
        if world.chance(0.3):
            workload.start(world, machine, "wide")


def delete_node(world, machine):
    """A new machine may take its name, while the old one still runs pods."""
    if (machine.name, IMPORTED) in world.checker.grants.values():
        return
    if world.is_cloud:
        power_off(world, machine)
    machine.cut(True)
    world.runtime.evict(machine)
    world.store.delete(KINDS["Node"], machine.name)
    world.reach("a Node is deleted")
    is_reused = world.chance(0.7)
    world.add_machine(machine.name if is_reused else world.unique("n"))
    if is_reused and any(each.machine is machine for each in world.runtime.running):
        world.reach("a node name is reused")


def change_controllers(world, machine):
    if len(world.controllers) == 2 or (world.controllers and world.chance(0.3)):
        world.pick(world.controllers).kill()
    else:
        world.controllers.append(Controller(world))


def stall(world, machine):
    """Some stand still in mid-turn, for long enough that the rest give them up."""
    frozen = [each for each in (*machine.agents, *world.controllers) if world.chance(0.6)]
    for process in frozen:
        for _ in range(world.rng.randint(1, 6)):
            if process.is_alive:
                process.step(stalling=True)
    world.run(world.pick([20, 80, 160]), tick=10, frozen=frozen)


def wait(world, machine):
    world.run(world.pick([10, 80, 160]), tick=10)


SHARES = {
    recover: 14,
    wait: 4,
    stall: 3,
    crash: 2,
    lose_journal: 2,
    upgrade: 2,
    finish_upgrade: 4,
    reboot: 1,
    partition: 1,
    drain: 1,
    condemn: 1,
    delete_node: 0.5,
    change_controllers: 2,
}
