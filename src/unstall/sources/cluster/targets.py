"""Reads the target itself: its pods, its workloads and the events of both."""

from collections.abc import Iterable, Sequence

import msgspec

from unstall.kube.errors import ApiError
from unstall.model.errors import ClusterError, NotFoundError, UsageError
from unstall.model.kinds import KINDS
from unstall.model.meta import LabelSelector, Ref, Resource
from unstall.model.pod import Pod
from unstall.model.target import Target
from unstall.model.workload import WORKLOAD_KINDS, Workload
from unstall.sources.cluster.query import Query
from unstall.sources.cluster.reader import FEW, Reader

# These own their pods through another workload.
INTERMEDIATE = {"Deployment": "ReplicaSet", "CronJob": "Job"}
_TERMS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}


def located(target: Target, own_namespace: str) -> Target:
    """A node's pods lie in any namespace, unless the user names one."""
    if target.is_fleet:
        return msgspec.structs.replace(target, namespace="") if target.all_namespaces else target
    if target.all_namespaces and target.name and target.kind != "Node":
        raise UsageError(f"a {target.kind} cannot be found by name across all namespaces: use -n")
    if target.all_namespaces or (target.kind == "Node" and not target.namespace):
        return msgspec.structs.replace(target, namespace="", all_namespaces=True)
    return msgspec.structs.replace(target, namespace=target.namespace or own_namespace)


def read(reader: Reader, target: Target) -> list[Pod]:
    """Returns the target's pods."""
    if not target.name:
        return _read_scope(reader, target)
    if target.kind == "Node":
        return _read_node(reader, target)
    ref = Ref(target.kind, target.namespace, target.name)
    if target.kind != "Pod":
        return _read_workload(reader, ref)
    pods = _read_pods(reader, Query("Pod", ref.namespace, ref.name))
    reader.events_about("events", [ref])
    return pods


def read_owners(reader: Reader, level: Sequence[Resource]) -> None:
    """The workloads above these objects, which lie two deep at most, and their events."""
    owners: list[Ref] = []
    with reader.optional("the target's owners are not part of the target"):
        for _ in range(2):
            refs = sorted({ref for each in level if (ref := owner_of(each)).kind in WORKLOAD_KINDS})
            for kind in dict.fromkeys(ref.kind for ref in refs):
                of_kind = (ref for ref in refs if ref.kind == kind)
                reader.named(KINDS[kind].plural, kind, of_kind, prove_absence=False)
            level = [reader.objects[ref] for ref in refs if ref in reader.objects]
            owners += (each.ref for each in level)
        reader.events_about("events", owners)


def _read_scope(reader: Reader, target: Target) -> list[Pod]:
    namespace = target.namespace
    pods = _read_pods(reader, Query("Pod", namespace, labels=target.selector))
    reader.attempt("events", [Query("Event", namespace)])
    for kind in WORKLOAD_KINDS:
        # No selector: a workload's own labels need not be those of its pods.
        reader.attempt(KINDS[kind].plural, [Query(kind, namespace)])
    if namespace and not (reader.objects or reader.events):
        check_namespace(reader, namespace)
    return pods


def _read_node(reader: Reader, target: Target) -> list[Pod]:
    ref = Ref("Node", "", target.name)
    read_root(reader, ref)
    labels, node, own_namespace = target.selector, target.name, reader.client.namespace
    try:
        pods = _read_pods(reader, Query("Pod", target.namespace, labels=labels, node=node))
    except ClusterError as error:
        if target.namespace:
            raise
        pods = _read_pods(reader, Query("Pod", own_namespace, labels=labels, node=node))
        reader.missed(f"pods outside the namespace {own_namespace}", str(error))
    reader.events_about("events", [pod.ref for pod in pods])
    with reader.optional("the node's own conditions show whether it has a fault"):
        reader.events_about("events of nodes", [ref])
    return pods


def _read_workload(reader: Reader, ref: Ref) -> list[Pod]:
    root = read_root(reader, ref)
    selectors = [selector_of(root)]
    owners, traced = [ref], True
    if kind := INTERMEDIATE.get(ref.kind):
        query = Query(kind, ref.namespace, labels=selectors[0])
        traced = not reader.attempt(KINDS[kind].plural, [query])
        children = [each for each in reader.objects.values() if owner_of(each) == ref]
        owners += (child.ref for child in children)
        if ref.kind == "CronJob" and traced and len(children) <= FEW:
            selectors = [selector_of(job) for job in children]  # a CronJob has none of its own
    pods = _read_pods(reader, *(Query("Pod", ref.namespace, labels=each) for each in selectors))
    if traced:
        owning = set(owners)
        pods = [pod for pod in pods if owner_of(pod) in owning]
    reader.events_about("events", owners + [pod.ref for pod in pods])
    read_owners(reader, [root] if root else [])
    return pods


def read_root(reader: Reader, ref: Ref) -> Resource | None:
    """The object that the user named, or None if it cannot be read."""
    query = Query(ref.kind, ref.namespace, ref.name)
    if reader.attempt(KINDS[ref.kind].plural, [query]):
        return None
    if ref not in reader.objects:
        raise _not_found(query)
    return reader.objects[ref]


def _read_pods(reader: Reader, *queries: Query) -> list[Pod]:
    try:
        return [found for found in reader.require(*queries) if isinstance(found, Pod)]
    except ApiError as error:
        if error.no_such_object:
            raise _not_found(queries[0]) from None
        raise pods_refused(queries[0], error) from None


def pods_refused(query: Query, error: ApiError) -> UsageError | ClusterError:
    if error.code == 400 and query.labels:
        return UsageError(f"the selector {query.labels!r} is invalid: {error}")
    return ClusterError(f"cannot read {KINDS[query.kind].plural}: {error}")


def check_namespace(reader: Reader, namespace: str) -> None:
    """A list in a misspelt namespace succeeds, and would pass for healthy."""
    try:
        reader.client.get(KINDS["Namespace"].path(name=namespace))
    except ClusterError as error:
        if isinstance(error, ApiError) and error.no_such_object:
            raise _not_found(Query("Namespace", name=namespace)) from None
        reader.missed(f"the namespace {namespace}", str(error))


def _not_found(query: Query) -> NotFoundError:
    where = f" in the namespace {query.namespace!r}" if query.namespace else ""
    return NotFoundError(f"no {query.kind} {query.name!r}{where}")


def owner_of(resource: Resource) -> Ref:
    owner = resource.metadata.controller
    return Ref(owner.kind, resource.namespace, owner.name) if owner else Ref()


def selector_of(resource: Resource | None) -> str:
    """In the syntax of `-l`. Empty, which selects everything, if there is none to go by."""
    selector = resource.spec.selector if isinstance(resource, Workload) else None
    return ",".join(_terms(selector)) if selector else ""


def _terms(selector: LabelSelector) -> Iterable[str]:
    for key, value in selector.match_labels.items():
        yield f"{key}={value}"
    for each in selector.match_expressions:
        if each.operator in _TERMS:
            yield _TERMS[each.operator].format(each.key, ",".join(each.values))
