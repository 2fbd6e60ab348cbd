"""`unstall agent`"""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from unstall.cli import service, signals
from unstall.cli.remedies import cpu, dra, gate, ipam
from unstall.cli.status import ExitStatus
from unstall.model.errors import UsageError

if TYPE_CHECKING:
    from unstall.manager.service import ManagerOptions

_EXAMPLES = """\b
Examples:
  unstall agent --node-name "$NODE_NAME" --enable gate,cpu --dry-run
  unstall agent --node-name "$NODE_NAME" --enable cpu --undo
  unstall agent --node-name gpu-7 --enable ipam --ipam-warm-target 8 --metrics-address :9465
"""
_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_LONGEST_NAME, _LONGEST_SOCKET = 253, 107


@click.command("agent", epilog=_EXAMPLES)
@click.option("--node-name", required=True, metavar="NAME", help="The node that this runs on.")
@service.flags(offered="ipam, gate, cpu, dra", enabled=())
@click.option(
    "--state-dir",
    default="/var/lib/unstall",
    show_default=True,
    metavar="DIR",
    help="Holds the remedies' records, and must outlive the pod.",
)
@click.option(
    "--socket",
    default="/run/unstall/ipam.sock",
    show_default=True,
    metavar="PATH",
    help="Where the CNI plugin finds the agent.",
)
@ipam.agent_flags
@gate.agent_flags
@cpu.agent_flags
@dra.agent_flags
def command(
    *, node_name: str, shared: "ManagerOptions", state_dir: str, socket: str, **settings: Any
) -> ExitStatus:
    """Run remedies on one node, until SIGTERM.

    Logs are JSON lines on stderr.
    """
    if sys.platform != "linux":
        raise UsageError("the agent runs on Linux nodes only")
    from unstall.app import agent

    if len(node_name) > _LONGEST_NAME or not re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", node_name):
        raise UsageError(f"--node-name takes a node's name, in lower case, not {node_name!r}")
    if not state_dir:
        raise UsageError("--state-dir takes a folder, and is empty")
    if not 0 < len(os.fsencode(socket)) <= _LONGEST_SOCKET:
        raise UsageError(f"--socket takes a path of 1 to {_LONGEST_SOCKET} bytes")
    plan = agent.AgentOptions(
        node=node_name, state_dir=Path(state_dir), socket_path=Path(socket), **settings
    )
    with signals.until_signalled() as stopped:
        agent.run(shared, plan, stopped=stopped)
    return ExitStatus.CLEAR
