"""`unstall uninstall`"""

import click

from unstall.app.targets import object_name
from unstall.cli import groups, options, output, signals, values
from unstall.cli.remedies.names import taint_key
from unstall.cli.status import ExitStatus
from unstall.kube.client import Client
from unstall.kube.config import Connection, kubectl_flags
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import UsageError
from unstall.model.phrasing import pluralize
from unstall.model.remedies import MARKING, START_TAINT
from unstall.report.text import inert

_CHECK = "  unstall uninstall check -n unstall-system"
_AFTER_A_REFUSAL = """
Everything still runs. If this refused Helm, its record needs mending:
  After an upgrade, upgrade again with the values that you had.
  After an uninstall, `helm rollback` to the same revision, unless you will try again.
  After a rollback, delete the revision that it left pending:
    {kubectl} delete secret -n {namespace} -l owner=helm,name=RELEASE,status=pending-rollback
"""
_SWEEP = "  unstall uninstall sweep --remedies gate,cpu --dry-run"


@click.group("uninstall", cls=groups.CommandGroup, epilog=f"\b\nExamples:\n{_CHECK}\n{_SWEEP}")
def command() -> None:
    """Take remedies out of a cluster safely. The Helm chart runs these for you."""


@command.command("check", epilog=f"\b\nExamples:\n{_CHECK}\n{_CHECK} --keep ipam")
@click.option("-n", "--namespace", default="", help="Of the chart.  [default: the context's]")
@click.option("--keep", metavar="NAME,...", help="Remedies that are to stay.")
@click.option("--released", metavar="NAME,...", help="Refuse if others run. For Helm's hook.")
@click.option("--remove-guards", is_flag=True, help="Of remedies that may go. For Helm's hook.")
@click.option(
    "--gate-guard",
    default="unstall-gate-guard",
    show_default=True,
    metavar="NAME",
    help="The name of the gate's guard.",
)
@options.connection
def check(
    *,
    namespace: str,
    keep: str | None,
    released: str | None,
    remove_guards: bool,
    gate_guard: str,
    connection: Connection,
) -> ExitStatus:
    """Say whether pods would stop starting without the chart's remedies.

    It exits with 1 if a remedy is still needed, and changes nothing without --remove-guards.
    """
    from unstall.app import uninstall

    kept, known = (
        None if text is None else _remedies(flag, text, ("ipam", *MARKING))
        for flag, text in (("--keep", keep), ("--released", released))
    )
    flags = kubectl_flags(connection)
    with Client(connection) as client:
        namespace = object_name(namespace or client.namespace)
        found = uninstall.check(
            TypedClient(client), namespace, keep=kept, released=known, kubectl_flags=flags
        )
        if remove_guards and not found:
            name = object_name(gate_guard)
            uninstall.remove_guards(
                TypedClient(client), namespace, keep=kept or (), gate_guard=name
            )
    for each in found:
        lines = (f"✗ {each.what}", f"  {each.way_out}", f"    {each.command}")
        output.write_text("".join(f"{inert(line)}\n" for line in lines))
    if found and keep is not None:
        kubectl = inert(f"kubectl {flags}".rstrip())
        output.write_text(_AFTER_A_REFUSAL.format(kubectl=kubectl, namespace=namespace))
    if not found:
        output.write_text("✓ Nothing depends on the remedies that would go.\n")
    return ExitStatus.FINDING if found else ExitStatus.CLEAR


@command.command("sweep", epilog=f"\b\nExamples:\n{_SWEEP}")
@click.option("--remedies", required=True, metavar="NAME,...", help=f"Of {', '.join(MARKING)}.")
@click.option("--gate-taint", default=START_TAINT, show_default=True, metavar="KEY")
@click.option("--dry-run", is_flag=True, help="Log what would change, and change nothing.")
@click.option("--remove-guards", is_flag=True, help="That of dra, afterwards. For Helm's hook.")
@options.connection
def sweep(
    *, remedies: str, gate_taint: str, dry_run: bool, remove_guards: bool, connection: Connection
) -> ExitStatus:
    """Remove stopped remedies' taints, conditions and annotations from every node.

    Quotas that `cpu` lifted stay so, since only an agent can restore them.
    """
    from unstall.app import uninstall

    if not (names := _remedies("--remedies", remedies, MARKING)):
        raise UsageError(f"--remedies is empty, and takes {', '.join(MARKING)}")
    key = taint_key(gate_taint, "--gate-taint", default=START_TAINT)
    with Client(connection) as client:
        count = uninstall.sweep_nodes(TypedClient(client), names, start_taint=key, dry_run=dry_run)
        if remove_guards and not dry_run:
            uninstall.remove_swept_guards(TypedClient(client), client.namespace, names)
    state = "Nothing was changed" if dry_run else f"No mark of {', '.join(names)} is left"
    output.write_text(f"{state} on {pluralize(count, 'node')}.\n")
    return ExitStatus.CLEAR


@command.command("guard", epilog="\b\nExamples:\n  unstall uninstall guard gate -n unstall-system")
@click.argument("remedy", type=click.Choice(["gate", "ipam", "dra"]))
@click.option("-n", "--namespace", default="", help="Of the chart.  [default: the context's]")
@click.option("--gate-taint", default=START_TAINT, show_default=True, metavar="KEY")
@click.option(
    "--gate-condition-only", is_flag=True, help="Set the condition, and lift no such taint."
)
@options.duration("--max-hold", "5m", "How long a Ready node waits for its agent to start.")
@options.connection
def guard(
    *,
    remedy: str,
    namespace: str,
    gate_taint: str,
    gate_condition_only: bool,
    max_hold: float,
    connection: Connection,
) -> ExitStatus:
    """Make it safe to lose a remedy without the check, until SIGTERM.

    The gate's guard opens nodes that no agent will. That of ipam tells the chart's admission
    policy whether ipam is in use. That of dra sweeps once the controller no longer runs dra.
    Logs are JSON lines on stderr.
    """
    from unstall.app import uninstall
    from unstall.manager.service import ManagerOptions

    key = taint_key(gate_taint, "--gate-taint", default=START_TAINT)
    with signals.until_signalled() as stopped:
        uninstall.guard(
            ManagerOptions(enable=(remedy,), connection=connection),
            namespace and object_name(namespace),
            taint="" if gate_condition_only else key,
            max_hold=max_hold,
            stopped=stopped,
        )
    return ExitStatus.CLEAR


def _remedies(flag: str, text: str, known: tuple[str, ...]) -> list[str]:
    names = list(filter(None, values.comma_separated([text])))
    for name in names:
        if name not in known:
            raise UsageError(f"{flag} takes {', '.join(known)}, not {name!r}")
    return names
