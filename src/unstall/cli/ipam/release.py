"""`unstall ipam release`"""

import click

from unstall.app.targets import object_name
from unstall.cli import options
from unstall.cli.ipam import format_option, show
from unstall.cli.status import ExitStatus
from unstall.ipam.inspect.release import release_node
from unstall.ipam.report import release
from unstall.kube.client import Client
from unstall.kube.config import Connection, kubectl_flags
from unstall.kube.typed_client import TypedClient

_EXAMPLES = """\b
Examples:
  unstall ipam release --node gpu-17 --dry-run    what would be freed, and when
  unstall ipam release --node gpu-17
  unstall ipam release --node gpu-17 --cancel     until the freeing begins

\b
Exit status:
  0  done, or nothing to do            2  bad usage
  1  refused, or too late to cancel    3  the cluster could not be used
"""


@click.command("release", epilog=_EXAMPLES)
@click.option("--node", required=True, metavar="NAME", help="The node whose machine is off.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and write nothing.")
@click.option("--cancel", is_flag=True, help="Take back a release that has not begun.")
@format_option
@options.connection
def command(
    *, node: str, dry_run: bool, cancel: bool, output_format: str, connection: Connection
) -> ExitStatus:
    """Free the addresses of a machine that is off.

    The controller frees them once the node's agent can no longer give any out. An agent that is
    alive refuses. Of a Ready node, only what an earlier machine or journal left is released.
    """
    node, flags = object_name(node.removeprefix("node/")), kubectl_flags(connection)
    with Client(connection) as client:
        answer = release_node(
            TypedClient(client), node, cancel=cancel, dry_run=dry_run, kubectl_flags=flags
        )
    return show(answer, output_format, release.render)
