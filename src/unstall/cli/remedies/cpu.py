"""The flags of `cpu`."""

from functools import wraps
from pathlib import Path
from typing import Any

import click

from unstall.cli import options
from unstall.cli.options import Command
from unstall.model.errors import UsageError
from unstall.remedies.cpu.settings import CpuAgentSettings

_FOLDERS = {
    "kubelet_dir": "The kubelet's root folder, which holds cpu_manager_state.",
    "cgroup_root": "Where the host's /sys/fs/cgroup is mounted, writable.",
}
_RECHECK, _SOCKET = "--cpu-recheck-every", "--cpu-state-socket"


def _flag(field: str) -> str:
    return f"--cpu-{field.replace('_', '-')}"


def agent_flags(command: Command) -> Command:
    """Add the agent's --cpu-* flags, and pass them as `cpu: CpuAgentSettings`."""

    @wraps(command)
    def gather(*, cpu_recheck_every: float, cpu_state_socket: str | None, **given: Any) -> Any:
        if cpu_recheck_every < 1:
            raise UsageError(f"{_RECHECK} must be at least 1s")
        if cpu_state_socket == "":
            raise UsageError(f"{_SOCKET} takes a path, and is empty")
        relay = Path(cpu_state_socket) if cpu_state_socket else None
        folders = {field: _folder(field, given.pop(f"cpu_{field}")) for field in _FOLDERS}
        ours = CpuAgentSettings(**folders, state_socket=relay, recheck_every=cpu_recheck_every)
        return command(cpu=ours, **given)

    return _declared(gather)


def _declared(command: Command) -> Command:
    usual = CpuAgentSettings()
    about = "How often every exclusive pod is examined, though nothing seems to have changed."
    command = options.duration(_RECHECK, f"{usual.recheck_every:g}s", about)(command)
    about = "Where a relay serves cpu_manager_state, so that the kubelet's folder is not needed."
    command = click.option(_SOCKET, metavar="PATH", help=about)(command)
    for field, about in reversed(_FOLDERS.items()):
        default = getattr(usual, field).as_posix()
        command = click.option(
            _flag(field), default=default, show_default=True, metavar="DIR", help=about
        )(command)
    return command


def _folder(field: str, given: str) -> Path:
    if not given:
        raise UsageError(f"{_flag(field)} takes a folder, and is empty")
    return Path(given)
