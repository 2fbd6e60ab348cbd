"""Real agents and controllers against a lab's API server, as threads or as processes.

    with Fleet(cluster.kubeconfig) as fleet:
        fleet.controller()
        a, b = fleet.agents(["a", "b"], cooldown=0)     # threads; keywords are `IpamSettings`
        c = fleet.agent_process("c", "--ipam-valid-for=5s")

Each agent has a `socket` and a `state_dir`. Its Node must exist for it to become ready.
"""

import itertools
import json
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from tests.lab.cluster import LabError, tethered, wait_for
from unstall.ipam.agent.runnable import IpamAgent
from unstall.ipam.controller.runnable import IpamController
from unstall.ipam.settings import IpamSettings
from unstall.kube.client import Client
from unstall.kube.config import Connection


class Threaded:
    """A part that runs in this process."""

    def __init__(self, part, **facts):
        self.part, self._stop, self._error = part, threading.Event(), None
        vars(self).update(facts)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self):
        try:
            self.part.run(self._stop)
        except Exception as error:
            self._error = error

    def is_ready(self):
        if self._error:
            raise self._error
        return not self.part.readiness_error()

    def ask_to_stop(self):
        self._stop.set()

    def stop(self):
        self._stop.set()
        self._thread.join(60)
        if self._error:
            raise self._error


class Process:
    """`unstall` with these arguments, and its endpoints on a free loopback port."""

    def __init__(self, arguments, log, **facts):
        vars(self).update(facts)
        self.log = log
        command = [sys.executable, "-m", "unstall", *arguments, "--metrics-address=127.0.0.1:0"]
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                tethered(*command), stdin=subprocess.DEVNULL, stderr=errors
            )

    def logged(self, message=None):
        whole, _, _ = self.log.read_text().rpartition("\n")
        lines = [json.loads(line) for line in whole.splitlines() if line.startswith("{")]
        return [line for line in lines if message in (None, line["message"])]

    def await_log(self, message):
        def probe():
            ended = self.process.poll() is not None
            if not (found := self.logged(message)) and ended:
                raise LabError(f"exited with {self.process.returncode}:\n{self.log.read_text()}")
            return found

        return wait_for(probe, f"{message!r} in {self.log}")[-1]

    def get(self, path):
        """The status and the text."""
        port = self.await_log("serving health and metrics")["port"]
        response = urllib3.request("GET", f"http://127.0.0.1:{port}{path}", timeout=30)
        return response.status, response.data.decode()

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = (sample for family in families for sample in family.samples)
        return next((s.value for s in samples if (s.name, s.labels) == (name, labels)), None)

    def is_ready(self):
        return self.get("/readyz")[0] == 200

    def ask_to_stop(self):
        self.process.send_signal(signal.SIGTERM)

    def stop(self):
        """Returns its exit status."""
        self.ask_to_stop()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Fleet:
    """Stops all that it started. With `wait=False`, a start does not wait for readiness."""

    def __init__(self, kubeconfig, folder=None):
        """`folder` holds a state folder for each node. By default it is a temporary one."""
        self._kubeconfig = kubeconfig
        self._client = Client(Connection(kubeconfig=str(kubeconfig)))
        self._scratch = Path(tempfile.mkdtemp(prefix="unstall-"))  # a socket's path must be short
        self._folder = Path(folder or self._scratch)
        self._started, self._serial = [], itertools.count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in self._started:
            each.ask_to_stop()
        try:
            for each in self._started:
                each.stop()
        finally:
            self._client.__exit__()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def places(self, node):
        """They stay the same, so that a node's next agent is a restart."""
        state_dir, socket = self._folder / node, self._scratch / f"{node}.sock"
        return {"node": node, "state_dir": state_dir, "socket": socket}

    def agents(self, nodes, *, wait=True, **settings):
        started = [self.agent(node, wait=False, **settings) for node in nodes]
        return [self._await(each, wait) for each in started]

    def agent(self, node, *, wait=True, kubeconfig=None, boot_id=None, timeout=None, **settings):
        """`timeout` is that of each request, and goes with a `kubeconfig` of its own."""
        places = self.places(node)
        own = Connection(kubeconfig=str(kubeconfig), request_timeout=timeout)
        part = IpamAgent(
            Client(own) if kubeconfig else self._client,
            node,
            state_dir=places["state_dir"],
            socket_path=places["socket"],
            settings=IpamSettings(**settings),
            boot_id=boot_id or f"boot-of-{node}",
        )
        return self._keep(Threaded(part, **places), wait)

    def controller(self, *, wait=True, **options):
        """It takes no Lease. Keywords are those of `IpamController`."""
        return self._keep(Threaded(IpamController(self._client, **options)), wait)

    def agent_process(self, node, *flags, enable="ipam", wait=True, kubeconfig=None):
        places = self.places(node)
        where = [f"--state-dir={places['state_dir']}", f"--socket={places['socket']}"]
        arguments = ["agent", f"--node-name={node}", f"--enable={enable}", *where, *flags]
        return self._spawn(arguments, kubeconfig, wait, **places)

    def controller_process(self, *flags, wait=True, kubeconfig=None):
        return self._spawn(["controller", *flags], kubeconfig, wait)

    def _spawn(self, arguments, kubeconfig, wait, **facts):
        log = self._scratch / f"{arguments[0]}-{next(self._serial)}.log"
        arguments = [*arguments, f"--kubeconfig={kubeconfig or self._kubeconfig}"]
        return self._keep(Process(arguments, log, **facts), wait)

    def _keep(self, started, wait):
        self._started.append(started)
        return self._await(started, wait)

    def _await(self, started, wait):
        if wait:
            who = getattr(started, "node", "the controller")
            wait_for(started.is_ready, f"{who} to be ready", timeout=120)
        return started
