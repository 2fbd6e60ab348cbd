"""The cluster of one run, with everything that runs in it."""

import contextlib
import itertools
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import urllib3

from tests.ipam.faults.machine import Machine
from tests.ipam.faults.networks import SHARES, WHOLE
from tests.ipam.faults.runtime import Runtime
from tests.ipam.faults.tally import Tally
from tests.ipam.model.checker import require
from tests.lab import accounts, ipam, objects
from tests.lab.agents import Fleet
from tests.lab.cluster import LabError

_PATIENCE = 120  # seconds, for anything that must come true
_MOST_STRIKERS = 8


class Abandoned(Exception):  # noqa: N818
    """Another thread has failed."""


class Site(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.closing, self._folder = self.enter_context, folder
        self.machines, self.controllers, self.processes = [], [], []
        self.is_over, self.failures = threading.Event(), []
        self.api_is_up = True
        self.node_faults = threading.Semaphore(_MOST_STRIKERS)
        self._names = (f"n{n}" for n in itertools.count())

    def open(self, cluster, machines):
        self.cluster = cluster = self.closing(cluster)
        cluster.define(objects.multus_crd())
        ipam.install(cluster)
        accounts.install(cluster)
        cluster.namespace("daemons")
        cluster.create(*(network.definition() for network in (*SHARES, *WHOLE)))
        # A lab's process dies with the thread that started it, so these threads last to the end.
        self._threads = self.closing(ThreadPoolExecutor(64))
        self.fleet = self.closing(Fleet(cluster.kubeconfig, self._folder / "state"))
        self.callback(self.is_over.set)
        self.tally = Tally()
        self.runtime = Runtime(self.tally)
        self._controller_account = accounts.kubeconfig(cluster, "unstall-controller")
        self.controllers += [self.new_controller(), self.new_controller()]
        self.machines += [self.new_machine() for _ in range(machines)]
        for machine in self.machines:
            self.until(machine.agent.is_ready, f"the agent of {machine.name} is not ready")

    def new_machine(self):
        """Names are not reused: all agents here have the host's boot ID, and would inherit."""
        machine = Machine(self, next(self._names))
        machine.start_agent()
        return machine

    def new_controller(self):
        flags = "--lease-duration=4s", "--request-timeout=2s"
        made = self.fleet.controller_process(
            *flags, wait=False, kubeconfig=self._controller_account
        )
        self.processes.append(made)
        return made

    @contextlib.contextmanager
    def alone(self):
        """Waits for the faults of nodes to end, and lets none begin."""
        for _ in range(_MOST_STRIKERS):
            self.node_faults.acquire()
        try:
            yield
        finally:
            self.node_faults.release(_MOST_STRIKERS)

    def start(self, work, *arguments):
        """In a thread. Its failure ends the run."""

        def guarded():
            try:
                work(*arguments)
            except Abandoned:
                pass
            except Exception as error:
                self.failures.append(error)
                self.is_over.set()

        return self._threads.submit(guarded)

    def sleep(self, seconds):
        if self.is_over.wait(seconds):
            raise Abandoned

    def until(self, probe, complaint, kind="stuck", patience=_PATIENCE):
        deadline = time.monotonic() + patience
        while not probe():
            require(time.monotonic() < deadline, kind, f"after {patience} s, {complaint}")
            self.sleep(0.3)

    def insist(self, act, *arguments):
        """Tries again through an outage of the API server."""
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                return act(*arguments)
            except (LabError, urllib3.exceptions.HTTPError):
                if time.monotonic() > deadline:
                    raise
            self.sleep(0.3)

    def ask(self, method, path, body=None):
        """None if an attempt whose answer was lost has already made or deleted the object."""

        def attempt():
            try:
                return self.cluster.request(method, path, body)
            except LabError as error:
                done = {"POST": '"AlreadyExists"', "DELETE": '"NotFound"'}.get(method)
                if done and done in str(error):
                    return None
                raise

        return self.insist(attempt)

    def holders(self):
        return self.ask("GET", f"{ipam.API}/addressholders")["items"]

    def grants(self):
        blocks = self.ask("GET", f"{ipam.API}/addressblocks")["items"]
        return [grant for each in blocks for grant in each["spec"].get("grants", {}).values()]

    def unstall(self, *arguments):
        command = [sys.executable, "-m", "unstall", *arguments]
        command.append(f"--kubeconfig={self.cluster.kubeconfig}")
        return subprocess.run(command, capture_output=True, text=True, timeout=_PATIENCE)
