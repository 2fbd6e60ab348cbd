"""An address within its space, and the ranges that addresses are asked from.

Shares addresses out among ranges that may overlap.
"""

from collections.abc import Sequence
from ipaddress import ip_address
from typing import NamedTuple

from unstall.model.ipam import Extent
from unstall.model.meta import Record
from unstall.systems.whereabouts.config import WhereaboutsConfig
from unstall.systems.whereabouts.ranges import AddressSet, IPAddress, IPNetwork, address_of


class NetworkAddress(NamedTuple):
    """An address. Those of one space, which is a `network_name`, are unique."""

    space: str
    version: int
    number: int

    @classmethod
    def of(cls, space: str, address: IPAddress | str) -> "NetworkAddress":
        parsed = ip_address(address)
        return cls(space, parsed.version, int(parsed))

    @property
    def ip(self) -> IPAddress:
        return address_of(self.version, self.number)

    def __str__(self) -> str:
        return f"{self.ip} in {self.space}" if self.space else str(self.ip)

    def is_within(self, extent: Extent) -> bool:
        return (
            NetworkAddress.of(extent.space, extent.first)
            <= self
            <= NetworkAddress.of(extent.space, extent.last)
        )


class IPRange(Record):
    """One range of one network. An attachment takes an address from each of its network's."""

    space: str
    network: IPNetwork
    usable: AddressSet
    slice_length: int = 0  # set if Whereabouts would serve it from a pool for each node

    def contains(self, address: NetworkAddress) -> bool:
        same_space = address.space == self.space and address.version == self.usable.version
        return same_space and self.usable.holds(address.number)

    def address_at(self, number: int) -> NetworkAddress:
        return NetworkAddress(self.space, self.usable.version, number)

    @property
    def extent(self) -> Extent:
        first, last = (
            self.address_at(self.usable.spans[0][0]),
            self.address_at(self.usable.spans[-1][1]),
        )
        return Extent(self.space, str(first.ip), str(last.ip))

    def __str__(self) -> str:
        return f"{self.network} of {self.space}" if self.space else str(self.network)


def ranges_of(config: WhereaboutsConfig) -> tuple[IPRange, ...]:
    """Unlike Whereabouts, they leave out the gateway and the static addresses."""
    slice_length = config.slices.length if config.slices else 0
    return tuple(
        IPRange(config.network_name, each.network, each.usable, slice_length)
        for each in config.safe_ranges()
    )


def addresses_in(extent: Extent) -> AddressSet:
    first, last = ip_address(extent.first), ip_address(extent.last)
    return AddressSet.of(first.version, [(int(first), int(last))])


def assign_distinct(options: Sequence[Sequence[NetworkAddress]]) -> list[NetworkAddress | None]:
    """A different address from each list, for as many lists as can have one.

    Earlier lists are served first, and each takes its earliest address unless another needs that.
    """
    takers: dict[NetworkAddress, int] = {}

    def place(taker: int, tried: set[NetworkAddress]) -> bool:
        for address in sorted(options[taker], key=takers.__contains__):
            if address not in tried:
                tried.add(address)
                if address not in takers or place(takers[address], tried):
                    takers[address] = taker
                    return True
        return False

    hopeless: set[NetworkAddress] = set()  # what failed one search fails the next
    for taker in range(len(options)):
        if not place(taker, tried := set(hopeless)):
            hopeless = tried
    taken = {taker: address for address, taker in takers.items()}
    return [taken.get(taker) for taker in range(len(options))]
