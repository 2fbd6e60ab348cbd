"""Each CNI operation, through the real shim and socket."""

import json
import os
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.lab import cni, wait_for
from unstall.ipam.cni import commands, networks
from unstall.ipam.errors import ExhaustedError, UnavailableError
from unstall.model.ipam import CNI_VERSIONS

pytestmark = pytest.mark.tools

VALID = "cni.dev/valid-attachments"


def refusal(agent, *arguments, **options):
    with pytest.raises(cni.CniError) as caught:
        agent.call(*arguments, **options)
    return caught.value.code, str(caught.value).removeprefix("unstall-ipam: ")


def by_hand(agent):
    """As in the manual. No runtime leaves out the name."""
    return agent.network() | {"name": None}


def refused_while_waiting(agent, config, error):
    with ThreadPoolExecutor() as pool:
        call = pool.submit(refusal, agent, "ADD", config)
        wait_for(lambda: agent.allocator.waiting, "the ADD")
        agent.allocator.cancel(agent.allocator.waiting[0], error)
    return call.result()


@pytest.mark.parametrize("version", CNI_VERSIONS)
def test_an_attachment_is_added_once_and_deleted_any_number_of_times(agent, version):
    config = agent.grant(version=version)
    family = {"version": "4"} if version < "1" else {}
    result = {"cniVersion": version, "ips": [{**family, "address": "10.1.0.1/24"}]}
    assert [agent.call("ADD", config) for _ in range(2)] == [result, result]
    assert agent.add(config, CNI_IFNAME="net2") == ["10.1.0.2/24"]
    for _ in range(2):
        assert agent.call("DEL", config, CNI_NETNS=None, CNI_ARGS=None) is None
    assert [each.interface for each in agent.allocator.attachments()] == ["net2"]
    assert sorted(agent.heard.get(timeout=30) for _ in range(5)) == 3 * [("ADD", 0)] + 2 * [
        ("DEL", 0)
    ]


def test_the_shim_lists_the_versions_that_the_agent_serves(agent):
    answer = agent.call("VERSION", agent.network(version="0.4.0"))
    assert answer == {"cniVersion": "0.4.0", "supportedVersions": list(CNI_VERSIONS)}
    assert agent.heard.empty()


def test_the_journal_knows_the_pod(agent):
    agent.add(agent.grant(), "web", namespace="shop", args="K8S_POD_UID=u-1;OTHER=a=b")
    [kept] = agent.allocator.attachments()
    assert (kept.namespace, kept.pod, kept.pod_uid) == ("shop", "web", "u-1")


@pytest.mark.parametrize(
    ("command", "changes", "variables", "code", "words"),
    [
        ("ADD", {"cniVersion": "0.2.0"}, {}, 1, "from 0.3.0 to 1.1.0"),
        ("ADD", {"cniVersion": None}, {}, 1, "has ''"),
        ("CHECK", {"cniVersion": "0.3.1"}, {}, 1, "CHECK needs a cniVersion from 0.4.0"),
        ("GC", {"cniVersion": "1.0.0"}, {}, 1, "from 1.1.0"),
        ("STATUS", {"cniVersion": "1.0.0", "name": None}, {}, 1, "from 1.1.0"),
        ("ADD", {}, {"CNI_CONTAINERID": None}, 4, "CNI_CONTAINERID is not set"),
        ("DEL", {}, {"CNI_CONTAINERID": "../x"}, 4, "CNI_CONTAINERID cannot be '../x'"),
        ("ADD", {}, {"CNI_IFNAME": "a" * 16}, 4, "CNI_IFNAME cannot be"),
        ("ADD", {}, {"CNI_NETNS": ""}, 4, "CNI_NETNS is not set"),
        ("ADD", {}, {"args": "flag"}, 4, "'flag', which is not KEY=VALUE"),
        ("ADD", {}, {"args": "IP=10.0.0.1"}, 4, "IP '10.0.0.1' is not a CIDR"),
        ("ADD", {}, {"args": "GATEWAY=\x1b[2J"}, 4, r"GATEWAY '\x1b[2J' is not"),
        ("ADD", {}, {"args": "A=" + "a" * 20_000}, 4, "CNI_ARGS is over"),
        ("ADD", {"name": ""}, {}, 7, "name must be"),
        ("CHECK", {"prevResult": {"ips": 3}}, {}, 7, "ips must be a list"),
    ],
)
def test_a_bad_call_is_refused_and_keeps_nothing(agent, command, changes, variables, code, words):
    got, message = refusal(agent, command, agent.grant() | changes, **variables)
    assert (got, agent.pods()) == (code, [])
    assert words in message


def test_a_long_value_is_cut_from_the_middle_of_its_error(agent):
    code, message = refusal(agent, "ADD", agent.network(range="x" * 100_000))
    assert (code, len(message) < 700, message.endswith("is not a CIDR")) == (7, True, True)


@pytest.mark.parametrize("changes", [{}, {"cniVersion": "9"}, {"name": None}, {"name": 5}])
def test_del_works_after_the_configuration_is_broken(agent, changes):
    for name in ("a", "b"):
        agent.add(agent.grant(), name)
    broken = agent.network(range="nonsense", configuration_path=str(agent.folder))
    agent.call("DEL", broken | changes, "a")
    assert agent.pods() == ["b"]


def test_an_add_waits_for_all_of_its_addresses(agent):
    ranges = [{"range": "10.1.0.0/24"}, {"range": "fd00::/64"}]
    agent.grant()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(agent.add, agent.network(ipRanges=ranges))
        wait_for(lambda: agent.allocator.waiting, "the ADD")
        assert agent.pods() == []
        agent.grant(ipRanges=ranges)
    assert call.result() == ["10.1.0.1/24", "fd00::1/64"]


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (ExhaustedError("full"), (100, "full")),
        (UnavailableError("no"), (11, "no; try again later")),
    ],
)
def test_the_reconciler_s_refusals_have_their_codes(agent, error, expected):
    assert refused_while_waiting(agent, agent.network(), error) == expected


def test_an_add_does_not_wait_for_ever(agent, monkeypatch):
    monkeypatch.setattr(commands, "ADD_WAIT", 0)
    assert refusal(agent, "ADD", agent.network())[1].startswith("no address is at hand")
    agent.confirm(-1)
    assert refusal(agent, "ADD", agent.grant())[1].startswith("this node's grants are unconfirmed")
    assert (agent.allocator.waiting, agent.pods()) == ([], [])


def test_a_journal_that_cannot_be_written_fails_an_add_and_defers_a_del(agent):
    config = agent.grant()
    agent.add(config, "old")
    agent.journal._db.execute("PRAGMA busy_timeout = 0")
    obstacle = sqlite3.connect(agent.journal._path)
    obstacle.execute("BEGIN IMMEDIATE")
    assert refusal(agent, "ADD", config, "new")[0] == 5
    agent.call("DEL", config, "old")
    assert agent.pods() == ["old"]
    obstacle.close()
    agent.add(config, "new")
    assert agent.pods() == ["new"]


def test_check_compares_the_previous_result_with_the_journal(agent):
    config = agent.grant()
    assert refusal(agent, "CHECK", config)[0] == 3
    result = agent.call("ADD", config)
    result["ips"].append({"address": "192.0.2.9/24", "interface": 0})  # from a later plugin
    assert agent.call("CHECK", config | {"prevResult": result}) is None
    other = {"prevResult": {"ips": [{"address": "10.1.0.9/24"}]}}
    expected = (101, "prevResult lacks the reserved address 10.1.0.1")
    assert refusal(agent, "CHECK", config | other) == expected
    with agent.pool.lock:
        agent.pool.confirm((), agent.pool.identity)
    assert "no longer granted" in refusal(agent, "CHECK", config | {"prevResult": result})[1]


def test_a_bug_is_an_internal_error_with_its_traceback_in_the_log(agent, monkeypatch, caplog):
    monkeypatch.setattr("os.statvfs", lambda _: {}["x"])
    assert refusal(agent, "STATUS", by_hand(agent)) == (999, "internal error (KeyError('x'))")
    assert "Traceback" in caplog.text


def test_status_fails_while_grants_are_unconfirmed(agent):
    bare = {"CNI_CONTAINERID": None, "CNI_IFNAME": None, "CNI_NETNS": None}
    assert agent.call("STATUS", by_hand(agent), **bare) is None
    agent.confirm(-1)
    assert refusal(agent, "STATUS", by_hand(agent)) == (50, "this node's grants are unconfirmed")


def test_status_fails_while_the_journal_s_disk_is_full(agent, monkeypatch):
    monkeypatch.setattr("os.statvfs", lambda _: SimpleNamespace(f_flag=0, f_blocks=9, f_bfree=0))
    assert refusal(agent, "STATUS", by_hand(agent)) == (50, f"cannot write to {agent.folder}")


def test_status_fails_while_the_journal_s_disk_is_gone(agent, monkeypatch):
    statvfs = os.statvfs
    monkeypatch.setattr("os.statvfs", lambda _: statvfs(agent.folder / "gone"))
    why = f"cannot write to {agent.folder}: No such file or directory"
    assert refusal(agent, "STATUS", by_hand(agent)) == (50, why)


def test_no_trouble_fails_the_status_that_a_runtime_asks_for(agent):
    config = agent.network()
    refused_while_waiting(agent, config, ExhaustedError("full"))
    assert agent.call("STATUS", config) is None
    agent.confirm(-1)
    assert agent.call("STATUS", config) is None
    assert agent.call("STATUS", agent.network(range="nonsense")) is None
    assert agent.call("STATUS", cni.network(agent.folder / "no-agent")) is None


@pytest.mark.parametrize("key", [VALID, "cni.dev/attachments"])
def test_gc_frees_what_is_not_listed_on_its_own_network(agent, key):
    config = agent.grant()
    for name in ("listed", "stale"):
        agent.add(config, name)
    agent.add(agent.network(name="other"), "elsewhere")
    listed = [{"containerID": "sandbox-listed", "ifname": "net1"}]
    assert agent.call("GC", config | {key: listed}, CNI_CONTAINERID=None, CNI_IFNAME=None) is None
    assert agent.pods() == ["elsewhere", "listed"]


def test_gc_without_a_sound_list_frees_nothing(agent):
    config = agent.grant()
    agent.add(config)
    agent.call("GC", config)
    agent.call("GC", config | {VALID: None})
    for broken in ("all", [{"id": "sandbox-pod"}], [3]):
        assert refusal(agent, "GC", config | {VALID: broken})[0] == 7
    assert agent.pods() == ["pod"]


@pytest.mark.unshare
def test_gc_spares_a_young_attachment_whose_namespace_lives(agent):
    command = ["unshare", "--map-root-user", "--net", "sh", "-c", "echo; read _"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sandbox:
        if not sandbox.stdout.readline():
            pytest.skip("cannot make a network namespace")
        config = agent.grant()
        agent.add(config, CNI_NETNS=f"/proc/{sandbox.pid}/ns/net")
        agent.call("GC", config | {VALID: []})
        assert agent.pods() == ["pod"]
        agent.skipped = 301
        agent.call("GC", config | {VALID: []})
        assert agent.pods() == []


def test_the_flat_file_reaches_an_agent_that_cannot_see_it(agent):
    agent.grant()
    # This path names another file in each process: the shim's standard input, and not the agent's.
    config = agent.network(configuration_path="/dev/stdin") | {"range": "10.1.0.4-10.1.0.5/24"}
    (agent.folder / "both").write_text(json.dumps(config))
    with (agent.folder / "both").open() as stdin:
        printed = subprocess.check_output([cni.shim()], stdin=stdin, env=cni.environment("ADD"))
    assert cni.addresses(json.loads(printed)) == ["10.1.0.4/24"]


def test_an_edit_of_the_flat_file_counts_at_once(agent):
    flat = agent.folder / "flat.conf"
    config = agent.grant(range="10.1.0.0/24", configuration_path=str(flat))
    assert agent.add(config, "a") == ["10.1.0.1/24"]
    flat.write_text('{"exclude": ["10.1.0.0/30"]}')
    assert agent.add(config, "b") == ["10.1.0.4/24"]
    assert list(agent.allocator.last_asked)[-1:] == list(networks.ranges_for(config["ipam"]))
    flat.write_text("{")
    assert "the flat file is not JSON" in refusal(agent, "ADD", config, "c")[1]


def test_fetching_ahead_finds_the_host_s_flat_file_in_a_container(tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "HOST", tmp_path)
    (tmp_path / "nonexistent").mkdir()
    (tmp_path / "nonexistent/flat.conf").write_text('{"network_name": "blue"}')
    block = {"range": "10.1.0.0/24", "configuration_path": "/nonexistent/flat.conf"}
    assert [str(ip_range) for ip_range in networks.ranges_for(block)] == ["10.1.0.0/24 of blue"]
    with pytest.raises(ValueError, match="is not a file"):
        networks.ranges_for(block | {"configuration_path": str(tmp_path)})
    with pytest.raises(ValueError, match="cannot read the flat file"):
        networks.ranges_for(block | {"configuration_path": str(tmp_path / ("x" * 300))})
