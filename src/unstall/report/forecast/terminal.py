"""A forecast for a terminal, laid out as `why` lays out its findings."""

from collections.abc import Iterable, Iterator

from unstall.model.finding import Finding
from unstall.model.forecast import Forecast, Passed
from unstall.report.forecast import capacity, words
from unstall.report.layout import MARKS, TerminalPage, aside, join_blocks
from unstall.report.words import and_more

_MOST_GROUPS = 5
_MOST_IN_FULL = 10
_MOST_IN_BRIEF = 20


def render(forecast: Forecast, page: TerminalPage, *, sized: bool = False) -> str:
    """Render a forecast. `sized` says that the user asked about an instance type."""
    active = [finding for finding in forecast.findings if finding.active]
    # Notes get the full treatment only while little else competes for the screen.
    in_full = active[:_MOST_IN_FULL] or list(forecast.findings[:2])
    blocks: list[Iterable[str]] = []
    lead, passed = words.lead_line(forecast, sized=sized)
    blocking = page.section("Blocking", words.blocking_gaps(forecast), fg="yellow")
    if lead:
        mark, colour = MARKS[forecast.conclusion]
        first, *others = page.paragraph(lead)
        lines = (f"{mark} {first.lstrip()}", *others)
        blocks.append([page.style(line, fg=colour, bold=True) for line in lines])
        blocks.append(blocking)
    if len(in_full) > 2:
        blocks.append(line for finding in in_full for line in _title(finding, page))
    blocks += (_finding(finding, page) for finding in in_full)
    rest = forecast.findings[len(in_full) :]
    blocks += (_in_brief(finding, page) for finding in rest[:_MOST_IN_BRIEF])
    if len(rest) > _MOST_IN_BRIEF:
        blocks.append(page.paragraph(and_more(len(rest) - _MOST_IN_BRIEF)))
    if not lead:
        blocks.append(blocking)
    blocks += [capacity.for_terminal(forecast.node_groups, page), _footer(forecast, passed, page)]
    return join_blocks(blocks)


def _title(finding: Finding, page: TerminalPage) -> Iterator[str]:
    mark, colour = ("✗", "red") if finding.active else ("●", "yellow")
    return page.title(mark, words.headline(finding), words.label(finding), fg=colour)


def _in_brief(finding: Finding, page: TerminalPage) -> Iterator[str]:
    yield from _title(finding, page)
    yield from page.paragraph(finding.summary)


def _finding(finding: Finding, page: TerminalPage) -> Iterator[str]:
    yield from (*_title(finding, page), "", *page.paragraph(finding.summary), "")
    yield from page.section("Evidence", finding.evidence)
    yield from page.section("Also", words.other_groups(finding, _MOST_GROUPS))
    yield from page.steps(finding.fix)


def _footer(forecast: Forecast, passed: Iterable[Passed], page: TerminalPage) -> Iterator[str]:
    yield from page.section("Unjudged", words.harmless_gaps(forecast), fg="yellow")
    yield from page.section("Passed", (entry.summary for entry in passed), fg="green")
    if forecast.ignored:
        yield from aside(page, words.ignored_line(forecast))
