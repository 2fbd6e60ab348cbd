"""Runs the rules on every pod, workload and other object in scope, and collects the stalls."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import POSSIBLE, Diagnosis, Stall
from unstall.causes import (
    blockers,
    free_text,
    links,
    log_matching,
    objects,
    pod_stalls,
    pods,
    references,
    workloads,
)
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import dra, node, quotas, remedy_taints, rollout
from unstall.causes.scope import Scope, in_namespace
from unstall.model.meta import Ref
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.model.services import Service
from unstall.model.timeline import Stage, State, Timeline
from unstall.timeline.current_stage import SETUP_STAGES

# Loose text is tried on every unexplained pod, so a paste of many cannot make that quadratic.
_MOST_PODS_FOR_NOTES = 20
_NODE_START = 5 * 60
_OF_ONE_POD = ("pod", "node", "claim", "cni_pod")  # facts that a sibling cannot lend


@dataclass
class Diagnoses:
    """The stalls in a scope, with a count of its pods by state."""

    stalls: list[Stall] = field(default_factory=list)
    states: Counter[State] = field(default_factory=Counter)
    undecided: list[Timeline] = field(default_factory=list)  # not ready, and with no diagnosis


def diagnose_all(view: ClusterView, scope: Scope, silenced: Collection[str] = ()) -> Diagnoses:
    """Find the stalls in scope. Those with a `silenced` cause do not end the search for others."""
    found = Diagnoses()
    log_matching.focus_on(view, scope.pods)
    for pod in scope.pods:
        if pods.is_plainly_fine(pod, view):
            found.states[State.COMPLETED if pod.status.phase == "Succeeded" else State.READY] += 1
            continue
        context = PodContext.of(view, pod)
        found.states[context.timeline.state] += 1
        diagnosis = pods.diagnose(context)
        if diagnosis and len(found.stalls) < _MOST_PODS_FOR_NOTES:
            diagnosis = free_text.reconsider(context, diagnosis)
        if diagnosis:
            found.stalls += pod_stalls.with_others(context, diagnosis, scope)
        elif context.timeline.state is not State.READY:
            found.undecided.append(context.timeline)
    named = free_text.assign_nameless(found.stalls)
    found.states -= Counter({State.STARTING: len(found.stalls) - len(named)})
    found.stalls = _borrow_from_siblings(named)
    found.stalls += (pod_stalls.stall(*hung, scope) for hung in hung_canaries(view, scope.canaries))
    found.stalls += workloads.find_stalls(view, scope, found.stalls)
    found.stalls = [references.recheck(view, stall) for stall in found.stalls]
    found.stalls += _node_stalls(view, scope, found.stalls, silenced)
    # A claim and the pods that wait for it are one finding.
    told = {(ref, s.diagnosis.cause) for s in found.stalls for ref in s.diagnosis.related}
    found.stalls += [s for s in object_stalls(view, scope, found.stalls) if s.key[:2] not in told]
    if view.snapshot.refused_evictions and (scope.everything or scope.target.kind == "Node"):
        from unstall.causes.rules import drains

        found.stalls += [*drains.find_refusals(view, found.stalls)]
    found.stalls = links.follow(view, scope, found.stalls, silenced)
    if not any_failing(found.stalls, ()):
        found.stalls += workloads.generic_stalls(view, scope)
    if scope.everything:
        found.stalls += _fleet_stalls(view)
        if all(stall.diagnosis.confidence is POSSIBLE for stall in found.stalls):
            found.stalls += free_text.find_stalls(view, found.stalls)
        found.stalls += free_text.hidden_pulls(view, found.stalls)
        found.stalls += free_text.crashed_logs(view, found.stalls)
    return found


def object_stalls(view: ClusterView, scope: Scope, so_far: Iterable[Stall]) -> Iterator[Stall]:
    """Yield the stalls that no pod's status shows: of Services and the like, and of ready pods."""
    for each in scope.objects:
        asked = scope.names(each.ref) or each.ref in view.snapshot.asked
        yield from objects.stalls_of(view, each, asked=asked)
    if scope.everything or scope.generic:
        yield from _refused_by_quotas(view, scope)
    listed = (each.kind == "Service" for each in view.snapshot.coverage)
    if scope.with_variables and (view.every(Service) or any(listed)):
        from unstall.causes.rules import variables

        failing = {stall.owner for stall in so_far if stall.diagnosis.active}
        named = variables.find_stalls(view, _steady(scope.pods))
        yield from (stall for stall in named if stall.owner not in failing)


def _refused_by_quotas(view: ClusterView, scope: Scope) -> Iterator[Stall]:
    own = {each.ref for each in scope.generic}
    for ref, diagnosis in quotas.reported(view):
        if ref in own or (scope.everything and in_namespace(ref, scope.target)):
            yield Stall(ref, ref, diagnosis)


def _steady(some: Iterable[Pod]) -> Iterator[Pod]:
    """Return one pod of each controller whose pods are all ready."""
    first: dict[object, Pod | None] = {}
    for pod in some:
        key = (pod.metadata.namespace, pod.metadata.owner_references or pod.metadata.name)
        if pod.is_unready:
            first[key] = None
        else:
            first.setdefault(key, pod)
    return filter(None, first.values())


def any_failing(stalls: Iterable[Stall], silenced: Collection[str]) -> bool:
    """Return whether any of these is active, and not silenced."""
    return any(_is_failing(stall, silenced) for stall in stalls)


def _is_failing(stall: Stall, silenced: Collection[str]) -> bool:
    return stall.diagnosis.active and stall.diagnosis.cause not in silenced


def hung_canaries(
    view: ClusterView, canaries: Iterable[Pod]
) -> Iterator[tuple[PodContext, Diagnosis]]:
    """Yield each canary pod of the `dra` remedy that has met the kubelet's deadlock.

    A canary holds up nobody's work, so its other failures are ignored.
    """
    for context in (PodContext.of(view, pod) for pod in canaries):
        diagnosis = pods.diagnose(context) if context.pod.spec.node_name else None
        if diagnosis and diagnosis.cause == dra.IDLE_DEADLOCK:
            yield (
                context,
                diagnosis.with_evidence(f"Pod {context.pod.name} is a canary of the dra remedy."),
            )


def _borrow_from_siblings(stalls: list[Stall]) -> list[Stall]:
    """Give an unexplained pod the cause of a sibling that is stuck at the same stage.

    Events expire and are dropped, so one pod may lack the error that the others show.
    """

    def sibling_key(stall: Stall) -> tuple[object, ...]:
        state, stage = (
            (stall.timeline.state, stall.timeline.stage) if stall.timeline else (None, None)
        )
        return (
            stall.owner,
            stall.diagnosis.active,
            state,
            Stage.SANDBOX if stage in SETUP_STAGES else stage,
        )

    if all(stall.diagnosis.known for stall in stalls):
        return stalls
    explained = {sibling_key(stall): stall for stall in stalls if stall.diagnosis.known}
    result = []
    for stall in stalls:
        has_error = stall.diagnosis.known or stall.diagnosis.message
        sibling = None if has_error else explained.get(sibling_key(stall))
        if sibling and stall.diagnosis.active:
            name = sibling.subject.name
            hint = f"Pod {name} of the same workload is stuck at the same stage for this."
            lent = sibling.diagnosis
            facts = {name: fact for name, fact in lent.facts.items() if name not in _OF_ONE_POD}
            borrowed = Diagnosis(
                lent.cause, POSSIBLE, (hint,), "", lent.templates, lent.message, facts, lent.tags
            )
            stall = replace(stall, diagnosis=borrowed)
        result.append(stall)
    return result


def _node_stalls(
    view: ClusterView, scope: Scope, so_far: list[Stall], silenced: Collection[str]
) -> Iterator[Stall]:
    """Yield the faults of nodes that were asked about, or that are a trap for any pod."""
    snapshot = view.snapshot
    nodes = snapshot.every(Node)
    asked = [found for found in nodes if scope.names(found.ref)]
    of_namespace = scope.target.namespace and scope.objects
    if scope.everything and not (scope.pods or scope.workloads or of_namespace):
        asked = list(nodes)
    elif scope.everything and not snapshot.live and not any_failing(so_far, silenced):
        asked = [found for found in nodes if _is_down(view, scope, found)]
    blamed = {ref for stall in so_far for ref in stall.diagnosis.related}
    for found in asked:
        if found.ref not in blamed and (
            diagnosis := blockers.diagnose_node(view, found)
            or remedy_taints.diagnose_node(view, found)
            or node.diagnose_start_up_taint(found)
        ):
            yield Stall(found.ref, found.ref, diagnosis)
    yield from _latent_deadlocks(view, scope, so_far)


def _is_down(view: ClusterView, scope: Scope, found: Node) -> bool:
    """Return whether a node in the files has long been unready. Its pods may only look ready."""
    ready = found.condition("Ready")
    if ready is None or ready.status == "True":
        return False
    namespace = "" if scope.target.all_namespaces else scope.target.namespace
    on_it = view.snapshot.pods_on(found.name)
    in_scope = not namespace or any(pod.namespace == namespace for pod in on_it)
    # A node that is joining is not ready either.
    age = view.since(found.metadata.creation_timestamp)
    return in_scope and (age is None or age > _NODE_START)


def _latent_deadlocks(view: ClusterView, scope: Scope, so_far: list[Stall]) -> Iterator[Stall]:
    """Yield the kubelets' DRA deadlocks that no pod has met yet."""
    snapshot, target = view.snapshot, scope.target
    hit = {
        stall.timeline.node or stall.diagnosis.facts.get("node", "")
        for stall in so_far
        if stall.timeline and stall.diagnosis.cause == dra.IDLE_DEADLOCK
    }
    for name, kubelet in snapshot.kubelets.items():
        if not (hit if not name else name in hit) and (
            diagnosis := dra.diagnose_goroutine_dump(kubelet)
        ):
            ref = Ref("Node", "", name)
            hit.add(name)
            yield Stall(ref, ref, diagnosis.with_evidence(node=name))
    whole_cluster = scope.everything and target.spans_namespaces
    for found in snapshot.every(Node):
        asked = (whole_cluster or scope.names(found.ref)) and found.name not in hit
        if asked and (diagnosis := dra.diagnose_node(view, found)):
            yield Stall(found.ref, found.ref, diagnosis)


def _fleet_stalls(view: ClusterView) -> Iterator[Stall]:
    for ref, diagnosis, wait in rollout.fleet_backlogs(view):
        yield Stall(ref, ref, diagnosis, wait)
