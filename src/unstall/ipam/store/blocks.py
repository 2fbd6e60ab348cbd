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

_MAX_PAGES_NAMED = 64  # in one selector
_ATTEMPTS = 20


class AnnotatedMetadata(ipam.Versioned):
    """The metadata that a compare-and-swap needs, with the annotations."""

    annotations: dict[str, str] = {}


def first_address(address: NetworkAddress) -> NetworkAddress:
    """Return the first address of the block that has this one."""
    return address._replace(number=address.number - address.number % BLOCK_SIZE)


def block_name(address: NetworkAddress) -> str:
    """Return the name of an address's block. Having only one is what keeps an address unique."""
    return f"{_space_id(address.space)}-{address.version}-{first_address(address).number:x}"


def empty_block(address: NetworkAddress) -> AddressBlock:
    """Return a stand-in for an address's block that does not exist, and so is wholly free."""
    spec = AddressBlockSpec(address.space, str(first_address(address).ip))
    return AddressBlock(Versioned(name=block_name(address)), spec)


def manifest(name: str, labels: Mapping[str, str | None], spec: AddressBlockSpec) -> Body:
    """Return the body that creates an AddressBlock."""
    return {
        "apiVersion": f"{ipam.GROUP}/{ipam.VERSION}",
        "kind": "AddressBlock",
        "metadata": {"name": name, "labels": labels},
        "spec": spec,
    }


def grants_in(block: AddressBlock) -> Iterator[tuple[NetworkAddress, Grant]]:
    """Yield each granted address of a block, with its grant."""
    first = NetworkAddress.of(block.spec.space, block.spec.first)
    for offset, grant in block.spec.grants.items():
        yield first._replace(number=first.number + int(offset)), grant


def grants_of(blocks: Iterable[AddressBlock]) -> dict[NetworkAddress, Grant]:
    """Return the grants of all these blocks, by address."""
    return {address: grant for block in blocks for address, grant in grants_in(block)}


def group_by_block(addresses: Iterable[NetworkAddress]) -> list[list[NetworkAddress]]:
    """Sort addresses, and group them by block."""
    groups = groupby(sorted(addresses), lambda s: (s.space, s.version, s.number // BLOCK_SIZE))
    return [list(group) for _, group in groups]


class BlockStore:
    """Reads AddressBlocks and changes their grants. It refuses a block of a newer format."""

    def __init__(self, objects: TypedClient) -> None:
        self._objects = objects

    def list_all(self) -> list[AddressBlock]:
        """List all blocks but the one that keeps the epoch."""
        return [block for block in self._list("").items if block.metadata.name != ipam.EPOCH_BLOCK]

    def list_for_node(self, node: str, *, stale: bool = False) -> ObjectList[AddressBlock]:
        """List the blocks in which a node has a grant."""
        return self._list(ipam.node_label(node), stale=stale)

    def list_covering(
        self, space: str, addresses: AddressSet, *, stale: bool = False
    ) -> list[AddressBlock]:
        """List the blocks that exist among these addresses, and perhaps some beside them."""
        first, last = addresses.spans[0][0] // PAGE_SIZE, addresses.spans[-1][1] // PAGE_SIZE
        if last - first >= _MAX_PAGES_NAMED:
            return self._list(f"{ipam.SPACE_LABEL}={_space_id(space)}", stale=stale).items
        pages = (
            NetworkAddress(space, addresses.version, n * PAGE_SIZE) for n in range(first, last + 1)
        )
        selector = f"{ipam.PAGE_LABEL} in ({','.join(map(_page_id, pages))})"
        return self._list(selector, stale=stale).items

    def get(self, address: NetworkAddress) -> AddressBlock:
        """Read an address's block from etcd. One that does not exist comes back empty."""
        found = self._objects.get(KIND, AddressBlock, block_name(address))
        return _check_format(found) if found else empty_block(address)

    def update(
        self, block: AddressBlock, changes: Mapping[NetworkAddress, Grant | None]
    ) -> AddressBlock:
        """Write grants; None frees. Raises ConflictError unless the block is as it was read."""
        grants = {str(address.number % BLOCK_SIZE): grant for address, grant in changes.items()}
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
        self, addresses: Iterable[NetworkAddress], holders: Iterable[str | None], to: Grant | None
    ) -> list[NetworkAddress]:
        """Give `to` the addresses that one of `holders` has, and return all that are now `to`'s.

        On either side None means "free". A conflict is retried.
        """
        ranges = set(holders)
        return [
            address
            for group in group_by_block(addresses)
            for address in self._transfer(group, ranges, to)
        ]

    def _transfer(
        self, addresses: list[NetworkAddress], holders: set[str | None], to: Grant | None
    ) -> list[NetworkAddress]:
        def attempt() -> list[NetworkAddress]:
            block = self.get(addresses[0])
            now = dict(grants_in(block))
            due = [s for s in addresses if (now[s].holder if s in now else None) in holders]
            if changes := {address: to for address in due if now.get(address) != to}:
                self.update(block, changes)
            return [address for address in addresses if address in due or now.get(address) == to]

        return retry.on_conflict(
            attempt,
            attempts=_ATTEMPTS,
            failure=lambda: ConflictError(f"block {block_name(addresses[0])} keeps changing"),
        )

    def _list(self, labels: str, *, stale: bool = False) -> ObjectList[AddressBlock]:
        listing = self._objects.list(KIND, AddressBlock, labels=labels, stale=stale)
        return ObjectList(list(map(_check_format, listing.items)), listing.version)


def _check_format(block: AddressBlock) -> AddressBlock:
    if block.spec.format > ipam.FORMAT:
        why = f"format {block.spec.format}, and this release reads up to {ipam.FORMAT}"
        raise ClusterError(f"AddressBlock {block.metadata.name} has {why}: upgrade unstall")
    return block


def _space_id(space: str) -> str:
    return hashlib.sha256(space.encode()).hexdigest()[:16]


def _page_id(address: NetworkAddress) -> str:
    return f"{_space_id(address.space)}-{address.version}-{address.number // PAGE_SIZE:x}"
