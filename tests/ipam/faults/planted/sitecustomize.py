"""With this folder on PYTHONPATH, a new process has the bug that UNSTALL_PLANTED names."""

import os

from unstall.ipam.agent import adoption
from unstall.ipam.agent.allocator import Allocator
from unstall.ipam.agent.gc import LeakCollector
from unstall.ipam.agent.node_pool import NodeAddressPool
from unstall.ipam.store.epochs import Epoch

_serve = Allocator._serve


def _serve_anew(self, request):
    self.pool.detach(self.pool.addresses_of(request.attachment.key))
    _serve(self, request)


_BUGS = {
    "no quarantine": (adoption, "_may_have", lambda pod, address: False),
    "grants never expire": (
        NodeAddressPool,
        "is_confirmed",
        property(lambda s: s.identity.valid_until > 0),
    ),
    "no wait for nodes": (Epoch, "awaited_nodes", lambda self, nodes: []),
    "a repeat gets a new address": (Allocator, "_serve", _serve_anew),
    "no sweep for leaks": (LeakCollector, "sweep", lambda self: None),
}
setattr(*_BUGS[os.environ["UNSTALL_PLANTED"]])
