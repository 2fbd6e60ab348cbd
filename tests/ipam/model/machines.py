"""Machines, and the real agent and controller logic that runs on them."""

import random
from contextlib import suppress

from tests.ipam.model.checker import require
from tests.ipam.model.process import Killed, Process
from unstall.ipam.agent.journal import Journal
from unstall.ipam.agent.node_context import NodeContext
from unstall.ipam.agent.node_pool import NodeAddressPool
from unstall.ipam.agent.reconciler import AddressReconciler
from unstall.ipam.controller.recalls import RecallReconciler
from unstall.ipam.controller.reclaims import ReclaimReconciler
from unstall.ipam.errors import JournalError
from unstall.ipam.store import holders
from unstall.ipam.store.epochs import EpochStore
from unstall.model.errors import ClusterError
from unstall.model.ipam import AddressHolder
from unstall.model.kinds import KINDS
from unstall.model.node import Node

_DRIFT = 0.02  # two clocks then differ by just under the 5% that the design allows
_WATCH_LAG = 5  # seconds


class Clock:
    """Starts anywhere, and runs at a rate of its own."""

    def __init__(self, world):
        self.rate = 1 + world.rng.choice([-_DRIFT, 0, _DRIFT])
        self._world, self._zero = world, world.now - world.rng.choice([1, 500, 100_000])

    def __call__(self):
        return (self._world.now - self._zero) * self.rate


class Machine:
    def __init__(self, world, name):
        self.world, self.name, self.uid = world, name, world.unique("machine")
        self.folder, self.agents, self.boots = self.new_folder(), [], []
        self.sees_namespaces = world.rng.random() < 0.7
        self.is_cut_off = False
        # Someone gave their word that it has no pods by the time that its release begins.
        self.is_condemned = False
        self.boot()

    def boot(self):
        self.is_on, self.clock = True, Clock(self.world)
        self.boots.append(self.world.unique("boot"))

    def new_folder(self):
        return self.world.folder / self.world.unique("state")

    @property
    def agent(self):
        """The one that has the socket."""
        return self.agents[-1] if self.agents else None

    @property
    def knows_its_addresses(self):
        """Whether its present journal has every address that its sandboxes use."""
        used = {a for a, sandbox in self.world.checker.users.items() if sandbox.machine is self}
        if self.agent and self.agent.folder == self.folder:  # else a restart brings another journal
            return used <= {
                (address.space, str(address.ip)) for address in self.agent.journal.entries
            }
        return all(self.world.checker.users[a].folder == self.folder for a in used)

    def start_agent(self):
        with suppress(Killed, JournalError):
            self.agents.append(Agent(self))

    def cut(self, is_cut_off):
        self.is_cut_off = is_cut_off
        for agent in self.agents:
            agent.is_cut_off = is_cut_off
            agent.reconciler.request_resync()  # its watches break


class _Disk(Journal):
    """It may be full, and the process may die just before or after a write."""

    def __init__(self, agent):
        self._agent = agent
        super().__init__(agent.folder)

    def write(self, put=None, drop=(), identity=None):
        world = self._agent.world
        fault = (put or drop or identity) and world.fault("full", "before", "after", "after")
        if fault:
            world.note(f"{self._agent.name}: journal fault: {fault}")
        if fault == "full":
            raise JournalError("the disk is full")
        if fault != "before":
            super().write(put, drop, identity)
        if fault == "after":
            world.reach("killed between a journal write and a request")
        if fault:
            raise Killed


class Agent(Process):
    def __init__(self, machine):
        world, clock = machine.world, machine.clock
        super().__init__(world, world.unique(f"{machine.name}/agent"))
        self.machine, self.folder, self.is_cut_off = machine, machine.folder, machine.is_cut_off
        self.due, self.news = 0, []
        self.journal = _Disk(self)
        try:
            pool = NodeAddressPool(
                self.journal,
                node=machine.name,
                boot_id=machine.boots[-1],
                cooldown=world.settings.cooldown,
                clock=clock,
            )
        except BaseException:
            self.journal.close()
            raise
        self.context = NodeContext(self.objects, machine.name, self._warn)
        rng = random.Random(world.rng.random())
        self.reconciler = AddressReconciler(
            pool, self.context, world.settings, clock, wake=self._wake, rng=rng
        )
        self.allocator = self.reconciler.allocator
        self.hear()

    def work(self):
        self.due = float("inf")
        pause = self.reconciler.reconcile()
        self.due = min(self.due, self.world.now + pause / self.machine.clock.rate + 1e-6)

    def hear(self):
        """Its watches catch up."""
        if self.is_cut_off or self.world.outage:
            return
        if (
            node := self.world.store.get(KINDS["Node"], Node, self.machine.name)
        ) != self.context.node:
            self.reconciler.on_node(node)
        self.reconciler.on_epoch(EpochStore(self.world.store).get())
        names, self.news = dict.fromkeys(self.news), []
        for name in names:
            self.reconciler.on_holder(self.world.store.get(holders.KIND, AddressHolder, name))

    def call(self, method, *args):
        """A call on its socket. None if it dies or fails meanwhile."""
        try:
            return method(*args) or True
        except Killed:
            self.kill()
        except JournalError:
            pass
        return None

    def kill(self):
        super().kill()
        if self in self.machine.agents:
            self.machine.agents.remove(self)
            self.journal.close()

    def _wake(self):
        self.due = 0

    def _warn(self, reason, message):
        require(reason != "GrantsLost" or self.world.has_lost_grants, "false alarm", message)
        self.world.reach(reason, f"{self.name}: {message}")


class Controller(Process):
    def __init__(self, world):
        super().__init__(world, world.unique("controller"))
        self.clock = Clock(world)
        self.recalls = RecallReconciler(self.objects, self.clock)
        self.reclaims = ReclaimReconciler(self.objects, self.clock, on_node_deletion=world.is_cloud)
        self.seen_at = float("-inf")

    def work(self):
        world = self.world
        if world.outage:
            return
        if not (world.now - self.seen_at < _WATCH_LAG and world.fault_rate and world.chance(0.3)):
            self.seen_at = world.now
            self._holders = world.store.list(holders.KIND, AddressHolder).items
            self._nodes = {node.name: node for node in world.store.list(KINDS["Node"], Node).items}
        if any(other.is_stalled for other in world.controllers if other is not self):
            world.reach("two controllers at once")
        with suppress(ClusterError):
            self.reclaims.reconcile(self._holders, self._nodes)
            self.recalls.reconcile(self._holders)
            if world.chance(0.1):
                self.reclaims.sweep()

    def kill(self):
        super().kill()
        if self in self.world.controllers:
            self.world.controllers.remove(self)
