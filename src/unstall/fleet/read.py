"""Reads what bears on one GitRepo, Bundle or cluster of Fleet's, and the workloads behind it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from unstall.fleet.upstream import controllers, installed, names
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.errors import ApiError
from unstall.model import fleet
from unstall.model.errors import ClusterError, NotFoundError, UsageError
from unstall.model.fleet_status import BundleDeployment, TracedBundle, TracedCluster
from unstall.model.kinds import KINDS, is_name
from unstall.model.meta import Resource
from unstall.model.phrasing import listed
from unstall.model.pod import Pod
from unstall.model.snapshot import Snapshot
from unstall.model.target import Target
from unstall.sources.cluster import targets, with_context
from unstall.sources.cluster.query import Query
from unstall.sources.cluster.reader import Reader

R = TypeVar("R", bound=Resource)

# A list by label makes the API server go through every BundleDeployment that it has.
MOST_BY_NAME = 200
MOST_WORKLOADS = 20
ABSENT = "this cluster has no Fleet: choose the management cluster"
_MAPPING = "BundleNamespaceMapping"


class Root(NamedTuple):
    """What the user named."""

    resource: Resource
    cluster: TracedCluster | None  # if the question is about only one

    def bundles(self) -> Query:
        kind, namespace, name = self.resource.kind, self.resource.namespace, self.resource.name
        if kind == "Bundle":
            return Query("Bundle", namespace, name)
        return Query("Bundle", namespace, labels=f"{fleet.REPO_LABEL}={name}" * (kind == "GitRepo"))

    def deployments(self) -> Query:
        found = self.resource
        label = {"Bundle": fleet.BUNDLE_LABEL, "GitRepo": fleet.REPO_LABEL}.get(found.kind)
        labels = f"{label}={found.name},{fleet.BUNDLE_NAMESPACE_LABEL}={found.namespace}"
        home = self.cluster.status.namespace if self.cluster else ""
        return Query("BundleDeployment", home, labels=labels if label else "")


def read(reader: Reader, target: Target) -> list[Pod]:
    """Returns the pods that the management cluster itself runs for the target.

    BundleDeployments are read after what they follow from, so that a new one is not missed.
    """
    root = find(reader, target)
    _attempt(reader, [root.bundles()])
    if root.cluster and root.resource.kind == "Cluster":
        _read_mappings(reader, "", root.cluster.namespace)
    bundles, clusters = _held(reader, TracedBundle), _held(reader, TracedCluster)
    clusters = [root.cluster] if root.cluster else clusters
    with reader.optional("a Bundle that targets a group is listed on its own"):
        _attempt(reader, (Query("ClusterGroup", each.namespace) for each in clusters))
    with reader.optional("the question is about the Bundles that exist, and not later commits"):
        repos = {each.repo for each in bundles if is_name(each.repo.name)} - {root.resource.ref}
        _attempt(reader, (Query(r.kind, r.namespace, r.name * (len(repos) == 1)) for r in repos))
    if twins := {each.in_rancher.name for each in clusters if is_name(each.in_rancher.name)}:
        _attempt(reader, [Query("ManagementCluster", name=min(twins) * (len(twins) == 1))])
    with reader.optional("a match that depends on the version is listed on its own"):
        usual = controllers.USUAL
        reader.attempt("Fleet's version", [Query(usual.kind, usual.namespace, usual.name)])
    _read_deployments(reader, root, bundles, clusters)
    local = [each for each in clusters if installed.is_management_cluster(each.ref)]
    homes = {each.status.namespace for each in local}
    unready = [d for d in _held(reader, BundleDeployment) if d.is_installed and not d.is_ready]
    pods = read_workloads(reader, (d for d in unready if d.namespace in homes), trusted=True)
    others = (d for d in unready if d.namespace not in homes)
    return pods + read_workloads(reader, others, trusted=False)


def read_downstream(
    connection: Connection, deployments: Iterable[BundleDeployment], *, deep: bool, slow: float
) -> Snapshot:
    """Read the workloads that Fleet installed in this cluster. What fails is in `unread`."""
    with Client(connection) as client:
        reader = Reader(client)
        pods = read_workloads(reader, deployments, trusted=True)
        return with_context(reader, Target(), pods, deep=deep, slow=slow)


def find(reader: Reader, target: Target) -> Root:
    """Also reads the clusters that it could reach. Raises UsageError unless exactly one fits."""
    if target.kind == "Cluster":
        _search(reader, Query("Cluster", target.namespace))
        cluster = _cluster(reader, target.name, target.namespace)
        return Root(cluster, cluster)
    found = _search(reader, Query(target.kind, target.namespace, target.name, search=True))
    if len(found) > 1:
        where = listed(sorted(each.namespace for each in found))
        raise UsageError(f"there is a {target.kind} {target.name!r} in {where}: choose with -n")
    if not found:
        where = f" in the namespace {target.namespace!r}" if target.namespace else ""
        raise NotFoundError(f"no {target.kind} {target.name!r}{where}")
    home = found[0].namespace
    if target.cluster:
        reader.require(Query("Cluster", home))
    _attempt(reader, [Query("Cluster", home)])
    _read_mappings(reader, home)
    return Root(found[0], _cluster(reader, target.cluster) if target.cluster else None)


def read_workloads(
    reader: Reader, deployments: Iterable[BundleDeployment], *, trusted: bool
) -> list[Pod]:
    """Unless the cluster is `trusted` to be theirs, only an object's identity makes it count."""
    unready_first = sorted(deployments, key=lambda each: each.is_ready)
    claims = [
        claim
        for each in unready_first
        for claim in installed.claims(each)
        if is_name(claim.ref.name) and is_name(claim.ref.namespace)
    ]
    refs = list(dict.fromkeys(claim.ref for claim in claims))
    if trusted and len(refs) > MOST_WORKLOADS:
        why = f"only {MOST_WORKLOADS} of {len(refs):,} were read; name a Bundle for the others"
        reader.missed("workloads", why)
    pods = []
    for ref in refs[:MOST_WORKLOADS]:
        query = Query(ref.kind, ref.namespace, ref.name)
        try:
            if trusted or _is_theirs(reader, query, (c for c in claims if c.ref == ref)):
                target = Target(kind=ref.kind, name=ref.name, namespace=ref.namespace)
                pods += targets.read(reader, target)
        except (UsageError, ClusterError) as error:
            reader.missed(f"{ref.kind.lower()}/{ref.name} in {ref.namespace}", str(error))
    return pods


def _is_theirs(reader: Reader, query: Query, claims: Iterable[installed.Claim]) -> bool:
    try:
        (found,) = query.run(reader.client).content
    except ClusterError:
        return False  # it is hardly ever here, so no right is asked for
    return isinstance(found, Resource) and any(claim.fits(found) for claim in claims)


def _search(reader: Reader, query: Query) -> list[Resource]:
    """In every namespace if none is given, or else in the context's own."""
    try:
        return reader.require(query)
    except ApiError as error:
        if error.no_such_kind:
            raise ClusterError(ABSENT) from None
        if query.namespace or error.code != 403:
            raise ClusterError(f"cannot read {KINDS[query.kind].plural}: {error}") from None
    return _search(reader, Query(query.kind, reader.client.namespace, query.name, search=True))


def _cluster(reader: Reader, name: str, namespace: str = "") -> TracedCluster:
    return names.cluster_named(_held(reader, TracedCluster), name, namespace)


def _read_mappings(reader: Reader, source: str, destination: str = "") -> None:
    """Those of a Bundle's namespace, with the clusters; or those of all, with their Bundles."""
    _attempt(reader, [Query(_MAPPING, source)])
    sources = {each.namespace for each in _held(reader, fleet.NamespaceMapping)} - {destination}
    if not sources:
        return
    others = [Query("Bundle", each) for each in sources] if destination else [Query("Cluster")]
    _attempt(reader, others)
    homes = {destination} if destination else {c.namespace for c in _held(reader, TracedCluster)}
    _attempt(reader, (Query("Namespace", name=each) for each in sorted(homes - {source})))


def _read_deployments(
    reader: Reader, root: Root, bundles: Sequence[TracedBundle], clusters: Sequence[TracedCluster]
) -> None:
    homes = [each.status.namespace for each in clusters if is_name(each.status.namespace)]
    queries = [root.deployments()] if homes else []
    if root.resource.kind != "Cluster" and len(homes) * len(bundles) <= MOST_BY_NAME:
        queries = [Query("BundleDeployment", home, b.name) for home in homes for b in bundles]
    _attempt(reader, queries)
    awaited = [
        Query(each.kind, each.namespace, dependency.name)
        for each in _held(reader, BundleDeployment)
        for dependency in each.spec.depends_on
        if not each.is_applied and is_name(dependency.name)
    ]
    with reader.optional("they only explain a wait that is reported anyway"):
        reader.attempt("dependencies", awaited[:MOST_BY_NAME])


def _attempt(reader: Reader, queries: Iterable[Query]) -> None:
    """What is missed gets the name that a watch gives it, by which the rules know."""
    if asked := list(queries):
        reader.attempt(f"{asked[0].kind} objects", asked)


def _held(reader: Reader, type_: type[R]) -> list[R]:
    return [each for each in reader.objects.values() if isinstance(each, type_)]
