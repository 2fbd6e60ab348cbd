"""What the reconciler knows of its node, beside addresses."""

from collections.abc import Callable
from dataclasses import dataclass

from unstall.ipam.store.holders import is_out_of_service
from unstall.kube.typed_client import TypedClient
from unstall.model.kinds import KINDS
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.systems.taints import TaintCategory, category_of


@dataclass
class NodeContext:
    """The agent's API client, its Node as last watched, and its way to raise an Event."""

    objects: TypedClient
    name: str
    # Tells people of something that needs them: a reason in CamelCase, and a message.
    warn: Callable[[str, str], None]
    node: Node | None = None  # kept up to date by a watch

    @property
    def uid(self) -> str:
        """The Node's UID, or "" if the Node is not known."""
        return self.node.metadata.uid if self.node else ""

    @property
    def is_draining(self) -> bool:
        """Whether the node is cordoned, out of service, being deleted or being scaled down."""
        node = self.node
        return node is not None and (
            node.spec.unschedulable
            or node.metadata.deletion_timestamp is not None
            or is_out_of_service(node)
            or any(category_of(taint.key) is TaintCategory.LEAVING for taint in node.spec.taints)
        )

    def live_pods(self, *, stale: bool = False) -> list[Pod]:
        """List the node's pods that have not ended. No address may be freed on a `stale` answer."""
        here = f"spec.nodeName={self.name}"
        pods = self.objects.list(KINDS["Pod"], Pod, fields=here, stale=stale).items
        return [pod for pod in pods if not pod.has_ended]

    def is_kubelet_ready(self) -> bool:
        """Whether the Node exists and is Ready, or has no such condition yet.

        A kubelet that is down leaves the sandbox of a force-deleted pod running.
        """
        node = self.objects.get(KINDS["Node"], Node, self.name)
        ready = node and node.condition("Ready")
        return node is not None and (ready is None or ready.status == "True")
