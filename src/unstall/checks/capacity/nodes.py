"""Builds the simulation's nodes, with the pods that are bound to them."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit.node_state import UNLIMITED, Load, NodeState, offers_of
from unstall.analysis.fit.requests import EKS_AGENTS, PODS, PodRequests, RequestsCache
from unstall.checks.capacity.supply import AddressSupplies, AddressSupply, aws_agent
from unstall.checks.demands import Demand, demands_of, has_started
from unstall.model.pod import Pod
from unstall.systems import remedies

_CONTRADICTED = AddressSupply(doubt="more pods run than the plugin's settings seem to allow")


@dataclass(eq=False, slots=True, kw_only=True)
class SimulatedNode(NodeState):
    """A node as pods are placed on it, with its supply of addresses as one more limit."""

    supply: AddressSupply
    ready: bool
    daemons: Load = field(default_factory=Load)  # the part of `load` that every such node has
    overflow: Load = field(default_factory=Load)  # pods that need more nodes like it
    addresses_before: int = 0  # held by the pods that have started
    bound_before: int = 0  # pods on it that need an address, before any is placed
    jobs: Load = field(default_factory=Load)  # the part of `load` that ends by itself
    uncounted: dict[str, str] = field(default_factory=dict)  # why a resource is taken as unlimited
    exhausted: bool = False  # by the gate's count, which outranks our arithmetic
    # The simulator's queues that dropped it as full. It rejoins them when a pod leaves.
    left_queues: list[deque[SimulatedNode]] = field(default_factory=list)

    @property
    def max_pods(self) -> int:
        """The node's pod limit."""
        return self.offers[PODS]

    @property
    def spare_addresses(self) -> int:
        """How many more pods can get an address. Unlimited where the supply is unknown."""
        count = self.addresses_before if self.exhausted else self.supply.count
        return UNLIMITED if count is None else max(count - self.load.addresses, 0)

    def fits_when_new(self, requests: PodRequests) -> int:
        """Return how many would start on a node like it that ran only its DaemonSets."""
        count = self.fits(requests, self.daemons)[0]
        if requests.addressed and self.supply.count is not None:
            return min(count, max(self.supply.count - self.daemons.addresses, 0))
        return count

    def fits_after_jobs(self, requests: PodRequests) -> bool:
        """Return whether one would fit once the Jobs on the node have ended."""
        ending = self.jobs.taken
        rest = {name: amount - ending.get(name, 0) for name, amount in self.load.taken.items()}
        return bool(ending and self.fits(requests, Load(rest))[0])

    def add(self, requests: PodRequests, count: int, *, daemon: bool) -> None:
        """Add this many pods. A negative count removes them."""
        self.load.add(requests, count)
        if daemon:
            self.daemons.add(requests, count)
        while count < 0 and self.left_queues:
            self.left_queues.pop().append(self)


def simulated_nodes(
    cluster: ClusterView, supplies: AddressSupplies, pod_requests: RequestsCache
) -> dict[str, SimulatedNode]:
    """Return the nodes by name, with their bound pods. Those that hide their limit are left out."""
    hosts = {}
    for node in cluster.nodes:
        if offers := offers_of(node):
            ready = node.condition("Ready")
            usable = ready is None or ready.status == "True"
            hosts[node.name] = SimulatedNode(node, offers, supply=supplies.of(node), ready=usable)
    for demand in demands_of(cluster):
        _add_bound_pods(demand, hosts, pod_requests)
    _add_unseen_agents(cluster, hosts)
    agent_changes = (agent := aws_agent(cluster)) and agent.planned
    for host in hosts.values():
        host.bound_before = host.load.addresses
        lapsed = remedies.is_heartbeat_stale(host.node, cluster.snapshot.now)
        host.exhausted = remedies.is_exhausted(host.node) and not lapsed
        count = host.supply.count
        if count is not None and host.addresses_before > count and not agent_changes:
            host.supply = _CONTRADICTED
    return hosts


def live_pods(demand: Demand) -> list[Pod]:
    """Return the workload's existing pods, without those that are being deleted."""
    return [pod for pod in demand.existing if not pod.metadata.deletion_timestamp]


def was_unschedulable(demand: Demand) -> bool:
    """Return whether the scheduler has already found no node for one of its pods."""
    conditions = (pod.condition("PodScheduled") for pod in live_pods(demand))
    return not demand.replaces and any(
        each and each.reason == "Unschedulable" for each in conditions
    )


def is_batch(demand: Demand) -> bool:
    """Return whether the workload is a Job or a CronJob."""
    return demand.owner.kind in ("Job", "CronJob")


def commonest(limits: Counter[str]) -> str:
    """Return the limit that the most nodes are at."""
    return limits.most_common(1)[0][0]


def _add_unseen_agents(cluster: ClusterView, hosts: Mapping[str, SimulatedNode]) -> None:
    """Add the pods of EKS's own DaemonSets, where a partial dump leaves them out.

    AWS's pod limit includes two slots for them.
    """
    if cluster.lists("DaemonSet") or cluster.lists("Pod"):
        return
    seen = {demand.owner.name for demand in demands_of(cluster) if demand.is_daemon}
    unseen = [requests for name, requests in EKS_AGENTS.items() if name not in seen]
    for host in hosts.values():
        if host.supply.pool and host.daemons.pods == host.daemons.addresses:
            for requests in unseen:
                host.add(requests, 1, daemon=True)


def _add_bound_pods(
    demand: Demand, hosts: Mapping[str, SimulatedNode], pod_requests: RequestsCache
) -> None:
    daemon = demand.is_daemon or demand.owner.kind == "Node"  # a node owns its static pods
    batch = is_batch(demand)
    for pod in live_pods(demand):
        if host := hosts.get(pod.spec.node_name):
            requests = pod_requests.of(pod)
            host.add(requests, 1, daemon=daemon)
            host.addresses_before += requests.addressed and has_started(pod)
            if batch:
                host.jobs.add(requests, 1)
