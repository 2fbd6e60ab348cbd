"""The chart's DaemonSets of agents, and what their annotations say that they do."""

from unstall.kube.typed_client import TypedClient
from unstall.manager.nodes import LiveNode
from unstall.model.kinds import KINDS
from unstall.model.meta import ObjectMeta, Record, Timestamp
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.model.remedies import GROUP
from unstall.systems import selectors

KIND = KINDS["DaemonSet"]
NAMES = ("unstall-agent", "unstall-agent-gate", "unstall-agent-cpu", "unstall-agent-dra")

# The chart writes the first two, and the operator the third.
RUNNING = f"{GROUP}/remedies"
LIFTS = f"{GROUP}/lifts"
UNTAINTED = f"{GROUP}/new-nodes-register-untainted"


class _Metadata(Record):
    name: str = ""
    generation: int = 0
    annotations: dict[str, str] = {}
    deletion_timestamp: Timestamp | None = None


class _Spec(Record):
    template: Pod = Pod()


class ChartWorkload(Record):
    metadata: _Metadata = _Metadata()
    spec: _Spec = _Spec()

    @property
    def remedies(self) -> set[str]:
        """Those that act. A dry run does not count."""
        return set(filter(None, self.metadata.annotations.get(RUNNING, "").split(",")))

    @property
    def lifts(self) -> str:
        """The key of the start-up taint that they lift, if any."""
        return self.metadata.annotations.get(LIFTS, "")

    def gates(self, node: LiveNode) -> bool:
        """Whether this node is meant to have an agent that runs `gate`."""
        if "gate" not in self.remedies or self.metadata.deletion_timestamp:
            return False
        labelled = Node(metadata=ObjectMeta(name=node.name, labels=node.metadata.labels))
        return selectors.selects(self.spec.template, labelled)


def get_daemon_sets(objects: TypedClient, namespace: str) -> list[ChartWorkload]:
    return [found for name in NAMES if (found := objects.get(KIND, ChartWorkload, name, namespace))]
