"""Reads kubectl's generic describe, which it prints for a kind that has no layout of its own.

That is the object's JSON as an indented tree, with each key spelt out in words and no mark between
the entries of a list. So the kind's record says where the lists are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec

from unstall.sources.parse import markup


@dataclass
class Subtree:
    """A line, and the lines that are indented below it."""

    text: str = ""
    below: list["Subtree"] = field(default_factory=list)

    @property
    def key(self) -> str:
        """What stands before its colon."""
        return self.text.partition(":")[0]

    @property
    def value(self) -> str:
        """What stands after its colon."""
        return self.text.partition(":")[2].strip()


def parse(lines: Sequence[str]) -> Subtree:
    """Return the tree of these lines."""
    path = [(-1, Subtree())]
    for line in filter(str.strip, lines):
        depth = markup.indent(line)
        while path[-1][0] >= depth:
            path.pop()
        path[-1][1].below.append(subtree := Subtree(line.strip()))
        path.append((depth, subtree))
    return path[0][1]


def to_json(subtree: Subtree, type_: Any) -> Any:
    """Return the fields of a subtree that a record of this type has."""
    origin, arguments = get_origin(type_), get_args(type_)
    if origin in (Annotated, UnionType, Union):
        return to_json(subtree, arguments[0])
    if origin is tuple:
        if not _is_record(arguments[0]):
            return [each.text for each in subtree.below]
        return [to_json(entry, arguments[0]) for entry in _entries(subtree)]
    if origin is dict or type_ is msgspec.Raw:
        return None  # the keys of a map are respelt beyond repair
    if not _is_record(type_):
        return None if subtree.value in ("", "<nil>") else subtree.value
    fields = {each.encode_name.lower(): each for each in msgspec.structs.fields(type_)}
    named = ((fields.get(each.key.replace(" ", "").lower()), each) for each in subtree.below)
    return {known.encode_name: to_json(each, known.type) for known, each in named if known}


def _is_record(type_: Any) -> bool:
    return isinstance(type_, type) and issubclass(type_, msgspec.Struct)


def _entries(subtree: Subtree) -> list[Subtree]:
    """Split a list of objects. The keys of each are sorted, so a step back starts the next."""
    entries: list[Subtree] = []
    last = ""
    for each in subtree.below:
        first, _, rest = each.key.partition(" ")
        key = first.lower() + rest.replace(" ", "")
        if not entries or key <= last:
            entries.append(Subtree())
        entries[-1].below.append(each)
        last = key
    return entries
