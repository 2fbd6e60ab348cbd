"""`unstall check` at each stage of a migration, live and from a dump."""

import json

import pytest

from tests.command import unstall
from tests.ipam.migration.site import NETWORK, OURS, definition
from unstall.ipam.migration.outcome import Action

pytestmark = pytest.mark.cluster
SWITCH, FINISH, REVERSE = Action
WIDE = {"range": "10.9.0.0/24", "enable_overlapping_ranges": False}


@pytest.fixture(params=["live", "dump"])
def check(request, site, tmp_path):
    def run(*manifests):
        words = ["--live", "--kubeconfig", site.cluster.kubeconfig]
        if request.param == "dump":
            kinds = "network-attachment-definitions,ippools,pods,nodes"
            (dump := tmp_path / "dump.json").write_text(
                site.cluster.kubectl("get", kinds, "-A", "-ojson")
            )
            words = ["-f", dump]
        for number, manifest in enumerate(manifests):
            (path := tmp_path / f"{number}.json").write_text(json.dumps(manifest))
            words += ["-f", path]
        answer = unstall("check", "--only=networks", "-ojson", *words)
        assert answer.status == bool(answer.json["findings"]), answer
        return answer.json["findings"]

    return run


def fixes(findings):
    [finding] = findings
    assert (finding["cause"], finding["confidence"]) == ("network/address-conflict", "certain")
    return str(finding["fix"])


def test_only_whereabouts_over_a_finished_range_is_reported(site, check):
    old, new = definition("net", NETWORK), definition("net", NETWORK, OURS)
    site.build().make_pool()
    site.start("old", "a")
    site.succeed(SWITCH)
    site.start("new", "b")
    assert check() == check(old) == check(new) == []
    site.succeed(FINISH)
    assert check() == check(new) == []
    assert "in the manifest of default/net" in fixes(check(old))
    assert "in the manifest of default/wide" in fixes(check(definition("wide", WIDE)))
    site.succeed(REVERSE)
    assert check() == check(old) == check(new) == []


def test_a_neighbour_is_reported_until_its_pool_has_marks(site, check):
    site.build(plugin=OURS).make_pool(range_="10.8.0.0/24")
    site.start("new", "a")
    site.cluster.create(definition("wide", WIDE))
    assert "default/wide --reverse" in fixes(check())
    site.succeed(REVERSE, networks=["wide"])
    assert check() == []
