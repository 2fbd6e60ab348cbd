"""AddressBlocks: their names and labels, and the one compare-and-swap that changes a grant."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from msgspec.structs import replace

from unstall.kube import retry
from unstall.kube.kinds import Kind
from unstall.kube.objects import Body, ConflictError, Listing, Objects
from unstall.model import ipam
from unstall.model.errors import ClusterError
from unstall.model.ipam import BLOCK_SIZE, PAGE_SIZE, Block, BlockSpec, Grant, Versioned
from unstall.remedies.ipam.addresses import Slot
from unstall.systems.whereabouts.ranges import AddressSet

KIND = Kind("addressblocks", ipam.GROUP, (ipam.VERSION,), custom=True)

_MOST_PAGES_NAMED = 64  # in one selector
_ATTEMPTS = 20


def first_of(slot: Slot) -> Slot:
    return slot._replace(number=slot.number - slot.number % BLOCK_SIZE)


def name_of(slot: Slot) -> str:
    """Of the block that has this address. Its being a function of both keeps addresses unique."""
    return f"{_space_id(slot.space)}-{slot.version}-{first_of(slot).number:x}"


def unwritten(slot: Slot) -> Block:
    """A block that does not exist is wholly free."""
    spec = BlockSpec(slot.space, str(first_of(slot).address))
    return Block(Versioned(name=name_of(slot)), spec)


def manifest(name: str, labels: Mapping[str, str | None], spec: BlockSpec) -> Body:
    return {
        "apiVersion": f"{ipam.GROUP}/{ipam.VERSION}",
        "kind": "AddressBlock",
        "metadata": {"name": name, "labels": labels},
        "spec": spec,
    }


def grants_in(block: Block) -> Iterator[tuple[Slot, Grant]]:
    first = Slot.of(block.spec.space, block.spec.first)
    for offset, grant in block.spec.grants.items():
        yield first._replace(number=first.number + int(offset)), grant


def grants_of(blocks: Iterable[Block]) -> dict[Slot, Grant]:
    return {slot: grant for block in blocks for slot, grant in grants_in(block)}


def by_block(slots: Iterable[Slot]) -> list[list[Slot]]:
    groups = groupby(sorted(slots), lambda s: (s.space, s.version, s.number // BLOCK_SIZE))
    return [list(group) for _, group in groups]


class Blocks:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def every(self) -> list[Block]:
        """All but the one that keeps the epoch."""
        return [block for block in self._list("").items if block.metadata.name != ipam.EPOCH_BLOCK]

    def of_node(self, node: str, *, stale: bool = False) -> Listing[Block]:
        return self._list(ipam.node_label(node), stale=stale)

    def covering(self, space: str, addresses: AddressSet, *, stale: bool = False) -> list[Block]:
        """The blocks that exist among these addresses, and perhaps some beside them."""
        first, last = addresses.spans[0][0] // PAGE_SIZE, addresses.spans[-1][1] // PAGE_SIZE
        if last - first >= _MOST_PAGES_NAMED:
            return self._list(f"{ipam.SPACE_LABEL}={_space_id(space)}", stale=stale).items
        pages = (Slot(space, addresses.version, n * PAGE_SIZE) for n in range(first, last + 1))
        selector = f"{ipam.PAGE_LABEL} in ({','.join(map(_page_id, pages))})"
        return self._list(selector, stale=stale).items

    def at(self, slot: Slot) -> Block:
        found = self._objects.get(KIND, Block, name_of(slot))
        return _understood(found) if found else unwritten(slot)

    def change(self, block: Block, changes: Mapping[Slot, Grant | None]) -> Block:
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
            return self._objects.patch(KIND, Block, name, patch, version=version)
        first = Slot.of(block.spec.space, block.spec.first)
        labels |= {ipam.SPACE_LABEL: _space_id(first.space), ipam.PAGE_LABEL: _page_id(first)}
        spec = replace(block.spec, grants={at: grant for at, grant in grants.items() if grant})
        return self._objects.create(KIND, Block, manifest(name, labels, spec))

    def transfer(
        self, slots: Iterable[Slot], holders: Iterable[str | None], to: Grant | None
    ) -> list[Slot]:
        """Changes those that one of `holders` has; None is "free". Returns those now `to`'s."""
        sources = set(holders)
        return [slot for group in by_block(slots) for slot in self._transfer(group, sources, to)]

    def _transfer(
        self, slots: list[Slot], holders: set[str | None], to: Grant | None
    ) -> list[Slot]:
        def attempt() -> list[Slot]:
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

    def _list(self, labels: str, *, stale: bool = False) -> Listing[Block]:
        listing = self._objects.list(KIND, Block, labels=labels, stale=stale)
        return Listing(list(map(_understood, listing.items)), listing.version)


def _understood(block: Block) -> Block:
    if block.spec.format > ipam.FORMAT:
        why = f"format {block.spec.format}, and this release reads up to {ipam.FORMAT}"
        raise ClusterError(f"AddressBlock {block.metadata.name} has {why}: upgrade unstall")
    return block


def _space_id(space: str) -> str:
    return hashlib.sha256(space.encode()).hexdigest()[:16]


def _page_id(slot: Slot) -> str:
    return f"{_space_id(slot.space)}-{slot.version}-{slot.number // PAGE_SIZE:x}"
