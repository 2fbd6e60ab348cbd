"""Traces one Bundle's rollout to one cluster."""

from typing import NamedTuple

from unstall.analysis.diagnosis import LIKELY, Diagnosis
from unstall.fleet.trace import from_status, rules_blocked, rules_bundle, rules_deployment
from unstall.fleet.trace.from_recording import RecordedChange, RecordedRollout
from unstall.fleet.trace.index import FleetIndex
from unstall.fleet.trace.targets import BundleTarget
from unstall.fleet.upstream import installed
from unstall.model.fleet_status import TracedGroup
from unstall.model.phrasing import duration_of
from unstall.model.timeline import Bound, Delivery, Duration, Hop, Leg, Standing

_STATE_BY_CAUSE = {
    **dict.fromkeys(
        (rules_blocked.PAUSED, rules_blocked.PARTITION, rules_deployment.DEPENDS_ON), Standing.HELD
    ),
    rules_blocked.BACKLOG: Standing.QUEUED,
    rules_deployment.FAILED: Standing.FAILED,
}


class BundleRollout(NamedTuple):
    """One pair's state, its timed legs, and what holds it up."""

    pair: BundleTarget
    state: Standing
    legs: tuple[Leg, ...]
    changes: tuple[RecordedChange, ...]  # those that a recording saw
    diagnosis: Diagnosis | None = None
    wait: Duration | None = None

    @property
    def delivery(self) -> Delivery:
        """The rollout as the report shows it."""
        bundle, deployment = self.pair.bundle, self.pair.deployment
        workloads = installed.workloads_of(deployment) if deployment else ()
        return Delivery(
            bundle=bundle.ref,
            cluster=self.pair.cluster.ref,
            repo=bundle.repo.name,
            commit=bundle.commit,
            state=self.state,
            legs=self.legs,
            workloads=tuple(workload.ref for workload in workloads),
        )


def trace_pair(index: FleetIndex, pair: BundleTarget) -> BundleRollout:
    """Time and diagnose a pair that `is_targeted`."""
    deployment, milestones, now = pair.deployment, index.snapshot.milestones, index.view.now
    if deployment is None and not index.lacks_deployment(pair):
        return BundleRollout(pair, Standing.UNKNOWN, (), ())
    changes = (
        tuple(RecordedRollout(milestones, pair, index.releases, now).changes())
        if milestones
        else ()
    )
    latest = changes[-1] if changes and changes[-1].was_observed else None
    legs = latest.legs if latest else tuple(from_status.legs(pair, now))
    wait = legs[-1] if legs and legs[-1].ongoing else None
    if deployment:
        diagnosis = rules_deployment.diagnose(index, pair, deployment, wait)
    else:
        diagnosis = rules_bundle.diagnose(index, pair, wait, latest.trigger if latest else None)
    state = _STATE_BY_CAUSE.get(diagnosis.cause if diagnosis else "") or _standing(pair)
    if diagnosis is None and (slow := _slow_queue(index, pair, changes)):
        return BundleRollout(pair, state, legs, changes, *slow)
    # "Stuck for at most a year" would say nothing.
    known = wait.duration if wait and wait.duration.bound is not Bound.AT_MOST else None
    return BundleRollout(pair, state, legs, changes, diagnosis, known)


def _standing(pair: BundleTarget) -> Standing:
    deployment = pair.deployment
    if deployment is None:
        return Standing.QUEUED
    if deployment.is_ready:
        return Standing.READY
    return Standing.NOT_READY if deployment.is_installed else Standing.INSTALLING


def _slow_queue(
    index: FleetIndex, pair: BundleTarget, changes: tuple[RecordedChange, ...]
) -> tuple[Diagnosis, Duration] | None:
    """Diagnose a long wait in the queue that is over, unless partitions could explain it."""
    waits = [
        (leg.duration, each.trigger)
        for each in changes
        for leg in each.legs
        if leg.hop is Hop.QUEUE and not leg.ongoing and leg.duration.bound is not Bound.AT_MOST
    ]
    if not waits or len(pair.bundle.status.partitions) > 1:
        return None
    wait, trigger = max(waits, key=lambda each: each[0].seconds)
    if wait.seconds < index.view.slow:
        return None
    change = f"{trigger.kind} {trigger.name} changed" if trigger else "It was due"
    evidence = f"{change}, and the BundleDeployment followed {duration_of(wait)} later."
    cause = rules_blocked.NOT_QUEUED if isinstance(trigger, TracedGroup) else rules_blocked.BACKLOG
    return Diagnosis(cause, LIKELY, (evidence,)).ended(), wait
