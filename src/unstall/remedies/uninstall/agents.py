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


class ChartMeta(Record):
    """The metadata of an object of the chart."""

    name: str = ""
    generation: int = 0
    annotations: dict[str, str] = {}
    deletion_timestamp: Timestamp | None = None


class _ChartWorkloadSpec(Record):
    template: Pod = Pod()


class ChartWorkload(Record):
    """One of the chart's DaemonSets, or its controller's Deployment."""

    metadata: ChartMeta = ChartMeta()
    spec: _ChartWorkloadSpec = _ChartWorkloadSpec()

    @property
    def remedies(self) -> set[str]:
        """The remedies that it runs. A dry run does not count."""
        return set(filter(None, self.metadata.annotations.get(RUNNING, "").split(",")))

    @property
    def lifts(self) -> str:
        """The key of the start-up taint that its agents lift, if any."""
        return self.metadata.annotations.get(LIFTS, "")

    def runs_gate_on(self, node: LiveNode) -> bool:
        """Whether this node is meant to have an agent that runs `gate`."""
        if "gate" not in self.remedies or self.metadata.deletion_timestamp:
            return False
        labelled = Node(metadata=ObjectMeta(name=node.name, labels=node.metadata.labels))
        return selectors.selects(self.spec.template, labelled)


def get_daemon_sets(objects: TypedClient, namespace: str) -> list[ChartWorkload]:
    """Return those of the chart's DaemonSets that exist."""
    return [found for name in NAMES if (found := objects.get(KIND, ChartWorkload, name, namespace))]
