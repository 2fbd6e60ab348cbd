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
    turned_away: Load = field(default_factory=Load)  # pods that need more nodes like it
    addresses_before: int = 0  # held by the pods that have started
    bound_before: int = 0  # pods on it that need an address, before any is placed
    jobs: Load = field(default_factory=Load)  # the part of `load` that ends by itself
    uncounted: dict[str, str] = field(default_factory=dict)  # why a resource is taken as unlimited
    exhausted: bool = False  # by the gate's count, which outranks our arithmetic
    left_queues: list[deque[SimulatedNode]] = field(
        default_factory=list
    )  # to rejoin when it gains room

    @property
    def max_pods(self) -> int:
        """The node's pod limit."""
        return self.offers[PODS]

    @property
    def spare_addresses(self) -> int:
        """How many more pods can get an address. Unlimited where the supply is unknown."""
        count = self.addresses_before if self.exhausted else self.supply.count
        return UNLIMITED if count is None else max(count - self.load.addresses, 0)

    def fits_when_new(self, shape: PodRequests) -> int:
        """Return how many would start on a node like it that ran only its DaemonSets."""
        count = self.fits(shape, self.daemons)[0]
        if shape.addressed and self.supply.count is not None:
            return min(count, max(self.supply.count - self.daemons.addresses, 0))
        return count

    def fits_after_jobs(self, shape: PodRequests) -> bool:
        """Return whether one would fit once the Jobs on the node have ended."""
        ending = self.jobs.taken
        rest = {name: amount - ending.get(name, 0) for name, amount in self.load.taken.items()}
        return bool(ending and self.fits(shape, Load(rest))[0])

    def add(self, shape: PodRequests, count: int, *, daemon: bool) -> None:
        """Add this many pods. A negative count removes them."""
        self.load.add(shape, count)
        if daemon:
            self.daemons.add(shape, count)
        while count < 0 and self.left_queues:
            self.left_queues.pop().append(self)


def simulated_nodes(
    cluster: ClusterView, supplies: AddressSupplies, shapes: RequestsCache
) -> dict[str, SimulatedNode]:
    """Return the nodes by name, with their bound pods. Those that hide their limit are left out."""
    rooms = {}
    for node in cluster.nodes:
        if offers := offers_of(node):
            ready = node.condition("Ready")
            usable = ready is None or ready.status == "True"
            rooms[node.name] = SimulatedNode(node, offers, supply=supplies.of(node), ready=usable)
    for demand in demands_of(cluster):
        _seat(demand, rooms, shapes)
    _seat_unseen_agents(cluster, rooms)
    agent_changes = (agent := aws_agent(cluster)) and agent.planned
    for room in rooms.values():
        room.bound_before = room.load.addresses
        lapsed = remedies.is_heartbeat_stale(room.node, cluster.snapshot.now)
        room.exhausted = remedies.is_exhausted(room.node) and not lapsed
        count = room.supply.count
        if count is not None and room.addresses_before > count and not agent_changes:
            room.supply = _CONTRADICTED
    return rooms


def staying(demand: Demand) -> list[Pod]:
    """Return the workload's existing pods, without those that are being deleted."""
    return [pod for pod in demand.existing if not pod.metadata.deletion_timestamp]


def was_turned_away(demand: Demand) -> bool:
    """Return whether the scheduler has already found no node for one of its pods."""
    verdicts = (pod.condition("PodScheduled") for pod in staying(demand))
    return not demand.replaces and any(each and each.reason == "Unschedulable" for each in verdicts)


def is_batch(demand: Demand) -> bool:
    """Return whether the workload is a Job or a CronJob."""
    return demand.owner.kind in ("Job", "CronJob")


def commonest(limits: Counter[str]) -> str:
    """Return the limit that the most nodes are at."""
    return limits.most_common(1)[0][0]


def _seat_unseen_agents(cluster: ClusterView, rooms: Mapping[str, SimulatedNode]) -> None:
    """Add the pods of EKS's own DaemonSets, where a partial dump leaves them out.

    AWS's pod limit includes two slots for them.
    """
    if cluster.lists("DaemonSet") or cluster.lists("Pod"):
        return
    seen = {demand.owner.name for demand in demands_of(cluster) if demand.is_daemon}
    unseen = [shape for name, shape in EKS_AGENTS.items() if name not in seen]
    for room in rooms.values():
        if room.supply.pool and room.daemons.pods == room.daemons.addresses:
            for shape in unseen:
                room.add(shape, 1, daemon=True)


def _seat(demand: Demand, rooms: Mapping[str, SimulatedNode], shapes: RequestsCache) -> None:
    daemon = demand.is_daemon or demand.owner.kind == "Node"  # a node owns its static pods
    batch = is_batch(demand)
    for pod in staying(demand):
        if room := rooms.get(pod.spec.node_name):
            shape = shapes.of(pod)
            room.add(shape, 1, daemon=daemon)
            room.addresses_before += shape.addressed and has_started(pod)
            if batch:
                room.jobs.add(shape, 1)
