"""Flags may come before the command, as with kubectl."""

import pytest

from tests.cli.tree import COMMANDS
from tests.command import unstall
from unstall.cli.groups import normalise_arguments

NAMES = [path[0] for path in COMMANDS if len(path) == 1]


def takes_a_value(flag):
    return not getattr(flag, "is_flag", True)


@pytest.mark.parametrize("path", [path for path in COMMANDS if path], ids=" ".join)
def test_a_flag_may_come_first(path):
    result = unstall("--context", "prod", *path, "--help")
    usage = f"{' '.join(path)} [OPTIONS]"
    assert (usage in result.out) == any(each.name == "context" for each in COMMANDS[path].params)


@pytest.mark.parametrize("name", ["why", "check", "profile"])
def test_a_value_never_passes_for_the_command(name):
    for flag in filter(takes_a_value, COMMANDS[name,].params):
        for spelling in flag.opts:
            words = normalise_arguments([spelling, "controller", name], NAMES)
            assert words == [name, spelling, "controller"]


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ("--live check", "check --live"),
        ("--live check -f demo", "check --live -f demo"),
        ("--as agent --live check", "check --as agent --live"),
        ("--deep why agent", "why --deep agent"),
        ("--as=me why controller", "why --as=me controller"),
        ("-nshop why controller", "why -nshop controller"),
        ("--as controller", "--as controller"),
    ],
)
def test_the_command_is_moved_to_the_front(given, read):
    assert normalise_arguments(given.split(), NAMES) == read.split()
