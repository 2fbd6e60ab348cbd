"""The same configurations through both plugins. docs/ipam.md lists what may differ.

Each case says what three pods get. Ours is always held to that, and Whereabouts is when
UNSTALL_WHEREABOUTS names it. Our agent is granted the lowest addresses, as Whereabouts chooses.
"""

import json
from typing import NamedTuple

import pytest

from tests.lab import cni, whereabouts

pytestmark = pytest.mark.tools

REFUSED = "refused"
V4 = "10.1.0.0/24"
PODS = ("a", "b", "c")


class Case(NamedTuple):
    ipam: dict
    ours: list | str  # for each pod, its addresses as "ADDRESS [via GATEWAY], ..."
    theirs: list | str | None = None  # only where they differ
    rest: dict | None = None  # of each result, beside `ips`
    flat: dict | None = None
    args: str = ""
    version: str = "1.0.0"


def each(form, *numbers):
    return [form.replace("#", str(number)) for number in numbers or (1, 2, 3)]


ROUTES = [{"dst": "0.0.0.0/0"}, {"dst": "10.7.0.0/16", "gw": "10.1.0.254"}]
NEXT_HOP = [{"dst": "10.7.0.0/16", "gw": "10.1.0.2"}]
TUNED = [{"dst": "10.7.0.0/16", "mtu": 1400, "advmss": 1360, "priority": 5, "table": 9, "scope": 0}]
DNS = {"nameservers": ["10.1.0.53"], "domain": "a.example", "search": ["b.example"], "options": ["ndots:2"]}  # fmt: skip
STATIC = [{"address": "192.0.2.5/24", "gateway": "192.0.2.1"}, {"address": "2001:db8::5/64"}]
DUAL = [{"range": V4}, {"range": "fd00::/64"}]

SAME = {
    "cidr": Case({"range": V4}, each("10.1.0.#/24")),
    "0.3.0": Case({"range": V4}, each("10.1.0.#/24"), version="0.3.0"),
    "0.3.1": Case({"ipRanges": DUAL}, each("10.1.0.#/24, fd00::#/64"), version="0.3.1"),
    "0.4.0": Case({"range": V4, "routes": TUNED}, each("10.1.0.#/24"), rest={"routes": TUNED}, version="0.4.0"),
    "1.1.0": Case({"range": V4, "routes": TUNED}, each("10.1.0.#/24"), rest={"routes": TUNED}, version="1.1.0"),
    "host bits": Case({"range": "10.1.0.77/24"}, each("10.1.0.#/24")),
    "leading zeros": Case({"range": "010.001.0.0/24"}, each("10.1.0.#/24")),
    "keys in any case": Case({"Range": V4, "RANGE_START": "10.1.0.11"}, each("10.1.0.1#/24")),
    "dash": Case({"range": "10.1.0.11-10.1.0.20/24", "range_start": "10.1.0.5"}, each("10.1.0.1#/24")),
    "bounds": Case({"range": V4, "range_start": "10.1.0.11", "range_end": "10.1.0.13"}, each("10.1.0.1#/24")),
    "bounds outside": Case({"range": V4, "range_start": "10.9.0.1"}, each("10.1.0.#/24")),
    "exclude": Case({"range": V4, "exclude": ["10.1.0.0/30", "10.1.0.5"]}, each("10.1.0.#/24", 4, 6, 7)),
    "range before ipRanges": Case(
        {"ipRanges": [{"range": "10.2.0.0/24"}], "range": V4, "exclude": ["10.2.0.1/32"]},
        each("10.1.0.#/24, 10.2.0.#/24"),
    ),
    "bounds in ipRanges": Case(
        {"ipRanges": [{"range": V4, "range_start": "10.1.0.10", "exclude": ["10.1.0.10/32"]}]},
        each("10.1.0.1#/24"),
    ),
    "huge IPv6": Case({"range": "2001:db8::/32"}, each("2001:db8::#/32")),
    "network_name": Case({"range": V4, "network_name": "blue"}, each("10.1.0.#/24")),
    "gateway, routes, dns": Case(
        {"range": V4, "gateway": "10.1.0.254", "routes": ROUTES, "dns": DNS},
        each("10.1.0.#/24 via 10.1.0.254"),
        rest={"routes": ROUTES, "dns": DNS},
    ),
    "static": Case({"range": V4, "addresses": STATIC}, each("10.1.0.#/24, 192.0.2.5/24 via 192.0.2.1, 2001:db8::5/64")),
    "static alone": Case({"addresses": STATIC[:1]}, each("192.0.2.5/24 via 192.0.2.1")),
    "CNI_ARGS": Case(
        {"range": V4, "addresses": STATIC[:1]},
        each("10.1.0.#/24, 192.0.2.5/24 via 192.0.2.9, 198.51.100.7/24 via 198.51.100.1, 2001:db8::7/64"),
        args="IP=198.51.100.7/24, 2001:db8::7/64;GATEWAY=198.51.100.1,192.0.2.9,10.1.0.254",
    ),
    "flat file": Case(
        {"gateway": "10.1.0.254"},
        each("10.1.0.#/24 via 10.1.0.254", 2, 3, 4),
        rest={"routes": ROUTES},
        flat={"range": V4, "exclude": ["10.1.0.1/32"], "gateway": "10.1.0.253", "routes": ROUTES},
    ),
    "keys with no effect": Case({"range": V4, "datastore": "kubernetes", "log_level": "error", "other": 1}, each("10.1.0.#/24")),
    "no prefix": Case({"range": "10.1.0.0"}, REFUSED),
    "too small": Case({"range": "10.1.0.0/31"}, REFUSED),
    "start outside": Case({"range": "10.9.0.1-10.1.0.9/24"}, REFUSED),
    "all excluded": Case({"range": V4, "exclude": [V4]}, REFUSED),
    "bad gateway": Case({"range": V4, "gateway": "router"}, REFUSED),
}  # fmt: skip
DIFFERENT = {
    "the gateway is withheld": Case(
        {"range": V4, "gateway": "10.1.0.1"},
        each("10.1.0.#/24 via 10.1.0.1", 2, 3, 4),
        each("10.1.0.#/24 via 10.1.0.1"),
    ),
    "a route's gateway is withheld": Case(
        {"range": V4, "routes": NEXT_HOP},
        each("10.1.0.#/24", 1, 3, 4),
        each("10.1.0.#/24"),
        rest={"routes": NEXT_HOP},
    ),
    "static addresses are withheld": Case(
        {"range": V4, "addresses": [{"address": "10.1.0.2/24"}]},
        each("10.1.0.#/24, 10.1.0.2/24", 1, 3, 4),
        each("10.1.0.#/24, 10.1.0.2/24"),
    ),
    "the gateway keeps to its family": Case(
        {"ipRanges": DUAL, "gateway": "10.1.0.254"},
        each("10.1.0.#/24 via 10.1.0.254, fd00::#/64"),
        each("10.1.0.#/24 via 10.1.0.254, fd00::#/64 via 10.1.0.254"),
    ),
    "overlapping ranges stay unique": Case(
        {"ipRanges": [{"range": "10.1.0.0/25"}, {"range": V4}], "enable_overlapping_ranges": False},
        [f"10.1.0.{n}/25, 10.1.0.{n + 1}/24" for n in (1, 3, 5)],
        each("10.1.0.#/25, 10.1.0.#/24"),
    ),
    "no range": Case({}, REFUSED, ["", "", ""]),
    "0.2.0": Case({"range": V4}, REFUSED, ["10.1.0.1/24", "10.1.0.2/24", "10.1.0.3/24"], version="0.2.0"),
}  # fmt: skip
CASES = SAME | DIFFERENT
every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def results_of(case, lines):
    """In full, as a plugin prints them."""

    def ip(text):
        address, _, gateway = text.partition(" via ")
        family = {"version": "6" if ":" in address else "4"} if case.version < "1" else {}
        return {**family, "address": address, **({"gateway": gateway} if gateway else {})}

    def ips(line):
        if case.version == "0.2.0":
            return {"ip4": {"ip": line}}
        return {"ips": [ip(text) for text in line.split(", ")]} if line else {}

    if lines == REFUSED:
        return REFUSED
    return [{"cniVersion": case.version, **ips(line), **(case.rest or {})} for line in lines]


def served(plugin, config, case, **options):
    try:
        results = [cni.call(plugin, "ADD", config, p, args=case.args, **options) for p in PODS]
    except cni.CniError:
        return REFUSED
    return [{key: value for key, value in each.items() if value != {}} for each in results]


class Ours:
    def __init__(self, agent):
        self.plugin, self.options, self._agent = cni.shim(), {}, agent

    def network(self, ipam, flat=None, version="1.0.0"):
        path = self._agent.folder / "flat.conf"
        path.write_text(json.dumps(flat or {}))
        options = {**ipam, "configuration_path": str(path), "version": version}
        try:
            return self._agent.grant(**options)
        except ValueError:
            return self._agent.network(**options)


class Theirs:
    def __init__(self, cluster):
        installation = whereabouts.Whereabouts(cluster)
        self.plugin, self._path = whereabouts.binary(), installation.flat_file
        self.options = {"namespace": installation.namespace, "NODENAME": "n1"}

    def network(self, ipam, flat=None, version="1.0.0"):
        self._path.write_text(json.dumps(json.loads(self._path.read_text()) | (flat or {})))
        block = {"type": "whereabouts", **ipam, "configuration_path": str(self._path)}
        return {"cniVersion": version, "name": "net", "ipam": block}


@pytest.fixture
def ours(agent):
    return Ours(agent)


@pytest.fixture(scope="module")
def with_whereabouts(control_plane):
    whereabouts.install(control_plane)
    return control_plane


@pytest.fixture
def theirs(with_whereabouts):
    return Theirs(with_whereabouts)


@every_case
def test_unstall_ipam(ours, case):
    config = ours.network(case.ipam, case.flat, case.version)
    assert served(ours.plugin, config, case) == results_of(case, case.ours)


@whereabouts.PLUGIN
@every_case
def test_whereabouts(theirs, case):
    config = theirs.network(case.ipam, case.flat, case.version)
    expected = results_of(case, case.theirs or case.ours)
    assert served(theirs.plugin, config, case, **theirs.options) == expected


def life_cycle(side):
    """The last number of the address: at first, repeated, in a new sandbox, and after a DEL."""
    config = side.network({"range": V4})

    def add(pod, **options):
        result = cni.call(side.plugin, "ADD", config, pod, **side.options, **options)
        return cni.addresses(result)[0].removeprefix("10.1.0.").removesuffix("/24")

    seen = [add("a"), add("a"), add("a", sandbox="second")]
    for sandbox in (None, "second"):
        cni.call(side.plugin, "DEL", config, "a", sandbox=sandbox, **side.options)
    return [*seen, add("b")]


def test_we_know_a_repeat_by_its_sandbox_and_let_addresses_cool(ours):
    assert life_cycle(ours) == ["1", "1", "2", "3"]


@whereabouts.PLUGIN
def test_whereabouts_knows_a_repeat_by_its_pod_and_reuses_at_once(theirs):
    assert life_cycle(theirs) == ["1", "1", "1", "1"]


def test_node_slice_size_does_not_cut_our_range(ours):
    config = ours.network({"range": V4, "node_slice_size": "/30"})
    case = SAME["cidr"]
    assert served(ours.plugin, config, case) == results_of(case, case.ours)
