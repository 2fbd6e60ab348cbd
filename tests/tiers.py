"""A pytest plugin that sorts the tests into tiers, and keeps any from being skipped unnoticed.

A test's tier is the first of `TIERS` among its markers. With none it is a unit test, which is
refused any program that would have to be fetched.
"""

import os
from collections import Counter

import pytest

from tests.lab import binaries

# They run in this order. The first mostly wait, and the last keep every worker busy to the end.
TIERS = ("node", "cluster", "simulation", "tools", "unit")
_TIER_OF_FIXTURE = {
    "node_lab": "node",
    "new_node_lab": "node",
    "control_plane": "cluster",
    "new_control_plane": "cluster",
    "promtool": "tools",
}
_WITHOUT_PEER = pytest.StashKey[Counter]()


def tier(item):
    """Return the name of a test's tier."""
    return next((name for name in TIERS if item.get_closest_marker(name)), "unit")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail every test that would skip")


def pytest_configure(config):
    config.stash[_WITHOUT_PEER] = Counter()


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    """Mark tests before `-m` selects among them, and put those that remain in order."""
    for item in items:
        for fixture in _TIER_OF_FIXTURE.keys() & item.fixturenames:
            item.add_marker(_TIER_OF_FIXTURE[fixture])
        if tier(item) == "unit":
            item.add_marker("unit")
    yield
    _deselect_without_peer(config, items)
    items.sort(key=lambda item: (TIERS.index(tier(item)), _work_unit(item)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_work_unit(item)))


def _work_unit(item):
    """Name the tests that one worker runs in a row: those of one tier in one file.

    All that share a lab are one unit, so that it is started once. These are long, and sort first.
    """
    labs = (name for name in ("node_lab", "service_lab") if name in item.fixturenames)
    return f"{tier(item)}:{next(labs, item.nodeid.partition('::')[0])}"


def _deselect_without_peer(config, items):
    unset = {}
    for item in items:
        wanted = {name for mark in item.iter_markers("peer") for name in mark.args}
        if missing := sorted(name for name in wanted if not os.environ.get(name)):
            unset[item] = " and ".join(missing)
    config.hook.pytest_deselected(items=list(unset))
    items[:] = [item for item in items if item not in unset]
    config.stash[_WITHOUT_PEER].update(unset.values())
    if hasattr(config, "workeroutput"):
        config.workeroutput["without_peer"] = dict(config.stash[_WITHOUT_PEER])


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    """Under xdist only the workers collect, and each counts the same."""
    counts = getattr(node, "workeroutput", {}).get("without_peer", {})
    node.config.stash[_WITHOUT_PEER] |= Counter(counts)


def pytest_terminal_summary(terminalreporter, config):
    for variables, count in sorted(config.stash[_WITHOUT_PEER].items()):
        terminalreporter.line(f"Deselected for want of {variables}: {count}", yellow=True)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    binaries.is_allowed = tier(item) in ("node", "cluster", "tools")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped(item.config, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped(collector.config, (yield))


def _fail_if_skipped(config, report):
    if report.skipped and config.getoption("no_skips") and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"{reason} (a failure under --no-skips)"
    return report
