"""Links a pod that has no node to the nodes that would take it, were they ready."""

from dataclasses import replace
from itertools import islice

from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Diagnosis
from unstall.analysis.fit import nearest
from unstall.analysis.fit.eligibility import reach
from unstall.analysis.fit.nearest import PodFit
from unstall.analysis.fit.node_index import NodeIndex, NodeSet, union
from unstall.analysis.fit.obstacles import FitObstacle, Tainted, Unselected, VolumeTie
from unstall.analysis.owners import top_owner
from unstall.causes.rules import node
from unstall.model.meta import Origin, Ref
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod
from unstall.model.snapshot import Need
from unstall.systems import selectors
from unstall.systems.taints import TaintCategory, category_of

# Another node would end each of these. A claim with no volume or a gate holds a pod anywhere.
_OF_NODES = (
    "scheduling/insufficient-resources",
    "scheduling/max-pods",
    "scheduling/host-port-conflict",
    "scheduling/untolerated-taint",
    "scheduling/node-selector-mismatch",
    "scheduling/pod-placement-rules",
    "volumes/zone-conflict",
    "devices/exhausted",
)
_UNWELL = (TaintCategory.NOT_READY, TaintCategory.NO_NETWORK)
_MOST_NODES = 8


def refine(view: ClusterView, pod: Pod, diagnosis: Diagnosis) -> Diagnosis:
    """Return the diagnosis with the nodes that the pod waits for, if it does."""
    if diagnosis.cause not in _OF_NODES or pod.origin not in (Origin.OBJECT, Origin.DESCRIBE):
        return diagnosis
    fit, owner = nearest.explain(view, pod), top_owner(view, pod)
    key = ("needed nodes", fit, owner, *reach(view, pod))
    names = view.memoize(key, lambda: _needed(view, pod, owner, fit))
    if not names:
        return diagnosis
    unread = (name for name in names if not view.snapshot.covers("Pod", node=name))
    view.ask(*(Need("pods of the nodes that could fit", Ref("Pod"), name) for name in unread))
    which = f"nodes {join_names(names)}, which are" if names[1:] else f"node {names[0]}, which is"
    ties = (each for each in fit.obstacles if isinstance(each, VolumeTie) and each.nodes)
    tie = next(ties, None) if diagnosis.cause == "volumes/zone-conflict" else None
    lead = f"The {tie.source} ties the pod to" if tie else "The pod fits only on"
    # Changing the pod would outlast the outage, so that advice goes.
    return replace(
        diagnosis,
        summary=f"{lead} {which} not ready.",
        evidence=tuple(filter(None, (*diagnosis.evidence, diagnosis.summary))),
        tags=("fitted",),
        root=None,
        blocked_by=tuple(Ref("Node", "", name) for name in names),
    )


def _needed(view: ClusterView, pod: Pod, owner: Ref, fit: PodFit) -> list[str]:
    index = fit.index
    if fit.open & fit.resources.credible:
        return []  # the evidence does not show why the other nodes refuse it
    down = view.memoize(("closed by a fault", *reach(view, pod)), lambda: _only_down(view, pod))
    meant = down & ~(fit.closed_by(Unselected, VolumeTie) | fit.too_small)
    others: list[FitObstacle] = [each for each in fit.obstacles if not isinstance(each, Tainted)]
    # Its own old pod is in the way there only because no kubelet removes it.
    vacated = view.memoize("nodes being left", lambda: _being_left(view)).get(owner, 0)
    fitting = meant & (~union(each.nodes for each in others) | vacated)
    return [each.name for each in islice(index.members(fitting), _MOST_NODES)]


def _only_down(view: ClusterView, pod: Pod) -> NodeSet:
    """Return the nodes whose only taints against the pod say that they are not ready."""
    index = NodeIndex.of(view)
    return union(
        index.named(name)
        for name, each in node.not_ready(view).items()
        if (taints := selectors.untolerated(pod, each)) and each.status.allocatable
        if all(category_of(taint.key) in _UNWELL for taint in taints)
    )


def _being_left(view: ClusterView) -> dict[Ref, NodeSet]:
    """Return, for each workload, the unready nodes on which a pod of its own is terminating."""
    index, found = NodeIndex.of(view), dict[Ref, NodeSet]()
    for name in node.not_ready(view):
        for pod in view.snapshot.pods_on(name):
            if pod.metadata.deletion_timestamp:
                owner = top_owner(view, pod)
                found[owner] = found.get(owner, 0) | index.named(name)
    return found
