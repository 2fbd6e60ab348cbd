"""The fields of Fleet's deployment options in each release, in the order that it hashes them."""

from collections.abc import Mapping
from enum import Enum, auto
from functools import cache
from typing import Any, TypeAlias

from unstall.fleet.upstream import gojson
from unstall.fleet.upstream.releases import FleetRelease
from unstall.model.errors import UnstallError

Unstructured = dict[str, Any]


class UnknownSpecError(UnstallError):
    """A spec is not as the release expects. The message has no value, which may be secret."""


class GoField(Enum):
    """A field whose type or `omitempty` behaviour a Python type cannot express."""

    TEXT_MAP = auto()
    KEPT_TEXT_MAP = auto()  # written even when empty
    VALUES = auto()  # any JSON object, written even when empty
    KEPT_TEXT = auto()  # written even when absent
    KEPT_FLAG = auto()  # written even when false


# A list holds the type of its items. A struct is written even when empty, and the rest are not.
GoType: TypeAlias = "type | GoField | list[GoType] | Mapping[str, GoType]"


def _fields(type_: GoType, names: str) -> dict[str, GoType]:
    return dict.fromkeys(names.split(), type_)


_SOURCE = {"name": GoField.KEPT_TEXT, **_fields(str, "namespace key")}
_PATCH: GoType = {
    **_fields(str, "kind apiVersion namespace name"),
    "operations": [_fields(str, "op path value")],
    "jsonPointers": [str],
}
_SELECTOR: GoType = {
    "matchLabels": GoField.TEXT_MAP,
    "matchExpressions": [{**_fields(GoField.KEPT_TEXT, "key operator"), "values": [str]}],
}


@cache
def options_type(release: FleetRelease) -> Mapping[str, GoType]:
    """Return the fields of the deployment options in a release."""
    since = release.since
    overlays: dict[str, GoType] = {"yaml": {"overlays": [str]}, "kustomize": {"dir": str}}
    labels = GoField.TEXT_MAP if since(11) else GoField.KEPT_TEXT_MAP
    # A field that is listed twice keeps its first place.
    return {
        **(overlays if since(13) else {}),
        **_fields(str, "defaultNamespace namespace"),
        "kustomize": overlays["kustomize"],
        "helm": _helm_type(release),
        "serviceAccount": str,
        **({"createNamespace": GoField.KEPT_FLAG} if since(16, 1) else {}),
        "forceSyncGeneration": int,
        "yaml": overlays["yaml"],
        "diff": {"comparePatches": [_PATCH]},
        **_fields(bool, "keepResources deleteNamespace"),
        "ignore": {"conditions": [GoField.KEPT_TEXT_MAP]},
        "correctDrift": _fields(bool, "enabled force keepFailHistory"),
        **_fields(labels, "namespaceLabels namespaceAnnotations"),
        "deleteCRDResources": bool,
        **({"downstreamResources": [_fields(str, "kind name")]} if since(14) else {}),
        **({"overwrites": [_fields(str, "name namespace kind")]} if since(15) else {}),
        **({"allowedTargetNamespaceSelector": _SELECTOR} if since(15) else {}),
    }


def dependencies_type(release: FleetRelease) -> Mapping[str, GoType]:
    """Return the type of `dependsOn` in a release."""
    states: dict[str, GoType] = {"acceptedStates": [str]} if release.since(15) else {}
    return {"dependsOn": [{"name": str, "selector": _SELECTOR, **states}]}


def _helm_type(release: FleetRelease) -> GoType:
    files: dict[str, GoType] = {"valuesFiles": [str]}
    return {
        **(files if release.since(13) else {}),
        **_fields(str, "chart repo releaseName version"),
        "timeoutSeconds": int,
        "values": GoField.VALUES,
        **({"templateValues": GoField.TEXT_MAP} if release.since(12) else {}),
        "valuesFrom": [{"configMapKeyRef": _SOURCE, "secretKeyRef": _SOURCE}],
        **_fields(bool, "force takeOwnership"),
        "maxHistory": int,
        **files,
        **_fields(bool, "waitForJobs atomic disablePreProcess disableDNS"),
        **_fields(bool, "skipSchemaValidation disableDependencyUpdate"),
    }


def normalize(value: object, shape: Mapping[str, GoType], path: str = "") -> Unstructured:
    """Return the value as Go would write it back: in order, and without zero values.

    Raises UnknownSpecError for an unknown field or a wrong type.
    """
    if not isinstance(value, Mapping):
        raise UnknownSpecError(f"{path or 'it'} is not an object")
    prefix = f"{path}." if path else ""
    if unknown := value.keys() - shape.keys():
        raise UnknownSpecError(f"{prefix}{min(map(str, unknown))} is not a field of this release")
    fields = {}
    for name, inner in shape.items():
        given = "" if value.get(name) is None and inner is GoField.KEPT_TEXT else value.get(name)
        if given is None:
            continue
        read = _normalize_value(given, inner, prefix + name)
        if read or not (isinstance(inner, type | list) or inner is GoField.TEXT_MAP):
            fields[name] = read
    return fields


def _normalize_value(value: object, shape: GoType, path: str) -> object:
    match shape, value:
        case Mapping() as struct, _:
            return normalize(value, struct, path)
        case [item_shape], list():
            return [_normalize_value(item, item_shape, path) for item in value]
        case GoField.VALUES, dict():
            return gojson.as_map(value)
        case GoField.TEXT_MAP | GoField.KEPT_TEXT_MAP, dict():
            return {key: _normalize_value(value[key], str, path) for key in sorted(value)}
        case (GoField.KEPT_TEXT, str()) | (GoField.KEPT_FLAG, bool()):
            return value
        case _ if type(value) is shape:
            return value
    raise UnknownSpecError(f"{path} has an unfamiliar type")
