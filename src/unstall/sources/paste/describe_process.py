"""Reads a container's command, variables and mounts from its describe, into the API's JSON."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from unstall.model.container import ExecAction
from unstall.model.masking.spans import MASK
from unstall.sources.paste.describe_fields import DescribeField, FieldIndex

_ENV = ("Environment", "Environment Variables")
_ENV_FROM = "Environment Variables from"
_MOUNTS = ("Mounts", "Volume Mounts")
KEYS = frozenset(("Command", "Args", _ENV_FROM, *_ENV, *_MOUNTS))

_VARIABLE = r"([A-Za-z_][\w.-]{0,127}+):(?:\s++(.*))?"
_KEY_REF = (
    r"<set to the key '([^']*+)' (in secret|of config map) '([^']*+)'>(?:\s++Optional: (\w++))?"
)
_FIELD_REF = r"(?:\S++ )?\(v1:[^)\s]++\)|.* \((?:limits|requests)\.[\w-]++\)"
_SOURCE = r"(\S++)\s++(Secret|ConfigMap)(?: with prefix '([^']*+)')?\s++Optional: (\w++)"
_SHELL = r"(?:^|/)(?:ba|da|a|z|k)?sh$"
_MOUNT = r"(/\S*+) from (\S++) \((r[ow])(?:,path=\"([^\"]*+)\")?.*"


def raw_fields(fields: FieldIndex) -> dict[str, Any]:
    """Return the `raw_` fields of the container that these fields describe."""
    command, args = fields.field("Command").items, fields.field("Args").items
    parts = {
        "raw_command": _with_script_whole(command),
        "raw_args": _with_script_whole([*command, *args])[len(command) :] or args,
        "raw_env": list(_variables(fields.field(*_ENV))),
        "raw_env_from": [
            {"prefix": prefix or "", _ref(kind, "Ref"): {"name": name, "optional": optional}}
            for name, kind, prefix, optional in _rows(_SOURCE, fields.field(_ENV_FROM))
        ],
        "raw_volume_mounts": [
            {"name": name, "mountPath": path, "readOnly": mode == "ro", "subPath": sub_path}
            for path, name, mode, sub_path in _rows(_MOUNT, fields.field(*_MOUNTS))
        ],
    }
    return {name: msgspec.Raw(msgspec.json.encode(part)) for name, part in parts.items() if part}


def exec_action(text: str) -> ExecAction:
    """Return what a probe runs, given as `[sh -c true] delay=0s`."""
    command = text.removeprefix("[").rpartition("] delay=")[0]
    words = _with_script_whole(command.split(" "), " ")
    return ExecAction(msgspec.Raw(msgspec.json.encode(words))) if command else ExecAction()


def _with_script_whole(words: list[str], between: str = "\n") -> list[str]:
    """Join what follows a shell's `-c`. kubectl prints a script as it does so many arguments."""
    for index, word in enumerate(words[1:-1], 1):
        if re.fullmatch(r"-[a-z]{0,4}c[a-z]{0,4}", word) and re.search(_SHELL, words[0]):
            return [*words[: index + 1], between.join(words[index + 1 :])]
    return words


def _rows(pattern: str, field: DescribeField) -> list[tuple[Any, ...]]:
    return [row.groups() for line in field.items if (row := re.fullmatch(pattern, line))]


def _ref(kind: str, suffix: str) -> str:
    return ("secret" if "secret" in kind.lower() else "configMap") + suffix


def _variables(field: DescribeField) -> Iterator[dict[str, Any]]:
    """Yield each variable. A value that goes on below its line is withheld whole."""
    nested = len(field.depths) == len(field.body)
    depths = field.depths if nested else [0] * len(field.body)
    rows = [
        re.fullmatch(_VARIABLE, line) if depth <= depths[0] else None
        for line, depth in zip(field.body, depths, strict=True)
    ]
    for index, row in enumerate(rows):
        if row:
            is_whole = all(rows[index + 1 : index + 2])
            yield {"name": row[1], **_value(row[2] or "", is_whole)}


def _value(text: str, is_whole: bool) -> dict[str, Any]:
    if found := re.match(_KEY_REF, text):
        key, kind, name, optional = found.groups()
        return {
            "valueFrom": {_ref(kind, "KeyRef"): {"name": name, "key": key, "optional": optional}}
        }
    if re.fullmatch(_FIELD_REF, text):
        path = re.search(r"\(v1:(.*)\)$", text)
        return {"valueFrom": {"fieldRef": {"fieldPath": path[1]}} if path else {}}
    return {"value": text if is_whole else MASK}
