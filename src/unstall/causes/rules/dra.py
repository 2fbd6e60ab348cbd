"""Diagnoses the kubelet's idle deadlock with a DRA driver, which reports no error at all.

Thirty idle minutes after its last call to a driver, kubelet 1.34.0 or 1.34.1 deadlocks on that
connection. Every later pod with a claim on the driver hangs, at its start and at its deletion.
"""

from dataclasses import replace

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView, quote_condition
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis, unknown
from unstall.causes.pod_context import PodContext
from unstall.model.dra import ResourceClaim
from unstall.model.meta import Ref
from unstall.model.node import DraStacks, KubeletEvidence, Node
from unstall.model.phrasing import join_names, pluralize
from unstall.model.remedies import DEADLOCK
from unstall.model.timeline import Stage, State
from unstall.systems import remedies, versions
from unstall.systems.event_classes import EventClass

IDLE_DEADLOCK = "devices/dra-idle-deadlock"
FORMED = (
    "The kubelet is deadlocked on an idle DRA driver connection. Every pod that starts or ends "
    "here with a claim on that driver will hang."
)
_CONFIRMED = ("confirmed",)


def diagnose_start(context: PodContext) -> Diagnosis | None:
    """Diagnose the deadlock for a pod that has no sandbox and no error."""
    failures = context.pod_events.of(EventClass.SANDBOX_FAILED)
    if context.timeline.stage is not Stage.SANDBOX or failures:
        return None
    return _diagnose_deadlock(
        context, "No sandbox has been created since it was bound, and no error reported."
    )


def diagnose_deletion(context: PodContext) -> Diagnosis | None:
    """Diagnose the deadlock for a pod whose deletion is overdue."""
    return _diagnose_deadlock(
        context, "The pod's deletion is overdue, as its claim cannot be released."
    )


def refine_unregistered_driver(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    """Blame the deadlock for an unregistered driver, if another pod on the node hangs on it.

    A deadlocked kubelet cannot register a restarted driver, and says only that it has none.
    """
    if diagnosis.cause != "devices/dra-driver-not-registered":
        return diagnosis
    driver = catalog.facts_in(diagnosis.message).get("driver", "")
    node = context.pod.spec.node_name
    hung = context.view.memoize(("hung", node, driver), lambda: _hung_neighbour(context, driver))
    if hung is None:
        return diagnosis
    evidence = (
        f"Pod {hung} on the same node hangs on this driver without an error. The driver was "
        "probably restarted since, and a deadlocked kubelet cannot register it again."
    )
    found = Diagnosis(
        IDLE_DEADLOCK, LIKELY, (*diagnosis.evidence, evidence), facts={"driver": driver}
    )
    return found.with_evidence(kubelet_version=_kubelet_version(context))


def diagnose_goroutine_dump(kubelet: KubeletEvidence) -> Diagnosis | None:
    """Diagnose the deadlock from a goroutine dump, which shows it before any pod meets it."""
    stacks = kubelet.dra_stacks
    if stacks is None or not stacks.deadlocked_connections:
        return None
    return Diagnosis(IDLE_DEADLOCK, CERTAIN, (_stack_evidence(stacks),), FORMED, tags=_CONFIRMED)


def diagnose_node(view: ClusterView, node: Node) -> Diagnosis | None:
    """Diagnose the deadlock from the condition that the `dra` remedy sets on the node.

    None if an upgrade or a goroutine dump outdates that.
    """
    condition = remedies.condition_with_status(node, DEADLOCK, "True")
    kubelet = view.snapshot.kubelets.get(node.name)
    stacks = kubelet.dra_stacks if kubelet else None
    if not condition or is_fixed_on(view, node) or (stacks and not stacks.deadlocked_connections):
        return None
    diagnosis = Diagnosis(
        IDLE_DEADLOCK, LIKELY, (quote_condition(node, condition),), FORMED, tags=_CONFIRMED
    )
    ready = node.condition("Ready")
    found, back = condition.last_transition_time, ready.last_transition_time if ready else None
    if found and back and back > found:
        doubt = "The node's readiness has changed since, so its kubelet may have been restarted."
        diagnosis = replace(diagnosis, confidence=POSSIBLE, tags=()).with_evidence(doubt)
    return diagnosis.with_evidence(node=node.name)


def is_fixed_on(view: ClusterView, node: Node) -> bool:
    """Return whether the node shows a kubelet version that does not have the bug."""
    shown = node.status.node_info.kubelet_version
    return versions.parse(shown) is not None and not _has_the_bug(view, shown)


def _diagnose_deadlock(context: PodContext, symptom: str) -> Diagnosis | None:
    claims = [claim for claim in claims_of(context) if claim.status.allocation]
    fixed = context.node is not None and is_fixed_on(context.view, context.node)
    # A dump that names no node may be another node's.
    stacks = context.kubelet.dra_stacks if context.kubelet.node or not fixed else None
    confirmed = stacks is not None and stacks.deadlocked_connections > 0
    # `describe` does not show a pod's claims, so there the dump must speak for them.
    blocked = confirmed and stacks is not None and stacks.blocked_calls > 0
    if not (claims or context.pod.spec.resource_claims or (blocked and not context.is_full_object)):
        return None
    drivers = [driver for claim in claims for driver in claim.drivers]
    shown = _kubelet_version(context)
    diagnosis = Diagnosis(
        IDLE_DEADLOCK, LIKELY, (symptom,), related=tuple(claim.ref for claim in claims)
    )
    diagnosis = diagnosis.with_evidence(
        _claim_evidence(claims), driver=join_names(drivers), kubelet_version=shown
    )
    affected = bool(shown) and _has_the_bug(context.view, shown)
    version = f"The node runs kubelet {shown}, which has this bug." if affected else ""
    if stacks is not None:
        confidence = (
            CERTAIN if blocked and context.is_full_object and context.kubelet.node else LIKELY
        )
        found = replace(diagnosis, confidence=confidence, tags=_CONFIRMED)
        return found.with_evidence(version, _stack_evidence(stacks)) if confirmed else None
    if context.node and (reported := diagnose_node(context.view, context.node)) and reported.tags:
        found = replace(
            diagnosis, confidence=CERTAIN if context.is_full_object else LIKELY, tags=_CONFIRMED
        )
        return found.with_evidence(version, *reported.evidence)
    if not shown:
        return _diagnose_without_version(context, diagnosis)
    if remedies.condition_with_status(context.node, DEADLOCK, "False"):
        diagnosis = diagnosis.with_evidence(
            "The last probe found no deadlock, but one can form after it."
        )
    return (
        diagnosis.with_evidence(version) if affected and not _too_new_to_be_idle(context) else None
    )


def _diagnose_without_version(context: PodContext, diagnosis: Diagnosis) -> Diagnosis:
    if context.view.memoize("affected version in notes", lambda: _notes_name_version(context.view)):
        return diagnosis.at_most(POSSIBLE).with_evidence(
            "The text names a version that has this bug."
        )
    summary = (
        "The pod has a device claim and hangs without an error. On kubelet 1.34.0 or 1.34.1 that "
        f"is {IDLE_DEADLOCK}, but the evidence does not show the node's version."
    )
    return unknown(Stage.DEVICES, summary, *diagnosis.evidence)


def _notes_name_version(view: ClusterView) -> bool:
    named = (version for note in view.snapshot.notes for version in versions.find_all(note.text))
    return any(_has_the_bug(view, versions.to_text(version)) for version in set(named))


def _has_the_bug(view: ClusterView, kubelet_version: str) -> bool:
    advisories = view.advisories
    return any(
        each.cause == IDLE_DEADLOCK and each.range_of(kubelet_version) for each in advisories
    )


def claims_of(context: PodContext) -> list[ResourceClaim]:
    """Return those of the pod's ResourceClaims that the evidence holds."""
    pod = context.pod
    if not context.is_full_object:
        return context.view.memoize("claims by pod", lambda: _index_by_pod_name(context.view)).get(
            pod.name, []
        )
    refs = (Ref("ResourceClaim", pod.namespace, name) for name in pod.device_claims)
    return list(filter(None, (context.snapshot.get(ResourceClaim, ref) for ref in refs)))


def _index_by_pod_name(view: ClusterView) -> dict[str, list[ResourceClaim]]:
    """Index the claims by each pod name that they could have been named after.

    A claim made from a template is named "pod-entry-suffix", and an entry may hold dashes.
    """
    index: dict[str, list[ResourceClaim]] = {}
    for claim in view.snapshot.every(ResourceClaim):
        for prefix in {claim.name.rsplit("-", cut)[0] for cut in range(1, 5)}:
            index.setdefault(prefix, []).append(claim)
    return index


def _claim_evidence(claims: list[ResourceClaim]) -> str:
    if not claims:
        return ""
    drivers = f" from {join_names(claims[0].drivers)}" if claims[0].drivers else ""
    return f"Its claim {claims[0].name} is allocated{drivers}."


def _kubelet_version(context: PodContext) -> str:
    return context.node.status.node_info.kubelet_version if context.node else ""


def _too_new_to_be_idle(context: PodContext) -> bool:
    age = context.view.since(context.node.metadata.creation_timestamp) if context.node else None
    return age is not None and age < versions.DRA_IDLE_SECONDS


def _hung_neighbour(context: PodContext, driver: str) -> str | None:
    for pod in context.snapshot.pods_on(context.pod.spec.node_name):
        if not pod.spec.resource_claims:
            continue
        other = PodContext.of(context.view, pod)
        waiting = (
            other.timeline.state is State.STARTING and (other.waited or 0) >= context.view.slow
        )
        diagnosis = diagnose_start(other) if waiting else None
        if diagnosis and diagnosis.known and driver in diagnosis.facts["driver"]:
            return pod.name
    return None


def _stack_evidence(stacks: DraStacks) -> str:
    connections = pluralize(stacks.deadlocked_connections, "driver connection")
    calls = (
        f", and {pluralize(stacks.blocked_calls, 'call')} waiting" if stacks.blocked_calls else ""
    )
    return f"The kubelet's goroutine dump shows {connections} deadlocked in ExitIdleMode{calls}."
