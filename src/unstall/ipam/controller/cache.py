"""The controller's view of all holders, blocks and nodes, cut down to the fields that it uses."""

from collections.abc import Callable, Sequence

import msgspec

from unstall.ipam.agent.node_context import is_out_of_service
from unstall.ipam.settings import Clock
from unstall.ipam.store import blocks, holders
from unstall.ipam.store.epochs import LOST, Epoch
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

_BELIEVED_FOR = 15  # seconds, of a node that was read directly


class _Use(Record):
    state: str = ""


class _Status(Record):
    wants: tuple[Want, ...] = ()
    uses: tuple[_Use, ...] = ()


class _Holder(Record):
    metadata: Versioned
    spec: AddressHolderSpec
    status: _Status = _Status()


class _Grants(Record):
    grants: dict[str, Record] = {}


class _Block(Epoch):
    spec: _Grants = _Grants()


class _Labels(Record):
    epoch: str = msgspec.field(default="", name=ipam.EPOCH_LABEL)


class _Name(Record):
    name: str = ""
    uid: str = ""
    labels: _Labels = _Labels()


class _Condition(Record):
    type: str = ""
    status: str = ""


class _NodeStatus(Record):
    conditions: tuple[_Condition, ...] = ()
    node_info: NodeInfo = NodeInfo()


class _Node(Record):
    """No heartbeat changes it."""

    metadata: _Name
    spec: NodeSpec = NodeSpec()
    status: _NodeStatus = _NodeStatus()

    def widened(self) -> Node:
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
    def __init__(self, objects: TypedClient, clock: Clock, changed: Callable[[], None]) -> None:
        self._objects, self._clock = objects, clock
        self._read: dict[str, tuple[float, Node | None]] = {}  # by holder
        client = objects.client
        self._holders = Informer(client, holders.KIND, _Holder, on_change=lambda *_: changed())
        self._nodes = Informer(client, KINDS["Node"], _Node, on_change=lambda *_: changed())
        self._blocks = Informer(client, blocks.KIND, _Block, on_change=self._block_changed)
        self.mirrors = self._holders, self._nodes, self._blocks
        self.deleted_blocks: set[str] = set()  # the UIDs of those with grants. The reader clears it
        self._changed = changed

    @property
    def knows_holders(self) -> bool:
        return self._holders.is_current

    @property
    def is_whole(self) -> bool:
        return all(each.is_current for each in self.mirrors)

    def awaited(self) -> list[str]:
        """The nodes that have yet to write back what was lost."""
        return (self._blocks.get(ipam.EPOCH_BLOCK) or LOST).awaited(self.nodes().values())

    def holders(self) -> list[AddressHolder]:
        """Without their uses. One of a newer format is left alone, since we might misread it."""
        return [
            AddressHolder(each.metadata, each.spec, AddressHolderStatus(wants=each.status.wants))
            for each in self._holders.items()
            if each.spec.format <= ipam.FORMAT
        ]

    def newer(self) -> list[str]:
        return [h.metadata.name for h in self._holders.items() if h.spec.format > ipam.FORMAT]

    def contested(self) -> int:
        uses = (use for holder in self._holders.items() for use in holder.status.uses)
        return sum(use.state == "contested" for use in uses)

    def nodes(self) -> dict[str, Node]:
        """As the watch shows them, which will do for counting."""
        return {node.metadata.name: node.widened() for node in self._nodes.items()}

    def nodes_of(
        self, every: Sequence[AddressHolder], *, on_node_deletion: bool
    ) -> dict[str, Node]:
        """A watch may lag, so a node that could cost its holder's addresses is read directly."""
        now, nodes = self._clock(), dict[str, Node | None]()
        self._read = {name: each for name, each in self._read.items() if each[0] > now}
        for holder in every:
            mirrored = self._nodes.get(holder.spec.node)
            node = mirrored.widened() if mirrored else None
            if node is None or holders.is_replaced(holder, node):
                condemns = on_node_deletion or holder.spec.release is not None
            else:
                condemns = is_out_of_service(node)
            if condemns:
                nodes[holder.spec.node] = self._read_directly(holder)
            else:
                self._read.pop(holder.name, None)
                nodes.setdefault(holder.spec.node, node)
        return {name: node for name, node in nodes.items() if node}

    def _block_changed(self, before: _Block | None, after: _Block | None) -> None:
        """While the epoch's own block is missing, a new epoch is sure to follow anyway."""
        is_gone = (
            before
            and before.spec.grants
            and (not after or after.metadata.uid != before.metadata.uid)
        )
        if before and is_gone and self._blocks.get(ipam.EPOCH_BLOCK):
            self.deleted_blocks.add(before.metadata.uid)
            self._changed()

    def _read_directly(self, holder: AddressHolder) -> Node | None:
        if holder.name not in self._read:
            until = self._clock() + _BELIEVED_FOR
            self._read[holder.name] = (
                until,
                self._objects.get(KINDS["Node"], Node, holder.spec.node),
            )
        return self._read[holder.name][1]
