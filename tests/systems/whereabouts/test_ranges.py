from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unstall.systems.whereabouts.ranges import AddressSet

SPANS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=5)


def members(spans):
    return {number for first, last in spans for number in range(first, last + 1)}


@settings(derandomize=True, database=None, deadline=None)
@given(SPANS, SPANS, st.integers(0, 45))
def test_intervals_behave_as_plain_sets(left, right, point):
    one, other = AddressSet.of(4, left), AddressSet.of(4, right)
    ordered = sorted(members(left))

    assert members((one & other).spans) == members(left) & members(right)
    assert members((one - other).spans) == members(left) - members(right)
    assert one | other == AddressSet.of(4, [(n, n) for n in members(left) | members(right)])
    assert [int(one.nth(index)) for index in range(one.size)] == ordered
    assert (ip_address(point) in one) == (point in ordered)
    assert members(one.lowest(point).spans) == set(ordered[:point])


def test_a_huge_range_is_never_enumerated():
    usable = AddressSet.hosts(ip_network("fd00::/48")) - AddressSet.whole(ip_network("fd00::/49"))

    assert usable.size == 2**79 - 1
    assert [str(usable.nth(index)) for index in (0, 1)] == ["fd00:0:0:8000::", "fd00:0:0:8000::1"]
    with pytest.raises(IndexError):
        usable.nth(usable.size)


def test_families_have_nothing_in_common():
    four, six = AddressSet.of(4, [(1, 9)]), AddressSet.of(6, [(1, 9)])

    assert not four & six
    assert ip_address("::5") not in four
