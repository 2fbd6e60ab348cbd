"""One reading of the cluster, and the part of it that a migration concerns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from unstall.ipam.agent.node_context import may_have_sandbox
from unstall.ipam.migration import definitions, presence
from unstall.ipam.migration.definitions import WHEREABOUTS, Definition, MigratedNetwork
from unstall.ipam.migration.outcome import Obstacle, RefusedError
from unstall.ipam.ranges import IPRange, NetworkAddress
from unstall.ipam.store import blocks, whereabouts_sync
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.epochs import LOST, Epoch, EpochStore
from unstall.ipam.store.holders import HolderStore
from unstall.ipam.store.whereabouts_sync import EditableIPPool
from unstall.kube.errors import ApiError
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import UsageError
from unstall.model.ipam import AddressHolder, Grant
from unstall.model.kinds import KINDS, Kind
from unstall.model.networks import NodeSlicePool, OverlappingRangeIPReservation
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.systems import multus
from unstall.systems.whereabouts import names, ranges

T = TypeVar("T")
DEFINITIONS = KINDS["NetworkAttachmentDefinition"]


class MigratedRange(NamedTuple):
    """The addresses that one pool stands for."""

    space: str
    network: ranges.Network

    @classmethod
    def of(cls, source: IPRange) -> "MigratedRange":
        return cls(source.space, source.network)

    @property
    def pool_name(self) -> str:
        return names.pool(self.network, self.space)

    def holds(self, slot: NetworkAddress) -> bool:
        return slot.space == self.space and slot.address in self.network

    def meets(self, other: "MigratedRange") -> bool:
        return self.space == other.space and self.network.overlaps(other.network)


class Placed(NamedTuple):
    subnet: MigratedRange
    pool: EditableIPPool


class ReportedAddress(NamedTuple):
    slot: NetworkAddress
    pod: str  # "namespace/name"


@dataclass(frozen=True, kw_only=True)
class MigrationState:
    chosen: Sequence[MigratedNetwork]
    networks: Sequence[MigratedNetwork]  # all that use either plugin
    every_pool: Sequence[EditableIPPool]
    pods: dict[str, Pod]  # those that may have a sandbox, by "namespace/name"
    grants: dict[NetworkAddress, Grant]
    epoch: Epoch  # read after the grants
    reservations: Sequence[OverlappingRangeIPReservation]
    slice_pools: Sequence[NodeSlicePool]
    holders: Sequence[AddressHolder]
    reports: presence.Reports
    nodes: Sequence[Node]

    @cached_property
    def subnets(self) -> list[MigratedRange]:
        return subnets_of(self.chosen)

    @cached_property
    def pools(self) -> list[Placed]:
        """Those that share an address with the chosen networks."""
        placed = (
            Placed(MigratedRange(space, pool.network), pool)
            for pool in self.every_pool
            for space in dict.fromkeys(subnet.space for subnet in self.subnets)
            if pool.network and pool.serves(space)
        )
        return [each for each in placed if any(map(each.subnet.meets, self.subnets))]

    @cached_property
    def reach(self) -> list[MigratedRange]:
        """A pool is dealt with as a whole, and may be wider than the chosen networks."""
        return list(dict.fromkeys([*self.subnets, *(each.subnet for each in self.pools)]))

    @cached_property
    def in_reach(self) -> list[MigratedNetwork]:
        """The networks that draw on any of those addresses."""
        return [
            network
            for network in self.networks
            if any(each.meets(other) for each in subnets_of([network]) for other in self.reach)
        ]

    @cached_property
    def recorded(self) -> list[ReportedAddress]:
        """Whereabouts' own entries."""
        return [
            ReportedAddress(slot, entry.podref)
            for subnet, pool in self.pools
            for slot, entry in pool.given(subnet.space).items()
        ]

    @cached_property
    def shown(self) -> list[ReportedAddress]:
        """The addresses in pods' network-status, but for static ones."""
        sources = {network.name: network.sources for network in self.networks}
        sightings = (
            ReportedAddress(slot, name)
            for name, pod in self.pods.items()
            for network, _, address in multus.addresses(pod, with_default=True)
            for source in sources.get(network, ())
            if source.holds(slot := NetworkAddress.of(source.space, address))
        )
        return [each for each in sightings if any(s.holds(each.slot) for s in self.reach)]

    def on_whereabouts(
        self, subnets: Sequence[MigratedRange]
    ) -> list[tuple[MigratedNetwork, IPRange]]:
        """The ranges from which Whereabouts gives out any of these addresses."""
        return [
            (network, source)
            for network in self.networks
            if WHEREABOUTS in network.plugins
            for source in network.sources
            if any(map(MigratedRange.of(source).meets, subnets))
        ]


def subnets_of(networks: Iterable[MigratedNetwork]) -> list[MigratedRange]:
    return list(
        dict.fromkeys(MigratedRange.of(source) for each in networks for source in each.sources)
    )


def take(objects: TypedClient, chosen: Sequence[str]) -> MigrationState:
    """Pools are read before pods, and pods before grants, so each has what the one before names."""
    listed = _every(objects, DEFINITIONS, Definition, needs="Multus")
    networks = {each.name: each for each in map(definitions.read, listed)}
    if missing := [name for name in chosen if name not in networks]:
        raise UsageError(f"there is no NetworkAttachmentDefinition {', '.join(missing)}")
    pools = _every(objects, whereabouts_sync.KIND, EditableIPPool, needs="Whereabouts")
    reservations = _every(
        objects, KINDS["OverlappingRangeIPReservation"], OverlappingRangeIPReservation
    )
    pods = objects.list(KINDS["Pod"], Pod).items
    try:
        grants, holders = (
            blocks.grants_of(BlockStore(objects).every()),
            HolderStore(objects).every(),
        )
    except ApiError as error:
        if error.no_such_kind:
            raise _lacks(
                "AddressBlocks and AddressHolders", "the CRDs in deploy/helm/unstall/crds"
            ) from None
        raise
    return MigrationState(
        chosen=[networks[name] for name in chosen],
        networks=[each for each in networks.values() if each.plugins],
        every_pool=pools,
        pods={
            f"{p.namespace}/{p.name}": p for p in pods if p.spec.node_name and may_have_sandbox(p)
        },
        grants=grants,
        epoch=EpochStore(objects).listed() or LOST,
        reservations=reservations,
        slice_pools=_every(objects, KINDS["NodeSlicePool"], NodeSlicePool),
        holders=holders,
        reports=presence.read(objects),
        nodes=objects.list(KINDS["Node"], Node).items,
    )


def _every(objects: TypedClient, kind: Kind, type_: type[T], needs: str = "") -> list[T]:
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
