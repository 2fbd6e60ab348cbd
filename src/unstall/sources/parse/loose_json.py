"""Parses JSON that may begin or end anywhere, which no library does."""

import re
from typing import Any

import msgspec

MAX_DEPTH = 64
_TOKEN = r'"(?:[^"\\]++|\\.)*+"?|[{}\[\]:,]|[^\s"{}\[\]:,]++'
_WORDS = {"true": True, "false": False, "null": None, "~": None}


class Builder:
    """Takes tokens. What closes without having opened becomes a member of a new outer object."""

    def __init__(self) -> None:
        self.root: dict[str, Any] = {}
        self.open: list[Any] = []
        self.cut = False
        self._closed = 0
        self._key: str | None = None
        self._pending: list[object] = []  # a value that may yet turn out to be a key

    def feed(self, text: str) -> None:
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
                self._pending.append(scalar(token))

    def flush(self) -> None:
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


def scalar(token: str) -> object:
    if not token.startswith('"'):
        return int(token) if re.fullmatch(r"-?[0-9]{1,18}", token) else _WORDS.get(token, token)
    try:
        return msgspec.json.decode(token, type=str)
    except ValueError:
        return token[1:].removesuffix('"').replace('\\"', '"')
