"""Renders `unstall ipam audit`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from unstall.ipam.report import common
from unstall.ipam.results import AuditAnswer, Fault
from unstall.model.phrasing import join_names, pluralize
from unstall.report.layout import TerminalPage, aside

_MAX_LINES = 6
# A label, and the noun for one and for several.
_KINDS = {
    "duplicate": ("Duplicate", "duplicate address", "duplicate addresses"),
    "not-granted": ("No grant", "address without its grant", "addresses without their grant"),
    "contested": ("Contested", "contested address", "contested addresses"),
    "misfiled": ("Misfiled", "misfiled block", "misfiled blocks"),
    "leak": ("Leak", "leak", "leaks"),
}


def render(audit: AuditAnswer, page: TerminalPage) -> str:
    """Return the verdict, each kind of fault with its fix, and what was compared."""
    kinds: dict[str, list[Fault]] = defaultdict(list)
    for fault in audit.findings:
        if fault.active:
            kinds[fault.kind].append(fault)
    if kinds:
        counts = (pluralize(len(faults), *_KINDS[kind][1:]) for kind, faults in kinds.items())
        verdict = "✗", join_names(counts, len(_KINDS))
    elif audit.inconclusive:
        verdict = "?", "No verdict, since some evidence could not be read"
    else:
        verdict = "✓", "No duplicate and no leak"
    most = max(_MAX_LINES // max(len(kinds), 1), 2)
    notes = [fault.summary for fault in audit.findings if not fault.active]
    return common.render_page(
        page,
        audit,
        common.title(page, *verdict),
        *(_kind(audit, faults, most, page) for faults in kinds.values()),
        page.section("Note", common.truncate(notes, 2), fg="yellow"),
        aside(page, " ".join(_scope(audit))),
    )


def _kind(
    audit: AuditAnswer, faults: Sequence[Fault], most: int, page: TerminalPage
) -> Iterator[str]:
    kind, summaries = faults[0].kind, [fault.summary for fault in faults]
    yield from page.section(_KINDS[kind][0], common.truncate(summaries, most), fg="red")
    yield from page.steps([audit.fix[kind]])


def _scope(audit: AuditAnswer) -> Iterator[str]:
    yield f"Compared {pluralize(audit.grants, 'grant')} with {pluralize(audit.pods, 'pod')}."
    if audit.passing:
        yield f"A later look cleared {pluralize(audit.passing, 'suspicion')}."
    if audit.stranded:
        yield f"`unstall ipam status` shows {audit.stranded:,} stranded."
