"""Which nodes carry the second taint."""

import pytest

from tests.remedies.gate.builders import DATE, condition, live, taint
from unstall.model.remedies import EXHAUSTED_VALUE, START_TAINT
from unstall.remedies.gate import marks, taint_budget
from unstall.remedies.gate.settings import TaintCap


def dry(name, age=0, **fields):
    return live(condition("False", "Exhausted", age), name=name, **fields)


def chosen(nodes, cap, placed=()):
    return taint_budget.select_nodes_to_taint(
        nodes, filter(marks.exhausted_condition, nodes), placed, cap
    )


@pytest.mark.parametrize(
    ("size", "cap", "count"),
    [
        (50, TaintCap(3), 3),
        (59, TaintCap(10, True), 5),
        (5, TaintCap(10, True), 1),
        (5, TaintCap(0, True), 0),
        (5, TaintCap(100, True), 4),
        (1, TaintCap(9), 0),
    ],
)
def test_the_cap_holds_and_one_node_stays_open(size, cap, count):
    assert len(chosen([dry(f"n{n}") for n in range(size)], cap)) == count


def test_a_taint_stays_where_it_is():
    assert chosen([dry("a"), dry("b"), dry("c")], TaintCap(1), placed={"c"}) == ["c"]


@pytest.mark.parametrize(
    "other",
    [
        {"taints": [taint("node-role.kubernetes.io/control-plane")]},
        {"taints": [taint(START_TAINT)]},
        {"unschedulable": True},
        {"ready": "Unknown"},
    ],
)
def test_a_node_that_could_not_take_the_pods_is_no_alternative(other):
    assert chosen([dry("a"), live(name="b", **other)], TaintCap(9)) == []
    assert chosen([dry("a", **other), dry("b"), live(name="c")], TaintCap(9))[-1] == "b"


def test_a_dedicated_pool_is_served_too():
    gpu = {"taints": [taint("gpu")]}
    assert chosen([dry("a", **gpu), dry("b", **gpu)], TaintCap(9)) == ["a"]


def test_silence_is_measured_on_our_own_clock():
    pulses = taint_budget.HeartbeatTracker(120)

    def is_heard(node, now):
        return bool(pulses.exhausted([node], now, DATE))

    assert [is_heard(dry("ahead", -9999), now) for now in (0, 119, 120)] == [True, True, False]
    assert not is_heard(dry("behind", 9999), 200)
    assert [is_heard(dry("behind", 9969), now) for now in (230, 349, 350)] == [True, True, False]
    carrier = dry("carrier", 9999, taints=[taint("any", EXHAUSTED_VALUE)])
    assert [is_heard(carrier, now) for now in (400, 520)] == [True, False]
