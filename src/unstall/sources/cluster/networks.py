"""Reads the secondary networks of pods: Multus definitions and Whereabouts pools."""

import ipaddress
from collections.abc import Sequence

from unstall.model.meta import Ref
from unstall.model.networks import IPPool
from unstall.model.pod import Pod
from unstall.sources.cluster.query import Query
from unstall.sources.cluster.reader import Reader
from unstall.systems import cni

_DEFINITION = "NetworkAttachmentDefinition"
_RANGE_FULL = "Could not allocate IP in range: ip: "  # and then the range's first address
_WHEREABOUTS_ERRORS = (_RANGE_FULL, "error at storage engine", "whereabouts")


def read(reader: Reader, pods: Sequence[Pod]) -> None:
    errors = _whereabouts_errors(reader, {pod.ref for pod in pods})
    definitions = {ref for pod in pods for ref in cni.networks_of(pod)}
    if not errors and not definitions:
        return
    reader.named("network-attachment-definitions", _DEFINITION, definitions, prove_absence=True)
    # Pools lie in whichever namespace Whereabouts was installed in.
    reader.attempt("Whereabouts ippools", [Query("IPPool")])
    full = {error.partition(_RANGE_FULL)[2].partition(" ")[0] for error in errors} - {""}
    holders = (
        Ref("Pod", namespace, name)
        for pool in reader.objects.values()
        if isinstance(pool, IPPool) and any(_holds(pool, address) for address in full)
        for reservation in pool.spec.allocations.values()
        for namespace, _, name in [reservation.podref.partition("/")]
        if namespace
    )
    reader.named("pods that hold Whereabouts addresses", "Pod", holders, prove_absence=True)


def _whereabouts_errors(reader: Reader, pods: set[Ref]) -> set[str]:
    return {
        event.message
        for event in reader.events
        if event.reason == "FailedCreatePodSandBox"
        and event.about in pods
        and any(words in event.message for words in _WHEREABOUTS_ERRORS)
    }


def _holds(pool: IPPool, address: str) -> bool:
    try:
        return ipaddress.ip_address(address) in ipaddress.ip_network(pool.spec.range, strict=False)
    except ValueError:
        return False
