"""Diagnoses a NetworkPolicy that denies the very connection that a pod fails to make."""

from collections.abc import Sequence
from typing import NamedTuple

from unstall.analysis import hosts, services
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY, Diagnosis, RootKey, Stall
from unstall.analysis.owners import top_owner, top_workload
from unstall.causes import objects
from unstall.model.container import Port
from unstall.model.meta import Origin, Ref, Resource
from unstall.model.phrasing import compact_json, join_names
from unstall.model.pod import Pod
from unstall.model.services import NetworkPolicy, Service, ServicePort
from unstall.model.snapshot import Need
from unstall.model.workload import Workload
from unstall.systems import network_policy, rollouts, selectors
from unstall.systems.addresses import Address
from unstall.systems.network_policy import NAMESPACE_NAME, Direction, Party

DENIES = "service/policy-denies"

_DNS = Port("dns", 53, protocol="UDP")
_MOST_SERVERS = 5  # with labels of their own, that are tried


class _Flow(NamedTuple):
    """A connection, as the policies see it: after the Service has picked a pod and its port."""

    client: Pod
    server: Party
    port: Port
    name: str  # of the destination, as the client knows it
    is_dns: bool = False


def diagnose_service(
    view: ClusterView, client: Pod, service: Service, port: int | str
) -> list[Stall]:
    """Return the denials of a connection to a Service, if no pod of it can be reached."""
    pods = services.pods_behind(view, service)
    asked = services.port_of(service, port) if port else None
    ports = [asked] if asked and not service.is_headless else service.spec.ports
    if service.is_headless and isinstance(port, int) and port:
        ports = [ServicePort(port=port, target_port=port)]
    name = f"{service.name}:{port}" if port else service.name
    if service.ref == services.API_SERVER:
        targets = [
            Port("", each.target_port) for each in ports if isinstance(each.target_port, int)
        ]
        return _all_denied(view, [_Flow(client, Party(), p, "the API server") for p in targets])
    servers = [*{id(pod.metadata.labels): pod for pod in pods}.values()][:_MOST_SERVERS]
    flows = [
        _Flow(client, _party(view, pod), _target(pod, each), name)
        for pod in servers
        for each in ports
    ]
    return _all_denied(view, flows)


def diagnose_address(view: ClusterView, client: Pod, address: Address) -> list[Stall]:
    """Return the denials of a connection to a pod's own address, or to a host outside."""
    pod = hosts.pod_at(view, address.host)
    outside = Party(address=address.host if hosts.is_address(address.host) else "")
    port = _target(pod, ServicePort(target_port=address.port)) if pod else Port("", address.port)
    flow = _Flow(client, _party(view, pod) if pod else outside, port, str(address))
    return _all_denied(view, [flow])


def diagnose_dns(view: ClusterView, client: Pod, servers: Sequence[Pod]) -> list[Stall]:
    """Return the denials of a pod's DNS queries to these pods."""
    flows = [
        _Flow(client, _party(view, pod), _DNS, "the cluster's DNS", is_dns=True)
        for pod in servers[:_MOST_SERVERS]
    ]
    return _all_denied(view, flows)


def _all_denied(view: ClusterView, flows: Sequence[_Flow]) -> list[Stall]:
    denials = [[*_denials(view, flow)] for flow in flows]
    return denials[0] if denials and all(denials) else []


def _denials(view: ClusterView, flow: _Flow) -> list[Stall]:
    """Return a denial for each end whose policies do not let the connection pass."""
    ends: list[tuple[Direction, Pod, Party]] = [("Egress", flow.client, flow.server)]
    if flow.server.pod:
        ends.append(("Ingress", flow.server.pod, _party(view, flow.client)))
    found = []
    for direction, own, other in ends:
        policies = _isolating(view, own, direction)
        if other.pod and not _shows_labels(other.pod):
            continue
        if policies and other.pod and other.namespace_labels is None:
            view.ask(
                Need("namespaces", Ref("Namespace", "", other.pod.namespace), prove_absence=False)
            )
        if policies and not any(
            network_policy.allows(each, direction, other, flow.port) for each in policies
        ):
            found.append(_denial(view, flow, direction, policies))
    return found


def _isolating(view: ClusterView, pod: Pod, direction: Direction) -> list[NetworkPolicy]:
    view.ask_for(pod.namespace, "NetworkPolicy")
    policies = view.in_namespace(NetworkPolicy, pod.namespace)
    if not (policies and _shows_labels(pod)):
        return []
    key = (
        "isolating",
        pod.namespace,
        direction,
        *pod.metadata.labels.items(),
        pod.spec.host_network,
    )
    by_label = view.grouped(
        ("policies by label", pod.namespace),
        lambda: ((label, each) for each in policies for label in network_policy.keys_of(each)),
    )
    labels = (None, *pod.metadata.labels.items())
    near = (each for label in labels for each in by_label.get(label, ()))
    return view.memoize(key, lambda: network_policy.isolating(near, pod, direction))


def _denial(
    view: ClusterView, flow: _Flow, direction: Direction, policies: Sequence[NetworkPolicy]
) -> Stall:
    # One with rules is the list that lacks this connection. One without is only the default.
    policy = max(policies, key=lambda each: bool(network_policy.rules_of(each, direction)))
    rules = [rule for each in policies for rule in network_policy.rules_of(each, direction)]
    allowed = "; ".join(network_policy.describe(rule, flow.port.protocol) for rule in rules[:3])
    allowed += "; …" * (len(rules) > 3)
    client = top_owner(view, flow.client)
    who, way = client.type_and_name, direction.lower()
    who += f" in {client.namespace}" if client.namespace != policy.namespace else ""
    to = f"{flow.name}, on port 53/UDP" if flow.is_dns else flow.name
    if str(flow.port.container_port) not in (to.rpartition(":")[2], "0", "53"):
        to += f" (the pod's port {flow.port.container_port})"
    only = f"only {'from' if way == 'ingress' else 'to'} {allowed}" if rules else ""
    denial = (
        f"The NetworkPolicy {policy.name} keeps {who} from {to}. "
        f"It allows {f'{way} {only}' if only else f'no {way}'}."
    )
    labels = selectors.format_labels(rollouts.lasting_labels(flow.client.metadata.labels))
    beside = [each.name for each in policies if each is not policy]
    diagnosis = Diagnosis(
        DENIES,
        LIKELY,
        root=RootKey(policy.ref, f"{way} {flow.name}"),
    ).with_evidence(
        f"The pods of {client.name} have {labels or 'no labels'}.",
        f"The same pods are also under {join_names(beside)}." if beside else "",
        denial=denial,
        client=client.type_and_name,
        manifest=_allowing(view, flow, direction, policy),
    )
    return objects.stall(policy, diagnosis)


def _allowing(view: ClusterView, flow: _Flow, direction: Direction, policy: NetworkPolicy) -> str:
    """Return a policy that allows this connection alone, or "" if none can be written."""
    server, number = flow.server.pod, flow.port.container_port
    own, other = (flow.client, server) if direction == "Egress" else (server, flow.client)
    if own is None or not (number and _labels(view, own)):
        return ""
    peer: dict[str, object]
    if other and other.namespace and (labels := _labels(view, other)):
        peer = {"podSelector": {"matchLabels": labels}}
        if other.namespace != own.namespace:
            peer["namespaceSelector"] = {"matchLabels": {NAMESPACE_NAME: other.namespace}}
    elif other is None and (address := flow.server.address):
        peer = {"ipBlock": {"cidr": f"{address}/{128 if ':' in address else 32}"}}
    else:
        return ""
    protocols = ("UDP", "TCP") if flow.is_dns else (flow.port.protocol,)
    ports = [{"port": number, "protocol": each} for each in protocols]
    spec = {
        "podSelector": {"matchLabels": _labels(view, own)},
        "policyTypes": [direction],
        direction.lower(): [{"to" if direction == "Egress" else "from": [peer], "ports": ports}],
    }
    name = f"allow-{top_owner(view, flow.client).name}-{direction.lower()}-{number}"
    head = {"apiVersion": "networking.k8s.io/v1", "kind": policy.kind, "metadata": {"name": name}}
    return compact_json(head | {"spec": spec})


def _labels(view: ClusterView, pod: Pod) -> dict[str, str]:
    """Return the labels that all pods of its workload have, in every revision."""
    workload = view.get(Workload, top_workload(view, pod))
    selector = workload.spec.selector if workload and workload.kind != "Job" else None
    own = rollouts.lasting_labels(pod.metadata.labels)
    return selector.match_labels if selector and selector.match_labels else own


def _party(view: ClusterView, pod: Pod) -> Party:
    namespace = view.get(Resource, Ref("Namespace", "", pod.namespace))
    is_shown = namespace is not None and namespace.origin is not Origin.TABLE
    return Party(
        pod, pod.status.pod_ip, namespace.metadata.labels if namespace and is_shown else None
    )


def _target(pod: Pod, port: ServicePort) -> Port:
    """Return the pod's port that a Service's port leads to. Its number is 0 if that is unknown."""
    target = port.target_port
    declared = (each for container in pod.spec.containers for each in container.ports)
    fitting = (
        p for p in declared if target in (p.name, p.container_port) and p.protocol == port.protocol
    )
    return next(fitting, Port("", target if isinstance(target, int) else 0, protocol=port.protocol))


def _shows_labels(pod: Pod) -> bool:
    return bool(pod.metadata.labels) or pod.origin in (Origin.OBJECT, Origin.DESCRIBE)
