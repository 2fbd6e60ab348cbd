"""Says on its own ServiceAccount why `ipam` must stay. The chart's admission policy reads that."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic

from unstall.kube.client import Client
from unstall.kube.typed_client import TypedClient
from unstall.manager.reconcile import ReconcileLoop
from unstall.manager.runnable import Runnable, Workers
from unstall.manager.service import Service
from unstall.model.meta import Record
from unstall.model.remedies import GROUP
from unstall.remedies.uninstall import guards
from unstall.remedies.uninstall.preflight import UninstallBlocker

NEEDED = f"{GROUP}/ipam-needed"

Check = Callable[[TypedClient], Sequence[UninstallBlocker]]

# It rests so many times as long as a look took, so that a large cluster is listed less often.
_REST_RATIO, _SHORTEST_REST, _LONGEST_REST = 50, 3.0, 60.0
_log = logging.getLogger(__name__)


class _Metadata(Record):
    annotations: dict[str, str] = {}


class _Account(Record):
    metadata: _Metadata = _Metadata()


def build(shared: Service, namespace: str, check: Check) -> Runnable:
    def workers(client: Client) -> list[ReconcileLoop]:
        return [ReconcileLoop("ipam guard", partial(_look, TypedClient(client), namespace, check))]

    return Workers(shared.client, workers)


def _look(objects: TypedClient, namespace: str, check: Check) -> float:
    """A check that fails leaves the last answer standing."""
    began = monotonic()
    why = " ".join(each.what for each in check(objects)) or None
    account = objects.get(guards.ACCOUNTS, _Account, guards.IPAM, namespace)
    if account and account.metadata.annotations.get(NEEDED) != why:
        change = {"metadata": {"annotations": {NEEDED: why}}}
        objects.patch(guards.ACCOUNTS, Record, guards.IPAM, change, namespace=namespace)
        _log.info("ipam must stay" if why else "ipam may go", extra={"why": why})
    return min(max(_REST_RATIO * (monotonic() - began), _SHORTEST_REST), _LONGEST_REST)
