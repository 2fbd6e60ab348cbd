from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unstall.systems.whereabouts import config, names


@pytest.mark.parametrize(
    ("ipam", "usable"),
    [
        ({"range": "10.1.0.9/24"}, ["10.1.0.1-10.1.0.254"]),
        ({"Range": "10.01.0.010-10.1.0.20/24", "range_end": "10.1.0.11"}, ["10.1.0.10-10.1.0.20"]),
        ({"range": "10.1.0.0/24", "range_start": "10.2.0.9", "range_end": "10.1.0.9"}, ["10.1.0.1-10.1.0.9"]),
        ({"range": "10.1.0.0/29", "exclude": ["10.1.0.2", "10.1.0.6/31"]}, ["10.1.0.1, 10.1.0.3-10.1.0.5"]),
        ({"ipranges": [{"range": "fd00::/126"}], "range": "10.1.0.0/30"}, ["10.1.0.1-10.1.0.2", "fd00::1-fd00::2"]),
        ({"range": None}, []),
    ],
)  # fmt: skip
def test_range_forms(ipam, usable):
    assert [str(each.usable) for each in config.parse(ipam).ranges] == usable


@pytest.mark.parametrize(
    ("ipam", "fault"),
    [
        ({"range": "10.1.0.0/33"}, "not a CIDR"),
        ({"range": 24}, "range must be a string"),
        ({"range": "fd00::/127"}, "too small"),
        ({"range": "10.2.0.1-10.1.0.9/24"}, "outside 10.1.0.0/24"),
        ({"ipRanges": ["10.1.0.0/24"]}, "each entry of ipRanges"),
        ({"range": "10.1.0.0/24", "node_slice_size": "/20"}, "from /24 to /30"),
        ({"range": "fd00::/64", "node_slice_size": "/120"}, "IPv4"),
    ],
)
def test_a_fault_is_named(ipam, fault):
    with pytest.raises(ValueError, match=fault):
        config.parse(ipam)


def test_the_flat_file_fills_empty_values_but_not_the_overlap_switch():
    parsed = config.parse(
        {"gateway": "", "network_name": "own", "dns": {"domain": "a"}, "routes": [{"dst": "::/0"}]},
        {
            "gateway": "10.1.0.1",
            "network_name": "flat",
            "dns": {"domain": "b", "search": ["c"]},
            "enable_overlapping_ranges": False,
            "addresses": [{"address": "10.2.0.7/24"}],
        },
    )

    assert parsed == config.WhereaboutsConfig(
        gateway=ip_address("10.1.0.1"),
        network_name="own",
        dns=config.Dns(domain="a", search=("c",)),
        routes=(config.Route(ip_network("::/0")),),
        addresses=(config.StaticAddress(ip_address("10.2.0.7"), ip_network("10.2.0.0/24")),),
    )


KEYS = st.sampled_from(
    [
        "range",
        "range_end",
        "exclude",
        "ipRanges",
        "gateway",
        "routes",
        "dst",
        "dns",
        "node_slice_size",
    ]
)
WORDS = st.sampled_from(
    ["10.0.0.0/8", "::/0", "::ffff:1.2.3.4/8", "1.1.1.1-::/0", "/9", "-", "::1"]
)
VALUES = st.recursive(
    WORDS | st.none() | st.integers(),
    lambda v: st.lists(v) | st.dictionaries(KEYS, v),
    max_leaves=6,
)


@settings(derandomize=True, database=None, deadline=None)
@given(st.dictionaries(KEYS, VALUES, max_size=3), st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_block_is_parsed_or_refused(ipam, flat):
    try:
        parsed = config.parse(ipam, flat)
    except ValueError:
        return
    assert all(not each.usable or each.usable.nth(0) in each.network for each in parsed.ranges)


def test_names_and_offsets():
    six, address = ip_network("fd00::/64"), ip_address("fd00::1:0")

    assert names.pool(six, "blue") == "blue-fd00---64"
    assert names.pool_prefix("blue-n1-fd00---64", six) == "blue-n1"
    assert names.reserved_address("db-fd00-1--0", "db") == ip_address("fd00:1::")
    assert names.reserved_address("10.1.0.1", "db") is None
    keys = (names.offset(address, six), "-1", "x", str(2**63))
    assert dict(names.by_address(dict.fromkeys(keys, "pod"), six)) == {int(address): "pod"}
