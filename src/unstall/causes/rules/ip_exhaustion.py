"""Tells a full IP range from a leak and from a moment's lag. A plugin's error is the same."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis
from unstall.analysis.ip_reservations import (
    ALL_POOLS,
    IpReservations,
    Reservation,
    ReservationState,
    holders_needed,
)
from unstall.causes.event_errors import MatchedEvent
from unstall.causes.pod_context import PodContext
from unstall.model import ipam
from unstall.model.event import COMBINED
from unstall.model.meta import seconds_between
from unstall.model.phrasing import pluralize
from unstall.systems import cni, quantities
from unstall.systems.cni import AddressRange
from unstall.systems.event_classes import AFTER_SANDBOX

EXHAUSTED = "network/ip-exhausted"
LEAKED = "network/ip-leaked"
LAG = "network/ip-assign-lag"

# The kubelet retries every 10 to 15 seconds, so an error that lasts is repeated within a minute.
_SOON = 60
# An interface or a batch of addresses arrives from the cloud within about this time.
CLOUD_LAG = 120
# Pods that are starting or ending hold addresses that their status does not show.
_LEAK_SHARE = 0.2
_DEFAULT_MAX_PODS = 110
_FROM_CLOUD = frozenset({"aws", "cloud"})


def refine(context: PodContext, diagnosis: Diagnosis, errors: Sequence[MatchedEvent]) -> Diagnosis:
    """Return an out-of-addresses diagnosis as exhaustion, a leak or lag, as the objects show."""
    if diagnosis.cause != EXHAUSTED or ipam.PLUGIN in diagnosis.tags:  # it frees its own leaks
        return diagnosis
    if _FROM_CLOUD.intersection(diagnosis.tags):
        return diagnose_lag(context, diagnosis, errors) or diagnosis
    span = _range_in(diagnosis.message)
    # The allocator counts reservations, and cannot know whether their pods are alive.
    diagnosis = diagnosis.at_most(LIKELY)
    if span is None or span.size <= 0:
        return diagnosis
    if "range set" in diagnosis.message:  # host-local
        key = ("addresses", context.pod.spec.node_name, span)
        found = context.view.memoize(key, lambda: _diagnose_host_local(context, span))
    else:
        found = _diagnose_whereabouts(context, span)
    if found is None:
        return diagnosis
    templates = diagnosis.templates if found.cause == EXHAUSTED else ()
    return replace(
        diagnosis, cause=found.cause, confidence=found.confidence, templates=templates
    ).with_evidence(*found.evidence)


def diagnose_lag(
    context: PodContext, diagnosis: Diagnosis, errors: Sequence[MatchedEvent]
) -> Diagnosis | None:
    """Diagnose a brief wait for a cloud's addresses, if the errors soon stopped.

    A cloud's plugin says the same of a full subnet and of an address still on its way.
    """
    if diagnosis.cause != EXHAUSTED or _FROM_CLOUD.isdisjoint(diagnosis.tags):
        return None
    failures = [error for error in errors if error.match.cause == EXHAUSTED]
    first, last = failures[0].event, failures[-1].event
    if seconds_between(first.first, last.last) > CLOUD_LAG:
        return None
    recovered = context.pod_events.followed_by(failures[-1].entry, AFTER_SANDBOX)
    # A combined event hides how long it has gone on, and the kubelet may be dropping its repeats.
    folded = first.message.startswith(COMBINED)
    if not recovered and (folded or (context.view.since(last.last) or 0) < _SOON):
        return None
    after = (
        "A retry then succeeded." if recovered else "The kubelet's retries have not repeated it."
    )
    return Diagnosis(LAG, LIKELY, (diagnosis.evidence[0], after), tags=diagnosis.tags)


def _diagnose_host_local(context: PodContext, span: AddressRange) -> Diagnosis | None:
    """Compare a host-local range with the node's pods, as its reservations are not in the API."""
    node = context.pod.spec.node_name
    pods = context.snapshot.pods_on(node) if node else ()
    holders = sum(not pod.has_ended and span.contains(pod.status.pod_ip) for pod in pods)
    held = f"Live pods on the node hold {holders:,} of the range's {span.size:,} addresses."
    if holders >= span.size - 1 and holders >= span.size * (1 - _LEAK_SHARE):  # less a gateway
        return Diagnosis(EXHAUSTED, CERTAIN, (held,))
    if not _is_primary(context, span):
        return None
    spare = span.size * (1 - _LEAK_SHARE)
    most = quantities.parse(context.node.status.allocatable.get("pods")) if context.node else None
    if most and most < spare:
        evidence = f"{span.size:,} addresses are taken; the node runs at most {most:g} pods."
        return Diagnosis(LEAKED, LIKELY, (evidence,))
    listed = context.snapshot.covers("Pod", node=node)
    # A dump that has this node's pods from several namespaces was probably taken with -A.
    dumped = not context.snapshot.coverage and len({pod.namespace for pod in pods}) > 1
    if listed or dumped:
        return Diagnosis(
            LEAKED if holders < spare else EXHAUSTED, LIKELY if listed else POSSIBLE, (held,)
        )
    if span.size > _DEFAULT_MAX_PODS and context.mentions("/var/lib/cni/networks"):
        evidence = f"The text looks into the node's reservations, and all {span.size:,} are taken."
        return Diagnosis(
            LEAKED, POSSIBLE, (evidence, f"A node runs {_DEFAULT_MAX_PODS} pods by default.")
        )
    doubt = (
        f"The range has {span.size:,} addresses. If the node runs fewer pods than that, in all "
        f"namespaces, this is {LEAKED}."
    )
    return Diagnosis(EXHAUSTED, LIKELY, (doubt,))


def _is_primary(context: PodContext, span: AddressRange) -> bool:
    """Return whether the range is that of the primary network.

    A pod's status shows only its primary address, so only that range can be counted.
    """
    if not context.pod.metadata.annotations.networks:
        return True
    return any(
        span.contains(pod.status.pod_ip)
        for pod in context.snapshot.pods_on(context.pod.spec.node_name)
    )


def _range_in(message: str) -> AddressRange | None:
    return cni.parse_range(catalog.facts_in(message).get("range", ""))


class _PoolUse(NamedTuple):
    diagnosis: Diagnosis | None
    leaked_by: frozenset[str] = frozenset()  # the podrefs of the stale reservations


def _diagnose_whereabouts(context: PodContext, span: AddressRange) -> Diagnosis | None:
    """Diagnose a full Whereabouts range from its IPPool, which names each address's pod."""
    use = context.view.memoize(("pool", span), lambda: _pool_use(context.view, span))
    if use.diagnosis and context.pod.namespaced_name in use.leaked_by:
        own = f"One is kept for an earlier {context.pod.name}, and this pod does not get it back."
        return Diagnosis(LEAKED, LIKELY, (use.diagnosis.evidence[0], own))
    return use.diagnosis


def _pool_use(view: ClusterView, span: AddressRange) -> _PoolUse:
    view.ask(ALL_POOLS)
    reservations = view.memoize("reservations", lambda: IpReservations(view.snapshot))
    version, first, last = span
    within = {
        name: [entry for address, entry in pool.entries.items() if first <= address <= last]
        for name, pool in reservations.pools.items()
        if pool.cidr.version == version and int(pool.cidr[0]) <= first <= int(pool.cidr[-1])
    }
    most = max(map(len, within.values()), default=0)
    if not most:
        return _PoolUse(None)
    # Named networks may share a range. The error does not name its pool, but that one is full.
    name, *rivals = (name for name, entries in within.items() if len(entries) == most)
    view.ask(*holders_needed(entry for entries in within.values() for entry in entries))
    refused = view.memoize("refused", lambda: _count_waiting(reservations))
    diagnosis = _leak_or_exhaustion(name, within[name], span.size, refused[span] or 1)
    # Several entries for one name are a leak, unless the pod shows that it has them all.
    counts = Counter(entry.podref for entry in within[name])
    unproven = any(n > 1 and not reservations.in_use.get(ref) for ref, n in counts.items())
    if diagnosis and (rivals or unproven):
        diagnosis = diagnosis.at_most(POSSIBLE if rivals else LIKELY)
    return _PoolUse(
        diagnosis, frozenset(e.podref for e in within[name] if e.state is ReservationState.GONE)
    )


def _count_waiting(reservations: IpReservations) -> Counter[AddressRange | None]:
    """Return how many pods wait for an address of each range."""
    return Counter(
        map(_range_in, filter(None, map(reservations.range_full_error, reservations.pods.values())))
    )


def _leak_or_exhaustion(
    pool: str, entries: Sequence[Reservation], size: int, waiting: int
) -> Diagnosis | None:
    """Diagnose a leak if freeing the stale reservations would serve the waiting pods."""
    holders, total = Counter(entry.state for entry in entries), len(entries)
    gone, most = holders[ReservationState.GONE], size * (1 - _LEAK_SHARE)
    if holders[ReservationState.LIVE] == total:
        evidence = f"All {total:,} reservations in {pool} belong to live pods."
        # Where the pool has room, exclusions or another pool's reservations take the rest.
        return Diagnosis(EXHAUSTED, CERTAIN if total >= most else LIKELY, (evidence,))
    if not gone:
        return None
    stale = (
        f"{gone:,} of {total:,} reservations in {pool} name pods that are gone or lack the address."
    )
    if gone == 1 and holders[ReservationState.LIVE] > most:  # as a pod that is just ending leaves
        return Diagnosis(EXHAUSTED, LIKELY, (stale, "Live pods hold most of the range."))
    if gone + holders[ReservationState.UNKNOWN] < waiting:
        too_few = f"Freeing them would not serve the {pluralize(waiting, 'waiting pod')}."
        return Diagnosis(EXHAUSTED, LIKELY, (stale, too_few))
    return Diagnosis(LEAKED, LIKELY if gone >= waiting else POSSIBLE, (stale,))
