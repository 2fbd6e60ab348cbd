"""Whether a node is at its pod limit, where having no address left is normal."""

import msgspec

from unstall.kube.client import Client
from unstall.kube.informer import Informer
from unstall.manager.nodes import LiveNode
from unstall.model.kinds import KINDS
from unstall.model.meta import Record
from unstall.systems import quantities


class _Spec(Record):
    host_network: bool = False


class _Status(Record):
    phase: str = ""
    pod_ip: str = msgspec.field(default="", name="podIP")


class _Pod(Record):
    spec: _Spec = _Spec()
    status: _Status = _Status()

    @property
    def is_served(self) -> bool:
        return self.spec.host_network or bool(self.status.pod_ip) or self.status.phase == "Running"


class Occupancy:
    """`pods` must be run, but makes no request before the first question."""

    def __init__(self, client: Client) -> None:
        self.pods = Informer(client, KINDS["Pod"], _Pod, fields=None, stale=True)

    def is_full(self, node: LiveNode) -> bool | None:
        """None while that is unknown. Pods that wait for an address do not fill a node."""
        self.pods.select(f"spec.nodeName={node.name},status.phase!=Succeeded,status.phase!=Failed")
        if not self.pods.is_current:
            return None
        limit = quantities.parse(node.status.allocatable.get("pods"))
        return limit is not None and sum(pod.is_served for pod in self.pods.items()) >= limit
