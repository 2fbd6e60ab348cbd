"""Formats durations, counts and lists for the text of findings."""

import json
import re
from collections.abc import Iterable

from unstall.model.timeline import Bound, Duration

_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
_ID_LENGTH = 64
_LONG_ID = re.compile(r"(?<![\w:])([0-9a-f]{12})[0-9a-f]{52}\b")


def span_of(seconds: float, precision: float = 1.0) -> str:
    """Format seconds in at most two units, none finer than the precision: "4m10s" or "2d3h"."""
    if seconds < 10 and precision < 1:
        return f"{seconds:.1f}s"
    whole = round(seconds)
    units = [unit for unit in _UNITS if unit[1] >= min(precision, _UNITS[0][1])]
    for index, (name, size) in enumerate(units):
        if whole >= size:
            text = f"{whole // size}{name}"
            for minor_name, minor_size in units[index + 1 : index + 2]:
                if whole < 10 * size and (minor := whole % size // minor_size):
                    text += f"{minor}{minor_name}"
            return text
    return f"<1{units[-1][0]}"


def duration_of(duration: Duration) -> str:
    """Format a duration, with "≥" or "≤" if it is a bound and "~" if it rests on rounded ages."""
    text = span_of(duration.seconds, duration.precision)
    if text.startswith("<"):
        return "≥0s" if duration.bound is Bound.AT_LEAST else text
    if duration.bound is Bound.MEASURED:
        return f"~{text}" if duration.precision > 1 else text
    return ("≥" if duration.bound is Bound.AT_LEAST else "≤") + text


def pluralize(count: int, noun: str, plural: str = "") -> str:
    """Format a count with its noun: "1 pod", "1,200 pods"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def shorten_ids(text: str) -> str:
    """Cut the ids of sandboxes and containers to twelve digits, as runtimes print them."""
    if max(map(len, text.split()), default=0) < _ID_LENGTH:
        return text
    return _LONG_ID.sub(lambda found: f"{found[1]}…", text)


def join_names(names: Iterable[str], most: int = 3) -> str:
    """Join the distinct names: "a, b and c", or "a, b, c and 4 more"."""
    items = list(dict.fromkeys(names))
    if len(items) > most:
        items[most:] = [f"{len(items) - most:,} more"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def compact_json(value: object) -> str:
    """Return a patch or a manifest as JSON without spaces, for a command."""
    return json.dumps(value, separators=(",", ":"))


def quoted(output: str) -> str:
    """Return a program's words as the end of a sentence, in quotes that they do not use."""
    return f"“{output.rstrip('.')}”."


def shorten(text: str, most: int, keep: str = "") -> str:
    """Cut a long error to about `most` characters, at spaces.

    The operation comes first and the innermost error last, so the middle goes, unless the phrase
    to `keep` lies there.
    """
    if len(text) <= most:
        return text
    head, size = text[: most // 3], most - most // 3
    found = text.lower().find(keep.lower()) if keep else -1
    start = len(text) - size if found < 0 else min(len(text) - size, found - size // 4)
    if start <= len(head):
        return f"{text[:most].rpartition(' ')[0] or text[:most]} …"
    tail = text[start : start + size].partition(" ")[2] or text[start : start + size]
    if start + size < len(text):
        tail = f"{tail.rpartition(' ')[0] or tail} …"
    return f"{head.rpartition(' ')[0] or head} … {tail}"
