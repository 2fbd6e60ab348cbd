"""Recognises manifests whose pods no check can count. `operators.yaml` lists the known kinds."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from unstall.sources import kinds
from unstall.sources.parse import safe_yaml

INSTALLS = "what it installs is not here; render that, and give it to -f in its place"
MAKES_PODS = (
    "its controller's pods cannot be foreseen; check the other manifests without it, "
    "and the cluster once it is applied"
)
_NOT_FOR_PODS = ("apiVersion", "kind", "metadata", "status", "data", "stringData")


def why_unjudged(kind: str, obj: dict[str, Any]) -> str:
    """Return why an object of a kind that no check reads may lead to pods, or ""."""
    group = kinds.text_at(obj, "apiVersion").rpartition("/")[0]
    if _is_listed("installs", group, kind):
        return INSTALLS
    if _is_listed("pods", group, kind):
        return MAKES_PODS
    if _is_listed("none", group, kind) or (group, kind) == ("", "PodTemplate"):
        return ""
    if holds_containers({key: obj[key] for key in obj if key not in _NOT_FOR_PODS}):
        return MAKES_PODS
    is_custom = "." in group and not group.endswith(".k8s.io")
    fields = list(_fields(obj.get("spec"))) if is_custom else []
    if any(key == "chart" and value for key, value in fields):
        return INSTALLS
    # Operator SDK's name for replicas. Deeper down, it is mostly a volume's.
    has_size = is_custom and _is_count(kinds.value_at(obj, "spec.size"))
    return MAKES_PODS if has_size or any(_describes_pods(*field) for field in fields) else ""


def names_charts(document: dict[str, Any]) -> bool:
    """Whether it is a Chart.yaml, a helmfile or a fleet.yaml that installs other charts."""
    wanted = (("dependencies", "repository"), ("releases", "chart"))
    return bool(kinds.text_at(document, "helm.chart")) or any(
        kinds.text_at(entry, field)
        for key, field in wanted
        for entry in kinds.list_at(document, key)
    )


def holds_containers(value: object) -> bool:
    """Whether a pod's spec lies anywhere within."""
    return any(
        key == "containers" and isinstance(inner, list) and any(isinstance(c, dict) for c in inner)
        for key, inner in _fields(value)
    )


def _describes_pods(key: str, value: object) -> bool:
    if key in ("replicas", "replicaCount", "instances"):
        return _is_count(value)
    if key == "resources":
        amounts = (f"{a}.{b}" for a in ("requests", "limits") for b in ("cpu", "memory"))
        return any(kinds.value_at(value, path) for path in amounts)
    return key in ("image", "imagePullPolicy", "podTemplate", "podSpec") and bool(value)


def _is_count(value: object) -> bool:
    return type(value) is int and value > 0


def _fields(top: object) -> Iterator[tuple[str, object]]:
    """Yield each key with its value, at any depth."""
    pending, seen = [top], set()
    while pending:
        value = pending.pop()
        if not isinstance(value, dict | list) or id(value) in seen:  # aliases share a value
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            yield from value.items()
        pending += value.values() if isinstance(value, dict) else value


def _is_listed(section: str, group: str, kind: str) -> bool:
    labels, listed = group.split("."), _table()[section]
    domains = (".".join(labels[start:]) for start in range(len(labels)))
    return any(each in (kind, "*") for domain in domains for each in listed.get(domain, ()))


@cache
def _table() -> Mapping[str, Mapping[str, list[str]]]:
    text = Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8")
    table: Mapping[str, Mapping[str, list[str]]] = safe_yaml.parse(text)
    return table
