"""What a Service or the like shows of its own health, whether or not a rule could explain that.

A table or a part of a dump may show that something is wrong, and not enough for a finding. Such an
object still stands in the way of a pass.
"""

from collections.abc import Iterator

from unstall.analysis import services
from unstall.analysis.cluster import ClusterView
from unstall.causes import ages
from unstall.model.meta import Condition, GenericResource, Origin, Ref, Resource
from unstall.model.pod import Pod
from unstall.model.routes import HTTPRoute
from unstall.model.services import Service
from unstall.model.snapshot import Clock
from unstall.model.workload import Workload
from unstall.systems import kstatus

# The conditions that are True if it is well.
_NEEDED = (
    "Ready",
    "Available",
    "Accepted",
    "Programmed",
    "ResolvedRefs",
    "AbleToScale",
    "ScalingActive",
)
JUDGED_KINDS = (
    "Service",
    "Ingress",
    "HTTPRoute",
    "Gateway",
    "GatewayClass",
    "APIService",
    "HorizontalPodAutoscaler",
    "PodDisruptionBudget",
    "Namespace",
)


def troubled(view: ClusterView) -> Iterator[tuple[Resource, str]]:
    """Yield each object that shows a sign of failure, with that sign."""
    for each in view.snapshot.objects.values():
        if not isinstance(each, Pod | Workload) and (sign := _sign(view, each)):
            yield each, sign


def outweighs_events(view: ClusterView, ref: Ref) -> bool:
    """Return whether the evidence has the object, and its status says more than its events."""
    return ref in view.snapshot.objects and ref.kind not in JUDGED_KINDS


def vouches(view: ClusterView, resource: Resource) -> bool:
    """Return whether it can count as well with no pod in the evidence."""
    if not isinstance(resource, Service):
        return resource.kind != "Namespace" and not _sign(view, resource)
    endpoints = services.count_endpoints(view, resource)
    is_served = endpoints and endpoints.shows_readiness and 0 < endpoints.ready == endpoints.total
    return bool(is_served or resource.spec.external_name)


def _sign(view: ClusterView, resource: Resource) -> str:
    is_pasted = resource.origin is not Origin.OBJECT
    phase = getattr(getattr(resource, "status", None), "phase", "")
    deleted = resource.metadata.deletion_timestamp
    # Without a clock, the deletion is the latest that the input knows of, however old it is.
    if phase == "Terminating" and (not deleted or view.snapshot.clock is Clock.NEWEST):
        return "it is terminating, and the input does not show for how long"
    if deleted and resource.kind == "PersistentVolumeClaim" and is_pasted:
        return "it is terminating" * ((view.since(deleted) or 0) > view.slow)
    if resource.kind not in JUDGED_KINDS:
        return ""
    # With a clock, the rule for a whole autoscaler has judged how long it may lack samples.
    if resource.kind == "HorizontalPodAutoscaler" and not is_pasted and ages.has_clock(view):
        return ""
    conditions = _conditions(resource)
    if failure := kstatus.failure_of(GenericResource(conditions=conditions)):
        return f"it reports {failure.fact}" + f": {failure.message}" * bool(failure.message)
    for each in conditions:
        if each.type in _NEEDED and each.status != "True" and not _is_idle(resource, each):
            said = each.message or each.reason
            return f"it reports {each.type}={each.status}" + f": {said}" * bool(said)
    if isinstance(resource, Service) and is_pasted:
        return _service_sign(view, resource)
    return ""


def _conditions(resource: Resource) -> tuple[Condition, ...]:
    if isinstance(resource, HTTPRoute):
        return tuple(each for parent in resource.status.parents for each in parent.conditions)
    return getattr(getattr(resource, "status", None), "conditions", ())


def _is_idle(resource: Resource, condition: Condition) -> bool:
    """Return whether it is an autoscaler that rests, because its workload has no pods."""
    by_keda = resource.name.startswith("keda-hpa-") and condition.status == "Unknown"
    return condition.reason == "ScalingDisabled" or by_keda


def _service_sign(view: ClusterView, service: Service) -> str:
    if service.spec.type == "LoadBalancer" and not service.status.load_balancer.ingress:
        return "its load balancer has no address"
    endpoints = services.count_endpoints(view, service)
    if endpoints is None or endpoints.ready or service.spec.external_name:
        return ""
    pods = view.in_namespace(Pod, service.namespace)
    is_idle = services.shows_selector(service) and bool(pods and pods[0].metadata.labels)
    is_idle = is_idle and not services.pods_behind(view, service)
    namesakes = (
        view.get(Workload, Ref(kind, service.namespace, service.name))
        for kind in ("Deployment", "StatefulSet")
    )
    if not endpoints.total and (is_idle or any(w and w.spec.replicas == 0 for w in namesakes)):
        return ""
    return (
        "it has no ready endpoint, and the input does not show whether it should; "
        "add kubectl get svc,pods -o wide --show-labels"
    )
