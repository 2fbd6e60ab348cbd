"""A cluster in the midst of a migration: stepped agents, and a stand-in for Whereabouts."""

import json
from ipaddress import ip_address, ip_network

from tests.ipam.stepped import World, ranges
from tests.lab import objects
from unstall.ipam.errors import ExhaustedError, UnavailableError
from unstall.ipam.migration.command import run_migration
from unstall.ipam.migration.outcome import Action, MigrationRequest
from unstall.ipam.migration.presence import AgentReporter
from unstall.ipam.migration.run import MigrationRun
from unstall.ipam.migration.state import DEFINITIONS
from unstall.ipam.store import blocks
from unstall.ipam.store.blocks import BlockStore
from unstall.ipam.store.whereabouts_sync import KIND
from unstall.systems.whereabouts import names

NETWORK = {"range": "10.9.0.0/29"}  # six addresses
POOL = "10.9.0.0-29"
WHEREABOUTS, OURS = "whereabouts", "unstall-ipam"


def definition(name, ipam, plugin=WHEREABOUTS, namespace="default", text="", **fields):
    config = {"cniVersion": "1.0.0", "type": "macvlan", "ipam": {"type": plugin, **ipam}}
    spec = {"config": text or json.dumps(config)}
    kind = "NetworkAttachmentDefinition"
    return objects.resource("k8s.cni.cncf.io/v1", kind, namespace, name, spec=spec, **fields)


def status(address, network="default/net", **more):
    entries = [{"name": network, "interface": "net1", "ips": [address], **more}]
    return {"k8s.v1.cni.cncf.io/network-status": json.dumps(entries)}


class Site:
    def __init__(self, cluster, api, folder):
        self.cluster, self.api, self.world = cluster, api, World(api, folder, leak_grace=60)
        self.running = {}  # each pod's address, and the agent that gave it
        self.agents = {}
        self.plugins = self.world.folder / "plugins"
        self.plugins.mkdir()
        for name in (OURS, WHEREABOUTS):
            (self.plugins / name).touch()

    def close(self):
        for agent in list(self.world.agents):
            self.world.kill(agent)

    def build(self, ipam=NETWORK, plugin=WHEREABOUTS):
        self.ipam = ipam
        self.cluster.create(objects.node("a"), objects.node("b"), definition("net", ipam, plugin))
        self.agents = {node: self.world.agent(node) for node in "ab"}
        self.world.start_controller()
        self.world.tick()
        for node in self.agents:
            self.reporter(node).reconcile()
        return self

    def reporter(self, node, folder=None):
        holder = self.agents[node].pool.identity.holder
        return AgentReporter(self.api, folder or self.plugins, lambda: holder, self.world.clock)

    def migrate(
        self, action=Action.SWITCH, *, networks=("net",), api=None, meanwhile=None, **asked
    ):
        """`meanwhile` is called in the first wait."""
        pending = [meanwhile] if meanwhile else []

        def sleep(seconds):
            while pending:
                pending.pop()()
            self.world.wait(seconds, ticks=1)

        request = MigrationRequest(
            networks=tuple(f"default/{n}" for n in networks), action=action, **asked
        )
        return run_migration(MigrationRun(api or self.api, request, sleep, lambda step: None))

    def succeed(self, *actions, **options):
        for action in actions:
            outcome = self.migrate(action, **options)
            assert not outcome.obstacles
        return outcome

    def config(self, name="net"):
        return self.cluster.request("GET", DEFINITIONS.path("default", name))["spec"]["config"]

    def plugin(self):
        return json.loads(self.config())["ipam"]["type"]

    def edit(self, plugin):
        self.cluster.request(
            "PATCH", DEFINITIONS.path("default", "net"), definition("net", self.ipam, plugin)
        )

    def make_pool(self, entries=None, *, range_=None, name=None, namespace="default"):
        """`entries` has the pod of each key, as v0.7.0 wrote them: without an interface."""
        range_ = range_ or self.ipam["range"]
        allocations = {
            k: {"id": p, "podref": p and f"default/{p}"} for k, p in (entries or {}).items()
        }
        name = name or names.pool(ip_network(range_))
        spec = {"range": range_, "allocations": allocations}
        self.cluster.create(
            objects.resource(names.API_VERSION, "IPPool", namespace, name, spec=spec)
        )

    def pool(self, name=POOL):
        return self.cluster.request("GET", KIND.path("default", name))

    def set_entry(self, key, pod, name=POOL):
        entry = pod and {"id": pod, "podref": f"default/{pod}", "ifname": "net1"}
        self.cluster.request(
            "PATCH", KIND.path("default", name), {"spec": {"allocations": {key: entry}}}
        )

    def marks(self, name=POOL):
        return {k for k, e in self.pool(name)["spec"]["allocations"].items() if not e["podref"]}

    def grants(self):
        found = blocks.grants_of(BlockStore(self.api).list_all())
        return {str(address.ip): grant for address, grant in found.items()}

    def pod(self, name, node, address=None, *, agent=None):
        annotations = {"k8s.v1.cni.cncf.io/networks": "net", **(status(address) if address else {})}
        self.cluster.create(
            objects.pod("default", name, nodeName=node, metadata={"annotations": annotations})
        )
        self.running[name] = address, agent

    def start(self, name, node, plugin=None):
        """Its address, from the plugin that the network names. None if that has none to give."""
        agent = self.agents[node] if (plugin or self.plugin()) == OURS else None
        address = self._from_agent(agent, name) if agent else self._from_whereabouts(name)
        if address:
            users = [pod for pod, (used, _) in self.running.items() if used == address]
            assert not users, f"{name} got {address}, which {users[0]} has"
            self.pod(name, node, address, agent=agent)
        return address

    def stop(self, name, *, with_del=True):
        _, agent = self.running.pop(name)
        if with_del and agent:
            self.world.delete(agent, name)
        elif with_del:
            for key, entry in self.pool()["spec"]["allocations"].items():
                if entry["id"] == name:
                    self.set_entry(key, None)
        self.cluster.delete(objects.pod("default", name))

    def fill(self, prefix, plugin=None):
        """Starts pods until the range is full, so that any unguarded address is given twice."""
        count = 0
        while self.start(f"{prefix}{count}", "ab"[count % 2], plugin):
            count += 1
        return count

    def _from_agent(self, agent, pod):
        try:
            return self.world.add(agent, pod, ranges(**self.ipam))[0]
        except (ExhaustedError, UnavailableError):
            return None

    def _from_whereabouts(self, pod):
        spec = self.pool()["spec"]
        free = [n for n in range(1, 7) if str(n) not in spec["allocations"]]
        if not free or spec["range"] != NETWORK["range"]:
            return None
        self.set_entry(str(free[0]), pod)
        return str(ip_address("10.9.0.0") + free[0])
