"""Reads JSON values of any size, holding no more than a window of the file."""

import json
from typing import Any

from unstall.model.errors import InputError
from unstall.sources import kinds
from unstall.sources.files.batches import OPENER, BatchDecoder
from unstall.sources.files.object_sink import ObjectSink, ParseFailure
from unstall.sources.parse.cursor import CHUNK, Cursor

# A value that ends or fails this near the window's edge may only have been cut by the window.
_EDGE = 16
_DECODER = json.JSONDecoder()


class _BrokenJsonError(Exception):
    """A syntax error or an early end, with the cursor standing at it."""

    def __init__(self, why: str, *, cut_off: bool) -> None:
        self.why = "the JSON is cut off" if cut_off else f"invalid JSON: {why}"
        self.cut_off = cut_off


class JsonReader:
    """Reads the JSON at a cursor into a sink, and resumes after a broken list item."""

    def __init__(self, cursor: Cursor, sink: ObjectSink) -> None:
        self._cursor = cursor
        self._sink = sink
        self._batches = BatchDecoder(cursor, sink)
        self._in_list = False

    def read(self) -> bool:
        """Consume at least one value. Return False if it broke off within one."""
        self._in_list = False
        try:
            if self._cursor.peek() == "[":
                self._read_items("")
                self._sink.close_list({})
            elif not self._batches.take(in_array=False):
                self._read_object()
        except _BrokenJsonError as broken:
            self._report(broken)
            self._sink.close_list({})
            return False
        return True

    def _read_object(self) -> None:
        """Read an object member by member, because `items` may be gigabytes."""
        members: dict[str, Any] = {}
        start = self._cursor.offset
        more = self._open("}")
        while more:
            key = self._key()
            if key == "items" and self._cursor.skip_space() == "[":
                self._in_list = True
                self._read_items(kinds.item_kind(members))
                start = self._cursor.offset
            else:
                members[key] = self._value()
                self._cursor.check_object_size(self._cursor.offset - start)
            more = self._expect(",}") == ","
        if self._in_list:
            self._sink.close_list(members)
        else:
            self._sink.add_document(members)

    def _read_items(self, listed_as: str) -> None:
        more = self._open("]")
        while more:
            self._cursor.skip_space()
            opener = self._cursor.match(OPENER)
            try:
                if not self._batches.take(in_array=True, listed_as=listed_as):
                    self._sink.add_item(self._value(), listed_as)
                more = self._expect(",]") == ","
            except _BrokenJsonError as broken:
                # Only indentation tells an item from an object within one.
                if broken.cut_off or not opener or "\n " not in opener[0].replace("\t", " "):
                    raise
                self._resume_at(opener[0], broken)

    def _resume_at(self, opener: str, broken: _BrokenJsonError) -> None:
        cursor = self._cursor
        cursor.want(CHUNK // 2)
        start = cursor.text.find(opener, cursor.pos)
        if start < 0:
            raise broken
        self._report(broken)
        cursor.pos = start

    def _report(self, broken: _BrokenJsonError) -> None:
        line = self._cursor.line
        self._sink.add_failure(ParseFailure(line, broken.why, broken.cut_off, self._in_list))

    def _open(self, closer: str) -> bool:
        """Step into an object or array, and return whether anything is in it."""
        self._cursor.pos += 1
        empty = self._cursor.skip_space() == closer
        self._cursor.pos += empty
        return not empty

    def _key(self) -> str:
        found = self._cursor.skip_space()
        if found != '"':
            raise _BrokenJsonError("expecting a name in double quotes", cut_off=not found)
        key = str(self._value())
        self._expect(":")
        return key

    def _expect(self, choices: str) -> str:
        found = self._cursor.skip_space()
        if not found or found not in choices:
            raise _BrokenJsonError(
                f"expecting {' or '.join(map(repr, choices))}", cut_off=not found
            )
        self._cursor.pos += 1
        return found

    def _value(self) -> Any:
        cursor = self._cursor
        cursor.skip_space()
        while True:
            try:
                value, end = _DECODER.raw_decode(cursor.text, cursor.pos)
                if cursor.exhausted or end + _EDGE < len(cursor.text):
                    cursor.pos = end
                    return value
            except json.JSONDecodeError as error:
                self._raise_if_final(error)
            except RecursionError:
                why = f"line {cursor.line}: the JSON is nested too deeply"
                raise InputError(cursor.name, why) from None
            except ValueError:
                raise _BrokenJsonError("a number is too long", cut_off=False) from None
            held = len(cursor.text) - cursor.pos
            cursor.check_object_size(held)
            cursor.want(2 * held + _EDGE)

    def _raise_if_final(self, error: json.JSONDecodeError) -> None:
        """Raise _BrokenJsonError, unless more of the file may mend the error."""
        cursor = self._cursor
        at_edge = error.msg.startswith("Unterminated") or error.pos + _EDGE >= len(cursor.text)
        if at_edge and not cursor.exhausted:
            return
        # The last few characters can also hold a plain mistake, with closing brackets after it.
        cut_off = at_edge and (
            error.msg.startswith("Unterminated") or not set("]}") & set(cursor.text[error.pos :])
        )
        cursor.pos = error.pos
        raise _BrokenJsonError(error.msg.removesuffix(" at").lower(), cut_off=cut_off)
