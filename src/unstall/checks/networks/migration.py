"""Whereabouts networks over addresses that unstall-ipam grants and does not mark."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from unstall.analysis.catalog import risks
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY
from unstall.analysis.ip_reservations import IpReservations
from unstall.checks.networks.usage import CHECK, Usage, UsedNetwork, network_of
from unstall.checks.results import CheckResult, Prediction
from unstall.model.finding import Confidence
from unstall.model.ipam import PLUGIN, RETIRED_LABEL
from unstall.model.meta import Ref
from unstall.model.networks import IPPool, NetworkAttachmentDefinition
from unstall.model.snapshot import Unread
from unstall.systems.whereabouts import names
from unstall.systems.whereabouts.fields import parse_cidr
from unstall.systems.whereabouts.ranges import AddressSet, IPNetwork, address_of


class _NetworkRange(NamedTuple):
    network: UsedNetwork
    space: str  # the network_name
    cidr: IPNetwork
    usable: AddressSet

    def meets(self, space: str, cidr: IPNetwork) -> bool:
        """Whether it overlaps this range under the same network_name."""
        return space == self.space and cidr.overlaps(self.cidr)


def judge(cluster: ClusterView, usage: Usage, reserved: IpReservations) -> Iterator[CheckResult]:
    """Predict that Whereabouts serves a range in which it cannot see unstall-ipam's grants."""
    networks = list(usage.networks.values())
    # Pods keep their addresses when a manifest replaces their network.
    replaced = [
        network_of(each)
        for each in cluster.snapshot.every(NetworkAttachmentDefinition)
        if each.ref in cluster.plan.objects
    ]
    # `migrate` can move only what the cluster has on Whereabouts already.
    manifests = cluster.plan.objects.keys() - {each.ref for each in replaced if each.whereabouts}
    ours = _ranges([each for each in (*replaced, *networks) if each.unstall])
    pools = {pool.name: pool for pool in cluster.every(IPPool)}
    closed = list(_closed_pools(list(pools.values())))
    for theirs in _ranges([each for each in networks if each.whereabouts]):
        rivals = [each for each in ours if theirs.meets(each.space, each.cidr)]
        rivals = [each for each in rivals if each.usable & AddressSet.whole(theirs.cidr)]
        shut = next((ref for ref, space, cidr in closed if theirs.meets(space, cidr)), None)
        name = names.pool(theirs.cidr, theirs.space)
        unmarked = partial(_unmarked, theirs, rivals, is_new=theirs.network.ref in manifests)
        if shut:
            why = f"A migration has closed IPPool {shut.name} to Whereabouts."
            yield unmarked(why, CERTAIN)
        elif not rivals:
            continue
        elif name in pools:
            if lacking := next(_missing_marks(theirs, rivals, pools[name], reserved), ""):
                yield unmarked(lacking, CERTAIN)
        elif pools or cluster.lists("IPPool"):
            why = f"There is no IPPool {name}, in which {PLUGIN} would mark its addresses."
            is_shared = any(each.usable & theirs.usable for each in rivals)
            yield unmarked(why, CERTAIN if is_shared else LIKELY)
        else:
            yield Unread(
                f"whether Whereabouts and {PLUGIN} can share {theirs.cidr}",
                "only Whereabouts' pools show that; add a dump of its ippools, or use --live",
                cluster.harmless_without_cluster,
            )


def _ranges(networks: Sequence[UsedNetwork]) -> list[_NetworkRange]:
    return [
        _NetworkRange(network, config.network_name, each.network, each.usable)
        for network in networks
        if (config := network.ranged)
        for each in config.ranges
    ]


def _closed_pools(pools: Sequence[IPPool]) -> Iterator[tuple[Ref, str, IPNetwork]]:
    """Yield the retired and the sealed pools, each with its network_name and range."""
    for pool in pools:
        if RETIRED_LABEL in pool.metadata.labels or pool.spec.range.startswith(names.SEAL):
            with suppress(ValueError):
                cidr = parse_cidr(pool.spec.range.removeprefix(names.SEAL), "range")[1]
                yield pool.ref, names.pool_prefix(pool.name, cidr) or "", cidr


def _missing_marks(
    theirs: _NetworkRange, rivals: Sequence[_NetworkRange], pool: IPPool, reserved: IpReservations
) -> Iterator[str]:
    """Describe the addresses of pods older than the pool, which was re-created without them.

    A newer pod proves nothing, since its mark may have been written after the pool was read.
    """
    served = {f"{each.network.ref.namespace}/{each.network.ref.name}" for each in rivals}
    made = pool.metadata.creation_timestamp
    listed = dict(names.by_address(pool.spec.allocations, theirs.cidr))
    for podref, interfaces in reserved.in_use.items():
        pod = reserved.pods[podref]
        born = pod.metadata.creation_timestamp
        if made and born and born < made and not pod.metadata.deletion_timestamp:
            for name, version, address in interfaces:
                is_theirs = version == theirs.cidr.version and theirs.usable.holds(address)
                if name in served and is_theirs and address not in listed:
                    shown = address_of(version, address)
                    yield f"{podref} has {shown}, which the newer IPPool {pool.name} lacks."


def _unmarked(
    theirs: _NetworkRange,
    rivals: Sequence[_NetworkRange],
    why: str,
    confidence: Confidence,
    *,
    is_new: bool,
) -> Prediction:
    network, ref = theirs.network, theirs.network.ref
    serves = "would serve" if is_new else "serves"
    return Prediction(
        risk=risks(CHECK)["unmarked"],
        confidence=confidence,
        subject=ref,
        pods=network.starting,
        summary=f"Whereabouts {serves} {ref.name}, and cannot see which addresses of "
        f"{theirs.cidr} {PLUGIN} has given out.",
        evidence=(
            why,
            "Where the admission policy or a seal stops Whereabouts, the manifest is refused or "
            "new pods get no address. Elsewhere they get addresses that are in use.",
        ),
        related=tuple(dict.fromkeys(each.network.ref for each in rivals)),
        facts={"definition": f"{ref.namespace}/{ref.name}"},
        tags=("manifest",) * is_new,
    )
