"""Tests whether a pod fits a node, by the scheduler's filters that need no other pod's labels.

`eligibility` applies the selector, node affinity and taints. `requests` adds up what a pod takes,
and `node_state` what a node has left. `explain` joins them: `why` calls it on the cluster as it is,
and `check` on the nodes as its simulation has filled them.
"""

from collections.abc import Iterable
from typing import NamedTuple

from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit.eligibility import constraints, selected_nodes
from unstall.analysis.fit.node_state import NodeState, offers_of
from unstall.analysis.fit.requests import PodRequests, RequestsCache
from unstall.model.meta import Origin
from unstall.model.node import Node, Taint
from unstall.model.pod import Pod
from unstall.systems import selectors

_RESIZING = ("PodResizePending", "PodResizeInProgress")


class NodeFit(NamedTuple):
    """How one pod fits one node that its selector allows."""

    node: Node
    taints: tuple[Taint, ...] = ()  # those that the pod does not tolerate
    incomplete: str = ""  # what the evidence lacks, so that the node may have less room than shown
    limit: str = ""  # a resource, host port or pod count that the node is short of
    requested: int = 0  # of `limit`, as are the next two
    free: int = 0
    allocatable: int = 0

    @property
    def too_small(self) -> bool:
        """Whether the node would not hold the pod even if it were empty."""
        return self.requested > self.allocatable

    @property
    def fits(self) -> bool:
        """Whether no filter refuses the node, as far as the evidence goes."""
        return not (self.taints or self.limit)


def explain(
    view: ClusterView,
    pod: Pod,
    states: Iterable[NodeState] | None = None,
    requests: PodRequests | None = None,
) -> list[NodeFit]:
    """Return, for each node that the pod's selector allows, what keeps the pod off it.

    A simulation passes its own `states` of the eligible nodes, and the `requests` that it counts.
    Otherwise pods with the same requests and constraints get the very same list.
    """
    asked = requests or _requests(view, pod)
    if states is not None:
        return [_fit_resources(state, asked) for state in states]

    def as_it_is(node: Node) -> NodeFit:
        state, lacking = view.memoize(("node state", node.name), lambda: _state_of(view, node))
        return _fit_resources(state, asked, tuple(selectors.untolerated(pod, node)), lacking)

    key = ("fit", asked, *constraints(pod))
    return view.memoize(key, lambda: list(map(as_it_is, selected_nodes(view, pod))))


def _fit_resources(
    state: NodeState, requests: PodRequests, taints: tuple[Taint, ...] = (), incomplete: str = ""
) -> NodeFit:
    """Compare the requests with what the node has free.

    Of several shortfalls, it prefers one that even an empty node would have.
    """
    count, limit = state.fits(requests)
    if count or not state.offers:
        return NodeFit(state.node, taints, incomplete)
    beyond = (name for name, amount in requests.needs.items() if amount > state.offer(name))
    limit = next(beyond, limit)
    requested, allocatable = requests.needs[limit], state.offer(limit)
    free = max(allocatable - state.load.taken.get(limit, 0), 0)
    return NodeFit(state.node, taints, incomplete, limit, requested, free, allocatable)


def _state_of(view: ClusterView, node: Node) -> tuple[NodeState, str]:
    """Return the node with its pods' requests, and what the evidence lacks of it.

    Pods count as they do for the scheduler: until they have ended, or are gone.
    """
    state = NodeState(node, offers_of(node))
    pods = [pod for pod in view.snapshot.pods_on(node.name) if not pod.has_ended]
    for pod in pods:
        state.load.add(_requests(view, pod), 1)
    if not state.offers:
        return state, "the node's allocatable resources"
    listed = view.snapshot.covers("Pod", node=node.name)
    whole = listed and all(pod.origin is Origin.OBJECT for pod in pods)
    if _may_hold_unseen_room(view, node, pods):
        return state, "the room that the node keeps for a nominated or resized pod"
    return state, "" if whole else "some of the node's pods"


def _may_hold_unseen_room(view: ClusterView, node: Node, pods: Iterable[Pod]) -> bool:
    """Return whether the scheduler may count more on the node than its pods' specs request.

    A pod that is being deleted may be the victim of a nominated pod which the evidence lacks.
    """

    def nominated() -> set[str]:
        return {pod.status.nominated_node_name for pod in view.snapshot.pods_on("")}

    return node.name in view.memoize("nominated nodes", nominated) or any(
        pod.metadata.deletion_timestamp or any(map(pod.holds, _RESIZING)) for pod in pods
    )


def _requests(view: ClusterView, pod: Pod) -> PodRequests:
    return view.memoize("requests", RequestsCache).of(pod)
