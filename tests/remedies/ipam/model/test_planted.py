"""Each safeguard is taken out in turn, and the model must notice."""

import pytest

from tests.remedies.ipam.model import episodes, faults, losses, workload
from tests.remedies.ipam.model.checker import Violation
from tests.remedies.ipam.model.run import run
from unstall.remedies.ipam import inheritance
from unstall.remedies.ipam.blocks import Blocks
from unstall.remedies.ipam.cni.attachments import Attachments
from unstall.remedies.ipam.desk import Desk
from unstall.remedies.ipam.epochs import Epoch
from unstall.remedies.ipam.holders import Vigil
from unstall.remedies.ipam.journal import Attachment
from unstall.remedies.ipam.keeper import Keeper
from unstall.remedies.ipam.leaks import Leaks
from unstall.remedies.ipam.recalls import Recalls
from unstall.remedies.ipam.recovery import Recovery
from unstall.remedies.ipam.stock import Stock
from unstall.remedies.ipam.tenure import Tenure

UNSAFE, LOST = "duplicate|unprotected|changed", "leak|starved"
_change, _attach, _serve = Blocks.change, Desk._attach, Desk._serve


def nothing(*_):
    return 0


def overwrite(self, block, changes):
    return _change(self, self.at(min(changes)), changes)


def free_first(self, slots):
    self._free(list(slots), self.grant.holder)
    self._stock.surrender(slots)


def attach_half(self, ticket):
    if not (is_whole := _attach(self, ticket)) and (ready := self.stock.idle(ticket.sources[0])[0]):
        self.stock.attach(ticket.attachment, [(ready[0], ticket.sources[0])])
    return is_whole


def serve_anew(self, ticket):
    self.stock.release(self.stock.attached(ticket.attachment.key))
    _serve(self, ticket)


def collect_blindly(self, network, valid, called_at):
    for each in self._desk.attachments():
        if each.network == network and each.key[1:] not in valid:
            self._desk.delete(each.key)


def admit_all(self, slots):
    return list(slots)


def collect(world, machine):
    workload.collect_garbage(world)


never_expires = property(lambda self: self.identity.valid_until > 0)
by_pod_name = property(lambda self: (self.network, self.pod, self.interface))

# What is replaced and by what, the fault that shows it soonest, and what the checker must say.
BUGS = {
    "no compare-and-swap": (Blocks, "change", overwrite, None, UNSAFE),
    "no wait before a release": (Vigil, "remaining", nothing, episodes.mistaken_release, UNSAFE),
    "giving back before journalling": (Tenure, "give_back", free_first, None, UNSAFE),
    "no quarantine": (inheritance, "_may_have", nothing, faults.lose_journal, UNSAFE),
    "grants never expire": (Stock, "is_confirmed", never_expires, faults.condemn, UNSAFE),
    "no pause after a restore": (Recovery, "settle", nothing, losses.restore_etcd, UNSAFE),
    "no wait for nodes": (Epoch, "awaited", lambda *_: [], losses.delete_crds, UNSAFE),
    "no look after a claim": (Recovery, "admit", admit_all, losses.delete_blocks, UNSAFE),
    "losses go unreported": (Recovery, "note_loss", nothing, losses.restore_etcd, UNSAFE),
    "attachments keyed by pod name": (Attachment, "key", by_pod_name, None, UNSAFE),
    "GC trusts its list": (Attachments, "collect", collect_blindly, collect, UNSAFE),
    "half of a request is kept": (Desk, "_attach", attach_half, None, "kept|incomplete"),
    "a repeat gets a new address": (Desk, "_serve", serve_anew, None, UNSAFE),
    "unaccounted grants stay": (Tenure, "_drop_unaccounted", nothing, None, LOST),
    "no sweep for leaks": (Leaks, "sweep", nothing, None, LOST),
    "no recalls": (Recalls, "reconcile", nothing, None, "starved"),
    "a keeper without pauses": (Keeper, "turn", lambda self: -1, None, "spin"),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_checker_catches(bug, monkeypatch):
    owner, name, replacement, often, verdict = BUGS[bug]
    monkeypatch.setattr(owner, name, replacement)
    with pytest.raises(Violation, match=rf"^({verdict}): .* \(seed \d+\)\n +\d+\.\d\d  "):
        all(run(seed, often=often) for seed in range(30))
