"""Gives an operator's word that a node is off. The controller frees the addresses, not this."""

from collections.abc import Iterator, Sequence

from unstall.ipam.agent.node_context import is_out_of_service
from unstall.ipam.inspect import read
from unstall.ipam.inspect.audit import has_its_addresses
from unstall.ipam.inspect.queries import release_command
from unstall.ipam.inspect.shares import Share, readiness, shares_of
from unstall.ipam.inspect.state import IpamState, podref
from unstall.ipam.results import IF_OFF, HolderRelease, NodeRelease, Outcome
from unstall.ipam.store import holders
from unstall.ipam.store.holders import HolderStore
from unstall.kube import retry
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import ClusterError
from unstall.model.ipam import Release

_ATTEMPTS = 5


def release(
    objects: TypedClient,
    node: str,
    *,
    cancel: bool = False,
    dry_run: bool = False,
    kubectl_flags: str = "",
) -> NodeRelease:
    """Each write is conditional on the holder that was judged, so a conflict means a new look."""
    done: dict[str, HolderRelease] = {}

    def attempt() -> NodeRelease:
        books = read.books(objects, pods=f"spec.nodeName={node}")
        if books.unread and not cancel:
            gap = books.unread[0]
            raise ClusterError(f"cannot judge {node} without the {gap.what}: {gap.why}")
        shares = [each for grant, each in shares_of(books).items() if grant.node == node]
        for share in (each for each in shares if each.grant.holder not in done):
            if plan := _cancellation(books, share) if cancel else _plan(books, share):
                if not dry_run:
                    _carry_out(HolderStore(objects), share, plan, _validity(books, share))
                done[plan.holder] = plan
        pending = not cancel and any(p.outcome in ("written", "standing") for p in done.values())
        undo = release_command(node, f"--cancel {kubectl_flags}")
        return NodeRelease(
            node=node,
            dry_run=dry_run,
            cancel=cancel,
            holders=tuple(done.values()),
            warnings=tuple(_warnings(objects, books, node, list(done.values()), cancel=cancel)),
            undo=undo if pending and not dry_run else "",
        )

    why = f"the holders of {node} keep changing, so its agent may be alive"
    return retry.on_conflict(attempt, attempts=_ATTEMPTS, failure=lambda: ClusterError(why))


def _plan(books: IpamState, share: Share) -> HolderRelease:
    standing = share.release
    if standing and standing.begun and not standing.heir:
        return _entry(books, share, "begun")
    if standing and standing.reason == "operator":
        return _entry(books, share, "standing", share.refusal)
    refusal = share.refusal or _in_use(books, share)
    return _entry(books, share, "refused" if refusal else "written", refusal)


def _cancellation(books: IpamState, share: Share) -> HolderRelease | None:
    standing = share.release
    if standing is None or standing.reason != "operator":
        return None
    return _entry(books, share, "begun" if standing.begun else "cancelled")


def _in_use(books: IpamState, share: Share) -> str:
    """The pods of a lost node stay in the API. Those of a Ready one do run."""
    node, slots = (books.nodes or {}).get(share.grant.node), set(share.slots)
    for seen in books.sightings if node and readiness(node) == "True" else ():
        if seen.slot in slots and has_its_addresses(seen.pod):
            return f"the node is Ready, and its pod {podref(seen.pod)} has {seen.slot}"
    return ""


def _validity(books: IpamState, share: Share) -> float:
    holder = share.holder
    return holder.spec.valid_seconds if holder else holders.longest_validity(books.holders)


def _entry(books: IpamState, share: Share, outcome: Outcome, refusal: str = "") -> HolderRelease:
    uses = filter(None, map(books.use, share.slots))
    waits = outcome in ("written", "standing")
    return HolderRelease(
        holder=share.grant.holder,
        outcome=outcome,
        why=share.stranding,
        addresses=tuple(map(str, share.slots)),
        pods=tuple(dict.fromkeys(use.pod for use in uses if use.pod)),
        wait_seconds=_validity(books, share) * holders.MARGIN if waits else 0,
        refusal=refusal,
    )


def _carry_out(store: HolderStore, share: Share, plan: HolderRelease, validity: float) -> None:
    holder, standing = share.holder, share.release
    if plan.outcome == "cancelled" and holder:
        store.cancel_release(holder)
    elif plan.outcome == "written":
        # The controller's own release keeps its id, and so the time for which it has stood.
        word = Release(
            standing.id if standing and not standing.heir else holders.new_id(), "operator"
        )
        if holder:
            store.change(holder, {"release": word})
        else:
            store.stand_in(share.grant, validity, word)


def _warnings(
    objects: TypedClient,
    books: IpamState,
    name: str,
    plans: Sequence[HolderRelease],
    *,
    cancel: bool,
) -> Iterator[str]:
    node = (books.nodes or {}).get(name)
    if not plans and books.nodes is not None and node is None:
        yield f"There is no node {name}."
    if not cancel and name in books.awaited:
        yield f"Claims on every node wait for this one, and a release does not end that. {IF_OFF}"
    if cancel:
        if node and is_out_of_service(node):
            yield "The node has the out-of-service taint. Remove it, or the controller releases it."
    elif any(plan.outcome != "refused" for plan in plans):
        if any(plan.outcome == "standing" and plan.refusal for plan in plans):
            yield "The node is Ready again, and its agent has not refused yet. Cancel the release."
        if node and readiness(node) == "False":
            yield "Its kubelet last said that it is not Ready, so the machine may still be on."
        leads = read.controller_leads(objects)
        if leads is None:
            yield "The Leases cannot be read, so see for yourself that `unstall controller` runs."
        elif not leads:
            yield "No controller holds its Lease. Nothing is freed until `unstall controller` runs."
