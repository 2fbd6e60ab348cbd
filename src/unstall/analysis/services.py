"""Finds the Service that a host name or an address stands for, and the pods behind a Service."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from ipaddress import ip_address
from typing import Generic, NamedTuple, TypeVar

from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Backend
from unstall.analysis.owners import top_workload
from unstall.model.kinds import KINDS
from unstall.model.meta import Origin, Ref, Resource
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod
from unstall.model.services import SERVICE_NAME, Endpoints, EndpointSlice, Service, ServicePort
from unstall.model.snapshot import Need
from unstall.model.workload import WORKLOAD_KINDS, Workload
from unstall.systems import naming, spelling

R = TypeVar("R", bound=Resource)

API_SERVER = Ref("Service", "default", "kubernetes")

_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
# A name that ends so is not worth a request for a namespace of that name.
_DOMAINS = (
    r"[a-z]{2}|com|net|org|edu|gov|info|biz|local|internal|lan|corp|example|invalid|localhost"
)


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


class _ByLabel(Generic[R]):
    """Objects by their labels, or by those of their pods."""

    def __init__(self, labelled: Iterable[tuple[R, Mapping[str, str]]]) -> None:
        self._having: dict[tuple[str, str], list[tuple[R, Mapping[str, str]]]] = defaultdict(list)
        for entry in labelled:
            for label in entry[1].items():
                self._having[label].append(entry)

    def select(self, selector: Mapping[str, str]) -> list[R]:
        wanted = selector.items()
        fewest = min((self._having.get(label, ()) for label in wanted), key=len, default=())
        return [each for each, labels in fewest if wanted <= labels.items()]


def in_namespace(view: ClusterView, type_: type[R], namespace: str) -> Sequence[R]:
    """Return the objects of a namespace. A paste may not show one, and that matches any."""

    def index() -> dict[str, list[R]]:
        found = defaultdict(list)
        for each in view.every(type_):
            found[each.metadata.namespace].append(each)
        return found

    by_namespace = view.index(("by namespace", type_), index)
    if not namespace:
        return view.every(type_)
    own, unplaced = by_namespace.get(namespace, ()), by_namespace.get("")
    return [*own, *unplaced] if unplaced else own


def ask_for(view: ClusterView, namespace: str, *kinds: str) -> None:
    """Ask for every object of these kinds in a namespace, or in the cluster for ""."""
    if view.snapshot.live:
        unlisted = (kind for kind in kinds if not view.lists(kind, namespace))
        view.ask(*(Need(KINDS[kind].plural, Ref(kind, namespace)) for kind in unlisted))


def ask_for_backends(view: ClusterView, namespace: str) -> None:
    """Ask for all that it takes to say why a Service of this namespace has no ready pod."""
    ask_for(view, namespace, "Pod", *WORKLOAD_KINDS)


def find(view: ClusterView, ref: Ref) -> Service | None:
    """Return the Service, and ask for those of its namespace."""
    ask_for(view, ref.namespace, "Service")
    if found := view.get(Service, ref):
        return found
    fitting = [s for s in _named(view, ref.name) if not (s.namespace and ref.namespace)]
    return fitting[0] if len(fitting) == 1 else None


def resolve(view: ClusterView, host: str, namespace: str) -> Backend | None:
    """Return the Service that a pod of this namespace reaches by a name or an address.

    It need not exist. None is for a host outside the cluster, or one that cannot be placed.
    """
    host = host.lower().strip("[]").removesuffix(".")
    if is_address(host):
        return _at_address(view, host, namespace)
    labels = host.split(".")
    if host == "localhost" or not all(re.fullmatch(_LABEL, label) for label in labels):
        return None
    is_full = "svc" in labels[2:]
    labels = labels[: labels.index("svc", 2)] if is_full else labels
    first, *rest = labels
    if not rest:
        return Backend(Ref("Service", namespace, first)) if first[0].isalpha() else None
    if len(labels) == 2 and not is_full and find(view, own := Ref("Service", namespace, rest[0])):
        return Backend(own, pod=first)
    is_known = is_full or labels[-1] in _namespaces(view)
    if len(labels) > 3 or (not is_known and re.fullmatch(_DOMAINS, labels[-1])):
        return None
    named = Backend(Ref("Service", labels[-1], labels[-2]), pod=first if rest[1:] else "")
    # A resolver tries an outside name within the cluster's domain first, and may report that.
    return named if find(view, named.service) or (is_known and not named.pod) else None


def is_address(host: str) -> bool:
    """Return whether a host is given as an IP address."""
    return re.fullmatch(r"(?:\d{1,3}\.){3}\d{1,3}|\[?[0-9a-f]*+:[0-9a-f:]++\]?", host) is not None


def pod_at(view: ClusterView, address: str) -> Pod | None:
    """Return the pod that has this address, and does not share it with its node."""

    def index() -> dict[str, Pod]:
        running = (p for p in view.every(Pod) if not (p.spec.host_network or p.has_ended))
        return {pod.status.pod_ip: pod for pod in running if pod.status.pod_ip}

    return view.index("pods by address", index).get(address.strip("[]"))


def port_of(service: Service, port: int | str) -> ServicePort | None:
    """Return the Service's port of this number or name, preferring TCP."""
    fitting = (each for each in service.spec.ports if port in (each.port, each.name))
    return min(fitting, key=lambda each: each.protocol != "TCP", default=None)


def pods_behind(view: ClusterView, service: Service) -> Sequence[Pod]:
    """Return the pods that it selects and that have not ended.

    A table shows no labels, so there the pods of the workload that it is named after stand in.
    """

    def select() -> list[Pod]:
        namespace, selector = service.namespace, service.spec.selector
        found = pods_labelled(view, namespace, selector) if selector else []
        if not found and (selector or not shows_selector(service)):
            named = pods_named_after(view, namespace, service.name)
            found = [pod for pod in named if not (selector and pod.metadata.labels)]
        return [pod for pod in found if not pod.has_ended]

    return view.index(("pods behind", service.ref), select)


def pods_labelled(view: ClusterView, namespace: str, labels: Mapping[str, str]) -> Sequence[Pod]:
    """Return the pods of a namespace that have all of these labels."""
    pods = in_namespace(view, Pod, namespace)
    index = view.index(
        ("pods by label", namespace), lambda: _ByLabel((p, p.metadata.labels) for p in pods)
    )
    return index.select(labels) if labels else pods


def pods_named_after(view: ClusterView, namespace: str, workload: str) -> Sequence[Pod]:
    """Return the pasted pods whose names show them to be of a workload with this name."""
    pods = in_namespace(view, Pod, namespace)
    return view.index(("unlabelled", namespace), lambda: _by_workload_name(pods)).get(workload, ())


def workloads_behind(view: ClusterView, service: Service) -> Sequence[Workload]:
    """Return the workloads whose pods it would select, whether or not they have any."""
    labelled = workloads_with_labels(view, service.namespace)
    index = view.index(("workloads by label", service.namespace), lambda: _ByLabel(labelled))
    return index.select(service.spec.selector)


def workloads_with_labels(
    view: ClusterView, namespace: str
) -> Sequence[tuple[Workload, Mapping[str, str]]]:
    """Return the outermost workloads of a namespace, each with the labels of its pods."""

    def collect() -> Iterator[tuple[Workload, Mapping[str, str]]]:
        for each in in_namespace(view, Workload, namespace):
            if top_workload(view, each) == each.ref and not each.finished:
                template, selector = each.template, each.spec.selector
                labels = template.metadata.labels if template else each.spec.described_labels
                yield each, labels or (selector.match_labels if selector else {})

    return view.index(("workloads with labels", namespace), lambda: list(collect()))


def shows_selector(service: Service) -> bool:
    """Return whether the evidence would show the Service's selector, if it had one."""
    return bool(service.spec.selector) or service.origin in (Origin.OBJECT, Origin.DESCRIBE)


def count_endpoints(view: ClusterView, service: Service) -> EndpointCount | None:
    """Return the Service's endpoints as Kubernetes lists them, or None if that is not shown."""

    def index() -> dict[tuple[str, str], list[EndpointSlice]]:
        slices = defaultdict(list)
        for each in view.every(EndpointSlice):
            name = each.metadata.labels.get(SERVICE_NAME) or each.name.rpartition("-")[0]
            slices[each.namespace, name].append(each)
        return slices

    slices = view.index("slices", index).get((service.namespace, service.name), ())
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

    Beside a full listing, one of all namespaces with no selector will do. It is known by having
    the API server's own Service. So will the output of a command that asks for all of them.
    """
    if view.lists("Service", namespace) or view.snapshot.live:
        return view.lists("Service", namespace)
    if Ref("Service", namespace) in view.snapshot.asked and namespace:
        return any(
            each.origin is not Origin.MENTION for each in in_namespace(view, Service, namespace)
        )
    spans = namespace == API_SERVER.namespace or len(_service_namespaces(view)) > 1
    own = view.get(Service, API_SERVER)
    return spans and own is not None and own.origin is not Origin.MENTION


def was_not_found(view: ClusterView, ref: Ref) -> bool:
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
    is_proven = lists_services(view, ref.namespace) or was_not_found(view, ref)
    # An Ingress's description looked for the Endpoints before kubectl 1.31.
    is_hinted = was_not_found(view, Ref("Endpoints", ref.namespace, ref.name))
    is_hinted = is_hinted or bool(in_namespace(view, Service, ref.namespace))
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


def is_extension(name: str, other: str) -> bool:
    """Return whether one name is the other with words added, as redis-master is of redis."""
    short, long = sorted((name, other), key=len)
    return long.startswith(f"{short}-") or long.endswith(f"-{short}")


def probably_meant(view: ClusterView, ref: Ref) -> Service | None:
    """Return the Service that was meant by one that does not exist, if any stands out."""

    def search() -> Service | None:
        beside = view.memoize(
            ("service names", ref.namespace),
            lambda: {each.name: each for each in in_namespace(view, Service, ref.namespace)},
        )
        if misspelt := spelling.near_miss(ref.name, beside):
            return beside[misspelt]
        ask_for(view, "", "Service")
        if len(elsewhere := _named(view, ref.name)) == 1:
            return elsewhere[0]
        few = beside if len(beside) <= spelling.MOST_NAMES else {}
        alike = (each for name, each in few.items() if is_extension(ref.name, name))
        return min(alike, key=lambda each: (each.is_headless, len(each.name)), default=None)

    return view.memoize(("meant", ref), search)


def _named(view: ClusterView, name: str) -> Sequence[Service]:
    def index() -> dict[str, list[Service]]:
        found = defaultdict(list)
        for each in view.every(Service):
            found[each.name].append(each)
        return found

    return view.index("services by name", index).get(name, ())


def _at_address(view: ClusterView, address: str, namespace: str) -> Backend | None:
    def index() -> dict[str, Ref]:
        services = view.every(Service)
        return {ip: s.ref for s in services for ip in (s.spec.cluster_ip, *s.spec.cluster_ips)}

    if ref := view.index("services by address", index).get(address):
        return Backend(ref)
    try:
        parsed = ip_address(address)
    except ValueError:
        return None
    if not (parsed.is_loopback or pod_at(view, address)):
        ask_for(view, "" if view.lists("Service", namespace) else namespace, "Service")
    return None


def _namespaces(view: ClusterView) -> set[str]:
    """Return the namespaces that the evidence shows to exist."""
    return view.index("namespaces", lambda: {ref.namespace for ref in view.snapshot.objects})


def _service_namespaces(view: ClusterView) -> set[str]:
    return view.index("service namespaces", lambda: {s.namespace for s in view.every(Service)})


def _by_workload_name(pods: Iterable[Pod]) -> dict[str, list[Pod]]:
    found = defaultdict(list)
    for pod in pods:
        if pod.origin not in (Origin.OBJECT, Origin.MENTION) and pod.name:
            found[naming.workload_of(pod.name)].append(pod)
    return found
