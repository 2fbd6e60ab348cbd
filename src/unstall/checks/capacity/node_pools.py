"""Checks that the nodes which Karpenter would add for some pods have addresses for them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import POSSIBLE
from unstall.analysis.fit.requests import EKS_AGENTS, RequestsCache
from unstall.checks.capacity import pod_limits, sizing, supply
from unstall.checks.capacity.pod_limits import PodLimit
from unstall.checks.demands import Demand, demands_of
from unstall.checks.results import CheckResult
from unstall.model.meta import Ref
from unstall.model.plan import InstanceType
from unstall.model.provisioning import NodePool
from unstall.model.snapshot import Unread
from unstall.systems import cni, karpenter, selectors
from unstall.systems.aws import eks


def judge(
    cluster: ClusterView,
    unplaced: Sequence[Demand],
    types: Mapping[str, InstanceType],
    pod_requests: RequestsCache,
) -> Iterator[CheckResult]:
    """Yield a result for each NodePool whose stated pod limit outruns its addresses.

    `unplaced` are the pods that need new nodes.
    """
    if not (unplaced and cluster.every(NodePool)) or _has_other_cni(cluster):
        return
    agent = supply.aws_agent(cluster)
    for pool in cluster.every(NodePool):
        wanted = [d for d in unplaced if not d.is_daemon and karpenter.can_launch_for(pool, d.pod)]
        choices = _choices(cluster, pool, wanted, types) if wanted else []
        if not choices:
            continue
        type_, limit = _smallest_that_holds(choices, wanted, pod_requests)
        stall = sizing.predict_address_shortage(cluster, type_, limit, wanted, pod_requests)
        if stall is None:
            continue
        if agent and supply.aws_mode(cluster, agent):
            why = f"{type_.name} is the best fit among the types that the NodePool allows."
            yield replace(
                stall,
                confidence=stall.confidence if len(choices) == 1 else POSSIBLE,
                subject=Ref("NodeGroup", "", pool.name),
                evidence=(why, *stall.evidence),
                location=cluster.plan.locations.get(pool.ref),
            )
        else:
            yield Unread(
                f"addresses on the nodes of nodepool/{pool.name}",
                f"at {limit.pods:,} max pods, a {type_.name} would take more of these pods than "
                "the VPC CNI's default mode serves; add the aws-node DaemonSet, or --live",
            )


def _has_other_cni(cluster: ClusterView) -> bool:
    if agent := supply.aws_agent(cluster):
        return supply.is_parked(cluster, agent)
    names = (each.owner.name for each in demands_of(cluster) if each.is_daemon)
    return cluster.lists("DaemonSet") or any(map(cni.allocates_itself, names))


def _choices(
    cluster: ClusterView,
    pool: NodePool,
    wanted: Sequence[Demand],
    types: Mapping[str, InstanceType],
) -> list[tuple[InstanceType, PodLimit]]:
    """Return the types that it may launch, the smallest first. Empty if it states no pod limit."""
    stated = [
        (t, limit) for t in types.values() if (limit := pod_limits.pool_limit(cluster, pool, t))
    ]
    allowed = [
        (type_, limit)
        for type_, limit in stated
        if type_.vcpus
        and karpenter.allows_labels(pool, labels := eks.labels_of(type_))
        and any(selectors.may_select(each.pod, labels) for each in wanted)
    ]
    return sorted(allowed, key=lambda each: _size(each[0]))


def _size(type_: InstanceType) -> tuple[int, ...]:
    """Return a sort key that stands in for the price, by which Karpenter chooses."""
    return type_.vcpus or 0, type_.memory_mib or 0, type_.enis * type_.addresses_per_eni


def _smallest_that_holds(
    choices: Sequence[tuple[InstanceType, PodLimit]],
    wanted: Sequence[Demand],
    pod_requests: RequestsCache,
) -> tuple[InstanceType, PodLimit]:
    """Return the smallest type that holds all the pods, as Karpenter would, or else the largest."""
    needs: Counter[str] = Counter()
    for agent in EKS_AGENTS.values():
        needs.update(agent.needs)
    for demand in wanted:
        needs.update({k: v * demand.wanted for k, v in pod_requests.of(demand.pod).needs.items()})
    for type_, limit in choices:
        if all(
            needs[name] <= amount
            for name, amount in eks.allocatable_with_devices(type_, limit.pods).items()
        ):
            return type_, limit
    return choices[-1]
