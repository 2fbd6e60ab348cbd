"""Merges a Bundle's deployment options with those of the targets that apply to a cluster."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from unstall.fleet.upstream import option_schema
from unstall.fleet.upstream.option_schema import Unstructured
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.targeting import LabelMap

# A target's value wins where it has one. For a flag that means "or". Fleet merges no other field.
_REPLACED = ("defaultNamespace", "namespace", "serviceAccount", "keepResources", "correctDrift")
_REPLACED_IN_HELM = (
    *("repo", "chart", "version", "releaseName"),
    *("force", "atomic", "takeOwnership", "disablePreProcess", "waitForJobs", "disableDNS"),
)


def merge_for_cluster(
    spec: Unstructured, applied: Sequence[int], labels: LabelMap, release: FleetRelease
) -> Unstructured:
    """Return the options of a whole `spec` under the targets of a `TargetMatch`.

    Helm values are not rendered. Raises UnknownSpecError.
    """
    layers = (extract(spec["targets"][at], release) for at in applied)
    custom = reduce(lambda under, over: _merge(under, over, release), layers)
    options = _merge(extract(spec, release), custom, release)
    if template_labels(labels):  # preparing the values leaves its mark even where there are none
        options["helm"] = {"values": {}} | options["helm"] if "helm" in options else {}
    return normalize(options, release)


def extract(fields: Unstructured, release: FleetRelease) -> Unstructured:
    """Return the deployment options among the fields of a Bundle's spec or of a target."""
    shape = option_schema.options_type(release)
    return option_schema.normalize(
        {name: fields[name] for name in fields.keys() & shape.keys()}, shape
    )


def normalize(options: Unstructured, release: FleetRelease) -> Unstructured:
    """Return the options as the release would write them."""
    always: Unstructured = {} if release.since(13) else {"ignore": {}}
    return option_schema.normalize(always | options, option_schema.options_type(release))


def exported_labels(labels: LabelMap, *kept: str) -> dict[str, str]:
    """Return the labels without Rancher's and kubectl's own, except for `kept` prefixes."""
    return {
        key: value
        for key, value in labels.items()
        if key.startswith(kept)
        or not (key.startswith("kubectl.kubernetes.io/") or "cattle.io/" in key)
    }


def template_labels(labels: LabelMap) -> dict[str, str]:
    """Return the cluster labels that Helm values can read. With none, Fleet renders nothing."""
    return exported_labels(labels, "fleet.cattle.io/", "management.cattle.io/")


def _merge(base: Unstructured, custom: Unstructured, release: FleetRelease) -> Unstructured:
    merged = base | {name: custom[name] for name in _REPLACED if name in custom}
    if custom.get("forceSyncGeneration", 0) > 0:
        merged["forceSyncGeneration"] = custom["forceSyncGeneration"]
    if "helm" in custom:
        merged["helm"] = _merge_helm(base.get("helm", {}), custom["helm"], release)
    if "kustomize" in custom:
        merged["kustomize"] = base.get("kustomize", {}) | custom["kustomize"]
    if "yaml" in custom:
        merged["yaml"] = _merge_lists(base.get("yaml", {}), custom["yaml"], "overlays", None)
    deduplicates = release.since(16)
    if "diff" in custom:
        key = _patch_key if deduplicates else None
        merged["diff"] = _merge_lists(base.get("diff", {}), custom["diff"], "comparePatches", key)
    if deduplicates:
        merged |= _merge_lists(base, custom, "downstreamResources", _resource_key)
    return merged


def _merge_helm(base: Unstructured, custom: Unstructured, release: FleetRelease) -> Unstructured:
    merged = base | {name: custom[name] for name in _REPLACED_IN_HELM if name in custom}
    if custom.get("timeoutSeconds"):  # a layer that has reset it passes on nothing
        merged["timeoutSeconds"] = max(custom["timeoutSeconds"], 0)
    for name in ("values", "templateValues"):
        if name in custom:
            merged[name] = _merge_deep(base.get(name), custom[name])
    return merged | _merge_lists(
        base, custom, "valuesFrom", _source_key if release.since(16) else None
    )


def _merge_deep(base: Any, custom: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(custom, Mapping)):
        return custom
    return {**base, **{key: _merge_deep(base.get(key), value) for key, value in custom.items()}}


def _merge_lists(
    base: Unstructured, custom: Unstructured, name: str, key: Callable[[Unstructured], str] | None
) -> Unstructured:
    """Append a target's list. With a `key`, its first such entry replaces the Bundle's last."""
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


def _key(entry: Unstructured, *names: str) -> str:
    return "|".join(entry.get(name, "") for name in names)


def _patch_key(patch: Unstructured) -> str:
    return _key(patch, "apiVersion", "kind", "namespace", "name")


def _resource_key(resource: Unstructured) -> str:
    return f"{_key(resource, 'kind').lower()}|{_key(resource, 'name')}"


def _source_key(source: Unstructured) -> str:
    kind = next(iter(source), "")
    return kind and f"{kind}|{_key(source[kind], 'namespace', 'name', 'key')}"
