"""The places in a text where the finders found secrets, and their replacement."""

from collections.abc import Iterable
from typing import NamedTuple

MASK = "***"


class SecretSpan(NamedTuple):
    """Where a secret stands in a text, and what takes its place."""

    start: int
    end: int
    replacement: str = MASK


def replace_spans(text: str, spans: Iterable[SecretSpan]) -> str:
    """Replace the spans, joining those that overlap."""
    pieces: list[str] = []
    done = 0
    for start, end, replacement in sorted(spans):
        if start > done or not pieces:
            pieces += text[done:start], replacement
        done = max(done, end)
    return "".join(pieces) + text[done:]
