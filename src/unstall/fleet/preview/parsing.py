"""Finds the objects in one file, with all their fields."""

import io
import re
from contextlib import suppress
from typing import Any

from unstall.model.errors import InputError
from unstall.model.meta import Location, Origin
from unstall.model.snapshot import Unread
from unstall.sources import decode
from unstall.sources.files import content
from unstall.sources.files.object_sink import ObjectSink
from unstall.sources.parse import documents, sniff
from unstall.sources.parse.cursor import Cursor
from unstall.sources.parse.safe_yaml import YamlError

Objects = list[tuple[str, dict[Any, Any]]]  # each after its kind

_FIELD = r"""(?m)^(?:[ \t>]++(?:- |["']?[\w./-]++["']?:(?!\S))|(?:metadata|spec|status|data):)"""


class _WholeObjects(ObjectSink):
    takes_records = False

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.found: Objects = []

    def _add_object(self, kind: str, obj: dict[Any, Any], origin: Origin) -> None:
        if kind:
            self.objects += 1
            self.found.append((kind, obj))
        else:
            super()._add_object(kind, obj, origin)


def parse(name: str, text: str) -> tuple[Objects, list[Unread]]:
    """Manifests as `check` parses them, and a cluster's output and pastes as `why` splits them.

    Any damage is an InputError, since a Bundle that lost its end would seem to target less.
    """
    if not sniff.has_stamp(text):
        with suppress(YamlError):
            return _as_manifests(text), []
    sink = _WholeObjects(name)
    prose = content.split(Cursor(name, io.StringIO(text)), sink)
    if sink.failures:
        raise InputError(str(Location(name, sink.failures[0].line)), sink.failures[0].why)
    stray = next((piece for piece in prose.pieces if re.search(_FIELD, piece)), None)
    if stray is None:
        return sink.found, sink.unread()
    try:
        return _as_manifests(text), []  # which may be indented, or begin with any key
    except YamlError:
        where = Location(name, text.count("\n", 0, text.index(stray)) + 1)
        why = "fields lie outside any object; save the text without wrapping or quoting"
        raise InputError(str(where), why) from None


def _as_manifests(text: str) -> Objects:
    return list(decode.objects_in(documents.parse(text)))
