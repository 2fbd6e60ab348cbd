"""Estimates how some pods would fill new nodes of an EC2 type, beside their DaemonSets."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit.node_state import Load
from unstall.analysis.fit.requests import (
    ADDRESSES,
    APART,
    EKS_AGENTS,
    PODS,
    PORT,
    PodRequests,
    RequestsCache,
    one_per_node,
)
from unstall.checks.capacity import autoscalers, pod_limits, supply
from unstall.checks.capacity.density import Density
from unstall.checks.capacity.pod_limits import PodLimit
from unstall.checks.demands import Demand, demands_of
from unstall.model.phrasing import join_names
from unstall.model.plan import InstanceType, Sizing
from unstall.systems import resources
from unstall.systems.aws import eks
from unstall.systems.aws.vpc_cni import HOST_PODS, CniSettings, EniCapacity, default_max_pods
from unstall.systems.resources import CPU, MEMORY


@dataclass(frozen=True, kw_only=True)
class SizingEstimate:
    """The pods on nodes with one pod limit."""

    sizing: Sizing
    pool: EniCapacity
    limit: PodLimit
    density: Density
    daemons: str  # their names
    fixed: bool  # all of --nodes run, so the pods are spread over them
    shows_mode: bool  # aws-node or a flag gives the CNI's mode

    @property
    def short(self) -> int:
        """The pods that --nodes leaves without a place."""
        density, most = self.density, self.sizing.nodes
        if density.nodes and density.nodes <= (most or density.nodes):
            return 0
        return max(density.pods.pods - (most or 0) * density.per_node, 1)

    @property
    def scheduled(self) -> int:
        """The pods that the scheduler, which counts no addresses, would put on a node."""
        return min(count for name, count in self.density.limits.items() if name != ADDRESSES)

    @property
    def hung(self) -> int:
        """The pods without an address, if nodes are added only once the others are full."""
        density = self.density
        if density.limit != ADDRESSES or self.fixed:
            return 0
        full, rest = divmod(density.pods.pods, self.scheduled)
        return full * (self.scheduled - density.per_node) + max(rest - density.per_node, 0)


def worst_estimate(
    cluster: ClusterView,
    sizing: Sizing,
    type_: InstanceType,
    wanted: list[Demand],
    limits: Sequence[PodLimit],
    pod_requests: RequestsCache,
) -> SizingEstimate:
    """Return the worst of the estimates for these pod limits. Without any, one is assumed."""
    agent = supply.aws_agent(cluster)
    mode = (supply.aws_mode(cluster, agent) if agent else None) or CniSettings()
    pool = EniCapacity(
        type_, replace(mode, prefixes=mode.prefixes or sizing.prefix_delegation or mode.ipv6)
    )
    daemons, names = _daemons(cluster, sizing, type_, pod_requests)
    base = Density.on_eks(pool, daemons, _pods(sizing, wanted, pod_requests))
    base = replace(base, offers={**base.offers, **_devices_seen(cluster, type_)})
    base = replace(base, requests=_requests(sizing, wanted, base, pod_requests))
    if not agent and cluster.lists("DaemonSet") and pod_limits.nodes_of(cluster, type_):
        base = replace(base, addresses=None)  # such nodes run here, and without the VPC CNI
    fixed = bool(sizing.nodes) and not autoscalers.detect(cluster)
    estimates = (
        SizingEstimate(
            sizing=sizing,
            pool=pool,
            limit=limit,
            density=base.with_pool(pool, limit.pods),
            daemons=names,
            fixed=fixed,
            shows_mode=bool(agent or sizing.prefix_delegation),
        )
        for limit in limits or [_assumed_limit(pool)]
    )
    return max(estimates, key=lambda e: (e.short + e.hung, e.density.nodes or 0, e.limit.pods))


def _assumed_limit(pool: EniCapacity) -> PodLimit:
    """Return the pod limit to assume.

    A mode that leaves fewer addresses does not lower the kubelet's limit.
    """
    default = default_max_pods(pool.type)
    lowered = pool.max_addresses + HOST_PODS < default and not pool.mode.ipv6
    return PodLimit(default if lowered else pool.max_pods)


def _devices_seen(cluster: ClusterView, type_: InstanceType) -> dict[str, int]:
    """Return what running nodes of the type offer, as time-slicing or MIG changes it."""
    seen: dict[str, int] = {}
    for node in pod_limits.nodes_of(cluster, type_):
        for name, amount in resources.amounts(node.status.allocatable).items():
            if amount and resources.is_absent_unless_listed(name):
                seen[name] = min(amount, seen.get(name, amount))
    return seen


def _requests(
    sizing: Sizing, wanted: Sequence[Demand], density: Density, pod_requests: RequestsCache
) -> dict[str, Counter[int]]:
    """Return, for each limit that can be counted, how many pods take how much of it."""
    requests: dict[str, Counter[int]] = defaultdict(Counter)
    by_flag = {CPU: sizing.cpu, MEMORY: sizing.memory}
    for demand in (each for each in wanted if each.wanted):
        for name, amount in pod_requests.of(demand.pod).needs.items():
            if (name in density.offers or name.startswith(PORT)) and by_flag.get(name) is None:
                requests[name][amount] += demand.wanted
        if one_per_node(demand.pod):
            requests[APART] |= Counter({1: demand.wanted})
    return dict(requests)


def _pods(sizing: Sizing, wanted: list[Demand], pod_requests: RequestsCache) -> Load:
    pods = Load()
    pods.add(PodRequests({PODS: 1}, addressed=True), sizing.pods or int(not wanted))
    for demand in wanted:
        pods.add(pod_requests.of(demand.pod), demand.wanted)
    for name, request in ((CPU, sizing.cpu), (MEMORY, sizing.memory)):
        if request is not None:
            pods.taken[name] = request * pods.pods
    return pods


def _daemons(
    cluster: ClusterView, sizing: Sizing, type_: InstanceType, pod_requests: RequestsCache
) -> tuple[Load, str]:
    """Return the load and the names of the DaemonSets on such a node.

    They are those that EKS installs, and any in the evidence whose selector every such node meets.
    """
    each, labels = dict(EKS_AGENTS), eks.labels_of(type_) | {"kubernetes.io/os": "linux"}
    for demand in demands_of(cluster):
        selector = demand.pod.spec.node_selector
        if demand.is_daemon and selector.items() <= labels.items():
            each[demand.owner.name] = pod_requests.of(demand.pod)
    load = Load()
    for requests in each.values():
        load.add(requests, 1)
    load.add(PodRequests({PODS: 1}, addressed=True), sizing.daemonsets or 0)
    unnamed = (f"#{number}" for number in range(sizing.daemonsets or 0))
    return load, join_names([*each, *unnamed], most=min(len(each), 4))
