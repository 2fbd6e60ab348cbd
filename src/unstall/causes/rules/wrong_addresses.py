"""Refines a failed connection on whose way nothing is broken: its address or a setting is wrong."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from unstall.analysis import catalog, findings, hosts, services
from unstall.analysis.catalog.entries import Advice
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY, Diagnosis, RootKey, Stall, StallKey
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import quotas, variables
from unstall.causes.rules.connections import Call, Failure
from unstall.model.meta import Ref
from unstall.model.phrasing import pluralize
from unstall.timeline import current_stage


def refine(
    context: PodContext, stall: Stall, calls: Sequence[Call], unserved: dict[StallKey, Stall]
) -> Diagnosis:
    """Return the stall's diagnosis with what is wrong about one of its calls, or else right.

    A Service that it needs and that does not exist is put into `unserved`, under the stall's key.
    """
    for call in calls:
        missing = _with_missing(context.view, stall, call, unserved)
        if refined := missing or _with_setting(context, stall, call):
            return refined
    return stall.diagnosis.with_evidence(_all_is_well(context, calls))


def with_shared_roots(stalls: list[Stall], unserved: Mapping[StallKey, Stall]) -> list[Stall]:
    """Make a Service that does not exist a root of its own, if several workloads need it.

    So is one that a quota refuses, as no change to its client helps.
    """
    clients: dict[StallKey, set[Ref]] = defaultdict(set)
    for stall in stalls:
        if root := unserved.get(stall.key):
            clients[root.key].add(stall.owner)
    shared = {
        key: root
        for key, root in unserved.items()
        if len(clients[root.key]) > 1 or root.diagnosis.cause == quotas.EXCEEDED
    }
    linked = [replace(s, blockers=(shared[s.key].key,)) if s.key in shared else s for s in stalls]
    return [*linked, *{root.key: root for root in shared.values()}.values()]


def with_sentence(view: ClusterView, stall: Stall, sentence: str) -> Diagnosis:
    """Return the diagnosis with one more sentence in its summary, before any quote from its log."""
    told, mark, quote = findings.summary_of(view, stall).partition(" Its log ")
    return replace(stall.diagnosis, summary=f"{told} {sentence}{mark}{quote}")


def _with_missing(
    view: ClusterView, stall: Stall, call: Call, unserved: dict[StallKey, Stall]
) -> Diagnosis | None:
    """Return the diagnosis with the Service or the port that the call names in vain, if it does."""
    backend = call.backend
    lack = backend and services.missing(view, backend, stall.subject.namespace)
    if not (backend and lack):
        return None
    # A short name may also be one of the search domains' outside the cluster.
    is_sure = lack.is_port or call.failure is Failure.NAME or ".svc" in call.address.host
    has_resolved = call.failure in (Failure.REFUSED, Failure.ANSWERED)
    if not (is_sure or (not has_resolved and (lack.meant or call.is_sure))):
        return None
    told = f"{call.source} names {call.address}. " if call.source else ""
    diagnosis = with_sentence(view, stall, told + lack.sentence)
    tags = ("no-service", *(["near-miss"] if lack.meant else []))
    advice = catalog.causes()[variables.NOT_FOUND].fix
    diagnosis = replace(
        diagnosis,
        tags=(*diagnosis.tags, *tags),
        fix=(*(step for step in advice if step.when == "now"), *diagnosis.fix),
    ).with_evidence(meant=lack.meant)
    if not lack.is_port:
        facts = {"missing": lack.sentence, "meant": lack.meant}
        root = Diagnosis(
            variables.NOT_FOUND, LIKELY, facts=facts, tags=tags, root=RootKey(backend.service)
        )
        root = quotas.refine_service(view, root, backend.service, lack)
        unserved[stall.key] = Stall(backend.service, backend.service, root)
    return diagnosis


def _with_setting(context: PodContext, stall: Stall, call: Call) -> Diagnosis | None:
    """Return the diagnosis with a field that keeps the pod from a Service that is up, if any."""
    view, pod = context.view, context.pod
    service = call.backend and call.is_sure and services.find(view, call.backend.service)
    if not service:
        return None
    pods = services.pods_behind(view, service)
    ready_on = {each.spec.node_name for each in pods if current_stage.is_ready(each)}
    is_local = service.spec.internal_traffic_policy == "Local"
    may_be_name = call.failure is not Failure.REFUSED and not hosts.is_address(call.address.host)
    uses_node_dns = not (pod.spec.uses_cluster_dns or pod.spec.dns_policy == "None")
    if uses_node_dns and may_be_name and context.is_full_object:
        right = "ClusterFirstWithHostNet" if pod.spec.host_network else "ClusterFirst"
        has = "dnsPolicy: Default" if pod.spec.dns_policy == "Default" else "hostNetwork: true"
        told = f"The Service exists, but {has} sends the pod's look-ups to its node's DNS."
        step = f"Set dnsPolicy: {right} in the pod's spec."
    elif is_local and ready_on and pod.spec.node_name not in {"", *ready_on}:
        told = (
            f"The Service {service.name} has internalTrafficPolicy: Local, and no ready pod on "
            f"node {pod.spec.node_name}."
        )
        step = "Set that policy to Cluster, or run one of the Service's pods on every node."
    elif service.is_headless and pod in pods and not service.spec.publish_not_ready_addresses:
        if call.failure is not Failure.NAME or ready_on:
            return None
        told = f"The Service {service.name} is headless, so it names no pod until one is ready."
        step = "Set publishNotReadyAddresses: true on it, so that its pods find each other."
    else:
        return None
    diagnosis = with_sentence(view, stall, told)
    fix, tags = (Advice("now", step), *diagnosis.fix), (*diagnosis.tags, "no-service")
    return replace(diagnosis, fix=fix, tags=tags)


def _all_is_well(context: PodContext, calls: Sequence[Call]) -> str:
    """Say what stands behind the Service that the error names, since nothing there is failing."""
    view, backend = context.view, calls[0].backend if calls and not calls[0].source else None
    service = backend and services.find(view, backend.service)
    pods = services.pods_behind(view, service) if service else ()
    if not (backend and service and pods):
        return ""
    ready = sum(map(current_stage.is_ready, pods))
    port = services.port_of(service, backend.port)
    sends = f", and sends to their port {port.target_port}" if port and port.target_port else ""
    return f"The Service {service.name} has {pluralize(ready, 'ready pod')}{sends * bool(ready)}."
