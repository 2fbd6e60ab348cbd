"""The generated reference is current, and the index of statuses keeps up with the causes."""

import re
from fnmatch import fnmatchcase

from tests.docs import manual
from tools import reference
from unstall.analysis import catalog

# The causes that the index leaves out, and why.
NOT_INDEXED = {}


def test_the_reference_is_current():
    assert manual.text("reference.md") == reference.page(), "run `make docs`"


def test_the_reference_has_each_metric_that_an_alert_or_a_dashboard_uses():
    files = [*manual.ROOT.glob("deploy/prometheus/*"), *manual.ROOT.glob("deploy/grafana/*")]
    used = {name for file in files for name in re.findall(r"unstall_\w+", file.read_text())}
    listed = set(re.findall(r"`(unstall_\w+)`", manual.text("reference.md")))
    assert {re.sub("_(bucket|count|sum)$", "", name) for name in used} - listed == set()
    assert len(used) > 10


def causes_in(text):
    """Return the ids that a text names. `rollout/fleet-*` is a pattern, and names several."""
    stages = "|".join({cause.stage for cause in catalog.causes().values() if cause.stage})
    names = re.findall(rf"`((?:{stages})/[-a-z]*[a-z*]|unknown)`", text)
    return {
        cause
        for name in names
        for cause in [each for each in catalog.causes() if fnmatchcase(each, name)] or [name]
    }


def test_the_index_of_statuses_names_every_cause():
    index = manual.text("explain.md").split("## What kubectl shows")[1].split("\n## ")[0]
    rows = "\n".join(line for line in index.splitlines() if line.startswith("|"))
    assert causes_in(rows) == set(catalog.causes()) - set(NOT_INDEXED)


def test_each_cause_in_the_manual_exists():
    named = causes_in("\n".join(page.read_text() for page in manual.PAGES))
    assert named - set(catalog.causes()) == set()


def test_each_flag_in_the_manual_exists():
    """Only the flags of the agent and the controller, whose prefixes no other program has."""
    pattern = r"--(?:ipam|gate|cpu|dra|fleet)-[-a-z]*[a-z]"
    named = {flag for page in manual.PAGES for flag in re.findall(pattern, page.read_text())}
    assert named - set(re.findall(pattern, manual.text("reference.md"))) == set()
