"""Which objects a target consists of. `read` gets them once, and `watches_for` follows them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from unstall.kube.client import Client
from unstall.kube.errors import ApiError
from unstall.model import kinds
from unstall.model.errors import ClusterError, NotFoundError, UsageError
from unstall.model.kinds import KINDS, Kind
from unstall.model.meta import Ref, Resource
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod
from unstall.model.scaling import HorizontalPodAutoscaler, PodDisruptionBudget
from unstall.model.services import Service
from unstall.model.storage import PersistentVolumeClaim
from unstall.model.target import Target
from unstall.model.workload import WORKLOAD_KINDS, Workload
from unstall.sources.cluster.query import Query
from unstall.sources.cluster.reader import FEW, Reader
from unstall.systems import selectors

# A CronJob has no selector, but the pods of all its Jobs carry this label.
_OF_ANY_JOB = "job-name"
# What else is listed and judged for a namespace, or for all of them.
_BESIDE_PODS = (
    "Service",
    "Ingress",
    "HTTPRoute",
    "Gateway",
    "PersistentVolumeClaim",
    "HorizontalPodAutoscaler",
    "PodDisruptionBudget",
)

_BESIDE_ALL_PODS = (
    "PersistentVolume",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
)


def resolve(reader: Reader, target: Target) -> Target:
    """Return the target with its namespace filled in, and a custom kind under its real name.

    The pods of an object that lies in no namespace are sought in all, unless the user names one.
    """
    if target.is_fleet:
        return replace(target, namespace="") if target.all_namespaces else target
    kind = _kind_of(reader, target) if target.kind else None
    if kind and target.group:
        target = replace(target, kind=kind.name.lower())
    if kind and kind.namespaced and target.all_namespaces:
        raise UsageError(f"a {kind.name} cannot be found by name across all namespaces: use -n")
    if target.all_namespaces or (kind and not (kind.namespaced or target.namespace)):
        return replace(target, namespace="", all_namespaces=True)
    return replace(target, namespace=target.namespace or reader.client.namespace)


def read(reader: Reader, target: Target) -> list[Pod]:
    """Read the target's pods, workloads and events, and return the pods.

    Raises UsageError if the target does not exist, and ClusterError if its pods cannot be read.
    """
    if not target.kind:
        return _read_namespaces(reader, target)
    if target.has_no_pods:
        return _read_object(reader, target)
    root = _read_root(reader, target) if target.kind != "Pod" else None
    of_pods, *of_workloads = _queries(target, root)
    by_job = _queries_by_job(reader, root) if root and target.kind == "CronJob" else None
    pods = _read_pods(reader, target, *([of_pods] if by_job is None else by_job))
    missed = [query for query in of_workloads if reader.attempt(query.api.plural, [query])]
    members = [pod.ref for pod in pods]
    if target.is_generic:
        with reader.optional("an unready pod whose owner is unread is named by itself"):
            _read_generic_owners(reader, root)
    if root and target.kind != "Node":
        owned = _descendants(reader, root)
        # Without the ReplicaSets, the selector is all there is to go by.
        if target.is_generic or not missed:
            pods = [pod for pod in pods if pod.ref in owned]
        members = [*owned, *(pod.ref for pod in pods)]
    elif target.kind in WORKLOAD_KINDS:
        members.append(target.ref)
    reader.events_about("events", members)
    if target.kind != "Node" and not all(pod.has_ended for pod in pods):
        _read_beside_pods(reader, [Query("Service", target.namespace)])
    if target.kind == "Node":
        with reader.optional("the node's own conditions show whether it has a fault"):
            reader.events_about("events of nodes", [Ref("Node", "", target.name)])
    else:
        read_owners(reader, [root] if root else pods if target.kind == "Pod" else [])
    return pods


def watches_for(client: Client, target: Target) -> list[Query]:
    """Return the narrowest watches that show the target: one for each kind, and the pods' first.

    Raises UsageError if the target does not exist.
    """
    reader, namespace = Reader(client), target.namespace
    root = _read_root(reader, target) if target.kind else None
    if namespace and not target.kind:
        _check_namespace(reader, namespace)
    of_pods, *of_workloads = _queries(target, root)
    # No selector reaches the events of pods that are yet to come.
    queries = [of_pods, Query("Event", namespace, about=target.ref if of_pods.name else None)]
    if target.kind == "Node":
        of_workloads = [Query(kind, namespace) for kind in WORKLOAD_KINDS]
    elif target.kind:
        above = _read_workloads_above(reader, [root] if root else [])
        queries += (Query(ref.kind, ref.namespace, ref.name) for ref in (target.ref, *above))
    node = root.spec.node_name if isinstance(root, Pod) else of_pods.node
    # Owner references are anyone's to write, and may lead back to a kind that we have.
    first_of_kind: dict[str, Query] = {}
    for query in (*queries[:3], *of_workloads, *queries[3:], Query("Node", name=node)):
        first_of_kind.setdefault(query.kind, query)
    if reader.lost:
        raise reader.lost
    return list(first_of_kind.values())


def read_owners(reader: Reader, resources: Sequence[Resource]) -> None:
    """Read the workloads above these objects, and their events."""
    with reader.optional("the target's owners are not part of the target"):
        above = _read_workloads_above(reader, resources)
        reader.events_about("events", [ref for ref in above if ref in reader.objects])


def pods_refused(query: Query, error: ApiError) -> UsageError | ClusterError:
    """Return the error to raise when the query without which nothing can be judged fails."""
    if error.code == 400 and query.labels:
        return UsageError(f"the selector {query.labels!r} is invalid: {error}")
    return ClusterError(f"cannot read {query.api.plural}: {error}")


def _read_namespaces(reader: Reader, target: Target) -> list[Pod]:
    """Read a target that names no object: the pods, events and workloads of its namespaces."""
    of_pods, *of_workloads = _queries(target, None)
    others = [Query("Event", target.namespace), *of_workloads]
    kinds_beside = ["Service"] if target.selector else _BESIDE_PODS
    beside = [Query(kind, target.namespace) for kind in kinds_beside]
    above = [] if target.selector else _queries_above(target.namespace)
    reader.start([*others, *beside, *above])
    pods = _read_pods(reader, target, of_pods)
    for query in others:
        reader.attempt(query.api.plural, [query])
    if not target.namespace:
        _read_beside_pods(reader, [*beside, *above])
        return pods
    _read_beside_pods(reader, beside)
    is_empty = not (reader.objects or reader.events)
    reader.list_all(above)  # outside the namespace, so a refusal hides nothing that was asked for
    if is_empty and Ref("Namespace", "", target.namespace) not in reader.objects:
        _check_namespace(reader, target.namespace)
    return pods


def _queries_above(namespace: str) -> list[Query]:
    """Return the queries for what lies in no namespace and is judged with one, or with all."""
    aggregated = Query("APIService", labels="!kube-aggregator.kubernetes.io/automanaged")
    if namespace:
        return [Query("Namespace", name=namespace), aggregated]
    return [Query("Namespace", phase="Terminating"), aggregated, *map(Query, _BESIDE_ALL_PODS)]


def _read_beside_pods(reader: Reader, queries: Sequence[Query]) -> None:
    """List kinds that a role made for pods may not allow. Those that fail share an `Unread`."""
    if failed := reader.list_all(queries):
        what = join_names((query.api.plural for query in failed), len(failed))
        why = str(next(iter(failed.values())))
        reader.missed(what, why, harmless_because="the pods and workloads are judged without them")


def _read_object(reader: Reader, target: Target) -> list[Pod]:
    """Read a Service or the like. Return the pods that it selects, or that use it."""
    root = _read_root(reader, target)
    reader.events_about("events", [root.ref] if root else [])
    if root and root.kind in ("Ingress", "HTTPRoute"):
        reader.attempt("services", [Query("Service", root.namespace)])
        for kind in ("Pod", "Event", *WORKLOAD_KINDS):
            reader.attempt(KINDS[kind].plural, [Query(kind, root.namespace)])
    if isinstance(root, HorizontalPodAutoscaler | PodDisruptionBudget):
        return _read_pods_under(reader, root)
    if not isinstance(root, Service | PersistentVolumeClaim):
        return []
    pods = _read_namespaces(reader, Target(namespace=target.namespace))
    if isinstance(root, Service):
        return [pod for pod in pods if root.selects(pod.metadata.labels)]
    return [pod for pod in pods if root.name in pod.volume_claims]


def _read_pods_under(
    reader: Reader, root: HorizontalPodAutoscaler | PodDisruptionBudget
) -> list[Pod]:
    """Read the namespace of an autoscaler or a budget, and return the pods that it governs."""
    pods = _read_namespaces(reader, Target(namespace=root.namespace))
    above = reader.objects.get(root.target) if isinstance(root, HorizontalPodAutoscaler) else root
    selector = above.spec.selector if isinstance(above, Workload | PodDisruptionBudget) else None
    terms = list(selectors.requirements(selector)) if selector else None
    return [p for p in pods if terms is not None and selectors.matches(terms, p.metadata.labels)]


def _queries(target: Target, root: Resource | None) -> list[Query]:
    """Return the query for the target's pods, and then those for the workloads within it."""
    query = partial(Query, namespace=target.namespace)
    if target.kind == "Pod":
        return [query("Pod", name=target.name)]
    if target.kind == "Node":
        return [query("Pod", labels=target.selector, node=target.name)]
    if target.kind not in WORKLOAD_KINDS:
        # No selector for workloads: their own labels need not be those of their pods.
        return [query("Pod", labels=target.selector), *map(query, WORKLOAD_KINDS)]
    labels, between = _selector_of(root), KINDS[target.kind].owns
    of_pods = query("Pod", labels=_OF_ANY_JOB if target.kind == "CronJob" else labels)
    return [of_pods, query(between, labels=labels)] if between else [of_pods]


def _queries_by_job(reader: Reader, cron_job: Resource) -> list[Query] | None:
    """Return a query for the pods of each of a CronJob's Jobs. None if those are many or unread."""
    if reader.attempt("jobs", [Query("Job", cron_job.namespace)]):
        return None
    jobs = [each for each in reader.objects.values() if each.owner == cron_job.ref]
    queries = [Query("Pod", job.namespace, labels=_selector_of(job)) for job in jobs]
    return queries if len(queries) <= FEW else None


def _kind_of(reader: Reader, target: Target) -> Kind:
    if not target.group:
        return KINDS[target.kind]
    if kind := reader.discovery.find(target.kind, target.group):
        return kind
    raise UsageError(f"the cluster serves no {target.kind!r} in the API group {target.group!r}")


def _read_root(reader: Reader, target: Target) -> Resource | None:
    """Return the object that the user named, or None if it cannot be read."""
    kind = _kind_of(reader, target)
    query = Query.of(kind, target.namespace if kind.namespaced else "", target.name)
    if reader.attempt(kind.plural, [query]):
        return None
    if found := reader.objects.get(Ref(kind.name, query.namespace, query.name, kind.group)):
        return found
    raise _not_found(query)


def _read_pods(reader: Reader, target: Target, *queries: Query) -> list[Pod]:
    """Read pods. Where a node's are refused in all namespaces, those of the user's own will do."""
    try:
        return [found for found in reader.require(*queries) if isinstance(found, Pod)]
    except ApiError as error:
        query = queries[0]
        if error.no_such_object:
            raise _not_found(query) from None
        if query.namespace or target.kind != "Node":
            raise pods_refused(query, error) from None
        own = reader.client.namespace
        pods = _read_pods(reader, target, Query("Pod", own, labels=query.labels, node=query.node))
        reader.missed(f"pods outside the namespace {own}", str(pods_refused(query, error)))
        return pods


def _read_workloads_above(reader: Reader, level: Sequence[Resource]) -> list[Ref]:
    """Read the workloads that own these objects, and so on up. Return them, nearest first."""
    above: dict[Ref, None] = {}
    while level:
        owners = {ref for each in level if (ref := each.owner) and ref.is_a(*WORKLOAD_KINDS)}
        refs = sorted(owners - above.keys())
        for kind in (KINDS[name] for name in dict.fromkeys(ref.kind for ref in refs)):
            of_kind = (ref for ref in refs if ref.kind == kind.name)
            reader.get_named(kind.plural, kind, of_kind, prove_absence=False)
        above |= dict.fromkeys(refs)
        level = [reader.objects[ref] for ref in refs if ref in reader.objects]
    return list(above)


def _read_generic_owners(reader: Reader, root: Resource | None) -> None:
    """Read the custom owners of all that has been read, and theirs: any may lead to `root`.

    Of the core group only ReplicationControllers are read, so never a Secret or a ConfigMap.
    """
    seen: set[Ref] = set()
    while level := [each for each in reader.objects.values() if each.ref not in seen]:
        seen.update(each.ref for each in level)
        by_kind = defaultdict(set)
        for ref in (ref for each in level if each is not root for ref in _owner_refs(each)):
            if ref.is_a("ReplicationController") or (ref.group and not ref.is_a(*WORKLOAD_KINDS)):
                by_kind[ref.kind.lower(), ref.group].add(ref)
        for (word, group), refs in sorted(by_kind.items()):
            try:
                kind = reader.discovery.find(word, group) if group else kinds.find(word)
            except ClusterError as error:
                reader.missed(f"{word}.{group}", str(error))
                continue
            if kind:
                placed = (ref if kind.namespaced else replace(ref, namespace="") for ref in refs)
                reader.get_named(
                    f"{kind.plural}.{group}".rstrip("."), kind, placed, prove_absence=False
                )


def _descendants(reader: Reader, root: Resource) -> dict[Ref, None]:
    """Return the root, and all that has been read of what it owns at any depth."""
    children = defaultdict(list)
    for each in reader.objects.values():
        for owner in _owner_refs(each):
            located = owner if owner in reader.objects else replace(owner, namespace="")
            children[located].append(each.ref)
    found, pending = {root.ref: None}, [root.ref]
    while pending:
        new = [ref for ref in children[pending.pop()] if ref not in found]
        found |= dict.fromkeys(new)
        pending += new
    return found


def _owner_refs(resource: Resource) -> list[Ref]:
    return [owner.ref(resource.namespace) for owner in resource.metadata.owner_references]


def _check_namespace(reader: Reader, namespace: str) -> None:
    """Raise if it does not exist. A list in a misspelt one succeeds, and would pass for healthy."""
    try:
        reader.client.get(KINDS["Namespace"].path(name=namespace))
    except ClusterError as error:
        if isinstance(error, ApiError) and error.no_such_object:
            raise _not_found(Query("Namespace", name=namespace)) from None
        reader.missed(f"the namespace {namespace}", str(error))


def _not_found(query: Query) -> NotFoundError:
    where = f" in the namespace {query.namespace!r}" if query.namespace else ""
    return NotFoundError(f"no {query.kind} {query.name!r}{where}")


def _selector_of(resource: Resource | None) -> str:
    """Return a workload's selector as `-l` takes it. Empty, for everything, if it has none."""
    selector = resource.spec.selector if isinstance(resource, Workload) else None
    terms = selectors.requirements(selector) if selector else ()
    known = (each for each in terms if each.operator in selectors.TAKES_VALUES)
    return ",".join(map(selectors.format_requirement, known))
