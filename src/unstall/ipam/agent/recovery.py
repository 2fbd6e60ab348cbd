"""One agent's part in an epoch: it reports losses, says when it has written back, and waits."""

import logging
import random
from collections.abc import Collection

from unstall.ipam.agent.node_context import NodeContext
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.settings import BootClock, IpamSettings
from unstall.ipam.store.epochs import Epoch, EpochStore, epoch_of
from unstall.kube.errors import ConflictError
from unstall.model.kinds import KINDS
from unstall.model.node import Node
from unstall.model.phrasing import join_names

_PAUSE, _PAUSE_PER_NODE = 1.0, 0.02  # seconds between two listings of the nodes that are awaited
# Of the settling time. An agent that starts may have missed an outage, and must give those that
# saw it the time to try again and begin an epoch.
_SHARE_AT_START = 0.2
_log = logging.getLogger(__name__)


class EpochRecovery:
    """Holds claims back until the epoch is complete. Only the reconciler's thread changes it."""

    def __init__(
        self, context: NodeContext, settings: IpamSettings, clock: BootClock, rng: random.Random
    ) -> None:
        self.settled_at = 0.0  # no new address is claimed before this
        self.obstacle = ""  # set while claims wait for nodes that have had their time
        self.label = ""  # what our Node's label should be
        self.epoch: Epoch | None = None  # as last read
        self._context, self._settings, self._clock, self._rng = context, settings, clock, rng
        self._epochs = EpochStore(context.objects)
        self.written_in = ""  # the epoch in which we last wrote back
        self._loss = ""  # one that has yet to be reported
        self._completes_at = self._next_check = 0.0
        self._has_contested = False

    @property
    def is_settled(self) -> bool:
        """Whether every agent that is in touch has had the time to write back."""
        had_time = (self.epoch and self.epoch.is_complete) or self._clock() >= self._completes_at
        return had_time and self._clock() >= self.settled_at

    @property
    def is_written_back(self) -> bool:
        """Whether we have written back in the epoch that we last read."""
        return self._current.id == self.written_in

    def delay_claims(self, share: float = 1) -> None:
        """Hold claims back: etcd may have been restored, and other agents have yet to say so."""
        self.settled_at = max(self.settled_at, self._clock() + self._settings.settle * share)

    def refresh(self) -> str:
        """Read the epoch, creating it if there is none, and return its id."""
        found = self._epochs.get()
        if found and self.epoch is None:
            self.delay_claims(_SHARE_AT_START)
        return self._remember(found or self._epochs.create()).id

    def on_epoch(self, epoch: Epoch) -> None:
        """Take a watch's word that the epoch is complete. Each claim checks that again."""
        if epoch.is_complete and epoch.id == self._current.id and not self._current.is_complete:
            self._remember(epoch)

    def note_loss(self, why: str) -> None:
        """Remember a loss until it is reported, since the journal soon shows it no more."""
        self._loss = why

    def report_loss(self, earlier: Collection[str]) -> None:
        """Begin an epoch for a loss that was noted, unless we have yet to write back in one.

        One of the `earlier` epochs began before the loss, even if a restore shows it incomplete.
        """
        if not self._loss:
            return
        node = self._context.objects.get(KINDS["Node"], Node, self._context.name)
        if self._current.is_complete or self._current.id in (*earlier, epoch_of(node)):
            self._remember(self._epochs.begin(self._current))
            why = f"{self._loss}. No address is claimed until every node has written its own back."
            self._context.warn("GrantsLost", why)
        self._loss = ""

    def report_written_back(
        self,
        epoch_id: str,
        contested: Collection[NetworkAddress],
        *,
        holds_any: bool,
        is_alone: bool,
    ) -> None:
        """Tell the others that, as read after `epoch_id` began, all but `contested` is granted.

        Unless `is_alone`, the node has another holder, whose word we must not take back.
        """
        node = self._context.name
        if set(contested) != self._current.contested.get(node, set()) and (
            contested or is_alone or self._has_contested
        ):
            self._has_contested = True
            self._remember(self._epochs.set_contested(self._current, node, contested))
            self._has_contested = bool(contested)
        self.written_in = epoch_id
        self._set_label(epoch_id if holds_any or not is_alone else "")

    def claim_delay(self) -> float:
        """Return the seconds before a claim may be made. With 0, our Node has its label."""
        if (wait := max(self.settled_at, self._next_check) - self._clock()) > 0:
            return wait
        if not self._current.is_complete or self._current.contested:
            self._require_same_epoch()
        if not self._current.is_complete and (wait := self._try_to_complete()):
            self._next_check = self._clock() + wait
            return wait
        if self.label != self.written_in:
            self._set_label(self.written_in)
        return 0

    @property
    def reserved(self) -> set[NetworkAddress]:
        """The contested addresses of all nodes, which may look free and are in use."""
        return set().union(*self._current.contested.values())

    def admit(self, addresses: Collection[NetworkAddress]) -> list[NetworkAddress]:
        """Return those of a claim that may be used. The epoch is read after the claim's write.

        So a claim that found its addresses free only because of a loss raises ConflictError.
        """
        if not addresses:
            return []
        self._require_same_epoch()
        if not self._current.is_complete:
            raise ConflictError("the epoch is not complete")
        reserved = self.reserved
        return [address for address in addresses if address not in reserved]

    @property
    def _current(self) -> Epoch:
        assert self.epoch is not None
        return self.epoch

    def _remember(self, epoch: Epoch) -> Epoch:
        before, self.epoch = self.epoch, epoch
        if before is None or before.id != epoch.id:
            # A deletion or a restore may still be under way. The chance keeps agents from all
            # listing the Nodes at once.
            self._completes_at = self._clock() + self._settings.settle * self._rng.uniform(1, 1.2)
        if epoch.is_complete:
            self.obstacle, self._next_check = "", 0
        return epoch

    def _require_same_epoch(self) -> None:
        if self.refresh() != self.written_in:
            raise ConflictError("a new epoch has begun")

    def _try_to_complete(self) -> float:
        """Complete the epoch and return 0, or else return the seconds after which to try again."""
        if (wait := self._completes_at - self._clock()) > 0:
            return min(wait, _PAUSE)
        for stale in (True, False):
            behind = self._epochs.labelled_nodes(other_than=self._current.id, stale=stale)
            if awaited := self._current.awaited_nodes(behind):
                names = join_names(awaited, 3)
                if not self.obstacle:
                    _log.warning("waiting for nodes to write back", extra={"nodes": names})
                self.obstacle = f"grants were lost, and those of {names} are yet to be written back"
                return _PAUSE + _PAUSE_PER_NODE * len(behind)
        self._remember(self._epochs.complete(self._current))
        _log.info("every node has written its addresses back", extra={"epoch": self._current.id})
        return 0

    def _set_label(self, wanted: str) -> None:
        """Label the Node, unless both the watch, which may lag, and our last write agree."""
        node = self._context.node
        if wanted != self.label or (node and wanted != epoch_of(node)):
            self.label = ""  # if the write fails, the next claim must make it again
            self._epochs.label_node(self._context.name, wanted)
            self.label = wanted
