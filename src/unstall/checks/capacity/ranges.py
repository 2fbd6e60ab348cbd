"""Checks the IP ranges that all nodes share: AWS's subnets, GKE's pod range and AKS's subnet."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network

from unstall.analysis.catalog import risks
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY, POSSIBLE
from unstall.checks.capacity.nodes import SimulatedNode
from unstall.checks.results import CheckResult, Prediction
from unstall.model.forecast import Passed
from unstall.model.meta import Ref
from unstall.model.phrasing import pluralize
from unstall.model.plan import Subnet
from unstall.model.snapshot import Unread
from unstall.systems import cni, nodegroups
from unstall.systems.aws.vpc_cni import EniCapacity

NEEDS_SUBNETS = "pass the output of 'aws ec2 describe-subnets' with -f"
NOT_ASKED = "no subnet or range was given, so the verdict is on the nodes alone"

_AZURE_RESERVED = 5


@dataclass(frozen=True, kw_only=True)
class SharedRange:
    """A subnet or pod range from which several nodes take their addresses."""

    name: str
    tag: str
    free: int  # once warm pools have grown; negative if they cannot
    per_node: int  # what one more node takes
    missing: int = 0  # addresses that placed pods need, and that are not there
    evidence: tuple[str, ...]

    @property
    def nodes(self) -> int:
        """How many more full nodes it has addresses for."""
        return max(self.free, 0) // self.per_node


def judge(
    cluster: ClusterView, hosts: Collection[SimulatedNode], more_nodes: int
) -> Iterator[CheckResult]:
    """Yield whether the ranges can serve the placed pods, and `more_nodes` new nodes."""
    found = [*_subnets(cluster.plan.subnets, hosts), *_pod_range(cluster, hosts)]
    yield from (each for each in found if isinstance(each, Unread))
    ranges = [each for each in found if isinstance(each, SharedRange)]
    addable = sum(shared.nodes for shared in ranges)
    cramped = more_nodes > addable
    has_unseen = len(ranges) < len(found)  # and new nodes may find room there
    for shared in ranges:
        if shared.missing:
            summary = f"The new pods need {shared.missing:,} more addresses than it has free."
        elif cramped:
            summary = (
                f"The pods need {pluralize(more_nodes, 'more node')}, and there are addresses for "
                f"{addable:,}."
            )
        elif not shared.nodes:
            summary = "It lacks the addresses for one more full node, as an upgrade would add."
        else:
            continue
        yield Prediction(
            risk=risks("addresses")["shared-range"],
            confidence=POSSIBLE if has_unseen and not shared.missing else LIKELY,
            active=bool(shared.missing or cramped),
            subject=Ref("Component", "", shared.name),
            summary=summary,
            evidence=shared.evidence,
            tags=(shared.tag,),
        )
    if ranges and not cramped and all(shared.nodes and not shared.missing for shared in ranges):
        where = ranges[0].name if len(ranges) == 1 else pluralize(len(ranges), "subnet")
        yield Passed(
            "addresses", f"There is room for {pluralize(addable, 'more node')} in {where}."
        )


def _subnets(
    subnets: Sequence[Subnet], hosts: Collection[SimulatedNode]
) -> Iterator[SharedRange | Unread]:
    networks = [(IPv4Network(each.cidr), each) for each in dict.fromkeys(subnets)]
    members: dict[Subnet, list[tuple[SimulatedNode, EniCapacity]]] = defaultdict(list)
    doubts: dict[str, list[SimulatedNode]] = defaultdict(list)
    for host in hosts:
        if (pool := host.supply.pool) is None:
            continue
        address = cni.internal_ip(host.node) if networks else None
        around = [subnet for network, subnet in networks if address and address in network]
        if pool.mode.custom_networking:
            doubts["with custom networking pods use the ENIConfigs' subnets"].append(host)
        elif len(around) == 1:
            members[around[0]].append((host, pool))
        elif around:
            doubts["several subnets hold their addresses; list those of one VPC"].append(host)
        else:
            doubts["no given subnet holds their InternalIP" if networks else NEEDS_SUBNETS].append(
                host
            )
    for why, unsure in doubts.items():
        grow = any(host.load.addresses > host.bound_before for host in unsure)
        harmless = NOT_ASKED if not networks else "" if grow else "no new pod would go to them"
        yield Unread(f"subnet space of {pluralize(len(unsure), 'node')}", why, harmless)
    yield from (_subnet(subnet, nodes) for subnet, nodes in members.items())


def _subnet(subnet: Subnet, nodes: Sequence[tuple[SimulatedNode, EniCapacity]]) -> SharedRange:
    needed = wanted = per_node = 0
    for host, pool in nodes:
        held = pool.addresses_held(host.addresses_before, host.max_pods)
        pods = min(host.load.addresses, pool.max_addresses)
        taken = pool.subnet_usage(held)
        needed += max(pool.subnet_usage(pods) - taken, 0)
        wanted += max(pool.subnet_usage(pool.addresses_held(pods, host.max_pods)) - taken, 0)
        per_node = max(
            per_node, pool.subnet_usage(pool.addresses_held(host.max_pods, host.max_pods))
        )
    evidence = [
        f"{subnet.cidr} has {pluralize(len(nodes), 'node')} "
        f"and {subnet.available:,} addresses free.",
        f"Beyond the nodes' estimated warm pools the new pods need {needed:,}; refilling the pools "
        f"makes it {wanted:,}.",
        f"One more full node takes {per_node:,}.",
    ]
    if nodes[0][1].slot_size > 1:
        evidence.append("A prefix needs an unbroken /28, so a fragmented subnet fails sooner.")
    return SharedRange(
        name=f"subnet {subnet.id}",
        tag="aws",
        free=subnet.available - wanted,
        per_node=per_node,
        missing=max(needed - subnet.available, 0),
        evidence=tuple(evidence),
    )


def _pod_range(
    cluster: ClusterView, hosts: Collection[SimulatedNode]
) -> Iterator[SharedRange | Unread]:
    """Yield the range that --pod-range gives, or a gap. Neither GKE nor AKS shows its size."""
    sizing = cluster.plan.sizing
    whole = cni.parse_ipv4_network(sizing.pod_range) if sizing else None
    takers = [host for host in hosts if whole or _has_shared_range(host)]
    shares = [share for host in takers if (share := _share(host))]
    if whole is None:
        if shares:
            total = sum(size for _, size in shares)
            why = f"the nodes take {total:,} addresses of it; give its CIDR with --pod-range"
            yield Unread("the cluster's pod range", why, harmless_because=NOT_ASKED)
        elif takers:
            yield Unread(
                "the cluster's pod range",
                "the nodes do not show their share of it",
                harmless_because=NOT_ASKED,
            )
        return
    inside = [size for block, size in shares if block.subnet_of(whole)]
    if not inside:
        yield Unread(f"the pod range {whole}", "no node shows a share of it")
        return
    flat = any(_is_flat_azure(host) for host in takers)
    size = whole.num_addresses - _AZURE_RESERVED * flat
    each = "1 + max pods" if flat else "its podCIDR"
    yield SharedRange(
        name=f"pod range {whole}",
        tag="azure" if flat else "blocks",
        free=size - sum(inside),
        per_node=max(inside),
        evidence=(
            f"A node takes {each}, which is up to {max(inside):,} addresses.",
            f"{size:,} - {sum(inside):,} for {pluralize(len(inside), 'node')} = "
            f"{size - sum(inside):,} free.",
        ),
    )


def _has_shared_range(host: SimulatedNode) -> bool:
    return nodegroups.on_gke(host.node) or nodegroups.on_aks(host.node)


def _is_flat_azure(host: SimulatedNode) -> bool:
    node = host.node
    apart = nodegroups.has_azure_overlay(node) or nodegroups.has_azure_pod_subnet(node)
    return nodegroups.on_aks(node) and not (node.spec.pod_cidr or apart or host.supply.doubt)


def _share(host: SimulatedNode) -> tuple[IPv4Network, int] | None:
    """Return where in the range a node is, and how many addresses it takes."""
    if cidr := cni.pod_cidr(host.node):
        return cidr, cidr.num_addresses
    address = cni.internal_ip(host.node) if _is_flat_azure(host) else None
    return (IPv4Network(address), 1 + host.max_pods) if address else None
