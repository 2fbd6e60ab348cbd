"""Finds the hosts and ports that an error, a command or a container's variables name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import msgspec

from unstall.model.masking.allowed import show_value
from unstall.model.masking.spans import MASK

_LONGEST = 8192
_HOST = r"(?P<host>[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?)\.?(?![\w-]|\.\w)"
_PORT = r"(?P<port>\d{2,5})(?!\w|[.:]\d)"
_START = r"(?<![\w.@/$-])"
_URL = rf"\w://(?:[^\s/@]{{0,256}}+@)?{_HOST}(?![^\s/]{{0,256}}@)(?::{_PORT})?"
_IN_CLUSTER = rf"{_START}(?=[a-z0-9.-]{{3,130}}\.svc\b){_HOST}(?::{_PORT})?"
_KEYWORDS = rf"\b(?:host|server)=['\"]?{_HOST}(?:['\"]?[,; ]{{1,2}}port=['\"]?{_PORT})?"
# This is also the shape of a login, and of an image with its tag.
_PAIR = (
    rf"(?<![\w./$:-])(?![\w.-]{{1,80}}\.(?:go|py|js|ts|rb|rs|java|c|cc|php):){_HOST}:{_PORT}(?!@)"
)
_OPTIONS = r"(?:\s++(?:-[wWcipt] ?\d++|--?[a-z][\w=-]*+|\+\w++))*+"
_IN_COMMAND = (
    rf"\b(?:nc|ncat|netcat|telnet){_OPTIONS}\s++['\"]?{_HOST}['\"]?\s++['\"]?{_PORT}",
    rf"\b(?:nslookup|dig|ping|getent a?hosts){_OPTIONS}\s++['\"]?{_HOST}",
    rf"\b(?:pg_isready|psql|mysql\w*+|mariadb[\w-]*+|redis-cli|mongo\w*+)\b[^;&|\n]{{0,120}}?"
    rf" (?:-h ?|--host[= ])['\"]?{_HOST}(?:['\"]? (?:-[pP] ?|--port[= ])['\"]?{_PORT})?",
    rf"(?:wait|curl|wget)[\w.-]{{0,20}}{_OPTIONS}\s++(?<!-u )(?<!-user )['\"]?{_HOST}:{_PORT}",
    rf"/dev/tcp/{_HOST}/{_PORT}",
)
_NAMES_HOST = (
    r"(?i)(?:host(?:name)?|addr(?:ess)?|server|service|endpoint|upstream|backend|broker)s?$"
)
# Variables that name the pod itself, its callers, or what it does well without.
_NOT_NEEDED = (
    r"(?i)no_?proxy|advertis|public|external|allow|cors|origin|issuer|audience|listen|bind|redirect"
    r"|callback|(?<![a-z])(?:sans?|otel|otlp|apm|dd)(?![a-z])|jaeger|zipkin|statsd|trac(?:e|ing)|sentry"
    r"|telemetry|optional|fallback"
)
_MAY_BE_ADDRESS = re.compile(r"[:=]|\.svc")
_REFERENCE = r"\$(?:\((\w++)\)|\{(\w++)(?::?-([^}]*+))?\}|(\w++))"


class Address(NamedTuple):
    """A host, by name or IP address, and a port on it."""

    host: str
    port: int = 0  # 0 if none is given

    def __str__(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host


@lru_cache(maxsize=1024)
def in_text(text: str) -> Sequence[Address]:
    """Return what plainly is an address: a URL's host, a host with a port, or a name in `.svc`."""
    return _find((_URL, _IN_CLUSTER, _KEYWORDS, _PAIR), text)


def in_command(command: str, variables: Mapping[str, str]) -> list[Address]:
    """Return the addresses in a command or a script, and those that it hands to a network tool."""
    text = _expand(command[:_LONGEST], variables)
    return _find((*_IN_COMMAND, _URL, _IN_CLUSTER, _KEYWORDS), text)


class _FieldSource(msgspec.Struct, rename="camel"):
    field_ref: dict[str, str] = {}


class _Variable(msgspec.Struct, rename="camel"):
    name: str = ""
    value: str | int | float | bool | None = None
    value_from: _FieldSource | None = None


def values_in(raw_env: bytes, namespace: str) -> Mapping[str, str]:
    """Return a container's literal variables, with their references filled in.

    The values are not masked. They are only for finding addresses in, and never for showing.
    """
    values: dict[str, str] = {}
    with suppress(msgspec.DecodeError):
        for each in msgspec.json.decode(raw_env, type=list[_Variable]):
            source = each.value_from.field_ref if each.value_from else {}
            if source.get("fieldPath") == "metadata.namespace":
                values[each.name] = namespace
            elif each.value:
                values[each.name] = _expand(str(each.value)[:_LONGEST], values)[:_LONGEST]
    return values


@lru_cache(maxsize=4096)
def in_variables(raw_env: bytes, namespace: str) -> Sequence[tuple[str, Address]]:
    """Return each address that a program would connect to, after the name of its variable."""
    return tuple(_in_values(values_in(raw_env, namespace)))


def _in_values(values: Mapping[str, str]) -> Iterator[tuple[str, Address]]:
    for name, value in values.items():
        stem = _stem_of_host(name)
        if (stem is None and not _MAY_BE_ADDRESS.search(value)) or re.search(_NOT_NEEDED, name):
            continue
        # A value that may not be shown is searched only for what cannot be a credential.
        is_shown = "://" not in value and show_value(name, value) != MASK
        found = in_text(value) if is_shown else _find((_URL, _KEYWORDS), value)
        if (
            (is_shown or name.endswith("HOST"))
            and stem is not None
            and not found
            and re.fullmatch(_HOST, value)
        ):
            found = [Address(value)]
        port = values.get(f"{stem}PORT", "") if stem else ""
        beside = int(port) if port and re.fullmatch(_PORT, port) else 0
        yield from ((name, Address(each.host, each.port or beside)) for each in found)


@lru_cache(maxsize=1024)
def _stem_of_host(name: str) -> str | None:
    """Return "DB_" for DB_HOST, or None for a variable that is not named as a host."""
    found = re.search(_NAMES_HOST, name)
    return name[: found.start()] if found else None


def _find(patterns: tuple[str, ...], text: str) -> list[Address]:
    found: dict[Address, None] = {}
    for pattern in patterns:
        for match in re.finditer(pattern, text[:_LONGEST], re.IGNORECASE):
            host, port = match["host"].lower(), int(match.groupdict().get("port") or 0)
            if not host.isdigit() and (port or all(host != each.host for each in found)):
                found[Address(host, port)] = None
    return list(found)


def _expand(text: str, variables: Mapping[str, str]) -> str:
    """Fill in references to variables. An unknown one spoils the name that it is part of."""

    def value(found: re.Match[str]) -> str:
        return variables.get(found[1] or found[2] or found[4]) or found[3] or "_"

    return re.sub(_REFERENCE, value, text) if "$" in text else text
