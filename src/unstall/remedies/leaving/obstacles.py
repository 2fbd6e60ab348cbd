"""Why a remedy must stay for now. Without `ipam` or `gate`, pods would stop starting."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from unstall.model import ipam
from unstall.model.phrasing import counted, listed
from unstall.remedies.ipam import coexistence
from unstall.remedies.ipam.census.books import Books
from unstall.remedies.ipam.census.shares import shares_of
from unstall.remedies.leaving.agents import UNTAINTED, Agents


class Obstacle(NamedTuple):
    what: str
    way_out: str
    command: str = ""


def of_release(unknown: Collection[str], *, namespace: str) -> Iterator[Obstacle]:
    """Helm deletes what its latest revision lists, even if that one never took effect."""
    if unknown:
        yield Obstacle(
            f"The agents run {listed(sorted(unknown))}, which the release's latest revision lacks.",
            "Upgrade with the last values that succeeded, or Helm would leave them behind:",
            f"helm upgrade -n {namespace} RELEASE CHART --reset-then-reuse-values",
        )


def of_gate(agents: Agents, *, annotate: str) -> Iterator[Obstacle]:
    """No object shows the kubelets' flags of nodes to come, so only the operator can know.

    The confirmation names the DaemonSet's generation, so that it lapses with the next change.
    """
    metadata = agents.metadata
    if metadata.annotations.get(UNTAINTED) != str(metadata.generation):
        yield Obstacle(
            "New nodes may still register with the start-up taint, which no agent would lift.",
            "Take it out of every node template and NodeReadinessRule. Then confirm that:",
            f"{annotate} daemonset/{metadata.name} {UNTAINTED}={metadata.generation}",
        )


def of_ipam(books: Books, *, flags: str) -> Iterator[Obstacle]:
    networks = [
        f"{each.namespace}/{each.name}"
        for each in books.definitions
        # By its text, so that one which does not parse, or has it further down its chain, counts.
        if f'"{ipam.PLUGIN}"' in each.spec.config
    ]
    if networks:
        yield Obstacle(
            f"{ipam.PLUGIN} is still named by {listed(networks)}.",
            "Delete each such network, or move it back to Whereabouts:",
            f"unstall ipam migrate {networks[0]} --reverse {flags}".rstrip(),
        )
    if used := _in_use(books):
        yield Obstacle(
            f"Pods may still use {counted(used, 'address', 'addresses')} from {ipam.PLUGIN}.",
            "Replace those pods. A node's own CNI configuration may name the plugin too. "
            "If they are gone already, the agents free their addresses within minutes.",
            f"unstall ipam status {flags}".rstrip(),
        )
    marked = [
        str(pool)
        for pool in books.pools
        if any(map(coexistence.is_mark, pool.spec.allocations.values()))
    ]
    if marked and not (networks or used):
        yield Obstacle(
            f"Nodes still hold addresses in Whereabouts' {listed(marked)}, which it would lose.",
            "Wait for --ipam-forget-after, and release any node that is stranded:",
            f"unstall ipam status {flags}".rstrip(),
        )


def _in_use(books: Books) -> int:
    """Those that a live agent has not reported as unused."""
    live = (share for share in shares_of(books).values() if not share.stranding)
    uses = (books.use(slot) for share in live for slot in share.slots)
    return sum(use is None or use.state != "idle" for use in uses)
