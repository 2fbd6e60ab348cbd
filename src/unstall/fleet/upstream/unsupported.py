"""The cases in which only Fleet itself can tell what it would write."""

from collections.abc import Iterator
from enum import StrEnum

from unstall.fleet.upstream import option_schema, options, values
from unstall.fleet.upstream.controllers import SHARD_LABEL
from unstall.fleet.upstream.option_schema import Fields, UnfamiliarError
from unstall.fleet.upstream.releases import FleetRelease
from unstall.model.fleet import GROUP, Bundle, Cluster

PARTITIONED_FROM = 200  # matching clusters. Fleet then rolls out by quarters, even unasked

_AGENT_PREFIX = "fleet-agent-"
_OUTDATED_LABEL = f"{GROUP}/created-by-display-name"  # Fleet removes it before it deploys
_CRITERIA = {"name", "clusterName", "clusterSelector", "clusterGroup", "clusterGroupSelector"}
_OF_TARGET = {*_CRITERIA, "doNotDeploy"}
_OF_BUNDLE = {"paused", "resources", "targets", "targetRestrictions", "dependsOn"}
_ELSEWHERE = ("contentsId", "helmOpOptions", "helmAppOptions")


class Reason(StrEnum):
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


Limit = tuple[Reason, str]


def of_pair(bundle: Bundle, cluster: Cluster) -> Iterator[Limit]:
    if bundle.namespace != cluster.namespace:
        yield Reason.MAPPED, "the Bundle is in another namespace"
    if bundle.name.startswith(_AGENT_PREFIX):
        yield Reason.AGENT, "the Bundle installs Fleet's agent"
    for each in (bundle, cluster):
        if each.metadata.deletion_timestamp:
            yield Reason.UNSETTLED, f"the {each.kind} is being deleted"
        if each.spec.paused:
            yield Reason.PAUSED, f"the {each.kind} is paused"
        if each.metadata.labels.get(SHARD_LABEL):
            yield Reason.SHARDED, f"the {each.kind} belongs to a shard"
    if cluster.status.scheduled:
        yield Reason.SCHEDULED, "a Schedule governs the Cluster"
    if not cluster.status.namespace:
        yield Reason.UNSETTLED, "the Cluster has no namespace yet"
    is_seen = bundle.status.observed_generation == bundle.metadata.generation
    if not is_seen or _OUTDATED_LABEL in bundle.metadata.labels:
        yield Reason.UNSETTLED, "Fleet has yet to accept the Bundle as it is now"


def of_spec(spec: Fields, release: FleetRelease) -> Iterator[Limit]:
    """It judges every target, matching or not: one that fails stops the whole Bundle."""
    if spec.get("rolloutStrategy") is not None:
        yield Reason.ROLLOUT, "the Bundle has a rolloutStrategy"
    if any(spec.get(name) not in (None, "") for name in _ELSEWHERE):
        yield Reason.STORAGE, "the Bundle's contents lie in a registry or a chart repository"
    try:
        _check_fields(spec, release)
        layers = [options.among(each, release) for each in (spec, *spec.get("targets", ()))]
    except UnfamiliarError as error:
        yield Reason.UNKNOWN_FIELD, str(error)
        return
    for layer in layers:
        yield from _of_options(layer)
    for name in ("namespaceLabels", "namespaceAnnotations"):
        if not release.since(11) and name not in layers[0] and any(x.get(name) for x in layers):
            yield Reason.UNSETTLED, f"Fleet {release} crashes on {name} that only a target has"


def _of_options(layer: Fields) -> Iterator[Limit]:
    helm = layer.get("helm", {})
    if "downstreamResources" in layer:
        yield Reason.DOWNSTREAM, "the Bundle has downstreamResources"
    if values.depend_on_cluster(helm):
        yield Reason.TEMPLATE, "the Helm values hold a template, or refer to a cluster's label"
    if not values.survive_yaml(helm.get("values")):
        yield Reason.ODD_VALUES, "the Helm values may change on Fleet's way through YAML"


def _check_fields(spec: Fields, release: FleetRelease) -> None:
    known = {
        *_OF_BUNDLE,
        *_ELSEWHERE,
        "rolloutStrategy",
        *(["valuesHash"] if release.keeps_values_in_secrets else []),
        *(["targetCustomizationMode"] if release.separates_customizations else []),
    }
    of_options = option_schema.of_options(release).keys()
    _check_known(spec, known | of_options, "")
    for target in spec.get("targets", ()):
        _check_known(target, _OF_TARGET | of_options, "targets.")
    for restriction in spec.get("targetRestrictions", ()):
        _check_known(restriction, _CRITERIA, "targetRestrictions.")
    if spec.get("targetCustomizationMode", "") not in ("", "FirstMatch", "AllMatches"):
        raise UnfamiliarError("targetCustomizationMode has an unfamiliar value")
    option_schema.tidy({"dependsOn": spec.get("dependsOn")}, option_schema.of_dependencies(release))


def _check_known(fields: Fields, known: set[str], prefix: str) -> None:
    if unknown := fields.keys() - known:
        raise UnfamiliarError(f"{prefix}{min(unknown)} is not a field of this release")
