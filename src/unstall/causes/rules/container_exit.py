"""Diagnoses why a container ended, and what its restart policy or rules made of that.

CrashLoopBackOff looks the same for a crash, a kill and a failed start.
"""

from dataclasses import replace

from unstall.analysis import catalog
from unstall.analysis.cluster import quote_message
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis, unknown
from unstall.causes import event_errors, restarts
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import readiness, volumes
from unstall.model.container import Container
from unstall.model.event import Event
from unstall.model.finding import Confidence
from unstall.model.masking.spans import MASK
from unstall.model.phrasing import join_names, pluralize, span_of
from unstall.model.pod import ContainerStatus, Terminated
from unstall.model.timeline import Stage
from unstall.systems import crash_loops, restart_policy
from unstall.systems.event_classes import EventClass
from unstall.systems.restart_policy import RESTART_ALL, RESTARTING_ALL

OOM_KILLED = "container/oom-killed"
APP_CRASH = "container/app-crash"
EXITS_CLEANLY = "container/exits-cleanly"
INIT_CRASH = "init/crash"

NO_LAST_STATE = (
    "A container keeps ending, and the evidence lacks its last state. A crash, a memory kill and "
    "a failed start all look like this."
)
_NEVER_RAN = ("StartError", "ContainerCannotRun")
_KILLED = (137, 143)
_EXIT_CODES = {
    126: "a shell's code for a command that cannot be executed",
    127: "a shell's code for a command that was not found",
    132: "an illegal instruction, as in a build for a newer CPU",
    134: "an abort",
    139: "a segmentation fault",
}


def is_failing(context: PodContext, status: ContainerStatus) -> bool:
    """Return whether the container's exit holds the pod up now, and is no old restart."""
    state, last = status.state, status.last_exit
    if state.waiting:
        return state.waiting.reason == "CrashLoopBackOff"
    if state.terminated:
        is_init = status in context.pod.status.init_container_statuses
        runs_once = is_init or not restart_policy.restarts(context.pod, status.name, 0)
        return state.terminated.exit_code != 0 or not (
            runs_once or context.pod.status.phase == "Failed"
        )
    if last is None or state.running is None:
        looping = status.restart_count > 1 or bool(context.pod_events.of(EventClass.CRASH_BACK_OFF))
        return last is not None and (last.exit_code != 0 or looping)
    return restarts.is_looping(context, status)


def diagnose(context: PodContext, status: ContainerStatus) -> Diagnosis:
    """Return why the container last ended: a memory kill, a probe, a failed start or a crash."""
    if together := diagnose_restart_all(context, status):
        return together
    last = status.last_exit
    if last is None or (last.exit_code is None and not last.reason):
        diagnosis = diagnose_start_failure(context, status)
        diagnosis = diagnosis or readiness.diagnose_probe_kill(context, status)
        return diagnosis or unknown(context.timeline.stage, NO_LAST_STATE)
    ending = _describe(status, last)
    facts = _facts(context, status, last)
    if last.reason == "OOMKilled":
        told = (
            event_errors.diagnose_status("", "", last.message, frame="container")
            if last.message
            else None
        )
        return (told or Diagnosis(OOM_KILLED, CERTAIN)).with_evidence(ending, **facts)
    if last.reason in _NEVER_RAN:
        return _diagnose_never_ran(context, status, last).with_evidence(**facts)
    diagnosis = (
        diagnose_start_failure(context, status, hooks_only=True)
        or readiness.diagnose_probe_kill(context, status)
        or _diagnose_output(context, status, last)
        or _diagnose_exit_code(context, status, last)
    )
    return replace(diagnosis, evidence=(ending, *diagnosis.evidence)).with_evidence(**facts)


def diagnose_start_failure(
    context: PodContext, status: ContainerStatus | None, *, hooks_only: bool = False
) -> Diagnosis | None:
    """Diagnose from the events of a failed creation, start or postStart hook."""
    classes = [EventClass.HOOK_FAILED] + (
        [] if hooks_only else [EventClass.CONTAINER_FAILED, EventClass.OTHER]
    )
    latest = context.pod_events.last(EventClass.STARTED)
    found = [
        error
        for error in event_errors.match_events(context.pod_events.of(*classes))
        if (status is None or error.event.container in ("", status.name))
        and not (error.match.frame and error.match.frame.name == "pull")
        and (latest is None or event_errors.same_episode(error.event, latest.event))
    ]
    diagnosis = event_errors.diagnose_unresolved(context, found)
    return volumes.refine_create_timeout(context, diagnosis) if diagnosis else None


def diagnose_row(context: PodContext) -> Diagnosis | None:
    """Diagnose from the STATUS of `kubectl get pods`.

    It shows the reason of an exit only until the back-off begins.
    """
    row = context.pod.listing
    if row is None:
        return None
    shown = (row.last_ending if "CrashLoop" in row.status else "") or row.status
    evidence = (f"The pod showed {shown}, and has had {pluralize(row.restarts, 'restart')}.",)
    reason = shown.removeprefix("Init:")
    if reason == "OOMKilled":
        return Diagnosis(OOM_KILLED, CERTAIN, evidence)
    if reason == "Completed":
        return Diagnosis(EXITS_CLEANLY, LIKELY, evidence)
    if reason == "Error" or reason.startswith("ExitCode:"):
        return Diagnosis(APP_CRASH if reason == shown else INIT_CRASH, POSSIBLE, evidence)
    if shown == "Init:CrashLoopBackOff":
        return Diagnosis(INIT_CRASH, POSSIBLE, evidence)
    return event_errors.diagnose_status("The pod is in", reason, "")


def is_about(event: Event, container: str) -> bool:
    """Return whether the event is about this container. Text shows that only in the message."""
    if event.container:
        return event.container == container
    return container in event.message.replace(":", " ").split()


def _diagnose_never_ran(
    context: PodContext, status: ContainerStatus, last: Terminated
) -> Diagnosis:
    label = f"Container {status.name} ended with"
    summary = f"The runtime cannot start the container {status.name}."
    return (
        event_errors.diagnose_status(label, last.reason, last.message, frame="container")
        or diagnose_start_failure(context, status)
        or unknown(
            Stage.CONTAINER,
            summary,
            quote_message(f"{label} {last.reason}", last.message),
            error=last.message or last.reason,
        )
    )


def _diagnose_output(
    context: PodContext, status: ContainerStatus, last: Terminated
) -> Diagnosis | None:
    """Diagnose from the container's last output.

    The runtime writes a failed `exec` to the container's log, and exits as a crash would.
    """
    log = context.log(status.name)
    pasted = [
        entry.event.message
        for entry in context.pod_events.of(EventClass.OTHER)
        if not entry.event.reason
    ]
    for text in filter(None, (last.message, *(log.lines[-1:] if log else ()), *pasted)):
        match = catalog.match("", text)
        if match and catalog.has_trait(match.cause, "shown-in-log"):
            return event_errors.to_diagnosis(
                match, text, quote_message("Its output", text)
            ).at_most(LIKELY)
    return None


def _diagnose_exit_code(
    context: PodContext, status: ContainerStatus, last: Terminated
) -> Diagnosis:
    # A sidecar that fails beside running containers holds up no start-up step.
    beside_main = any(main.state.running for main in context.pod.status.container_statuses)
    is_init = status in context.pod.status.init_container_statuses and not beside_main
    container = context.pod.container(status.name)
    probed = container is None or bool(container.liveness_probe or container.startup_probe)
    if last.reason in ("Unknown", "ContainerStatusUnknown"):
        summary = "The kubelet lost track of the container, as it does when a node restarts."
        return unknown(Stage.NODE, summary)
    if last.exit_code in _KILLED:
        summary = (
            "The container was killed from outside. The evidence shows neither a memory kill nor "
            "a probe's, and the exit code alone does not tell them apart."
        )
        return readiness.infer_probe_kill(context, status) or unknown(Stage.CONTAINER, summary)
    # A process that a probe stops may end with any code, and that event may be missing.
    confidence = LIKELY if probed and not is_init else CERTAIN
    if last.exit_code == 0 or last.reason == "Completed":
        return readiness.infer_probe_kill(context, status) or _exits_cleanly(
            context, status, confidence
        )
    if last.exit_code in _EXIT_CODES or not context.log(status.name):
        confidence = LIKELY  # the log may yet show that the command never ran
    return Diagnosis(INIT_CRASH if is_init else APP_CRASH, confidence)


def _exits_cleanly(
    context: PodContext, status: ContainerStatus, confidence: Confidence
) -> Diagnosis:
    container = context.pod.container(status.name) or Container()
    command = " ".join((*container.command, *container.args))
    is_plain = command and MASK not in command
    return Diagnosis(EXITS_CLEANLY, confidence, facts={"command_line": command} if is_plain else {})


def _describe(status: ContainerStatus, last: Terminated) -> str:
    text = f"Container {status.name} last ended".replace("  ", " ")
    if last.exit_code is not None:
        text += f" with code {last.exit_code}"
    if meaning := _EXIT_CODES.get(last.exit_code or 0) or last.reason:
        text += f" ({meaning})"
    if last.started_at and last.finished_at:
        text += f" after {span_of(crash_loops.run_time(last))}"
    again = f", and has restarted {pluralize(status.restart_count, 'time')}"
    return f"{text}{again if status.restart_count else ''}."


def _facts(context: PodContext, status: ContainerStatus, last: Terminated) -> dict[str, str]:
    container = context.pod.container(status.name)
    limits = container.resources.limits if container else {}
    return {
        "exit_code": "" if last.exit_code is None else str(last.exit_code),
        # `kubectl logs --previous` fails for a container whose failed run is its present one.
        "restarted": "" if status.state.terminated else status.name,
        "exit_meaning": _EXIT_CODES.get(last.exit_code or 0, ""),
        "memory_limit": str(limits.get("memory", "")),
        "image": container.image if container else status.image,
    }


def diagnose_finished(context: PodContext, status: ContainerStatus) -> Diagnosis | None:
    """Diagnose a main container that exited with 0, and by its own policy stays stopped.

    A pod is Ready only while every main container runs, even one that was meant to finish.
    """
    pod, ended = context.pod, status.state.terminated
    if ended is None or ended.exit_code != 0 or status not in pod.status.container_statuses:
        return None
    container = pod.container(status.name)
    if pod.spec.restart_policy != "Always" or restart_policy.restarts(pod, status.name, 0):
        return None
    policy = container.restart_policy if container else ""
    evidence = f"Container {status.name} ended with code 0, and has the restartPolicy {policy}."
    return Diagnosis("readiness/container-finished", CERTAIN, (evidence,))


def diagnose_restart_all(context: PodContext, status: ContainerStatus) -> Diagnosis | None:
    """Diagnose a container that a RestartAllContainers rule removed.

    The kubelet gives each container that it removes code 137, whichever one set that off.
    """
    last, waiting = status.last_exit, status.state.waiting
    if RESTARTING_ALL not in (last and last.reason, waiting and waiting.reason):
        return None
    count = pluralize(status.restart_count, "restart")
    diagnosis = Diagnosis(
        "container/restart-all",
        LIKELY,
        (f"Container {status.name} was removed for a restart of all. It has had {count}.",),
    )
    every = context.pod.spec.init_containers + context.pod.spec.containers
    able = [c for c in every if any(r.action == RESTART_ALL for r in c.restart_policy_rules)]
    for container in able:
        if (code := _own_exit_code(context, container)) is not None:
            evidence = f"Container {container.name} ended with code {code}, which its rule names."
            return diagnosis.with_evidence(evidence, trigger=container.name)
    names = [container.name for container in able or every]
    if len(names) == 1:
        return diagnosis.with_evidence(trigger=names[0])
    rules = f"These containers have such a rule: {join_names(names)}." if able else ""
    return diagnosis.at_most(POSSIBLE).with_evidence(rules)


def _own_exit_code(context: PodContext, container: Container) -> int | None:
    """Return its last exit code, if that is still shown and is one that restarts all."""
    status = context.pod.status_of(container.name)
    last = status.last_exit if status else None
    if last is None or last.exit_code is None or last.reason == RESTARTING_ALL:
        return None
    rule = restart_policy.rule_for(container, last.exit_code)
    return last.exit_code if rule and rule.action == RESTART_ALL else None
