"""Follows each stall to what holds it up, and adds the stalls that it finds on the way.

A link needs a reference that the objects or the error state. A rule gives it in `blocked_by` or
`backends`, and `reachability` finds it for a container that fails to connect. A Service or a
workload with no fault of its own stands for the pods behind it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import BLOCKS, Backend, RootKey, Stall, StallKey
from unstall.analysis.owners import pods_of
from unstall.causes import objects, pod_stalls, workloads
from unstall.causes.blockers import diagnose_node
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import node, rollout
from unstall.causes.scope import Scope
from unstall.model.meta import Ref, Resource
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.model.snapshot import Need
from unstall.model.workload import Workload
from unstall.timeline import current_stage

_MOST_BLOCKERS = 8  # kinds of failure behind one reference


def follow(
    view: ClusterView, scope: Scope, stalls: Sequence[Stall], silenced: Collection[str] = ()
) -> list[Stall]:
    """Return these stalls and those that block them, each with its `blockers`.

    The chain is followed outside the scope, to any depth. A `silenced` stall leads nowhere.
    """
    if not any(map(_may_be_blocked, stalls)):
        return list(stalls)
    graph = Graph(view, scope, stalls)
    linked = graph.link_all(silenced)
    linked = linked[: len(stalls)] + _reached(linked[: len(stalls)], linked[len(stalls) :])
    if graph.unserved:
        from unstall.causes.rules import wrong_addresses

        linked = wrong_addresses.with_shared_roots(linked, graph.unserved)
    return [
        stall
        for stall in linked
        if stall.blockers or not catalog.has_trait(stall.diagnosis.cause, "only-follows")
    ]


def _reached(within: Sequence[Stall], outside: Sequence[Stall]) -> list[Stall]:
    """Return the stalls outside the scope whose owners a chain from within it leads to."""
    owner_of = {stall.key: stall.owner for stall in outside}
    by_owner = defaultdict(list)
    for stall in outside:
        by_owner[stall.owner].append(stall)
    pending = list(within)
    for stall in pending:  # which grows
        for key in stall.blockers:
            pending += by_owner.pop(owner_of[key], ()) if key in owner_of else ()
    return pending[len(within) :]


def _may_be_blocked(stall: Stall) -> bool:
    diagnosis = stall.diagnosis
    return diagnosis.active and bool(
        diagnosis.blocked_by or diagnosis.backends or _calls_out(stall)
    )


def _calls_out(stall: Stall) -> bool:
    return stall.timeline is not None and catalog.has_trait(stall.diagnosis.cause, "calls-out")


class Graph:
    """The stalls known so far. It diagnoses any other object when first asked about it."""

    def __init__(self, view: ClusterView, scope: Scope, stalls: Iterable[Stall]) -> None:
        self.view, self._scope = view, scope
        self.stalls: list[Stall] = []
        self.unserved: dict[StallKey, Stall] = {}  # for a client: the Service that does not exist
        self._known: dict[StallKey, Stall] = {}
        self._of: dict[Ref, list[Stall]] = defaultdict(list)
        self._judged = {each.ref for each in (*scope.pods, *scope.objects)}
        self._judged.update(scope.workloads)
        self._behind: dict[object, Sequence[Stall]] = {}
        self.pods_met: list[Pod] = []  # outside the scope
        self._surer: dict[StallKey, Stall] = {}  # Services' faults that a failing client bears out
        for stall in stalls:
            self._append(stall)

    def link_all(self, silenced: Collection[str] = ()) -> list[Stall]:
        """Return every stall with its blockers, and after them those that this has turned up."""
        linked = []
        for stall in self.stalls:  # which grows
            counts = _may_be_blocked(stall) and stall.diagnosis.cause not in silenced
            linked.append(self._link(stall) if counts else stall)
        return [self._surer.get(each.key, each) for each in linked] if self._surer else linked

    def _link(self, stall: Stall) -> Stall:
        """Return the stall with its blockers."""
        diagnosis = stall.diagnosis
        named = (each for ref in diagnosis.blocked_by for each in self._needed(ref))
        # A pod holds itself up where one of its containers needs another.
        blockers = [
            b
            for b in named
            if (b.diagnosis.known or diagnosis.blockers_are_down)
            and b.subject not in b.diagnosis.blocked_by
        ]
        blockers += (each for backend in diagnosis.backends for each in self.behind(backend))
        pod = self.view.get(Pod, stall.subject) if _calls_out(stall) and not blockers else None
        if pod and self._shows_network():
            from unstall.causes import reachability

            stall, blockers = reachability.explain(self, PodContext.of(self.view, pod), stall)
        blockers = [each for each in blockers if each.key != stall.key]
        if not blockers:
            return stall
        # All that one object holds up in the same way is one finding.
        above = next((each.owner for each in blockers if each.owner != stall.owner), None)
        root = stall.diagnosis.root or (None if above is None else RootKey(above, BLOCKS))
        diagnosis = replace(stall.diagnosis, root=root, tags=(*stall.diagnosis.tags, "held-up"))
        return replace(stall, diagnosis=diagnosis, blockers=tuple(each.key for each in blockers))

    def add(self, stalls: Iterable[Stall]) -> list[Stall]:
        """Add the stalls that are new, and return the graph's own copy of each."""
        return [self._known.get(stall.key) or self._append(stall) for stall in stalls]

    def of(self, ref: Ref) -> Sequence[Stall]:
        """Return the active stalls of an object. A workload's include those of its pods."""
        resource = self.view.get(Resource, ref)
        if isinstance(resource, Workload):
            if ref not in self._behind:
                self._behind[ref] = _distinct(self._of_workload(resource))
            return self._behind[ref]
        if resource and ref not in self._judged:
            self._judged.add(ref)
            self.add(each for each in self._diagnose(resource) if each.diagnosis.active)
        return self._of.get(ref, ())

    def behind(self, backend: Backend) -> Sequence[Stall]:
        """Return why a Service has nothing that serves this port. Empty if it has, or may have."""
        if backend not in self._behind:
            self._behind[backend] = _distinct(self._of_backend(backend))
        return self._behind[backend]

    def _needed(self, ref: Ref) -> Sequence[Stall]:
        """Return the stalls of what a rule names. To be scaled to zero is then a fault too."""
        workload = self.view.get(Workload, ref)
        if workload and (stopped := rollout.diagnose_stopped(workload)):
            return self.add([objects.stall(workload, stopped)])
        return self.of(ref)

    def _of_backend(self, backend: Backend) -> Sequence[Stall]:
        from unstall.analysis import services
        from unstall.causes.rules import service_faults

        view = self.view
        if (service := services.find(view, backend.service)) is None:
            return ()
        if service.spec.selector:
            view.ask_for(service.namespace, "Pod")
        fault = service_faults.fault_of(
            view, service, in_use=True, port=backend.port, is_refused=backend.is_refused
        )
        own = [self._put(objects.stall(service, fault))] if fault else []
        pods = services.pods_behind(view, service)
        pods = [pod for pod in pods if pod.name == backend.pod] or pods
        endpoints = services.count_endpoints(view, service) if not backend.pod else None
        is_elsewhere = endpoints and endpoints.ready > len(pods)  # some are not in the evidence
        if is_elsewhere or any(map(self._serves, pods)):
            return own
        if service.spec.selector:
            view.ask_for_workloads(service.namespace)
        # A pod that is going holds nothing up, unless its replacement waits for it.
        staying = [pod for pod in pods if not pod.metadata.deletion_timestamp] or pods
        found = [each for pod in staying for each in self.of(pod.ref)]
        above = () if found else services.workloads_behind(view, service)
        return [*own, *found, *(each for workload in above for each in self.of(workload.ref))]

    def _serves(self, pod: Pod) -> bool:
        """Return whether it is ready, and not just between two crashes."""
        if pod.metadata.deletion_timestamp or not current_stage.is_ready(pod):
            return False
        if node.is_dead(self.view, pod.spec.node_name):
            return False
        has_restarted = any(status.restart_count for status in pod.statuses)
        stalls = self.of(pod.ref) if has_restarted else ()
        return not any(each.diagnosis.cause.startswith("container/") for each in stalls)

    def _of_workload(self, workload: Workload) -> list[Stall]:
        view = self.view
        found = [each for pod in pods_of(view, workload.ref) for each in self.of(pod.ref)]
        children = (
            each for each in view.snapshot.owned_by(workload.ref) if isinstance(each, Workload)
        )
        refs = [*(each.ref for each in children), workload.ref]
        if workload.ref not in self._judged:
            self._judged.add(workload.ref)
            short = (ref for ref in refs if (w := view.get(Workload, ref)) and w.missing_pods != 0)
            view.ask(*(Need("events of blocking workloads", ref, events=True) for ref in short))
            own = workloads.find_stalls(view, Scope(self._scope.target, [], refs), found)
            self.add(each for each in own if each.diagnosis.active)
        self.add(objects.stalls_of(view, workload))
        return found + [each for ref in refs for each in self._of.get(ref, ())]

    def _diagnose(self, resource: Resource) -> Sequence[Stall]:
        if isinstance(resource, Pod):
            self.pods_met.append(resource)
            return pod_stalls.of(PodContext.of(self.view, resource), self._scope)
        if isinstance(resource, Node) and not self._of.get(resource.ref):
            diagnosis = diagnose_node(self.view, resource)
            return [objects.stall(resource, diagnosis)] if diagnosis else []
        return objects.stalls_of(self.view, resource)

    def _put(self, stall: Stall) -> Stall:
        """Add a stall, or else make the one that is known as sure as this."""
        known = self._known.get(stall.key)
        if known and stall.diagnosis.confidence.doubt < known.diagnosis.confidence.doubt:
            self._surer[stall.key] = stall
        return known or self._append(stall)

    def _append(self, stall: Stall) -> Stall:
        self.stalls.append(stall)
        self._known[stall.key] = stall
        if stall.diagnosis.active:
            self._of[stall.subject].append(stall)
        return stall

    def _shows_network(self) -> bool:
        """Return whether the evidence has, or can get, anything that a connection leads to."""
        snapshot = self.view.snapshot
        return self.view.memoize(
            "shows network",
            lambda: (
                snapshot.live
                or any(
                    ref.kind in ("Service", "NetworkPolicy")
                    or ref.name.startswith(("coredns", "kube-"))
                    for ref in snapshot.objects
                )
            ),
        )


def _distinct(stalls: Iterable[Stall]) -> Sequence[Stall]:
    """Return one stall for each way of failing, so that links cost no more for many replicas."""
    first: dict[object, Stall] = {}
    for stall in stalls:
        diagnosis = stall.diagnosis
        facts = (diagnosis.facts.get(name) for name in ("container", "node"))
        first.setdefault((stall.owner, diagnosis.cause, diagnosis.root, *facts), stall)
    return [*first.values()][:_MOST_BLOCKERS]
