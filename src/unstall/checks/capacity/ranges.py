"""Checks the IP ranges that all nodes share: AWS's subnets, GKE's pod range and AKS's subnet."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network

from unstall.analysis.catalog import risks
from unstall.analysis.cluster import ClusterView
from unstall.checks.capacity.nodes import SimulatedNode
from unstall.checks.results import LIKELY, POSSIBLE, CheckResult, Prediction
from unstall.model.forecast import Passed
from unstall.model.meta import Ref
from unstall.model.phrasing import counted
from unstall.model.plan import Subnet
from unstall.model.snapshot import Unread
from unstall.systems import cni, nodegroups
from unstall.systems.aws.vpc_cni import EniCapacity

NEEDS_SUBNETS = "pass the output of 'aws ec2 describe-subnets' with -f"
NOT_ASKED = "no subnet or range was given, so the verdict is on the nodes alone"

_AZURE_RESERVED = 5


@dataclass(frozen=True, kw_only=True)
class Space:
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
    cluster: ClusterView, rooms: Collection[SimulatedNode], more_nodes: int
) -> Iterator[CheckResult]:
    """Yield whether the ranges can serve the placed pods, and `more_nodes` new nodes."""
    found = [*_subnets(cluster.plan.subnets, rooms), *_pod_range(cluster, rooms)]
    yield from (each for each in found if isinstance(each, Unread))
    spaces = [each for each in found if isinstance(each, Space)]
    room_for = sum(space.nodes for space in spaces)
    cramped = more_nodes > room_for
    has_unseen = len(spaces) < len(found)  # and new nodes may find room there
    for space in spaces:
        if space.missing:
            summary = f"The new pods need {space.missing:,} more addresses than it has free."
        elif cramped:
            summary = (
                f"The pods need {counted(more_nodes, 'more node')}, and there are addresses for "
                f"{room_for:,}."
            )
        elif not space.nodes:
            summary = "It lacks the addresses for one more full node, as an upgrade would add."
        else:
            continue
        yield Prediction(
            risk=risks("addresses")["shared-range"],
            confidence=POSSIBLE if has_unseen and not space.missing else LIKELY,
            active=bool(space.missing or cramped),
            subject=Ref("Component", "", space.name),
            summary=summary,
            evidence=space.evidence,
            tags=(space.tag,),
        )
    if spaces and not cramped and all(space.nodes and not space.missing for space in spaces):
        where = spaces[0].name if len(spaces) == 1 else counted(len(spaces), "subnet")
        yield Passed("addresses", f"There is room for {counted(room_for, 'more node')} in {where}.")


def _subnets(
    subnets: Sequence[Subnet], rooms: Collection[SimulatedNode]
) -> Iterator[Space | Unread]:
    networks = [(IPv4Network(each.cidr), each) for each in dict.fromkeys(subnets)]
    members: dict[Subnet, list[tuple[SimulatedNode, EniCapacity]]] = defaultdict(list)
    doubts: dict[str, list[SimulatedNode]] = defaultdict(list)
    for room in rooms:
        if (pool := room.supply.pool) is None:
            continue
        address = cni.internal_ip(room.node) if networks else None
        around = [subnet for network, subnet in networks if address and address in network]
        if pool.mode.custom_networking:
            doubts["with custom networking pods use the ENIConfigs' subnets"].append(room)
        elif len(around) == 1:
            members[around[0]].append((room, pool))
        elif around:
            doubts["several subnets hold their addresses; list those of one VPC"].append(room)
        else:
            doubts["no given subnet holds their InternalIP" if networks else NEEDS_SUBNETS].append(
                room
            )
    for why, unsure in doubts.items():
        grow = any(room.load.addresses > room.bound_before for room in unsure)
        harmless = NOT_ASKED if not networks else "" if grow else "no new pod would go to them"
        yield Unread(f"subnet space of {counted(len(unsure), 'node')}", why, harmless)
    yield from (_subnet(subnet, nodes) for subnet, nodes in members.items())


def _subnet(subnet: Subnet, nodes: Sequence[tuple[SimulatedNode, EniCapacity]]) -> Space:
    needed = wanted = per_node = 0
    for room, pool in nodes:
        held = pool.addresses_held(room.addresses_before, room.max_pods)
        pods = min(room.load.addresses, pool.max_addresses)
        taken = pool.subnet_usage(held)
        needed += max(pool.subnet_usage(pods) - taken, 0)
        wanted += max(pool.subnet_usage(pool.addresses_held(pods, room.max_pods)) - taken, 0)
        per_node = max(
            per_node, pool.subnet_usage(pool.addresses_held(room.max_pods, room.max_pods))
        )
    evidence = [
        f"{subnet.cidr} has {counted(len(nodes), 'node')} and {subnet.available:,} addresses free.",
        f"Beyond the nodes' estimated warm pools the new pods need {needed:,}; refilling the pools "
        f"makes it {wanted:,}.",
        f"One more full node takes {per_node:,}.",
    ]
    if nodes[0][1].slot_size > 1:
        evidence.append("A prefix needs an unbroken /28, so a fragmented subnet fails sooner.")
    return Space(
        name=f"subnet {subnet.id}",
        tag="aws",
        free=subnet.available - wanted,
        per_node=per_node,
        missing=max(needed - subnet.available, 0),
        evidence=tuple(evidence),
    )


def _pod_range(cluster: ClusterView, rooms: Collection[SimulatedNode]) -> Iterator[Space | Unread]:
    """Yield the range that --pod-range gives, or a gap. Neither GKE nor AKS shows its size."""
    sizing = cluster.plan.sizing
    whole = cni.parse_ipv4_network(sizing.pod_range) if sizing else None
    takers = [room for room in rooms if whole or _has_shared_range(room)]
    shares = [share for room in takers if (share := _share(room))]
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
    flat = any(_is_flat_azure(room) for room in takers)
    size = whole.num_addresses - _AZURE_RESERVED * flat
    each = "1 + max pods" if flat else "its podCIDR"
    yield Space(
        name=f"pod range {whole}",
        tag="azure" if flat else "blocks",
        free=size - sum(inside),
        per_node=max(inside),
        evidence=(
            f"A node takes {each}, which is up to {max(inside):,} addresses.",
            f"{size:,} - {sum(inside):,} for {counted(len(inside), 'node')} = "
            f"{size - sum(inside):,} free.",
        ),
    )


def _has_shared_range(room: SimulatedNode) -> bool:
    return nodegroups.on_gke(room.node) or nodegroups.on_aks(room.node)


def _is_flat_azure(room: SimulatedNode) -> bool:
    node = room.node
    apart = nodegroups.has_azure_overlay(node) or nodegroups.has_azure_pod_subnet(node)
    return nodegroups.on_aks(node) and not (node.spec.pod_cidr or apart or room.supply.doubt)


def _share(room: SimulatedNode) -> tuple[IPv4Network, int] | None:
    """Return where in the range a node is, and how many addresses it takes."""
    if cidr := cni.pod_cidr(room.node):
        return cidr, cidr.num_addresses
    address = cni.internal_ip(room.node) if _is_flat_azure(room) else None
    return (IPv4Network(address), 1 + room.max_pods) if address else None
