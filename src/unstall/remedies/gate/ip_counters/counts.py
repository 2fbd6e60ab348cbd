"""The results of counting a node's free addresses."""

from collections.abc import Sequence
from typing import NamedTuple

from unstall.model.errors import UnstallError

UNLIMITED = 1 << 130  # more than any range holds


class FreeIps(NamedTuple):
    """How many more pods could get an address."""

    free: int = UNLIMITED  # by default, the CNI configuration is all that is waited for
    grace: float = 0  # seconds in which more may turn up by themselves, as by cooling off
    omitted: str = ""  # which networks the figure does not cover, and why
    is_unreadable: bool = False  # a network should be counted, but its files are out of sight


def scarcest(counts: Sequence[FreeIps]) -> FreeIps:
    """Return the lowest count, with all that any of them left out."""
    return min(counts, default=FreeIps())._replace(
        omitted="; ".join(each.omitted for each in counts if each.omitted),
        is_unreadable=any(each.is_unreadable for each in counts),
    )


def uncounted(network: str, why: str) -> FreeIps:
    """Return the count of a network that never holds a node, once it is configured."""
    return FreeIps(omitted=f"the network {network} {why}")


# Their words go into the Node's condition, so they hold nothing that changes with each count.
class UnreadableError(UnstallError):
    """The source is out of reach, or unfamiliar."""


class NoConfigError(UnstallError):
    """The CNI configuration, or a file that it refers to, is missing or incomplete."""


CountResult = FreeIps | UnreadableError | NoConfigError
