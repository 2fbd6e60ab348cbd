"""The text being read, and what has been found in it so far."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from unstall.model.event import Event, WatchLogLine
from unstall.model.logs import ContainerLog
from unstall.model.meta import Ref, Resource
from unstall.model.node import KubeletEvidence
from unstall.model.pod import Pod
from unstall.model.snapshot import Unread
from unstall.sources.parse.markup import FENCE


@dataclass
class EventTable:
    """Event rows that were printed together."""

    subject: Ref  # what a describe or a prompt says they are about; any part may be empty
    described: bool = False  # whether they stand under a describe's "Events:"
    rows: list[Event] = field(default_factory=list)


class LongOutput(NamedTuple):
    """The end of a stretch of text."""

    above: str  # the latest line of kubectl's, which may be the command that printed it
    end: str
    cut: bool = False  # whether `end` lacks the start


class Excerpt(NamedTuple):
    """What is kept of a text."""

    text: str
    whole: LongOutput  # the end of all of it, should it be one log
    repeats: Mapping[str, int] = {}  # how many lines a kept one stands for
    outputs: tuple[LongOutput, ...] = ()  # that were too long to keep, and may be containers' logs
    partial: bool = False  # whether some kind of line was left out


class NoteKind(NamedTuple):
    """What is known of a note besides its text. `Note` explains the fields."""

    severe: bool
    quoted: bool


@dataclass
class Paste:
    """The lines of a paste, the index `at` of the next one to read, and what the layouts found."""

    lines: list[str]
    # Whether a line opens something with a layout, and so cannot be the rest of a wrapped one.
    opens_block: Callable[["Paste", int], bool]
    at: int = 0
    repeats: Mapping[str, int] = field(default_factory=dict)  # as in `Excerpt`

    # What the latest prompt or describe named, for output that does not repeat it.
    subject: Ref = field(default_factory=Ref)
    filtered: bool = False  # whether that prompt asked for only some rows
    listed_kind: str = ""  # the one kind that it asked `get` for
    described_kind: str = ""  # or `describe`
    table: EventTable | None = None  # the event table that a further row would belong to
    columns: tuple[str, ...] = ()  # the latest header of `kubectl get`

    objects: list[Resource] = field(default_factory=list)
    rows: dict[Ref, Resource] = field(default_factory=dict)  # of `kubectl get`; the last one wins
    manifests: list[Pod] = field(default_factory=list)
    tables: list[EventTable] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # from JSON or YAML
    logged: dict[tuple[Ref, str], Event] = field(default_factory=dict)
    others: list[WatchLogLine | KubeletEvidence] = field(default_factory=list)
    logs: list[ContainerLog] = field(default_factory=list)
    claimed: set[int] = field(default_factory=set)  # the lines that are known to be something
    quoted: range = range(0)  # those of the latest application's log, whose errors are its own
    listed_namespaces: set[str] = field(default_factory=set)
    witnessed: list[datetime] = field(default_factory=list)
    notes: dict[str, NoteKind] = field(default_factory=dict)
    watched: set[Ref] = field(default_factory=set)  # the rows since the latest other text
    earlier_rows: list[Resource] = field(default_factory=list)  # that a later one replaced
    unread: list[Unread] = field(default_factory=list)
    lost_rows: list[str] = field(default_factory=list)  # of `kubectl get`, that we cannot read
    names: Counter[Ref] = field(default_factory=Counter)  # how many pods have gone by each
    described: dict[Ref, Pod] = field(default_factory=dict)  # the first of each name
    described_objects: dict[str, set[Ref]] = field(default_factory=lambda: defaultdict(set))
    asked: set[Ref] = field(default_factory=set)  # what the commands name
    absent: set[Ref] = field(default_factory=set)  # what kubectl did not find
    # By its name, each pod that a drain has yet to evict, with its node.
    refused_evictions: dict[str, tuple[Ref, str]] = field(default_factory=dict)
    # The ready endpoints that the descriptions of Ingresses show, by Service and port.
    backends: dict[Ref, dict[int | str | None, list[str]]] = field(default_factory=dict)

    def line(self, index: int) -> str:
        """Return a line, or FENCE beyond the end."""
        return self.lines[index] if index < len(self.lines) else FENCE

    def in_fence(self, index: int) -> bool:
        """Whether a line is within a code block."""
        return bisect(self._fences, index) % 2 == 1

    @cached_property
    def _fences(self) -> list[int]:
        return [index for index, line in enumerate(self.lines) if line == FENCE]

    @property
    def records(self) -> int:
        """How many objects, events and other records have been found."""
        return len(self.objects) + len(self.manifests) + len(self.events) + len(self.others)

    def take(self) -> str:
        """Consume and return the next line."""
        self.at += 1
        return self.lines[self.at - 1]

    def continues(self) -> bool:
        """Whether the next line could be the rest of the one before it."""
        line = self.line(self.at)
        return line not in ("", FENCE) and not self.opens_block(self, self.at)

    def note(self, text: str, *, severe: bool = False) -> None:
        """Keep text that has no layout, unless it is only punctuation."""
        if any(character.isalnum() for character in text):
            earlier = self.notes.get(text.strip())
            quoted = self.at - 1 in self.quoted and (earlier is None or earlier.quoted)
            self.notes[text.strip()] = NoteKind(severe, quoted)

    def another(self, ref: Ref) -> Ref:
        """Return a name for one more pod that the text calls by this one: "web (2)", "web (3)"."""
        self.names[ref] += 1
        return Ref(ref.kind, ref.namespace, f"{ref.name} ({self.names[ref] + 1})")

    def end_block(self) -> None:
        """Forget a prompt that has had its output. One that has not may stand above the block."""
        if self.table or self.columns:
            self.subject, self.filtered, self.listed_kind = Ref(), False, ""
        self.table, self.columns = None, ()

    def take_subject(self) -> Ref:
        """Return the subject and forget its name. Its namespace holds until the next prompt."""
        subject, self.subject = self.subject, Ref(namespace=self.subject.namespace)
        return subject
