"""The kubelets and container runtimes: they start and stop sandboxes, and call the agents."""

import json
from dataclasses import dataclass

from tests.ipam.model import networks
from unstall.ipam.agent.journal import Attachment
from unstall.ipam.errors import ExhaustedError, UnavailableError
from unstall.model.kinds import KINDS

_ADD_TIMEOUT = 20
_STOPS_WITHIN = 20  # seconds for a kubelet that is well to stop the sandbox of a deleted pod


@dataclass(eq=False)
class Sandbox:
    machine: object
    pod: dict
    attachment: Attachment
    network: tuple
    addresses: tuple = ()
    folder: object = None  # of the journal that has its addresses
    error: Exception | None = None
    stops_at: float = float("inf")

    @property
    def ranges(self):
        return networks.addresses_of(self.network)

    def __str__(self):
        return f"{self.attachment.sandbox} of {self.attachment.pod} on {self.machine.name}"


class Runtime:
    def __init__(self, world):
        self.world, self.networks = world, dict(networks.NETWORKS)
        self.live, self.calls = [], []
        self.owed = []  # stopped sandboxes whose DEL has yet to be sent
        self.namespaces = {}  # the inode at each path

    @property
    def running(self):
        return [each for each in self.live if each.addresses]

    @property
    def pods(self):
        return self.world.store.tables["pods"]

    def new_pod(self, machine, name=""):
        uid = self.world.unique("pod")
        meta = {"name": name or uid, "namespace": "default", "uid": uid}
        body = {"metadata": meta, "spec": {"nodeName": machine.name}}
        return self.world.store.create(KINDS["Pod"], dict, body, "default")

    def has(self, pod):
        found = self.pods.get(("default", pod["metadata"]["name"]))
        return found and found["metadata"]["uid"] == pod["metadata"]["uid"]

    def delete_pod(self, pod):
        if self.has(pod):
            self.world.store.delete(KINDS["Pod"], pod["metadata"]["name"], namespace="default")

    def new_sandbox(self, machine, pod, name, network=None):
        id_ = self.world.unique("sandbox")
        self.namespaces[f"/netns/{id_}"] = inode = int(id_.split("-")[1])
        attachment = Attachment(
            network=name,
            sandbox=id_,
            interface="net1",
            namespace="default",
            pod=pod["metadata"]["name"],
            pod_uid=pod["metadata"]["uid"],
            netns=f"/netns/{id_}",
            netns_inode=inode if machine.sees_namespaces else 0,
        )
        self.live.append(Sandbox(machine, pod, attachment, network or self.networks[name]))
        return self.live[-1]

    def add(self, sandbox):
        agent, ranges = sandbox.machine.agent, networks.ranges_of(sandbox.network)
        self.world.note(f"ADD {sandbox} to {sandbox.attachment.network}")
        if request := agent and agent.call(agent.allocator.add, sandbox.attachment, ranges):
            self.calls.append((sandbox, agent, request, self.world.now + _ADD_TIMEOUT))
            self.poll()
        elif not sandbox.addresses:
            self._give_up(sandbox, UnavailableError("no agent"))

    def delete(self, sandbox):
        self.owed.remove(sandbox)
        self.world.note(f"DEL {sandbox}")
        if agent := sandbox.machine.agent:
            agent.call(agent.allocator.delete, sandbox.attachment.key)

    def stop(self, sandbox):
        self.world.note(f"{sandbox} stops")
        self.live.remove(sandbox)
        self.owed.append(sandbox)
        self.world.checker.stopped(sandbox)
        del self.namespaces[sandbox.attachment.netns]

    def remove(self, sandbox):
        """In good order."""
        self.stop(sandbox)
        self.delete(sandbox)
        self.delete_pod(sandbox.pod)

    def stop_all(self, machine):
        for sandbox in [each for each in self.live if each.machine is machine]:
            self.stop(sandbox)
            self.delete_pod(sandbox.pod)

    def annotate(self, sandbox, addresses, network="net"):
        """As Multus does."""
        status = [{"name": f"default/{network}", "ips": [text for _, text in addresses]}]
        meta = {"annotations": {"k8s.v1.cni.cncf.io/network-status": json.dumps(status)}}
        if self.has(sandbox.pod):
            name = sandbox.attachment.pod
            self.world.store.patch(
                KINDS["Pod"], dict, name, {"metadata": meta}, namespace="default"
            )

    def evict(self, machine):
        """Its pods are deleted by force, and their sandboxes run until its kubelet hears of it."""
        for sandbox in self.live:
            if sandbox.machine is machine:
                self.delete_pod(sandbox.pod)

    def kubelet_returns(self, machine):
        for sandbox in self.live:
            if sandbox.machine is machine and not self.has(sandbox.pod):
                sandbox.stops_at = min(sandbox.stops_at, self.world.now + _STOPS_WITHIN)

    def poll(self):
        now = self.world.now
        for sandbox in [each for each in self.live if each.stops_at <= now]:
            self.stop(sandbox)
        for call in list(self.calls):
            sandbox, agent, request, deadline = call
            if agent.is_alive and now >= deadline:
                agent.allocator.cancel(request, UnavailableError("no answer in time"))
            if call in self.calls and (request.done.is_set() or not agent.is_alive):
                self.calls.remove(call)
                if sandbox in self.live:
                    self._answered(sandbox, agent, request)

    def _answered(self, sandbox, agent, request):
        world, is_repeat = self.world, bool(sandbox.addresses)
        if agent.is_alive and not request.error:
            given = tuple((each.address.space, str(each.address.ip)) for each in request.addresses)
            world.note(f"{sandbox} gets {given}")
            world.checker.given(sandbox, given)
            world.reached["a repeated ADD" if is_repeat else "an ADD"] += 1
            sandbox.folder = agent.folder
            pod = self.pods.get(("default", sandbox.attachment.pod), sandbox.pod)
            if "annotations" in pod["metadata"] or world.chance(0.5):
                self.annotate(sandbox, given)
            return
        if agent.is_alive:
            world.checker.refused(sandbox, agent.allocator.allocations(sandbox.attachment.key))
            is_dual = sandbox.attachment.network == "dual" and "10.0" in str(request.error)
            has_half = agent.allocator.pool.idle(request.ranges[0])[0]
            if isinstance(request.error, ExhaustedError) and is_dual and has_half:
                world.reach("half of a dual-stack request fails")
            if "unconfirmed" in str(request.error) and agent.is_cut_off:
                world.reach("a partitioned agent refuses an ADD")
        if not is_repeat:
            self._give_up(sandbox, request.error or UnavailableError("the agent died"))

    def _give_up(self, sandbox, error):
        self.world.note(f"{sandbox} fails: {error}")
        sandbox.error = error
        self.stop(sandbox)
        self.delete_pod(sandbox.pod)
