"""`unstall check`"""

from functools import wraps
from typing import Any

import click

from unstall.app.check import CHECKS, check, load_inputs, validate_checks
from unstall.app.evidence import load_advisories
from unstall.app.targets import object_name
from unstall.cli import options, output, values
from unstall.cli.options import Command
from unstall.cli.status import ExitStatus
from unstall.kube.config import Connection, kubectl_flags
from unstall.model.errors import UsageError
from unstall.model.forecast import Forecast
from unstall.model.plan import Sizing
from unstall.report import json
from unstall.systems import cni, resources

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


_NEED_A_TYPE = ("pods", "cpu", "memory", "nodes", "daemonsets", "max_pods", "prefix_delegation")


class _BoundedInt(click.types.IntParamType):
    """An integer within bounds. Unlike `click.IntRange`, it keeps them out of the help."""

    def __init__(self, least: int, most: int) -> None:
        self._least, self._most = least, most

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        count: int = super().convert(value, param, ctx)
        if not self._least <= count <= self._most:
            self.fail(f"{count} is not from {self._least} to {self._most:,}.", param, ctx)
        return count


_COUNT = _BoundedInt(1, 10**9)


def _sizing_flags(command: Command) -> Command:
    """Add the flags that describe nodes and ranges to size, and pass `sizing: Sizing | None`."""

    @click.option(
        "--instance-type", default="", metavar="TYPE", help="Size nodes of this EC2 type."
    )
    @click.option("--pods", type=_COUNT, metavar="N", help="Pods to size for; else those in -f.")
    @click.option("--cpu", metavar="AMOUNT", help="Each of those pods' CPU request.")
    @click.option("--memory", metavar="AMOUNT", help="Each of those pods' memory request.")
    @click.option("--nodes", type=_COUNT, metavar="N", help="Fail if they need more nodes.")
    @click.option(
        "--daemonsets",
        type=_BoundedInt(0, 1000),
        metavar="N",
        help="DaemonSets beside aws-node and kube-proxy.",
    )
    @click.option("--max-pods", type=_COUNT, metavar="N", help="The kubelet's limit on pods.")
    @click.option("--prefix-delegation", is_flag=True, help="Size with /28 prefixes.")
    @click.option(
        "--pod-range", default="", metavar="CIDR", help="GKE's pod range or AKS's subnet."
    )
    @wraps(command)
    def gather(*, instance_type: str, pod_range: str, **rest: Any) -> Any:
        given = {name: rest.pop(name) for name in _NEED_A_TYPE}
        if not instance_type and (stray := next((n for n in given if given[n]), None)):
            raise UsageError(f"--{stray.replace('_', '-')} needs --instance-type")
        if pod_range and not cni.parse_ipv4_network(pod_range):
            raise UsageError(
                f"--pod-range takes an IPv4 range such as 10.4.0.0/14, not {pod_range!r}"
            )
        # A range is compared with nodes, which only files or the cluster can give.
        rest["live"] |= bool(pod_range and not rest["files"])
        given |= {name: _request(name, given[name]) for name in (resources.CPU, resources.MEMORY)}
        sizing = Sizing(instance_type=instance_type, pod_range=pod_range, **given)
        return command(sizing=sizing if instance_type or pod_range else None, **rest)

    return gather


def _request(name: str, text: str | None) -> int | None:
    if text is None:
        return None
    amount = resources.amount(name, text)
    # "512m" of memory is half a byte, and "512" is hardly more.
    if amount is None or (name == resources.MEMORY and 0 < amount < 10**6):
        example = "250m or 2" if name == resources.CPU else "512Mi or 2Gi"
        raise UsageError(f"--{name} takes a quantity such as {example}, not {text!r}")
    return amount


@click.command("check", epilog=_EXAMPLES)
@click.option(
    "-f",
    "--filename",
    "files",
    multiple=True,
    metavar="FILE|DIR|-",
    shell_complete=options.complete_paths,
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
    shell_complete=options.complete_from(CHECKS),
    help=f"Any of {', '.join(CHECKS)}.",
)
@click.option(
    "--ignore",
    multiple=True,
    metavar="ID",
    shell_complete=options.complete_causes,
    help="Silence a cause, stage or advisory.",
)
@click.option("--strict", is_flag=True, help="Exit 1 for notes too.")
@options.advisories
@_sizing_flags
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
    checks = validate_checks(values.comma_separated(only) or alone)
    sized = bool(sizing and sizing.instance_type)
    if sizing and "addresses" not in checks:
        flag = "--instance-type" if sized else "--pod-range"
        raise UsageError(f"{flag} is for the addresses check, which --only leaves out")
    namespace = namespace and object_name(namespace)
    known = load_advisories(advisory_files)
    snapshot, plan = load_inputs(
        connection, files, live=live, namespace=namespace, checks=checks, deep=deep, sizing=sizing
    )
    forecast = check(
        snapshot,
        plan,
        checks=checks,
        namespace="" if all_namespaces else namespace,
        ignore=values.comma_separated(ignore),
        strict=strict,
        advisories=known,
        kubectl_flags=kubectl_flags(connection),
    )
    _show(forecast, output_format, sized=sized)
    return ExitStatus.of(forecast)


def _show(forecast: Forecast, output_format: str, *, sized: bool) -> None:
    from unstall.report.forecast import markdown, sarif, terminal

    if output_format == "text":
        output.write_text(terminal.render(forecast, output.page(), sized=sized))
    elif output_format == "markdown":
        output.write_document(markdown.render(forecast, sized=sized))
    else:
        renderers = {"json": json.render, "sarif": sarif.render}
        output.write_document(renderers[output_format](forecast))
