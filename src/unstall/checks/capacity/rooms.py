"""What is left on each node."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from unstall.analysis.cluster import ClusterView
from unstall.checks.capacity.shapes import EKS_AGENTS, PODS, PORT, PodRequests, Shapes
from unstall.checks.capacity.supply import AddressSupplies, AddressSupply, aws_agent
from unstall.checks.demands import Demand, demands_of, has_started
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.systems import nodegroups, remedies, resources

UNLIMITED = 10**30

_CONTRADICTED = AddressSupply(doubt="more pods run than the plugin's settings seem to allow")


@dataclass(slots=True)
class Load:
    taken: dict[str, int] = field(default_factory=dict)
    addresses: int = 0

    def add(self, shape: PodRequests, count: int) -> None:
        taken = self.taken
        for name, amount in shape.needs.items():
            taken[name] = taken.get(name, 0) + amount * count
        self.addresses += count * shape.addressed

    @property
    def pods(self) -> int:
        return self.taken.get(PODS, 0)


@dataclass(eq=False, slots=True)
class NodeState:
    node: Node
    offers: Mapping[str, int]
    supply: AddressSupply
    ready: bool
    load: Load = field(default_factory=Load)
    daemons: Load = field(default_factory=Load)  # the part of `load` that every such node has
    turned_away: Load = field(default_factory=Load)  # pods that need more nodes like it
    addresses_before: int = 0  # held by the pods that have started
    bound_before: int = 0  # pods on it that need an address, before any is placed
    jobs: Load = field(default_factory=Load)  # the part of `load` that ends by itself
    uncounted: dict[str, str] = field(default_factory=dict)  # why a resource is taken as unlimited
    exhausted: bool = False  # by the gate's count, which outranks our arithmetic
    left_queues: list[deque[NodeState]] = field(
        default_factory=list
    )  # to rejoin when it gains room

    @property
    def max_pods(self) -> int:
        return self.offers[PODS]

    @property
    def spare_addresses(self) -> int:
        count = self.addresses_before if self.exhausted else self.supply.count
        return UNLIMITED if count is None else max(count - self.load.addresses, 0)

    def offer(self, name: str) -> int:
        """Devices and huge pages that a node does not list are absent. The rest is left out."""
        if (amount := self.offers.get(name)) is not None:
            return amount
        if name.startswith(PORT):
            return 1
        return 0 if resources.is_absent_unless_listed(name) else UNLIMITED

    def fits(self, shape: PodRequests, load: Load | None = None) -> tuple[int, str]:
        """How many more the scheduler would place, and the limit that stops it."""
        taken = (load or self.load).taken
        least, limit = UNLIMITED, PODS
        for name, amount in shape.needs.items():
            count = (self.offer(name) - taken.get(name, 0)) // amount
            if count <= 0:
                return 0, name
            if count < least:
                least, limit = count, name
        return least, limit

    def fits_when_new(self, shape: PodRequests) -> int:
        """How many would start on a node like it that ran only its DaemonSets."""
        count = self.fits(shape, self.daemons)[0]
        if shape.addressed and self.supply.count is not None:
            return min(count, max(self.supply.count - self.daemons.addresses, 0))
        return count

    def fits_after_jobs(self, shape: PodRequests) -> bool:
        """Whether one would fit once the Jobs on the node have ended."""
        ending = self.jobs.taken
        rest = {name: amount - ending.get(name, 0) for name, amount in self.load.taken.items()}
        return bool(ending and self.fits(shape, Load(rest))[0])

    def add(self, shape: PodRequests, count: int, *, daemon: bool) -> None:
        """A negative count removes pods."""
        self.load.add(shape, count)
        if daemon:
            self.daemons.add(shape, count)
        while count < 0 and self.left_queues:
            self.left_queues.pop().append(self)


def rooms_of(
    cluster: ClusterView, supplies: AddressSupplies, shapes: Shapes
) -> dict[str, NodeState]:
    """With the pods that are bound. Nodes that do not show their pod limit are left out."""
    rooms = {}
    for node in cluster.nodes:
        offers = resources.amounts(node.status.allocatable or node.status.capacity)
        if "pods" in offers and not nodegroups.is_serverless(node):
            offers[PODS] = offers.pop("pods")
            ready = node.condition("Ready")
            usable = ready is None or ready.status == "True"
            rooms[node.name] = NodeState(node, offers, supplies.of(node), usable)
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
    """Pods that are being deleted are taken as gone."""
    return [pod for pod in demand.existing if not pod.metadata.deletion_timestamp]


def was_turned_away(demand: Demand) -> bool:
    """Whether the scheduler has already found no node for one of its pods."""
    verdicts = (pod.condition("PodScheduled") for pod in staying(demand))
    return not demand.replaces and any(each and each.reason == "Unschedulable" for each in verdicts)


def is_batch(demand: Demand) -> bool:
    return demand.owner.kind in ("Job", "CronJob")


def commonest(limits: Counter[str]) -> str:
    return limits.most_common(1)[0][0]


def _seat_unseen_agents(cluster: ClusterView, rooms: Mapping[str, NodeState]) -> None:
    """AWS's pod limit includes two slots for its own agents, which a partial dump leaves out."""
    if cluster.lists("DaemonSet") or cluster.lists("Pod"):
        return
    seen = {demand.owner.name for demand in demands_of(cluster) if demand.is_daemon}
    unseen = [shape for name, shape in EKS_AGENTS.items() if name not in seen]
    for room in rooms.values():
        if room.supply.pool and room.daemons.pods == room.daemons.addresses:
            for shape in unseen:
                room.add(shape, 1, daemon=True)


def _seat(demand: Demand, rooms: Mapping[str, NodeState], shapes: Shapes) -> None:
    daemon = demand.is_daemon or demand.owner.kind == "Node"  # a node owns its static pods
    batch = is_batch(demand)
    for pod in staying(demand):
        if room := rooms.get(pod.spec.node_name):
            shape = shapes.of(pod)
            room.add(shape, 1, daemon=daemon)
            room.addresses_before += shape.addressed and has_started(pod)
            if batch:
                room.jobs.add(shape, 1)
