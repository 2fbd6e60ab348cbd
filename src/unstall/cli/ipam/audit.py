"""`unstall ipam audit`"""

import click

from unstall.cli import options
from unstall.cli.ipam import format_option, show
from unstall.cli.status import ExitStatus
from unstall.ipam.inspect.audit import audit
from unstall.ipam.report.audit import render
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient
from unstall.model.phrasing import pluralize, span_of

_EXAMPLES = """\b
Examples:
  unstall ipam audit
  unstall ipam audit --settle 5s    a pod just deleted may pass for a leak

\b
Exit status:
  0  no finding      2  bad usage
  1  a finding       3  no verdict, for lack of evidence
"""


@click.command("audit", epilog=_EXAMPLES)
@options.duration("--settle", "45s", "How long a suspicion must last. Agents report every 30s.")
@format_option
@options.connection
def command(*, settle: float, output_format: str, connection: Connection) -> ExitStatus:
    """Look for duplicates and leaks, against live pods.

    It answers at once if nothing looks wrong. Otherwise it looks again before it accuses.
    """
    with Client(connection) as client:
        answer = audit(TypedClient(client), settle=settle, waiting=_announce)
    return show(answer, output_format, render)


def _announce(suspicions: int, seconds: float) -> None:
    click.echo(
        f"{pluralize(suspicions, 'suspicion')}; looking again in {span_of(seconds)}", err=True
    )
