"""The one loop that makes all of an agent's API requests about addresses."""

import logging
import random
from collections.abc import Callable
from datetime import UTC, datetime

from unstall.ipam.agent.allocator import Allocator
from unstall.ipam.agent.claims import AddressClaimer
from unstall.ipam.agent.gc import LeakCollector
from unstall.ipam.agent.grant_sync import GrantSync
from unstall.ipam.agent.journal import JournalEntry
from unstall.ipam.agent.node_context import NodeContext
from unstall.ipam.agent.node_pool import NodeAddressPool
from unstall.ipam.agent.recovery import EpochRecovery
from unstall.ipam.agent.warm_pool import WarmPool
from unstall.ipam.errors import UnavailableError
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.settings import BootClock, IpamSettings
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.epochs import Epoch, epoch_of
from unstall.ipam.store.holders import HolderStore
from unstall.ipam.store.whereabouts_sync import WhereaboutsSync
from unstall.kube.errors import ApiError, ConflictError
from unstall.model.errors import UnstallError
from unstall.model.ipam import AddressHolder, Use, Want
from unstall.model.node import Node

_CONFIRMATIONS = 4  # in each period of validity
_RETRY = 1.0  # seconds. Well under `settle`, so that all agents are back before any claims
_CONTESTED_RETRY = 5.0
_log = logging.getLogger(__name__)


class AddressReconciler:
    """Confirms grants, returns and claims addresses, sweeps leaks, and reports the status."""

    def __init__(
        self,
        pool: NodeAddressPool,
        context: NodeContext,
        settings: IpamSettings,
        clock: BootClock,
        *,
        wake: Callable[[], None],
        rng: random.Random | None = None,
    ) -> None:
        """`wake` must cause a call of `reconcile` soon. Any thread may call it."""
        whereabouts = WhereaboutsSync(context.objects, clock)
        self._rng = rng or random.Random()
        self.recovery = EpochRecovery(context, settings, clock, self._rng)
        claimer = AddressClaimer(BlockStore(context.objects), whereabouts, self.recovery, self._rng)
        self.allocator = Allocator(pool, settings, clock, wake)
        self.grant_sync = GrantSync(pool, context, whereabouts, self.recovery, settings, clock)
        self.leaks = LeakCollector(pool, context, settings.leak_grace, clock)
        self.last_error = ""  # why the last reconcile failed
        self._logged_error = ""
        self._warm_pool = WarmPool(
            self.allocator, self.grant_sync, claimer, context, settings, clock
        )
        self._pool, self._context, self._holders = pool, context, HolderStore(context.objects)
        self._settings, self._clock, self._wake = settings, clock, wake
        self._needs_resync, self._was_cut_off = True, False
        self._confirm_at = self._retry_at = 0.0
        self._sweep_at = clock() + settings.leak_grace / 2
        self._report_at = clock() + settings.report_every * self._rng.uniform(0.5, 1)

    def request_resync(self) -> None:
        """Ask for a confirmation now, as after a broken watch. Any thread may call it."""
        self._needs_resync = True
        self._wake()

    def on_holder(self, holder: AddressHolder | None) -> None:
        """Handle a change of a holder of this node, or with None its deletion, in any thread."""
        known = self.grant_sync.holder
        is_ours = known is not None and holder is not None and holder.name == known.name
        if not (known and holder and is_ours and holder.spec == known.spec):
            self.request_resync()

    def on_epoch(self, epoch: Epoch | None) -> None:
        """Handle a change of the epoch's block, or with None its deletion."""
        if epoch is None or epoch.id != self.recovery.written_in:
            self.request_resync()
        else:
            self.recovery.on_epoch(epoch)

    def on_node(self, node: Node | None) -> None:
        """Handle a change of the Node, or with None its deletion."""
        context = self._context
        uid, label, was_draining = context.uid, epoch_of(context.node), context.is_draining
        context.node = node
        if node and (context.uid != uid or epoch_of(node) not in (label, self.recovery.label)):
            self.request_resync()
        elif context.is_draining != was_draining:
            self._wake()

    def reconcile(self) -> float:
        """Do what is due, and return the seconds that may pass before the next call."""
        if (pause := self._retry_at - self._clock()) > 0:
            return pause
        try:
            wait = self._run_due()
        except UnstallError as error:
            self._needs_resync = True  # a write may have been made all the same
            if isinstance(error, ConflictError):
                return self._rng.uniform(0, 0.1)
            self._fail(error)
            return _RETRY
        if self.last_error:
            _log.info("in touch with the API server again")
        self.last_error = self._logged_error = ""
        return max(wait, 0)

    def _run_due(self) -> float:
        if self._needs_resync or self._clock() >= self._confirm_at or not self._pool.is_confirmed:
            self._confirm()
        self.grant_sync.give_back(surplus := self._warm_pool.surplus())
        if surplus and not self._pool.entries:
            self._needs_resync = True  # a confirmation takes the epoch's label off the Node
        claim_in = self._warm_pool.replenish()
        if self._clock() >= self._sweep_at:
            # First, so that a sweep that keeps failing does not fail every reconcile.
            self._sweep_at = self._clock() + self._settings.leak_grace / 2
            self.leaks.sweep()
        self._report()
        if self._needs_resync:
            return 0
        due = min(self._confirm_at, self._sweep_at, self._report_at) - self._clock()
        # Addresses that finish cooling may be surplus, and requests for addresses run out.
        idle_for = max(min(self._settings.cooldown, 10), _RETRY)
        return min(due, idle_for, idle_for if claim_in is None else claim_in)

    def _confirm(self) -> None:
        self._needs_resync = False
        if self._was_cut_off:
            self.recovery.delay_claims()
        try:
            wait = self.grant_sync.confirm()
        except UnstallError as error:
            answered = isinstance(error, ConflictError) or (
                isinstance(error, ApiError) and error.code < 500
            )
            # An API server that has just started may refuse for a while.
            self._was_cut_off |= not answered
            raise
        self._was_cut_off = False
        period = self._settings.valid_for / _CONFIRMATIONS * self._rng.uniform(0.8, 1)
        if self.grant_sync.has_lost_grants:
            period = min(period, _CONTESTED_RETRY if self.grant_sync.contested else _RETRY)
        self._confirm_at = self._clock() + min(period, period if wait is None else wait)

    def _fail(self, error: UnstallError) -> None:
        # Each attempt to register has a new name, which the refusal may quote.
        fault = str(error).replace(self.grant_sync.grant.holder, "")
        if fault != self._logged_error:
            _log.error("cannot keep the node's addresses", extra={"error": str(error)})
        self.last_error, self._logged_error = str(error), fault
        self._retry_at = self._clock() + _RETRY
        with self._pool.lock:
            confirmed = self._pool.is_confirmed
            problem = "no address is at hand" if confirmed else "this node's grants are unconfirmed"
            self.allocator.fail(self.allocator.waiting, UnavailableError(f"{problem}: {error}"))

    def _report(self) -> None:
        """Write the status: wants at once, uses now and then, so no ADD costs a request."""
        holder = self.grant_sync.holder
        assert holder is not None
        changes: dict[str, tuple[Want, ...] | tuple[Use, ...] | datetime] = {}
        if (wants := self._warm_pool.wants) != holder.status.wants:
            changes["wants"] = wants
        if self._clock() >= self._report_at:
            self._report_at = self._clock() + self._settings.report_every
            with self._pool.lock:
                uses = tuple(_use(*each) for each in sorted(self._pool.entries.items()))
            if uses != holder.status.uses:
                changes |= {"uses": uses, "reportedAt": datetime.now(UTC).replace(microsecond=0)}
        if changes:
            self.grant_sync.holder = self._holders.patch(holder.name, {"status": changes})
            self._needs_resync |= self.grant_sync.holder.spec != holder.spec


def _use(address: NetworkAddress, entry: JournalEntry) -> Use:
    state, user = entry.state, entry.attachment
    if user is None:
        return Use(address.space, str(address.ip), state)
    pod = user.pod and f"{user.namespace}/{user.pod}"
    return Use(address.space, str(address.ip), state, user.network, pod, user.interface)
