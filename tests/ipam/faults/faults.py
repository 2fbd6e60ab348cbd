"""What goes wrong. Each fault mends itself before it returns, and several may overlap.

None goes beyond the limits in docs/ipam.md#design: a node is only given up once its pods are dead.
"""

import shutil
import time
from contextlib import contextmanager

from tests.ipam.faults import pods
from tests.ipam.faults.machine import VALID_FOR
from tests.ipam.model.checker import require
from tests.lab import accounts

_TAINT = {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}
_SCALE_DOWN = ("karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler")


def kill_agent(site, rng, machine):
    with _agent_killed(site, rng, machine):
        site.sleep(rng.choice([0, 0, 0.5, 2]))


def lose_journal(site, rng, machine):
    with _agent_killed(site, rng, machine):
        machine.journal += 1
        shutil.rmtree(machine.state_dir)


def damage_journal(site, rng, machine):
    """Damage to a part that is no longer read is harmless, so the logs say how often it told."""
    with _agent_killed(site, rng, machine):
        machine.journal += 1
        damage(machine.state_dir, rng)


def damage(state_dir, rng):
    """Cuts one of the journal's files short, or changes bytes all through it."""
    path = state_dir / rng.choice(["ipam.db", "ipam.db-wal", "ipam.db-wal"])
    content = bytearray(path.read_bytes())
    if rng.random() < 0.5:
        del content[int(rng.random() * len(content) / 2) :]
    else:
        for at in range(rng.randrange(997), len(content), 997):
            content[at] ^= 0x01
    path.write_bytes(content)


def cut_link(site, rng, machine):
    machine.link.cut()
    site.sleep(rng.uniform(0.2, 2 * VALID_FOR))
    machine.link.mend()


def silence_link(site, rng, machine):
    machine.link.fall_silent()
    site.sleep(rng.uniform(0.2, 2 * VALID_FOR))
    machine.link.mend()


def drain(site, rng, machine):
    taints = ([{"key": key, "effect": "NoSchedule"}] for key in _SCALE_DOWN)
    machine.edit(**rng.choice([{"unschedulable": True}, *({"taints": each} for each in taints)]))
    machine.is_cordoned = True
    site.until(lambda: not _has_grants(site, machine), f"drained {machine.name} has grants", "leak")
    machine.edit(unschedulable=False, taints=None)
    machine.is_cordoned = False


def give_up_partitioned_node(site, rng, machine):
    """Its agent lives on, unaware, and is asked for addresses that others now have."""
    rng.choice([machine.link.cut, machine.link.fall_silent])()
    _stop_pods(machine)
    machine.edit(taints=[_TAINT])
    _await_reclaim(site, machine)
    pods.delete_all(site, machine.name)
    machine.start_pods(rng)
    site.sleep(rng.uniform(2, 4))
    machine.edit(taints=None)
    machine.report("True")
    machine.link.mend()


def taint_dead_node(site, rng, machine):
    with _replaced(site, rng, machine):
        machine.edit(taints=[_TAINT])


def release_dead_node(site, rng, machine):
    def release():
        done = site.unstall("ipam", "release", f"--node={machine.name}")
        require(done.returncode in (0, 3), "refused", done.stdout + done.stderr)
        return done.returncode == 0  # 3 is an outage

    with _replaced(site, rng, machine):
        site.until(release, f"{machine.name} cannot be released")


def delete_dead_node(site, rng, machine):
    with _replaced(site, rng, machine):
        site.ask("DELETE", f"/api/v1/nodes/{machine.name}")


def restart_api_server(site, rng):
    _outage(site, 0)


def stop_api_server_for_long(site, rng):
    _outage(site, rng.uniform(1.5, 3) * VALID_FOR)


def kill_leading_controller(site, rng):
    def leaders():
        said = [[line["message"] for line in each.logged()] for each in site.controllers]
        turns = [[each for each in own if each in _TURNS] for own in said]
        return [at for at, own in enumerate(turns) if own[-1:] == [_TURNS[0]]]

    site.until(leaders, "no controller leads")
    _kill_controllers(site, leaders(), rng.uniform(0, 2))


def kill_both_controllers(site, rng):
    _kill_controllers(site, [0, 1], rng.uniform(0, 2))


OF_A_NODE = [
    kill_agent,
    lose_journal,
    damage_journal,
    cut_link,
    silence_link,
    drain,
    give_up_partitioned_node,
    taint_dead_node,
    release_dead_node,
    delete_dead_node,
]
OF_THE_CLUSTER = [
    restart_api_server,
    stop_api_server_for_long,
    kill_leading_controller,
    kill_both_controllers,
]
_TURNS = ("leading", "lost the Lease, and stopped all work")


@contextmanager
def _agent_killed(site, rng, machine):
    """Mid-call, if the machine is making any."""
    site.until(machine.is_listening, f"the agent of {machine.name} does not listen")
    deadline = time.monotonic() + 1
    while not machine.callers and time.monotonic() < deadline:
        time.sleep(0.001)
    time.sleep(rng.uniform(0, 0.003))
    machine.kill_agent()
    yield
    machine.start_agent()


@contextmanager
def _replaced(site, rng, machine):
    """The machine dies, and a new one joins. The block says so to the cluster."""
    machine.kill_agent()
    _stop_pods(machine)
    successor = site.new_machine()
    successor.start_pods(rng)
    site.machines[site.machines.index(machine)] = successor
    yield
    _await_reclaim(site, machine)
    site.ask("DELETE", f"/api/v1/nodes/{machine.name}")
    for namespace in ("default", "daemons", accounts.NAMESPACE):
        pods.delete_all(site, machine.name, namespace)


def _stop_pods(machine):
    machine.kubelet.halt()
    machine.report("Unknown")


def _await_reclaim(site, machine):
    def is_reclaimed():
        has_holder = any(each["spec"]["node"] == machine.name for each in site.holders())
        return not (has_holder or _has_grants(site, machine))

    site.until(is_reclaimed, f"lost {machine.name} has a holder or grants", "leak")


def _has_grants(site, machine):
    return any(grant["node"] == machine.name for grant in site.grants())


def _outage(site, seconds):
    site.api_is_up = False
    site.cluster.stop_apiserver()
    site.sleep(seconds)
    site.cluster.start_apiserver()
    site.api_is_up = True


def _kill_controllers(site, places, seconds):
    for at in places:
        controller = site.controllers[at]
        require(controller.process.poll() is None, "crash", f"{controller.logged()[-3:]}")
        controller.kill()
    site.sleep(seconds)
    for at in places:
        site.controllers[at] = site.new_controller()
