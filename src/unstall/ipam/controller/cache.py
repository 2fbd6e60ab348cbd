"""The controller's view of all holders, blocks and nodes, cut down to the fields that it uses."""

from collections.abc import Callable, Sequence

import msgspec

from unstall.ipam.settings import BootClock
from unstall.ipam.store import blocks, holders
from unstall.ipam.store.epochs import LOST, Epoch
from unstall.ipam.store.holders import is_out_of_service
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.model import ipam
from unstall.model.ipam import (
    AddressHolder,
    AddressHolderSpec,
    AddressHolderStatus,
    Versioned,
    Want,
)
from unstall.model.kinds import KINDS
from unstall.model.meta import Condition, ObjectMeta, Record
from unstall.model.node import Node, NodeInfo, NodeSpec, NodeStatus

_DIRECT_READ_TTL = 15  # seconds, of a node that was read directly


class _SlimUse(Record):
    state: str = ""


class _SlimHolderStatus(Record):
    wants: tuple[Want, ...] = ()
    uses: tuple[_SlimUse, ...] = ()


class _SlimHolder(Record):
    metadata: Versioned
    spec: AddressHolderSpec
    status: _SlimHolderStatus = _SlimHolderStatus()


class _SlimBlockSpec(Record):
    grants: dict[str, Record] = {}


class _SlimBlock(Epoch):
    spec: _SlimBlockSpec = _SlimBlockSpec()


class _SlimNodeLabels(Record):
    epoch: str = msgspec.field(default="", name=ipam.EPOCH_LABEL)


class _SlimNodeMetadata(Record):
    name: str = ""
    uid: str = ""
    labels: _SlimNodeLabels = _SlimNodeLabels()


class _SlimCondition(Record):
    type: str = ""
    status: str = ""


class _SlimNodeStatus(Record):
    conditions: tuple[_SlimCondition, ...] = ()
    node_info: NodeInfo = NodeInfo()


class _SlimNode(Record):
    """The fields of a Node that no heartbeat changes."""

    metadata: _SlimNodeMetadata
    spec: NodeSpec = NodeSpec()
    status: _SlimNodeStatus = _SlimNodeStatus()

    def to_node(self) -> Node:
        ready = (Condition(c.type, c.status) for c in self.status.conditions if c.type == "Ready")
        meta = self.metadata
        return Node(
            metadata=ObjectMeta(
                name=meta.name, uid=meta.uid, labels={ipam.EPOCH_LABEL: meta.labels.epoch}
            ),
            spec=self.spec,
            status=NodeStatus(conditions=tuple(ready), node_info=self.status.node_info),
        )


class HolderCache:
    """Informers of all holders, nodes and blocks. `changed` is called when there is work."""

    def __init__(self, objects: TypedClient, clock: BootClock, changed: Callable[[], None]) -> None:
        self._objects, self._clock = objects, clock
        self._direct_reads: dict[str, tuple[float, Node | None]] = {}  # by holder
        client = objects.client
        self._holders = Informer(client, holders.KIND, _SlimHolder, on_change=lambda *_: changed())
        self._nodes = Informer(client, KINDS["Node"], _SlimNode, on_change=lambda *_: changed())
        self._blocks = Informer(client, blocks.KIND, _SlimBlock, on_change=self._block_changed)
        self.informers = self._holders, self._nodes, self._blocks
        self.deleted_blocks: set[str] = set()  # the UIDs of those with grants. The reader clears it
        self._changed = changed

    @property
    def has_synced_holders(self) -> bool:
        """Whether the informer of AddressHolders is up to date."""
        return self._holders.is_current

    @property
    def has_synced(self) -> bool:
        """Whether every informer is up to date."""
        return all(each.is_current for each in self.informers)

    def awaited_nodes(self) -> list[str]:
        """Return the nodes that have yet to write back what was lost."""
        return (self._blocks.get(ipam.EPOCH_BLOCK) or LOST).awaited_nodes(self.nodes().values())

    def holders(self) -> list[AddressHolder]:
        """Return the holders without uses, but none of a newer format: we might misread it."""
        return [
            AddressHolder(each.metadata, each.spec, AddressHolderStatus(wants=each.status.wants))
            for each in self._holders.items()
            if each.spec.format <= ipam.FORMAT
        ]

    def newer_holders(self) -> list[str]:
        """Return the names of the holders that have a newer format."""
        return [h.metadata.name for h in self._holders.items() if h.spec.format > ipam.FORMAT]

    def count_contested(self) -> int:
        """Count the addresses that holders report as contested."""
        uses = (use for holder in self._holders.items() for use in holder.status.uses)
        return sum(use.state == "contested" for use in uses)

    def nodes(self) -> dict[str, Node]:
        """Return the nodes as the watch shows them, which will do for counting."""
        return {node.metadata.name: node.to_node() for node in self._nodes.items()}

    def nodes_of(
        self, all_holders: Sequence[AddressHolder], *, on_node_deletion: bool
    ) -> dict[str, Node]:
        """Return the holders' nodes. A watch may lag, so any that could cause a release is read."""
        now, nodes = self._clock(), dict[str, Node | None]()
        self._direct_reads = {
            name: each for name, each in self._direct_reads.items() if each[0] > now
        }
        for holder in all_holders:
            cached = self._nodes.get(holder.spec.node)
            node = cached.to_node() if cached else None
            if node is None or holders.is_replaced(holder, node):
                may_release = on_node_deletion or holder.spec.release is not None
            else:
                may_release = is_out_of_service(node)
            if may_release:
                nodes[holder.spec.node] = self._read_directly(holder)
            else:
                self._direct_reads.pop(holder.name, None)
                nodes.setdefault(holder.spec.node, node)
        return {name: node for name, node in nodes.items() if node}

    def _block_changed(self, before: _SlimBlock | None, after: _SlimBlock | None) -> None:
        """Note a block deleted with its grants. If the epoch's is gone too, a new epoch follows."""
        is_gone = (
            before
            and before.spec.grants
            and (not after or after.metadata.uid != before.metadata.uid)
        )
        if before and is_gone and self._blocks.get(ipam.EPOCH_BLOCK):
            self.deleted_blocks.add(before.metadata.uid)
            self._changed()

    def _read_directly(self, holder: AddressHolder) -> Node | None:
        if holder.name not in self._direct_reads:
            until = self._clock() + _DIRECT_READ_TTL
            self._direct_reads[holder.name] = (
                until,
                self._objects.get(KINDS["Node"], Node, holder.spec.node),
            )
        return self._direct_reads[holder.name][1]
