"""Reads a user's own file of advisories."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec

from unstall.model.errors import InputError
from unstall.sources.parse import safe_yaml
from unstall.sources.parse.sniff import open_text
from unstall.systems.advisories import Advisory

_MOST_CHARS = 4 * 2**20


def read(path: str, causes: Collection[str]) -> list[Advisory]:
    """Read a YAML list of advisories, which may name only these cause ids. Raises InputError."""
    found: dict[str, Advisory] = {}
    for number, entry in enumerate(_entries(path), 1):
        id_ = entry.get("id") if isinstance(entry, dict) else None
        place = f"entry {number}" + (f" ({id_[:100]!r})" if isinstance(id_, str) else "")
        try:
            advisory = msgspec.convert(entry, Advisory)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise InputError(path, f"{place}: {_explained(error)}") from None
        if advisory.cause not in causes:
            why = f"no cause is called {advisory.cause!r}; `unstall causes` lists them"
            raise InputError(path, f"{place}: {why}")
        if found.setdefault(advisory.id, advisory) is not advisory:
            raise InputError(path, f"{place}: an earlier entry has the same id")
    return list(found.values())


def _entries(path: str) -> list[Any]:
    try:
        with Path(path).open("rb") as stream:
            text = open_text(path, stream).read(_MOST_CHARS + 1)
    except OSError as error:
        raise InputError(path, error.strerror or "cannot be read") from None
    if len(text) > _MOST_CHARS:
        raise InputError(path, "too large for a file of advisories")
    if _has_several_documents(text):
        raise InputError(path, "advisories must be one YAML list, with no `---` between them")
    try:
        entries = safe_yaml.parse(text)
    except safe_yaml.YamlError as error:
        raise InputError(path, f"line {error.line}: {error.why}") from None
    if not isinstance(entries, list):
        raise InputError(path, "expected a list of advisories, each starting with `- id:`")
    return entries


def _has_several_documents(text: str) -> bool:
    lines = [line.rstrip() for line in text.split("\n") if line.strip() and line[0] not in "#%"]
    return any(line.split(" ")[0] == "---" for line in lines[1:-1])


def _explained(error: Exception) -> str:
    text = str(error).replace("`$.", "`")
    if "got `float`" in text and "affected" in text:
        return f"{text}; a version has three parts, such as 1.34.0"
    return text
