"""Encodes and decodes the lines of a recording.

Every later release must read what this one writes. So a name, a meaning or a default in a line
never changes, nor does one of the model's records within. A new field or type of line keeps the
version: readers pass over the first, and report the second.
"""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, TypeVar, Union

import msgspec

from unstall.model.errors import InputError
from unstall.model.event import Event
from unstall.model.kinds import KINDS
from unstall.model.meta import Record, Resource, Timestamp
from unstall.model.watch import RECORDING_MARK, Gap, Synced, Update, WatchDenied, WatchEvent

VERSION = 1
LONGEST_HEADER = 16 * 1024
LONGEST_LINE = 16 * 2**20  # etcd holds no object above 1.5 MiB
HEAD_BYTES = 64 * 1024  # in which a file must show that it is a recording
FLEET_TOO = ", and Fleet"


class Recording(Record):
    """What the headers of all the files of one recording share."""

    name: str  # of the file that it is written to, which its rotated parts have with a number
    began: Timestamp  # which tells it from any other
    kept_since: Timestamp  # what came earlier was deleted on purpose, to keep within the limits
    cluster: str = ""  # a digest of the API server's address


class Header(Record, kw_only=True, omit_defaults=False):
    """The line that begins each file and each run of the recorder. A full listing follows it."""

    format: str = "unstall-recording"
    version: Annotated[int, msgspec.Meta(ge=1)] = VERSION
    time: Timestamp
    target: str = ""
    recording: Recording | msgspec.UnsetType = msgspec.UNSET

    @property
    def scope(self) -> str:
        """The target, whether or not Fleet's rollouts are recorded beside it."""
        return self.target.removesuffix(FLEET_TOO)


class _Line(Record, tag_field="type"):
    time: Timestamp


class Heartbeat(_Line, tag="heartbeat"):
    """A line that shows that the recorder was still running."""


class _Synced(_Line, tag="synced"):
    kind: str
    namespace: str = ""
    narrowed: bool = False


class _Gap(_Line, tag="gap"):
    since: Timestamp
    kind: str
    why: str


class _WatchDenied(_Line, tag="withheld"):
    kind: str
    why: str


class _ChangeLine(_Line):
    """An object or event. Each kind with a `tag` in the registry has a subclass."""

    item: Resource | Event
    uid: str
    deleted: bool = False
    listed: bool = False
    arrivals: tuple[tuple[str, Timestamp, Timestamp], ...] = ()


class _Envelope(Record):
    type: str = ""
    version: int = 0


RecordingEntry = Header | Heartbeat | Update

_CHANGES: dict[type, Any] = {
    record: msgspec.defstruct(tag, [("item", record)], bases=(_ChangeLine,), tag=tag)
    for record, tag in {kind.record_type: kind.tag for kind in KINDS.values() if kind.tag}.items()
}
_NOTICES: dict[type[Update], type[_Line]] = {Synced: _Synced, Gap: _Gap, WatchDenied: _WatchDenied}
_UPDATES = {line: update for update, line in _NOTICES.items()}
LINES: tuple[type[_Line], ...] = (Heartbeat, *_NOTICES.values(), *_CHANGES.values())
_TAGS = {line.__struct_config__.tag for line in LINES}

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Union[LINES]).decode  # noqa: UP007
_fields = msgspec.structs.asdict


class UnreadableLineError(ValueError):
    """A line is damaged, or of a type that this release does not know."""

    def __init__(self, why: str = "a damaged record") -> None:
        super().__init__(why)
        self.why = why


def is_recordable(item: Resource | Event) -> bool:
    """Whether a recording has a type of line for this record."""
    return type(item) in _CHANGES


def encode(entry: RecordingEntry) -> bytes:
    """Return an entry as one line of JSON, with its newline."""
    line: Record = entry
    if isinstance(entry, WatchEvent):
        line = _CHANGES[type(entry.item)](**_fields(entry))
    elif not isinstance(entry, Header | Heartbeat):
        line = _NOTICES[type(entry)](**_fields(entry))
    return _encode(line) + b"\n"


def decode(source: str, text: bytes) -> RecordingEntry | None:
    """Return a line's entry, or None if it is blank. Raises UnreadableLineError or InputError."""
    try:
        line = _decode(text)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return _decode_other(source, text)
    if isinstance(line, _ChangeLine):
        item = line.item
        if isinstance(item, Event) and (_lacks_zone(item.first) or _lacks_zone(item.last)):
            raise UnreadableLineError
        return WatchEvent(line.time, item, line.uid, line.deleted, line.listed, line.arrivals)
    return line if isinstance(line, Heartbeat) else _UPDATES[type(line)](**_fields(line))


def read_header(source: str, head: bytes) -> Header:
    """Return the header in the first bytes of a file. Raises InputError."""
    try:
        if not head.startswith(RECORDING_MARK):
            raise UnreadableLineError
        return _header(source, head.partition(b"\n")[0])
    except UnreadableLineError:
        raise InputError(source, "the recording's header is damaged") from None


def first_entry(source: str, head: bytes) -> RecordingEntry | None:
    """Return the first header or whole record in these bytes, or None if they are no recording.

    Raises InputError for a header that this release cannot accept.
    """
    if head.startswith(RECORDING_MARK):
        return read_header(source, head)
    for line in head.split(b"\n"):
        with suppress(UnreadableLineError):
            if entry := decode(source, line):
                return entry
    return None


def _header(source: str, text: bytes) -> Header:
    if (version := _parse(text, _Envelope).version) > VERSION:
        known = f"this release reads up to version {VERSION}, so upgrade unstall"
        raise InputError(source, f"a recording of version {version}; {known}")
    return _parse(text, Header)


def _decode_other(source: str, text: bytes) -> Header | None:
    if text.startswith(RECORDING_MARK):
        return _header(source, text)
    if not text.strip():
        return None
    if _parse(text, _Envelope).type in {"", *_TAGS}:
        raise UnreadableLineError
    raise UnreadableLineError("a record of a type that this release does not know")


R = TypeVar("R", bound=Record)


def _parse(text: bytes, type_: type[R]) -> R:
    try:
        return msgspec.json.decode(text, type=type_)
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise UnreadableLineError from None


def _lacks_zone(time: datetime | None) -> bool:
    return time is not None and time.tzinfo is None
