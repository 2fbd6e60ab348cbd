"""Formats a preview as text or JSON."""

from collections.abc import Iterator

from unstall.fleet.preview.results import Consequence, Effect, Preview
from unstall.model.answer import Conclusion
from unstall.model.meta import Record
from unstall.model.phrasing import join_names, pluralize
from unstall.model.snapshot import Unread
from unstall.report.layout import TerminalPage, join_blocks

# The harmful ones first.
_SECTIONS = {
    Effect.BROKEN: ("Broken", "break", "red"),
    Effect.REMOVED: ("Removed", "remove", "red"),
    Effect.CHANGED: ("Changed", "reconfigure", "yellow"),
    Effect.ADDED: ("Added", "add", "green"),
    Effect.NOTED: ("Note", "", None),
}


class Bundles(Record, kw_only=True):
    """The answer of `fleet preview`. `broken` and `unread` are there only if not empty."""

    schema_version: int
    added: tuple[str, ...]
    removed: tuple[str, ...]
    changed: tuple[str, ...]
    broken: tuple[str, ...] = ()
    unread: tuple[Unread, ...] = ()


def as_data(preview: Preview) -> Bundles:
    """Return the record that `-o json` prints."""

    def names(effect: Effect) -> tuple[str, ...]:
        return tuple(sorted({each.bundle.name for each in preview.with_effect(effect)}))

    return Bundles(
        schema_version=1,
        added=names(Effect.ADDED),
        removed=names(Effect.REMOVED),
        changed=names(Effect.CHANGED),
        broken=names(Effect.BROKEN),
        unread=preview.unread,
    )


def render(preview: Preview, page: TerminalPage) -> str:
    """Return the preview as text for the terminal."""
    blocks = [
        _title(preview, page),
        page.section("Unread", (f"{u.what}: {u.why}" for u in preview.unread), fg="yellow"),
        *(
            page.section(
                label, (_line(preview, each) for each in preview.with_effect(effect)), fg=colour
            )
            for effect, (label, _, colour) in _SECTIONS.items()
        ),
    ]
    return join_blocks(blocks)


def _title(preview: Preview, page: TerminalPage) -> Iterator[str]:
    acts = [
        f"{verb} {pluralize(len(found), 'Bundle')}"
        for effect, (_, verb, _) in _SECTIONS.items()
        if verb and (found := preview.with_effect(effect))
    ]
    words = (
        f"{key}-" if value is None else f"{key}={value}" for key, value in preview.changes.items()
    )
    cluster = preview.cluster
    change = f"{' '.join(words)} on {cluster.namespace}/{cluster.name}"
    if preview.conclusion is Conclusion.NO_VERDICT:
        mark, colour = "?", "yellow"
        known = f" By the rest, it would {join_names(acts)}" if acts else ""
        headline = f"No verdict on {change}: evidence is missing.{known}"
    else:
        mark, colour = ("●", "yellow") if acts else ("✓", "green")
        headline = f"{change} would {join_names(acts) or 'add, remove and reconfigure nothing'}"
    rules = f"Fleet {preview.release}" if preview.release else "any release of Fleet"
    return page.title(mark, headline, f"By the rules of {rules}. Nothing was changed.", fg=colour)


def _line(preview: Preview, each: Consequence) -> str:
    bundle = each.bundle
    prefix = "" if bundle.namespace == preview.cluster.namespace else f"{bundle.namespace}/"
    return f"{prefix}{bundle.name}: {each.why}"
