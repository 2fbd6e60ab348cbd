"""Replays the files of recordings into one store, in time order.

Each header is followed by the whole state. So what is missing before a target's last header can
hide a start, which matters to a profile, but nothing that is still stuck.
"""

import dataclasses
import heapq
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain

from unstall.model.errors import InputError
from unstall.model.meta import Ref, Resource
from unstall.model.snapshot import Snapshot, Unread
from unstall.model.watch import EVERY_KIND, Gap, Synced, WatchDenied, WatchEvent
from unstall.sources import interning
from unstall.sources.recording import format
from unstall.sources.recording.reader import Damage, RecordingReader, StoredFile
from unstall.sources.store import Store

_CLOSE_ENOUGH = timedelta(seconds=1)
# Each run of the recorder sets its clock anew, to within 2 s of the API server's.
_MOST_SKEW = timedelta(seconds=5)
_OF_PODS = ("Pod", "Event")
_OF_FLEET = ("BundleDeployment", "Bundle", "Cluster")
_LISTED_AGAIN = "a later listing shows the present state"


@dataclasses.dataclass
class _Segment:
    """The part of a recording from one header until the same target's next."""

    header: format.Header
    reader: RecordingReader
    listed: set[tuple[str, str]] = dataclasses.field(default_factory=set)  # kinds and namespaces
    # For each file and kind of damage: the first line that has it, and how many do.
    damage: dict[tuple[str, str], tuple[int, int]] = dataclasses.field(default_factory=dict)
    carries_arrivals: bool = False  # only the state at the start of a rotated file does

    def note(self, file: str, damage: Damage) -> None:
        line, count = self.damage.get((file, damage.why), (damage.line, 0))
        self.damage[file, damage.why] = line, count + 1

    def unread(self) -> Iterator[Unread]:
        for (file, why), (line, count) in self.damage.items():
            more = f", and {count - 1:,} more like it" if count > 1 else ""
            yield Unread(f"{file}, line {line}" if line else file, why + more)


class _Replayer:
    """Applies entries to a store, and tracks what each segment listed and lost."""

    def __init__(self) -> None:
        self.store = Store(keep_history=True)
        self.time: datetime | None = None
        self.segments: dict[str, list[_Segment]] = {}  # by scope, oldest first
        self.pods_time: datetime | None = None  # of the last change to a pod
        self._playing: dict[RecordingReader, _Segment] = {}
        self._reached: dict[str, datetime] = {}  # by scope
        # When each object was last reported, and in a recording of which target.
        self._reported: dict[Ref, tuple[datetime, str]] = {}

    def play(self, reader: RecordingReader, entry: format.RecordingEntry | Damage) -> None:
        if isinstance(entry, WatchEvent):
            interning.intern_strings(entry.item)
            self.store.apply(entry)
            if isinstance(entry.item, Resource):
                self._note_report(entry, entry.item.ref, reader)
        elif isinstance(entry, format.Header):
            self._begin(reader, entry)
        elif isinstance(entry, Damage):
            self.segments[reader.header.scope][-1].note(reader.file.name, entry)
        elif isinstance(entry, format.Heartbeat):
            self.store.gaps.note_heartbeat(entry.time)
        else:
            self.store.apply(entry)
            listed = self._playing[reader].listed
            if isinstance(entry, WatchDenied):
                listed.add((entry.kind, "/"))  # no namespace has that name
            elif isinstance(entry, Synced) and (entry.kind, entry.namespace) not in listed:
                listed.add((entry.kind, entry.namespace))
                self._drop_unlisted(entry, reader.header)
        if self.time is None or entry.time > self.time:
            self.time = entry.time
        self._reached[reader.header.scope] = self.time

    def _note_report(self, change: WatchEvent, ref: Ref, reader: RecordingReader) -> None:
        if ref.kind == "Pod":
            self.pods_time = change.time
            if change.arrivals:
                self._playing[reader].carries_arrivals = True
        if ref in self.store.objects:
            # A slow listing is stamped before a quick one, which the header took its time from.
            self._reported[ref] = (max(change.time, reader.header.time), reader.header.target)
        else:
            self._reported.pop(ref, None)

    def gap_before(self, reader: RecordingReader, header: format.Header) -> Gap | None:
        """Return the gap before a header, if any. Another target's files do not fill it."""
        others = [each for each in self._playing if each is not reader and not each.finished]
        since = self._reached.get(header.scope)
        if since:
            others = [each for each in others if each.header.scope == header.scope]
        since = since or self.time
        if since and since < header.time and not others:
            return Gap(header.time, since, EVERY_KIND, "no file covers this stretch")
        return None

    def _begin(self, reader: RecordingReader, header: format.Header) -> None:
        if gap := self.gap_before(reader, header):
            self.store.apply(gap)
        segment = _Segment(header, reader)
        if self.time and self.time - header.time > _MOST_SKEW:
            segment.note(reader.file.name, Damage(header.time, "its runs are not in order of time"))
        self._playing = {each: its for each, its in self._playing.items() if not each.finished}
        self._playing[reader], reader.header = segment, header
        self.segments.setdefault(header.scope, []).append(segment)

    def _drop_unlisted(self, listing: Synced, header: format.Header) -> None:
        """Delete what a later listing lacks, which went while nobody watched."""
        unlisted = [
            (ref, time)
            for ref, (time, target) in self._reported.items()
            if ref.kind == listing.kind
            and time < header.time
            and listing.namespace in ("", ref.namespace)
            and (target == header.target or not listing.narrowed)
        ]
        for ref, time in unlisted:
            resource = self.store.objects[ref]
            self.store.apply(WatchEvent(time, resource, resource.metadata.uid, deleted=True))
            del self._reported[ref]


def replay(files: Sequence[StoredFile], now: datetime | None = None) -> Snapshot:
    """Return the state at `now`, or else at the last record. Raises InputError."""
    # Of two copies of a file, the longer was made later.
    copies = sorted(
        map(RecordingReader, files), key=lambda reader: (reader.header.time, reader.file.size)
    )
    readers = list({reader.header: reader for reader in copies}.values())
    headers = [reader.header for reader in readers]
    entries = heapq.merge(*(reader.entries() for reader in readers), key=lambda pair: pair[1].time)
    replayer, later = _Replayer(), None
    for reader, entry in entries:
        if now and entry.time > now:
            later = chain([(reader, entry)], entries)
            break
        replayer.play(reader, entry)
    if replayer.time is None:
        began = readers[0].header.time.isoformat()
        raise InputError(readers[0].file.name, f"the recording begins after --now, at {began}")

    present: list[Unread] = []
    past: list[Unread] = []
    for *earlier, last in replayer.segments.values():
        present += chain(last.unread(), _unlisted_kinds(last))
        past += (each for segment in earlier for each in segment.unread())
    if now and later:
        present += _gaps_around(now, later, replayer)
    elif now and now - replayer.time > _CLOSE_ENOUGH:
        present.append(
            Unread(f"Changes after {replayer.time:%F %T} UTC", "the recording ends there")
        )
    snapshot = replayer.store.snapshot(now or _last_seen(replayer, replayer.time))
    before = (each for own in replayer.segments.values() for each in _missing_history(own, headers))
    return dataclasses.replace(
        snapshot,
        unread=[*snapshot.unread, *(Unread(e.what, e.why, _LISTED_AGAIN) for e in past), *present],
        history_gaps=[*before, *snapshot.history_gaps, *past],
    )


def _last_seen(replayer: _Replayer, end: datetime) -> datetime:
    """Return when pods were last watched. Judged later, each starting pod would look stuck."""
    gap = replayer.store.gaps.open.get("Pod")
    return max(gap.since, replayer.pods_time or gap.since) if gap else end


def _unlisted_kinds(segment: _Segment) -> Iterator[Unread]:
    """Yield the needed kinds that a segment never listed. A Fleet target needs no pods."""
    if segment.reader.has_header:
        of_fleet = segment.header.target.startswith(("gitrepo/", "bundle/", "cluster/"))
        listed = {kind for kind, _ in segment.listed}
        for kind in _OF_FLEET if of_fleet else _OF_PODS:
            if kind not in listed:
                yield Unread(f"{kind} objects", "the recording had not yet listed them all")


def _missing_history(
    segments: Sequence[_Segment], headers: Iterable[format.Header]
) -> Iterator[Unread]:
    """Yield a note if the recording began before the first of its files that we have."""
    first = segments[0].header
    what = f"Changes before {first.time:%F %T} UTC"
    own = chain(headers, (each.header for each in segments))
    kept = [
        each.recording.kept_since for each in own if each.recording and each.scope == first.scope
    ]
    if max(kept) < first.time if kept else segments[0].carries_arrivals:
        yield Unread(what, "earlier files of the recording are missing")
    elif first.recording and first.recording.began < first.time:
        why = "the recorder deleted them to keep within its limits"
        yield Unread(what, why, "the figures are of the stretch that it was told to keep")


def _gaps_around(
    now: datetime,
    later: Iterator[tuple[RecordingReader, format.RecordingEntry | Damage]],
    replayer: _Replayer,
) -> Iterable[Unread]:
    """Return the gaps that span `now`. One may be written only when it ends, after `now`."""
    found: dict[str, Gap] = {}
    for index, (reader, entry) in enumerate(later):
        gap = entry if isinstance(entry, Gap) else None
        if index == 0 and isinstance(entry, format.Header):
            gap = replayer.gap_before(reader, entry)
        if gap and gap.since < now:
            found[gap.kind] = gap
    return [
        Unread(
            f"{kind} changes after {gap.since:%F %T} UTC",
            gap.why,
            harmless_because=replayer.store.gaps.why_optional(kind),
        )
        for kind, gap in found.items()
    ]
