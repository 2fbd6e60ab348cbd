"""Faults that the design survives only on conditions, which each of these first makes true."""

from tests.ipam.model import faults, workload


def mistaken_release(world, machine):
    """The node is alive. Its agent is out of touch, but answers before the release is due."""
    if not machine.agent or machine.is_cut_off or machine.is_condemned:
        return
    with world.sound_requests():
        world.run(2, tick=1)
        if len(world.holders_of(machine)) != 1 or world.holders_of(machine)[0].spec.release:
            return
        machine.cut(True)
        if world.chance(0.5):
            world.edit_node(machine, spec={"taints": [faults.TAINT]})
        else:
            faults.release(world, world.holders_of(machine)[0])
        for _ in range(5):
            world.run(world.settings.valid_for / 6, tick=10)
            workload.start(world)
        machine.cut(False)
        world.run(2, tick=1)
        world.edit_node(machine, spec={"taints": None})
        world.run(6, tick=3)


SHARES = {mistaken_release: 1}
