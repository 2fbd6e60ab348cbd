"""The remedy's parts under their own rights on a real API server, stepped by hand.

The test moves the clock, plays the Job controller, and serves dumps captured from real kubelets.
"""

import contextlib
import gzip
import sys
from unittest import mock

import pytest
from prometheus_client import CollectorRegistry

from tests.command import CASES
from tests.lab import objects, wait_for
from tests.remedies.dra import deployed
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient
from unstall.manager import nodes
from unstall.manager.event_recorder import EventRecorder
from unstall.manager.reconcile import run_workers
from unstall.manager.service import ManagerContext, ManagerOptions
from unstall.model.errors import ClusterError, UnstallError
from unstall.model.kinds import KINDS
from unstall.remedies.dra.agent import KubeletRestarter
from unstall.remedies.dra.controller import DraWorkers
from unstall.remedies.dra.jobs import CanaryJob
from unstall.remedies.dra.metrics import DraMetrics
from unstall.remedies.dra.settings import DraAgentSettings, DraControllerSettings

JOBS = f"/apis/batch/v1/namespaces/{deployed.NAMESPACE}/jobs"


def captured(case):
    return gzip.decompress((CASES / "captured" / case / "goroutines.txt.gz").read_bytes()).decode()


LATENT, HUNG = captured("dra-idle-latent"), captured("dra-idle-deadlock")
SOUND = captured("dra-idle-after-kubelet-restart")


class Told(EventRecorder):
    def __init__(self):
        super().__init__()
        self.said = []

    def warn(self, node, reason, message):
        self.said.append((node, reason, message))

    note = warn

    def of(self, reason):
        return [(node, message) for node, said, message in self.said if said == reason]


class Site:
    def __init__(self, cluster, as_controller, as_agent, folder):
        self.cluster, self.as_controller, self.as_agent = cluster, as_controller, as_agent
        self.folder, self.now, self.told = folder, 1.8e9, Told()
        self.dumps, self.dumped = {}, []  # by node: a text, or an error to raise
        self._stack = contextlib.ExitStack()
        self._admin = TypedClient(self.service(cluster.kubeconfig).client)

    def close(self):
        self._stack.close()
        for path in (
            "/api/v1/nodes",
            f"/apis/{deployed.API}/resourceslices",
            f"/apis/{deployed.API}/namespaces/{deployed.NAMESPACE}/resourceclaims",
            f"/api/v1/namespaces/{deployed.NAMESPACE}/pods?gracePeriodSeconds=0",
            f"{JOBS}?propagationPolicy=Background",
        ):
            self.cluster.request("DELETE", path)
        self.collect()

    def service(self, kubeconfig, dry_run=False):
        connection = Connection(kubeconfig=str(kubeconfig))
        options = ManagerOptions(enable=("dra",), connection=connection, dry_run=dry_run)
        client = self._stack.enter_context(Client(connection))
        return ManagerContext(options, client, self.told, CollectorRegistry())

    def add(self, *names, version="v1.34.0", drivers=(deployed.DRIVER,), dump=SOUND, **spec):
        for name in names:
            offers = [deployed.offer(name, driver) for driver in drivers]
            self.cluster.create(objects.node(name, kubelet_version=version, **spec), *offers)
            self.dumps[name] = dump

    def set_ready(self, name, status):
        condition = {"conditions": [{"type": "Ready", "status": status}]}
        self._admin.merge_status(nodes.KIND, name, condition)

    def upgrade(self, name):
        self._admin.merge_status(nodes.KIND, name, {"nodeInfo": {"kubeletVersion": "v1.34.2"}})

    def node(self, name):
        return self._admin.get(nodes.KIND, nodes.LiveNode, name)

    def marks(self, *names):
        return [deployed.marks(self.cluster, name) for name in names]

    def lead(self, dry_run=False, **settings):
        """Starts a controller that knows nothing of an earlier one."""
        shared = self.service(self.as_controller, dry_run)
        self.registry, clock = shared.registry, lambda: self.now
        self.workers = DraWorkers(
            shared.client,
            shared,
            DraControllerSettings(**settings),
            DraMetrics(shared.registry),
            self._dump,
            clock=clock,
            wall_clock=clock,
        )
        self._stack.enter_context(
            run_workers(*self.workers.informers, *self.workers.configs.informers)
        )

    def _dump(self, name):
        self.dumped.append(name)
        if isinstance(self.dumps[name], Exception):
            raise self.dumps[name]
        return self.dumps[name]

    def step(self, *pauses):
        """After each pause, the controller takes one turn on the present state."""
        for pause in pauses or (0,):
            self.now += pause
            wait_for(self._is_caught_up, "the informers")
            for task in filter(None, (self.workers.canaries, self.workers.detection)):
                task.reconcile()

    def step_until(self, probe, what):
        """For a change that `step` does not wait for: of a slice, a class, a claim or a template."""
        wait_for(lambda: self.step() or probe(), what, timeout=30)

    def _is_caught_up(self):
        known, _, *jobs = self.workers.informers
        present = self._admin.list(nodes.KIND, nodes.LiveNode).items
        return (
            self.workers.drivers.is_current()
            and sorted(known.items(), key=lambda node: node.name) == present
            and all(each.is_current and set(each.items()) == self._present_jobs() for each in jobs)
        )

    def _present_jobs(self):
        return set(self._admin.list(KINDS["Job"], CanaryJob).items)

    def metric(self, name, **labels):
        return self.registry.get_sample_value(f"unstall_dra_{name}", labels)

    def unprotected(self):
        """The number of nodes, by driver and reason."""
        samples = (sample for family in self.registry.collect() for sample in family.samples)
        return {
            (each.labels["driver"], each.labels["reason"]): each.value
            for each in samples
            if each.name == "unstall_dra_connections_unprotected"
        }

    def canaries(self):
        """Those not being deleted, by node and driver."""
        found = {}
        for job in deployed.listed(self.cluster, "jobs"):
            notes = job["metadata"]["annotations"]
            if "deletionTimestamp" not in job["metadata"]:
                found[notes["unstall.io/node"], notes["unstall.io/driver"]] = job
        return found

    def visited(self):
        return sorted(node for node, _ in self.canaries())

    def complete(self):
        """Every canary passes, and is cleared away."""
        now = objects.ago(0)
        conditions = [{"type": t, "status": "True"} for t in ("SuccessCriteriaMet", "Complete")]
        status = {"conditions": conditions, "startTime": now, "completionTime": now}
        for job in self.canaries().values():
            path = f"{JOBS}/{job['metadata']['name']}/status"
            self.cluster.request("PATCH", path, {"status": status})
        self.step()
        self.collect()

    def collect(self):
        """As the garbage collector would."""
        for job in deployed.listed(self.cluster, "jobs"):
            if "deletionTimestamp" in job["metadata"]:
                path = f"{JOBS}/{job['metadata']['name']}"
                self.cluster.request("PATCH", path, {"metadata": {"finalizers": None}})

    def command(self, name):
        """A restart command that leaves a trace for `restarts`."""
        script = "import sys; print(sys.argv[2], file=open(sys.argv[1], 'a'))"
        return sys.executable, "-Sc", script, str(self.folder / "restarts"), name

    def restarts(self):
        trace = self.folder / "restarts"
        return trace.read_text().split() if trace.exists() else []

    def agents(self, *names, dry_run=False, sees=None, **settings):
        """A new agent on each of these nodes takes one turn, on the Node that it `sees`."""
        for name in names:
            given = DraAgentSettings(**{"restart_command": self.command(name), **settings})
            shared = self.service(self.as_agent, dry_run)
            restarter = KubeletRestarter(shared, given, self.folder / name, lambda: self.now)
            restarter.reconcile(sees or self.node(name))

    @contextlib.contextmanager
    def refusing(self, method, ending):
        """Such requests fail, as a webhook or a missing right would have it."""
        write = Client.write

        def refuse(client, verb, path, body, **more):
            if verb == method and path.endswith(ending):
                raise ClusterError("refused")
            return write(client, verb, path, body, **more)

        with mock.patch.object(Client, "write", refuse):
            yield

    def step_in_vain(self, *pauses):
        for pause in pauses or (0,):
            with pytest.raises(UnstallError, match="refused"):
                self.step(pause)

    @contextlib.contextmanager
    def writing_nothing(self):
        with self.cluster.audit() as entries:
            yield
        assert {entry["verb"] for entry in entries} <= {"get", "list", "watch"}
