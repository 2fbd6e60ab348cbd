"""The admission policy that keeps Whereabouts off our addresses, on a real API server."""

import itertools
import json

import pytest

from tests.command import unstall
from tests.ipam.migration.site import NETWORK, OURS, POOL, WHEREABOUTS, definition
from tests.ipam.migration.test_steps import KilledError, Mortal, up_to
from tests.lab import objects, whereabouts
from tests.lab.cluster import LabError, wait_for
from tests.lab.ipam import ROOT
from unstall.ipam.migration.outcome import Action
from unstall.ipam.migration.state import DEFINITIONS
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store import blocks
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.whereabouts_sync import KIND
from unstall.model import ipam
from unstall.systems.whereabouts import names

pytestmark = pytest.mark.cluster
SWITCH, FINISH, REVERSE = Action
POLICY = ROOT / "deploy/whereabouts/policy.yaml"
OTHER, WIDE = {"range": "10.8.0.0/24"}, {"range": "10.9.0.0/24"}
UNCHECKED = {"enable_overlapping_ranges": False}
MOVED = "moved to unstall-ipam"
_SERIAL = itertools.count(1)


def pool(name, range_, **fields):
    spec = {"range": range_, "allocations": {}}
    return objects.resource(names.API_VERSION, "IPPool", "default", name, spec=spec, **fields)


def refusal(cluster, method, path, body):
    """What the API server says against a write, which is not made."""
    try:
        cluster.request(method, f"{path}?dryRun=All", body)
    except LabError as error:
        return str(error)
    return ""


def catch_up(site):
    """Waits until the policy's own watches have seen every earlier change of a pool or a block."""
    space, cluster = f"probe{next(_SERIAL)}", site.cluster
    label = {"labels": {ipam.RETIRED_LABEL: "true"}}
    retired = pool(f"{space}-10.1.0.0-24", "10.1.0.0/24", metadata=label)
    wait_for(lambda: not refusal(cluster, "POST", KIND.path("default"), retired), "parameters")
    cluster.create(retired)
    address = NetworkAddress.of(space, "10.2.0.1")
    BlockStore(site.api).transfer([address], [None], ipam.Grant("a", "probe"))
    for cidr in ("10.1.0.0/25", "10.2.0.0/25"):
        new = pool(f"{space}-{cidr.replace('/', '-')}", cidr)
        wait_for(lambda: MOVED in refusal(cluster, "POST", KIND.path("default"), new), cidr)  # noqa: B023
    cluster.delete(retired)
    site.api.delete(blocks.KIND, blocks.block_name(address))


@pytest.fixture(scope="module")
def migration_cluster(migration_cluster):
    migration_cluster.kubectl("apply", "-f", POLICY)
    return migration_cluster


@pytest.fixture
def site(fresh_site):
    catch_up(made := fresh_site())
    return made


@pytest.fixture(
    params=[whereabouts.StandIn, pytest.param(whereabouts.Whereabouts, marks=whereabouts.PLUGIN)]
)
def peer(request, site):
    return request.param(site.cluster)


def add(site, peer, network, name):
    """The address that Whereabouts gives, which no running pod may have, or its error."""
    catch_up(site)
    try:
        address = str(peer.add(network, name)[0].ip)
    except whereabouts.PluginError as error:
        return str(error)
    assert address not in [used for used, _ in site.running.values()], "it is in use"
    return address


def finished(site, peer, *, sealed=False, network=NETWORK):
    """A pod of unstall-ipam then gets the lowest address, which no pool lists."""
    site.build(network)
    if not sealed:
        site.cluster.create(definition("other", OTHER))
    site.succeed(SWITCH, pool_namespace=peer.namespace)
    catch_up(site)
    assert site.succeed(FINISH).warnings == ()
    site.world.wait(40, ticks=1)
    assert site.start("new", "a")
    [(name, retired)] = peer.objects("IPPool").items()
    assert retired["spec"]["range"].startswith(names.SEAL) == sealed
    return KIND.path(peer.namespace, name)


@pytest.mark.parametrize("sealed", [False, True])
def test_whereabouts_gives_out_no_address_of_a_finished_range(site, peer, sealed):
    path = finished(site, peer, sealed=sealed)
    overlapping = [NETWORK, WIDE, {"range": "10.9.0.0/30"}]
    overlapping += [each | UNCHECKED for each in overlapping]
    for network in overlapping:
        assert MOVED in add(site, peer, network, "late"), network
    site.cluster.request("DELETE", path)
    for network in overlapping:
        assert MOVED in add(site, peer, network, "later"), network
    assert peer.call("DEL", NETWORK, "later") == {}


@pytest.mark.parametrize("range_", ["10.9.0.0/29", "fd00::/125"])
def test_other_ranges_and_network_names_are_served(site, peer, range_):
    blue = {"range": range_, "network_name": "blue"}
    finished(site, peer, network=blue)
    beside = range_.replace("0/", "8/").replace(":/", ":8/")
    assert MOVED in add(site, peer, blue, "late")
    site.running.clear()  # other spaces have the same addresses
    for network in (
        OTHER,
        {"range": range_},
        blue | {"network_name": "b"},
        blue | {"range": beside},
    ):
        assert add(site, peer, network, "served")[-1] in "19", network
        assert peer.call("DEL", network, "served") == {}
    assert peer.objects("OverlappingRangeIPReservation") == {}


@pytest.mark.parametrize(
    ("ours", "overlapping"),
    [
        (NETWORK, ["10.9.0.0/29", "10.9.0.2-10.9.0.9/24", "10.9.0.4/30"]),
        ({"range": "fd00::/125", "network_name": "blue"}, ["fd00::/64", "fd00::4/126"]),
    ],
)
def test_no_definition_may_hide_a_refused_entry_behind_a_later_range(site, ours, overlapping):
    def said(range_, **fields):
        made = definition(
            "both", ours | UNCHECKED | {"range": range_, "ipRanges": [OTHER]} | fields
        )
        return refusal(site.cluster, "POST", DEFINITIONS.path("default"), made)

    finished(site, whereabouts.StandIn(site.cluster), network=ours)
    catch_up(site)
    for range_ in overlapping:
        assert "enable_overlapping_ranges" in said(range_), range_
        for harmless in ({"ipRanges": []}, {"network_name": "red"}, {"type": OURS}):
            assert not said(range_, **harmless), (range_, harmless)
    assert not said("10.7.0.0/24")
    checked = ours | {"ipRanges": [OTHER], "enable_overlapping_ranges": True}
    site.cluster.create(definition("both", checked))
    with pytest.raises(LabError, match="enable_overlapping_ranges"):
        site.cluster.apply([definition("both", checked | UNCHECKED)])


def test_such_a_definition_is_labelled_switched_and_reversed_as_any_other(site):
    site.build(NETWORK | UNCHECKED | {"ipRanges": [OTHER]}).make_pool()
    assert site.start("early", "a", OURS)
    catch_up(site)
    site.cluster.kubectl("label", "network-attachment-definitions/net", "team=ml")
    site.succeed(SWITCH, FINISH, REVERSE)
    assert site.plugin() == WHEREABOUTS


def test_a_pool_that_an_earlier_release_left_retired_is_protected(site, peer):
    site.build(plugin=OURS)
    assert add(site, peer, NETWORK, "old") == "10.9.0.1"
    retire = {"metadata": {"labels": {ipam.RETIRED_LABEL: "true"}}}
    site.cluster.request("PATCH", KIND.path(peer.namespace, POOL), retire)
    for network in (NETWORK, NETWORK | UNCHECKED, WIDE):
        assert MOVED in add(site, peer, network, "late")
    with pytest.raises(LabError, match="--reverse"):
        site.edit(WHEREABOUTS)
    assert peer.call("DEL", NETWORK, "old") == {}
    assert peer.objects("IPPool")[POOL]["spec"]["allocations"] == {}


def test_a_reversal_gives_no_duplicate_wherever_it_stops(site, peer):
    finished(site, peer)
    site.cluster.delete(definition("net", NETWORK))
    site.cluster.create(definition("net", NETWORK))
    for fatal in itertools.count():
        try:
            site.succeed(REVERSE, api=Mortal(site.api, fatal))
            break
        except KilledError:
            assert MOVED in add(site, peer, NETWORK, "early")
    assert fatal >= 3
    assert add(site, peer, NETWORK, "back") == "10.9.0.2"


@pytest.mark.parametrize("action", [SWITCH, REVERSE])
def test_a_new_network_over_a_finished_range_is_served_once_it_has_marks(site, peer, action):
    finished(site, peer)
    site.cluster.create(definition("wide", WIDE))
    early = []
    site.succeed(
        action, networks=["wide"], meanwhile=lambda: early.append(add(site, peer, WIDE, "early"))
    )
    assert MOVED in early[0]
    assert add(site, peer, WIDE, "later") == "10.9.0.2"
    assert site.start("next", "b") == "10.9.0.3"


@whereabouts.PLUGIN
@whereabouts.RECONCILER
def test_the_real_reconciler_works_beside_a_finished_range(site):
    peer = whereabouts.Whereabouts(site.cluster)
    finished(site, peer)
    peer.add(OTHER, "gone")
    whereabouts.reconcile(site.cluster)
    assert peer.objects("IPPool")["10.8.0.0-24"]["spec"]["allocations"] == {}


def test_the_old_manifest_is_taken_until_the_finish_and_after_a_reversal(site):
    def sync(plugin):
        manifest = json.dumps(definition("net", NETWORK, plugin))
        site.cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f-", stdin=manifest)

    site.build().make_pool()
    catch_up(site)
    site.succeed(SWITCH)
    sync(WHEREABOUTS)
    site.succeed(SWITCH, FINISH)
    with pytest.raises(LabError, match="unstall ipam migrate default/net --reverse"):
        sync(WHEREABOUTS)
    sync(OURS)
    assert site.start("new", "a") == "10.9.0.1"
    site.succeed(REVERSE)
    sync(WHEREABOUTS)
    catch_up(site)
    assert site.fill("back") == 5


def test_reversing_one_network_unseals_the_others_for_the_reconciler(site):
    site.build().make_pool()
    catch_up(site)
    site.cluster.create(definition("other", OTHER))
    site.succeed(SWITCH, FINISH, networks=["net", "other"])
    catch_up(site)
    assert site.succeed(REVERSE).warnings == ()
    assert site.pool("10.8.0.0-24")["spec"]["range"] == OTHER["range"]
    with pytest.raises(LabError, match=MOVED):
        site.set_entry("1", "late", "10.8.0.0-24")


def test_finishing_again_lifts_a_seal_once_whereabouts_has_a_new_network(site):
    site.build().make_pool()
    catch_up(site)
    site.succeed(SWITCH, FINISH)
    site.cluster.create(definition("other", OTHER))
    assert [step.name for step in site.succeed(FINISH).steps] == ["unseal"]
    assert site.pool()["spec"]["range"] == NETWORK["range"]


@pytest.mark.parametrize(
    ("granted", "refused", "admitted"),
    [
        ("10.9.0.27", ["10.9.0.24/30", "10.0.0.0/8"], ["10.9.0.28/30", "10.9.0.0/28", "fd00::/64"]),
        ("fd00::b", ["fd00::8/126", "fd00::/48"], ["fd00::c/126", "fd00::10/124", "10.9.0.0/24"]),
        ("fd00::1:2b", ["fd00::1:28/126"], ["fd00::1:20/125"]),
    ],
)
def test_a_new_pool_may_hold_no_granted_address(site, granted, refused, admitted):
    BlockStore(site.api).transfer([NetworkAddress.of("", granted)], [None], ipam.Grant("a", "a-1"))
    catch_up(site)
    for cidr in refused + admitted:
        new = pool(cidr.replace(":", "-").replace("/", "-"), cidr)
        said = refusal(site.cluster, "POST", KIND.path("default"), new)
        assert f"the address {granted} of {cidr}" in said if cidr in refused else not said


def test_a_slice_is_known_by_the_node_in_the_token(site):
    site.build(plugin=OURS).start("new", "a")
    catch_up(site)
    node = {"authentication.kubernetes.io/node-name": ["b"]}
    user = {"as": "whereabouts", "as-groups": ["system:masters"], "as-user-extra": node}
    kubeconfig = site.cluster.write_kubeconfig(site.cluster.admin | user)
    made = json.dumps(pool("b-10.9.0.0-30", "10.9.0.0/30"))
    with pytest.raises(LabError, match=MOVED):
        site.cluster.kubectl(f"--kubeconfig={kubeconfig}", "create", "-f-", stdin=made)


def test_a_dry_run_that_may_only_list_says_what_it_assumed(site):
    site.build().make_pool()
    catch_up(site)
    site.cluster.create(definition("other", OTHER))
    site.succeed(SWITCH)
    reader = site.cluster.user([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}])
    words = ("ipam", "migrate", "default/net", "--finish", "--dry-run", "-ojson", "--kubeconfig")
    before = site.pool()
    [warning] = unstall(*words, reader).json["warnings"]
    assert "assume the admission policy" in warning
    answer = unstall(*words, site.cluster.kubeconfig)
    assert (answer.status, answer.json["warnings"], site.pool()) == (0, [], before)


def test_the_same_range_under_another_network_name_is_left_alone(site):
    up_to(site, FINISH).cluster.create(definition("blue", NETWORK | {"network_name": "blue"}))
    site.make_pool({"1": "other"}, name="blue-10.9.0.0-29")
    catch_up(site)
    before = site.pool("blue-10.9.0.0-29")
    site.succeed(FINISH, REVERSE)
    assert site.pool("blue-10.9.0.0-29") == before


def test_why_names_the_cause_of_each_refusal(site, peer, tmp_path):
    path = finished(site, peer)
    errors = [add(site, peer, network, "late") for network in (NETWORK, NETWORK | UNCHECKED, WIDE)]
    site.cluster.request("DELETE", path)
    for error in [*errors, add(site, peer, NETWORK, "late")]:
        (paste := tmp_path / "error.txt").write_text(f"Failed to create pod sandbox: {error}")
        [finding] = unstall("why", "-f", paste, "-ojson").json["findings"]
        assert (finding["cause"], finding["confidence"]) == ("network/address-conflict", "certain")


def test_an_api_server_that_has_just_started_still_tells_the_ranges_apart(site, peer):
    """It is last, since the server may take 30 s to load the policy's parameters again."""
    finished(site, peer)
    assert add(site, peer, OTHER, "before") == "10.8.0.1"
    site.cluster.restart()
    assert str(peer.add(OTHER, "after")[0].ip) == "10.8.0.2"
    for network in (WIDE, NETWORK):
        with pytest.raises(whereabouts.PluginError):
            peer.add(network, "late")
