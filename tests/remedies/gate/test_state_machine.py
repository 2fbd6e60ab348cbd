"""When the gate opens and closes, on a moved clock."""

import itertools
import random

import pytest

from tests.remedies.gate.builders import DATE, condition, live, taint
from unstall.model.remedies import START_TAINT
from unstall.remedies.gate.ip_counters.counts import FreeIps, NoConfigError, UnreadableError
from unstall.remedies.gate.settings import GateAgentSettings
from unstall.remedies.gate.state_machine import FAST, GatePhase, GateStateMachine

BLIND, MISSING = UnreadableError("no answer"), NoConfigError("no file")
NEW = {"taints": [taint(START_TAINT)]}


class Run:
    def __init__(self, node, **settings):
        self.machine, self.now = GateStateMachine(GateAgentSettings(**settings), node, 0, DATE), 0
        self.events = []

    def observe_count(self, result, seconds=1, *, is_ready=True, is_full=False):
        """One look a second. Returns the condition's reason."""
        for _ in range(seconds):
            if events := self.machine.observe_count(
                result, self.now, is_ready=is_ready, is_full=is_full
            ):
                self.events.append(events.reason)
            self.now += 1
        return self.machine.condition and self.machine.condition.reason


def test_a_new_node_waits_for_its_configuration_and_the_wanted_number():
    run = Run(live(**NEW), min_free=3)
    assert [run.observe_count(each) for each in (MISSING, BLIND, FreeIps(2))] == [
        "NoCNIConfig",
        "SourceUnreadable",
        "TooFewAddresses",
    ]
    assert (run.machine.phase, run.machine.interval) == (GatePhase.HOLDING, FAST)
    assert run.observe_count(FreeIps(3)) == "Available"
    assert (run.machine.phase, run.machine.interval, run.events) == (
        GatePhase.OPEN,
        None,
        ["GateOpened"],
    )


def test_it_fails_open_only_after_an_unbroken_spell_and_recovers():
    run = Run(live(**NEW))
    run.observe_count(BLIND, 200), run.observe_count(FreeIps(0))
    assert run.observe_count(BLIND, 300) == "SourceUnreadable"
    assert run.observe_count(BLIND) == "FailedOpen"
    assert (run.machine.phase, run.events) == (GatePhase.OPEN, ["GateFailedOpen"])
    assert (run.observe_count(FreeIps(1)), run.machine.interval) == ("Available", None)


def test_a_missing_configuration_fails_open_only_if_the_kubelet_has_one():
    run = Run(live(**NEW))
    assert run.observe_count(MISSING, 999, is_ready=False) == "NoCNIConfig"
    assert run.observe_count(MISSING, 301) == "FailedOpen"
    assert run.events == ["GateStillClosed", "GateFailedOpen"]


def test_a_wrong_folder_fails_open_at_once_but_only_if_the_other_networks_have_enough():
    run, blind = Run(live(**NEW)), FreeIps(omitted="no file", is_unreadable=True)
    assert run.observe_count(blind._replace(free=0)) == "TooFewAddresses"
    assert (run.observe_count(blind), run.observe_count(blind, 9), run.events) == (
        "FailedOpen",
        "FailedOpen",
        ["GateFailedOpen"],
    )
    assert run.observe_count(FreeIps(1)) == run.observe_count(blind) == "Available"


def test_no_address_holds_for_good_and_warns_once():
    run = Run(live(**NEW), min_free=2)
    assert run.observe_count(FreeIps(0), 9999) == "TooFewAddresses"
    assert run.events == ["GateStillClosed"]


@pytest.mark.parametrize("node", [live(**NEW), live(condition("False", "Exhausted"))])
def test_some_addresses_are_enough_after_the_longest_hold(node):
    run = Run(node, min_free=2, retaint=True)
    assert run.observe_count(FreeIps(1), 300) in ("TooFewAddresses", "Exhausted")
    assert (run.observe_count(FreeIps(1), 999), run.events) == ("Available", ["GateOpened"])


@pytest.mark.parametrize(
    ("earlier", "spec", "result"),
    [
        (condition("Unknown", "SourceUnreadable", 291), NEW, BLIND),
        (condition("False", "NoCNIConfig", 291), NEW, MISSING),
        (condition("False", "Exhausted", 291), {}, BLIND),
    ],
)
def test_the_longest_hold_outlasts_a_restart(earlier, spec, result):
    run = Run(live(earlier, **spec), retaint=True)
    assert run.observe_count(result, 10) == earlier["reason"]
    assert run.observe_count(result) == "FailedOpen"


def test_neither_a_time_of_counting_nor_a_clock_set_back_shortens_or_extends_the_hold():
    for earlier in (
        condition("False", "TooFewAddresses", 999),
        condition("Unknown", "SourceUnreadable", -999),
    ):
        run = Run(live(earlier, **NEW))
        assert (run.observe_count(BLIND, 300), run.observe_count(BLIND)) == (
            "SourceUnreadable",
            "FailedOpen",
        )


@pytest.mark.parametrize("condition_only", [False, True])
@pytest.mark.parametrize("reason", ["Available", "FailedOpen"])
def test_a_restart_does_not_close_an_open_gate(condition_only, reason):
    run = Run(live(condition("True", reason, 50)), condition_only=condition_only)
    assert {run.observe_count(result, 999) for result in (BLIND, MISSING, FreeIps(0))} == {reason}


def test_the_start_up_taint_may_come_late_and_go_by_hand():
    run = Run(live())
    assert (run.machine.interval, run.machine.condition) == (None, None)
    run.machine.observe_node(live(**NEW), 0)
    assert run.observe_count(FreeIps(0)) == "TooFewAddresses"
    run.machine.observe_node(live(), 1)
    assert (run.machine.interval, run.machine.condition) == (None, None)


@pytest.mark.parametrize("value", ["", "true", "unstall-gate"])
def test_the_start_up_taint_holds_with_any_likely_value(value):
    assert Run(live(taints=[taint("ours", value)]), taint="ours").machine.phase == GatePhase.HOLDING


def test_it_closes_again_after_a_while_and_opens_at_the_wanted_number():
    run = Run(live(), retaint=True, min_free=3)
    assert run.observe_count(FreeIps(3)) == run.observe_count(FreeIps(0), 30) == "Available"
    assert (
        run.observe_count(FreeIps(0))
        == run.observe_count(FreeIps(2), 20)
        == run.observe_count(BLIND, 20)
        == "Exhausted"
    )
    assert run.observe_count(FreeIps(3)) == run.observe_count(FreeIps(0), 59) == "Available"
    assert run.observe_count(FreeIps(0)) == "Exhausted"


def test_cooling_addresses_get_their_time():
    run = Run(live(), retaint=True)
    assert run.observe_count(FreeIps(0, grace=30), 60) is None
    assert run.observe_count(FreeIps(0, grace=30)) == "Exhausted"


def test_a_node_at_its_pod_limit_is_not_exhausted():
    run = Run(live(), retaint=True)
    assert (
        run.observe_count(FreeIps(0), 99, is_full=True)
        is run.observe_count(FreeIps(0), 99, is_full=None)
        is None
    )
    assert run.observe_count(FreeIps(0), 31) == "Exhausted"
    assert run.observe_count(FreeIps(0), is_full=True) == "Available"


@pytest.mark.parametrize("seed", range(10))
def test_no_run_of_readings_makes_it_flap(seed):
    rng, run, closings = random.Random(seed), Run(live(), retaint=True), []
    for _ in range(400):
        result = rng.choice([FreeIps(0), FreeIps(0), FreeIps(1), BLIND])
        for _ in range(rng.randrange(1, 45)):
            before = run.machine.phase
            run.observe_count(result)
            if (before, run.machine.phase) == (GatePhase.OPEN, GatePhase.EXHAUSTED):
                assert result == FreeIps(0)
                closings.append(run.now)
            assert result != FreeIps(1) or run.machine.phase == GatePhase.OPEN
    assert min(b - a for a, b in itertools.pairwise(closings)) > 60
