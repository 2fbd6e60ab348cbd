"""Counts the addresses that the VPC CNI's ipamd could give out, from its answer to /v1/enis."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_network
from typing import Any, NamedTuple

import msgspec

from unstall.model.meta import Timestamp

PATH = "/v1/enis"

_NEVER = datetime.min.replace(tzinfo=UTC)  # as Go writes a time that was not set


class IpamdPool(NamedTuple):
    """How many addresses are free, and how many are still cooling down after their release."""

    free: int
    cooling: int


class _AddressInfo(msgspec.Struct, rename="pascal"):
    key: dict[str, str] = msgspec.field(name="IPAMKey")
    unassigned_time: Timestamp
    assigned_time: Timestamp = _NEVER

    @property
    def is_assigned(self) -> bool:
        """Whether a pod has it. From 1.23 only the network's name is left in the key."""
        return any(self.key.values())


class _CidrInfo(msgspec.Struct, rename="pascal"):
    is_prefix: bool
    # Those that have been used. 1.9 has the second name.
    used: dict[str, _AddressInfo] | None = msgspec.field(name="IPAddresses", default={})
    used_v4: dict[str, _AddressInfo] | None = msgspec.field(name="IPv4Addresses", default={})

    @property
    def addresses(self) -> list[_AddressInfo]:
        return list((self.used or self.used_v4 or {}).values())

    @property
    def latest_assignment(self) -> datetime | None:
        return max((a.assigned_time for a in self.addresses if a.is_assigned), default=None)


class _Eni(msgspec.Struct):
    v4: dict[str, _CidrInfo] | None = msgspec.field(name="AvailableIPv4Cidrs")
    v6: dict[str, _CidrInfo] | None = msgspec.field(name="IPv6Cidrs", default=None)
    is_excluded: bool = msgspec.field(name="IsExcludedForPodIPs", default=False)


class _EniInfos(msgspec.Struct):
    assigned: int = msgspec.field(name="AssignedIPs")
    enis: dict[str, _Eni] | None = msgspec.field(name="ENIs")


def pool_of(answer: bytes, now: datetime, cooldown: float) -> IpamdPool:
    """Count over all network cards, since ipamd tries each. Raises ValueError on an unfamiliar
    answer.
    """
    enis = [e for card in _cards(answer) for e in (card.enis or {}).values() if not e.is_excluded]
    v6 = {name: cidr for eni in enis for name, cidr in (eni.v6 or {}).items() if cidr.is_prefix}
    v4 = {name: cidr for eni in enis for name, cidr in (eni.v4 or {}).items()}
    warm_from = now - timedelta(seconds=cooldown)
    free = cooling = 0
    for name, cidr in (v6 or _of_the_active_mode(v4)).items():
        assigned = sum(each.is_assigned for each in cidr.addresses)
        warm = sum(not a.is_assigned and a.unassigned_time >= warm_from for a in cidr.addresses)
        free += max(ip_network(name, strict=False).num_addresses - assigned - warm, 0)
        cooling += warm
    return IpamdPool(free, cooling)


def _cards(answer: bytes) -> list[_EniInfos]:
    """Decode the answer: one card before 1.20, and each card under its index since."""
    try:
        top = msgspec.json.decode(answer, type=dict[str, Any])
        if "ENIs" in top or not top:
            return [msgspec.convert(top, _EniInfos)]
        return list(msgspec.convert(top, dict[int, _EniInfos], str_keys=True).values())
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def _of_the_active_mode(cidrs: dict[str, _CidrInfo]) -> dict[str, _CidrInfo]:
    """Drop the prefixes that only serve their old pods, once prefix delegation is switched off.

    The answer does not name the mode, but the latest assignment gives it away. What no pod uses is
    of the active mode, or ipamd would have returned it.
    """
    used = [(at, cidr.is_prefix) for cidr in cidrs.values() if (at := cidr.latest_assignment)]
    if not used or max(used)[1]:
        return cidrs
    return {name: c for name, c in cidrs.items() if not (c.is_prefix and c.latest_assignment)}
