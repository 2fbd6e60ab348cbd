"""Diagnoses a deleted pod that does not go.

The kubelet stops the containers, tears the sandbox down, reports the phase, unmounts the volumes,
and then sets the grace period to 0. The pod goes once that is so and it has no finalizer.
"""

from dataclasses import replace

from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis, unknown
from unstall.causes import event_errors
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import dra, node
from unstall.model.phrasing import join_names, span_of
from unstall.model.snapshot import Clock
from unstall.model.timeline import Stage, State
from unstall.systems.event_classes import EventClass


def diagnose(context: PodContext) -> Diagnosis | None:
    """Diagnose a pod that is still there well after its deadline, or that text shows failing to go.

    A deletion that hangs holds up a StatefulSet's next pod, and often shares a start's cause.
    """
    pod, view = context.pod, context.view
    late = view.since(pod.metadata.deletion_timestamp)
    if not late or late < view.slow:
        undated = not context.is_full_object or context.snapshot.clock is not Clock.GIVEN
        leaving = context.timeline.state is State.TERMINATING
        return _diagnose_error(context) if leaving and undated else None
    overdue = f"The pod should have been gone {span_of(late)} ago."
    finalizers, grace = pod.metadata.finalizers, pod.metadata.deletion_grace_period_seconds
    released = grace == 0 or (grace is None and pod.has_ended)
    if (finalizers and released) or (grace == 0 and not context.is_full_object):
        return _diagnose_finalizer(context).with_evidence(overdue)
    diagnosis = (
        node.diagnose_down(context)
        or (None if pod.has_ended else dra.diagnose_deletion(context))
        or _diagnose_error(context)
    )
    if diagnosis is None and finalizers and (grace is None or pod.has_ended):
        return _diagnose_finalizer(context).at_most(LIKELY).with_evidence(overdue)
    also = f"It also has the finalizer {join_names(finalizers)}." if finalizers else ""
    return (diagnosis or _diagnose_silence(context)).with_evidence(overdue, also)


def _diagnose_finalizer(context: PodContext) -> Diagnosis:
    from unstall.causes.rules import finalizers

    if names := context.pod.metadata.finalizers:
        return finalizers.explain(context.view, names[0], context.pod)
    return Diagnosis(finalizers.FINALIZER, LIKELY, tags=("unnamed",))


def _diagnose_error(context: PodContext) -> Diagnosis | None:
    """Diagnose from the kubelet's failures to stop the pod."""
    errors = event_errors.current_errors(context, EventClass.STOP_FAILED)
    diagnosis = event_errors.diagnose(errors, context.view)
    if diagnosis is None:
        return None
    if diagnosis.stage_reached is not Stage.TERMINATION:
        # For a start this error would be a mere hint. Here it is the step that fails.
        keeps = "The pod is terminating, and this keeps it from going."
        return replace(diagnosis, confidence=LIKELY).with_evidence(keeps)
    return diagnosis.with_evidence(pod_uid=context.pod.metadata.uid)


def _diagnose_silence(context: PodContext) -> Diagnosis:
    """Diagnose from how far the kubelet has got, where it reports no error."""
    pod = context.pod
    if pod.has_ended:
        claims = pod.volume_claims
        evidence = (
            "Its containers have stopped and no finalizer holds it, so the kubelet is still "
            "cleaning up. It reports a failed unmount only in its log."
        )
        diagnosis = Diagnosis(
            "termination/unmount-failed", LIKELY if claims else POSSIBLE, (evidence,)
        )
        volume = claims[0] if len(claims) == 1 else ""
        return diagnosis.with_evidence(volume=volume)
    running = [status.name for status in pod.statuses if status.state.running]
    stopping = context.pod_events.last(EventClass.STOPPING)
    if running and stopping:
        evidence = f"The kubelet began to stop it, and {join_names(running)} still runs."
        diagnosis = Diagnosis(
            "termination/kill-failed", LIKELY, (evidence, context.view.quote(stopping.event))
        )
        return diagnosis.with_evidence(stopping=running[0])
    if pod.statuses and all(status.state.terminated for status in pod.statuses):
        evidence = (
            "Its containers have stopped, and the kubelet has not released it. Tearing down the "
            "sandbox comes next, and then unmounting its volumes."
        )
        return Diagnosis("termination/teardown-failed", POSSIBLE, (evidence,))
    if context.node is None and pod.holds("Ready") is False and pod.holds("ContainersReady"):
        evidence = (
            "The pod is marked as not ready while its containers still show as ready. The node "
            "controller does that when a kubelet stops reporting."
        )
        return Diagnosis(node.NOT_READY, LIKELY, (evidence,))
    where = f" on {pod.spec.node_name}" if pod.spec.node_name else ""
    summary = f"The pod is terminating, and its kubelet{where} has not reported that it stopped."
    return unknown(Stage.TERMINATION, summary)
