"""Lists the Services to which an Ingress or an HTTPRoute sends requests."""

from collections.abc import Iterator
from typing import NamedTuple

from unstall.analysis.diagnosis import Backend
from unstall.model.meta import Ref, Resource
from unstall.model.routes import HTTPRoute, Ingress

# As a port's name, it tells the AWS controller that the back end is an action in an annotation.
_ACTION = "use-annotation"


class Destination(NamedTuple):
    """One place in a spec that names a Service."""

    backend: Backend
    requests: str  # which go there, such as "shop.example/api"
    pointer: str  # to the field that has the Service's name and port, for a JSON patch


def destinations(route: Resource) -> list[Destination]:
    """Return where it sends requests, without the back ends that get none or are no Service."""
    if isinstance(route, Ingress):
        notes = route.metadata.annotations
        sends_none = notes.canary_weight == "0" or notes.redirect or notes.brief_redirect
        return [] if sends_none else [*_of_ingress(route)]
    return [*_of_route(route)] if isinstance(route, HTTPRoute) else []


def _of_ingress(ingress: Ingress) -> Iterator[Destination]:
    places = [
        (each.backend, rule.host + each.path, f"/spec/rules/{i}/http/paths/{j}/backend")
        for i, rule in enumerate(ingress.spec.rules)
        for j, each in enumerate(rule.http.paths)
    ]
    if default := ingress.spec.default_backend:
        places.append((default, "unmatched requests" * bool(places), "/spec/defaultBackend"))
    for backend, requests, pointer in places:
        if (service := backend.service) and service.name and service.port.name != _ACTION:
            ref = Ref("Service", ingress.namespace, service.name)
            port = service.port.number or service.port.name or 0
            yield Destination(Backend(ref, port), requests or "requests", f"{pointer}/service")


def _of_route(route: HTTPRoute) -> Iterator[Destination]:
    requests = next(iter(route.spec.hostnames), "requests")
    for i, rule in enumerate(route.spec.rules):
        for j, each in enumerate(rule.backend_refs):
            if each.name and each.weight and each.kind in ("", "Service") and not each.group:
                ref = Ref("Service", each.namespace or route.namespace, each.name)
                pointer = f"/spec/rules/{i}/backendRefs/{j}"
                yield Destination(Backend(ref, each.port), requests, pointer)
