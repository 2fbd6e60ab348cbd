"""What happens in a cluster that is well. Each step does nothing where it does not apply."""

from tests.ipam.model import networks
from unstall.ipam.cni.attachments import AttachmentTracker

_MOST_SANDBOXES = 14


def start(world, machine=None, network=None, name=""):
    runtime = world.runtime
    machine = machine or world.pick(each for each in world.machines if each.agent)
    if not (machine and machine.agent):
        return None
    pod = runtime.new_pod(machine, name)
    sandbox = runtime.new_sandbox(machine, pod, network or world.pick(runtime.networks))
    if world.chance(0.3):
        machine.agent.allocator.expect_pod(
            "default", pod["metadata"]["name"], networks.ranges_of(sandbox.network)
        )
    runtime.add(sandbox)
    return sandbox


def churn(world):
    runtime = world.runtime
    if world.rng.randrange(_MOST_SANDBOXES) >= len(runtime.live) - 4:
        start(world)
    elif world.chance(0.8):
        runtime.remove(world.pick(runtime.live))
    else:
        runtime.stop(sandbox := world.pick(runtime.live))
        runtime.delete_pod(sandbox.pod)


def repeat_add(world):
    """Only a journal that has seen the first can know it for a repeat."""
    sandbox = world.pick(world.runtime.running)
    if sandbox and (agent := sandbox.machine.agent) and agent.folder == sandbox.folder:
        world.runtime.add(sandbox)


def late_del(world):
    runtime = world.runtime
    if sandbox := world.pick(runtime.owed):
        if world.chance(0.3):
            runtime.owed.remove(sandbox)  # it never comes
            return
        if any(each.attachment.pod == sandbox.attachment.pod for each in runtime.running):
            world.reach("a late DEL")
        runtime.delete(sandbox)


def replace_sandbox(world):
    runtime = world.runtime
    if (old := world.pick(runtime.running)) and runtime.has(old.pod):
        runtime.stop(old)
        runtime.add(runtime.new_sandbox(old.machine, old.pod, old.attachment.network))


def replace_stateful_pod(world):
    """The old sandbox outlives its pod, and the new pod has its name."""
    runtime = world.runtime
    if (old := world.pick(runtime.running)) and runtime.has(old.pod):
        runtime.delete_pod(old.pod)
        if not old.machine.is_cut_off:
            runtime.kubelet_returns(old.machine)
        machine = old.machine if world.chance(0.6) else None
        new = start(world, machine, old.attachment.network, old.attachment.pod)
        if new and new.addresses:
            world.reach("a same-named StatefulSet pod")


def collect_garbage(world):
    """A sandbox starts after the runtime has made its list."""
    if not (machine := world.pick(each for each in world.machines if each.agent)):
        return
    agent, network = machine.agent, world.pick(world.runtime.networks)
    valid = {each.attachment.key[1:] for each in world.runtime.live if each.machine is machine}
    listed_at = machine.clock()
    world.elapse(0.01)
    racer = start(world, machine, network)
    world.elapse(0.01)
    called_at = machine.clock() if machine.sees_namespaces and world.chance(0.5) else listed_at
    if agent.is_alive:
        world.note(f"GC of {network} on {machine.name}")
        attachments = AttachmentTracker(agent.allocator, world.settings.leak_grace, machine.clock)
        if agent.call(attachments.collect, network, valid, called_at) and racer.addresses:
            world.reach("GC races an ADD")


def add_during_hand_back(world):
    agent = world.pick(world.agents)
    for _ in range(12 if agent else 0):
        if not agent.is_alive:
            return
        agent.step(stalling=True)
        verb, _, args = agent.next_request or ("", None, ())
        if verb == "patch" and None in args[2].get("spec", {}).get("grants", {}).values():
            if agent is agent.machine.agent:
                world.reach("a hand-back races an ADD")
                start(world, agent.machine, "wide")
            return
        if not agent.is_stalled:
            return


def edit_range(world):
    runtime = world.runtime
    runtime.networks["low"] = edited = world.pick(networks.EDITS)
    [allowed] = networks.addresses_of(edited)
    users = [each for each in runtime.running if each.attachment.network == "low"]
    if any(each.addresses[0] not in allowed for each in users):
        world.reach("an edited range leaves an attachment out")


def pass_time(world):
    world.elapse(world.pick([0.05, 0.3, 0.3, 1, 1, 3]))


def step(world):
    action = world.rng.choices(list(_SHARES), list(_SHARES.values()))[0]
    action(world)


_SHARES = {
    lambda world: world.stir(): 60,
    lambda world: world.land(): 1,
    pass_time: 10,
    churn: 12,
    repeat_add: 2,
    late_del: 3,
    replace_sandbox: 1,
    replace_stateful_pod: 1,
    collect_garbage: 1,
    add_during_hand_back: 2,
    edit_range: 0.3,
}
