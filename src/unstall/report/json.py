"""JSON output that is safe to print to a terminal."""

import re

import msgspec

# JSON escapes only the first 32 controls, and a terminal acts on these too.
_UNSAFE = re.compile("[\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def render(answer: object) -> str:
    """Return indented JSON, with a final newline."""
    return _safe(msgspec.json.format(msgspec.json.encode(answer), indent=2).decode()) + "\n"


def compact(answer: object) -> str:
    """Return JSON on one line."""
    return _safe(msgspec.json.encode(answer).decode())


def _safe(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
