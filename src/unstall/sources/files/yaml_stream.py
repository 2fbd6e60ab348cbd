"""Reads YAML documents of any size. A list is parsed a megabyte of items at a time."""

import re
from typing import Any, NamedTuple

from unstall.model.errors import InputError
from unstall.model.meta import Origin
from unstall.sources import kinds
from unstall.sources.files.object_sink import ObjectSink, ParseFailure
from unstall.sources.parse import safe_yaml
from unstall.sources.parse.cursor import CHUNK, Cursor, TextBuffer
from unstall.sources.parse.sniff import TextFormat

_KEY = r"""["']?([a-z][\w.-]{0,80})["']?:(?:[ \t\n]|\Z)"""
_ITEMS = r'"?items"?:[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n){0,20}( *)-[ \n])'
_ENTRY_END = r"\n(?![ \t\n#]|-[ \n])"
_FLOW_END = r"\n(?![ \t\n#}\]])"
_CUT_OFF = "the YAML list is cut off"


class _YamlText(NamedTuple):
    line: int
    text: str


class YamlReader:
    """Reads the YAML at a cursor into a sink, and resumes after a broken list item."""

    def __init__(self, cursor: Cursor, sink: ObjectSink, prose: TextBuffer) -> None:
        self._cursor = cursor
        self._sink = sink
        self._prose = prose

    def read(self) -> None:
        """Consume one document. If no object is in it, its text counts as prose."""
        cursor = self._cursor
        if cursor.match("- "):
            self._add_items(self._read_items("", ""), "", "")
            self._sink.close_list({})
        elif cursor.match(TextFormat.KYAML.value):
            self._add_document(_YamlText(cursor.line, self._take(_FLOW_END)), plainly_yaml=True)
        else:
            self._read_mapping()

    def _read_mapping(self) -> None:
        line = self._cursor.line
        entries: dict[str, str] = {}
        last_items = None
        indent = listed_as = ""
        chars = 0
        # A repeated key begins the next document, since `>>` joins outputs with no `---`.
        while (key := self._cursor.match(_KEY)) and key[1] not in entries:
            if items := self._cursor.match(_ITEMS):
                self._cursor.pos = items.end()
                indent, listed_as = items[1], kinds.item_kind(self._envelope(entries))
                entries["items"] = ""
                last_items = self._read_items(indent, listed_as)
            else:
                entries[key[1]] = self._take(_ENTRY_END)
                chars += len(entries[key[1]])
                self._cursor.check_object_size(chars)
        if last_items is None:
            plainly_yaml = "apiVersion" in entries or "kind" in entries
            self._add_document(
                _YamlText(line, "".join(entries.values())), plainly_yaml=plainly_yaml
            )
        # kubectl writes `apiVersion` before the items and `kind` after them.
        elif "apiVersion" in entries and "kind" not in entries:
            self._add_cut_items(last_items, indent, listed_as)
            self._sink.close_list({})
        else:
            self._add_items(last_items, indent, listed_as)
            self._sink.close_list(self._envelope(entries))

    def _read_items(self, indent: str, listed_as: str) -> _YamlText:
        """Read a list's items, but return the last ones unparsed: they may be cut off."""
        line, text = self._cursor.line, ""
        for piece in self._cursor.through(_ENTRY_END):
            text += piece
            if len(text) >= CHUNK:
                whole, last = _split_last(_YamlText(line, text), indent)
                self._cursor.check_object_size(len(last.text))
                self._add_items(whole, indent, listed_as)
                line, text = last
        return _YamlText(line, text)

    def _add_items(self, block: _YamlText, indent: str, listed_as: str) -> None:
        try:
            self._sink.add_item(self._parse(block), listed_as)
        except safe_yaml.YamlError:
            line = block.line
            for text in re.split(rf"(?m)^(?={indent}-[ \n])", block.text):
                try:
                    self._sink.add_item(self._parse(_YamlText(line, text)), listed_as)
                except safe_yaml.YamlError as error:
                    self._sink.add_failure(_failure(line, error, in_list=True))
                line += text.count("\n")

    def _add_cut_items(self, block: _YamlText, indent: str, listed_as: str) -> None:
        whole, last = _split_last(block, indent)
        self._add_items(whole, indent, listed_as)
        # People also trim a list's last lines by hand, so an item that looks complete is kept.
        try:
            items = self._parse(_YamlText(last.line, last.text.rpartition("\n")[0]))
        except safe_yaml.YamlError:
            items = None
        for item in items if isinstance(items, list) else ():
            if kinds.value_at(item, "status.phase") or kinds.value_at(item, "type"):
                self._sink.add_item(item, listed_as, Origin.FRAGMENT)
        line = last.line + last.text.rstrip().count("\n")
        at_end = not self._cursor.peek()
        self._sink.add_failure(ParseFailure(line, _CUT_OFF, cut_off=at_end, in_list=True))

    def _add_document(self, block: _YamlText, *, plainly_yaml: bool) -> None:
        sink = self._sink
        before = (sink.objects, len(sink.lists), sink.api_error)
        try:
            document = self._parse(block)
        except safe_yaml.YamlError as error:
            if plainly_yaml:
                sink.add_failure(_failure(block.line, error, in_list=False))
                return
        else:
            if _is_cut_pod(document):
                sink.reject("Pod", document, "it ends before its phase")
            else:
                sink.add_document(document)
        if before == (sink.objects, len(sink.lists), sink.api_error):
            self._prose.extend([block.text])

    def _envelope(self, entries: dict[str, str]) -> dict[Any, Any]:
        try:
            envelope = self._parse(_YamlText(self._cursor.line, "".join(entries.values())))
        except safe_yaml.YamlError:
            return {}
        return envelope if isinstance(envelope, dict) else {}

    def _parse(self, block: _YamlText) -> Any:
        try:
            return safe_yaml.parse(block.text)
        except safe_yaml.YamlLimitError as error:
            raise InputError(self._cursor.name, f"line {block.line}: {error.why}") from None

    def _take(self, end: str) -> str:
        text = ""
        for piece in self._cursor.through(end):
            text += piece
            self._cursor.check_object_size(len(text))
        return text


def _split_last(block: _YamlText, indent: str) -> tuple[_YamlText, _YamlText]:
    start = max(block.text.rfind(f"\n{indent}-{after}") for after in " \n") + 1
    whole, last = block.text[:start], block.text[start:]
    return _YamlText(block.line, whole), _YamlText(block.line + whole.count("\n"), last)


def _failure(first_line: int, error: safe_yaml.YamlError, *, in_list: bool) -> ParseFailure:
    return ParseFailure(first_line + error.line - 1, f"invalid YAML: {error.why}", in_list=in_list)


def _is_cut_pod(document: object) -> bool:
    """Whether a served pod lacks its phase. YAML that stops at any line is still valid."""
    return (
        kinds.text_at(document, "kind") == "Pod"
        and bool(kinds.text_at(document, "metadata.uid"))
        and not kinds.text_at(document, "status.phase")
    )
