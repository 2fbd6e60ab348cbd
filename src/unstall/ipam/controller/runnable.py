"""Runs the controller's loops for losses, recalls, reclaims and status, each in its own thread."""

import logging
import math
import threading

from prometheus_client import CollectorRegistry

from unstall.ipam.controller.cache import HolderCache
from unstall.ipam.controller.recalls import RecallReconciler
from unstall.ipam.controller.reclaims import ReclaimReconciler
from unstall.ipam.inspect.state import HolderShare, IpamState, shares_of
from unstall.ipam.metrics import ControllerMetrics
from unstall.ipam.results import Stranding
from unstall.ipam.settings import BootClock, uptime
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.epochs import EpochStore
from unstall.kube.client import Client
from unstall.kube.errors import ConflictError
from unstall.kube.typed_client import TypedClient
from unstall.manager.event_recorder import EventRecorder
from unstall.manager.reconcile import ReconcileLoop, first_error, run_workers
from unstall.model.ipam import AddressHolder, Grant
from unstall.model.phrasing import pluralize

SWEEP_EVERY = 600.0  # seconds
_PERIOD = 1.0
_MIN_INTERVAL = 0.05  # seconds, in which the cache hears of our own writes
_log = logging.getLogger(__name__)


class IpamController:
    """The controller's `ipam` remedy. Two at once are safe, since it frees by compare-and-swap."""

    def __init__(
        self,
        client: Client,
        *,
        reclaim_on_node_deletion: bool = True,
        events: EventRecorder | None = None,
        registry: CollectorRegistry | None = None,
        clock: BootClock = uptime,
    ) -> None:
        self._client, self._on_node_deletion, self._clock = client, reclaim_on_node_deletion, clock
        self._events, self._metrics = events or EventRecorder(), ControllerMetrics(registry)
        self._session: _ControllerSession | None = None

    def readiness_error(self) -> str:
        session = self._session
        return session.readiness_error() if session else "starting"

    def run(self, stop: threading.Event) -> None:
        try:
            with self._client.clone() as client:
                self._session = session = _ControllerSession(
                    TypedClient(client),
                    self._events,
                    self._metrics,
                    self._on_node_deletion,
                    self._clock,
                )
                with run_workers(*session.workers):
                    stop.wait()
        finally:
            self._session = None
            self._metrics.clear()


class _ControllerSession:
    """The loops and state of one term as leader. Each times every release from its own start."""

    def __init__(
        self,
        objects: TypedClient,
        events: EventRecorder,
        metrics: ControllerMetrics,
        on_node_deletion: bool,
        clock: BootClock,
    ) -> None:
        self._events, self._metrics, self._clock = events, metrics, clock
        self._on_node_deletion, self._blocks = on_node_deletion, BlockStore(objects)
        self._epochs = EpochStore(objects)
        self._cache = HolderCache(objects, clock, self._wake)
        self._recalls = RecallReconciler(objects, clock)
        self._reclaims = ReclaimReconciler(
            objects, clock, on_node_deletion=on_node_deletion, done=self._reclaimed
        )
        # Pods wait on a recall, so it must not queue behind the freeing of a hundred nodes.
        self._woken_loops = (
            ReconcileLoop("losses", self._report_losses, min_interval=_MIN_INTERVAL),
            ReconcileLoop("recalls", self._recall, min_interval=_MIN_INTERVAL),
            ReconcileLoop("reclaims", self._reclaim, min_interval=4 * _MIN_INTERVAL),
        )
        self.workers = (
            *self._cache.informers,
            *self._woken_loops,
            ReconcileLoop("stock", self._update_status),
        )
        self._sweep_at = -math.inf
        self._strandings: dict[Grant, Stranding | None] = {}

    def readiness_error(self) -> str:
        if error := first_error(self.workers):
            return error
        if newer := self._cache.newer_holders():
            return f"AddressHolder {newer[0]} has a newer format: upgrade unstall"
        return "" if self._cache.has_synced else "the holders, blocks and nodes are not listed yet"

    def _wake(self) -> None:
        for loop in self._woken_loops:
            loop.wake()

    def _report_losses(self) -> float | None:
        """Begin an epoch when a block goes with its grants, which its agents would learn late."""
        deleted = self._cache.deleted_blocks.copy()
        # A watch that had to list again can take a block that we swept for one that had grants.
        if (lost := deleted - self._reclaims.swept) and (epoch := self._epochs.get()):
            try:
                self._epochs.begin(epoch)
            except ConflictError:
                return 0
            _log.warning("blocks were deleted with their grants", extra={"blocks": len(lost)})
        self._cache.deleted_blocks -= deleted
        return None

    def _recall(self) -> float:
        if not self._cache.has_synced_holders:
            return _PERIOD / 4
        all_holders, before = self._cache.holders(), self._recalls.active
        try:
            self._recalls.reconcile(all_holders)
        finally:
            self._metrics.recalls.set(len(self._recalls.active))
            new = set(self._recalls.active).difference(before)
            wanting = {want.extent: each for each in all_holders for want in each.status.wants}
            for extent in new & wanting.keys():
                span = f"{extent.first} to {extent.last}" + (extent.space and f" in {extent.space}")
                why = f"No address is free from {span}, so every node must hand back its idle ones."
                self._events.note(wanting[extent].spec.node, "AddressesRecalled", why)
        return _PERIOD

    def _reclaim(self) -> float:
        if self._cache.has_synced:
            all_holders = self._cache.holders()
            nodes = self._cache.nodes_of(all_holders, on_node_deletion=self._on_node_deletion)
            self._reclaims.reconcile(all_holders, nodes)
        return _PERIOD

    def _reclaimed(self, holder: AddressHolder, count: int) -> None:
        self._metrics.reclaimed.inc(count)
        reason = holder.spec.release.reason if holder.spec.release else "released"
        why = f"Freed {_addresses(count)} of {holder.name} ({reason})."
        self._events.note(holder.spec.node, "AddressesReclaimed", why)

    def _update_status(self) -> float:
        """Set the gauges, report stranded addresses, release orphans, and now and then sweep."""
        if not self._cache.has_synced:
            return _PERIOD
        all_holders = self._cache.holders()
        self._metrics.contested.set(self._cache.count_contested())
        self._metrics.awaited.set(len(self._cache.awaited_nodes()))
        self._metrics.releases.set(sum(each.spec.release is not None for each in all_holders))
        nodes, is_due = self._cache.nodes(), self._clock() >= self._sweep_at
        # The blocks are many, so they are read only when a holder's state has changed.
        strandings = _strandings(_stranded(IpamState(blocks=(), holders=all_holders, nodes=nodes)))
        if is_due or strandings != self._strandings:
            stranded = _stranded(
                IpamState(blocks=self._blocks.list_all(), holders=all_holders, nodes=nodes)
            )
            self._report_stranded(stranded)
            gone = (each for each in stranded if each.stranding is Stranding.NODE_GONE)
            self._reclaims.release_orphans((s.grant for s in gone if not s.holder), all_holders)
            self._strandings = strandings
        if is_due:
            self._reclaims.sweep()
            self._sweep_at = self._clock() + SWEEP_EVERY
        return 2 * _PERIOD

    def _report_stranded(self, stranded: list[HolderShare]) -> None:
        self._metrics.stranded.set(sum(len(share.addresses) for share in stranded))
        # A node that is merely not Ready usually comes back.
        lasting = {Stranding.EARLIER_BOOT}
        if not self._on_node_deletion:
            lasting |= {Stranding.NODE_GONE, Stranding.NODE_REPLACED}
        for share in stranded:
            is_new = self._strandings.get(share.grant) != share.stranding
            if is_new and share.addresses and share.stranding in lasting and not share.release:
                node, holder = share.grant.node, share.grant.holder
                why = (
                    f"{holder} holds {_addresses(len(share.addresses))} ({share.stranding})."
                    f" Once its pods cannot be running: unstall ipam release --node {node}"
                )
                self._events.warn(node, "AddressesStranded", why)


def _stranded(state: IpamState) -> list[HolderShare]:
    return [share for share in shares_of(state).values() if share.stranding]


def _strandings(shares: list[HolderShare]) -> dict[Grant, Stranding | None]:
    return {share.grant: share.stranding for share in shares}


def _addresses(count: int) -> str:
    return pluralize(count, "address", "addresses")
