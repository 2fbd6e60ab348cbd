"""Tells which kind a parsed object is, and whether that is the kind that we mean by the name."""

from functools import lru_cache
from typing import Any

from unstall.model.kinds import TYPED, group_of

_SPELLINGS = {name.lower(): name for name in TYPED}
_RENAMED = {(kind.api_name, kind.group): name for name, kind in TYPED.items() if kind.api_name}
_SHAPES = [(name, shape.split()) for name, kind in TYPED.items() for shape in kind.shapes]


@lru_cache(maxsize=256)
def is_typed(kind: str, api_version: str) -> bool:
    """Whether the kind has a record of its own. Without an `apiVersion`, its name decides."""
    return kind in TYPED and (not api_version or TYPED[kind].is_in(group_of(api_version)))


def kind_of(obj: dict[Any, Any], listed_as: str = "") -> str:
    """Return an object's kind: its own word, else its list's, else its shape's, else ""."""
    own = _renamed(text_at(obj, "kind"), obj)
    return _SPELLINGS.get(own.lower(), own) or listed_as or _kind_by_shape(obj)


def item_kind(envelope: dict[Any, Any]) -> str:
    """Return the kind that a list gives its items, qualified if it only shares a name with ours."""
    kind, api_version = text_at(envelope, "kind"), text_at(envelope, "apiVersion")
    kind = _renamed(kind.removesuffix("List"), envelope) if kind.endswith("List") else ""
    return f"{api_version}/{kind}" if kind in TYPED and not is_typed(kind, api_version) else kind


def is_list(obj: dict[Any, Any]) -> bool:
    """Whether it is a list of objects. Go writes an empty one's items as null, or omits them."""
    kind = text_at(obj, "kind")
    if "items" in obj:
        return kind.endswith("List") or (not kind and isinstance(obj["items"], list))
    return kind.endswith("List") and kind.removesuffix("List") in ("", *TYPED)


def is_watch_envelope(obj: dict[Any, Any]) -> bool:
    """Whether it is one line of a watch, with the object inside."""
    return "type" in obj and "kind" not in obj and isinstance(obj.get("object"), dict)


def text_at(obj: object, path: str) -> str:
    """Return the string at a dotted path, or ""."""
    value = value_at(obj, path)
    return value if isinstance(value, str) else ""


def list_at(obj: object, path: str) -> list[Any]:
    """Return the list at a dotted path, or an empty one."""
    found = value_at(obj, path)
    return found if isinstance(found, list) else []


def value_at(obj: object, path: str) -> object:
    """Return the value at a dotted path, or None."""
    for key in path.split("."):
        obj = obj.get(key) if isinstance(obj, dict) else None
    return obj


def _renamed(kind: str, obj: dict[Any, Any]) -> str:
    """Return the registry's name for a kind, which differs where two rows share the API's."""
    return _RENAMED.get((kind, group_of(text_at(obj, "apiVersion"))), kind)


def _kind_by_shape(obj: dict[Any, Any]) -> str:
    for kind, paths in _SHAPES:
        if all(value_at(obj, path) is not None for path in paths):
            return kind
    return ""
