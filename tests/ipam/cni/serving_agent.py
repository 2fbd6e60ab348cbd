"""A real server, allocator and journal, with grants made by the test in place of a reconciler."""

import contextlib
import itertools
import queue
import tempfile
import threading
from pathlib import Path

from msgspec.structs import replace

from tests.lab import cni
from unstall.ipam.agent.allocator import Allocator
from unstall.ipam.agent.journal import Journal
from unstall.ipam.agent.node_pool import NodeAddressPool
from unstall.ipam.cni.networks import ranges_for
from unstall.ipam.cni.server import CniServer
from unstall.ipam.settings import IpamSettings, uptime

RANGE = "10.1.0.0/24"


class ServingAgent(contextlib.ExitStack):
    def __enter__(self):
        # pytest's own folders are too long for a socket's path.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="cni-")))
        self.socket = self.folder / "run/ipam.sock"
        self.spool = self.folder / "run/ipam.sock.deleted"
        self.heard, self.skipped = queue.Queue(), 0
        self.start()
        self.callback(self.stop)
        self.confirm()
        return self

    def clock(self):
        return uptime() + self.skipped

    def new_server(self, path=None):
        return CniServer(
            self.allocator,
            path or self.socket,
            state_dir=self.folder,
            settings=IpamSettings(),
            clock=self.clock,
            observe=lambda command, code, _: self.heard.put((command, code)),
        )

    def start(self):
        self.journal = Journal(self.folder / "state")
        self.pool = NodeAddressPool(
            self.journal, node="n1", boot_id="b", cooldown=30, clock=self.clock
        )
        self.allocator = Allocator(self.pool, IpamSettings(), self.clock, lambda: None)
        self._stop, server = threading.Event(), self.new_server()
        self._thread = threading.Thread(target=server.serve, args=(self._stop,), daemon=True)
        self._thread.start()
        assert server.listening.wait(30)

    def stop(self):
        if not self._stop.is_set():
            self._stop.set()
            self._thread.join(30)
            assert not self._thread.is_alive()
            self.journal.close()

    def confirm(self, seconds=3600):
        with self.pool.lock:
            self.pool.set_identity(replace(self.pool.identity, valid_until=self.clock() + seconds))

    def grant(self, count=8, **ipam):
        """The lowest addresses of each range. Returns the network's configuration."""
        config = self.network(**ipam)
        with self.pool.lock:
            for ip_range in ranges_for(config["ipam"]):
                numbers = (n for a, b in ip_range.usable.spans for n in range(a, b + 1))
                addresses = map(ip_range.address_at, itertools.islice(numbers, count))
                self.pool.add_granted(
                    address for address in addresses if address not in self.pool.entries
                )
            self.allocator.serve_waiting()
        return config

    def network(self, **ipam):
        has_own = ipam.keys() - {"name", "version"}
        return cni.network(self.socket, **ipam if has_own else {"range": RANGE, **ipam})

    def call(self, command, config, pod="pod", **options):
        return cni.call(cni.shim(), command, config, pod, **options)

    def add(self, config, pod="pod", **options):
        return cni.addresses(self.call("ADD", config, pod, **options))

    def pods(self):
        return sorted(attachment.pod for attachment in self.allocator.attachments())
