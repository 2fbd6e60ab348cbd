"""What makes a migration unsafe, judged from one survey."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_network

from unstall.ipam.migration import usage
from unstall.ipam.migration.agents import MOST_NODES, is_usable
from unstall.ipam.migration.definitions import LAST_APPLIED, OURS, WHEREABOUTS
from unstall.ipam.migration.outcome import Obstacle
from unstall.ipam.migration.state import MigratedRange, MigrationState, ReportedAddress
from unstall.model.ipam import CNI_VERSIONS
from unstall.model.phrasing import counted, listed
from unstall.systems.whereabouts import names

_HEADROOM = 1 << 32  # more addresses than a range will ever have in use
_NO_SLICES = "Marks cannot cover node slices. Stop the network's pods, and edit it by hand."


def to_sharing(survey: MigrationState) -> Iterator[Obstacle]:
    """Whatever would keep Whereabouts from seeing our marks, or us from seeing its entries."""
    yield from _lost(survey)
    yield from _unreadable(survey)
    yield from _sliced(survey)
    yield from _uncovered(survey)
    yield from _in_another_space(survey)
    yield from _beyond_offsets(survey)


def to_switching(survey: MigrationState) -> Iterator[Obstacle]:
    """What Whereabouts accepts, and would fail every ADD after the switch."""
    for network in survey.chosen:
        if network.plugins and not (network.fault or network.has_served_version):
            detail = f"{network.name} has no cniVersion that {OURS} serves."
            fix = (
                f'Set "cniVersion" in its config to one from {CNI_VERSIONS[0]} to '
                f"{CNI_VERSIONS[-1]} that its other plugins serve too."
            )
            yield Obstacle("cni-version", detail, fix)


def to_finishing(survey: MigrationState) -> Iterator[Obstacle]:
    for name in dict.fromkeys(each.name for each, _ in survey.on_whereabouts(survey.reach)):
        detail = f"{name} still gets addresses of these pools from Whereabouts."
        yield Obstacle("still-whereabouts", detail, "Migrate it first, without --finish.")
    for network in survey.in_reach:
        if WHEREABOUTS not in network.plugins and network.was_applied_with_whereabouts:
            detail = f"The manifest of {network.name}, as last applied, still names Whereabouts."
            fix = f'Apply it with "type": "{OURS}". If there is none, remove its {LAST_APPLIED}.'
            yield Obstacle("stale-manifest", detail, fix)
    for slot in (slot for slot, pod in survey.recorded if not pod):
        detail = f"{slot} is kept from use by a pool entry that names no pod."
        yield Obstacle(
            "orphans", detail, 'Add it to the networks\' "exclude", and remove the entry.'
        )
    # A kubelet that is down leaves the sandbox of a force-deleted pod running.
    silent = [node.name for node in survey.nodes if is_usable(node) and not node.is_ready]
    if silent and (orphans := usage.orphans(survey)):
        detail = (
            f"{counted(len(orphans), 'address', 'addresses')} of pods that are gone, such as "
            f"{orphans[0].slot}, may still be in use on {listed(silent, MOST_NODES)}."
        )
        fix = "Bring those nodes back, or turn them off and taint them as out of service."
        yield Obstacle("orphans", detail, fix)


def _lost(survey: MigrationState) -> Iterator[Obstacle]:
    """Marks are made from the grants, and agents claim nothing until those are whole again."""
    if awaited := survey.epoch.awaited(survey.nodes):
        nodes = listed(awaited, MOST_NODES)
        detail = f"Grants were lost, and those of {nodes} are yet to be written back."
        fix = "Start the agents there. Taint a node that is off as out of service."
        yield Obstacle("grants-lost", detail, fix)


def _unreadable(survey: MigrationState) -> Iterator[Obstacle]:
    """One that we cannot read may overlap any other."""
    others = [each for each in survey.networks if WHEREABOUTS in each.plugins]
    for network in {each.name: each for each in (*survey.chosen, *others)}.values():
        if network.fault:
            fix = "Write its whole ipam block into the definition, or delete the definition."
            yield Obstacle("unreadable", f"{network.name} cannot be read: {network.fault}.", fix)
        elif not network.plugins:
            detail = f"{network.name} uses neither {WHEREABOUTS} nor {OURS}."
            yield Obstacle("unreadable", detail, "Leave it out.")


def _sliced(survey: MigrationState) -> Iterator[Obstacle]:
    chosen = [(network, source) for network in survey.chosen for source in network.sources]
    sliced = [n.name for n, s in chosen + survey.on_whereabouts(survey.reach) if s.slice_length]
    for name in dict.fromkeys(sliced):
        yield Obstacle("node-slices", f"{name} sets node_slice_size.", _NO_SLICES)
    for each in () if sliced else survey.slice_pools:  # a flat file can set it too
        with suppress(ValueError):
            network = ip_network(each.spec.range, strict=False)
            if any(
                s.space in ("", each.name) and s.network.overlaps(network) for s in survey.reach
            ):
                detail = f"NodeSlicePool {each.name} cuts {network} into slices."
                yield Obstacle("node-slices", detail, _NO_SLICES)


def _uncovered(survey: MigrationState) -> Iterator[Obstacle]:
    """Pools whose name or offsets do not follow from their range as agents expect."""
    neighbours = [MigratedRange.of(source) for _, source in survey.on_whereabouts(survey.subnets)]
    expected = {subnet.pool_name for subnet in survey.subnets + neighbours}
    for pool in survey.every_pool:
        network, name = pool.network, pool.metadata.name
        is_plain = network is not None and pool.spec.range.removeprefix(names.SEAL) == str(network)
        if network and is_plain and names.pool_prefix(name, network) is not None:
            continue
        overlaps = network and any(network.overlaps(each.network) for each in survey.reach)
        if name in expected or (overlaps and pool.spec.allocations):
            detail = f"IPPool {pool} has the range {pool.spec.range!r}, which marks do not cover."
            yield Obstacle("uncovered-pool", detail, "Stop the pods that it lists, and delete it.")


def _in_another_space(survey: MigrationState) -> Iterator[Obstacle]:
    """A flat file on the nodes may set a `network_name` that the definition does not show."""
    strays = set(survey.shown) - set(survey.recorded)
    for space in dict.fromkeys(slot.space for slot, _ in strays):
        others = {each.space for network in survey.networks for each in network.sources}
        for pool in survey.every_pool:
            entries = (ReportedAddress(s, e.podref) for s, e in pool.given(space).items())
            if not any(map(pool.serves, others)) and (found := strays.intersection(entries)):
                slot, pod = min(found)
                detail = f"{pod} has {slot} from IPPool {pool}, which no definition leads to."
                fix = "Copy the flat file's network_name into the definition."
                yield Obstacle("uncovered-pool", detail, fix)


def _beyond_offsets(survey: MigrationState) -> Iterator[Obstacle]:
    chosen = [(network, source) for network in survey.chosen for source in network.sources]
    for network, source in chosen + survey.on_whereabouts(survey.subnets):
        last = source.usable.lowest(_HEADROOM).spans[-1][1]
        if last - int(source.network.network_address) >= names.OFFSET_LIMIT:
            detail = (
                f"{network.name} starts so far into {source} that Whereabouts forgets its entries."
            )
            yield Obstacle("offset", detail, "Stop the network's pods, and edit it by hand.")
    for subnet, pool in survey.pools:
        if subnet.network.version == 4 and (keys := _jamming(list(pool.spec.allocations))):
            detail = f"IPPool {pool} has the key {keys[0]}, so Whereabouts cannot record any ADD."
            yield Obstacle("offset", detail, "Remove that entry.")


def _jamming(keys: Sequence[str]) -> list[str]:
    """Whereabouts reads these in an IPv4 pool, and then fails to write them back."""
    numbers = {key: int(key) for key in keys if re.fullmatch(r"[+-]?[0-9]{1,19}", key)}
    limit = names.OFFSET_LIMIT
    return [key for key, n in numbers.items() if -limit <= n < 0 or (1 << 32) - 1 <= n < limit]
