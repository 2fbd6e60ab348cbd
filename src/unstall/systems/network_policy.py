"""Decides whether NetworkPolicies allow a connection. What the evidence leaves open is allowed."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Literal, NamedTuple

from unstall.model.container import Port
from unstall.model.meta import LabelSelector, Origin
from unstall.model.pod import Pod
from unstall.model.services import IPBlock, NetworkPolicy, PolicyPeer, PolicyPort, PolicyRule
from unstall.systems import selectors

NAMESPACE_NAME = "kubernetes.io/metadata.name"  # a label that every namespace has

Direction = Literal["Ingress", "Egress"]


class Party(NamedTuple):
    """The other end of a connection: a pod, or else something outside the cluster."""

    pod: Pod | None = None
    address: str = ""
    namespace_labels: Mapping[str, str] | None = None  # None if they are not known


def isolating(
    policies: Iterable[NetworkPolicy], pod: Pod, direction: Direction
) -> list[NetworkPolicy]:
    """Return those of its namespace's policies that limit a pod's traffic in this direction."""
    if pod.spec.host_network:
        return []
    return [
        policy
        for policy in policies
        if _selects(policy.spec.pod_selector, pod.metadata.labels)
        and (direction in _directions(policy) or policy.origin is Origin.TABLE)
    ]


def keys_of(policy: NetworkPolicy) -> list[tuple[str, str] | None]:
    """Return labels of which each pod that it selects has one, or [None] if there are none such."""
    terms = selectors.requirements(policy.spec.pod_selector)
    needed = next((each for each in terms if each.operator == "In"), None)
    return [(needed.key, value) for value in dict.fromkeys(needed.values)] if needed else [None]


def rules_of(policy: NetworkPolicy, direction: Direction) -> tuple[PolicyRule, ...]:
    """Return the policy's rules for one direction."""
    return policy.spec.ingress if direction == "Ingress" else policy.spec.egress


def allows(policy: NetworkPolicy, direction: Direction, other: Party, port: Port) -> bool:
    """Whether a rule of the policy lets the connection pass. `port` is the server's own."""
    if policy.origin is Origin.TABLE or (other.pod and other.pod.spec.host_network):
        return True
    return any(
        (not rule.ports or any(_has_port(each, port) for each in rule.ports))
        and (not (peers := rule.sources + rule.destinations) or _has(peers, policy, other))
        for rule in rules_of(policy, direction)
    )


def describe(rule: PolicyRule, protocol: str) -> str:
    """Return whom and what a rule allows, as in "app=api on port 5432".

    A port's protocol is given unless it is the one in question.
    """
    peers = " or ".join(map(_describe_peer, rule.sources + rule.destinations)) or "anyone"
    ports = ", ".join(_describe_port(port, protocol) for port in rule.ports)
    return f"{peers} on port {ports}" if ports else peers


def _directions(policy: NetworkPolicy) -> tuple[str, ...]:
    return policy.spec.policy_types or ("Ingress", *(["Egress"] if policy.spec.egress else []))


def _has_port(allowed: PolicyPort, port: Port) -> bool:
    if allowed.protocol != port.protocol:
        return False
    if allowed.port is None or not port.container_port:
        return True
    if isinstance(allowed.port, str):
        return allowed.port == port.name
    return allowed.port <= port.container_port <= (allowed.end_port or allowed.port)


def _has(peers: Iterable[PolicyPeer], policy: NetworkPolicy, other: Party) -> bool:
    return any(_is_peer(peer, policy.namespace, other) for peer in peers)


def _is_peer(peer: PolicyPeer, namespace: str, other: Party) -> bool:
    if peer.ip_block:
        return _contains(peer.ip_block, other.address)
    if (pod := other.pod) is None:
        return False
    if peer.pod_selector and not _selects(peer.pod_selector, pod.metadata.labels):
        return False
    if peer.namespace_selector is None:
        return pod.namespace == namespace or not (pod.namespace and namespace)
    terms = selectors.requirements(peer.namespace_selector)
    if other.namespace_labels is None:
        terms = (each for each in terms if each.key == NAMESPACE_NAME and pod.namespace)
    labels = {**(other.namespace_labels or {}), NAMESPACE_NAME: pod.namespace}
    return selectors.matches(terms, labels)


def _contains(block: IPBlock, address: str) -> bool:
    with suppress(ValueError):
        ip = ip_address(address)
        inside = (ip in ip_network(cidr, strict=False) for cidr in block.excepted)
        return ip in ip_network(block.cidr, strict=False) and not any(inside)
    return True


def _selects(selector: LabelSelector, labels: Mapping[str, str]) -> bool:
    return selectors.matches(selectors.requirements(selector), labels)


def _describe_peer(peer: PolicyPeer) -> str:
    if peer.ip_block:
        return " except ".join((peer.ip_block.cidr, *peer.ip_block.excepted))
    pods = peer.pod_selector and selectors.format_selector(peer.pod_selector)
    who = f"pods with {pods}" if pods else "any pod"
    if peer.namespace_selector is None:
        return f"{who} in its own namespace"
    spaces = selectors.format_selector(peer.namespace_selector)
    return f"{who} in namespaces with {spaces}" if spaces else f"{who} in any namespace"


def _describe_port(port: PolicyPort, protocol: str) -> str:
    number = "-".join(str(each) for each in (port.port, port.end_port) if each) or "any"
    return number if port.protocol == protocol and port.port else f"{number}/{port.protocol}"
