"""Turns listings and the lines of a watch into changes, and remembers what has been reported."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

import msgspec

from unstall.kube.errors import ApiError
from unstall.model.change import WatchEvent
from unstall.model.event import Event
from unstall.model.meta import ObjectMeta, Record, Ref
from unstall.sources import decode
from unstall.sources.cluster.query import Found, decode_object, decode_page

T = TypeVar("T")

_CHANGES = ("ADDED", "MODIFIED", "DELETED")


class _Identity(Record):
    uid: str = ""
    resource_version: str = ""


class _Head(Record):
    """What our records leave out. A second pass for it costs far less than building dicts."""

    metadata: _Identity = _Identity()
    code: int = 500  # of the Status in an ERROR line


class _Heads(Record):
    items: list[_Head] | None = None


class _Line(Record):
    type: str
    object: msgspec.Raw


class _Known(NamedTuple):
    version: str
    ref: Ref  # of an event: what it is about
    about_uid: str = ""


Listed = tuple[_Identity, Found]

_LINE = msgspec.json.Decoder(_Line)
_HEAD = msgspec.json.Decoder(_Head)
_HEADS = msgspec.json.Decoder(_Heads)


class DeltaTracker:
    """Of one kind. It holds a name and a version for each live object, and nothing else."""

    def __init__(self, kind: str) -> None:
        self.version = ""  # that the reports have reached; empty while a listing is needed
        self._kind = kind
        self._known: dict[str, _Known] = {}

    def read_page(self, page: bytes) -> Iterator[Listed]:
        heads = _decode(_HEADS, page).items or []
        return zip((head.metadata for head in heads), decode_page(self._kind, page), strict=True)

    def reconcile(
        self, listing: Sequence[Listed], version: str, time: datetime
    ) -> list[WatchEvent]:
        """How a listing differs from the reports. Deletions lead, since names are used again."""
        before = self._known
        self._known = {each.uid: _known(each, item) for each, item in listing}
        self.version = version
        changes = [
            WatchEvent(time, self._remains(uid, known), uid, deleted=True, listed=True)
            for uid, known in before.items()
            if uid not in self._known
        ]
        return changes + [
            WatchEvent(time, item, each.uid, listed=True)
            for each, item in listing
            if before.get(each.uid) != self._known[each.uid]
        ]

    def read_line(self, line: bytes, time: datetime, *, late_until: str) -> WatchEvent | None:
        """None for a bookmark. Changes up to the version `late_until` are older than `time`."""
        if not line.strip():
            return None
        envelope = _decode(_LINE, line)
        head = _decode(_HEAD, envelope.object)
        if envelope.type == "ERROR":
            raise ApiError(head.code, bytes(envelope.object))
        identity, change = head.metadata, None
        if envelope.type in _CHANGES:
            item = decode_object(self._kind, envelope.object)
            deleted = envelope.type == "DELETED"
            late = precedes(identity.resource_version, late_until, or_equals=True)
            change = WatchEvent(time, item, identity.uid, deleted, late)
            if deleted:
                self._known.pop(identity.uid, None)
            else:
                self._known[identity.uid] = _known(identity, item)
        self.version = identity.resource_version or self.version
        return change

    def _remains(self, uid: str, known: _Known) -> Found:
        type_ = decode.RECORD_TYPES[self._kind]
        if issubclass(type_, decode.ApiEvent):
            return Event(about=known.ref, about_uid=known.about_uid)
        metadata = ObjectMeta(name=known.ref.name, namespace=known.ref.namespace, uid=uid)
        return type_(kind=self._kind, metadata=metadata)


def precedes(version: str, other: str, *, or_equals: bool = False) -> bool:
    """The versions of built-in kinds are growing integers. Any others have no order."""
    if not (version.isdecimal() and other.isdecimal()):
        return False
    return (or_equals and version == other) or (len(version), version) < (len(other), other)


def _known(identity: _Identity, item: Found) -> _Known:
    if isinstance(item, Event):
        return _Known(identity.resource_version, item.about, item.about_uid)
    return _Known(identity.resource_version, item.ref)


def _decode(decoder: msgspec.json.Decoder[T], content: bytes | msgspec.Raw) -> T:
    try:
        return decoder.decode(content)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise ApiError(200, b"the answer is not a Kubernetes watch") from None
