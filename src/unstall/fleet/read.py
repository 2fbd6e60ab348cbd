"""Reads from the API server what a GitRepo, Bundle or Cluster depends on, and its workloads."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from unstall.fleet.upstream import controllers, installed, targeting
from unstall.kube.errors import ApiError
from unstall.model import fleet
from unstall.model.errors import ClusterError, NotFoundError, UsageError
from unstall.model.fleet_status import BundleDeployment, TracedBundle, TracedCluster
from unstall.model.kinds import KINDS, is_name
from unstall.model.meta import Resource
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod
from unstall.model.target import Target
from unstall.sources.cluster import plan
from unstall.sources.cluster.query import Query
from unstall.sources.cluster.reader import Reader

R = TypeVar("R", bound=Resource)

# A list by label makes the API server go through every BundleDeployment that it has.
MOST_BY_NAME = 200
MOST_WORKLOADS = 20
NO_FLEET = "this cluster has no Fleet: choose the management cluster"
_MAPPING = "BundleNamespaceMapping"


class FleetTarget(NamedTuple):
    """The GitRepo, Bundle or Cluster that the user named, as found on the server."""

    resource: Resource
    cluster: TracedCluster | None  # if the question is about only one

    def bundles_query(self) -> Query:
        """Return the query for the Bundles that the target can concern."""
        kind, namespace, name = self.resource.kind, self.resource.namespace, self.resource.name
        if kind == "Bundle":
            return Query("Bundle", namespace, name)
        return Query("Bundle", namespace, labels=f"{fleet.REPO_LABEL}={name}" * (kind == "GitRepo"))

    def deployments_query(self) -> Query:
        """Return the query for the target's BundleDeployments."""
        found = self.resource
        label = {"Bundle": fleet.BUNDLE_LABEL, "GitRepo": fleet.REPO_LABEL}.get(found.kind)
        labels = f"{label}={found.name},{fleet.BUNDLE_NAMESPACE_LABEL}={found.namespace}"
        namespace = self.cluster.status.namespace if self.cluster else ""
        return Query("BundleDeployment", namespace, labels=labels if label else "")


def read_rollouts(reader: Reader, target: Target) -> list[Pod]:
    """Read Fleet's objects for the target, and return its pods on the management cluster.

    BundleDeployments are read after what they follow from, so that a new one is not missed.
    """
    named = find_target(reader, target)
    _attempt(reader, [named.bundles_query()])
    if named.cluster and named.resource.kind == "Cluster":
        _read_mappings(reader, "", named.cluster.namespace)
    bundles, clusters = _objects(reader, TracedBundle), _objects(reader, TracedCluster)
    clusters = [named.cluster] if named.cluster else clusters
    with reader.optional("a Bundle that targets a group is listed on its own"):
        _attempt(reader, (Query("ClusterGroup", each.namespace) for each in clusters))
    with reader.optional("the question is about the Bundles that exist, and not later commits"):
        repos = {each.repo for each in bundles if is_name(each.repo.name)} - {named.resource.ref}
        _attempt(reader, (Query(r.kind, r.namespace, r.name * (len(repos) == 1)) for r in repos))
    if in_rancher := {each.rancher_ref.name for each in clusters if is_name(each.rancher_ref.name)}:
        _attempt(
            reader, [Query("ManagementCluster", name=min(in_rancher) * (len(in_rancher) == 1))]
        )
    with reader.optional("a match that depends on the version is listed on its own"):
        default = controllers.DEFAULT_REF
        reader.attempt("Fleet's version", [Query(default.kind, default.namespace, default.name)])
    _read_deployments(reader, named, bundles, clusters)
    local = [each for each in clusters if installed.is_management_cluster(each.ref)]
    namespaces = {each.status.namespace for each in local}
    unready = [d for d in _objects(reader, BundleDeployment) if d.is_installed and not d.is_ready]
    pods = read_workloads(reader, (d for d in unready if d.namespace in namespaces), trusted=True)
    others = (d for d in unready if d.namespace not in namespaces)
    return pods + read_workloads(reader, others, trusted=False)


def find_target(reader: Reader, target: Target) -> FleetTarget:
    """Read the object that the target names, and the Clusters that it could reach.

    Raises UsageError unless exactly one object fits.
    """
    if target.kind == "Cluster":
        _search(reader, Query("Cluster", target.namespace))
        cluster = targeting.find_cluster(
            _objects(reader, TracedCluster), target.name, target.namespace
        )
        return FleetTarget(cluster, cluster)
    found = _search(reader, Query(target.kind, target.namespace, target.name, search=True))
    if len(found) > 1:
        where = join_names(sorted(each.namespace for each in found))
        raise UsageError(f"there is a {target.kind} {target.name!r} in {where}: choose with -n")
    if not found:
        where = f" in the namespace {target.namespace!r}" if target.namespace else ""
        raise NotFoundError(f"no {target.kind} {target.name!r}{where}")
    namespace = found[0].namespace
    if target.cluster:
        reader.require(Query("Cluster", namespace))
    _attempt(reader, [Query("Cluster", namespace)])
    _read_mappings(reader, namespace)
    clusters = _objects(reader, TracedCluster)
    return FleetTarget(
        found[0], targeting.find_cluster(clusters, target.cluster) if target.cluster else None
    )


def read_workloads(
    reader: Reader, deployments: Iterable[BundleDeployment], *, trusted: bool
) -> list[Pod]:
    """Read the workloads that the BundleDeployments list, and return their pods.

    Unless the cluster is `trusted` to be theirs, a workload counts only if its UID or creation time
    is the one that the agent reported.
    """
    unready_first = sorted(deployments, key=lambda each: each.is_ready)
    workloads = [
        workload
        for each in unready_first
        for workload in installed.workloads_of(each)
        if is_name(workload.ref.name) and is_name(workload.ref.namespace)
    ]
    refs = list(dict.fromkeys(workload.ref for workload in workloads))
    if trusted and len(refs) > MOST_WORKLOADS:
        why = f"only {MOST_WORKLOADS} of {len(refs):,} were read; name a Bundle for the others"
        reader.missed("workloads", why)
    pods = []
    for ref in refs[:MOST_WORKLOADS]:
        query = Query(ref.kind, ref.namespace, ref.name)
        try:
            if trusted or _is_installed_here(reader, query, (w for w in workloads if w.ref == ref)):
                target = Target(kind=ref.kind, name=ref.name, namespace=ref.namespace)
                pods += plan.read(reader, target)
        except (UsageError, ClusterError) as error:
            reader.missed(f"{ref.type_and_name} in {ref.namespace}", str(error))
    return pods


def _is_installed_here(
    reader: Reader, query: Query, workloads: Iterable[installed.InstalledWorkload]
) -> bool:
    try:
        (found,) = query.run(reader.client).content
    except ClusterError:
        return False  # it is hardly ever here, so no right is asked for
    return isinstance(found, Resource) and any(workload.matches(found) for workload in workloads)


def _search(reader: Reader, query: Query) -> list[Resource]:
    """Run the query, and retry in the context's namespace if all namespaces are forbidden."""
    try:
        return reader.require(query)
    except ApiError as error:
        if error.no_such_kind:
            raise ClusterError(NO_FLEET) from None
        if query.namespace or error.code != 403:
            raise ClusterError(f"cannot read {KINDS[query.kind].plural}: {error}") from None
    return _search(reader, Query(query.kind, reader.client.namespace, query.name, search=True))


def _read_mappings(reader: Reader, source: str, destination: str = "") -> None:
    """Read the BundleNamespaceMappings of `source`, and the Clusters that they may reach.

    With a `destination`, read the Bundles that they may bring to it instead.
    """
    _attempt(reader, [Query(_MAPPING, source)])
    sources = {each.namespace for each in _objects(reader, fleet.NamespaceMapping)} - {destination}
    if not sources:
        return
    others = [Query("Bundle", each) for each in sources] if destination else [Query("Cluster")]
    _attempt(reader, others)
    namespaces = (
        {destination} if destination else {c.namespace for c in _objects(reader, TracedCluster)}
    )
    _attempt(reader, (Query("Namespace", name=each) for each in sorted(namespaces - {source})))


def _read_deployments(
    reader: Reader,
    named: FleetTarget,
    bundles: Sequence[TracedBundle],
    clusters: Sequence[TracedCluster],
) -> None:
    namespaces = [each.status.namespace for each in clusters if is_name(each.status.namespace)]
    queries = [named.deployments_query()] if namespaces else []
    if named.resource.kind != "Cluster" and len(namespaces) * len(bundles) <= MOST_BY_NAME:
        queries = [
            Query("BundleDeployment", namespace, b.name)
            for namespace in namespaces
            for b in bundles
        ]
    _attempt(reader, queries)
    awaited = [
        Query(each.kind, each.namespace, dependency.name)
        for each in _objects(reader, BundleDeployment)
        for dependency in each.spec.depends_on
        if not each.is_applied and is_name(dependency.name)
    ]
    with reader.optional("they only explain a wait that is reported anyway"):
        reader.attempt("dependencies", awaited[:MOST_BY_NAME])


def _attempt(reader: Reader, queries: Iterable[Query]) -> None:
    """Run queries of one kind. A failure is named as a watch names it, for `is_complete`."""
    if asked := list(queries):
        reader.attempt(f"{asked[0].kind} objects", asked)


def _objects(reader: Reader, type_: type[R]) -> list[R]:
    return [each for each in reader.objects.values() if isinstance(each, type_)]
