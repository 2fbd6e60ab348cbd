"""Which networks there are, and which pods will attach to them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs

from unstall.analysis.cluster import ClusterView
from unstall.checks.demands import Demand, demands_of, has_started
from unstall.model import ipam
from unstall.model.meta import Origin, Ref
from unstall.model.networks import NetworkAttachmentDefinition
from unstall.model.phrasing import join_names, pluralize
from unstall.model.workload import Workload
from unstall.systems import cni, multus
from unstall.systems.multus import Delegate
from unstall.systems.whereabouts import config
from unstall.systems.whereabouts.ranges import AddressSet

CHECK = "networks"
_MOST_LINES = 4


@dataclass(frozen=True, eq=False)
class NetworkUser:
    """A demand whose pods name secondary networks."""

    demand: Demand
    networks: Counter[Ref]  # how many interfaces a pod has on each
    started: int  # pods that have a sandbox now
    ordered: bool  # each pod waits for the one before it

    @property
    def starting(self) -> int:
        """How many of its pods have yet to get a sandbox."""
        wanted = self.demand.wanted
        return wanted if self.demand.replaces else max(wanted - self.started, 0)

    @property
    def name(self) -> str:
        """Its owner, as "kind/name"."""
        return self.demand.owner.type_and_name


@dataclass(eq=False)
class UsedNetwork:
    """A parsed NetworkAttachmentDefinition, with the demands that name it."""

    ref: Ref
    delegate: Delegate | None = None
    whereabouts: config.WhereaboutsConfig | None = None
    unstall: config.WhereaboutsConfig | None = None  # it takes the same keys
    host_local: Sequence[AddressSet] = ()
    parse_error: str = ""
    users: list[NetworkUser] = field(default_factory=list)

    @property
    def need(self) -> int:
        """The addresses that its users need of each of its ranges, between updates."""
        return sum(user.demand.wanted * user.networks[self.ref] for user in self.users)

    @property
    def starting(self) -> int:
        """How many of its users' pods have yet to get a sandbox."""
        return sum(user.starting for user in self.users)

    @property
    def ranged(self) -> config.WhereaboutsConfig | None:
        """Its IPAM configuration, if that is Whereabouts' or unstall-ipam's."""
        return self.whereabouts or self.unstall

    @property
    def shared_ranges(self) -> Sequence[config.RangeConfig]:
        """The ranges that all nodes draw on."""
        return self.ranged.ranges if self.ranged and not self.ranged.slices else ()

    @property
    def is_locked(self) -> bool:
        """Whether its pods wait for Whereabouts' one lock."""
        return bool(self.whereabouts and self.shared_ranges)


class Usage:
    """Every secondary network and every user of one, and those that could not be counted."""

    def __init__(self, cluster: ClusterView) -> None:
        self.networks = {
            each.ref: network_of(each) for each in cluster.every(NetworkAttachmentDefinition)
        }
        self.users = [user for demand in demands_of(cluster) for user in _users(cluster, demand)]
        self.seen = cluster.lists("Pod") or bool(demands_of(cluster))
        # A paste may have lost the annotation.
        self.unshown = [
            demand
            for demand in demands_of(cluster)
            if demand.pod.origin is not Origin.OBJECT
            and not demand.pod.metadata.annotations.networks
        ]
        self.suspended = any(
            each.spec.suspend and each.template and each.template.metadata.annotations.networks
            for each in cluster.every(Workload)
        )
        self.undefined: dict[Ref, list[NetworkUser]] = defaultdict(list)
        for user in self.users:
            for ref in user.networks:
                known = self.networks.get(ref)
                (known.users if known else self.undefined[ref]).append(user)
        # DaemonSets whose number of pods is unknown.
        self.uncounted = [
            user
            for user in self.users
            if user.demand.is_daemon and not (user.demand.wanted or cluster.nodes)
        ]


def interface_counts(networks: Iterable[UsedNetwork]) -> Counter[NetworkUser]:
    """Count the interfaces that a pod of each user has on these networks together."""
    counts: Counter[NetworkUser] = Counter()
    for network in networks:
        for user in network.users:
            counts[user] += user.networks[network.ref]
    return counts


def need_lines(counts: Counter[NetworkUser]) -> list[str]:
    """Return evidence that shows how many addresses the largest users need."""
    needs = Counter({user: user.demand.wanted * each for user, each in counts.items()})
    lines = [
        f"{user.name} needs {pluralize(user.demand.wanted, 'pod')} × {counts[user]} = {need:,}."
        for user, need in needs.most_common(_MOST_LINES)
    ]
    if len(needs) > _MOST_LINES:
        lines.append(f"All {len(needs):,} workloads together need {needs.total():,}.")
    return lines


def main_user(users: Iterable[NetworkUser]) -> NetworkUser:
    """Return the user that a finding names: a planned one, else that with most pods to start."""
    return max(users, key=_rank)


def shares_of(pods: int, users: Iterable[NetworkUser]) -> dict[Ref, int]:
    """Spread stalled pods over their workloads, the main user first, and none beyond its size.

    Pods that have yet to start are the first to go without.
    """
    ranked = sorted(users, key=_rank, reverse=True)
    sizes = [(user, user.starting) for user in ranked]
    sizes += ((user, user.demand.wanted - user.starting) for user in ranked)
    shares: Counter[Ref] = Counter()
    for user, size in sizes:
        if share := min(size, pods):
            shares[user.demand.owner] += share
            pods -= share
    return shares


def harmless_for(cluster: ClusterView, users: Iterable[NetworkUser]) -> str:
    """Return why it is harmless that these users' addresses cannot be counted, or ""."""
    if any(user.starting for user in users):
        return cluster.harmless_without_cluster
    return "no pod is waiting for such an address"


def _rank(user: NetworkUser) -> tuple[int, ...]:
    return user.demand.planned and user.starting, user.starting, user.demand.wanted


def names_of(networks: Iterable[UsedNetwork]) -> str:
    """List the networks' names for a sentence."""
    return join_names(network.ref.name for network in networks)


def facts_of(ref: Ref) -> dict[str, str]:
    """Return the facts that advice needs to name a network."""
    return {"network": ref.name, "network_namespace": ref.namespace}


def network_of(definition: NetworkAttachmentDefinition) -> UsedNetwork:
    """Parse a definition into a network that has no users yet."""
    network = UsedNetwork(definition.ref)
    if not definition.spec.config.strip():
        return network
    try:
        delegate = network.delegate = multus.delegate_of(definition)
        if delegate.ipam_type == config.TYPE:
            network.whereabouts = config.parse(delegate.ipam)
        elif delegate.ipam_type == ipam.PLUGIN:
            network.unstall = _as_unstall_serves(config.parse(delegate.ipam))
        elif delegate.ipam_type == multus.HOST_LOCAL:
            network.host_local = multus.host_local_sets(delegate.ipam)
    except ValueError as error:
        # A paste may have been cut or wrapped.
        return UsedNetwork(
            definition.ref, parse_error=str(error) * (definition.origin is Origin.OBJECT)
        )
    return network


def _as_unstall_serves(written: config.WhereaboutsConfig) -> config.WhereaboutsConfig:
    """Adjust for unstall-ipam, which cuts no slices and keeps a space's addresses unique."""
    ranges = written.safe_ranges()
    return structs.replace(written, ranges=ranges, slices=None, enable_overlapping_ranges=True)


def _users(cluster: ClusterView, whole: Demand) -> Iterator[NetworkUser]:
    for demand in _split_by_networks(whole):
        pod = demand.pod
        if pod.spec.host_network or not pod.metadata.annotations.networks.strip():
            continue
        workload = cluster.get(Workload, demand.owner)
        present = cluster.snapshot.get(Workload, demand.owner)
        started = sum(map(has_started, demand.existing))
        if present and not demand.existing:  # the evidence may hold no pods
            active = present.status.active
            started = present.ready_pods or (active if isinstance(active, int) else 0)
        ordered = (
            workload is not None
            and workload.kind == "StatefulSet"
            and workload.spec.pod_management_policy != "Parallel"
        )
        named = () if cni.has_broken_networks(pod) else cni.networks_of(pod)
        yield NetworkUser(demand, Counter(named), started, ordered)


def _split_by_networks(demand: Demand) -> Iterable[Demand]:
    """Split a demand whose pods have no template, and so may each name other networks."""
    if len(demand.existing) < 2 or demand.pod is not demand.existing[0]:
        return (demand,)
    groups = defaultdict(list)
    for pod in demand.existing:
        groups[pod.metadata.annotations.networks, pod.spec.host_network].append(pod)
    return [replace(demand, pod=own[0], wanted=len(own), existing=own) for own in groups.values()]
