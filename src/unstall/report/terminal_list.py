"""Draws the list of `why` for a terminal: each root, and the tree of what it holds up."""

from collections.abc import Iterator, Sequence
from itertools import product

from unstall.analysis.trees import Branch
from unstall.model.finding import UNKNOWN, Confidence, Finding
from unstall.report import branches, changes, outline, short_summaries, words
from unstall.report.layout import INDENT, TerminalPage
from unstall.report.text import wrap, wrap_command

# How a root's entry saves lines: not at all; by what it repeats and by its label; and then also by
# running on from its summary.
_WHOLE, _TERSE, _RUN_ON = range(3)


def draw(trees: Sequence[Branch], page: TerminalPage, room: int | None = None) -> list[str]:
    """Return the lines of these trees. To fit `room`, roots are made terser, from the last up."""
    heads = [list(_head(tree, page, _WHOLE)) for tree in trees]
    below = [list(_below(tree, page, INDENT)) for tree in trees]
    excess = 0 if room is None else sum(map(len, (*heads, *below))) - room
    for form, at in product((_TERSE, _RUN_ON), reversed(range(len(trees)))):
        if excess > 0 and len(terser := list(_head(trees[at], page, form))) < len(heads[at]):
            excess -= len(heads[at]) - len(terser)
            heads[at] = terser
    return [line for pair in zip(heads, below, strict=True) for lines in pair for line in lines]


def unlisted(findings: Sequence[Finding], page: TerminalPage) -> Iterator[str]:
    """Yield the lines that count the findings for which the list has no room."""
    for text in outline.by_cause(findings):
        first, *rest = page.paragraph(text)
        yield from (f"+ {first.lstrip()}", *rest)


def colour_of(finding: Finding) -> str:
    """Return the colour of a finding's mark and label."""
    return "red" if words.mark(finding) == "✗" else "yellow"


def _head(tree: Branch, page: TerminalPage, form: int) -> Iterator[str]:
    """Yield a root's entry, with its label at the right of a line that has room."""
    if (finding := tree.finding) is None:
        yield from page.title("✗", branches.cycle(tree.findings), "", fg="red")
        return
    colour, width = colour_of(finding), page.width - len(INDENT)
    summary = wrap(
        finding.summary if form == _WHOLE else short_summaries.without_repeats(finding), width
    )
    who = wrap(words.who(finding), width)
    rows = [(line, "") for line in summary] + [("", line) for line in who]
    if form == _RUN_ON and len(wrap(f"{summary[-1]} ({words.who(finding)})", width)) == 1:
        rows[-2:] = [(summary[-1], f" ({who[0]})")]
    plain = [*map("".join, rows), ""]
    places = (
        (at, label)
        for label in _labels(finding, form)
        for at in (len(rows) - 1, len(summary) - 1)
        if not label or (plain[at].isascii() and len(plain[at] + INDENT + label) <= width)
    )
    place, label = next(places, (len(rows), words.label_and_age(finding)))
    for at, (told, whom) in enumerate(rows + [("", "")] * (place == len(rows))):
        line = INDENT if at else page.style(words.mark(finding), fg=colour, bold=True) + " "
        line += (told and page.style(told, bold=True)) + whom
        if at == place and label:
            line += " " * (width - len(plain[at]) - len(label)) + page.style(label, fg=colour)
        yield line
    yield from _undo(finding, page, INDENT)


def _labels(finding: Finding, form: int) -> Iterator[str]:
    """Yield a finding's label, and then shorter ones. A mere lead never passes for a fact."""
    yield (whole := words.label_and_age(finding))
    if form != _WHOLE and finding.cause != UNKNOWN:
        yield from (whole.partition("/")[2], whole.partition(" ")[2])
        yield "(possible)" if finding.confidence is Confidence.POSSIBLE else ""


def _below(above: Branch, page: TerminalPage, margin: str) -> Iterator[str]:
    room = page.width - len(margin) - len(INDENT)
    rest = branches.rest(above)
    for branch in above.below:
        is_last = branch is above.below[-1] and not rest
        inner = margin + (INDENT if is_last else "│ ")
        first, *more = wrap(branches.line(branch, above, room), room)
        yield page.style(margin + ("└ " if is_last else "├ "), dim=True) + first
        yield from (page.style(inner, dim=True) + line for line in more)
        if branch.finding:
            yield from _undo(branch.finding, page, inner)
        yield from _below(branch, page, inner)
    for at, line in enumerate(wrap(rest, room) if rest else ()):
        yield page.style(margin + (INDENT if at else "└ "), dim=True) + line


def _undo(finding: Finding, page: TerminalPage, margin: str) -> Iterator[str]:
    for command in changes.undo_commands(finding):
        # A command that wraps is copied with its margin, which so may hold no branch.
        lines = wrap_command(command, page.width - len(margin))
        start = " " * len(margin) if lines[1:] else margin
        yield from (start + page.style(line, fg="cyan") for line in lines)
