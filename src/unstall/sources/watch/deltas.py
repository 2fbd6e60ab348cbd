"""Turns listings and the lines of a watch into changes, and remembers what has been reported."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from unstall.kube.reflector import CHANGES, ObjectHead, parse_watch_line, precedes
from unstall.kube.typed_client import decode_json
from unstall.model.event import Event
from unstall.model.kinds import KINDS
from unstall.model.meta import ObjectMeta, Record, Ref
from unstall.model.watch import WatchEvent
from unstall.sources import decode
from unstall.sources.cluster.query import Found, decode_object, decode_page


class _Heads(Record):
    items: list[ObjectHead] | None = None


class _KnownObject(NamedTuple):
    version: str
    ref: Ref  # of an event: what it is about
    about_uid: str = ""


ListedObject = tuple[str, str, Found]  # UID, resource version and object


class DeltaTracker:
    """Tracks what has been reported of one kind: only a name and a version for each object."""

    def __init__(self, kind: str) -> None:
        self.version = ""  # that the reports have reached; empty while a listing is needed
        self._kind = kind
        self._known: dict[str, _KnownObject] = {}

    def read_page(self, page: bytes) -> Iterator[ListedObject]:
        """Decode one page of a listing."""
        heads = decode_json(page, _Heads).items or []
        for head, item in zip(heads, decode_page(KINDS[self._kind], page), strict=True):
            yield head.metadata.uid, head.metadata.resource_version, item

    def reconcile(
        self, listing: Sequence[ListedObject], version: str, time: datetime
    ) -> list[WatchEvent]:
        """Take a listing as the new state, and return how it differs from what was reported.

        Deletions come first, since names are used again.
        """
        before = self._known
        self._known = {uid: _known(at, item) for uid, at, item in listing}
        self.version = version
        changes = [
            WatchEvent(time, self._tombstone(uid, known), uid, deleted=True, listed=True)
            for uid, known in before.items()
            if uid not in self._known
        ]
        return changes + [
            WatchEvent(time, item, uid, listed=True)
            for uid, _, item in listing
            if before.get(uid) != self._known[uid]
        ]

    def read_line(self, line: bytes, time: datetime, *, late_until: str) -> WatchEvent | None:
        """Return the change in one line of a watch, or None for a bookmark.

        A change up to the version `late_until` is older than `time`, and is marked as listed.
        """
        if not line.strip():
            return None
        type_, head, raw = parse_watch_line(line)
        identity, change = head.metadata, None
        if type_ in CHANGES:
            item = decode_object(KINDS[self._kind], raw)
            deleted = type_ == "DELETED"
            late = precedes(identity.resource_version, late_until, or_equals=True)
            change = WatchEvent(time, item, identity.uid, deleted, late)
            if deleted:
                self._known.pop(identity.uid, None)
            else:
                self._known[identity.uid] = _known(identity.resource_version, item)
        self.version = identity.resource_version or self.version
        return change

    def _tombstone(self, uid: str, known: _KnownObject) -> Found:
        """Return a bare record for an object that was deleted while nobody watched."""
        type_ = decode.RECORD_TYPES[self._kind]
        if issubclass(type_, decode.ApiEvent):
            return Event(about=known.ref, about_uid=known.about_uid)
        metadata = ObjectMeta(name=known.ref.name, namespace=known.ref.namespace, uid=uid)
        return type_(kind=self._kind, metadata=metadata)


def _known(version: str, item: Found) -> _KnownObject:
    if isinstance(item, Event):
        return _KnownObject(version, item.about, item.about_uid)
    return _KnownObject(version, item.ref)
