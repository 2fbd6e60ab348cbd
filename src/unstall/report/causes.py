"""The catalogue of causes, for `unstall causes` and for the manual."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from unstall.analysis import catalog
from unstall.analysis.catalog import Cause
from unstall.model.finding import Step
from unstall.model.meta import Record
from unstall.model.timeline import Stage
from unstall.report import markdown
from unstall.report.layout import TerminalPage

_MOST_EXAMPLES = 3
_PREFACE = """\
# Causes

Every finding names one of these ids, and an id never changes its meaning. `unstall causes ID` adds
example messages and the fix. A finding names the remedy only where it fits the evidence.
"""


class Entry(Record):
    """One cause in the catalogue, with its fix and the remedies that remove it."""

    id: str
    stage: Stage | None
    definition: str
    fix: tuple[Step, ...]
    remedies: tuple[str, ...]


class Catalogue(Record, kw_only=True, omit_defaults=False):
    """The answer of `causes`."""

    schema_version: int = 1
    causes: tuple[Entry, ...]


def as_text(causes: Sequence[Cause], page: TerminalPage) -> str:
    """Render a list of definitions for a terminal, or a single cause with examples and its fix."""
    if len(causes) == 1:
        return "\n".join(_in_full(causes[0], page)) + "\n"
    entries = ((page.style(c.id, bold=True), *page.paragraph(c.definition)) for c in causes)
    return "".join(f"{line}\n" for entry in entries for line in entry)


def as_markdown(causes: Sequence[Cause]) -> str:
    """Render the manual's list of causes, or a single cause with its fix."""
    if len(causes) == 1:
        cause = causes[0]
        return f"# `{cause.id}`\n\n{cause.definition}\n\n{markdown.steps(_fix(cause))}\n"
    lines = [_PREFACE]
    for stage, members in groupby(causes, lambda cause: cause.stage):
        lines += [f"## {stage or 'Any stage'}\n", "| Cause | Meaning | Remedy |", "|---|---|---|"]
        lines += [
            *(f"| `{cause.id}` | {cause.definition} | {_remedies(cause)} |" for cause in members),
            "",
        ]
    return "\n".join(lines)


def as_record(causes: Sequence[Cause]) -> Catalogue:
    """Return the causes for `-o json`."""
    entries = (Entry(c.id, c.stage, c.definition, _fix(c), c.remedies) for c in causes)
    return Catalogue(causes=tuple(entries))


def _remedies(cause: Cause) -> str:
    pages = {"ipam": "ipam.md", "fleet": "fleet.md"}
    return ", ".join(f"[`{n}`]({pages.get(n, f'remedies.md#{n}')})" for n in cause.remedies)


def _fix(cause: Cause) -> tuple[Step, ...]:
    return catalog.advise(cause.id, {"namespace": "NAMESPACE"}, ["anywhere"])


def _in_full(cause: Cause, page: TerminalPage) -> Iterator[str]:
    yield page.style(cause.id, bold=True)
    yield ""
    yield from page.paragraph(cause.definition)
    yield ""
    yield from page.section("Reads as", [s.example for s in cause.signatures[:_MOST_EXAMPLES]])
    yield from page.steps(_fix(cause))
