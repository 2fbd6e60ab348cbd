"""The `networks` check: secondary networks, their addresses and Whereabouts' lock.

`usage` works out which networks there are and which pods attach to them. Each other module has a
`judge` that answers one question:

- `contention`: can Whereabouts' one lock serve the pods that start together?
- `definitions`: does each network exist and parse?
- `supply`: is a range that all nodes share large enough?
- `per_node`: is each node's own range, of host-local or of slices?
- `conflicts`: could two pods get one address?
- `migration`: could Whereabouts hand out an address that unstall-ipam has granted?
- `reservations`: have Whereabouts' reservations leaked, or do they disagree?
"""

from collections.abc import Iterator

from unstall.analysis.cluster import ClusterView
from unstall.analysis.ip_reservations import IpReservations
from unstall.checks.demands import Demand
from unstall.checks.networks import (
    conflicts,
    contention,
    definitions,
    migration,
    per_node,
    reservations,
    supply,
)
from unstall.checks.networks.usage import CHECK, Usage
from unstall.checks.results import CheckResult, Unjudged
from unstall.model.forecast import Passed
from unstall.model.meta import Origin


def check(cluster: ClusterView) -> Iterator[CheckResult]:
    """Yield every result of the `networks` check."""
    usage = Usage(cluster)
    configs = filter(None, (network.whereabouts for network in usage.networks.values()))
    reserved = IpReservations(cluster.snapshot, {config.network_name for config in configs})
    if usage.seen and not (usage.users or usage.unshown or usage.suspended):
        yield Passed(CHECK, "No pod or built-in workload names a secondary network.")
    for demand in usage.unshown:
        why = "the text may leave out the annotation; give -o json, or use --live"
        yield Unjudged("secondary networks", demand.owner, why, _harmless_unshown(demand))
    for user in usage.uncounted:
        why = "a DaemonSet needs them on every node; add a dump of the nodes, or use --live"
        harmless = cluster.harmless_without_cluster
        yield Unjudged("secondary addresses", user.demand.owner, why, harmless)
    yield from contention.judge(usage, reserved)
    yield from definitions.judge(cluster, usage)
    yield from supply.judge(usage, reserved)
    yield from per_node.judge(cluster, usage)
    yield from conflicts.judge(cluster, usage, reserved)
    yield from migration.judge(cluster, usage, reserved)
    yield from reservations.judge(cluster, usage, reserved)


def _harmless_unshown(demand: Demand) -> str:
    if demand.pod.origin is Origin.MENTION:
        return "other evidence only mentions it"
    return "" if demand.starting else "its pods have started"
