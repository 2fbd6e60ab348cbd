"""Parses JSON and YAML that may begin or end anywhere, which no library does.

The YAML may also have lost its indentation. That parser knows what kubectl writes and no more. An
alias stays a word, so nothing can expand.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from unstall.sources.parse import markup, sniff

MAX_DEPTH = 64
_TOKEN = r'"(?:[^"\\]++|\\.)*+"?|[{}\[\]:,]|[^\s"{}\[\]:,]++'
_WORDS = {"true": True, "false": False, "null": None, "~": None}

_EXIT = {"containerID", "exitCode", "finishedAt", "startedAt", "reason", "message", "signal"}
# Keys that belong below another even when they are level with it.
_CHILDREN = {
    **{key: {"waiting", "running", "terminated"} for key in ("state", "lastState")},
    **{key: {"cpu", "memory", "ephemeral-storage"} for key in ("limits", "requests")},
    "waiting": {"reason", "message"},
    "running": {"startedAt"},
    "terminated": _EXIT,
    "resources": {"limits", "requests"},
}
_FLAT_ITEM_KEYS = {
    *("lastTransitionTime", "message", "reason", "status", "type", "image", "imageID"),
    *("lastState", "name", "ready", "restartCount", "started", "state"),
}


class LooseJsonParser:
    """Builds `root` from pieces of JSON, and sets `cut` if their start is missing.

    What closes without having opened becomes a member of a new outer object, under the key "".
    """

    def __init__(self) -> None:
        self.root: dict[str, Any] = {}
        self.open: list[Any] = []
        self.cut = False
        self._closed = 0
        self._key: str | None = None
        self._pending: list[object] = []  # a value that may yet turn out to be a key

    def feed(self, text: str) -> None:
        """Parse the next piece, which must not end within a token."""
        for token in re.findall(_TOKEN, text):
            if token == ":" and self._pending:
                self._key = str(self._pending.pop())
                continue
            self.flush()
            if token in ("{", "["):
                self._begin({} if token == "{" else [])
            elif token in ("}", "]"):
                self._end()
            elif token not in (",", ":"):
                self._pending.append(json_scalar(token))

    def flush(self) -> None:
        """Store the last scalar as a value, now that no colon can follow it."""
        if self._pending:
            self._put(self._pending.pop())

    def _begin(self, container: Any) -> None:
        if len(self.open) < MAX_DEPTH:
            self._put(container)
        self.open.append(container)

    def _end(self) -> None:
        if self.open:
            self.open.pop()
        elif self._closed < MAX_DEPTH:
            self.root, self.cut = {"": [self.root]}, True
            self._closed += 1

    def _put(self, value: object) -> None:
        key, self._key = self._key, None
        parent = self.open[-1] if self.open else self.root
        if isinstance(parent, list):
            parent.append(value)
        elif key:
            parent[key] = value
        elif isinstance(value, dict | list):
            parent.setdefault("", []).append(value)
        else:
            self.cut = True


def json_scalar(token: str) -> object:
    """Return the value of a JSON token, which may be a string that is cut off."""
    if not token.startswith('"'):
        return int(token) if re.fullmatch(r"-?[0-9]{1,18}", token) else _WORDS.get(token, token)
    try:
        return msgspec.json.decode(token, type=str)
    except ValueError:
        return token[1:].removesuffix('"').replace('\\"', '"')


@dataclass
class _YamlLevel:
    indent: int  # of the key or dash that opened it
    value: Any
    key: str = ""
    parent: Any = None


def parse_yaml(text: Sequence[str]) -> dict[str, Any]:
    """Parse lines of YAML. What stood below a key that was cut off is listed under the key ""."""
    root: dict[str, Any] = {}
    levels = [_YamlLevel(-1, root)]
    floor, index = None, 0
    text = _with_first_indent(text)
    while index < len(text):
        line = text[index]
        index += 1
        indent, body = markup.indent(line), line.strip()
        item = body[:2] in ("-", "- ")
        if not body or body.startswith("#"):
            continue
        if floor is not None and indent < floor:
            root = {"": [root]}
            levels = [_YamlLevel(-1, root)]
        floor = indent if floor is None else min(floor, indent)
        if item and len(levels) >= MAX_DEPTH:
            continue
        if item:
            inner = body[1:].lstrip()
            _open_item(levels, indent)
            indent, body = indent + len(body) - len(inner), inner
        pair = re.fullmatch(sniff.YAML_FIELD, body)
        if not pair:
            if item:
                levels.pop().parent[-1] = _yaml_scalar([body])
            continue
        key, value = pair["key"].strip('"'), pair["value"] or ""
        parent = _mapping_for(levels, indent, key)
        if value:
            end = _end_of_value(text, index, indent, value)
            parent[key], index = _yaml_scalar([value, *text[index:end]]), end
        elif len(levels) < MAX_DEPTH:
            parent[key] = {}
            levels.append(_YamlLevel(indent, parent[key], key, parent))
    return root


def _with_first_indent(text: Sequence[str]) -> Sequence[str]:
    """Restore the first line's indentation, which a selection that starts at a key omits."""
    indents = [markup.indent(line) for line in text if line.strip()]
    if len(indents) < 3 or indents[0] or not text[0].endswith(":"):
        return text
    stranded = 0 < min(indents[2:]) < indents[1]
    return [" " * (indents[1] - 2) + text[0], *text[1:]] if stranded else text


def _open_item(levels: list[_YamlLevel], indent: int) -> None:
    """Start a list item. kubectl writes a list's dashes level with its key."""
    while (top := levels[-1]).indent > indent or (top.indent == indent and not _is_list(top)):
        levels.pop()
    if top.key and not top.value:
        top.value = top.parent[top.key] = []
    items = top.value if isinstance(top.value, list) else top.value.setdefault("", [])
    items.append({})
    levels.append(_YamlLevel(indent, items[-1], parent=items))


def _is_list(level: _YamlLevel) -> bool:
    return bool(level.key) and (isinstance(level.value, list) or not level.value)


def _mapping_for(levels: list[_YamlLevel], indent: int, key: str) -> dict[str, Any]:
    """Close levels down to the mapping that this key belongs in, and return that."""
    while True:
        top = levels[-1]
        if isinstance(top.value, dict):
            level = top.indent == indent and key in _CHILDREN.get(top.key, ())
            # Without indentation, a list item runs on until a key repeats or the next one starts.
            flat = top.indent == indent == 0 and not top.key and key in _FLAT_ITEM_KEYS
            if top.indent < indent or ((level or flat) and key not in top.value):
                return top.value
        levels.pop()


def _end_of_value(text: Sequence[str], start: int, indent: int, value: str) -> int:
    """Return the index of the first line after a value that may span several."""
    end = start
    while end < len(text):
        line = text[end]
        keyed = re.match(r"\s*+(?:- |#|[A-Za-z][\w./-]*+:(?: |$))", line)
        deeper = markup.indent(line) > indent
        # Only a quoted or a block value can hold what looks like a key, a plain one cannot.
        if line and keyed and not (deeper and value[0] in "|>'\"{["):
            break
        if (
            keyed
            and value[0] in "'\""
            and _is_closed(value, text[end - 1] if end > start else value)
        ):
            break
        end += 1
    return end


def _is_closed(value: str, latest: str) -> bool:
    return latest.endswith(value[0]) and latest != value[0]


def _yaml_scalar(parts: Sequence[str]) -> object:
    if re.fullmatch(r"[|>][-+\d]{0,2}", parts[0]):
        return ("\n" if parts[0][0] == "|" else " ").join(p.strip() for p in parts[1:]).strip()
    text = " ".join(filter(None, (part.strip() for part in parts)))
    if text[:1] == "'":
        return re.sub(r"'(?: #[^']*+)?$", "", text[1:]).replace("''", "'")
    if text[:1] == '"':
        quoted = re.match(r'"(?:[^"\\]++|\\.)*+"?', text.replace("\\ \\ ", " "))
        return json_scalar(quoted[0]) if quoted else text
    if text[:1] in ("{", "[") and text[-1] in "}]":
        builder = LooseJsonParser()
        builder.feed(text)
        return builder.root.get("", [text])[0]
    return json_scalar(text.partition(" #")[0].rstrip())
