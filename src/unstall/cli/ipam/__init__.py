"""The command group `unstall ipam`.

Each subcommand is a module here, imported on first use: `status`, `who`, `audit`, `release` and
`migrate`. It parses flags, and calls into `unstall.ipam`.
"""

from collections.abc import Callable
from typing import TypeVar

import click

from unstall.cli import groups, output
from unstall.cli.status import ExitStatus
from unstall.model.answer import Answer
from unstall.report import json
from unstall.report.layout import TerminalPage

A = TypeVar("A", bound=Answer)

format_option = output.formats("text", "json")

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


def show(answer: A, output_format: str, render: Callable[[A, TerminalPage], str]) -> ExitStatus:
    """Print an answer as JSON or through `render`, and return its exit status."""
    if output_format == "json":
        output.write_document(json.render(answer))
    else:
        output.write_text(render(answer, output.page()))
    return ExitStatus.of(answer)
