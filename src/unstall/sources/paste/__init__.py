"""Reads text as people paste it. This package knows layouts, and judges no causes.

`skim` cuts a long text down, with `line_sample`.
`cleanup` makes plain lines, and a `paste.Paste` holds them with all that is found. Each layout is a
module with the two functions of `_Layout`, and what none of them claims is prose:

- `kubectl_get`, with `object_rows` for Services and the like, and `fleet` for Fleet's rows
- `event_tables`, with `event_rows`
- `describe`, with `describe_fields`, `describe_pod` and `describe_process`
- `describe_objects`, with `describe_routing` and `describe_tree`, for Services and the like
- `documents`, with `fragments`, for pieces of JSON and YAML
- `storage`, for the claims, volumes and classes that `kubectl_get` and `describe` find
- `logs`, `node_evidence`, `drains`, `remarks` and `prompts`

`container_logs` finds the logs of containers, which `program_output` tells from other text.
`assemble` then ties the parts together. `names`, `times` and `values` hold what they share.
"""

import re
from itertools import groupby
from typing import Protocol

from unstall.model.logs import ContainerLog
from unstall.sources.parse import markup
from unstall.sources.paste import (
    assemble,
    cleanup,
    container_logs,
    describe,
    describe_objects,
    documents,
    drains,
    event_tables,
    kubectl_get,
    logs,
    node_evidence,
    prompts,
    remarks,
    times,
)
from unstall.sources.paste.paste import Excerpt, LongOutput, Paste
from unstall.sources.paste.times import DATE
from unstall.sources.snapshot_builder import SnapshotBuilder
from unstall.systems import components

_FRESH_START = rf"\s*+(?:[-*+•] |\d\d?[.)] |#{{1,6}} |(?:Error|ERROR|error:)|\[?{DATE})"
LONG_TEXT = 256 * 1024  # characters, from which a text is skimmed
_SHORTEST_RUN = 2
# Any output of kubectl has one of these. Most lines of a long log have none, and are passed over.
_SIGN = r'NAME|Name:|State:|Events:|SEEN|Warning|apiVersion|status"?:|state"?:|kubectl|\d/\d++\s'


class _Layout(Protocol):
    def opens(self, paste: Paste, index: int) -> bool:
        """Whether the line at `index` starts this layout."""

    def read(self, paste: Paste) -> None:
        """Consume at least the next line, and add what it shows to the paste."""


_LAYOUTS: tuple[_Layout, ...] = (
    kubectl_get,
    event_tables,
    drains,
    logs,
    describe_objects,
    describe,
    documents,
    node_evidence,
    remarks,
    prompts,
)


def read_text(
    text: str | Excerpt,
    *,
    source: str,
    into: SnapshotBuilder,
    routine: bool = False,
    named: ContainerLog | None = None,
) -> bool:
    """Add what `text` shows to a snapshot. Return whether that is more than notes and logs.

    `routine` marks a journal that a tool collected whole, as opposed to text that someone chose.
    `named` is the container whose log the file's path shows it to be.
    """
    if isinstance(text, str) and len(text) > LONG_TEXT:
        from unstall.sources.paste.skim import skim  # few pastes need it

        text = skim(source, [text])
    excerpt = text if isinstance(text, Excerpt) else Excerpt(text, whole=LongOutput("", text))
    paste = Paste(
        cleanup.clean_lines(excerpt.text),
        opens_block=lambda *at: _layout(*at) is not None,
        repeats=excerpt.repeats,
    )
    if named and not components.runs_the_cluster(named.namespace, named.pod):
        paste.quoted = range(len(paste.lines))
    _strip_prefixes(paste)
    while paste.at < len(paste.lines):
        line = paste.line(paste.at)
        if line == markup.FENCE:
            paste.end_block()
        if line in ("", markup.FENCE) or markup.is_elision(line):
            paste.at += 1
        else:
            layout = _layout(paste, paste.at)
            start, is_lost = paste.at, layout is not kubectl_get and kubectl_get.is_lost_row(paste)
            _read_part(paste, layout)
            if is_lost:
                paste.lost_rows.append(line)
            elif layout is None and paste.columns:
                rows = paste.lines[start : paste.at]
                paste.lost_rows += (row for row in rows if kubectl_get.is_unready_row(paste, row))
            if layout is not kubectl_get:
                paste.watched.clear()
    if not routine:
        paste.logs = container_logs.find_all(paste, excerpt, source, named)
    if excerpt.partial:
        into.skimmed_files[source] = routine
    return assemble.add_to_snapshot(paste, source=source, into=into, routine=routine)


def _layout(paste: Paste, index: int) -> _Layout | None:
    layouts = (logs, node_evidence) if index in paste.quoted else _LAYOUTS
    return next((layout for layout in layouts if layout.opens(paste, index)), None)


def _read_part(paste: Paste, layout: _Layout | None) -> None:
    """Read what starts at the next line. Its lines are claimed if they are kubectl's."""
    start, records = paste.at, paste.records
    (layout.read if layout else _read_prose)(paste)
    if layout is prompts and start in paste.claimed:
        return  # a log that speaks of a command
    if layout is prompts and (named := prompts.log_asked_for(paste.lines[start])):
        container_logs.read_below(paste, named)
    if layout in (kubectl_get, event_tables, prompts, remarks, drains) or paste.records > records:
        paste.claimed.update(range(start, paste.at))


def _read_prose(paste: Paste) -> None:
    """Make a note of one paragraph, list item or error."""
    first = paste.take()
    parts = [markup.without_bullet(first).lstrip("# ")]
    while not first.startswith("#") and paste.continues():
        line = paste.line(paste.at)
        if re.match(_FRESH_START, line) and not parts[-1].endswith((":", "=", ",")):
            break
        parts.append(paste.take().strip())
    paste.note(re.sub(r'(?<!\\)\\++"', '"', " ".join(parts)))


def _strip_prefixes(paste: Paste) -> None:
    """Strip each run of prefixed lines in which that uncovers one of kubectl's layouts.

    A component's log and a watch of a table keep their time stamps, which date them.
    """
    found = [re.match(cleanup.PREFIX, line) for line in paste.lines]
    for prefixed, run in groupby(enumerate(found), key=lambda each: bool(each[1] and each[1][0])):
        prefixes = {index: match for index, match in run if match}
        if not prefixed or len(prefixes) < _SHORTEST_RUN:
            continue
        bare = Paste([m.string[m.end() :] for m in prefixes.values()], paste.opens_block)
        unread = (
            at
            for at, index in enumerate(prefixes)
            if re.search(_SIGN, bare.lines[at]) and not paste.opens_block(paste, index)
        )
        if not any(_opens_output(bare, at) for at in unread):
            continue
        for (index, match), line in zip(prefixes.items(), bare.lines, strict=True):
            if not (match["stamp"] and kubectl_get.opens(paste, index)):
                paste.lines[index] = line
                paste.witnessed += filter(None, [times.parse_date(match["stamp"] or "")])


def _opens_output(paste: Paste, index: int) -> bool:
    layouts = (kubectl_get, event_tables, describe_objects, describe, documents, prompts)
    return any(layout.opens(paste, index) for layout in layouts)
