"""Diagnoses a Service that sends traffic nowhere, though no pod behind it is failing.

Idle is not broken. A fault counts if the Service is in use, or if the mistake is plain.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstall.analysis import near_selectors, selection, services
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, Diagnosis
from unstall.causes import ages
from unstall.causes.rules import target_ports, variables
from unstall.model.finding import Confidence
from unstall.model.meta import LabelSelector, Origin
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod
from unstall.model.scaling import HorizontalPodAutoscaler, ScaledObject
from unstall.model.services import Service
from unstall.model.workload import Workload
from unstall.systems import selectors
from unstall.timeline import current_stage

SELECTS_NO_POD = "service/selects-no-pod"
SCALED_TO_ZERO = "service/scaled-to-zero"
NO_ENDPOINTS = "service/no-endpoints"

# In the label keys of what is started by its first request.
_ON_DEMAND = r"knative\.dev/|keda\.sh/"


def diagnose(view: ClusterView, service: Service, asked: bool) -> Iterator[Diagnosis]:
    """Yield the fault of a Service that no failing pod is known to need."""
    if not ages.is_due(view, service, asked) or (service.ref == services.API_SERVER and not asked):
        return
    users = () if services.pods_behind(view, service) else variables.users_of(view, service)
    if fault := fault_of(view, service, in_use=asked or bool(users), asked=asked):
        yield fault.with_evidence(f"It is named by {join_names(users)}." if users else "")


def fault_of(
    view: ClusterView,
    service: Service,
    *,
    in_use: bool,
    port: int | str = 0,
    is_refused: bool = False,
    asked: bool = False,
) -> Diagnosis | None:
    """Return the Service's own fault.

    `port` is the one that a client asks for, and `is_refused` says that it fails to connect there.
    """
    spec = service.spec
    if spec.external_name or service.metadata.deletion_timestamp or _is_on_demand(service):
        return None
    if pods := services.pods_behind(view, service):
        found = target_ports.diagnose(view, service, pods, port, is_refused=is_refused, asked=asked)
        found = found or _diagnose_unlisted(view, service, pods)
    elif spec.selector:
        found = _diagnose_podless(view, service, in_use=in_use)
    else:
        found = _diagnose_endpoints(view, service) if in_use else None
    return found and found.with_evidence(service=service.name)


def _diagnose_podless(view: ClusterView, service: Service, *, in_use: bool) -> Diagnosis | None:
    view.ask_for_workloads(service.namespace)
    endpoints = services.count_endpoints(view, service)
    if endpoints and endpoints.total:  # its pods are not in the evidence
        return _diagnose_endpoints(view, service) if in_use else None
    if workloads := services.workloads_behind(view, service):
        return _diagnose_scale(view, workloads) if in_use else None
    is_listed = view.lists("Pod", service.namespace)
    pods = view.in_namespace(Pod, service.namespace)
    if not is_listed and (view.snapshot.live or not any(pod.metadata.labels for pod in pods)):
        return _diagnose_endpoints(view, service) if in_use else None
    near = near_selectors.nearest(view, service)
    is_plain = near is not None and near.is_plain
    # A few pods that were saved by name say nothing of a Service that selects others.
    is_shown = is_listed or endpoints or near or _lacks_only_role(view, service)
    if not (is_plain or (in_use and is_shown)):
        return None
    sure = CERTAIN if is_listed and in_use and near and is_plain and near.is_fixed else LIKELY
    return _selects_no_pod(service, near, sure)


def _lacks_only_role(view: ClusterView, service: Service) -> bool:
    """Return whether it would select pods, but for a label that is set at run time."""
    rest = {k: v for k, v in service.spec.selector.items() if not near_selectors.is_role(k)}
    return bool(rest and selection.pods(view, service.namespace, LabelSelector(rest), ""))


def _selects_no_pod(
    service: Service, near: near_selectors.NearMiss | None, sure: Confidence
) -> Diagnosis:
    diagnosis = Diagnosis(SELECTS_NO_POD, sure, tags=("near-miss",) if near else ())
    diagnosis = diagnosis.with_evidence(selector=selectors.format_labels(service.spec.selector))
    selector = service.spec.selector
    if near is None:
        role = next(filter(near_selectors.is_role, selector), "")
        return replace(diagnosis, tags=("role",)).with_evidence(role=role) if role else diagnosis
    unmatched = {key: value for key, value in selector.items() if near.selector.get(key) != value}
    return diagnosis.with_evidence(
        f"Its whole selector is {diagnosis.facts['selector']}." if unmatched != selector else "",
        unmatched=selectors.format_labels(unmatched),
        candidate=near.owner.type_and_name,
        labels=selectors.format_labels(near.instead),
        new_selector=selectors.format_labels(near.selector),
    )


def _diagnose_scale(view: ClusterView, workloads: Sequence[Workload]) -> Diagnosis | None:
    if any(each.spec.replicas != 0 or _is_on_demand(each) for each in workloads):
        return None
    namespace = workloads[0].namespace
    view.ask_for(namespace, "HorizontalPodAutoscaler", "ScaledObject")
    targets = {(each.kind, each.name) for each in workloads}

    def is_theirs(scaler: HorizontalPodAutoscaler | ScaledObject) -> bool:
        return (scaler.spec.scale_target_ref.kind, scaler.spec.scale_target_ref.name) in targets

    autoscalers = [*filter(is_theirs, view.in_namespace(HorizontalPodAutoscaler, namespace))]
    if any(map(is_theirs, view.in_namespace(ScaledObject, namespace))) or any(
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
    view.ask_for(service.namespace, "EndpointSlice")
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
    is_selected = pods[0].metadata.labels and service.spec.selector
    if is_selected and pods[0].origin is Origin.OBJECT:
        return None
    endpoints = services.count_endpoints(view, service)
    if endpoints is None or endpoints.total or not any(map(current_stage.is_ready, pods)):
        return None
    if is_selected or services.workloads_behind(view, service):
        named = [p.target_port for p in service.spec.ports if isinstance(p.target_port, str)]
        lacks = f"named {join_names(named)}" if named else "of the name in its targetPort"
        summary = (
            f"The Service {service.name} has no endpoint, though it selects the ready pod "
            f"{pods[0].name}. That pod has no port {lacks}."
        )
        return Diagnosis(target_ports.TARGET_PORT, LIKELY, summary=summary)
    if service.spec.selector and (near := near_selectors.nearest(view, service)):
        return _selects_no_pod(service, near, LIKELY)
    selector = selectors.format_labels(service.spec.selector)
    summary = (
        f"The Service {service.name} has no endpoint, though pod {pods[0].name} is ready. "
        f"Its selector{selector and ' '}{selector} or a named targetPort does not fit that pod."
    )
    return Diagnosis(SELECTS_NO_POD, LIKELY, summary=summary)


def _is_on_demand(resource: Service | Workload | HorizontalPodAutoscaler) -> bool:
    """Return whether Knative or KEDA runs it, and so takes it down to nothing when it is idle."""
    groups = (each.api_version for each in resource.metadata.owner_references)
    return re.search(_ON_DEMAND, " ".join((*resource.metadata.labels, *groups))) is not None
