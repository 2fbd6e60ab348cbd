"""The cases in which only Fleet itself can tell what it would write."""

from collections.abc import Iterator
from enum import StrEnum

from unstall.fleet.upstream import option_schema, options, values
from unstall.fleet.upstream.controllers import SHARD_LABEL
from unstall.fleet.upstream.option_schema import UnknownSpecError, Unstructured
from unstall.fleet.upstream.releases import FleetRelease
from unstall.model.fleet import GROUP, Bundle, Cluster

PARTITIONED_FROM = 200  # matching clusters. Fleet then rolls out by quarters, even unasked

_AGENT_PREFIX = "fleet-agent-"
_OUTDATED_LABEL = f"{GROUP}/created-by-display-name"  # Fleet removes it before it deploys
_CRITERIA = {"name", "clusterName", "clusterSelector", "clusterGroup", "clusterGroupSelector"}
_TARGET_FIELDS = {*_CRITERIA, "doNotDeploy"}
_BUNDLE_FIELDS = {"paused", "resources", "targets", "targetRestrictions", "dependsOn"}
_EXTERNAL_CONTENT = ("contentsId", "helmOpOptions", "helmAppOptions")


class SkipReason(StrEnum):
    """Why the fast lane leaves a match to Fleet. The values are metric labels."""

    UNKNOWN_FIELD = "unknown-field"
    UNSETTLED = "unsettled"
    GONE = "gone"
    PAUSED = "paused"
    SCHEDULED = "scheduled"
    SHARDED = "sharded"
    AGENT = "agent-bundle"
    MAPPED = "mapped-namespace"
    POLICY = "policy"
    ROLLOUT = "rollout-strategy"
    STORAGE = "helmop-or-oci"
    DOWNSTREAM = "downstream-resources"
    TEMPLATE = "template"
    ODD_VALUES = "odd-values"
    BUSY = "busy"


UnsupportedCase = tuple[SkipReason, str]


def check_pair(bundle: Bundle, cluster: Cluster) -> Iterator[UnsupportedCase]:
    """Yield each reason why the state of the Bundle or the Cluster rules out rendering."""
    if bundle.namespace != cluster.namespace:
        yield SkipReason.MAPPED, "the Bundle is in another namespace"
    if bundle.name.startswith(_AGENT_PREFIX):
        yield SkipReason.AGENT, "the Bundle installs Fleet's agent"
    for each in (bundle, cluster):
        if each.metadata.deletion_timestamp:
            yield SkipReason.UNSETTLED, f"the {each.kind} is being deleted"
        if each.spec.paused:
            yield SkipReason.PAUSED, f"the {each.kind} is paused"
        if each.metadata.labels.get(SHARD_LABEL):
            yield SkipReason.SHARDED, f"the {each.kind} belongs to a shard"
    if cluster.status.scheduled:
        yield SkipReason.SCHEDULED, "a Schedule governs the Cluster"
    if not cluster.status.namespace:
        yield SkipReason.UNSETTLED, "the Cluster has no namespace yet"
    is_seen = bundle.status.observed_generation == bundle.metadata.generation
    if not is_seen or _OUTDATED_LABEL in bundle.metadata.labels:
        yield SkipReason.UNSETTLED, "Fleet has yet to accept the Bundle as it is now"


def check_spec(spec: Unstructured, release: FleetRelease) -> Iterator[UnsupportedCase]:
    """Yield each reason why a Bundle's whole spec rules out rendering.

    Every target counts, matching or not: one that fails stops the whole Bundle.
    """
    if spec.get("rolloutStrategy") is not None:
        yield SkipReason.ROLLOUT, "the Bundle has a rolloutStrategy"
    if any(spec.get(name) not in (None, "") for name in _EXTERNAL_CONTENT):
        yield SkipReason.STORAGE, "the Bundle's contents lie in a registry or a chart repository"
    try:
        _check_fields(spec, release)
        layers = [options.extract(each, release) for each in (spec, *spec.get("targets", ()))]
    except UnknownSpecError as error:
        yield SkipReason.UNKNOWN_FIELD, str(error)
        return
    for layer in layers:
        yield from _check_options(layer)
    for name in ("namespaceLabels", "namespaceAnnotations"):
        if not release.since(11) and name not in layers[0] and any(x.get(name) for x in layers):
            yield SkipReason.UNSETTLED, f"Fleet {release} crashes on {name} that only a target has"


def _check_options(layer: Unstructured) -> Iterator[UnsupportedCase]:
    helm = layer.get("helm", {})
    if "downstreamResources" in layer:
        yield SkipReason.DOWNSTREAM, "the Bundle has downstreamResources"
    if values.depend_on_cluster(helm):
        yield SkipReason.TEMPLATE, "the Helm values hold a template, or refer to a cluster's label"
    if not values.survive_yaml(helm.get("values")):
        yield SkipReason.ODD_VALUES, "the Helm values may change on Fleet's way through YAML"


def _check_fields(spec: Unstructured, release: FleetRelease) -> None:
    known = {
        *_BUNDLE_FIELDS,
        *_EXTERNAL_CONTENT,
        "rolloutStrategy",
        *(["valuesHash"] if release.keeps_values_in_secrets else []),
        *(["targetCustomizationMode"] if release.separates_customizations else []),
    }
    option_names = option_schema.options_type(release).keys()
    _check_known(spec, known | option_names, "")
    for target in spec.get("targets", ()):
        _check_known(target, _TARGET_FIELDS | option_names, "targets.")
    for restriction in spec.get("targetRestrictions", ()):
        _check_known(restriction, _CRITERIA, "targetRestrictions.")
    if spec.get("targetCustomizationMode", "") not in ("", "FirstMatch", "AllMatches"):
        raise UnknownSpecError("targetCustomizationMode has an unfamiliar value")
    option_schema.normalize(
        {"dependsOn": spec.get("dependsOn")}, option_schema.dependencies_type(release)
    )


def _check_known(fields: Unstructured, known: set[str], prefix: str) -> None:
    if unknown := fields.keys() - known:
        raise UnknownSpecError(f"{prefix}{min(unknown)} is not a field of this release")
