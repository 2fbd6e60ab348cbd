import contextlib
import itertools
import json
from collections.abc import Iterator

import pytest
from prometheus_client import CollectorRegistry

from tests.lab import ipamd, objects, wait_for
from tests.lab.agents import Threaded
from tests.lab.stand_in import HANG_UP, stand_in
from tests.remedies.gate.builders import Host, conflist, taint
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.manager.event_recorder import EventRecorder
from unstall.manager.service import ManagerContext, ManagerOptions
from unstall.model.remedies import ADDRESSES
from unstall.remedies.gate import agent, controller
from unstall.remedies.gate.settings import GateAgentSettings, GateControllerSettings

_serial = itertools.count()


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "host")


@pytest.fixture
def source(tmp_path):
    """A stand-in for ipamd at `url`. Set its `reply`, to one or a series, or call `offer`."""

    def answer(_path):
        return next(reply) if isinstance(reply := server.reply, Iterator) else reply

    with stand_in(tmp_path, answer) as server:
        server.url, server.reply = f"http://127.0.0.1:{server.server_port}", HANG_UP
        server.offer = lambda **counts: setattr(server, "reply", (200, ipamd.pool(**counts)))
        yield server


@pytest.fixture
def define(control_plane):
    """Creates a NetworkAttachmentDefinition, and returns its namespace and name."""
    kind, namespace = "NetworkAttachmentDefinition", control_plane.namespace()
    crd = objects.multus_crd()
    control_plane.define(crd)

    def create(config):
        name, spec = f"net-{next(_serial)}", {"config": json.dumps(config)} if config else {}
        control_plane.create(
            objects.resource("k8s.cni.cncf.io/v1", kind, namespace, name, spec=spec)
        )
        return namespace, name

    yield create
    control_plane.kubectl("delete", "crd", crd["metadata"]["name"])


class Site:
    """Nodes on a real API server, with the gate's parts as threads."""

    def __init__(self, cluster, host, source, stack):
        self.cluster, self.host, self.source, self._stack = cluster, host, source, stack
        self._connection = Connection(kubeconfig=str(cluster.kubeconfig))
        self._client = stack.enter_context(Client(self._connection))
        host.configure(conflist({"type": "aws-cni"}))

    def node(self, *keys, **spec):
        name = f"gated-{next(_serial)}"
        [made] = self.cluster.create(
            objects.node(name, taints=[taint(key) for key in keys], **spec)
        )
        self._stack.callback(self.cluster.delete, made)
        return name

    def get(self, name):
        return self.cluster.request("GET", f"/api/v1/nodes/{name}")

    def set_ready(self, name, status):
        self.cluster.set_status(
            self.get(name), {"conditions": [{"type": "Ready", "status": status}]}
        )

    def keys(self, name):
        """Without the taint that the API server gives each new node."""
        keys = {each["key"] for each in self.get(name)["spec"].get("taints", ())}
        return keys - {"node.kubernetes.io/not-ready"}

    def condition(self, name):
        conditions = self.get(name)["status"]["conditions"]
        return next((each for each in conditions if each["type"] == ADDRESSES), None)

    def says(self, name):
        condition = self.condition(name)
        return condition and (condition["status"], condition["reason"])

    def await_saying(self, name, *said):
        wait_for(lambda: self.says(name) == (said or None), f"{name} to say {said}")

    def await_keys(self, name, *keys):
        wait_for(lambda: self.keys(name) == set(keys), f"{name} to have the taints {keys}")

    def await_looks(self, count=3):
        goal = len(self.source.paths) + count
        wait_for(lambda: len(self.source.paths) >= goal, "looks at the source")

    def service(self, dry_run=False):
        registry = CollectorRegistry()
        options = ManagerOptions(enable=("gate",), connection=self._connection, dry_run=dry_run)
        return ManagerContext(options, self._client, EventRecorder(registry=registry), registry)

    def agent(self, name, *, dry_run=False, socket=None, **chosen):
        settings = GateAgentSettings(host_root=self.host.root, aws_url=self.source.url, **chosen)
        shared, root = self.service(dry_run), self.host.root
        places = {"node": name, "state_dir": root, "socket_path": socket or root / "no.sock"}
        return self._start(agent.build(shared, settings, **places), shared)

    def controller(self, *, dry_run=False, **chosen):
        shared = self.service(dry_run)
        return self._start(controller.build(shared, GateControllerSettings(**chosen)), shared)

    def _start(self, part, shared):
        def metric(name, **labels):
            return shared.registry.get_sample_value(f"unstall_{name}", labels)

        started = Threaded(part, metric=metric)
        self._stack.callback(started.stop)
        wait_for(started.is_ready, "the gate to be ready")
        return started


@pytest.fixture
def site(control_plane, host, source):
    with contextlib.ExitStack() as stack:
        yield Site(control_plane, host, source, stack)
