"""Explains a container's failed connection by the first thing on its way that is broken.

The way leads through DNS, the Service and its pods, the NetworkPolicies, and the node's kube-proxy.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from unstall.analysis import findings, hosts, services
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Backend, Diagnosis, Stall, StallKey
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import connections, network_policies, variables, wrong_addresses
from unstall.causes.rules.connections import Call, Failure
from unstall.causes.rules.probes import MISCONFIGURED
from unstall.model.meta import ObjectMeta, Ref
from unstall.model.phrasing import pluralize
from unstall.model.pod import Pod
from unstall.model.services import Service
from unstall.model.snapshot import Need
from unstall.model.workload import Workload
from unstall.timeline import current_stage

PROXY_MISSING = "service/proxy-missing"

_SYSTEM = "kube-system"
_DNS_SERVICES = (
    Ref("Service", _SYSTEM, "kube-dns"),
    Ref("Service", _SYSTEM, "coredns"),
    Ref("Service", _SYSTEM, "rke2-coredns-rke2-coredns"),
    Ref("Service", "openshift-dns", "dns-default"),
)
# Stands in where the evidence does not show the DNS pods.
_USUAL_DNS = Pod(metadata=ObjectMeta(namespace=_SYSTEM, labels={"k8s-app": "kube-dns"}))


class StallGraph(Protocol):
    """What this module needs of `links.Graph`."""

    view: ClusterView
    unserved: dict[StallKey, Stall]

    def add(self, stalls: Sequence[Stall]) -> list[Stall]: ...
    def of(self, ref: Ref) -> Sequence[Stall]: ...
    def behind(self, backend: Backend) -> Sequence[Stall]: ...


def explain(graph: StallGraph, context: PodContext, stall: Stall) -> tuple[Stall, list[Stall]]:
    """Return a pod's stall with what its connections add to it, and the stalls that block those."""
    blockers: list[Stall] = []
    diagnosis = stall.diagnosis
    calls = connections.calls_of(context, diagnosis)
    for call in calls:
        # A peer that fails in the same way is no reason.
        found = [
            each
            for each in _obstacles(graph, context.pod, call, is_alone=len(calls) == 1)
            if (each.owner, each.diagnosis.cause) != (stall.owner, diagnosis.cause)
        ]
        if found and not blockers:
            diagnosis = _with_link(context.view, stall, call)
        blockers += found
    if blockers:
        return replace(stall, diagnosis=diagnosis), blockers
    return replace(
        stall, diagnosis=wrong_addresses.refine(context, stall, calls, graph.unserved)
    ), []


def _obstacles(graph: StallGraph, pod: Pod, call: Call, *, is_alone: bool) -> Sequence[Stall]:
    view, failure = graph.view, call.failure
    call, service = _destination(view, call)
    if failure is Failure.RESOLVER:
        return _dns_obstacles(graph, pod) or _proxy_obstacles(graph, pod)
    # A Service's own address resolves with or without pods, unless it is headless.
    if failure is Failure.NAME and not (service and service.is_headless):
        found = () if _is_absent(view, call) else _dns_obstacles(graph, pod)
        if found or service is None:
            return found
        return _server_obstacles(graph, pod, call) or _proxy_obstacles(graph, pod)
    if found := _server_obstacles(graph, pod, call):
        return found
    if failure is Failure.ANSWERED:
        return _beyond(graph, service) if service and not call.source else ()
    if call.backend and services.missing(view, call.backend, pod.namespace):
        return ()
    if not call.source or (is_alone and (call.is_awaited or failure is not Failure.UNKNOWN)):
        return _path_obstacles(graph, pod, call, service)
    # That a setting names a Service does not show that this is the connection that fails.
    denials = service and network_policies.diagnose_service(view, pod, service, call.address.port)
    return graph.add([replace(s, diagnosis=s.diagnosis.at_most(POSSIBLE)) for s in denials or ()])


def _destination(view: ClusterView, call: Call) -> tuple[Call, Service | None]:
    """Return the call with its Service, past one that is only another name for a host."""
    service = services.find(view, call.backend.service) if call.backend else None
    if service is None or not (alias := service.spec.external_name):
        return call, service
    backend = hosts.resolve(view, alias, service.namespace)
    call = call._replace(backend=backend and backend._replace(port=call.address.port))
    return call, services.find(view, backend.service) if backend else None


def _server_obstacles(graph: StallGraph, pod: Pod, call: Call) -> Sequence[Stall]:
    """Return why nothing serves at the other end. A wrong port is the client's own fault."""
    if call.backend is None:
        server = hosts.pod_at(graph.view, call.address.host)
        return graph.of(server.ref) if server and server is not pod else ()
    is_wrong = services.missing(graph.view, call.backend, pod.namespace)
    is_refused = call.failure is Failure.REFUSED or (
        call.failure is Failure.UNKNOWN and call.is_sure
    )
    return () if is_wrong else graph.behind(call.backend._replace(is_refused=is_refused))


def _path_obstacles(
    graph: StallGraph, pod: Pod, call: Call, service: Service | None
) -> Sequence[Stall]:
    """Return what stands between the pod and a server that is up."""
    view, is_refused = graph.view, call.failure is Failure.REFUSED
    if service:
        denials = network_policies.diagnose_service(view, pod, service, call.address.port)
    elif call.backend is None and not is_refused:
        denials = network_policies.diagnose_address(view, pod, call.address)
    else:
        denials = []
    may_be_dns = not (is_refused or hosts.is_address(call.address.host))
    found = [*(_dns_obstacles(graph, pod) if may_be_dns else ()), *graph.add(denials)]
    return found or (_proxy_obstacles(graph, pod) if service and not service.is_headless else ())


def _is_absent(view: ClusterView, call: Call) -> bool:
    backend = call.backend
    return backend is not None and (
        services.find(view, backend.service) is None
        and services.lists_services(view, backend.service.namespace)
    )


def _beyond(graph: StallGraph, service: Service) -> list[Stall]:
    """Return what is down behind a Service whose pods are ready, and answer with an error."""
    return [
        stall
        for pod in services.pods_behind(graph.view, service)[:1]
        for container in pod.spec.containers
        for named in variables.named_by(graph.view, pod, container)
        for stall in graph.behind(named.backend)
    ]


def _dns_obstacles(graph: StallGraph, pod: Pod) -> Sequence[Stall]:
    """Return what keeps the pod from the cluster's DNS."""
    view = graph.view
    if not pod.spec.uses_cluster_dns:
        return ()
    service = next(filter(None, (services.find(view, ref) for ref in _DNS_SERVICES)), None)
    servers = services.pods_behind(view, service) if service else _dns_pods(view)
    if service:
        down = graph.behind(Backend(service.ref, 53))
    else:
        is_up = any(map(current_stage.is_ready, servers))
        down = [] if is_up else [stall for each in servers for stall in graph.of(each.ref)]
    denials = [] if down else network_policies.diagnose_dns(view, pod, servers or [_USUAL_DNS])
    return down or graph.add(denials)


def _dns_pods(view: ClusterView) -> list[Pod]:
    """Return the DNS pods by their names, where the evidence lacks their Service."""
    names = ("coredns-", "kube-dns-")

    def find() -> list[Pod]:
        named = (p for p in view.in_namespace(Pod, _SYSTEM) if p.name.startswith(names))
        return [pod for pod in named if "autoscaler" not in pod.name]

    return view.memoize("dns pods", find)


def _proxy_obstacles(graph: StallGraph, pod: Pod) -> Sequence[Stall]:
    """Return why kube-proxy does not run on the pod's node."""
    view, name = graph.view, pod.spec.node_name
    if not name:
        return ()
    view.ask_for_pods_on(name)
    proxies = view.memoize(
        ("proxies", name),
        lambda: [p for p in view.snapshot.pods_on(name) if p.name.startswith("kube-proxy-")],
    )
    if proxies:
        return [stall for proxy in proxies for stall in graph.of(proxy.ref)]
    node, ref = view.snapshot.node(name), Ref("DaemonSet", _SYSTEM, "kube-proxy")
    if node and node.metadata.labels.get("kubernetes.io/os") == "windows":
        return ()
    if is_listed := view.snapshot.covers("Pod", node=name):
        view.ask(Need("daemonsets", ref, prove_absence=False))
    daemons = view.get(Workload, ref)
    # A dump that has all of its pods shows that none is on this node.
    shown = len(view.snapshot.owned_by(ref))
    if not (daemons and daemons.wanted_pods and (is_listed or shown >= daemons.wanted_pods)):
        return ()
    evidence = (
        f"The DaemonSet kube-proxy runs on {pluralize(daemons.wanted_pods, 'other node')}.",
    )
    subject = Ref("Node", "", name)
    return graph.add([Stall(subject, subject, Diagnosis(PROXY_MISSING, LIKELY, evidence))])


def _with_link(view: ClusterView, stall: Stall, call: Call) -> Diagnosis:
    """Say what names the Service, where the container's own output does not."""
    diagnosis = stall.diagnosis
    if call.source:
        return wrong_addresses.with_sentence(view, stall, f"{call.source} names {call.address}.")
    summary, named = findings.summary_of(view, stall), str(call.address)
    if call.backend and hosts.is_address(call.address.host):
        named = named.replace(call.address.host, call.backend.service.name)
        told, mark, quote = summary.partition(" Its log ")
        summary = told.replace(str(call.address), named, 1) + mark + quote
    if diagnosis.cause == MISCONFIGURED:
        who = f"The container {diagnosis.facts.get('container', '')}".rstrip()
        summary = f"{who} cannot reach {named}, and is not ready. {summary}"
    # The error itself names what is down, which also clears the last change of blame.
    blamed = (call.backend.service,) if call.backend else diagnosis.blocked_by
    return replace(diagnosis, summary=summary, blocked_by=blamed)
