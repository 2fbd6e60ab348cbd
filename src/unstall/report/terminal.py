"""The report of `why` for a terminal. The verdict comes first, and colour only repeats the text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from unstall.model.finding import Finding, Report, Step
from unstall.model.meta import Ref
from unstall.model.phrasing import duration_of
from unstall.model.timeline import Delivery, Timeline
from unstall.report import changes, deliveries, outline, short_summaries, terminal_list, words
from unstall.report.layout import (
    INDENT,
    LABEL_WIDTH,
    MARGIN,
    MARKS,
    TerminalPage,
    aside,
    join_blocks,
)
from unstall.report.text import wrap

_TWO_SCREENS = 96  # lines, at 80 columns
_LINES_OF_HINT = 3
_BAR_WIDTH = 24
_MOST_GROUPS = 5
_MOST_ROWS_OF_A_LOG_LINE = 6


def render(
    report: Report, page: TerminalPage, *, all_timelines: bool = False, everything: bool = False
) -> str:
    """Render a report: a list if there are several findings, and the detail of the first few.

    With many, the detail gives way to the list, so that both fit two screens. `everything` gives
    the detail of all. `all_timelines` adds the timelines of the other pods.
    """
    timelines = {timeline.pod: timeline for timeline in report.timelines}
    parts = outline.outline_of(report, everything=everything)
    most = None if everything else _MOST_GROUPS
    details = [
        list(_finding(each, parts.fix_of(each), report, timelines, page, most))
        for each in parts.detailed
    ]
    detailed = set(map(id, parts.detailed))
    ended = [tree for tree in parts.ended if id(tree.finding) not in detailed]
    closing = [
        terminal_list.draw(ended, page),
        list(terminal_list.unlisted([f for f in parts.unlisted if not f.active], page)),
    ]
    footer = list(_footer(report, page))
    opening = [] if parts.active else [list(_all_clear(report, page))]
    if parts.has_many and not everything:
        # A wider terminal gets no more text, but fewer lines.
        room = _TWO_SCREENS - (page.width - 80) // 2 - _LINES_OF_HINT - _height([*closing, footer])
        fixes = [list(_fix(each, parts.fix_of(each), page)) for each in parts.detailed]
        opening = _list(report, parts, page, room - _height(fixes[:1]))
        details = _within_room(fixes, details, room - _height(opening))
    elif parts.has_list:
        opening = _list(report, parts, page, None)
    explained = parts.detailed[: len(details)]
    blocks: list[Iterable[str]] = [*opening, *details, *closing]
    others = deliveries.remaining(report, explained, all_timelines=all_timelines)
    blocks += [_delivery(each, page) for each in others]
    shown = {finding.objects[0] for finding in explained}
    if all_timelines or len(timelines) == 1:
        blocks += [_pod(t, page) for ref, t in timelines.items() if ref not in shown and t.spans]
    if hint := outline.how_to_ask(parts, explained):
        blocks.append(page.paragraph(hint))
    return join_blocks([*blocks, footer])


def _list(
    report: Report, parts: outline.Outline, page: TerminalPage, room: int | None
) -> list[list[str]]:
    """Return the blocks of the list, from its count to the rule below it, in `room` if they fit."""
    count = [page.style(line, bold=True) for line in page.paragraph(outline.count_line(report), "")]
    rest = list(terminal_list.unlisted([each for each in parts.unlisted if each.active], page))
    rule = page.style("─" * page.width, dim=True)
    left = None if room is None else room - _height([count, rest, [rule]])
    trees = terminal_list.draw(parts.active, page, left)
    return [count, trees, [*rest, rule]] if rest else [count, [*trees, rule]]


def _height(blocks: Iterable[Sequence[str]]) -> int:
    """Return how many lines these blocks take, each with the blank one that sets it apart."""
    return sum(len(block) + 1 for block in blocks if block)


def _within_room(fixes: list[list[str]], details: list[list[str]], room: int) -> list[list[str]]:
    """Return the first root's fix and as many more as fit, then each in full where that fits."""
    count = max(n for n in range(1, len(fixes) + 1) if n == 1 or _height(fixes[:n]) <= room)
    chosen = fixes[:count]
    for at, detail in enumerate(details[:count]):
        if _height(chosen) - len(chosen[at]) + len(detail) <= room:
            chosen[at] = detail
    return chosen


def _all_clear(report: Report, page: TerminalPage) -> Iterator[str]:
    mark, colour = MARKS[report.conclusion]
    yield page.style(f"{mark} {words.all_clear(report)}", fg=colour, bold=True)


def _finding(
    finding: Finding,
    fix: Sequence[Step],
    report: Report,
    timelines: Mapping[Ref, Timeline],
    page: TerminalPage,
    most_groups: int | None,
) -> Iterator[str]:
    colour = terminal_list.colour_of(finding)
    yield from page.title(words.mark(finding), finding.summary, "", fg=colour)
    yield from page.paragraph(words.headline(finding))
    yield INDENT + page.style(words.label(finding), fg=colour)
    if delivery := deliveries.for_finding(report, finding):
        yield ""
        yield from _delivery(delivery, page)
    lead = finding.objects[0]
    timeline = timelines.get(lead)
    if timeline and (drawing := list(_timeline(timeline, page))):
        yield ""
        if finding.groups[0].owner != lead or len(finding.groups) > 1:
            yield from aside(page, _pod_and_node(timeline))
        yield from drawing
    yield ""
    yield from page.section("Changed", changes.lines(finding))
    yield from page.section("Evidence", finding.evidence)
    log = (_within(line, page.width - MARGIN, _MOST_ROWS_OF_A_LOG_LINE) for line in finding.log)
    yield from page.labelled("Log", (line for lines in log for line in lines))
    yield from page.section("Echoes", [words.echoes(finding)] if finding.echoes else [])
    yield from page.section("Also", words.other_groups(finding, most_groups))
    yield from page.steps(fix)


def _fix(finding: Finding, fix: Sequence[Step], page: TerminalPage) -> Iterator[str]:
    """Yield only what to do now about a root that the list describes, and what not to do."""
    name, width = words.name_of(finding.groups[0].owner), page.width - len(INDENT)
    title = f"{name}: {short_summaries.first_sentence(finding, width - len(name) - 2, width)}"
    if len(title) > width:
        title = f"{name}: {finding.cause}"
    yield from page.title(words.mark(finding), title, "", fg=terminal_list.colour_of(finding))
    yield from page.steps([step for step in fix if step.when != "lasting"] or fix)


def _within(text: str, width: int, rows: int) -> list[str]:
    """Wrap a text. One that is too long loses its middle, as an error's end says the most."""
    lines = wrap(text, width)
    return lines if len(lines) <= rows else [*lines[: rows // 2], "…", *lines[-(rows // 2) :]]


def _pod(timeline: Timeline, page: TerminalPage) -> Iterator[str]:
    took = f" after {duration_of(timeline.total)}" if timeline.total else ""
    yield from page.paragraph(f"{_pod_and_node(timeline)}: {timeline.state}{took}")
    yield from _timeline(timeline, page)


def _pod_and_node(timeline: Timeline) -> str:
    return words.name_of(timeline.pod) + (f" on {timeline.node}" if timeline.node else "")


def _delivery(delivery: Delivery, page: TerminalPage) -> Iterator[str]:
    yield from aside(page, deliveries.route(delivery))
    yield from _bars(words.hop_rows(delivery), page)


def _timeline(timeline: Timeline, page: TerminalPage) -> Iterator[str]:
    yield from _bars(words.stage_rows(timeline), page)
    for part in words.part_lines(timeline):
        yield from aside(page, part, INDENT * 2)


def _bars(rows: Sequence[words.StageRow], page: TerminalPage) -> Iterator[str]:
    longest = max((row.duration.seconds for row in rows), default=0)
    for row in rows if longest or not any(row.ongoing for row in rows) else ():
        cells = round(row.duration.seconds / (longest or 1) * _BAR_WIDTH)
        bar = page.style(
            ("█" * cells or "▏").ljust(_BAR_WIDTH), fg="red" if row.ongoing else "blue"
        )
        line = f"{INDENT}{row.stage:<{LABEL_WIDTH + 1}}{bar} {duration_of(row.duration):>6}"
        remark = wrap(row.remark, max(page.width - _BAR_WIDTH - LABEL_WIDTH - 12, 20))
        yield f"{line}  {page.style(remark[0], dim=True)}" if row.remark else line
        margin = " " * (_BAR_WIDTH + LABEL_WIDTH + 12)
        yield from (margin + page.style(rest, dim=True) for rest in remark[1:])


def _footer(report: Report, page: TerminalPage) -> Iterator[str]:
    unread = (f"{entry.what}: {entry.why}" for entry in report.unread)
    yield from page.section("Not read", unread, fg="yellow")
    worth_saying = (
        max(sum(report.pods.values()), sum(report.rollouts.values())) > 1
        or report.ignored
        or not report.findings
    )
    for text in filter(
        None, (words.tally(report) if worth_saying else "", words.clock_caveat(report))
    ):
        yield from aside(page, text)
