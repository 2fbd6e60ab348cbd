"""Marks our addresses in Whereabouts' IPPools, while both plugins serve a range.

A *mark* is an entry with an empty `podref`: Whereabouts passes over the address, and its reconciler
keeps the entry. An address is granted before it is marked, and unmarked before its grant is given
up.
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
    """A Whereabouts IPPool, with the metadata that a compare-and-swap needs."""

    metadata: AnnotatedMetadata
    spec: IPPoolSpec = IPPoolSpec()

    def __str__(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def is_retired(self) -> bool:
        """Whether a migration has taken over its addresses, so that agents ignore it."""
        return ipam.RETIRED_LABEL in self.metadata.labels

    @property
    def is_sealed(self) -> bool:
        """Whether its range has the prefix that makes Whereabouts' ADDs fail."""
        return self.spec.range.startswith(SEAL)

    @property
    def network(self) -> IPNetwork | None:
        """The pool's range, sealed or not. None if it is malformed."""
        try:
            return ip_network(self.spec.range.removeprefix(SEAL), strict=False)
        except ValueError:
            return None

    def serves(self, space: str, slice_length: int = 0) -> bool:
        """Whether, by its name, the pool belongs to this space.

        A slice's name also has its node's, which only the network's `slice_length` gives away.
        """
        network = self.network
        prefix = names.pool_prefix(self.metadata.name, network) if network else None
        if network is None or prefix is None:
            return False
        is_slice = network.prefixlen == slice_length and prefix.startswith(space and f"{space}-")
        return prefix == space or is_slice

    def entries(self, space: str) -> Iterator[tuple[NetworkAddress, IPAllocation]]:
        """Yield entries that name an address of the range, even if Whereabouts overlooks them."""
        network = self.network
        for key, entry in self.spec.allocations.items():
            if network and _KEY.fullmatch(key):
                # Old releases wrote the upper half of 64 bits as negative numbers.
                distance = int(key) + (1 << 64) * (int(key) < 0)
                if 0 <= distance < network.num_addresses:
                    first = int(network.network_address)
                    yield NetworkAddress(space, network.version, first + distance), entry

    def allocated(self, space: str) -> dict[NetworkAddress, IPAllocation]:
        """Return the entries that Whereabouts has given out, which are all but our marks."""
        return {address: entry for address, entry in self.entries(space) if not is_mark(entry)}

    def keys_for(self, addresses: Iterable[NetworkAddress]) -> dict[NetworkAddress, str]:
        """Return the keys of those in its range, but none that Whereabouts would drop."""
        network = self.network
        keys = {s: names.offset(s.ip, network) for s in addresses if network and s.ip in network}
        return {address: key for address, key in keys.items() if int(key) < names.OFFSET_LIMIT}


def mark(holder: str, space: str) -> IPAllocation:
    """Return the entry that marks an address as this holder's."""
    return IPAllocation(podref="", id=f"{_MARK}{holder}:{space}")


def is_mark(entry: IPAllocation) -> bool:
    """Whether an entry is one of our marks."""
    return not entry.podref and entry.id.startswith(_MARK)


def patch_pool(
    objects: TypedClient,
    pool: EditableIPPool,
    marks: Mapping[str, IPAllocation | None],
    **metadata: Body,
) -> EditableIPPool:
    """Write marks; None removes an entry. Raises ConflictError unless the pool is as it was read.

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
    """Caches the IPPools that are not retired, and adds and removes marks in them."""

    def __init__(self, objects: TypedClient, clock: BootClock) -> None:
        self._objects, self._clock = objects, clock
        self._pools: dict[tuple[str, str], EditableIPPool] = {}
        self._good_until = float("-inf")

    def refresh(self) -> None:
        """Read the pools again now, if there are any."""
        self._active_pools(fresh=True)

    def allocated(self, ip_range: IPRange) -> set[NetworkAddress]:
        """Return what Whereabouts had given out in the range's space, as last read."""
        return {
            address
            for pool in self._active_pools()
            if pool.serves(ip_range.space, ip_range.slice_length)
            for address in pool.allocated(ip_range.space)
        }

    def add_marks(
        self, addresses: Collection[NetworkAddress], holder: str, slice_length: int = 0
    ) -> list[NetworkAddress]:
        """Mark addresses, and return those that Whereabouts has not given out, and now cannot."""
        refused: set[NetworkAddress] = set()
        for pool in self._active_pools() if addresses else ():
            served = [address for address in addresses if pool.serves(address.space, slice_length)]
            refused |= self._edit_marks(pool, served, holder, entering=True)
        return [address for address in addresses if address not in refused]

    def remove_marks(self, addresses: Collection[NetworkAddress], holder: str) -> None:
        """Remove this holder's marks from these addresses."""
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
        """Add or remove marks in one pool. Returns the addresses that Whereabouts has given out."""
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
    """Remove a holder's marks, and then its grants.

    The order matters: if this stops halfway, only a grant leads anyone back to its mark.
    """
    whereabouts.remove_marks(addresses, holder)
    store.transfer(addresses, [holder], None)


def _key(pool: EditableIPPool) -> tuple[str, str]:
    return pool.metadata.namespace, pool.metadata.name
