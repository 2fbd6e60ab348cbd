"""One reading of the cluster, and the part of it that a migration concerns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from unstall.kube.errors import ApiError
from unstall.kube.kinds import KINDS, Kind
from unstall.kube.objects import Objects
from unstall.model.attachments import AddressReservation, SlicePool
from unstall.model.errors import UsageError
from unstall.model.ipam import Grant, Holder
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.remedies.ipam import blocks, coexistence
from unstall.remedies.ipam.addresses import Slot, Source
from unstall.remedies.ipam.blocks import Blocks
from unstall.remedies.ipam.coexistence import Pool
from unstall.remedies.ipam.epochs import LOST, Epoch, Epochs
from unstall.remedies.ipam.holders import Holders
from unstall.remedies.ipam.migration import definitions, presence
from unstall.remedies.ipam.migration.definitions import WHEREABOUTS, Definition, Network
from unstall.remedies.ipam.migration.outcome import Obstacle, RefusedError
from unstall.remedies.ipam.surroundings import may_have_sandbox
from unstall.systems import delegates
from unstall.systems.whereabouts import names, ranges

T = TypeVar("T")
DEFINITIONS = KINDS["NetworkAttachmentDefinition"]


class Subnet(NamedTuple):
    """The addresses that one pool stands for."""

    space: str
    network: ranges.Network

    @classmethod
    def of(cls, source: Source) -> "Subnet":
        return cls(source.space, source.network)

    @property
    def pool_name(self) -> str:
        return names.pool(self.network, self.space)

    def holds(self, slot: Slot) -> bool:
        return slot.space == self.space and slot.address in self.network

    def meets(self, other: "Subnet") -> bool:
        return self.space == other.space and self.network.overlaps(other.network)


class Placed(NamedTuple):
    subnet: Subnet
    pool: Pool


class Sighting(NamedTuple):
    slot: Slot
    pod: str  # "namespace/name"


@dataclass(frozen=True, kw_only=True)
class Survey:
    chosen: Sequence[Network]
    networks: Sequence[Network]  # all that use either plugin
    every_pool: Sequence[Pool]
    pods: dict[str, Pod]  # those that may have a sandbox, by "namespace/name"
    grants: dict[Slot, Grant]
    epoch: Epoch  # read after the grants
    reservations: Sequence[AddressReservation]
    slice_pools: Sequence[SlicePool]
    holders: Sequence[Holder]
    reports: presence.Reports
    nodes: Sequence[Node]

    @cached_property
    def subnets(self) -> list[Subnet]:
        return subnets_of(self.chosen)

    @cached_property
    def pools(self) -> list[Placed]:
        """Those that share an address with the chosen networks."""
        placed = (
            Placed(Subnet(space, pool.network), pool)
            for pool in self.every_pool
            for space in dict.fromkeys(subnet.space for subnet in self.subnets)
            if pool.network and pool.serves(space)
        )
        return [each for each in placed if any(map(each.subnet.meets, self.subnets))]

    @cached_property
    def reach(self) -> list[Subnet]:
        """A pool is dealt with as a whole, and may be wider than the chosen networks."""
        return list(dict.fromkeys([*self.subnets, *(each.subnet for each in self.pools)]))

    @cached_property
    def in_reach(self) -> list[Network]:
        """The networks that draw on any of those addresses."""
        return [
            network
            for network in self.networks
            if any(each.meets(other) for each in subnets_of([network]) for other in self.reach)
        ]

    @cached_property
    def recorded(self) -> list[Sighting]:
        """Whereabouts' own entries."""
        return [
            Sighting(slot, entry.podref)
            for subnet, pool in self.pools
            for slot, entry in pool.given(subnet.space).items()
        ]

    @cached_property
    def shown(self) -> list[Sighting]:
        """The addresses in pods' network-status, but for static ones."""
        sources = {network.name: network.sources for network in self.networks}
        sightings = (
            Sighting(slot, name)
            for name, pod in self.pods.items()
            for network, _, address in delegates.addresses(pod, with_default=True)
            for source in sources.get(network, ())
            if source.holds(slot := Slot.of(source.space, address))
        )
        return [each for each in sightings if any(s.holds(each.slot) for s in self.reach)]

    def on_whereabouts(self, subnets: Sequence[Subnet]) -> list[tuple[Network, Source]]:
        """The ranges from which Whereabouts gives out any of these addresses."""
        return [
            (network, source)
            for network in self.networks
            if WHEREABOUTS in network.plugins
            for source in network.sources
            if any(map(Subnet.of(source).meets, subnets))
        ]


def subnets_of(networks: Iterable[Network]) -> list[Subnet]:
    return list(dict.fromkeys(Subnet.of(source) for each in networks for source in each.sources))


def take(objects: Objects, chosen: Sequence[str]) -> Survey:
    """Pools are read before pods, and pods before grants, so each has what the one before names."""
    listed = _every(objects, DEFINITIONS, Definition, needs="Multus")
    networks = {each.name: each for each in map(definitions.read, listed)}
    if missing := [name for name in chosen if name not in networks]:
        raise UsageError(f"there is no NetworkAttachmentDefinition {', '.join(missing)}")
    pools = _every(objects, coexistence.KIND, Pool, needs="Whereabouts")
    reservations = _every(objects, KINDS["OverlappingRangeIPReservation"], AddressReservation)
    pods = objects.list(KINDS["Pod"], Pod).items
    try:
        grants, holders = blocks.grants_of(Blocks(objects).every()), Holders(objects).every()
    except ApiError as error:
        if error.no_such_kind:
            raise _lacks(
                "AddressBlocks and AddressHolders", "the CRDs in deploy/helm/unstall/crds"
            ) from None
        raise
    return Survey(
        chosen=[networks[name] for name in chosen],
        networks=[each for each in networks.values() if each.plugins],
        every_pool=pools,
        pods={
            f"{p.namespace}/{p.name}": p for p in pods if p.spec.node_name and may_have_sandbox(p)
        },
        grants=grants,
        epoch=Epochs(objects).listed() or LOST,
        reservations=reservations,
        slice_pools=_every(objects, KINDS["NodeSlicePool"], SlicePool),
        holders=holders,
        reports=presence.read(objects),
        nodes=objects.list(KINDS["Node"], Node).items,
    )


def _every(objects: Objects, kind: Kind, type_: type[T], needs: str = "") -> list[T]:
    try:
        return objects.list(kind, type_).items
    except ApiError as error:
        if not error.no_such_kind:
            raise
        if needs:
            raise _lacks(f"{kind.plural}.{kind.group}", needs) from None
        return []


def _lacks(kinds: str, maker: str) -> RefusedError:
    return RefusedError(
        Obstacle("not-installed", f"The cluster has no {kinds}.", f"Install {maker}.")
    )
