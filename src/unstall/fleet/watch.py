"""Chooses the watches with which `record` follows Fleet's rollouts."""

from collections.abc import Sequence

from unstall.fleet import read
from unstall.fleet.upstream.controllers import DEFAULT_REF
from unstall.kube.client import Client
from unstall.kube.errors import ApiError
from unstall.model.errors import ClusterError
from unstall.model.fleet import NamespaceMapping
from unstall.model.fleet_status import TracedBundle
from unstall.model.kinds import KINDS
from unstall.model.target import Target
from unstall.sources.cluster import plan
from unstall.sources.cluster.query import Query
from unstall.sources.cluster.reader import Reader

_CONTROLLER = Query(DEFAULT_REF.kind, DEFAULT_REF.namespace, DEFAULT_REF.name)
_KINDS = (
    *("BundleDeployment", "Bundle", "GitRepo"),
    *("Cluster", "ClusterGroup", "BundleNamespaceMapping"),
)


def queries_for(client: Client, target: Target) -> list[Query]:
    """Return the watches for a Fleet target. Any other target gets its own and all of Fleet."""
    if target.is_fleet:
        return _target_queries(client, target)
    return _with_all_of_fleet(client, plan.watches_for(client, target))


def _target_queries(client: Client, target: Target) -> list[Query]:
    reader = Reader(client)
    named = read.find_target(reader, target)
    found, cluster = named.resource, named.cluster
    if cluster and not cluster.status.namespace:
        raise ClusterError(f"cluster {cluster.name} is not registered yet; record with --fleet")
    mapped = any(isinstance(each, NamespaceMapping) for each in reader.objects.values())
    namespace = cluster.namespace if cluster else "" if mapped else found.namespace
    repo = found.repo.name if isinstance(found, TracedBundle) else found.name
    return [
        named.deployments_query(),
        named.bundles_query(),
        *[Query("GitRepo", found.namespace, repo * (found.kind != "Cluster"))] * bool(repo),
        Query("Cluster", namespace, cluster.name if cluster else ""),
        Query("ClusterGroup", namespace),
        Query("BundleNamespaceMapping", found.namespace),
        *_rancher_queries(client, cluster.rancher_ref.name if cluster else ""),
        _CONTROLLER,
    ]


def _with_all_of_fleet(client: Client, queries: Sequence[Query]) -> list[Query]:
    """These, and all of Fleet."""
    if not _is_served(client, "Bundle"):
        raise ClusterError(read.NO_FLEET)
    sees_controller = any(
        query.kind == DEFAULT_REF.kind and query.namespace in ("", DEFAULT_REF.namespace)
        for query in queries
    )
    controller = [] if sees_controller else [_CONTROLLER]
    return [*queries, *map(Query, _KINDS), *_rancher_queries(client, ""), *controller]


def _rancher_queries(client: Client, name: str) -> list[Query]:
    kind = "ManagementCluster"
    return [Query(kind, name=name)] if _is_served(client, kind) else []


def _is_served(client: Client, kind: str) -> bool:
    """Whether the server has the kind's API group, which takes no permission to ask."""
    try:
        client.get(f"/apis/{KINDS[kind].group}")
    except ApiError as error:
        return error.code != 404
    return True
