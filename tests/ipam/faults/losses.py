"""The API server loses grants, while one agent is frozen, one is down, and one starts."""

import signal
from contextlib import contextmanager

from tests.ipam.faults.machine import VALID_FOR
from tests.ipam.model.checker import require
from tests.lab import ipam
from tests.lab.cluster import LabError
from unstall.model.ipam import EPOCH_BLOCK

_COLLECTIONS = [f"{ipam.API}/addressblocks", f"{ipam.API}/addressholders"]


def reinstall_crds(site, rng):
    with _loss(site, rng):
        ipam.reinstall(site.cluster)


def restore_backup(site, rng):
    backup = ipam.backup(site.cluster)
    site.sleep(rng.uniform(1, 3))
    with _loss(site, rng):
        ipam.reinstall(site.cluster)
        ipam.restore(site.cluster, backup)


def delete_blocks(site, rng):
    """The policy lets only those without grants go, and the epoch's once it is told to."""
    with _loss(site, rng):
        refusals = 0
        ipam.allow_deletion(site.cluster, EPOCH_BLOCK)
        for block in site.ask("GET", _COLLECTIONS[0])["items"]:
            try:
                site.cluster.request("DELETE", f"{_COLLECTIONS[0]}/{block['metadata']['name']}")
            except LabError as error:
                refusals += "cannot be deleted or changed by hand" in str(error)
        require(refusals, "unprotected", "every block could be deleted")


def delete_holders(site, rng):
    with _loss(site, rng):
        site.ask("DELETE", _COLLECTIONS[1])


ALL = [reinstall_crds, restore_backup, delete_blocks, delete_holders]


@contextmanager
def _loss(site, rng):
    """No other fault strikes meanwhile, since a journal that is lost too leaves no record at all."""
    with site.alone():
        site.until(lambda: _is_at_rest(site), "a lost journal is still being inherited")
        frozen, down, restarted = rng.sample(site.machines, 3)
        site.runtime.grants_are_lost = True
        frozen.agent.process.send_signal(signal.SIGSTOP)
        down.kill_agent()
        try:
            yield
            restarted.kill_agent()
            restarted.start_agent()
            site.sleep(4)
        finally:
            frozen.agent.process.send_signal(signal.SIGCONT)
        site.sleep(rng.uniform(0, 1.5 * VALID_FOR))
        down.start_agent()
        site.until(lambda: _is_at_rest(site), "the agents do not recover")
        site.until(
            lambda: site.unstall("ipam", "audit", "--settle=6s").returncode == 0, "audit fails"
        )
        site.runtime.grants_are_lost = False


def _is_at_rest(site):
    if not all(machine.agent.is_ready() for machine in site.machines):
        return False
    nodes = sorted(each["spec"]["node"] for each in site.holders())
    return nodes == sorted(machine.name for machine in site.machines)
