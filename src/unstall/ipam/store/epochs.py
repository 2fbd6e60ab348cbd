"""The epoch, which says whether the AddressBlocks can be trusted to show every grant.

It is kept on one AddressBlock that has no addresses, so it is lost when all of them are. A new
epoch begins when that block is made, or when anyone finds a grant lost. A Node that holds addresses
is labelled with the epoch in which its agent last wrote them back. Once no Node has another epoch
the epoch is complete, and only then may a free address be claimed.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress

import msgspec

from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store import blocks, holders
from unstall.ipam.store.holders import is_out_of_service
from unstall.kube.errors import ConflictError
from unstall.kube.typed_client import TypedClient
from unstall.model import ipam
from unstall.model.ipam import EPOCH_BLOCK, EPOCH_LABEL, AddressBlockSpec
from unstall.model.kinds import KINDS
from unstall.model.meta import Record
from unstall.model.node import Node

_BEGUN, _COMPLETE = f"{ipam.GROUP}/begun", f"{ipam.GROUP}/complete"
_NODE_SUFFIX = ipam.node_label("")


class Epoch(Record):
    """The epoch's AddressBlock, whose annotations hold its state."""

    metadata: blocks.AnnotatedMetadata

    @property
    def id(self) -> str:
        """The epoch's id. It has the block's UID, so a copy from a backup is a new epoch."""
        return f"{self.metadata.uid}.{self.metadata.annotations.get(_BEGUN, '0')}"

    @property
    def is_complete(self) -> bool:
        """Whether it is marked complete, so that free addresses may be claimed."""
        return self.metadata.annotations.get(_COMPLETE) == self.id

    @property
    def contested(self) -> dict[str, set[NetworkAddress]]:
        """By node, the addresses that it uses and could not write back. Nobody may claim them."""
        notes = self.metadata.annotations.items()
        return {
            key.removesuffix(_NODE_SUFFIX): _decode_addresses(text)
            for key, text in notes
            if key.endswith(_NODE_SUFFIX)
        }

    def awaited_nodes(self, nodes: Iterable[Node]) -> list[str]:
        """Return the nodes that have yet to write back. One out of service runs no pods."""
        return sorted(
            node.name
            for node in (() if self.is_complete else nodes)
            if epoch_of(node) not in ("", self.id) and not is_out_of_service(node)
        )


LOST = Epoch(
    blocks.AnnotatedMetadata()
)  # stands in for the epoch while there is no block to keep one


def epoch_of(node: Node | None) -> str:
    """Return the epoch in a Node's label, or "" if the node holds no address."""
    return node.metadata.labels.get(EPOCH_LABEL, "") if node else ""


class EpochStore:
    """Reads and changes the epoch, and the Nodes' epoch labels."""

    def __init__(self, objects: TypedClient) -> None:
        self._objects = objects

    def get(self) -> Epoch | None:
        """Read the epoch from etcd. Returns None if its block does not exist."""
        return self._objects.get(blocks.KIND, Epoch, EPOCH_BLOCK)

    def get_by_listing(self) -> Epoch | None:
        """Read the epoch as `get` does, for a role that may only list."""
        found = self._objects.list(blocks.KIND, Epoch, fields=f"metadata.name={EPOCH_BLOCK}")
        return next(iter(found.items), None)

    def create(self) -> Epoch:
        """Create the block, or raise ConflictError if another has.

        The epoch is complete at once if no node holds an address, as on a new cluster.
        """
        labels = {ipam.SPACE_LABEL: EPOCH_BLOCK.partition("-")[0], ipam.PAGE_LABEL: EPOCH_BLOCK}
        body = blocks.manifest(EPOCH_BLOCK, labels, AddressBlockSpec(ipam.EPOCH_SPACE, "0.0.0.0"))
        epoch = self._objects.create(blocks.KIND, Epoch, body)
        return epoch if self.labelled_nodes() else self.complete(epoch)

    def begin(self, after: Epoch) -> Epoch:
        """Begin a new epoch. Raises ConflictError unless `after` is still as it was read."""
        return self._annotate({_BEGUN: holders.new_id()}, after)

    def complete(self, epoch: Epoch) -> Epoch:
        """Mark the epoch complete. Raises ConflictError unless it is still as it was read."""
        return self._annotate({_COMPLETE: epoch.id}, epoch)

    def set_contested(
        self, epoch: Epoch, node: str, addresses: Collection[NetworkAddress]
    ) -> Epoch:
        """Set a node's contested addresses. Only clearing them can be unsafe when it is late."""
        if not addresses:
            return self._annotate({ipam.node_label(node): None}, epoch)
        text = msgspec.json.encode(
            [(address.space, str(address.ip)) for address in sorted(addresses)]
        )
        return self._annotate({ipam.node_label(node): text.decode()}, None)

    def labelled_nodes(self, *, other_than: str = "", stale: bool = False) -> list[Node]:
        """List the Nodes that hold addresses, but for those that wrote back in `other_than`."""
        labels = EPOCH_LABEL + (other_than and f",{EPOCH_LABEL}!={other_than}")
        return self._objects.list(KINDS["Node"], Node, labels=labels, stale=stale).items

    def label_node(self, node: str, epoch_id: str) -> None:
        """Set a Node's epoch, or with "" remove it. A Node that is gone needs none."""
        with suppress(ConflictError):
            changes = {"metadata": {"labels": {EPOCH_LABEL: epoch_id or None}}}
            # The right to the status reaches labels, and neither taints nor the rest of the spec.
            self._objects.patch(KINDS["Node"], Node, node, changes, subresource="status")

    def _annotate(self, notes: dict[str, str | None], read: Epoch | None) -> Epoch:
        version = read.metadata.resource_version if read else ""
        changes = {"metadata": {"annotations": notes}}
        return self._objects.patch(blocks.KIND, Epoch, EPOCH_BLOCK, changes, version=version)


def _decode_addresses(text: str) -> set[NetworkAddress]:
    """Decode a node's contested addresses, or none: its bad annotation must not stop all claims."""
    with suppress(ValueError):
        return {
            NetworkAddress.of(*each)
            for each in msgspec.json.decode(text, type=list[tuple[str, str]])
        }
    return set()
