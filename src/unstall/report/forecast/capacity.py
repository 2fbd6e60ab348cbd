"""The table of how many pods each node group holds, and of the changes that would help."""

from collections.abc import Iterator, Sequence

from unstall.model.forecast import Change, NodeGroup
from unstall.model.phrasing import pluralize
from unstall.report.layout import TerminalPage, aside, table
from unstall.report.markdown import bullets, text
from unstall.report.words import and_more
from unstall.systems.resources import CPU, MEMORY, describe

_HEADER = ("Node group", "Nodes", "Max pods", "IPs", "Holds", "Limit", "Strands")
_LEGEND = "Holds and Strands are for a node full of average pods, beside its DaemonSets."
_MOST_ROWS, _MOST_WITH_CHANGES = 8, 2
_MOST_MARKDOWN_ROWS = 30


def for_terminal(groups: Sequence[NodeGroup], page: TerminalPage) -> Iterator[str]:
    """Yield the table's lines, then estimates for the first groups that a change would help."""
    if not groups:
        return
    yield from table(page, _HEADER, [_row(group) for group in groups[:_MOST_ROWS]], words=2)
    for line in (*_left_out(groups, _MOST_ROWS), _LEGEND):
        yield from aside(page, line)
    for group in _improvable(groups)[:_MOST_WITH_CHANGES]:
        rows = [
            (each.what, f"{each.pods_per_node:,}", _count(each.nodes), _limit(each.limit))
            for each in group.changes
        ]
        yield ""
        if len(groups) > 1:
            yield from page.paragraph(f"For {group.name}:")
        yield from table(page, ("Estimate, with", "Holds", "Nodes", "Limit"), rows, words=1)


def for_markdown(groups: Sequence[NodeGroup]) -> Iterator[str]:
    """Yield the table and the estimates as Markdown blocks."""
    if not groups:
        return
    shown = groups[:_MOST_MARKDOWN_ROWS]
    rule = ("---", "--:", "--:", "--:", "--:", "---", "---")
    rows = [(text(name).replace("|", "¦"), *cells) for name, *cells in map(_row, shown)]
    yield "## Nodes"
    yield "\n".join(f"| {' | '.join(row)} |" for row in (_HEADER, rule, *rows))
    yield from (*_left_out(groups, len(shown)), _LEGEND)
    yield bullets([_sentence(g, change) for g in _improvable(shown) for change in g.changes])


def _row(group: NodeGroup) -> tuple[str, ...]:
    stranded = ((CPU, group.stranded_millicores), (MEMORY, group.stranded_bytes))
    strands = [
        describe(name, left).removesuffix(" of memory")
        for name, left in stranded
        # What is too little for one more pod is merely left over.
        if left and group.limits[name] > group.limits[group.limit]
    ]
    return (
        group.name,
        *map(_count, (group.nodes, group.max_pods, group.addresses, group.limits[group.limit])),
        _limit(group.limit),
        ", ".join(strands) or "-",
    )


def _improvable(groups: Sequence[NodeGroup]) -> list[NodeGroup]:
    """Return the groups with pods whose nodes would hold more after some change."""

    def helps(group: NodeGroup, change: Change) -> bool:
        return change.pods_per_node > group.limits[group.limit] and change.nodes is not None

    return [group for group in groups if any(helps(group, each) for each in group.changes)]


def _sentence(group: NodeGroup, change: Change) -> str:
    nodes = f", on {pluralize(change.nodes, 'node')}" if change.nodes else ""
    return (
        f"Estimate for {group.name} with {change.what}: "
        f"{pluralize(change.pods_per_node, 'pod')} a node, "
        f"limited by {_limit(change.limit)}{nodes}."
    )


def _left_out(groups: Sequence[NodeGroup], shown: int) -> list[str]:
    return [and_more(len(groups) - shown)] * (len(groups) > shown)


def _count(count: int | None) -> str:
    return "-" if count is None else f"{count:,}"


def _limit(name: str) -> str:
    return "CPU" if name == CPU else name
