"""Runs the rules for the kinds that have no pods of their own, such as Services and Ingresses."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pkgutil import resolve_name

from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Diagnosis, Stall
from unstall.model.kinds import KINDS
from unstall.model.meta import GenericResource, Resource
from unstall.model.timeline import Duration

# By kind, the functions in `rules` that judge it. Each is called as `rule(view, object, asked)`,
# where `asked` says that the user named this very object, and yields any number of diagnoses.
# They are imported once such an object is seen.
RULES: dict[str, tuple[str, ...]] = {
    "Service": (
        "services:diagnose",
        "load_balancers:diagnose_service",
    ),
    "Ingress": ("ingresses:diagnose",),
    "HTTPRoute": ("gateways:diagnose_route",),
    "Gateway": ("gateways:diagnose",),
    "MutatingWebhookConfiguration": ("webhooks:diagnose",),
    "ValidatingWebhookConfiguration": ("webhooks:diagnose",),
    "PersistentVolumeClaim": ("claims:diagnose_alone",),
}


def every(view: ClusterView) -> Iterator[Resource]:
    """Yield the objects in the evidence that these rules judge."""
    for type_ in dict.fromkeys(KINDS[kind].record_type for kind in RULES):
        listed: Iterable[Resource] = (
            view.snapshot.generic.values() if type_ is GenericResource else view.every(type_)
        )
        yield from (each for each in listed if each.ref.is_a(*RULES))


def stalls_of(view: ClusterView, resource: Resource, *, asked: bool = False) -> Sequence[Stall]:
    """Return what is wrong with one object. A kind with no rule has nothing."""
    names = RULES.get(resource.kind, ()) if resource.ref.is_a(*RULES) else ()
    return [stall(resource, d) for name in names for d in _rule(name)(view, resource, asked)]


def stall(resource: Resource, diagnosis: Diagnosis) -> Stall:
    """Return the stall of an object that stands for itself, and for no workload."""
    duration = Duration(diagnosis.waited) if diagnosis.waited else None
    return Stall(resource.ref, resource.ref, diagnosis, duration)


@cache
def _rule(name: str) -> Callable[[ClusterView, Resource, bool], Iterable[Diagnosis]]:
    rule: Callable[..., Iterable[Diagnosis]] = resolve_name(f"unstall.causes.rules.{name}")
    return rule
