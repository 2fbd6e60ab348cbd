"""Works out what Fleet would write for one pair, from fresh reads and not from a cache."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from unstall.fleet.fastlane.match_index import Pair
from unstall.fleet.upstream import render, targeting, unsupported, values
from unstall.fleet.upstream.option_schema import Fields, UnfamiliarError
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.render import Blueprint
from unstall.fleet.upstream.unsupported import Limit, Reason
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
    def __init__(self, reason: Reason, why: str) -> None:
        super().__init__(why)
        self.reason = reason


class _Whole(Record):
    spec: dict[str, Any] = {}


class _Status(Record):
    resources_sha256_sum: str = ""
    conditions: tuple[Condition, ...] = ()


class _Reported(Record):
    status: _Status = _Status()


@dataclass(frozen=True)
class DesiredDeployment:
    pair: Pair
    bundle: Bundle
    home: str  # the namespace of the cluster's BundleDeployments
    blueprint: Blueprint
    fingerprint: dict[str, str]


class Cases:
    def __init__(self, objects: TypedClient) -> None:
        self._objects = objects

    def drawn(self, pair: Pair, release: FleetRelease) -> DesiredDeployment:
        """Raises LeftToFleetError. The Cluster is read last, since it has only just changed."""
        objects, namespace = self._objects, pair.namespace
        self._rule_out_policies(namespace)
        raw = objects.get(KINDS["Bundle"], msgspec.Raw, pair.bundle, namespace)
        groups = objects.list(KINDS["ClusterGroup"], ClusterGroup, namespace=namespace).items
        cluster = objects.get(KINDS["Cluster"], Cluster, pair.cluster, namespace)
        if raw is None or cluster is None:
            raise LeftToFleetError(Reason.GONE, "the Bundle or the Cluster is gone")
        bundle = decode_json(raw, Bundle)
        match = targeting.match(bundle.spec, targeting.target_cluster(cluster, groups), release)
        if not match.deploys:
            raise LeftToFleetError(Reason.GONE, "the Bundle no longer matches")
        _respect(unsupported.of_pair(bundle, cluster))
        try:
            spec = self._with_values(bundle, decode_json(raw, _Whole).spec, release)
            _respect(unsupported.of_spec(spec, release))
            drawn = render.render(bundle, spec, cluster, match, release)
        except UnfamiliarError as error:
            raise LeftToFleetError(Reason.UNKNOWN_FIELD, str(error)) from None
        status = decode_json(raw, _Reported).status
        if any(each.type == "Ready" and each.reason == "Error" for each in status.conditions):
            raise LeftToFleetError(Reason.UNSETTLED, "Fleet reports an error for the Bundle")
        if drawn.content["sha256sum"] != status.resources_sha256_sum:
            raise LeftToFleetError(Reason.UNSETTLED, "Fleet has another digest of the contents")
        mark = render.fingerprint(drawn.deployment, release)
        return DesiredDeployment(pair, bundle, cluster.status.namespace, drawn, mark)

    def deployment(self, home: str, name: str) -> Fields | None:
        return self._objects.get(KINDS["BundleDeployment"], dict, name, home)

    def _with_values(self, bundle: Bundle, spec: Fields, release: FleetRelease) -> Fields:
        if not (spec.get("valuesHash") and release.keeps_values_in_secrets):
            return spec
        secret = (
            self._objects.get(SECRETS, ValuesSecret, bundle.name, bundle.namespace)
            or ValuesSecret()
        )
        try:
            return values.restored(spec, secret.data)
        except UnfamiliarError as error:
            raise LeftToFleetError(Reason.UNSETTLED, str(error)) from None

    def _rule_out_policies(self, namespace: str) -> None:
        for name, kind in _POLICIES.items():
            try:
                found = self._objects.list(kind, Record, namespace=namespace).items
            except ApiError as error:
                if not error.no_such_kind:
                    raise
                continue
            if found:
                raise LeftToFleetError(Reason.POLICY, f"the namespace has a {name}")


def _respect(found: Iterable[Limit]) -> None:
    for reason, why in found:
        raise LeftToFleetError(reason, why)
