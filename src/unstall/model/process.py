"""How a container's process is set up: its variables, arguments, mounts and privileges.

Few runs look at these, and variables and arguments hold secrets. So a `Container` keeps them as
undecoded JSON, and this module makes records of that on demand, with only the values that may be
shown. A part of the wrong type is left out, since people cut such parts short in what they paste.
"""

from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeVar

import msgspec
from msgspec.structs import force_setattr

from unstall.model.masking import mask_fields
from unstall.model.meta import Record

T = TypeVar("T")


class KeyRef(Record):
    """A Secret or a ConfigMap, with one of its keys unless all of them are meant."""

    name: str = ""
    key: str = ""
    optional: bool = False

    def __post_init__(self) -> None:
        mask_fields(self, "name", "key")


class EnvSource(Record):
    """A variable's `valueFrom`. Both fields are None for a source of another kind."""

    secret_key_ref: KeyRef | None = None
    config_map_key_ref: KeyRef | None = None


class EnvVar(Record):
    """An entry of `env`. Its value is `***` unless it is plainly harmless."""

    name: str = ""
    value: str = ""
    value_from: EnvSource | None = None

    def __post_init__(self) -> None:
        from unstall.model.masking.allowed import show_value

        force_setattr(self, "value", show_value(self.name, self.value))
        mask_fields(self, "name")


class EnvFrom(Record):
    prefix: str = ""
    secret_ref: KeyRef | None = None
    config_map_ref: KeyRef | None = None

    def __post_init__(self) -> None:
        mask_fields(self, "prefix")


class VolumeMount(Record):
    name: str = ""
    mount_path: str = ""
    read_only: bool = False
    sub_path: str = ""

    def __post_init__(self) -> None:
        mask_fields(self, "name", "mount_path", "sub_path")


class Capabilities(Record):
    drop: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        mask_fields(self, "drop")


class ContainerSecurityContext(Record):
    run_as_user: int | None = None
    run_as_non_root: bool | None = None
    read_only_root_filesystem: bool | None = None
    allow_privilege_escalation: bool | None = None
    capabilities: Capabilities = Capabilities()


def compact(raw: msgspec.Raw | bytes) -> msgspec.Raw:
    """Return a copy without white space. A decoder's `Raw` would keep its whole input alive."""
    # `format` leaves its result in a buffer as large as its input.
    return msgspec.Raw(bytes(memoryview(msgspec.json.format(raw, indent=-1))))


def entries(raw: msgspec.Raw, type_: type[T]) -> tuple[T, ...]:
    """Return the records in a JSON array, or the one record in a JSON object."""
    return _entries(bytes(raw), type_) if raw else ()  # type: ignore[arg-type]


@lru_cache(maxsize=256)
def _entries(text: bytes, type_: Any) -> tuple[Any, ...]:
    found = []
    parsed = parse(text)
    for entry in parsed if isinstance(parsed, list) else [parsed]:
        with suppress(msgspec.ValidationError):
            found.append(msgspec.convert(entry, type_, strict=False))
    return tuple(found)


def parse(text: bytes | msgspec.Raw) -> Any:
    """Return undecoded JSON as plain values, with every scalar as text and without nulls."""
    try:
        return _as_text(msgspec.json.decode(text))
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None


def as_script(*raws: msgspec.Raw) -> str:
    """Return undecoded commands and arguments as one text. It is not masked, so never show it."""
    parsed = (parse(raw) for raw in raws if raw)
    return " ".join(str(word) for words in parsed if isinstance(words, list) for word in words)


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_text(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_as_text(each) for each in value if each is not None]
    return value if value is None or isinstance(value, str) else str(value).lower()


@lru_cache(maxsize=256)
def secret_values(env: bytes, command_line: bytes) -> tuple[str, ...]:
    """Return the literal values in undecoded variables and arguments that may be credentials.

    They are only for finding, so as to mask them where a program repeats them.
    """
    from unstall.model.masking.allowed import may_be_secret

    variables, words = (
        each if isinstance(each := parse(raw), list) else [] for raw in (env, command_line)
    )
    pairs = [(v.get("name"), v.get("value")) for v in variables if isinstance(v, dict)]
    for before, word in pairwise(["", *map(str, words)]):
        flag, equals, value = word.partition("=")
        pairs.append((flag, value) if equals and flag.startswith("-") else (before, word))
    named = ((str(name), value) for name, value in pairs if isinstance(value, str))
    return tuple(secret for name, value in named for secret in may_be_secret(name, value))
