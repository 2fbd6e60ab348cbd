"""Each refusal names its cause, and leaves the network with the plugin that it had."""

import json
from pathlib import Path

import pytest

from tests.ipam.migration.site import NETWORK, OURS, WHEREABOUTS, definition, status
from tests.ipam.stepped import ranges
from tests.lab import objects
from tests.lab.ipam import API, ROOT
from unstall.ipam.migration import presence
from unstall.ipam.migration.definitions import LAST_APPLIED
from unstall.ipam.migration.outcome import Action
from unstall.ipam.migration.state import DEFINITIONS
from unstall.ipam.store import blocks, whereabouts_sync
from unstall.ipam.store.holders import HolderStore
from unstall.model.kinds import Kind
from unstall.systems.whereabouts import names

pytestmark = pytest.mark.cluster
SWITCH, FINISH, REVERSE = Action


def refuses(site, cause, words, action=SWITCH, **options):
    before = site.config()
    outcome = site.migrate(action, **options)
    [obstacle] = outcome.obstacles
    assert (obstacle.cause, words in obstacle.detail) == (cause, True), obstacle
    if "meanwhile" not in options:
        assert (outcome.steps, site.config()) == ((), before)


@pytest.fixture
def ready(site):
    site.build().make_pool()
    return site


@pytest.mark.parametrize(
    ("module", "words"), [(blocks, "AddressBlocks"), (whereabouts_sync, "absent")]
)
def test_kinds_that_are_not_installed(ready, monkeypatch, module, words):
    monkeypatch.setattr(module, "KIND", Kind("absent", "example.com"))
    refuses(ready, "not-installed", words)


def test_the_crds_are_where_the_refusal_says(ready, monkeypatch):
    monkeypatch.setattr(blocks, "KIND", Kind("absent", "example.com"))
    [obstacle] = ready.migrate().obstacles
    assert (ROOT / obstacle.fix.split()[-1].rstrip(".") / "addressblocks.yaml").exists()


def test_nodes_without_an_agent(ready):
    windows = objects.node("w", labels={"kubernetes.io/os": "windows"})
    ready.cluster.create(windows, *(objects.node(n, labels={"spare": ""}) for n in "cd"))
    refuses(ready, "no-agent", "on c and d.")
    ready.pod("there", "d")
    refuses(ready, "no-agent", "on d.", node_selector="!spare")
    ready.stop("there")
    ready.succeed(SWITCH, node_selector="!spare")


@pytest.mark.parametrize(
    ("names", "words"),
    [([OURS], "bin lacks whereabouts on b."), ([WHEREABOUTS], "bin lacks unstall-ipam on b.")],
)
def test_a_node_whose_plugins_lie_apart(ready, tmp_path, monkeypatch, names, words):
    monkeypatch.setattr(presence, "HOST", tmp_path)
    reporter, mounted = ready.reporter("b", Path("/k3s/bin")), tmp_path / "k3s/bin"
    reporter.reconcile()
    refuses(ready, "no-plugin", "cannot read /k3s/bin on b.")
    mounted.mkdir(parents=True)
    for name in names:
        (mounted / name).touch()
    reporter.reconcile()
    refuses(ready, "no-plugin", words)
    for name in (OURS, WHEREABOUTS):
        (mounted / name).touch()
    reporter.reconcile()
    ready.succeed(SWITCH)
    (mounted / WHEREABOUTS).unlink()  # as on a node that joins once Whereabouts is not needed
    reporter.reconcile()
    ready.succeed(FINISH)


@pytest.mark.parametrize("report", [None, "{"])
def test_an_agent_that_reports_nothing(ready, report):
    changes = {"metadata": {"annotations": {presence.ANNOTATION: report}}}
    HolderStore(ready.api).patch(ready.agents["b"].pool.identity.holder, changes)
    refuses(ready, "no-plugin", "has not reported where the CNI plugins lie on b.")
    ready.edit(OURS)
    ready.succeed(FINISH, REVERSE)


def test_an_agent_that_has_stopped_reporting(ready):
    def age():
        report = {"folder": "/bin", "plugins": [OURS, WHEREABOUTS], "at": objects.ago(200)}
        changes = {"metadata": {"annotations": {presence.ANNOTATION: json.dumps(report)}}}
        HolderStore(ready.api).patch(ready.agents["b"].pool.identity.holder, changes)

    (reporter := ready.reporter("b")).reconcile()
    age()
    reporter.reconcile()
    refuses(ready, "no-agent", "has not been ready for 3m on b.")
    ready.world.now += presence.HEARTBEAT
    reporter.reconcile()
    ready.succeed(SWITCH, dry_run=True)
    age()
    off = {"conditions": [{"type": "Ready", "status": "Unknown"}]}
    ready.cluster.set_status(objects.node("b"), off)
    ready.succeed(SWITCH)


def test_an_agent_without_whereabouts_beside_it_reports_only_once(ready, tmp_path):
    (reporter := ready.reporter("b", tmp_path)).reconcile()
    ready.world.now += 10 * presence.HEARTBEAT
    with ready.cluster.audit() as requests:
        reporter.reconcile()
    assert requests == []


def test_the_agent_of_an_earlier_node_of_that_name_does_not_count(ready):
    ready.cluster.delete(objects.node("a"))
    ready.cluster.create(objects.node("a"))
    refuses(ready, "no-agent", "on a.")


@pytest.mark.parametrize(
    ("neighbour", "cause", "words"),
    [
        (definition("x", {}, text='{"ipam": {"type": "whereabouts"'), "unreadable", "not JSON"),
        (definition("x", {"range": "10.9.0.0/33"}), "unreadable", "default/x"),
        (definition("x", {}), "unreadable", "flat file"),
        (definition("x", {"range": "10.9.0.0/24", "node_slice_size": "/28"}), "node-slices", "x"),
        (
            objects.resource(names.API_VERSION, "NodeSlicePool", "default", "net", spec=NETWORK),
            "node-slices",
            "NodeSlicePool net",
        ),
    ],
)
def test_neighbours_that_marks_may_not_cover(ready, neighbour, cause, words):
    ready.cluster.create(neighbour)
    refuses(ready, cause, words)


@pytest.mark.parametrize(
    ("ipam", "plugin", "cause", "words"),
    [
        (NETWORK, "host-local", "unreadable", "uses neither"),
        (NETWORK | {"node_slice_size": "/30"}, WHEREABOUTS, "node-slices", "node_slice_size"),
        ({"range": "fd00:0:0:1::1-fd00:0:0:1::9/48"}, WHEREABOUTS, "offset", "forgets"),
    ],
)
def test_networks_that_cannot_be_shared(site, ipam, plugin, cause, words):
    refuses(site.build(ipam, plugin), cause, words, pool_namespace="default")


@pytest.mark.parametrize("version", [{}, {"cniVersion": "0.2.0"}, {"cniVersion": 1.0}])
def test_a_cni_version_that_only_whereabouts_serves(ready, version):
    plugin = {"type": "macvlan", "ipam": {"type": WHEREABOUTS, **NETWORK}}
    ready.cluster.apply([definition("net", {}, text=json.dumps(version | plugin))])
    refuses(ready, "cni-version", "default/net")
    listed = {"cniVersion": "0.3.1", "plugins": [plugin]}
    ready.cluster.apply([definition("net", {}, text=json.dumps(listed))])
    ready.succeed(SWITCH)


def test_a_pool_whose_offsets_count_from_elsewhere(ready):
    ready.make_pool({"1": "old"}, range_="10.9.0.3/29", name="10.9.0.3-29")
    refuses(ready, "uncovered-pool", "10.9.0.3/29")


def test_a_network_name_from_a_flat_file(ready):
    ready.make_pool({"1": "old"}, name="blue-10.9.0.0-29")
    ready.pod("old", "a", "10.9.0.1")
    refuses(ready, "uncovered-pool", "blue-10.9.0.0-29")


def test_a_key_that_jams_whereabouts(ready):
    ready.set_entry("-3", "old")
    refuses(ready, "offset", "key -3")


def test_no_pool_shows_the_namespace(site):
    refuses(site.build(), "unknown-namespace", "must be created")


def test_grants_that_a_node_has_yet_to_write_back(ready):
    ready.succeed(SWITCH)
    [address] = ready.world.add(ready.agents["a"], "starting", ranges(**NETWORK))
    ready.pod("starting", "a")  # its network-status comes later
    ready.running["starting"] = address, None
    ready.cluster.request("DELETE", f"{API}/addressblocks")
    for action in Action:
        refuses(ready, "grants-lost", "those of a are", action)
    ready.world.wait(30)
    ready.succeed(REVERSE)
    assert ready.fill("theirs") == 5


def test_pods_whose_default_network_it_is(ready):
    def start(name, node):
        annotations = status("10.9.0.1", interface="eth0", default=True)
        pod = objects.pod("default", name, nodeName=node, metadata={"annotations": annotations})
        return ready.cluster.create(pod)

    ready.cluster.create(objects.node("c", labels={"spare": ""}))
    start("unlisted", "a")
    twin = start("twin", "c")
    refuses(ready, "no-agent", "on c.", node_selector="!spare")
    ready.cluster.delete(*twin, objects.node("c"))
    twin = start("twin", "b")
    refuses(ready, "duplicate", "default/twin (in its network-status) and default/unlisted")
    ready.cluster.delete(*twin)
    ready.succeed(SWITCH)
    assert ready.start("new", "b") == "10.9.0.2"


def test_two_pools_list_one_address(ready):
    ready.set_entry("1", "x")
    ready.make_pool({"1": "y"}, range_="10.9.0.0/24")
    refuses(ready, "duplicate", "10.9.0.1 is claimed by default/x (in a pool) and default/y")


def test_two_pods_show_one_address(ready):
    ready.pod("twin", "b", ready.start("old", "a"))
    refuses(ready, "duplicate", "default/old (in its network-status) and default/twin")


def test_a_duplicate_that_passes_is_none(ready):
    ready.pod("leaving", "b", ready.start("old", "a"))
    ready.succeed(SWITCH, meanwhile=lambda: ready.stop("leaving"))
    assert ready.plugin() == OURS


def test_duplicates_among_pods_do_not_stop_a_reversal(ready):
    ready.succeed(SWITCH)
    ready.pod("twin", "b", ready.start("new", "a"))
    [warning] = ready.succeed(REVERSE).warnings
    assert "default/twin" in warning


def test_whereabouts_has_given_out_a_granted_address(ready):
    ready.succeed(SWITCH)
    ready.start("new", "a")
    ready.set_entry("1", "new")
    refuses(ready, "duplicate", "node a (granted by unstall-ipam)", FINISH)
    assert [each.cause for each in ready.migrate(REVERSE).obstacles] == ["duplicate"]
    assert ready.plugin() == OURS


def test_finishing_while_a_network_uses_whereabouts(ready):
    refuses(ready, "still-whereabouts", "default/net", FINISH)
    ready.cluster.create(definition("part", {"range": "10.9.0.4/30"}))
    ready.succeed(SWITCH)
    refuses(ready, "still-whereabouts", "default/part", FINISH)


def test_finishing_before_the_manifest_is_edited(ready):
    applied = {"annotations": {LAST_APPLIED: json.dumps(definition("net", NETWORK))}}
    ready.cluster.request("PATCH", DEFINITIONS.path("default", "net"), {"metadata": applied})
    ready.succeed(SWITCH)
    refuses(ready, "stale-manifest", "default/net", FINISH)
    ready.cluster.apply([definition("net", NETWORK, OURS)])
    ready.succeed(FINISH)


def test_finishing_with_orphans_while_a_node_is_silent(ready):
    ready.set_entry("1", "gone")
    ready.succeed(SWITCH)
    ready.cluster.set_status(
        objects.node("b"), {"conditions": [{"type": "Ready", "status": "Unknown"}]}
    )
    refuses(ready, "orphans", "10.9.0.1, may still be in use on b", FINISH)


def test_finishing_with_an_entry_that_someone_keeps_by_hand(site):
    site.build().make_pool({"1": ""})
    site.succeed(SWITCH)
    refuses(site, "orphans", "names no pod", FINISH)


def test_a_network_that_flaps_in_the_quiet_period(ready):
    ready.succeed(SWITCH)
    flap = lambda: [ready.edit(plugin) for plugin in (WHEREABOUTS, OURS)]  # noqa: E731
    refuses(ready, "changed", "default/net was edited", FINISH, meanwhile=flap)


def test_a_later_run_stops_an_earlier_one(ready):
    ready.succeed(SWITCH)
    refuses(ready, "changed", "another migration", REVERSE, meanwhile=lambda: ready.succeed(FINISH))
    assert ready.plugin() == OURS
