"""Why a remedy must stay for now. Without `ipam` or `gate`, pods would stop starting."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from unstall.ipam.inspect.state import IpamState, shares_of
from unstall.ipam.store import whereabouts_sync
from unstall.model import ipam
from unstall.model.phrasing import join_names, pluralize
from unstall.remedies.uninstall.agents import UNTAINTED, ChartWorkload


class UninstallBlocker(NamedTuple):
    """A reason why a remedy must stay, and how to remove that reason."""

    what: str
    way_out: str
    command: str = ""


def release_blockers(unknown: Collection[str], *, namespace: str) -> Iterator[UninstallBlocker]:
    """Yield a blocker if agents run remedies that the release's latest revision lacks.

    Helm deletes what that revision lists, even if it never took effect.
    """
    if unknown:
        yield UninstallBlocker(
            f"The agents run {join_names(sorted(unknown))}, "
            "which the release's latest revision lacks.",
            "Upgrade with the last values that succeeded, or Helm would leave them behind:",
            f"helm upgrade -n {namespace} RELEASE CHART --reset-then-reuse-values",
        )


def gate_blockers(agents: ChartWorkload, *, annotate: str) -> Iterator[UninstallBlocker]:
    """Yield a blocker until the operator confirms that new nodes register untainted.

    No object shows the kubelets' flags of nodes to come. The confirmation names the DaemonSet's
    generation, so that it lapses with the next change.
    """
    metadata = agents.metadata
    if metadata.annotations.get(UNTAINTED) != str(metadata.generation):
        yield UninstallBlocker(
            "New nodes may still register with the start-up taint, which no agent would lift.",
            "Take it out of every node template and NodeReadinessRule. Then confirm that:",
            f"{annotate} daemonset/{metadata.name} {UNTAINTED}={metadata.generation}",
        )


def ipam_blockers(state: IpamState, *, flags: str) -> Iterator[UninstallBlocker]:
    """Yield a blocker for the networks, addresses and Whereabouts entries that need `ipam`."""
    networks = [
        each.namespaced_name
        for each in state.definitions
        # By its text, so that one which does not parse, or has it further down its chain, counts.
        if f'"{ipam.PLUGIN}"' in each.spec.config
    ]
    if networks:
        yield UninstallBlocker(
            f"{ipam.PLUGIN} is still named by {join_names(networks)}.",
            "Delete each such network, or move it back to Whereabouts:",
            f"unstall ipam migrate {networks[0]} --reverse {flags}".rstrip(),
        )
    if used := _count_in_use(state):
        yield UninstallBlocker(
            f"Pods may still use {pluralize(used, 'address', 'addresses')} from {ipam.PLUGIN}.",
            "Replace those pods. A node's own CNI configuration may name the plugin too. "
            "If they are gone already, the agents free their addresses within minutes.",
            f"unstall ipam status {flags}".rstrip(),
        )
    marked = [
        str(pool)
        for pool in state.pools
        if any(map(whereabouts_sync.is_mark, pool.spec.allocations.values()))
    ]
    if marked and not (networks or used):
        yield UninstallBlocker(
            f"Nodes still hold addresses in Whereabouts' {join_names(marked)}, "
            "which it would lose.",
            "Wait for --ipam-forget-after, and release any node that is stranded:",
            f"unstall ipam status {flags}".rstrip(),
        )


def _count_in_use(state: IpamState) -> int:
    """Count the addresses that live agents hold and have not reported as idle."""
    live = (share for share in shares_of(state).values() if not share.stranding)
    uses = (state.use(address) for share in live for address in share.addresses)
    return sum(use is None or use.state != "idle" for use in uses)
