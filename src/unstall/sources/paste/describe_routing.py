"""Reads the rules of an Ingress and of a NetworkPolicy from their descriptions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from unstall.sources.paste import values
from unstall.sources.paste.names import NAME
from unstall.sources.paste.values import Json

_BACKEND = rf"(?<!\S)(?P<service>{NAME}):(?P<port>[\w-]{{1,63}}+) \((?P<remark>.*)\)$"
# Before 1.24, kubectl printed this for an Ingress with no default back end.
_NO_DEFAULT = "default-http-backend"
_SELECTORS = {"PodSelector": "podSelector", "NamespaceSelector": "namespaceSelector"}


class ShownBackend(NamedTuple):
    """A back end of an Ingress, with what kubectl found when it looked that up."""

    service: str
    port: int | str | None
    remark: str  # its ready endpoints, or an error


def backends(text: str) -> Iterator[ShownBackend]:
    """Yield each back end in an Ingress's description."""
    head, _, rules = text.partition("\nRules:")
    default = re.findall(r"(?m)^Default backend:.*", head)
    for line in (*default, *rules.partition("\nAnnotations:")[0].splitlines()):
        if (found := re.search(_BACKEND, line)) and found["service"] != _NO_DEFAULT:
            yield ShownBackend(found[1], values.number_or_name(found[2]), found[3])


def ingress_spec(text: str) -> Json:
    """Return an Ingress's default back end, certificates and rules."""
    head, _, table = text.partition("\nRules:")
    rules: list[Json] = []
    for line in table.partition("\nAnnotations:")[0].splitlines():
        found = re.search(_BACKEND, line)
        cells = line[: found.start() if found else None].split()
        if not found and len(cells) == 1:
            rules.append(
                {"host": cells[0].removeprefix("*" * (cells == ["*"])), "http": {"paths": []}}
            )
        elif found and rules:
            rules[-1]["http"]["paths"].append({"path": "".join(cells), "backend": _backend(found)})
    default = re.search(rf"(?m)^Default backend:\s++{_BACKEND}", head)
    certificates = re.findall(rf"(?m)^\s*+({NAME}) terminates", head)
    return {
        "defaultBackend": _backend(default) if default and default[1] != _NO_DEFAULT else None,
        "tls": [{"secretName": name} for name in certificates],
        "rules": rules,
    }


def _backend(found: re.Match[str]) -> Json:
    port = values.number_or_name(found["port"])
    key = "number" if isinstance(port, int) else "name"
    return {"service": {"name": found["service"], "port": {key: port}}}


def policy_spec(text: str) -> Json:
    """Return a NetworkPolicy's spec. One that is cut short has no types, and so denies nothing."""
    spec: Json = {}
    rules: list[Json] = []
    peer = spec
    for line in text.partition("\nSpec:")[2].splitlines():
        key, _, value = (part.strip() for part in line.partition(":"))
        if way := re.fullmatch(r"Allowing (ingress|egress) traffic", key):
            spec[way[1]] = rules = [{}]
        elif key.startswith("<none>"):
            rules.clear()
        elif key == "Policy Types":
            spec["policyTypes"] = values.items(value)
        elif key in _SELECTORS:
            peer[_SELECTORS[key]] = values.selector(value)
        elif key == "CIDR":
            peer["ipBlock"] = {"cidr": value}
        elif key == "Except":
            peer.get("ipBlock", {})["except"] = values.items(value)
        elif not rules or value.startswith("<any>"):
            continue
        elif key.startswith("---"):
            rules.append({})
        elif key.startswith("To Port"):
            rules[-1].setdefault("ports", []).append(_policy_port(value, "Range" in key))
        elif key in ("From", "To"):
            rules[-1].setdefault(key.lower(), []).append(peer := {})
    return spec


def _policy_port(value: str, is_range: bool) -> Json:
    port, _, protocol = value.partition("/")
    port, _, end = port.partition("-") if is_range else (port, "", "")
    return {"port": values.number_or_name(port), "endPort": end or None, "protocol": protocol}
