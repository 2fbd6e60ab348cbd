"""Reports the limits of each node group, once every pod is placed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from unstall.analysis.catalog import risks
from unstall.analysis.diagnosis import LIKELY, POSSIBLE
from unstall.analysis.fit.node_state import Load
from unstall.analysis.fit.requests import PODS
from unstall.checks.capacity.density import Density, count_step, tags_of
from unstall.checks.capacity.nodes import SimulatedNode
from unstall.checks.results import CheckResult, Prediction
from unstall.model.forecast import Passed
from unstall.model.meta import Ref
from unstall.model.phrasing import pluralize
from unstall.model.plan import InstanceType
from unstall.model.remedies import ADDRESSES, AddressesReason
from unstall.model.snapshot import Unread
from unstall.systems import nodegroups, resources
from unstall.systems.aws.eks import WINDOWS_ADDRESS
from unstall.systems.aws.vpc_cni import HOST_PODS
from unstall.systems.resources import CPU, GIB, MEMORY

# Stranding bites when this share of the slots is taken, and less than that of CPU and memory.
_NEARLY_FULL, _IDLE = 0.9, 0.7


def judge(
    hosts: Collection[SimulatedNode],
    types: Mapping[str, InstanceType],
    *,
    full: Collection[SimulatedNode],
    hung: Collection[SimulatedNode],
) -> Iterator[CheckResult]:
    """Yield each node group's limits, and what they lead to.

    A workload's own prediction already shows the nodes that are `full`, or have `hung` pods.
    """
    covered = 0
    for name, members in _group_nodes(hosts).items():
        density, first = _density(members), members[0]
        type_ = nodegroups.instance_type(first.node)
        yield density.to_node_group(name, len(members), type_, density.changes(types))
        subject = Ref("NodeGroup", "", name)
        hangs = any(host in hung for host in members)
        fresh = not (hangs or any(host in full for host in members))
        if beyond := _predict_address_shortage(subject, members):
            if beyond.active or not hangs:
                yield beyond
        elif fresh and (stranding := _predict_stranding(subject, members, density)):
            yield stranding
        if not (beyond or hangs or WINDOWS_ADDRESS in first.offers):
            covered += sum(not (host.supply.doubt or host.exhausted) for host in members)
    yield from (_predict_exhausted(host) for host in hosts if host.exhausted and host not in hung)
    if covered:
        share = pluralize(len(hosts), "node")
        share = share if covered == len(hosts) else f"{covered:,} of {share}"
        yield Passed("addresses", f"Addresses cover the pod limit on {share}.")
    doubts = Counter((host.supply.doubt, _is_at_risk(host)) for host in hosts if host.supply.doubt)
    for (doubt, at_risk), count in doubts.items():
        harmless = "" if at_risk else "nothing suggests that new pods would outrun the addresses"
        yield Unread(f"pod addresses of {pluralize(count, 'node')}", doubt, harmless)


def _is_at_risk(host: SimulatedNode) -> bool:
    """Return whether new pods take the node past the addresses that it is known to have."""
    known = host.supply.at_least
    return known is not None and host.load.addresses > max(known, host.bound_before)


def _predict_exhausted(host: SimulatedNode) -> Prediction:
    return Prediction(
        risk=risks("addresses")["run-out"],
        confidence=LIKELY,
        active=False,
        subject=host.node.ref,
        summary="The node has run out of pod addresses, so it has no room for another pod.",
        evidence=(f"It has {ADDRESSES}=False, for the reason {AddressesReason.EXHAUSTED}.",),
        nodes=(host.node.name,),
        facts={"node": host.node.name},
    )


def _group_nodes(hosts: Iterable[SimulatedNode]) -> dict[str, list[SimulatedNode]]:
    """Return the nodes by the name of their group, the largest group first.

    A group that mixes types or limits is split, and each part named by what sets it apart.
    """
    parts: dict[str, dict[tuple[str, int, int | None], list[SimulatedNode]]] = defaultdict(dict)
    for host in hosts:
        kind = nodegroups.instance_type(host.node) or _size(host)
        label = nodegroups.group_of(host.node) or kind
        parts[label].setdefault((kind, host.max_pods, host.supply.count), []).append(host)
    named = {}
    for label, variants in parts.items():
        varies = [len(set(column)) > 1 for column in zip(*variants, strict=True)]
        for (kind, max_pods, addresses), members in variants.items():
            marks = (kind, f"{max_pods} pods", f"{addresses or 'unknown'} addresses")
            shown = (varies[0], varies[1] and not varies[0], varies[2] and not any(varies[:2]))
            name = _qualify_label(label, marks, shown)
            named[_qualify_label(label, marks, varies) if name in named else name] = members
    return dict(sorted(named.items(), key=lambda item: (-len(item[1]), item[0])))


def _qualify_label(label: str, marks: Sequence[str], shown: Sequence[bool]) -> str:
    detail = ", ".join(mark for mark, show in zip(marks, shown, strict=True) if show)
    return f"{label} ({detail})" if detail else label


def _size(host: SimulatedNode) -> str:
    cpu, memory = host.offers.get(CPU), host.offers.get(MEMORY)
    words = (cpu and resources.describe(CPU, cpu), memory and f"{memory / GIB:.0f} GiB")
    return ", ".join(word for word in words if word) or "unlabelled"


def _density(members: Sequence[SimulatedNode]) -> Density:
    typical = max(members, key=lambda host: host.daemons.pods)
    others = Load(dict.fromkeys((CPU, MEMORY, PODS), 0))
    for host in members:
        for load, sign in ((host.load, 1), (host.overflow, 1), (host.daemons, -1)):
            others.addresses += sign * load.addresses
            for name in others.taken:
                others.taken[name] += sign * load.taken.get(name, 0)
    return Density(
        max_pods=typical.max_pods,
        addresses=typical.offers.get(WINDOWS_ADDRESS, typical.supply.count),
        offers=typical.offers,
        daemons=typical.daemons,
        pods=others,
        pool=typical.supply.pool,
    )


def _predict_address_shortage(subject: Ref, members: Sequence[SimulatedNode]) -> Prediction | None:
    supply, max_pods = members[0].supply, members[0].max_pods
    if (count := supply.count) is None:
        return None
    on_host = min(host.daemons.pods - host.daemons.addresses for host in members)
    allowed = max(on_host, HOST_PODS)
    # Pods that are bound already, and that no planned change removes.
    waiting = {
        host.node.name: over
        for host in members
        if (over := min(host.bound_before, host.load.addresses) - max(count, host.addresses_before))
        > 0
    }
    if max_pods <= count + allowed and not waiting:
        return None
    evidence = [
        supply.arithmetic,
        f"{max_pods:,} max pods - {allowed} on the host's network = {max_pods - allowed:,} that "
        "may need an address.",
    ]
    if waiting:
        evidence.append(f"Bound already beyond the addresses: {sum(waiting.values()):,}.")
    return Prediction(
        risk=risks("addresses")["beyond-addresses"],
        confidence=POSSIBLE if supply.doubt else LIKELY,
        active=bool(waiting),
        subject=subject,
        pods=sum(waiting.values()),
        summary=f"Each node accepts {max_pods:,} pods and has addresses for {count:,}. The "
        "scheduler counts no addresses, so the rest would hang in ContainerCreating.",
        evidence=tuple(evidence),
        nodes=tuple(waiting or (host.node.name for host in members)),
        facts={"max_pods": str(count + on_host if waiting else count + allowed)},
        tags=tags_of(supply.pool),
    )


def _predict_stranding(
    subject: Ref, members: Sequence[SimulatedNode], density: Density
) -> Prediction | None:
    def share(name: str) -> float:
        offered = sum(host.offers.get(name, 0) for host in members)
        return sum(host.load.taken.get(name, 0) for host in members) / (offered or 1)

    known = [name for name in (CPU, MEMORY) if name in density.offers]
    if share(PODS) < _NEARLY_FULL or not known or max(map(share, known)) > _IDLE:
        return None
    idle = " and ".join(
        f"{1 - share(name):.0%} of its {name.replace(CPU, 'CPU')}" for name in known
    )
    return Prediction(
        risk=risks("addresses")["max-pods"],
        confidence=LIKELY,
        active=False,
        subject=subject,
        summary=f"{share(PODS):.0%} of its pod slots are taken while {idle} are unrequested, so "
        "further pods would wait for a new node.",
        evidence=tuple(
            filter(
                None, (members[0].supply.arithmetic, count_step(density), *density.resource_steps())
            )
        ),
        nodes=tuple(host.node.name for host in members),
        tags=tags_of(density.pool),
    )
