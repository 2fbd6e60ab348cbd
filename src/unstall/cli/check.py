"""`unstall check`"""

from collections.abc import Sequence

import click

from unstall.app import advisories
from unstall.app import check as use_case
from unstall.app.check import CHECKS
from unstall.app.kubectl import kubectl_flags
from unstall.app.targets import object_name
from unstall.cli import completers, options, output, sizing
from unstall.cli.status import ExitStatus
from unstall.kube.config import Connection
from unstall.model.aws import Sizing
from unstall.model.errors import UsageError
from unstall.model.forecast import Forecast
from unstall.report import json

_EXAMPLES = """\b
Examples:
  unstall check                                  the cluster as it stands
  unstall check -f manifests/ --live             what applying these would do
  helm template web ./chart | unstall check -f - --live
  unstall check --only versions -f hack/         version pins in scripts
  unstall check --instance-type t3.medium --pods 200

\b
Exit status:
  0  no stall is expected      2  bad usage or unreadable input
  1  a stall is expected       3  no verdict: something was not judged
"""


@click.command("check", epilog=_EXAMPLES)
@click.option(
    "-f",
    "--filename",
    "files",
    multiple=True,
    metavar="FILE|DIR|-",
    shell_complete=completers.paths,
    help="Manifests, a dump or scripts. Repeatable.",
)
@click.option("--live", is_flag=True, help="Judge the files on top of the cluster.")
@click.option(
    "-n",
    "--namespace",
    default="",
    metavar="NAME",
    help="For manifests that name none. Hides findings in other namespaces.",
)
@click.option("-A", "--all-namespaces", is_flag=True, hidden=True)
@click.option("--deep", is_flag=True, help="Also ask kubelets for their configuration.")
@click.option(
    "--only",
    multiple=True,
    metavar="CHECK",
    shell_complete=completers.one_of(CHECKS),
    help=f"Any of {', '.join(CHECKS)}.",
)
@click.option(
    "--ignore",
    multiple=True,
    metavar="ID",
    shell_complete=completers.causes,
    help="Silence a cause, stage or advisory.",
)
@click.option("--strict", is_flag=True, help="Exit 1 for notes too.")
@options.advisories
@sizing.flags
@options.unused_now
@output.formats("text", "json", "markdown", "sarif")
@options.connection
def command(
    *,
    files: tuple[str, ...],
    live: bool,
    namespace: str,
    all_namespaces: bool,
    deep: bool,
    only: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool,
    advisory_files: tuple[str, ...],
    sizing: Sizing | None,
    output_format: str,
    connection: Connection,
) -> ExitStatus:
    """Predict stalls before a rollout.

    It checks pod and address limits, secondary networks, exclusive CPUs, known-bad versions and
    Fleet's queue. The cluster is only read, and Secrets never are.
    """
    alone = ("addresses",) if sizing and not (files or live) else CHECKS
    checks = use_case.checks_named(_names(only) or alone)
    sized = bool(sizing and sizing.instance_type)
    if sizing and "addresses" not in checks:
        flag = "--instance-type" if sized else "--pod-range"
        raise UsageError(f"{flag} is for the addresses check, which --only leaves out")
    namespace = namespace and object_name(namespace)
    known = advisories.load(advisory_files)
    snapshot, plan = use_case.load(
        connection, files, live=live, namespace=namespace, checks=checks, deep=deep, sizing=sizing
    )
    forecast = use_case.check(
        snapshot,
        plan,
        checks=checks,
        namespace="" if all_namespaces else namespace,
        ignore=_names(ignore),
        strict=strict,
        advisories=known,
        kubectl_flags=kubectl_flags(connection),
    )
    _show(forecast, output_format, sized=sized)
    return ExitStatus.of(forecast)


def _names(given: Sequence[str]) -> list[str]:
    return [name.strip() for names in given for name in names.split(",")]


def _show(forecast: Forecast, output_format: str, *, sized: bool) -> None:
    from unstall.report.forecast import markdown, sarif, terminal

    if output_format == "text":
        output.write_text(terminal.render(forecast, output.page(), sized=sized))
    elif output_format == "markdown":
        output.write_document(markdown.render(forecast, sized=sized))
    else:
        renderers = {"json": json.render, "sarif": sarif.render}
        output.write_document(renderers[output_format](forecast))
