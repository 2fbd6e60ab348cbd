"""The controller's part after a node is lost: it frees the addresses, once that is safe."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Literal

from unstall.ipam.settings import BootClock
from unstall.ipam.store import blocks, holders, whereabouts_sync
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.epochs import EpochStore
from unstall.ipam.store.holders import HolderStore, ReleaseTimer, is_out_of_service
from unstall.ipam.store.whereabouts_sync import WhereaboutsSync
from unstall.kube.errors import ConflictError
from unstall.kube.typed_client import TypedClient
from unstall.model.ipam import AddressHolder, Grant, Release
from unstall.model.node import Node

_ReleaseReason = Literal["out-of-service", "node-deleted"]
_log = logging.getLogger(__name__)


class ReclaimReconciler:
    """Releases the holders of lost nodes, waits out their validity, and frees their grants."""

    def __init__(
        self,
        objects: TypedClient,
        clock: BootClock,
        *,
        on_node_deletion: bool = True,
        done: Callable[[AddressHolder, int], None] = lambda holder, count: None,
    ) -> None:
        """`done` is called with each holder that was freed, and its number of addresses."""
        self._objects, self._clock = objects, clock
        self._on_node_deletion, self._done = on_node_deletion, done
        self._blocks, self._holders = BlockStore(objects), HolderStore(objects)
        self._whereabouts, self._release_timer = (
            WhereaboutsSync(objects, clock),
            ReleaseTimer(clock),
        )
        self._ask_again_at: dict[str, float] = {}
        self._epochs = EpochStore(objects)
        self.swept: set[str] = set()  # the UIDs of the blocks that the last sweep found empty

    def reconcile(self, all_holders: Sequence[AddressHolder], nodes: Mapping[str, Node]) -> None:
        """Take each holder's release one step further.

        `nodes` must be a whole listing. The holders may be stale: each change is conditional.
        """
        self._release_timer.observe(all_holders)
        now = self._clock()
        self._ask_again_at = {name: at for name, at in self._ask_again_at.items() if at > now}
        heirs = {holder.name: holders.heir_of(holder) for holder in all_holders}
        for holder in all_holders:
            if _is_inherited(holder.name, heirs):
                continue  # the heir speaks for its pods, until it is released itself
            with suppress(ConflictError):
                self._advance(holder, nodes.get(holder.spec.node))

    def release_orphans(
        self, orphans: Iterable[Grant], all_holders: Sequence[AddressHolder]
    ) -> None:
        """Release grants that have neither a holder nor a Node."""
        for grant in orphans if self._on_node_deletion else ():
            release = Release(holders.new_id(), "node-deleted")
            with suppress(ConflictError):
                self._holders.create_stand_in(grant, holders.longest_validity(all_holders), release)

    def sweep(self) -> None:
        """Delete the empty blocks, and forget what nodes without a holder have contested."""
        empty = [block.metadata for block in self._blocks.list_all() if not block.spec.grants]
        self.swept = {each.uid for each in empty}
        for each in empty:
            with suppress(ConflictError):
                self._objects.delete(blocks.KIND, each.name, version=each.resource_version)
        epoch = self._epochs.get()
        for node in epoch.contested if epoch and epoch.is_complete else ():
            if epoch and not self._holders.list_all(node):
                with suppress(ConflictError):
                    epoch = self._epochs.set_contested(epoch, node, ())

    def _reason(self, node: Node | None) -> _ReleaseReason | None:
        if node is not None:
            return "out-of-service" if is_out_of_service(node) else None
        return "node-deleted" if self._on_node_deletion else None

    def _advance(self, holder: AddressHolder, node: Node | None) -> None:
        if node is not None and holders.is_replaced(holder, node):
            node = None  # its name was reused, and a taint speaks only for the new machine
        release, reason = holder.spec.release, self._reason(node)
        if release is None or release.heir:
            # An agent that removed our release is alive, and need not be asked again at once.
            if reason and holder.name not in self._ask_again_at:
                self._holders.update(holder, {"release": Release(holders.new_id(), reason)})
                self._ask_again_at[holder.name] = self._clock() + holder.spec.valid_seconds
        elif release.begun:
            self._free(holder)
        elif release.reason != "operator" and node is not None and reason is None:
            self._holders.cancel_release(holder)
            self._ask_again_at.pop(holder.name, None)
        elif not self._release_timer.remaining(holder):
            self._free(self._holders.update(holder, {"release": {"begun": True}}))

    def _free(self, holder: AddressHolder) -> None:
        grants = blocks.grants_of(self._blocks.list_for_node(holder.spec.node).items)
        addresses = [address for address, grant in grants.items() if grant == holder.grant]
        whereabouts_sync.free_addresses(
            self._blocks, self._whereabouts, addresses, holder.grant.holder
        )
        self._holders.delete(holder)
        _log.info("freed a lost holder", extra={"holder": holder.name, "addresses": len(addresses)})
        self._done(holder, len(addresses))


def _is_inherited(name: str, heirs: Mapping[str, str]) -> bool:
    """Whether its line of heirs ends in a holder. Two agents of one node may name each other."""
    line = [name]
    while (heir := heirs.get(line[-1])) and heir not in line:
        line.append(heir)
    return len(line) > 1 and heir == ""
