"""Diagnoses what Ingresses and the Gateway API share: back ends, classes and TLS Secrets."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from unstall.analysis import routes, services
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Backend, Diagnosis, RootKey
from unstall.causes import ages
from unstall.causes.rules import quotas
from unstall.model.meta import Origin, Ref, Resource
from unstall.model.phrasing import compact_json, join_names
from unstall.model.routes import Ingress
from unstall.model.snapshot import Need
from unstall.systems import spelling

BACKEND_NOT_FOUND = "service/backend-not-found"
BACKEND_DOWN = "service/backend-down"
CLASS_NOT_FOUND = "service/class-not-found"
TLS_SECRET_MISSING = "service/tls-secret-missing"

_ISSUING = 10 * 60  # seconds that cert-manager may take, as DNS records spread slowly


def diagnose_backends(view: ClusterView, route: Resource) -> Iterator[Diagnosis]:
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
        # A port that no container declares may still be served, and no failure says otherwise.
        port = services.port_of(service, backend.port)
        needed = backend if port and isinstance(port.target_port, str) else Backend(ref)
        summary = f"{sends} the Service {ref.name}, which cannot answer."
        root = RootKey(ref, ref.name)
        return Diagnosis(BACKEND_DOWN, CERTAIN, summary=summary, root=root, backends=(needed,))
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


def diagnose_class(
    view: ClusterView, user: Resource, wanted: Ref, existing: Collection[str]
) -> Diagnosis | None:
    """Diagnose a class that the evidence lacks. None if it shows no classes to speak of."""
    is_proven = view.lists(wanted.kind)
    if not (is_proven or existing):
        return None
    lacks = "does not exist" if is_proven else "is not in the input"
    summary = f"{user.ref.type_and_name} names the {wanted.kind} {wanted.name}, which {lacks}."
    if near := spelling.nearest(wanted.name, existing):
        summary += f" There is {near}."
    else:
        summary += f" The cluster has {join_names(existing, 5) or 'none at all'}."
    confidence = CERTAIN if is_proven else LIKELY
    found = Diagnosis(CLASS_NOT_FOUND, confidence, summary=summary, root=RootKey(wanted))
    return with_class(found, user, near or (next(iter(existing)) if len(existing) == 1 else ""))


def with_class(diagnosis: Diagnosis, user: Resource, meant: str) -> Diagnosis:
    """Return the diagnosis with the patch that gives the object the class that is `meant`."""
    patch: object = {"spec": {"gatewayClassName": meant}}
    if isinstance(user, Ingress):
        patch = {"spec": {"ingressClassName": meant}}
        if user.metadata.annotations.ingress_class:
            unset = {"annotations": {"kubernetes.io/ingress.class": None}}
            patch = {"metadata": unset, "spec": {"ingressClassName": meant}}
    return replace(diagnosis, tags=("near-miss",) if meant else ()).with_evidence(
        object=user.ref.type_and_name, meant=meant, patch=compact_json(patch)
    )


def diagnose_secret(view: ClusterView, user: Resource, ref: Ref) -> Diagnosis | None:
    """Diagnose a TLS Secret that does not exist, unless cert-manager may just be issuing it."""
    snapshot = view.snapshot
    if ref in snapshot.generic:
        return None
    if not (is_proven := ref in snapshot.absent):
        view.ask(Need("the metadata of TLS secrets", ref))
        if snapshot.live:
            return None
    secrets = ((each.namespace, each.name) for each in snapshot.generic if each.kind == "Secret")
    there = view.grouped("secrets by namespace", lambda: secrets).get(ref.namespace, ())
    near = spelling.near_miss(ref.name, there)
    if not (is_proven or near) or awaits_certificate(view, user):
        return None
    lacks = f"does not exist in {ref.namespace}" if is_proven else "is not in the input"
    summary = f"{user.ref.type_and_name} needs the TLS Secret {ref.name}, which {lacks}."
    notes = user.metadata.annotations
    issuer = notes.cluster_issuer or notes.issuer
    tag = "near-miss" if near else "by-hand"
    if _asks_cert_manager(user):
        summary += f" cert-manager is to make it{issuer and ' with the issuer '}{issuer}."
        tag = "cert-manager"
    elif near:
        summary += f" There is {near}."
    return Diagnosis(
        TLS_SECRET_MISSING,
        CERTAIN if is_proven else POSSIBLE,
        summary=summary,
        facts={
            "secret": ref.name,
            "secret_namespace": ref.namespace,
            "object": user.ref.type_and_name,
            "meant": near,
        },
        tags=(tag,),
        root=RootKey(ref, ref.name),
    )


def awaits_certificate(view: ClusterView, user: Resource) -> bool:
    """Return whether cert-manager is to make its Secrets, and may still be at it."""
    return _asks_cert_manager(user) and not ages.is_older(view, user, _ISSUING)


def _asks_cert_manager(user: Resource) -> bool:
    notes = user.metadata.annotations
    return bool(notes.cluster_issuer or notes.issuer) or notes.tls_acme == "true"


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
