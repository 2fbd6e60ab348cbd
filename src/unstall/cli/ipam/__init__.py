"""`unstall ipam`"""

import click

from unstall.cli import groups

_EXAMPLES = """\b
Examples:
  unstall ipam status
  unstall ipam who 10.10.3.7
"""


@click.group(
    "ipam",
    cls=groups.lazy_group(__name__, ("status", "who", "audit", "release", "migrate")),
    epilog=_EXAMPLES,
)
def command() -> None:
    """Look after the addresses of unstall-ipam."""
