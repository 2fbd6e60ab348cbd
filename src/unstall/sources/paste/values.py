"""Turns values that kubectl prints alike in tables and descriptions into the API's JSON."""

import re
from typing import Any

import msgspec
from msgspec.structs import replace

from unstall.model.errors import UsageError
from unstall.model.meta import LabelSelector, ObjectMeta, Origin, Resource
from unstall.sources import decode
from unstall.systems import selectors

Json = dict[str, Any]

NOTHING = ("", "<none>", "<unset>", "<nil>", "<pending>", "N/A")
MORE = r"(?: \+ \d++ more\.\.\.)?"  # ends a list that kubectl has cut short


def record(kind: str, meta: ObjectMeta | None, origin: Origin, fields: Json) -> Resource | None:
    """Return the record for these fields, or None if one has the wrong type."""
    try:
        found = decode.to_record(kind, fields, origin=origin)
    except msgspec.ValidationError:
        return None
    assert isinstance(found, Resource)
    return replace(found, metadata=meta or found.metadata)


def text(value: str) -> str | None:
    """Return a value, or None for `<none>` and the like."""
    return None if value in NOTHING else value


def number_or_name(value: str) -> int | str | None:
    """Return a port or a budget, which is either a number or a text."""
    return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else text(value)


def items(value: str) -> list[str]:
    """Return the entries of a list with commas, without remarks such as `+ 2 more...`."""
    entries = (entry.strip().partition(" ")[0] for entry in value.split(","))
    return [entry for entry in entries if entry not in NOTHING]


def labels(value: str) -> dict[str, str]:
    """Return `a=1,b=2` as a mapping, which is empty for any other text."""
    pairs = [pair.partition("=") for pair in value.split(",")]
    return {key: each for key, _, each in pairs} if all(sign for _, sign, _ in pairs) else {}


def selector(value: str) -> Json | None:
    """Return a label selector. `<none>` selects everything, and None is for any other text."""
    try:
        terms = [] if value.startswith("<none>") else selectors.parse(value or "?")
    except UsageError:
        return None
    plain = {t.key: t.values[0] for t in terms if t.operator == "In" and len(t.values) == 1}
    others = (
        {"key": each.key, "operator": each.operator, "values": [*filter(None, each.values)]}
        for each in terms
        if each.operator != "In" or len(each.values) > 1
    )
    return {"matchLabels": plain, "matchExpressions": [*others]}


def label_selector(value: str) -> LabelSelector | None:
    """Return that selector as a record."""
    fields = selector(value)
    return None if fields is None else msgspec.convert(fields, LabelSelector)


def hosts(value: str) -> list[str]:
    """Return the addresses in a list of endpoints, each once and without its port."""
    bare = (re.sub(r"^\[(.*)\]:\d++$|^([^:]++):\d++$", r"\1\2", each) for each in items(value))
    return list(dict.fromkeys(bare))


def load_balancer(value: str) -> Json:
    """Return the status of a Service or an Ingress that has these addresses."""
    found = ({"ip" if re.fullmatch(r"[\d.]++|.*:.*", a) else "hostname": a} for a in items(value))
    return {"loadBalancer": {"ingress": [*found]}}


def scale_target(value: str) -> Json:
    """Return an autoscaler's target, given as `Deployment/web`."""
    kind, _, name = value.partition("/")
    return {"kind": kind, "name": name}


def quota(rows: list[tuple[str, str, str]]) -> Json:
    """Return a ResourceQuota's fields, given each resource with its use and its limit."""
    hard = {name: limit for name, _, limit in rows}
    return {"status": {"hard": hard, "used": {r[0]: r[1] for r in rows}}}
