"""`unstall ipam status`"""

import click

from unstall.cli import options
from unstall.cli.ipam import format_option, show
from unstall.cli.status import ExitStatus
from unstall.ipam.inspect import queries
from unstall.ipam.report import status
from unstall.kube.client import Client
from unstall.kube.config import Connection, kubectl_flags
from unstall.kube.typed_client import TypedClient

_EXAMPLES = """\b
Examples:
  unstall ipam status
  unstall ipam status -o json | jq -r '.stranded[].node'

\b
Exit status:
  0  all is well                       2  bad usage
  1  stranded, wanted or contested     3  no verdict, for lack of evidence
"""


@click.command("status", epilog=_EXAMPLES)
@format_option
@options.connection
def command(*, output_format: str, connection: Connection) -> ExitStatus:
    """Show how full each range is, and what is stranded."""
    with Client(connection) as client:
        answer = queries.status(TypedClient(client), kubectl_flags=kubectl_flags(connection))
    return show(answer, output_format, status.render)
