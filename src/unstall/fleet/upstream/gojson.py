"""Writes JSON byte for byte as Go does, since Fleet's identifiers are hashes of those bytes."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

_ESCAPES = {ord(char): f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"}
_PLAIN_FROM, _PLAIN_UNTIL = 1e-6, 1e21  # Go writes a float outside these with an exponent


def marshal(value: object) -> bytes:
    """Encode like `json.Marshal`. A dict keeps its order like a struct; for a map, use `as_map`."""
    return _text(value).translate(_ESCAPES).encode(errors="replace")


def as_map(value: Any) -> Any:
    """Return the value as Go holds untyped JSON: with sorted keys, and floats for numbers."""
    if isinstance(value, Mapping):
        return {key: as_map(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [as_map(item) for item in value]
    return float(value) if type(value) is int else value


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_text(key)}:{_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_text, value)) + "]"
    return _number(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def _number(value: float) -> str:
    if value and not _PLAIN_FROM <= abs(value) < _PLAIN_UNTIL:
        return repr(value).replace("e-0", "e-")
    return format(Decimal(repr(value)).normalize(), "f")
