"""While Whereabouts serves a range too, each of our addresses is also entered in its IPPools.

An entry with an empty `podref` makes Whereabouts pass over the address, and its reconciler keeps
it. An address is granted before it is entered, and taken out before its grant is given up.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from ipaddress import ip_network

from unstall.ipam.ranges import IPRange, NetworkAddress
from unstall.ipam.settings import BootClock
from unstall.ipam.store.blocks import AnnotatedMetadata, BlockStore
from unstall.kube import retry
from unstall.kube.errors import ApiError, ConflictError
from unstall.kube.typed_client import Body, TypedClient
from unstall.model import ipam
from unstall.model.kinds import KINDS
from unstall.model.meta import Record
from unstall.model.networks import IPAllocation, IPPoolSpec
from unstall.systems.whereabouts import names
from unstall.systems.whereabouts.names import SEAL
from unstall.systems.whereabouts.ranges import IPNetwork

KIND = KINDS["IPPool"]
# An agent learns of a pool that is new, or no longer retired, within this many seconds.
POOL_CACHE_SECONDS = 30

_MARK = "unstall:"
_KEY = re.compile(r"[+-]?[0-9]{1,39}")
_ATTEMPTS = 50


class EditableIPPool(Record):
    metadata: AnnotatedMetadata
    spec: IPPoolSpec = IPPoolSpec()

    def __str__(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def is_retired(self) -> bool:
        return ipam.RETIRED_LABEL in self.metadata.labels

    @property
    def is_sealed(self) -> bool:
        return self.spec.range.startswith(SEAL)

    @property
    def network(self) -> IPNetwork | None:
        try:
            return ip_network(self.spec.range.removeprefix(SEAL), strict=False)
        except ValueError:
            return None

    def serves(self, space: str, slice_length: int = 0) -> bool:
        """A slice's name also has its node's, which only the network's configuration gives away."""
        network = self.network
        prefix = names.pool_prefix(self.metadata.name, network) if network else None
        if network is None or prefix is None:
            return False
        is_slice = network.prefixlen == slice_length and prefix.startswith(space and f"{space}-")
        return prefix == space or is_slice

    def entries(self, space: str) -> Iterator[tuple[NetworkAddress, IPAllocation]]:
        """The entries that name an address of the range, even where Whereabouts overlooks them."""
        network = self.network
        for key, entry in self.spec.allocations.items():
            if network and _KEY.fullmatch(key):
                # Old releases wrote the upper half of 64 bits as negative numbers.
                distance = int(key) + (1 << 64) * (int(key) < 0)
                if 0 <= distance < network.num_addresses:
                    first = int(network.network_address)
                    yield NetworkAddress(space, network.version, first + distance), entry

    def allocated(self, space: str) -> dict[NetworkAddress, IPAllocation]:
        """What Whereabouts has given out."""
        return {address: entry for address, entry in self.entries(space) if not is_mark(entry)}

    def keys_for(self, addresses: Iterable[NetworkAddress]) -> dict[NetworkAddress, str]:
        """Of those in its range. Whereabouts would drop an entry that lies beyond its limit."""
        network = self.network
        keys = {s: names.offset(s.ip, network) for s in addresses if network and s.ip in network}
        return {address: key for address, key in keys.items() if int(key) < names.OFFSET_LIMIT}


def mark(holder: str, space: str) -> IPAllocation:
    return IPAllocation(podref="", id=f"{_MARK}{holder}:{space}")


def is_mark(entry: IPAllocation) -> bool:
    return not entry.podref and entry.id.startswith(_MARK)


def patch_pool(
    objects: TypedClient,
    pool: EditableIPPool,
    marks: Mapping[str, IPAllocation | None],
    **metadata: Body,
) -> EditableIPPool:
    """Raises ConflictError unless the pool is still as it was read. None removes an entry.

    The stamp makes every write a change, which defeats an older one still on its way.
    """
    meta = pool.metadata
    stamp = {ipam.EDITED_AFTER: meta.resource_version}
    metadata["annotations"] = {**metadata.get("annotations", {}), **stamp}
    allocations = {
        key: entry and {"id": entry.id, "podref": "", "ifname": None}
        for key, entry in marks.items()
    }
    changes = {"metadata": metadata, "spec": {"allocations": allocations}}
    return objects.patch(
        KIND,
        EditableIPPool,
        meta.name,
        changes,
        namespace=meta.namespace,
        version=meta.resource_version,
    )


class WhereaboutsSync:
    def __init__(self, objects: TypedClient, clock: BootClock) -> None:
        self._objects, self._clock = objects, clock
        self._pools: dict[tuple[str, str], EditableIPPool] = {}
        self._good_until = float("-inf")

    def refresh(self) -> None:
        """Reads the pools again now, if there are any."""
        self._active_pools(fresh=True)

    def allocated(self, ip_range: IPRange) -> set[NetworkAddress]:
        """What Whereabouts had given out when its pools were last read."""
        return {
            address
            for pool in self._active_pools()
            if pool.serves(ip_range.space, ip_range.slice_length)
            for address in pool.allocated(ip_range.space)
        }

    def add_marks(
        self, addresses: Collection[NetworkAddress], holder: str, slice_length: int = 0
    ) -> list[NetworkAddress]:
        """Returns those that Whereabouts has not given out, and now cannot."""
        refused: set[NetworkAddress] = set()
        for pool in self._active_pools() if addresses else ():
            served = [address for address in addresses if pool.serves(address.space, slice_length)]
            refused |= self._edit_marks(pool, served, holder, entering=True)
        return [address for address in addresses if address not in refused]

    def remove_marks(self, addresses: Collection[NetworkAddress], holder: str) -> None:
        for pool in self._active_pools() if addresses else ():
            self._edit_marks(pool, addresses, holder, entering=False)

    def _active_pools(self, *, fresh: bool = False) -> list[EditableIPPool]:
        if (fresh and self._pools) or self._clock() >= self._good_until:
            asked = self._clock()
            try:
                pools = self._objects.list(
                    KIND, EditableIPPool, labels=f"!{ipam.RETIRED_LABEL}"
                ).items
            except ApiError as error:
                if not error.no_such_kind:
                    raise
                pools = []
            self._pools = {_key(pool): pool for pool in pools}
            self._good_until = asked + POOL_CACHE_SECONDS
        return list(self._pools.values())

    def _edit_marks(
        self,
        pool: EditableIPPool,
        addresses: Collection[NetworkAddress],
        holder: str,
        *,
        entering: bool,
    ) -> set[NetworkAddress]:
        """Returns the addresses that Whereabouts has given out."""
        keys, (namespace, name) = pool.keys_for(addresses), _key(pool)

        def attempt() -> set[NetworkAddress]:
            present = self._objects.get(KIND, EditableIPPool, name, namespace) if keys else None
            if present is None:
                return set()
            if present.is_retired:  # whoever opens it again marks all that is granted by then
                self._pools.pop(_key(pool), None)
                return set()
            self._pools[_key(pool)] = present
            allocated = {
                space: present.allocated(space) for space in {address.space for address in keys}
            }
            theirs = {address for address in keys if address in allocated[address.space]}
            changes: dict[str, IPAllocation | None] = {}
            for address in keys.keys() - theirs:
                ours = mark(holder, address.space)
                if entering:
                    changes[keys[address]] = ours
                elif present.spec.allocations.get(keys[address]) == ours:
                    changes[keys[address]] = None
            if changes:
                self._pools[_key(pool)] = patch_pool(self._objects, present, changes)
            return theirs

        return retry.on_conflict(
            attempt,
            attempts=_ATTEMPTS,
            failure=lambda: ConflictError(f"IPPool {name} keeps changing"),
        )


def free_addresses(
    store: BlockStore,
    whereabouts: WhereaboutsSync,
    addresses: Collection[NetworkAddress],
    holder: str,
) -> None:
    """The marks go first. If this stops halfway, only a grant leads anyone back to its mark."""
    whereabouts.remove_marks(addresses, holder)
    store.transfer(addresses, [holder], None)


def _key(pool: EditableIPPool) -> tuple[str, str]:
    return pool.metadata.namespace, pool.metadata.name
