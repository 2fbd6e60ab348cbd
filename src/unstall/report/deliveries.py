"""Chooses which Fleet deliveries (one Bundle to one cluster) a report shows, and words them."""

from collections.abc import Sequence

from unstall.model.finding import Finding, Report
from unstall.model.phrasing import pluralize
from unstall.model.timeline import Delivery, Hop, Standing

HOP_REMARKS = {
    Hop.GIT: "commit to Bundle",
    Hop.LABEL: "Rancher's label to Fleet's",
    Hop.QUEUE: "to the BundleDeployment",
    Hop.INSTALL: "by the agent",
    Hop.READY: "of what it installed",
}
_MOST_UNASKED = 3


def route(delivery: Delivery) -> str:
    """Return a line such as "gitrepo/shop at 4f2a9c1 → bundle/cart → cluster/edge-3: queued"."""
    commit = f" at {delivery.commit[:7]}" if delivery.commit else ""
    repo = f"gitrepo/{delivery.repo}{commit} → " if delivery.repo else ""
    return (
        f"{repo}bundle/{delivery.bundle.name} → cluster/{delivery.cluster.name}: {delivery.state}"
    )


def for_finding(report: Report, finding: Finding) -> Delivery | None:
    """Return the delivery that belongs to a finding, if exactly one does.

    It is that of the finding's first Bundle and cluster, or the one that installed its first owner.
    """
    pair, owner = set(finding.objects[:1]), finding.groups[0].owner
    wanted = {"Bundle": "Cluster", "Cluster": "Bundle"}.get(owner.kind)
    pair.update([ref for ref in finding.objects if ref.kind == wanted][:1])
    fitting = (
        each
        for each in report.deliveries
        if {each.bundle, each.cluster} == pair or owner in each.workloads
    )
    found = list(fitting)
    return found[0] if len(found) == 1 else None


def remaining(
    report: Report, findings: Sequence[Finding], *, all_timelines: bool
) -> list[Delivery]:
    """Return the deliveries to show besides those of `findings`. Many healthy ones are left out."""
    shown = [for_finding(report, finding) for finding in findings]
    rest = [each for each in report.deliveries if each not in shown]
    if not all_timelines and (findings or len(rest) > _MOST_UNASKED):
        rest = (
            [] if report.active else [each for each in rest if _is_noteworthy(each)][:_MOST_UNASKED]
        )
    return rest


def tally(report: Report) -> str:
    """Count the deliveries by state in a sentence, or return "" if there are none."""
    counts = report.rollouts
    states = (f"{counts[state]:,} {state}" for state in Standing if state in counts)
    pairs = pluralize(sum(counts.values()), "delivery", "deliveries")
    return f"{pairs} of a Bundle to a cluster: {', '.join(states)}." if counts else ""


def is_under_way(report: Report) -> bool:
    """Whether any delivery is not yet ready."""
    return any(state is not Standing.READY for state in report.rollouts)


def _is_noteworthy(delivery: Delivery) -> bool:
    watched = any(leg.duration.precision < 1 for leg in delivery.legs)
    return watched or delivery.state is not Standing.READY
