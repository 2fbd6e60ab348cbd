"""Diagnoses HTTPRoutes and Gateways, by what they name and by their controller's conditions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from unstall.analysis import providers
from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import CERTAIN, LIKELY, Diagnosis, RootKey
from unstall.causes import ages
from unstall.causes.rules import backends, load_balancers, tls_secrets, traffic_classes
from unstall.model.meta import Condition, Origin, Ref, Resource
from unstall.model.phrasing import join_names, quoted, shorten
from unstall.model.routes import Gateway, GatewayClass, GatewayReference, HTTPRoute
from unstall.systems import spelling

GATEWAY_NOT_FOUND = "service/gateway-not-found"
NOT_ACCEPTED = "service/not-accepted"

# The status that each has when something is wrong. The most telling comes first.
_FAILING = {
    "ResolvedRefs": "False",
    "Conflicted": "True",
    "Accepted": "False",
    "Programmed": "False",
}
_LONGEST_QUOTE = 220


def diagnose_route(view: ClusterView, route: HTTPRoute, asked: bool) -> Iterator[Diagnosis]:
    """Yield the faults of a route, and its needs of what may be failing."""
    if not ages.is_due(view, route, asked):
        return
    found = [*backends.diagnose(view, route)]
    yield from found
    # Its conditions would only repeat that a back end is missing, or has no endpoints.
    is_told = any(each.cause != backends.BACKEND_DOWN for each in found)
    told = {"BackendNotFound", "PortNotFound"} if is_told else set()
    told |= {"EndpointsNotFound"} if found else set()
    reported = {_key(route, each.parent_ref): each.conditions for each in route.status.parents}
    for parent in dict.fromkeys(route.spec.parent_refs):
        if parent.kind not in ("", "Gateway") or not parent.name:
            continue
        ref, section = _key(route, parent)
        if fault := _diagnose_parent(view, route, parent, ref):
            yield fault
        elif failing := _failing(
            c for c in reported.get((ref, section), ()) if c.reason not in told
        ):
            yield _refusal(view, route, failing, f" at the Gateway {ref.name}")
        if fault is None and (held := _diagnose_held(view, route, parent, ref)):
            yield held


def diagnose(view: ClusterView, gateway: Gateway, asked: bool) -> Iterator[Diagnosis]:
    """Yield the faults of a Gateway, or else those of its listeners."""
    if ages.is_due(view, gateway, asked):
        yield from {each.root: each for _, each in _faults(view, gateway)}.values()


def _faults(view: ClusterView, gateway: Gateway) -> list[tuple[str, Diagnosis]]:
    """Return each fault with the name of its listener, or "" if it is the whole Gateway's."""
    if fault := _diagnose_unattended(view, gateway):
        return [("", fault)]
    found: list[tuple[str, Diagnosis]] = []
    reported = {each.name: each.conditions for each in gateway.status.listeners}
    is_issuing = tls_secrets.awaits_certificate(view, gateway)
    for listener in gateway.spec.listeners:
        named = (each for each in listener.tls.certificate_refs if each.kind in ("", "Secret"))
        refs = [Ref("Secret", each.namespace or gateway.namespace, each.name) for each in named]
        faults = [*filter(None, (tls_secrets.diagnose(view, gateway, ref) for ref in refs))]
        failing = _failing(reported.get(listener.name, ()))
        if failing and not (faults or failing.reason == "Pending" or (refs and is_issuing)):
            faults = [_refusal(view, gateway, failing, f" on its listener {listener.name}")]
        found += ((listener.name, each) for each in faults)
    if (failing := _failing(gateway.status.conditions)) is None:
        return found
    if failing.reason in ("ListenersNotValid", "Invalid"):
        is_explained = bool(found) or is_issuing
    else:  # its load balancer may be on its way
        is_new = not ages.is_older(view, gateway, load_balancers.PROVISIONING)
        is_explained = is_new and failing.reason in ("Pending", "AddressNotAssigned")
    return found if is_explained else [*found, ("", _refusal(view, gateway, failing))]


def _diagnose_unattended(view: ClusterView, gateway: Gateway) -> Diagnosis | None:
    """Diagnose a Gateway that no controller has written a status for."""
    name = gateway.spec.gateway_class_name
    is_attended = any(each.status != "Unknown" for each in gateway.status.conditions)
    if is_attended or not name:
        return None
    view.ask_for("", "GatewayClass")
    classes = {each.name: each for each in view.every(GatewayClass)}
    if (own := classes.get(name)) is None:
        if found := traffic_classes.diagnose(view, gateway, Ref("GatewayClass", "", name), classes):
            return found
    elif failing := _failing(own.status.conditions):
        return replace(_refusal(view, own, failing), root=RootKey(own.ref))
    controller = own.spec.controller_name if own else ""
    rows = providers.of_class(controller)
    found = load_balancers.diagnose_controller(view, gateway, rows)
    if found is None and gateway.origin is Origin.OBJECT:
        summary = (
            f"{gateway.ref.type_and_name} has no address: the controller{controller and ' '}"
            f"{controller} of its class {name} has not answered."
        )
        found = load_balancers.unserved(summary, Ref("GatewayClass", "", name))
    is_overdue = ages.is_older(view, gateway, view.slow)
    return load_balancers.with_age(view, gateway, found) if found and is_overdue else None


def _diagnose_parent(
    view: ClusterView, route: HTTPRoute, parent: GatewayReference, ref: Ref
) -> Diagnosis | None:
    """Diagnose a Gateway or a listener that the route names in vain."""
    view.ask_for(ref.namespace, "Gateway")
    names, sure = f"{route.ref.type_and_name} names", CERTAIN
    if gateway := view.get(Gateway, ref):
        listeners = gateway.spec.listeners
        if not listeners or any(_attaches(parent, each.name, each.port) for each in listeners):
            return None
        part = " on ".join(
            filter(None, (parent.section_name, f"port {parent.port}" * bool(parent.port)))
        )
        has = join_names((f"{each.name} ({each.port})" for each in listeners), 5)
        summary = f"{names} the listener {part} of the Gateway {ref.name}, which has only {has}."
        meant = spelling.nearest(parent.section_name, [each.name for each in listeners])
        change = f"Set its sectionName to {meant}, if that is meant." if meant else ""
    else:
        beside = [each.name for each in view.in_namespace(Gateway, ref.namespace)]
        is_proven = view.lists("Gateway", ref.namespace)
        if is_proven:
            view.ask_for("", "Gateway")
        elsewhere = _homes(view).get(ref.name)
        if not is_proven and (view.snapshot.live or not (beside or elsewhere)):
            return None
        lacks = f"does not exist in {ref.namespace}" if is_proven else "is not in the input"
        summary, part, change = f"{names} the Gateway {ref.name}, which {lacks}.", "", ""
        sure = CERTAIN if is_proven else LIKELY
        if elsewhere:
            summary += f" There is one in {elsewhere}."
            change = f"Add namespace: {elsewhere} to its parentRef, if that Gateway is meant."
        elif meant := spelling.nearest(ref.name, beside):
            summary += f" There is {meant}."
            change = f"Name {meant} in its parentRef, if that is meant."
        elif beside:
            summary += f" That namespace has {join_names(beside)}."
    facts = {"object": route.ref.type_and_name, "change": change}
    root = RootKey(ref, f"{ref.name} {part}")
    return Diagnosis(GATEWAY_NOT_FOUND, sure, summary=summary, facts=facts, root=root)


def _diagnose_held(
    view: ClusterView, route: HTTPRoute, parent: GatewayReference, ref: Ref
) -> Diagnosis | None:
    """Diagnose a route whose Gateway fails as a whole, or in each listener that it could use."""
    if (gateway := view.get(Gateway, ref)) is None:
        return None
    broken = view.memoize(("broken", ref), lambda: {name for name, _ in _faults(view, gateway)})
    usable = {
        each.name for each in gateway.spec.listeners if _attaches(parent, each.name, each.port)
    }
    if not ("" in broken or (usable and usable <= broken)):
        return None
    summary = f"{route.ref.type_and_name} gets no requests from the Gateway {ref.name}."
    root = RootKey(ref, f"gateway {ref.name}")
    return Diagnosis(backends.BACKEND_DOWN, CERTAIN, (), summary, root=root, blocked_by=(ref,))


def _refusal(
    view: ClusterView, subject: Resource, failing: Condition, where: str = ""
) -> Diagnosis:
    """Return the diagnosis that quotes a controller's condition."""
    state = f"{failing.type}={failing.status}{f' ({failing.reason})' * bool(failing.reason)}"
    said = shorten(" ".join(failing.message.split()), _LONGEST_QUOTE)
    summary = (
        f"{subject.ref.type_and_name} has {state}{where}{f': {quoted(said)}' if said else '.'}"
    )
    return Diagnosis(
        NOT_ACCEPTED,
        CERTAIN,
        (quote_message(state, failing.message),) * (said != failing.message),
        summary,
        facts={"object": subject.ref.type_and_name},
        tags=(failing.reason,),
        root=RootKey(subject.ref, f"{failing.reason}{where}"),
        waited=view.since(failing.last_transition_time),
    )


def _failing(conditions: Iterable[Condition]) -> Condition | None:
    by_type = {each.type: each for each in conditions if _FAILING.get(each.type) == each.status}
    return next((by_type[type_] for type_ in _FAILING if type_ in by_type), None)


def _attaches(parent: GatewayReference, listener: str, port: int) -> bool:
    return parent.section_name in ("", listener) and parent.port in (0, port or parent.port)


def _key(route: HTTPRoute, parent: GatewayReference) -> tuple[Ref, str]:
    return Ref("Gateway", parent.namespace or route.namespace, parent.name), parent.section_name


def _homes(view: ClusterView) -> dict[str, str]:
    """Return a namespace for each Gateway's name."""
    return view.memoize("gateway homes", lambda: {g.name: g.namespace for g in view.every(Gateway)})
