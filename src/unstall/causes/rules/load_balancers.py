"""Says why a Service of the type LoadBalancer, or an Ingress, has no address."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstall.analysis import catalog, providers
from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis, RootKey
from unstall.analysis.providers import KnownProvider, Provider
from unstall.causes import ages, event_errors
from unstall.model.event import Event
from unstall.model.meta import Origin, Ref, Resource
from unstall.model.routes import Ingress
from unstall.model.services import Service
from unstall.model.snapshot import Need

NO_ADDRESS = "service/no-address"
PROVISIONING = 10 * 60  # seconds that a cloud may take, once it has begun

_TURNS = 3  # times `--slow`, for which it may wait in a controller's queue
_FRAME = "balancer"
# How the reasons begin of events about a Service's endpoints, or about certificates.
_OF_OTHERS = r"FailedTo(?:Update|Create)Endpoint|TopologyAware|\w*Certificate$|BadConfig"
_K3S = "svccontroller.k3s.cattle.io/svc"


def diagnose_service(view: ClusterView, service: Service, asked: bool) -> Iterator[Diagnosis]:
    """Yield why a Service of the type LoadBalancer has no address."""
    if service.spec.type != "LoadBalancer" or service.spec.external_ips or has_address(service):
        return
    # A description prints the ports after the address.
    is_cut = service.origin is Origin.FRAGMENT or not service.spec.ports
    if is_cut or not ages.is_due(view, service, asked):
        return
    name = service.spec.load_balancer_class
    rows = providers.of_class(name) if name else providers.with_trait("balancer")
    found = diagnose_complaint(view, service) or diagnose_controller(view, service, rows)
    if found is None and ages.is_older(view, service, view.slow):
        found = _diagnose_service_lb(view, service) or _diagnose_silence(view, service, rows)
    if found:
        yield with_age(view, service, found)


def has_address(resource: Service | Ingress) -> bool:
    """Return whether its controller has published an address for it."""
    return any(each.ip or each.hostname for each in resource.status.load_balancer.ingress)


def is_taken_up(view: ClusterView, resource: Service | Ingress) -> bool:
    """Return whether an event or a finalizer shows that a controller has begun on it."""
    marks = " ".join(resource.metadata.finalizers)
    return bool(_events(view, resource) or re.search(r"load-?balancer|ingress|\.aws/", marks))


def is_overdue(view: ClusterView, resource: Service | Ingress) -> bool:
    """Return whether a controller that serves others should have given it an address by now."""
    fair = PROVISIONING if is_taken_up(view, resource) else _TURNS * view.slow
    return ages.is_older(view, resource, fair)


def with_age(view: ClusterView, resource: Resource, diagnosis: Diagnosis) -> Diagnosis:
    """Return the diagnosis with the object's name, and its age as the time that it has waited."""
    waited = view.since(resource.metadata.creation_timestamp)
    return replace(diagnosis, waited=waited).with_evidence(object=resource.ref.type_and_name)


def diagnose_complaint(view: ClusterView, resource: Service | Ingress) -> Diagnosis | None:
    """Diagnose from the controller's last warning, or from a condition that does not hold."""
    if not view.lists("Event", resource.namespace):
        view.ask(Need("events", resource.ref, events=True))
    events = _events(view, resource)
    said = [
        (each.reason, each.message, view.quote(each))
        for each in events
        if each.type == "Warning"
        and each.reason != "AddedOrUpdatedWithWarning"
        and event_errors.same_episode(each, events[-1])
    ] or [
        (each.reason, each.message, quote_message(f"{each.type}=False", each.message))
        for each in resource.status.conditions
        if each.status == "False" and each.message and not each.type.endswith("Error")
    ]
    if not said:
        return None
    reason, message, quote = said[-1]
    if match := catalog.match(reason, message, frame=_FRAME):
        return event_errors.to_diagnosis(match, message, quote)
    return Diagnosis(NO_ADDRESS, LIKELY, (quote,), message=message)


def diagnose_controller(
    view: ClusterView,
    resource: Resource,
    rows: Sequence[KnownProvider],
    lacks: str = "has no address",
) -> Diagnosis | None:
    """Diagnose an object whose controller is installed, and has no ready pod."""
    found = providers.running(view, rows)
    if any(each.ready_pods or any(pod.holds("Ready") for pod in each.pods) for each in found):
        return None
    return _behind(view, resource, found, lacks) if found else None


def unserved(summary: str, class_ref: Ref) -> Diagnosis:
    """Return the diagnosis of an object whose class no controller serves."""
    return Diagnosis(NO_ADDRESS, LIKELY, (), summary, tags=("unserved",), root=RootKey(class_ref))


def _behind(
    view: ClusterView, resource: Resource, down: Sequence[Provider], lacks: str
) -> Diagnosis:
    for each in down:
        view.ask_for_workloads(each.ref.namespace)
    refs = tuple(ref for each in down for ref in each.refs)
    ref = refs[0]
    summary = (
        f"{resource.ref.type_and_name} {lacks}, as its controller {ref.type_and_name} in "
        f"{ref.namespace} {down[0].outage}."
    )
    return Diagnosis(
        NO_ADDRESS,
        LIKELY,
        summary=summary,
        facts={"controller": ref.type_and_name, "controller_namespace": ref.namespace},
        tags=("controller-down",),
        root=RootKey(ref),
        blocked_by=refs,
    )


def _diagnose_service_lb(view: ClusterView, service: Service) -> Diagnosis | None:
    """Follow the DaemonSet that k3s makes for each Service, whose pods need its ports free."""

    def pairs() -> Iterator[tuple[tuple[str | None, ...], Provider]]:
        for each in providers.every(view):
            if each.workload and each.is_a("DaemonSet") and not each.ready_pods:
                labels = each.workload.metadata.labels
                yield (labels.get(f"{_K3S}namespace", ""), labels.get(f"{_K3S}name")), each

    down = view.grouped("k3s balancers", pairs).get((service.namespace, service.name))
    return _behind(view, service, down[-1:], "has no address") if down else None


def _diagnose_silence(
    view: ClusterView, service: Service, rows: Sequence[KnownProvider]
) -> Diagnosis | None:
    """Diagnose a Service of which no controller complains."""
    name, lacks = service.spec.load_balancer_class, f"{service.ref.type_and_name} has no address"
    view.ask_for("", "Service")
    served = view.memoize("served balancers", lambda: _served(view))
    if is_taken_up(view, service):
        events = _events(view, service)
        summary = f"{lacks}. A controller has begun on it, and reports no error."
        found = Diagnosis(NO_ADDRESS, LIKELY, tuple(map(view.quote, events[-1:])), summary)
        return found if is_overdue(view, service) else None
    if peer := served.get(name):
        summary = f"{lacks}, though {peer.name} in {peer.namespace} of the same class has one."
        return Diagnosis(NO_ADDRESS, LIKELY, summary=summary) if is_overdue(view, service) else None
    if (running := providers.running(view, rows)) and (row := running[0].known_as):
        summary = f"{lacks}, though {row.name} runs. No event says why."
        return Diagnosis(NO_ADDRESS, LIKELY, summary=summary)
    if name:
        summary = f"{lacks}: no controller has answered for its loadBalancerClass {name}."
        if providers.is_absent(view, rows):
            summary += f" No workload runs {rows[0].name}."
    else:
        summary = f"{lacks}: no controller for Services of the type LoadBalancer has answered."
    if served:
        other = next(iter(served))
        summary += f" Those with {f'the class {other}' if other else 'no class'} get one."
    found = unserved(summary, Ref("LoadBalancerClass", "", name))
    if view.lists("Event", service.namespace) or view.snapshot.live or view.snapshot.events:
        return found
    summary = f"{lacks}. The input has no events, where its controller would say why."
    return Diagnosis(
        NO_ADDRESS, LIKELY if service.metadata.creation_timestamp else POSSIBLE, (), summary
    )


def _served(view: ClusterView) -> dict[str, Service]:
    """Return, by loadBalancerClass, a Service that has an address."""
    return {s.spec.load_balancer_class: s for s in view.every(Service) if has_address(s)}


def _events(view: ClusterView, resource: Resource) -> list[Event]:
    """Return the events that may be from the controller which is to give it an address."""
    return [e for e in view.snapshot.events_about(resource) if not re.match(_OF_OTHERS, e.reason)]
