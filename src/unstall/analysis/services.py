"""Finds a Service, its ports, and the pods and endpoints behind it, or says that it is missing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unstall.analysis import selection
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Backend
from unstall.model.meta import LabelSelector, Origin, Ref
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod
from unstall.model.services import SERVICE_NAME, Endpoints, EndpointSlice, Service, ServicePort
from unstall.model.workload import Workload
from unstall.systems import spelling

API_SERVER = Ref("Service", "default", "kubernetes")


class EndpointCount(NamedTuple):
    """How many addresses a Service's endpoints have."""

    ready: int
    total: int
    shows_readiness: bool = True  # a row of EndpointSlices lists unready addresses like the rest


class MissingBackend(NamedTuple):
    """That a Service or its port does not exist, and what may be meant."""

    sentence: str  # such as "There is no Service db-new in pay, but there is db."
    meant: str = ""  # a host name or a port
    is_port: bool = False


def find(view: ClusterView, ref: Ref) -> Service | None:
    """Return the Service, and ask for those of its namespace."""
    view.ask_for(ref.namespace, "Service")
    if found := view.get(Service, ref):
        return found
    fitting = [s for s in _named(view, ref.name) if not (s.namespace and ref.namespace)]
    return fitting[0] if len(fitting) == 1 else None


def port_of(service: Service, port: int | str) -> ServicePort | None:
    """Return the Service's port of this number or name, preferring TCP."""
    fitting = (each for each in service.spec.ports if port in (each.port, each.name))
    return min(fitting, key=lambda each: each.protocol != "TCP", default=None)


def pods_behind(view: ClusterView, service: Service) -> Sequence[Pod]:
    """Return the pods that it selects and that have not ended."""

    def select() -> list[Pod]:
        labels = service.spec.selector
        selector = LabelSelector(match_labels=labels) if labels else None
        stand_in = service.name if labels or not shows_selector(service) else ""
        found = selection.pods(view, service.namespace, selector, stand_in)
        return [pod for pod in found if not pod.has_ended]

    return view.index(("pods behind", service.ref), select)


def workloads_behind(view: ClusterView, service: Service) -> Sequence[Workload]:
    """Return the workloads whose pods it would select, whether or not they have any."""
    return selection.workloads(view, service.namespace, service.spec.selector)


def shows_selector(service: Service) -> bool:
    """Return whether the evidence would show the Service's selector, if it had one."""
    return bool(service.spec.selector) or service.origin in (Origin.OBJECT, Origin.DESCRIBE)


def count_endpoints(view: ClusterView, service: Service) -> EndpointCount | None:
    """Return the Service's endpoints as Kubernetes lists them, or None if that is not shown."""

    def pairs() -> Iterator[tuple[tuple[str, str], EndpointSlice]]:
        for each in view.every(EndpointSlice):
            name = each.metadata.labels.get(SERVICE_NAME) or each.name.rpartition("-")[0]
            yield (each.namespace, name), each

    slices = view.grouped("slices", pairs).get((service.namespace, service.name), ())
    served = (part for part in slices if not (part.shows_no_port and service.spec.ports))
    states = [each.conditions.ready for part in served for each in part.endpoints or ()]
    if any(each.origin is not Origin.TABLE for each in slices):
        return EndpointCount(sum(ready is not False for ready in states), len(states))
    refs = (Ref("Endpoints", namespace, service.name) for namespace in (service.namespace, ""))
    if old := next(filter(None, (view.get(Endpoints, ref) for ref in refs)), None):
        ready = sum(len(subset.addresses) for subset in old.subsets)
        return EndpointCount(ready, ready + sum(len(s.not_ready_addresses) for s in old.subsets))
    if (described := service.described_endpoints) is not None:
        return EndpointCount(len(described), len(described))
    if slices:
        return EndpointCount(len(states), len(states), shows_readiness=False)
    return EndpointCount(0, 0) if view.lists("EndpointSlice", service.namespace) else None


def lists_services(view: ClusterView, namespace: str) -> bool:
    """Return whether a Service that the evidence lacks does not exist.

    Beside a full listing, a dump with no selector will do, for the namespaces whose Services it
    has. It is known by having the API server's own. So will the output of a command that asks for
    all of them.
    """
    if view.lists("Service", namespace) or view.snapshot.live:
        return view.lists("Service", namespace)
    if Ref("Service", namespace) in view.snapshot.asked and namespace:
        return any(
            each.origin is not Origin.MENTION for each in view.in_namespace(Service, namespace)
        )
    own = view.get(Service, API_SERVER)
    return (
        namespace in _service_namespaces(view)
        and own is not None
        and own.origin is not Origin.MENTION
    )


def _was_not_found(view: ClusterView, ref: Ref) -> bool:
    """Return whether the cluster was asked for it, and lacks it. A paste may show no namespace."""
    return not view.snapshot.absent.isdisjoint((ref, Ref(ref.kind, "", ref.name)))


def missing(view: ClusterView, backend: Backend, home: str) -> MissingBackend | None:
    """Say that the evidence lacks a Service or its port, as seen from the namespace `home`.

    None if it has them, or shows no Services to speak of. Only `lists_services` makes it proof.
    """
    ref, port = backend.service, backend.port
    if service := find(view, ref):
        is_direct = service.is_headless or service.spec.external_name
        ports = service.spec.ports
        is_hidden = isinstance(port, str) and service.origin is Origin.TABLE  # it shows no names
        is_hidden |= service.origin is Origin.FRAGMENT
        if is_direct or is_hidden or not (port and ports) or port_of(service, port):
            return None
        has = [str(p.name or p.port) if isinstance(port, str) else str(p.port) for p in ports]
        # People often give the pod's port for the Service's.
        meant = next((str(p.port) for p in ports if p.target_port == port), "")
        sentence = f"The Service {ref.name} has no port {port}, only {join_names(has, 4)}."
        return MissingBackend(sentence, meant or (has[0] if len(has) == 1 else ""), is_port=True)
    is_proven = lists_services(view, ref.namespace) or _was_not_found(view, ref)
    # An Ingress's description looked for the Endpoints before kubectl 1.31.
    is_hinted = _was_not_found(view, Ref("Endpoints", ref.namespace, ref.name))
    is_hinted = is_hinted or bool(view.in_namespace(Service, ref.namespace))
    if not is_proven and (view.snapshot.live or not is_hinted):
        return None
    where = f" in {ref.namespace}" if ref.namespace else ""
    lacks = f"{'There is' if is_proven else 'The input has'} no Service {ref.name}{where}"
    if (meant_service := probably_meant(view, ref)) is None:
        return MissingBackend(f"{lacks}.")
    name, namespace = meant_service.name, meant_service.namespace
    there = name if namespace in (ref.namespace, "") else f"one in {namespace}"
    host = name if namespace in (home, "") else f"{name}.{namespace}"
    return MissingBackend(f"{lacks}, but there is {there}.", host)


def probably_meant(view: ClusterView, ref: Ref) -> Service | None:
    """Return the Service that was meant by one that does not exist, if any stands out."""

    def search() -> Service | None:
        beside = view.memoize(
            ("service names", ref.namespace),
            lambda: {each.name: each for each in view.in_namespace(Service, ref.namespace)},
        )
        if misspelt := spelling.near_miss(ref.name, beside):
            return beside[misspelt]
        view.ask_for("", "Service")
        if len(elsewhere := _named(view, ref.name)) == 1:
            return elsewhere[0]
        alike = (beside[name] for name in spelling.extensions(ref.name, beside))
        return min(alike, key=lambda each: (each.is_headless, len(each.name)), default=None)

    return view.memoize(("meant", ref), search)


def _named(view: ClusterView, name: str) -> Sequence[Service]:
    by_name = view.grouped("services by name", lambda: ((s.name, s) for s in view.every(Service)))
    return by_name.get(name, ())


def _service_namespaces(view: ClusterView) -> set[str]:
    return view.index("service namespaces", lambda: {s.namespace for s in view.every(Service)})
