"""The Content, Secret and BundleDeployment that Fleet writes when a Bundle meets a cluster."""

import base64
import gzip
import hashlib
from dataclasses import dataclass, field

from unstall.fleet.upstream import gojson, option_schema, options
from unstall.fleet.upstream.option_schema import Fields, UnfamiliarError
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.targeting import TargetMatch
from unstall.model import fleet
from unstall.model.fleet import GROUP, Bundle, Cluster

API_VERSION = f"{GROUP}/v1alpha1"
SECRET_TYPE = f"{GROUP}/bundle-deployment/v1alpha1"

_LONGEST_NAME = 63
_NAMESPACE_FIELDS = ("namespaceLabels", "namespaceAnnotations")
_RESOURCES: dict[str, option_schema.Shape] = {
    "resources": [dict.fromkeys(("name", "content", "encoding"), str)]
}
# These lag behind their staged twins in ways that Fleet means, or change with a rollout.
_NOT_COMPARED = ("options", "downstreamResourcesGeneration")


@dataclass(frozen=True)
class Blueprint:
    """No field is ever printed, since each may hold Helm values."""

    content: Fields = field(repr=False)
    secret: Fields | None = field(repr=False)
    deployment: Fields = field(repr=False)


def render(
    bundle: Bundle, spec: Fields, cluster: Cluster, match: TargetMatch, release: FleetRelease
) -> Blueprint:
    """`spec` is the Bundle's whole one, with its values restored. See `limits` first."""
    content = _content(bundle, spec, release)
    name = content["metadata"]["name"]
    chosen = options.for_cluster(spec, match.targets, cluster.metadata.labels, release)
    identity = f"{name}:{options_hash(chosen, release)}"
    chosen = _with_namespace_fields(chosen, spec, release)
    values = chosen.get("helm", {}).pop("values", None) if release.keeps_values_in_secrets else None
    text = gojson.encoded(values) if values else b""
    wanted = {
        "options": chosen,
        "deploymentID": identity,
        "stagedOptions": chosen,
        "stagedDeploymentID": identity,
        **option_schema.tidy(
            {"dependsOn": spec.get("dependsOn")}, option_schema.of_dependencies(release)
        ),
        "correctDrift": chosen.get("correctDrift"),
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
    return Blueprint(content, _secret(place, text) if text else None, deployment)


def options_hash(chosen: Fields, release: FleetRelease) -> str:
    unhashed = {"diff": release.since(15), "correctDrift": release.since(16)}
    return _digest(gojson.encoded({k: v for k, v in chosen.items() if not unhashed.get(k)}) + b"\n")


def fingerprint(deployment: Fields, release: FleetRelease) -> dict[str, str]:
    """A hash of each field that Fleet decides, to compare two without keeping their values."""
    spec = {k: v for k, v in deployment.get("spec", {}).items() if k not in _NOT_COMPARED}
    try:
        staged = options.tidy(spec.pop("stagedOptions", {}), release)
    except UnfamiliarError:
        staged = {"unfamiliar": True}
    fields = {
        "labels": deployment["metadata"].get("labels", {}),
        **spec,
        **{f"stagedOptions.{name}": value for name, value in staged.items()},
    }
    return {name: _digest(gojson.encoded(gojson.as_map(value))) for name, value in fields.items()}


def differences(ours: dict[str, str], theirs: dict[str, str]) -> list[str]:
    return sorted({name for name, _ in ours.items() ^ theirs.items()})


def _content(bundle: Bundle, spec: Fields, release: FleetRelease) -> Fields:
    manifest = (
        gojson.encoded(option_schema.tidy({"resources": spec.get("resources")}, _RESOURCES)) + b"\n"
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


def _with_namespace_fields(chosen: Fields, spec: Fields, release: FleetRelease) -> Fields:
    """Those of every target join in, whether it matches or not, and the hash has none of them."""
    for target in spec["targets"] if release.since(10, 1) else ():
        for name in _NAMESPACE_FIELDS:
            if target.get(name):
                chosen = chosen | {name: chosen.get(name, {}) | target[name]}
    return options.tidy(chosen, release)


def _labels(bundle: Bundle, cluster: Cluster, content: str) -> dict[str, str]:
    return options.exported(bundle.metadata.labels, f"{GROUP}/") | {
        fleet.BUNDLE_LABEL: bundle.name,
        fleet.BUNDLE_NAMESPACE_LABEL: bundle.namespace,
        fleet.CLUSTER_LABEL: cluster.name,
        fleet.CLUSTER_NAMESPACE_LABEL: cluster.namespace,
        f"{GROUP}/managed": "true",
        **({f"{GROUP}/content-name": content} if content else {}),
    }


def _secret(place: dict[str, str], values: bytes) -> Fields:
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
