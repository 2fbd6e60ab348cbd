"""Lists, across the cluster, the kinds that the chosen checks judge. It only ever sends GET."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.errors import ApiError
from unstall.model.errors import ClusterError
from unstall.model.kinds import KINDS, is_name
from unstall.model.node import Node
from unstall.model.plan import Plan
from unstall.model.snapshot import Snapshot
from unstall.model.workload import WORKLOAD_KINDS
from unstall.sources.cluster import kubelets
from unstall.sources.cluster.query import Query
from unstall.sources.cluster.reader import Reader
from unstall.sources.interning import PodInterner
from unstall.systems.kubelet import config_key

MOST_KUBELETS = 20

_DEFINITION = "NetworkAttachmentDefinition"
_NETWORKS = (_DEFINITION, "IPPool", "OverlappingRangeIPReservation", "NodeSlicePool")
_DEVICES = ("ResourceSlice", "DeviceClass", "ResourceClaim")
_DEMAND = ("Node", "Pod", *WORKLOAD_KINDS)

# For each check, the kinds without which it has no verdict, and those that only refine one.
_KINDS: dict[str, tuple[Sequence[str], Sequence[str]]] = {
    "addresses": (_DEMAND, ("LimitRange", "NodePool", "EC2NodeClass", *_DEVICES)),
    "networks": ((_DEFINITION, "Pod", *WORKLOAD_KINDS), ("Node", *_NETWORKS)),
    "cpu": (_DEMAND, ("LimitRange",)),
    "versions": (("Node",), (*_DEMAND, *_DEVICES, _DEFINITION)),
    "fleet": (("Bundle",), ("Deployment", "Cluster")),
}
_REFINES = "it only refines a prediction, and a check that cannot do without it says so"
_KUBELET_CHECKS = ("addresses", "cpu", "versions")


def read_inventory(
    connection: Connection,
    checks: Collection[str],
    *,
    namespace: str = "",
    deep: bool = False,
    plan: Plan | None = None,
) -> Snapshot:
    """Return a snapshot of all that these checks judge.

    Whatever is refused or fails is in `unread`. Raises ClusterError if nothing can be read.
    """
    planned = plan.objects if plan else {}
    with Client(connection) as client:
        homes = {namespace or client.namespace, *(ref.namespace for ref in planned)}
        inventory = _Inventory(
            Reader(client, PodInterner()), checks, sorted(filter(is_name, homes))
        )
        reader = inventory.reader
        inventory.new_pods_in = {r.namespace for r in planned if r.kind in ("Pod", *WORKLOAD_KINDS)}
        # Pools come before pods, so that a pod which has just started never looks like a leak.
        inventory.read([kind for kind in _kinds_of(checks) if kind != "Pod"])
        has_networks = any(ref.kind in _NETWORKS for ref in (*reader.objects, *planned))
        if "Pod" in _kinds_of([name for name in checks if name != "networks" or has_networks]):
            inventory.read(["Pod"])
        if deep and not set(checks).isdisjoint(_KUBELET_CHECKS):
            _read_kubelets(reader)
        snapshot = reader.snapshot()
    if inventory.failure and not snapshot.coverage:
        raise inventory.failure
    return snapshot


def _kinds_of(checks: Collection[str]) -> list[str]:
    return list(dict.fromkeys(kind for name in checks for kinds in _KINDS[name] for kind in kinds))


class _Inventory:
    """Lists kinds across the cluster, or in the user's namespaces where that is refused."""

    def __init__(self, reader: Reader, checks: Collection[str], homes: Sequence[str]) -> None:
        self.reader = reader
        self.failure: ClusterError | None = None  # the first
        self.new_pods_in: set[str] = set()  # namespaces, whose LimitRanges give them requests
        self._needed = {kind for name in checks for kind in _KINDS[name][0]}
        self._homes = homes  # the namespaces to try if the whole cluster is refused

    def read(self, kinds: Sequence[str]) -> None:
        queries = [Query(kind) for kind in kinds]
        # One request finds out alone that a server is unreachable, or wants a new credential.
        failed = self.reader.list_all(queries[:1]) | self.reader.list_all(queries[1:])
        narrower = [
            Query(query.kind, home)
            for query, error in failed.items()
            if isinstance(error, ApiError) and error.code == 403
            for home in (self._homes if KINDS[query.kind].namespaced else ())
        ]
        refused = self.reader.list_all(narrower)
        for query, error in failed.items():
            self.failure = self.failure or error
            if self.reader.has_answered(query):  # a namespace has shown that it is not served
                continue
            read = [q.namespace for q in narrower if q.kind == query.kind and q not in refused]
            what = KINDS[query.kind].plural + (f" outside {', '.join(read)}" if read else "")
            limits_plan = query.kind == "LimitRange" and not self.new_pods_in.issubset(read)
            harmless = "" if query.kind in self._needed or limits_plan else _REFINES
            self.reader.missed(what, str(error), harmless_because=harmless)


def _read_kubelets(reader: Reader) -> None:
    """Read one kubelet's configuration for each kind of node, as those come from one template."""
    alike = defaultdict(list)
    for node in reader.objects.values():
        if isinstance(node, Node):
            alike[config_key(node)].append(node)
    commonest = sorted(alike.values(), key=len, reverse=True)
    chosen = [max(nodes, key=lambda n: n.is_ready).name for nodes in commonest[:MOST_KUBELETS]]
    if len(commonest) > len(chosen):
        why = f"only the commonest {len(chosen)} of {len(commonest)} kinds of node were asked"
        reader.missed("kubelets", why)
    if reader.lost:
        reader.missed("kubelet configuration", str(reader.lost))
    else:
        kubelets.read_configs(reader, chosen)
