"""Finds the Services that variables name, and diagnoses a ready pod that names a wrong one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from unstall.analysis import services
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


class NamedService(NamedTuple):
    """A Service that a variable names, which need not exist."""

    variable: str
    address: addresses.Address
    backend: Backend


def named_by(view: ClusterView, pod: Pod, container: Container) -> Iterator[NamedService]:
    """Yield the Services that the container's literal variables name."""
    values = addresses.values_in(bytes(container.raw_env), pod.namespace)
    for variable, address in addresses.in_variables(values):
        if backend := services.resolve(view, address.host, pod.namespace):
            yield NamedService(variable, address, backend._replace(port=address.port))


def users_of(view: ClusterView, service: Service) -> Sequence[str]:
    """Return the variables of running pods that name the Service, each with its workload."""

    def index() -> dict[Ref, list[str]]:
        users = defaultdict(list)
        quiet = view.without_asking()
        for pod, named in _of_each_revision(quiet, view.every(Pod)):
            owner = top_owner(view, pod).type_and_name
            users[named.backend.service].append(f"the variable {named.variable} of {owner}")
        return users

    return view.memoize("users of services", index).get(service.ref, ())


def find_stalls(view: ClusterView, pods: Iterable[Pod]) -> Iterator[Stall]:
    """Yield a stall for each revision of these ready pods that names a Service or port in vain."""
    for pod, named in _of_each_revision(view, pods):
        backend, host = named.backend, named.address.host
        is_full = ".svc" in host
        exists = services.find(view, backend.service)
        # A short name may also be one of the search domains' outside the cluster.
        if not (exists or is_full or "." in host or _has_misspelling(view, backend)):
            continue
        lack = services.missing(view, backend, pod.namespace)
        if lack is None or not (exists or services.lists_services(view, backend.service.namespace)):
            continue
        if not (is_full or lack.meant or exists):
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


def _has_misspelling(view: ClusterView, backend: Backend) -> bool:
    beside = services.in_namespace(view, Service, backend.service.namespace)
    few = beside if len(beside) <= spelling.MOST_NAMES else ()
    return bool(spelling.near_miss(backend.service.name, [each.name for each in few]))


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
