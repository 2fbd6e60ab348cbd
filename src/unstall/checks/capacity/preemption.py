"""Tests whether pods that fit no node could preempt pods of lower priority."""

from collections.abc import Sequence
from functools import cached_property

from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit.node_state import Load
from unstall.analysis.fit.requests import PodRequests, RequestsCache
from unstall.checks.capacity.nodes import SimulatedNode
from unstall.model.pod import Pod

_BUILT_IN = {"": 0, "system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_HIGHEST_CUSTOM = 1_000_000_000


class Preemption:
    """Simulates preemption, and remembers its victims from one workload to the next."""

    def __init__(self, cluster: ClusterView, pod_requests: RequestsCache) -> None:
        self._snapshot, self._pod_requests = cluster.snapshot, pod_requests
        self.gone: set[int] = set()  # the identities of pods whose room is spoken for

    def makes_room(
        self,
        pod: Pod,
        requests: PodRequests,
        hosts: Sequence[SimulatedNode],
        count: int,
        *,
        one_each: bool,
    ) -> bool:
        """Return whether preemption would let `count` such pods onto the nodes.

        If so, its victims are not offered to another workload.
        """
        like = self._examples.get(pod.spec.priority_class_name, pod)
        if "Never" in (pod.spec.preemption_policy, like.spec.preemption_policy):
            return False
        priority = self._priority(pod if pod.spec.priority is not None else like)
        if priority <= self._lowest:
            return False
        victims: list[Pod] = []
        for host in hosts:
            gained, evicted = self._free(host, requests, priority, 1 if one_each else count)
            count -= gained
            victims += evicted
            if count <= 0:
                self.gone.update(map(id, victims))
                return True
        return False

    def _free(
        self, host: SimulatedNode, requests: PodRequests, priority: int, most: int
    ) -> tuple[int, list[Pod]]:
        load, before = Load(dict(host.load.taken)), host.fits(requests)[0]
        gained, evicted = 0, []
        for pod in sorted(self._snapshot.pods_on(host.node.name), key=self._priority):
            if self._priority(pod) >= priority or gained >= most:
                break
            if not (id(pod) in self.gone or pod.has_ended or pod.metadata.deletion_timestamp):
                load.add(self._pod_requests.of(pod), -1)
                evicted.append(pod)
                gained = host.fits(requests, load)[0] - before
        return min(gained, most), evicted if gained else []

    @staticmethod
    def _priority(pod: Pod) -> int:
        """Return the pod's priority. A class that no pod has yet may be as high as any."""
        if pod.spec.priority is not None:
            return pod.spec.priority
        return _BUILT_IN.get(pod.spec.priority_class_name, _HIGHEST_CUSTOM)

    @cached_property
    def _examples(self) -> dict[str, Pod]:
        """A pod of each PriorityClass, into which admission has written its value and policy."""
        pods = self._snapshot.every(Pod)
        return {pod.spec.priority_class_name: pod for pod in pods if pod.spec.priority is not None}

    @cached_property
    def _lowest(self) -> int:
        return min(map(self._priority, self._snapshot.every(Pod)), default=0)
