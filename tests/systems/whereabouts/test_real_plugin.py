"""Holds our reading of a configuration to what the real plugin does with it."""

import json

import pytest

from tests.lab import whereabouts
from tests.lab.whereabouts import PluginError, Whereabouts
from unstall.systems.whereabouts import config, lock, names

pytestmark = whereabouts.PLUGIN


@pytest.fixture(scope="module")
def cluster(control_plane):
    whereabouts.install(control_plane)
    return control_plane


@pytest.fixture
def plugin(cluster):
    return Whereabouts(cluster)


@pytest.mark.parametrize(
    "ipam",
    [
        {"range": "10.1.0.5/29", "gateway": "10.1.0.1"},
        {"range": "010.001.0.010-10.1.0.012/24", "range_start": "10.1.0.1"},
        {"range": "10.1.0.5-10.1.0.2/29"},
        {"range": "10.1.0.0/29", "range_start": "10.9.0.3", "range_end": "10.1.0.03"},
        {"range": "10.1.0.0/29", "range_start": "junk", "range_end": "10.1.0.7"},
        {"RANGE": "10.1.0.0/28", "Exclude": ["10.1.0.5/29", "10.1.0.9", "fd00::/8"]},
        {"range": "fd00::/126", "network_name": "blue"},
        {"range": "fd00::ffff-fd00::1:1/64"},
        {"range": "10.1.0.0/30", "ipRanges": [{"range": "fd00::/64", "range_start": "fd00::9"}]},
        {"ipRanges": [{"range": "10.1.0.0/30"}], "exclude": ["10.1.0.1"]},
    ],
    ids=str,
)
def test_the_plugin_gives_out_exactly_the_usable_addresses(plugin, ipam):
    parsed = config.parse(ipam)
    usable = (map(each.usable.nth, range(each.usable.size)) for each in parsed.ranges)
    predicted = list(zip(*usable, strict=False))

    given = [plugin.add(ipam, f"pod-{number}") for number in range(len(predicted))]

    assert [tuple(each.ip for each in own) for own in given] == predicted
    assert [each.network for each in given[0]] == [each.network for each in parsed.ranges]
    with pytest.raises(PluginError, match="Could not allocate IP"):
        plugin.add(ipam, "one-more")
    pools = plugin.objects("IPPool")
    for index, each in enumerate(parsed.ranges):
        keys = pools[names.pool(each.network, parsed.network_name)]["spec"]["allocations"]
        assert set(keys) == {names.offset(own[index], each.network) for own in predicted}
    assert set(plugin.objects("OverlappingRangeIPReservation")) == {
        whereabouts.reservation_name(address, parsed.network_name)
        for own in predicted
        for address in own
    }


@pytest.mark.parametrize(
    "ipam",
    [
        {"range": "10.1.0.0"},
        {"range": "10.1.0.0/31"},
        {"range": "10.2.0.1-10.1.0.9/24"},
        {"range": "10.1.0.0/24", "exclude": ["10.1.0.01"]},
        {"range": "10.1.0.0/24", "exclude": "10.1.0.1"},
        {"range": "10.1.0.0/24", "gateway": "10.1.0.1/24"},
        {"range": "10.1.0.0/24", "enable_overlapping_ranges": "false"},
        {"range": "10.1.0.0/24", "routes": [{"dst": "default"}]},
        {"ipRanges": [{"range": "10.1.0.0/24", "range_start": "junk"}]},
    ],
    ids=str,
)
def test_the_plugin_refuses_what_we_refuse(plugin, ipam):
    with pytest.raises(ValueError, match=r"range|exclude|gateway|route"):
        config.parse(ipam)
    with pytest.raises(PluginError):
        plugin.add(ipam, "pod")


def test_the_flat_file_fills_what_is_empty(plugin):
    flat = json.loads(plugin.flat_file.read_text()) | {
        "range": "10.9.0.0/24",
        "exclude": ["10.1.0.1"],
    }
    plugin.flat_file.write_text(json.dumps(flat))
    ipam = {"range": "10.1.0.0/24", "exclude": []}

    assert plugin.add(ipam, "pod")[0].ip == config.parse(ipam, flat).ranges[0].usable.nth(0)


def test_a_slice_ignores_exclusions_and_loses_both_ends(plugin, cluster):
    ipam = {"range": "10.1.0.0/24", "node_slice_size": "/30", "exclude": ["10.1.0.5"]}
    pool = {
        "apiVersion": names.API_VERSION,
        "kind": "NodeSlicePool",
        "metadata": {"name": names.slice_pool("", "net"), "namespace": plugin.namespace},
        "status": {"allocations": [{"nodeName": "n1", "sliceRange": "10.1.0.4/30"}]},
    }
    cluster.apply([pool])

    count = config.parse(ipam).slices.addresses_each
    assert [str(plugin.add(ipam, f"p{n}")[0].ip) for n in range(count)] == ["10.1.0.5", "10.1.0.6"]
    with pytest.raises(PluginError, match="Could not allocate IP"):
        plugin.add(ipam, "one-more")


def test_a_request_cannot_pass_over_many_addresses_of_an_overlapping_pool(plugin):
    for number in range(lock.MOST_SKIPS + 4):
        plugin.add({"range": "10.1.0.0/24"}, f"pod-{number}")

    with pytest.raises(PluginError, match="deadline"):
        plugin.add({"range": "10.1.0.0/23"}, "late")
