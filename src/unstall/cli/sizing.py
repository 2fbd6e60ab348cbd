"""The flags with which `check` sizes nodes and ranges that Kubernetes does not show."""

from functools import wraps
from typing import Any

import click

from unstall.cli.options import Command
from unstall.model.aws import Sizing
from unstall.model.errors import UsageError
from unstall.systems import cni, resources

_NEED_A_TYPE = ("pods", "cpu", "memory", "nodes", "daemonsets", "max_pods", "prefix_delegation")


class _Count(click.types.IntParamType):
    """Unlike click's ranges, it keeps its bounds out of the help."""

    def __init__(self, least: int, most: int) -> None:
        self._least, self._most = least, most

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        count: int = super().convert(value, param, ctx)
        if not self._least <= count <= self._most:
            self.fail(f"{count} is not from {self._least} to {self._most:,}.", param, ctx)
        return count


_COUNT = _Count(1, 10**9)


def flags(command: Command) -> Command:
    """Passes `sizing: Sizing | None`."""

    @click.option(
        "--instance-type", default="", metavar="TYPE", help="Size nodes of this EC2 type."
    )
    @click.option("--pods", type=_COUNT, metavar="N", help="Pods to size for; else those in -f.")
    @click.option("--cpu", metavar="AMOUNT", help="Each of those pods' CPU request.")
    @click.option("--memory", metavar="AMOUNT", help="Each of those pods' memory request.")
    @click.option("--nodes", type=_COUNT, metavar="N", help="Fail if they need more nodes.")
    @click.option(
        "--daemonsets",
        type=_Count(0, 1000),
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
