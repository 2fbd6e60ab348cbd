"""Reads a live cluster for `why`: the target, and then whatever the rules ask for.

A healthy target costs few requests beyond its own objects. The rules run on what has been read so
far, what they ask for is read, and they run again.
"""

from collections.abc import Callable

from unstall.analysis.cluster import SLOW, ClusterView
from unstall.app import warm_up
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.model.pod import Pod
from unstall.model.snapshot import Snapshot
from unstall.model.target import Target
from unstall.sources.cluster import kubelets, plan
from unstall.sources.cluster.logs import LogReader
from unstall.sources.cluster.reader import Reader
from unstall.sources.interning import PodInterner

# A link takes up to three rounds if it leads to another namespace: for its Services, its pods and
# their logs. Within what has been read, one round follows a chain to its end.
ROUNDS = 32

_ONLY_EXPLAINS = "it only helps to explain a stall, which the pods' own status would show"


def read_cluster(
    connection: Connection,
    target: Target,
    *,
    deep: bool = False,
    logs: bool = True,
    slow: float = SLOW,
    read_pods: Callable[[Reader, Target], list[Pod]] = plan.read,
) -> tuple[Snapshot, Target]:
    """Return the evidence about a target, and the target with its namespace filled in.

    Whatever is refused or fails is listed in the snapshot's `unread`. Raises ClusterError only
    if the target's pods cannot be read, and UsageError if the target does not exist.
    """
    with Client(connection) as client:
        reader = Reader(client, PodInterner())
        target = plan.resolve(reader, target)
        pods = warm_up.during(lambda: read_pods(reader, target))
        from unstall.causes import needs
        from unstall.causes.changes import revisions

        troubled = [pod for pod in pods if needs.is_troubled(pod, slow)]
        node = target.name if target.kind == "Node" else ""
        if node:
            plan.read_owners(reader, troubled)
        with reader.optional(_ONLY_EXPLAINS):
            reader.fetch(needs.of_specs(troubled))
            reader.fetch(needs.of_siblings(troubled, pods))
            reader.fetch(list(revisions.needs_of(reader.objects.values(), troubled)))
            reader.fetch(needs.of_queued(reader.objects.values()))
            log_reader = LogReader(reader, slow)
            if logs:
                log_reader.read(pods)
            for _ in range(ROUNDS):
                view = ClusterView(reader.snapshot(), slow)
                troubled = needs.ask_rules(view, target, troubled)
                is_new = reader.fetch([need for need in view.needs if not need.log])
                if not (is_new | (logs and log_reader.read(troubled, view.needs))):
                    if not deep:
                        return view.snapshot, target
                    break
            else:
                reader.missed("the rest of the chain", "name its last link to follow it further")
        if deep and reader.lost:
            reader.missed("kubelets", str(reader.lost))
        elif deep:
            kubelets.read(reader, pods, node=node)
        return reader.snapshot(), target
