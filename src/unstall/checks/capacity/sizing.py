"""Judges and explains how many nodes of an EC2 type some pods need, for --instance-type."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from unstall.analysis.catalog import risks
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY, POSSIBLE
from unstall.analysis.fit.requests import (
    ADDRESSES,
    PODS,
    RequestsCache,
)
from unstall.checks.capacity import pod_limits, supply
from unstall.checks.capacity.density import BY_COUNT, Density, count_step, tags_of
from unstall.checks.capacity.pod_limits import HOW_TO_STATE, PodLimit
from unstall.checks.capacity.ranges import NEEDS_SUBNETS, NOT_ASKED
from unstall.checks.capacity.shortfalls import risk_of
from unstall.checks.capacity.sizing_estimate import SizingEstimate, worst_estimate
from unstall.checks.demands import Demand, demands_of
from unstall.checks.results import CheckResult, Prediction, Unjudged
from unstall.model.errors import UsageError
from unstall.model.forecast import Passed
from unstall.model.meta import Ref
from unstall.model.phrasing import join_names, pluralize
from unstall.model.plan import InstanceType, Sizing
from unstall.model.snapshot import Unread
from unstall.systems import resources, selectors
from unstall.systems.aws import eks, instances
from unstall.systems.aws.vpc_cni import HOST_PODS, EniCapacity, default_max_pods
from unstall.systems.resources import CPU, MEMORY

_NOTES = {
    PODS: "A node reaches its limit on pods while it has CPU and memory to spare.",
    ADDRESSES: "A node accepts more pods than it has addresses for, and the rest would hang.",
}


def judge(
    cluster: ClusterView,
    sizing: Sizing,
    types: Mapping[str, InstanceType],
    pod_requests: RequestsCache,
) -> Iterator[CheckResult]:
    """Yield the nodes that the pods need, the limit that decides it, and their subnet use."""
    type_ = instances.lookup(sizing.instance_type, types)
    agent = supply.aws_agent(cluster)
    if agent and supply.aws_mode(cluster, agent) is None:
        yield Unread("aws-node's settings", "they are not written out, so the defaults are assumed")
    if sizing.prefix_delegation and not type_.nitro:
        raise UsageError(f"{type_.name} is no Nitro type, so it cannot take prefixes")
    wanted = _wanted(cluster, sizing)
    stated: Sequence[PodLimit | Unread] = (
        [PodLimit(sizing.max_pods, "--max-pods")]
        if sizing.max_pods
        else pod_limits.stated_limits(cluster, type_)
    )
    gaps = [each for each in stated if isinstance(each, Unread)]
    limits = [each for each in stated if isinstance(each, PodLimit)]
    worst = worst_estimate(cluster, sizing, type_, wanted, limits, pod_requests)
    density = worst.density
    nodes = sizing.nodes or density.nodes or 0
    yield density.to_node_group(type_.name, nodes, type_.name, density.changes(types))
    doubts = [*gaps, *_uncounted(wanted, worst, pod_requests), *_rests_on_assumption(worst)]
    too_large = list(_predict_too_large(wanted, density, type_, pod_requests))
    yield from (*doubts, *too_large)
    if density.per_node or not too_large:
        # A count of nodes is no answer while some pod fits none of them, or may not.
        results = _judge_estimate(worst)
        yield from (r for r in results if not ((too_large or doubts) and isinstance(r, Passed)))
    if nodes and density.per_node and density.addresses is not None:
        yield from _subnet_use(cluster, density, worst.pool, nodes)


def predict_address_shortage(
    cluster: ClusterView,
    type_: InstanceType,
    limit: PodLimit,
    wanted: list[Demand],
    pod_requests: RequestsCache,
) -> Prediction | None:
    """Predict a stall if new nodes with this pod limit would take more pods than get addresses."""
    estimate = worst_estimate(
        cluster, Sizing(instance_type=type_.name), type_, wanted, [limit], pod_requests
    )
    results = _judge_estimate(estimate) if estimate.hung and not estimate.short else ()
    return next((each for each in results if isinstance(each, Prediction)), None)


def _rests_on_assumption(estimate: SizingEstimate) -> Iterator[Unread]:
    """Yield a gap if --nodes would be too few under another limit that such nodes often have."""
    sizing, pool, limit = estimate.sizing, estimate.pool, estimate.limit
    if limit.source or sizing.prefix_delegation or not sizing.nodes or estimate.short:
        return
    lowest = min(default_max_pods(pool.type), pool.advised_cap, limit.pods)
    if replace(estimate, density=estimate.density.with_pool(pool, lowest)).short:
        yield Unread(
            f"the pod limit of {pool.type.name}",
            f"{pluralize(sizing.nodes, 'node')} would do at {limit.pods:,} max pods, but not at "
            f"{lowest:,}, which such nodes often have; {HOW_TO_STATE}",
        )


def _uncounted(
    wanted: Sequence[Demand], estimate: SizingEstimate, pod_requests: RequestsCache
) -> Iterator[Unread | Unjudged]:
    """Yield a gap for what the pods request or select, and the type is not known to have."""
    density, type_ = estimate.density, estimate.pool.type.name
    labels = eks.labels_of(estimate.pool.type)
    if unknown := [n for n in (CPU, MEMORY) if density.request(n) and n not in density.offers]:
        yield Unread(f"{join_names(unknown)} of {type_}", instances.HOW_TO_EXTEND)
    for demand in (each for each in wanted if each.wanted):
        for name in pod_requests.of(demand.pod).needs:
            if resources.is_absent_unless_listed(name) and name not in density.offers:
                why = f"how much {name} a {type_} has is unknown; add such a Node with -f"
                yield Unjudged("the sizing", demand.owner, why)
        if demand.planned and not selectors.may_select(demand.pod, labels):
            why = f"its node selector or affinity rules out a {type_}; size it on its own"
            yield Unjudged("the sizing", demand.owner, why)
        if demand.pod.spec.resource_claims:
            why = "the devices of its ResourceClaims are not counted; size it by them yourself"
            yield Unjudged("the sizing", demand.owner, why)


def _wanted(cluster: ClusterView, sizing: Sizing) -> list[Demand]:
    """Return the planned workloads, or else those that exist. With --pods, none."""
    others = [d for d in demands_of(cluster) if not d.is_daemon and d.owner.kind != "Node"]
    return [] if sizing.pods else [each for each in others if each.planned] or others


def _judge_estimate(estimate: SizingEstimate) -> Iterator[CheckResult]:
    """Yield whether the pods fit, with the arithmetic. If they do, the answer comes first."""
    sizing, density, pool = estimate.sizing, estimate.density, estimate.pool
    name, pods, limit, needed = pool.type.name, density.pods.pods, density.limit, density.nodes
    holds = f"Each {name} holds {pluralize(density.per_node, 'pod')} beside {estimate.daemons}"
    holds += f", limited by {limit.replace(CPU, 'CPU')}.{_describe_cap(estimate)}"
    need = f"{pluralize(pods, 'pod')} need {pluralize(needed or 0, 'node')}" * (
        pods > 1 and bool(needed)
    )
    short, hung = estimate.short, estimate.hung
    if short:
        summary = f"{need}, not {sizing.nodes:,}. {holds}" if need else holds
    elif hung:
        summary = (
            f"The scheduler would put up to {estimate.scheduled:,} of the pods on a {name}, which "
            f"has addresses for {density.per_node:,}. The rest would hang in ContainerCreating, "
            "and no autoscaler adds a node for those."
        )
    else:
        yield Passed("addresses", f"{need}. {holds}" if need else holds)
        if limit != ADDRESSES and (limit != PODS or needed == 1):
            yield from (Passed("addresses", step) for step in _steps(estimate))
            return
        summary = _NOTES[limit]
    yield Prediction(
        risk=risks("addresses")["beyond-addresses" if limit == ADDRESSES else risk_of(limit)],
        confidence=POSSIBLE if hung and not (short or estimate.limit.source) else LIKELY,
        active=bool(short or hung),
        subject=Ref("InstanceType", "", name),
        pods=short or hung,
        summary=summary,
        evidence=tuple(_steps(estimate)),
        facts={
            "nodes": pluralize(needed - sizing.nodes, "node")
            if short and needed and sizing.nodes
            else "",
            "max_pods": str(pool.max_addresses + density.daemons.pods - density.daemons.addresses),
            "resource": limit,
        },
        tags=tags_of(pool),
    )


def _describe_cap(estimate: SizingEstimate) -> str:
    """Return a sentence on what AWS's advised maxPods would change, or "".

    Some provisioners apply AWS's cap to the formula, and others do not.
    """
    density, pool = estimate.density, estimate.pool
    capped = density.with_pool(pool, pool.advised_cap)
    if estimate.limit.source or capped.per_node >= density.per_node:
        return ""
    nodes = f", on {pluralize(capped.nodes, 'node')}" if capped.nodes and capped.nodes > 1 else ""
    return f" With maxPods at AWS's advised {capped.max_pods} it holds {capped.per_node}{nodes}."


def _limit_steps(estimate: SizingEstimate) -> Iterator[str]:
    """Yield where the pod limit comes from."""
    pool, (count, source) = estimate.pool, estimate.limit
    if source:
        yield f"Max pods is {count:,}, from {source}."
    elif count != pool.max_pods:
        yield (
            f"Max pods is assumed to be the type's default, {count:,}, which the CNI's mode does "
            f"not lower. If yours differs, {HOW_TO_STATE}."
        )
    elif count == pool.max_addresses + HOST_PODS:
        yield f"{pool.max_addresses:,} + {HOST_PODS} on the host's network = {count:,} max pods."
    else:
        yield f"AWS advises at most {count} pods on a node of this size."
    if not source and count == pool.max_pods != default_max_pods(pool.type):
        yield "This assumes that maxPods is set so. Nodes may not derive it from the CNI's mode."
    if estimate.density.limit == ADDRESSES and not estimate.shows_mode:
        yield (
            "The VPC CNI is taken to be in its default mode. If it is not, add the aws-node "
            "DaemonSet or --prefix-delegation."
        )


def _steps(estimate: SizingEstimate) -> Iterator[str]:
    sizing, density, pool = estimate.sizing, estimate.density, estimate.pool
    if density.addresses is not None:
        yield pool.arithmetic
    yield from _limit_steps(estimate)
    more = " --daemonsets adds more." if sizing.daemonsets is None else ""
    yield count_step(density) + more
    yield from density.resource_steps()
    if CPU in density.offers or MEMORY in density.offers:
        yield "CPU and memory are estimates, less what EKS reserves and DaemonSets request."
    if density.limit in BY_COUNT and not (density.request(CPU) or density.request(MEMORY)):
        yield "The pods are taken to request nothing; --cpu and --memory say otherwise."


def _predict_too_large(
    wanted: list[Demand], density: Density, type_: InstanceType, pod_requests: RequestsCache
) -> Iterator[Prediction]:
    """Yield a prediction for each pod that no such node can hold, which an average hides."""
    for demand in wanted:
        needs = pod_requests.of(demand.pod).needs
        for name, offered in density.offers.items():
            if demand.wanted and needs.get(name, 0) > density.spare(name):
                spare = resources.format_amount(name, density.spare(name))
                has = spare if resources.is_extended(name) else f"an estimated {spare}"
                yield Prediction(
                    risk=risks("addresses")[
                        risk_of(name) if offered or name == MEMORY else "type-lacks-device"
                    ],
                    confidence=LIKELY,
                    subject=demand.owner,
                    pods=demand.wanted,
                    summary=f"A pod requests {resources.describe(name, needs[name])}, and an empty "
                    f"{type_.name} has {has if offered else 'none'}.",
                    facts={"resource": name},
                )
                break


def _subnet_use(
    cluster: ClusterView, density: Density, pool: EniCapacity, nodes: int
) -> Iterator[CheckResult]:
    each = min(-(-density.pods.addresses // nodes), density.per_node) + density.daemons.addresses
    per_node = pool.subnet_usage(pool.addresses_held(each, density.max_pods))
    total, subnets = nodes * per_node, set(cluster.plan.subnets)
    use = (
        f"{pluralize(nodes, 'node')} × {per_node:,} = {total:,} addresses with ENIs and warm pools"
    )
    if not subnets:
        yield Unread(
            "subnet space",
            f"it takes {use}; to compare, {NEEDS_SUBNETS}",
            harmless_because=NOT_ASKED,
        )
        return
    free = sum(subnet.available for subnet in subnets)
    among = f"{free:,} free in {pluralize(len(subnets), 'given subnet')}"
    if total <= free:
        yield Passed("addresses", f"{use}, of {among}.")
        return
    bare = nodes * pool.subnet_usage(each)
    yield Prediction(
        risk=risks("addresses")["shared-range"],
        confidence=LIKELY if bare > free else POSSIBLE,
        subject=Ref("InstanceType", "", pool.type.name),
        summary=f"The nodes would take {total:,} addresses, of {among}.",
        evidence=(f"{use}.", f"With no warm addresses it would be {bare:,}."),
        tags=("aws",),
    )
