"""Reads what a target needs from a live cluster, and nothing else. It only ever sends GET."""

import dataclasses
from collections.abc import Callable, Sequence

from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.model.pod import Pod
from unstall.model.snapshot import Snapshot
from unstall.model.target import Target
from unstall.sources.cluster import context, kubelets, logs, progress, targets
from unstall.sources.cluster.reader import Reader

_ONLY_EXPLAINS = "it only helps to explain a stall, which the pods' own status would show"


def read_cluster(
    connection: Connection,
    target: Target,
    *,
    deep: bool = False,
    slow: float = 30.0,
    read_pods: Callable[[Reader, Target], list[Pod]] = targets.read,
) -> tuple[Snapshot, Target]:
    """The evidence about a target, and the target with the context's namespace filled in.

    Whatever is refused or fails is listed in the snapshot's `unread`. Raises ClusterError only
    if the target's pods cannot be read, and UsageError if the target does not exist.
    """
    with Client(connection) as client:
        target = targets.located(target, client.namespace)
        reader = Reader(client)
        pods = read_pods(reader, target)
        return with_context(reader, target, pods, deep=deep, slow=slow), target


def with_context(
    reader: Reader, target: Target, pods: Sequence[Pod], *, deep: bool, slow: float
) -> Snapshot:
    troubled = [pod for pod in pods if progress.is_troubled(pod, slow)]
    if target.kind in ("Pod", "Node"):
        targets.read_owners(reader, pods if target.kind == "Pod" else troubled)
    with reader.optional(_ONLY_EXPLAINS):
        context.read(reader, troubled)
        context.read_nodes_of_twins(reader, troubled, pods)
    if deep and reader.lost:
        reader.missed("kubelets and container logs", str(reader.lost))
    elif deep:
        kubelets.read(reader, pods, node=target.name if target.kind == "Node" else "")
        with reader.optional(_ONLY_EXPLAINS):
            logs.read(reader, pods)
    return dataclasses.replace(reader.snapshot(), live=True)
