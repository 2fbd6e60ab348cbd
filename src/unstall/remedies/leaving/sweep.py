"""Removes the marks of remedies that no longer run on a Node."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

from unstall.kube.client import Client
from unstall.kube.objects import ConflictError
from unstall.model.remedies import ADDRESSES, QUOTAS, START_TAINT
from unstall.remedies.dra import marks as dra
from unstall.remedies.gate import marks as gate
from unstall.remedies.runtime import nodes
from unstall.remedies.runtime.attempts import try_all
from unstall.remedies.runtime.nodes import LiveNode, NodeWriter
from unstall.remedies.runtime.parts import Part, Workers
from unstall.remedies.runtime.service import Service
from unstall.remedies.runtime.threads import Loop, Worker
from unstall.systems import selectors

_REST = 1.0  # seconds


def clear(writer: NodeWriter, node: LiveNode, remedies: Collection[str], start_taint: str) -> None:
    """Taints go first, since only they keep pods away."""
    if "gate" in remedies:
        gate.lift_retaints(writer, node)
        gate.lift_start_taint(writer, node, start_taint)
    if "dra" in remedies:
        dra.erase(writer, node)
    with suppress(ConflictError):  # the node has gone
        for remedy, condition in (("gate", ADDRESSES), ("cpu", QUOTAS)):
            if remedy in remedies:
                writer.withdraw(node, condition)


def outside(shared: Service, remedy: str, selector: str) -> Part:
    """Return a part that keeps a remedy's marks off the nodes that its selector leaves out."""
    wanted = selectors.parse(selector)

    def workers(client: Client) -> tuple[Worker, ...]:
        def turn() -> float | None:
            if not every.is_current:
                return _REST
            others = (n for n in every.items() if not selectors.matches(wanted, n.metadata.labels))
            try_all(partial(clear, writer, node, [remedy], START_TAINT) for node in others)
            return None

        writer = NodeWriter(client, dry_run=shared.options.dry_run)
        loop = Loop("sweep", turn, rest=_REST)
        every = nodes.followed(client, loop.wake)
        return loop, every

    return Workers(shared.client, workers)
