"""`unstall ipam migrate`"""

import shlex
from collections.abc import Sequence
from contextlib import suppress

import click

from unstall.app.targets import object_name
from unstall.cli import options, output
from unstall.cli.status import ExitStatus
from unstall.ipam.migration.outcome import QUIET_PERIOD, Action, MigrationRequest, MigrationStep
from unstall.ipam.report.migrate import render_lines
from unstall.kube.config import Connection, kubectl_flags
from unstall.model.errors import UsageError
from unstall.model.phrasing import span_of
from unstall.report import json
from unstall.report.text import inert
from unstall.systems import selectors

_EXAMPLES = """\b
Examples:
  unstall ipam migrate ml/ib0 ml/ib1 --dry-run
  unstall ipam migrate ml/ib0 ml/ib1
  unstall ipam migrate ml/ib0 ml/ib1 --finish
  unstall ipam migrate ml/ib0 --reverse

Exit status: 0 done, 1 refused, 2 bad usage, 3 the cluster could not be read or written.
"""


@click.command("migrate", epilog=_EXAMPLES)
@click.argument("networks", nargs=-1, required=True, metavar="NAMESPACE/NETWORK...")
@click.option("--dry-run", is_flag=True, help="Check, and show the steps. Write nothing.")
@click.option("--finish", is_flag=True, help="Take over Whereabouts' addresses, after a switch.")
@click.option("--reverse", is_flag=True, help="Go back to Whereabouts, from any point.")
@click.option(
    "--nodes",
    default="",
    metavar="SELECTOR",
    help="The nodes that could run these networks' pods.  [default: all]",
)
@click.option(
    "--whereabouts-namespace",
    default="",
    metavar="NAMESPACE",
    help="Where to create an IPPool.  [default: beside the others]",
)
@options.duration("--quiet-period", span_of(QUIET_PERIOD), "How long --finish waits for late ADDs.")
@output.formats("text", "json")
@options.connection
def command(
    *,
    networks: Sequence[str],
    dry_run: bool,
    finish: bool,
    reverse: bool,
    nodes: str,
    whereabouts_namespace: str,
    quiet_period: float,
    output_format: str,
    connection: Connection,
) -> ExitStatus:
    """Move networks from Whereabouts, with no pod restarted.

    Changes the IPAM "type" in each NetworkAttachmentDefinition, once both plugins can share its
    ranges. They share them until --finish. It is safe to stop at any point, and to run again.
    """
    from unstall.ipam.migration.command import migrate

    if finish and reverse:
        raise UsageError("give --finish or --reverse, not both")
    selectors.parse(nodes)
    request = MigrationRequest(
        networks=tuple(dict.fromkeys(map(_network, networks))),
        action=Action.FINISH if finish else Action.REVERSE if reverse else Action.SWITCH,
        dry_run=dry_run,
        node_selector=nodes,
        pool_namespace=whereabouts_namespace and object_name(whereabouts_namespace),
        quiet_period=quiet_period,
    )
    outcome = migrate(connection, request, _announce)
    if output_format == "json":
        output.write_document(json.render(outcome))
    else:
        lines = render_lines(outcome, _finish_command(request, connection), output.page().width)
        output.write_text("\n".join(lines) + "\n")
    return ExitStatus.FINDING if outcome.obstacles else ExitStatus.CLEAR


def _network(text: str) -> str:
    parts = text.split("/")
    if len(parts) != 2 or not all(parts):
        raise UsageError(f"name a network as NAMESPACE/NETWORK, not {text!r}")
    return "/".join(map(object_name, parts))


def _announce(step: MigrationStep) -> None:
    with suppress(OSError):
        click.echo(inert(f"{step.name:<7} {step.detail}"), err=True)


def _finish_command(request: MigrationRequest, connection: Connection) -> str:
    nodes = request.node_selector and f"--nodes={shlex.quote(request.node_selector)}"
    words = ("unstall ipam migrate", *request.networks, "--finish", nodes)
    return " ".join(filter(None, (*words, kubectl_flags(connection))))
