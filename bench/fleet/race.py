"""How often Fleet deletes a BundleDeployment of the lane's, because it has yet to see the label.

Each Bundle is already on other clusters, one of which keeps changing. So Fleet is always
reconciling these very Bundles, which is when it is likeliest to act on an old view.
"""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path

from bench.fleet import site
from bench.measure import Ratio
from tests.fleet.upstream import trial
from tests.lab import ControlPlane, fleet
from tests.lab.cluster import wait_for

_SETTLES = ("0s", "")  # the empty one is the default
_ROUNDS, _AT_ONCE = 20, 5


def removals(scratch: Path) -> Iterator[Ratio]:
    for peer in site.peers():
        members = site.clusters(4)
        for each in members[1:]:
            each["metadata"]["labels"]["tier"] = "old"
        keys = [f"k{settle}-{at}" for settle in range(len(_SETTLES)) for at in range(_ROUNDS)]
        bundles = [
            site.bundle(f"{key}-{at}", {"tier": "old"}, {key: "y"})
            for key in keys
            for at in range(_AT_ONCE)
        ]
        with site.stocked(scratch, peer, members, bundles) as lab, fleet.running(lab, peer):
            for at, settle in enumerate(_SETTLES):
                trial.settle(lab)
                flags = [f"--fleet-settle={settle}"] * bool(settle)
                removed, written = _run(lab, members, keys[at * _ROUNDS :][:_ROUNDS], flags)
                what = (
                    f"Fleet {peer} deletes, of those written after {settle or 'the default wait'}"
                )
                yield Ratio(what, removed, written or float("nan"), "objects", None)


def _run(
    lab: ControlPlane, members: list[site.Thing], keys: list[str], flags: list[str]
) -> tuple[float, float]:
    serial = itertools.count()
    with site.lane(lab, *flags) as lane:
        for count, key in enumerate(keys, 1):
            wait_for(lane.is_ready, "Fleet to write again what it removed", timeout=600)
            fleet.relabel(lab, members[1], {"churn": str(next(serial))})
            time.sleep(count % 5 * 0.05)  # so that the label meets each part of Fleet's pass
            fleet.relabel(lab, members[0], {key: "y"})
            wait_for(lambda n=count: len(lane.logged("a new match")) == n * _AT_ONCE, "the lane")
        trial.settle(lab)
        written = lane.metric("unstall_fleet_matches_total", action="written") or 0

        def compared(outcome: str) -> float:
            return lane.metric("unstall_fleet_comparisons_total", outcome=outcome)

        everything = len(keys) * _AT_ONCE
        wait_for(lambda: compared("agreed") == everything, "all to be in place", timeout=300)
        return compared("removed"), written
