"""The workloads behind a BundleDeployment, whose stalls say more than that it is not ready."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY
from unstall.causes.engine import Diagnoses
from unstall.causes.scope import Scope
from unstall.fleet.trace import rules_deployment
from unstall.fleet.trace.rollout import BundleRollout
from unstall.fleet.upstream import installed
from unstall.model.meta import Ref
from unstall.model.phrasing import listed
from unstall.model.pod import Pod
from unstall.model.target import Target
from unstall.model.workload import Workload


def behind(view: ClusterView, journey: BundleRollout, *, trusted: bool) -> list[Ref]:
    """Its workloads in this scene. If it is `trusted` to be their cluster, a name is enough."""
    deployment, objects = journey.pair.deployment, view.snapshot.objects
    trusted = trusted or installed.is_management_cluster(journey.pair.cluster.ref)
    fits = {
        claim.ref: claim.fits(objects[claim.ref])
        for claim in (installed.claims(deployment) if deployment else ())
        if claim.ref in objects
    }
    return [ref for ref, fit in fits.items() if fit or (fit is None and trusted)]


def scope_of(view: ClusterView, target: Target, refs: Iterable[Ref]) -> Scope:
    snapshot, tops = view.snapshot, dict.fromkeys(refs)
    pods = [pod for ref in tops for pod in (snapshot.get(Pod, ref), *view.pods_of(ref)) if pod]
    owned = (each for ref in tops for each in (snapshot.objects[ref], *snapshot.owned_by(ref)))
    return Scope(target, pods, [each.ref for each in owned if isinstance(each, Workload)])


def reconsidered(
    view: ClusterView, journey: BundleRollout, refs: list[Ref], found: Diagnoses
) -> BundleRollout:
    """`refs` are its workloads that were examined, and `found` is what came of that."""
    diagnosis = journey.diagnosis
    if diagnosis is None or diagnosis.cause != rules_deployment.NOT_READY or not refs:
        return journey
    if any(stall.diagnosis.active and stall.owner in refs for stall in found.stalls):
        return journey._replace(diagnosis=None)
    if ready := _ready_after_all(view, journey, refs):
        fact = f"{listed(ready)} {'have' if ready[1:] else 'has'} all pods ready"
        summary = f"Fleet calls Bundle {journey.pair.bundle.name} not ready, yet {fact}."
        stale = diagnosis.at_most(LIKELY).with_evidence("The agent's report is out of date.")
        return journey._replace(diagnosis=replace(stale, summary=summary, tags=("stale",)))
    note = "Its workloads were examined, and none of their pods is stuck."
    return journey._replace(diagnosis=replace(diagnosis.with_evidence(note), tags=("examined",)))


def _ready_after_all(view: ClusterView, journey: BundleRollout, refs: list[Ref]) -> list[str]:
    """What the agent reports as not ready, if it is all workloads whose pods are ready."""
    deployment = journey.pair.deployment
    blamed = [each.ref for each in deployment.status.non_ready_status] if deployment else []
    for ref in blamed:
        workload = view.snapshot.get(Workload, ref)
        if ref not in refs or workload is None or workload.missing_pods != 0:
            return []
        if not workload.wanted_pods or workload.ready_pods != workload.wanted_pods:
            return []
        if max(workload.status.replicas, 1) > workload.wanted_pods:  # an update is under way
            return []
    return [f"{ref.kind.lower()}/{ref.name}" for ref in blamed]


def namesakes(view: ClusterView, journeys: Iterable[BundleRollout]) -> Iterator[Ref]:
    """Workloads whose namesake in this scene is another object."""
    for journey in journeys:
        deployment = journey.pair.deployment
        for claim in installed.claims(deployment) if deployment else ():
            found = view.snapshot.objects.get(claim.ref)
            if found and claim.fits(found) is False:
                yield claim.ref
