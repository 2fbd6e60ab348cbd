"""AddressBlocks: their names and labels, and the one compare-and-swap that changes a grant."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from msgspec.structs import replace

from unstall.ipam.ranges import NetworkAddress
from unstall.kube import retry
from unstall.kube.errors import ConflictError
from unstall.kube.typed_client import Body, ObjectList, TypedClient
from unstall.model import ipam
from unstall.model.errors import ClusterError
from unstall.model.ipam import (
    BLOCK_SIZE,
    PAGE_SIZE,
    AddressBlock,
    AddressBlockSpec,
    Grant,
    Versioned,
)
from unstall.model.kinds import Kind
from unstall.systems.whereabouts.ranges import AddressSet

KIND = Kind("addressblocks", ipam.GROUP, (ipam.VERSION,), custom=True)

_MOST_PAGES_NAMED = 64  # in one selector
_ATTEMPTS = 20


def first_of(slot: NetworkAddress) -> NetworkAddress:
    return slot._replace(number=slot.number - slot.number % BLOCK_SIZE)


def name_of(slot: NetworkAddress) -> str:
    """Of the block that has this address. Its being a function of both keeps addresses unique."""
    return f"{_space_id(slot.space)}-{slot.version}-{first_of(slot).number:x}"


def unwritten(slot: NetworkAddress) -> AddressBlock:
    """A block that does not exist is wholly free."""
    spec = AddressBlockSpec(slot.space, str(first_of(slot).address))
    return AddressBlock(Versioned(name=name_of(slot)), spec)


def manifest(name: str, labels: Mapping[str, str | None], spec: AddressBlockSpec) -> Body:
    return {
        "apiVersion": f"{ipam.GROUP}/{ipam.VERSION}",
        "kind": "AddressBlock",
        "metadata": {"name": name, "labels": labels},
        "spec": spec,
    }


def grants_in(block: AddressBlock) -> Iterator[tuple[NetworkAddress, Grant]]:
    first = NetworkAddress.of(block.spec.space, block.spec.first)
    for offset, grant in block.spec.grants.items():
        yield first._replace(number=first.number + int(offset)), grant


def grants_of(blocks: Iterable[AddressBlock]) -> dict[NetworkAddress, Grant]:
    return {slot: grant for block in blocks for slot, grant in grants_in(block)}


def by_block(slots: Iterable[NetworkAddress]) -> list[list[NetworkAddress]]:
    groups = groupby(sorted(slots), lambda s: (s.space, s.version, s.number // BLOCK_SIZE))
    return [list(group) for _, group in groups]


class BlockStore:
    def __init__(self, objects: TypedClient) -> None:
        self._objects = objects

    def every(self) -> list[AddressBlock]:
        """All but the one that keeps the epoch."""
        return [block for block in self._list("").items if block.metadata.name != ipam.EPOCH_BLOCK]

    def of_node(self, node: str, *, stale: bool = False) -> ObjectList[AddressBlock]:
        return self._list(ipam.node_label(node), stale=stale)

    def covering(
        self, space: str, addresses: AddressSet, *, stale: bool = False
    ) -> list[AddressBlock]:
        """The blocks that exist among these addresses, and perhaps some beside them."""
        first, last = addresses.spans[0][0] // PAGE_SIZE, addresses.spans[-1][1] // PAGE_SIZE
        if last - first >= _MOST_PAGES_NAMED:
            return self._list(f"{ipam.SPACE_LABEL}={_space_id(space)}", stale=stale).items
        pages = (
            NetworkAddress(space, addresses.version, n * PAGE_SIZE) for n in range(first, last + 1)
        )
        selector = f"{ipam.PAGE_LABEL} in ({','.join(map(_page_id, pages))})"
        return self._list(selector, stale=stale).items

    def at(self, slot: NetworkAddress) -> AddressBlock:
        found = self._objects.get(KIND, AddressBlock, name_of(slot))
        return _understood(found) if found else unwritten(slot)

    def change(
        self, block: AddressBlock, changes: Mapping[NetworkAddress, Grant | None]
    ) -> AddressBlock:
        """Raises ConflictError unless the block is still as it was read. None frees an address."""
        grants = {str(slot.number % BLOCK_SIZE): grant for slot, grant in changes.items()}
        before = {grant.node for grant in block.spec.grants.values()}
        after = {grant.node for grant in (block.spec.grants | grants).values() if grant}
        labels: dict[str, str | None] = {ipam.node_label(node): None for node in before - after}
        labels |= {ipam.node_label(grant.node): "" for grant in grants.values() if grant}
        name, version = block.metadata.name, block.metadata.resource_version
        if version:
            metadata: dict[str, object] = {"labels": labels}
            if grants.keys() & block.spec.grants.keys():
                # The admission policy tells us by this from an edit by hand, or a restored backup.
                metadata["annotations"] = {ipam.EDITED_AFTER: version}
            patch = {"metadata": metadata, "spec": {"grants": grants}}
            return self._objects.patch(KIND, AddressBlock, name, patch, version=version)
        first = NetworkAddress.of(block.spec.space, block.spec.first)
        labels |= {ipam.SPACE_LABEL: _space_id(first.space), ipam.PAGE_LABEL: _page_id(first)}
        spec = replace(block.spec, grants={at: grant for at, grant in grants.items() if grant})
        return self._objects.create(KIND, AddressBlock, manifest(name, labels, spec))

    def transfer(
        self, slots: Iterable[NetworkAddress], holders: Iterable[str | None], to: Grant | None
    ) -> list[NetworkAddress]:
        """Changes those that one of `holders` has; None is "free". Returns those now `to`'s."""
        sources = set(holders)
        return [slot for group in by_block(slots) for slot in self._transfer(group, sources, to)]

    def _transfer(
        self, slots: list[NetworkAddress], holders: set[str | None], to: Grant | None
    ) -> list[NetworkAddress]:
        def attempt() -> list[NetworkAddress]:
            block = self.at(slots[0])
            now = dict(grants_in(block))
            due = [s for s in slots if (now[s].holder if s in now else None) in holders]
            if changes := {slot: to for slot in due if now.get(slot) != to}:
                self.change(block, changes)
            return [slot for slot in slots if slot in due or now.get(slot) == to]

        return retry.on_conflict(
            attempt,
            attempts=_ATTEMPTS,
            failure=lambda: ConflictError(f"block {name_of(slots[0])} keeps changing"),
        )

    def _list(self, labels: str, *, stale: bool = False) -> ObjectList[AddressBlock]:
        listing = self._objects.list(KIND, AddressBlock, labels=labels, stale=stale)
        return ObjectList(list(map(_understood, listing.items)), listing.version)


def _understood(block: AddressBlock) -> AddressBlock:
    if block.spec.format > ipam.FORMAT:
        why = f"format {block.spec.format}, and this release reads up to {ipam.FORMAT}"
        raise ClusterError(f"AddressBlock {block.metadata.name} has {why}: upgrade unstall")
    return block


def _space_id(space: str) -> str:
    return hashlib.sha256(space.encode()).hexdigest()[:16]


def _page_id(slot: NetworkAddress) -> str:
    return f"{_space_id(slot.space)}-{slot.version}-{slot.number // PAGE_SIZE:x}"
