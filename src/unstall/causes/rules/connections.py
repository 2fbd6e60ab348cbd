"""Finds what a failing container tries to reach.

The best witness decides: its error or its probe's answer, then the command of an init container
or a probe, and last its variables. An error that is plainly about something else ends the search.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from unstall.analysis import hosts, services
from unstall.analysis.diagnosis import Backend, Diagnosis
from unstall.analysis.logs import kinds, progress
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import variables
from unstall.causes.rules.probes import MISCONFIGURED
from unstall.model import process
from unstall.model.container import Container
from unstall.model.meta import Ref
from unstall.systems import addresses
from unstall.systems.addresses import Address
from unstall.systems.event_classes import EventClass

_MOST_CALLS = 8
_WORD = r"(?<![\w./-])['\"]?([a-z][a-z0-9-]*+)(?![\w/]|\.\w)['\"]?"
_BARE_NAME = (
    rf"(?:connect(?:ing|ion)? to|reach|waiting (?:for|on)|upstream|service|host|dependency) {_WORD}"
    rf"|{_WORD}(?= (?:service )?(?:is |still )*(?:un(?:availab|reachab|health)|not |down|refused))"
)
# Kinds of server, as an error and a setting both speak of them.
_TOPICS = (
    r"(?i)database|sql|postgres|mongo|jdbc|(?<![a-z])(?:db|pg)",
    r"(?i)cache|redis|valkey",
    r"(?i)broker|kafka|rabbit|amqp|queue|nats",
)
# What the kubelet itself says of a probe, which is about the pod and nothing beyond it.
_PROBE = r"(?is)^.*?probe (?:failed|errored)[^:]{0,80}:\s*(?:(?:timeout:|command ).*)?"
_DIALLED = r'(?:Get "https?://|dial tcp )(localhost|[\d.]{7,15}|\[[0-9a-f:]++\]):'


class Failure(Enum):
    """How a connection is known to fail."""

    UNKNOWN = auto()
    NAME = auto()  # the name does not resolve
    RESOLVER = auto()  # DNS gives no answer
    REFUSED = auto()
    NO_ANSWER = auto()
    ANSWERED = auto()  # with an error of the server's own


class Call(NamedTuple):
    """A connection that a container needs."""

    address: Address
    backend: Backend | None  # None for a host that is no Service
    failure: Failure = Failure.UNKNOWN
    source: str = ""  # such as "Its variable DB_HOST", unless its own output states the address
    is_awaited: bool = False  # whether an init container's or a probe's command is there to try it

    @property
    def is_sure(self) -> bool:
        """Whether the container is known to try it. That a setting names a host is no proof."""
        return self.is_awaited or not self.source


def calls_of(context: PodContext, diagnosis: Diagnosis) -> list[Call]:
    """Return the connections whose failure would explain this diagnosis."""
    pod, error = context.pod, diagnosis.log_error
    if "working" in diagnosis.tags or "in-pod" in diagnosis.tags:
        return []
    if diagnosis.cause == MISCONFIGURED and not (error and error.facts.get("host")):
        return []
    if error and error.kind not in (*kinds.CONNECTION, kinds.WAITING, kinds.UNCLASSIFIED):
        return []
    name = diagnosis.facts.get("container", "")
    container = pod.container(name) or next(iter(pod.spec.containers), Container())
    output = error.line if error else "\n".join(reversed(diagnosis.log))
    answer = _probe_answer(context, name) if diagnosis.cause.startswith("readiness/") else ""
    text = "\n".join(filter(None, (output, answer, diagnosis.message)))
    failure = _failure_in(text)
    if error and (host := error.facts.get("host")):
        call = _call(context, Address(host, int(error.facts.get("port", 0))), failure)
        # "Waiting for migrations" names no host.
        if (
            _is_found(context, call)
            or error.kind != kinds.WAITING
            or "." in host
            or call.address.port
        ):
            return [] if progress.is_loopback(host) else [_with_port(call, text)]
    is_connection = failure is not Failure.UNKNOWN or kinds.says(text, "unavailable")
    complaints = (kinds.says(x, g) for x in output.split("\n") for g in ("failure", "consequence"))
    if not is_connection and any(complaints):
        return []
    stated = [_call(context, each, failure) for each in addresses.in_text(text)]
    found = (
        [each for each in stated if _is_found(context, each) or (is_connection and _is_full(each))]
        or (is_connection and [*_named_in(context, text, failure)])
        or [*_in_commands(context, diagnosis, container, failure)]
        or _on_topic(_in_settings(context, container, failure), text if is_connection else "")
    )
    if not found and failure in (Failure.NAME, Failure.RESOLVER):
        return [Call(Address(""), None, failure)]
    return found[:_MOST_CALLS]


def _call(context: PodContext, address: Address, failure: Failure, source: str = "") -> Call:
    backend = hosts.resolve(context.view, address.host, context.pod.namespace)
    return Call(address, backend and backend._replace(port=address.port), failure, source)


def _with_port(call: Call, text: str) -> Call:
    """Add the port that the error gives elsewhere, as in the URL before a failed look-up."""
    ports = (each.port for each in addresses.in_text(text) if each.host == call.address.host)
    if call.address.port or not (port := next(ports, 0)):
        return call
    backend = call.backend and call.backend._replace(port=port)
    return call._replace(address=Address(call.address.host, port), backend=backend)


def _is_found(context: PodContext, call: Call) -> bool:
    """Return whether the call leads to a Service that exists, or to another pod."""
    if call.backend:
        return services.find(context.view, call.backend.service) is not None
    return hosts.pod_at(context.view, call.address.host) not in (None, context.pod)


def _is_full(call: Call) -> bool:
    return call.backend is not None and ".svc" in call.address.host


def _failure_in(text: str) -> Failure:
    found = next(filter(None, map(kinds.classify, text.split("\n"))), None)
    if found and found.kind.id == "dns":
        return Failure.RESOLVER if found.wording.tag == "resolver" else Failure.NAME
    if found and found.kind.id in ("refused", "timeout"):
        return Failure.REFUSED if found.kind.id == "refused" else Failure.NO_ANSWER
    is_answer = re.search(
        r"(?i)(?:status|code|http|returned|responded|got)\D{0,12}\b50[0234]\b", text
    )
    return Failure.ANSWERED if is_answer else Failure.UNKNOWN


def _probe_answer(context: PodContext, container: str) -> str:
    """Return what the container said to its last failed probe."""
    failures = (entry.event for entry in context.pod_events.of(EventClass.PROBE_FAILED))
    own = [event for event in failures if event.container in (container, "") or not container]
    answer = re.sub(_PROBE, "", own[-1].message) if own else ""
    dialled, own_ip = re.match(_DIALLED, answer), context.pod.status.pod_ip
    is_own = dialled and (
        not own_ip or dialled[1].strip("[]") in (own_ip, "localhost", "127.0.0.1")
    )
    is_bare = answer.startswith("HTTP probe failed") and "body" not in answer
    return "" if is_own or is_bare else answer


def _named_in(context: PodContext, text: str, failure: Failure) -> Iterator[Call]:
    """Yield the Services of the pod's namespace that the first error calls by their bare names."""
    line = text.partition("\n")[0].lower()
    for word in dict.fromkeys(a or b for a, b in re.findall(_BARE_NAME, line)[:_MOST_CALLS]):
        service = services.find(context.view, Ref("Service", context.pod.namespace, word))
        if service and not service.selects(context.pod.metadata.labels):
            yield Call(Address(word), Backend(service.ref), failure)


def _in_commands(
    context: PodContext, diagnosis: Diagnosis, container: Container, failure: Failure
) -> Iterator[Call]:
    """Yield the addresses in the command of an init container, or of a failing probe."""
    if diagnosis.cause.startswith("init/"):
        source, raws = "Its command", [container.raw_command, container.raw_args]
    elif diagnosis.cause.startswith("readiness/"):
        probes = (container.startup_probe, container.readiness_probe, container.liveness_probe)
        source, raws = (
            "Its probe",
            [probe.exec.raw_command for probe in probes if probe and probe.exec],
        )
    else:
        return
    values = addresses.values_in(bytes(container.raw_env), context.pod.namespace)
    for address in addresses.in_command(process.as_script(*raws), values):
        call = _call(context, address, failure, source)
        if call.backend and container.conceal(address.host) == address.host:
            yield call._replace(is_awaited=True)


def _in_settings(context: PodContext, container: Container, failure: Failure) -> Iterator[Call]:
    """Yield the Services that the container's variables and arguments name."""
    for named in variables.named_by(context.view, context.pod, container):
        yield Call(named.address, named.backend, failure, f"Its variable {named.variable}")
    for address in addresses.in_text(process.as_script(container.raw_command, container.raw_args)):
        call = _call(context, address, failure, "Its command")
        # With a port that the Service lacks, it may as well be a login.
        if _is_found(context, call) and not (
            call.backend and services.missing(context.view, call.backend, "")
        ):
            yield call


def _on_topic(calls: Iterable[Call], text: str) -> list[Call]:
    """Keep the calls that fit the kind of server that an error speaks of, if it speaks of one."""
    topics = [topic for topic in _TOPICS if re.search(topic, text)]
    return [
        call
        for call in calls
        if not topics or any(re.search(each, f"{call.source} {call.address}") for each in topics)
    ]
