"""Reads text as people paste it. This package knows layouts, and judges no causes.

Each layout is a module with `opens`, which says whether a line starts it, and `read`, which takes
at least that line. What no layout claims is prose.
"""

from typing import Protocol

from unstall.model.masking import mask_private_keys
from unstall.sources.paste import (
    assemble,
    describe,
    documents,
    event_tables,
    kubectl_get,
    lines,
    logs,
    node_evidence,
    prefixes,
    prompts,
    prose,
    rollout_status,
)
from unstall.sources.paste.paste import Paste
from unstall.sources.snapshot_builder import SnapshotBuilder


class _Layout(Protocol):
    def opens(self, paste: Paste, index: int) -> bool: ...

    def read(self, paste: Paste) -> None: ...


_LAYOUTS: tuple[_Layout, ...] = (
    kubectl_get,
    event_tables,
    logs,
    describe,
    documents,
    node_evidence,
    prompts,
)


def read_text(text: str, *, source: str, into: SnapshotBuilder, routine: bool = False) -> bool:
    """Adds what `text` shows to the collector. Returns whether that is more than notes.

    `routine` marks a journal that a tool collected whole, as opposed to text that someone chose.
    """
    cleaned = rollout_status.without_finished_waits(lines.clean(mask_private_keys(text)))
    paste = Paste(cleaned, opens_block=lambda *at: _layout(*at) is not None)
    prefixes.strip(paste)
    while paste.at < len(paste.lines):
        line = paste.line(paste.at)
        if line == lines.FENCE:
            paste.end_block()
        if line in ("", lines.FENCE) or lines.is_elision(line):
            paste.at += 1
        else:
            layout = _layout(paste, paste.at)
            start, is_lost = paste.at, layout is not kubectl_get and kubectl_get.is_lost_row(paste)
            (layout or prose).read(paste)
            if is_lost:
                paste.lost_rows.append(line)
            elif layout is None and paste.columns:
                rows = paste.lines[start : paste.at]
                paste.lost_rows += (row for row in rows if kubectl_get.is_unready_row(paste, row))
            if layout is not kubectl_get:
                paste.watched.clear()
    return assemble.add_to_snapshot(paste, source=source, into=into, routine=routine)


def _layout(paste: Paste, index: int) -> _Layout | None:
    return next((layout for layout in _LAYOUTS if layout.opens(paste, index)), None)
