"""What the commands of `unstall ipam` do alike."""

from collections.abc import Callable
from typing import TypeVar

from unstall.cli import output
from unstall.cli.status import ExitStatus
from unstall.model.answer import Answer
from unstall.report import json
from unstall.report.layout import TerminalPage

A = TypeVar("A", bound=Answer)

format_option = output.formats("text", "json")


def show(answer: A, output_format: str, render: Callable[[A, TerminalPage], str]) -> ExitStatus:
    if output_format == "json":
        output.write_document(json.render(answer))
    else:
        output.write_text(render(answer, output.page()))
    return ExitStatus.of(answer)
