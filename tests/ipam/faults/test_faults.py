"""Real agents, controllers, shim and API server under faults. `UNSTALL_SEED` chooses the run."""

import os
from pathlib import Path

import pytest

from tests.ipam.faults import faults, losses
from tests.ipam.faults.networks import SHARES
from tests.ipam.faults.run import run
from tests.ipam.faults.runtime import CUT_SHORT, FULL
from tests.ipam.model.checker import Violation

pytestmark = pytest.mark.soak
SEED = int(os.environ.get("UNSTALL_SEED", "1"))


def test_100_000_operations_under_faults_leave_no_duplicate_and_no_leak(
    new_control_plane, tmp_path, capsys
):
    strikers = [
        (faults.OF_A_NODE, 5),
        (faults.OF_A_NODE, 10),
        ([faults.kill_agent], 15),
        ([*faults.OF_THE_CLUSTER, *losses.ALL], 40),
    ]
    tally = run(
        new_control_plane(), tmp_path, seed=SEED, machines=6, operations=100_000, strikers=strikers
    )
    with capsys.disabled():
        print(f"\nSeed {SEED}: {tally}")

    # Agents that refused everything would give no duplicate either.
    assert tally.success("ADD") > 0.8
    assert min(tally.success("ADD", network.name) for network in SHARES) > 0.5
    for operation in ("repeated ADD", "CHECK", "DEL", "late DEL"):
        assert tally.outcomes(operation)["ok"] > 1000
    for fault in (*faults.OF_A_NODE, *faults.OF_THE_CLUSTER, *losses.ALL):
        assert tally.faults[fault.__name__]
    assert {FULL, CUT_SHORT, "grants unconfirmed", "write-back awaited"} <= tally.outcomes(
        "ADD"
    ).keys()
    assert {
        "the journal is damaged, and is set aside",
        "taking over a lost journal's addresses",
        "freed an address that no pod uses",
        "freed a lost holder",
        "asking for idle addresses",
    } <= tally.logged.keys()


@pytest.mark.parametrize(
    ("bug", "fault", "operations", "verdict"),
    [
        ("no quarantine", faults.lose_journal, 30_000, "duplicate"),
        ("grants never expire", faults.give_up_partitioned_node, 30_000, "duplicate"),
        ("no wait for nodes", losses.reinstall_crds, 30_000, "duplicate"),
        ("a repeat gets a new address", faults.kill_agent, 1000, "changed"),
        ("no sweep for leaks", faults.kill_agent, 1000, "leak"),
    ],
)
def test_a_planted_bug_is_caught(
    bug, fault, operations, verdict, new_control_plane, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("planted")), prepend=os.pathsep)
    monkeypatch.setenv("UNSTALL_PLANTED", bug)
    with pytest.raises(Violation, match=f"^{verdict}: "):
        run(
            new_control_plane(),
            tmp_path,
            seed=SEED,
            machines=3,
            operations=operations,
            strikers=[([fault], 5)],
        )
