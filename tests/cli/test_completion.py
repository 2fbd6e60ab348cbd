"""Tab in real shells, enabled by the very line that `unstall completion --help` gives."""

import os
import pty
import re
import select
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import unstall
from tests.lab import binaries

pytestmark = pytest.mark.tools

TYPED_AND_COMPLETED = [
    ("unstall prof", "unstall profile"),
    ("unstall ipam rel", "unstall ipam release"),
    ("unstall why --timel", "unstall why --timelines"),
    ("unstall why -o ht", "unstall why -o html"),
    ("unstall why -f du", "unstall why -f dump.json"),
    ("unstall check --only vers", "unstall check --only versions"),
    ("unstall why --ignore network/ip-lea", "unstall why --ignore network/ip-leaked"),
]
# Ctrl-T prints the line as it stands, and clears it.
SET_UP = {
    "bash": r"""bind -x '"\C-t": echo "<<$READLINE_LINE>>"; READLINE_LINE='""",
    "zsh": """autoload compinit; compinit -u -D; bindkey -e
show() { print "<<$BUFFER>>"; BUFFER= }; zle -N show; bindkey '^T' show""",
}


@pytest.fixture
def place(tmp_path):
    (tmp_path / "dump.json").touch()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    return {"cwd": tmp_path, "env": {"PATH": path, "HOME": str(tmp_path), "TERM": "xterm"}}


def enabling(shell):
    return re.search(rf"^ +(.*completion {shell}.*?)  ", unstall("completion", "-h").out, re.M)[1]


def await_(terminal, pattern):
    seen = ""
    while not (found := re.search(pattern, seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return found


@pytest.mark.parametrize("shell", SET_UP)
def test_tab_completes_the_line(shell, place):
    profile = place["cwd"] / f".{shell}rc"
    profile.write_text(f"{SET_UP[shell]}\n{enabling(shell)}\nPS1='ready: '\n")
    program = "bash" if shell == "bash" else binaries.tool(shell)
    terminal, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen([program, "-i"], start_new_session=True, **streams, **place)
    try:
        await_(terminal, "ready: ")
        for typed, completed in TYPED_AND_COMPLETED:
            os.write(terminal, f"{typed}\t\x14".encode())
            assert await_(terminal, r"<<(.*?) ?>>")[1] == completed
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(theirs)


def test_fish_offers_the_same(place):
    asked = [f"complete --do-complete '{typed}'" for typed, _ in TYPED_AND_COMPLETED]
    script = "\n".join((enabling("fish"), *asked))
    offered = subprocess.check_output([binaries.tool("fish"), "-c", script], text=True, **place)
    wanted = [completed.split()[-1] for _, completed in TYPED_AND_COMPLETED]
    assert [line.split("\t")[0] for line in offered.splitlines()] == wanted


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["ipam", "rel"], ["release", ":4"]),
        (["why", "--timel"], ["--timelines", ":4"]),
        (["why", "-o", ""], ["text", "json", "markdown", "html", ":4"]),
        (["why", "--output=j"], ["json", ":4"]),
        (["why", "--slow", "soon", "--dee"], ["--deep", ":4"]),
        (["why", "-f", ""], [":0"]),
    ],
)
def test_kubectl_completes_its_plugin(words, offered, place):
    command = [binaries.binary("kubectl"), "__complete", "unstall", *words]
    lines = subprocess.check_output(command, text=True, **place).splitlines()
    assert [line.split("\t")[0] for line in lines] == offered
