"""Detects the autoscaler, what nodes it can add, and whether a start-up taint guards those."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from unstall.analysis.catalog import risks
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import POSSIBLE
from unstall.analysis.fit.requests import PodRequests
from unstall.checks.capacity import supply
from unstall.checks.demands import demands_of
from unstall.checks.results import CheckResult, Prediction
from unstall.model.forecast import Passed
from unstall.model.meta import Ref
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.model.provisioning import NodePool
from unstall.model.remedies import ADDRESSES
from unstall.model.snapshot import Unread
from unstall.systems import karpenter, nodegroups, resources, taints
from unstall.systems.aws import eks, instances, vpc_cni
from unstall.systems.remedies import GATE_ON
from unstall.systems.taints import TaintCategory

KARPENTER, CLUSTER_AUTOSCALER, AUTOPILOT = "Karpenter", "cluster-autoscaler", "GKE Autopilot"

_AUTOPILOT_NODE = "gk3-"
# They give it away where the cloud runs it out of sight.
_ITS_TAINTS = ("DeletionCandidateOfClusterAutoscaler", "ToBeDeletedByClusterAutoscaler")
_GKE_LABELS = ("cloud.google.com/", "kubernetes.io/", "topology.kubernetes.io/", "iam.gke.io/")
_ON_ANY_NODE = ("kubernetes.io/os", "kubernetes.io/arch")

# Start-up taints that wait for something other than the network.
_UNRELATED = ("/uninitialized", "karpenter.sh/unregistered", ".csi.")


def detect(cluster: ClusterView) -> str:
    """Return the name of the autoscaler that the evidence shows, or ""."""
    if cluster.every(NodePool) or any(map(nodegroups.karpenter_pool, cluster.nodes)):
        return KARPENTER
    if any(nodegroups.on_gke(n) and n.name.startswith(_AUTOPILOT_NODE) for n in cluster.nodes):
        return AUTOPILOT
    marked = any(taint.key in _ITS_TAINTS for node in cluster.nodes for taint in node.spec.taints)
    return CLUSTER_AUTOSCALER if marked or _is_running(cluster, CLUSTER_AUTOSCALER) else ""


def serves(autoscaler: str, pod: Pod, eligible: Sequence[Node]) -> bool:
    """Return whether the autoscaler would add nodes for this pod.

    Karpenter does not grow the fixed group that a pod is tied to.
    """
    if autoscaler != KARPENTER:
        return bool(autoscaler)
    spec = pod.spec
    tied = spec.affinity.node_affinity.required or spec.node_selector.keys() - _ON_ANY_NODE
    return not tied or any(map(nodegroups.karpenter_pool, eligible))


class NewNodeTypes:
    """Tells whether the autoscaler can add a node for a pod that no present type would take."""

    def __init__(self, cluster: ClusterView, autoscaler: str) -> None:
        self._cluster, self._autoscaler = cluster, autoscaler

    @property
    def unknown_because(self) -> str:
        """Why `can_add` may have no answer, and what would give one."""
        if self._autoscaler == KARPENTER and not self._cluster.every(NodePool):
            return "Karpenter's NodePools are not in the evidence; add them"
        return f"which nodes {self._autoscaler} can add does not show; check again once one runs"

    def can_add(self, pod: Pod, requests: PodRequests) -> bool | None:
        """Return whether the autoscaler can add a node that holds the pod.

        None if the evidence cannot tell, as with cluster-autoscaler's groups at zero.
        """
        if not self._autoscaler or pod.spec.node_name:
            return False
        if self._autoscaler == AUTOPILOT:  # it makes a node to suit whatever it admits
            return all(key.startswith(_GKE_LABELS) for key in pod.spec.node_selector) or None
        pools = self._cluster.every(NodePool)
        if self._autoscaler != KARPENTER or not (pools or self._cluster.lists("NodePool")):
            return None
        answers = {
            self._holds(pool, requests) for pool in pools if karpenter.can_launch_for(pool, pod)
        }
        return True if True in answers else None if answers - {False} else False

    def _holds(self, pool: NodePool, requests: PodRequests) -> bool | None:
        extended = set(filter(resources.is_extended, requests.needs))
        extended -= {vpc_cni.BRANCH_ENI, eks.WINDOWS_ADDRESS}
        if pool.spec.template.spec.node_class_ref.kind != "EC2NodeClass":
            return None if extended else True
        needs = {resources.CPU, resources.MEMORY, *extended}.intersection(requests.needs)
        if not (types := self._offers[pool.name]) or extended - set(instances.DEVICES.values()):
            return None
        return any(
            all(requests.needs[name] <= each.get(name, 0) for name in needs) for each in types
        )

    @cached_property
    def _offers(self) -> Mapping[str, Sequence[Mapping[str, int]]]:
        """By NodePool, what each instance type that it allows would offer, the largest first."""
        types = instances.known_types(self._cluster.plan.instance_types).values()
        ordered = sorted(types, key=lambda each: -(each.vcpus or 0))
        offers = [(eks.labels_of(each), eks.allocatable_with_devices(each, 0)) for each in ordered]
        return {
            pool.name: [offer for labels, offer in offers if karpenter.allows_labels(pool, labels)]
            for pool in self._cluster.every(NodePool)
        }


def judge_start_up_taints(cluster: ClusterView) -> Iterator[CheckResult]:
    """Warn if new nodes can take pods before they have addresses.

    Only the VPC CNI is known to report a node ready before it has addresses.
    """
    agent, autoscaler = supply.aws_agent(cluster), detect(cluster)
    mode = agent and supply.aws_mode(cluster, agent)
    # With custom networking the plugin itself refuses to start on an empty pool.
    if not (agent and autoscaler) or (mode and (mode.ipv6 or mode.custom_networking)):
        return
    if supply.is_parked(cluster, agent):
        return
    pools = cluster.every(NodePool)
    # The gate lifts a start-up taint and adds none, so a NodePool without one stays exposed.
    gated = any(node.condition(ADDRESSES) for node in cluster.nodes)
    if _is_running(cluster, "node-readiness-controller"):
        exposed = []
    elif pools:
        exposed = [
            Ref("NodeGroup", "", pool.name) for pool in pools if not _has_network_taint(pool)
        ]
    elif gated or _shows_start_up_taint(cluster):
        exposed = []
    elif autoscaler == KARPENTER:
        harmless = "a missing start-up taint is only ever a note"
        yield Unread("start-up taints", "add Karpenter's NodePools", harmless_because=harmless)
        return
    else:
        exposed = [Ref("Component", "", CLUSTER_AUTOSCALER)]
    if not exposed:
        yield Passed("addresses", "A start-up taint holds new nodes back.")
    for subject in exposed:
        yield Prediction(
            risk=risks("addresses")["early-node"],
            confidence=POSSIBLE,
            active=False,
            subject=subject,
            summary="A new node can turn Ready before it has pod addresses, and nothing is seen "
            "to keep pods off it. They would wait in ContainerCreating.",
            evidence=(
                f"{autoscaler} adds nodes, and aws-node reports ready even with an empty pool.",
                "The NodePool has no start-up taint for the network."
                if pools
                else "No node has a start-up taint, and no DaemonSet tolerates one by name.",
            ),
            related=(agent.owner,),
            tags=(autoscaler, *[GATE_ON] * gated),
            location=cluster.plan.locations.get(Ref("NodePool", "", subject.name)),
        )


def _is_running(cluster: ClusterView, program: str) -> bool:
    """Return whether a workload's name or image shows the program.

    Its operator does not count, as OpenShift runs that whether or not anything scales.
    """
    named = re.compile(f"{program}(?!-operator)").search
    return any(
        named(demand.owner.name) or any(named(c.image) for c in demand.pod.spec.containers)
        for demand in demands_of(cluster)
    )


def _has_network_taint(pool: NodePool) -> bool:
    return any(_may_concern_network(taint.key) for taint in pool.spec.template.spec.startup_taints)


def _shows_start_up_taint(cluster: ClusterView) -> bool:
    keys = {taint.key for node in cluster.nodes for taint in node.spec.taints}
    keys.update(t.key for d in demands_of(cluster) if d.is_daemon for t in d.pod.spec.tolerations)
    return any(
        taints.category_of(k) is TaintCategory.START_UP and _may_concern_network(k) for k in keys
    )


def _may_concern_network(key: str) -> bool:
    return not any(mark in key for mark in _UNRELATED)
