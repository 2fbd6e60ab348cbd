"""One cluster: its time, its dice, its API server and who runs next."""

import itertools
import random
from collections import Counter, deque
from contextlib import contextmanager

from tests.ipam.model.checker import Checker, require
from tests.ipam.model.machines import Controller, Machine
from tests.ipam.model.runtime import Runtime
from tests.ipam.model.store import Store
from unstall.ipam.settings import IpamSettings
from unstall.ipam.store import holders
from unstall.model.ipam import AddressHolder
from unstall.model.kinds import KINDS

_MOST_TURNS = 60  # of one reconciler at one moment


class World:
    def __init__(self, seed, folder):
        self.rng, self.folder, self.now = random.Random(seed), folder, 0.0
        self.steps, self.reached, self.requests = deque(maxlen=80), Counter(), 0
        self._serial = itertools.count(1)
        warm, least = self.rng.choice([(0, 0), (1, 2), (2, 10)])
        self.settings = IpamSettings(
            warm_target=warm,
            minimum_target=least,
            cooldown=10,
            valid_for=60,
            leak_grace=60,
            forget_after=120,
        )
        self.is_cloud = self.chance(0.5)  # deleting a Node destroys its machine
        self.fault_rate, self.may_kill, self.outage = 0, True, None
        self.has_lost_grants = False
        self.in_flight = []  # writes that have timed out, and may yet commit
        self.releases = 0  # how many changes of a holder have shown one
        self.store, self.checker, self.runtime = Store(), Checker(), Runtime(self)
        self.store.on_change, self.store.lag = self._changed, self._lag
        self.machines, self.controllers = [], [Controller(self)]
        for number in range(self.rng.randint(2, 4)):
            self.add_machine(f"n{number}")

    def unique(self, prefix):
        return f"{prefix}-{next(self._serial)}"

    def chance(self, share):
        return self.rng.random() < share

    def pick(self, among):
        among = list(among)
        return self.rng.choice(among) if among else None

    def fault(self, *kinds):
        if not self.may_kill:
            kinds = [kind for kind in kinds if kind not in ("killed", "before", "after")]
        return self.pick(kinds) if self.fault_rate and self.chance(self.fault_rate) else None

    @contextmanager
    def sound_requests(self):
        rate, self.fault_rate = self.fault_rate, 0
        yield
        self.fault_rate = rate

    def note(self, step):
        self.steps.append(f"{self.now:9.2f}  {step}")

    def reach(self, case, detail=""):
        self.reached[case] += 1
        self.note(f"[{case}] {detail}")

    @property
    def agents(self):
        return [agent for machine in self.machines for agent in machine.agents]

    @property
    def holders(self):
        return self.store.list(holders.KIND, AddressHolder).items

    def holders_of(self, machine):
        return [holder for holder in self.holders if holder.spec.boot_id in machine.boots]

    def node_of(self, machine):
        node = self.store.tables["nodes"].get(("", machine.name))
        return node if node and node["metadata"]["uid"] == machine.uid else None

    def add_machine(self, name):
        self.machines.append(machine := Machine(self, name))
        self.store.create(KINDS["Node"], dict, {"metadata": {"name": name, "uid": machine.uid}})
        self.note(f"{name} joins as {machine.uid}")
        machine.start_agent()
        return machine

    def edit_node(self, machine, **changes):
        if self.node_of(machine):
            self.store.patch(KINDS["Node"], dict, machine.name, changes)

    def set_ready(self, machine, is_ready):
        self.edit_node(machine, status={"conditions": [{"type": "Ready", "status": str(is_ready)}]})

    def stir(self):
        """One process goes on, for one request or for a whole turn."""
        if (agent := self.pick(self.agents)) and self.chance(0.7):
            agent.hear()
        ready = [each for each in self.agents if each.is_stalled or each.due <= self.now]
        if process := self.pick(ready * 2 + self.controllers):
            process.step(stalling=self.chance(0.85 if process.is_stalled else 0.4))
        self.runtime.poll()

    def land(self):
        if self.in_flight and not self.outage:
            self.note("a write arrives late")
            self.in_flight.pop(self.rng.randrange(len(self.in_flight)))()

    def elapse(self, seconds):
        self.now += seconds
        self.runtime.poll()

    def run(self, seconds, *, tick=5.0, frozen=()):
        """All but the `frozen` do promptly whatever falls due."""
        for _ in range(max(round(seconds / tick), 1)):
            for controller in [each for each in self.controllers if each not in frozen]:
                controller.step()
            for agent in self.rng.sample(self.agents, len(self.agents)):
                if agent not in frozen:
                    self._catch_up(agent)
            self.elapse(tick)

    def _catch_up(self, agent):
        agent.hear()
        for _ in range(_MOST_TURNS):
            if not (agent.is_alive and (agent.is_stalled or agent.due <= self.now)):
                return
            agent.step()
        require(False, "spin", f"the reconciler of {agent.name} never rests")

    def _lag(self, most):
        return self.rng.randint(0, most) if self.chance(0.3) else 0

    def _changed(self, plural, before, after):
        if plural == "addressblocks":
            old = self.checker.grants
            self.checker.block_changed(before, after)
            new = self.checker.grants
            for address in sorted(a for a in old | new if old.get(a) != new.get(a)):
                self.note(f"    {address} -> {new.get(address, ('', 'free'))[1]}")
        if plural == "addressholders":
            self._holder_changed(before or {}, after or {})

    def _holder_changed(self, before, after):
        holder = after or before
        name, spec = holder["metadata"]["name"], holder["spec"]
        for agent in self.agents:
            if agent.machine.name == spec["node"]:
                agent.news.append(name)
        old, new = (each.get("spec", {}).get("release") or {} for each in (before, after))
        self.releases += bool(old or new)
        if old != new or not (before and after):
            self.note(f"    holder {name}: {(new or 'stands') if after else 'deleted'}")
        if new.get("begun") and old != new:
            self.reach(f"released: {new['reason']}")
            for machine in self.machines:
                if machine.is_condemned and spec["bootID"] in machine.boots and not new["heir"]:
                    self.runtime.stop_all(machine)
