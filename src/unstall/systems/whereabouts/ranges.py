"""Sets of addresses, held as intervals so that an IPv6 /64 costs no more than an IPv4 /24."""

from bisect import bisect_right
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from operator import itemgetter

from unstall.model.meta import Record

IPAddress = IPv4Address | IPv6Address
IPNetwork = IPv4Network | IPv6Network
AddressSpan = tuple[int, int]  # the first and the last address


def address_of(version: int, number: int) -> IPAddress:
    """Return the address that has this IP version and integer value."""
    return IPv4Address(number) if version == 4 else IPv6Address(number)


class AddressSet(Record):
    """Addresses of one family. Build one with `of`, `whole` or `hosts`."""

    version: int
    spans: tuple[AddressSpan, ...] = ()  # sorted, with a gap between each two

    @classmethod
    def of(cls, version: int, spans: Iterable[AddressSpan]) -> "AddressSet":
        """Return the set of these spans, which may overlap and may be empty."""
        joined: list[AddressSpan] = []
        for first, last in sorted(span for span in spans if span[0] <= span[1]):
            if joined and first <= joined[-1][1] + 1:
                joined[-1] = (joined[-1][0], max(last, joined[-1][1]))
            else:
                joined.append((first, last))
        return cls(version, tuple(joined))

    @classmethod
    def whole(cls, network: IPNetwork) -> "AddressSet":
        """Return all of a network's addresses."""
        return cls(network.version, ((int(network[0]), int(network[-1])),))

    @classmethod
    def hosts(cls, network: IPNetwork) -> "AddressSet":
        """Return a network's addresses without the first and the last, in both families."""
        return cls.of(network.version, [(int(network[0]) + 1, int(network[-1]) - 1)])

    @property
    def size(self) -> int:
        """The number of addresses. It is not `len`, which cannot return 2**64."""
        return sum(last - first + 1 for first, last in self.spans)

    def __bool__(self) -> bool:
        return bool(self.spans)

    def __contains__(self, address: IPAddress) -> bool:
        return address.version == self.version and self.holds(int(address))

    def holds(self, number: int) -> bool:
        """Whether the set has the address with this integer value."""
        index = bisect_right(self.spans, number, key=itemgetter(0))
        return index > 0 and number <= self.spans[index - 1][1]

    def __or__(self, other: "AddressSet") -> "AddressSet":
        if other.version != self.version:
            raise ValueError("IPv4 and IPv6 addresses cannot be in one set")
        return self.of(self.version, self.spans + other.spans)

    def __and__(self, other: "AddressSet") -> "AddressSet":
        return self - (self - other)

    def __sub__(self, other: "AddressSet") -> "AddressSet":
        if other.version != self.version:
            return self
        kept = []
        for first, last in self.spans:
            index = bisect_right(other.spans, first - 1, key=itemgetter(1))
            while index < len(other.spans) and other.spans[index][0] <= last:
                kept.append((first, other.spans[index][0] - 1))
                first = other.spans[index][1] + 1
                index += 1
            kept.append((first, last))
        return self.of(self.version, kept)

    def nth(self, index: int) -> IPAddress:
        """Return the address at an index, which counts from 0 at the lowest."""
        left = index
        for first, last in self.spans:
            if 0 <= left <= last - first:
                return address_of(self.version, first + left)
            left -= last - first + 1
        raise IndexError(f"a set of {self.size} addresses has none at {index}")

    def lowest(self, count: int) -> "AddressSet":
        """Return the lowest `count` addresses, which that many requests get from an empty pool."""
        kept = []
        for first, last in self.spans:
            kept.append((first, min(last, first + count - 1)))
            count -= last - first + 1
        return self.of(self.version, kept)

    def __str__(self) -> str:
        return ", ".join(
            "-".join(str(address_of(self.version, end)) for end in sorted(set(span)))
            for span in self.spans
        )
