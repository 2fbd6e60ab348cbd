"""Keeps pods coming and going on one machine.

Most pods have their sandbox made again and again, as one in a crash loop may, so that a call
seldom costs a write of a Pod. Others keep one sandbox for long, and list its addresses as Multus
would. A pod's successor takes its name, as in a StatefulSet.
"""

import random
import threading
import time
from dataclasses import dataclass

from tests.ipam.faults import pods
from tests.ipam.faults.networks import SHARES
from tests.ipam.faults.runtime import OK, Sandbox

_LANES = 2  # calls that may be under way at once
_ATTENTION = [1, 10, 10, 10]  # for each pod of a lane. The first is the steady one
_RESTLESS_LIFE, _STEADY_LIFE = (2, 8), (5, 20)  # seconds
_BACK_OFF = 0.3


class Kubelet:
    def __init__(self, site, machine, seed):
        self._stop = threading.Event()
        self._lanes = [
            _Lane(site, machine, f"{machine.name}-{n}", random.Random(f"{seed}/{n}"), self._stop)
            for n in range(_LANES)
        ]
        self._work = [site.start(lane.run) for lane in self._lanes]

    def halt(self):
        """Every sandbox dies, and none gets a DEL."""
        self._stop.set()
        for work in self._work:
            work.result()


@dataclass
class _Pod:
    metadata: dict
    network: object
    is_steady: bool
    ends: float
    sandbox: Sandbox | None = None


class _Lane:
    def __init__(self, site, machine, name, rng, stop):
        self._site, self._runtime, self._machine = site, site.runtime, machine
        self._name, self._rng, self._stop = name, rng, stop
        self._pods = {}
        self._owed = []  # sandboxes whose DEL is still to come, or will come again

    def run(self):
        while not (self._stop.is_set() or self._site.is_over.is_set()):
            if self._owed and self._rng.random() < 0.05:
                late = self._owed.pop(self._rng.randrange(len(self._owed)))
                self._runtime.delete(late, late=True)
            self._step(*self._rng.choices(range(len(_ATTENTION)), _ATTENTION))
        for pod in self._pods.values():
            if pod.sandbox:
                self._runtime.stop(pod.sandbox)

    def _step(self, place):
        pod, api_is_up = self._pods.get(place), self._site.api_is_up
        if pod is None:
            if api_is_up and not self._machine.is_cordoned:
                self._pods[place] = self._new_pod(place)
            else:
                time.sleep(0.05)
        elif api_is_up and (time.monotonic() > pod.ends or self._machine.is_cordoned):
            self._end_sandbox(pod)
            pods.delete(self._site, self._pods.pop(place).metadata["name"])
        elif not (pod.sandbox and pod.sandbox.addresses):
            self._start_sandbox(pod)
        else:
            self._tend(pod)

    def _new_pod(self, place):
        [network] = self._rng.choices(list(SHARES), list(SHARES.values()))
        metadata = pods.create(self._site, f"{self._name}-{place}", self._machine.name, network)
        life = self._rng.uniform(*(_RESTLESS_LIFE if place else _STEADY_LIFE))
        return _Pod(metadata, network, place == 0, time.monotonic() + life)

    def _start_sandbox(self, pod):
        pod.sandbox = pod.sandbox or Sandbox(self._machine, pod.metadata, pod.network)
        if self._runtime.add(pod.sandbox) != OK:
            if self._rng.random() < 0.7:  # or else the same sandbox asks again
                self._end_sandbox(pod)
            self._stop.wait(_BACK_OFF)
        elif pod.is_steady and self._site.api_is_up:
            pods.annotate(self._site, pod.sandbox)

    def _tend(self, pod):
        luck = self._rng.random()
        if luck < 0.15:
            self._runtime.check(pod.sandbox)
        elif luck < 0.3 and not pod.sandbox.is_forgotten:
            self._runtime.add(pod.sandbox)
        elif not pod.is_steady:
            self._end_sandbox(pod)

    def _end_sandbox(self, pod):
        sandbox, pod.sandbox = pod.sandbox, None
        if sandbox is None:
            return
        self._runtime.stop(sandbox)
        luck = self._rng.random()
        if luck < 0.005:
            self._site.tally.struck("DEL never sent")
            return
        if luck > 0.04:
            self._runtime.delete(sandbox)
        if luck < 0.08:
            self._owed.append(sandbox)
