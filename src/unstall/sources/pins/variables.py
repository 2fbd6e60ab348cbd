"""The variables of one file, in the spellings of shells, make, Nix, Docker and CI systems."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from unstall.sources.pins.code import CodeLine

_MOST_VALUES = 32
_MOST_DEPTH = 4
_MOST_CHARS = 512

_NAME = r"[A-Za-z_][\w-]{0,80}+"
_REFERENCE = re.compile(
    rf"\$\{{(?:\w{{1,40}}\.){{0,3}}(?P<a>[A-Za-z_]\w{{0,80}}+)(?::?[-=](?P<default>[^{{}}]*+))?\}}"
    rf"|\$\((?P<b>{_NAME})\)|\$(?P<c>[A-Za-z_]\w{{0,80}}+)"
)
_TEMPLATE = re.compile(rf"\$?\{{\{{\s*+[\w.]{{0,80}}?({_NAME})\s*+\}}\}}")
_ASSIGNMENT = re.compile(
    rf"""(?<![\w.$/{{-])(?:--)?({_NAME})["']?(?:\s*+[:?]{{0,2}}=\s*+|:\s++|(?<=["']):|:$)"""
    r"""(\[[^\[\]]*+\]|\([^()]*+\)|[^\s,]*+)"""
)
_OTHER_FORMS = re.compile(
    rf"^\s*+(?:ENV\s+({_NAME})\s+|for\s+({_NAME})\s+in\s+)(.*)|\$\{{({_NAME}):?=([^{{}}]*+)\}}"
)
_ITEM = re.compile(r"""\s*+(?:-\s++(\S++)|("[^"\s]*+"),?)\s*$""")
_WORD = re.compile(r"""(?:\$\(\w+\)|[^\s,"'\[\]()])++""")


class LocatedText(NamedTuple):
    """A word, and the line where it is written."""

    text: str
    line: int


class Assignment(NamedTuple):
    """One value that a variable is given."""

    name: str
    value: LocatedText


def normalize_references(text: str) -> str:
    """Rewrite `${{ matrix.node-tag }}` and `{{ .TAG }}` as make would: `$(node_tag)`."""
    if "{{" not in text:
        return text
    return _TEMPLATE.sub(lambda found: f"$({found[1].replace('-', '_')})", text)


def words(text: str) -> list[str]:
    """Split text at spaces, commas, quotes and brackets, but keep `$(NAME)` whole."""
    return _WORD.findall(text)


def references(text: str) -> Iterator[str]:
    """Yield the names of the variables that the text uses."""
    return (found["a"] or found["b"] or found["c"] for found in _REFERENCE.finditer(text))


def assignments(lines: Iterable[CodeLine]) -> Iterator[Assignment]:
    """Yield the assignments in these lines. A list gives one for each of its items."""
    listing = named = ""
    for number, text, *_ in lines:
        if listing and (item := _ITEM.match(text)) and not (item[1] or "").endswith(":"):
            pairs = [(listing, item[1] or item[2])]
        else:
            pairs = _ASSIGNMENT.findall(text.rstrip())
            listing = pairs[-1][0] if pairs and pairs[-1][1] in ("", "[", "(") else ""
            pairs += [(a or b or c, x or y) for a, b, x, c, y in _OTHER_FORMS.findall(text)]
        for name, values in pairs:
            for word in words(values):
                owner = named if name == "value" and named else name
                named = word if name == "name" else ""
                yield Assignment(owner.replace("-", "_"), LocatedText(word, number))


class Variables:
    """The values that each variable of a file may have."""

    def __init__(self, assigned: Iterable[Assignment]) -> None:
        self._values: dict[str, list[LocatedText]] = defaultdict(list)
        for name, value in assigned:
            if len(self._values[name]) < _MOST_VALUES:
                self._values[name].append(value)
        self._expanded: dict[tuple[str, int], list[LocatedText]] = {}

    def expand(self, value: LocatedText, depth: int = 0) -> list[LocatedText]:
        """Return each text that a value can stand for, at the line of its last variable."""
        if len(value.text) > _MOST_CHARS:
            return []
        results, position = [LocatedText("", value.line)], 0
        for found in _REFERENCE.finditer(value.text):
            between, position = value.text[position : found.start()], found.end()
            options = self._values_of(found["a"] or found["b"] or found["c"], depth + 1)
            if not options and found["default"]:
                options = [LocatedText(found["default"], value.line)]
            options = options or [LocatedText(found[0], value.line)]
            results = [
                LocatedText(start.text + between + option.text, option.line)
                for start in results[: _MOST_VALUES // len(options)]
                for option in options
                if len(start.text) + len(option.text) <= _MOST_CHARS
            ]
        return [LocatedText(each.text + value.text[position:], each.line) for each in results]

    def _values_of(self, name: str, depth: int) -> list[LocatedText]:
        if depth > _MOST_DEPTH:
            return []
        if (name, depth) not in self._expanded:
            values = (e for value in self._values.get(name, ()) for e in self.expand(value, depth))
            known = dict.fromkeys(each for each in values if "$" not in each.text)
            self._expanded[name, depth] = list(known)[:_MOST_VALUES]
        return self._expanded[name, depth]
