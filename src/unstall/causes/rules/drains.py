"""Diagnoses a disruption budget that keeps a node from being drained.

The rules are those of the eviction API. A budget that allows nothing is no fault until a node
with one of its pods is cordoned, or is being removed by an autoscaler.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstall.analysis import selection
from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import CERTAIN, LIKELY, Diagnosis, RootKey, Stall
from unstall.analysis.owners import top_workload
from unstall.model.meta import Origin, Ref, find_condition
from unstall.model.node import Node
from unstall.model.phrasing import compact_json, join_names, pluralize
from unstall.model.pod import Pod
from unstall.model.scaling import PodDisruptionBudget
from unstall.model.snapshot import Need
from unstall.model.workload import Workload
from unstall.systems import naming, taints
from unstall.timeline.current_stage import is_ready

BLOCKED = "termination/drain-blocked"

_WHERE = "<where>"  # stands in a summary for the nodes


def diagnose(view: ClusterView, budget: PodDisruptionBudget, _asked: bool) -> Iterator[Diagnosis]:
    """Yield why the budget refuses to let a pod leave a node that is being drained."""
    if budget.status.disruptions_allowed is None:  # a manifest
        return
    refused = [pod for pod in pods_under(view, budget) if _refuses(view, budget, pod)]
    unread = {pod.spec.node_name for pod in refused if not view.snapshot.node(pod.spec.node_name)}
    view.ask(*(Need("nodes", Ref("Node", "", name), prove_absence=False) for name in unread))
    if not (held := [pod for pod in refused if _node_to_leave(view, pod)]):
        return
    view.ask_for_workloads(budget.namespace)
    pod = next((each for each in held if _budgets_over(view, each)[1:]), held[0])
    if (found := _diagnose_overlap(view, pod) or _diagnose_count(view, budget, pod)) is None:
        return
    nodes = list(dict.fromkeys(_node_to_leave(view, each) for each in (pod, *held)))
    cordoned = all(node.spec.unschedulable for node in filter(None, map(view.snapshot.node, nodes)))
    which = f"node{'s' * (len(nodes) > 1)} {join_names(nodes)}"
    where = f"the cordoned {which}" if cordoned else f"the departing {which}"
    yield replace(
        found if pod.metadata.labels and budget.spec.selector else found.at_most(LIKELY),
        summary=found.summary.replace(_WHERE, where),
        related=tuple(Ref("Node", "", name) for name in nodes),
        root=found.root or RootKey(budget.ref),
    ).with_evidence(
        f"A drain cannot evict {join_names(each.name for each in held)}.",
        budget=budget.name,
        node=nodes[0],
    )


def find_refusals(view: ClusterView, so_far: Sequence[Stall]) -> Iterator[Stall]:
    """Yield a stall for each eviction of a pasted drain whose budget the input does not show.

    The pod's siblings that are not ready hold it up.
    """
    blamed = filter(None, (view.get(PodDisruptionBudget, each.subject) for each in so_far))
    explained = {pod.name for each in blamed for pod in pods_under(view, each)}
    for ref, node in view.snapshot.refused_evictions.items():
        if ref.name not in explained:
            where = f"the node {node}" if node else "its node"
            siblings = selection.pods_named_after(view, ref.namespace, naming.workload_of(ref.name))
            found = Diagnosis(
                BLOCKED,
                LIKELY,
                summary=f"A disruption budget refuses to let the pod {ref.name} leave {where}.",
                tags=("unnamed",),
                root=RootKey(ref),
                blocked_by=tuple(each.ref for each in siblings if each.is_unready),
                blockers_are_down=True,
            )
            subject = Ref("Node", "", node) if node else Ref("PodDisruptionBudget", ref.namespace)
            yield Stall(subject, subject, found.with_evidence(namespace=ref.namespace))


def _node_to_leave(view: ClusterView, pod: Pod) -> str:
    """Return the pod's node if that is being drained, by its spec or by a pasted drain."""
    if is_draining(view.snapshot.node(pod.spec.node_name)):
        return pod.spec.node_name
    refused = view.memoize(
        "refused evictions", lambda: {r.name: n for r, n in view.snapshot.refused_evictions.items()}
    )
    return (refused[pod.name] or pod.spec.node_name) if pod.name in refused else ""


def is_draining(node: Node | None) -> bool:
    """Return whether the node is cordoned, or has the taint of an autoscaler that removes it."""
    return node is not None and (
        node.spec.unschedulable
        or any(taints.category_of(t.key) is taints.TaintCategory.LEAVING for t in node.spec.taints)
    )


def budgets_on(view: ClusterView, name: str) -> list[PodDisruptionBudget]:
    """Return the budgets that refuse to let a pod leave this node, if it is being drained."""
    pods = view.snapshot.pods_on(name) if is_draining(view.snapshot.node(name)) else ()
    evicted = list(filter(_is_guarded, pods))
    for namespace in {pod.namespace for pod in evicted}:
        view.ask_for(namespace, "PodDisruptionBudget")
    over = ((budget, pod) for pod in evicted for budget in _budgets_over(view, pod))
    return [*{budget.ref: budget for budget, pod in over if _refuses(view, budget, pod)}.values()]


def waiting_for(view: ClusterView, pod: Pod, node: str) -> tuple[Ref, ...]:
    """Return the budgets of a pod with no node that keep this node's drain from ending."""
    view.ask_for(pod.namespace, "PodDisruptionBudget")
    own = [each.ref for each in _budgets_over(view, pod) if not _is_always_shut(view, each)]
    if not own:
        return ()
    blocking = view.memoize(("budgets on", node), lambda: {b.ref for b in budgets_on(view, node)})
    return tuple(ref for ref in own if ref in blocking)


def pods_under(view: ClusterView, budget: PodDisruptionBudget) -> Sequence[Pod]:
    """Return the pods that a budget selects, or in tables those that it is named after."""
    selector = budget.spec.selector
    stand_in = budget.name.removesuffix("-pdb") if selector or budget.origin is Origin.TABLE else ""
    return view.index(
        ("pods under", budget.ref),
        lambda: selection.pods(view, budget.namespace, selector, stand_in),
    )


def _budgets_over(view: ClusterView, pod: Pod) -> Sequence[PodDisruptionBudget]:
    def pairs() -> Iterator[tuple[str, PodDisruptionBudget]]:
        for budget in view.in_namespace(PodDisruptionBudget, pod.namespace):
            yield from ((each.name, budget) for each in pods_under(view, budget))

    return view.grouped(("budgets by pod", pod.namespace), pairs).get(pod.name, ())


def _is_guarded(pod: Pod) -> bool:
    """Return whether a drain would evict the pod, and the eviction would consult a budget."""
    owner = pod.metadata.controller
    stays = owner is not None and owner.kind in ("DaemonSet", "Node")
    return _phase(pod) == "Running" and not (stays or pod.metadata.deletion_timestamp)


def _phase(pod: Pod) -> str:
    """Return its phase. A table shows that only where no container has more to say."""
    shown = pod.listing.status if pod.listing else ""
    return pod.status.phase or ("Running" if shown == "CrashLoopBackOff" else shown)


def _refuses(view: ClusterView, budget: PodDisruptionBudget, pod: Pod) -> bool:
    status = budget.status
    if len(_budgets_over(view, pod)) > 1:
        return _is_guarded(pod)
    if status.disruptions_allowed != 0 or not _is_guarded(pod):
        return False
    is_met = 0 < (status.desired_healthy or 0) <= (status.current_healthy or 0)
    lets_unready_go = is_met or budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
    return is_ready(pod) or not lets_unready_go


def _is_always_shut(view: ClusterView, budget: PodDisruptionBudget) -> bool:
    """Return whether it would allow nothing even if every pod were ready."""
    desired, expected = budget.status.desired_healthy, budget.status.expected_pods
    if desired is None or expected is None:  # a table shows no counts
        return all(map(is_ready, pods_under(view, budget)))
    return desired >= expected


def _diagnose_overlap(view: ClusterView, pod: Pod) -> Diagnosis | None:
    first, *others = _budgets_over(view, pod)
    if not others:
        return None
    names = join_names(each.name for each in (first, *others))
    summary = f"The budgets {names} overlap on the pod {pod.name}, so it cannot leave {_WHERE}."
    root = RootKey(first.ref, "overlap")
    return Diagnosis(BLOCKED, CERTAIN, summary=summary, tags=("overlap",), root=root)


def _diagnose_count(view: ClusterView, budget: PodDisruptionBudget, pod: Pod) -> Diagnosis | None:
    spec, status = budget.spec, budget.status
    named = f"The budget {budget.namespaced_name.lstrip('/')}"
    allowed = find_condition(status.conditions, "DisruptionAllowed")
    if allowed and allowed.reason == "SyncFailed":
        summary = f"{named} allows no eviction from {_WHERE}: its pods cannot be counted."
        quote = quote_message(allowed.reason, allowed.message)
        return Diagnosis(BLOCKED, CERTAIN, (quote,), summary, tags=("uncounted",))
    if status.expected_pods == 0:
        summary = f"{named} allows no eviction from {_WHERE}: no controller counts its pods."
        return Diagnosis(BLOCKED, LIKELY, summary=summary, tags=("uncounted",))
    pods, is_floor = pods_under(view, budget), spec.min_available is not None
    rule = (
        f"minAvailable {spec.min_available}"
        if is_floor
        else f"maxUnavailable {spec.max_unavailable}"
    )
    owner = view.get(Workload, top_workload(view, pod))
    # With a plain minAvailable, a pod that could not be created is not among those expected.
    lacks_pods = bool(owner and owner.missing_pods and isinstance(spec.min_available, int))
    if _is_always_shut(view, budget) and not lacks_pods:
        replicas = pluralize(status.expected_pods or len(pods), "replica")
        patch = {"spec": {"minAvailable": None, "maxUnavailable": 1}}
        can_grow = isinstance(spec.min_available, int) and owner is not None
        return Diagnosis(
            BLOCKED,
            CERTAIN,
            summary=f"{named} can never allow an eviction from {_WHERE}: "
            f"it has {rule}, with {replicas}.",
            tags=("never", *(("can-grow",) if can_grow else ())),
        ).with_evidence(
            patch=compact_json(patch),
            workload=owner.ref.type_and_name if owner else "",
            replicas=str((status.desired_healthy or len(pods)) + 1),
        )
    unready = [each for each in pods if each.metadata.deletion_timestamp or not is_ready(each)]
    unready = [each for each in unready if not each.has_ended]
    unready = [each for each in unready if not each.metadata.deletion_timestamp] or unready
    waits = [view.since(allowed.last_transition_time if allowed else None)]
    waits = [_unready_for(view, each) for each in unready] or waits
    if all(wait is not None and wait < view.slow for wait in waits):
        return None  # the drain waits for a replacement to start, as it should
    if unready:
        state = "Pending" if _phase(unready[0]) == "Pending" else "not ready"
        more = f", with {len(unready) - 1:,} more" if unready[1:] else ""
        why = f"the replica {unready[0].name} is {state}{more}"
    else:
        why = "a replica is missing"
    counts = (
        f"With {rule} it needs {status.desired_healthy} ready, and has {status.current_healthy} "
        f"of {status.expected_pods}."
    )
    return Diagnosis(
        BLOCKED,
        CERTAIN if unready else LIKELY,
        (counts,) if status.current_healthy is not None else (),
        f"{named} allows no eviction from {_WHERE} because {why}.",
        tags=() if is_ready(pod) else ("unready",),
        blockers_are_down=True,
        blocked_by=tuple(each.ref for each in unready or filter(None, [owner])),
    ).with_evidence(patch='{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}')


def _unready_for(view: ClusterView, pod: Pod) -> float | None:
    """Return for how long it has been unready. One that keeps crashing counts from its creation."""
    ready, metadata = pod.condition("Ready"), pod.metadata
    is_steady = ready and not any(each.restart_count > 1 for each in pod.statuses)
    changed = ready.last_transition_time if ready and is_steady else None
    return view.since(metadata.deletion_timestamp or changed or metadata.creation_timestamp)
