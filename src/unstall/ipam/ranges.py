"""An address within its space, and the ranges that addresses are asked from.

Shares addresses out among ranges that may overlap.
"""

from collections.abc import Sequence
from ipaddress import ip_address
from typing import NamedTuple

from unstall.model.ipam import Extent
from unstall.model.meta import Record
from unstall.systems.whereabouts.config import WhereaboutsConfig
from unstall.systems.whereabouts.ranges import Address, AddressSet, Network, address_of


class NetworkAddress(NamedTuple):
    """An address. Those of one space, which is a `network_name`, are unique."""

    space: str
    version: int
    number: int

    @classmethod
    def of(cls, space: str, address: Address | str) -> "NetworkAddress":
        parsed = ip_address(address)
        return cls(space, parsed.version, int(parsed))

    @property
    def address(self) -> Address:
        return address_of(self.version, self.number)

    def __str__(self) -> str:
        return f"{self.address} in {self.space}" if self.space else str(self.address)

    def is_within(self, extent: Extent) -> bool:
        return (
            NetworkAddress.of(extent.space, extent.first)
            <= self
            <= NetworkAddress.of(extent.space, extent.last)
        )


class IPRange(Record):
    """One range of one network. An attachment takes an address from each of its network's."""

    space: str
    network: Network
    usable: AddressSet
    slice_length: int = 0  # set if Whereabouts would serve it from a pool for each node

    def holds(self, slot: NetworkAddress) -> bool:
        same_space = slot.space == self.space and slot.version == self.usable.version
        return same_space and self.usable.holds(slot.number)

    def slot(self, number: int) -> NetworkAddress:
        return NetworkAddress(self.space, self.usable.version, number)

    @property
    def extent(self) -> Extent:
        first, last = self.slot(self.usable.spans[0][0]), self.slot(self.usable.spans[-1][1])
        return Extent(self.space, str(first.address), str(last.address))

    def __str__(self) -> str:
        return f"{self.network} of {self.space}" if self.space else str(self.network)


def sources_of(config: WhereaboutsConfig) -> tuple[IPRange, ...]:
    """Unlike Whereabouts, they leave out the gateway and the static addresses."""
    slice_length = config.slices.length if config.slices else 0
    return tuple(
        IPRange(config.network_name, each.network, each.usable, slice_length)
        for each in config.safe_ranges()
    )


def slots_in(extent: Extent) -> AddressSet:
    first, last = ip_address(extent.first), ip_address(extent.last)
    return AddressSet.of(first.version, [(int(first), int(last))])


def match(options: Sequence[Sequence[NetworkAddress]]) -> list[NetworkAddress | None]:
    """A different address from each list, for as many lists as can have one.

    Earlier lists are served first, and each takes its earliest address unless another needs that.
    """
    takers: dict[NetworkAddress, int] = {}

    def place(taker: int, tried: set[NetworkAddress]) -> bool:
        for slot in sorted(options[taker], key=takers.__contains__):
            if slot not in tried:
                tried.add(slot)
                if slot not in takers or place(takers[slot], tried):
                    takers[slot] = taker
                    return True
        return False

    hopeless: set[NetworkAddress] = set()  # what failed one search fails the next
    for taker in range(len(options)):
        if not place(taker, tried := set(hopeless)):
            hopeless = tried
    taken = {taker: slot for slot, taker in takers.items()}
    return [taken.get(taker) for taker in range(len(options))]
