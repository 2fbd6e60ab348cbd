"""The building blocks of terminal output: titles, paragraphs, labelled sections and tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import click

from unstall.model.answer import Conclusion
from unstall.model.finding import Step
from unstall.report import words
from unstall.report.text import inert, wrap, wrap_command

INDENT = "  "
LABEL_WIDTH = 10
MARGIN = len(INDENT) + LABEL_WIDTH
_GAP = "  "
_NARROWEST_NAME = 12

MARKS = {
    Conclusion.CLEAR: ("✓", "green"),
    Conclusion.FAILING: ("✗", "red"),
    Conclusion.NO_VERDICT: ("?", "yellow"),
}


@dataclass(frozen=True)
class TerminalPage:
    """A terminal's width and use of colour, with methods that lay text out for it."""

    width: int = 80
    colour: bool = False

    def style(
        self, text: str, *, fg: str | None = None, bold: bool = False, dim: bool = False
    ) -> str:
        """Return `text` with ANSI styling, if colour is on."""
        return click.style(text, fg=fg, bold=bold or None, dim=dim or None) if self.colour else text

    def title(self, mark: str, headline: str, label: str, *, fg: str) -> Iterator[str]:
        """Yield a bold headline after its mark, and below it the label, if any."""
        first, *rest = wrap(headline, self.width - len(INDENT))
        yield f"{self.style(mark, fg=fg, bold=True)} {self.style(first, bold=True)}"
        yield from (INDENT + self.style(line, bold=True) for line in rest)
        for line in wrap(label, self.width - len(INDENT)) if label else ():
            yield INDENT + self.style(line, fg=fg)

    def paragraph(self, text: str, indent: str = INDENT) -> list[str]:
        """Return `text` as wrapped, indented lines."""
        return [indent + line for line in wrap(text, self.width - len(indent))]

    def section(self, label: str, items: Iterable[str], *, fg: str | None = None) -> Iterator[str]:
        """Yield wrapped paragraphs beside a label. Several get a dash each."""
        paragraphs = list(items)
        dash = "- " if len(paragraphs) > 1 else ""
        lines = (
            (" " * len(dash) if number else dash) + line
            for paragraph in paragraphs
            for number, line in enumerate(wrap(paragraph, self.width - MARGIN - len(dash)))
        )
        return self.labelled(label, lines, fg=fg)

    def labelled(self, label: str, lines: Iterable[str], *, fg: str | None = None) -> Iterator[str]:
        """Yield ready-made lines, with the label in the margin of the first."""
        head = INDENT + self.style(label.ljust(LABEL_WIDTH), fg=fg, bold=True)
        for line in lines:
            yield (head + line).rstrip()
            head = " " * MARGIN

    def steps(self, steps: Sequence[Step]) -> Iterator[str]:
        """Yield the steps of a fix, grouped under "Now", "For good" and "Careful"."""
        for when, label in words.STEP_LABELS.items():
            lines = (line for step in steps if step.when == when for line in self._step(step))
            yield from self.labelled(label, lines, fg="red" if when == "avoid" else None)

    def _step(self, step: Step) -> Iterator[str]:
        yield from wrap(step.text, self.width - MARGIN)
        for line in wrap_command(step.command, self.width - MARGIN - len(INDENT)):
            yield INDENT + self.style(line, fg="cyan")


def aside(page: TerminalPage, text: str, indent: str = INDENT) -> Iterator[str]:
    """Yield a dimmed paragraph."""
    return (page.style(line, dim=True) for line in page.paragraph(text, indent))


def join_blocks(blocks: Iterable[Iterable[str]]) -> str:
    """Join blocks of lines, with a blank line between each two that are not empty."""
    return "\n\n".join(filter(None, ("\n".join(block) for block in blocks))) + "\n"


def table(
    page: TerminalPage, header: Sequence[str], rows: Sequence[Sequence[str]], *, words: int = 0
) -> Iterator[str]:
    """Yield a table's lines: a name, right-aligned figures, then `words` left-aligned columns.

    A name that does not fit gets a line of its own, since a cut one could not be looked up.
    """
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    room = page.width - len(INDENT) - sum(width + len(_GAP) for width in widths[1:])
    room = max(room, _NARROWEST_NAME)
    widths[0] = max(len(row[0]) for row in (header, *rows) if _fits(row[0], room) or row is header)

    def line(name: str, cells: Sequence[str]) -> str:
        rest = (
            cell.ljust(width) if index >= len(cells) - words else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(cells, widths[1:], strict=True))
        )
        return (INDENT + _GAP.join((name.ljust(widths[0]), *rest))).rstrip()

    yield page.style(line(header[0], header[1:]), bold=True)
    for name, *cells in rows:
        if _fits(name, room):
            yield line(inert(name), cells)
        else:
            yield from (INDENT + part for part in wrap(name, page.width - len(INDENT)))
            yield line("", cells)


def _fits(name: str, room: int) -> bool:
    return name.isascii() and len(name) <= room
