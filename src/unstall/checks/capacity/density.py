"""Computes how many average pods one node holds, and what would change that."""

import math
from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from unstall.analysis.fit.node_state import Load
from unstall.analysis.fit.requests import ADDRESSES, PODS
from unstall.model.forecast import Change, NodeGroup
from unstall.model.phrasing import pluralize
from unstall.model.plan import InstanceType
from unstall.systems import cni, resources
from unstall.systems.aws import eks, instances
from unstall.systems.aws.vpc_cni import EniCapacity
from unstall.systems.resources import CPU, MEMORY

BY_COUNT = (PODS, ADDRESSES)

_DEFAULT_MAX_PODS = 110


@dataclass(frozen=True, kw_only=True)
class Density:
    """The pods that one type of node holds under each of its limits."""

    max_pods: int
    addresses: int | None
    offers: Mapping[str, int]
    daemons: Load  # on one node
    pods: Load  # the others, on all nodes
    pool: EniCapacity | None = None
    # For each resource, how many pods request how much. A node has one of what `offers` lacks.
    requests: Mapping[str, Mapping[int, int]] = field(default_factory=dict)

    @classmethod
    def on_eks(cls, pool: EniCapacity, daemons: Load, pods: Load, max_pods: int = 0) -> "Density":
        """Return the density of an EKS node. `max_pods` defaults to what its ENIs allow."""
        max_pods = max_pods or pool.max_pods
        return cls(
            max_pods=max_pods,
            addresses=None if pool.mode.ipv6 else pool.max_addresses,
            offers=eks.allocatable_with_devices(pool.type, max_pods),
            daemons=daemons,
            pods=pods,
            pool=pool,
        )

    def with_pool(self, pool: EniCapacity, max_pods: int = 0) -> "Density":
        """Return the density of the same pods on other EKS nodes.

        What only these nodes' status shows is taken to stay.
        """
        other = Density.on_eks(pool, self.daemons, self.pods, max_pods)
        offers = {**self.offers, **other.offers}
        if pool.type == (self.pool and self.pool.type):
            offers |= {name: self.offers[name] for name in self.offers if name != MEMORY}
        addresses = None if self.addresses is None else other.addresses
        return replace(other, offers=offers, addresses=addresses, requests=self.requests)

    @cached_property
    def packed(self) -> dict[str, int]:
        """The nodes that each resource calls for, which an average of unlike pods understates."""
        return {
            name: nodes_to_hold(sizes, self.spare(name) if name in self.offers else 1)
            for name, sizes in self.requests.items()
        }

    @cached_property
    def limits(self) -> dict[str, int]:
        """The pods per node that each limit allows, beside the DaemonSets'.

        On a tie the first binds, and the scheduler stops before the addresses end.
        """
        limits = {
            name: self.spare(name) * self.pods.pods // total
            for name in dict.fromkeys((CPU, MEMORY, *self.requests))
            if name in self.offers and (total := self.pods.taken.get(name))
        }
        for name, nodes in self.packed.items():
            average = limits.get(name, self.pods.pods)
            by_average = math.ceil(self.pods.pods / average) if average else nodes
            if nodes > by_average or (0 < nodes < by_average and resources.is_extended(name)):
                limits[name] = math.ceil(self.pods.pods / nodes)
        limits[PODS] = max(self.max_pods - self.daemons.pods, 0)
        if self.addresses is not None and (self.pods.addresses or not self.pods.pods):
            spare = max(self.addresses - self.daemons.addresses, 0)
            limits[ADDRESSES] = spare * (self.pods.pods or 1) // (self.pods.addresses or 1)
        return limits

    @property
    def limit(self) -> str:
        """The name of the limit that a node reaches first."""
        return min(self.limits, key=self.limits.__getitem__)

    @property
    def per_node(self) -> int:
        """How many pods a node holds, beside the DaemonSets'."""
        return self.limits[self.limit]

    @property
    def nodes(self) -> int | None:
        """How many nodes the pods need. None if a node holds none."""
        if not self.per_node:
            return None
        return max([math.ceil(self.pods.pods / self.per_node), *self.packed.values()])

    def spare(self, name: str) -> int:
        """Return how much of a resource the DaemonSets leave on a node."""
        return max(self.offers[name] - self.daemons.taken.get(name, 0), 0)

    def request(self, name: str) -> float:
        """Return the average pod's request for a resource."""
        return self.pods.taken.get(name, 0) / (self.pods.pods or 1)

    def stranded(self, name: str) -> int | None:
        """Return how much of a resource a full node leaves unused. None if that is unknown."""
        if name not in self.offers or not self.request(name):
            return None
        return round(self.spare(name) - self.per_node * self.request(name))

    def to_node_group(
        self, name: str, nodes: int, type_: str, changes: tuple[Change, ...]
    ) -> NodeGroup:
        """Return these figures as a node group for the report."""
        return NodeGroup(
            name=name,
            nodes=nodes,
            instance_type=type_,
            max_pods=self.max_pods,
            addresses=self.addresses,
            daemon_pods=self.daemons.pods,
            limits=self.limits,
            limit=self.limit,
            stranded_millicores=self.stranded(CPU),
            stranded_bytes=self.stranded(MEMORY),
            changes=changes,
        )

    def resource_steps(self) -> Iterator[str]:
        """Yield the arithmetic of the resources on a full node."""
        for name in (CPU, MEMORY):
            if name not in self.offers:
                continue
            spare = resources.describe(name, self.spare(name))
            if (stranded := self.stranded(name)) is not None:
                request = resources.format_amount(name, self.request(name))
                step = f"{spare} / {request} a pod would hold {self.limits[name]:,}"
                if self.limits[name] > self.per_node:
                    step += f"; a full node strands {resources.describe(name, stranded)}"
                yield f"{step}."
            elif self.per_node:
                share = resources.format_amount(name, self.spare(name) / self.per_node)
                yield f"{spare} is {share} a pod; smaller requests strand the rest."
        for name, nodes in self.packed.items():
            if resources.is_extended(name) and nodes:
                total = resources.describe(name, self.pods.taken[name])
                yield f"{total} at {self.spare(name):,} a node take {pluralize(nodes, 'node')}."
            elif name == self.limit and len(self.requests[name]) > 1:
                yield f"The pods' unlike requests for {name} pack onto {pluralize(nodes, 'node')}."

    def changes(self, types: Mapping[str, InstanceType]) -> tuple[Change, ...]:
        """Return the changes that lift a limit on the pod count, or make another bind first."""
        if self.limit not in BY_COUNT:
            return ()
        better = [(w, d) for w, d in self._alternatives(types) if d.per_node > self.per_node]
        if CPU in self.offers and self.per_node and (cpu := self.spare(CPU) // self.per_node):
            # The least request that leaves no room for one more.
            cpu = min(self.spare(CPU) // (self.per_node + 1) + 1, cpu)
            count = self.pods.pods or 1
            pods = Load(self.pods.taken | {CPU: cpu * count, PODS: count}, self.pods.addresses)
            better.append((f"requests of {resources.describe(CPU, cpu)}", replace(self, pods=pods)))
        return tuple(
            Change(
                what=what,
                pods_per_node=other.per_node,
                limit=other.limit,
                nodes=other.nodes if self.pods.pods else None,
            )
            for what, other in better
        )

    def _alternatives(self, types: Mapping[str, InstanceType]) -> Iterator[tuple[str, "Density"]]:
        pool = self.pool
        # A podCIDR is sized at twice the pods, so that an address is not reused at once.
        half = ((self.addresses or 0) + cni.HOST_LOCAL_RESERVED) // 2
        most = pool.max_pods if pool else min(half, _DEFAULT_MAX_PODS)
        if most > self.max_pods:
            yield f"maxPods {most}", replace(self, max_pods=most)
        if pool is None or pool.mode.ipv6:
            return
        if pool.type.nitro and not pool.mode.prefixes:
            prefixed = EniCapacity(pool.type, replace(pool.mode, prefixes=True))
            what = f"prefix delegation and maxPods {prefixed.max_pods}"
            yield what, self.with_pool(prefixed)
        if larger := instances.next_larger(pool.type, types):
            yield larger.name, self.with_pool(EniCapacity(larger, pool.mode))


def count_step(density: Density) -> str:
    """Return the arithmetic of the pod limit, as a line of evidence."""
    return (
        f"{density.max_pods:,} max pods - {pluralize(density.daemons.pods, 'DaemonSet pod')} = "
        f"{density.limits[PODS]:,} other pods a node."
    )


def tags_of(pool: EniCapacity | None) -> tuple[str, ...]:
    """Return the advice tags for a node's ENIs: `aws`, and `prefixes` if those would help."""
    if pool is None:
        return ()
    gains = pool.type.nitro and not pool.mode.prefixes and pool.max_pods < pool.advised_cap
    return ("aws", "prefixes") if gains else ("aws",)


def nodes_to_hold(requests: Mapping[int, int], capacity: int) -> int:
    """Return how many nodes hold these requests for one resource, counted by size.

    It packs the largest first, each where it leaves least. Requests that exceed the capacity are
    left out.
    """
    used = 0
    free: list[tuple[int, int]] = []  # room left, and on how many nodes, in order
    for size in sorted((each for each in requests if 0 < each <= capacity), reverse=True):
        pods = requests[size]
        while pods:
            if (index := bisect_left(free, (size, 0))) < len(free):
                left, nodes = free.pop(index)
            else:
                left, nodes = capacity, -(-pods // (capacity // size))
                used += nodes
            each = min(left // size, pods)
            filled = min(pods // each, nodes)
            pods -= filled * each
            insort(free, (left - each * size, filled))
            if nodes > filled:
                insort(free, (left, nodes - filled))
    return used
