"""Removes the marks of remedies that no longer run on a Node."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

from unstall.kube.client import Client
from unstall.kube.errors import ConflictError
from unstall.kube.informer import Informer
from unstall.manager import nodes
from unstall.manager.nodes import LiveNode, NodeWriter
from unstall.manager.reconcile import ReconcileLoop, Worker, try_all
from unstall.manager.runnable import Runnable, WorkerGroup
from unstall.manager.service import ManagerContext
from unstall.model.kinds import KINDS
from unstall.model.remedies import ADDRESSES, QUOTAS, START_TAINT
from unstall.remedies.dra import node_status
from unstall.remedies.gate import marks
from unstall.remedies.uninstall.agents import ChartWorkload
from unstall.systems import selectors

_MIN_INTERVAL, _RECHECK = 1.0, 5.0  # seconds


def clear_node(
    writer: NodeWriter, node: LiveNode, remedies: Collection[str], start_taint: str
) -> None:
    """Remove these remedies' marks from a node. Taints go first, as only they keep pods away."""
    if "gate" in remedies:
        marks.lift_exhausted_taints(writer, node)
        marks.lift_start_taint(writer, node, start_taint)
    if "dra" in remedies:
        node_status.remove_marks(writer, node)
    with suppress(ConflictError):  # the node has gone
        for remedy, condition in (("gate", ADDRESSES), ("cpu", QUOTAS)):
            if remedy in remedies:
                writer.remove_condition(node, condition)


def build_selector_sweeper(shared: ManagerContext, remedy: str, selector: str) -> Runnable:
    """Return a `Runnable` that keeps a remedy's marks off nodes outside its selector."""
    wanted = selectors.parse(selector)

    def is_outside(node: LiveNode) -> bool:
        return not selectors.matches(wanted, node.metadata.labels)

    return WorkerGroup(shared.client, lambda client: _sweeper(shared, client, remedy, is_outside))


def build_removal_sweeper(shared: ManagerContext, remedy: str, namespace: str) -> Runnable:
    """Return a `Runnable` that removes a remedy's marks once the controller drops it."""

    def workers(client: Client) -> tuple[Worker, ...]:
        def has_gone(_node: LiveNode) -> bool:
            return found.is_current and not any(remedy in each.remedies for each in found.items())

        loop, every = _sweeper(shared, client, remedy, has_gone, recheck=_RECHECK)
        named = "metadata.name=unstall-controller"
        found = Informer(
            client, KINDS["Deployment"], ChartWorkload, namespace=namespace, fields=named
        )
        return loop, every, found

    return WorkerGroup(shared.client, workers)


def _sweeper(
    shared: ManagerContext,
    client: Client,
    remedy: str,
    is_due: nodes.NodePredicate,
    recheck: float | None = None,
) -> tuple[Worker, Worker]:
    """Clear the nodes that are due, whenever one changes and after each `recheck` seconds."""

    def reconcile() -> float | None:
        if not every.is_current:
            return _MIN_INTERVAL
        due = filter(is_due, every.items())
        try_all(partial(clear_node, writer, node, [remedy], START_TAINT) for node in due)
        return recheck

    writer = NodeWriter(client, dry_run=shared.options.dry_run)
    loop = ReconcileLoop("sweep", reconcile, min_interval=_MIN_INTERVAL)
    every = nodes.informer(client, loop.wake)
    return loop, every
