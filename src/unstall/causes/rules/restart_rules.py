"""Containers with a restart policy or restart rules of their own."""

from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis
from unstall.causes.pod_context import PodContext
from unstall.model.phrasing import counted, listed
from unstall.model.pod import Container, ContainerStatus
from unstall.systems import restart_policy
from unstall.systems.restart_policy import RESTART_ALL, RESTARTING_ALL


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
    restarts = counted(status.restart_count, "restart")
    diagnosis = Diagnosis(
        "container/restart-all",
        LIKELY,
        (f"Container {status.name} was removed for a restart of all. It has had {restarts}.",),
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
    rules = f"These containers have such a rule: {listed(names)}." if able else ""
    return diagnosis.at_most(POSSIBLE).with_evidence(rules)


def _own_exit_code(context: PodContext, container: Container) -> int | None:
    """Return its last exit code, if that is still shown and is one that restarts all."""
    last = next((s.last_exit for s in context.pod.statuses if s.name == container.name), None)
    if last is None or last.exit_code is None or last.reason == RESTARTING_ALL:
        return None
    rule = restart_policy.rule_for(container, last.exit_code)
    return last.exit_code if rule and rule.action == RESTART_ALL else None
