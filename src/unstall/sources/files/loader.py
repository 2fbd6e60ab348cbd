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
from unstall.sources.files import logs, support_bundles
from unstall.sources.files.content import EMPTY, FileContent, read_content
from unstall.sources.files.recorded import RecordingFile, hold_recording, is_recording
from unstall.sources.files.walk import InputPath
from unstall.sources.parse import limits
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

    def __init__(
        self, name: str, builder: SnapshotBuilder, recordings: list[RecordingFile]
    ) -> None:
        self.usable = False
        self._recordings = recordings
        self._name = name
        self._builder = builder
        self._has_prose = False
        self._bundles: set[str] = set()
        self._held: list[tuple[InputPath, FileContent]] = []
        self._held_chars = 0
        self._signs: list[tuple[InputPath, list[Unread], set[str]]] = []  # of failures in no record
        self._failures: list[tuple[InputPath, InputError]] = []

    def wants(self, relative_path: str) -> bool:
        return not (
            support_bundles.is_clutter(relative_path)
            or support_bundles.is_bundle_bulk(relative_path)
        )

    def read(self, source: InputPath, stream: io.BufferedReader) -> None:
        if is_recording(source, stream):
            self._set_aside(source, stream)
            return
        if source.named:
            self._read_named(source, stream)
            return
        if root := support_bundles.bundle_root(source.path):
            self._bundles.add(root)
        if log := support_bundles.container_log(source.path):
            if lines := logs.read_tail(stream):
                self._add([msgspec.structs.replace(log, lines=lines)])
        elif support_bundles.is_error_report(source.path):
            self._read_error_report(source, stream)
        elif support_bundles.is_kubelet_journal(source.path):
            self._read_journal(source, stream)
        elif not (self._in_bundle(source) and source.path.endswith((".log", ".log.gz"))):
            self._read_member(source, stream)

    def fail(self, source: InputPath, error: InputError) -> None:
        self._failures.append((source, error))

    def finish(self) -> None:
        """Raises InputError if nothing was of any use."""
        for source, content in self._held:
            self._settle_member(source, content)
        for source, failing, lost_states in self._signs:
            if not self._in_bundle(source):
                self._add(failing)
                lost = () if failing else lost_states
                self._builder.states_shown |= dict.fromkeys(lost, source.name)
        failures = [(source, error) for source, error in self._failures if self._matters(source)]
        if not (self.usable or self._has_prose):
            first = f" ({failures[0][1]})" if failures else ""
            raise InputError(self._name, f"holds nothing that we can use{first}")
        for source, error in failures:
            because = support_bundles.why_harmless_to_lose(source.path, empty=error.why == EMPTY)
            self._builder.add(Unread(error.source, error.why, because))
        if not self.usable:
            self._builder.prose_files.append(self._name)

    def _set_aside(self, source: InputPath, stream: io.BufferedReader) -> None:
        self._recordings.append(hold_recording(source, stream))
        self.usable = True

    def _content_of(self, source: InputPath, stream: io.BufferedReader) -> FileContent:
        return read_content(source.name, open_text(source.name, stream))

    def _read_named(self, source: InputPath, stream: io.BufferedReader) -> None:
        content = self._content_of(source, stream)
        self._add_content(source, content)
        self._settle(source, content)
        self.usable |= content.usable
        if content.other_kinds and not content.failing:
            kinds = ", ".join(sorted(content.other_kinds)[:5])
            why = f"holds only kinds that we do not read: {kinds}"
            self._builder.add(Unread(source.name, why, "none of them reports a failure"))

    def _read_member(self, source: InputPath, stream: io.BufferedReader) -> None:
        content = self._content_of(source, stream)
        self._add_content(source, content)
        self._add_coverage(source, content)
        self.usable |= content.usable and not content.other_kinds
        if self._in_bundle(source):
            self._settle_member(source, content)
        elif content.text or content.complaint:
            self._held_chars += len(content.text)
            if self._held_chars > _HELD_CHARS:
                limit = limits.format_size(_HELD_CHARS)
                raise InputError(source.name, f"not read, after {limit} of text in other files")
            self._held.append((source, content))

    def _settle_member(self, source: InputPath, content: FileContent) -> None:
        text = content.text
        # JSON that is none of our business should leave no notes behind, hence the trial run.
        if self._in_bundle(source) or (
            content.complaint and not _paste(source, content, SnapshotBuilder())
        ):
            content.text = ""
        try:
            self._settle(source, content)
        except InputError as error:
            if content.is_broken or failure_words.first_failure_line(text):
                self.fail(source, error)

    def _settle(self, source: InputPath, content: FileContent) -> None:
        if _paste(source, content, self._builder):
            self.usable = True
            self._add(content.caveats)
        elif content.usable:
            self._add(content.fallback)
            records = (each for each in content.fallback if isinstance(each, Resource | Event))
            self._builder.states_held |= stuck_states.held_by(records)
        elif content.complaint:
            raise InputError(source.name, content.complaint)
        else:
            self._has_prose |= bool(content.text)

    def _read_journal(self, source: InputPath, stream: io.BufferedReader) -> None:
        cursor = Cursor(source.name, open_text(source.name, stream))
        text = tail(cursor.rest(), limits.JOURNAL_CHARS)
        if cursor.offset > len(text):
            text = text.partition("\n")[2]
            why = f"only its last {limits.format_size(limits.JOURNAL_CHARS)} were read"
            self._builder.add(Unread(source.name, why, "what still fails is logged again"))
        self._settle(source, FileContent(text=text, routine=True))

    def _read_error_report(self, source: InputPath, stream: io.BufferedReader) -> None:
        report = " ".join(stream.read(_ERROR_REPORT_BYTES).decode(errors="replace").split())
        if report not in ("", "null", "[]", "{}"):
            raise InputError(source.name, f"the bundle's collector failed: {report}")

    def _add_content(self, source: InputPath, content: FileContent) -> None:
        node = support_bundles.node_of(source.name.replace("!", "/").replace("\\", "/"))
        self._add(
            msgspec.structs.replace(item, node=node) if isinstance(item, KubeletEvidence) else item
            for item in content.items
        )
        if self.judges_health and (content.failing or content.lost_states):
            self._signs.append((source, content.failing, content.lost_states))

    def _add_coverage(self, source: InputPath, content: FileContent) -> None:
        promise = support_bundles.coverage(source.path, content.listed)
        resources = (item for item in content.items if isinstance(item, Resource))
        if promise and all(resource.namespace == promise.namespace for resource in resources):
            self._builder.add(promise)

    def _add(self, items: Iterable[Item]) -> None:
        for item in items:
            self._builder.add(item)

    def _in_bundle(self, source: InputPath) -> bool:
        path = source.path
        return any(path[: i + 1] in self._bundles for i, char in enumerate(path) if char == "/")

    def _matters(self, source: InputPath) -> bool:
        """Bundles are full of empty and binary files, and those are no news."""
        path = source.path
        return (
            not self._in_bundle(source)
            or bool(support_bundles.resource_of(path))
            or support_bundles.is_kubelet_journal(path)
        )


def _paste(source: InputPath, content: FileContent, builder: SnapshotBuilder) -> bool:
    if not content.text:
        return False
    from unstall.sources.paste import read_text

    return read_text(content.text, source=source.name, into=builder, routine=content.routine)
