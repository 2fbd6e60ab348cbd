"""Keeps the journal and the API server in agreement on what this node holds."""

import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from unstall.ipam.agent.adoption import GrantAdopter
from unstall.ipam.agent.node_context import NodeContext
from unstall.ipam.agent.node_pool import NodeAddressPool
from unstall.ipam.agent.recovery import EpochRecovery
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.settings import BootClock, IpamSettings
from unstall.ipam.store import blocks, holders, whereabouts_sync
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.holders import HolderStore
from unstall.ipam.store.whereabouts_sync import WhereaboutsSync
from unstall.kube.errors import ConflictError
from unstall.kube.reflector import revision
from unstall.model import ipam
from unstall.model.ipam import AddressHolder, AddressHolderSpec, Grant

_MAX_FORMER, _MAX_EPOCHS = 32, 8
_log = logging.getLogger(__name__)


class _CachedGrants(NamedTuple):
    holder: AddressHolder
    grants: dict[NetworkAddress, Grant]
    version: str  # etcd's present one


class GrantSync:
    """Keeps this node's holder registered, and its grants equal to the journal.

    Only the reconciler's thread uses it, so no claim is under way while it compares.
    """

    def __init__(
        self,
        pool: NodeAddressPool,
        context: NodeContext,
        whereabouts: WhereaboutsSync,
        recovery: EpochRecovery,
        settings: IpamSettings,
        clock: BootClock,
    ) -> None:
        self.holder: AddressHolder | None = None  # as last read
        self.recovery = recovery
        self.contested: set[NetworkAddress] = set()  # in use here, and granted to another
        self._pool, self._context, self._whereabouts = pool, context, whereabouts
        self._settings, self._clock = settings, clock
        self._blocks, self._holders = BlockStore(context.objects), HolderStore(context.objects)
        self._unseen_holder = ""  # a holder that we tried to create, and have yet to see
        self._adopter = GrantAdopter(pool, context, clock)

    @property
    def grant(self) -> Grant:
        """What a block records for an address that this node holds."""
        return Grant(self._context.name, self._pool.identity.holder)

    def confirm(self) -> float | None:
        """Compare the journal with the API server, mend both, and renew the grants' validity.

        Returns the seconds after which there is more to do, if that is known.
        """
        started, recovery = self._clock(), self.recovery
        epoch = recovery.refresh()
        with self._pool.lock:
            before = self._pool.identity
            held = [address for address, entry in self._pool.entries.items() if not entry.lost]
        if not before.holder:  # a new journal
            self._register_holder(self._holder_spec())
        cached = self._read_cached(distrust=epoch != recovery.written_in)
        found = [cached.holder] if cached else self._holders.list_all(self._context.name)
        self.holder, self._unseen_holder = self._ensure_holder(found), ""
        if cached and cached.holder.name == self.holder.name:
            grants, version = cached.grants, cached.version
        else:
            listed, version = self._blocks.list_for_node(self._context.name)
            grants = blocks.grants_of(listed)
        grants = {
            address: grant for address, grant in grants.items() if grant.node == self._context.name
        }
        newest, until = revision(version), started + self._settings.valid_for
        # Until this time no release can have freed a grant, so one that is missing was lost.
        safe_until = until if self.holder.name == before.holder else before.valid_until
        if newest < before.seen_version:
            recovery.note_loss("The API server has gone back to an earlier state")
        elif (missing := set(held) - grants.keys()) and self._clock() < safe_until:
            recovery.note_loss(f"The grant of {min(missing)} to this node was lost")
        recovery.report_loss(before.epochs)
        with self._pool.lock:
            if not before.valid_until:
                # After a reboot the idle ones are claimed anew. They can have been released while
                # the machine was off and used elsewhere, and their grants restored from a backup.
                self._pool.drop_idle(held)
            identity = self._pool.identity
            granted = {
                address for address, grant in grants.items() if grant.holder == identity.holder
            }
            epochs = tuple(dict.fromkeys((epoch, *identity.epochs)))[:_MAX_EPOCHS]
            identity = replace(identity, valid_until=until, seen_version=newest, epochs=epochs)
            self._pool.confirm(granted, identity)
        others = [each for each in found if each.name != identity.holder]
        wait = self._adopter.adopt(others, grants)
        contested = self._regain_lost(grants)
        self._drop_unaccounted(grants, others)
        holds_any = bool(self._pool.entries or grants)
        recovery.report_written_back(epoch, contested, holds_any=holds_any, is_alone=not others)
        return wait if recovery.is_written_back else 0

    def give_back(self, addresses: Collection[NetworkAddress]) -> None:
        """Free those that are still idle. If this fails, the next confirmation finishes it."""
        with self._pool.lock:
            surrendered = self._pool.drop_idle(addresses)
        self._free(surrendered, self._pool.identity.holder)

    def _read_cached(self, *, distrust: bool) -> _CachedGrants | None:
        if self.has_lost_grants:
            return None
        with self._pool.lock:
            held, newest = set(self._pool.entries), self._pool.identity.seen_version
        distrust |= self._clock() < self.recovery.settled_at
        cached = _read_cached_grants(
            self._holders, self._blocks, self.grant, held, distrust=distrust
        )
        return cached if cached and revision(cached.version) >= newest else None

    def _ensure_holder(self, found: list[AddressHolder]) -> AddressHolder:
        """Return our holder, after cancelling a pending release or registering a new holder."""
        identity = self._pool.identity
        holder = next((each for each in found if each.name == identity.holder), None)
        spec = self._holder_spec(known_uid=holder.spec.node_uid if holder else "")
        if holder is None or _is_revoked(holder):
            return self._register_holder(spec)
        if replace(holder.spec, recalls=()) == spec:
            return holder
        if release := holder.spec.release:
            self._context.warn(
                "ReleaseRefused", f"The agent is alive, so {release.reason} is void."
            )
        if holder.spec.valid_seconds > spec.valid_seconds:
            with self._pool.lock:  # others are about to count on the shorter time
                self._pool.set_identity(replace(identity, valid_until=0))
        changes = {"validSeconds": spec.valid_seconds, "nodeUID": spec.node_uid}
        return self._holders.update(holder, changes | {"bootID": spec.boot_id, "release": None})

    def _holder_spec(self, *, known_uid: str = "") -> AddressHolderSpec:
        """Return what our holder should say. `known_uid` serves while the Node cannot be seen."""
        return AddressHolderSpec(
            node=self._context.name,
            valid_seconds=self._settings.valid_for,
            node_uid=self._context.uid or known_uid,
            boot_id=self._pool.identity.boot_id,
        )

    def _register_holder(self, spec: AddressHolderSpec) -> AddressHolder:
        """Register under a new name, so that a release of the old one cannot touch new grants."""
        with self._pool.lock:
            old = self._pool.identity
            # Failed attempts have no grants, and must not crowd out the holder that has.
            last = () if old.holder in ("", self._unseen_holder) else (old.holder,)
            former, name = (*old.former, *last)[-_MAX_FORMER:], holders.new_name(spec.node)
            self._pool.confirm((), replace(old, holder=name, former=former, valid_until=0))
        self._unseen_holder = name
        holder = self._holders.create(name, spec)
        _log.info("registered as a new holder", extra={"holder": name, "former": former})
        return holder

    def _regain_lost(self, grants: Mapping[NetworkAddress, Grant]) -> set[NetworkAddress]:
        """Claim back the addresses in use here that lost their grant. Returns those it cannot."""
        with self._pool.lock:
            lost = [address for address, entry in self._pool.entries.items() if entry.lost]
            earlier = [None, *self._pool.identity.former]
        # Every node's imports have the same holder, and `grants` are this node's alone.
        imported = {s for s in lost if s in grants and grants[s].holder == ipam.IMPORTED}
        regained = self._blocks.transfer(imported, [*earlier, ipam.IMPORTED], self.grant)
        regained += self._blocks.transfer(set(lost) - imported, earlier, self.grant)
        regained = self._whereabouts.add_marks(regained, self.grant.holder)
        with self._pool.lock:
            # One that was released meanwhile is gone from the journal, and must not come back.
            self._pool.add_granted(address for address in regained if address in self._pool.entries)
        contested = set(lost).difference(regained)
        if self.recovery.is_settled:  # until then, its other holder may yet let go
            for address in sorted(contested - self.contested):
                why = f"{address} may be in use on this node, and has been granted elsewhere."
                self._context.warn("AddressContested", why)
            self.contested = contested
        return contested

    def _drop_unaccounted(
        self, grants: Mapping[NetworkAddress, Grant], others: list[AddressHolder]
    ) -> None:
        """Free our grants that the journal lacks, and delete our former holders.

        Such a grant is never used: it may be older than our giving it up.
        """
        identity = self._pool.identity
        for holder in (identity.holder, *identity.former):
            with self._pool.lock:
                held = self._pool.entries
                strays = [s for s, g in grants.items() if g.holder == holder and s not in held]
            self._free(strays, holder)
        for other in () if self.has_lost_grants else others:
            if other.name in identity.former:
                with suppress(ConflictError):
                    self._holders.delete(other)

    @property
    def has_lost_grants(self) -> bool:
        """Whether the journal has an address in use that the API server does not grant to it."""
        with self._pool.lock:
            return any(entry.lost for entry in self._pool.entries.values())

    def _free(self, addresses: list[NetworkAddress], holder: str) -> None:
        whereabouts_sync.free_addresses(self._blocks, self._whereabouts, addresses, holder)


def _is_revoked(holder: AddressHolder) -> bool:
    """Whether a holder's release has begun, or it has no boot and stands in for a deleted one."""
    release = holder.spec.release
    return not holder.spec.boot_id or (release is not None and release.begun)


def _read_cached_grants(
    holders: HolderStore,
    store: BlockStore,
    ours: Grant,
    held: Collection[NetworkAddress],
    *,
    distrust: bool,
) -> _CachedGrants | None:
    """Read a node's holder and grants without making etcd scan those of every node.

    Before Kubernetes 1.31, or with an older etcd, an up-to-date listing by label decodes every
    object of its kind. So the API server's cache says where to look, and what matters is read by
    name. Returns None where a release, another holder or an import needs an up-to-date listing.

    With no release on our holder, only we give up its grants, so a cache that agrees with `held` is
    right. A restored etcd is the exception, and `distrust` reads each block to rule it out.
    """
    own, version = holders.list_by_name(ours.holder)
    if not own or own[0].spec.release:
        return None
    if any(each.name != ours.holder for each in holders.list_all(ours.node, stale=True)):
        return None
    cached = {
        block.metadata.name: block for block in store.list_for_node(ours.node, stale=True).items
    }
    shown = {
        address for address, grant in blocks.grants_of(cached.values()).items() if grant == ours
    }
    unsure = shown.union(held) if distrust else shown.symmetric_difference(held)
    cached |= {
        blocks.block_name(address): store.get(address)
        for address, *_ in blocks.group_by_block(unsure)
    }
    grants = blocks.grants_of(cached.values())
    if any(grant.node == ours.node and grant != ours for grant in grants.values()):
        return None
    return _CachedGrants(own[0], grants, version)
