"""Selects the objects that the user asked about. The rest of a snapshot is only evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from unstall.analysis import services
from unstall.analysis.cluster import ClusterView
from unstall.analysis.owners import belongs_to, owners_of, pods_of, top_workload
from unstall.causes import objects
from unstall.model import kinds
from unstall.model.errors import UsageError
from unstall.model.event import Event
from unstall.model.extensions import APIService
from unstall.model.meta import GenericResource, Origin, Ref, Resource
from unstall.model.pod import Pod
from unstall.model.remedies import CANARY_LABEL
from unstall.model.scaling import HorizontalPodAutoscaler, PodDisruptionBudget
from unstall.model.services import Service
from unstall.model.target import Target
from unstall.model.workload import WORKLOAD_KINDS, Workload
from unstall.systems import remedies, selectors


@dataclass(frozen=True)
class Scope:
    """The pods, workloads and custom resources that a target covers."""

    target: Target
    pods: list[Pod]
    workloads: list[Ref]  # some are known only by their events
    canaries: list[Pod] = field(default_factory=list)  # ours, which count only if they hang
    # A target of a kind with no record of its own, and the like objects that it owns.
    generic: list[GenericResource] = field(default_factory=list)
    objects: Sequence[Resource] = ()  # Services and the other kinds in `objects.RULES`
    with_variables: bool = False  # whether ready pods are judged by the Services that they name

    @property
    def everything(self) -> bool:
        """Whether the target has neither a kind nor a selector. It may still have a namespace."""
        return not (self.target.kind or self.target.selector)

    def names(self, ref: Ref) -> bool:
        """Return whether the target is this very object."""
        return self.target.names(ref)

    def holds(self, workload: Ref) -> bool:
        """Return whether the workload is in scope."""
        return workload in self._workloads

    @cached_property
    def _workloads(self) -> frozenset[Ref]:
        return frozenset(self.workloads)


def select(view: ClusterView, target: Target) -> Scope:
    """Return the scope of a target. Raises UsageError if the evidence does not hold it."""
    snapshot = view.snapshot
    pods, workloads = list(snapshot.every(Pod)), _workloads(view)
    if target.namespace:
        pods = [pod for pod in pods if in_namespace(pod.ref, target)]
        workloads = [ref for ref in workloads if in_namespace(ref, target)]
    if target.selector:
        requirements = selectors.parse(target.selector)
        pods = [pod for pod in pods if selectors.matches(requirements, pod.metadata.labels)]
        workloads = [
            ref
            for ref in workloads
            if (found := snapshot.get(Workload, ref))
            and any(selectors.matches(requirements, labels) for labels in _label_sets(found))
        ]
    if target.kind in objects.RULES:
        return _of_object(view, target, pods)
    if target.kind == "Node":
        pods, workloads = [pod for pod in pods if pod.spec.node_name == target.name], []
    elif target.kind:
        pods = [pod for pod in pods if _belongs(view, pod.ref, target)]
        workloads = [ref for ref in workloads if _belongs(view, ref, target)]
    if target.is_generic:
        near = (each for each in snapshot.generic.values() if in_namespace(each.ref, target))
        generic = [each for each in near if belongs_to(view, each, target)]
        if pods or workloads or generic:
            held = [each for each in generic if each.metadata.deletion_timestamp]
            return Scope(target, pods, workloads, generic=generic, objects=held)
    others = _objects(view, target, pods)
    if target.kind in WORKLOAD_KINDS:
        named = (snapshot.get(Workload, ref) for ref in workloads)
        others += (each for each in named if each and each.metadata.deletion_timestamp)
    if not (pods or workloads or others):
        _refuse_if_absent(view, target)
    scope = partial(Scope, target, objects=others, with_variables=target.kind != "Node")
    # Whoever pastes nothing but canaries is asking about them.
    shown: Sequence[Resource] = snapshot.every(Pod) or [*snapshot.every(Workload)]
    if wants_canaries(target) or (not snapshot.live and all(map(remedies.is_canary, shown))):
        return scope(pods, workloads)
    jobs = {each.ref for each in snapshot.every(Workload) if remedies.is_canary(each)}
    return scope(
        [pod for pod in pods if not remedies.is_canary(pod)],
        [ref for ref in workloads if ref not in jobs] if jobs else workloads,
        canaries=list(filter(remedies.is_canary, pods)),
    )


def _of_object(view: ClusterView, target: Target, pods: Sequence[Pod]) -> Scope:
    """Return the scope of a Service or the like, with the pods that it selects or that use it."""
    from unstall.analysis import routes

    named = [o for o in objects.every(view) if target.names(o.ref) and in_namespace(o.ref, target)]
    if not named:
        _refuse_if_absent(view, target)
    behind: list[Pod] = []
    workloads: list[Ref] = []
    called = {each.backend.service: None for one in named for each in routes.destinations(one)}
    for each in (*named, *filter(None, (view.get(Service, ref) for ref in called))):
        if isinstance(each, Service):
            behind += services.pods_behind(view, each)
            for workload in services.workloads_behind(view, each):
                below = view.snapshot.owned_by(workload.ref)
                workloads += (w.ref for w in (workload, *below) if isinstance(w, Workload))
        elif each.kind == "PersistentVolumeClaim":
            near = (pod for pod in pods if pod.namespace in (each.namespace, ""))
            behind += (pod for pod in near if each.name in pod.volume_claims)
        elif isinstance(each, PodDisruptionBudget):
            from unstall.causes.rules import drains

            behind += drains.pods_under(view, each)
        elif isinstance(each, HorizontalPodAutoscaler):
            behind += pods_of(view, each.target)
    pods = [*{pod.ref: pod for pod in behind}.values()]
    return Scope(target, pods, [*dict.fromkeys(workloads)], objects=named)


def _objects(view: ClusterView, target: Target, pods: Sequence[Pod]) -> list[Resource]:
    """Return the Services and the like of the target's namespaces, or the Services of its pods."""
    if not (target.kind or target.selector):
        whole = target.spans_namespaces

        def is_within(each: Resource) -> bool:
            ref = each.ref
            if isinstance(each, APIService) and each.spec.service and not whole:
                return each.spec.service.namespace == target.namespace
            if kinds.is_namespaced(ref.kind):
                return in_namespace(ref, target)
            return whole or (ref.kind == "Namespace" and ref.name == target.namespace)

        return [each for each in objects.every(view) if is_within(each)]
    if target.kind == "Node":
        from unstall.causes.rules import drains

        return [*drains.budgets_on(view, target.name)]
    has_services = bool(view.every(Service))
    if not (pods and has_services):
        return []
    from unstall.analysis import near_selectors

    own = {pod.ref for pod in pods}
    owners = {top_workload(view, pod) for pod in pods}

    def is_theirs(service: Service) -> bool:
        if behind := services.pods_behind(view, service):
            return any(pod.ref in own for pod in behind)
        near = near_selectors.nearest(view, service) if service.spec.selector else None
        return near is not None and near.is_plain and near.owner in owners

    beside = (view.in_namespace(Service, ns) for ns in {pod.namespace for pod in pods})
    return [*{each.ref: each for some in beside for each in some if is_theirs(each)}.values()]


def wants_canaries(target: Target) -> bool:
    """Return whether the target asks for canary pods: by name, label or namespace."""
    narrowed = not target.spans_namespaces and target.kind != "Node"
    return narrowed or target.kind in ("Pod", "Job") or CANARY_LABEL in target.selector


def _workloads(view: ClusterView) -> list[Ref]:
    """Return the workloads, including those that are known only from events.

    Events outlive their objects, so those of a workload count only if it may still exist.
    """
    snapshot = view.snapshot
    refs = [workload.ref for workload in snapshot.every(Workload)]
    listed = {w.kind for w in snapshot.every(Workload) if w.origin is Origin.OBJECT}
    return refs + [
        ref
        for ref, events in snapshot.events.items()
        if ref.kind != "Pod"
        and not ref.is_a(*listed)
        and (ref.is_a(*WORKLOAD_KINDS) or _has_refusal(events))
        and snapshot.get(Workload, ref) is None
        and not (ref.is_a(*WORKLOAD_KINDS) and view.lists(ref.kind, ref.namespace))
    ]


def _has_refusal(events: Sequence[Event]) -> bool:
    """Return whether any of the events is a FailedCreate.

    Operators create pods too, and a cut `describe` may not show whose events follow.
    """
    return any(event.reason == "FailedCreate" for event in events)


def in_namespace(ref: Ref, target: Target) -> bool:
    """Return whether the object is in the target's namespace, or shows none."""
    return target.spans_namespaces or ref.namespace in (target.namespace, "")


def _label_sets(workload: Workload) -> list[dict[str, str]]:
    """Return the labels by which a selector can pick a workload: its own, and its pods'."""
    selector, template = workload.spec.selector, workload.template
    own = {**workload.metadata.labels, **(selector.match_labels if selector else {})}
    return [own, template.metadata.labels] if template and template.metadata.labels else [own]


def _belongs(view: ClusterView, ref: Ref, target: Target) -> bool:
    resource = view.snapshot.get(Resource, ref)
    if belongs_to(view, resource, target) if resource else target.names(ref):
        return True
    # A table shows no owners, but controllers name what they make after themselves.
    unowned = resource is None or not (
        resource.origin is Origin.OBJECT or owners_of(view, resource)
    )
    return unowned and target.kind != "Pod" and ref.name.startswith(f"{target.name}-")


def _refuse_if_absent(view: ClusterView, target: Target) -> None:
    """Raise UsageError for an empty scope, which must not pass for a healthy one."""
    snapshot = view.snapshot
    if any(unread.needed for unread in snapshot.unread):
        return  # it may be among what could not be read, and the report says so
    if target.is_generic and any(map(target.names, snapshot.objects)):
        raise UsageError(f"only a live cluster can explain {target.ref.type_and_name}")
    if target.kind and not (target.kind == "Node" and snapshot.node(target.name)):
        raise UsageError(
            f"the evidence holds no {target.ref.type_and_name.replace('/', ' named ')}"
        )
    narrowed = target.selector or not target.spans_namespaces
    if narrowed and not target.kind and not (snapshot.coverage or snapshot.live):
        what = f"matches {target.selector}" if target.selector else f"is in {target.namespace}"
        raise UsageError(f"no pod or workload in the evidence {what}")
