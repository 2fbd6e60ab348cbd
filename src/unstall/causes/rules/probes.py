"""Compares a probe with what the container declares, answers and logs."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis
from unstall.causes.pod_context import PodContext
from unstall.model.container import Container, Probe
from unstall.model.event import Event
from unstall.model.phrasing import join_names, quoted, shorten, span_of
from unstall.systems.event_classes import squash

if TYPE_CHECKING:
    from unstall.analysis.logs.progress import Listener, Work

MISCONFIGURED = "readiness/probe-misconfigured"
NOT_READY = "readiness/app-not-ready"
KILLED = "readiness/killed-while-starting"

# As the kubelet, curl, wget and Python write it.
_STATUS = r"(?:statuscode:?|returnederror:|http/1\.[01]|httperror)(?P<code>%s)"
_NO_COMMAND = "runs a command that is not in the image"
# What a failed probe's message shows, and whether more time could change that.
_FLAWS = {
    _STATUS % "40[45]": "gets {code}: the server does not serve that path",
    _STATUS % "40[013]": "gets {code}: the server rejects its request",
    r"httpresponsetohttpsclient|doesnotlooklikeatlshandshake": "speaks HTTPS to plain HTTP",
    r"httprequesttoanhttpsserver|malformedhttp": "meets a port that does not speak plain HTTP",
    r"executablefilenotfound|execfailed.{0,300}nosuchfile|:(?:command)?notfound$": _NO_COMMAND,
    r"accessdeniedforuser|authenticationfailed|noauth|wrongpass": "has its credentials rejected",
    r"strconv\.atoi|port.{1,20}notfound": "names a port that the container lacks",
    r"unknownservice|doesnotimplementthegrpchealth": "asks a gRPC health service that is not there",
}
_REFUSED = "is refused, so nothing listens there"
_LATE = "gets no answer in time"
_COMMAND_TIMED_OUT = r"commandtimedout|command\".*\"timedout|failedtoexec.*deadlineexceeded"
_ANSWERS = {
    _STATUS % r"\d{3}": "gets {code}",
    r"connectionrefused": _REFUSED,
    r"deadlineexceeded|timedout|timeout": _LATE,
    r"noroutetohost|unreachable": "cannot reach the pod from its node",
}
_ASKED = r'(?:https?://|tcp |service ")\S{1,64}?:(?P<port>\d{1,5})(?![\w:\]])(?P<path>/[^\s"?:]*+)?'
_LONGEST_OUTPUT = 200


@dataclass(frozen=True)
class _Attempt:
    """A probe that failed, as far as its event and the spec show it."""

    kind: str  # "readiness", "liveness" or "startup", or empty
    container: Container | None
    probe: Probe | None
    port: str
    path: str

    def __str__(self) -> str:
        name = f" of the container {self.container.name}" if self.container else ""
        endpoint = self.probe.endpoint if self.probe else None
        scheme = "HTTPS " if endpoint and endpoint.scheme == "HTTPS" else ""
        asks = f"{scheme}{self.path} on port" if self.path else "port"
        what = f" asks {asks} {self.port}, and" if self.port else ""
        return " ".join(f"The {self.kind} probe{name}{what}".split())


def diagnose(context: PodContext, failure: Event, name: str, cause: str) -> Diagnosis:
    """Say what a probe asked and got. The cause is `cause`, unless the probe can never pass."""
    attempt, text = _attempt(context, failure, name), squash(failure.message[:2000])
    answer = _meaning(_ANSWERS, text)
    facts = {"refused_port": attempt.port, "probe": str(attempt)} if answer == _REFUSED else {}
    diagnosis = Diagnosis(cause, LIKELY, (context.view.quote(failure),), facts=facts)
    if flaw := _meaning(_FLAWS, text):
        told = f"{attempt} {flaw}." + (
            _other_paths(attempt) if attempt.port or "gets 4" in flaw else _output(failure)
        )
        tags = ("no-command",) if flaw == _NO_COMMAND else ("status",) * ("gets 4" in flaw)
        return replace(diagnosis, cause=MISCONFIGURED, summary=told, tags=tags)
    declared = [str(p.container_port) for c in context.pod.spec.containers for p in c.ports]
    has_ports = attempt.container is not None and attempt.container.ports
    if answer == _REFUSED and has_ports and attempt.port and attempt.port not in declared:
        # Ports need no declaring, so this is only a lead.
        told = f"{attempt} is refused. The pod declares port {join_names(declared)}."
        return replace(diagnosis, cause=MISCONFIGURED, confidence=POSSIBLE, summary=told)
    is_clear = bool(attempt.port and answer)
    if answer == _LATE and (is_clear or re.search(_COMMAND_TIMED_OUT, text)):
        limit = f" of {attempt.probe.timeout_seconds}" if attempt.probe else ""
        told = f"{attempt} gets no answer within its timeoutSeconds{limit}."
        diagnosis = replace(diagnosis, tags=("probe-timeout",))
    else:
        told = f"{attempt} {answer if is_clear else 'fails'}."
    if cause == KILLED and answer != _REFUSED:
        told += " It restarts the container."
    elif cause == KILLED:
        allowed = f" after about {span_of(budget(attempt.probe))}" if attempt.probe else ""
        told += f" It restarts the container{allowed}, before that has come up."
    return replace(diagnosis, summary=told if is_clear else told + _output(failure))


def compare_with_listeners(
    context: PodContext, diagnosis: Diagnosis, listeners: "Collection[Listener]"
) -> Diagnosis | None:
    """Diagnose a probe that is refused, where the log says that the server listens elsewhere."""
    from unstall.analysis.logs.progress import is_loopback

    port = diagnosis.facts.get("refused_port")
    if not (port and listeners):
        return None
    asked = diagnosis.facts["probe"].removesuffix(", and")
    there = [each for each in listeners if str(each.port) == port]
    if not there:
        ports = join_names(str(each.port) for each in listeners)
        told = f"{asked}, but its log says that it listens on port {ports}."
    elif all(is_loopback(each.host) for each in there):
        told = (
            f"{asked}, but its log says that it listens on {there[0].host} alone. "
            "The kubelet calls the pod's address, so it must listen on 0.0.0.0."
        )
    else:
        return None
    tags = (*diagnosis.tags, "loopback" if there else "other-port")
    return replace(diagnosis, cause=MISCONFIGURED, confidence=LIKELY, summary=told, tags=tags)


def weigh_work(context: PodContext, diagnosis: Diagnosis, work: "Work") -> Diagnosis:
    """Set a download or a load against the time that the container's probe allows it."""
    name = diagnosis.facts.get("container", "")
    container = context.pod.container(name)
    status = context.pod.status_of(name)
    running = status.state.running if status else None
    used = context.view.since(running.started_at) if running else None
    kind, probe = limiting_probe(container)
    who = f"The {'init ' * diagnosis.cause.startswith('init/')}container {name}".rstrip()
    cause, tags = NOT_READY if diagnosis.cause == MISCONFIGURED else diagnosis.cause, ["working"]
    if cause == KILLED:
        allowed = f", which allows it {span_of(budget(probe))}" if probe else ""
        told = f"{who} is still {work.doing} when its {kind or 'own'} probe restarts it{allowed}"
    elif probe and used is not None and used <= budget(probe):
        rounded = round(used / 60) * 60 if used > 300 else used
        told = (
            f"{who} is {work.doing}, and has used {span_of(rounded)} of "
            f"the {span_of(budget(probe))} that its {kind} probe allows"
        )
        if work.seconds_left and used + work.seconds_left > budget(probe):
            told += f". It expects {span_of(work.seconds_left)} more, which is too long"
            tags.append("too-slow")
    else:
        told = f"{who} is still {work.doing}" + (f" after {span_of(used)}" if used else "")
    return replace(
        diagnosis,
        cause=cause,
        confidence=LIKELY,
        summary=f"{told}. Its log says: {quoted(shorten(work.quote, _LONGEST_OUTPUT))}",
        tags=(*diagnosis.tags, *tags),
    )


def limiting_probe(container: Container | None) -> tuple[str, Probe | None]:
    """Return the probe that restarts a container which is slow to come up, and its kind."""
    if container and container.startup_probe:
        return "startup", container.startup_probe
    probe = container.liveness_probe if container else None
    return ("liveness" if probe else ""), probe


def budget(probe: Probe) -> int:
    """Return the seconds from a container's start until this probe gives up on it."""
    return probe.initial_delay_seconds + probe.period_seconds * probe.failure_threshold


def _attempt(context: PodContext, failure: Event, name: str) -> _Attempt:
    containers = context.pod.spec.containers
    container = context.pod.container(name or failure.container)
    container = container or (containers[0] if len(containers) == 1 else None)
    named = re.search(r"(readiness|liveness|startup)probe", squash(failure.message[:300]))
    kind = named[1] if named else ""
    probe: Probe | None = getattr(container, f"{kind}_probe", None)
    endpoint = probe.endpoint if probe else None
    if asked := re.search(_ASKED, failure.message[:2000]):
        return _Attempt(kind, container, probe, asked["port"], asked["path"] or "")
    if container and endpoint:
        ports = (each.container_port for each in container.ports if each.name == endpoint.port)
        return _Attempt(kind, container, probe, str(next(ports, endpoint.port)), endpoint.path)
    return _Attempt(kind, container, probe, "", "")


def _output(failure: Event) -> str:
    output = " ".join(re.split(r"(?i)probe (?:failed|errored):", failure.message)[-1].split())
    return f" It says: {quoted(shorten(output, _LONGEST_OUTPUT))}" if output else ""


def _meaning(signs: dict[str, str], text: str) -> str:
    for wording, meaning in signs.items():
        if found := re.search(wording, text):
            return meaning.format(**found.groupdict())
    return ""


def _other_paths(attempt: _Attempt) -> str:
    """Name the path of another probe of the container, which may be the one that it serves."""
    for kind in ("startup", "liveness", "readiness"):
        probe: Probe | None = getattr(attempt.container, f"{kind}_probe", None)
        if probe and probe.http_get and attempt.path not in ("", probe.http_get.path):
            return f" Its {kind} probe asks {probe.http_get.path or '/'}."
    return ""
