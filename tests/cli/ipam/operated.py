"""A cluster with real agents on a stepped clock, as an operator's commands find it."""

import json

import pytest

from tests.command import unstall
from tests.ipam.stepped import World, ranges
from tests.lab import ipam, objects, whereabouts
from tests.lab.cluster import LabError
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.store import blocks
from unstall.ipam.store.blocks import BlockStore
from unstall.kube.client import Client
from unstall.kube.config import Connection
from unstall.kube.typed_client import TypedClient

BLUE = {"range": "10.1.0.0/24", "gateway": "10.1.0.254", "network_name": "blue"}
_DEFINITIONS = "/apis/k8s.cni.cncf.io/v1/namespaces/default/network-attachment-definitions"
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
_POOLS = "/apis/whereabouts.cni.cncf.io/v1alpha1/namespaces/default/ippools"


class Site:
    def __init__(self, cluster, world):
        self.cluster, self.world, self.objects = cluster, world, world.objects
        self.agents, self._blocks = {}, {}

    def run(self, *arguments, kubeconfig=None):
        return unstall("ipam", *arguments, "--kubeconfig", kubeconfig or self.cluster.kubeconfig)

    def json(self, *arguments):
        return self.run(*arguments, "-o", "json").json

    def network(self, name, type_="unstall-ipam", **block):
        config = json.dumps({"type": "macvlan", "ipam": {"type": type_, **block}})
        kind = ("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition")
        self.cluster.create(objects.resource(*kind, "default", name, spec={"config": config}))
        self._blocks[name] = block

    def pool(self, name, range_, allocations):
        spec = {"range": range_, "allocations": allocations}
        kind = ("whereabouts.cni.cncf.io/v1alpha1", "IPPool")
        self.cluster.create(objects.resource(*kind, "default", name, spec=spec))

    def node(self, name, *, boot="first", agent=True):
        """Makes the Node if there is none, and starts an agent with an empty journal."""
        try:
            [node] = self.cluster.create(objects.node(name))
        except LabError:
            node = self.cluster.get(objects.node(name))
        self.cluster.set_status(node, {"nodeInfo": {"bootID": boot}})
        if agent:
            self.agents[name] = self.world.agent(name, boot_id=boot)

    def set_ready(self, name, status):
        conditions = [{"type": "Ready", "status": status}]
        self.cluster.set_status(objects.node(name), {"conditions": conditions})

    def lose(self, name):
        self.world.kill(self.agents[name])
        self.set_ready(name, "Unknown")

    def start(self, pod, node, network="blue"):
        """The pod's addresses, which the node's agent gave."""
        addresses = self.world.add(self.agents[node], pod, ranges(**self._blocks[network]))
        self.pod(pod, node, addresses, network)
        return addresses

    def pod(self, name, node, addresses, network="blue", *, status=None, **metadata):
        listed = [{"name": f"default/{network}", "interface": "net1", "ips": addresses}]
        metadata["annotations"] = {"k8s.v1.cni.cncf.io/network-status": json.dumps(listed)}
        status = status or {"phase": "Running"}
        made = objects.pod("default", name, nodeName=node, metadata=metadata, status=status)
        return self.cluster.create(made)[0]

    def remove(self, pod):
        self.cluster.delete(objects.pod("default", pod))

    def report(self):
        self.world.wait(31, ticks=1)

    def lease(self, age=0):
        renewed = objects.ago(age).replace("Z", ".000000Z")
        spec = {"holderIdentity": "one", "leaseDurationSeconds": 15, "renewTime": renewed}
        body = {"metadata": {"name": "unstall-controller"}, "spec": spec}
        self.cluster.request("POST", _LEASES, body)

    def grant(self, grant, *addresses, space="blue"):
        BlockStore(self.objects).transfer(
            [NetworkAddress.of(space, each) for each in addresses], [None], grant
        )

    def grants(self):
        every = blocks.grants_of(BlockStore(self.objects).list_all())
        return {str(address.ip): grant for address, grant in every.items()}


@pytest.fixture(scope="module")
def cluster(control_plane):
    control_plane.define(objects.multus_crd())
    ipam.install(control_plane)
    whereabouts.install(control_plane)
    return control_plane


@pytest.fixture
def site(cluster, tmp_path):
    """Nodes a and b with their agents, and the network blue."""
    ipam.clear(cluster)
    for pod in cluster.request("GET", "/api/v1/namespaces/default/pods")["items"]:
        if pod["metadata"].get("finalizers"):
            path = f"/api/v1/namespaces/default/pods/{pod['metadata']['name']}"
            cluster.request("PATCH", path, {"metadata": {"finalizers": None}})
    pods = "/api/v1/namespaces/default/pods?gracePeriodSeconds=0"
    for path in (pods, "/api/v1/nodes", _DEFINITIONS, _LEASES, _POOLS):
        cluster.request("DELETE", path)
    with Client(Connection(kubeconfig=str(cluster.kubeconfig))) as client:
        made = Site(cluster, World(TypedClient(client), tmp_path))
        made.network("blue", **BLUE)
        made.node("a"), made.node("b")
        yield made
        for agent in list(made.world.agents):
            made.world.kill(agent)
