"""Addresses within their space, and the ranges that they are allocated from."""

from collections.abc import Sequence
from ipaddress import ip_address
from typing import NamedTuple

from unstall.model.ipam import Extent
from unstall.model.meta import Record
from unstall.systems.whereabouts.config import WhereaboutsConfig
from unstall.systems.whereabouts.ranges import AddressSet, IPAddress, IPNetwork, address_of


class NetworkAddress(NamedTuple):
    """An IP address in a space, which is a `network_name`. It is unique within that space."""

    space: str
    version: int
    number: int

    @classmethod
    def of(cls, space: str, address: IPAddress | str) -> "NetworkAddress":
        """Return the address that an IP, or its text, has in a space."""
        parsed = ip_address(address)
        return cls(space, parsed.version, int(parsed))

    @property
    def ip(self) -> IPAddress:
        """The address without its space."""
        return address_of(self.version, self.number)

    def __str__(self) -> str:
        return f"{self.ip} in {self.space}" if self.space else str(self.ip)

    def is_within(self, extent: Extent) -> bool:
        """Whether it lies in the extent's space, between its first and last address."""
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
        """Whether the address is a usable one of this range, in the same space."""
        same_space = address.space == self.space and address.version == self.usable.version
        return same_space and self.usable.holds(address.number)

    def address_at(self, number: int) -> NetworkAddress:
        """Return the address that has this integer value, in the range's space and family."""
        return NetworkAddress(self.space, self.usable.version, number)

    @property
    def extent(self) -> Extent:
        """The span from the first usable address to the last."""
        first, last = (
            self.address_at(self.usable.spans[0][0]),
            self.address_at(self.usable.spans[-1][1]),
        )
        return Extent(self.space, str(first.ip), str(last.ip))

    def __str__(self) -> str:
        return f"{self.network} of {self.space}" if self.space else str(self.network)


def ranges_of(config: WhereaboutsConfig) -> tuple[IPRange, ...]:
    """Return a network's ranges. Unlike in Whereabouts, they lack gateways and static addresses."""
    slice_length = config.slices.length if config.slices else 0
    return tuple(
        IPRange(config.network_name, each.network, each.usable, slice_length)
        for each in config.safe_ranges()
    )


def addresses_in(extent: Extent) -> AddressSet:
    """Return the set of all addresses in an extent."""
    first, last = ip_address(extent.first), ip_address(extent.last)
    return AddressSet.of(first.version, [(int(first), int(last))])


def assign_distinct(options: Sequence[Sequence[NetworkAddress]]) -> list[NetworkAddress | None]:
    """Pick a different address from each list, for as many lists as can have one.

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
