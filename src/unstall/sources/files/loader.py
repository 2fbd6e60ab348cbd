"""Decides what each file under one `-f` argument adds to the snapshot."""

import io
from collections.abc import Iterable

import msgspec

from unstall.model.errors import InputError
from unstall.model.event import Event
from unstall.model.meta import Resource
from unstall.model.node import KubeletEvidence
from unstall.model.snapshot import Unread
from unstall.sources import stuck_states
from unstall.sources.files import limits, logs, support_bundles
from unstall.sources.files.content import EMPTY, Content, read_content
from unstall.sources.files.recorded import Recorded, is_recording, set_aside
from unstall.sources.files.walk import InputPath
from unstall.sources.parse.cursor import Cursor, tail
from unstall.sources.parse.encoding import open_text
from unstall.sources.snapshot_builder import Item, SnapshotBuilder
from unstall.systems import failure_words

_HELD_CHARS = 4 * limits.TEXT_CHARS
_ERROR_REPORT_BYTES = 300


class FileLoader:
    """A bundle's loose text is its tools' and applications' logs, while a plain folder's is pastes.

    A tar shows only in passing which of the two it is. So text and failures wait for `finish`.
    """

    # Whether the answer is about present health, so that any object's report of a failure counts.
    judges_health = True

    def __init__(self, name: str, collector: SnapshotBuilder, recordings: list[Recorded]) -> None:
        self.usable = False
        self._recordings = recordings
        self._name = name
        self._collector = collector
        self._has_prose = False
        self._bundles: set[str] = set()
        self._held: list[tuple[InputPath, Content]] = []
        self._held_chars = 0
        self._signs: list[tuple[InputPath, list[Unread], set[str]]] = []  # of failures in no record
        self._failures: list[tuple[InputPath, InputError]] = []

    def wants(self, relative_path: str) -> bool:
        return not (
            support_bundles.is_clutter(relative_path)
            or support_bundles.is_bundle_bulk(relative_path)
        )

    def read(self, place: InputPath, stream: io.BufferedReader) -> None:
        if is_recording(place, stream):
            self._set_aside(place, stream)
            return
        if place.named:
            self._read_named(place, stream)
            return
        if root := support_bundles.bundle_root(place.path):
            self._bundles.add(root)
        if log := support_bundles.container_log(place.path):
            if lines := logs.read_tail(stream):
                self._add([msgspec.structs.replace(log, lines=lines)])
        elif support_bundles.is_error_report(place.path):
            self._read_error_report(place, stream)
        elif support_bundles.is_kubelet_journal(place.path):
            self._read_journal(place, stream)
        elif not (self._in_bundle(place) and place.path.endswith((".log", ".log.gz"))):
            self._read_member(place, stream)

    def fail(self, place: InputPath, error: InputError) -> None:
        self._failures.append((place, error))

    def finish(self) -> None:
        """Raises InputError if nothing was of any use."""
        for place, content in self._held:
            self._settle_member(place, content)
        for place, failing, lost_states in self._signs:
            if not self._in_bundle(place):
                self._add(failing)
                lost = () if failing else lost_states
                self._collector.states_shown |= dict.fromkeys(lost, place.name)
        failures = [(place, error) for place, error in self._failures if self._matters(place)]
        if not (self.usable or self._has_prose):
            first = f" ({failures[0][1]})" if failures else ""
            raise InputError(self._name, f"holds nothing that we can use{first}")
        for place, error in failures:
            because = support_bundles.harmless_to_lose(place.path, empty=error.why == EMPTY)
            self._collector.add(Unread(error.source, error.why, because))
        if not self.usable:
            self._collector.prose_files.append(self._name)

    def _set_aside(self, place: InputPath, stream: io.BufferedReader) -> None:
        self._recordings.append(set_aside(place, stream))
        self.usable = True

    def _content_of(self, place: InputPath, stream: io.BufferedReader) -> Content:
        return read_content(place.name, open_text(place.name, stream))

    def _read_named(self, place: InputPath, stream: io.BufferedReader) -> None:
        content = self._content_of(place, stream)
        self._add_content(place, content)
        self._settle(place, content)
        self.usable |= content.usable
        if content.other_kinds and not content.failing:
            kinds = ", ".join(sorted(content.other_kinds)[:5])
            why = f"holds only kinds that we do not read: {kinds}"
            self._collector.add(Unread(place.name, why, "none of them reports a failure"))

    def _read_member(self, place: InputPath, stream: io.BufferedReader) -> None:
        content = self._content_of(place, stream)
        self._add_content(place, content)
        self._add_coverage(place, content)
        self.usable |= content.usable and not content.other_kinds
        if self._in_bundle(place):
            self._settle_member(place, content)
        elif content.text or content.complaint:
            self._held_chars += len(content.text)
            if self._held_chars > _HELD_CHARS:
                limit = limits.size(_HELD_CHARS)
                raise InputError(place.name, f"not read, after {limit} of text in other files")
            self._held.append((place, content))

    def _settle_member(self, place: InputPath, content: Content) -> None:
        text = content.text
        # JSON that is none of our business should leave no notes behind, hence the trial run.
        if self._in_bundle(place) or (
            content.complaint and not _paste(place, content, SnapshotBuilder())
        ):
            content.text = ""
        try:
            self._settle(place, content)
        except InputError as error:
            if content.is_broken or failure_words.first_failure_line(text):
                self.fail(place, error)

    def _settle(self, place: InputPath, content: Content) -> None:
        if _paste(place, content, self._collector):
            self.usable = True
            self._add(content.caveats)
        elif content.usable:
            self._add(content.fallback)
            records = (each for each in content.fallback if isinstance(each, Resource | Event))
            self._collector.states_held |= stuck_states.held_by(records)
        elif content.complaint:
            raise InputError(place.name, content.complaint)
        else:
            self._has_prose |= bool(content.text)

    def _read_journal(self, place: InputPath, stream: io.BufferedReader) -> None:
        cursor = Cursor(place.name, open_text(place.name, stream))
        text = tail(cursor.rest(), limits.JOURNAL_CHARS)
        if cursor.offset > len(text):
            text = text.partition("\n")[2]
            why = f"only its last {limits.size(limits.JOURNAL_CHARS)} were read"
            self._collector.add(Unread(place.name, why, "what still fails is logged again"))
        self._settle(place, Content(text=text, routine=True))

    def _read_error_report(self, place: InputPath, stream: io.BufferedReader) -> None:
        report = " ".join(stream.read(_ERROR_REPORT_BYTES).decode(errors="replace").split())
        if report not in ("", "null", "[]", "{}"):
            raise InputError(place.name, f"the bundle's collector failed: {report}")

    def _add_content(self, place: InputPath, content: Content) -> None:
        node = support_bundles.node_of(place.name.replace("!", "/").replace("\\", "/"))
        self._add(
            msgspec.structs.replace(item, node=node) if isinstance(item, KubeletEvidence) else item
            for item in content.items
        )
        if self.judges_health and (content.failing or content.lost_states):
            self._signs.append((place, content.failing, content.lost_states))

    def _add_coverage(self, place: InputPath, content: Content) -> None:
        promise = support_bundles.coverage(place.path, content.listed)
        resources = (item for item in content.items if isinstance(item, Resource))
        if promise and all(resource.namespace == promise.namespace for resource in resources):
            self._collector.add(promise)

    def _add(self, items: Iterable[Item]) -> None:
        for item in items:
            self._collector.add(item)

    def _in_bundle(self, place: InputPath) -> bool:
        path = place.path
        return any(path[: i + 1] in self._bundles for i, char in enumerate(path) if char == "/")

    def _matters(self, place: InputPath) -> bool:
        """Bundles are full of empty and binary files, and those are no news."""
        path = place.path
        return (
            not self._in_bundle(place)
            or bool(support_bundles.resource_of(path))
            or support_bundles.is_kubelet_journal(path)
        )


def _paste(place: InputPath, content: Content, collector: SnapshotBuilder) -> bool:
    if not content.text:
        return False
    from unstall.sources.paste import read_text

    return read_text(content.text, source=place.name, into=collector, routine=content.routine)
