"""One run: pods come and go while faults strike, and then all must heal.

The seed fixes the order of the faults and each kubelet's choices. Timing is real, so no two runs
are the same.
"""

import random
import threading
from contextlib import contextmanager

from tests.ipam.faults import healing
from tests.ipam.faults.faults import OF_A_NODE
from tests.ipam.faults.site import Abandoned, Site
from tests.ipam.model.checker import require

_LAST_NOTES = 30


def run(cluster, folder, *, seed, machines, operations, strikers):
    """Start `cluster`, run the operations under faults, and return the tally.

    Each striker is a list of faults, and the longest pause in seconds before each.
    """
    rng = random.Random(seed)
    with Site(folder) as site:
        site.open(cluster, machines)
        site.start(_direct, site, rng, operations, strikers).result()
        (folder / "diary.txt").write_text("\n".join(site.tally.diary))
        for at, process in enumerate(site.processes):
            (folder / f"{at}-{getattr(process, 'node', 'controller')}.log").write_text(
                process.log.read_text()
            )
        lines = [line for process in site.processes for line in process.logged()]
        site.tally.logged.update(line["message"] for line in lines)
        if site.failures:
            notes = [f"seed {seed}; logs in {folder}", *site.tally.diary[-_LAST_NOTES:]]
            site.failures[0].add_note("\n".join(notes))
            raise site.failures[0]
    crashes = [line["traceback"] for line in lines if "traceback" in line]
    require(not crashes, "crash", "".join(crashes[:1]))
    return site.tally


def _direct(site, rng, operations, strikers):
    for machine in site.machines:
        machine.start_pods(rng)
    enough = threading.Event()
    striking = [
        site.start(_strike, site, random.Random(rng.random()), faults, pause, enough)
        for faults, pause in strikers
    ]
    while site.tally.operations < operations:
        site.sleep(0.2)
    enough.set()
    for each in striking:
        each.result()
    if site.failures:
        raise Abandoned
    site.tally.note("the faults have ended")
    healing.require_no_leak(site, rng)


def _strike(site, rng, faults, pause, enough):
    """Deals the faults like cards, and goes through all of them at least once."""
    dealt, deck = 0, []
    while dealt < len(faults) or not enough.is_set():
        site.sleep(rng.uniform(0.3, 1) * pause)
        deck = deck or rng.sample(faults, len(faults))
        fault, dealt = deck.pop(), dealt + 1
        with _victims(site, rng, fault) as victims:
            what = " ".join([fault.__name__, *(each.name for each in victims)])
            site.tally.note(f"{what} begins")
            fault(site, rng, *victims)
            site.tally.note(f"{what} ends")
            site.tally.struck(fault.__name__)


@contextmanager
def _victims(site, rng, fault):
    """One machine for the fault of a node. There are fewer strikers than machines."""
    if fault not in OF_A_NODE:
        yield []
        return
    with site.node_faults:
        while not (machine := rng.choice(site.machines)).is_struck.acquire(blocking=False):
            pass
        yield [machine]
        machine.is_struck.release()
