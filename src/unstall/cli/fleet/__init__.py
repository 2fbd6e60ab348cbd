"""The command group `unstall fleet`.

Each subcommand is a module here, imported on first use. It parses flags, and calls into
`unstall.fleet`.
"""

import click

from unstall.cli import groups

_EXAMPLES = """\b
Examples:
  unstall fleet preview edge-12 env=prod canary-
"""


@click.group("fleet", cls=groups.lazy_group(__name__, ("preview",)), epilog=_EXAMPLES)
def command() -> None:
    """Look ahead at what Rancher Fleet would do."""
