"""Parses a stream of YAML or JSON as kubectl does, and remembers the line of each field."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from unstall.sources.parse import safe_yaml, sniff
from unstall.sources.parse.safe_yaml import YamlError

_SEPARATOR = r"(?m)^---(?=[ \t]*(?:#.*)?$)"
_JSON_TOKEN = r'"(?:[^"\\]++|\\.)*+"|([{}:\n])'
_SPACE = re.compile(r"\s*")
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}
_MERGE = object()
_OBJECT_KEYS = ("apiVersion", "kind", "metadata", "spec", "items")

_Children = list[tuple[Any, int]]  # each with its line

_Scalar = str | int | float | bool | None
_WORDS: dict[str, _Scalar] = {
    spelling: value
    for words, value in (("y yes true on", True), ("n no false off", False), ("null ~", None))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(?:0[xX][\da-fA-F]+|0[bB][01]+|0[oO][0-7]+|(0[0-7]*)|[1-9]\d*)", re.A)
_FLOAT = re.compile(r"[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?", re.A)
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_LONGEST_NUMBER = 400
_INT64 = 2**63


class LocatedDict(dict[str, Any]):
    """A parsed mapping, with the line where it starts and the line of each key."""

    __slots__ = ("line", "lines")

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}

    def put(self, key: str, value: object, line: int) -> None:
        """Set a key, and note its line."""
        self[key], self.lines[key] = value, line


class _RepeatedKeyError(YamlError):
    """Two objects run together, of which kubectl would silently apply only the last."""


def parse(text: str, *, appended: bool = False) -> list[Any]:
    """Return the documents that are not empty. Raises YamlError.

    With `appended`, a second `apiVersion` or `kind` begins a document, as `>>` writes no `---`.
    """
    if not sniff.starts_as_json(text):
        return _yaml_documents(text, appended)
    try:
        return list(_json_documents(text))
    except RecursionError:
        raise safe_yaml.too_deep() from None
    except _RepeatedKeyError:
        raise
    except ValueError as error:
        try:
            # YAML allows trailing commas, comments and `---`.
            return _yaml_documents(text, appended)
        except YamlError:
            why = getattr(error, "msg", "a number is too long").removesuffix(" at").lower()
            raise YamlError(f"invalid JSON: {why}", getattr(error, "lineno", 1)) from None


def _json_documents(text: str) -> Iterator[Any]:
    """Yield the JSON values that follow each other in the text.

    The YAML parser is no substitute: it refuses joined values, surrogate pairs and long keys.
    """
    object_lines = _json_object_lines(text)

    def locate(pairs: list[tuple[str, Any]]) -> LocatedDict:
        start, *lines = next(object_lines)
        written = [(key, value, line) for (key, value), line in zip(pairs, lines, strict=True)]
        fields = LocatedDict(start)
        for each in written:
            fields.put(*each)
        _refuse_repeats(fields, written)
        return fields

    decoder = json.JSONDecoder(object_pairs_hook=locate, parse_float=_resolve_scalar)
    offset = 0
    while (space := _SPACE.match(text, offset)) and space.end() < len(text):
        document, offset = decoder.raw_decode(text, space.end())
        yield document


def _json_object_lines(text: str) -> Iterator[list[int]]:
    """Yield the line of each object's brace, followed by those of its keys.

    Objects come in the order in which they close, which is that of the decoder's calls to its
    hook. So this scans only text that the decoder has found valid.
    """
    line, unclosed = 1, []
    for token in re.finditer(_JSON_TOKEN, text):
        match token[1]:
            case "\n":
                line += 1
            case "{":
                unclosed.append([line])
            case ":":
                unclosed[-1].append(line)
            case "}":
                yield unclosed.pop()


def _yaml_documents(text: str, appended: bool) -> list[Any]:
    documents, before = [], 0
    for part in re.split(_SEPARATOR, text):
        try:
            # A directive belongs to the next document, and changes nothing.
            documents += _DocumentBuilder(before, appended).build(
                re.sub(r"(?m)^%YAML .*", "", part)
            )
        except YamlError as error:
            refused = isinstance(error, safe_yaml.YamlLimitError | _RepeatedKeyError)
            why = error.why if refused else f"invalid YAML: {error}"
            last = part.rstrip().count("\n") + 1
            raise type(error)(why, before + min(error.line, last)) from None
        before += part.count("\n")
    return [document for document in documents if document is not None]


class _DocumentBuilder:
    """Builds values from PyYAML's events, since its own rules for scalars and merges differ."""

    def __init__(self, lines_before: int, appended: bool) -> None:
        self._lines_before, self._appended = lines_before, appended
        self._anchors: dict[str | None, Any] = {}
        # Each open collection, with its anchor, its line and its children so far.
        self._open: list[tuple[str | None, int, _Children]] = [(None, 1, [])]

    def build(self, text: str) -> list[Any]:
        import yaml

        safe_yaml.check_limits(text)
        try:
            for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
                self._take(type(event).__name__, event)
        except yaml.MarkedYAMLError as error:
            if "nesting depth" in str(error.problem):
                raise safe_yaml.too_deep() from None
            # What is left open shows only further down, and is best sought where it began.
            unclosed = re.search("quoted scalar|simple key|flow", str(error.context))
            mark = (unclosed and error.context_mark) or error.problem_mark
            raise YamlError(str(error.problem), mark.line + 1 if mark else 1) from None
        except (yaml.YAMLError, UnicodeError):
            odd = re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f]", text)
            line = text.count("\n", 0, odd.start() if odd else 0) + 1
            raise YamlError("a character is not allowed", line) from None
        return [value for value, _ in self._open[0][2]]

    def _take(self, name: str, event: Any) -> None:
        line = event.start_mark.line + 1
        if name == "ScalarEvent":
            self._add(_scalar(event, line), line, event.anchor)
        elif name == "AliasEvent":
            if event.anchor not in self._anchors:
                raise YamlError("an alias names no earlier anchor", line)
            self._add(self._anchors[event.anchor], line, None)
        elif name in ("MappingStartEvent", "SequenceStartEvent"):
            if len(self._open) > safe_yaml.MAX_DEPTH:
                raise safe_yaml.too_deep()
            self._open.append((event.anchor, line, []))
        elif name == "SequenceEndEvent":
            anchor, line, children = self._open.pop()
            self._add([_unless_merge_key(value) for value, _ in children], line, anchor)
        elif name == "MappingEndEvent":
            anchor, line, children = self._open.pop()
            may_be_several = self._appended and len(self._open) == 1
            for start, run in (
                _split_appended(line, children) if may_be_several else [(line, children)]
            ):
                self._add(self._mapping(start, run), start, anchor)

    def _add(self, value: object, line: int, anchor: str | None) -> None:
        if anchor:
            self._anchors[anchor] = value
        self._open[-1][2].append((value, line))

    def _mapping(self, start: int, children: _Children) -> LocatedDict:
        """Build a mapping. The last value of a key wins, even if a merge brings it."""
        fields, written = LocatedDict(self._lines_before + start), []
        for (key, line), (value, _) in zip(children[::2], children[1::2], strict=True):
            if key is _MERGE:
                for source in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(source, LocatedDict):
                        raise YamlError("only mappings can be merged", line)
                    fields.update(source)
                    fields.lines.update(source.lines)
            elif key is None or isinstance(key, dict | list):
                raise YamlError("a key must be a string, a number or a boolean", line)
            else:
                fields.put(_as_key(key), _unless_merge_key(value), self._lines_before + line)
                written.append((key, value, line))
        _refuse_repeats(fields, written)
        return fields


def _refuse_repeats(fields: LocatedDict, written: Iterable[tuple[object, object, int]]) -> None:
    """Raise YamlError if a later value of one of an object's own keys hides an earlier one."""
    if "kind" not in fields or not ("metadata" in fields or "items" in fields):
        return
    first: dict[object, object] = {}
    for key, value, line in written:
        if key in _OBJECT_KEYS and first.setdefault(key, value) != value:
            why = f"{key} is given twice, which hides the first; is a `---` missing before it?"
            raise _RepeatedKeyError(why, line)


def _split_appended(start: int, children: _Children) -> Iterator[tuple[int, _Children]]:
    """Yield the first line and the children of each object that one mapping runs together."""
    first, seen = 0, set[str]()
    for index in range(0, len(children), 2):
        key, line = children[index]
        if key in ("apiVersion", "kind"):
            if key in seen:
                yield start, children[first:index]
                start, first, seen = line, index, set()
            seen.add(key)
    yield start, children[first:]


def _scalar(event: Any, line: int) -> object:
    typed = event.tag in _TYPED if event.tag else not event.style
    if not typed:
        return event.value
    try:
        return _MERGE if event.value == "<<" else _resolve_scalar(event.value)
    except ValueError as error:
        raise YamlError(str(error), line) from None


def _unless_merge_key(value: object) -> object:
    return "<<" if value is _MERGE else value


def _resolve_scalar(text: str) -> _Scalar:
    """Return what an unquoted scalar means to Kubernetes, which follows neither 1.1 nor 1.2.

    Times and base-60 numbers stay strings. Raises ValueError for what JSON cannot hold.
    """
    if not text or text in _WORDS:
        return _WORDS.get(text)
    if text[0] not in "+-.0123456789" or len(text) > _LONGEST_NUMBER:
        return text
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"{text} is no number that JSON can hold")
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        return int(digits, 8 if integer[1] else 0)
    if _FLOAT.fullmatch(digits) and abs(number := float(digits)) != float("inf"):
        # On its way through JSON, 1e3 becomes 1000.
        return int(number) if number.is_integer() and abs(number) < _INT64 else number
    return text


def _as_key(value: _Scalar) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
