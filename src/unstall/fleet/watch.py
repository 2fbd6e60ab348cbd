"""The watches that show Fleet's rollouts."""

from collections.abc import Sequence

from unstall.fleet import read
from unstall.fleet.upstream.controllers import USUAL
from unstall.kube.client import Client
from unstall.kube.errors import ApiError
from unstall.model.errors import ClusterError
from unstall.model.fleet import NamespaceMapping
from unstall.model.fleet_status import TracedBundle
from unstall.model.kinds import KINDS
from unstall.model.target import Target
from unstall.sources.cluster.query import Query
from unstall.sources.cluster.reader import Reader
from unstall.sources.watch import plan

_CONTROLLER = Query(USUAL.kind, USUAL.namespace, USUAL.name)
_KINDS = (
    *("BundleDeployment", "Bundle", "GitRepo"),
    *("Cluster", "ClusterGroup", "BundleNamespaceMapping"),
)


def queries_for(client: Client, target: Target) -> list[Query]:
    """Return the watches for an object of Fleet's, or for any other target and all of Fleet."""
    if target.is_fleet:
        return _of_target(client, target)
    return _beside(client, plan.queries_for(client, target))


def _of_target(client: Client, target: Target) -> list[Query]:
    reader = Reader(client)
    root = read.find(reader, target)
    found, cluster = root.resource, root.cluster
    if cluster and not cluster.status.namespace:
        raise ClusterError(f"cluster {cluster.name} is not registered yet; record with --fleet")
    mapped = any(isinstance(each, NamespaceMapping) for each in reader.objects.values())
    home = cluster.namespace if cluster else "" if mapped else found.namespace
    repo = found.repo.name if isinstance(found, TracedBundle) else found.name
    return [
        root.deployments(),
        root.bundles(),
        *[Query("GitRepo", found.namespace, repo * (found.kind != "Cluster"))] * bool(repo),
        Query("Cluster", home, cluster.name if cluster else ""),
        Query("ClusterGroup", home),
        Query("BundleNamespaceMapping", found.namespace),
        *_of_rancher(client, cluster.in_rancher.name if cluster else ""),
        _CONTROLLER,
    ]


def _beside(client: Client, queries: Sequence[Query]) -> list[Query]:
    """These, and all of Fleet."""
    if not _is_served(client, "Bundle"):
        raise ClusterError(read.ABSENT)
    sees_controller = any(
        query.kind == USUAL.kind and query.namespace in ("", USUAL.namespace) for query in queries
    )
    controller = [] if sees_controller else [_CONTROLLER]
    return [*queries, *map(Query, _KINDS), *_of_rancher(client, ""), *controller]


def _of_rancher(client: Client, name: str) -> list[Query]:
    kind = "ManagementCluster"
    return [Query(kind, name=name)] if _is_served(client, kind) else []


def _is_served(client: Client, kind: str) -> bool:
    """Anyone may ask which groups exist."""
    try:
        client.get(f"/apis/{KINDS[kind].group}")
    except ApiError as error:
        return error.code != 404
    return True
