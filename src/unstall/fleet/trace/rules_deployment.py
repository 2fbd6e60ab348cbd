"""A Bundle that has a BundleDeployment on the cluster."""

from unstall.analysis.cluster import quoted
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis
from unstall.fleet.trace import dependencies, rules_paused
from unstall.fleet.trace.dependencies import NOT_APPLIED
from unstall.fleet.trace.index import FleetIndex
from unstall.fleet.trace.targets import BundleTarget
from unstall.model.delivery import Leg
from unstall.model.fleet_status import BundleDeployment, FleetCondition, Installed, condition
from unstall.model.phrasing import listed, span_of
from unstall.model.timeline import Bound

FAILED, NOT_READY = "rollout/fleet-install-failed", "rollout/fleet-not-ready"

_MOST_RESOURCES = 3


def diagnose(
    estate: FleetIndex, pair: BundleTarget, deployment: BundleDeployment, wait: Leg | None
) -> Diagnosis | None:
    """None if it is ready, or has only just begun."""
    outdated = _is_outdated(pair, deployment)
    if deployment.is_ready and not (outdated or _is_unread(estate, pair)):
        return None
    if held := rules_paused.paused(pair):
        return held
    if outdated and (held := rules_paused.behind_partition(estate, pair)):
        return held
    if _is_unread(estate, pair) or deployment.spec.paused:
        what = "resumed" if deployment.spec.paused else "changed"
        evidence = f"Bundle {pair.bundle.name} was {what}, and Fleet has not acted on that."
        return rules_paused.with_controller(estate, pair.bundle, evidence)
    if not deployment.is_released:
        summary = f"The change is staged for {pair.cluster.name}, and the rollout holds it back."
        evidence = (
            "Its stagedDeploymentID is not its deploymentID, as when maxUnavailable is reached."
        )
        return Diagnosis(rules_paused.PARTITION, LIKELY, (evidence,), summary)
    if deployment.is_ready:
        return None
    return _by_agent(estate, pair, deployment, wait)


def _by_agent(
    estate: FleetIndex, pair: BundleTarget, deployment: BundleDeployment, wait: Leg | None
) -> Diagnosis | None:
    view = estate.view
    offline = rules_paused.offline(view, pair.site)
    if error := deployment.error:
        diagnosis = dependencies.reported(pair, deployment, error) or _failed(deployment, error)
        if diagnosis.cause == NOT_APPLIED and offline:
            return offline
        if diagnosis.cause == NOT_APPLIED and dependencies.were_just_met(estate, pair, deployment):
            return None
        is_waiting = diagnosis.cause != FAILED and "missing" not in diagnosis.tags
        if is_waiting and _is_brief(estate, pair, wait):
            return None
        stale = "The agent has since gone silent, so this may be out of date."
        return diagnosis.at_most(LIKELY).with_evidence(stale) if offline else diagnosis
    if offline or _is_brief(estate, pair, wait):
        return offline
    if deployment.is_applied:
        return _not_ready(deployment)
    return dependencies.unreported(pair, deployment) or _not_applied(estate, pair)


def _is_brief(estate: FleetIndex, pair: BundleTarget, wait: Leg | None) -> bool:
    """Whether it is known to be. No wait is longer than the BundleDeployment is old."""
    slow, deployment = estate.view.slow, pair.deployment
    age = estate.view.since(deployment.metadata.creation_timestamp) if deployment else None
    if age is not None and age < slow:
        return True
    if wait is None or wait.duration.seconds >= slow:
        return False
    edited = estate.view.since(deployment.metadata.edited) if deployment else None
    return wait.duration.bound is not Bound.AT_LEAST or (edited is not None and edited < slow)


def _is_outdated(pair: BundleTarget, deployment: BundleDeployment) -> bool:
    """Where a rollout stops, the later partitions are not even staged. An ID starts with a hash."""
    digest = pair.bundle.status.resources_sha256_sum
    return bool(digest) and not deployment.wanted_id.startswith(f"s-{digest[:61]}")


def _is_unread(estate: FleetIndex, pair: BundleTarget) -> bool:
    """Whether the controller has yet to read an edit of the Bundle that is not brand new."""
    meta, seen = pair.bundle.metadata, pair.bundle.status.observed_generation
    age = estate.view.since(meta.edited)
    return 0 < seen < meta.generation and (age is None or age >= estate.view.slow)


def _failed(deployment: BundleDeployment, error: FleetCondition) -> Diagnosis:
    diagnosis = Diagnosis(FAILED, CERTAIN, (rules_paused.said("The agent reports", error),))
    reported, edited = error.last_update_time, deployment.metadata.edited
    if reported and edited and reported < edited and not deployment.is_applied:
        doubt = "The BundleDeployment has changed since, so this may be about an earlier version."
        return diagnosis.at_most(LIKELY).with_evidence(doubt)
    return diagnosis


def _not_applied(estate: FleetIndex, pair: BundleTarget) -> Diagnosis:
    evidence = (
        "The BundleDeployment is written, and the agent reports neither success nor an error."
    )
    silence = estate.view.since(pair.site.heard)
    heard = "" if silence is None else f"The agent was last heard {span_of(silence)} ago."
    return Diagnosis(NOT_APPLIED, POSSIBLE, (evidence,)).with_evidence(heard)


def _not_ready(deployment: BundleDeployment) -> Diagnosis:
    status = deployment.status
    evidence = [_account(each) for each in status.non_ready_status[:_MOST_RESOURCES]]
    if more := status.non_ready_status[_MOST_RESOURCES:]:
        evidence.append(f"Nor {'are' if more[1:] else 'is'} {listed(e.name for e in more)} ready.")
    found = condition(status.conditions, "Monitored", "False")
    found = found or condition(status.conditions, "Ready", "False")
    if found and not evidence:
        evidence.append(rules_paused.said("The agent reports", found))
    return Diagnosis(NOT_READY, CERTAIN, tuple(evidence) or ("Its status.ready is not set.",))


def _account(resource: Installed) -> str:
    where = f" in {resource.namespace}" if resource.namespace else ""
    summary = resource.summary
    why = "; ".join(summary.message) or summary.state if summary else ""
    return quoted(f"{resource.kind} {resource.name}{where} is not ready", why)
