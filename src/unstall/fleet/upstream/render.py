"""Builds the Content, Secret and BundleDeployment that Fleet writes for a Bundle and a cluster."""

import base64
import gzip
import hashlib
from dataclasses import dataclass, field

from unstall.fleet.upstream import gojson, option_schema, options
from unstall.fleet.upstream.option_schema import UnknownSpecError, Unstructured
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.targeting import TargetMatch
from unstall.model import fleet
from unstall.model.fleet import GROUP, Bundle, Cluster

API_VERSION = f"{GROUP}/v1alpha1"
SECRET_TYPE = f"{GROUP}/bundle-deployment/v1alpha1"

_LONGEST_NAME = 63
_NAMESPACE_FIELDS = ("namespaceLabels", "namespaceAnnotations")
_RESOURCES: dict[str, option_schema.GoType] = {
    "resources": [dict.fromkeys(("name", "content", "encoding"), str)]
}
# These lag behind their staged counterparts in ways that Fleet means, or change with a rollout.
_NOT_COMPARED = ("options", "downstreamResourcesGeneration")


@dataclass(frozen=True)
class RenderedObjects:
    """The objects for one Bundle and cluster. None is printed, as each may hold Helm values."""

    content: Unstructured = field(repr=False)
    secret: Unstructured | None = field(repr=False)
    deployment: Unstructured = field(repr=False)


def render(
    bundle: Bundle, spec: Unstructured, cluster: Cluster, match: TargetMatch, release: FleetRelease
) -> RenderedObjects:
    """Return the objects that Fleet would write. Rule out the `unsupported` cases first.

    `spec` is the Bundle's whole one, with its values restored.
    """
    content = _content(bundle, spec, release)
    name = content["metadata"]["name"]
    merged = options.merge_for_cluster(spec, match.targets, cluster.metadata.labels, release)
    identity = f"{name}:{options_hash(merged, release)}"
    merged = _with_namespace_fields(merged, spec, release)
    values = merged.get("helm", {}).pop("values", None) if release.keeps_values_in_secrets else None
    text = gojson.marshal(values) if values else b""
    wanted = {
        "options": merged,
        "deploymentID": identity,
        "stagedOptions": merged,
        "stagedDeploymentID": identity,
        **option_schema.normalize(
            {"dependsOn": spec.get("dependsOn")}, option_schema.dependencies_type(release)
        ),
        "correctDrift": merged.get("correctDrift"),
        "valuesHash": hashlib.sha256(text * 2).hexdigest() if text else None,
    }
    place = {"name": bundle.name, "namespace": cluster.status.namespace}
    metadata = place | {
        "labels": _labels(bundle, cluster, name if release.labels_contents else ""),
        "finalizers": [f"{GROUP}/bundle-deployment-finalizer"],
    }
    deployment = {
        "apiVersion": API_VERSION,
        "kind": "BundleDeployment",
        "metadata": metadata,
        "spec": {key: value for key, value in wanted.items() if value is not None},
    }
    return RenderedObjects(content, _secret(place, text) if text else None, deployment)


def options_hash(merged: Unstructured, release: FleetRelease) -> str:
    """Return the options' half of a deployment ID."""
    unhashed = {"diff": release.since(15), "correctDrift": release.since(16)}
    return _digest(gojson.marshal({k: v for k, v in merged.items() if not unhashed.get(k)}) + b"\n")


def fingerprint(deployment: Unstructured, release: FleetRelease) -> dict[str, str]:
    """Return a hash of each field that Fleet decides, to compare without keeping values."""
    spec = {k: v for k, v in deployment.get("spec", {}).items() if k not in _NOT_COMPARED}
    try:
        staged = options.normalize(spec.pop("stagedOptions", {}), release)
    except UnknownSpecError:
        staged = {"unfamiliar": True}
    fields = {
        "labels": deployment["metadata"].get("labels", {}),
        **spec,
        **{f"stagedOptions.{name}": value for name, value in staged.items()},
    }
    return {name: _digest(gojson.marshal(gojson.as_map(value))) for name, value in fields.items()}


def differences(ours: dict[str, str], theirs: dict[str, str]) -> list[str]:
    """Return the names of the fields in which two fingerprints differ."""
    return sorted({name for name, _ in ours.items() ^ theirs.items()})


def _content(bundle: Bundle, spec: Unstructured, release: FleetRelease) -> Unstructured:
    manifest = (
        gojson.marshal(option_schema.normalize({"resources": spec.get("resources")}, _RESOURCES))
        + b"\n"
    )
    digest = _digest(manifest)
    finalizers = {"finalizers": [bundle.name]} if release.finalizes_contents else {}
    return {
        "apiVersion": API_VERSION,
        "kind": "Content",
        "metadata": {"name": f"s-{digest}"[:_LONGEST_NAME], **finalizers},
        "content": base64.b64encode(gzip.compress(manifest, 6, mtime=0)).decode(),
        "sha256sum": digest,
    }


def _with_namespace_fields(
    merged: Unstructured, spec: Unstructured, release: FleetRelease
) -> Unstructured:
    """Add every target's namespace labels and annotations, matching or not. None is hashed."""
    for target in spec["targets"] if release.since(10, 1) else ():
        for name in _NAMESPACE_FIELDS:
            if target.get(name):
                merged = merged | {name: merged.get(name, {}) | target[name]}
    return options.normalize(merged, release)


def _labels(bundle: Bundle, cluster: Cluster, content: str) -> dict[str, str]:
    return options.exported_labels(bundle.metadata.labels, f"{GROUP}/") | {
        fleet.BUNDLE_LABEL: bundle.name,
        fleet.BUNDLE_NAMESPACE_LABEL: bundle.namespace,
        fleet.CLUSTER_LABEL: cluster.name,
        fleet.CLUSTER_NAMESPACE_LABEL: cluster.namespace,
        f"{GROUP}/managed": "true",
        **({f"{GROUP}/content-name": content} if content else {}),
    }


def _secret(place: dict[str, str], values: bytes) -> Unstructured:
    data = dict.fromkeys(("values", "stagedValues"), base64.b64encode(values).decode())
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": place,
        "type": SECRET_TYPE,
        "data": data,
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
