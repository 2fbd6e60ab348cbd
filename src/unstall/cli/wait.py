"""`unstall wait`"""

import os
import signal
from collections.abc import Iterable
from pathlib import Path

import click

from unstall.app.kubectl import kubectl_flags
from unstall.app.wait import wait
from unstall.cli import options, output, signals
from unstall.cli.status import ExitStatus
from unstall.cli.ticker import Ticker
from unstall.kube.config import Connection
from unstall.model.answer import Conclusion
from unstall.model.errors import UsageError
from unstall.model.progress import Progress, WaitOutcome
from unstall.model.target import Target
from unstall.report import json, markdown, terminal
from unstall.report import progress as wording
from unstall.report.text import inert

_EXAMPLES = """\b
Examples:
  unstall wait deploy/web -n shop --timeout 5m
  unstall wait job/migrate
  unstall wait -l app.kubernetes.io/instance=shop
"""


@click.command("wait", epilog=_EXAMPLES)
@options.target
@options.duration("--timeout", "10m", "When to give up. 0 waits for ever.")
@options.slow
@options.ignore("Never stop for this cause or stage. Repeatable.")
@output.format_option
@options.connection
def command(
    *,
    target: Target,
    timeout: float,
    slow: float,
    ignore: set[str],
    output_format: str,
    connection: Connection,
) -> ExitStatus:
    """Follow a rollout, and say why if it does not finish.

    Exits 0 once the target is ready. Exits 1 with the diagnosis at the time-out, or at once if
    waiting cannot help. Exits 3 if it could not see enough to tell.
    """
    if target.is_fleet:
        raise UsageError(f"cannot wait for a {target.kind.lower()}; `unstall why` traces one")
    with signals.until_signalled() as stopped:
        progress = _follow(
            wait(
                connection,
                target,
                timeout=timeout,
                slow=slow,
                ignore=ignore,
                kubectl_flags=kubectl_flags(connection),
                stopped=stopped,
            )
        )
        name = (
            f"{target.kind.lower()}/{target.name}"
            if target.kind
            else target.selector or "The target"
        )
        _show(progress, name, output_format)
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            _summarise(Path(path), _as_markdown(progress, name))
    if progress.outcome is WaitOutcome.INTERRUPTED:
        return (
            ExitStatus.TERMINATED if signal.SIGTERM in stopped.numbers else ExitStatus.INTERRUPTED
        )
    return ExitStatus.of(progress)


def _follow(steps: Iterable[Progress]) -> Progress:
    """Shows each step on standard error, and returns the last."""
    ticker = Ticker()
    try:
        for progress in steps:
            if progress.outcome is WaitOutcome.WAITING or progress.unread:
                ticker.show(progress)
    finally:
        ticker.clear()
    return progress


def _show(progress: Progress, name: str, output_format: str) -> None:
    if output_format == "json":
        output.write_document(json.render(wording.as_data(progress)))
    elif output_format == "markdown":
        output.write_document(_as_markdown(progress, name))
    else:
        page = output.page()
        mark, colour = terminal.MARKS[progress.conclusion]
        lines = page.paragraph(f"{mark} {wording.verdict(progress, name)}", "")
        text = "".join(page.style(line, fg=colour, bold=True) + "\n" for line in lines)
        if _explains(progress):
            text += "\n" + terminal.render(progress.report, page)
        else:
            text += "".join(
                f"{line}\n" for each in _missing(progress) for line in page.paragraph(each, "  ")
            )
        output.write_text(text)


def _explains(progress: Progress) -> bool:
    return progress.conclusion is not Conclusion.CLEAR and progress.report.active


def _missing(progress: Progress) -> list[str]:
    return [wording.not_read(entry) for entry in progress.unread if entry.needed]


def _as_markdown(progress: Progress, name: str) -> str:
    if _explains(progress):
        body = markdown.render(progress.report)
    else:
        body = "".join(f"- {markdown.text(line)}\n" for line in _missing(progress))
    return f"# {markdown.text(wording.verdict(progress, name))}\n\n{body}"


def _summarise(path: Path, text: str) -> None:
    """A summary that cannot be written must not change the verdict."""
    try:
        with path.open("a", encoding="utf-8") as summary:
            summary.write(text)
    except OSError as error:
        click.echo(
            inert(f"unstall: cannot write the step summary {path}: {error.strerror}"), err=True
        )
