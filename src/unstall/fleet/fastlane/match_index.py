"""Tracks which Bundles match which clusters, and which matches each change adds."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from unstall.fleet.upstream import targeting
from unstall.fleet.upstream.bundle_index import BundleIndex
from unstall.fleet.upstream.releases import FleetRelease
from unstall.fleet.upstream.targeting import TargetCluster
from unstall.model.fleet import Bundle, Cluster, ClusterGroup
from unstall.model.meta import Ref

FleetObject = Bundle | Cluster | ClusterGroup


class Pair(NamedTuple):
    """A Bundle and a Cluster of one namespace."""

    namespace: str
    bundle: str
    cluster: str


class MatchIndex:
    """A cache of Bundles, Clusters and ClusterGroups that reports new matches."""

    def __init__(self) -> None:
        self._index = BundleIndex()
        self._clusters: dict[str, dict[str, Cluster]] = defaultdict(dict)  # by namespace, and name
        self._groups: dict[str, dict[str, ClusterGroup]] = defaultdict(dict)
        self._targets: dict[str, dict[str, TargetCluster]] = defaultdict(dict)

    def update(self, obj: FleetObject, *, gone: bool, release: FleetRelease | None) -> list[Pair]:
        """Apply an event, and return the pairs that newly match: none without a `release`.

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
            self._targets[namespace].pop(name, None)
            return []
        else:
            clusters[name], touched = obj, [obj]
        return [pair for cluster in touched for pair in self._rematch(cluster, release)]

    def bundle(self, pair: Pair) -> Bundle | None:
        """Return the pair's Bundle, if it is still indexed."""
        return self._index.get(Ref("Bundle", pair.namespace, pair.bundle))

    def cluster(self, pair: Pair) -> Cluster:
        """Return the pair's Cluster. Raises KeyError if it is not indexed."""
        return self._clusters[pair.namespace][pair.cluster]

    def pairs_of(self, bundle: Bundle, release: FleetRelease) -> Iterator[Pair]:
        """Yield the Bundle's pair with each cluster of its namespace that it deploys to."""
        for name, target in self._targets[bundle.namespace].items():
            if targeting.match(bundle.spec, target, release).deploys:
                yield Pair(bundle.namespace, bundle.name, name)

    def _rematch(self, cluster: Cluster, release: FleetRelease | None) -> Iterator[Pair]:
        namespace, targets = cluster.namespace, self._targets[cluster.namespace]
        before = targets.get(cluster.name)
        targets[cluster.name] = after = targeting.target_cluster(
            cluster, self._groups[namespace].values()
        )
        if release is None or before is None or before == after:
            return
        for bundle, was, now in self._index.match_changes(before, after, release):
            if bundle.namespace == namespace and now.deploys and not was.deploys:
                yield Pair(namespace, bundle.name, cluster.name)
