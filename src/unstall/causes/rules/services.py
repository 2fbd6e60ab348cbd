"""Diagnoses a Service that sends traffic nowhere, though no pod behind it is failing.

Idle is not broken. A fault counts if the Service is in use, or if the mistake is plain.
"""

import json
import re
from collections.abc import Iterator, Sequence

from unstall.analysis import near_selectors, services
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis, RootKey
from unstall.analysis.owners import top_workload
from unstall.causes.rules import variables
from unstall.model.container import Port
from unstall.model.meta import Origin, Ref
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod
from unstall.model.scaling import HorizontalPodAutoscaler, ScaledObject
from unstall.model.services import Service, ServicePort
from unstall.model.snapshot import Clock
from unstall.model.workload import Workload
from unstall.systems import selectors
from unstall.timeline import current_stage

SELECTS_NO_POD = "service/selects-no-pod"
TARGET_PORT = "service/target-port"
SCALED_TO_ZERO = "service/scaled-to-zero"
NO_ENDPOINTS = "service/no-endpoints"

# In the label keys of what is started by its first request.
_ON_DEMAND = r"knative\.dev/|keda\.sh/"
# Ports that are often the only ones declared, beside an undeclared one for the real traffic.
_SIDE_PORT = r"metric|prom|health|probe|admin|debug|pprof|jmx|stat|manage|mgmt|monitor|telemetry"
_MESH_PORTS = (4143, 4191, 15020, 15021, 15090)


def diagnose(view: ClusterView, service: Service, asked: bool) -> Iterator[Diagnosis]:
    """Yield the fault of a Service that no failing pod is known to need."""
    age = view.since(service.metadata.creation_timestamp)
    is_new = age is not None and age < view.slow and view.snapshot.clock is Clock.GIVEN
    is_manifest = age is None and service.origin is Origin.OBJECT
    if is_manifest or (is_new and not asked):
        return
    users = () if services.pods_behind(view, service) else variables.users_of(view, service)
    if fault := fault_of(view, service, in_use=asked or bool(users)):
        yield fault.with_evidence(f"It is named by {join_names(users)}." if users else "")


def fault_of(
    view: ClusterView, service: Service, *, in_use: bool, port: int | str = 0
) -> Diagnosis | None:
    """Return the Service's own fault. `port` is the one that a failing client asks for."""
    spec = service.spec
    if spec.external_name or service.metadata.deletion_timestamp or _is_on_demand(service):
        return None
    if pods := services.pods_behind(view, service):
        found = _diagnose_ports(view, service, pods, port) or _diagnose_unlisted(
            view, service, pods
        )
    elif spec.selector:
        found = _diagnose_podless(view, service, in_use=in_use)
    else:
        found = _diagnose_endpoints(view, service) if in_use else None
    return found and found.with_evidence(service=service.name)


def _diagnose_podless(view: ClusterView, service: Service, *, in_use: bool) -> Diagnosis | None:
    services.ask_for_backends(view, service.namespace)
    endpoints = services.count_endpoints(view, service)
    if endpoints and endpoints.total:  # its pods are not in the evidence
        return _diagnose_endpoints(view, service) if in_use else None
    if workloads := services.workloads_behind(view, service):
        return _diagnose_scale(view, workloads) if in_use else None
    is_listed = view.lists("Pod", service.namespace)
    pods = services.in_namespace(view, Pod, service.namespace)
    if not is_listed and (view.snapshot.live or not any(pod.metadata.labels for pod in pods)):
        return _diagnose_endpoints(view, service) if in_use else None
    near = near_selectors.nearest(view, service)
    is_plain = near is not None and near.is_plain
    # A few pods that were saved by name say nothing of a Service that selects others.
    if not (is_plain or (in_use and (is_listed or endpoints or near))):
        return None
    sure = (
        CERTAIN if is_listed and in_use else LIKELY if is_listed or endpoints or near else POSSIBLE
    )
    diagnosis = Diagnosis(SELECTS_NO_POD, sure, tags=("near-miss",) if near else ())
    diagnosis = diagnosis.with_evidence(selector=selectors.format_labels(service.spec.selector))
    if near is None:
        return diagnosis
    return diagnosis.with_evidence(
        candidate=near.owner.type_and_name,
        labels=selectors.format_labels(near.instead),
        new_selector=selectors.format_labels(near.selector),
    )


def _diagnose_scale(view: ClusterView, workloads: Sequence[Workload]) -> Diagnosis | None:
    if any(each.spec.replicas != 0 or _is_on_demand(each) for each in workloads):
        return None
    namespace = workloads[0].namespace
    services.ask_for(view, namespace, "HorizontalPodAutoscaler", "ScaledObject")
    targets = {(each.kind, each.name) for each in workloads}

    def is_theirs(scaler: HorizontalPodAutoscaler | ScaledObject) -> bool:
        return (scaler.spec.scale_target_ref.kind, scaler.spec.scale_target_ref.name) in targets

    autoscalers = [
        *filter(is_theirs, services.in_namespace(view, HorizontalPodAutoscaler, namespace))
    ]
    if any(map(is_theirs, services.in_namespace(view, ScaledObject, namespace))) or any(
        each.name.startswith("keda-hpa-") or _is_on_demand(each) or each.spec.min_replicas == 0
        for each in autoscalers
    ):
        return None
    idle = (f"The autoscaler {each.name} does not scale up from zero." for each in autoscalers)
    is_proven = view.lists("HorizontalPodAutoscaler", namespace)
    diagnosis = Diagnosis(SCALED_TO_ZERO, CERTAIN if is_proven else LIKELY, tuple(idle))
    return diagnosis.with_evidence(workload=workloads[0].ref.type_and_name)


def _diagnose_endpoints(view: ClusterView, service: Service) -> Diagnosis | None:
    """Diagnose from the endpoints alone, for a Service whose pods are unknown or that has none."""
    services.ask_for(view, service.namespace, "EndpointSlice")
    endpoints = services.count_endpoints(view, service)
    if endpoints is None or endpoints.ready:
        return None
    if services.shows_selector(service) and not service.spec.selector:
        summary = (
            f"The Service {service.name} has no selector, and no ready endpoint was made for it."
        )
        return Diagnosis(NO_ENDPOINTS, LIKELY, summary=summary, tags=("manual",))
    selects = selectors.format_labels(service.spec.selector)
    unknown = f"The evidence does not show the pods with {selects}." if selects else ""
    return Diagnosis(NO_ENDPOINTS, LIKELY).with_evidence(unknown)


def _diagnose_unlisted(
    view: ClusterView, service: Service, pods: Sequence[Pod]
) -> Diagnosis | None:
    """Diagnose a pasted Service with no endpoint, whose namesake pods are ready."""
    if pods[0].metadata.labels and service.spec.selector:
        return None
    endpoints = services.count_endpoints(view, service)
    if endpoints is None or endpoints.total or not any(map(current_stage.is_ready, pods)):
        return None
    selector = selectors.format_labels(service.spec.selector)
    summary = (
        f"The Service {service.name} has no endpoint, though pod {pods[0].name} is ready. "
        f"Its selector{selector and ' '}{selector} or a named targetPort does not fit that pod."
    )
    return Diagnosis(SELECTS_NO_POD, LIKELY, summary=summary)


def _diagnose_ports(
    view: ClusterView, service: Service, pods: Sequence[Pod], port: int | str
) -> Diagnosis | None:
    """Diagnose the port that a client asks for, or else a Service none of whose ports is served."""
    shown = [pod for pod in pods if pod.origin in (Origin.OBJECT, Origin.DESCRIBE)]
    if service.is_headless or len(shown) < len(pods):
        return None
    asked = services.port_of(service, port) if port else None
    ports = [each for each in ([asked] if asked else service.spec.ports) if each.target_port]
    shapes = {id(pod.spec.containers): pod for pod in pods}.values()  # replicas share them
    served: list[Port] = []
    for pod in shapes:
        served += _ports_served(pod)
        if any(_fits(wanted, each) for wanted in ports for each in served):
            return None
    spare = [each for each in served if not any(_fits(p, each) for p in service.spec.ports)]
    faults = (_port_fault(service, each, spare, in_use=bool(asked)) for each in ports)
    fault = min(filter(None, faults), key=lambda each: each.confidence.doubt, default=None)
    return fault and fault.with_evidence(candidate=top_workload(view, pods[0]).type_and_name)


def _port_fault(
    service: Service, wanted: ServicePort, spare: Sequence[Port], *, in_use: bool
) -> Diagnosis | None:
    """Diagnose a port that no pod declares. `spare` has those that the Service leaves unused."""
    target = wanted.target_port
    right: int | str
    main = [
        each
        for each in spare
        if not (re.search(_SIDE_PORT, each.name) or each.container_port in _MESH_PORTS)
    ]
    is_side_port = re.search(_SIDE_PORT, f"{wanted.name} {target} {service.name}")
    if twin := next((p for p in spare if target in (p.name, p.container_port)), None):
        served = f"its pods serve that over {twin.protocol}"
        field, right = "protocol", twin.protocol
        confidence, target = LIKELY, f"{target} over {wanted.protocol}"
    elif is_side_port and not in_use:
        return None  # a chart's Service for metrics that are switched off
    elif isinstance(target, str):
        has = join_names(f"{p.name} ({p.container_port})" for p in spare if p.name)
        served = "no container has a port of that name" + (f", only {has}" if has else "")
        field, right = "targetPort", (main or spare or [Port()])[0].container_port or ""
        confidence, target = CERTAIN, f"the port named {target}"
    elif main:
        # Ports need no declaring, so only a failing client makes this more than a lead.
        served = f"its pods serve {join_names(str(each.container_port) for each in main)}"
        field, right = "targetPort", main[0].container_port
        confidence = LIKELY if in_use else POSSIBLE
    else:
        return None
    return (
        port_diagnosis(service, wanted, field, right)
        .at_most(confidence)
        .with_evidence(target_port=str(target), served=served)
    )


def port_diagnosis(service: Service, port: ServicePort, field: str, right: object) -> Diagnosis:
    """Return the diagnosis of a Service's port, with the patch that sets a field of it right."""
    at = f"/spec/ports/{service.spec.ports.index(port)}"
    patch = [
        {"op": "test", "path": f"{at}/port", "value": port.port},
        {"op": "replace", "path": f"{at}/{field}", "value": right},
    ]
    facts = {"port": str(port.port), "field": field, "right_value": str(right)}
    facts["patch"] = json.dumps(patch, separators=(",", ":")) if right else ""
    root = RootKey(Ref("Service", service.namespace, service.name), str(port.port))
    return Diagnosis(TARGET_PORT, CERTAIN, facts=facts, root=root)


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


def _is_on_demand(resource: Service | Workload | HorizontalPodAutoscaler) -> bool:
    """Return whether Knative or KEDA runs it, and so takes it down to nothing when it is idle."""
    groups = (each.api_version for each in resource.metadata.owner_references)
    return re.search(_ON_DEMAND, " ".join((*resource.metadata.labels, *groups))) is not None
