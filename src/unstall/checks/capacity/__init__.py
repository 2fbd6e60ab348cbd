"""The `addresses` check: which limit a node reaches first, and whether the pods fit.

- `supply` counts each node's pod addresses, and `devices` its DRA devices.
- `nodes` builds the simulated nodes, and `placement` puts the new pods on them, with `preemption`.
- `shortfalls` explains the pods that do not fit, and `autoscalers` what new nodes would change.
- `groups` then judges each node group, and `ranges` the subnets that the nodes share.
- `sizing` and `node_pools` judge nodes that do not exist yet, at the limit that `pod_limits` finds.
  `sizing_estimate` works out how the pods would fill one.
- `density` does the arithmetic of pods per node, for `groups` and `sizing`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit.requests import PODS, RequestsCache, bypasses_scheduler, unmodelled_rules
from unstall.checks.capacity import autoscalers, devices, groups, node_pools, ranges, sizing
from unstall.checks.capacity.nodes import (
    SimulatedNode,
    commonest,
    is_batch,
    live_pods,
    simulated_nodes,
)
from unstall.checks.capacity.placement import OTHER_SCHEDULER, PREEMPTS, Placement, Simulator
from unstall.checks.capacity.shortfalls import PLACING, ShortfallExplainer
from unstall.checks.capacity.supply import AddressSupplies
from unstall.checks.demands import Demand, demands_of
from unstall.checks.results import CheckResult, Unjudged
from unstall.model.forecast import Fit, Passed
from unstall.model.meta import Origin
from unstall.model.phrasing import join_names, pluralize
from unstall.model.pod import Pod
from unstall.model.snapshot import Unread
from unstall.systems import nodegroups, resources
from unstall.systems.aws import eks

_ROOM = "room for pods"
_NONE_WAITS = "no pod is waiting for a node"
_NONE_TO_PLACE = Passed("addresses", "No pod is waiting for a node.")
_NEEDS_NODES = "add --live, a dump of the nodes and pods, or --instance-type"


def check(cluster: ClusterView) -> Iterator[CheckResult]:
    """Yield every result of the `addresses` check."""
    windows = any(eks.WINDOWS_ADDRESS in node.status.allocatable for node in cluster.nodes)
    pod_requests, supplies, asked = (
        RequestsCache(eks_windows=windows),
        AddressSupplies(cluster),
        cluster.plan.sizing,
    )
    sizes = bool(asked and asked.instance_type)
    if asked and sizes:
        yield from sizing.judge(cluster, asked, supplies.types, pod_requests)
    yield from autoscalers.judge_start_up_taints(cluster)
    hosts = simulated_nodes(cluster, supplies, pod_requests)
    wanted = {name for demand in demands_of(cluster) for name in pod_requests.of(demand.pod).needs}
    devices.add_offers(cluster, hosts, sorted(filter(resources.is_extended, wanted)))
    machines = sum(not nodegroups.is_serverless(node) for node in cluster.nodes)
    if machines > len(hosts):
        what = f"pod limits of {pluralize(machines - len(hosts), 'node')}"
        harmless = "no pod is counted on finding room there"
        yield Unread(what, "the evidence lacks status.allocatable", harmless_because=harmless)
    if not hosts:
        if cluster.nodes and not machines:
            yield from _judge_serverless(cluster)
            return
        for demand in demands_of(cluster):
            if demand.planned and bypasses_scheduler(demand.pod):
                yield Unjudged(PLACING, demand.owner, OTHER_SCHEDULER)
        if demands_of(cluster) and not sizes:
            planned = [each for each in demands_of(cluster) if each.planned]
            yield from node_pools.judge(cluster, planned, supplies.types, pod_requests)
            yield _no_nodes_gap(cluster)
        return
    placements: list[Placement] = []
    if _lacks_nodes(cluster):
        yield Unread(
            _ROOM,
            "pods run on nodes that are not in the evidence; add all nodes",
            harmless_because="" if _needs_room(cluster) else _NONE_WAITS,
        )
        if not _needs_room(cluster):
            yield _NONE_TO_PLACE
    else:
        placements = list(Simulator(cluster, hosts, pod_requests).place_all())
        yield from _judge_placements(cluster, placements)
    judged = [each for each in placements if each.judged]
    if not sizes:
        unplaced = [replace(each.demand, wanted=each.unplaced) for each in judged if each.unplaced]
        yield from node_pools.judge(cluster, unplaced, supplies.types, pod_requests)
    hung = {host for each in judged for host in each.hung}
    yield from groups.judge(hosts.values(), supplies.types, full=_full_nodes(judged), hung=hung)
    more = (each.more_nodes for each in judged if not is_batch(each.demand))
    yield from ranges.judge(cluster, hosts.values(), max(more, default=0))


def _judge_serverless(cluster: ClusterView) -> Iterator[CheckResult]:
    yield Passed("addresses", "Every node is serverless, so none has a pod limit to reach.")
    harmless = "a serverless provider starts a node for each pod"
    for demand in demands_of(cluster):
        if demand.planned:
            yield Unjudged(PLACING, demand.owner, "the provider decides", harmless)


def _no_nodes_gap(cluster: ClusterView) -> Unread:
    why = "no node shows its limits"
    if not _needs_room(cluster):
        harmless = _NONE_WAITS
    elif cluster.snapshot.live or any(map(_waits, demands_of(cluster))):
        harmless = ""
    else:
        harmless = "no cluster's room was given, so the verdict is on the workloads alone"
    return Unread(_ROOM, why if cluster.snapshot.live else f"{why}; {_NEEDS_NODES}", harmless)


def _needs_room(cluster: ClusterView) -> bool:
    return any((each.planned and each.starting) or _waits(each) for each in demands_of(cluster))


def _waits(demand: Demand) -> bool:
    """Return whether one of its pods exists and has no node."""
    return any(
        pod.origin is Origin.OBJECT and pod.status.phase == "Pending" and not pod.spec.node_name
        for pod in live_pods(demand)
    )


def _lacks_nodes(cluster: ClusterView) -> bool:
    if cluster.lists("Node"):
        return False
    names = {"", *(node.name for node in cluster.nodes)}
    return any(pod.spec.node_name not in names for d in demands_of(cluster) for pod in d.existing)


def _judge_placements(
    cluster: ClusterView, placements: Sequence[Placement]
) -> Iterator[CheckResult]:
    explainer = ShortfallExplainer(cluster)
    sound: list[Placement] = []
    for each in placements:
        demand = each.demand
        if not each.judged and each.short:
            harmless = "its priority entitles it to that room" * (each.obstacle == PREEMPTS)
            yield Unjudged(PLACING, demand.owner, each.obstacle, harmless)
            continue
        if each.uncounted and not each.short:
            yield Unjudged(PLACING, demand.owner, each.uncounted)
            continue
        wanted = max(demand.wanted, each.asked)
        yield Fit(owner=demand.owner, wanted=wanted, fit=wanted - each.short)
        if each.short:
            yield from explainer.explain(each)
        elif rules := unmodelled_rules(each.pod):
            why = f"there is room, but {join_names(rules, 4)} may narrow the choice of nodes"
            harmless = "only room on the nodes is predicted, and there is enough"
            yield Unjudged(PLACING, demand.owner, why, harmless)
        else:
            sound.append(each)
    if cluster.snapshot.live and not cluster.lists("Pod"):
        yield Unread(_ROOM, "pods that could not be read may take it")
    elif not (cluster.lists("Pod") or cluster.snapshot.every(Pod)):
        yield Unread(
            _ROOM,
            "the nodes are taken to be empty; add the pods of all namespaces",
            harmless_because="no running pod was given, so the verdict is for empty nodes",
        )
        if sound:
            pods = pluralize(sum(each.asked for each in sound), "new pod")
            yield Passed("addresses", f"The nodes, if empty, have room for {pods}.")
    elif sound:
        pods = pluralize(sum(each.asked for each in sound), "new pod")
        if len(sound) < len(placements):
            pods += f" of {join_names(each.demand.owner.name for each in sound)}"
        shown = "" if cluster.lists("Pod") else ", beside those in the evidence"
        yield Passed("addresses", f"The nodes have room for {pods}{shown}.")
    elif not placements:
        yield _NONE_TO_PLACE


def _full_nodes(placements: Sequence[Placement]) -> set[SimulatedNode]:
    """Return the nodes whose pod count holds up a workload."""
    lists: Mapping[int, Sequence[SimulatedNode]] = {
        id(each.hosts): each.hosts
        for each in placements
        if each.refusals and commonest(each.refusals) == PODS
    }
    return {host for hosts in lists.values() for host in hosts}
