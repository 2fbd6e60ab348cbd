"""`unstall controller`"""

from typing import TYPE_CHECKING, Any

import click

from unstall.app.targets import object_name
from unstall.cli import options, service, signals
from unstall.cli.remedies import dra, fleet, gate
from unstall.cli.status import ExitStatus
from unstall.model.errors import UsageError

if TYPE_CHECKING:
    from unstall.manager.service import ManagerOptions

_SHORTEST_LEASE = 2
_EXAMPLES = """\b
Examples:
  unstall controller -n unstall
  unstall controller --enable fleet --write
  unstall controller --no-reclaim-on-node-deletion --metrics-address :9466
"""


@click.command("controller", epilog=_EXAMPLES)
@service.flags(offered="ipam, gate, dra, fleet", enabled=("ipam",))
@click.option("-n", "--namespace", default="", help="Of the Lease.  [default: the context's]")
@options.duration("--lease-duration", "15s", "How long a silent leader keeps the Lease.")
@click.option(
    "--reclaim-on-node-deletion/--no-reclaim-on-node-deletion",
    default=True,
    show_default=True,
    help="Free a deleted Node's addresses after the usual wait, unless its agent is alive.",
)
@gate.controller_flags
@dra.controller_flags
@fleet.controller_flags
def command(
    *, shared: "ManagerOptions", namespace: str, lease_duration: float, **settings: Any
) -> ExitStatus:
    """Do the remedies' work that spans nodes, until SIGTERM.

    Several may run, and the one that holds the Lease works. Logs are JSON lines on stderr.
    """
    from unstall.app import controller

    if lease_duration < _SHORTEST_LEASE:
        raise UsageError(f"--lease-duration must be at least {_SHORTEST_LEASE}s")
    plan = controller.ControllerOptions(
        namespace=namespace and object_name(namespace),
        lease_duration=lease_duration,
        **settings,
    )
    with signals.until_signalled() as stopped:
        controller.run(shared, plan, stopped=stopped)
    return ExitStatus.CLEAR
