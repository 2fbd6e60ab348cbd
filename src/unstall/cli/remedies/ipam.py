"""The agent's `--ipam-*` flags."""

from functools import wraps
from pathlib import Path
from typing import Any

import click

from unstall.cli import options
from unstall.cli.options import Command
from unstall.ipam.settings import IpamSettings
from unstall.model.errors import UsageError

_MAX_ADDRESSES, _MAX_PATIENCE = 1024, 30

# The fields of `IpamSettings`.
_BIN = "cni_bin_dir"
_COUNTS = {
    "warm_target": "Idle addresses to keep, in each range.",
    "minimum_target": "Addresses to hold in each range, idle or not.",
}
_DURATIONS = {  # each with its least value in seconds, below which the agent would never rest
    "cooldown": (0, "How long a released address rests, unless the range is full."),
    "valid_for": (1, "How long warm ADDs go on without the API server."),
    "leak_grace": (1, "How long an address outlives a pod that got no DEL."),
    "patience": (0, "How long an ADD waits for other nodes to hand addresses back."),
    "settle": (0, "How long after an outage or a loss of grants no new address is claimed."),
    "report_every": (1, "How often, at most, the holder's status is written."),
    "forget_after": (1, "How long a range without pods here is kept warm."),
}


def _flag(field: str) -> str:
    return f"--ipam-{field.replace('_', '-')}"


def agent_flags(command: Command) -> Command:
    """Add the flags to a command, and pass them to it as `ipam: IpamSettings`."""

    @wraps(command)
    def gather(**given: Any) -> Any:
        ours = {field: given.pop(f"ipam_{field}") for field in (*_COUNTS, *_DURATIONS, _BIN)}
        return command(ipam=_settings(ours), **given)

    return _declared(gather)


def _declared(command: Command) -> Command:
    usual = IpamSettings()
    command = click.option(
        _flag(_BIN),
        type=click.Path(path_type=Path, readable=False),
        default=usual.cni_bin_dir,
        show_default=True,
        metavar="FOLDER",
        help="The node's CNI plugins, which `ipam migrate` asks about. Read under /host if there.",
    )(command)
    for field, (_, about) in reversed(_DURATIONS.items()):
        command = options.duration(_flag(field), f"{getattr(usual, field):g}s", about)(command)
    for field, about in reversed(_COUNTS.items()):
        command = click.option(
            _flag(field),
            type=click.IntRange(0, _MAX_ADDRESSES),
            default=getattr(usual, field),
            show_default=True,
            metavar="COUNT",
            help=about,
        )(command)
    return command


def _settings(given: dict[str, Any]) -> IpamSettings:
    for field, (least, _) in _DURATIONS.items():
        if given[field] < least:
            raise UsageError(f"{_flag(field)} must be at least {least}s")
    if given["patience"] > _MAX_PATIENCE:
        raise UsageError(
            f"--ipam-patience must be at most {_MAX_PATIENCE}s, or ADDs time out first"
        )
    if not given[_BIN].is_absolute():
        raise UsageError(f"{_flag(_BIN)} must be the folder's whole path on the node")
    return IpamSettings(**given)
