"""Says on its own ServiceAccount why `ipam` must stay. The chart's admission policy reads that."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic

from unstall.kube.client import Client
from unstall.kube.objects import Objects
from unstall.model.meta import Record
from unstall.model.remedies import GROUP
from unstall.remedies.leaving import guards
from unstall.remedies.leaving.obstacles import Obstacle
from unstall.remedies.runtime.parts import Part, Workers
from unstall.remedies.runtime.service import Service
from unstall.remedies.runtime.threads import Loop

NEEDED = f"{GROUP}/ipam-needed"

Check = Callable[[Objects], Sequence[Obstacle]]

# It rests so many times as long as a look took, so that a large cluster is listed less often.
_REST_RATIO, _SHORTEST_REST, _LONGEST_REST = 50, 3.0, 60.0
_log = logging.getLogger(__name__)


class _Metadata(Record):
    annotations: dict[str, str] = {}


class _Account(Record):
    metadata: _Metadata = _Metadata()


def build(shared: Service, namespace: str, check: Check) -> Part:
    def workers(client: Client) -> list[Loop]:
        return [Loop("ipam guard", partial(_look, Objects(client), namespace, check))]

    return Workers(shared.client, workers)


def _look(objects: Objects, namespace: str, check: Check) -> float:
    """A check that fails leaves the last answer standing."""
    began = monotonic()
    why = " ".join(each.what for each in check(objects)) or None
    account = objects.get(guards.ACCOUNTS, _Account, guards.IPAM, namespace)
    if account and account.metadata.annotations.get(NEEDED) != why:
        change = {"metadata": {"annotations": {NEEDED: why}}}
        objects.patch(guards.ACCOUNTS, Record, guards.IPAM, change, namespace=namespace)
        _log.info("ipam must stay" if why else "ipam may go", extra={"why": why})
    return min(max(_REST_RATIO * (monotonic() - began), _SHORTEST_REST), _LONGEST_REST)
