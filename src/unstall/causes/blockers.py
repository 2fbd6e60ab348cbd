"""Adds to a diagnosis the driver's pod or the dead node that it waits for."""

from dataclasses import replace

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Diagnosis
from unstall.causes.rules import node
from unstall.model.meta import Ref
from unstall.model.node import Node
from unstall.model.pod import Pod

_TEARDOWN = "termination/teardown-failed"


def add(view: ClusterView, pod: Pod | None, diagnosis: Diagnosis) -> Diagnosis:
    """Return the diagnosis of a pod, or of a node, with what holds it up."""
    if not diagnosis.active:
        return diagnosis
    if pod and not pod.spec.node_name and not diagnosis.blocked_by and node.not_ready(view):
        from unstall.causes.rules import needed_nodes

        diagnosis = needed_nodes.refine(view, pod, diagnosis)
    elif pod and diagnosis.cause == _TEARDOWN and pod.spec.node_name in node.not_ready(view):
        # A sandbox cannot go while the node has no network plugin to take it off the network.
        diagnosis = replace(diagnosis, blocked_by=(Ref("Node", "", pod.spec.node_name),))
    if catalog.has_trait(diagnosis.cause, "has-provider") and not diagnosis.blocked_by:
        from unstall.causes.rules import needed_drivers

        diagnosis = needed_drivers.refine(view, pod, diagnosis)
    return diagnosis


def diagnose_node(view: ClusterView, found: Node) -> Diagnosis | None:
    """Diagnose a node's conditions, with the agent that its network waits for."""
    diagnosis = node.diagnose_conditions(found)
    return diagnosis and add(view, None, diagnosis)
