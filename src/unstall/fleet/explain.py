"""Explains a rollout of Fleet's: from the management cluster, and on to the pods if it can."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from unstall.analysis.cluster import ClusterView
from unstall.causes import engine, findings, missing_evidence, scope
from unstall.causes.report import Question, report_on
from unstall.fleet.trace import downstream
from unstall.fleet.trace import engine as rollouts
from unstall.fleet.trace import scope as asked
from unstall.fleet.trace.index import FleetIndex
from unstall.fleet.trace.rollout import BundleRollout
from unstall.model.delivery import Standing
from unstall.model.errors import UsageError
from unstall.model.finding import Report
from unstall.model.fleet_status import BundleDeployment
from unstall.model.phrasing import listed
from unstall.model.snapshot import Snapshot, Unread
from unstall.model.target import Target

FEW_DELIVERIES = 50

_NAMESAKE = "the one in that context is not the one that Fleet installed; is it the right cluster?"


@dataclass(frozen=True)
class Downstream:
    """A second cluster, which has a clock of its own and so a snapshot of its own."""

    context: str
    kubectl_flags: str
    read: Callable[[Sequence[BundleDeployment]], Snapshot]


def trace(
    view: ClusterView, target: Target, question: Question, beyond: Downstream | None
) -> Report:
    """For a target that is not Fleet's, that is all of Fleet and all pods."""
    estate = FleetIndex(view)
    found = rollouts.survey(estate, target)
    there, followed, unread = view, found.journeys, list(found.unread.values())
    if beyond:
        followed = _on_one_cluster(estate, found.journeys, beyond.context)
        deployments = [each.pair.deployment for each in followed if each.pair.deployment]
        there = ClusterView(beyond.read(deployments), view.slow, view.grace, view.advisories)
        unread += (
            Unread(f"{ref.kind.lower()}/{ref.name} in {ref.namespace}", _NAMESAKE)
            for ref in downstream.namesakes(there, followed)
        )
    one_cluster = len({each.pair.cluster.ref for each in followed}) == 1
    trusted = bool(beyond) or (one_cluster and not view.snapshot.live)
    behind = {id(each): downstream.behind(there, each, trusted=trusted) for each in followed}
    if target.is_fleet:
        pods = downstream.scope_of(there, target, (ref for refs in behind.values() for ref in refs))
    else:
        pods = scope.select(view, target)
    examined = engine.diagnose_all(there, pods, question.silenced)
    journeys = [
        downstream.reconsidered(there, j, behind.get(id(j), []), examined) for j in found.journeys
    ]

    flags = beyond.kubectl_flags if beyond else question.kubectl_flags
    own = engine.Diagnoses(list(rollouts.stalls_of(journeys, found.stalls)))
    failing = question.fails_on([*examined.stalls, *own.stalls])
    unsaid = missing_evidence.unsaid(there, pods, examined, failing=failing, pods_expected=False)
    of_pods = report_on(there, pods, examined, replace(question, kubectl_flags=flags), unsaid)
    of_fleet = report_on(view, scope.Scope(target, [], []), own, question)
    if not target.is_fleet and of_pods.pods:
        harmless = "the question is about pods, and not about Fleet's rollouts"
        unread = [Unread(each.what, each.why, harmless) for each in unread]
    journeys.sort(
        key=lambda each: (each.diagnosis is None, each.state is Standing.READY, not each.rounds)
    )
    shown = journeys if question.all_timelines else journeys[:FEW_DELIVERIES]
    return structs.replace(
        of_pods,
        findings=tuple(sorted((*of_fleet.findings, *of_pods.findings), key=findings.importance)),
        unread=tuple(dict.fromkeys((*of_fleet.unread, *of_pods.unread, *unread))),
        now=view.now,
        ignored=dict(Counter(of_fleet.ignored) + Counter(of_pods.ignored)),
        rollouts=dict(Counter(each.state for each in journeys)),
        deliveries=tuple(each.delivery for each in shown),
    )


def _on_one_cluster(
    estate: FleetIndex, journeys: list[BundleRollout], context: str
) -> list[BundleRollout]:
    """The target's only cluster, or the one that goes by the context's name."""
    clusters = {each.pair.cluster.ref for each in journeys}
    if len(clusters) <= 1:
        return journeys
    try:
        meant = asked.site_named(estate, context).cluster.ref
    except UsageError:
        names = listed(sorted(ref.name for ref in clusters))
        raise UsageError(f"say with --cluster which of {names} the context {context} is") from None
    return [each for each in journeys if each.pair.cluster.ref == meant]
