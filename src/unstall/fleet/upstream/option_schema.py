"""The fields of Fleet's deployment options in each release, in the order that it hashes them."""

from collections.abc import Mapping
from enum import Enum, auto
from functools import cache
from typing import Any, TypeAlias

from unstall.fleet.upstream import gojson
from unstall.fleet.upstream.releases import FleetRelease
from unstall.model.errors import UnstallError

Fields = dict[str, Any]


class UnfamiliarError(UnstallError):
    """It names the field alone, since a value may be secret."""


class Leaf(Enum):
    TEXT_MAP = auto()
    KEPT_TEXT_MAP = auto()  # written even when empty
    VALUES = auto()  # any JSON object, written even when empty
    KEPT_TEXT = auto()  # written even when absent
    KEPT_FLAG = auto()  # written even when false


# A list holds the shape of its items. A struct is written even when empty, and the rest are not.
Shape: TypeAlias = "type | Leaf | list[Shape] | Mapping[str, Shape]"


def _each(type_: Shape, names: str) -> dict[str, Shape]:
    return dict.fromkeys(names.split(), type_)


_SOURCE = {"name": Leaf.KEPT_TEXT, **_each(str, "namespace key")}
_PATCH: Shape = {
    **_each(str, "kind apiVersion namespace name"),
    "operations": [_each(str, "op path value")],
    "jsonPointers": [str],
}
_SELECTOR: Shape = {
    "matchLabels": Leaf.TEXT_MAP,
    "matchExpressions": [{**_each(Leaf.KEPT_TEXT, "key operator"), "values": [str]}],
}


@cache
def of_options(release: FleetRelease) -> Mapping[str, Shape]:
    since = release.since
    overlays: dict[str, Shape] = {"yaml": {"overlays": [str]}, "kustomize": {"dir": str}}
    labels = Leaf.TEXT_MAP if since(11) else Leaf.KEPT_TEXT_MAP
    # A field that is listed twice keeps its first place.
    return {
        **(overlays if since(13) else {}),
        **_each(str, "defaultNamespace namespace"),
        "kustomize": overlays["kustomize"],
        "helm": _of_helm(release),
        "serviceAccount": str,
        **({"createNamespace": Leaf.KEPT_FLAG} if since(16, 1) else {}),
        "forceSyncGeneration": int,
        "yaml": overlays["yaml"],
        "diff": {"comparePatches": [_PATCH]},
        **_each(bool, "keepResources deleteNamespace"),
        "ignore": {"conditions": [Leaf.KEPT_TEXT_MAP]},
        "correctDrift": _each(bool, "enabled force keepFailHistory"),
        **_each(labels, "namespaceLabels namespaceAnnotations"),
        "deleteCRDResources": bool,
        **({"downstreamResources": [_each(str, "kind name")]} if since(14) else {}),
        **({"overwrites": [_each(str, "name namespace kind")]} if since(15) else {}),
        **({"allowedTargetNamespaceSelector": _SELECTOR} if since(15) else {}),
    }


def of_dependencies(release: FleetRelease) -> Mapping[str, Shape]:
    states: dict[str, Shape] = {"acceptedStates": [str]} if release.since(15) else {}
    return {"dependsOn": [{"name": str, "selector": _SELECTOR, **states}]}


def _of_helm(release: FleetRelease) -> Shape:
    files: dict[str, Shape] = {"valuesFiles": [str]}
    return {
        **(files if release.since(13) else {}),
        **_each(str, "chart repo releaseName version"),
        "timeoutSeconds": int,
        "values": Leaf.VALUES,
        **({"templateValues": Leaf.TEXT_MAP} if release.since(12) else {}),
        "valuesFrom": [{"configMapKeyRef": _SOURCE, "secretKeyRef": _SOURCE}],
        **_each(bool, "force takeOwnership"),
        "maxHistory": int,
        **files,
        **_each(bool, "waitForJobs atomic disablePreProcess disableDNS"),
        **_each(bool, "skipSchemaValidation disableDependencyUpdate"),
    }


def tidy(value: object, shape: Mapping[str, Shape], path: str = "") -> Fields:
    """As Go would write it back: in order, and without zero values. Raises UnfamiliarError."""
    if not isinstance(value, Mapping):
        raise UnfamiliarError(f"{path or 'it'} is not an object")
    prefix = f"{path}." if path else ""
    if unknown := value.keys() - shape.keys():
        raise UnfamiliarError(f"{prefix}{min(map(str, unknown))} is not a field of this release")
    fields = {}
    for name, inner in shape.items():
        given = "" if value.get(name) is None and inner is Leaf.KEPT_TEXT else value.get(name)
        if given is None:
            continue
        read = _read(given, inner, prefix + name)
        if read or not (isinstance(inner, type | list) or inner is Leaf.TEXT_MAP):
            fields[name] = read
    return fields


def _read(value: object, shape: Shape, path: str) -> object:
    match shape, value:
        case Mapping() as struct, _:
            return tidy(value, struct, path)
        case [item_shape], list():
            return [_read(item, item_shape, path) for item in value]
        case Leaf.VALUES, dict():
            return gojson.as_map(value)
        case Leaf.TEXT_MAP | Leaf.KEPT_TEXT_MAP, dict():
            return {key: _read(value[key], str, path) for key in sorted(value)}
        case (Leaf.KEPT_TEXT, str()) | (Leaf.KEPT_FLAG, bool()):
            return value
        case _ if type(value) is shape:
            return value
    raise UnfamiliarError(f"{path} has an unfamiliar type")
