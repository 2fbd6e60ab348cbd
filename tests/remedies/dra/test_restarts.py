import shlex
import time

import pytest

from tests.command import unstall
from tests.lab import wait_for
from tests.lab.agents import Fleet
from tests.remedies.dra.site import LATENT, SOUND
from unstall.model.errors import UnstallError
from unstall.remedies.dra import controller
from unstall.remedies.dra.restart_lock import GRANTED
from unstall.remedies.dra.settings import DraControllerSettings

pytestmark = pytest.mark.cluster

ROLLING = {"canaries": False, "detect": True, "restarts": True}
ASKING, HOLDING = {"True", "asked"}, {"True", "asked", "granted"}


@pytest.fixture
def roll(site):
    """Two deadlocked nodes have asked, and `a` has the turn."""
    site.add("a", "b", dump=LATENT)
    site.lead(**ROLLING)
    site.step(0, 10)
    site.agents("a", "b")
    site.step(0, 1)
    assert site.marks("a", "b") == [HOLDING, ASKING]
    return site


def test_nodes_restart_one_at_a_time_across_a_change_of_leader(roll):
    roll.agents("a", "b", "a")
    assert roll.restarts() == ["a"]
    roll.lead(**ROLLING)
    roll.dumps["a"] = SOUND
    roll.step(10, 0)
    assert roll.marks("a", "b") == [{"False", "granted"}, ASKING]
    roll.step(10, 0)
    assert roll.marks("a", "b") == [{"False"}, HOLDING]
    roll.agents("a", "b")
    assert roll.restarts() == ["a", "b"]


def test_a_lagging_mirror_gives_no_second_turn(site, monkeypatch):
    site.add("a", "b", dump=LATENT)
    site.lead(**ROLLING)
    site.step(0, 10)
    site.agents("b")
    b_then = site.node("b")
    site.step()
    site.agents("a")
    monkeypatch.setattr(site.workers.drivers.nodes, "items", lambda: [site.node("a"), b_then])
    site.workers.detection.reconcile()
    assert site.marks("a", "b") == [ASKING, HOLDING]


@pytest.mark.parametrize("fault", ["still deadlocked", "not ready"])
def test_a_restart_that_does_not_help_stops_the_roll(roll, fault):
    roll.agents("a")
    if fault == "not ready":
        roll.dumps["a"] = SOUND
        roll.set_ready("a", "False")
    for _ in range(3):
        roll.step(3600)
        roll.agents("a", "b")
    assert (roll.restarts(), roll.metric("restarts_halted")) == (["a"], 1)
    assert [node for node, _ in roll.told.of("DRARestartsHalted")] == ["a"]
    roll.cluster.kubectl("annotate", "node", "a", f"{GRANTED}-")
    roll.step()
    assert (roll.marks("b"), roll.metric("restarts_halted")) == ([HOLDING], 0)


@pytest.mark.parametrize("skew", [61, -62])
def test_a_stale_turn_is_not_taken_and_passes_on(roll, skew):
    roll.now += skew
    roll.agents("a")
    assert roll.restarts() == []
    roll.step(400, 0)
    assert roll.marks("a", "b") == [{"True"}, HOLDING]
    assert len(roll.told.of("DRARestartUnused")) == 1


def test_a_turn_that_has_passed_on_is_not_taken_by_an_agent_that_lags(roll):
    then, seen = roll.now, roll.node("a")
    roll.step(400, 0)
    assert roll.marks("b") == [HOLDING]
    roll.now = then
    roll.agents("a", sees=seen)
    assert roll.restarts() == []


def test_a_turn_that_was_taken_at_the_last_moment_does_not_pass_on(roll, monkeypatch):
    before = roll.workers.drivers.nodes.items()
    roll.agents("a")
    monkeypatch.setattr(roll.workers.drivers.nodes, "items", lambda: before)
    roll.now += 400
    roll.workers.detection.reconcile()
    assert roll.marks("a", "b") == [{"True", "granted"}, ASKING]


def test_a_failed_write_does_not_spend_the_turn(roll):
    with roll.refusing("PATCH", "/a"), pytest.raises(UnstallError, match="refused"):
        roll.agents("a")
    assert roll.restarts() == []
    roll.agents("a")
    assert roll.restarts() == ["a"]


def test_a_kubelet_that_someone_has_just_restarted_gets_no_turn(site):
    site.add("a", dump=LATENT)
    site.lead(**ROLLING)
    site.step(0, 10)
    site.agents("a")
    site.dumps["a"] = SOUND
    site.step(1, 1)
    site.agents("a")
    assert (site.marks("a"), site.restarts()) == ([{"False"}], [])


def test_the_rate_limit_outlives_the_agent(roll):
    roll.agents("a")
    roll.cluster.kubectl("annotate", "node", "a", f"{GRANTED}-")
    roll.now += 3599
    with roll.writing_nothing():
        roll.agents("a")
    roll.now += 1
    roll.agents("a")
    assert roll.marks("a") == [ASKING]


@pytest.mark.parametrize("text", [b"", b"{}", b'{"at": "noon", "grant": ""}', b"\xff\xfe{\0"])
def test_an_unreadable_record_means_no_restart(roll, text):
    (roll.folder / "a").mkdir()
    (roll.folder / "a/dra-restart.json").write_bytes(text)
    with pytest.raises(UnstallError, match=r"dra-restart\.json is unreadable"):
        roll.agents("a")
    assert roll.restarts() == []


def test_a_failed_command_is_reported_and_not_run_again(roll):
    roll.agents("a", "a", restart_command=("sh", "-c", "echo no such unit >&2; exit 5"))
    said = "The restart command exited with status 5: no such unit"
    assert roll.told.of("DRARestartFailed") == [("a", said)]


def test_neither_a_dry_run_nor_an_upgraded_kubelet_restarts(roll):
    with roll.writing_nothing():
        roll.agents("a", dry_run=True)
    roll.upgrade("a")
    roll.agents("a")
    assert roll.restarts() == []


def test_undo_leaves_nothing(roll):
    def undo(*flags):
        command = ("controller", "--enable=dra", "--undo", f"--kubeconfig={roll.as_controller}")
        assert unstall(*command, *flags).status == 0

    roll.add("c")
    roll.lead(detect=True, max_tainted=1)
    roll.step(0, 10)
    assert (roll.marks("a"), roll.visited()) == ([{*HOLDING, "taint"}], ["c"])
    with roll.writing_nothing():
        undo("--dry-run")
    flags = ("--node-name=b", "--enable=dra", "--undo", f"--kubeconfig={roll.as_agent}")
    assert (unstall("agent", *flags).status, roll.marks("b")) == (0, [{"True"}])
    undo()
    undo()
    assert (roll.marks(*"abc"), roll.visited()) == ([set(), set(), set()], [])


def test_undo_removes_a_taint_under_any_key_whatever_else_fails(site):
    site.add("a", "b", dump=LATENT)
    site.lead(canaries=False, detect=True, max_tainted=2, taint_key="custom")
    site.step(0, 10)
    with site.refusing("PATCH", "/status"), pytest.raises(UnstallError, match="refused"):
        controller.undo(site.service(site.as_controller), DraControllerSettings())
    assert [site.node(name).has_taint("custom") for name in "ab"] == [False, False]


def test_the_agent_process_takes_its_turn_and_watches_only_its_own_node(site):
    site.add("a", dump=LATENT)
    site.lead(**ROLLING)
    with site.cluster.audit() as entries, Fleet(site.as_agent) as fleet:
        idle = fleet.agent_process("b", enable="dra")
        command = f"--dra-restart-command={shlex.join(site.command('a'))}"
        agent = fleet.agent_process("a", command, enable="dra")
        site.now = time.time() - 10
        site.step(0, 10)
        wait_for(lambda: site.marks("a") == [ASKING], "the request")
        site.step()
        wait_for(lambda: agent.metric("unstall_dra_restarts_total", result="done"), "the restart")
        assert len(idle.logged("without --dra-restart-command, the agent has no part in dra")) == 1
    assert site.restarts() == ["a"]
    own = [e["objectRef"] for e in entries if e["user"]["username"].endswith("unstall-agent")]
    assert {ref["name"] for ref in own if ref["resource"] != "events"} == {"a"}
