"""Keeps the journal and the API server in agreement on what this node holds."""

import logging
from collections.abc import Collection, Mapping
from contextlib import suppress

from msgspec.structs import replace

from unstall.ipam.agent.adoption import GrantAdopter
from unstall.ipam.agent.cached_grants import CachedGrants, glance
from unstall.ipam.agent.node_context import NodeContext
from unstall.ipam.agent.node_pool import NodeAddressPool
from unstall.ipam.agent.recovery import Recovery
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.settings import Clock, Settings
from unstall.ipam.store import blocks, freeing, holders
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.holders import HolderStore
from unstall.ipam.store.whereabouts_sync import WhereaboutsSync
from unstall.kube.errors import ConflictError
from unstall.kube.reflector import revision
from unstall.model import ipam
from unstall.model.ipam import AddressHolder, AddressHolderSpec, Grant

_MOST_FORMER, _MOST_EPOCHS = 32, 8
_log = logging.getLogger(__name__)


class GrantSync:
    """Only the keeper's thread uses it, so no claim is under way while it compares."""

    def __init__(
        self,
        stock: NodeAddressPool,
        around: NodeContext,
        coexistence: WhereaboutsSync,
        recovery: Recovery,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self.holder: AddressHolder | None = None  # as last read
        self.recovery = recovery
        self.contested: set[NetworkAddress] = set()  # in use here, and granted to another
        self._stock, self._around, self._coexistence = stock, around, coexistence
        self._settings, self._clock = settings, clock
        self._blocks, self._holders = BlockStore(around.objects), HolderStore(around.objects)
        self._unborn = ""  # a holder that we tried to create, and have yet to see
        self._inheritance = GrantAdopter(stock, around, clock)

    @property
    def grant(self) -> Grant:
        return Grant(self._around.name, self._stock.identity.holder)

    def confirm(self) -> float | None:
        """Returns the seconds after which there is more to do, if that is known."""
        started, recovery = self._clock(), self.recovery
        epoch = recovery.refresh()
        with self._stock.lock:
            before = self._stock.identity
            held = [slot for slot, entry in self._stock.entries.items() if not entry.lost]
        if not before.holder:  # a new journal
            self._start_anew(self._spec())
        seen = self._glance(distrust=epoch != recovery.written_in)
        found = [seen.holder] if seen else self._holders.every(self._around.name)
        self.holder, self._unborn = self._stand(found), ""
        if seen and seen.holder.name == self.holder.name:
            grants, version = seen.grants, seen.version
        else:
            listed, version = self._blocks.of_node(self._around.name)
            grants = blocks.grants_of(listed)
        grants = {slot: grant for slot, grant in grants.items() if grant.node == self._around.name}
        newest, until = revision(version), started + self._settings.valid_for
        # Until this time no release can have freed a grant, so one that is missing was lost.
        safe_until = until if self.holder.name == before.holder else before.valid_until
        if newest < before.seen_version:
            recovery.note_loss("The API server has gone back to an earlier state")
        elif (missing := set(held) - grants.keys()) and self._clock() < safe_until:
            recovery.note_loss(f"The grant of {min(missing)} to this node was lost")
        recovery.report_loss(before.epochs)
        with self._stock.lock:
            if not before.valid_until:
                # After a reboot the idle ones are claimed anew. They can have been released while
                # the machine was off and used elsewhere, and their grants restored from a backup.
                self._stock.surrender(held)
            identity = self._stock.identity
            granted = {slot for slot, grant in grants.items() if grant.holder == identity.holder}
            epochs = tuple(dict.fromkeys((epoch, *identity.epochs)))[:_MOST_EPOCHS]
            identity = replace(identity, valid_until=until, seen_version=newest, epochs=epochs)
            self._stock.confirm(granted, identity)
        others = [each for each in found if each.name != identity.holder]
        wait = self._inheritance.pursue(others, grants)
        contested = self._reassert(grants)
        self._drop_unaccounted(grants, others)
        holds_any = bool(self._stock.entries or grants)
        recovery.written_back(epoch, contested, holds_any=holds_any, is_alone=not others)
        return wait if recovery.is_written_back else 0

    def give_back(self, slots: Collection[NetworkAddress]) -> None:
        """Those that are still idle. If this fails, the next confirmation finishes it."""
        with self._stock.lock:
            surrendered = self._stock.surrender(slots)
        self._free(surrendered, self._stock.identity.holder)

    def _glance(self, *, distrust: bool) -> CachedGrants | None:
        if self.has_lost:
            return None
        with self._stock.lock:
            held, newest = set(self._stock.entries), self._stock.identity.seen_version
        distrust |= self._clock() < self.recovery.settled_at
        seen = glance(self._holders, self._blocks, self.grant, held, distrust=distrust)
        return seen if seen and revision(seen.version) >= newest else None

    def _stand(self, found: list[AddressHolder]) -> AddressHolder:
        """Our holder, with no release on it."""
        identity = self._stock.identity
        holder = next((each for each in found if each.name == identity.holder), None)
        spec = self._spec(known_uid=holder.spec.node_uid if holder else "")
        if holder is None or _is_forfeit(holder):
            return self._start_anew(spec)
        if replace(holder.spec, recalls=()) == spec:
            return holder
        if release := holder.spec.release:
            self._around.warn("ReleaseRefused", f"The agent is alive, so {release.reason} is void.")
        if holder.spec.valid_seconds > spec.valid_seconds:
            with self._stock.lock:  # others are about to count on the shorter time
                self._stock.identify(replace(identity, valid_until=0))
        changes = {"validSeconds": spec.valid_seconds, "nodeUID": spec.node_uid}
        return self._holders.change(holder, changes | {"bootID": spec.boot_id, "release": None})

    def _spec(self, *, known_uid: str = "") -> AddressHolderSpec:
        """What our holder should say. `known_uid` serves while the Node cannot be seen."""
        return AddressHolderSpec(
            node=self._around.name,
            valid_seconds=self._settings.valid_for,
            node_uid=self._around.uid or known_uid,
            boot_id=self._stock.identity.boot_id,
        )

    def _start_anew(self, spec: AddressHolderSpec) -> AddressHolder:
        """Whoever is taking the old holder's grants away must never touch those made from now."""
        with self._stock.lock:
            old = self._stock.identity
            # Failed attempts have no grants, and must not crowd out the holder that has.
            last = () if old.holder in ("", self._unborn) else (old.holder,)
            former, name = (*old.former, *last)[-_MOST_FORMER:], holders.new_name(spec.node)
            self._stock.confirm((), replace(old, holder=name, former=former, valid_until=0))
        self._unborn = name
        holder = self._holders.create(name, spec)
        _log.info("registered as a new holder", extra={"holder": name, "former": former})
        return holder

    def _reassert(self, grants: Mapping[NetworkAddress, Grant]) -> set[NetworkAddress]:
        """Claims back the addresses in use here that lost their grant. Returns those it cannot."""
        with self._stock.lock:
            lost = [slot for slot, entry in self._stock.entries.items() if entry.lost]
            earlier = [None, *self._stock.identity.former]
        # Every node's imports have the same holder, and `grants` are this node's alone.
        imported = {s for s in lost if s in grants and grants[s].holder == ipam.IMPORTED}
        regained = self._blocks.transfer(imported, [*earlier, ipam.IMPORTED], self.grant)
        regained += self._blocks.transfer(set(lost) - imported, earlier, self.grant)
        regained = self._coexistence.enter(regained, self.grant.holder)
        with self._stock.lock:
            # One that was released meanwhile is gone from the journal, and must not come back.
            self._stock.receive(slot for slot in regained if slot in self._stock.entries)
        contested = set(lost).difference(regained)
        if self.recovery.is_settled:  # until then, its other holder may yet let go
            for slot in sorted(contested - self.contested):
                why = f"{slot} may be in use on this node, and has been granted elsewhere."
                self._around.warn("AddressContested", why)
            self.contested = contested
        return contested

    def _drop_unaccounted(
        self, grants: Mapping[NetworkAddress, Grant], others: list[AddressHolder]
    ) -> None:
        """A grant that the journal lacks is never used: it may be older than our giving it up."""
        identity = self._stock.identity
        for holder in (identity.holder, *identity.former):
            with self._stock.lock:
                held = self._stock.entries
                strays = [s for s, g in grants.items() if g.holder == holder and s not in held]
            self._free(strays, holder)
        for other in () if self.has_lost else others:
            if other.name in identity.former:
                with suppress(ConflictError):
                    self._holders.delete(other)

    @property
    def has_lost(self) -> bool:
        with self._stock.lock:
            return any(entry.lost for entry in self._stock.entries.values())

    def _free(self, slots: list[NetworkAddress], holder: str) -> None:
        freeing.free(self._blocks, self._coexistence, slots, holder)


def _is_forfeit(holder: AddressHolder) -> bool:
    """One with no boot was deleted, and then made again so that an operator could release it."""
    release = holder.spec.release
    return not holder.spec.boot_id or (release is not None and release.begun)
