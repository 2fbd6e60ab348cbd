"""The relay's process, and a keeper that has no other way to the kubelet's state."""

import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest

from tests.lab import wait_for
from tests.lab.cluster import tethered
from tests.remedies.cpu.host import Host
from tests.remedies.cpu.stepped import Stepped, container
from unstall.model.errors import InputError
from unstall.remedies.cpu.state import RelayDownError, RelayedState, StateFile

RELAY = (sys.executable, "-m", "unstall.remedies.cpu.relay")


@contextmanager
def relaying(folder, path):
    def answers():
        with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
            probe.connect(str(path))
            return True

    with subprocess.Popen(tethered(*RELAY, folder, path)) as process:
        try:
            wait_for(answers, "the relay")
            yield
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture
def path():
    """Short enough for a socket."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "state.sock")


def test_it_gives_what_the_file_holds_at_that_moment(tmp_path, path):
    host, relayed = Host(tmp_path), RelayedState(path)
    with relaying(host.settings.kubelet_dir, path):
        assert relayed.read() is relayed.read()
        uid = host.admit(2000, {"main": "2-3"}).uid
        assert relayed.read() == StateFile(host.settings.kubelet_dir).read()
        assert relayed.read() == {uid: {"main": {2, 3}}}
        host.state_file.write_text("{")
        with pytest.raises(InputError, match="not a cpu_manager_state"):
            relayed.read()
        host.state_file.unlink()
        with pytest.raises(InputError, match="cpu_manager_state: No such file"):
            relayed.read()


def test_nothing_is_lifted_while_it_is_away(tmp_path, path):
    host = Host(tmp_path)
    folder, pod = host.settings.kubelet_dir, host.admit(2000, {"main": "2-3"})
    host.settings = replace(host.settings, kubelet_dir=tmp_path / "absent", state_socket=path)
    with Stepped(host) as stepped:
        stepped.show(pod.uid, container("main", "2"))
        with relaying(folder, path):
            stepped.tick()
        pod.start("main", 2000, "2-3")
        with pytest.raises(RelayDownError):
            stepped.tick()
        assert pod.quota("main") == 200_000
        with relaying(folder, path):
            stepped.tick()
        assert pod.quota("main") is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [([], "usage"), (["kubelet", "file"], "is no socket"), (["kubelet", "a/b"], "cannot listen")],
)
def test_wrong_arguments_are_named_in_one_line(tmp_path, arguments, words):
    (tmp_path / "file").touch()
    done = subprocess.run([*RELAY, *arguments], cwd=tmp_path, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert (done.returncode, words in line, (tmp_path / "file").exists()) == (1, True, True)
