"""Writes an operator's release on a node's holders. The controller then frees the addresses."""

from collections.abc import Iterator, Sequence

from unstall.ipam.inspect import read
from unstall.ipam.inspect.audit import has_its_addresses
from unstall.ipam.inspect.queries import release_command
from unstall.ipam.inspect.state import HolderShare, IpamState, readiness, shares_of
from unstall.ipam.results import IF_OFF, HolderRelease, NodeRelease, ReleaseOutcome
from unstall.ipam.store import holders
from unstall.ipam.store.holders import HolderStore, is_out_of_service
from unstall.kube import retry
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import ClusterError
from unstall.model.ipam import Release

_ATTEMPTS = 5


def release_node(
    objects: TypedClient,
    node: str,
    *,
    cancel: bool = False,
    dry_run: bool = False,
    kubectl_flags: str = "",
) -> NodeRelease:
    """Release the holders of a node that may be released, or with `cancel` take that back.

    Each write is conditional on the holder that was judged, so a conflict means a new reading.
    """
    done: dict[str, HolderRelease] = {}

    def attempt() -> NodeRelease:
        state = read.read_state(objects, pods=f"spec.nodeName={node}")
        if state.unread and not cancel:
            gap = state.unread[0]
            raise ClusterError(f"cannot judge {node} without the {gap.what}: {gap.why}")
        shares = [each for grant, each in shares_of(state).items() if grant.node == node]
        for share in (each for each in shares if each.grant.holder not in done):
            if plan := _cancellation(state, share) if cancel else _plan(state, share):
                if not dry_run:
                    _apply(HolderStore(objects), share, plan, _validity(state, share))
                done[plan.holder] = plan
        pending = not cancel and any(p.outcome in ("written", "standing") for p in done.values())
        undo = release_command(node, f"--cancel {kubectl_flags}")
        return NodeRelease(
            node=node,
            dry_run=dry_run,
            cancel=cancel,
            holders=tuple(done.values()),
            warnings=tuple(_warnings(objects, state, node, list(done.values()), cancel=cancel)),
            undo=undo if pending and not dry_run else "",
        )

    why = f"the holders of {node} keep changing, so its agent may be alive"
    return retry.on_conflict(attempt, attempts=_ATTEMPTS, failure=lambda: ClusterError(why))


def _plan(state: IpamState, share: HolderShare) -> HolderRelease:
    standing = share.release
    if standing and standing.begun and not standing.heir:
        return _entry(state, share, "begun")
    if standing and standing.reason == "operator":
        return _entry(state, share, "standing", share.refusal)
    refusal = share.refusal or _in_use(state, share)
    return _entry(state, share, "refused" if refusal else "written", refusal)


def _cancellation(state: IpamState, share: HolderShare) -> HolderRelease | None:
    standing = share.release
    if standing is None or standing.reason != "operator":
        return None
    return _entry(state, share, "begun" if standing.begun else "cancelled")


def _in_use(state: IpamState, share: HolderShare) -> str:
    """Return why the share is in use, or "". Only on a Ready node do the API's pods surely run."""
    node, addresses = (state.nodes or {}).get(share.grant.node), set(share.addresses)
    for seen in state.pod_addresses if node and readiness(node) == "True" else ():
        if seen.address in addresses and has_its_addresses(seen.pod):
            return f"the node is Ready, and its pod {seen.pod.namespaced_name} has {seen.address}"
    return ""


def _validity(state: IpamState, share: HolderShare) -> float:
    holder = share.holder
    return holder.spec.valid_seconds if holder else holders.longest_validity(state.holders)


def _entry(
    state: IpamState, share: HolderShare, outcome: ReleaseOutcome, refusal: str = ""
) -> HolderRelease:
    uses = filter(None, map(state.use, share.addresses))
    waits = outcome in ("written", "standing")
    return HolderRelease(
        holder=share.grant.holder,
        outcome=outcome,
        why=share.stranding,
        addresses=tuple(map(str, share.addresses)),
        pods=tuple(dict.fromkeys(use.pod for use in uses if use.pod)),
        wait_seconds=_validity(state, share) * holders.MARGIN if waits else 0,
        refusal=refusal,
    )


def _apply(store: HolderStore, share: HolderShare, plan: HolderRelease, validity: float) -> None:
    holder, standing = share.holder, share.release
    if plan.outcome == "cancelled" and holder:
        store.cancel_release(holder)
    elif plan.outcome == "written":
        # The controller's own release keeps its id, and so the time for which it has stood.
        written = Release(
            standing.id if standing and not standing.heir else holders.new_id(), "operator"
        )
        if holder:
            store.update(holder, {"release": written})
        else:
            store.create_stand_in(share.grant, validity, written)


def _warnings(
    objects: TypedClient,
    state: IpamState,
    name: str,
    plans: Sequence[HolderRelease],
    *,
    cancel: bool,
) -> Iterator[str]:
    node = (state.nodes or {}).get(name)
    if not plans and state.nodes is not None and node is None:
        yield f"There is no node {name}."
    if not cancel and name in state.awaited_nodes:
        yield f"Claims on every node wait for this one, and a release does not end that. {IF_OFF}"
    if cancel:
        if node and is_out_of_service(node):
            yield "The node has the out-of-service taint. Remove it, or the controller releases it."
    elif any(plan.outcome != "refused" for plan in plans):
        if any(plan.outcome == "standing" and plan.refusal for plan in plans):
            yield "The node is Ready again, and its agent has not refused yet. Cancel the release."
        if node and readiness(node) == "False":
            yield "Its kubelet last said that it is not Ready, so the machine may still be on."
        leads = read.has_leader(objects)
        if leads is None:
            yield "The Leases cannot be read, so see for yourself that `unstall controller` runs."
        elif not leads:
            yield "No controller holds its Lease. Nothing is freed until `unstall controller` runs."
