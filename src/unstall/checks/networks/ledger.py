"""Whereabouts' pools, together with its reservations across overlapping ranges."""

from collections import defaultdict
from functools import cached_property

from unstall.analysis.cluster import ClusterView
from unstall.checks.networks.usage import Usage
from unstall.model.networks import OverlappingRangeIPReservation
from unstall.systems.whereabouts.reservations import Reservation, Reservations, parse_address


class IpReservations(Reservations):
    def __init__(self, cluster: ClusterView, usage: Usage) -> None:
        super().__init__(cluster.snapshot)
        # OverlappingRangeIPReservations, by network name and IP version, and then by address.
        self.claims: dict[tuple[str, int], dict[int, Reservation]] = defaultdict(dict)
        configs = (network.whereabouts for network in usage.networks.values())
        known = {config.network_name for config in configs if config}
        for claim in cluster.snapshot.every(OverlappingRangeIPReservation):
            parts = claim.name.split("-")
            for cut in reversed(range(len(parts))):
                name = "-".join(parts[:cut])
                if name in known and (found := parse_address(":".join(parts[cut:]))):
                    version, address = found
                    self.claims[name, version][address] = self.entry(claim.spec, address)
                    break

    @cached_property
    def size(self) -> int:
        return sum(len(pool.entries) for pool in self.pools.values())
