"""One reading of the cluster, and the part of it that a migration concerns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from unstall.ipam.migration import definitions, presence
from unstall.ipam.migration.definitions import WHEREABOUTS, EditableDefinition, MigratedNetwork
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
    network: ranges.IPNetwork

    @classmethod
    def of(cls, ip_range: IPRange) -> "MigratedRange":
        """Return the space and CIDR of a configured range."""
        return cls(ip_range.space, ip_range.network)

    @property
    def pool_name(self) -> str:
        """The name of its Whereabouts IPPool."""
        return names.pool(self.network, self.space)

    def contains(self, address: NetworkAddress) -> bool:
        """Whether the address is in its space and its CIDR."""
        return address.space == self.space and address.ip in self.network

    def overlaps(self, other: "MigratedRange") -> bool:
        """Whether the two have an address in common, in the same space."""
        return self.space == other.space and self.network.overlaps(other.network)


class AffectedPool(NamedTuple):
    """An IPPool that the migration concerns, and the addresses that it stands for."""

    subnet: MigratedRange
    pool: EditableIPPool


class ReportedAddress(NamedTuple):
    """An address, and the pod that a pool entry, reservation or network-status gives it to."""

    address: NetworkAddress
    pod: str  # "namespace/name"


@dataclass(frozen=True, kw_only=True)
class MigrationState:
    """The objects of one reading. `chosen` are the networks that the operator named."""

    chosen: Sequence[MigratedNetwork]
    networks: Sequence[MigratedNetwork]  # all that use either plugin
    all_pools: Sequence[EditableIPPool]
    pods: dict[str, Pod]  # those that may have a sandbox, by "namespace/name"
    grants: dict[NetworkAddress, Grant]
    epoch: Epoch  # read after the grants
    reservations: Sequence[OverlappingRangeIPReservation]
    slice_pools: Sequence[NodeSlicePool]
    holders: Sequence[AddressHolder]
    reports: presence.AgentReports
    nodes: Sequence[Node]

    @cached_property
    def subnets(self) -> list[MigratedRange]:
        """The ranges of the networks that are being migrated."""
        return subnets_of(self.chosen)

    @cached_property
    def pools(self) -> list[AffectedPool]:
        """The pools that share an address with the chosen networks."""
        affected = (
            AffectedPool(MigratedRange(space, pool.network), pool)
            for pool in self.all_pools
            for space in dict.fromkeys(subnet.space for subnet in self.subnets)
            if pool.network and pool.serves(space)
        )
        return [each for each in affected if any(map(each.subnet.overlaps, self.subnets))]

    @cached_property
    def affected_ranges(self) -> list[MigratedRange]:
        """The chosen ranges and their pools'. A pool may be wider, and is dealt with as a whole."""
        return list(dict.fromkeys([*self.subnets, *(each.subnet for each in self.pools)]))

    @cached_property
    def affected_networks(self) -> list[MigratedNetwork]:
        """The networks that draw on any of those addresses."""
        return [
            network
            for network in self.networks
            if any(
                each.overlaps(other)
                for each in subnets_of([network])
                for other in self.affected_ranges
            )
        ]

    @cached_property
    def pool_entries(self) -> list[ReportedAddress]:
        """Whereabouts' own entries."""
        return [
            ReportedAddress(address, entry.podref)
            for subnet, pool in self.pools
            for address, entry in pool.allocated(subnet.space).items()
        ]

    @cached_property
    def pod_addresses(self) -> list[ReportedAddress]:
        """The addresses in pods' network-status, but for static ones."""
        ranges = {network.name: network.ranges for network in self.networks}
        reported = (
            ReportedAddress(address, name)
            for name, pod in self.pods.items()
            for network, _, ip in multus.addresses(pod, with_default=True)
            for ip_range in ranges.get(network, ())
            if ip_range.contains(address := NetworkAddress.of(ip_range.space, ip))
        )
        return [
            each for each in reported if any(s.contains(each.address) for s in self.affected_ranges)
        ]

    def whereabouts_ranges(
        self, subnets: Sequence[MigratedRange]
    ) -> list[tuple[MigratedNetwork, IPRange]]:
        """Return the ranges from which Whereabouts gives out any of these addresses."""
        return [
            (network, ip_range)
            for network in self.networks
            if WHEREABOUTS in network.plugins
            for ip_range in network.ranges
            if any(map(MigratedRange.of(ip_range).overlaps, subnets))
        ]


def subnets_of(networks: Iterable[MigratedNetwork]) -> list[MigratedRange]:
    """Return the distinct subnets of these networks."""
    return list(
        dict.fromkeys(MigratedRange.of(ip_range) for each in networks for ip_range in each.ranges)
    )


def read_migration_state(objects: TypedClient, chosen: Sequence[str]) -> MigrationState:
    """Read the cluster: pools, then pods, then grants, so each has what the one before names."""
    listed = _list_all(objects, DEFINITIONS, EditableDefinition, needs="Multus")
    networks = {each.name: each for each in map(definitions.parse_network, listed)}
    if missing := [name for name in chosen if name not in networks]:
        raise UsageError(f"there is no NetworkAttachmentDefinition {', '.join(missing)}")
    pools = _list_all(objects, whereabouts_sync.KIND, EditableIPPool, needs="Whereabouts")
    reservations = _list_all(
        objects, KINDS["OverlappingRangeIPReservation"], OverlappingRangeIPReservation
    )
    pods = objects.list(KINDS["Pod"], Pod).items
    try:
        grants, holders = (
            blocks.grants_of(BlockStore(objects).list_all()),
            HolderStore(objects).list_all(),
        )
    except ApiError as error:
        if error.no_such_kind:
            raise _not_installed(
                "AddressBlocks and AddressHolders", "the CRDs in deploy/helm/unstall/crds"
            ) from None
        raise
    return MigrationState(
        chosen=[networks[name] for name in chosen],
        networks=[each for each in networks.values() if each.plugins],
        all_pools=pools,
        pods={p.namespaced_name: p for p in pods if p.spec.node_name and not p.has_ended},
        grants=grants,
        epoch=EpochStore(objects).get_by_listing() or LOST,
        reservations=reservations,
        slice_pools=_list_all(objects, KINDS["NodeSlicePool"], NodeSlicePool),
        holders=holders,
        reports=presence.read_reports(objects),
        nodes=objects.list(KINDS["Node"], Node).items,
    )


def _list_all(objects: TypedClient, kind: Kind, type_: type[T], needs: str = "") -> list[T]:
    try:
        return objects.list(kind, type_).items
    except ApiError as error:
        if not error.no_such_kind:
            raise
        if needs:
            raise _not_installed(f"{kind.plural}.{kind.group}", needs) from None
        return []


def _not_installed(kinds: str, maker: str) -> RefusedError:
    return RefusedError(
        Obstacle("not-installed", f"The cluster has no {kinds}.", f"Install {maker}.")
    )
