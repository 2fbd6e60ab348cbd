"""Beside which releases of Fleet the lane writes. A Deployment stands for Fleet."""

import contextlib
from functools import partial
from pathlib import Path

import msgspec
import pytest

from tests.fleet.fastlane.site import Site
from tests.lab import accounts, chart, fleet
from tests.lab.agents import Fleet
from tests.lab.cluster import wait_for
from unstall.fleet.fastlane import installation
from unstall.fleet.upstream import releases

DIGEST = "registry.example/fleet@sha256:"


@pytest.mark.parametrize(
    ("image", "given", "release", "reason"),
    [
        ("rancher/fleet:v0.12.2", "", "0.12.2", None),
        ("rancher/fleet:v0.12.3", "", "0.12.3", "deletes-writes"),
        ("rancher/fleet:v0.13.15", "", "0.13.15", "deletes-writes"),
        ("rancher/fleet:v0.13.16", "", "0.13.16", "deletes-writes"),
        ("rancher/fleet:v0.14.3", "", "0.14.3", "deletes-writes"),
        ("rancher/fleet:v0.14.4", "", "0.14.4", None),
        ("rancher/fleet:v0.14.11", "", "0.14.11", "not-compared"),
        ("rancher/fleet:v0.17.0", "", "0.16.1", "not-compared"),
        ("rancher/fleet:v1.0.0", "", "0.16.1", "not-compared"),
        ("rancher/fleet:v0.9.13", "", "0.10.0", "not-compared"),
        ("rancher/fleet:v0.14.4-rc.1", "", "0.14.4", "not-compared"),
        ("rancher/fleet:v0.14.4-rc.1", "0.14.4", "0.14.4", "not-compared"),
        ("rancher/fleet:v0.15.2-hotfix-ab12.1", "", "0.15.2", "not-compared"),
        ("rancher/fleet:v0.15.2-corp1", "0.15.2", "0.15.2", None),
        ("registry.example:5000/rancher/fleet:v0.15.2-linux-arm64@sha256:1", "", "0.15.2", None),
        ("rancher/fleet:106.1.2_up0.12.4", "", "0.12.4", "deletes-writes"),
        ("rancher/fleet:v0.10.2", "104.1.0+up0.10.2", "0.10.2", None),
        ("rancher/fleet:dev", "107.0.1+up0.13.1", "0.13.1", "deletes-writes"),
        ("rancher/fleet:dev", "109.0.0+up0.15.0-rc.3", "0.15.0", "not-compared"),
        ("rancher/fleet:dev", "", "0.16.1", "unknown-version"),
        ("rancher/fleet:latest", "0.15.2", "0.15.2", "unknown-version"),
        ("rancher/fleet:latest@sha256:1", "0.15.2", "0.15.2", None),
        ("corp/gitops:v0.15.2", "", "0.16.1", "unknown-version"),
        ("corp/gitops:v0.13.2", "0.12.2", "0.13.2", "stale-version"),
        ("rancher/fleet:v0.16.1", "0.15.6", "0.16.1", "stale-version"),
    ],
)
def test_the_rules_to_follow_and_the_reason_to_shadow(image, given, release, reason):
    spec = {"template": {"spec": {"containers": [{"name": "fleet-controller", "image": image}]}}}
    running = {"spec": spec, "status": {"availableReplicas": 1}}
    controller = msgspec.convert(running, installation.ControllerDeployment)
    found = installation.identify(controller, given, lambda _image: None)
    assert (str(found.release), found.hold and found.hold.reason) == (release, reason)


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("running", "rules", "reason"),
    [
        ("0.12.2", "0.12.2", None),
        ("0.12.3", "0.12.3", "deletes-writes"),
        ("0.13.15", "0.13.15", "deletes-writes"),
        ("0.14.3", "0.14.3", "deletes-writes"),
        ("0.14.4", "0.14.4", None),
        ("0.17.0", "0.16.1", "not-compared"),
    ],
)
def test_it_writes_only_beside_a_release_that_keeps_its_work(fleet_cluster, running, rules, reason):
    with contextlib.closing(Site(fleet_cluster, rules)) as site:
        site.waiting("new")
        fleet.announce(site.lab, running)
        site.start(version="")
        assert site.act_on_a_new_match("new") == ("shadowed" if reason else "written")
        assert (site.hold(), site.metric("writing")) == (reason, not reason)


@pytest.mark.cluster
def test_it_stands_back_from_a_fleet_that_is_stopped(site):
    fleet.announce(site.lab, site.version, available=0)
    site.start(wait=False)
    site.await_problem("is not running")
    assert site.metric("writing") == 0


@pytest.mark.cluster
def test_a_mismatch_beside_an_unknown_release_halts_nothing(site):
    site.waiting("new")
    fleet.announce(site.lab, "0.17.0")
    site.start(version="")
    site.act_on_a_new_match("new")
    site.deploy_as_fleet("new", stagedDeploymentID="s-1:2")
    site.await_outcome("mismatch")
    assert site.metric("halted") == 0


@pytest.mark.cluster
def test_it_follows_a_downgrade_and_an_upgrade_and_says_why_it_shadows(site):
    """As a process, under the chart's account."""
    lab, actions = site.lab, []
    site.waiting("down", "up")
    chart.grant(lab, chart.on(fleet={"write": True}))
    fleet.announce(lab, site.version)
    with Fleet(accounts.kubeconfig(lab, "unstall-fleet")) as processes:
        lane = processes.controller_process("--enable=fleet", "--write", "--fleet-settle=0s")
        lane.await_log("the self-check passed")
        for name, version, writing in (("down", "0.13.15", 0), ("up", site.version, 1)):
            fleet.announce(lab, version)
            wait_for(lambda v=version: lane.logged("following Fleet")[-1]["fleet"] == v, version)
            wait_for(lane.is_ready, "the lane")
            assert lane.metric("unstall_fleet_writing") == writing
            assert lane.metric("unstall_fleet_shadowing", reason="deletes-writes") == 1 - writing
            site.label(**{name: "y"})
            actions.append(wait_for(lambda: lane.logged("a new match")[len(actions) :], name)[0])
        assert lane.await_log("only shadowing")["reason"] == "deletes-writes"
        path = f"/api/v1/namespaces/{fleet.SYSTEM}/events?fieldSelector=reason=FastLaneShadowing"
        [event] = wait_for(lambda: lab.request("GET", path)["items"], "an Event")
    assert [each["action"] for each in actions] == ["shadowed", "written"]
    assert list(site.deployments()) == ["up"]
    assert event["involvedObject"]["name"] == "fleet-controller"
    assert "Fleet v0.13.15 may delete a BundleDeployment" in event["message"]


@pytest.mark.cluster
@pytest.mark.parametrize("namespace", [fleet.SYSTEM, "mistaken"])
def test_a_given_version_that_the_image_contradicts_is_stale(site, namespace):
    site.waiting("new")
    fleet.announce(site.lab, "0.16.0")
    site.start(fleet_namespace=namespace)
    assert (site.act_on_a_new_match("new"), site.hold()) == ("shadowed", "stale-version")


@pytest.mark.cluster
def test_so_is_one_that_was_given_for_another_image_even_after_a_rollback(site):
    site.waiting("first", "second", "third")
    fleet.announce(site.lab, "", image=DIGEST + "1" * 64)
    site.start()
    assert site.act_on_a_new_match("first") == "written"
    site.stop()
    fleet.announce(site.lab, "", image=DIGEST + "2" * 64)
    site.start()
    assert (site.act_on_a_new_match("second"), site.hold()) == ("shadowed", "stale-version")
    site.stop()
    site.start(version="0.16.0")
    assert site.metric("writing") == 1
    site.stop()
    site.start()
    site.await_hold("stale-version")
    site.lab.kubectl("delete", "configmap", "unstall-fleet-version", "-n", site.namespace)
    site.await_hold(None)
    assert site.act_on_a_new_match("third") == "written"


@pytest.mark.cluster
def test_the_charts_account_may_record_each_given_version(site):
    fleet.announce(site.lab, "", image=DIGEST + "1" * 64)
    for version in ("0.16.0", "110.0.0+up0.16.1"):
        chart.grant(site.lab, chart.on(fleet={"write": True, "version": version}))
        with Fleet(accounts.kubeconfig(site.lab, "unstall-fleet")) as processes:
            flags = ("--enable=fleet", "--write", f"--fleet-version={version}")
            lane = processes.controller_process(*flags)
            wait_for(partial(lane.metric, "unstall_fleet_writing"), "the lane to write")


@pytest.mark.cluster
def test_a_given_version_that_cannot_be_checked_is_not_trusted(site):
    """The chart's account has no right to ConfigMaps in this namespace, but for the halt."""
    site.waiting("new")
    chart.grant(site.lab, chart.on(fleet={"write": True}))
    halts = ("--verb=list,watch", "--resource=configmaps", "--resource-name=unstall-fleet-halt")
    account = f"--serviceaccount={accounts.NAMESPACE}:unstall-fleet"
    site.lab.kubectl("create", "role", "halt", *halts, "-n", site.namespace)
    site.lab.kubectl("create", "rolebinding", "halt", "--role=halt", account, "-n", site.namespace)
    fleet.announce(site.lab, "", image=DIGEST + "1" * 64)
    site.start(kubeconfig=accounts.kubeconfig(site.lab, "unstall-fleet"))
    assert (site.act_on_a_new_match("new"), site.hold()) == ("shadowed", "unknown-version")


def test_advice_and_the_manual_name_the_releases_that_delete_its_work():
    root, span = Path(__file__).parents[3], f"{releases.FIRST_DELETING} to {releases.LAST_DELETING}"
    pages = (
        "analysis/catalog/data/risks/fleet.yaml",
        "analysis/catalog/data/rollout.yaml",
        "../../docs/fleet.md",
    )
    assert [page for page in pages if span not in (root / "src/unstall" / page).read_text()] == []
