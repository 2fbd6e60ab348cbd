"""Chooses the narrowest watches that show a target: at most one for each kind."""

from collections.abc import Iterator

from unstall.kube.client import Client
from unstall.model.meta import Ref, Resource
from unstall.model.pod import Pod
from unstall.model.target import Target
from unstall.model.workload import WORKLOAD_KINDS
from unstall.sources.cluster import targets
from unstall.sources.cluster.query import Query
from unstall.sources.cluster.reader import Reader

# A CronJob has no selector, but the pods of all its Jobs carry this label.
_OF_ANY_JOB = "job-name"


def queries_for(client: Client, target: Target) -> list[Query]:
    """The one that matters most comes first. Raises UsageError if the target does not exist."""
    reader = Reader(client)
    if not target.name or target.kind == "Node":
        queries = _for_scope(reader, target)
    else:
        ref = Ref(target.kind, target.namespace, target.name)
        queries = _for_pod(reader, ref) if ref.kind == "Pod" else _for_workload(reader, ref)
    # Owner references are anyone's to write, and may lead back to a kind that we have.
    first_of_kind: dict[str, Query] = {}
    for query in queries:
        first_of_kind.setdefault(query.kind, query)
    if reader.lost:
        raise reader.lost
    return list(first_of_kind.values())


def _for_scope(reader: Reader, target: Target) -> Iterator[Query]:
    namespace, node = target.namespace, target.name
    if node:
        targets.read_root(reader, Ref("Node", "", node))
    elif namespace:
        targets.check_namespace(reader, namespace)
    yield Query("Pod", namespace, labels=target.selector, node=node)
    yield Query("Event", namespace)
    # No selector: a workload's own labels need not be those of its pods.
    yield from (Query(kind, namespace) for kind in WORKLOAD_KINDS)
    yield Query("Node", name=node)


def _for_pod(reader: Reader, ref: Ref) -> Iterator[Query]:
    pod = targets.read_root(reader, ref)
    yield Query("Pod", ref.namespace, ref.name)
    yield Query("Event", ref.namespace, about=ref)
    yield from _owners(reader, pod)
    yield Query("Node", name=pod.spec.node_name if isinstance(pod, Pod) else "")


def _for_workload(reader: Reader, ref: Ref) -> Iterator[Query]:
    root = targets.read_root(reader, ref)
    labels = targets.selector_of(root)
    yield Query("Pod", ref.namespace, labels=_OF_ANY_JOB if ref.kind == "CronJob" else labels)
    yield Query("Event", ref.namespace)  # no selector reaches the events of pods yet to come
    yield Query(ref.kind, ref.namespace, ref.name)
    if kind := targets.INTERMEDIATE.get(ref.kind):
        yield Query(kind, ref.namespace, labels=labels)
    yield from _owners(reader, root)
    yield Query("Node")


def _owners(reader: Reader, resource: Resource | None) -> Iterator[Query]:
    """The workloads above an object, which lie two deep at most."""
    for _ in range(2):
        if resource is None or (ref := targets.owner_of(resource)).kind not in WORKLOAD_KINDS:
            return
        yield Query(ref.kind, ref.namespace, ref.name)
        reader.named("owners", ref.kind, [ref], prove_absence=False)
        resource = reader.objects.get(ref)
