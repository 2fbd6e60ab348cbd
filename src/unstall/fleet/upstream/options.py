"""The options with which a Bundle is deployed to one cluster: its own, under its targets'."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from unstall.fleet.upstream import option_schema
from unstall.fleet.upstream.option_schema import Fields
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.targeting import Labels

# A target's value wins where it has one. For a flag that means "or". Fleet merges no other field.
_REPLACED = ("defaultNamespace", "namespace", "serviceAccount", "keepResources", "correctDrift")
_REPLACED_IN_HELM = (
    *("repo", "chart", "version", "releaseName"),
    *("force", "atomic", "takeOwnership", "disablePreProcess", "waitForJobs", "disableDNS"),
)


def for_cluster(
    spec: Fields, applied: Sequence[int], labels: Labels, release: FleetRelease
) -> Fields:
    """From a Bundle's whole `spec` and a `Match`'s targets. Helm values are not rendered.

    Raises UnfamiliarError.
    """
    layers = (among(spec["targets"][at], release) for at in applied)
    custom = reduce(lambda under, over: _merged(under, over, release), layers)
    options = _merged(among(spec, release), custom, release)
    if template_labels(labels):  # preparing the values leaves its mark even where there are none
        options["helm"] = {"values": {}} | options["helm"] if "helm" in options else {}
    return tidy(options, release)


def among(fields: Fields, release: FleetRelease) -> Fields:
    """The options that stand beside the other fields of a Bundle or a target."""
    shape = option_schema.of_options(release)
    return option_schema.tidy({name: fields[name] for name in fields.keys() & shape.keys()}, shape)


def tidy(options: Fields, release: FleetRelease) -> Fields:
    always: Fields = {} if release.since(13) else {"ignore": {}}
    return option_schema.tidy(always | options, option_schema.of_options(release))


def exported(labels: Labels, *kept: str) -> dict[str, str]:
    """Without Rancher's and kubectl's own, but for those with a `kept` prefix."""
    return {
        key: value
        for key, value in labels.items()
        if key.startswith(kept)
        or not (key.startswith("kubectl.kubernetes.io/") or "cattle.io/" in key)
    }


def template_labels(labels: Labels) -> dict[str, str]:
    """Those of a cluster that Helm values can read. With none, Fleet renders nothing at all."""
    return exported(labels, "fleet.cattle.io/", "management.cattle.io/")


def _merged(base: Fields, custom: Fields, release: FleetRelease) -> Fields:
    merged = base | {name: custom[name] for name in _REPLACED if name in custom}
    if custom.get("forceSyncGeneration", 0) > 0:
        merged["forceSyncGeneration"] = custom["forceSyncGeneration"]
    if "helm" in custom:
        merged["helm"] = _merged_helm(base.get("helm", {}), custom["helm"], release)
    if "kustomize" in custom:
        merged["kustomize"] = base.get("kustomize", {}) | custom["kustomize"]
    if "yaml" in custom:
        merged["yaml"] = _joined(base.get("yaml", {}), custom["yaml"], "overlays", None)
    deduplicates = release.since(16)
    if "diff" in custom:
        key = _patch_key if deduplicates else None
        merged["diff"] = _joined(base.get("diff", {}), custom["diff"], "comparePatches", key)
    if deduplicates:
        merged |= _joined(base, custom, "downstreamResources", _resource_key)
    return merged


def _merged_helm(base: Fields, custom: Fields, release: FleetRelease) -> Fields:
    merged = base | {name: custom[name] for name in _REPLACED_IN_HELM if name in custom}
    if custom.get("timeoutSeconds"):  # a layer that has reset it passes on nothing
        merged["timeoutSeconds"] = max(custom["timeoutSeconds"], 0)
    for name in ("values", "templateValues"):
        if name in custom:
            merged[name] = _deep(base.get(name), custom[name])
    return merged | _joined(base, custom, "valuesFrom", _source_key if release.since(16) else None)


def _deep(base: Any, custom: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(custom, Mapping)):
        return custom
    return {**base, **{key: _deep(base.get(key), value) for key, value in custom.items()}}


def _joined(base: Fields, custom: Fields, name: str, key: Callable[[Fields], str] | None) -> Fields:
    """With a `key`, a target's first entry of that key replaces the Bundle's last."""
    entries = list(base.get(name, ()))
    places = {key(entry): at for at, entry in enumerate(entries)} if key else {}
    seen: set[str] = set()
    for entry in custom.get(name, ()):
        identity = key(entry) if key else ""
        if not identity or identity not in {*seen, *places}:
            entries.append(entry)
        elif identity not in seen:
            entries[places[identity]] = entry
        seen.add(identity)
    return {name: entries} if entries else {}


def _key(entry: Fields, *names: str) -> str:
    return "|".join(entry.get(name, "") for name in names)


def _patch_key(patch: Fields) -> str:
    return _key(patch, "apiVersion", "kind", "namespace", "name")


def _resource_key(resource: Fields) -> str:
    return f"{_key(resource, 'kind').lower()}|{_key(resource, 'name')}"


def _source_key(source: Fields) -> str:
    kind = next(iter(source), "")
    return kind and f"{kind}|{_key(source[kind], 'namespace', 'name', 'key')}"
