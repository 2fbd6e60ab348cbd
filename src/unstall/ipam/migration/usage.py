"""Who uses each address, going by pools, grants and what the pods themselves show."""

from collections import defaultdict
from collections.abc import Iterator

from unstall.ipam.migration.outcome import Obstacle
from unstall.ipam.migration.state import MigrationState, ReportedAddress
from unstall.ipam.ranges import NetworkAddress
from unstall.model import ipam
from unstall.model.ipam import Grant
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod
from unstall.systems import multus
from unstall.systems.whereabouts import names

# With a run's id, the holder of a grant that no agent may take yet.
STAGED = f"{ipam.IMPORTED}."


def is_staged(grant: Grant) -> bool:
    """Whether a grant is a staged import. A real holder's name always has a dash before its id."""
    return grant.holder.startswith(STAGED) and "-" not in grant.holder


def unrecorded(state: MigrationState) -> dict[NetworkAddress, str]:
    """Return the node of each address that is in use, and that neither plugin knows of.

    Whereabouts can report success after a failed write, and its reconciler frees the addresses of
    pods that are slow to start. A reservation is the only trace until such a pod shows its status.
    """
    starting = {name for name, pod in state.pods.items() if not multus.secondary_networks(pod)}
    reserved = [
        ReportedAddress(address, each.spec.podref)
        for each in state.reservations
        if each.spec.podref in starting
        for subnet in state.affected_ranges
        if (ip := names.reserved_address(each.name, subnet.space))
        and subnet.contains(address := NetworkAddress.of(subnet.space, ip))
    ]
    known = {address for address, _ in state.pool_entries} | state.grants.keys()
    return {
        address: state.pods[pod].spec.node_name
        for address, pod in reserved + state.pod_addresses
        if address not in known
    }


def orphans(state: MigrationState) -> list[ReportedAddress]:
    """Return entries whose pod is gone, or only left its name to one with other addresses."""

    def may_have(pod: Pod | None, address: NetworkAddress) -> bool:
        if pod is None:
            return False
        may_be_starting = not any(multus.addresses(pod))
        shown = (ip for *_, ip in multus.addresses(pod, with_default=True))
        return may_be_starting or address.ip in shown

    return [
        each for each in state.pool_entries if not may_have(state.pods.get(each.pod), each.address)
    ]


def duplicates(state: MigrationState) -> Iterator[Obstacle]:
    """Yield addresses with several users. Listings differ in age, so only lasting ones count."""
    entries, users = state.pool_entries, defaultdict[NetworkAddress, dict[str, str]](dict)
    for address, pod in entries:
        users[address][pod] = f"{pod or 'an entry without a pod'} (in a pool)"
    for address, pod in state.pod_addresses:
        users[address][pod] = f"{pod} (in its network-status)"
    in_pools = {address for address, _ in entries}
    for address, pods in sorted(users.items()):
        claimants, grant = sorted(pods.values()), state.grants.get(address)
        if grant and not is_staged(grant):
            nodes = {state.pods[pod].spec.node_name for pod in pods if pod in state.pods}
            if address in in_pools or nodes != {grant.node}:
                claimants.append(f"node {grant.node} (granted by {ipam.PLUGIN})")
        if len(claimants) > 1:
            yield duplicate(address, join_names(claimants))


def duplicate(address: NetworkAddress, claimants: str) -> Obstacle:
    """Return the obstacle for an address with several users."""
    fix = "Delete all of those pods but one, and any pool entry whose pod is gone."
    return Obstacle("duplicate", f"{address} is claimed by {claimants}.", fix)
