"""Diagnoses a bound pod that has no sandbox. Volumes, devices and the network all come first."""

from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis, unknown
from unstall.causes import event_errors
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import dra, gate, ip_exhaustion, network, node, volumes
from unstall.model.phrasing import span_of
from unstall.model.timeline import Stage
from unstall.systems import quantities
from unstall.systems.event_classes import EventClass

FAILURES = (
    EventClass.NETWORK_NOT_READY,
    EventClass.VOLUME_FAILED,
    EventClass.DEVICES_FAILED,
    EventClass.SANDBOX_FAILED,
    EventClass.STOP_FAILED,  # an old sandbox must go before a new one is made
    EventClass.OTHER,
)

_LEAST_MEMORY = 4 * 1024**2
_NO_EVENTS = "The pod has a node and no sandbox. Its events would say why, and none is shown."
_SILENCE = (
    "The pod has a node and no sandbox, and nothing has reported an error. Mounting volumes, "
    "preparing devices and setting up the network all look like this while they hang."
)


def diagnose(context: PodContext) -> Diagnosis:
    """Return why the pod has no sandbox, from its current errors or else from the objects."""
    found = [
        error
        for error in event_errors.current_errors(context, *FAILURES)
        if not _is_about_later(error)
    ]
    found = [e for e in found if not e.match.cause.startswith(Stage.TERMINATION)] or found
    diagnosis = event_errors.diagnose(found, context.view)
    if diagnosis is None or all(error.weak for error in found):
        return _diagnose_from_objects(context) or diagnosis or _unexplained(context)
    diagnosis = network.refine_branch_eni(context, ip_exhaustion.refine(context, diagnosis, found))
    diagnosis = network.refine_attachment(context, volumes.refine(context, diagnosis))
    diagnosis = dra.refine_unregistered_driver(context, diagnosis)
    diagnosis = gate.add_condition(context, network.refine_with_agent(context, diagnosis))
    return _discount_if_lapsed(context, diagnosis, found[-1])


def diagnose_memory_limit(context: PodContext) -> Diagnosis | None:
    """Diagnose a memory limit that is too low to start anything.

    `512m` is half a byte, and the runtime's own set-up runs under the pod's limit.
    """
    if context.awaits_node:
        return None
    running = {status.name for status in context.pod.statuses if status.state.running}
    for container in (*context.pod.spec.init_containers, *context.pod.spec.containers):
        limit = container.resources.limits.get("memory")
        if container.name not in running and 0 < (quantities.parse(limit) or 0) < _LEAST_MEMORY:
            evidence = (
                f"A memory limit of {limit} is less than the runtime needs to start anything."
            )
            diagnosis = Diagnosis("sandbox/memory-limit-too-low", LIKELY, (evidence,))
            return diagnosis.with_evidence(container=container.name, memory_limit=str(limit))
    return None


def _is_about_later(error: event_errors.MatchedEvent) -> bool:
    """Return whether the error is about a stage after the sandbox.

    The kubelet warns of a missing pull secret before it even mounts volumes.
    """
    frame = error.match.frame
    return frame is not None and frame.stage in (Stage.IMAGE, Stage.READINESS)


def _diagnose_from_objects(context: PodContext) -> Diagnosis | None:
    """Diagnose from the objects, where the events give a time-out or nothing."""
    if context.timeline.stage is Stage.VOLUMES:
        return volumes.diagnose_unattached(context) or volumes.diagnose_time_out(context)
    return (
        network.diagnose_contention(context)
        or volumes.diagnose_unattached(context)
        or dra.diagnose_start(context)
        or network.diagnose_agent(context)
        or _node_fault(context)
        or volumes.diagnose_fs_group(context)
    )


def _node_fault(context: PodContext) -> Diagnosis | None:
    diagnosis = node.diagnose_conditions(context.node) if context.node else None
    needs_no_network = context.pod.spec.host_network
    return (
        None
        if diagnosis and needs_no_network and diagnosis.cause.startswith("network/")
        else diagnosis
    )


def _discount_if_lapsed(
    context: PodContext, diagnosis: Diagnosis, latest: event_errors.MatchedEvent
) -> Diagnosis:
    """Doubt or replace a diagnosis whose error the kubelet has stopped repeating."""
    # The controller that attaches volumes reports a conflict once only.
    frame = latest.match.frame
    repeated = latest.entry.event_class is not EventClass.OTHER and not (
        frame and frame.name == "attach"
    )
    if not repeated or not event_errors.has_lapsed(latest.event, context.view):
        return diagnosis
    age = context.view.since(latest.event.last) or 0
    doubt = f"That error has not been reported for {span_of(age)}, though the kubelet retries."
    return _diagnose_from_objects(context) or diagnosis.at_most(POSSIBLE).with_evidence(doubt)


def _unexplained(context: PodContext) -> Diagnosis:
    failures = [
        e
        for e in context.pod_events.of(*FAILURES[:-1])
        if event_errors.is_current(e, context.pod_events)
    ]
    if not failures:
        seen = context.pod_events or context.snapshot.covers(
            "Event", namespace=context.pod.namespace
        )
        return unknown(context.timeline.stage, _SILENCE if seen else _NO_EVENTS)
    stage, last = context.timeline.stage, failures[-1].event
    return unknown(stage, f"The {stage} stage fails.", context.view.quote(last), error=last.message)
