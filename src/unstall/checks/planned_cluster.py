"""The cluster as it will be once the plan is applied."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from msgspec import msgpack

from unstall.analysis.cluster import ClusterView
from unstall.checks.demands import Demand, demands_of
from unstall.model.meta import Origin, Ref, Resource
from unstall.model.node import KubeletConfig, Node
from unstall.model.plan import Plan
from unstall.model.pod import Pod
from unstall.model.snapshot import Snapshot
from unstall.systems import kubelet, selectors, taints
from unstall.systems.advisories import Advisory
from unstall.systems.taints import TaintCategory

R = TypeVar("R", bound=Resource)

_PASSING = (TaintCategory.START_UP,)
_SLOW = 30.0  # seconds, as in `why`


class PlannedCluster:
    def __init__(self, snapshot: Snapshot, plan: Plan, advisories: Sequence[Advisory] = ()) -> None:
        self.snapshot = snapshot  # what exists
        self.plan = plan
        self.advisories = advisories
        self._eligible: dict[bytes, Sequence[Node]] = {}

    def every(self, type_: type[R]) -> Sequence[R]:
        """What exists and what is planned. A manifest replaces the object of its name."""
        planned = [each for each in self.plan.objects.values() if isinstance(each, type_)]
        if not planned:
            return self.snapshot.every(type_)
        return [
            *(e for e in self.snapshot.every(type_) if e.ref not in self.plan.objects),
            *planned,
        ]

    def get(self, type_: type[R], ref: Ref) -> R | None:
        planned = self.plan.objects.get(ref)
        return planned if isinstance(planned, type_) else self.snapshot.get(type_, ref)

    def lists(self, kind: str, namespace: str = "") -> bool:
        """Whether an object of this kind that is not here will not exist."""
        return self.snapshot.covers(kind, namespace=namespace)

    @property
    def harmless_without_cluster(self) -> str:
        """Why the lack of a cluster's state is harmless. Empty if any of that state was given."""
        has_cluster = self.snapshot.live or bool(self.snapshot.objects)
        return "" if has_cluster else "no cluster was given, so only the manifests are judged"

    @cached_property
    def nodes(self) -> Sequence[Node]:
        """Without those that evidence merely names."""
        return [node for node in self.every(Node) if node.origin is not Origin.MENTION]

    @cached_property
    def view(self) -> ClusterView:
        """For the rules of `why`, which judge what exists."""
        return ClusterView(self.snapshot, _SLOW, advisories=self.advisories or None)

    @cached_property
    def demands(self) -> Sequence[Demand]:
        """Every live or planned pod is in exactly one."""
        return demands_of(self)

    def nodes_for(self, pod: Pod, *, daemon: bool = False) -> Sequence[Node]:
        """The nodes that would take the pod if they had room. Equal rules share one answer."""
        spec = pod.spec
        if spec.node_name:
            node = self.get(Node, Ref("Node", "", spec.node_name))
            return [node] if node else []
        key = msgpack.encode(
            (spec.node_selector, spec.affinity.node_affinity, spec.tolerations, daemon)
        )
        if key not in self._eligible:
            self._eligible[key] = list(self._admitting(pod, daemon))
        return self._eligible[key]

    def kubelet_config(self, node: str) -> KubeletConfig | None:
        """The node's own, that of a node of its kind, or the only one that names no node."""
        own = self.snapshot.node(node)
        for name in (node, self._asked.get(kubelet.config_key(own), "") if own else "", ""):
            if (evidence := self.snapshot.kubelets.get(name)) and evidence.config:
                return evidence.config
        planned = list(self.plan.kubelet_configs.values())
        return planned[0] if planned and all(each == planned[0] for each in planned) else None

    @cached_property
    def _asked(self) -> dict[object, str]:
        told = (name for name, evidence in self.snapshot.kubelets.items() if evidence.config)
        return {
            kubelet.config_key(node): node.name for node in map(self.snapshot.node, told) if node
        }

    def _admitting(self, pod: Pod, daemon: bool) -> Iterable[Node]:
        for node in self.nodes:
            if selectors.selects(pod, node) and not any(
                taints.category_of(taint.key) not in _PASSING
                # The DaemonSet controller adds tolerations for the node controller's taints.
                and not (daemon and taint.key.startswith("node.kubernetes.io/"))
                for taint in selectors.untolerated(pod, node)
            ):
                yield node
