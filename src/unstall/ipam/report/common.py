"""The wording and layout that the answers of `unstall ipam` share."""

from collections.abc import Iterable, Sequence

from unstall.ipam.results import Stranding
from unstall.model.answer import Answer
from unstall.model.phrasing import pluralize
from unstall.report.layout import TerminalPage, join_blocks

STRANDINGS = {
    Stranding.NODE_GONE: "the node is gone",
    Stranding.NODE_NOT_READY: "the node is not Ready",
    Stranding.NODE_REPLACED: "another node has taken the name",
    Stranding.EARLIER_BOOT: "the holder is from another boot",
    Stranding.NO_HOLDER: "the holder does not exist",
    Stranding.NOT_TAKEN: "imported, and no agent has taken them",
}
_COLOURS = {"✗": "red", "?": "yellow", "●": "yellow", "✓": "green"}


def addresses(count: int) -> str:
    """Return a count with its noun, such as "3 addresses"."""
    return pluralize(count, "address", "addresses")


def in_space(what: str, space: str) -> str:
    """Return an address or a range, with its space unless that is the default."""
    return f"{what} in {space}" if space else what


def title(page: TerminalPage, mark: str, headline: str) -> list[str]:
    """Return the headline, in the colour of its mark."""
    return list(page.title(mark, headline, "", fg=_COLOURS[mark]))


def truncate(lines: Sequence[str], most: int) -> list[str]:
    """Return at most `most` lines, the last of which counts any that were left out."""
    if len(lines) <= most:
        return list(lines)
    return [*lines[: most - 1], f"{len(lines) - most + 1:,} more; -o json has them all."]


def render_page(page: TerminalPage, answer: Answer, *blocks: Iterable[str]) -> str:
    """Join the blocks of an answer, and end with what could not be read."""
    gaps = truncate([f"{each.what}: {each.why}" for each in answer.unread], 3)
    return join_blocks((*blocks, page.section("Unread", gaps, fg="yellow")))
