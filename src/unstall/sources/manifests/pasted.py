"""Manifests that were copied from a chat, a ticket or a terminal."""

import re

from unstall.sources.parse import sniff

_FENCE = r"(?:```|~~~)"
_SHELL = r"(?:(?:[\w.-]++@\S.{0,200}?|\[.{1,200}?\] ?)[$#%]|PS \S.{0,200}?>|[$%\u276f])"
_PROMPT = rf"{_SHELL}(?: |$)"
_PREFIXED = r"(?m)^(.{1,200}?)(?:(?:apiVersion|kind): |\{$)"
_NO_PREFIX = r"\s*(?:$|[-+#]|//)"  # indentation, a list, a diff or a comment
_FIELD = r"\s+(?:- )?\S+:(?!\S)|.*\b(?:apiVersion|kind|metadata|spec):"


def unprefixed(text: str) -> str:
    """Without what starts each line of a manifest: quote marks, line numbers or a log's times.

    Each line keeps its number. The text is left alone unless the whole manifest has that prefix.
    """
    found = None if sniff.has_objects(text) else re.search(_PREFIXED, text)
    if not found or re.match(_NO_PREFIX, found[1]):
        return text
    mark = found[1].rstrip()
    shape = r" *+\d++".join(map(re.escape, re.split(r" *\d+", mark)))
    prefix = re.compile(rf"{shape}(?:{found[1][len(mark) :]}|\s*$)")
    lines = []
    for line in text.split("\n"):
        start = prefix.match(line)
        if not start and re.match(_FIELD, line):
            return text
        lines.append(line[start.end() :] if start else "")
    stripped = "\n".join(lines)
    return stripped if sniff.has_objects(stripped) and _is_unbroken(text, prefix) else text


def _is_unbroken(text: str, prefix: re.Pattern[str]) -> bool:
    """Whether the lines that lack the prefix all come before or after those that have it."""
    marks = "".join("x" if prefix.match(line) else " " for line in text.split("\n") if line.strip())
    return " " not in marks.strip()


def bare(text: str) -> str:
    """Without fences, the words around them, and prompts. Each line keeps its number.

    Only what starts a line counts, since a ConfigMap may quote any of these further in.
    """
    lines = text.split("\n")
    fences = [at for at, line in enumerate(lines) if re.match(_FENCE, line)]
    if len(fences) % 2 == 0:  # or else a copy missed one, and nothing says what lies inside
        ends = [-1, *fences[1::2]] if fences else []
        for end, start in zip(ends, [*fences[::2], len(lines)], strict=False):
            outside = "\n".join(lines[end + 1 : start])
            if not (
                re.search(r"(?m)^(?:apiVersion|kind):", outside) or sniff.has_workload(outside)
            ):
                lines[end + 1 : start] = [""] * (start - end - 1)
    return "\n".join("---" if re.match(f"{_FENCE}|{_PROMPT}", line) else line for line in lines)
