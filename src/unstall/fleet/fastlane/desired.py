"""Works out what Fleet would write for one pair, from fresh reads and not from a cache."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from unstall.fleet.fastlane.match_index import Pair
from unstall.fleet.upstream import render, targeting, unsupported, values
from unstall.fleet.upstream.option_schema import UnknownSpecError, Unstructured
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.render import RenderedObjects
from unstall.fleet.upstream.unsupported import SkipReason, UnsupportedCase
from unstall.kube.errors import ApiError
from unstall.kube.typed_client import TypedClient, decode_json
from unstall.model.errors import UnstallError
from unstall.model.fleet import GROUP, Bundle, Cluster, ClusterGroup, ValuesSecret
from unstall.model.kinds import KINDS, SECRETS, Kind
from unstall.model.meta import Condition, Record

_POLICIES = {
    "Policy": Kind("policies", GROUP, ("v1alpha1",)),
    "GitRepoRestriction": Kind("gitreporestrictions", GROUP, ("v1alpha1",)),
}


class LeftToFleetError(UnstallError):
    """The fast lane skips this match, and Fleet will handle it in its own time."""

    def __init__(self, reason: SkipReason, why: str) -> None:
        super().__init__(why)
        self.reason = reason


class _RawBundle(Record):
    spec: dict[str, Any] = {}


class _BundleHealth(Record):
    resources_sha256_sum: str = ""
    conditions: tuple[Condition, ...] = ()


class _BundleWithHealth(Record):
    status: _BundleHealth = _BundleHealth()


@dataclass(frozen=True)
class DesiredDeployment:
    """What Fleet would write for one pair, with the fingerprint to compare it by."""

    pair: Pair
    bundle: Bundle
    namespace: str  # where the cluster's BundleDeployments are
    rendered: RenderedObjects
    fingerprint: dict[str, str]


class DeploymentReader:
    """Reads a pair's desired and actual BundleDeployment from the API server."""

    def __init__(self, objects: TypedClient) -> None:
        self._objects = objects

    def read_desired(self, pair: Pair, release: FleetRelease) -> DesiredDeployment:
        """Return what Fleet would write for the pair now. Raises LeftToFleetError.

        The Cluster is read last, since it has only just changed.
        """
        objects, namespace = self._objects, pair.namespace
        self._rule_out_policies(namespace)
        raw = objects.get(KINDS["Bundle"], msgspec.Raw, pair.bundle, namespace)
        groups = objects.list(KINDS["ClusterGroup"], ClusterGroup, namespace=namespace).items
        cluster = objects.get(KINDS["Cluster"], Cluster, pair.cluster, namespace)
        if raw is None or cluster is None:
            raise LeftToFleetError(SkipReason.GONE, "the Bundle or the Cluster is gone")
        bundle = decode_json(raw, Bundle)
        match = targeting.match(bundle.spec, targeting.target_cluster(cluster, groups), release)
        if not match.deploys:
            raise LeftToFleetError(SkipReason.GONE, "the Bundle no longer matches")
        _raise_first(unsupported.check_pair(bundle, cluster))
        try:
            spec = self._with_values(bundle, decode_json(raw, _RawBundle).spec, release)
            _raise_first(unsupported.check_spec(spec, release))
            rendered = render.render(bundle, spec, cluster, match, release)
        except UnknownSpecError as error:
            raise LeftToFleetError(SkipReason.UNKNOWN_FIELD, str(error)) from None
        status = decode_json(raw, _BundleWithHealth).status
        if any(each.type == "Ready" and each.reason == "Error" for each in status.conditions):
            raise LeftToFleetError(SkipReason.UNSETTLED, "Fleet reports an error for the Bundle")
        if rendered.content["sha256sum"] != status.resources_sha256_sum:
            raise LeftToFleetError(SkipReason.UNSETTLED, "Fleet has another digest of the contents")
        fingerprint = render.fingerprint(rendered.deployment, release)
        return DesiredDeployment(pair, bundle, cluster.status.namespace, rendered, fingerprint)

    def read_actual(self, namespace: str, name: str) -> Unstructured | None:
        """Return the BundleDeployment that exists, if any."""
        return self._objects.get(KINDS["BundleDeployment"], dict, name, namespace)

    def _with_values(
        self, bundle: Bundle, spec: Unstructured, release: FleetRelease
    ) -> Unstructured:
        if not (spec.get("valuesHash") and release.keeps_values_in_secrets):
            return spec
        secret = (
            self._objects.get(SECRETS, ValuesSecret, bundle.name, bundle.namespace)
            or ValuesSecret()
        )
        try:
            return values.restore(spec, secret.data)
        except UnknownSpecError as error:
            raise LeftToFleetError(SkipReason.UNSETTLED, str(error)) from None

    def _rule_out_policies(self, namespace: str) -> None:
        for name, kind in _POLICIES.items():
            try:
                found = self._objects.list(kind, Record, namespace=namespace).items
            except ApiError as error:
                if not error.no_such_kind:
                    raise
                continue
            if found:
                raise LeftToFleetError(SkipReason.POLICY, f"the namespace has a {name}")


def _raise_first(found: Iterable[UnsupportedCase]) -> None:
    for reason, why in found:
        raise LeftToFleetError(reason, why)
