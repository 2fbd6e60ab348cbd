"""Each safeguard is taken out in turn, and the model must notice."""

import pytest

from tests.ipam.model import episodes, faults, losses, workload
from tests.ipam.model.checker import Violation
from tests.ipam.model.run import run
from unstall.ipam.agent import adoption
from unstall.ipam.agent.allocator import Allocator
from unstall.ipam.agent.gc import LeakCollector
from unstall.ipam.agent.grant_sync import GrantSync
from unstall.ipam.agent.journal import Attachment
from unstall.ipam.agent.node_pool import NodeAddressPool
from unstall.ipam.agent.reconciler import AddressReconciler
from unstall.ipam.agent.recovery import EpochRecovery
from unstall.ipam.cni.attachments import AttachmentTracker
from unstall.ipam.controller.recalls import RecallReconciler
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.epochs import Epoch
from unstall.ipam.store.holders import ReleaseTimer

pytestmark = pytest.mark.simulation

UNSAFE, LOST = "duplicate|unprotected|changed", "leak|starved"
_change, _attach, _serve = BlockStore.update, Allocator._attach, Allocator._serve


def nothing(*_):
    return 0


def overwrite(self, block, changes):
    return _change(self, self.get(min(changes)), changes)


def free_first(self, addresses):
    self._free(list(addresses), self.grant.holder)
    self._pool.drop_idle(addresses)


def attach_half(self, request):
    if not (is_whole := _attach(self, request)) and (ready := self.pool.idle(request.ranges[0])[0]):
        self.pool.attach(request.attachment, [(ready[0], request.ranges[0])])
    return is_whole


def serve_anew(self, request):
    self.pool.detach(self.pool.addresses_of(request.attachment.key))
    _serve(self, request)


def collect_blindly(self, network, valid, called_at):
    for each in self._allocator.attachments():
        if each.network == network and each.key[1:] not in valid:
            self._allocator.delete(each.key)


def admit_all(self, addresses):
    return list(addresses)


def collect(world, machine):
    workload.collect_garbage(world)


never_expires = property(lambda self: self.identity.valid_until > 0)
by_pod_name = property(lambda self: (self.network, self.pod, self.interface))

# What is replaced and by what, the fault that shows it soonest, and what the checker must say.
BUGS = {
    "no compare-and-swap": (BlockStore, "update", overwrite, None, UNSAFE),
    "no wait before a release": (
        ReleaseTimer,
        "remaining",
        nothing,
        episodes.mistaken_release,
        UNSAFE,
    ),
    "giving back before journalling": (GrantSync, "give_back", free_first, None, UNSAFE),
    "no quarantine": (adoption, "_may_have", nothing, faults.lose_journal, UNSAFE),
    "grants never expire": (NodeAddressPool, "is_confirmed", never_expires, faults.condemn, UNSAFE),
    "no pause after a restore": (
        EpochRecovery,
        "delay_claims",
        nothing,
        losses.restore_etcd,
        UNSAFE,
    ),
    "no wait for nodes": (Epoch, "awaited_nodes", lambda *_: [], losses.delete_crds, UNSAFE),
    "no look after a claim": (EpochRecovery, "admit", admit_all, losses.delete_blocks, UNSAFE),
    "losses go unreported": (EpochRecovery, "note_loss", nothing, losses.restore_etcd, UNSAFE),
    "attachments keyed by pod name": (Attachment, "key", by_pod_name, None, UNSAFE),
    "GC trusts its list": (AttachmentTracker, "collect", collect_blindly, collect, UNSAFE),
    "half of a request is kept": (Allocator, "_attach", attach_half, None, "kept|incomplete"),
    "a repeat gets a new address": (Allocator, "_serve", serve_anew, None, UNSAFE),
    "unaccounted grants stay": (GrantSync, "_drop_unaccounted", nothing, None, LOST),
    "no sweep for leaks": (LeakCollector, "sweep", nothing, None, LOST),
    "no recalls": (RecallReconciler, "reconcile", nothing, None, "starved"),
    "a reconciler without pauses": (AddressReconciler, "reconcile", lambda self: -1, None, "spin"),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_checker_catches(bug, monkeypatch):
    owner, name, replacement, often, verdict = BUGS[bug]
    monkeypatch.setattr(owner, name, replacement)
    with pytest.raises(Violation, match=rf"^({verdict}): .* \(seed \d+\)\n +\d+\.\d\d  "):
        all(run(seed, often=often) for seed in range(30))
