"""Finds the Services that variables name, and diagnoses a ready pod that names a wrong one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from unstall.analysis import hosts, services
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Backend, Diagnosis, RootKey, Stall
from unstall.analysis.owners import top_owner
from unstall.causes.rules import quotas
from unstall.model.container import Container
from unstall.model.meta import Ref
from unstall.model.pod import Pod
from unstall.model.services import Service
from unstall.systems import addresses, spelling

NOT_FOUND = "service/not-found"

_SURELY_HOST = r"(?i)host|addr|ur[il]|endpoint|dsn"


class NamedService(NamedTuple):
    """A Service that a variable names, which need not exist."""

    variable: str
    address: addresses.Address
    backend: Backend


def named_by(view: ClusterView, pod: Pod, container: Container) -> Iterator[NamedService]:
    """Yield the Services that the container's literal variables name."""
    for variable, address in addresses.in_variables(bytes(container.raw_env), pod.namespace):
        # Most IP addresses are outside the cluster, and not worth a list of every Service.
        asking = view.without_asking() if hosts.is_address(address.host) else view
        if backend := hosts.resolve(asking, address.host, pod.namespace):
            yield NamedService(variable, address, backend._replace(port=address.port))


def users_of(view: ClusterView, service: Service) -> Sequence[str]:
    """Return the variables of running pods that name the Service, each with its workload."""

    def pairs() -> Iterator[tuple[Ref, str]]:
        for pod, named in _of_each_revision(view.without_asking(), view.every(Pod)):
            owner = top_owner(view, pod).type_and_name
            yield named.backend.service, f"the variable {named.variable} of {owner}"

    return view.grouped("users of services", pairs).get(service.ref, ())


def find_stalls(view: ClusterView, pods: Iterable[Pod]) -> Iterator[Stall]:
    """Yield a stall for each revision of these ready pods that names a Service or port in vain."""
    for pod, named in _of_each_revision(view, pods):
        backend = named.backend
        lack = _is_plain(view, pod, named) and services.missing(view, backend, pod.namespace)
        if not lack:
            continue
        who = top_owner(view, pod)
        told = f"The variable {named.variable} of {who.type_and_name} names {named.address}."
        diagnosis = Diagnosis(
            NOT_FOUND,
            LIKELY if lack.meant else POSSIBLE,
            ("Its pods are ready, so whatever needs that address fails without showing.",),
            root=RootKey(backend.service, str(backend.port) if lack.is_port else ""),
            tags=("near-miss",) if lack.meant else (),
            facts={"missing": f"{told} {lack.sentence}", "meant": lack.meant},
        )
        yield Stall(who, who, quotas.refine_service(view, diagnosis, backend.service, lack))


def _is_plain(view: ClusterView, pod: Pod, named: NamedService) -> bool:
    """Return whether it would be a plain mistake, should the Service or its port not exist.

    Many charts name parts that are switched off, and a short name may lie outside the cluster. So
    one of those counts only beside a Service that it was surely meant to be.
    """
    ref, (host, port) = named.backend.service, named.address
    if found := services.find(view, ref):
        return not found.selects(pod.metadata.labels)  # else it says where the pod itself listens
    if not services.lists_services(view, ref.namespace):
        return False
    if ".svc" in host:
        return True
    if not (port or re.search(_SURELY_HOST, named.variable)):
        return False
    meant = services.probably_meant(view, ref)
    if meant is None or spelling.is_extension(ref.name, meant.name):
        return False
    return meant.namespace == ref.namespace or "." in host or bool(services.port_of(meant, port))


def _of_each_revision(view: ClusterView, pods: Iterable[Pod]) -> Iterator[tuple[Pod, NamedService]]:
    """Yield what the variables name, for one running pod of each controller."""
    seen = set()
    for pod in pods:
        meta = pod.metadata
        key = (meta.namespace, meta.owner_references or meta.name)
        if key not in seen and not (pod.has_ended or meta.deletion_timestamp):
            seen.add(key)
            for container in pod.spec.containers:
                if container.raw_env:
                    yield from ((pod, each) for each in named_by(view, pod, container))
