"""A profile as CSV, as a trace and as JSON, in pieces, since it can be hundreds of MB."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from msgspec.structs import replace

from unstall.model.meta import Record
from unstall.model.profile import Outcome, PodStart, Profile
from unstall.model.timeline import Bound, Span
from unstall.profiles.ranges import POD_STAGES
from unstall.report import json
from unstall.report.text import inert

Cell = str | float | None

_HEADER = (
    *("namespace", "pod", "node", "workload", "images", "outcome", "began"),
    *("total_seconds", "total_bound", "precision_seconds"),
    *(f"{stage}_seconds" for stage in POD_STAGES),
    *("sli_seconds", "sli_bound", "cause", "summary"),
)
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
# Quotes do not stop a spreadsheet from taking these for a formula, a number, a date or a truth.
_CONVERTED = re.compile(
    r"[\s=+\-@'#\uff1d\uff0b\uff0d\uff20].*"
    r"|[\d.$(][\d\s.,:/e+\-%)]*+(?:[ap]m?)?"
    rf"|(?:\d{{1,4}}[-/. ]?)?{_MONTH}[-/. \d]{{0,8}}"
    r"|true|false",
    re.IGNORECASE,
)


def render_csv(profile: Profile) -> Iterator[str]:
    """Yield a row for each pod. Text stays text in a spreadsheet, and numbers stay numbers."""
    yield _line(_HEADER)
    yield from (_line(_row(start)) for start in profile.starts)


def _row(start: PodStart) -> Iterator[Cell]:
    timeline, total = start.timeline, start.timeline.total
    yield from (timeline.pod.namespace, timeline.pod.name, timeline.node)
    yield start.workload.type_and_name
    yield from (" ".join(start.images), start.outcome)
    began = timeline.spans[0].start.astimezone(UTC) if timeline.spans else None
    yield began.isoformat(timespec="milliseconds").replace("+00:00", "Z") if began else None
    if total:
        bound = Bound.AT_LEAST if start.outcome.unfinished else total.bound
        yield from (total.seconds, bound, total.precision)
    else:
        yield from (None, None, None)
    spent = timeline.seconds_by_stage()
    yield from map(spent.get, POD_STAGES)
    yield from (start.sli, None if start.sli is None else start.sli_bound)
    yield from (start.cause, start.summary)


def _line(cells: Iterable[Cell]) -> str:
    return ",".join(map(_cell, cells)) + "\r\n"


def _cell(value: Cell) -> str:
    if value is None or value == "":
        return ""
    if not isinstance(value, str):
        return f"{value:.3f}".rstrip("0").rstrip(".")
    text = inert(value).replace('"', '""')
    return f'"\'{text}"' if _CONVERTED.fullmatch(text) else f'"{text}"'


_MICROSECOND = timedelta(microseconds=1)


class Label(Record, kw_only=True):
    """Names a node's process, or a pod's thread."""

    ph: Literal["M"]
    name: Literal["process_name", "thread_name"]
    pid: int
    tid: int | None = None
    args: dict[str, str]


class Slice(Record, kw_only=True):
    """A stage of one pod. Times are in microseconds."""

    pid: int
    tid: int
    ph: Literal["X"]
    cat: Literal["stage"]
    name: str
    ts: int
    dur: int
    args: dict[str, str]


TraceEvent = Label | Slice


class About(Record):
    """A trace's metadata: the moment that its times count from, and its pods by outcome."""

    zero: datetime
    pods: dict[Outcome, int]


class Trace(Record):
    """The answer of `profile -o trace`."""

    display_time_unit: Literal["ms"]
    other_data: About
    trace_events: tuple[Any, ...]  # each a TraceEvent; msgspec takes no union without a tag


def render_trace(profile: Profile) -> Iterator[str]:
    """Yield Chrome's trace format, for Perfetto: a process for each node, a thread for each pod."""
    timed = [start for start in profile.starts if start.timeline.spans]
    zero = min((start.timeline.spans[0].start for start in timed), default=profile.now)
    document = json.compact(Trace("ms", About(zero, profile.pods), ()))
    return _with_items(f"{document}\n", _events(timed, zero))


def _events(starts: Sequence[PodStart], zero: datetime) -> Iterator[TraceEvent]:
    nodes = sorted({start.timeline.node for start in starts})
    pids = {node: pid for pid, node in enumerate(nodes, 1)}
    for node, pid in pids.items():
        yield Label(ph="M", name="process_name", pid=pid, args={"name": node or "no node"})
    # A thread with a process's number would be taken for that process's main thread.
    for tid, start in enumerate(starts, len(pids) + 1):
        timeline = start.timeline
        pid = pids[timeline.node]
        name = f"{timeline.pod.namespace}/{timeline.pod.name}"
        yield Label(ph="M", name="thread_name", pid=pid, tid=tid, args={"name": name})
        yield from (_slice(start, span, zero, pid, tid) for span in timeline.spans)


def _slice(start: PodStart, span: Span, zero: datetime, pid: int, tid: int) -> Slice:
    bound = Bound.AT_LEAST if span.ongoing else span.duration.bound
    details = {"outcome": start.outcome, "cause": start.cause, "includes": " ".join(span.includes)}
    return Slice(
        pid=pid,
        tid=tid,
        ph="X",
        cat="stage",
        name=span.stage if bound is Bound.MEASURED else f"{span.stage} ({bound})",
        ts=(span.start - zero) // _MICROSECOND,
        dur=round(span.duration.seconds * 1e6),
        args={key: value for key, value in details.items() if value},
    )


def render_json(profile: Profile) -> Iterator[str]:
    """Yield the profile as JSON, with one start to a line."""
    return _with_items(json.render(replace(profile, starts=())), profile.starts)


def _with_items(document: str, items: Iterable[object]) -> Iterator[str]:
    """Yield a JSON document whose last field is an empty array, filled with an item to a line."""
    head, _, tail = document.rpartition("[]")
    yield f"{head}["
    for index, item in enumerate(items):
        yield f"{',' if index else ''}\n{json.compact(item)}"
    yield f"\n]{tail}"
