"""Whether every node that could run the networks' pods can get addresses from unstall-ipam."""

from collections import defaultdict
from collections.abc import Iterator

from unstall.ipam.agent.node_context import is_out_of_service
from unstall.ipam.migration import presence
from unstall.ipam.migration.definitions import OURS, WHEREABOUTS
from unstall.ipam.migration.outcome import Obstacle
from unstall.ipam.migration.state import MigrationState
from unstall.model.ipam import AddressHolder
from unstall.model.node import Node
from unstall.model.phrasing import listed, span_of
from unstall.systems import cni, selectors

MAX_NODES = 20

_LEAVE_OUT = "Or leave out nodes that never run these pods with --nodes."
_SET_FOLDER = (
    "If the runtime's plugins are elsewhere, name that folder in the chart's host.cniBinDir, or "
    "install ours there and give the agent --ipam-cni-bin-dir."
)
_NO_AGENT = Obstacle("no-agent", "No agent is registered", f"Run the agent there. {_LEAVE_OUT}")
_UNREPORTED = Obstacle(
    "no-plugin",
    "The agent has not reported where the CNI plugins lie",
    f"Upgrade it to this release, and wait until it is ready. {_LEAVE_OUT}",
)
_SILENT = Obstacle(
    "no-agent",
    f"The agent has not been ready for {span_of(presence.SILENCE.total_seconds())}",
    f"Start it, or see its log. {_LEAVE_OUT}",
)


def agent_obstacles(state: MigrationState, node_selector: str) -> Iterator[Obstacle]:
    """One for each fault, with the nodes that have it. One good agent is enough for a node."""
    holders: dict[str, list[AddressHolder]] = defaultdict(list)
    for holder in state.holders:
        holders[holder.spec.node].append(holder)
    is_switching = any(WHEREABOUTS in each.plugins for each in state.chosen)
    nodes: dict[Obstacle, list[str]] = defaultdict(list)
    for node in _candidate_nodes(state, node_selector):
        faults = [
            _agent_obstacle(state.reports, node, holder, is_switching=is_switching)
            for holder in holders[node.name]
            if not holder.spec.release and holder.spec.node_uid in ("", node.metadata.uid)
        ] or [_NO_AGENT]
        if faults[0] and all(faults):
            nodes[faults[0]].append(node.name)
    for fault, names in nodes.items():
        yield Obstacle(fault.cause, f"{fault.detail} on {listed(names, MAX_NODES)}.", fault.fix)


def is_usable(node: Node) -> bool:
    is_windows = node.metadata.labels.get("kubernetes.io/os") == "windows"
    return not (is_windows or is_out_of_service(node))


def _candidate_nodes(state: MigrationState, node_selector: str) -> list[Node]:
    """The nodes that run the networks' pods, or could."""
    chosen, wanted = {each.name for each in state.chosen}, selectors.parse(node_selector)
    users = {pod for _, pod in state.pool_entries + state.pod_addresses}
    running = {
        pod.spec.node_name
        for name, pod in state.pods.items()
        if name in users or any(f"{r.namespace}/{r.name}" in chosen for r in cni.networks_of(pod))
    }
    return [
        node
        for node in state.nodes
        if node.name in running
        or (is_usable(node) and selectors.matches(wanted, node.metadata.labels))
    ]


def _agent_obstacle(
    reports: presence.AgentReports, node: Node, holder: AddressHolder, *, is_switching: bool
) -> Obstacle | None:
    """What is wrong with one agent. Its `detail` lacks the nodes' names."""
    report = reports.by_holder.get(holder.name)
    if report is None:
        return _UNREPORTED if is_switching else None
    if reports.is_stale(report) and node.is_ready:  # no pod starts on any other
        return _SILENT
    if not is_switching:
        return None
    if report.plugins is None:
        fix = f"Mount it in the agent's pod at {presence.HOST}{report.folder}. {_SET_FOLDER}"
        return Obstacle("no-plugin", f"The agent cannot read {report.folder}", fix)
    if lacking := [each for each in (OURS, WHEREABOUTS) if each not in report.plugins]:
        fix = f"{OURS} must lie beside {WHEREABOUTS}. {_SET_FOLDER} {_LEAVE_OUT}"
        return Obstacle("no-plugin", f"{report.folder} lacks {listed(lacking)}", fix)
    return None
