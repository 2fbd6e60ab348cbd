"""Diagnoses a Service that sends to a port which its pods do not serve.

A container need not declare its ports. So its probes and settings count too, and where the spec
leaves a doubt, what its log says that it listens on decides.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from unstall.analysis import services
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis, RootKey
from unstall.causes.pod_context import PodContext
from unstall.model import process
from unstall.model.container import Port
from unstall.model.finding import Confidence
from unstall.model.meta import Origin
from unstall.model.phrasing import compact_json, join_names
from unstall.model.pod import Pod
from unstall.model.services import Service, ServicePort
from unstall.model.snapshot import Need
from unstall.systems import addresses, spelling

if TYPE_CHECKING:
    from unstall.analysis.logs.progress import Listener

TARGET_PORT = "service/target-port"

# Ports that are often the only ones declared, beside an undeclared one for the real traffic.
_SIDE_PORT = r"metric|prom|health|probe|admin|debug|pprof|jmx|stat|manage|mgmt|monitor|telemetry"
_SIDE_CONTAINER = r"exporter|metric|sidecar|istio-proxy|linkerd-proxy"
_MESH_PORTS = (4143, 4191, 15020, 15021, 15090)
_MOST_LOGS = 3  # of one pod's containers


def diagnose(
    view: ClusterView,
    service: Service,
    pods: Sequence[Pod],
    port: int | str,
    *,
    is_refused: bool,
    asked: bool,
) -> Diagnosis | None:
    """Diagnose the `port` that something needs, or else any that is plainly wrong.

    `is_refused` says that a connection to it is known to fail. If the user has `asked` about the
    Service, each of its ports is needed.
    """
    if any(pod.origin not in (Origin.OBJECT, Origin.DESCRIBE) for pod in pods):
        return None
    called = services.port_of(service, port) if port else None
    ports = [each for each in ([called] if called else service.spec.ports) if each.target_port]
    if service.is_headless:  # then only its SRV records use them
        ports = [each for each in ports if asked and isinstance(each.target_port, str)]
    if any(isinstance(p.target_port, str) for p in ports) and any(map(_hides_port_names, pods)):
        return None
    shapes = [*{id(pod.spec.containers): pod for pod in pods}.values()]  # replicas share them
    served = [each for pod in shapes for each in _ports_served(pod)]
    unserved = [each for each in ports if not any(_fits(each, p) for p in served)]
    if not (unserved or is_refused or asked):
        return None
    ready = next((pod for pod in pods if not pod.is_unready), None)
    if not unserved:
        found = ready and len(ports) == 1 and _diagnose_log(view, service, ready, ports[0])
        # A log need not name every port, so only a refused client speaks against a declared one.
        return found if found and (is_refused or "loopback" in found.tags) else None
    # A chart's Service often has ports for features that are switched off.
    is_optional = len(unserved) < len(ports) and not (asked or is_refused)
    spare = [p for p in served if not any(_fits(each, p) for each in service.spec.ports)]
    faults = []
    for wanted in unserved:
        is_side_port = re.search(_SIDE_PORT, f"{wanted.name} {wanted.target_port} {service.name}")
        if is_side_port and not (called or (asked and unserved == ports)):
            continue
        if fault := _diagnose_spec(service, wanted, spare):
            is_slip = fault.facts.get("field") == "protocol" or _is_misspelt(wanted, spare)
            faults += [fault] if is_slip or not is_optional else []
        elif not is_optional and wanted.protocol == "TCP":
            guess = _guess(service, wanted, shapes[0], spare, is_refused=is_refused)
            heard = _listeners(view, ready) if ready and (guess or is_refused or asked) else ()
            faults += filter(None, [_compare(service, wanted, heard) if heard else guess])
    return min(faults, key=lambda each: each.confidence.doubt, default=None)


def _hides_port_names(pod: Pod) -> bool:
    """Return whether it may have been described by a kubectl before 1.34, which shows none."""
    names = (port.name for each in pod.spec.containers for port in each.ports)
    return pod.origin is not Origin.OBJECT and not any(names)


def _diagnose_spec(
    service: Service, wanted: ServicePort, spare: Sequence[Port]
) -> Diagnosis | None:
    """Diagnose a protocol or a name that no pod has. `spare` are the ports that nothing uses."""
    target = wanted.target_port
    if twin := next((p for p in spare if target in (p.name, p.container_port)), None):
        served = f"its pods serve that over {twin.protocol}"
        fault = _fault(service, wanted, LIKELY, served, "protocol", twin.protocol)
        return fault.with_evidence(target_port=f"{target} over {wanted.protocol}")
    if not isinstance(target, str):
        return None
    has = join_names(f"{each.name} ({each.container_port})" for each in spare if each.name)
    served = "no container has a port of that name" + (f", only {has}" if has else "")
    right = next(filter(_is_main, spare), Port()).container_port
    fault = _fault(service, wanted, CERTAIN, served, "targetPort", right)
    return fault.with_evidence(target_port=f"the port named {target}")


def _guess(
    service: Service, wanted: ServicePort, pod: Pod, spare: Sequence[Port], *, is_refused: bool
) -> Diagnosis | None:
    """Suspect a number that no container declares, if the pod seems to serve another instead.

    Unless a client is refused, every container must declare its ports, and a probe's is none.
    """
    own = [each for each in pod.spec.containers if not re.search(_SIDE_CONTAINER, each.name)]
    declared = [port for each in own for port in each.ports]
    main = [p for p in spare if _is_main(p) and (is_refused or p in declared)]
    if not main or _mentions(pod, wanted.target_port):
        return None
    served = f"its pods serve {join_names(str(each.container_port) for each in main)}"
    fault = _fault(service, wanted, LIKELY, served, "targetPort", main[0].container_port)
    if is_refused:
        return fault
    lead = replace(fault, confidence=POSSIBLE, tags=("guess",))
    return lead.with_evidence(forward=f":{wanted.port}") if all(c.ports for c in own) else None


def _is_main(port: Port) -> bool:
    return not (re.search(_SIDE_PORT, port.name) or port.container_port in (0, *_MESH_PORTS))


def _is_misspelt(wanted: ServicePort, spare: Sequence[Port]) -> bool:
    return bool(spelling.near_miss(str(wanted.target_port), [each.name for each in spare]))


def _diagnose_log(
    view: ClusterView, service: Service, pod: Pod, wanted: ServicePort
) -> Diagnosis | None:
    """Diagnose a port that the pod declares, and that no probe shows to be open."""
    number = next((p.container_port for p in _ports_served(pod) if _fits(wanted, p)), 0)
    probes = (c.readiness_probe for c in pod.spec.containers)
    names = (number, wanted.target_port)
    if wanted.protocol != "TCP" or any(
        p and p.endpoint and p.endpoint.port in names for p in probes
    ):
        return None
    heard = _listeners(view, pod)
    return _compare(service, wanted, heard, number) if heard else None


def _compare(
    service: Service, wanted: ServicePort, heard: Sequence["Listener"], number: int = 0
) -> Diagnosis | None:
    """Diagnose from the addresses that a pod's log says it listens on."""
    from unstall.analysis.logs.progress import is_loopback

    there = [each for each in heard if each.port == (number or wanted.target_port)]
    if not there:
        served = f"its pod's log says that it listens on {join_names(str(e.port) for e in heard)}"
        return _fault(service, wanted, LIKELY, served, "targetPort", heard[0].port)
    if all(is_loopback(each.host) for each in there):
        served = f"its pod's log says that it listens on {there[0].host} alone"
        return replace(_fault(service, wanted, LIKELY, served, "", ""), tags=("loopback",))
    return None


def _fault(
    service: Service,
    port: ServicePort,
    confidence: Confidence,
    served: str,
    field: str,
    right: int | str,
) -> Diagnosis:
    """Return the diagnosis of a Service's port, with the patch that sets a field of it right."""
    at = f"/spec/ports/{service.spec.ports.index(port)}"
    patch = [
        {"op": "test", "path": f"{at}/port", "value": port.port},
        {"op": "replace", "path": f"{at}/{field}", "value": right},
    ]
    facts = {"port": str(port.port), "target_port": str(port.target_port), "served": served}
    if right:
        facts |= {"field": field, "right_value": str(right)}
        facts["patch"] = compact_json(patch)
    return Diagnosis(
        TARGET_PORT, confidence, facts=facts, root=RootKey(service.ref, str(port.port))
    )


def _listeners(view: ClusterView, pod: Pod) -> list["Listener"]:
    """Return what the pod's logs say that it listens on, and ask for them."""
    names = [each.name for each in pod.spec.containers[:_MOST_LOGS]]
    view.ask(*(Need("container logs", pod.ref, log=name) for name in names))
    if not view.snapshot.logs:
        return []
    from unstall.analysis.logs import progress

    logs = (PodContext.of(view, pod).log(name, running=True) for name in names)
    each_heard = [progress.listeners(log.lines) if log and not log.inferred else {} for log in logs]
    # A container that does not say may be the one that serves.
    return [each for heard in each_heard for each in heard] if all(each_heard) else []


def _mentions(pod: Pod, port: int | str) -> bool:
    """Return whether a variable or an argument has the port, and so may make it listen there."""
    word = re.compile(rf"(?:^|[\s=:])(?<![a-z0-9]:){port}(?![\w.])|0\.0\.0\.0:{port}\b")
    for each in pod.spec.containers:
        values = addresses.values_in(bytes(each.raw_env), pod.namespace).values()
        if any(map(word.search, (process.as_script(each.raw_command, each.raw_args), *values))):
            return True
    return False


def _ports_served(pod: Pod) -> Iterator[Port]:
    """Yield the ports that the pod declares, and those on which it is probed."""
    for container in (*pod.spec.containers, *pod.spec.init_containers):
        yield from container.ports
        for probe in (container.readiness_probe, container.liveness_probe):
            number = probe.endpoint.port if probe and probe.endpoint else 0
            is_declared = any(each.container_port == number for each in container.ports)
            if isinstance(number, int) and number and not is_declared:
                yield Port("", number)


def _fits(wanted: ServicePort, served: Port) -> bool:
    target = wanted.target_port
    return target in (served.name, served.container_port) and wanted.protocol == served.protocol
