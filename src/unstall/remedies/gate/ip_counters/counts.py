"""What a look at the node's networks can find."""

from collections.abc import Sequence
from typing import NamedTuple

from unstall.model.errors import UnstallError

UNLIMITED = 1 << 130  # more than any range holds


class Count(NamedTuple):
    free: int = UNLIMITED  # by default, the CNI configuration is all that is waited for
    grace: float = 0  # seconds in which more may turn up by themselves, as by cooling off
    left_out: str = ""  # which networks the figure does not cover, and why
    is_blind: bool = False  # a network should be counted, but its files are out of sight


def scarcest(counts: Sequence[Count]) -> Count:
    """Return the lowest count, with all that any of them left out."""
    return min(counts, default=Count())._replace(
        left_out="; ".join(each.left_out for each in counts if each.left_out),
        is_blind=any(each.is_blind for each in counts),
    )


def uncounted(network: str, why: str) -> Count:
    """Return the count of a network that never holds a node, once it is configured."""
    return Count(left_out=f"the network {network} {why}")


# Their words go into the Node's condition, so they hold nothing that changes with each look.
class UnreadableError(UnstallError):
    """The source is out of reach, or unfamiliar."""


class NoConfigError(UnstallError):
    """The CNI configuration, or a file that it refers to, is missing or incomplete."""


Sight = Count | UnreadableError | NoConfigError
