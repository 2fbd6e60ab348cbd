"""Networks of type unstall-ipam, in `unstall check`."""

import pytest

from tests.checks.networks.test_networks import (
    RANGE,
    app,
    fabric,
    forecast,
    found,
    network,
    nodes,
    pool,
    running,
    trainer,
)
from unstall.model.ipam import PLUGIN, RETIRED_LABEL


def test_migration_is_the_lasting_fix_for_contention():
    (finding,) = forecast(planned=[*fabric(), trainer(2400)]).findings
    lasting = next(step for step in finding.fix if step.when == "lasting")
    assert lasting.command == "unstall ipam migrate shop/ib0"


@pytest.mark.parametrize("keys", [{}, {"node_slice_size": "/28"}])
def test_the_incident_passes_with_only_the_type_changed(keys):
    answer = forecast(*nodes(300), planned=[*fabric(type=PLUGIN, **keys), trainer(2400)])
    assert (answer.findings, answer.unread) == ((), ())
    assert any("needs 2,400 of 4,094" in each.summary for each in answer.passed)


@pytest.mark.parametrize(("pods", "causes"), [(13, []), (14, ["ip-exhausted"])])
def test_the_gateway_is_no_conflict_and_costs_one_address(pods, causes):
    ours = network(type=PLUGIN, range=RANGE, gateway="10.1.0.1")
    assert found(planned=[ours, app(pods, kind="StatefulSet")]) == causes


@pytest.mark.parametrize(("space", "causes"), [("", []), ("other", ["address-conflict"])])
def test_ranges_on_one_link_may_overlap_within_a_space(space, causes):
    one = network(type=PLUGIN, range="10.1.0.0/24", enable_overlapping_ranges=False)
    other = network("wide", type=PLUGIN, range="10.1.0.0/23", network_name=space)
    assert found(planned=[one, other, app(100), app(100, "wide", "second")]) == causes


def test_marks_are_no_leak_and_are_not_counted_twice():
    ours = network(type=PLUGIN, range=RANGE)
    assert found(ours, pool(*[""] * 10), planned=[app(14, kind="StatefulSet")]) == []


def test_a_retired_pool_holds_nothing():
    retired = pool(*(f"gone-{number}" for number in range(10)))
    retired["metadata"]["labels"] = {RETIRED_LABEL: ""}
    ours = network(type=PLUGIN, range=RANGE)
    assert found(ours, retired, planned=[app(14, kind="StatefulSet")]) == []


def test_a_duplicate_is_found():
    twins = running(app(2), "10.1.0.1", "10.1.0.1")
    assert found(network(type=PLUGIN, range=RANGE), *twins) == ["address-conflict"]


def test_manifests_alone_cannot_show_whether_a_range_is_shared():
    both = [network(type=PLUGIN, range=RANGE), network("old", range=RANGE)]
    alone, dumped = forecast(planned=[*both, app(1)]), forecast(*both, planned=[app(1)], covers=())
    assert alone.findings == dumped.findings == ()
    assert (alone.inconclusive, dumped.inconclusive) == (False, True)


def test_a_shared_pool_keeps_the_plugins_apart_without_whereabouts_own_check():
    ours = network(type=PLUGIN, range="10.1.0.0/24")
    theirs = network("old", range=RANGE, enable_overlapping_ranges=False)
    assert found(ours, theirs, pool(""), planned=[app(3), app(3, "old", "second")]) == []


@pytest.mark.parametrize(
    ("keys", "confidences"),
    [
        ({}, ["certain"]),
        ({"range_start": "10.1.0.9"}, ["likely"]),
        ({"network_name": "blue"}, []),
        ({"range": "10.1.0.16/28"}, []),
        ({"range": "fd00::/64"}, []),
    ],
)
def test_a_neighbour_without_a_pool(keys, confidences):
    ours = network(type=PLUGIN, range=RANGE, range_end="10.1.0.8")
    theirs = network("old", master="eth2", **{"range": RANGE} | keys)
    answer = forecast(ours, planned=[theirs], covers=["IPPool"])
    assert [each.confidence for each in answer.findings if each.active] == confidences


@pytest.mark.parametrize(
    ("made", "entries", "causes"),
    [("2021", [], ["address-conflict"]), ("2021", [""], []), ("2019", [], [])],
)
def test_a_pool_that_was_made_again_lacks_the_marks_of_older_pods(made, entries, causes):
    workload, pod = running(app(1), "10.1.0.1")
    pod["metadata"]["creationTimestamp"] = "2020-01-01T00:00:00Z"
    again = pool(*entries)
    again["metadata"]["creationTimestamp"] = f"{made}-01-01T00:00:00Z"
    both = network(type=PLUGIN, range=RANGE), network("old", range=RANGE)
    assert found(*both, again, workload, pod) == causes
