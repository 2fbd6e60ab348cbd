"""Who uses each address, going by pools, grants and what the pods themselves show."""

from collections import defaultdict
from collections.abc import Iterator

from unstall.ipam.migration.outcome import Obstacle
from unstall.ipam.migration.state import MigrationState, ReportedAddress
from unstall.ipam.ranges import NetworkAddress
from unstall.model import ipam
from unstall.model.ipam import Grant
from unstall.model.phrasing import listed
from unstall.model.pod import Pod
from unstall.systems import multus
from unstall.systems.whereabouts import names

# With a run's id, the holder of a grant that no agent may take yet.
STAGED = f"{ipam.IMPORTED}."


def is_staged(grant: Grant) -> bool:
    """A real holder's name ends in a dash and an id, whatever its node is called."""
    return grant.holder.startswith(STAGED) and "-" not in grant.holder


def unrecorded(survey: MigrationState) -> dict[NetworkAddress, str]:
    """The nodes of addresses that are in use, and that neither plugin knows of.

    Whereabouts can report success after a failed write, and its reconciler frees the addresses of
    pods that are slow to start. A reservation is the only trace until such a pod shows its status.
    """
    starting = {name for name, pod in survey.pods.items() if not multus.secondary_networks(pod)}
    reserved = [
        ReportedAddress(slot, each.spec.podref)
        for each in survey.reservations
        if each.spec.podref in starting
        for subnet in survey.reach
        if (address := names.reserved_address(each.name, subnet.space))
        and subnet.holds(slot := NetworkAddress.of(subnet.space, address))
    ]
    known = {slot for slot, _ in survey.recorded} | survey.grants.keys()
    return {
        slot: survey.pods[pod].spec.node_name
        for slot, pod in reserved + survey.shown
        if slot not in known
    }


def orphans(survey: MigrationState) -> list[ReportedAddress]:
    """Entries whose pod is gone, or has only left its name to a pod with other addresses."""

    def may_have(pod: Pod | None, slot: NetworkAddress) -> bool:
        if pod is None:
            return False
        may_be_starting = not any(multus.addresses(pod))
        shown = (address for *_, address in multus.addresses(pod, with_default=True))
        return may_be_starting or slot.address in shown

    return [each for each in survey.recorded if not may_have(survey.pods.get(each.pod), each.slot)]


def duplicates(survey: MigrationState) -> Iterator[Obstacle]:
    """The listings are of different moments, so only one that lasts is real."""
    entries, users = survey.recorded, defaultdict[NetworkAddress, dict[str, str]](dict)
    for slot, pod in entries:
        users[slot][pod] = f"{pod or 'an entry without a pod'} (in a pool)"
    for slot, pod in survey.shown:
        users[slot][pod] = f"{pod} (in its network-status)"
    in_pools = {slot for slot, _ in entries}
    for slot, pods in sorted(users.items()):
        claimants, grant = sorted(pods.values()), survey.grants.get(slot)
        if grant and not is_staged(grant):
            nodes = {survey.pods[pod].spec.node_name for pod in pods if pod in survey.pods}
            if slot in in_pools or nodes != {grant.node}:
                claimants.append(f"node {grant.node} (granted by {ipam.PLUGIN})")
        if len(claimants) > 1:
            yield duplicate(slot, listed(claimants))


def duplicate(slot: NetworkAddress, claimants: str) -> Obstacle:
    fix = "Delete all of those pods but one, and any pool entry whose pod is gone."
    return Obstacle("duplicate", f"{slot} is claimed by {claimants}.", fix)
