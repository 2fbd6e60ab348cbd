import json

import pytest
from msgspec.structs import replace

from tests.checks.capacity.clusters import app, forecast, node
from tests.checks.networks import test_networks as networks
from unstall.model.snapshot import Unread
from unstall.report.forecast import sarif, words


def test_refusals_share_a_line_for_each_scope():
    def refused(kind, scope=""):
        why = f'{kind} is forbidden: User "ann" cannot list resource "{kind}" (HTTP 403)'
        return Unread(kind + scope, why)

    own = (refused(kind, " outside shop") for kind in ("jobs", "pods"))
    unread = (refused("nodes"), *own, Unread("bundles", "timed out"))
    assert words.blocking_gaps(replace(forecast(), unread=unread)) == [
        'nodes: User "ann" is forbidden to list them (HTTP 403)',
        'jobs and pods outside shop: User "ann" is forbidden to list them (HTTP 403)',
        "bundles: timed out",
    ]


def test_sarif_points_only_at_a_file_that_can_be_opened(tmp_path, monkeypatch):
    def place():
        [run] = json.loads(sarif.render(forecast(node(), planned=[app(1, cpu="9")])))["runs"]
        return run["results"][0]["locations"][0]

    monkeypatch.chdir(tmp_path)
    assert "physicalLocation" not in place()
    (tmp_path / "plan.yaml").touch()
    assert place()["physicalLocation"]["artifactLocation"] == {"uri": "plan.yaml"}


@pytest.mark.parametrize(
    ("definitions", "expected"),
    [
        (networks.fabric(26), "job/trainer in shop: 38 pods"),
        (networks.fabric(40), "network ib0 in shop and 4 more: at least 100 pods"),
        ([networks.network(range=networks.RANGE)], "job/trainer in shop: 100 pods"),
    ],
    ids=["full", "broken", "missing"],
)
def test_a_pod_counts_once_however_many_of_its_networks_hold_it_up(definitions, expected):
    [finding] = networks.forecast(*definitions, planned=[networks.trainer(100)]).findings
    assert words.headline(finding) == f"{expected} would stall in network"
