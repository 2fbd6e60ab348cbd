"""Judges each of Whereabouts' reservations against the pod that it names."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import timedelta
from enum import Enum, auto
from functools import cached_property
from socket import AF_INET, AF_INET6, inet_pton
from typing import NamedTuple

from unstall.model.ipam import RETIRED_LABEL
from unstall.model.meta import Origin, Record, Ref
from unstall.model.networks import IPAllocation, IPPool, OverlappingRangeIPReservation
from unstall.model.pod import Pod
from unstall.model.snapshot import Need, Snapshot
from unstall.systems import multus
from unstall.systems.whereabouts import names
from unstall.systems.whereabouts.fields import parse_cidr
from unstall.systems.whereabouts.ranges import IPNetwork

# Pools lie in whichever namespace Whereabouts was installed in.
ALL_POOLS = Need("Whereabouts ippools", Ref("IPPool"))

_RANGE_FULL = "Could not allocate IP in range"
# The kubelet gives up on one attempt at a sandbox after this long.
_SANDBOX_TIMEOUT = timedelta(minutes=4)


class ReservationState(Enum):
    """Whether the pod that a reservation names still uses the address."""

    LIVE = auto()
    # The pod has ended or does not exist, or the one that has its name now lacks the address.
    GONE = auto()
    UNKNOWN = auto()


class Reservation(Record):
    """One reserved address: the pod that it names, and whether that still uses it."""

    podref: str
    state: ReservationState


class ReservedRange(NamedTuple):
    """An IPPool with its reservations."""

    ref: Ref
    cidr: IPNetwork
    prefix: str  # the network's name, and a slice's node
    entries: dict[int, Reservation]  # by address


class IpReservations:
    """The IPPools of a snapshot, with the holder of each address. `why` and `check` share it."""

    def __init__(self, snapshot: Snapshot, network_names: Collection[str] = ()) -> None:
        """Wrap a snapshot. `claims` needs `network_names` to split the objects' names."""
        self._snapshot, self._network_names = snapshot, network_names

    @cached_property
    def claims(self) -> dict[tuple[str, int], dict[int, Reservation]]:
        """The OverlappingRangeIPReservations, by network name and IP version, then by address."""
        claims: dict[tuple[str, int], dict[int, Reservation]] = defaultdict(dict)
        for claim in self._snapshot.every(OverlappingRangeIPReservation):
            parts = claim.name.split("-")
            for cut in reversed(range(len(parts))):
                name = "-".join(parts[:cut])
                if name in self._network_names and (found := parse_address(":".join(parts[cut:]))):
                    version, address = found
                    claims[name, version][address] = self._judge(claim.spec, address)
                    break
        return claims

    @cached_property
    def size(self) -> int:
        """The number of reservations in all pools."""
        return sum(len(pool.entries) for pool in self.pools.values())

    @cached_property
    def pools(self) -> dict[str, ReservedRange]:
        """The IPPools by name, without those that a migration has handed to unstall-ipam."""
        pools = {}
        for pool in self._snapshot.every(IPPool):
            if RETIRED_LABEL in pool.metadata.labels:
                continue
            try:
                cidr = parse_cidr(pool.spec.range, "range")[1]
            except ValueError:
                continue
            held = names.by_address(pool.spec.allocations, cidr)
            entries = {address: self._judge(each, address) for address, each in held}
            prefix = names.pool_prefix(pool.name, cidr) or ""
            pools[pool.name] = ReservedRange(pool.ref, cidr, prefix, entries)
        return pools

    @cached_property
    def pods(self) -> dict[str, Pod]:
        """Every pod, by its podref."""
        return {pod.namespaced_name: pod for pod in self._snapshot.every(Pod)}

    @cached_property
    def in_use(self) -> dict[str, list[tuple[str, int, int]]]:
        """By podref, the network, IP version and address of each secondary interface."""
        return {
            podref: list(_secondary_addresses(pod))
            for podref, pod in self.pods.items()
            if pod.metadata.annotations.network_status and pod.status.phase == "Running"
        }

    @property
    def proves_absence(self) -> bool:
        """Whether the snapshot records what was listed in full, as a plain dump does not."""
        return bool(self._snapshot.coverage)

    def _judge(self, reservation: IPAllocation, address: int) -> Reservation:
        """Return the reservation of this address, judged against the pod that it names."""
        podref = reservation.podref
        pod = self.pods.get(podref)
        if pod is None:
            namespace, _, name = podref.partition("/")
            listed = namespace in self._dumped or self._snapshot.covers("Pod", namespace=namespace)
            return Reservation(
                podref, ReservationState.GONE if name and listed else ReservationState.UNKNOWN
            )
        gone = (
            pod.has_ended
            or self._has_other_addresses(pod, address)
            or self._is_left_behind(pod, reservation)
        )
        return Reservation(podref, ReservationState.GONE if gone else ReservationState.LIVE)

    def range_full_error(self, pod: Pod) -> str:
        """Return the error of a pod that has no sandbox because a range is full, or ""."""
        if not _lacks_sandbox(pod):
            return ""
        events = reversed(self._snapshot.events_about(pod))
        last = next((e.message for e in events if e.reason == "FailedCreatePodSandBox"), "")
        return last if _RANGE_FULL in last else ""

    def _has_other_addresses(self, pod: Pod, address: int) -> bool:
        """Return whether the pod runs with other addresses."""
        secondary = self.in_use.get(pod.namespaced_name)
        if secondary is None or any(each[2] == address for each in secondary):
            return False
        reported = multus.network_statuses(pod)
        # Whereabouts may serve the default network too.
        texts = (pod.status.pod_ip, *(text for each in reported for text in each.ips or ()))
        if any((found := parse_address(text)) and found[1] == address for text in texts):
            return False
        return bool(secondary or (reported and all(each.ips for each in reported)))

    def _is_left_behind(self, pod: Pod, reservation: IPAllocation) -> bool:
        """Return whether an earlier pod or sandbox made it, and this pod cannot reuse it.

        From 0.8 Whereabouts records the interface, and gives such an address back to the name.
        """
        if self.range_full_error(pod):
            return True
        if reservation.ifname or pod.origin is not Origin.OBJECT or not _lacks_sandbox(pod):
            return False
        started = pod.status.start_time
        return bool(started and self._snapshot.now - started > _SANDBOX_TIMEOUT)

    @cached_property
    def _dumped(self) -> set[str]:
        """The namespaces of which a dump has several pods, and so probably all."""
        if self.proves_absence:
            return set()
        counts = Counter(p.namespace for p in self.pods.values() if p.origin is Origin.OBJECT)
        return {namespace for namespace, count in counts.items() if count > 1}


def holders_needed(reservations: Iterable[Reservation]) -> Iterator[Need]:
    """Yield a request to read each pod that holds one of these, and may or may not exist."""
    for each in reservations:
        namespace, _, name = each.podref.partition("/")
        if each.state is ReservationState.UNKNOWN and namespace and name:
            yield Need("pods that hold Whereabouts addresses", Ref("Pod", namespace, name))


def parse_address(text: str) -> tuple[int, int] | None:
    """Return the IP version and the address, or None. Several times faster than `ipaddress`."""
    version, family = (6, AF_INET6) if ":" in text else (4, AF_INET)
    try:
        return version, int.from_bytes(inet_pton(family, text))
    except (OSError, ValueError):
        return None


def _lacks_sandbox(pod: Pod) -> bool:
    return pod.status.phase == "Pending" and not (
        pod.status.pod_ip
        or pod.metadata.annotations.network_status
        or pod.holds("PodReadyToStartContainers")
    )


def _secondary_addresses(pod: Pod) -> Iterator[tuple[str, int, int]]:
    for each in multus.secondary_networks(pod):
        # Old releases of Multus leave out the namespace.
        name = each.name if "/" in each.name else f"{pod.namespace}/{each.name}"
        for text in each.ips or ():
            if found := parse_address(text):
                yield name, *found
