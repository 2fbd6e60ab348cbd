"""Diagnoses a pod that has no node."""

from dataclasses import replace
from typing import NamedTuple

from unstall.analysis.cluster import quote_message
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis, unknown
from unstall.analysis.fit.volumes import UNBOUND
from unstall.causes import event_errors
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import (
    autoscaling,
    binding,
    dra,
    eligibility,
    failed_scheduling,
    pinning,
    queues,
    volumes,
)
from unstall.model.meta import Origin
from unstall.model.phrasing import join_names
from unstall.model.timeline import Stage
from unstall.systems import scheduler
from unstall.systems.event_classes import EventClass, squash

_DEFAULT_SCHEDULER = "default-scheduler"
_GATED = "SchedulingGated"
# The scheduler retries every five minutes, and renews a series of events every thirty.
_LONGEST_SILENCE = 40 * 60


class _FailedAttempt(NamedTuple):
    """A scheduler's refusal, from an event or from the PodScheduled condition."""

    reason: str
    message: str
    evidence: str
    age: float = 0


def diagnose(context: PodContext) -> Diagnosis:
    """Return why the pod has no node: a gate, a pending binding, an autoscaler or a refusal."""
    if diagnosis := _diagnose_gates(context):
        return diagnosis
    refusal = diagnose_refusal(context)
    if diagnosis := binding.diagnose(context, refusal) or autoscaling.overrule(context, refusal):
        return diagnosis
    others = event_errors.current_errors(context, EventClass.OTHER)
    return (
        event_errors.diagnose(others, context.view)
        or binding.diagnose_pod_group(context)
        or _diagnose_silence(context)
    )


def diagnose_from_objects(context: PodContext, silence: Diagnosis) -> Diagnosis | None:
    """Diagnose from claims and nodes, where the scheduler's own words are missing."""
    if diagnosis := volumes.diagnose_provisioning(context):
        return diagnosis
    if silence.known or silence.message or context.pod.status.nominated_node_name:
        return None
    if claims := [claim for claim in dra.claims_of(context) if not claim.status.allocation]:
        evidence = f"Its claim {claims[0].name} is not allocated."
        return Diagnosis(
            "devices/dra-unallocatable", POSSIBLE, (evidence,), facts={"claim": claims[0].name}
        )
    diagnosis = volumes.refine(context, Diagnosis(UNBOUND, POSSIBLE))
    return diagnosis if diagnosis.related else eligibility.diagnose_shown_nodes(context)


def diagnose_refusal(context: PodContext) -> Diagnosis | None:
    """Return the cause in the scheduler's latest refusal."""
    attempts = _failed_attempts(context)
    own = [attempt for attempt in attempts if not autoscaling.is_karpenter(attempt.message)]
    if not attempts:
        return None
    latest, *earlier = own or attempts
    diagnosis = _diagnose_attempt(context, latest)
    # A message with no list of reasons may be a passing error, or a gang scheduler's remark.
    if not diagnosis.known and not diagnosis.message:
        diagnoses = (_diagnose_attempt(context, attempt) for attempt in earlier)
        if before := next((each for each in diagnoses if each.known), None):
            return before.at_most(POSSIBLE).with_evidence(f"Since then: {latest.evidence}")
    if (
        context.pod.origin is Origin.MENTION
        and latest.age > _LONGEST_SILENCE
        and context.awaits_node
    ):
        return diagnosis.at_most(POSSIBLE).with_evidence(
            "The pod may since have been placed or deleted."
        )
    return diagnosis


def _diagnose_attempt(context: PodContext, attempt: _FailedAttempt) -> Diagnosis:
    reason, message, evidence, _ = attempt
    refusal = scheduler.parse(message)
    told = event_errors.diagnose_status("", reason, message, frame="schedule")
    # A gang's hold outranks whatever it says of single nodes.
    if told and (not refusal.reasons or told.cause == binding.GATED):
        return volumes.refine(context, told)
    if autoscaling.is_karpenter(message) or not (refusal.reasons or refusal.unfamiliar):
        summary = "The scheduler refuses the pod."
        return unknown(Stage.SCHEDULING, summary, evidence, error=message)
    diagnosis = failed_scheduling.diagnose(context, refusal, message, evidence)
    diagnosis = pinning.tag_if_pinned(context, refusal, volumes.refine(context, diagnosis))
    from unstall.causes.rules.fit import refinement  # most runs meet no refusal

    diagnosis = refinement.refine(context, refusal, diagnosis)
    if cordoned := diagnosis.facts.get("cordoned"):
        from unstall.causes.rules import drains

        budgets = drains.waiting_for(context.view, context.pod, cordoned)
        return replace(diagnosis, blocked_by=(*diagnosis.blocked_by, *budgets))
    return diagnosis


def _failed_attempts(context: PodContext) -> list[_FailedAttempt]:
    """Return the pod's refusals, newest first.

    The condition leads, since a series of events keeps its first message.
    """
    view = context.view
    attempts = [
        _FailedAttempt(event.reason, event.message, view.quote(event), view.since(event.last) or 0)
        for _, _, event in reversed(context.pod_events.of(EventClass.UNSCHEDULABLE))
    ]
    condition = context.pod.condition("PodScheduled")
    # The condition outlasts the last gate, until a scheduler looks at the pod.
    ungated = context.is_full_object and condition is not None and condition.reason == _GATED
    if condition and condition.status == "False" and condition.message and not ungated:
        evidence = quote_message(condition.reason, condition.message)
        attempts.insert(0, _FailedAttempt(condition.reason, condition.message, evidence))
    # A paste may end within a message that it also holds in full.
    if len(attempts) > 1:
        first, second = (squash(attempt.message).rstrip(".…│") for attempt in attempts[:2])
        if first != second and second.startswith(first):
            del attempts[0]
    return attempts


def _diagnose_gates(context: PodContext) -> Diagnosis | None:
    pod = context.pod
    gates = [gate.name for gate in pod.spec.scheduling_gates]
    condition = pod.condition("PodScheduled")
    shown = (condition and condition.reason, pod.listing and pod.listing.status, pod.status.reason)
    if not gates and (context.is_full_object or _GATED not in shown):
        return None
    evidence = f"The pod carries the scheduling gate {join_names(gates)}." if gates else ""
    if any(gate.startswith("kueue.x-k8s.io/admission") for gate in gates):
        return replace(queues.diagnose(context.view, pod, evidence), confidence=CERTAIN)
    diagnosis = Diagnosis(binding.GATED, CERTAIN, (evidence or "Its status is SchedulingGated.",))
    return diagnosis.with_evidence(gate=gates[0]) if gates else diagnosis


def _diagnose_silence(context: PodContext) -> Diagnosis:
    """Diagnose a pod that no scheduler is seen to have refused.

    A scheduler that looks at a pod always writes a condition, and that does not expire.
    """
    pod = context.pod
    shows_conditions = pod.origin is Origin.OBJECT or (
        pod.origin is Origin.DESCRIBE and bool(pod.status.qos_class)  # printed after them
    )
    if (
        not pod.condition("PodScheduled")
        and not context.pod_events
        and context.mentions("schedulerName")
    ):
        evidence = "The pod has no event, and the text speaks of a scheduler of its own."
        return Diagnosis("scheduling/no-scheduler", POSSIBLE, (evidence,))
    if pod.condition("PodScheduled") or not shows_conditions:
        summary = "The pod has no node, and the evidence lacks the scheduler's reason."
        return unknown(Stage.SCHEDULING, summary)
    if spoken := [entry.event for entry in context.pod_events if "scheduler" in entry.event.source]:
        summary = "A scheduler has seen the pod, and has neither placed nor refused it."
        return unknown(Stage.SCHEDULING, summary, context.view.quote(spoken[-1]))
    name = pod.spec.scheduler_name
    diagnosis = Diagnosis(
        "scheduling/no-scheduler",
        LIKELY if (context.waited or context.view.slow) >= context.view.slow else POSSIBLE,
        ("The pod has no node, no gate, no PodScheduled condition and no scheduler event.",),
    )
    if name and name != _DEFAULT_SCHEDULER:
        diagnosis = diagnosis.with_evidence(f"It asks for the scheduler {name}.")
    return diagnosis.with_evidence(scheduler=name)
