"""Knows which Bundles match which clusters, and tells what each change makes match."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from unstall.fleet.upstream import targeting
from unstall.fleet.upstream.index import Index
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.targeting import TargetCluster
from unstall.model.fleet import Bundle, Cluster, ClusterGroup
from unstall.model.meta import Ref

Watched = Bundle | Cluster | ClusterGroup


class Pair(NamedTuple):
    """A Bundle and a Cluster of one namespace."""

    namespace: str
    bundle: str
    cluster: str


class MatchIndex:
    def __init__(self) -> None:
        self._index = Index()
        self._clusters: dict[str, dict[str, Cluster]] = defaultdict(dict)  # by namespace, and name
        self._groups: dict[str, dict[str, ClusterGroup]] = defaultdict(dict)
        self._members: dict[str, dict[str, TargetCluster]] = defaultdict(dict)

    def learn(self, obj: Watched, *, gone: bool, release: FleetRelease | None) -> list[Pair]:
        """Returns the pairs that newly match. Without a `release`, it only takes note.

        A Bundle's own change, or a new cluster, gives none: Fleet queues nothing ahead of those.
        """
        namespace, name = obj.namespace, obj.name
        if isinstance(obj, Bundle):
            if gone:
                self._index.remove(obj.ref)
            else:
                self._index.put(obj)
            return []
        clusters, groups = self._clusters[namespace], self._groups[namespace]
        if isinstance(obj, ClusterGroup):
            groups[name] = obj
            if gone:
                del groups[name]
            touched = list(clusters.values())
        elif gone:
            clusters.pop(name, None)
            self._members[namespace].pop(name, None)
            return []
        else:
            clusters[name], touched = obj, [obj]
        return [pair for cluster in touched for pair in self._reseat(cluster, release)]

    def bundle(self, pair: Pair) -> Bundle | None:
        return self._index.get(Ref("Bundle", pair.namespace, pair.bundle))

    def cluster(self, pair: Pair) -> Cluster:
        return self._clusters[pair.namespace][pair.cluster]

    def pairs_of(self, bundle: Bundle, release: FleetRelease) -> Iterator[Pair]:
        for name, member in self._members[bundle.namespace].items():
            if targeting.match(bundle.spec, member, release).deploys:
                yield Pair(bundle.namespace, bundle.name, name)

    def _reseat(self, cluster: Cluster, release: FleetRelease | None) -> Iterator[Pair]:
        namespace, members = cluster.namespace, self._members[cluster.namespace]
        before = members.get(cluster.name)
        members[cluster.name] = after = targeting.target_cluster(
            cluster, self._groups[namespace].values()
        )
        if release is None or before is None or before == after:
            return
        for bundle, was, now in self._index.shifts(before, after, release):
            if bundle.namespace == namespace and now.deploys and not was.deploys:
                yield Pair(namespace, bundle.name, cluster.name)
