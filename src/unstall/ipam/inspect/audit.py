"""Compares the grants with the pods. One reading gives suspicions; only lasting ones are faults.

The kinds are read moments apart, holders report late, and a pod's annotation outlives its sandbox.
So each suspicion names exactly who is involved, and must be there in every reading.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from unstall.ipam.inspect import read
from unstall.ipam.inspect.state import (
    HolderShare,
    IpamState,
    PodAddress,
    readiness,
    shares_of,
)
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.results import AuditAnswer, Fault
from unstall.ipam.store import blocks
from unstall.kube.typed_client import TypedClient
from unstall.model.finding import Step
from unstall.model.ipam import Grant
from unstall.model.phrasing import join_names
from unstall.model.pod import Pod

_Suspicion = tuple[Hashable, Fault]

_PAUSES = (1 / 9, 2 / 9, 6 / 9)  # of the time to settle. Most suspicions pass at once

FIX = {
    "duplicate": Step(
        "now", "Delete the pod whose node lacks the grant. On one node, delete both."
    ),
    "not-granted": Step(
        "now",
        "See that the node's agent runs: it claims back what is free. If the finding stays, "
        "delete the pod, so that it gets an address of its own.",
    ),
    "contested": Step("now", "Delete the pod. Another node may give its address out."),
    "misfiled": Step(
        "now",
        "No agent wrote that block. See which pods have its addresses, annotate it with "
        "ipam.unstall.io/deletable=true, and delete it.",
    ),
    "leak": Step(
        "now",
        "See that the node's agent runs. It frees such an address after a grace period, unless "
        "the sandbox still exists.",
    ),
}


def audit(
    objects: TypedClient,
    *,
    settle: float,
    waiting: Callable[[int, float], None] = lambda suspicions, seconds: None,
    sleep: Callable[[float], None] = time.sleep,
) -> AuditAnswer:
    """Return the faults that are there in each of four readings over `settle` seconds."""
    state = read.read_state(objects, pods=read.SCHEDULED)
    lasting = find_suspicions(state)
    suspected, gaps = len(lasting), state.all_unread
    for fraction in _PAUSES:
        if not lasting:
            break
        waiting(len(lasting), settle * fraction)
        sleep(settle * fraction)
        state = read.read_state(objects, pods=read.SCHEDULED)
        present, gaps = find_suspicions(state), (*gaps, *state.all_unread)
        lasting = {key: fault for key, fault in present.items() if key in lasting}
    return AuditAnswer(
        unread=tuple(dict.fromkeys(gaps)),
        findings=tuple(lasting.values()),
        fix={fault.kind: FIX[fault.kind] for fault in lasting.values() if fault.active},
        pods=len({each.pod.ref for each in state.pod_addresses if has_its_addresses(each.pod)}),
        grants=len(state.grants),
        stranded=sum(
            len(share.addresses) for share in shares_of(state).values() if share.stranding
        ),
        passing=0 if state.unread else suspected - len(lasting),
    )


def find_suspicions(state: IpamState) -> dict[Hashable, Fault]:
    """Return what looks wrong, gravest kind first. A key stays the same while its fault lasts."""
    shares = shares_of(state)
    seen: dict[NetworkAddress, list[PodAddress]] = defaultdict(list)
    for each in state.pod_addresses:
        if has_its_addresses(each.pod):
            seen[each.address].append(each)
    seen = dict(sorted(seen.items()))
    # What is missing from a state that was read in part may only be in the other part.
    found = (
        *_duplicates(state, seen),
        *(() if state.unread else _not_granted(state, seen)),
        *_contested(state, shares),
        *_misfiled(state),
        *(() if state.unread else _leaks(state, shares)),
    )
    return {(fault.kind, key): fault for key, fault in found}


def has_its_addresses(pod: Pod) -> bool:
    """Whether a pod still has its addresses: it is not ending, nor awaiting a new sandbox."""
    ending = pod.metadata.deletion_timestamp or pod.has_ended
    return not ending and pod.holds("PodReadyToStartContainers") is not False


def _duplicates(
    state: IpamState, seen: Mapping[NetworkAddress, Sequence[PodAddress]]
) -> Iterator[_Suspicion]:
    for address, users in seen.items():
        pods = {each.pod.metadata.uid: each.pod for each in users}
        if len(pods) > 1 and (address in state.grants or any(each.ours for each in users)):
            names = join_names(_describe_pod(state, pod) for pod in pods.values())
            fault = Fault(
                kind="duplicate",
                space=address.space,
                address=str(address.ip),
                pods=tuple(pod.namespaced_name for pod in pods.values()),
                nodes=tuple(dict.fromkeys(pod.spec.node_name for pod in pods.values())),
                summary=f"{names} have {address}, which {_describe_owner(state, address)}.",
            )
            yield (address, frozenset(pods)), fault


def _not_granted(
    state: IpamState, seen: Mapping[NetworkAddress, Sequence[PodAddress]]
) -> Iterator[_Suspicion]:
    for address, users in seen.items():
        grant, reservation = state.grants.get(address), state.reservations.get(address)
        if len({each.pod.metadata.uid for each in users}) > 1:
            continue
        pod, ours = users[0].pod, users[0].ours
        if grant:
            is_covered = grant.node == pod.spec.node_name
        else:  # pods that started before a migration have their addresses from Whereabouts
            is_covered = not ours or (
                reservation is not None and reservation.podref == pod.namespaced_name
            )
        if not is_covered:
            fault = Fault(
                kind="not-granted",
                # The pods of a machine that was released stay in the API, as if they ran.
                active=not _is_lost(state, pod.spec.node_name),
                space=address.space,
                address=str(address.ip),
                pods=(pod.namespaced_name,),
                nodes=(pod.spec.node_name,),
                summary=f"{_describe_pod(state, pod)} has {address}, "
                f"which {_describe_owner(state, address)}.",
            )
            yield (address, pod.metadata.uid), fault


def _contested(state: IpamState, shares: Mapping[Grant, HolderShare]) -> Iterator[_Suspicion]:
    for address, uses in sorted(state.uses.items(), key=lambda each: each[0]):
        for holder, use in uses:
            regained = state.grants.get(address) == holder.grant
            if use.state == "contested" and not (regained or shares[holder.grant].stranding):
                fault = Fault(
                    kind="contested",
                    space=address.space,
                    address=str(address.ip),
                    pods=(use.pod,) if use.pod else (),
                    nodes=(holder.spec.node,),
                    summary=f"The agent on {holder.spec.node} says that {use.pod or 'a pod'} "
                    f"may be using {address}, which {_describe_owner(state, address)}.",
                )
                yield (address, holder.name), fault


def _misfiled(state: IpamState) -> Iterator[_Suspicion]:
    """Yield the blocks whose name does not follow from their content, which breaks uniqueness."""
    for block in state.blocks:
        name, first = block.metadata.name, NetworkAddress.of(block.spec.space, block.spec.first)
        if name != blocks.block_name(first) or first != blocks.first_address(first):
            summary = f"AddressBlock {name} starts at {first}, which does not fit its name."
            address = str(first.ip)
            yield name, Fault(kind="misfiled", space=first.space, address=address, summary=summary)


def _leaks(state: IpamState, shares: Mapping[Grant, HolderShare]) -> Iterator[_Suspicion]:
    alive = {(pod.spec.node_name, pod.namespaced_name) for pod in state.pods if not pod.has_ended}
    for address, grant in sorted(state.grants.items()):
        use = state.use(address)
        if use and use.pod and (grant.node, use.pod) not in alive and not shares[grant].stranding:
            fault = Fault(
                kind="leak",
                space=address.space,
                address=str(address.ip),
                pods=(use.pod,),
                nodes=(grant.node,),
                summary=f"{grant.node} keeps {address} for {use.pod}, "
                "which is gone or has finished.",
            )
            yield (address, grant, use.pod), fault


def _is_lost(state: IpamState, name: str) -> bool:
    if state.nodes is None:
        return False
    return name not in state.nodes or readiness(state.nodes[name]) == "Unknown"


def _describe_pod(state: IpamState, pod: Pod) -> str:
    node = pod.spec.node_name
    return f"{pod.namespaced_name} on {node}" + " (a lost node)" * _is_lost(state, node)


def _describe_owner(state: IpamState, address: NetworkAddress) -> str:
    if grant := state.grants.get(address):
        return f"is granted to {grant.node}"
    if reservation := state.reservations.get(address):
        return f"Whereabouts keeps for {reservation.podref or 'no pod'}"
    return "is granted to no node"
