"""Diagnoses the Services to which an Ingress, an HTTPRoute or a webhook sends requests."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from unstall.analysis import routes, services
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, Backend, Diagnosis, RootKey
from unstall.causes.rules import quotas
from unstall.model.meta import Origin, Resource
from unstall.model.phrasing import compact_json, join_names
from unstall.model.routes import Ingress

BACKEND_NOT_FOUND = "service/backend-not-found"
BACKEND_DOWN = "service/backend-down"


def diagnose(view: ClusterView, route: Resource) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each Service and port. Of one that exists, it only follows."""
    alike = defaultdict(list)
    for each in routes.destinations(route):
        alike[each.backend].append(each)
    for backend, places in alike.items():
        requests = join_names((each.requests for each in places), 2)
        sends = f"{route.ref.type_and_name} sends {requests} to"
        found = diagnose_call(view, route, backend, sends)
        if found and (meant := found.facts.get("meant")):
            found = found.with_evidence(patch=_patch(route, places, meant, "port" in found.tags))
        if found:
            yield found


def diagnose_call(
    view: ClusterView, caller: Resource, backend: Backend, sends: str
) -> Diagnosis | None:
    """Diagnose an object's need of a Service. `sends` begins the summary, up to the Service."""
    ref, home = backend.service, caller.namespace or backend.service.namespace
    service = services.find(view, ref)
    if (lack := services.missing(view, backend, home)) is None:
        if service is None:
            return None
        summary = f"{sends} the Service {ref.name}, which cannot answer."
        root = RootKey(ref, ref.name)
        return Diagnosis(BACKEND_DOWN, CERTAIN, summary=summary, root=root, backends=(backend,))
    target = f"{ref.name}:{backend.port}" if lack.is_port else ref.name
    is_proven = lack.is_port or services.lists_services(view, ref.namespace)
    is_elsewhere = not lack.is_port and "." in lack.meant
    meant = "" if is_elsewhere else lack.meant
    is_target = service and any(each.target_port == backend.port for each in service.spec.ports)
    tags = {
        "port": service,
        "target-port": is_target,
        "elsewhere": is_elsewhere,
        "near-miss": meant,
    }
    found = Diagnosis(
        BACKEND_NOT_FOUND,
        CERTAIN if is_proven else LIKELY,
        summary=f"{sends} {target}. {lack.sentence}",
        facts={"object": caller.ref.type_and_name, "service": ref.name, "meant": meant},
        tags=tuple(tag for tag, holds in tags.items() if holds),
        root=RootKey(ref, target),
    )
    return quotas.refine_service(view, found, ref, lack)


def _patch(route: Resource, places: Sequence[routes.Destination], meant: str, is_port: bool) -> str:
    """Return the JSON patch that puts a name or a port right in all of these places."""
    if route.origin is not Origin.OBJECT:
        return ""
    value: object = int(meant) if is_port and meant.isdecimal() else meant
    if is_port and isinstance(route, Ingress):
        value = {"number" if isinstance(value, int) else "name": value}
    field = "port" if is_port else "name"
    steps: list[dict[str, object]] = []
    for place in places:
        name = place.backend.service.name
        steps.append({"op": "test", "path": f"{place.pointer}/name", "value": name})
        steps.append({"op": "replace", "path": f"{place.pointer}/{field}", "value": value})
    return compact_json(steps)
