"""Seeded runs of the whole core. To repeat one: `UNSTALL_SEEDS=17-17 pytest -m soak` on this file."""

import os
from collections import Counter

import pytest

from tests.ipam.model.run import run

pytestmark = pytest.mark.simulation

HARD_CASES = {
    "a partitioned node looks dead",
    "a partitioned agent refuses an ADD",
    "a lost journal",
    "a damaged journal",
    "a node name is reused",
    "two agents with one journal",
    "two agents with a journal each",
    "an etcd restore loses a grant that is in use",
    "an agent starts just after a restore",
    "an agent is away for a restore",
    "a snapshot is taken while an epoch is incomplete",
    "the CRDs are deleted",
    "blocks are deleted by hand",
    "holders are deleted by hand",
    "a backup is restored",
    "a backup is older than a release",
    "claims wait for a node with pods",
    "GrantsLost",
    "a claim times out, and commits now",
    "a claim times out, and commits later",
    "killed between a journal write and a request",
    "a hand-back races an ADD",
    "a repeated ADD",
    "a late DEL",
    "a same-named StatefulSet pod",
    "GC races an ADD",
    "half of a dual-stack request fails",
    "an edited range leaves an attachment out",
    "an address is imported",
    "imported state holds a duplicate",
    "a reboot",
    "a drain",
    "a Node is deleted",
    "two controllers at once",
    "clocks of different rates",
    "ReleaseRefused",
    "released: journal-lost",
    "released: node-deleted",
    "released: operator",
    "released: out-of-service",
}
FIRST, LAST = map(int, os.environ.get("UNSTALL_SEEDS", "100-3099").split("-"))


def test_every_hard_case_is_reached_and_survived():
    """Which seed reaches what depends on the product, so it takes as many as it needs."""
    reached = Counter()
    for seed in range(100):
        reached += run(seed).reached
        if seed >= 5 and reached.keys() >= HARD_CASES:
            break
    assert HARD_CASES - reached.keys() == set()


def test_a_seed_repeats_itself():
    first, second = (run(0, rounds=10) for _ in range(2))
    assert (first.steps, first.requests) == (second.steps, second.requests)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(FIRST, LAST + 1, 100))
def test_many_seeds(seed):
    worlds = (run(each) for each in range(seed, min(seed + 100, LAST + 1)))
    assert sum(world.reached["an ADD"] for world in worlds)
