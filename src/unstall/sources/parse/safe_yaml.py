"""Parses YAML that may be hostile.

py-yaml12 is fast, but it overflows the stack on deep block nesting and copies each alias in full.
Either ends the process, so the text is measured first.
"""

import re
from typing import Any

MAX_DEPTH = 500
MAX_ALIAS_GROWTH = 100  # a document with its aliases expanded, to the document as written
_MAX_EXPANDED_CHARS = 64 * 2**20

# A block level takes at least one column of indentation or indicator. The parser itself bounds
# flow levels.
_TOO_DEEP = rf"[\n\r](?:[ \t]|[-?:][ \t]){{{MAX_DEPTH}}}"
_NAME = r"(?=[^ \t\r\n,\[\]{}])([^ \t\r\n,\[\]{}&*]*)"
_PLACE = r"(?s)(?:YAML parse error: )?(.*) at byte \d+ line (\d+) column \d+"


class YamlError(ValueError):
    """Text that cannot be read as YAML or JSON, with the reason and the line."""

    def __init__(self, why: str, line: int = 1) -> None:
        super().__init__(why)
        self.why = why
        self.line = line


class YamlLimitError(YamlError):
    """The text may be valid, and is refused all the same."""


def parse(text: str) -> Any:
    """Return the first document as built-in types, with merge keys applied. Raises YamlError."""
    import yaml12

    aliased = check_limits(text)
    try:
        value = yaml12.parse_yaml(text)
    except (ValueError, TypeError) as error:
        place = re.match(_PLACE, str(error))
        if place and "recursion limit" in place[1]:
            raise too_deep() from None
        raise (YamlError(place[1], int(place[2])) if place else YamlError(str(error))) from None
    if aliased:
        _apply_merge_keys(value)
    return value


def check_limits(text: str) -> bool:
    """Raise YamlError for text that is unsafe to build. Return whether it may have aliases."""
    if re.search(_TOO_DEEP, "\n" + text.lstrip("\ufeff")):
        raise too_deep()
    aliased = _may_have_aliases(text)
    if aliased:
        _check_expansion(text)
    return aliased


def too_deep() -> YamlLimitError:
    """Return the error for a document that is nested too deeply."""
    return YamlLimitError("the YAML is nested too deeply")


def _may_have_aliases(text: str) -> bool:
    """Whether one name follows both `&` and `*`, which in shell commands is rare."""
    anchors = set(re.findall("&" + _NAME, text))
    return bool(anchors) and not anchors.isdisjoint(re.findall(r"\*" + _NAME, text))


def _check_expansion(text: str) -> None:
    """Raise YamlError if the aliases stand for too much. PyYAML's events build nothing."""
    import yaml

    most = min(MAX_ALIAS_GROWTH * len(text), max(len(text), _MAX_EXPANDED_CHARS))
    try:
        chars = _expanded_chars(
            yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), most
        )
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # newer releases have a bound of their own
            raise too_deep() from None
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise YamlError(str(error.problem), line) from None
    except (yaml.YAMLError, UnicodeError):
        raise YamlError("a character is not allowed") from None
    if chars > most:
        raise YamlLimitError("YAML aliases expand past the limit")


def _expanded_chars(events: Any, most: int) -> int:
    import yaml

    anchored: dict[str | None, tuple[int, int]] = {}  # the size and height of each anchor's node
    unclosed: list[tuple[str | None, int]] = []  # anchor, and the total when it opened
    heights = [0]
    total = 0
    for event in events:
        height = 0
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, total))
            heights.append(0)
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, opened_at = unclosed.pop()
            height = heights.pop() + 1
            anchored[anchor] = (total - opened_at, height)
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = (len(event.value) + 1, 0)
            total += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):
            size, height = anchored.get(event.anchor, (1, 0))
            total += size
        heights[-1] = max(heights[-1], height)
        if len(unclosed) + height > MAX_DEPTH:
            raise too_deep()
        if total > most:
            break
    return total


def _apply_merge_keys(document: Any) -> None:
    """Expand each `<<` in place. YAML 1.2 dropped it, and Kubernetes still honours it."""
    pending = [document]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            sources = [node.pop("<<", None)]
            while sources:
                source = sources.pop()
                if isinstance(source, list):
                    sources += reversed(source)
                elif isinstance(source, dict):
                    sources.append(source.pop("<<", None))
                    node.update({key: source[key] for key in source if key not in node})
            pending += node.values()
