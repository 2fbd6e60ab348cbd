"""Diagnoses an Ingress: its back ends, its TLS Secrets, its class and its address.

Many controllers never publish an address, so its lack alone is no fault.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstall.analysis import providers
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis, RootKey
from unstall.analysis.providers import KnownProvider
from unstall.causes import ages
from unstall.causes.rules import backends, load_balancers, tls_secrets, traffic_classes
from unstall.causes.rules.load_balancers import NO_ADDRESS, has_address
from unstall.model.meta import Origin, Ref
from unstall.model.phrasing import join_names
from unstall.model.routes import Ingress, IngressClass
from unstall.model.services import Service
from unstall.systems import spelling


def diagnose(view: ClusterView, ingress: Ingress, asked: bool) -> Iterator[Diagnosis]:
    """Yield the faults of an Ingress, and its needs of what may be failing."""
    if not ages.is_due(view, ingress, asked):
        return
    found = [*_diagnose_backends(view, ingress), *_diagnose_secrets(view, ingress)]
    yield from found
    if has_address(ingress):
        # Other namespaces are read only once there is a reason to.
        if asked or any(_diagnose_proxy(view.without_asking(), ingress)):
            yield from _diagnose_proxy(view, ingress)
    elif ingress.origin is not Origin.FRAGMENT:
        is_faulty = any(each.cause != backends.BACKEND_DOWN for each in found)
        if diagnosis := _diagnose_address(view, ingress, asked=asked, is_faulty=is_faulty):
            yield load_balancers.with_age(view, ingress, diagnosis)


def _diagnose_backends(view: ClusterView, ingress: Ingress) -> Iterator[Diagnosis]:
    for found in backends.diagnose(view, ingress):
        lenient = "target-port" in found.tags and [
            row for row in _controllers(view, ingress) if "target-port" in row.traits
        ]
        if not lenient:
            yield found
        elif not providers.running(view, lenient):
            remark = f"If {lenient[0].name} serves it, this works, as that also takes a targetPort."
            yield found.at_most(POSSIBLE).with_evidence(remark)


def _diagnose_secrets(view: ClusterView, ingress: Ingress) -> Iterator[Diagnosis]:
    def is_ignored(view: ClusterView) -> bool:
        return any("no-secrets" in row.traits for row in _controllers(view, ingress))

    for name in dict.fromkeys(each.secret_name for each in ingress.spec.tls if each.secret_name):
        if not is_ignored(view.without_asking()):
            found = tls_secrets.diagnose(view, ingress, Ref("Secret", ingress.namespace, name))
            if found and not is_ignored(view):
                yield found


def _diagnose_proxy(view: ClusterView, ingress: Ingress) -> Iterator[Diagnosis]:
    """Diagnose an Ingress whose address has outlived the pods that answered there."""
    rows = [row for row in _controllers(view, ingress) if "proxy" in row.traits]
    if found := load_balancers.diagnose_controller(view, ingress, rows, "gets no requests"):
        yield replace(found, cause=backends.BACKEND_DOWN)


def _diagnose_address(
    view: ClusterView, ingress: Ingress, *, asked: bool, is_faulty: bool
) -> Diagnosis | None:
    """Say why it has no address. If it `is_faulty`, that is what its controller complains of."""
    if complaint := load_balancers.diagnose_complaint(view, ingress):
        is_about_fault = is_faulty and not complaint.tags
        return None if is_about_fault else complaint
    view.ask_for("", "Ingress")
    rows, lacks = _controllers(view, ingress), f"{ingress.ref.type_and_name} has no address"
    peer = view.memoize("served ingresses", lambda: _served(view)).get(ingress.class_name)
    is_taken_up = load_balancers.is_taken_up(view, ingress)
    is_overdue = load_balancers.is_overdue(view, ingress)
    may_lack_class = not peer or (is_overdue and ingress.spec.ingress_class_name)
    if may_lack_class and not is_taken_up and (found := _diagnose_class(view, ingress, rows)):
        return found.at_most(LIKELY) if peer else found
    if found := load_balancers.diagnose_controller(view, ingress, rows):
        return found
    if not (is_taken_up or peer) and providers.is_absent(view, rows):
        summary = f"{lacks}: no workload runs {rows[0].name}, which is to serve its class."
        return load_balancers.unserved(summary, Ref("IngressClass", "", ingress.class_name))
    if is_faulty:
        return None
    if peer and is_overdue:
        summary = f"{lacks}, though {peer.name} in {peer.namespace} of the same class has one."
        return Diagnosis(NO_ADDRESS, LIKELY, summary=summary)
    if running := providers.running(view, rows):
        return _diagnose_published(view, ingress, running[0].refs[0])
    summary = f"{lacks}, and no controller for it was found. Some never publish one."
    return Diagnosis(NO_ADDRESS, POSSIBLE, summary=summary) if asked and is_overdue else None


def _diagnose_published(view: ClusterView, ingress: Ingress, controller: Ref) -> Diagnosis | None:
    """Follow the controller's own LoadBalancer Service, whose address it would publish."""
    view.ask_for(controller.namespace, "Service")
    own = view.get(Service, Ref("Service", controller.namespace, controller.name))
    if own is None or not any(load_balancers.diagnose_service(view, own, False)):
        return None
    summary = (
        f"{ingress.ref.type_and_name} has no address, as its controller's Service {own.name} in "
        f"{own.namespace} has none."
    )
    root = RootKey(own.ref)
    return Diagnosis(backends.BACKEND_DOWN, LIKELY, (), summary, root=root, blocked_by=(own.ref,))


def _diagnose_class(
    view: ClusterView, ingress: Ingress, rows: Sequence[KnownProvider]
) -> Diagnosis | None:
    classes, name = _classes(view), ingress.class_name
    if name in classes or any(not row.images for row in rows):
        return None
    if not name:
        return _diagnose_classless(view, ingress)
    found = traffic_classes.diagnose(view, ingress, Ref("IngressClass", "", name), classes)
    if ingress.spec.ingress_class_name or found is None:
        return found
    # A controller matches the annotation against its own flag, and needs no IngressClass for it.
    return found.at_most(LIKELY) if spelling.near_miss(name, classes) else None


def _diagnose_classless(view: ClusterView, ingress: Ingress) -> Diagnosis | None:
    classes = _classes(view)
    # A table shows neither the annotation of an Ingress nor that of the default class.
    is_shown = all(each.origin is not Origin.TABLE for each in (ingress, *classes.values()))
    if not (is_shown and ingress.shows_class and (classes or view.lists("IngressClass"))):
        return None
    takers = providers.with_trait("classless")
    if any(each.is_default for each in classes.values()):
        return None
    if providers.running(view, takers):
        return None
    has = f"none of the cluster's is the default: it has {join_names(classes, 5)}"
    summary = (
        f"{ingress.ref.type_and_name} names no IngressClass, and "
        f"{has if classes else 'the cluster has none at all'}."
    )
    root = RootKey(Ref("IngressClass"), "no default")
    found = Diagnosis(traffic_classes.CLASS_NOT_FOUND, LIKELY, summary=summary, root=root)
    return traffic_classes.with_class(found, ingress, next(iter(classes), ""))


def _classes(view: ClusterView) -> dict[str, IngressClass]:
    view.ask_for("", "IngressClass")
    return view.memoize("ingress classes", lambda: {c.name: c for c in view.every(IngressClass)})


def _controllers(view: ClusterView, ingress: Ingress) -> Sequence[KnownProvider]:
    """Return the known controllers that may serve it: by its class, or else by the class's name."""
    classes, name = _classes(view), ingress.class_name
    own = classes.get(name) if name else next((c for c in classes.values() if c.is_default), None)
    return providers.of_class(own.spec.controller if own else name)


def _served(view: ClusterView) -> dict[str, Ingress]:
    """Return, by class, an Ingress that has an address."""
    return {each.class_name: each for each in view.every(Ingress) if has_address(each)}
