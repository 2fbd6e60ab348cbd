"""Finds what makes a migration unsafe, in one reading of the cluster."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_network

from unstall.ipam.migration import presence, usage
from unstall.ipam.migration.definitions import LAST_APPLIED, OURS, WHEREABOUTS
from unstall.ipam.migration.outcome import Obstacle
from unstall.ipam.migration.state import MigratedRange, MigrationState, ReportedAddress
from unstall.ipam.store.holders import is_out_of_service
from unstall.model.ipam import CNI_VERSIONS, AddressHolder
from unstall.model.node import Node
from unstall.model.phrasing import join_names, pluralize, span_of
from unstall.systems import cni, selectors
from unstall.systems.whereabouts import names

_MAX_NODES = 20
_HEADROOM = 1 << 32  # more addresses than a range will ever have in use
_NO_SLICES = "Marks cannot cover node slices. Stop the network's pods, and edit it by hand."


_LEAVE_OUT = "Or leave out nodes that never run these pods with --nodes."
_SET_FOLDER = (
    "If the runtime's plugins are elsewhere, name that folder in the chart's host.cniBinDir, or "
    "install ours there and give the agent --ipam-cni-bin-dir."
)
_NO_AGENT = Obstacle("no-agent", "No agent is registered", f"Run the agent there. {_LEAVE_OUT}")
_UNREPORTED = Obstacle(
    "no-plugin",
    "The agent has not reported where the CNI plugins lie",
    f"Upgrade it to this release, and wait until it is ready. {_LEAVE_OUT}",
)
_SILENT = Obstacle(
    "no-agent",
    f"The agent has not been ready for {span_of(presence.STALE_AFTER.total_seconds())}",
    f"Start it, or see its log. {_LEAVE_OUT}",
)


def sharing_obstacles(state: MigrationState) -> Iterator[Obstacle]:
    """Yield what would keep Whereabouts from seeing our marks, or us from seeing its entries."""
    yield from _lost_grants(state)
    yield from _unreadable(state)
    yield from _sliced(state)
    yield from _uncovered(state)
    yield from _in_another_space(state)
    yield from _beyond_offsets(state)


def switch_obstacles(state: MigrationState) -> Iterator[Obstacle]:
    """Yield what Whereabouts accepts, and would fail every ADD after the switch."""
    for network in state.chosen:
        if network.plugins and not (network.fault or network.has_served_version):
            detail = f"{network.name} has no cniVersion that {OURS} serves."
            fix = (
                f'Set "cniVersion" in its config to one from {CNI_VERSIONS[0]} to '
                f"{CNI_VERSIONS[-1]} that its other plugins serve too."
            )
            yield Obstacle("cni-version", detail, fix)


def finish_obstacles(state: MigrationState) -> Iterator[Obstacle]:
    """Yield what could still use an address through Whereabouts after `--finish`."""
    for name in dict.fromkeys(
        each.name for each, _ in state.whereabouts_ranges(state.affected_ranges)
    ):
        detail = f"{name} still gets addresses of these pools from Whereabouts."
        yield Obstacle("still-whereabouts", detail, "Migrate it first, without --finish.")
    for network in state.affected_networks:
        if WHEREABOUTS not in network.plugins and network.was_applied_with_whereabouts:
            detail = f"The manifest of {network.name}, as last applied, still names Whereabouts."
            fix = f'Apply it with "type": "{OURS}". If there is none, remove its {LAST_APPLIED}.'
            yield Obstacle("stale-manifest", detail, fix)
    for address in (address for address, pod in state.pool_entries if not pod):
        detail = f"{address} is kept from use by a pool entry that names no pod."
        yield Obstacle(
            "orphans", detail, 'Add it to the networks\' "exclude", and remove the entry.'
        )
    # A kubelet that is down leaves the sandbox of a force-deleted pod running.
    silent = [node.name for node in state.nodes if _is_usable(node) and not node.is_ready]
    if silent and (orphans := usage.orphans(state)):
        detail = (
            f"{pluralize(len(orphans), 'address', 'addresses')} of pods that are gone, such as "
            f"{orphans[0].address}, may still be in use on {join_names(silent, _MAX_NODES)}."
        )
        fix = "Bring those nodes back, or turn them off and taint them as out of service."
        yield Obstacle("orphans", detail, fix)


def agent_obstacles(state: MigrationState, node_selector: str) -> Iterator[Obstacle]:
    """Yield what keeps nodes that could run the networks' pods from using unstall-ipam.

    Each fault comes once, with the nodes that have it. One good agent is enough for a node.
    """
    holders: dict[str, list[AddressHolder]] = defaultdict(list)
    for holder in state.holders:
        holders[holder.spec.node].append(holder)
    is_switching = any(WHEREABOUTS in each.plugins for each in state.chosen)
    nodes: dict[Obstacle, list[str]] = defaultdict(list)
    for node in _candidate_nodes(state, node_selector):
        faults = [
            _agent_obstacle(state.reports, node, holder, is_switching=is_switching)
            for holder in holders[node.name]
            if not holder.spec.release and holder.spec.node_uid in ("", node.metadata.uid)
        ] or [_NO_AGENT]
        if faults[0] and all(faults):
            nodes[faults[0]].append(node.name)
    for fault, affected in nodes.items():
        yield Obstacle(
            fault.cause, f"{fault.detail} on {join_names(affected, _MAX_NODES)}.", fault.fix
        )


def _lost_grants(state: MigrationState) -> Iterator[Obstacle]:
    """Refuse while grants are lost: marks are made from them, and agents claim nothing."""
    if awaited := state.epoch.awaited_nodes(state.nodes):
        nodes = join_names(awaited, _MAX_NODES)
        detail = f"Grants were lost, and those of {nodes} are yet to be written back."
        fix = "Start the agents there. Taint a node that is off as out of service."
        yield Obstacle("grants-lost", detail, fix)


def _unreadable(state: MigrationState) -> Iterator[Obstacle]:
    """Refuse a network that cannot be read, since it may overlap any other."""
    others = [each for each in state.networks if WHEREABOUTS in each.plugins]
    for network in {each.name: each for each in (*state.chosen, *others)}.values():
        if network.fault:
            fix = "Write its whole ipam block into the definition, or delete the definition."
            yield Obstacle("unreadable", f"{network.name} cannot be read: {network.fault}.", fix)
        elif not network.plugins:
            detail = f"{network.name} uses neither {WHEREABOUTS} nor {OURS}."
            yield Obstacle("unreadable", detail, "Leave it out.")


def _sliced(state: MigrationState) -> Iterator[Obstacle]:
    chosen = [(network, ip_range) for network in state.chosen for ip_range in network.ranges]
    sliced = [
        n.name
        for n, s in chosen + state.whereabouts_ranges(state.affected_ranges)
        if s.slice_length
    ]
    for name in dict.fromkeys(sliced):
        yield Obstacle("node-slices", f"{name} sets node_slice_size.", _NO_SLICES)
    for each in () if sliced else state.slice_pools:  # a flat file can set it too
        with suppress(ValueError):
            network = ip_network(each.spec.range, strict=False)
            if any(
                s.space in ("", each.name) and s.network.overlaps(network)
                for s in state.affected_ranges
            ):
                detail = f"NodeSlicePool {each.name} cuts {network} into slices."
                yield Obstacle("node-slices", detail, _NO_SLICES)


def _uncovered(state: MigrationState) -> Iterator[Obstacle]:
    """Refuse pools whose name or offsets do not follow from their range as agents expect."""
    neighbours = [
        MigratedRange.of(ip_range) for _, ip_range in state.whereabouts_ranges(state.subnets)
    ]
    expected = {subnet.pool_name for subnet in state.subnets + neighbours}
    for pool in state.all_pools:
        network, name = pool.network, pool.metadata.name
        is_plain = network is not None and pool.spec.range.removeprefix(names.SEAL) == str(network)
        if network and is_plain and names.pool_prefix(name, network) is not None:
            continue
        overlaps = network and any(network.overlaps(each.network) for each in state.affected_ranges)
        if name in expected or (overlaps and pool.spec.allocations):
            detail = f"IPPool {pool} has the range {pool.spec.range!r}, which marks do not cover."
            yield Obstacle("uncovered-pool", detail, "Stop the pods that it lists, and delete it.")


def _in_another_space(state: MigrationState) -> Iterator[Obstacle]:
    """Refuse a pool whose `network_name` only a flat file on the nodes can have set."""
    strays = set(state.pod_addresses) - set(state.pool_entries)
    for space in dict.fromkeys(address.space for address, _ in strays):
        others = {each.space for network in state.networks for each in network.ranges}
        for pool in state.all_pools:
            entries = (ReportedAddress(s, e.podref) for s, e in pool.allocated(space).items())
            if not any(map(pool.serves, others)) and (found := strays.intersection(entries)):
                address, pod = min(found)
                detail = f"{pod} has {address} from IPPool {pool}, which no definition leads to."
                fix = "Copy the flat file's network_name into the definition."
                yield Obstacle("uncovered-pool", detail, fix)


def _beyond_offsets(state: MigrationState) -> Iterator[Obstacle]:
    chosen = [(network, ip_range) for network in state.chosen for ip_range in network.ranges]
    for network, ip_range in chosen + state.whereabouts_ranges(state.subnets):
        last = ip_range.usable.lowest(_HEADROOM).spans[-1][1]
        if last - int(ip_range.network.network_address) >= names.OFFSET_LIMIT:
            detail = (
                f"{network.name} starts so far into {ip_range} "
                "that Whereabouts forgets its entries."
            )
            yield Obstacle("offset", detail, "Stop the network's pods, and edit it by hand.")
    for subnet, pool in state.pools:
        if subnet.network.version == 4 and (keys := _unwritable_keys(list(pool.spec.allocations))):
            detail = f"IPPool {pool} has the key {keys[0]}, so Whereabouts cannot record any ADD."
            yield Obstacle("offset", detail, "Remove that entry.")


def _unwritable_keys(keys: Sequence[str]) -> list[str]:
    """Return the keys that Whereabouts reads in an IPv4 pool, and then fails to write back."""
    numbers = {key: int(key) for key in keys if re.fullmatch(r"[+-]?[0-9]{1,19}", key)}
    limit = names.OFFSET_LIMIT
    return [key for key, n in numbers.items() if -limit <= n < 0 or (1 << 32) - 1 <= n < limit]


def _is_usable(node: Node) -> bool:
    is_windows = node.metadata.labels.get("kubernetes.io/os") == "windows"
    return not (is_windows or is_out_of_service(node))


def _candidate_nodes(state: MigrationState, node_selector: str) -> list[Node]:
    """Return the nodes that run the networks' pods, or could."""
    chosen, wanted = {each.name for each in state.chosen}, selectors.parse(node_selector)
    users = {pod for _, pod in state.pool_entries + state.pod_addresses}
    running = {
        pod.spec.node_name
        for name, pod in state.pods.items()
        if name in users or any(f"{r.namespace}/{r.name}" in chosen for r in cni.networks_of(pod))
    }
    return [
        node
        for node in state.nodes
        if node.name in running
        or (_is_usable(node) and selectors.matches(wanted, node.metadata.labels))
    ]


def _agent_obstacle(
    reports: presence.AgentReports, node: Node, holder: AddressHolder, *, is_switching: bool
) -> Obstacle | None:
    """Return what is wrong with one agent. Its `detail` lacks the nodes' names."""
    report = reports.by_holder.get(holder.name)
    if report is None:
        return _UNREPORTED if is_switching else None
    if reports.is_stale(report) and node.is_ready:  # no pod starts on any other
        return _SILENT
    if not is_switching:
        return None
    if report.plugins is None:
        fix = f"Mount it in the agent's pod at {presence.HOST}{report.folder}. {_SET_FOLDER}"
        return Obstacle("no-plugin", f"The agent cannot read {report.folder}", fix)
    if lacking := [each for each in (OURS, WHEREABOUTS) if each not in report.plugins]:
        fix = f"{OURS} must lie beside {WHEREABOUTS}. {_SET_FOLDER} {_LEAVE_OUT}"
        return Obstacle("no-plugin", f"{report.folder} lacks {join_names(lacking)}", fix)
    return None
