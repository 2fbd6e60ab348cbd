"""`unstall ipam who`"""

from ipaddress import IPv6Address, ip_interface

import click

from unstall.cli import options
from unstall.cli.ipam import format_option, show
from unstall.cli.status import ExitStatus
from unstall.ipam.inspect import queries
from unstall.ipam.report import who
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import UsageError
from unstall.systems.whereabouts.ranges import IPAddress

_EXAMPLES = """\b
Examples:
  unstall ipam who 10.1.0.17
  unstall ipam who FD00:0::11/64      as `ip address` prints it

\b
Exit status:
  0  someone has it                  2  bad usage
  1  it is free, or in no range      3  no verdict, for lack of evidence
"""


@click.command("who", epilog=_EXAMPLES)
@click.argument("address")
@format_option
@options.connection
def command(*, address: str, output_format: str, connection: Connection) -> ExitStatus:
    """Find the node, pod and interface that have an address."""
    parsed = _parsed(address)
    with Client(connection) as client:
        answer = queries.who(TypedClient(client), parsed)
    return show(answer, output_format, who.render)


def _parsed(text: str) -> IPAddress:
    """Parse an address: also in brackets, with a zone, or as a dual-stack socket shows IPv4."""
    host, slash, length = text.strip().partition("/")
    host = host.removeprefix("[").removesuffix("]").partition("%")[0]
    try:
        address = ip_interface(host + slash + length).ip
    except ValueError:
        raise UsageError(f"{text!r} is not an address, such as 10.1.0.17 or fd00::11/64") from None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
