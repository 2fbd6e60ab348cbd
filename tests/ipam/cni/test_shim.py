"""The C program alone, under the address and undefined-behaviour sanitizers."""

import json
import os
import random
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.lab import cni
from tests.lab.cluster import run
from unstall.ipam.cni import wire
from unstall.systems.whereabouts.config import FLAT_FILES

pytestmark = pytest.mark.tools

SOURCE = cni.ROOT / "cni/unstall-ipam.c"
SANITIZERS = {"ASAN_OPTIONS": "detect_leaks=0:exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


@pytest.fixture(scope="module")
def home():
    """The folder of a build whose default socket lies there too, and whose waits are short."""
    with tempfile.TemporaryDirectory(prefix="shim-") as folder:
        checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g"]
        waits = ["-DADD_SECONDS=2", "-DOTHER_SECONDS=2"]
        default = f'-DDEFAULT_SOCKET="{folder}/default"'
        run(["cc", "-std=c11", *checks, *waits, default, "-o", f"{folder}/plugin", SOURCE])
        yield Path(folder)


def call(home, command, config):
    """The exit's code and what was printed."""
    try:
        return 0, cni.call(home / "plugin", command, config, **SANITIZERS)
    except cni.CniError as error:
        return error.code, str(error).removeprefix("unstall-ipam: ")


@contextmanager
def listening(path, answer=None):
    """A stand-in agent that gives one call this answer, or with None, never accepts."""

    def serve():
        with listener.accept()[0] as connection, connection.makefile("rb") as stream:
            requests.append(wire.read_request(stream))
            with suppress(ConnectionError):
                connection.sendall(answer)

    requests = []
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        if answer is not None:
            threading.Thread(target=serve, daemon=True).start()
        try:
            yield requests
        finally:
            path.unlink()


def tombstones(path):
    return list(Path(f"{path}.deleted").glob("*"))


def test_the_release_build_needs_no_loader():
    assert "INTERP" not in run(["readelf", "--program-headers", cni.shim()])


def test_it_looks_for_the_flat_files_that_fetching_ahead_does():
    assert "".join(f'    "{path}",\n' for path in FLAT_FILES) in SOURCE.read_text()


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("{}", "default"),
        ('{"ipam": {"socket": null}}', "default"),
        ('{"ipam": {"socket": ""}}', "default"),
        ('{"ipam": ["socket", "@/no"]}', "default"),
        ('{"socket": "@/no", "args": {"ipam": {"socket": "@/no"}}, "ipam": {"x": {"socket": "@/no"}}}', "default"),
        (r'{"note": "\"ipam\": {\"socket\": \"@/no\"}", "ipam": {"x": "socket", "y": "@/no"}}', "default"),
        (' {\n"a" : [1, -2.5e+3, {}, [], "}\\\\", true] , "ipam" : { "socket" : "@/yes" } } ', "yes"),
        (r'{"IPAM": {"socket": "@/no", "S\u006fcket": "@\/y\u00e9\u20ac\"\\"}}', 'yé€"\\'),
    ],
)  # fmt: skip
def test_the_socket_is_the_one_in_the_ipam_block(home, config, expected):
    config = config.replace("@", str(home)).encode()
    with listening(home / expected, wire.answer(0, b'{"ips": []}')) as requests:
        assert call(home, "ADD", config) == (0, {"ips": []})
    assert (requests[0]["config"], requests[0]["CNI_IFNAME"]) == (config, b"net1")


@pytest.mark.parametrize("socket_", [5, "relative", "/nonexistent/" + "x" * 95, "/nonexistent\0b"])
def test_an_unusable_socket_fails_an_add_and_not_a_del(home, socket_):
    config = {"ipam": {"socket": socket_}}
    assert call(home, "ADD", config)[0] == 7
    assert call(home, "DEL", config) == (0, None)


@pytest.mark.parametrize(
    "text",
    [b"", b"[]", b"{", b"{} x", b"{}\0", b'{"a":01}', b'{"a":1,}', b'{"a":"\\', b'{"a":"\\u12"}', b'{"a":' * 100_000, b'{"a":"' + b"x" * (1 << 20) + b'"}'],
    ids=range(11),
)  # fmt: skip
def test_input_that_is_no_configuration_is_a_decoding_failure(home, text):
    assert call(home, "ADD", text)[0] == 6
    assert call(home, "VERSION", text)[1]["cniVersion"] == "1.1.0"


@pytest.mark.parametrize("command", ["", "add"])
def test_an_unknown_command_names_its_variable(home, command):
    code, message = call(home, command, {})
    assert (code, "CNI_COMMAND" in message) == (4, True)


@pytest.mark.parametrize(
    ("command", "code"), [("ADD", 11), ("CHECK", 11), ("GC", 11), ("STATUS", 50)]
)
def test_without_an_agent_calls_fail(home, command, code):
    why = (
        f"the node's agent is not running, try again later; {home}/none: No such file or directory"
    )
    config = cni.network(home / "none")
    if command == "STATUS":  # a runtime's, which has the name, never fails
        del config["name"]
    assert call(home, command, config) == (code, why)


def test_without_an_agent_del_leaves_a_small_private_tombstone(home):
    assert call(home, "DEL", cni.network(home / "down") | {"prevResult": "x" * 9999}) == (0, None)
    [tombstone] = tombstones(home / "down")
    with tombstone.open("rb") as file:
        assert wire.read_request(file)["config"] == b'{"name":"net"}'
    assert (tombstone.suffix, tombstone.stat().st_mode & 0o777) == (".del", 0o600)


def test_del_succeeds_where_no_tombstone_can_be_left(home):
    assert call(home, "DEL", cni.network(home / "absent/socket")) == (0, None)
    (home / "full.deleted").mkdir()
    for number in range(4096):
        os.link(home / "plugin", home / f"full.deleted/{number}.del")
    assert call(home, "DEL", cni.network(home / "full")) == (0, None)
    assert len(tombstones(home / "full")) == 4096


def test_a_hung_agent_is_not_waited_for(home):
    with listening(home / "hung"):
        code, message = call(home, "ADD", cni.network(home / "hung") | {"pad": "x" * 900_000})
        assert (code, message.endswith("Connection timed out")) == (11, True)
        assert call(home, "DEL", cni.network(home / "hung")) == (0, None)
    assert len(tombstones(home / "hung")) == 1


def test_input_that_never_ends_is_not_waited_for(home):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [home / "plugin"], env=cni.environment("ADD") | SANITIZERS, **pipes
    ) as shim:
        assert json.loads(shim.stdout.read())["code"] == 5


@pytest.mark.parametrize(
    "answer",
    [b"", b"unstall-cni 1 0 2", b"unstall-cni 1 0 9\n{}", b"unstall-cni 1 0 1\n{}", b"unstall-cni 2 0 2\n{}", b"unstall-cni 10 2\n{}", b"unstall-cni 1 -1 2\n{}", b"x" * (2 << 20)],
    ids=range(8),
)  # fmt: skip
def test_a_broken_answer_is_never_passed_on(home, answer):
    with listening(home / "broken", answer):
        code, message = call(home, "ADD", cni.network(home / "broken"))
    assert (code, message.startswith("the node's agent gave no answer")) == (11, True)


def test_mangled_input_is_judged_as_a_json_parser_judges_it(home):
    rng = random.Random(1)
    sound = rb'{"cniVersion":"1.\u0030.0","name":"n\n","a":[-1.5e3,true,null,{"b":[]}],"ipam":{"socket":"s\u00e9","x":0}}'
    pieces = [*(bytes([byte]) for byte in b'{}[]",:\\u0e-. \0\xff'), b"\\ud800", b"x" * 300, b""]
    codes = set()
    for _ in range(300):
        # No piece is a slash, so the socket is the build's default or is refused as relative.
        text = bytearray(sound)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text[at : at + rng.choice([0, 1, 1, 4, 200])] = rng.choice(pieces)
        try:
            is_object = isinstance(json.loads(text.decode("latin-1")), dict)
        except ValueError:
            is_object = False
        code, _ = call(home, rng.choice(["ADD", "DEL"]), bytes(text))
        assert (code != 6) == is_object, text
        codes.add(code)
    assert codes == {0, 6, 7, 11}
