"""Runs the rules for the kinds that have no pods of their own, such as Services and Ingresses."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from pkgutil import resolve_name

from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Diagnosis, Stall
from unstall.model.kinds import KINDS
from unstall.model.meta import Resource
from unstall.model.storage import PersistentVolumeClaim
from unstall.model.timeline import Duration
from unstall.model.workload import Workload

# By kind, the functions in `rules` that judge it. Each is called as `rule(view, object, asked)`,
# where `asked` says that the user named this very object, and yields any number of diagnoses.
# They are imported once such an object is seen.
RULES: dict[str, tuple[str, ...]] = {
    "Service": ("service_faults:diagnose", "load_balancers:diagnose_service"),
    "Ingress": ("ingresses:diagnose",),
    "HTTPRoute": ("gateways:diagnose_route",),
    "Gateway": ("gateways:diagnose",),
    "MutatingWebhookConfiguration": ("webhooks:diagnose",),
    "ValidatingWebhookConfiguration": ("webhooks:diagnose",),
    "PersistentVolumeClaim": ("claims:diagnose_alone",),
    "APIService": ("api_services:diagnose",),
    "HorizontalPodAutoscaler": ("hpa:diagnose",),
    "Namespace": ("namespaces:diagnose",),
    "PersistentVolume": (),
    "PodDisruptionBudget": ("drains:diagnose",),
}


def every(view: ClusterView) -> Iterator[Resource]:
    """Yield the objects in the evidence that these rules judge."""
    for type_ in dict.fromkeys(KINDS[kind].record_type for kind in RULES):
        yield from (each for each in view.every(type_) if each.ref.is_a(*RULES))
    others = chain(view.every(Workload), view.snapshot.generic.values())
    yield from (each for each in others if _is_held(each) and not each.ref.is_a(*RULES))


def stalls_of(view: ClusterView, resource: Resource, *, asked: bool = False) -> Sequence[Stall]:
    """Return what is wrong with one object. Of any kind, a finalizer may hold it."""
    names = RULES.get(resource.kind, ()) if resource.ref.is_a(*RULES) else ()
    if _is_held(resource):  # its other faults no longer matter
        names = (*(names if resource.kind == "Namespace" else ()), "finalizers:diagnose")
    return [stall(resource, d) for name in names for d in _rule(name)(view, resource, asked)]


def stall(resource: Resource, diagnosis: Diagnosis) -> Stall:
    """Return the stall of an object that stands for itself, and for no workload."""
    duration = Duration(diagnosis.waited) if diagnosis.waited else None
    return Stall(resource.ref, resource.ref, diagnosis, duration)


def _is_held(resource: Resource) -> bool:
    """Return whether it is deleted and has a finalizer, or is a claim that a table shows so."""
    if isinstance(resource, PersistentVolumeClaim) and resource.status.phase == "Terminating":
        return True
    return bool(resource.metadata.deletion_timestamp and resource.metadata.finalizers)


@cache
def _rule(name: str) -> Callable[[ClusterView, Resource, bool], Iterable[Diagnosis]]:
    rule: Callable[..., Iterable[Diagnosis]] = resolve_name(f"unstall.causes.rules.{name}")
    return rule
