"""The socket: who may use it, broken requests, callers that leave, and calls out of order."""

import json
import os
import random
import socket
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.lab import cni, wait_for
from unstall.ipam.cni import server
from unstall.ipam.errors import UnavailableError
from unstall.ipam.settings import uptime
from unstall.model.errors import UsageError

pytestmark = pytest.mark.tools


def request(command, config, pod="pod", **more):
    """Written out here, since shims that are already installed will go on sending just this."""
    fields = cni.environment(command, pod) | {"called_at": f"{uptime():.9f}"}
    fields |= {"config": json.dumps(config), **more}
    body = "".join(f"{name} {len(value)}\n{value}" for name, value in fields.items())
    return f"unstall-cni 1\n{body}\n".encode()


def connect(agent):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(agent.socket))
    connection.settimeout(30)
    return connection


def answer(connection):
    with connection, connection.makefile("rb") as stream:
        name, format_, code, size = stream.readline().split()
        assert (name, format_) == (b"unstall-cni", b"1")
        return int(code), json.loads(stream.read(int(size)) or "null")


def send(agent, data):
    connection = connect(agent)
    with suppress(ConnectionError):
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
    return answer(connection)


def abandon(agent, data):
    """The caller is gone before the agent can act."""
    with agent.pool.lock, connect(agent) as connection:
        connection.sendall(data)
    return agent.heard.get(timeout=30)


def test_only_the_agent_s_user_can_reach_its_files(agent):
    paths = (agent.socket, agent.socket.parent, agent.spool)
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o600, 0o700, 0o700]


@pytest.mark.root
@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_another_user_is_refused_even_if_the_modes_are_loosened(agent):
    plugin = agent.folder / "plugin"
    plugin.write_bytes(cni.shim().read_bytes())
    for path in (plugin, agent.folder, agent.socket.parent, agent.socket):
        path.chmod(0o777)
    (agent.folder / "flat").write_text("{}")
    config = agent.grant(range="10.1.0.0/24", configuration_path=str(agent.folder / "flat"))
    done = subprocess.run(
        [plugin],
        input=json.dumps(config).encode(),
        env=cni.environment("ADD"),
        stdout=subprocess.PIPE,
        user=65534,
    )
    assert (json.loads(done.stdout)["code"], agent.pods()) == (102, [])


def test_a_spool_that_leads_elsewhere_is_refused(agent):
    (agent.folder / "other.sock.deleted").symlink_to(agent.spool)
    with pytest.raises(UsageError, match="not a folder of the agent's user"):
        agent.new_server(agent.folder / "other.sock").serve(threading.Event())


def test_a_second_agent_leaves_the_socket_to_the_first(agent):
    with pytest.raises(UnavailableError, match="another agent is serving"):
        agent.new_server().serve(threading.Event())
    assert agent.add(agent.grant())


def test_a_dead_socket_is_replaced_and_any_other_file_is_not(agent):
    agent.stop()
    assert not agent.socket.exists()
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(agent.socket))
    agent.start()
    assert agent.add(agent.grant())
    (agent.folder / "notes").write_text("kept")
    with pytest.raises(UsageError, match="notes: Address already in use"):
        agent.new_server(agent.folder / "notes").serve(threading.Event())
    assert (agent.folder / "notes").read_text() == "kept"


@pytest.mark.parametrize(
    ("data", "code", "words"),
    [
        (b"", 6, "not from the unstall-ipam plugin"),
        (b"GET / HTTP/1.1\r\n\r\n", 6, "not from the unstall-ipam plugin"),
        (b"unstall-cni 2\n", 11, "upgrade the agent"),
        (b"unstall-cni 1\nconfig 999999999\n", 6, "over 3 MiB"),
        (b"unstall-cni 1\n" + b"a 0\n" * 1000, 6, "malformed"),
        (b"unstall-cni 1\n\n", 6, "when it was made"),
        (request("ADD", [1]), 6, "must be an object"),
        (
            request("ADD", {}).replace(b"config 2\n{}", b"config 99999\n" + b"[" * 99999),
            6,
            "not JSON",
        ),
        (request("REMOVE", {}), 4, "CNI_COMMAND cannot be 'REMOVE'"),
    ],
    ids=range(9),
)
def test_a_malformed_request_gets_an_error(agent, data, code, words):
    got, error = send(agent, data)
    assert got == error["code"] == code
    assert words in error["msg"]
    assert agent.add(agent.grant())


def test_a_field_from_a_later_shim_is_ignored(agent):
    assert send(agent, request("ADD", agent.grant(), later="x\n"))[0] == 0


def test_no_part_of_a_request_is_acted_on(agent):
    whole = request("ADD", agent.grant())
    assert {send(agent, whole[:size])[0] for size in range(len(whole))} == {6}
    assert agent.pods() == []


def test_no_value_in_a_configuration_causes_an_internal_error(agent, monkeypatch):
    monkeypatch.setattr("unstall.ipam.cni.commands.ADD_WAIT", 0)
    rng = random.Random(1)
    keys = [
        *("range", "range_start", "range_end", "exclude", "ipRanges", "gateway", "routes", "dns"),
        *("addresses", "network_name", "node_slice_size", "address", "dst", "mtu", "ips", "ipam"),
    ]
    atoms = [None, True, -1, 10**30, 0.5, "", "\0", "é", "::/0", "10.1.0.1", "10.1.0.0/24", "/26"]

    def value(depth=0):
        shape = rng.randrange(5 if depth < 3 else 3)
        if shape < 3:
            return rng.choice(atoms)
        return [value(depth + 1)] if shape == 3 else {rng.choice(keys): value(depth + 1)}

    codes = set()
    for number in range(400):
        config = agent.grant()
        config["ipam"][rng.choice(keys)] = value()
        key = rng.choice(["prevResult", "cni.dev/valid-attachments", "name", "ipam", "x", "x"])
        command = rng.choice(["ADD", "ADD", "DEL", "CHECK", "GC", "STATUS"])
        codes.add(send(agent, request(command, config | {key: value()}, f"p{number % 5}"))[0])
    assert {0, 7} <= codes <= {0, 3, 7, 11, 101}


def test_a_slow_caller_holds_up_nobody_and_is_told_so(agent, monkeypatch):
    with connect(agent) as silent:
        silent.sendall(b"unstall-cni 1\n")
        assert agent.add(agent.grant())
        monkeypatch.setattr("unstall.ipam.cni.connection.TIMEOUT", 0.05)
        code, error = answer(connect(agent))
    assert (code, error["msg"]) == (5, "unstall-ipam: the request did not arrive: timed out")


def test_calls_beyond_the_limit_are_told_to_try_again(agent, monkeypatch):
    monkeypatch.setattr(server, "MAX_CALLS", 2)
    with connect(agent), connect(agent), pytest.raises(cni.CniError, match="too many calls"):
        agent.add(agent.grant())


def test_concurrent_adds_get_different_addresses_and_leave_no_thread(agent):
    config, idle = agent.grant(60), set(threading.enumerate())
    with ThreadPoolExecutor(20) as pool:
        given = list(pool.map(lambda number: agent.add(config, f"p{number}")[0], range(60)))
    assert len(set(given)) == 60
    wait_for(lambda: set(threading.enumerate()) <= idle, "the calls' threads to end")


def test_stopping_answers_everyone(agent):
    waiting, silent = connect(agent), connect(agent)
    waiting.sendall(request("ADD", agent.network()))
    wait_for(lambda: agent.allocator.waiting, "the ADD")
    agent.call("DEL", agent.network(), "other")  # so `silent` has been accepted too
    agent.stop()
    assert answer(waiting)[1]["msg"] == "unstall-ipam: the node's agent is stopping"
    assert answer(silent)[0] == 6


def test_a_caller_that_hangs_up_stops_waiting(agent):
    with connect(agent) as connection:
        connection.sendall(request("ADD", agent.network()))
        wait_for(lambda: agent.allocator.waiting, "the ADD")
    assert agent.heard.get(timeout=30) == ("ADD", 11)
    agent.grant()
    assert agent.pods() == []


def test_an_answer_that_nobody_takes_keeps_nothing(agent):
    assert abandon(agent, request("ADD", agent.grant())) == ("ADD", 11)
    assert agent.pods() == []


def test_an_abandoned_repeat_leaves_the_address_with_its_pod(agent):
    agent.add(agent.grant())
    agent.heard.get(timeout=30)
    assert abandon(agent, request("ADD", agent.network())) == ("ADD", 11)
    assert agent.pods() == ["pod"]


@pytest.mark.parametrize("leaver", [0, 1])
def test_of_two_overlapping_adds_the_one_that_leaves_takes_nothing_away(agent, leaver):
    connections = [connect(agent), connect(agent)]
    for count, connection in enumerate(connections, 1):
        connection.sendall(request("ADD", agent.network()))
        wait_for(lambda count=count: len(agent.allocator.waiting) == count, "the ADD")
    with agent.pool.lock:
        connections.pop(leaver).close()
        agent.grant()
    assert answer(connections[0])[0] == 0
    assert sorted(agent.heard.get(timeout=30) for _ in range(2)) == [("ADD", 0), ("ADD", 11)]
    assert agent.pods() == ["pod"]


@pytest.mark.parametrize("command", ["DEL", "GC"])
@pytest.mark.parametrize("is_repeat", [False, True])
def test_a_call_that_is_overtaken_by_an_add_spares_it(agent, command, is_repeat):
    config = agent.grant() | {"cni.dev/valid-attachments": []}
    if is_repeat:
        agent.add(config)
    overtaken = request(command, config)
    agent.add(config)
    assert (send(agent, overtaken)[0], agent.pods()) == (0, ["pod"])
    assert (send(agent, request(command, config))[0], agent.pods()) == (0, [])


def test_a_del_while_the_agent_is_down_is_applied_when_it_starts(agent):
    config = agent.grant()
    for name in ("gone", "kept"):
        agent.add(config, name)
    agent.stop()
    agent.call("DEL", config, "gone")
    agent.start()
    assert (agent.pods(), list(agent.spool.iterdir())) == (["kept"], [])


def test_a_tombstone_is_applied_before_the_next_add(agent):
    config = agent.grant()
    agent.add(config)
    (agent.spool / "1.del").write_bytes(request("DEL", config))
    assert agent.add(config) == ["10.1.0.2/24"]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_late_tombstone_frees_no_newer_attachment(agent, restarts):
    config = agent.grant()
    late = request("DEL", config)
    agent.add(config)
    (agent.spool / "1.del").write_bytes(late)
    if restarts:
        agent.stop()
        agent.start()
    agent.add(config, "next")
    assert (agent.pods(), list(agent.spool.iterdir())) == (["next", "pod"], [])


def test_broken_and_unfinished_tombstones_stop_nothing(agent):
    config = agent.grant()
    agent.add(config)
    (agent.spool / "1.del").write_bytes(request("DEL", config)[:-1])
    (agent.spool / "2.del").write_bytes(request("ADD", config))
    (agent.spool / "3.new").write_bytes(request("DEL", config))
    agent.add(config, "next")
    assert agent.pods() == ["next", "pod"]
    assert [path.name for path in agent.spool.iterdir()] == ["3.new"]
