"""Says why some of a workload's pods would not start."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstall.analysis.catalog import risks
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY, POSSIBLE
from unstall.analysis.fit.eligibility import eligible_nodes
from unstall.analysis.fit.requests import APART, PODS, PORT
from unstall.causes.rules import dra, ip_exhaustion, remedy_taints
from unstall.checks.capacity import autoscalers
from unstall.checks.capacity.density import tags_of
from unstall.checks.capacity.nodes import SimulatedNode, commonest, is_batch, was_unschedulable
from unstall.checks.capacity.placement import SAMPLE, Placement
from unstall.checks.demands import demands_of
from unstall.checks.results import Prediction, Unjudged
from unstall.model.node import Node, Taint
from unstall.model.phrasing import join_names, pluralize
from unstall.model.pod import Pod
from unstall.model.remedies import ADDRESSES
from unstall.model.workload import Workload
from unstall.systems import nodegroups, resources, rollouts, selectors, taints
from unstall.systems.aws import eks
from unstall.systems.taints import TaintCategory

PLACING = "the placing"

_UNWELL = (TaintCategory.NOT_READY, TaintCategory.NO_NETWORK)
_HOLDS = {ip_exhaustion.EXHAUSTED: "run-out", dra.IDLE_DEADLOCK: "deadlocked"}
_TaintedNodes = Sequence[tuple[Node, Sequence[Taint]]]  # with the taints that bar a pod


class ShortfallExplainer:
    """Turns placements that fall short into predictions."""

    def __init__(self, cluster: ClusterView) -> None:
        self._cluster, self._autoscaler = cluster, autoscalers.detect(cluster)
        self._complete = cluster.lists("Node") and cluster.lists("Pod")
        # These clouds run the autoscaler out of sight.
        self._managed = any(nodegroups.on_gke(n) or nodegroups.on_aks(n) for n in cluster.nodes)
        self._installs_daemons = any(
            d.planned and d.is_daemon and (d.replaces or not d.existing)
            for d in demands_of(cluster)
        )
        self._new_types = autoscalers.NewNodeTypes(cluster, self._autoscaler)
        self._barriers: dict[object, tuple[str, str]] = {}

    def explain(self, placement: Placement) -> Iterator[Prediction | Unjudged]:
        """Yield why the pods would get no address or no node, and what is unknown about that."""
        if placement.hosts and placement.hung:
            yield self._predict_no_address(placement)
        if placement.hosts and not placement.unplaced:
            return
        scales = self._scales(placement)
        doubt = self._new_types.unknown_because if scales is None else ""
        if not placement.hosts:
            found = self._predict_no_node(placement, scales=scales is not False)
        else:
            found = self._predict_unplaced(placement, scales=scales is not False)
            if found.risk.id == "no-device" and self._installs_daemons and not scales:
                found = replace(found, active=False)
                doubt = "a planned DaemonSet may add its devices; check again once that runs"
        yield found
        if doubt and not found.active:  # a note alone would pass pods that may never start
            yield Unjudged(PLACING, placement.demand.owner, doubt)

    def _predict_no_address(self, placement: Placement) -> Prediction:
        host, hung = placement.hung.most_common(1)[0][0], placement.hung.total()
        supply = host.supply
        doubt = "" if host.exhausted else supply.doubt
        on_host = host.load.pods - host.load.addresses
        evidence = [
            supply.arithmetic,
            f"{host.node.name} accepts {host.max_pods:,} pods, and "
            f"{host.load.addresses + placement.cannot_surge:,} on it would need an address.",
            *_surge(placement),
        ]
        if host.exhausted:
            evidence[:2] = [f"{host.node.name} has {ADDRESSES}=False, and no taint stops the pods."]
        if placement.avoidable:
            evidence.append("This assumes an even spread; other nodes have addresses left.")
        if doubt:
            evidence.append(f"The addresses are assumed: {doubt}.")
        return Prediction(
            risk=risks("addresses")["run-out" if host.exhausted else "beyond-addresses"],
            confidence=POSSIBLE if placement.avoidable or doubt else LIKELY,
            subject=placement.demand.owner,
            pods=hung,
            summary=f"{hung:,} of {pluralize(placement.asked, 'new pod')} would get a node but no "
            "address, and hang in ContainerCreating. The scheduler counts no addresses.",
            evidence=tuple(evidence),
            nodes=tuple(each.node.name for each in placement.hung),
            facts={"max_pods": str((supply.count or 0) + on_host), "node": host.node.name},
            tags=tags_of(supply.pool),
        )

    def _predict_unplaced(self, placement: Placement, *, scales: bool) -> Prediction:
        limit, demand = commonest(placement.refusals), placement.demand
        sample = placement.hosts[:SAMPLE]
        host = next(
            (each for each in sample if each.fits(placement.requests) == (0, limit)), sample[0]
        )
        risk = risk_of(limit, offered=any(each.offer(limit) for each in placement.hosts))
        fresh = placement.per_new_node
        workload = self._cluster.get(Workload, demand.owner) if is_batch(demand) else None
        gang = bool(workload and rollouts.is_gang(workload))
        queues = (is_batch(demand) and not gang) and bool(
            placement.placed or any(each.fits_after_jobs(placement.requests) for each in sample)
        )
        # New nodes are routine, unless AWS's pod limit calls for them or pods wait already.
        routine = scales and not ((limit == PODS and host.supply.pool) or was_unschedulable(demand))
        outcome = "wait for new nodes" if scales else "stay Pending"
        outcome = "wait until earlier ones end" if queues else outcome
        unready = placement.eligible - len(placement.hosts)
        evidence = [
            f"{pluralize(placement.asked, 'pod')} to place on "
            f"{pluralize(len(placement.hosts), 'eligible node')}"
            + (f", without {unready:,} that are not ready." if unready else "."),
            *_surge(placement),
            *_arithmetic(placement, host, limit),
        ]
        if len(placement.refusals) > 1:
            tally = (f"{name} on {count:,}" for name, count in placement.refusals.most_common())
            evidence.append(f"The limit is {join_names(tally)}.")
        if not demand.is_daemon:
            evidence += self._describe_new_nodes(placement, scales=scales)
        more = placement.more_nodes
        sure = not (limit.startswith(PORT) and not placement.placed) and risk != "no-device"
        if self._managed and fresh and not (scales or demand.is_daemon):
            sure = False
            evidence.append("If the node pool autoscales, which does not show, it would add them.")
        return Prediction(
            risk=risks("addresses")[risk],
            confidence=LIKELY if sure else POSSIBLE,
            active=not (queues or routine),
            subject=demand.owner,
            pods=placement.unplaced,
            summary=f"{placement.placed:,} of {pluralize(placement.asked, 'new pod')} would fit. "
            f"The rest would {outcome}, {_reason(limit)}."
            + " Its pods must run together, so those that start would wait too."
            * (gang and bool(placement.placed)),
            evidence=(*evidence, *self._assumption()),
            facts={"nodes": pluralize(more, "node") if more else "", "resource": limit},
            tags=(
                *tags_of(host.supply.pool),
                *["daemon"] * demand.is_daemon,
                *["gang"] * gang,
                *["surge"] * placement.cannot_surge,
                *["autoscaled"] * scales,
            ),
        )

    def _scales(self, placement: Placement) -> bool | None:
        """Return whether an autoscaler can add nodes that would hold the pods.

        None if that is unknown.
        """
        pod = placement.pod
        if placement.demand.is_daemon or pod.spec.node_name:
            return False
        if placement.per_new_node:
            return autoscalers.serves(self._autoscaler, pod, eligible_nodes(self._cluster, pod))
        # Larger nodes are unlikely among the groups that cluster-autoscaler keeps at zero.
        too_large = placement.hosts and not any(map(resources.is_extended, placement.refusals))
        if too_large and self._autoscaler == autoscalers.CLUSTER_AUTOSCALER:
            return False
        return self._new_types.can_add(pod, placement.requests)

    def _describe_new_nodes(self, placement: Placement, *, scales: bool) -> Iterator[str]:
        if fresh := placement.per_new_node:
            more = pluralize(placement.more_nodes, "more node")
            yield f"A new node would hold {fresh:,} beside its DaemonSets, so it takes {more}."
        else:
            yield "An empty node of these kinds would hold none either."
        if scales:
            nodes = "nodes" if fresh else "another kind"
            yield f"{self._autoscaler} may add {nodes}, within limits that are not read."

    def _predict_no_node(self, placement: Placement, *, scales: bool) -> Prediction:
        risk, barrier = self._barrier(placement)
        evidence = [barrier]
        if scales:
            evidence.append(f"{self._autoscaler} may add such a node, as from a group at zero.")
        elif self._autoscaler == autoscalers.KARPENTER:
            evidence.append("No NodePool in the evidence would launch a node for it.")
        elif self._managed:
            evidence.append("A node pool that is scaled to zero would not show here.")
        sure = self._complete and not (self._autoscaler or self._managed)
        return Prediction(
            risk=risks("addresses")[risk],
            confidence=LIKELY if sure else POSSIBLE,
            active=not scales or was_unschedulable(placement.demand),
            subject=placement.demand.owner,
            pods=placement.asked,
            summary=f"No present node would take its {pluralize(placement.asked, 'new pod')}.",
            evidence=(*evidence, *self._assumption()),
        )

    def _barrier(self, placement: Placement) -> tuple[str, str]:
        pod = placement.pod
        if placement.eligible:
            return "not-ready", f"Not ready: {pluralize(placement.eligible, 'eligible node')}."
        if pod.spec.node_name:
            return "no-match", f"It names the node {pod.spec.node_name}, which is absent."
        key = repr((pod.spec.node_selector, pod.spec.affinity.node_affinity, pod.spec.tolerations))
        if key not in self._barriers:
            matching = (node for node in self._cluster.nodes if selectors.selects(pod, node))
            closed = [(node, selectors.untolerated(pod, node)) for node in matching]
            self._barriers[key] = self._remedy_barrier(closed) or self._filter_barrier(pod, closed)
        return self._barriers[key]

    def _filter_barrier(self, pod: Pod, closed: _TaintedNodes) -> tuple[str, str]:
        """Return the risk and its evidence for the taints, or else for the pod's selector."""
        if closed:
            keys = [taint.key for _, barring in closed for taint in barring]
            unwell = all(taints.category_of(each) in _UNWELL for each in set(keys))
            nodes = pluralize(len(closed), "matching node")
            evidence = f"It does not tolerate {join_names(keys)}, on {nodes}."
            return "not-ready" if unwell else "tainted", evidence
        rule = join_names(f"{name}={value}" for name, value in pod.spec.node_selector.items())
        if pod.spec.affinity.node_affinity.required:
            rule = f"{rule} and its node affinity".removeprefix(" and ")
        return "no-match", f"Of {pluralize(len(self._cluster.nodes), 'node')}, none matches {rule}."

    def _remedy_barrier(self, closed: _TaintedNodes) -> tuple[str, str] | None:
        """Return the risk and its evidence, if a remedy's taint keeps the pod off the nodes.

        A remedy's taint is no reason to add a toleration.
        """
        diagnosis = remedy_taints.diagnose_nodes(self._cluster, closed)
        if diagnosis is None:
            return None
        risk = (
            _HOLDS.get(diagnosis.cause, "left-tainted")
            if remedy_taints.HELD in diagnosis.tags
            else "not-ready"
        )
        return risk, " ".join(f"{line.rstrip('.')}." for line in diagnosis.evidence)

    def _assumption(self) -> tuple[str, ...]:
        unsure = join_names(
            kind.lower() for kind in ("Node", "Pod") if not self._cluster.lists(kind)
        )
        return (f"This assumes that the evidence shows every {unsure}.",) if unsure else ()


def risk_of(limit: str, *, offered: bool = True) -> str:
    """Return the id of the risk of reaching a limit.

    `offered` is whether any node has the resource.
    """
    if limit.startswith(PORT):
        return "host-port"
    if limit == eks.WINDOWS_ADDRESS:
        return "windows-addresses"
    if resources.is_extended(limit):
        return "devices" if offered else "no-device"
    return {PODS: "max-pods", APART: "one-per-node"}.get(limit, "resources")


def _reason(limit: str) -> str:
    if limit.startswith(PORT):
        return f"because {limit} is taken"
    reasons = {
        PODS: "because the nodes reach their limit on pods",
        APART: "because its anti-affinity allows one pod a node",
    }
    return reasons.get(limit, f"for lack of {limit.replace(resources.CPU, 'CPU')}")


def _surge(placement: Placement) -> Iterator[str]:
    if placement.cannot_surge:
        yield "The update may stop no old pod first, so a new one must start beside them."


def _arithmetic(placement: Placement, host: SimulatedNode, limit: str) -> Iterator[str]:
    name, taken = host.node.name, host.load.taken.get(limit, 0)
    if limit == PODS:
        if host.supply.pool:
            yield host.supply.arithmetic
        yield (
            f"{name} would run {taken:,} of its {host.max_pods:,} pods, "
            f"{host.daemons.pods:,} of them for DaemonSets."
        )
        idle = [
            resources.describe(each, left)
            for each in (resources.CPU, resources.MEMORY)
            if (left := host.offers.get(each, 0) - host.load.taken.get(each, 0)) > 0
        ]
        if idle:
            yield f"That leaves {join_names(idle)} unrequested on it."
    elif limit in placement.requests.needs and not limit.startswith(PORT):
        left = max(host.offer(limit) - taken, 0)
        yield (
            f"A pod requests {resources.describe(limit, placement.requests.needs[limit])}; {name} "
            f"would have {resources.format_amount(limit, left) if left else 'none'} left of "
            f"{resources.describe(limit, host.offer(limit))}."
        )
