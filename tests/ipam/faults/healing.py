"""What must hold once the faults have ended. No process is restarted to bring it about."""

from tests.ipam.faults import pods
from tests.ipam.faults.networks import WHOLE
from tests.ipam.faults.runtime import FULL, OK, Runtime, Sandbox
from tests.ipam.faults.tally import Tally
from tests.ipam.model.checker import require

_PATIENCE = 40  # seconds: ten periods of validity, and twenty of the leak grace


def require_no_leak(site, rng):
    """The last sandboxes get no DEL, so the agents must find out for themselves."""
    for machine in site.machines:
        machine.kubelet.halt()
        pods.delete_all(site, machine.name)
        machine.require_agent()
    runtime = Runtime(Tally())  # these calls are not among the run's operations
    # On a single node, so that every other must hand back all that it has.
    machine = rng.choice(site.machines)
    sandboxes = [each for network in WHOLE for each in _fill(site, runtime, machine, network)]
    site.tally.note(f"all {len(sandboxes)} addresses are attached on {machine.name}")
    _audit(site)
    for sandbox in sandboxes:
        runtime.stop(sandbox)
        runtime.delete(sandbox)
    pods.delete_all(site, machine.name)
    for machine in site.machines:
        machine.edit(unschedulable=True)
    site.until(lambda: not site.grants(), "drained nodes have grants", "leak", _PATIENCE)
    _audit(site)
    nodes = sorted(each["spec"]["node"] for each in site.holders())
    require(nodes == sorted(each.name for each in site.machines), "leak", f"holders of {nodes}")


def _fill(site, runtime, machine, network):
    def sandbox(n):
        pod = pods.create(site, f"{network.name}-{n}", machine.name, network)
        return Sandbox(machine, pod, network)

    size, filled = network.ranges[0].size, []
    while len(filled) < size:
        each = sandbox(len(filled))
        complaint = f"only {len(filled)} of {size} addresses of {network.name} can be attached"
        site.until(lambda each=each: runtime.add(each) == OK, complaint, "leak", _PATIENCE)
        pods.annotate(site, each)
        filled.append(each)
    outcome = runtime.add(sandbox(size))
    require(outcome == FULL, "unexpected", f"an ADD on full {network.name} gives: {outcome}")
    return filled


def _audit(site):
    done = site.unstall("ipam", "audit", "--settle=6s")
    require(done.returncode == 0, "audit", done.stdout + done.stderr)
    site.tally.note(" ".join(done.stdout.split()))
