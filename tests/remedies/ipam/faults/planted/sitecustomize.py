"""With this folder on PYTHONPATH, a new process has the bug that UNSTALL_PLANTED names."""

import os

from unstall.remedies.ipam import inheritance
from unstall.remedies.ipam.desk import Desk
from unstall.remedies.ipam.epochs import Epoch
from unstall.remedies.ipam.leaks import Leaks
from unstall.remedies.ipam.stock import Stock

_serve = Desk._serve


def _serve_anew(self, ticket):
    self.stock.release(self.stock.attached(ticket.attachment.key))
    _serve(self, ticket)


_BUGS = {
    "no quarantine": (inheritance, "_may_have", lambda pod, slot: False),
    "grants never expire": (Stock, "is_confirmed", property(lambda s: s.identity.valid_until > 0)),
    "no wait for nodes": (Epoch, "awaited", lambda self, nodes: []),
    "a repeat gets a new address": (Desk, "_serve", _serve_anew),
    "no sweep for leaks": (Leaks, "sweep", lambda self: None),
}
setattr(*_BUGS[os.environ["UNSTALL_PLANTED"]])
