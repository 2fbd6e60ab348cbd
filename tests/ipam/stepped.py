"""Real agent and controller logic without threads, on a clock that the test moves."""

import itertools
import random

from unstall.ipam.agent.journal import Attachment, Journal
from unstall.ipam.agent.node_context import NodeContext
from unstall.ipam.agent.node_pool import NodeAddressPool
from unstall.ipam.agent.reconciler import AddressReconciler
from unstall.ipam.controller.recalls import RecallReconciler
from unstall.ipam.controller.reclaims import ReclaimReconciler
from unstall.ipam.ranges import ranges_of
from unstall.ipam.settings import IpamSettings
from unstall.ipam.store.epochs import EpochStore
from unstall.ipam.store.holders import HolderStore
from unstall.model.kinds import KINDS
from unstall.model.node import Node
from unstall.systems.whereabouts import config


def ranges(**ipam):
    return ranges_of(config.parse(ipam))


class Agent:
    def __init__(self, world, node, folder, boot_id):
        self.node, self.folder, self.warnings, self.due = node, folder, [], 0
        settings, clock = world.settings, world.clock
        self.journal = Journal(folder)
        self.pool = NodeAddressPool(
            self.journal, node=node, boot_id=boot_id, cooldown=settings.cooldown, clock=clock
        )
        self.context = NodeContext(world.objects, node, lambda *said: self.warnings.append(said))
        self.reconciler = AddressReconciler(
            self.pool, self.context, settings, clock, wake=self._wake, rng=random.Random(node)
        )
        self.allocator = self.reconciler.allocator

    def _wake(self):
        self.due = 0


class World:
    def __init__(self, objects, folder, **settings):
        self.objects, self.folder, self.settings = objects, folder, IpamSettings(**settings)
        self.now, self.agents, self._serial = 1000.0, [], itertools.count()
        self.controllers = None

    def clock(self):
        return self.now

    def agent(self, node, *, folder=None, boot_id=None):
        folder = folder or self.folder / f"{node}-{next(self._serial)}"
        self.agents.append(Agent(self, node, folder, boot_id or f"boot-of-{node}"))
        return self.agents[-1]

    def kill(self, agent):
        self.agents.remove(agent)
        agent.journal.close()

    def start_controller(self, **options):
        self.controllers = (
            RecallReconciler(self.objects, self.clock),
            ReclaimReconciler(self.objects, self.clock, **options),
        )

    def tick(self, seconds=0.5):
        """Everyone hears of every change, and takes the turns that are due."""
        holders = HolderStore(self.objects).list_all()
        nodes = {node.name: node for node in self.objects.list(KINDS["Node"], Node).items}
        epoch = EpochStore(self.objects).get()
        if self.controllers:
            self.controllers[0].reconcile(holders)
            self.controllers[1].reconcile(holders, nodes)
        for agent in self.agents:
            agent.reconciler.on_node(nodes.get(agent.node))
            agent.reconciler.on_epoch(epoch)
            for holder in holders:
                if holder.spec.node == agent.node:
                    agent.reconciler.on_holder(holder)
            for _ in range(50):
                if agent.due > self.now:
                    break
                agent.due = self.now + agent.reconciler.reconcile()
            else:
                raise AssertionError(f"the reconciler of {agent.node} never rests")
        self.now += seconds

    def wait(self, seconds, ticks=8):
        for _ in range(ticks):
            self.tick(seconds / ticks)
        self.tick(0)

    def add(self, agent, pod, ranges, *, sandbox=None):
        """The pod's addresses as text. A refusal is raised."""
        attachment = Attachment(
            network="net", sandbox=sandbox or pod, interface="net1", namespace="default", pod=pod
        )
        request = agent.allocator.add(attachment, ranges)
        for _ in range(60):
            if request.done.is_set():
                break
            self.tick()
        else:
            raise AssertionError(f"{pod} got no answer")
        if request.error:
            raise request.error
        return [str(given.address.ip) for given in request.addresses]

    def delete(self, agent, sandbox):
        agent.allocator.delete(("net", sandbox, "net1"))
