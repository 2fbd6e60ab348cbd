"""One node: its Node, its agent's process, and that agent's own way to the API server."""

import json
import socket
import threading

from tests.ipam.faults import pods
from tests.ipam.faults.kubelet import Kubelet
from tests.ipam.model.checker import require
from tests.lab import accounts, objects
from tests.lab.link import Link

VALID_FOR = 4
_FLAGS = [
    f"--ipam-valid-for={VALID_FOR}s",
    "--ipam-minimum-target=4",
    "--ipam-cooldown=100ms",
    "--ipam-leak-grace=2s",
    "--ipam-patience=1s",
    "--ipam-settle=1s",
    "--ipam-report-every=2s",
    "--request-timeout=2s",
]


class Machine:
    def __init__(self, site, name):
        self.name, self._site = name, site
        places = site.fleet.places(name)
        self.socket, self.state_dir = places["socket"], places["state_dir"]
        self.link = site.closing(Link(site.cluster))
        self.is_struck = threading.Lock()  # by one fault at a time
        self.journal = 0  # counts those that were lost
        self.callers = set()
        self.is_cordoned = False
        self.agent = self.kubelet = None
        site.ask("POST", "/api/v1/nodes", objects.node(name))
        pods.create_daemon(site, name)
        self._kubeconfig = self.link.kubeconfig(self._account())

    def start_agent(self):
        fleet = self._site.fleet
        self.agent = fleet.agent_process(
            self.name, *_FLAGS, wait=False, kubeconfig=self._kubeconfig
        )
        self._site.processes.append(self.agent)

    def is_listening(self):
        """Then it has opened its journal, and may be anywhere in its recovery."""
        self.require_agent()
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def kill_agent(self):
        self.require_agent()
        self.agent.kill()

    def require_agent(self):
        is_running = self.agent.process.poll() is None
        require(is_running, "crash", f"the agent of {self.name}: {self.agent.logged()[-3:]}")

    def start_pods(self, rng):
        self.kubelet = Kubelet(self._site, self, rng.random())

    def edit(self, **spec):
        self._site.ask("PATCH", f"/api/v1/nodes/{self.name}", {"spec": spec})

    def report(self, ready):
        status = {"conditions": [{"type": "Ready", "status": ready}]}
        self._site.ask("PATCH", f"/api/v1/nodes/{self.name}/status", {"status": status})

    def _account(self):
        """A token that is bound to a pod here, so that the admission policy applies."""
        site, name = self._site, f"unstall-agent-{self.name}"
        root = f"/api/v1/namespaces/{accounts.NAMESPACE}"
        spec = {"nodeName": self.name, "serviceAccountName": "unstall-agent", "hostNetwork": True}
        site.ask("POST", f"{root}/pods", objects.pod(accounts.NAMESPACE, name, **spec))
        path = site.insist(accounts.kubeconfig, site.cluster, "unstall-agent", self.name)
        return json.loads(path.read_text())["users"][0]["user"]
