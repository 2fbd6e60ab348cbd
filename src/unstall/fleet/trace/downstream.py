"""Links a rollout to its workloads, whose pods' stalls say more than "not ready"."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY
from unstall.analysis.owners import pods_of
from unstall.causes.engine import Diagnoses
from unstall.causes.scope import Scope
from unstall.fleet.trace import rules_deployment
from unstall.fleet.trace.rollout import BundleRollout
from unstall.fleet.upstream import installed
from unstall.model.meta import Ref
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod
from unstall.model.target import Target
from unstall.model.workload import Workload


def find_workloads(view: ClusterView, rollout: BundleRollout, *, trusted: bool) -> list[Ref]:
    """Return the rollout's workloads that the view holds.

    If the view is `trusted` to be of their cluster, a name is enough where no UID or date can tell.
    """
    deployment, objects = rollout.pair.deployment, view.snapshot.objects
    trusted = trusted or installed.is_management_cluster(rollout.pair.cluster.ref)
    fits = {
        workload.ref: workload.matches(objects[workload.ref])
        for workload in (installed.workloads_of(deployment) if deployment else ())
        if workload.ref in objects
    }
    return [ref for ref, fit in fits.items() if fit or (fit is None and trusted)]


def scope_of(view: ClusterView, target: Target, refs: Iterable[Ref]) -> Scope:
    """Return the scope that holds these workloads, those that they own, and their pods."""
    snapshot, tops = view.snapshot, dict.fromkeys(refs)
    pods = [pod for ref in tops for pod in (snapshot.get(Pod, ref), *pods_of(view, ref)) if pod]
    owned = (each for ref in tops for each in (snapshot.objects[ref], *snapshot.owned_by(ref)))
    return Scope(target, pods, [each.ref for each in owned if isinstance(each, Workload)])


def refine_not_ready(
    view: ClusterView, rollout: BundleRollout, refs: list[Ref], found: Diagnoses
) -> BundleRollout:
    """Drop or reword a "not ready" diagnosis, now that the rollout's pods are diagnosed.

    `refs` are its workloads that were examined, and `found` is the result.
    """
    diagnosis = rollout.diagnosis
    if diagnosis is None or diagnosis.cause != rules_deployment.NOT_READY or not refs:
        return rollout
    if any(stall.diagnosis.active and stall.owner in refs for stall in found.stalls):
        return rollout._replace(diagnosis=None)
    if ready := _wrongly_not_ready(view, rollout, refs):
        fact = f"{join_names(ready)} {'have' if ready[1:] else 'has'} all pods ready"
        summary = f"Fleet calls Bundle {rollout.pair.bundle.name} not ready, yet {fact}."
        stale = diagnosis.at_most(LIKELY).with_evidence("The agent's report is out of date.")
        return rollout._replace(diagnosis=replace(stale, summary=summary, tags=("stale",)))
    note = "Its workloads were examined, and none of their pods is stuck."
    return rollout._replace(diagnosis=replace(diagnosis.with_evidence(note), tags=("examined",)))


def _wrongly_not_ready(view: ClusterView, rollout: BundleRollout, refs: list[Ref]) -> list[str]:
    """Return what the agent calls not ready, if all of it is workloads with ready pods."""
    deployment = rollout.pair.deployment
    blamed = [each.ref for each in deployment.status.non_ready_status] if deployment else []
    for ref in blamed:
        workload = view.snapshot.get(Workload, ref)
        if ref not in refs or workload is None or workload.missing_pods != 0:
            return []
        if not workload.wanted_pods or workload.ready_pods != workload.wanted_pods:
            return []
        if max(workload.status.replicas, 1) > workload.wanted_pods:  # an update is under way
            return []
    return [ref.type_and_name for ref in blamed]


def mismatched_workloads(view: ClusterView, rollouts: Iterable[BundleRollout]) -> Iterator[Ref]:
    """Yield the rollouts' workloads for which the view has another object of that name."""
    for rollout in rollouts:
        deployment = rollout.pair.deployment
        for workload in installed.workloads_of(deployment) if deployment else ():
            found = view.snapshot.objects.get(workload.ref)
            if found and workload.matches(found) is False:
                yield workload.ref
