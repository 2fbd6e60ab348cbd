"""`unstall ipam migrate`, as a user sees it."""

import pytest

from tests.command import unstall
from tests.ipam.migration.site import OURS, WHEREABOUTS
from tests.lab import objects, roles
from tests.lab.agents import Fleet
from tests.lab.cluster import wait_for
from unstall.ipam.migration import run


@pytest.fixture
def migrate(site, monkeypatch):
    monkeypatch.setattr(run, "POOL_CACHE_SECONDS", 0)
    monkeypatch.setattr(run, "CHECK_PAUSE", 0)
    site.build().make_pool()
    return lambda *words: unstall(
        "ipam", "migrate", *words, "--kubeconfig", site.cluster.kubeconfig
    )


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "NAMESPACE/NETWORK"),
        (["net"], "as NAMESPACE/NETWORK"),
        (["a/b c"], "not a Kubernetes name"),
        (["a/b", "--finish", "--reverse"], "not both"),
        (["a/b", "--nodes", "a in"], "selector"),
        (["a/b", "--quiet-period", "soon"], "duration"),
    ],
)
def test_bad_usage(words, said):
    result = unstall("ipam", "migrate", *words)
    assert (result.status, result.out) == (2, "")
    assert said in result.err


@pytest.mark.cluster
def test_there_and_back(site, migrate):
    original = site.config()
    planned = migrate("default/net", "--dry-run")
    assert (planned.status, planned.err, site.plugin()) == (0, "", WHEREABOUTS)
    assert 'switch   set "type": "unstall-ipam" in default/net' in planned.out

    switched = migrate("default/net")
    assert (switched.status, site.plugin()) == (0, OURS)
    assert "GitOps" in switched.out
    assert "unstall ipam migrate default/net --finish --kubeconfig=" in switched.out

    finished = migrate("default/net", "--finish", "--quiet-period=0", "-o", "json").json
    assert (finished["action"], finished["obstacles"]) == ("finish", [])
    assert {"retire", "seal"} <= {step["name"] for step in finished["steps"]}

    assert migrate("default/net", "--reverse").status == 0
    assert site.config() == original


@pytest.mark.cluster
def test_a_refusal_is_status_1_and_shows_text_as_text(site, migrate):
    site.pod("live", "a", "10.9.0.1")
    site.set_entry("1", "\x1b[31mred")
    result = migrate("default/net")
    assert result.status == 1
    assert "nothing changed" in result.out
    assert "default/red" in result.out


@pytest.mark.cluster
def test_a_real_agent_reports_a_plugin_that_the_runtime_would_not_find(site, migrate, tmp_path):
    def obstacles():
        return [
            e["detail"] for e in migrate("default/net", "--dry-run", "-ojson").json["obstacles"]
        ]

    site.cluster.create(objects.node("k3s"))
    (tmp_path / OURS).touch()
    with Fleet(site.cluster.kubeconfig) as fleet:
        fleet.agent_process("k3s", f"--ipam-cni-bin-dir={tmp_path}")
        wait_for(lambda: obstacles() == [f"{tmp_path} lacks whereabouts on k3s."], "the refusal")
        (tmp_path / WHEREABOUTS).touch()
        wait_for(lambda: not obstacles(), "the next report")


@pytest.mark.cluster
def test_an_unknown_network_is_bad_usage(migrate):
    result = migrate("default/nope")
    assert (result.status, "default/nope" in result.err) == (2, True)


@pytest.mark.cluster
def test_the_documented_rights_are_enough(site, migrate):
    rules = roles.documented("ClusterRole", "unstall-ipam-migrate")
    site.start("old", "a")
    kubeconfig = site.cluster.user(rules)
    for flags in ([], ["--finish", "--quiet-period=0"], ["--reverse"]):
        result = unstall("ipam", "migrate", "default/net", *flags, "--kubeconfig", kubeconfig)
        assert result.status == 0, result
