"""Networks on which each node has addresses of its own: host-local, and Whereabouts' slices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from unstall.analysis.catalog import risks
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY
from unstall.analysis.fit.eligibility import eligible_nodes
from unstall.checks.networks.usage import (
    CHECK,
    NetworkUser,
    Usage,
    UsedNetwork,
    facts_of,
    harmless_for,
    interface_counts,
    main_user,
    names_of,
    need_lines,
    shares_of,
)
from unstall.checks.results import CheckResult, Prediction
from unstall.model.forecast import Passed
from unstall.model.networks import NodeSlicePool
from unstall.model.phrasing import join_names, pluralize
from unstall.model.snapshot import Unread
from unstall.systems.whereabouts import names
from unstall.systems.whereabouts.config import Slices


def judge(cluster: ClusterView, usage: Usage) -> Iterator[CheckResult]:
    """Predict nodes that have no slice, and nodes with more pods than addresses."""
    sound: list[UsedNetwork] = []
    unjudged: list[UsedNetwork] = []
    for (_, size, slices), networks in _groups(usage).items():
        counts = interface_counts(networks)
        found = [
            _too_few_slices(cluster, networks, slices) if slices else None,
            _full_nodes(networks, counts, size)
            or _too_few_addresses(cluster, networks, counts, size, slices),
        ]
        yield from filter(None, found)
        if not any(found):
            need = sum(network.need for network in networks)
            fits_anywhere = not (slices or usage.uncounted) and need <= size
            known = fits_anywhere or (cluster.nodes and _nodes_of(cluster, counts))
            (sound if known else unjudged).extend(networks)
    if sound:
        yield Passed(
            CHECK, f"Each node has enough addresses on {names_of(sound)}, if pods spread evenly."
        )
    if unjudged:
        yield Unread(
            f"addresses per node on {names_of(unjudged)}",
            "no node that would take their pods is in the evidence; add a dump of the nodes, "
            "or use --live",
            harmless_for(cluster, interface_counts(unjudged)),
        )


def _groups(usage: Usage) -> dict[tuple[object, int, Slices | None], list[UsedNetwork]]:
    """Group the networks by their shared store, the addresses of one node, and the slices."""
    groups: dict[tuple[object, int, Slices | None], list[UsedNetwork]] = defaultdict(list)
    for network in usage.networks.values():
        config = network.whereabouts
        if not (network.users and network.delegate):
            continue
        if config and config.slices:
            groups[config.network_name, config.slices.addresses_each, config.slices].append(network)
        elif network.host_local:
            least = min(network.host_local, key=lambda each: each.size)
            groups[(network.delegate.name, least), least.size, None].append(network)
    return groups


def _nodes_of(cluster: ClusterView, users: Iterable[NetworkUser]) -> set[str]:
    lists = (eligible_nodes(cluster, u.demand.pod, daemon=u.demand.is_daemon) for u in users)
    return {node.name for nodes in {id(each): each for each in lists}.values() for node in nodes}


def _too_few_slices(
    cluster: ClusterView, networks: Sequence[UsedNetwork], slices: Slices
) -> Prediction | None:
    """Predict nodes without a slice. Every node is given one, even if it runs no such pod."""
    total = len(cluster.nodes)
    if total <= slices.count:
        return None
    users = interface_counts(networks)
    eligible = _nodes_of(cluster, users)
    served = _nodes_with_slices(cluster, networks[0], slices)
    bare = sorted(eligible - served) if served else []
    if served and not bare:
        return None
    expected = bool(bare) or len(eligible) > slices.count
    starting = sum(user.starting for user in users)
    without = len(bare) or max(len(eligible) - slices.count, 0)
    evidence = [
        f"{slices.network} holds {pluralize(slices.count, 'slice')} of /{slices.length}.",
        f"{total:,} nodes - {slices.count:,} = {total - slices.count:,} without one.",
    ]
    if bare:
        evidence.append(f"These would take such pods and have none: {join_names(bare)}.")
    return Prediction(
        risk=risks(CHECK)["slices-few"],
        confidence=LIKELY,
        active=expected and starting > 0,
        subject=networks[0].ref,
        pods=-(-starting * without // max(len(eligible), 1)),
        summary=f"{names_of(networks)} has too few slices for the nodes, and no pod can attach "
        "on a node without one.",
        evidence=tuple(evidence),
        related=tuple(user.demand.owner for user in users),
        nodes=tuple(bare),
        facts={"prefix": f"/{slices.length - (total - 1).bit_length()}"},
    )


def _nodes_with_slices(cluster: ClusterView, network: UsedNetwork, slices: Slices) -> set[str]:
    """Return the nodes that have a slice. A change of range or size reassigns them all."""
    assert network.whereabouts
    assert network.delegate
    name = names.slice_pool(network.whereabouts.network_name, network.delegate.name)
    return {
        each.node_name
        for pool in cluster.every(NodeSlicePool)
        if (pool.name, pool.spec.range) == (name, str(slices.network))
        and pool.spec.slice_size.lstrip("/") == str(slices.length)
        for each in pool.status.allocations
        if each.node_name
    }


def _full_nodes(
    networks: Sequence[UsedNetwork], counts: Counter[NetworkUser], size: int
) -> Prediction | None:
    """Report the nodes to which more pods are already bound than they have addresses for."""
    bound: Counter[str] = Counter()
    for user, each in counts.items():
        if not user.demand.replaces:
            for pod in user.demand.existing:
                bound[pod.spec.node_name] += each
    over = {node: need for node, need in bound.most_common() if node and need > size}
    if not over:
        return None
    node, need = next(iter(over.items()))
    pods = -(-(sum(over.values()) - size * len(over)) // max(counts.values()))
    return Prediction(
        risk=risks(CHECK)["node-range-full"],
        confidence=CERTAIN,
        active=any(user.starting for user in counts),
        subject=main_user(counts).demand.owner,
        pods=pods,
        shares=shares_of(pods, counts),
        summary=f"On {pluralize(len(over), 'node')}, pods need more addresses of "
        f"{names_of(networks)} than the node has.",
        evidence=(f"Each node has {size:,}.", f"The pods bound to {node} need {need:,}."),
        related=tuple(network.ref for network in networks),
        nodes=tuple(over),
        facts=facts_of(networks[0].ref),
    )


def _too_few_addresses(
    cluster: ClusterView,
    networks: Sequence[UsedNetwork],
    counts: Counter[NetworkUser],
    size: int,
    slices: Slices | None,
) -> Prediction | None:
    """Compare need and supply for all users, then for each group confined to the same nodes."""
    alike: dict[int, Counter[NetworkUser]] = defaultdict(Counter)
    for user, each in counts.items():
        eligible = eligible_nodes(cluster, user.demand.pod, daemon=user.demand.is_daemon)
        alike[id(eligible[0]) if len(eligible) == 1 else id(eligible)][user] = each
    for group in (counts, *alike.values()):
        need = sum(user.demand.wanted * each for user, each in group.items())
        if need <= size:
            continue
        nodes = len(_nodes_of(cluster, group))
        pinned = {user.demand.pod.spec.node_name for user in group}
        nodes = nodes or (len(pinned) if all(pinned) else slices.count if slices else 0)
        least = min(group.values())
        room = nodes * (size - size % least if len(set(group.values())) == 1 else size)
        if nodes and need > room:
            pods = -(-(need - room) // least)
            return Prediction(
                risk=risks(CHECK)["node-range-full"],
                confidence=LIKELY,  # an autoscaler may add nodes, though not for addresses
                active=any(user.starting for user in group),
                subject=main_user(group).demand.owner,
                pods=pods,
                shares=shares_of(pods, group),
                summary=f"Even spread evenly, the pods need more addresses of "
                f"{names_of(networks)} than their nodes have.",
                evidence=(
                    *need_lines(group),
                    f"{pluralize(nodes, 'node')} with {size:,} each can serve {room:,}.",
                    f"{need:,} - {room:,} = {need - room:,} short.",
                ),
                related=tuple(network.ref for network in networks),
                facts=facts_of(networks[0].ref),
            )
    return None
