"""Says why a Service of the type LoadBalancer, or an Ingress, has no address."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstall.analysis import catalog, services, traffic_controllers
from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis, RootKey
from unstall.analysis.traffic_controllers import KnownController
from unstall.causes import event_errors
from unstall.model.meta import Origin, Ref, Resource
from unstall.model.routes import Ingress
from unstall.model.services import Service
from unstall.model.snapshot import Need

NO_ADDRESS = "service/no-address"
PROVISIONING = 10 * 60  # seconds that a cloud may take, once it has begun

_FRAME = "balancer"
# Warnings about a Service's endpoints, which Kubernetes' own controllers give.
_NOT_ABOUT_ADDRESSES = ("FailedToUpdateEndpoint", "FailedToCreateEndpoint", "TopologyAware")


def diagnose_service(view: ClusterView, service: Service, asked: bool) -> Iterator[Diagnosis]:
    """Yield why a Service of the type LoadBalancer has no address."""
    if service.spec.type != "LoadBalancer" or service.spec.external_ips or has_address(service):
        return
    from unstall.causes.rules import routes

    # A description prints the ports after the address.
    is_cut = service.origin is Origin.FRAGMENT or not service.spec.ports
    if is_cut or not routes.is_due(view, service, asked):
        return
    name = service.spec.load_balancer_class
    rows = (
        traffic_controllers.of_class(name) if name else traffic_controllers.with_trait("balancer")
    )
    found = diagnose_complaint(view, service) or diagnose_controller(view, service, rows)
    if found is None and routes.is_older(view, service, view.slow):
        is_overdue = routes.is_older(view, service, PROVISIONING)
        found = _diagnose_silence(view, service, rows, is_overdue=is_overdue)
    if found:
        yield with_age(view, service, found)


def has_address(resource: Service | Ingress) -> bool:
    """Return whether its controller has published an address for it."""
    return any(each.ip or each.hostname for each in resource.status.load_balancer.ingress)


def with_age(view: ClusterView, resource: Resource, diagnosis: Diagnosis) -> Diagnosis:
    """Return the diagnosis with the object's name, and its age as the time that it has waited."""
    waited = view.since(resource.metadata.creation_timestamp)
    return replace(diagnosis, waited=waited).with_evidence(object=resource.ref.type_and_name)


def diagnose_complaint(view: ClusterView, resource: Service | Ingress) -> Diagnosis | None:
    """Diagnose from the controller's last warning, or from a condition that does not hold."""
    if not view.lists("Event", resource.namespace):
        view.ask(Need("events", resource.ref, events=True))
    events = view.snapshot.events_about(resource)
    said = [
        (each.reason, each.message, view.quote(each))
        for each in events
        if each.type == "Warning"
        and not each.reason.startswith(_NOT_ABOUT_ADDRESSES)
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
    view: ClusterView, resource: Resource, rows: Sequence[KnownController], lacks: str = ""
) -> Diagnosis | None:
    """Diagnose an object whose controller is installed, and has no ready pod."""
    if not (down := traffic_controllers.down(view, rows)):
        return None
    ref = down[0].ref
    summary = (
        f"{resource.ref.type_and_name} {lacks or 'has no address'}, as its controller "
        f"{ref.type_and_name} in {ref.namespace} has no ready pod."
    )
    return Diagnosis(
        NO_ADDRESS,
        LIKELY,
        summary=summary,
        facts={"controller": ref.type_and_name, "controller_namespace": ref.namespace},
        tags=("controller-down",),
        root=RootKey(ref),
        blocked_by=tuple(each.ref for each in down),
    )


def unserved(summary: str, class_ref: Ref) -> Diagnosis:
    """Return the diagnosis of an object whose class no controller serves."""
    return Diagnosis(NO_ADDRESS, LIKELY, (), summary, tags=("unserved",), root=RootKey(class_ref))


def _diagnose_silence(
    view: ClusterView, service: Service, rows: Sequence[KnownController], *, is_overdue: bool
) -> Diagnosis | None:
    """Diagnose a Service of which no controller complains."""
    name, lacks = service.spec.load_balancer_class, f"{service.ref.type_and_name} has no address"
    services.ask_for(view, "", "Service")
    served = view.memoize("served balancers", lambda: _served(view))
    events = [e for e in view.snapshot.events_about(service) if e.type != "Warning"]
    finalizers = (f for f in service.metadata.finalizers if "load-balancer" in f or ".aws/" in f)
    if events or any(finalizers):
        summary = f"{lacks}. A controller has begun on it, and reports no error."
        found = Diagnosis(NO_ADDRESS, LIKELY, tuple(map(view.quote, events[-1:])), summary)
        return found if is_overdue else None
    if peer := served.get(name):
        summary = f"{lacks}, though {peer.name} in {peer.namespace} of the same class has one."
        return Diagnosis(NO_ADDRESS, LIKELY, summary=summary) if is_overdue else None
    if running := traffic_controllers.installations(view, rows):
        summary = f"{lacks}, though {running[0].controller.name} runs. No event says why."
        return Diagnosis(NO_ADDRESS, LIKELY, summary=summary)
    if name:
        summary = f"{lacks}: no controller has answered for its loadBalancerClass {name}."
        if traffic_controllers.is_absent(view, rows):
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
