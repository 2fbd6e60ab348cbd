"""The report of `why` as Markdown, and the escaping that all Markdown output shares."""

import re
from collections.abc import Iterator, Mapping, Sequence

from unstall.analysis.ranking import MOST_OTHER_GROUPS
from unstall.analysis.trees import Branch
from unstall.model.finding import Finding, Report, Step
from unstall.model.meta import Ref
from unstall.model.phrasing import duration_of
from unstall.model.timeline import Delivery, Timeline
from unstall.report import branches, changes, deliveries, outline, words
from unstall.report.text import inert

# A word with any of these could be markup, a link, a mention or an issue reference.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|~&$@#!]|://|www\.|:\w{1,40}:")
_BLOCK_MARKER = re.compile(r"[-+=]|\d{1,9}[.)]")


def render(report: Report, *, all_timelines: bool = False, everything: bool = False) -> str:
    """Render a report: a list if there are several findings, and the detail of the first few.

    `everything` gives the detail of all. `all_timelines` adds the timelines of the other pods.
    """
    timelines = {timeline.pod: timeline for timeline in report.timelines}
    parts = outline.outline_of(report, everything=everything)
    blocks = [] if report.active else [f"**{words.all_clear(report)}**"]
    if parts.has_list:
        blocks.append(f"**{text(outline.count_line(report))}**")
    if len(report.findings) > 1:
        entries = (line for tree in (*parts.active, *parts.ended) for line in _tree(tree))
        counted = (f"- {text(line)}" for line in outline.by_cause(parts.unlisted))
        blocks.append("\n".join((*entries, *counted)))
        blocks.append(_advice(outline.how_to_ask(parts, parts.detailed)))
    most = None if everything else MOST_OTHER_GROUPS
    for finding in parts.detailed:
        delivery = deliveries.for_finding(report, finding)
        blocks += _finding(finding, parts.fix_of(finding), delivery, timelines, most)
    for each in deliveries.remaining(report, parts.detailed, all_timelines=all_timelines):
        blocks += _delivery(each)
    rendered = {finding.objects[0] for finding in parts.detailed}
    for ref, timeline in timelines.items() if all_timelines or len(timelines) == 1 else ():
        if ref not in rendered and timeline.spans:
            blocks += [f"## {text(words.name_of(ref))}: {timeline.state}", *_timeline(timeline)]
    if report.unread:
        blocks += [
            "## Not read",
            bullets([f"{entry.what}: {entry.why}" for entry in report.unread]),
        ]
    blocks += [text(words.tally(report)), words.clock_caveat(report)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def text(raw: str) -> str:
    """Escape untrusted text, by putting each word that could be markup in a code span.

    Nothing else keeps GitHub from linking URLs and notifying people.
    """
    plain = inert(raw).split()
    safe = [code(word) if _ACTIVE.search(word) else word for word in plain]
    if plain and safe[0] == plain[0] and _BLOCK_MARKER.match(plain[0]):
        safe[0] = code(plain[0])
    return " ".join(safe)


def code(raw: str) -> str:
    """Return a code span whose fence is longer than any run of backticks in `raw`."""
    fence = _fence(raw, 1)
    padding = " " if "`" in raw else ""
    return f"{fence}{padding}{raw}{padding}{fence}"


def steps(fix: Sequence[Step]) -> str:
    """Render a fix as a list. Our own code spans are kept, and the rest is escaped."""
    items = []
    for step in fix:
        items.append(f"- **{words.STEP_LABELS[step.when]}:** {_advice(step.text)}")
        if step.command:
            items += [f"  {line}" for line in _block([step.command], "sh")]
    return "\n".join(items)


def _advice(raw: str) -> str:
    pieces = inert(raw).split("`")
    if len(pieces) % 2 == 0:
        return text(raw)
    rendered = (code(p) if index % 2 else _keeping_edges(p) for index, p in enumerate(pieces) if p)
    return "".join(rendered)


def _keeping_edges(piece: str) -> str:
    """Escape a piece, keep the spaces at its ends, and add one where two fences would touch."""
    body = text(piece)
    before = " " if piece[0] == " " or body.startswith("`") else ""
    after = " " if piece[-1] == " " or body.endswith("`") else ""
    return f"{before}{body}{after}"


def _tree(root: Branch) -> Iterator[str]:
    if finding := root.finding:
        who = f"{text(words.who(finding))}: {code(words.label_and_age(finding))}"
        yield _item("", [f"{words.mark(finding)} {text(finding.summary)}", who], finding)
    else:
        yield f"- ✗ {text(branches.cycle(root.findings))}"
    yield from _below(root, "  ")
    if rest := branches.rest(root):
        yield f"  - {text(rest)}"


def _below(above: Branch, indent: str) -> Iterator[str]:
    for branch in above.below:
        yield _item(indent, [text(branches.line(branch, above))], branch.finding)
        yield from _below(branch, f"{indent}  ")


def _item(indent: str, lines: Sequence[str], finding: Finding | None) -> str:
    commands = (code(inert(each)) for each in changes.undo_commands(finding)) if finding else ()
    return f"{indent}- " + f"  \n{indent}  ".join((*lines, *commands))


def _finding(
    finding: Finding,
    fix: Sequence[Step],
    delivery: Delivery | None,
    timelines: Mapping[Ref, Timeline],
    most_groups: int | None,
) -> Iterator[str]:
    yield f"## {words.mark(finding)} {text(finding.summary)}"
    yield f"`{finding.cause}` ({finding.confidence}): {text(words.headline(finding))}"
    if delivery:
        yield from _delivery(delivery)
    if timeline := timelines.get(finding.objects[0]):
        yield from _timeline(timeline)
    if changed := changes.lines(finding):
        yield from ("**Changed**", bullets(changed))
    if finding.evidence:
        yield from ("**Evidence**", bullets(finding.evidence))
    if finding.log:
        yield from ("**Log**", "\n".join(_block(finding.log, "text")))
    if finding.echoes:
        yield f"**Echoes:** {text(words.echoes(finding))}"
    if others := words.other_groups(finding, most_groups):
        yield from ("**Also**", bullets(others))
    yield from ("**Fix**", steps(fix))


def _delivery(delivery: Delivery) -> Iterator[str]:
    yield text(deliveries.route(delivery))
    yield from _table(words.hop_rows(delivery))


def _timeline(timeline: Timeline) -> Iterator[str]:
    yield from _table(words.stage_rows(timeline))
    yield bullets(list(words.part_lines(timeline)))


def _table(rows: Sequence[words.StageRow]) -> Iterator[str]:
    if rows:
        lines = ["| Stage | Time | |", "|---|--:|---|"]
        for row in rows:
            remark = ", ".join(filter(None, ("so far" if row.ongoing else "", row.remark)))
            lines.append(
                f"| {row.stage} | {duration_of(row.duration).replace('<', '&lt;')} | {remark} |"
            )
        yield "\n".join(lines)


def bullets(items: Sequence[str]) -> str:
    """Return a bulleted list of the escaped items."""
    return "\n".join(f"- {text(item)}" for item in items)


def _block(lines: Sequence[str], language: str) -> list[str]:
    plain = [inert(line) for line in lines]
    fence = _fence("\n".join(plain), 3)
    return [fence + language, *plain, fence]


def _fence(content: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", content))])
